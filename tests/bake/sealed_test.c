/* Nothing inside a sealed shell gets light from outside, however finely the shell is divided, at any quality.
 *
 * A seed makes a round: a shell, things inside it, and outside it a ground, a sun, a lamp and a spot. Lengths
 * are multiples of the texel size. SEALED_SEEDS=N plays N rounds in each test, and SEALED_FIRST=N starts them
 * at that seed. */
#include "core/base/scramble.h"
#include "tests/support/probe.h"
#include "tests/support/process.h"
#include "tests/support/test.h"

#define ORIGIN XYZ(0, 0, 0)
#define OUTSIDE 100 /* lux that each light would give at the shell's centre */

typedef enum { BOX, TURNED_BOX, SPHERE, PEBBLE, DENTED, SHAPES } shell_shape;
typedef enum { OUTWARD, INWARD, DOUBLE, FACINGS } shell_facing;
enum { SUN, LAMP, SPOT, LIGHTS, ALL_LIGHTS = LIGHTS };

typedef struct {
    lamp lamp;
    double size; /* metres, or degrees */
} fixture;

typedef struct {
    double texel;
    shell_shape shape;
    shell_facing facing;
    dvec3 half;   /* of the shell's sides, before it is rounded */
    int cells[6]; /* along each side of each of its walls */
    bool is_smooth, is_sunk;
    bool at_vertices;    /* props are lit at their vertices */
    bool lining_is_prop; /* by its extras */
    double thickness;    /* of a double wall, as a share of the shell's size */
    double gap;          /* between the shell and what is nearest to it inside */
    pose pose;
    fixture lights[LIGHTS];
} layout;

static dvec3 turned(dvec3 v, dvec3 turn)
{
    dvec3 axis = unit(turn), along = scale(axis, dot(axis, v));
    return add(along, add(scale(sub(v, along), cos(length(turn))), scale(cross(axis, v), sin(length(turn)))));
}

/* The shell ---------------------------------------------------------------------------------------------- */

static bool is_box(const layout *l) { return l->shape == BOX || l->shape == TURNED_BOX; }

/* Every shell is a cube's surface, pushed along the rays from its centre. Walls work out the corners that
 * they share from the same numbers, so they meet exactly. */
static dvec3 shell_point(const layout *l, int wall, int i, int k)
{
    double cube[3], cells = l->cells[wall], side = wall % 2 ? 1 : -1;
    cube[wall / 2] = side;
    cube[(wall / 2 + 1) % 3] = side * (2 * i - cells) / cells;
    cube[(wall / 2 + 2) % 3] = (2 * k - cells) / cells;
    dvec3 p = {cube[0], cube[1], cube[2]}, outward = unit(p);
    if (l->shape == SPHERE) return scale(outward, l->half.x);
    if (l->shape == PEBBLE) p = scale(p, pow(pow(p.x, 4) + pow(p.y, 4) + pow(p.z, 4), -0.25));
    if (l->shape == DENTED) p = scale(outward, 1.2 - 0.6 * pow(maxd(fabs(outward.x), fabs(outward.y)), 4));
    return product(p, l->half);
}

static int triangle_count(const layout *l, int wall) { return 2 * l->cells[wall] * l->cells[wall]; }

/* Facing out. */
static void shell_triangle(const layout *l, int wall, int number, dvec3 corner[3])
{
    int i = number / 2 % l->cells[wall], k = number / 2 / l->cells[wall], second = number % 2;
    corner[0] = shell_point(l, wall, i, k);
    corner[1] = shell_point(l, wall, i + 1, k + second);
    corner[2] = shell_point(l, wall, i + 1 - second, k + 1);
}

