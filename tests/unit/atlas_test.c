/* Builds atlases for small scenes and puts each to the judge. */
#include "tests/support/atlas_judge.h"
#include "tests/support/soup.h"
#include "tests/support/test.h"

static pool one_thread = {.threads = 1};

static const atlas_options USUAL = {.texel_size = 0.1, .page_size = 256, .padding = 2, .max_texels = 1e9};

static dvec3 tube(double u, double v)
{
    return (dvec3){cos(2 * PI * fmod(u, 1)), 2 * v, sin(2 * PI * fmod(u, 1))};
}
static dvec3 saddle(double u, double v) { return (dvec3){4 * u, 8 * (u - 0.5) * (v - 0.5), 4 * v}; }
static dvec3 spiral_ramp(double u, double v)
{
    return (dvec3){(2 + v) * cos(15 * u), 3 * u, (2 + v) * sin(15 * u)};
}

static dvec3 ball(double u, double v)
{
    dvec3 around = tube(u, 0);
    return (dvec3){2 * around.x * sin(PI * v), 2 * cos(PI * v), 2 * around.z * sin(PI * v)};
}

static dvec3 vase(double u, double v)
{
    dvec3 around = scale(tube(u, 0), 1 + 0.5 * sin(7 * v));
    return (dvec3){around.x, 4 * v, around.z};
}

static dvec3 ring(double u, double v)
{
    dvec3 around = tube(u, 0), section = tube(v, 0);
    return add(scale(around, 2 + 0.7 * section.x), (dvec3){0, 0.7 * section.z, 0});
}

static dvec3 hills(double u, double v) { return (dvec3){20 * u, 0.6 * sin(19 * u) * sin(23 * v), 20 * v}; }

static void release(scene *s, verdict *v)
{
    scene_free(s);
    atlas_free(&v->atlas);
}

#define SAME_ITEMS(a, b)                                                                                     \
    ((a).count == (b).count && memcmp((a).items, (b).items, (a).count * sizeof *(a).items) == 0)

static void expect_same(const atlas *a, const atlas *b)
{
    assert_true(SAME_ITEMS(a->pages, b->pages) && SAME_ITEMS(a->places, b->places));
    assert_int_equal(a->layouts.count, b->layouts.count);
    for (size_t i = 0; i < a->layouts.count; i++)
        assert_true(SAME_ITEMS(a->layouts.items[i].pieces, b->layouts.items[i].pieces));
}

static void random_scenes_pass_the_judge(void **state)
{
    (void)state;
    for (uint64_t seed = 1; seed <= 30; seed++) {
        scene s = soup_random_scene(seed);
        atlas_options options = USUAL;
        options.padding = (int)(seed % 4);
        options.page_size = seed % 3 == 0 ? 24 : 200;
        verdict v = atlas_judge(&s, options);
        release(&s, &v);
    }
}

/* Whichever way its chart is turned. */
static dvec2 extent_of_edge(const chart_triangle *t, int k)
{
    dvec2 run = sub2(widen2(t->uv[(k + 1) % 3]), widen2(t->uv[k]));
    return (dvec2){mind(fabs(run.x), fabs(run.y)), maxd(fabs(run.x), fabs(run.y))};
}

static void packing_rounds_no_chart_anew(void **state)
{
    (void)state;
    for (uint64_t seed = 1; seed <= 5; seed++) {
        scene s = soup_random_scene(seed);
        atlas_options padded = USUAL;
        padded.padding = 5;
        verdict first = atlas_judge(&s, USUAL), second = atlas_judge(&s, padded);
        assert_int_equal(first.atlas.layouts.count, second.atlas.layouts.count);
        for (size_t i = 0; i < first.atlas.layouts.count; i++) {
            const atlas_layout *a = &first.atlas.layouts.items[i], *b = &second.atlas.layouts.items[i];
            assert_int_equal(a->pieces.count, b->pieces.count);
            for (size_t edge = 0; edge < 3 * a->pieces.count; edge++) {
                dvec2 p = extent_of_edge(&a->pieces.items[edge / 3], (int)(edge % 3)),
                      q = extent_of_edge(&b->pieces.items[edge / 3], (int)(edge % 3));
                assert_true(p.x == q.x && p.y == q.y);
            }
        }
        atlas_free(&second.atlas);
        release(&s, &first);
    }
}

