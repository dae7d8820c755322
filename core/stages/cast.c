/* From the scene as it was read to the variants that are lit: roles, bulbs, outlines, decals and backs. */
#include "core/exec/scene_keys.h"
#include "core/roles/backdrops.h"
#include "core/roles/bulbs.h"
#include "core/roles/decals.h"
#include "core/roles/outlines.h"
#include "core/scene/material.h"
#include "core/stages/stages.h"

#include <string.h>

#define OUTLINE_SCALE 0.125 /* of texels along a side: an outline is nearly always black */

/* False if memory runs out. Either way the caller frees *out. */
static bool find_lamps(const scene *s, lamp_set *out)
{
    *out = (lamp_set){0};
    for (size_t i = 0; i < s->lights.count; i++) {
        light_source l = light_source_from(&s->lights.items[i], (light_sizes){0, 0});
        if (!lamps_add(out, &l)) return false;
    }
    return point_tree_build(&out->centres);
}

static status plan_variants(baker *b, error *err)
{
    if (!scene_derive(&b->loaded.scene, &b->cast) || !backdrops_infer(&b->cast) ||
        !variants_plan(&b->cast, b->request.settings.engine_layout, &b->plan))
        return FAIL_MEMORY(err);
    return backdrops_shine(&b->cast, &b->stated_sky, b->report.isa, b->request.threads, &b->painted_sky, err);
}

static status rebuild_rays(const baker *b, variant *v, error *err)
{
    ray_tree_free(v->rays);
    return ray_tree_build(&v->scene, b->report.isa, b->request.threads, &v->rays, err);
}

/* Outlines and decals are found with rays, and the scenes that have any need the tree again. */
static status build_rays(const baker *b, variant *v, error *err)
{
    bool has_outlines, has_decals, has_overhangs;
    TRY(ray_tree_build(&v->scene, b->report.isa, b->request.threads, &v->rays, err));
    if (!outlines_infer(&v->scene, v->rays, &has_outlines)) return FAIL_MEMORY(err);
    for (scene_instance *i = v->scene.instances.items;
         i < v->scene.instances.items + v->scene.instances.count; i++)
        if (i->role.kind == ROLE_OUTLINE) i->texel_scale *= OUTLINE_SCALE;
    if (has_outlines) TRY(rebuild_rays(b, v, err));

    TRY(decals_infer(&v->scene, v->rays, b->request.threads, &has_decals, err));
    if (has_decals) TRY(rebuild_rays(b, v, err));
    TRY(overhangs_find(&v->scene, v->rays, b->request.threads, &v->overhangs, &has_overhangs, err));
    if (has_decals || has_overhangs) ray_tree_show_decals(v->rays);
    return STATUS_OK;
}

static status choose_receivers(const baker *b, int number, variant *v, const point_tree *lamps, error *err)
{
    const settings *chosen = &b->request.settings;
    scene *s = &v->scene;
    v->is_vertex_lit = allocate(bool, (1 + RAY_BACK_KINDS) * s->instances.count);
    if (!v->is_vertex_lit) return FAIL_MEMORY(err);
    if (chosen->vertex_lighting && number == 0 && !vertices_choose(s, v->is_vertex_lit)) {
        if (b->plan.count == 1)
            return FAIL(err, STATUS_BAD_SCENE,
                        "with detail_lighting vertex no object is left to have a lightmap");
        memset(v->is_vertex_lit, 0, s->instances.count * sizeof(bool)); /* every variant needs a page */
    }
    for (size_t i = 0; i < s->instances.count; i++)
        s->instances.items[i].receives_no_light |= v->is_vertex_lit[i];

    if (chosen->double_sided != SIDES_AUTO) return STATUS_OK;
    for (size_t i = 0; i < s->meshes.count; i++)
        v->heeds_lamps |= mesh_is_double_sided(s, &s->meshes.items[i]);
    return backs_add(s, v->rays, lamps, b->request.threads, &v->backs, err);
}

static status build_variant(const baker *b, int number, const lamp_set *lamps, variant *v, error *err)
{
    bool has_bulbs;
    if (!variant_derive(&b->cast, &b->plan, number, &v->scene) || !bulbs_open(&v->scene, lamps, &has_bulbs))
        return FAIL_MEMORY(err);
    if (v->scene.instances.count == 0)
        return FAIL(
            err, STATUS_BAD_SCENE,
            "every object is hidden, a backdrop or has bake_receive_light off, so there is nothing to light");
    v->heeds_lamps = has_bulbs;
    TRY(build_rays(b, v, err));
    return choose_receivers(b, number, v, &lamps->centres, err);
}

status baker_cast_variant(baker *b, int number, error *err)
{
    if (number == 0) TRY(plan_variants(b, err));
    lamp_set lamps;
    status st = find_lamps(&b->loaded.scene, &lamps)
                    ? build_variant(b, number, &lamps, &b->variants[number], err)
                    : FAIL_MEMORY(err);
    lamps_free(&lamps);
    return st;
}

/* Other lamps can only give it bulbs, unless it heeds them already. */
static status stays_without_bulbs(const baker *b, int number, const lamp_set *lamps, bool *stays, error *err)
{
    scene trial = {0};
    bool has_bulbs = false,
         ok = variant_derive(&b->cast, &b->plan, number, &trial) && bulbs_open(&trial, lamps, &has_bulbs);
    scene_derived_free(&trial);
    *stays = !has_bulbs;
    return ok ? STATUS_OK : FAIL_MEMORY(err);
}

static status comes_out_alike(const baker *b, int number, const lamp_set *lamps, bool *is_alike, error *err)
{
    variant trial = {0};
    cache_key before = {0}, after = {0};
    status st = build_variant(b, number, lamps, &trial, err);
    if (st == STATUS_OK && !(key_add_objects(&before, &b->variants[number].scene, false) &&
                             key_add_objects(&after, &trial.scene, false)))
        st = FAIL_MEMORY(err);
    variant_free(&trial);
    *is_alike = key_equals(before, after);
    return st;
}

status baker_suits_lamps(const baker *b, const scene *with_lamps, bool *suits, error *err)
{
    lamp_set before = {0}, after = {0};
    status st = find_lamps(&b->loaded.scene, &before) && find_lamps(with_lamps, &after) ? STATUS_OK
                                                                                        : FAIL_MEMORY(err);
    bool have_moved = st == STATUS_OK && !lamps_are_alike(&before, &after);
    *suits = true;
    for (int i = 0; st == STATUS_OK && have_moved && *suits && i < b->plan.count; i++)
        st = b->variants[i].heeds_lamps ? comes_out_alike(b, i, &after, suits, err)
                                        : stays_without_bulbs(b, i, &after, suits, err);
    lamps_free(&before);
    lamps_free(&after);
    return st;
}
