/* What an engine hides, swaps, moves or draws around the scene is lit, and blocks light, as it is drawn. */
#include "tests/support/memory_cache.h"
#include "tests/support/probe.h"
#include "tests/support/process.h"
#include "tests/support/test.h"

#define ORIGIN XYZ(0, 0, 0)
#define UP XYZ(0, 1, 0)
#define COARSE ((probe_options){.texel_size = 0.05})
#define SUN 1000 /* lux, from overhead */

#define BLACK "'pbrMetallicRoughness': {'baseColorFactor': [0, 0, 0, 1]}"
#define PLAIN "{" BLACK "}"
#define UNLIT "{" BLACK ", 'extensions': {'KHR_materials_unlit': {}}}"
#define GLOWING "{" BLACK ", 'emissiveFactor': [1, 1, 1]}"

static int start(model *m, const char *name, const char *material)
{
    int node = model_place(m, model_mesh(m), (pose){0});
    model_name(m, node, name);
    model_material(m, material);
    return node;
}

/* Node 0 is the ground, and node 1 the sun. */
static model *sunny_yard(void)
{
    model *m = model_new();
    start(m, "Ground", PLAIN);
    model_floor(m, ORIGIN, 8, 2);
    model_light(m, (lamp){LIGHT_SUN, .intensity = SUN});
    return m;
}

/* A level square, half a metre wide. */
static int add_plate(model *m, const char *name, double x, double height)
{
    int node = start(m, name, PLAIN);
    model_floor(m, XYZ(x, height, 0), 0.5, 0.5);
    return node;
}

static double lux_at(const probe *p, int node, double x, double height)
{
    return probe_lux_from(p, XYZ(x, height, 0), UP, node);
}

/* As "2 hidden, 5 lod". */
static void expect_roles(const probe *p, const char *wanted)
{
    short_text found = {""};
    const json_t *entry;
    for (size_t i = 0; (entry = json_array_get(json_object_get(p->manifest, "roles"), i)); i++) {
        assert_true(json_string_length(json_object_get(entry, "reason")) > 0);
        found = format_text("%s%s%d %s%s", found.text, i ? ", " : "",
                            (int)json_integer_value(json_object_get(entry, "node")),
                            json_string_value(json_object_get(entry, "role")),
                            json_object_get(entry, "primitives") ? " in part" : "");
    }
    assert_string_equal(found.text, wanted);
}

static void expect_quiet(const probe *p)
{
    const json_t *first = json_array_get(p->warnings, 0);
    expect(!first, "%s", json_string_value(json_object_get(first, "message")));
}

/* Hidden ------------------------------------------------------------------------------------------------- */

static void colliders_are_hidden_and_what_is_drawn_is_not(void **state)
{
    (void)state;
    static const struct {
        const char *name;
        bool is_hidden;
    } names[] = {{"Wall-colonly", true},  {"Wall-convcolonly.001", true},
                 {"Floor_NavMesh", true}, {"Hall$occonly big", true},
                 {"UCX_Wall_00", true},   {"UBX_Wall", true},
                 {"USP_Ball", true},      {"UCP_Post", true},
                 {"Wall-col", false},     {"Wall-convcol", false},
                 {"Protocolonly", false}, {"FLUCX_Lamp", false}};
    model *m = sunny_yard();
    for (size_t i = 0; i < COUNT_OF(names); i++) add_plate(m, names[i].name, 0.6 * (double)i - 3.5, 1);
    probe p = probe_bake(m, COARSE);
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        expect_near(lux_at(&p, 0, 0.6 * (double)i - 3.5, 0), names[i].is_hidden ? SUN : 0, 1);
        assert_int_equal(probe_texels(&p, (int)i + 2) == 0, names[i].is_hidden);
    }
    expect_roles(&p, "2 hidden, 3 hidden, 4 hidden, 5 hidden, 6 hidden, 7 hidden, 8 hidden, 9 hidden");
    expect_quiet(&p);
    probe_free(&p);
}

