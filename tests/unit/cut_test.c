/* Cuts the charts of random scenes along their contact lines. CUT_SEEDS=N tries N scenes of each kind. */
#include "core/atlas/triangulation.h"
#include "tests/support/atlas_judge.h"
#include "tests/support/soup.h"
#include "tests/support/test.h"

static uint64_t cut_seeds(void) { return (uint64_t)seed_count("CUT_SEEDS", 20); }

/* Triangulation ------------------------------------------------------------------------------------------ */

/* On a coarse lattice, so that many are collinear or the same, and some a hair from that. */
static grid_point any_point(uint64_t *seed)
{
    int x = random_below(seed, 9), y = random_below(seed, 9 - x);
    grid_point p = {x * (GRID_SIDE / 8), y * (GRID_SIDE / 8)};
    if (x > 0 && y > 0 && x + y < 8 && random_below(seed, 2))
        p.x += (int64_t)ldexp(random_between(seed, -1, 1), random_below(seed, 36));
    return p;
}

static dvec2 uv_at(const triangulation *t, uint32_t edge)
{
    return t->vertices.items[t->edges.items[edge].from].uv;
}

static double distance_to_wall(const triangulation *t, dvec2 p)
{
    double least = INFINITY;
    for (uint32_t edge = 0; edge < t->edges.count; edge++) {
        dvec2 run = sub2(uv_at(t, edge ^ 1), uv_at(t, edge)), offset = sub2(p, uv_at(t, edge));
        if (t->edges.items[edge].is_wall)
            least = mind(
                least, length2(sub2(offset, scale2(run, clampd(dot2(offset, run) / dot2(run, run), 0, 1)))));
    }
    return least;
}

static void triangles_tile_the_whole_and_follow_every_line(void **state)
{
    (void)state;
    const double tolerance = 1e-3;
    triangulation t = {0};
    for (uint64_t n = 1, seed = 1; n <= 10 * cut_seeds(); n++) {
        affine2 to_texels = {
            {3, 4}, {100, 0}, {random_between(&seed, -200, 200), random_between(&seed, 5, 100)}};
        uint32_t ends[24];
        assert_true(triangulation_begin(&t, to_texels, tolerance));
        for (size_t i = 0; i < COUNT_OF(ends); i++)
            assert_true(triangulation_add_point(&t, any_point(&seed), &ends[i]));
        for (size_t i = 0; i < COUNT_OF(ends); i += 2)
            assert_true(triangulation_add_line(&t, ends[i], ends[i + 1], true));

        double area = 0;
        for (uint32_t edge = 0; edge < t.edges.count; edge++) {
            if (!triangulation_leads(&t, edge)) continue;
            dvec2 a = uv_at(&t, edge), b = uv_at(&t, t.edges.items[edge].next),
                  c = uv_at(&t, t.edges.items[edge].previous);
            area += fabs(cross2(sub2(b, a), sub2(c, a)));
        }
        expect_near(area / cross2(to_texels.x, to_texels.y), 1, 1e-9);
        for (size_t i = 0; i < COUNT_OF(ends) * 4; i++) {
            size_t line = i / 8 * 2;
            dvec2 from = t.vertices.items[ends[line]].uv,
                  run = sub2(t.vertices.items[ends[line + 1]].uv, from);
            double off = distance_to_wall(&t, add2(from, scale2(run, random_between(&seed, 0, 1))));
            expect(ends[line] == ends[line + 1] || off < 8 * tolerance, "line %zu of case %d is %g off", line,
                   (int)n, off);
        }
    }
    triangulation_free(&t);
}

/* Atlases ------------------------------------------------------------------------------------------------ */

static dvec3 ball(double u, double v)
{
    double radius = v < 1 ? 2 * sin(PI * v) : 0;
    return (dvec3){radius * cos(2 * PI * fmod(u, 1)), 2 * cos(PI * v), radius * sin(2 * PI * fmod(u, 1))};
}

static void add_room(soup *s)
{
    const dvec3 axis[3] = {{4, 0, 0}, {0, 4, 0}, {0, 0, 4}}, low = {-2, -2, -2};
    for (int k = 0; k < 3; k++) {
        soup_add_quad(s, low, axis[(k + 1) % 3], axis[(k + 2) % 3]);
        soup_add_quad(s, add(low, axis[k]), axis[(k + 2) % 3], axis[(k + 1) % 3]);
    }
}