static int add_shell(model *m, const layout *l, double size, bool faces_in)
{
    int node = model_place(m, model_mesh(m), l->pose);
    for (int wall = 0; wall < 6; wall++)
        for (int number = 0; number < triangle_count(l, wall); number++) {
            dvec3 outward[3], corner[3], normal[3];
            shell_triangle(l, wall, number, outward);
            for (int k = 0; k < 3; k++) {
                corner[k] = scale(outward[faces_in ? 2 - k : k], size);
                normal[k] = scale(unit(corner[k]), faces_in ? -1 : 1);
            }
            model_polygon(m, 3, corner, l->is_smooth ? normal : NULL);
        }
    return node;
}

/* The radius of a ball about the centre that no face cuts. */
static double inner_radius(const layout *l)
{
    double least = INFINITY;
    for (int wall = 0; wall < 6; wall++)
        for (int number = 0; number < triangle_count(l, wall); number++) {
            dvec3 c[3];
            shell_triangle(l, wall, number, c);
            least = mind(least, dot(c[0], unit(area_normal(c[0], c[1], c[2]))));
        }
    return least;
}

/* How far the outermost wall reaches from the centre, along a unit vector of the world. */
static double outer_reach(const layout *l, dvec3 way)
{
    dvec3 local = turned(way, scale(l->pose.turn, -1));
    double most = 0;
    for (int wall = 0; wall < 6; wall++)
        for (int i = 0; i <= l->cells[wall]; i++)
            for (int k = 0; k <= l->cells[wall]; k++)
                most = maxd(most, dot(shell_point(l, wall, i, k), local));
    return most * (1 + l->thickness);
}

/* A round ------------------------------------------------------------------------------------------------ */

static double any_of(uint64_t *seed, double a, double b, double c)
{
    return (double[]){a, b, c}[random_below(seed, 3)];
}

/* Level, grazing, at any height or overhead; and half the time along an axis, as in a level editor. */
static dvec3 any_way_up(uint64_t *seed)
{
    const dvec3 axes[] = {{1, 0, 0}, {0, 0, 1}, {-1, 0, 0}, {0, 0, -1}};
    double azimuth = random_between(seed, 0, 2 * PI), any = random_between(seed, 0.1, 1.5);
    dvec3 level = random_below(seed, 2) ? axes[random_below(seed, 4)] : XYZ(cos(azimuth), 0, sin(azimuth));
    double height = (double[]){0, 0.02, PI / 4, any, any, PI / 2}[random_below(seed, 6)];
    return add(scale(level, cos(height)), XYZ(0, sin(height), 0));
}

/* All of a lamp's sphere is outside the shell. */
static fixture any_light(uint64_t *seed, const layout *l, light_kind kind)
{
    dvec3 way = any_way_up(seed);
    if (kind == LIGHT_SUN)
        return (fixture){{kind, OUTSIDE, .direction = scale(way, -1)},
                         random_below(seed, 2) ? 0 : any_of(seed, 0.5, 3, 20)};
    double radius = random_below(seed, 2) ? 0 : l->texel * any_of(seed, 0.5, 2, 6);
    double distance = outer_reach(l, way) + radius + l->texel * any_of(seed, 0.5, 15, 400);
    return (fixture){{kind, OUTSIDE * distance * distance, add(l->pose.at, scale(way, distance)),
                      .direction = scale(way, -1), .inner = 0.3, .outer = random_between(seed, 0.4, 1.4)},
                     radius};
}

/* Whether some light is above a grazing angle, and too far off for the shell to hide all of the ground. */
static bool lights_the_ground(const layout *l)
{
    for (int i = 0; i < LIGHTS; i++) {
        const lamp *light = &l->lights[i].lamp;
        if (light->direction.y < -0.1 && (i == SUN || length(light->at) > 100 * l->texel)) return true;
    }
    return false;
}

