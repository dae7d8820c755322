/* The two stages of a bake that look for things to warn of. */
#include "core/diagnose/explain.h"
#include "core/io/gltf/remarks.h"
#include "core/stages/stages.h"

static inquiry inquiry_into(bake *k, const scene *s)
{
    return (inquiry){.scene = s,
                     .lights = &k->lights,
                     .sky = &k->baker->sky,
                     .settings = &k->request->settings,
                     .rays = k->baker->rays,
                     .warnings = &k->warnings};
}

static status remark_on_file(const loaded_scene *l, warnings *w, error *err)
{
    TRY(gltf_remark_on_ignored(l->doc, &l->scene, w, err));
    for (size_t i = 0; i < l->unread_images.count; i++)
        TRY(warnings_raise(w, WARNING_UNREADABLE_IMAGE, WARNING_NO_NODE, NULL, err, "%s",
                           l->unread_images.items[i].message));
    return STATUS_OK;
}

status bake_examine_scene(bake *k, error *err)
{
    baker *b = k->baker;
    const scene *s = &b->loaded.scene;
    const settings *chosen = &k->request->settings;
    if (chosen->brighter_side || chosen->camera.kind != CAMERA_NONE) baker_drop_surfaces(b);
    if (!b->rays) TRY(ray_tree_build(s, b->report.isa, k->request->threads, &b->rays, err));
    if (!light_set_build(s, &b->sky, (light_sizes){chosen->light_radius, chosen->sun_angle}, &k->lights))
        return FAIL_MEMORY(err);

    TRY(remark_on_file(&b->loaded, &k->warnings, err));
    inquiry q = inquiry_into(k, s);
    q.box = scene_bounds(s);
    TRY(explain_scale(&q, err));
    return explain_lights(&q, err);
}

status bake_examine_pages(bake *k, error *err)
{
    inquiry q = inquiry_into(k, k->baker->geometry.scene);
    return explain_darkness(&q, k->baker->lit.patches.atlas, k->pages, &k->vertex_light, err);
}
