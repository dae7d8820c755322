/* A transform M is a rotation times an upper triangular R, the Cholesky factor of the metric M'M. Only R
 * changes lengths, so only R is kept, rounded until the noise that a rotation leaves in it is gone. */
#include "core/atlas/sharing.h"

#include "core/atlas/digits.h"

/* How much longer or shorter a length may be on an instance than in its layout. */
#define MAX_LENGTH_RATIO 1.3

/* How much larger an area may be. Together with a chart's own stretch, a texel stays under 1.3 squared. */
#define MAX_AREA_RATIO 1.35

typedef struct {
    uint32_t mesh, instance;
    affine scale;
    double volume;
} candidate;

static double round_shear(double x, double diagonal)
{
    return round_off_centre(x / diagonal * 256) / 256 * diagonal;
}

/* Gram-Schmidt. An axis that a singular transform flattens is left a trace of length. */
static affine rounded_scale(const affine *m)
{
    const dvec3 axes[3] = {m->x, m->y, m->z};
    double longest = maxd(length(m->x), maxd(length(m->y), length(m->z)));
    dvec3 basis[3], columns[3];
    for (int j = 0; j < 3; j++) {
        double r[3] = {0};
        dvec3 rest = axes[j];
        for (int i = 0; i < j; i++) {
            r[i] = dot(rest, basis[i]);
            rest = sub(rest, scale(basis[i], r[i]));
        }
        double least = maxd(1e-4 * length(axes[j]), 1e-9 * longest);
        basis[j] = length(rest) > least ? unit(rest) : (dvec3){0, 0, 0};
        r[j] = round_length(clampd(maxd(length(rest), least), 1e-30, 1e60));
        for (int i = 0; i < j; i++) r[i] = round_shear(clampd(r[i], -1e60, 1e60), r[j]);
        columns[j] = (dvec3){r[0], r[1], r[2]};
    }
    return (affine){columns[0], columns[1], columns[2], {0, 0, 0}};
}

static affine invert_triangular(const affine *r)
{
    double a = 1 / r->x.x, b = 1 / r->y.y, c = 1 / r->z.z;
    return (affine){{a, 0, 0},
                    {-r->y.x * a * b, b, 0},
                    {(r->y.x * r->z.y * b - r->z.x) * a * c, -r->z.y * b * c, c},
                    {0, 0, 0}};
}

/* Whether `m` lengthens no vector by more than `limit`: whether limit^2 - m'm is positive definite. */
static bool lengthens_at_most(const affine *m, double limit)
{
    double square = limit * limit * (1 + 1e-9);
    double xy = -dot(m->x, m->y), xz = -dot(m->x, m->z), yz = -dot(m->y, m->z);
    affine rest = {{square - dot(m->x, m->x), xy, xz},
                   {xy, square - dot(m->y, m->y), yz},
                   {xz, yz, square - dot(m->z, m->z)},
                   {0, 0, 0}};
    return rest.x.x > 0 && rest.x.x * rest.y.y > xy * xy && affine_determinant(&rest) > 0;
}

static bool serves(const affine *layout, const affine *instance)
{
    affine undo = invert_triangular(layout);
    affine forth = affine_compose(instance, &undo);
    if (!lengthens_at_most(&forth, MAX_LENGTH_RATIO)) return false;
    affine back = invert_triangular(&forth), areas = affine_for_normals(&forth);
    return lengthens_at_most(&back, MAX_LENGTH_RATIO) && lengthens_at_most(&areas, MAX_AREA_RATIO);
}

static int by_mesh_then_size(const void *left, const void *right)
{
    const candidate *a = left, *b = right;
    if (a->mesh != b->mesh) return a->mesh < b->mesh ? -1 : 1;
    if (a->volume != b->volume) return a->volume > b->volume ? -1 : 1;
    return (a->instance > b->instance) - (a->instance < b->instance);
}

/* The latest plan that serves the candidate, or the number of plans if none does. */
static size_t find_plan(const sharing *sh, const candidate *c)
{
    for (size_t i = sh->plans.count; i-- > 0;) {
        const layout_plan *plan = &sh->plans.items[i];
        bool far_larger = affine_determinant(&plan->scale) > 2.2 * c->volume; /* 1.3 cubed */
        if (plan->mesh != c->mesh || far_larger) break;
        if (serves(&plan->scale, &c->scale)) return i;
    }
    return sh->plans.count;
}

/* To the atlas, an instance that wants more texels is simply a larger one. */
static candidate candidate_of(const scene_instance *placed, uint32_t number)
{
    const affine *m = &placed->world;
    double k = placed->texel_scale;
    affine r = rounded_scale(&(affine){scale(m->x, k), scale(m->y, k), scale(m->z, k), {0, 0, 0}});
    return (candidate){placed->mesh, number, r, affine_determinant(&r)};
}

/* A node's GPU instances have one mesh, and so one layout: each axis is as long as on any of them. */
static void unify_copies(const scene *s, candidate *all, size_t count)
{
    for (size_t first = 0, end = 0; first < count; first = end) {
        dvec3 most = {0, 0, 0};
        do {
            const affine *r = &all[end++].scale;
            most = (dvec3){maxd(most.x, r->x.x), maxd(most.y, r->y.y), maxd(most.z, r->z.z)};
        } while (end < count && s->instances.items[all[end].instance].copy > 1);

        for (size_t i = first; end - first > 1 && i < end; i++) {
            all[i].scale = (affine){{most.x, 0, 0}, {0, most.y, 0}, {0, 0, most.z}, {0, 0, 0}};
            all[i].volume = affine_determinant(&all[i].scale);
        }
    }
}

bool sharing_decide(const scene *s, sharing *out)
{
    size_t count = s->instances.count;
    *out = (sharing){.plan_of = allocate(uint32_t, count)};
    candidate *candidates = allocate(candidate, count);
    bool ok = out->plan_of && candidates && array_reserve(&out->plans, count);
    if (!ok) goto done;

    size_t lit = 0;
    for (uint32_t i = 0; i < count; i++) {
        out->plan_of[i] = NO_PLAN;
        if (!s->instances.items[i].receives_no_light)
            candidates[lit++] = candidate_of(&s->instances.items[i], i);
    }
    unify_copies(s, candidates, lit);
    qsort(candidates, lit, sizeof *candidates, by_mesh_then_size);
    for (const candidate *c = candidates; c < candidates + lit; c++) {
        size_t plan = find_plan(out, c);
        if (plan == out->plans.count)
            out->plans.items[out->plans.count++] = (layout_plan){c->mesh, 0, c->scale};
        out->plans.items[plan].instance_count++;
        out->plan_of[c->instance] = plan;
    }
done:
    free(candidates);
    return ok;
}

void sharing_free(sharing *sh)
{
    array_free(&sh->plans);
    free(sh->plan_of);
    sh->plan_of = NULL;
}
