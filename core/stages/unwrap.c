/* The stage that lays out the atlas. */
#include "core/exec/atlas_entry.h"
#include "core/io/gltf/remarks.h"
#include "core/stages/stages.h"

static status choose_receivers(baker *b, error *err)
{
    const scene *loaded = &b->loaded.scene;
    b->is_vertex_lit = allocate(bool, loaded->instances.count);
    if (!b->is_vertex_lit || !scene_derive(loaded, &b->scene)) return FAIL_MEMORY(err);
    if (b->request.settings.vertex_lighting) TRY(vertices_choose(loaded, b->is_vertex_lit, err));
    for (size_t i = 0; i < loaded->instances.count; i++)
        b->scene.instances.items[i].receives_no_light |= b->is_vertex_lit[i];
    return STATUS_OK;
}

static status lay_out(baker *b, progress *p, error *err)
{
    const bake_request *asked = &b->request;
    atlas_options options = {.texel_size = asked->settings.texel_size,
                             .page_size = asked->settings.page_size,
                             .padding = asked->settings.padding,
                             .uv = asked->settings.uv,
                             .max_texels = (double)limit_of(&asked->scene.limits, LIMIT_TEXELS),
                             .progress = p};
    TRY(choose_receivers(b, err));
    return asked->cache ? atlas_recall(asked->cache, &b->scene, &options, asked->threads, &b->atlas, err)
                        : atlas_build(&b->scene, &options, asked->threads, &b->atlas, err);
}

status bake_unwrap(bake *k, error *err)
{
    baker *b = k->baker;
    if (!b->atlas.instances) TRY(lay_out(b, &k->progress, err));
    return gltf_remark_on_coordinates(b->loaded.doc, &b->scene, &b->atlas, k->request->settings.uv,
                                      &k->warnings, err);
}