static void extras_overrule_what_is_inferred(void **state)
{
    (void)state;
    model *m = sunny_yard();
    model_extras(m, add_plate(m, "A-colonly", -3, 1), "{'bake_role': 'static'}");
    model_extras(m, add_plate(m, "B-colonly", -2, 1), "{'bake_cast_shadow': true}");
    model_extras(m, add_plate(m, "C-colonly", -1, 1), "{'bake_receive_light': true}");
    int child = add_plate(m, "D", 0, 1), parent = model_group(m, (pose){0});
    model_adopt(m, parent, child);
    model_extras(m, parent, "{'bake_role': 'hidden'}");
    probe p = probe_bake(m, COARSE);
    for (int x = -3; x <= 0; x++) expect_near(lux_at(&p, 0, x, 0), x < -1 ? 0 : SUN, 1);
    expect_near(lux_at(&p, 4, -1, 1), SUN, 1);
    expect_roles(&p, "3 hidden, 4 hidden, 5 hidden");
    probe_free(&p);

    m = sunny_yard();
    model_extras(m, 0, "{'bake_role': 'Static'}");
    error err;
    assert_int_equal(probe_try(m, COARSE, &p, &err), STATUS_BAD_SCENE);
    expect_text(err.message, "node 0 \"Ground\": bake_role must be");
    probe_free(&p);
}

/* Moving ------------------------------------------------------------------------------------------------- */

/* Plates at x = -2 and 2 have no neighbour. Over x = 0 are two movers, and then a static plate half as wide.
 */
static model *yard_with_movers(void)
{
    model *m = sunny_yard();
    model_slide(m, add_plate(m, "Still", -2, 1), ORIGIN, ORIGIN);
    int cart = add_plate(m, "Cart", 2, 1), awning = add_plate(m, "Awning", 2.25, 1.5);
    model_adopt(m, cart, awning);
    model_slide(m, cart, ORIGIN, XYZ(0, 0, 5));
    model_slide(m, add_plate(m, "Lift", 0, 1), ORIGIN, UP);
    model_slide(m, add_plate(m, "Bird", 0, 2), ORIGIN, UP);
    add_plate(m, "Beam", 0.25, 3);
    return m;
}

static void what_moves_shadows_only_itself(void **state)
{
    (void)state;
    probe p = probe_bake(yard_with_movers(), DEFAULTS);
    expect_roles(&p, "3 moving, 4 moving, 5 moving, 6 moving");
    expect_near(lux_at(&p, 0, -2, 0), 0, 1);
    expect_near(lux_at(&p, 0, 2.1, 0), SUN, 1);
    expect_near(lux_at(&p, 3, 1.9, 1), SUN, 1);
    expect_near(lux_at(&p, 3, 2.1, 1), 0, 1);
    expect_near(lux_at(&p, 5, -0.1, 1), SUN, 1);
    expect_near(lux_at(&p, 5, 0.1, 1), 0, 1);
    expect_quiet(&p);
    probe_free(&p);
}

static void what_moves_gets_the_scenes_bounce_and_gives_none(void **state)
{
    (void)state;
    double on_plate[2], on_lid[2];
    for (int moves = 0; moves < 2; moves++) {
        model *m = model_new();
        start(m, "Ground", "{}");
        model_floor(m, ORIGIN, 2, 2);
        int plate = model_place(m, model_mesh(m), (pose){.at = UP, .turn = {PI, 0, 0}});
        model_floor(m, ORIGIN, 0.1, 0.1);
        int far = start(m, "Raft", "{}");
        model_floor(m, XYZ(50, 0, 0), 2, 2);
        int lid = model_place(m, model_mesh(m), (pose){.at = {50, 1, 0}, .turn = {PI, 0, 0}});
        model_floor(m, ORIGIN, 0.1, 0.1);
        model_light(m, (lamp){LIGHT_SUN, .intensity = SUN});
        if (moves)
            model_extras(m, plate, "{'bake_role': 'moving'}"),
                model_extras(m, far, "{'bake_role': 'moving'}");
        probe p = probe_bake(m, (probe_options){.texel_size = 0.05, .indirect_quality = "high"});
        on_plate[moves] = probe_range(&p, plate).most, on_lid[moves] = probe_range(&p, lid).most;
        probe_free(&p);
    }
    expect(on_lid[0] > 0.4 * SUN, "a static raft reflects only %g lux", on_lid[0]);
    expect_near(on_plate[1], on_plate[0], 0.05 * on_plate[0]);
    expect_near(on_lid[1], 0, 0.1);
}