/* Fifteen seeds in a row have every shape with every facing. */
static layout any_layout(long number, double texel, bool may_sink)
{
    uint64_t state = scramble((uint64_t)number), *seed = &state;
    layout l = {
        .texel = texel, .shape = (shell_shape)(number % SHAPES), .facing = (shell_facing)(number % FACINGS)};
    double size = texel * any_of(seed, 4, 8, 14);
    l.half = scale(add(XYZ(1, 1, 1), random_vector(seed, 0.2)), size);

    /* At their finest, faces are a third of a texel across. A box's edges are straight, so its walls may be
     * divided differently and still meet. */
    int cells = (int[]){1, 3, 6, 12, 12, 24}[random_below(seed, 6)];
    if (l.shape == DENTED) cells = maxi(cells, 6);
    bool is_mixed = is_box(&l) && random_below(seed, 2);
    for (int wall = 0; wall < 6; wall++) l.cells[wall] = is_mixed && random_below(seed, 2) ? 1 : cells;

    l.is_smooth = !is_box(&l) && random_below(seed, 2);
    l.is_sunk = random_below(seed, 3) == 0 && may_sink;
    l.at_vertices = random_below(seed, 3) == 0;
    l.thickness = l.facing == DOUBLE ? any_of(seed, 0.1, 0.6, 2) * texel / size : 0;
    l.gap = texel * any_of(seed, 0.05, 0.3, 1);
    if (l.shape != BOX) l.pose.turn = random_vector(seed, 1.5);
    l.pose.at.y = l.is_sunk ? 0.3 * texel : outer_reach(&l, XYZ(0, -1, 0)) + texel;

    do {
        l.lights[SUN] = any_light(seed, &l, LIGHT_SUN);
        l.lights[LAMP] = any_light(seed, &l, LIGHT_POINT);
        l.lights[SPOT] = any_light(seed, &l, LIGHT_SPOT);
    } while (!lights_the_ground(&l));
    return l;
}

/* The nodes of a round. The lining is the shell's faces that point in, and is there only if some do. */
enum { GROUND, PANELS, BALL, TILE, LINING, PLACES };

/* `only` is the one light to keep, or ALL_LIGHTS. */
static model *model_of(const layout *l, int only)
{
    model *m = model_new();
    model_place(m, model_mesh(m), (pose){0});
    model_floor(m, ORIGIN, 5 * l->half.x, 5 * l->half.x);

    /* A box that fits inside. Its floor and one of its walls face both ways, so that one side of each looks
     * at the shell from close by. */
    dvec3 room = is_box(l) ? sub(l->half, scale(XYZ(1, 1, 1), l->gap))
                           : scale(XYZ(1, 1, 1), maxd(inner_radius(l) - l->gap, 0.1 * l->texel) / sqrt(3));
    double thin = 0.02 * l->texel;
    model_place(m, model_mesh(m), l->pose);
    model_box(m, scale(room, -1), XYZ(room.x, thin - room.y, room.z));
    model_box(m, XYZ(room.x - thin, -0.8 * room.y, -room.z), room);

    /* A fine ball in a top corner of it, and a plain tile that only its extras make a prop. */
    double radius = 0.4 * mind(room.x, mind(room.y, room.z));
    model_extras(m, model_place(m, model_mesh(m), l->pose), "{'bake_detail': true}");
    model_sphere(m, XYZ(radius - room.x, room.y - radius, radius - room.z), radius, 12);
    model_extras(m, model_place(m, model_mesh(m), l->pose), "{'bake_detail': true}");
    model_floor(m, XYZ(0, room.y, 0.5 * room.z), room.x, room.z);

    if (l->facing != OUTWARD) add_shell(m, l, 1, true);
    if (l->lining_is_prop) model_extras(m, LINING, "{'bake_detail': true}");
    if (l->facing != INWARD) add_shell(m, l, 1 + l->thickness, false);
    for (int i = 0; i < LIGHTS; i++) {
        const fixture *f = &l->lights[i];
        if (only == ALL_LIGHTS || only == i)
            model_extras(m, model_light(m, f->lamp),
                         format_text("{'bake_%s': %f}", i == SUN ? "angle" : "radius", f->size).text);
    }
    return m;
}