static void a_turned_floor_lies_on_texel_edges(void **state)
{
    (void)state;
    soup mesh = {0};
    soup_add_quad(&mesh, (dvec3){7.3, 1, -2.1}, (dvec3){1.8, 0, 2.4}, (dvec3){1.6, 0, -1.2});
    scene s = soup_into_scene(&mesh);
    verdict v = atlas_judge(&s, USUAL);
    expect_near(v.page_texels, 24 * 32, 0);
    expect_near(v.texels, 600, 1e-2);
    release(&s, &v);
}

static void t_junctions_do_not_split_a_floor(void **state)
{
    (void)state;
    soup mesh = {0};
    soup_add_floor(&mesh, 2, 2);
    soup_add_quad(&mesh, (dvec3){2, 0, 0}, (dvec3){0, 0, 1}, (dvec3){1, 0, 0});
    soup_add_quad(&mesh, (dvec3){2, 0, 1}, (dvec3){0, 0, 1}, (dvec3){1, 0, 0});
    soup_add_triangle(&mesh, (dvec3){2, 0, 0}, (dvec3){2, 0, 2}, (dvec3){2, 0, 1});
    scene s = soup_into_scene(&mesh);
    verdict v = atlas_judge(&s, USUAL);
    expect_near(v.page_texels, 24 * 32, 0);
    release(&s, &v);
}

static dvec3 corner_of(const scene_mesh *mesh, size_t corner) { return widen(mesh->positions[corner]); }

static bool has_area(const scene_mesh *mesh, size_t t)
{
    return length(area_normal(corner_of(mesh, 3 * t), corner_of(mesh, 3 * t + 1),
                              corner_of(mesh, 3 * t + 2))) > 1e-9;
}

/* In metres, of the edges at which two triangles of a soup meet in the scene but not in the atlas. */
static double seam_length(const scene_mesh *mesh, const atlas_layout *layout)
{
    double sum = 0;
    for (size_t a = 0; a < mesh->vertex_count; a++) {
        for (size_t b = 0; has_area(mesh, a / 3) && b < a; b++) {
            size_t a_end = a - a % 3 + (a + 1) % 3, b_end = b - b % 3 + (b + 1) % 3;
            if (length(sub(corner_of(mesh, a), corner_of(mesh, b_end))) > 0 ||
                length(sub(corner_of(mesh, b), corner_of(mesh, a_end))) > 0 || !has_area(mesh, b / 3))
                continue;
            const vec2 *p = layout->pieces.items[a / 3].uv, *q = layout->pieces.items[b / 3].uv;
            if (length2(sub2(widen2(p[a % 3]), widen2(q[b_end % 3]))) > 0.01 ||
                length2(sub2(widen2(q[b % 3]), widen2(p[a_end % 3]))) > 0.01)
                sum += length(sub(corner_of(mesh, a), corner_of(mesh, a_end)));
        }
    }
    return sum;
}

static void curved_surfaces_make_few_charts_with_short_seams(void **state)
{
    (void)state;
    const struct {
        surface_fn *surface;
        int columns, rows;
        size_t most_charts;
        double longest_seams;
    } shapes[] = {{tube, 40, 12, 1, 2.1}, {saddle, 40, 12, 1, 0}, {spiral_ramp, 120, 4, 6, 10},
                  {ball, 40, 24, 6, 32},  {vase, 40, 24, 6, 24},  {ring, 40, 24, 6, 42},
                  {hills, 40, 40, 1, 0}};
    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        soup mesh = {0};
        soup_add_surface(&mesh, shapes[i].surface, shapes[i].columns, shapes[i].rows);
        scene s = soup_into_scene(&mesh);
        verdict v = atlas_judge(&s, USUAL);
        double seams = seam_length(s.meshes.items, v.atlas.layouts.items);
        expect(v.charts <= shapes[i].most_charts && seams <= shapes[i].longest_seams,
               "shape %zu has %zu charts and %g m of seams", i, v.charts, seams);
        release(&s, &v);
    }
}