static void a_scene_may_be_all_moving(void **state)
{
    (void)state;
    model *m = sunny_yard();
    model_slide(m, 0, ORIGIN, UP);
    probe p = probe_bake(m, COARSE);
    expect_near(lux_at(&p, 0, 0, 0), SUN, 1);
    assert_int_equal(p.pages.count, 1);
    probe_free(&p);
}

static void threads_and_caches_change_no_byte(void **state)
{
    (void)state;
    memory_cache *c = memory_cache_new();
    probe fresh = probe_bake(yard_with_movers(), COARSE);
    probe_baker b =
        probe_open(yard_with_movers(), (probe_options){.texel_size = 0.05, .threads = 3, .cache = &c->cache});
    for (int round = 0; round < 2; round++) {
        probe again = probe_bake_open(&b);
        probe_expect_same(&fresh, &again);
        probe_free(&again);
    }
    probe_close(&b);
    probe_free(&fresh);
    memory_cache_free(c);
}

/* Levels of detail --------------------------------------------------------------------------------------- */

/* Each level is a plate under a half roof. The finest is highest, so it would shadow the rest. */
static int add_level(model *m, const char *name, int level)
{
    int node = add_plate(m, name, 0, 1 - 0.02 * level);
    model_floor(m, XYZ(0.125, 1.5 - 0.02 * level, 0), 0.25, 0.5);
    return node;
}

static void expect_three_levels(model *m)
{
    probe p = probe_bake(m, COARSE);
    expect_roles(&p, "3 lod, 4 lod");
    expect_near(lux_at(&p, 0, -0.1, 0), 0, 1);
    for (int level = 0; level < 3; level++) {
        expect_near(lux_at(&p, 2 + level, -0.12, 1 - 0.02 * level), SUN, 1);
        expect_near(lux_at(&p, 2 + level, 0.12, 1 - 0.02 * level), 0, 1);
    }
    expect_quiet(&p);
    probe_free(&p);
}

static void each_level_is_lit_in_place_of_the_others(void **state)
{
    (void)state;
    static const char *const names[][3] = {{"Hut_LOD0", "Hut_LOD1", "Hut_LOD2"},
                                           {"hut.lod1.001", "hut.lod2.001", "hut.lod5.001"},
                                           {"Near", "Middle", "Far"},
                                           {"Near", "Middle", "Far"},
                                           {"Hut.004", "HutLOD1", "Hut LOD2.001"}};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        model *m = sunny_yard();
        for (int level = 0; level < 3; level++) add_level(m, names[i][level], level);
        for (int node = 3; i == 2 && node <= 4; node++) model_extras(m, node, "{'bake_role': 'lod'}");
        if (i == 3) model_set(m, 2, "extensions", "{'MSFT_lod': {'ids': [3, 4]}}");
        expect_three_levels(m);
    }
}

static void a_name_alone_makes_no_level(void **state)
{
    (void)state;
    model *m = sunny_yard();
    add_plate(m, "Rock_LOD1", -1, 1), add_plate(m, "Melod0", 0, 1), add_plate(m, "Melod1", 0, 1.1);
    add_plate(m, "Log_LOD0", 2, 1), add_plate(m, "Log_LOD1", 3, 1);
    probe p = probe_bake(m, COARSE);
    expect_roles(&p, "");
    probe_free(&p);
}

