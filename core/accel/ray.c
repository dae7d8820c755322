#include "core/accel/ray_tree.h"
#include "core/scene/material.h"

void ray_tree_flip(ray_tree *t, const scene *s, const bool *const *is_flipped)
{
    t->scene = s, t->is_flipped = is_flipped;
}

void ray_tree_link_backs(ray_tree *t, const ray_backs *backs) { t->backs = backs; }

double ray_clearance(const ray_tree *t) { return t->clearance; }
dvec3 ray_centre(const ray_tree *t) { return t->top.centre; }

double ray_scene_size(const ray_tree *t)
{
    return 2 * maxd(t->top.half_size.x, maxd(t->top.half_size.y, t->top.half_size.z));
}

void ray_tree_show_decals(ray_tree *t) { t->shows_decals = true; }

static void follow_back_link(const ray_tree *t, ray_hit *out)
{
    const ray_backs *backs = t->backs && !out->front ? &t->backs[out->instance] : NULL;
    uint32_t link = backs && backs->links ? backs->links[out->triangle] : 0;
    if (link)
        *out = (ray_hit){backs->instances[ray_back_kind(link)],
                         ray_back_triangle(link),
                         {out->at.y, out->at.x},
                         out->distance,
                         true,
                         out->kind};
}

/* Whether a hit is on the inner side of a see-through triangle, where that is a decal. */
static bool is_under_decal(const ray_tree *t, const ray_hit *hit, decal_side met)
{
    const overhang_set *set = t->scene->instances.items[hit->instance].overhangs;
    const overhanging_triangle *found = overhang_find(set, hit->triangle);
    if (!found || found->outer == met) return false;
    const scene_mesh *mesh = scene_mesh_of(t->scene, hit->instance);
    return !overhang_holds(set, found, mesh->positions[mesh->triangles[hit->triangle].vertex[1]], hit->at);
}

/* Whether light meets what a search has hit. If so, that becomes what ray_cast gives. A decal must have light
 * of its own to give. */
static bool light_meets(const ray_tree *t, ray_hit *hit)
{
    const scene_instance *placed = &t->scene->instances.items[hit->instance];
    const bool *flips = t->is_flipped ? t->is_flipped[hit->instance] : NULL;
    decal_side met = hit->front != (flips && flips[hit->triangle]) ? DECAL_FRONT : DECAL_BACK;
    if (hit->kind == RAY_SEE_THROUGH && is_under_decal(t, hit, met)) return false;
    follow_back_link(t, hit);
    if (!(hit->kind & RAY_SHADOWLESS)) return true;
    hit->kind &= ~(unsigned)RAY_SHADOWLESS;
    return placed->decal == met && hit->front && !placed->receives_no_light;
}

/* Most rays take one search. To go on past a hit could skip a solid in the same place, so that is found
 * first. */
static bool cast_among_decals(const ray_tree *t, const ray *r, ray_hit *out)
{
    if (!t->search(t, r, RAY_NEVER_MET, out)) return false;
    if (light_meets(t, out)) return true;
    ray_hit solid;
    bool has_solid = t->search(t, r, RAY_NOT_SOLID, &solid);
    ray rest = {r->origin, r->direction, 0, has_solid ? solid.distance : r->far};
    for (;;) {
        rest.near = out->distance * (1 + 0x1p-22);
        if (!t->search(t, &rest, RAY_NEVER_MET, out)) break;
        if (light_meets(t, out)) return true;
    }
    if (has_solid) *out = solid, follow_back_link(t, out);
    return has_solid;
}

bool ray_cast(const ray_tree *t, const ray *r, unsigned ignored, ray_hit *out)
{
    if (t->shows_decals && ignored == RAY_SHADOWLESS) return cast_among_decals(t, r, out);
    if (!t->search(t, r, ignored, out)) return false;
    follow_back_link(t, out);
    return true;
}

bool ray_blocked(const ray_tree *t, const ray *r, unsigned ignored) { return t->search(t, r, ignored, NULL); }