/* Judging it --------------------------------------------------------------------------------------------- */

/* Where the ground runs on under the wall, from two texels in. They are measured across the wall, and so
 * may be diagonals. */
static double most_on_ground_inside(const probe *p, const layout *l)
{
    double margin = 2 * l->texel * (l->shape == BOX ? 1 : sqrt(2)), radius = inner_radius(l), most = 0;
    int steps = (int)(2 * length(l->half) / l->texel);
    for (int i = -steps; l->is_sunk && i <= steps; i++)
        for (int k = -steps; k <= steps; k++) {
            dvec3 at = {i * l->texel / 2, 0, k * l->texel / 2};
            dvec3 local = turned(sub(at, l->pose.at), scale(l->pose.turn, -1));
            dvec3 to_walls = sub(l->half, magnitudes(local));
            double clearance =
                is_box(l) ? mind(to_walls.x, mind(to_walls.y, to_walls.z)) : radius - length(local);
            if (clearance >= margin) most = maxd(most, probe_lux(p, at));
        }
    return most;
}

/* Names each place inside that has light, with its most lux. The text is empty if all are dark. */
static short_text leaks_in(const layout *l, probe_options options, int only)
{
    static const char *const names[PLACES] = {"ground", "panels", "ball", "tile", "lining"};
    if (l->at_vertices) options.detail_lighting = "vertex";
    probe p = probe_bake(model_of(l, only), options);
    double texel_size;
    assert_int_equal(json_unpack(p.manifest, "{s{sF}}", "settings", "texel_size", &texel_size), 0);
    expect_near(texel_size, l->texel, 0);
    if (only == ALL_LIGHTS)
        expect(probe_range(&p, GROUND).most > 0.01 * OUTSIDE, "the ground outside is dark");

    short_text leaks = {""};
    for (int node = GROUND; node < (l->facing == OUTWARD ? LINING : PLACES); node++) {
        bool has_texels = probe_texels(&p, node) > 0;
        if (node == LINING && !has_texels && !l->lining_is_prop) continue; /* that has a test of its own */
        double most = node == GROUND ? most_on_ground_inside(&p, l)
                      : has_texels   ? probe_range(&p, node).most
                                     : probe_most_at_vertices(&p, node);
        if (most > 0)
            leaks =
                format_text("%s %s%s %.3g", leaks.text, names[node], has_texels ? "" : " (vertices)", most);
    }
    probe_free(&p);
    return leaks;
}

/* It bakes again with each light alone, to say which get in. */
static void describe_leak(long seed, const layout *l, probe_options options, const char *leaks)
{
    static const char *const shapes[] = {"box", "turned box", "sphere", "pebble", "dented ball"},
                             *const facings[] = {"facing out", "facing in", "with double walls"},
                             *const lights[] = {"sun", "lamp", "spot"};
    const int *c = l->cells;
    print_error(
        "seed %ld: a %s%s %s%s, %.0f texels across, in %d %d %d %d %d %d cells, %.2g texels clear:%s\n", seed,
        l->is_smooth ? "smooth " : "", shapes[l->shape], facings[l->facing], l->is_sunk ? ", sunk" : "",
        2 * l->half.x / l->texel, c[0], c[1], c[2], c[3], c[4], c[5], l->gap / l->texel, leaks);
    for (int i = 0; i < LIGHTS; i++) {
        const fixture *f = &l->lights[i];
        dvec3 from = i == SUN ? scale(f->lamp.direction, -1) : sub(f->lamp.at, l->pose.at);
        short_text own = leaks_in(l, options, i);
        if (*own.text)
            print_error("    the %s of size %g from (%.3g, %.3g, %.3g):%s\n", lights[i], f->size, from.x,
                        from.y, from.z, own.text);
    }
}

static bool is_sealed(long seed, const layout *l, probe_options options)
{
    short_text leaks = leaks_in(l, options, ALL_LIGHTS);
    if (*leaks.text) describe_leak(seed, l, options, leaks.text);
    return !*leaks.text;
}