/* Backdrops and outlines --------------------------------------------------------------------------------- */

static probe bake_in_shell(const char *material, double radius)
{
    model *m = sunny_yard();
    start(m, "Shell", material);
    model_room(m, XYZ(-radius, -radius, -radius), XYZ(radius, radius, radius));
    return probe_bake(m, (probe_options){.page_size = 256, .sky = 10});
}

static void a_backdrop_blocks_nothing_and_shines_if_it_glows(void **state)
{
    (void)state;
    for (int glows = 0; glows < 2; glows++) {
        probe p = bake_in_shell(glows ? GLOWING : UNLIT, 300);
        expect_roles(&p, "2 backdrop");
        expect_near(lux_at(&p, 0, 0, 0), SUN + PI * (10 + glows), 0.7);
        expect(probe_texels(&p, 0) > 16 / (0.03 * 0.03), "the backdrop has coarsened the texels");
        expect_quiet(&p);
        probe_free(&p);
    }
}

static void a_backdrop_may_be_small_or_meet_the_ground(void **state)
{
    (void)state;
    const double radii[] = {6, 20}, grounds[] = {1, 38};
    for (size_t i = 0; i < COUNT_OF(radii); i++) {
        model *m = model_new();
        start(m, "Ground", PLAIN);
        model_floor(m, ORIGIN, grounds[i], grounds[i]);
        start(m, "Dome", "{'doubleSided': true, 'extensions': {'KHR_materials_unlit': {}}}");
        model_sphere(m, ORIGIN, radii[i], 12);
        model_light(m, (lamp){LIGHT_SUN, .intensity = SUN});
        probe p = probe_bake(m, (probe_options){.page_size = 64});
        expect_near(lux_at(&p, 0, 0, 0), SUN, 1);
        probe_free(&p);
    }
}

/* The first has its own floor, and the others a low ceiling. */
static void a_hall_is_no_backdrop(void **state)
{
    (void)state;
    for (int i = 0; i < 3; i++) {
        model *m = model_new();
        start(m, "Hall", i == 2 ? UNLIT : GLOWING);
        model_room(m, XYZ(-20, i ? -0.1 : 0, -20), XYZ(20, i ? 8 : 15, 20));
        start(m, "Contents", PLAIN);
        i ? model_floor(m, ORIGIN, 4, 4) : model_box(m, ORIGIN, XYZ(1, 1, 1));
        probe p = probe_bake(m, (probe_options){.texel_size = 1});
        expect_roles(&p, "");
        probe_free(&p);
    }
}

/* Clouds that are merged with the ground, a sky beyond them, a sea that runs out past both, and a stray. */
static void each_of_several_shells_is_judged_alone(void **state)
{
    (void)state;
    model *m = model_new();
    start(m, "World", PLAIN);
    model_floor(m, ORIGIN, 4, 4);
    model_material(m, UNLIT);
    model_room(m, XYZ(-50, -50, -50), XYZ(50, 50, 50));
    start(m, "Sky", UNLIT);
    model_room(m, XYZ(-400, -400, -400), XYZ(400, 400, 400));
    start(m, "Sea", UNLIT);
    model_floor(m, XYZ(0, -1, 0), 2000, 2000);
    add_plate(m, "Stray", 900, 0);
    model_light(m, (lamp){LIGHT_SUN, .intensity = SUN});
    probe p = probe_bake(m, (probe_options){.page_size = 256, .bounces = GIVEN(0)});
    expect_roles(&p, "0 backdrop in part, 1 backdrop");
    expect_near(lux_at(&p, 0, 0, 0), SUN, 1);
    probe_free(&p);
}

