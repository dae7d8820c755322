/* Writes the scene that `make demo` bakes: a colonnaded hall with a floor of flagstones, through which a ball
 * floats. The group "day" is a low sun through the south windows. The group "night" is coloured lanterns in
 * the aisles, downlights on the piers, and a panel over a dais. Three spots on the dais are always on. It
 * runs along x, and south is +z. */
#include "tests/demo/flagstones.h"
#include "tests/support/model.h"

#include <stdio.h>

#define BAYS 6
#define BAY 4.0
#define LENGTH (BAYS * BAY)
#define NAVE 3.0 /* from the middle to the columns */
#define SIDE 6.0 /* from the middle to the walls */
#define COLUMN_HEIGHT 4.2
#define HEIGHT 7.0
#define WALL 0.4

static const dvec3 STONE = {0.72, 0.68, 0.6}, MARBLE = {0.85, 0.85, 0.82};
static const dvec3 IRON = {0.08, 0.08, 0.09}, CLAY = {0.62, 0.3, 0.17}, OAK = {0.36, 0.22, 0.11};

static int painted_mesh(model *m, dvec3 albedo)
{
    int mesh = model_mesh(m);
    model_paint(m, albedo);
    return mesh;
}

static void set_group(model *m, int node, const char *name)
{
    char extras[64];
    snprintf(extras, sizeof extras, "{'bake_group': '%s'}", name);
    model_extras(m, node, extras);
}

static int glowing_mesh(model *m, dvec3 color, double nits)
{
    char material[256];
    snprintf(material, sizeof material,
             "{'pbrMetallicRoughness': {'metallicFactor': 0}, 'emissiveFactor': [%g, %g, %g], 'extensions': "
             "{'KHR_materials_emissive_strength': {'emissiveStrength': %g}}}",
             color.x, color.y, color.z, nits);
    int mesh = model_mesh(m);
    model_material(m, material);
    return mesh;
}

/* It shows where a lamp of the night is. That gives the light, and the glow of a moving mesh adds none. */
static void place_glow(model *m, int mesh, dvec3 at)
{
    model_extras(m, model_place(m, mesh, (pose){.at = at}), "{'bake_group': 'night', 'bake_role': 'moving'}");
}

/* A square slab about the upright through the origin. */
static void slab(model *m, double half_width, double bottom, double top)
{
    model_box(m, XYZ(-half_width, bottom, -half_width), XYZ(half_width, top, half_width));
}

/* The two faces of a length of wall along x. It has no ends, whose edges would show where two lengths meet.
 */
static void wall(model *m, dvec3 low, dvec3 high)
{
    for (int i = 0; i < 2; i++) {
        double z = i ? high.z : low.z, left = i ? low.x : high.x, right = i ? high.x : low.x;
        model_quad(m, XYZ(left, low.y, z), XYZ(right, low.y, z), XYZ(right, high.y, z), XYZ(left, high.y, z));
    }
}

/* An upright face across the south wall, toward +x if `from` is less than `to`. */
static void jamb(model *m, double x, double from, double to, double z)
{
    model_quad(m, XYZ(x, from, z), XYZ(x, to, z), XYZ(x, to, z + WALL), XYZ(x, from, z + WALL));
}

/* The masonry over a round arch, up to `top`. It springs from `centre`, along x. */
static void arch(model *m, dvec3 centre, double radius, double top, double thickness)
{
    enum { STONES = 12 };
    double front = centre.z + thickness / 2, back = centre.z - thickness / 2;
    for (int i = 0; i < STONES; i++) {
        double from = PI * i / STONES, to = PI * (i + 1) / STONES;
        dvec2 a = {centre.x - radius * cos(from), centre.y + radius * sin(from)};
        dvec2 b = {centre.x - radius * cos(to), centre.y + radius * sin(to)};
        model_quad(m, XYZ(a.x, a.y, front), XYZ(b.x, b.y, front), XYZ(b.x, top, front), XYZ(a.x, top, front));
        model_quad(m, XYZ(b.x, b.y, back), XYZ(a.x, a.y, back), XYZ(a.x, top, back), XYZ(b.x, top, back));
        model_quad(m, XYZ(a.x, a.y, back), XYZ(b.x, b.y, back), XYZ(b.x, b.y, front), XYZ(a.x, a.y, front));
    }
}