/* A texel that a wall crosses holds light from outside, and would bounce it. So only direct light is tried
 * with shells that are sunk into the ground. */
static void expect_sealed(probe_options options, long usual_rounds)
{
    double texel = options.texel_size > 0 ? options.texel_size : 0.01; /* automatic, in so small a scene */
    bool is_direct = options.bounces.is_given && options.bounces.value == 0;
    long first = seed_count("SEALED_FIRST", 1), rounds = seed_count("SEALED_SEEDS", usual_rounds), leaky = 0;
    for (long seed = first; seed < first + rounds; seed++) {
        layout l = any_layout(seed, texel, is_direct);
        leaky += !is_sealed(seed, &l, options);
    }
    expect(leaky == 0, "%ld of %ld shells let light in", leaky, rounds);
}

static probe_options direct_at(shadow_quality quality)
{
    return (probe_options){.texel_size = 0.05, .quality = GIVEN(quality), .bounces = GIVEN(0)};
}

static void no_light_gets_in_at_exact(void **state)
{
    (void)state;
    expect_sealed(direct_at(QUALITY_EXACT), SHAPES); /* fewer, since beams are slow on fine shells */
}

static void no_light_gets_in_at_standard(void **state)
{
    (void)state;
    expect_sealed(direct_at(QUALITY_STANDARD), 2L * SHAPES * FACINGS);
}

static void no_light_gets_in_at_preview(void **state)
{
    (void)state;
    expect_sealed(direct_at(QUALITY_PREVIEW), 7);
}

static void no_light_gets_in_at_the_defaults(void **state)
{
    (void)state;
    expect_sealed(DEFAULTS, 4);
}

static void expect_round_sealed(long seed, probe_options options)
{
    layout l =
        options.bounces.is_given ? any_layout(seed, options.texel_size, true) : any_layout(seed, 0.01, false);
    expect(is_sealed(seed, &l, options), "light got in");
}

/* Each is rare among the seeds. */
static void no_light_gets_in_by_the_narrow_ways(void **state)
{
    (void)state;
    expect_round_sealed(58, direct_at(QUALITY_EXACT));     /* between nearly flat faces at the outline */
    expect_round_sealed(28, DEFAULTS);                     /* along faces whose planes graze a near lamp */
    expect_round_sealed(45, DEFAULTS);                     /* by a blur, to a panel just behind the wall */
    expect_round_sealed(113, direct_at(QUALITY_STANDARD)); /* under a low sun, at a shadow map's edge */
    expect_round_sealed(101, direct_at(QUALITY_PREVIEW));  /* likewise */
}

/* A vertex in a corner of the lining lies in the next wall too, and must not look out along it or past it.
 * Vertices are lit alike at each quality. */
static void no_light_reaches_the_shells_own_inner_vertices(void **state)
{
    (void)state;
    long first = seed_count("SEALED_FIRST", 1), rounds = seed_count("SEALED_SEEDS", 10), leaky = 0;
    for (long seed = first; seed < first + rounds; seed++) {
        layout l = any_layout(seed, 0.05, false);
        if (l.facing == OUTWARD) l.facing = INWARD;
        l.at_vertices = l.lining_is_prop = true;
        leaky += !is_sealed(seed, &l, direct_at(QUALITY_EXACT));
    }
    expect(leaky == 0, "%ld of %ld shells let light in", leaky, rounds);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_light_gets_in_at_exact),
        cmocka_unit_test(no_light_gets_in_at_standard),
        cmocka_unit_test(no_light_gets_in_at_preview),
        cmocka_unit_test(no_light_gets_in_at_the_defaults),
        cmocka_unit_test(no_light_gets_in_by_the_narrow_ways),
        cmocka_unit_test(no_light_reaches_the_shells_own_inner_vertices),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
