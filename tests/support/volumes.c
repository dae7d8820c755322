#include "tests/support/volumes.h"

#define MAX_CORNERS 64

typedef struct {
    int count;
    dvec3 corner[MAX_CORNERS];
} cluster;

typedef ARRAY(cluster) clusters;

typedef struct {
    dvec3 normal, through;
} plane;

static double height(plane p, dvec3 point) { return dot(p.normal, sub(point, p.through)); }

static plane plane_of(const world_triangle *t)
{
    return (plane){unit(area_normal(t->corner[0], t->corner[1], t->corner[2])), t->corner[0]};
}

static dvec3 toward(const scene_light *light, dvec3 point)
{
    return light->kind == LIGHT_SUN ? scale(light->direction, -1) : sub(light->position, point);
}

/* 1 if the light is in front of the triangle, -1 if it is behind, and 0 if it is in its plane. */
static int side_of_light(const world_triangle *t, const scene_light *light)
{
    double above = dot(plane_of(t).normal, toward(light, t->corner[0]));
    double least = light->kind == LIGHT_SUN ? 1e-6 : SCENE_CONTACT;
    return (above > least) - (above < -least);
}

static bool lies_in(const world_triangle *t, plane p)
{
    for (int k = 0; k < 3; k++)
        if (fabs(height(p, t->corner[k])) > SCENE_CONTACT) return false;
    return true;
}

static double area_of(const cluster *p)
{
    double doubled = 0;
    for (int k = 2; k < p->count; k++)
        doubled += length(area_normal(p->corner[0], p->corner[k - 1], p->corner[k]));
    return doubled / 2;
}

/* The part above the plane if `side` is 1, or below it if -1. */
static cluster part_of(const cluster *p, plane by, int side)
{
    cluster out = {0};
    for (int k = 0; k < p->count; k++) {
        if (out.count + 2 > MAX_CORNERS) abort();
        dvec3 a = p->corner[k], b = p->corner[(k + 1) % p->count];
        double from = side * height(by, a), to = side * height(by, b);
        if (from >= 0) out.corner[out.count++] = a;
        if (from * to < 0) out.corner[out.count++] = add(a, scale(sub(b, a), from / (from - to)));
    }
    return out;
}

/* The volume is what is above all four planes. */
static void subtract(cluster p, const plane volume[4], clusters *out)
{
    cluster inside = p;
    for (int k = 0; k < 4; k++) inside = part_of(&inside, volume[k], 1);
    if (area_of(&inside) < 1e-14) {
        if (!array_push(out, p)) abort();
        return;
    }
    for (int k = 0; k < 4; k++) {
        cluster outside = part_of(&p, volume[k], -1);
        if (area_of(&outside) >= 1e-14 && !array_push(out, outside)) abort();
        p = part_of(&p, volume[k], 1);
    }
}

double volumes_lit_area(const world_triangle *triangles, size_t count, size_t receiver,
                        const scene_light *light)
{
    const world_triangle *r = &triangles[receiver];
    if (side_of_light(r, light) <= 0) return 0;
    clusters lit = {0};
    if (!array_push(&lit, (cluster){3, {r->corner[0], r->corner[1], r->corner[2]}})) abort();

    for (const world_triangle *o = triangles; o < triangles + count; o++) {
        int side = side_of_light(o, light);
        if (side == 0 || lies_in(o, plane_of(r)) || lies_in(r, plane_of(o))) continue;
        plane volume[4] = {[3] = {scale(plane_of(o).normal, -side), o->corner[0]}};
        for (int k = 0; k < 3; k++) {
            dvec3 edge = sub(o->corner[(k + 1) % 3], o->corner[k]);
            volume[k] = (plane){scale(cross(toward(light, o->corner[k]), edge), side), o->corner[k]};
        }
        clusters left = {0};
        for (size_t i = 0; i < lit.count; i++) subtract(lit.items[i], volume, &left);
        array_free(&lit);
        lit = left;
    }

    double area = 0;
    for (size_t i = 0; i < lit.count; i++) area += area_of(&lit.items[i]);
    array_free(&lit);
    return area;
}
