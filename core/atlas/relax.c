/* Minimises the as-rigid-as-possible energy: the sum over the faces of the squared distance of each one's
 * Jacobian from the nearest rotation (Liu et al., "A Local/Global Approach to Mesh Parameterization", 2008).
 * The start is close already, so some steps of conjugate gradients take the place of a sparse solver.
 *
 * That energy lowers the mean stretch, and the limit is on the worst. So a face that has been over the limit
 * is also drawn to the nearest Jacobian that is well within it, the harder the more rounds of steps it has
 * been. */
#include "core/atlas/relax.h"

#include "core/base/array.h"

#define MAX_ROUNDS 6
#define ROUND_STEPS 6
#define FIRST_PENALTY 8
#define PENALTY_GROWTH 2

/* The singular values that are well within the limit. */
#define AIM_SHORTEST 0.87
#define AIM_LEAST_LONGEST 0.97
#define AIM_LONGEST 1.22

/* It gives up if more than these shares of the area are over the limit: at the start, after the first round,
 * and so much of that after each further one. */
#define START_HOPE 0.7
#define FIRST_HOPE 0.3
#define HOPE_KEPT 0.5

/* Faces of under a texel may have SUBTEXEL_STRETCH, up to this share of the area and this many texels more.
 */
#define SUBTEXEL_SHARE 0.05
#define SUBTEXEL_AREA 1

typedef struct {
    dvec2 x, y;
} jacobian;

typedef struct {
    dvec2 force, last_force;
    double softness; /* the preconditioner; 0 if it is pinned */
} vertex_state;

relax_face relax_face_of(const uint32_t vertex[3], const dvec2 shape[3])
{
    dvec2 a = sub2(shape[1], shape[0]), b = sub2(shape[2], shape[0]);
    double doubled = cross2(a, b);
    return (relax_face){{vertex[0], vertex[1], vertex[2]},
                        {scale2((dvec2){b.y, -b.x}, 1 / doubled), scale2((dvec2){-a.y, a.x}, 1 / doubled)},
                        doubled / 2,
                        0};
}

static inline jacobian jacobian_of(const relax_face *f, const dvec2 *uv)
{
    dvec2 a = sub2(uv[f->vertex[1]], uv[f->vertex[0]]), b = sub2(uv[f->vertex[2]], uv[f->vertex[0]]);
    return (jacobian){add2(scale2(a, f->gradient[0].x), scale2(b, f->gradient[1].x)),
                      add2(scale2(a, f->gradient[0].y), scale2(b, f->gradient[1].y))};
}

/* Raises the penalties of the faces that are over the usual limit. Returns their share of the area, or 0 if
 * they may stay. */
static double penalise(relax_mesh *m)
{
    double total = 0, over = 0;
    bool may_stay = true;
    for (relax_face *f = m->faces; f < m->faces + m->face_count; f++) {
        jacobian j = jacobian_of(f, m->uv);
        total += f->area;
        if (stretch_within(j.x, j.y, USUAL_STRETCH)) continue;
        over += f->area;
        may_stay = may_stay && f->area < 1 && stretch_within(j.x, j.y, SUBTEXEL_STRETCH);
        f->penalty = maxd(f->penalty * PENALTY_GROWTH, FIRST_PENALTY * f->area);
    }
    return may_stay && over <= SUBTEXEL_SHARE * total + SUBTEXEL_AREA ? 0 : over / total;
}

static void find_softness(const relax_mesh *m, vertex_state *v)
{
    for (uint32_t i = 0; i < m->vertex_count; i++) v[i] = (vertex_state){0};
    for (const relax_face *f = m->faces; f < m->faces + m->face_count; f++) {
        const dvec2 g[3] = {add2(f->gradient[0], f->gradient[1]), f->gradient[0], f->gradient[1]};
        for (int k = 0; k < 3; k++) v[f->vertex[k]].softness += (f->area + f->penalty) * dot2(g[k], g[k]);
    }
    for (uint32_t i = 0; i < m->vertex_count; i++) v[i].softness = m->is_pinned[i] ? 0 : 1 / v[i].softness;
}

/* The energy's descent in the face's Jacobian. That is the sum of a scaled rotation and a scaled reflection,
 * whose scales have its singular values as their sum and their difference. */