/* Each quad of these surfaces is flat, so its fourth corner must be where the other three put it. */
static void flat_facets_of_a_curved_surface_keep_one_map(void **state)
{
    (void)state;
    surface_fn *const surfaces[] = {ball, vase, ring};
    atlas_options options = USUAL;
    options.texel_size = 0.04, options.page_size = 1024;
    for (size_t i = 0; i < COUNT_OF(surfaces); i++) {
        soup mesh = {0};
        soup_add_surface(&mesh, surfaces[i], 16, 10);
        scene s = soup_into_scene(&mesh);
        verdict v = atlas_judge(&s, options);
        for (size_t t = 0; t < s.meshes.items->triangle_count; t += 2) {
            const chart_triangle *quad = v.atlas.layouts.items->pieces.items + t;
            dvec3 origin = corner_of(s.meshes.items, 3 * t),
                  a = sub(corner_of(s.meshes.items, 3 * t + 1), origin);
            dvec3 b = sub(corner_of(s.meshes.items, 3 * t + 2), origin),
                  c = sub(corner_of(s.meshes.items, 3 * t + 5), origin);
            dvec3 normal = cross(a, b);
            if (length(normal) < 1e-6 || length(cross(b, c)) < 1e-6) continue; /* a triangle, at a pole */
            double x = dot(cross(c, b), normal) / dot(normal, normal),
                   y = dot(cross(a, c), normal) / dot(normal, normal);
            dvec2 at = add2(scale2(widen2(quad->uv[0]), 1 - x - y),
                            add2(scale2(widen2(quad->uv[1]), x), scale2(widen2(quad->uv[2]), y)));
            expect_near(length2(sub2(at, widen2(quad[1].uv[2]))), 0, 2e-3);
        }
        release(&s, &v);
    }
}

/* The same for every copy of a point. */
static dvec3 crumpled(dvec3 p, const dvec3 waves[3], double height)
{
    return add(p,
               scale((dvec3){sin(dot(p, waves[0])), sin(dot(p, waves[1])), sin(dot(p, waves[2]))}, height));
}

static void crumpled_surfaces_pass_the_judge(void **state)
{
    (void)state;
    surface_fn *const surfaces[] = {tube, saddle, spiral_ramp, ball, vase, ring};
    for (uint64_t seed = 1; seed <= 36; seed++) {
        uint64_t dice = seed;
        soup mesh = {0};
        soup_add_surface(&mesh, surfaces[seed % COUNT_OF(surfaces)], (int)random_between(&dice, 8, 40),
                         (int)random_between(&dice, 4, 20));
        const dvec3 waves[3] = {random_vector(&dice, 4), random_vector(&dice, 4), random_vector(&dice, 4)};
        double height = random_between(&dice, 0, 0.2);
        for (vec3 *p = mesh.items; p < mesh.items + mesh.count; p++)
            *p = narrow(crumpled(widen(*p), waves, height));
        scene s = soup_into_scene(&mesh);
        atlas_options options = USUAL;
        options.texel_size = random_between(&dice, 0.05, 0.5);
        verdict v = atlas_judge(&s, options);
        release(&s, &v);
    }
}

static void a_sharp_crease_is_a_seam(void **state)
{
    (void)state;
    soup mesh = {0};
    soup_add_floor(&mesh, 1, 1);
    soup_add_quad(&mesh, (dvec3){0, 0, 0}, (dvec3){1, 0, 0}, (dvec3){0, 1, 0});
    scene s = soup_into_scene(&mesh);
    verdict v = atlas_judge(&s, USUAL);
    assert_int_equal(v.charts, 2);
    release(&s, &v);
}

static void thin_and_tiny_charts_get_a_texel(void **state)
{
    (void)state;
    const double sizes[][3] = {{1, 0.01, 10}, {0.001, 0.002, 1}, {50, 1e-6, 1}}; /* width, depth, texels */
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        soup mesh = {0};
        soup_add_floor(&mesh, sizes[i][0], sizes[i][1]);
        mesh.count = 3;
        scene s = soup_into_scene(&mesh);
        verdict v = atlas_judge(&s, USUAL);
        expect_near(v.texels, sizes[i][2] / 2, 0.01);
        release(&s, &v);
    }
}

static void a_floor_larger_than_a_page_is_cut(void **state)
{
    (void)state;
    soup mesh = {0};
    soup_add_floor(&mesh, 76.2, 50.8);
    scene s = soup_into_scene(&mesh);
    verdict v = atlas_judge(&s, USUAL);
    assert_int_equal(v.atlas.pages.count, 6);
    expect_near(v.texels, 762 * 508, 1);
    release(&s, &v);
}