static void search_stream(const ray_tree *t, const ray *rays, size_t count, unsigned ignored, ray_hit *hits,
                          bool *found)
{
    /* A stream takes a triangle's front from the tree alone. */
    for (size_t i = 0; t->is_flipped && i < count; i++)
        found[i] = t->search(t, &rays[i], ignored, hits ? &hits[i] : NULL);
    for (size_t first = 0; !t->is_flipped && first < count; first += RAY_STREAM)
        t->search_stream(t, rays + first, count - first < RAY_STREAM ? (int)(count - first) : RAY_STREAM,
                         ignored, hits ? hits + first : NULL, found + first);
}

void ray_stream_cast(const ray_tree *t, const ray *rays, size_t count, unsigned ignored, ray_hit *hits,
                     bool *found)
{
    bool meets_decals = t->shows_decals && ignored == RAY_SHADOWLESS;
    search_stream(t, rays, count, meets_decals ? RAY_NEVER_MET : ignored, hits, found);
    for (size_t i = 0; i < count; i++) {
        if (!found[i]) continue;
        if (!meets_decals || !hits[i].kind)
            follow_back_link(t, &hits[i]);
        else if (!light_meets(t, &hits[i]))
            found[i] = cast_among_decals(t, &rays[i], &hits[i]);
    }
}

void ray_stream_blocked(const ray_tree *t, const ray *rays, size_t count, unsigned ignored, bool *blocked)
{
    search_stream(t, rays, count, ignored, NULL, blocked);
}

uint32_t ray_bundle_blocked(const ray_tree *t, const ray *rays, int count, unsigned ignored)
{
    if (count <= 1) return count == 1 && ray_blocked(t, rays, ignored);
    return t->search_bundle(t, rays, UINT32_MAX >> (RAY_BUNDLE - count), ignored);
}

dvec3 ray_transmittance(const ray_tree *t, const ray *r)
{
    if (ray_blocked(t, r, RAY_NOT_SOLID)) return (dvec3){0, 0, 0};
    dvec3 share = {1, 1, 1};
    ray rest = *r;
    ray_hit hit;
    while ((t->any_see_through || t->shows_decals) && dot(share, share) > 0 &&
           ray_cast(t, &rest, RAY_SHADOWLESS, &hit)) {
        share = product(share, material_transmittance(t->scene, hit.instance, hit.triangle, hit.at));
        rest.near = ray_beyond(t, &hit);
    }
    return share;
}

double ray_beyond(const ray_tree *t, const ray_hit *hit)
{
    return hit->distance * (1 + 0x1p-22) + t->clearance; /* at least the next float */
}

surface_point surface_point_at(const scene *s, uint32_t instance, uint32_t triangle, dvec2 at)
{
    const scene_instance *placed = &s->instances.items[instance];
    const scene_mesh *mesh = &s->meshes.items[placed->mesh];
    const uint32_t *vertex = mesh->triangles[triangle].vertex;
    dvec3 first = widen(mesh->positions[vertex[0]]);
    dvec3 to_x = affine_vector(&placed->world, sub(widen(mesh->positions[vertex[1]]), first)),
          to_y = affine_vector(&placed->world, sub(widen(mesh->positions[vertex[2]]), first));
    surface_point out = {
        .position = add(affine_point(&placed->world, first), add(scale(to_x, at.x), scale(to_y, at.y))),
        .face = scale(unit(cross(to_x, to_y)), placed->mirrored ? -1 : 1)};

    affine turn = affine_for_normals(&placed->world);
    const double weight[3] = {1 - at.x - at.y, at.x, at.y};
    for (int k = 0; k < 3; k++) {
        dvec3 n = unit(affine_vector(&turn, widen(mesh->normals[vertex[k]])));
        out.normal = add(out.normal, scale(dot(n, n) > 0 ? n : out.face, weight[k]));
    }
    out.normal = dot(out.normal, out.normal) > 0 ? unit(out.normal) : out.face;
    return out;
}