static void a_room_and_a_sign_still_cast_shadows(void **state)
{
    (void)state;
    probe rooms[] = {bake_in_shell(UNLIT, 5), bake_in_shell(PLAIN, 50)};
    for (size_t i = 0; i < COUNT_OF(rooms); i++) {
        expect_roles(&rooms[i], "");
        expect_near(lux_at(&rooms[i], 0, 0, 0), 0, 0);
        probe_free(&rooms[i]);
    }
    model *m = sunny_yard();
    start(m, "Sign", UNLIT);
    model_floor(m, UP, 1, 1);
    probe p = probe_bake(m, COARSE);
    expect_near(lux_at(&p, 0, 0, 0), 0, 0);
    probe_free(&p);
}

static void an_outline_blocks_nothing_and_has_few_texels(void **state)
{
    (void)state;
    for (int is_merged = 0; is_merged < 2; is_merged++) {
        model *m = sunny_yard();
        start(m, "Crate", PLAIN);
        model_box(m, XYZ(-0.5, 0.1, -0.5), XYZ(0.5, 1, 0.5));
        is_merged ? model_material(m, PLAIN) : (void)start(m, "Ink", PLAIN);
        model_room(m, XYZ(-0.53, 0.07, -0.53), XYZ(0.53, 1.03, 0.53));
        probe p = probe_bake(m, DEFAULTS);
        expect_roles(&p, is_merged ? "2 outline in part" : "3 outline");
        expect_near(lux_at(&p, 2, 0, 1), SUN, 1);
        expect_near(lux_at(&p, 0, 0, 0), 0, 1);
        expect(probe_texels(&p, 2) + probe_texels(&p, 3) < 1.1 * 5.6 / (0.01 * 0.01), "it has many texels");
        expect_quiet(&p);
        probe_free(&p);
    }
}

static void the_outline_of_what_is_hidden_stays_hidden(void **state)
{
    (void)state;
    model *m = sunny_yard();
    start(m, "Crate", PLAIN);
    model_box(m, XYZ(-0.5, 0.1, -0.5), XYZ(0.5, 1, 0.5));
    start(m, "Ink", PLAIN);
    model_room(m, XYZ(-0.53, 0.07, -0.53), XYZ(0.53, 1.03, 0.53));
    model_extras(m, 3, "{'bake_role': 'hidden', 'bake_cast_shadow': true}");
    probe p = probe_bake(m, COARSE);
    expect_roles(&p, "3 hidden");
    probe_free(&p);
}

/* The level's variant lacks the first copy, and its bulb has the instances divided into parts. */
static void gpu_instances_keep_their_mesh_beside_a_level_of_the_first(void **state)
{
    (void)state;
    model *m = model_new();
    start(m, "Street", PLAIN);
    model_floor(m, ORIGIN, 8, 2);
    model_sphere(m, XYZ(3, 3.01, 0), 0.03, 12);
    model_light(m, (lamp){LIGHT_POINT, 100, .at = {3, 3, 0}});
    model_multiply(m, add_plate(m, "Plates", 0, 1), 2, (const vec3[]){{0, 0, 0}, {-2, 1.5f, 0}});
    int level = add_plate(m, "Coarse", 0, 1);
    model_extras(m, level, "{'bake_role': 'lod'}");
    model_light(m, (lamp){LIGHT_SUN, .intensity = SUN});
    probe p = probe_bake(m, (probe_options){.texel_size = 0.05, .bounces = GIVEN(0)});
    expect_near(lux_at(&p, level, 0, 1), SUN, 10);
    probe_free(&p);
}

static void a_room_that_is_lined_with_shelves_is_no_outline(void **state)
{
    (void)state;
    model *m = model_new();
    start(m, "Room", PLAIN);
    model_room(m, XYZ(-2, 0, -2), XYZ(2, 6, 2));
    start(m, "Shelves", PLAIN);
    for (int side = -1; side <= 1; side += 2) {
        model_box(m, XYZ(1.88 * side - 0.1, 0.02, -1.98), XYZ(1.88 * side + 0.1, 5.9, 1.98));
        model_box(m, XYZ(-1.75, 0.02, 1.88 * side - 0.1), XYZ(1.75, 5.9, 1.88 * side + 0.1));
    }
    model_light(m, (lamp){LIGHT_SUN, .intensity = SUN});
    probe p = probe_bake(m, (probe_options){.texel_size = 0.2});
    expect_roles(&p, "");
    expect_near(lux_at(&p, 0, 0, 0), 0, 0);
    probe_free(&p);
}

