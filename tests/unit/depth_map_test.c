#include "core/visibility/maps/depth_filter.h"
#include "tests/support/test.h"

static const start_beam window = {.axis = {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}},
                                  .range = 100,
                                  .extent = 1,
                                  .corner_count = 4,
                                  .corner = {{-1, -1}, {1, -1}, {1, 1}, {-1, 1}}};

static depth_map empty_map(bool parallel)
{
    start_beam beam = window;
    beam.parallel = parallel;
    depth_map m = {0};
    expect(depth_map_begin(&m, &beam, window_bounds(&beam), 2.0 / 64, 0), "no memory");
    return m;
}

static void draw_quad(depth_map *m, vec3 a, vec3 b, vec3 c, vec3 d)
{
    isa_path isa;
    error err;
    expect_ok(isa_choose(NULL, &isa, &err), &err);
    depth_mesh mesh = {(vec3[]){a, b, c, d}, (scene_triangle[]){{{0, 1, 2}}, {{0, 2, 3}}}, 4, 2};
    expect(depth_map_draw(m, isa, &mesh, &AFFINE_IDENTITY), "no memory");
}

static float lit(const depth_map *m, vec3 at, vec3 normal)
{
    depth_probe p = depth_probe_at(m, splat3(at), splat3(normal));
    return depth_filter(m, &p, 2).lit[0];
}

static void an_edge_is_a_ramp_one_pixel_wide(void **state)
{
    (void)state;
    for (int parallel = 0; parallel < 2; parallel++) {
        depth_map m = empty_map(parallel);
        draw_quad(&m, (vec3){-9, -9, 1}, (vec3){0, -9, 1}, (vec3){0, 9, 1}, (vec3){-9, 9, 1});
        float pixel = parallel ? 1.0f / 32 : 2.0f / 32;
        for (int i = -4; i <= 4; i++)
            expect_near(lit(&m, (vec3){(float)i * pixel / 4, 0.1f, 2}, (vec3){0, 0, -1}),
                        clampd(0.5 + i / 4.0, 0, 1), 1e-4);
        expect_near(lit(&m, (vec3){-0.3f, 0, 0.999f}, (vec3){0, 0, -1}), 1, 1e-6);
        expect_near(lit(&m, (vec3){-0.3f, 0, 1.001f}, (vec3){0, 0, -1}), 0, 0);
        depth_map_free(&m);
    }
}

/* It reaches behind the lamp, and is seen at a grazing angle. */
static void a_floor_shadows_what_is_under_it_and_not_itself(void **state)
{
    (void)state;
    depth_map m = empty_map(false);
    draw_quad(&m, (vec3){-50, -1, -50}, (vec3){50, -1, -50}, (vec3){50, -1, 50}, (vec3){-50, -1, 50});
    uint64_t seed = 1;
    for (int i = 0; i < 1000; i++) {
        float z = (float)random_between(&seed, 1.5, 10), x = z * (float)random_between(&seed, -1, 1);
        expect_near(lit(&m, (vec3){x, -1, z}, (vec3){0, 1, 0}), 1, 1e-6);
        expect_near(lit(&m, (vec3){x, -1.4f, z}, (vec3){0, 1, 0}), 0, 0);
    }
    depth_map_free(&m);
}

static void small_triangles_leave_no_crack(void **state)
{
    (void)state;
    for (int cells = 3; cells <= 192; cells *= 4) {
        depth_map m = empty_map(false);
        float side = 2 / (float)cells;
        for (int i = 0; i < cells * cells; i++) {
            int column = i % cells, row = i / cells;
            float x0 = (float)column * side - 1, x1 = (float)(column + 1) * side - 1;
            float y0 = (float)row * side - 1, y1 = (float)(row + 1) * side - 1;
            draw_quad(&m, (vec3){x0, y0, 1}, (vec3){x1, y0, 1}, (vec3){x1, y1, 1}, (vec3){x0, y1, 1});
        }
        for (int i = 0; i < 64 * 64; i++) expect_near(m.inverse_depth.items[i], 1, 1e-6);
        depth_map_free(&m);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_edge_is_a_ramp_one_pixel_wide),
        cmocka_unit_test(a_floor_shadows_what_is_under_it_and_not_itself),
        cmocka_unit_test(small_triangles_leave_no_crack),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
