/* With `mip_levels`, a sealed room beside a sunlit wall stays dark at each of those levels, in every layer.
 *
 * A seed makes a round: a ground, and a room that stands on it at any angle, with walls of any thickness.
 * MIP_SEEDS=N plays N rounds in each test, and MIP_FIRST=N starts them at that seed. */
#include "core/base/scramble.h"
#include "tests/support/memory_cache.h"
#include "tests/support/probe.h"
#include "tests/support/process.h"
#include "tests/support/test.h"

#define TEXEL 0.05
#define SUN 1000 /* lux */
#define GROUND_SIDE 6.0

enum { GROUND, LINING, SHELL, CRATE };

/* The first is cut at the walls, and the second where both sides are open. The rest only get a repair. */
typedef enum { PLAIN, FINE, SLOTTED, KEPT, GPU_INSTANCED, GROUNDS } ground_kind;

typedef struct {
    ground_kind ground;
    int levels;
    dvec3 half; /* of the room's inside; y is its whole height */
    double thickness, angle;
    dvec3 centre, sunward;
} layout;

static layout any_layout(long number)
{
    uint64_t state = scramble((uint64_t)number), *seed = &state;
    layout l = {(ground_kind)(number % GROUNDS), .levels = 2 + (int)random_below(seed, 4)};
    l.half = add(XYZ(0.8, 1, 0.8), random_vector(seed, 0.4));
    l.thickness = TEXEL * (double[]){0.05, 0.8, 2.5, 5, 11}[random_below(seed, 5)];
    l.angle = random_below(seed, 2) ? 0 : random_between(seed, 0, PI);
    l.centre = product(random_vector(seed, 0.3), XYZ(1, 0, 1));
    l.sunward = add(XYZ(0, 1.5, 0), random_vector(seed, 1));
    return l;
}

static pose room_pose(const layout *l) { return (pose){.at = l->centre, .turn = {0, l->angle, 0}}; }

/* One flat surface with a gap under the room's wall on +x. */
static void add_slotted_ground(model *m, const layout *l)
{
    const double x[] = {-GROUND_SIDE / 2, l->half.x, l->half.x + l->thickness, GROUND_SIDE / 2},
                 z[] = {-GROUND_SIDE / 2, -l->half.z, l->half.z, GROUND_SIDE / 2};
    for (int i = 0; i < 3; i++)
        for (int k = 0; k < 3; k++)
            if (i != 1 || k != 1)
                model_quad(m, XYZ(x[i], 0, z[k]), XYZ(x[i], 0, z[k + 1]), XYZ(x[i + 1], 0, z[k + 1]),
                           XYZ(x[i + 1], 0, z[k]));
}

static void add_ground(model *m, const layout *l)
{
    int node = model_place(m, model_mesh(m), l->ground == SLOTTED ? room_pose(l) : (pose){0});
    int cells = l->ground == FINE ? 12 : 1;
    double side = GROUND_SIDE / cells;
    if (l->ground == SLOTTED) add_slotted_ground(m, l);
    for (int i = 0; l->ground != SLOTTED && i < cells; i++)
        for (int k = 0; k < cells; k++)
            model_floor(m, XYZ((i + 0.5) * side - GROUND_SIDE / 2, 0, (k + 0.5) * side - GROUND_SIDE / 2),
                        side, side);
    if (l->ground == KEPT) model_lightmap_uvs(m);
    if (l->ground == GPU_INSTANCED) model_multiply(m, node, 1, &(vec3){0, 0, 0});
}

static model *model_of(const layout *l)
{
    model *m = model_new();
    add_ground(m, l);
    dvec3 high = l->half, low = {-high.x, -0.3, -high.z}, wall = scale(XYZ(1, 1, 1), l->thickness);
    model_place(m, model_mesh(m), room_pose(l));
    model_room(m, low, high);
    model_place(m, model_mesh(m), room_pose(l));
    model_box(m, sub(low, wall), add(high, wall));

    /* A crate inside and two outside share a mesh, and bury some ground. */
    int crate = model_mesh(m);
    model_box(m, XYZ(-0.1, 0, -0.1), XYZ(0.1, 0.2, 0.1));
    model_place(m, crate, (pose){.at = add(l->centre, XYZ(0, 0.3, 0))});
    model_place(m, crate, (pose){.at = {2.8, 0, 2.8}});
    model_place(m, crate, (pose){.at = {-2.8, 0, 2.8}});

    dvec3 down = scale(l->sunward, -1);
    model_extras(m, model_light(m, (lamp){LIGHT_SUN, SUN, .direction = down}), "{'bake_group': 'day'}");
    model_extras(m, model_light(m, (lamp){LIGHT_SUN, SUN, .direction = down}), "{'bake_mode': 'shadowmask'}");
    return m;
}