/* The ceiling and three walls, and the top and the ends of the south one. */
static void add_shell(model *m)
{
    model_place(m, painted_mesh(m, STONE), (pose){0});
    const dvec2 section[] = {{0, SIDE}, {HEIGHT, SIDE}, {HEIGHT, -SIDE}, {0, -SIDE}}; /* y and z */
    dvec3 west[4], east[4];
    for (int i = 0; i < 4; i++) {
        west[i] = XYZ(0, section[i].x, section[i].y);
        east[i] = XYZ(LENGTH, section[i].x, section[i].y);
    }
    model_quad(m, west[3], west[2], west[1], west[0]);
    model_quad(m, east[0], east[1], east[2], east[3]);
    model_quad(m, west[3], east[3], east[2], west[2]);
    model_quad(m, west[2], east[2], east[1], west[1]);
    model_floor(m, XYZ(LENGTH / 2, HEIGHT, SIDE + WALL / 2), LENGTH, WALL);
    jamb(m, 0, HEIGHT, 0, SIDE);
    jamb(m, LENGTH, 0, HEIGHT, SIDE);
}

/* Meshes that come after it would get texture coordinates too. */
static void add_floor(model *m)
{
    model_place(m, model_mesh(m), (pose){0});
    model_texture(m, flagstones_color());
    model_texture(m, flagstones_normals());
    char map[128], material[512];
    snprintf(map, sizeof map, "'extensions': {'KHR_texture_transform': {'scale': [%g, %g]}}",
             LENGTH / FLAGSTONES_METRES, 2 * SIDE / FLAGSTONES_METRES);
    snprintf(material, sizeof material,
             "{'pbrMetallicRoughness': {'baseColorTexture': {'index': 0, %s}, 'metallicFactor': 0}, "
             "'normalTexture': {'index': 1, %s}}",
             map, map);
    model_material(m, material);
    model_floor(m, XYZ(LENGTH / 2, 0, WALL / 2), LENGTH, 2 * SIDE + WALL);
}

static int window_bay(model *m)
{
    const double radius = 1, sill = 1.2, spring = 4.5, left = BAY / 2 - radius, right = BAY / 2 + radius;
    int mesh = painted_mesh(m, STONE);
    wall(m, XYZ(0, 0, 0), XYZ(left, HEIGHT, WALL));
    wall(m, XYZ(right, 0, 0), XYZ(BAY, HEIGHT, WALL));
    wall(m, XYZ(left, 0, 0), XYZ(right, sill, WALL));
    model_floor(m, XYZ(BAY / 2, sill, WALL / 2), 2 * radius, WALL);
    jamb(m, left, sill, spring, 0);
    jamb(m, right, spring, sill, 0);
    arch(m, XYZ(BAY / 2, spring, WALL / 2), radius, HEIGHT, WALL);

    model_paint(m, IRON);
    for (int i = 1; i < 4; i++) {
        double x = left + radius * i / 2, y = sill + (spring - sill) * i / 3;
        model_box(m, XYZ(x - 0.03, sill, 0.17), XYZ(x + 0.03, spring + radius, 0.23));
        model_box(m, XYZ(left, y - 0.03, 0.18), XYZ(right, y + 0.03, 0.22));
    }
    return mesh;
}

static int arcade_bay(model *m)
{
    const double pier = 0.4;
    int mesh = painted_mesh(m, STONE);
    wall(m, XYZ(0, COLUMN_HEIGHT, -0.3), XYZ(pier, HEIGHT, 0.3));
    wall(m, XYZ(BAY - pier, COLUMN_HEIGHT, -0.3), XYZ(BAY, HEIGHT, 0.3));
    arch(m, XYZ(BAY / 2, COLUMN_HEIGHT, 0), BAY / 2 - pier, HEIGHT, 0.6);
    return mesh;
}

static int column(model *m)
{
    static const dvec2 profile[] = {{0.4, 0.25}, {0.39, 0.35}, {0.31, 0.45}, {0.3, 0.6}, {0.29, 1.8},
                                    {0.25, 3.6}, {0.27, 3.75}, {0.38, 3.9},  {0.41, 4}};
    int mesh = painted_mesh(m, MARBLE);
    slab(m, 0.45, 0, 0.25);
    model_lathe(m, XYZ(0, 0, 0), COUNT_OF(profile), profile, 20);
    slab(m, 0.45, 4, COLUMN_HEIGHT);
    return mesh;
}

