#include "core/io/gltf/blend.h"

/* A normal this close to unit length keeps its bits. Khronos's validator allows much more. */
#define UNIT_TOLERANCE 1e-4

static double share_of(const split_vertex *v, int corner)
{
    return corner == 0 ? 1 - v->at.x - v->at.y : corner == 1 ? v->at.x : v->at.y;
}

uint32_t blend_nearest(const split_vertex *v)
{
    int best = 0;
    for (int k = 1; k < 3; k++)
        if (share_of(v, k) > share_of(v, best)) best = k;
    return v->source[best];
}

void blend_linear(const accessor *a, const split_vertex *v, double *out)
{
    accessor_read(a, v->source[0], out);
    if (split_is_corner(v)) return;

    double second[ACCESSOR_MAX_WIDTH], third[ACCESSOR_MAX_WIDTH];
    accessor_read(a, v->source[1], second);
    accessor_read(a, v->source[2], third);
    for (uint32_t i = 0; i < a->width; i++) {
        double p = out[i], q = second[i], r = third[i];
        /* The clamp keeps rounding from taking a colour below 0. */
        out[i] = clampd(p + v->at.x * (q - p) + v->at.y * (r - p), mind(p, mind(q, r)), maxd(p, maxd(q, r)));
    }
}

static void put(dvec3 v, double *out)
{
    out[0] = v.x;
    out[1] = v.y;
    out[2] = v.z;
}

static dvec3 unit_or(dvec3 v, dvec3 otherwise)
{
    double size = length(v);
    if (fabs(size - 1) <= UNIT_TOLERANCE) return v;
    return size > 0 ? scale(v, 1 / size) : otherwise;
}

void blend_tangent(const accessor *a, const split_vertex *v, double *out)
{
    double nearest[4];
    accessor_read(a, blend_nearest(v), nearest);
    blend_linear(a, v, out);
    put(unit_or((dvec3){out[0], out[1], out[2]}, (dvec3){1, 0, 0}), out);
    out[3] = nearest[3]; /* the handedness */
}

static dvec3 face_normal(const primitive *p, const split_vertex *v)
{
    dvec3 corner[3];
    for (int k = 0; k < 3; k++) corner[k] = accessor_read_vec3(p->positions, v->source[k]);
    return unit_or(area_normal(corner[0], corner[1], corner[2]), (dvec3){0, 1, 0});
}

void blend_normal(const primitive *p, const split_vertex *v, double sign, double *out)
{
    if (split_is_corner(v)) {
        dvec3 own = scale(accessor_read_vec3(p->normals, v->source[0]), sign);
        if (fabs(length(own) - 1) <= UNIT_TOLERANCE) {
            put(add(own, (dvec3){0, 0, 0}), out); /* -0 becomes 0, as in a blend */
            return;
        }
    }
    dvec3 face = face_normal(p, v), sum = {0};
    for (int k = 0; k < 3; k++)
        sum = add(sum, scale(unit_or(scale(accessor_read_vec3(p->normals, v->source[k]), sign), face),
                             share_of(v, k)));
    put(unit_or(sum, face), out);
}

typedef struct {
    double joint, weight;
} influence;

static int strongest_first(const void *left, const void *right)
{
    const influence *a = left, *b = right;
    if (a->weight != b->weight) return a->weight > b->weight ? -1 : 1;
    return (a->joint > b->joint) - (a->joint < b->joint);
}

/* Returns the new count. */
static size_t merge(influence *all, size_t count, influence more)
{
    if (!(more.weight > 0)) return count;
    size_t i = 0;
    while (i < count && all[i].joint != more.joint) i++;
    all[i] = (influence){more.joint, all[i].weight + more.weight};
    return count + (i == count);
}

void blend_skin(const influences *sets, size_t set, const split_vertex *v, double joints[4],
                double weights[4])
{
    influence all[3 * 4 * MAX_INFLUENCE_SETS] = {0};
    size_t count = 0;
    for (int k = 0; k < 3; k++) {
        for (size_t s = 0; s < sets->count; s++) {
            accessor_read(sets->joints[s], v->source[k], joints);
            accessor_read(sets->weights[s], v->source[k], weights);
            for (int i = 0; i < 4; i++)
                count = merge(all, count, (influence){joints[i], weights[i] * share_of(v, k)});
        }
    }
    qsort(all, count, sizeof *all, strongest_first);

    double total = 0;
    for (size_t i = 0; i < 4 * sets->count; i++) total += all[i].weight;
    for (size_t i = 0; i < 4; i++) {
        joints[i] = all[4 * set + i].joint;
        weights[i] = total > 0 ? all[4 * set + i].weight / total : 0;
    }
}
