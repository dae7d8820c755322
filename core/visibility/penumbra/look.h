/* The faces that may hide a light from some texels, and exactly what they leave of it at a point there. For
 * kernels only. */
#pragma once
#include "core/visibility/penumbra/disc.h"

typedef struct {
    enum { UNLISTED, LISTED, UMBRA } state;
    size_t from, to; /* in the scratch's shortlists */
    bool has_transmitters;
} blocker_list;

typedef struct {
    penumbra_scratch *scratch;
    const penumbra_query *query;
    bool clears_horizon; /* the face hides nothing that the normals would see, or that does not count */
    shape outline[FIRST_PIECES]; /* a panel's */
    size_t outline_count;
    bool out_of_memory;
} looker;

static inline looker looker_for(penumbra_scratch *e, const penumbra_query *v)
{
    looker k = {e, v,
                .clears_horizon =
                    !v->block->surface.smooth || v->is_round ||
                    v->light.centre.z > light_rise(v->local, (dvec3){0, 0, 1}) + LIFT * v->light.w};
    if (light_is_panel(v->local)) k.outline_count = outline_pieces(panel_outline_of(v->local), k.outline);
    return k;
}

/* Lists ------------------------------------------------------------------------------------------------ */

/* Into the scratch, from `centre`, of which they are within `reach`. The shaft and the centre are in the
 * surface's frame. False if there are more than `most`. */
static inline bool find_faces(looker *k, region shaft, dvec3 centre, double reach, size_t most)
{
    affine frame = surface_frame(&k->query->block->surface);
    shaft.origin = affine_point(&frame, centre), shaft.reach = reach;
    for (int i = 0; i < shaft.side_count; i++) {
        shaft.offset[i] += dot(shaft.normal[i], centre);
        shaft.normal[i] = affine_vector(&frame, shaft.normal[i]);
    }
    k->out_of_memory |=
        !faces_in_region(k->query->lighting->patches->geometry, &shaft, most, &k->scratch->found);
    return !k->out_of_memory && k->scratch->found.count <= most;
}

static inline int larger_first(const void *a, const void *b)
{
    const ranking *p = a, *q = b;
    if (p->size != q->size) return p->size > q->size ? -1 : 1;
    return (p->number > q->number) - (p->number < q->number);
}

/* All the faces in a shaft, unless there are more than `most`. It replaces all other lists. */
static inline blocker_list list_blockers(looker *k, const region *shaft, size_t most)
{
    penumbra_scratch *e = k->scratch;
    const penumbra_query *v = k->query;
    e->ranks.count = e->blockers.count = e->shortlists.count = 0;
    if (!find_faces(k, *shaft, (dvec3){0, 0, 0}, INFINITY, most)) return (blocker_list){UNLISTED};
    size_t count = e->found.count;
    k->out_of_memory = !array_reserve(&e->ranks, count) || !array_reserve(&e->blockers, count) ||
                       !array_reserve(&e->shortlists, count) || !array_reserve(&e->suspects, count) ||
                       !array_reserve(&e->pieces, FIRST_PIECES);
    if (k->out_of_memory) return (blocker_list){UNLISTED};

    for (size_t i = 0; i < count; i++) {
        placed_face *f = &e->found.items[i];
        if (f->see_through && !v->wants_tints) continue;
        for (int c = 0; c < f->corner_count; c++)
            f->corner[c] = in_axes(v->block->surface.axis, f->corner[c]);
        dvec3 area = area_normal(f->corner[0], f->corner[1], f->corner[f->corner_count - 1]);
        if (dot(area, area) == 0) continue;
        double size = fabs(dot(area, unit(light_way(&v->light, f->corner[0]))));
        e->ranks.items[e->ranks.count++] = (ranking){(float)size, (uint64_t)f->instance << 32 | f->face, f};
    }
    if (e->ranks.count) qsort(e->ranks.items, e->ranks.count, sizeof(ranking), larger_first);
    for (uint32_t i = 0; i < e->ranks.count; i++) {
        blocker_from(e->ranks.items[i].face, v, &e->blockers.items[e->blockers.count++]);
        e->shortlists.items[e->shortlists.count++] = i;
    }
    return (blocker_list){LISTED, 0, e->shortlists.count, false};
}