/* Makes the probe read the next level. */
static void halve(probe *p)
{
    for (page *g = p->pages.items; g < p->pages.items + p->pages.count; g++) {
        expect(g->width % 2 == 0 && g->height % 2 == 0, "a level has %d x %d texels", g->width, g->height);
        page next = {g->width / 2, g->height / 2, allocate(vec3, g->width * g->height / 4)};
        assert_non_null(next.texels);
        for (int y = 0; y < g->height; y++)
            for (int x = 0; x < g->width; x++) {
                vec3 *mean = &next.texels[y / 2 * next.width + x / 2];
                *mean = addf(*mean, scalef(g->texels[y * g->width + x], 0.25f));
            }
        free(g->texels);
        g->width = next.width, g->height = next.height, g->texels = next.texels;
    }
}

static void scale_texels(probe *p, double factor)
{
    for (probe_triangle *t = p->triangles.items; t < p->triangles.items + p->triangles.count; t++)
        for (int k = 0; k < 3; k++) t->texel[k] = scale2(t->texel[k], factor);
}

/* Of the surface on which a point of the room's own frame lies, in any channel and of either sign. */
static double read_at(const probe *p, const layout *l, dvec3 at)
{
    double c = cos(l->angle), s = sin(l->angle);
    return length(probe_color(p, add(l->centre, XYZ(c * at.x + s * at.z, at.y, c * at.z - s * at.x))));
}

/* On the ground right up to the walls, and on the ceiling. */
static double most_inside(const probe *p, const layout *l)
{
    enum { STEPS = 15 };
    double most = 0;
    for (int i = -STEPS; i <= STEPS; i++)
        for (int k = -STEPS; k <= STEPS; k++) {
            dvec3 at = {(l->half.x - 0.005) * i / STEPS, 0, (l->half.z - 0.005) * k / STEPS};
            most = maxd(most, maxd(read_at(p, l, at), read_at(p, l, XYZ(at.x, l->half.y, at.z))));
        }
    return most;
}

static probe bake(const layout *l, int levels, const char *more)
{
    short_text all =
        format_text("{'mip_levels': %d, 'layers': ['direction', 'ao'], 'ao_distance': 50%s}", levels, more);
    return probe_bake(model_of(l),
                      (probe_options){.texel_size = TEXEL, .bounces = GIVEN(0), .more = all.text});
}

static void expect_dark_inside(long seed, const char *more)
{
    static const struct {
        const char *name, *group;
        double dark;
    } layers[] = {{"irradiance", NULL, 1e-4 * SUN},
                  {"group", "day", 1e-4 * SUN},
                  {"direction", NULL, 1e-4},
                  {"shadowmask", NULL, 1e-4},
                  {"ao", NULL, 1e-4}};
    layout l = any_layout(seed);
    probe p = bake(&l, l.levels, more);
    for (size_t i = 0; i < COUNT_OF(layers); i++) {
        probe_show(&p, layers[i].name, layers[i].group);
        expect(read_at(&p, &l, XYZ(0, l.half.y + l.thickness, 0)) > 0.1, "the %s is 0 outside",
               layers[i].name);
        for (int level = 0; level < l.levels; level++) {
            if (level > 0) halve(&p), scale_texels(&p, 0.5);
            double most = maxd(most_inside(&p, &l), probe_range(&p, CRATE).most);
            expect(most <= layers[i].dark,
                   "seed %ld, ground %d, walls of %g m: the %s is %g inside at level %d of %d", seed,
                   l.ground, l.thickness, layers[i].name, most, level, l.levels);
        }
        scale_texels(&p, 1 << (l.levels - 1));
    }
    probe_free(&p);
}

static void play_rounds(long usual_rounds, const char *more)
{
    long first = seed_count("MIP_FIRST", 1), rounds = seed_count("MIP_SEEDS", usual_rounds);
    for (long seed = first; seed < first + rounds; seed++) expect_dark_inside(seed, more);
}

static void a_sealed_room_is_dark_at_every_level(void **state)
{
    (void)state;
    play_rounds(3L * GROUNDS, "");
}

static void so_it_is_in_small_pages_for_an_engine(void **state)
{
    (void)state;
    play_rounds(GROUNDS, ", 'engine_layout': true, 'page_size': 250, 'padding': 0");
}

