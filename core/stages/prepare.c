/* The stages that make the surfaces and the lights ready. */
#include "core/base/sampling.h"
#include "core/io/gltf/view.h"
#include "core/stages/stages.h"
#include "core/visibility/camera_cull.h"
#include "core/visibility/maps/find_detail.h"

/* It serves for points, which need no atlas. */
static lighting lighting_by_rays(const bake *k, const light_set *lights)
{
    return (lighting){lights, k->variant->rays, k->request->settings.quality, .isa = k->baker->report.isa};
}

status bake_choose_sides(bake *k, error *err)
{
    variant *v = k->variant;
    if (k->request->settings.double_sided != SIDES_BRIGHTER) return STATUS_OK;
    lighting l = lighting_by_rays(k, &k->lights);
    TRY(sides_choose(&v->scene, &v->atlas, &l, baker_sky(k->baker), k->request->threads, &k->progress,
                     &v->turned, err));
    ray_tree_flip(v->rays, &v->turned.scene, v->turned.is_flipped);
    return STATUS_OK;
}

static status build_geometry(bake *k, const scene *s, error *err)
{
    variant *v = k->variant;
    pool *threads = k->request->threads;
    return k->request->settings.quality == QUALITY_EXACT
               ? beam_scene_build(s, threads, &v->geometry, err)
               : beam_scene_build_with_detail(s, v->atlas.texel_size, threads, &v->geometry, err);
}

static status cull_for_camera(bake *k, bool *light_is_unseen, error *err)
{
    variant *v = k->variant;
    if (k->request->settings.camera.kind == CAMERA_NONE) return STATUS_OK;
    camera c;
    TRY(gltf_find_camera(k->baker->loaded.doc, &k->request->settings.camera, &c, err));
    c.eye = scale(c.eye, k->request->settings.scale);
    if (!(v->is_culled = allocate(bool, v->scene.instances.count))) return FAIL_MEMORY(err);
    double widest_texel = ldexp(v->atlas.texel_size, v->atlas.doublings);
    return camera_cull(&v->geometry, &k->lights, &c, widest_texel, k->baker->report.isa, k->request->threads,
                       v->is_culled, light_is_unseen, err);
}

static status choose_lights(bake *k, error *err)
{
    bool *is_unseen = allocate(bool, k->lights.count), *shine = allocate(bool, k->lights.count);
    status st = is_unseen && shine ? cull_for_camera(k, is_unseen, err) : FAIL_MEMORY(err);
    for (size_t i = 0; st == STATUS_OK && i < k->lights.count; i++) {
        const light_source *l = &k->lights.items[i];
        /* A game may yet turn a live light up. */
        shine[i] = (brightness(l->color) > 0 || l->mode == MODE_SHADOWMASK) && !is_unseen[i];
        if (shine[i] && !array_push(&k->shining, *l)) st = FAIL_MEMORY(err);
    }
    if (st == STATUS_OK &&
        !light_passes_build(&k->layers, &k->lights, shine, k->request->settings.bounces > 0, &k->passes))
        st = FAIL_MEMORY(err);
    free(is_unseen);
    free(shine);
    return st;
}

status bake_light_atlas(bake *k, const atlas *a, lit_atlas *lit, lighting *out, error *err)
{
    variant *v = k->variant;
    pool *threads = k->request->threads;
    if (!lit->patches.atlas) {
        TRY(scene_patches_build(&v->geometry, a, v->is_culled, threads, &lit->patches, err));
        TRY(detail_set_build(&lit->patches, (detail_options){0}, threads, &lit->detail, err));
    }
    *out = lighting_by_rays(k, &k->shining);
    out->patches = &lit->patches, out->detail = &lit->detail, out->adjacency = &lit->adjacency;

    int apron = lighting_apron(out->lights, out->quality, a->texel_size);
    if (apron == 0 || apron == lit->adjacency.reach) return STATUS_OK;
    adjacency_free(&lit->adjacency);
    status st = adjacency_build(&lit->patches, v->rays, apron, threads, &lit->adjacency, err);
    if (st != STATUS_OK) adjacency_free(&lit->adjacency);
    return st;
}

void lit_atlas_free(lit_atlas *lit)
{
    adjacency_free(&lit->adjacency);
    detail_set_free(&lit->detail);
    scene_patches_free(&lit->patches);
    *lit = (lit_atlas){0};
}

status bake_prepare_lighting(bake *k, error *err)
{
    variant *v = k->variant;
    bool is_turned = k->request->settings.double_sided == SIDES_BRIGHTER;
    const scene *s = is_turned ? &v->turned.scene : &v->scene;
    if (!v->geometry.scene) TRY(build_geometry(k, s, err));
    TRY(choose_lights(k, err));
    TRY(bake_light_atlas(k, is_turned ? &v->turned.atlas : &v->atlas, &v->lit, &k->lighting, err));
    k->lighting.rounds_terminators = k->request->settings.polish;

    if (!vertex_receivers_build(s, v->rays, v->is_vertex_lit, v->is_culled, &k->vertices))
        return FAIL_MEMORY(err);
    k->vertex_direct = allocate(vec3, film_count(&k->layers) * k->vertices.receivers.count);
    k->vertex_indirect = allocate(vec3, k->layers.group_count * k->vertices.receivers.count);
    return k->vertex_direct && k->vertex_indirect ? STATUS_OK : FAIL_MEMORY(err);
}