/* Those of a list whose penumbrae touch a quad. It replaces the lists that were made after that one. */
static inline blocker_list shortlist(looker *k, const blocker_list *all, const receiver_quad *f,
                                     const region *shaft)
{
    penumbra_scratch *e = k->scratch;
    blocker_list kept = {LISTED, all->to, all->to, false};
    e->shortlists.count = all->to;
    k->out_of_memory |= !array_reserve(&e->shortlists, all->to - all->from);
    for (size_t i = all->from; i < all->to && !k->out_of_memory; i++) {
        const blocker *b = &e->blockers.items[e->shortlists.items[i]];
        shadowing any = {0, ALL_PLANES, 0};
        if (!shaft_admits(shaft, b)) continue;
        for (int c = 0; c < 4; c++) {
            shadowing one = blocker_shadow(b, narrow(f->corner[c]));
            any.touched |= one.touched, any.touched_in_front |= one.touched_in_front;
            any.hidden &= one.hidden;
        }
        if (hides_all(any) && !b->face->see_through) return (blocker_list){.state = UMBRA};
        if (!hides_some(any)) continue;
        e->shortlists.items[kept.to++] = e->shortlists.items[i];
        kept.has_transmitters |= b->face->see_through;
    }
    e->shortlists.count = kept.to;
    return kept;
}

/* Looking ---------------------------------------------------------------------------------------------- */

/* Of the suspects, the first `count`. */
INLINE bool hide_suspects(looker *k, disc *d, size_t count)
{
    penumbra_scratch *e = k->scratch;
    for (size_t i = 0; i < count && e->pieces.count; i++)
        if (!disc_hide_behind(d, &k->query->light, &e->blockers.items[e->suspects.items[i]])) return false;
    return true;
}

/* What the face's horizon and those suspects leave of a round light. */
static inline float round_share(looker *k, vec3 eye, vec3 normal, size_t count)
{
    const light_bounds *light = &k->query->light;
    bool smooth = k->query->block->surface.smooth;
    disc d = disc_begin_round(k->scratch, light, eye);
    bool ok = hide_suspects(k, &d, count);
    if (ok && (d.is_cut || smooth) && light_way(light, widen(eye)).z < light->radius)
        ok = disc_hide_below(&d, (vec3){0, 0, 1});
    if (ok && smooth && d.is_cut) ok = disc_hide_below(&d, normal);
    k->out_of_memory |= !ok;
    return disc_round_share(&d, normal);
}

/* The same for a panel. */
static inline float panel_share(looker *k, vec3 eye, vec3 normal, size_t count)
{
    const penumbra_query *v = k->query;
    if (panel_height(v->local, widen(eye)) <= SCENE_CONTACT) return 0;
    disc d = disc_begin_panel(k->scratch, v->local, eye, k->outline, k->outline_count);
    bool ok = disc_hide_below(&d, normal);
    float whole = disc_panel_irradiance(&d, normal);
    d.is_cut = false;
    ok = ok && (!v->block->surface.smooth || disc_hide_below(&d, (vec3){0, 0, 1})) &&
         hide_suspects(k, &d, count);
    k->out_of_memory |= !ok;
    if (!d.is_cut) return whole > 0;
    float seen = disc_panel_irradiance(&d, normal);
    return seen > DISC_TOLERANCE * whole && whole > 0 ? minf(seen / whole, 1) : 0;
}

/* The share that the opaque faces of a list leave, at a point that is not inside a sphere. */
static inline float look(looker *k, const blocker_list *list, vec3 eye, vec3 normal)
{
    penumbra_scratch *e = k->scratch;
    size_t count = 0;
    for (size_t i = list->from; i < list->to; i++) {
        const blocker *b = &e->blockers.items[e->shortlists.items[i]];
        if (list->has_transmitters && b->face->see_through) continue;
        shadowing found = blocker_shadow(b, eye);
        if (hides_all(found)) return 0;
        e->suspects.items[count] = e->shortlists.items[i];
        count += hides_some(found);
    }
    if (count == 0 && k->clears_horizon) return 1;
    float (*share_past)(looker *, vec3, vec3, size_t) = k->outline_count ? panel_share : round_share;
    float share = share_past(k, eye, normal, count);
    if (!k->query->is_round || share == 0) return share;
    return share / maxf(share_past(k, eye, normal, 0), share); /* what is below the face is as the rest */
}