static int urn(model *m)
{
    static const dvec2 profile[] = {{0.2, 0},  {0.16, 0.08}, {0.27, 0.3}, {0.38, 0.6},  {0.36, 0.82},
                                    {0.18, 1}, {0.15, 1.12}, {0.22, 1.2}, {0.12, 1.19}, {0, 1.1}};
    int mesh = painted_mesh(m, CLAY);
    model_lathe(m, XYZ(0, 0, 0), COUNT_OF(profile), profile, 20);
    return mesh;
}

static int bench(model *m)
{
    int mesh = painted_mesh(m, OAK);
    for (int i = -1; i <= 1; i++) model_box(m, XYZ(-1, 0.42, 0.18 * i - 0.06), XYZ(1, 0.47, 0.18 * i + 0.06));
    for (int i = -1; i <= 1; i += 2)
        model_box(m, XYZ(0.8 * i - 0.04, 0, -0.22), XYZ(0.8 * i + 0.04, 0.42, 0.22));
    return mesh;
}

/* A cage about a flame at the origin, whose bars throw spokes of shadow. It hangs 3.5 m from the ceiling. */
static int lantern(model *m)
{
    int mesh = painted_mesh(m, IRON);
    slab(m, 0.015, 0.28, 3.5);
    slab(m, 0.16, 0.25, 0.28);
    for (int i = 0; i < 8; i++) {
        double x = 0.14 * cos(PI * (i + 0.5) / 4), z = 0.14 * sin(PI * (i + 0.5) / 4);
        model_box(m, XYZ(x - 0.008, -0.25, z - 0.008), XYZ(x + 0.008, 0.25, z + 0.008));
    }
    return mesh;
}

static void add_bays(model *m)
{
    static const dvec3 flames[] = {{1, 0.7, 0.42}, {0.25, 0.7, 1}, {1, 0.25, 0.35}};
    int window = window_bay(m), arcade = arcade_bay(m), pillar = column(m);
    int seat = bench(m), pot = urn(m), cage = lantern(m), bulbs[COUNT_OF(flames)];
    for (size_t i = 0; i < COUNT_OF(flames); i++) {
        bulbs[i] = glowing_mesh(m, flames[i], 250);
        model_sphere(m, XYZ(0, 0, 0), 0.06, 8);
    }

    for (int bay = 0; bay < BAYS; bay++) {
        double start = bay * BAY, middle = start + BAY / 2;
        model_place(m, window, (pose){.at = {start, 0, SIDE}});
        model_place(m, bay % 2 ? seat : pot, (pose){.at = {middle, 0, 0.9 - SIDE}});
        for (int side = -1; side <= 1; side += 2) {
            model_place(m, arcade, (pose){.at = {start, 0, side * NAVE}});
            model_place(m, pillar, (pose){.at = {start, 0, side * NAVE}});
            if (bay == BAYS - 1) model_place(m, pillar, (pose){.at = {LENGTH, 0, side * NAVE}});

            dvec3 flame = {middle, HEIGHT - 3.5, side * (NAVE + SIDE) / 2};
            model_place(m, cage, (pose){.at = flame});
            int kind = side < 0 ? bay % 3 : 0;
            place_glow(m, bulbs[kind], flame);
            set_group(
                m, model_light(m, (lamp){LIGHT_POINT, .intensity = 160, .at = flame, .color = flames[kind]}),
                "night");
        }
    }
}

/* A narrow beam in a ring of light. Close to a wall, the two draw scallops. */
static const char DOWNLIGHT[] = "IESNA:LM-63-2002\n"
                                "[MANUFAC] beambake\n"
                                "[LUMINAIRE] An imaginary downlight\n"
                                "TILT=NONE\n"
                                "1 -1 1 19 1 1 2 0 0 0\n"
                                "1 1 10\n"
                                "0 5 10 15 20 25 30 35 40 45 50 55 60 65 70 75 80 85 90\n"
                                "0\n"
                                "1000 960 820 520 240 130 110 210 300 120 30 22 45 14 2 0 0 0 0\n";

/* One on the nave's side of each pier. */
static void add_downlights(model *m)
{
    int profile = model_ies_profile(m, DOWNLIGHT), fitting = painted_mesh(m, IRON);
    slab(m, 0.07, 0.02, 0.2);
    slab(m, 0.01, 0.2, 0.6);
    for (int bay = 1; bay < BAYS; bay++)
        for (int side = -1; side <= 1; side += 2) {
            dvec3 at = {bay * BAY, HEIGHT - 0.6, side * (NAVE - 0.75)};
            model_place(m, fitting, (pose){.at = at});
            set_group(m,
                      model_ies_light(m, profile, (lamp){.intensity = 2, .at = at, .color = {1, 0.85, 0.62}}),
                      "night");
        }
}

