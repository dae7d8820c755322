/* The stage that lays out the atlas. */
#include "core/exec/atlas_entry.h"
#include "core/integrate/vertices.h"
#include "core/io/gltf/remarks.h"
#include "core/stages/stages.h"

status bake_unwrap(bake *b, error *err)
{
    const settings *s = &b->request->settings;
    if (s->vertex_lighting) TRY(vertex_choose_objects(&b->scene, err));
    atlas_options options = {.texel_size = s->texel_size,
                             .page_size = s->page_size,
                             .padding = s->padding,
                             .uv = s->uv,
                             .max_texels = (double)limit_of(&b->request->scene.limits, LIMIT_TEXELS),
                             .progress = &b->progress};
    if (b->request->cache)
        TRY(atlas_recall(b->request->cache, &b->scene, &options, b->request->threads, &b->atlas, err));
    else
        TRY(atlas_build(&b->scene, &options, b->request->threads, &b->atlas, err));
    return gltf_remark_on_coordinates(b->doc, &b->scene, &b->atlas, s->uv, &b->warnings, err);
}
