/* Faces that are flipped and meshes that are shut in are named, and their sound look-alikes are not. */
#include "tests/support/test.h"
#include "tests/support/warned.h"

#define DAY ((probe_options){.texel_size = 0.25, .sky = 100, .more = "{'sun': [30, 50, 1000]}"})
#define SUN ((probe_options){.texel_size = 0.25, .more = "{'sun': [30, 50, 1000]}"})

static model *with_a_flipped_panel(const char *material)
{
    model *m = model_floor_and_lamp();
    int mesh = model_mesh(m);
    model_material(m, material);
    model_floor(m, XYZ(0, 0, 0), 1, 1);
    named(m, model_place(m, mesh, (pose){.at = {1, 0.5, 1}, .turn = {PI, 0, 0}}), "Table");
    return m;
}

static void a_flipped_mesh_is_named(void **state)
{
    (void)state;
    expect_warnings(with_a_flipped_panel("{}"), (probe_options){.texel_size = 0.25, .bounces = GIVEN(0)},
                    "lit_from_behind ", "node 2 \"Table\" at (");
    const char *two_sided = "{'doubleSided': true}";
    expect_warnings(with_a_flipped_panel(two_sided), COARSE, "", NULL);
    expect_warnings(with_a_flipped_panel(two_sided),
                    (probe_options){.texel_size = 0.25, .double_sided = "brighter"}, "", NULL);
    expect_warnings(with_a_flipped_panel(two_sided),
                    (probe_options){.texel_size = 0.25, .double_sided = "front"}, "lit_from_behind ",
                    "--double-sided auto");

    model *m = with_a_flipped_panel("{}");
    model_extras(m, 2, "{'bake_role': 'moving'}");
    expect_warnings(m, COARSE, "lit_from_behind ", "make their material double-sided");
}

static void bounces_and_sky_do_not_hide_a_flipped_mesh(void **state)
{
    (void)state;
    expect_warnings(with_a_flipped_panel("{}"), COARSE, "lit_from_behind ", "node 2 \"Table\" at (");
    expect_warnings(with_a_flipped_panel("{}"), (probe_options){.texel_size = 0.25, .sky = 1},
                    "lit_from_behind ", "is dim");

    model *m = with_a_flipped_panel("{}");
    add_lamp(m, XYZ(0, 0.2, 0));
    expect_warnings(m, COARSE, "", NULL);
}

static void normals_against_the_winding_are_named(void **state)
{
    (void)state;
    for (int bounces = 0; bounces < 2; bounces++) {
        model *m = model_floor_and_lamp();
        int mesh = model_mesh(m);
        dvec3 down = XYZ(0, -1, 0);
        model_polygon(m, 3, (dvec3[]){{0, 1, 0}, {0, 1, 1}, {1, 1, 0}}, (dvec3[]){down, down, down});
        model_place(m, mesh, (pose){0});
        expect_warnings(m, (probe_options){.texel_size = 0.25, .bounces = GIVEN(bounces)}, "lit_from_behind ",
                        "vertex normals point to the backs");
    }
}

static void a_ceiling_may_have_the_sun_on_its_back(void **state)
{
    (void)state;
    for (int is_shadowless = 0; is_shadowless < 2; is_shadowless++) {
        model *m = bare_floor(6);
        if (is_shadowless) model_extras(m, 0, "{'bake_cast_shadow': false}");
        int mesh = model_mesh(m);
        model_floor(m, XYZ(0, 0, 0), 4, 4);
        model_place(m, mesh, (pose){.at = {0, 3, 0}, .turn = {PI, 0, 0}});
        model_light(m, (lamp){LIGHT_SUN, .intensity = 1000});
        expect_warnings(m, COARSE, "", NULL);
    }
}

static void add_quad(model *m, const dvec3 c[4], bool is_flipped)
{
    model_quad(m, c[0], c[is_flipped ? 3 : 1], c[2], c[is_flipped ? 1 : 3]);
}