static inline jacobian pull_on(const relax_face *f, jacobian j)
{
    dvec2 rotation = {(j.x.x + j.y.y) / 2, (j.x.y - j.y.x) / 2}, reflection = sub2(j.x, rotation);
    double turned = maxd(length2(rotation), 1e-9), on_rotation = f->area * (1 - turned),
           on_reflection = -f->area;
    if (f->penalty > 0) {
        double mirrored = maxd(length2(reflection), 1e-9);
        double longest = clampd(turned + mirrored, AIM_LEAST_LONGEST, AIM_LONGEST);
        double shortest = clampd(turned - mirrored, AIM_SHORTEST, AIM_LONGEST);
        on_rotation += f->penalty * ((longest + shortest) / 2 - turned);
        on_reflection += f->penalty * ((longest - shortest) / 2 / mirrored - 1);
    }
    rotation = scale2(rotation, on_rotation / turned), reflection = scale2(reflection, on_reflection);
    return (jacobian){add2(rotation, reflection), {reflection.y - rotation.y, rotation.x - reflection.x}};
}

static void add_forces(const relax_mesh *m, vertex_state *v)
{
    for (const relax_face *f = m->faces; f < m->faces + m->face_count; f++) {
        jacobian pull = pull_on(f, jacobian_of(f, m->uv));
        dvec2 x = pull.x, y = pull.y;
        dvec2 a = add2(scale2(x, f->gradient[0].x), scale2(y, f->gradient[0].y));
        dvec2 b = add2(scale2(x, f->gradient[1].x), scale2(y, f->gradient[1].y));
        v[f->vertex[0]].force = sub2(v[f->vertex[0]].force, add2(a, b));
        v[f->vertex[1]].force = add2(v[f->vertex[1]].force, a);
        v[f->vertex[2]].force = add2(v[f->vertex[2]].force, b);
    }
}

/* Of the energy along a direction, with the rotations held. The true one is no more, so no step overshoots.
 */
static double curvature_along(const relax_mesh *m, const dvec2 *direction)
{
    double sum = 0;
    for (const relax_face *f = m->faces; f < m->faces + m->face_count; f++) {
        jacobian j = jacobian_of(f, direction);
        sum += (f->area + f->penalty) * (dot2(j.x, j.x) + dot2(j.y, j.y));
    }
    return sum;
}

/* Polak and Ribière's method. */
static void run_round(relax_mesh *m, vertex_state *v, dvec2 *direction)
{
    find_softness(m, v);
    double last_square = INFINITY;
    for (int step = 0; step < ROUND_STEPS; step++) {
        add_forces(m, v);
        double square = 0, shared = 0, descent = 0;
        for (uint32_t i = 0; i < m->vertex_count; i++) {
            square += v[i].softness * dot2(v[i].force, v[i].force);
            shared += v[i].softness * dot2(v[i].force, v[i].last_force);
        }
        double momentum = maxd((square - shared) / last_square, 0);
        for (uint32_t i = 0; i < m->vertex_count; i++) {
            direction[i] = add2(scale2(v[i].force, v[i].softness), scale2(direction[i], momentum));
            descent += dot2(v[i].force, direction[i]);
            v[i].last_force = v[i].force, v[i].force = (dvec2){0, 0};
        }
        double curvature = curvature_along(m, direction), distance = descent / curvature;
        if (!(curvature > 0)) return;
        for (uint32_t i = 0; i < m->vertex_count; i++)
            m->uv[i] = add2(m->uv[i], scale2(direction[i], distance));
        last_square = square;
    }
}

bool relax(relax_mesh *m, bool *within)
{
    double over = penalise(m), hope = FIRST_HOPE;
    *within = over == 0;
    if (*within || !(over <= START_HOPE)) return true;

    vertex_state *states = allocate(vertex_state, m->vertex_count);
    dvec2 *direction = allocate(dvec2, m->vertex_count);
    bool ok = states && direction;
    for (int round = 0; ok && !*within && round < MAX_ROUNDS; round++, hope *= HOPE_KEPT) {
        run_round(m, states, direction);
        over = penalise(m);
        *within = over == 0;
        if (!(over <= hope)) break;
    }
    free(states);
    free(direction);
    return ok;
}
