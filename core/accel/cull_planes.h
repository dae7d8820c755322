/* Culling: whether a box can hold anything that matters to a beam. For kernels only.
 *
 * A box and a beam are apart if a side of the beam separates them, or a plane that touches the beam and is
 * parallel to an axis of the box. A set of cull planes has both kinds, and a plane behind the beam's best
 * face. That plane alone would let in every box that touches it, however far off, as all of a level's lintels
 * do; so the set also has a box around the beam, from the light to its best. */
#pragma once
#include "core/accel/shape.h"

/* Planes are drawn in by this share of the tolerance, so that neighbours that only touch are culled. */
#define CULL_INSET 0.6f

/* What all the cull planes within one start beam share. */
typedef struct {
    /* The line a * x + b * y + c in the window is the plane a * to_world[0] + b * to_world[1] +
     * c * to_world[2], whose fourth number is its offset. */
    float to_world[3][4];
    float inset;
    float slack; /* what rounding may cost a sun's planes, in metres */
    /* In each lane, the lines over - t * under are the planes that are parallel to one world axis. */
    lines over, under;
    lines outward; /* a ray's steps along the world's axes, and then against them */
    bool parallel;
} cull_basis;

static inline cull_basis cull_basis_for(const start_beam *start, float tolerance)
{
    cull_basis basis = {.inset = CULL_INSET * tolerance, .parallel = start->parallel};
    line along[3]; /* a ray's component along each world axis */
    for (int i = 0; i < (start->parallel ? 2 : 3); i++) {
        vec3 axis = narrow(start->axis[i]);
        basis.to_world[i][0] = axis.x, basis.to_world[i][1] = axis.y, basis.to_world[i][2] = axis.z;
    }
    if (start->parallel) basis.to_world[2][3] = 1, basis.slack = 0x1p-21f * (float)start->range;
    int ahead = 0;
    for (int k = 0; k < 3; k++) {
        along[k] = (line){basis.to_world[0][k], basis.to_world[1][k], basis.to_world[2][k]};
        if (fabsf(along[k].c) > fabsf(along[ahead].c)) ahead = k;
        basis.outward.a[k] = along[k].a, basis.outward.b[k] = along[k].b, basis.outward.c[k] = along[k].c;
        basis.outward.a[k + 3] = -along[k].a, basis.outward.b[k + 3] = -along[k].b,
                            basis.outward.c[k + 3] = -along[k].c;
    }

    int left = (ahead + 1) % 3, up = (ahead + 2) % 3;
    const int ratios[LANES / 2][2] = {{left, ahead}, {up, ahead}, {left, up}, {up, left}};
    for (int i = 0; i < LANES; i++) {
        line over = along[ratios[i / 2][0]], under = along[ratios[i / 2][1]];
        if (start->parallel)
            over = (line){along[i / 2 % 3].b, -along[i / 2 % 3].a, 0}, under = (line){0, 0, 1};
        float sign = i % 2 ? -1 : 1;
        basis.over.a[i] = sign * over.a, basis.over.b[i] = sign * over.b, basis.over.c[i] = sign * over.c;
        basis.under.a[i] = under.a, basis.under.b[i] = under.b, basis.under.c[i] = under.c;
    }
    return basis;
}

/* A plane to a lane, positive inside, and for each the corner of a box that is furthest inside. */
typedef struct {
    vf normal[3], offset;
    vi corner[3];
} plane_pack;

typedef struct {
    plane_pack sides, tangents;
    vf limits; /* that a box's low sides must not pass, and then its high sides, negated */
} cull_planes;

/* Lanes that are not `used` get the plane `otherwise`. */
INLINE plane_pack planes_from(const cull_basis *basis, const lines *l, vi used, const float otherwise[4])
{
    plane_pack p;
    for (int k = 0; k < 3; k++) {
        vf normal =
            l->a * basis->to_world[0][k] + l->b * basis->to_world[1][k] + l->c * basis->to_world[2][k];
        p.normal[k] = vf_select(used, normal, vf_splat(otherwise[k]));
        p.corner[k] = k + ((p.normal[k] > 0) & 3);
    }
    p.offset = vf_select(used, l->c * basis->to_world[2][3] + basis->slack, vf_splat(otherwise[3]));
    return p;
}

/* The margins are ten times the tolerance, and leave room for faces in contact with the best. */
INLINE vf limits_around(const cull_basis *basis, const shape *s, const projected_face *best)
{
    if (!best || basis->parallel) return vf_splat(INFINITY);
    line w = best->to_w;
    vf inverse_depth = s->x * w.a + s->y * w.b + (w.c - 1e-5f * (fabsf(w.a) + fabsf(w.b) + fabsf(w.c)));
    vf depth = best->past_contact / vf_max(inverse_depth, vf_splat(1e-20f)), limits = vf_splat(0);
    for (int i = 0; i < s->count; i++)
        limits = vf_max(limits, (lines_at(&basis->outward, s->x[i], s->y[i]) + 1e-5f) * depth[i]);
    return limits + (float)SCENE_CONTACT;
}

/* `best` may be NULL. */
INLINE cull_planes cull_planes_around(const cull_basis *basis, const shape *s, const projected_face *best)
{
    static const float open[4] = {0, 0, 0, 1};
    lines sides = {s->a, s->b, s->c - basis->inset};

    /* A tangent exists where `under` has one sign all over the beam. Its t is the least of the corners'. */
    vf least = vf_splat(INFINITY), lowest = least, highest = -least;
    for (int i = 0; i < s->count; i++) {
        vf under = lines_at(&basis->under, s->x[i], s->y[i]);
        least = vf_min(least, lines_at(&basis->over, s->x[i], s->y[i]) / vf_abs(under));
        lowest = vf_min(lowest, under);
        highest = vf_max(highest, under);
    }
    vi rising = lowest > 1e-4f, exists = rising | (highest < -1e-4f);
    vf t = vf_select(rising, least, -least);
    lines tangents = {basis->over.a - t * basis->under.a, basis->over.b - t * basis->under.b,
                      basis->over.c - t * basis->under.c};
    tangents.c -= basis->inset * vf_max(vf_abs(tangents.a), vf_abs(tangents.b));

    return (cull_planes){planes_from(basis, &sides, LANE_NUMBERS < s->count, best ? best->behind : open),
                         planes_from(basis, &tangents, exists, open), limits_around(basis, s, best)};
}

INLINE vf planes_reach(const plane_pack *p, vf bounds)
{
    return (p->normal[0] * vf_permute(bounds, p->corner[0]) +
            p->normal[1] * vf_permute(bounds, p->corner[1])) +
           (p->normal[2] * vf_permute(bounds, p->corner[2]) + p->offset);
}

INLINE bool cull_admits(const cull_planes *f, const traversal_node *s)
{
    vf bounds = vf_load(s);
    vi beyond = (vf)((vi)bounds ^ ((LANE_NUMBERS >= 3) & INT32_MIN)) > f->limits;
    vi beside = vf_min(planes_reach(&f->sides, bounds), planes_reach(&f->tangents, bounds)) < 0;
    return vi_bits((beyond & (LANE_NUMBERS < 6)) | beside) == 0;
}