/* Lamps -------------------------------------------------------------------------------------------------- */

/* The bulbs are part of the ground's mesh, which still casts its other shadows. */
static void a_lamp_shines_out_of_its_bulb_but_not_out_of_a_crate(void **state)
{
    (void)state;
    const double radii[] = {0.03, 0.15, 0.5};
    for (size_t i = 0; i < COUNT_OF(radii); i++) {
        model *m = model_new();
        start(m, "Street", PLAIN);
        model_floor(m, ORIGIN, 4, 1);
        model_floor(m, XYZ(0.5, 1, 0), 0.2, 0.2);
        model_sphere(m, XYZ(0, 2.01, 0), radii[i], 12);
        model_light(m, (lamp){LIGHT_POINT, 100, .at = {0, 2, 0}});
        probe p = probe_bake(m, COARSE);
        expect_near(lux_at(&p, 0, 0, 0), radii[i] < 0.2 ? 25 : 0, 0.1);
        expect_near(lux_at(&p, 0, 1, 0), 0, 0);
        if (radii[i] < 0.2)
            expect_quiet(&p);
        else
            assert_true(json_array_size(p.warnings) > 0);
        probe_free(&p);
    }
}

/* A narrow can, open below. */
static void a_shade_is_no_bulb(void **state)
{
    (void)state;
    model *m = model_new();
    start(m, "Floor", PLAIN);
    model_floor(m, ORIGIN, 4, 1);
    start(m, "Can", PLAIN);
    model_lathe(m, XYZ(0, 1.85, 0), 3, (dvec2[]){{0.04, 0}, {0.04, 0.2}, {0, 0.2}}, 12);
    model_light(m, (lamp){LIGHT_POINT, 100, .at = {0, 2, 0}});
    probe p = probe_bake(m, COARSE);
    expect_near(lux_at(&p, 0, 0, 0), 25, 0.1);
    expect_near(lux_at(&p, 0, 1.5, 0), 0, 0);
    probe_free(&p);
}

static void a_light_may_cast_no_shadow(void **state)
{
    (void)state;
    memory_cache *c = memory_cache_new();
    for (int round = 0; round < 6; round++) {
        model *m = model_new();
        start(m, "Ground", PLAIN);
        model_floor(m, ORIGIN, 2, 2);
        model_extras(m, add_plate(m, "Shade", 0, 1 + 0.1 * round), "{'bake_detail': true}");
        int light = model_light(m, round % 2 ? (lamp){LIGHT_SUN, .intensity = 25}
                                             : (lamp){LIGHT_POINT, 100, .at = {0, 2, 0}});
        model_extras(m, light, "{'bake_cast_shadow': false}");
        probe p = probe_bake(
            m, (probe_options){
                   .texel_size = 0.05, .quality = GIVEN(round / 2), .light_radius = 0.1, .cache = &c->cache});
        expect_near(lux_at(&p, 0, 0, 0), 25, 0.1);
        probe_free(&p);
    }
    memory_cache_free(c);
}

/* Rules -------------------------------------------------------------------------------------------------- */