static void add_tile(model *m, dvec3 low, double side, bool is_flipped)
{
    add_quad(
        m, (dvec3[]){low, add(low, XYZ(0, 0, side)), add(low, XYZ(side, 0, side)), add(low, XYZ(side, 0, 0))},
        is_flipped);
}

enum { BOTTOM = 1, TOP = 2, BACK = 4, FRONT = 8, LEFT = 16, RIGHT = 32, ALL_FACES = 63 };

/* Those of a box. They face out, but for the ones that are `inward`. */
static void add_faces(model *m, dvec3 low, dvec3 high, int present, int inward)
{
    static const int corners[6][4] = {{0, 1, 5, 4}, {2, 6, 7, 3}, {0, 2, 3, 1},
                                      {4, 5, 7, 6}, {0, 4, 6, 2}, {1, 3, 7, 5}};
    for (int face = 0; face < 6; face++) {
        dvec3 c[4];
        for (int k = 0; k < 4; k++) {
            int bits = corners[face][k];
            c[k] = XYZ(bits & 1 ? high.x : low.x, bits & 2 ? high.y : low.y, bits & 4 ? high.z : low.z);
        }
        if (present >> face & 1) add_quad(m, c, inward >> face & 1);
    }
}

/* Starts the mesh of a new node. */
static model *with_mesh(model *m, const char *name, const char *material)
{
    named(m, model_place(m, model_mesh(m), (pose){0}), name);
    model_material(m, material);
    return m;
}

/* Five tiles by five, of which the one at (1, 1) is flipped. */
static model *with_tiles(model *m, double height, double gap)
{
    with_mesh(m, "Tiles", "{'name': 'Slate'}");
    for (int x = -2; x <= 2; x++)
        for (int z = -2; z <= 2; z++) add_tile(m, XYZ(x, height, z), 1 - gap, x == 1 && z == 1);
    return m;
}

static void a_flipped_tile_is_named_within_its_mesh(void **state)
{
    (void)state;
    for (int apart = 0; apart < 2; apart++) {
        model *m = with_tiles(model_new(), 0, 0.01 * apart);
        add_lamp(m, XYZ(0, 2, 0));
        expect_warnings(m, COARSE, "lit_from_behind ",
                        "of its primitive 0, with material 0 \"Slate\", are dark");
        expect_warnings(with_tiles(model_new(), 0, 0.01 * apart), DAY, "lit_from_behind ",
                        "\"Tiles\" at (1.");
    }
    expect_warnings(with_tiles(bare_floor(20), 3, 0), DAY, "lit_from_behind ", "\"Tiles\" at (1.");
}

static void a_flipped_side_of_a_room_is_named(void **state)
{
    (void)state;
    for (int face = BOTTOM; face <= RIGHT; face *= 2) {
        model *m = with_mesh(model_new(), "Room", "{}");
        add_faces(m, XYZ(-2, 0, -2), XYZ(2, 3, 2), ALL_FACES, ALL_FACES - face);
        add_lamp(m, XYZ(0, 2, 0));
        expect_warnings(m, COARSE, "lit_from_behind ", face <= TOP ? "16 square metres" : "12 square metres");
    }

    /* Only bounces reach this ceiling. */
    model *m = with_mesh(model_new(), "Room", "{}");
    add_faces(m, XYZ(-2, 0, -2), XYZ(2, 3, 2), ALL_FACES, ALL_FACES - TOP);
    model_light(m, (lamp){LIGHT_SPOT, 100, .at = {0, 2, 0}, .outer = 0.7});
    expect_warnings(m, COARSE, "lit_from_behind ", ", 3, ");
}

static void a_flipped_face_of_a_solid_is_named(void **state)
{
    (void)state;
    const int flipped[] = {TOP, LEFT, ALL_FACES};
    for (size_t i = 0; i < 2 * COUNT_OF(flipped); i++) {
        model *m = with_mesh(model_new(), "Yard", "{}");
        model_floor(m, XYZ(0, 0, 0), 8, 8);
        add_faces(m, XYZ(0, 0, 0), XYZ(1, 1, 1), ALL_FACES, flipped[i / 2]);
        if (i % 2) add_lamp(m, XYZ(-1, 3, 0));
        expect_warnings(m, i % 2 ? COARSE : DAY, "lit_from_behind ", "\"Yard\" at (");
    }
}

