/* Simplified meshes: how near they stay, and how few triangles they have beside meshoptimizer's. */
#include "core/visibility/maps/collapse.h"
#include "tests/support/test.h"

#include <meshoptimizer.h>

enum { CELLS = 48, SIDE = CELLS + 1, POINTS = SIDE * SIDE, TRIANGLES = 2 * CELLS * CELLS };

/* A sheet over the unit square, with hills of this height. */
typedef struct {
    vec3 points[POINTS];
    scene_triangle triangles[TRIANGLES];
    uint32_t count;
} hills;

static hills *hills_new(double height)
{
    hills *h = allocate(hills, 1);
    assert_non_null(h);
    for (uint32_t row = 0, i = 0; row < SIDE; row++)
        for (uint32_t column = 0; column < SIDE; column++, i++) {
            double x = (double)column / CELLS, y = (double)row / CELLS;
            h->points[i] = narrow((dvec3){x, y, height * sin(9 * x) * cos(7 * y)});
            if (row == CELLS || column == CELLS) continue;
            h->triangles[h->count++] = (scene_triangle){{i, i + 1, i + SIDE}};
            h->triangles[h->count++] = (scene_triangle){{i + 1, i + SIDE + 1, i + SIDE}};
        }
    return h;
}

static dvec3 normal_of(const hills *h, const scene_triangle *t)
{
    return area_normal(widen(h->points[t->vertex[0]]), widen(h->points[t->vertex[1]]),
                       widen(h->points[t->vertex[2]]));
}

/* From the plane of the triangle that is over or under it. */
static double distance_of(const hills *h, dvec3 p)
{
    for (const scene_triangle *t = h->triangles; t < h->triangles + h->count; t++) {
        bool covers = normal_of(h, t).z > 0;
        for (int k = 0; k < 3; k++)
            covers &=
                area_normal(widen(h->points[t->vertex[k]]), widen(h->points[t->vertex[(k + 1) % 3]]), p).z >=
                -1e-9;
        if (covers) return fabs(dot(unit(normal_of(h, t)), sub(p, widen(h->points[t->vertex[0]]))));
    }
    return INFINITY;
}

static double mean_distance(const hills *h)
{
    double sum = 0;
    for (int i = 0; i < POINTS; i++) sum += distance_of(h, widen(h->points[i]));
    return sum / POINTS;
}

static void a_flat_sheet_keeps_its_border_and_nothing_else(void **state)
{
    (void)state;
    hills *h = hills_new(0);
    assert_true(collapse_edges(h->points, POINTS, 1e-4, h->triangles, &h->count));
    assert_int_equal(h->count, 4 * CELLS - 2);
    double area = 0;
    for (uint32_t t = 0; t < h->count; t++) area += length(normal_of(h, &h->triangles[t])) / 2;
    expect_near(area, 1, 1e-6);
    free(h);
}

static void hills_are_as_near_and_as_simple_as_meshoptimizers(void **state)
{
    (void)state;
    static const double leeways[] = {0.0005, 0.002, 0.008};
    for (size_t i = 0; i < COUNT_OF(leeways); i++) {
        hills *ours = hills_new(0.06), *theirs = hills_new(0.06);
        assert_true(collapse_edges(ours->points, POINTS, leeways[i], ours->triangles, &ours->count));
        uint32_t *corners = (uint32_t *)theirs->triangles;
        theirs->count =
            (uint32_t)meshopt_simplify(corners, corners, 3 * (size_t)TRIANGLES, &theirs->points->x, POINTS,
                                       sizeof(vec3), 0, (float)leeways[i], meshopt_SimplifyLockBorder, NULL) /
            3;
        double distance = mean_distance(ours);
        expect(distance < leeways[i] && distance < 1.1 * mean_distance(theirs), "%g off, beside %g", distance,
               mean_distance(theirs));
        expect(ours->count < 1.1 * theirs->count, "%u triangles, beside %u", ours->count, theirs->count);
        free(ours), free(theirs);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_flat_sheet_keeps_its_border_and_nothing_else),
        cmocka_unit_test(hills_are_as_near_and_as_simple_as_meshoptimizers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