static dvec3 on_grid(dvec3 v) { return (dvec3){round(v.x), round(v.y), round(v.z)}; }

/* The first mesh is closed, and walls pass through it: some anywhere, and some through its corners and edges.
 */
static scene pierced_scene(uint64_t seed)
{
    soup closed = {0}, walls = {0};
    if (seed % 2)
        add_room(&closed);
    else
        soup_add_surface(&closed, ball, 12, 6);
    scene s = soup_into_scene(&closed);
    for (int i = 0; i < 6; i++) {
        dvec3 at = random_vector(&seed, 3), u = random_vector(&seed, 6), v = random_vector(&seed, 6);
        if (i % 2) at = on_grid(at), u = on_grid(u), v = on_grid(v);
        soup_add_quad(&walls, sub(at, add(u, v)), scale(u, 2), scale(v, 2));
    }
    soup_into_mesh(&s, &walls);
    soup_place_mesh(&s, AFFINE_IDENTITY);
    return s;
}

static verdict judge_with_rays(const scene *s, atlas_options options)
{
    ray_tree *rays;
    error err;
    expect_ok(ray_tree_build(s, ISA_PORTABLE, &(pool){.threads = 1}, &rays, &err), &err);
    options.rays = rays;
    verdict v = atlas_judge(s, options);
    ray_tree_free(rays);
    return v;
}

/* Every edge of the first mesh's chart triangles is one of another too, the other way round. */
static void expect_closed(const scene *s, const atlas *a)
{
    const atlas_layout *layout = &a->layouts.items[a->instances[0].layout];
    const scene_mesh *mesh = &s->meshes.items[0];
    ARRAY(dvec3) corners = {0};
    for (uint32_t t = 0; t < mesh->triangle_count; t++)
        for (uint32_t i = 3 * layout->first_piece[t]; i < 3 * layout->first_piece[t + 1]; i++) {
            uint32_t cut = layout->pieces.items[i / 3].cut;
            dvec2 at =
                cut == ATLAS_UNCUT ? (dvec2){i % 3 == 1, i % 3 == 2} : layout->cuts.items[cut].corner[i % 3];
            surface_point p = surface_point_at(s, 0, t, at);
            if (length(p.face) > 0) assert_true(array_push(&corners, p.position));
        }
    const dvec3 *c = corners.items;
    for (size_t i = 0; i < corners.count; i++) {
        size_t k = 0;
        while (k < corners.count &&
               length(sub(c[i], c[k / 3 * 3 + (k + 1) % 3])) + length(sub(c[k], c[i / 3 * 3 + (i + 1) % 3])) >
                   1e-12)
            k++;
        expect(k < corners.count, "a crack at (%g, %g, %g)", c[i].x, c[i].y, c[i].z);
    }
    array_free(&corners);
}

static void cuts_leave_no_crack_and_no_overlap(void **state)
{
    (void)state;
    size_t cuts = 0;
    for (uint64_t seed = 1; seed <= cut_seeds(); seed++) {
        scene s = pierced_scene(seed);
        verdict v = judge_with_rays(
            &s, (atlas_options){
                    .texel_size = 0.15, .page_size = seed % 3 ? 512 : 24, .padding = 2, .max_texels = 1e9});
        expect_closed(&s, &v.atlas);
        cuts += v.atlas.layouts.items[v.atlas.instances[0].layout].cuts.count;
        atlas_free(&v.atlas);
        scene_free(&s);
    }
    expect(cuts > 20 * cut_seeds(), "only %zu cuts were tried", cuts);
}

static void slivers_twins_and_overlaps_are_cut_soundly(void **state)
{
    (void)state;
    for (uint64_t seed = 1; seed <= cut_seeds(); seed++) {
        scene s = soup_random_scene(seed);
        verdict v = judge_with_rays(
            &s, (atlas_options){.texel_size = 0.1, .page_size = 128, .padding = 2, .max_texels = 1e9});
        atlas_free(&v.atlas);
        scene_free(&s);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(triangles_tile_the_whole_and_follow_every_line),
        cmocka_unit_test(cuts_leave_no_crack_and_no_overlap),
        cmocka_unit_test(slivers_twins_and_overlaps_are_cut_soundly),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