static void rules_act_as_extras_and_later_ones_win(void **state)
{
    (void)state;
    model *m = sunny_yard();
    add_plate(m, "Cloud.001", -3, 1), add_plate(m, "Cloud.002", -2, 1);
    for (int x = 0; x <= 2; x += 2) {
        add_plate(m, x ? "Barn" : "House", x, 1);
        model_material(m, "{'name': 'Smoke'}");
        model_floor(m, XYZ(x + 1, 1, 0), 0.5, 0.5);
    }
    probe p = probe_bake(
        m, (probe_options){.texel_size = 0.05,
                           .bounces = GIVEN(0),
                           .more = "{'objects': [{'name': 'Cloud*', 'bake_cast_shadow': false}, {'name': "
                                   "'*2', 'bake_cast_shadow': true},"
                                   " {'material': 'Sm?ke', 'bake_role': 'hidden'}, {'name': 'Barn', "
                                   "'bake_role': 'static'}, {'name': 'Tree*', 'bake_detail': true}]}"});
    const double wanted[] = {SUN, 0, SUN, 0, SUN, 0, 0};
    for (int x = -3; x <= 3; x++) expect_near(lux_at(&p, 0, x, 0), wanted[x + 3], 1);
    expect_near(lux_at(&p, 4, 0, 1), SUN, 1);
    expect_roles(&p, "4 hidden in part");
    assert_int_equal(json_array_size(p.warnings), 1);
    assert_string_equal(json_string_value(json_object_get(json_array_get(p.warnings, 0), "code")),
                        "unmatched_rule");
    expect_text(json_string_value(json_object_get(json_array_get(p.warnings, 0), "message")), "Tree*");
    probe_free(&p);
}

static void a_faulty_rule_is_refused_by_name(void **state)
{
    (void)state;
    static const char *const faults[][2] = {
        {"[{\"bake_detail\": true}]", "a name, a material or both"},
        {"[{\"name\": 3}]", "name"},
        {"[{\"name\": \"A\", \"bake_cast_shadows\": false}]", "the nearest is \"bake_cast_shadow\""},
        {"[{\"name\": \"A\"}, {\"material\": \"B\", \"bake_role\": \"gone\"}]", "rule 1: bake_role must be"},
        {"all", "a list of rules"}};
    for (size_t i = 0; i < COUNT_OF(faults); i++) {
        settings s = settings_defaults();
        error err;
        assert_int_equal(settings_set_text(&s, "objects", faults[i][0], &err), STATUS_USAGE);
        expect_text(err.message, faults[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(threads_and_caches_change_no_byte), /* first, for it has the most threads */
        cmocka_unit_test(colliders_are_hidden_and_what_is_drawn_is_not),
        cmocka_unit_test(extras_overrule_what_is_inferred),
        cmocka_unit_test(what_moves_shadows_only_itself),
        cmocka_unit_test(what_moves_gets_the_scenes_bounce_and_gives_none),
        cmocka_unit_test(a_scene_may_be_all_moving),
        cmocka_unit_test(each_level_is_lit_in_place_of_the_others),
        cmocka_unit_test(a_name_alone_makes_no_level),
        cmocka_unit_test(a_backdrop_blocks_nothing_and_shines_if_it_glows),
        cmocka_unit_test(a_backdrop_may_be_small_or_meet_the_ground),
        cmocka_unit_test(a_hall_is_no_backdrop),
        cmocka_unit_test(each_of_several_shells_is_judged_alone),
        cmocka_unit_test(the_outline_of_what_is_hidden_stays_hidden),
        cmocka_unit_test(gpu_instances_keep_their_mesh_beside_a_level_of_the_first),
        cmocka_unit_test(a_room_that_is_lined_with_shelves_is_no_outline),
        cmocka_unit_test(a_shade_is_no_bulb),
        cmocka_unit_test(a_room_and_a_sign_still_cast_shadows),
        cmocka_unit_test(an_outline_blocks_nothing_and_has_few_texels),
        cmocka_unit_test(a_lamp_shines_out_of_its_bulb_but_not_out_of_a_crate),
        cmocka_unit_test(a_light_may_cast_no_shadow),
        cmocka_unit_test(rules_act_as_extras_and_later_ones_win),
        cmocka_unit_test(a_faulty_rule_is_refused_by_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
