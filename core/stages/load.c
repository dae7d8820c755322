/* A bake's first stage: reading what the request names. */
#include "core/io/gltf/added.h"
#include "core/io/gltf/edits.h"
#include "core/io/gltf/remarks.h"
#include "core/lights/far.h"
#include "core/stages/stages.h"

static status load_images(bake *b, error *err)
{
    gltf_faults faults = {0};
    bool albedo = b->request->settings.bounces > 0;
    status st = gltf_read_images(b->doc, &b->scene, albedo, b->request->threads, &faults, err);
    for (size_t i = 0; st == STATUS_OK && i < faults.count; i++)
        st = warnings_raise(&b->warnings, WARNING_UNREADABLE_IMAGE, WARNING_NO_NODE, NULL, err, "%s",
                            faults.items[i].message);
    array_free(&faults);
    return st;
}

static status load_sky(bake *b, error *err)
{
    const settings *s = &b->request->settings;
    b->sky.uniform = (dvec3){s->sky[0], s->sky[1], s->sky[2]};
    return *s->sky_image
               ? sky_read_image(&b->sky, b->request->sky_image, &b->request->scene.limits, &b->scene, err)
               : STATUS_OK;
}

status bake_load(bake *b, error *err)
{
    TRY(gltf_parse(&b->request->scene, &b->doc, err));
    size_t own_nodes = json_array_size(gltf_nodes(b->doc));
    TRY(gltf_add_lights(b->doc, b->request->settings.lights, b->request->settings.sun, err));
    TRY(gltf_edit(b->doc, own_nodes, b->request->edits, err));
    b->warnings.nodes = gltf_nodes(b->doc);
    TRY(gltf_read_scene(b->doc, &b->scene, err));
    TRY(limit_check(&b->request->scene.limits, LIMIT_LIGHTS, "the scene", (int64_t)b->scene.lights.count,
                    err));
    TRY(gltf_remark_on_ignored(b->doc, &b->scene, &b->warnings, err));
    TRY(load_images(b, err));
    if (b->scene.instances.count == 0)
        return FAIL(err, STATUS_BAD_SCENE, "the scene has no triangles, so there is nothing to light");
    TRY(load_sky(b, err));
    const settings *s = &b->request->settings;
    for (scene_light *l = b->scene.lights.items; l < b->scene.lights.items + b->scene.lights.count; l++)
        if (!l->states_size) scene_light_resize(l, s->light_radius, s->sun_angle);
    scene_replace_far_lamps(&b->scene);
    return STATUS_OK;
}