static void a_shade_has_its_lamp_on_its_back(void **state)
{
    (void)state;
    for (int is_round = 0; is_round < 2; is_round++) {
        model *m = with_mesh(model_floor_and_lamp(), "Shade", "{}");
        if (is_round)
            model_lathe(m, XYZ(0, 1.8, 0), 2, (dvec2[]){{0.6, 0}, {0.2, 0.5}}, 16);
        else
            add_faces(m, XYZ(-0.3, 1.8, -0.3), XYZ(0.3, 2.2, 0.3), ALL_FACES - BOTTOM, 0);
        expect_warnings(m, COARSE, "", NULL);
    }
}

static void curtains_and_ground_may_have_a_dark_side(void **state)
{
    (void)state;
    const dvec3 curtain[] = {{-1, 0, 1}, {1, 0, 1}, {1, 2, 1}, {-1, 2, 1}};
    for (int is_doubled = 0; is_doubled < 2; is_doubled++)
        for (int by_lamp = 0; by_lamp < 2; by_lamp++) {
            model *m = with_mesh(model_new(), "Stage", is_doubled ? "{}" : "{'doubleSided': true}");
            for (int side = 0; side <= is_doubled; side++) {
                add_quad(m, curtain, side);
                add_tile(m, XYZ(-2, 0, -2), 4, !side);
            }
            if (by_lamp) add_lamp(m, XYZ(0, 2, -1));
            expect_warnings(m, by_lamp ? COARSE : SUN, "", NULL);
        }
    for (int side = 0; side < 2; side++) {
        model *m = with_mesh(bare_floor(4), "Fence", "{}");
        add_quad(m, curtain, side);
        expect_warnings(m, SUN, "", NULL);
    }
}

static void a_room_of_planes_may_be_lit_from_outside(void **state)
{
    (void)state;
    model *m = bare_floor(20);
    for (int face = TOP; face <= RIGHT; face *= 2)
        add_faces(with_mesh(m, "Wall", "{}"), XYZ(-2, 0, -2), XYZ(2, 3, 2), face, face);
    add_lamp(m, XYZ(0, 2, 0));
    add_lamp(m, XYZ(5, 2, 0));
    expect_warnings(m, DAY, "", NULL);
}

static void the_outer_skin_of_an_interior_is_not_looked_at(void **state)
{
    (void)state;
    model *m = with_mesh(model_new(), "Flat", "{}");
    model_room(m, XYZ(-2, 0, -2), XYZ(2, 3, 2));
    add_faces(m, XYZ(-2.1, -0.1, -2.1), XYZ(2.1, 3.1, 2.1), ALL_FACES, LEFT);
    add_lamp(m, XYZ(0, 2, 0));
    expect_warnings(m, DAY, "", NULL);
}

static void a_flipped_face_that_is_out_of_sight_is_let_be(void **state)
{
    (void)state;
    model *m = with_mesh(model_new(), "Bedroom", "{}");
    model_room(m, XYZ(-2, 0, -2), XYZ(2, 3, 2));
    add_faces(m, XYZ(-1.8, 0, -1), XYZ(0, 0.6, 1), ALL_FACES, LEFT);
    add_lamp(m, XYZ(-1.9, 2, 0));
    expect_warnings(m, COARSE, "", NULL);
}

static void an_outline_faces_in(void **state)
{
    (void)state;
    model *m = model_floor_and_lamp();
    add_box(m, XYZ(0.5, 0.1, 0.5), XYZ(1.5, 1, 1.5), "Toy");
    model_room(with_mesh(m, "Outline", "{}"), XYZ(0.49, 0.09, 0.49), XYZ(1.51, 1.01, 1.51));
    model_extras(m, 3, "{'bake_role': 'outline'}");
    expect_warnings(m, COARSE, "", NULL);
}

