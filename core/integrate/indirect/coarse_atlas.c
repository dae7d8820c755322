#include "core/integrate/indirect/coarse_atlas.h"

#define COARSENESS 2       /* times the real texel size, */
#define MAX_SURFACE 0x1p18 /* or whatever keeps them to this many texels, since a backdrop may be vast */

static bool has_no_texels(const atlas *a, size_t instance)
{
    return atlas_layout_is_empty(&a->layouts.items[a->instances[instance].layout]);
}

/* What casts no shadow reflects nothing, but a back goes by its front. */
static bool needs_coarse_texels(const scene *s, size_t instance)
{
    const scene_instance *placed = &s->instances.items[instance];
    return placed->receives_no_light && (!placed->casts_no_shadow || scene_mesh_of(s, instance)->is_back);
}

bool coarse_atlas_is_needed(const scene *s)
{
    for (size_t i = 0; i < s->instances.count; i++)
        if (needs_coarse_texels(s, i)) return true;
    return false;
}

static status lay_out(const scene_patches *real, pool *threads, atlas *out, error *err)
{
    scene others;
    bool is_derived = scene_derive(real->geometry->scene, &others);
    for (size_t i = 0; i < others.instances.count; i++) {
        scene_instance *other = &others.instances.items[i];
        other->receives_no_light = !needs_coarse_texels(&others, i);
        other->texel_scale = 1;
    }
    atlas_options options = {
        .texel_size = maxd(COARSENESS * real->atlas->texel_size, sqrt(scene_area(&others) / MAX_SURFACE)),
        .page_size = 2048,
        .padding = 2,
        .max_texels = INFINITY};
    status st = is_derived ? atlas_build(&others, &options, threads, out, err) : FAIL_MEMORY(err);
    scene_derived_free(&others);
    return st;
}

/* Adds the instances that have texels in `part`. */
static bool join(atlas *whole, const atlas *part, size_t instance_count)
{
    uint32_t first_page = (uint32_t)whole->pages.count;
    for (size_t i = 0; i < instance_count; i++)
        if (first_page == 0 || !has_no_texels(part, i))
            whole->instances[i] =
                (atlas_instance){part->instances[i].layout + (uint32_t)whole->layouts.count,
                                 part->instances[i].first_place + (uint32_t)whole->places.count};
    bool ok = true;
    for (size_t i = 0; ok && i < part->pages.count; i++) ok = array_push(&whole->pages, part->pages.items[i]);
    for (size_t i = 0; ok && i < part->layouts.count; i++)
        ok = array_push(&whole->layouts, part->layouts.items[i]);
    for (size_t i = 0; ok && i < part->places.count; i++) {
        atlas_place place = part->places.items[i];
        ok = array_push(&whole->places, (atlas_place){place.page + first_page, place.x, place.y});
    }
    return ok;
}

/* No walls were looked for on the coarse texels. */
static bool list_walled(atlas *whole, const atlas *real, const atlas *coarse, uint32_t instance_count)
{
    bool ok = true;
    size_t next = 0;
    for (uint32_t i = 0; ok && i < instance_count; i++) {
        for (; ok && next < real->walled.count && real->walled.items[next].instance == i; next++)
            ok = array_push(&whole->walled, real->walled.items[next]);
        if (ok && !has_no_texels(coarse, i))
            ok = array_push(&whole->walled, (walled_triangle){i, ALL_TRIANGLES});
    }
    return ok;
}

status coarse_atlas_build(const scene_patches *real, pool *threads, coarse_atlas *out, error *err)
{
    size_t instance_count = real->geometry->scene->instances.count;
    *out = (coarse_atlas){.joined = {.texel_size = real->atlas->texel_size,
                                     .instances = allocate(atlas_instance, instance_count)}};
    TRY(lay_out(real, threads, &out->own, err));
    if (!out->joined.instances || !join(&out->joined, real->atlas, instance_count) ||
        !join(&out->joined, &out->own, instance_count) ||
        !list_walled(&out->joined, real->atlas, &out->own, (uint32_t)instance_count))
        return FAIL_MEMORY(err);
    return scene_patches_build(real->geometry, &out->joined, real->is_culled, threads, &out->patches, err);
}

void coarse_atlas_free(coarse_atlas *s)
{
    scene_patches_free(&s->patches);
    array_free(&s->joined.walled);
    array_free(&s->joined.pages);
    array_free(&s->joined.layouts);
    array_free(&s->joined.places);
    free(s->joined.instances);
    atlas_free(&s->own);
    *s = (coarse_atlas){0};
}
