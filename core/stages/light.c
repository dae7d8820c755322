/* The stages of direct light, and what they build for those that follow. */
#include "core/io/gltf/view.h"
#include "core/stages/stages.h"
#include "core/visibility/camera_cull.h"
#include "core/visibility/maps/find_detail.h"

status bake_need_rays(bake *b, error *err)
{
    return b->rays ? STATUS_OK : ray_tree_build(&b->scene, b->report.isa, b->request->threads, &b->rays, err);
}

void bake_free_lighting(bake *b)
{
    ray_tree_free(b->rays);
    b->rays = NULL;
    scene_patches_free(&b->patches);
    beam_scene_free(&b->geometry);
}

status bake_choose_sides(bake *b, error *err)
{
    if (!b->request->settings.brighter_side) return STATUS_OK;
    bake_free_lighting(b); /* the rays, which know the faces as they were */
    return sides_choose(&b->scene, &b->atlas, &b->sky, b->report.isa, b->request->threads, &b->progress,
                        &b->turning, err);
}

static status narrow_to_camera(bake *b, error *err)
{
    if (b->request->settings.camera.kind == CAMERA_NONE) return STATUS_OK;
    camera c;
    TRY(gltf_find_camera(b->doc, &b->request->settings.camera, &c, err));
    return camera_cull(&b->scene, &b->geometry, &c, b->atlas.texel_size, b->report.isa, b->request->threads,
                       err);
}

status bake_prepare_lighting(bake *b, error *err)
{
    b->pages = allocate(page, b->atlas.pages.count);
    if (!b->pages) return FAIL_MEMORY(err);
    if (b->request->settings.quality == QUALITY_EXACT)
        TRY(beam_scene_build(&b->scene, b->request->threads, &b->geometry, err));
    else
        TRY(beam_scene_build_with_detail(&b->scene, b->atlas.texel_size, b->request->threads, &b->geometry,
                                         err));
    TRY(narrow_to_camera(b, err));
    return scene_patches_build(&b->geometry, &b->atlas, b->request->threads, &b->patches, err);
}

status bake_light_directly(bake *b, error *err)
{
    work_share_enter(b->request->work_share, PHASE_DIRECT);
    return direct_light(&b->patches, &b->request->settings, b->request->cache, b->request->work_share,
                        b->report.isa, b->request->threads, &b->progress, b->pages, &b->report.lights, err);
}