static void small_charts_fill_holes(void **state)
{
    (void)state;
    soup mesh = {0};
    for (int i = 0; i < 9; i++) {
        int column = i % 3, row = i / 3;
        if (i != 4) soup_add_quad(&mesh, (dvec3){2 * column, 0, 2 * row}, (dvec3){0, 0, 2}, (dvec3){2, 0, 0});
    }
    soup_add_quad(&mesh, (dvec3){0, 5, 0}, (dvec3){0, 0, 1}, (dvec3){1, 0, 0});
    scene s = soup_into_scene(&mesh);
    verdict v = atlas_judge(&s, USUAL);
    expect_near(v.page_texels, 64 * 64, 0);
    release(&s, &v);
}

static void a_rectangle_fills_the_texels_that_it_takes(void **state)
{
    (void)state;
    soup mesh = {0};
    soup_add_floor(&mesh, 1.23, 0.41);
    scene s = soup_into_scene(&mesh);
    verdict v = atlas_judge(&s, USUAL);
    expect_near(v.texels, 13 * 5, 1e-3);
    expect_near(v.page_texels, 16 * 8, 0);
    release(&s, &v);
}

/* A square page would have room for only two in a row, and leave much of itself empty. */
static void a_page_takes_the_width_that_suits_its_large_charts(void **state)
{
    (void)state;
    soup mesh = {0};
    for (int i = 0; i < 6; i++) soup_add_quad(&mesh, (dvec3){0, i, 0}, (dvec3){0, 0, 20}, (dvec3){20, 0, 0});
    for (int i = 0; i < 2; i++)
        soup_add_quad(&mesh, (dvec3){0, 9 + i, 0}, (dvec3){0, 0, 19}, (dvec3){19, 0, 0});
    soup_add_quad(&mesh, (dvec3){0, 20, 0}, (dvec3){0, 0, 10}, (dvec3){10, 0, 0});
    scene s = soup_into_scene(&mesh);
    atlas_options options = USUAL;
    options.page_size = 2048;
    verdict v = atlas_judge(&s, options);
    expect(v.texels > 0.85 * v.page_texels, "the page is %g full", v.texels / v.page_texels);
    release(&s, &v);
}

static void instances_share_a_layout_at_like_scales(void **state)
{
    (void)state;
    soup mesh = {0};
    soup_add_floor(&mesh, 1, 1);
    scene s = soup_into_scene(&mesh);
    soup_place_mesh(&s, scaled(-1, 1, 1));
    soup_place_mesh(&s, scaled(4, 4, 4));
    verdict v = atlas_judge(&s, USUAL);
    assert_int_equal(v.atlas.layouts.count, 2);
    expect_near(v.texels, 100 + 100 + 1600, 1e-2);
    atlas_free(&v.atlas);

    soup_place_mesh(&s, scaled(3.2, 3.2, 3.2));
    soup_place_mesh(&s, scaled(4, 4, 2));
    v = atlas_judge(&s, USUAL);
    assert_int_equal(v.atlas.instances[3].layout, v.atlas.instances[2].layout);
    assert_int_equal(v.atlas.layouts.count, 3);
    release(&s, &v);
}

static void moving_and_turning_change_nothing(void **state)
{
    (void)state;
    for (uint64_t seed = 1; seed <= 10; seed++) {
        scene s = soup_random_scene(seed);
        verdict before = atlas_judge(&s, USUAL);
        uint64_t dice = seed;
        for (size_t i = 0; i < s.instances.count; i++) {
            dvec3 x = unit(random_vector(&dice, 1)), y = perpendicular(x);
            affine move = {widen(narrow(x)), widen(narrow(y)), widen(narrow(cross(x, y))),
                           random_vector(&dice, 1e5)};
            s.instances.items[i].world = affine_compose(&move, &s.instances.items[i].world);
        }
        verdict after = atlas_judge(&s, USUAL);
        expect_same(&before.atlas, &after.atlas);
        atlas_free(&before.atlas);
        release(&s, &after);
    }
}

static void run_backwards(pool *p, void (*work)(void *context, int worker), void *context)
{
    for (int worker = p->threads; worker-- > 0;) work(context, worker);
}

static int shared_loops; /* those that had several tasks */

static void count_loop(pool *p, void (*work)(void *context, int worker), void *context)
{
    shared_loops++;
    run_backwards(p, work, context);
}