/* The crate is node 2. */
static model *with_a_crate(const char *material, int faces)
{
    model *m = with_mesh(model_floor_and_lamp(), "Crate", material);
    add_faces(m, XYZ(0.2, 0, 0.2), XYZ(1.8, 1.6, 1.8), faces, 0);
    return m;
}

static int add_statue(model *m) { return add_box(m, XYZ(0.8, 0, 0.8), XYZ(1.2, 0.5, 1.2), "Statue"); }

static void a_mesh_inside_another_is_named(void **state)
{
    (void)state;
    for (int kind = 0; kind < 4; kind++) {
        model *m = with_a_crate(kind == 1 ? "{'doubleSided': true}" : "{}",
                                kind == 2 ? ALL_FACES - BOTTOM : ALL_FACES);
        if (kind == 3) model_room(m, XYZ(0.25, 0, 0.25), XYZ(1.75, 1.55, 1.75));
        add_statue(m);
        model_wrap(m, (pose){0});
        expect_warnings(
            m, kind % 2 ? COARSE : DAY, "mesh_inside_solid ",
            "\"Statue\" at (1, 0.25, 1): This mesh is dark, since it is shut inside node 2 \"Crate\"");
    }
}

static void the_cures_for_a_mesh_inside_another_work(void **state)
{
    (void)state;
    const char *cures[] = {"{'bake_cast_shadow': false}", "{'bake_role': 'hidden'}",
                           "{'bake_receive_light': false}"};
    for (size_t i = 0; i < COUNT_OF(cures); i++) {
        model *m = with_a_crate("{}", ALL_FACES);
        int statue = add_statue(m);
        model_extras(m, i < 2 ? 2 : statue, cures[i]);
        expect_warnings(m, COARSE, "", NULL);
    }
}

static void parts_of_a_model_may_lie_inside_its_body(void **state)
{
    (void)state;
    model *m = with_a_crate("{}", ALL_FACES);
    add_box(m, XYZ(1, 1, 1), XYZ(1.05, 1.1, 1.05), "Screw");
    int group = model_group(m, (pose){0});
    model_adopt(m, group, 2);
    model_adopt(m, group, add_statue(m));
    expect_warnings(m, COARSE, "", NULL);
}

static void a_furnished_room_may_be_sealed_and_unlit(void **state)
{
    (void)state;
    for (int is_thin = 0; is_thin < 2; is_thin++) {
        model *m = with_mesh(bare_floor(12), "Vault", is_thin ? "{'doubleSided': true}" : "{}");
        model_box(m, XYZ(-1.2, -0.2, -1.2), XYZ(3.2, 3.2, 3.2));
        if (!is_thin) model_room(m, XYZ(-1, 0, -1), XYZ(3, 3, 3));
        add_statue(m);
        expect_warnings(m, DAY, "", NULL);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_flipped_mesh_is_named),
        cmocka_unit_test(bounces_and_sky_do_not_hide_a_flipped_mesh),
        cmocka_unit_test(normals_against_the_winding_are_named),
        cmocka_unit_test(a_ceiling_may_have_the_sun_on_its_back),
        cmocka_unit_test(a_flipped_tile_is_named_within_its_mesh),
        cmocka_unit_test(a_flipped_side_of_a_room_is_named),
        cmocka_unit_test(a_flipped_face_of_a_solid_is_named),
        cmocka_unit_test(a_shade_has_its_lamp_on_its_back),
        cmocka_unit_test(curtains_and_ground_may_have_a_dark_side),
        cmocka_unit_test(a_room_of_planes_may_be_lit_from_outside),
        cmocka_unit_test(the_outer_skin_of_an_interior_is_not_looked_at),
        cmocka_unit_test(a_flipped_face_that_is_out_of_sight_is_let_be),
        cmocka_unit_test(an_outline_faces_in),
        cmocka_unit_test(a_mesh_inside_another_is_named),
        cmocka_unit_test(the_cures_for_a_mesh_inside_another_work),
        cmocka_unit_test(parts_of_a_model_may_lie_inside_its_body),
        cmocka_unit_test(a_furnished_room_may_be_sealed_and_unlit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