/* A rectangle of light that faces down from `at`, under a shade whose face glows to show it. */
static void add_panel(model *m, dvec3 at)
{
    int light = model_area_light(m, "{'type': 'rect', 'size': 2, 'intensity': 330, 'color': [0.8, 0.9, 1]}",
                                 at, XYZ(0, -1, 0));
    set_group(m, light, "night");
    model_place(m, painted_mesh(m, IRON), (pose){.at = at});
    slab(m, 1.05, 0.03, 0.12);
    slab(m, 0.02, 0.12, HEIGHT - at.y);
    place_glow(m, glowing_mesh(m, XYZ(0.8, 0.9, 1), 160), at);
    model_quad(m, XYZ(-1, 0.02, -1), XYZ(1, 0.02, -1), XYZ(1, 0.02, 1), XYZ(-1, 0.02, 1));
}

/* It goes round through the nave and the north aisle, between the columns. */
static void add_ball(model *m)
{
    enum { STEPS = 96 };
    vec3 path[STEPS + 1];
    for (int i = 0; i <= STEPS; i++) {
        double angle = 2 * PI * (i % STEPS) / STEPS;
        path[i] = narrow(
            XYZ(2.5 * BAY + 1.1 * BAY * sin(angle), 1.3 + 0.2 * sin(4 * angle), 2.9 * cos(angle) - 1.4));
    }
    int ball = model_place(m, painted_mesh(m, MARBLE), (pose){.at = widen(path[0])});
    model_sphere(m, XYZ(0, 0, 0), 0.35, 32);
    model_name(m, ball, "Ball");
    model_tour(m, ball, COUNT_OF(path), path, 20);
}

static void add_camera(model *m)
{
    json_object_set_new(
        model_json(m), "cameras",
        json_pack("[{ss s{sf sf}}]", "type", "perspective", "perspective", "yfov", 1.0, "znear", 0.1));
    int eye = model_group(m, (pose){.at = {2.2, 1.7, 0.9}, .turn = {0, 0.13 - PI / 2, 0}});
    json_object_set_new(json_array_get(json_object_get(model_json(m), "nodes"), eye), "camera",
                        json_integer(0));
}

static void add_dais(model *m)
{
    const dvec3 at = {LENGTH - 3, 0, 0}, globe = {0, 2.2, 0};
    model_place(m, painted_mesh(m, MARBLE), (pose){.at = at});
    for (int step = 0; step < 3; step++) slab(m, 2 - 0.4 * step, 0.15 * step, 0.15 * (step + 1));
    slab(m, 0.35, 0.45, 1.4);
    model_sphere(m, globe, 0.8, 32);
    add_panel(m, add(at, XYZ(-1.5, 5.2, 0)));

    /* Three primaries: white where they meet, and coloured shadows on the wall behind. */
    static const dvec3 primaries[] = {{1, 0.05, 0.05}, {0.05, 1, 0.05}, {0.05, 0.05, 1}};
    for (int i = 0; i < 3; i++) {
        dvec3 from = {at.x - 7, 3, 2.0 * (i - 1)};
        model_light(m,
                    (lamp){LIGHT_SPOT, .intensity = 8000, .at = from, .direction = sub(add(at, globe), from),
                           .color = primaries[i], .inner = 0.15, .outer = 0.32});
    }
}

int main(int argc, char **argv)
{
    if (argc != 2) {
        fprintf(stderr, "Usage: %s OUT.glb\n", argv[0]);
        return 2;
    }
    model *m = model_new();
    add_shell(m);
    add_bays(m);
    add_dais(m);
    add_downlights(m);
    add_ball(m);
    add_floor(m);
    add_camera(m);
    int sun = model_light(
        m, (lamp){LIGHT_SUN, .intensity = 1100, .direction = {0.35, -0.55, -1}, .color = {1, 0.88, 0.7}});
    set_group(m, sun, "day");
    json_t *used = json_object_get(model_json(m), "extensionsUsed");
    json_array_append_new(used, json_string("KHR_materials_emissive_strength"));
    json_array_append_new(used, json_string("KHR_texture_transform"));
    model_save(m, argv[1]);
    return 0;
}