static void one_large_mesh_is_shared_among_workers(void **state)
{
    (void)state;
    soup mesh = {0};
    soup_add_surface(&mesh, hills, 280, 280);
    scene s = soup_into_scene(&mesh);
    atlas alone, shared;
    error err;
    expect_ok(atlas_build(&s, &USUAL, &one_thread, &alone, &err), &err);
    expect_ok(atlas_build(&s, &USUAL, &(pool){.threads = 3, .run = count_loop}, &shared, &err), &err);
    expect_same(&alone, &shared);
    assert_true(shared_loops >= 5); /* faces, twins, hinges, splits and charts */
    atlas_free(&alone);
    atlas_free(&shared);
    scene_free(&s);
}

static void workers_change_nothing(void **state)
{
    (void)state;
    scene s = soup_random_scene(7);
    verdict v = atlas_judge(&s, USUAL);
    atlas other;
    error err;
    expect_ok(atlas_build(&s, &USUAL, &(pool){.threads = 7, .run = run_backwards}, &other, &err), &err);
    expect_same(&v.atlas, &other);
    atlas_free(&other);
    release(&s, &v);
}

typedef struct {
    double fraction, longest_step;
} bar;

static void move_bar(void *context, const char *stage, double fraction)
{
    (void)stage;
    bar *b = context;
    expect(fraction >= b->fraction, "progress fell from %g to %g", b->fraction, fraction);
    *b = (bar){fraction, maxd(b->longest_step, fraction - b->fraction)};
}

static void progress_rises_within_one_mesh(void **state)
{
    (void)state;
    soup mesh = {0};
    for (int i = 0; i < 100; i++)
        soup_add_triangle(&mesh, (dvec3){0, i, 0}, (dvec3){1, i, 0}, (dvec3){0, i, 1});
    scene s = soup_into_scene(&mesh);
    bar b = {0};
    progress p = {.report = move_bar, .context = &b};
    progress_begin(&p, "atlas", 0, 1);
    atlas_options options = USUAL;
    options.progress = &p;
    verdict v = atlas_judge(&s, options);
    expect(b.fraction > 0.9 && b.fraction <= 1, "progress ended at %g", b.fraction);
    expect(b.longest_step < 0.15, "progress jumped by %g", b.longest_step);
    release(&s, &v);
}

static void scenes_without_area_work(void **state)
{
    (void)state;
    scene s = {0};
    verdict v = atlas_judge(&s, USUAL);
    assert_int_equal(v.atlas.pages.count, 0);
    atlas_free(&v.atlas);

    soup mesh = {0};
    soup_add_triangle(&mesh, (dvec3){0, 0, 0}, (dvec3){1, 1, 1}, (dvec3){3, 3, 3});
    s = soup_into_scene(&mesh);
    soup_add_surface(&mesh, ball, 8, 4);
    soup_into_mesh(&s, &mesh);
    soup_place_mesh(&s, scaled(0, 0, 0));
    soup_place_mesh(&s, scaled(1, 0, 1));
    soup_place_mesh(&s, (affine){{1, 0, 0}, {1, 0, 0}, {0, 0, 1}, {0, 0, 0}});
    v = atlas_judge(&s, USUAL);
    release(&s, &v);
}

static void many_small_charts_are_packed_by_several_workers(void **state)
{
    (void)state;
    soup mesh = {0};
    uint64_t dice = 1;
    for (int i = 0; i < 900; i++)
        soup_add_triangle(&mesh, (dvec3){0, i, 0}, (dvec3){random_between(&dice, 0.1, 9), i, 0},
                          (dvec3){random_between(&dice, 0, 2), i, random_between(&dice, 0.1, 9)});
    scene s = soup_into_scene(&mesh);
    atlas_options options = USUAL;
    options.page_size = 1024; /* two columns, and two pages */
    verdict v = atlas_judge(&s, options);
    atlas other;
    error err;
    shared_loops = 0;
    expect_ok(atlas_build(&s, &options, &(pool){.threads = 3, .run = count_loop}, &other, &err), &err);
    expect_same(&v.atlas, &other);
    assert_true(shared_loops >= 2); /* footprints and columns */
    assert_int_equal(v.atlas.pages.count, 2);
    atlas_free(&other);
    release(&s, &v);
}