/* The ground's triangles divide the foot of a wall of 2.5 mm into scraps at a corner. */
static void so_it_is_behind_a_corner_of_many_short_lines(void **state)
{
    (void)state;
    expect_dark_inside(51, "");
}

static void without_the_setting_it_is_not(void **state)
{
    (void)state;
    layout l = any_layout(GROUNDS + KEPT);
    l.thickness = 0.05 * TEXEL;
    probe p = bake(&l, 1, "");
    halve(&p), halve(&p), scale_texels(&p, 0.25);
    expect(most_inside(&p, &l) > 0.01 * SUN, "the rounds cannot show a leak");
    probe_free(&p);
}

/* Tiles of many sizes, each lit evenly by its own slope, read the same to their very edges. */
static void no_chart_reads_another_or_black(void **state)
{
    (void)state;
    enum { TILES = 40 };
    for (int levels = 2; levels <= MOST_MIP_LEVELS; levels++) {
        uint64_t seed = (uint64_t)levels;
        model *m = model_new();
        for (int i = 0; i < TILES; i++) {
            model_place(m, model_mesh(m), (pose){.at = {3 * i, 0, 0}, .turn = {0, 0, 1.4 * i / TILES}});
            model_triangle(m, XYZ(0, 0, 0),
                           XYZ(random_between(&seed, -1, 1), 0, random_between(&seed, 0.05, 2)),
                           XYZ(random_between(&seed, 0.05, 1), 0, 0));
        }
        model_light(m, (lamp){LIGHT_SUN, .intensity = SUN});
        short_text more = format_text("{'mip_levels': %d}", levels);
        probe p = probe_bake(m, (probe_options){TEXEL, .bounces = GIVEN(0), .no_polish = levels % 2,
                                                .page_size = 150, .more = more.text});
        for (int level = 0; level < levels; level++) {
            if (level > 0) halve(&p), scale_texels(&p, 0.5);
            for (int i = 0; i < TILES; i++) {
                lux_range read = probe_range(&p, i);
                expect_near(read.least, SUN * cos(1.4 * i / TILES), 2e-3 * SUN);
                expect_near(read.most, SUN * cos(1.4 * i / TILES), 2e-3 * SUN);
            }
        }
        probe_free(&p);
    }
}

static void pages_are_whole_steps_within_page_size(void **state)
{
    (void)state;
    for (int levels = 1; levels <= 4; levels++) {
        short_text more = format_text("{'mip_levels': %d}", levels);
        probe p = probe_bake(model_many_lights(1),
                             (probe_options){0.1, .bounces = GIVEN(0), .page_size = 39, .more = more.text});
        for (const page *g = p.pages.items; g < p.pages.items + p.pages.count; g++)
            expect((g->width | g->height) % (levels == 4 ? 8 : 4) == 0 && maxi(g->width, g->height) <= 39,
                   "a page has %d x %d texels", g->width, g->height);
        probe_free(&p);
    }
    probe p;
    error err;
    assert_int_equal(probe_try(model_floor_and_lamp(),
                               (probe_options){.page_size = 16, .more = "{'mip_levels': 5}"}, &p, &err),
                     STATUS_USAGE);
    expect_text(err.message, "page_size must be at least 32");
    probe_free(&p);
}

static void threads_and_a_cache_change_no_byte(void **state)
{
    (void)state;
    layout l = any_layout(GROUNDS + KEPT);
    probe_options options = {.texel_size = 0.1, .more = "{'mip_levels': 3, 'engine_layout': true}"};
    probe alone = probe_bake(model_of(&l), options);
    memory_cache *kept = memory_cache_new();
    options.threads = 3, options.cache = &kept->cache;
    for (int bakes = 0; bakes < 2; bakes++) {
        probe again = probe_bake(model_of(&l), options);
        probe_expect_same(&alone, &again);
        probe_free(&again);
    }
    memory_cache_free(kept);
    probe_free(&alone);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_sealed_room_is_dark_at_every_level),
        cmocka_unit_test(so_it_is_in_small_pages_for_an_engine),
        cmocka_unit_test(so_it_is_behind_a_corner_of_many_short_lines),
        cmocka_unit_test(without_the_setting_it_is_not),
        cmocka_unit_test(no_chart_reads_another_or_black),
        cmocka_unit_test(pages_are_whole_steps_within_page_size),
        cmocka_unit_test(threads_and_a_cache_change_no_byte),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