static void ten_thousand_objects_pack_tightly(void **state)
{
    (void)state;
    scene s = {0};
    for (int i = 0; i < 10000; i++) {
        soup mesh = {0};
        if (i < 5000) {
            soup_add_floor(&mesh, 1 + i % 17 * 0.1, 1 + i % 11 * 0.1);
            soup_into_mesh(&s, &mesh);
        }
        soup_place_mesh(&s, AFFINE_IDENTITY);
    }
    atlas a;
    error err;
    expect_ok(atlas_build(&s, &USUAL, &one_thread, &a, &err), &err);
    assert_true(scene_area(&s) * 100 > 0.65 * a.pages.count * 256 * 256);
    atlas_free(&a);
    scene_free(&s);
}

static void the_automatic_size_is_the_smallest_that_fits(void **state)
{
    (void)state;
    const double cases[][2] = {{1, 0.01}, {1.98, 0.01}, {1.99, 0.0141421356}, {7.9, 0.04}}; /* side, size */
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        soup mesh = {0};
        soup_add_floor(&mesh, cases[i][0], cases[i][0]);
        scene s = soup_into_scene(&mesh);
        atlas_options options = USUAL;
        options.texel_size = 0;
        verdict v = atlas_judge(&s, options);
        expect_near(v.atlas.texel_size, cases[i][1], 1e-9);
        release(&s, &v);
    }
}

static void too_many_texels_are_refused_with_a_size_that_fits(void **state)
{
    (void)state;
    const double floors[][2] = {{1e4, 1e4}, {1e9, 2e-4}}; /* the second has little area, but many texels */
    for (size_t i = 0; i < COUNT_OF(floors); i++) {
        soup mesh = {0};
        soup_add_floor(&mesh, floors[i][0], floors[i][1]);
        scene s = soup_into_scene(&mesh);
        atlas_options options = USUAL;
        options.max_texels = 3e7;
        atlas a;
        error err;
        assert_int_equal(atlas_build(&s, &options, &one_thread, &a, &err), STATUS_LIMIT);
        assert_null(a.instances);

        const char *lead = "; a texel size of ", *advice = strstr(err.message, lead);
        expect(advice, "%s", err.message);
        options.texel_size = strtod(advice + strlen(lead), NULL);
        expect_ok(atlas_build(&s, &options, &one_thread, &a, &err), &err);
        atlas_free(&a);
        scene_free(&s);
    }
}

static void padding_that_no_size_can_afford_is_refused(void **state)
{
    (void)state;
    scene s = soup_random_scene(1);
    atlas_options options = {.texel_size = 1, .page_size = 256, .padding = 32, .max_texels = 1e4};
    atlas a;
    error err;
    assert_int_equal(atlas_build(&s, &options, &one_thread, &a, &err), STATUS_LIMIT);
    expect_text(err.message, "less padding");
    scene_free(&s);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_scenes_pass_the_judge),
        cmocka_unit_test(packing_rounds_no_chart_anew),
        cmocka_unit_test(a_turned_floor_lies_on_texel_edges),
        cmocka_unit_test(t_junctions_do_not_split_a_floor),
        cmocka_unit_test(curved_surfaces_make_few_charts_with_short_seams),
        cmocka_unit_test(flat_facets_of_a_curved_surface_keep_one_map),
        cmocka_unit_test(crumpled_surfaces_pass_the_judge),
        cmocka_unit_test(a_sharp_crease_is_a_seam),
        cmocka_unit_test(thin_and_tiny_charts_get_a_texel),
        cmocka_unit_test(a_floor_larger_than_a_page_is_cut),
        cmocka_unit_test(small_charts_fill_holes),
        cmocka_unit_test(a_rectangle_fills_the_texels_that_it_takes),
        cmocka_unit_test(a_page_takes_the_width_that_suits_its_large_charts),
        cmocka_unit_test(instances_share_a_layout_at_like_scales),
        cmocka_unit_test(moving_and_turning_change_nothing),
        cmocka_unit_test(one_large_mesh_is_shared_among_workers),
        cmocka_unit_test(workers_change_nothing),
        cmocka_unit_test(progress_rises_within_one_mesh),
        cmocka_unit_test(scenes_without_area_work),
        cmocka_unit_test(many_small_charts_are_packed_by_several_workers),
        cmocka_unit_test(ten_thousand_objects_pack_tightly),
        cmocka_unit_test(the_automatic_size_is_the_smallest_that_fits),
        cmocka_unit_test(too_many_texels_are_refused_with_a_size_that_fits),
        cmocka_unit_test(padding_that_no_size_can_afford_is_refused),
    };
    return cmocka_run_group_tests_name("atlas", tests, NULL, NULL);
}
