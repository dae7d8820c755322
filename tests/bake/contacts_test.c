/* Charts follow the scene: they are cut where walls stand, and have small texels only near other things.
 * CONTACT_SEEDS=N tries N random walls. */
#include "tests/support/probe.h"
#include "tests/support/test.h"

#define ORIGIN XYZ(0, 0, 0)
#define SUN ((lamp){LIGHT_SUN, .intensity = 1000})
#define DIRECT(size) ((probe_options){.texel_size = (size), .bounces = GIVEN(0)})

static size_t triangle_count(const probe *p, int node)
{
    size_t count = 0;
    for (size_t i = 0; i < p->triangles.count; i++) count += p->triangles.items[i].node == node;
    return count;
}

/* Walls -------------------------------------------------------------------------------------------------- */

/* In the plane x = `at`, from y = `foot` up to 2.5. It faces along x if `facing` is 1, and back if it is -1.
 */
static void add_plane(model *m, double at, double foot, double reach, int facing)
{
    double z = reach * facing;
    model_quad(m, XYZ(at, foot, z), XYZ(at, foot, -z), XYZ(at, 2.5, -z), XYZ(at, 2.5, z));
}

/* One quad, a grid of them, tiles that share a mesh, or a grid that is too fine to be cut everywhere. */
static void add_floor(model *m, double side, int kind)
{
    int count = (int[]){1, 7, 3, 12}[kind], mesh = model_mesh(m);
    double pitch = side / count;
    if (kind == 2) model_floor(m, ORIGIN, pitch, pitch);
    if (kind != 2) model_place(m, mesh, (pose){0});
    for (int row = 0; row < count; row++)
        for (int column = 0; column < count; column++) {
            dvec3 centre = {(column + 0.5) * pitch - side / 2, 0, (row + 0.5) * pitch - side / 2};
            if (kind == 2)
                model_place(m, mesh, (pose){.at = centre});
            else
                model_floor(m, centre, pitch, pitch);
        }
}

/* A black wall from x = -thickness to 0, and the rest of a black box round all that is behind it. */
static void add_sealing_wall(model *m, double reach, double thickness, int facing, double foot)
{
    model_paint(m, ORIGIN);
    if (thickness > 0)
        model_box(m, XYZ(-thickness, foot, -reach), XYZ(0, 2.5, reach));
    else
        add_plane(m, 0, foot, reach, facing);
    add_plane(m, -reach, -1, reach, facing);
    model_floor(m, XYZ(-reach / 2, 2.5, 0), reach, 2 * reach);
    for (int side = -1; side <= 1; side += 2)
        model_quad(m, XYZ(-reach, -1, side * reach), XYZ(0, -1, side * reach), XYZ(0, 2.5, side * reach),
                   XYZ(-reach, 2.5, side * reach));
}

static void both_sides_of_any_wall_read_right(void **state)
{
    (void)state;
    for (uint64_t n = 0, seed = 1; n < (uint64_t)seed_count("CONTACT_SEEDS", 48); n++) {
        double texel = 0.02 * pow(25, random_between(&seed, 0, 1)), side = maxd(40 * texel, 1.5);
        double thickness = n % 2 ? 0 : 0.001 * pow(400, random_between(&seed, 0, 1));
        double angle =
            random_below(&seed, 4) ? random_between(&seed, 0, 2 * PI) : random_below(&seed, 8) * PI / 4;
        pose frame = {.at = {random_below(&seed, 4) ? random_between(&seed, -texel, texel) : 0, 0, 0},
                      .turn = {0, angle, 0}};
        model *m = model_new();
        add_floor(m, side, random_below(&seed, 4));
        model_place(m, model_mesh(m), frame);
        int facing = random_below(&seed, 2) ? 1 : -1;
        add_sealing_wall(m, 0.75 * side, thickness, facing, random_below(&seed, 2) ? 0 : -0.1);
        model_light(m, SUN);

        probe p = probe_bake(m, (probe_options){.texel_size = texel});
        for (int i = -100; i <= 100; i++) {
            dvec3 dark = floor_at(frame, -thickness - 0.005, i * side / 150),
                  lit = floor_at(frame, 0.005, i * side / 150);
            expect(maxd(fabs(dark.x), fabs(dark.z)) > side / 2 ||
                       probe_lux_from(&p, dark, XYZ(0, 1, 0), ANY_NODE) == 0,
                   "case %d leaks %g lux at (%g, %g): texel %g, wall %g", (int)n, probe_lux(&p, dark), dark.x,
                   dark.z, texel, thickness);
            expect(maxd(fabs(lit.x), fabs(lit.z)) > side / 2 || fabs(probe_lux(&p, lit) - 1000) < 50,
                   "case %d has %g lux at (%g, %g): texel %g, wall %g", (int)n, probe_lux(&p, lit), lit.x,
                   lit.z, texel, thickness);
        }
        probe_free(&p);
    }
}

static void a_wall_that_ends_in_the_open_parts_the_floor_only_along_itself(void **state)
{
    (void)state;
    for (int n = 0; n < 6; n++) {
        pose frame = {.at = {0.013 * n, 0, 0}, .turn = {0, 0.3 * n, 0}};
        model *m = model_new();
        add_floor(m, 6, 0);
        model_place(m, model_mesh(m), frame);
        add_plane(m, 0, 0, 1, 1);
        model_light(m, (lamp){LIGHT_SUN, 1000,
                              .direction = sub(floor_at(frame, -0.75, 0), add(frame.at, XYZ(0, 1, 0)))});
        probe p = probe_bake(m, DIRECT(0.1));
        for (int i = -25; i <= 25; i++) {
            if (abs(abs(i) - 10) <= 2) continue; /* where the shadow's edge begins */
            expect_near(probe_lux(&p, floor_at(frame, 0.001, i * 0.1)), 800, 8);

            expect_near(probe_lux(&p, floor_at(frame, -0.001, i * 0.1)), abs(i) < 10 ? 0 : 800,
                        abs(i) < 10 ? 0 : 8);
        }
        probe_free(&p);
    }
}

static void a_room_whose_walls_face_outward_keeps_the_sun_out(void **state)
{
    (void)state;
    pose frame = {.at = {0.03, 0, 0}, .turn = {0, 0.4, 0}};
    for (int n = 0; n < 3; n++) {
        model *m = model_new();
        add_floor(m, 8, n ? 3 : 0);
        model_place(m, model_mesh(m), frame);
        if (n == 2) model_material(m, "{'doubleSided': true}");
        model_box(m, XYZ(-1.5, -0.1, -1.5), XYZ(1.5, 2.5, 1.5));
        model_light(m, SUN);
        model_light(m, (lamp){LIGHT_POINT, 10, .at = {0.03, 2, 0}});
        probe p = probe_bake(m, DIRECT(0.05));
        for (int i = -14; i <= 14; i++) {
            double wanted = 20 / pow(4 + 1.499 * 1.499 + 0.01 * i * i, 1.5);
            expect_near(probe_lux(&p, floor_at(frame, 1.499, 0.1 * i)), wanted, 0.05 * wanted);
            expect_near(probe_lux(&p, floor_at(frame, 1.501, 0.1 * i)), 1000, 1);
        }
        probe_free(&p);
    }
}

static void a_small_shell_that_is_drawn_from_within_buries_nothing(void **state)
{
    (void)state;
    model *m = model_new();
    add_floor(m, 1, 0);
    model_place(m, model_mesh(m), (pose){0});
    model_material(m, "{'doubleSided': true}");
    model_box(m, XYZ(-0.4, -0.01, -0.4), XYZ(0.4, 0.6, 0.4));
    model_light(m, (lamp){LIGHT_POINT, 1, .at = {0, 0.5, 0}});
    probe p = probe_bake(m, DIRECT(0.02));
    expect_near(probe_lux(&p, ORIGIN), 4, 0.04);
    expect_near(probe_lux(&p, XYZ(0.3, 0, 0.3)), 0.5 / pow(0.43, 1.5), 0.02);
    probe_free(&p);
}

/* Its triangles and the floor's are all smaller than a texel. */
static void a_finely_divided_wall_is_a_wall(void **state)
{
    (void)state;
    const double step = 0.06;
    pose frame = {.turn = {0, 0.5, 0}};
    model *m = model_new();
    model_place(m, model_mesh(m), (pose){0});
    for (int row = -20; row < 20; row++)
        for (int column = -20; column < 20; column++)
            model_floor(m, XYZ(column * step, 0, row * step), step, step);
    model_place(m, model_mesh(m), frame);
    for (int row = 0; row < 10; row++)
        for (int i = -30; i < 30; i++)
            model_quad(m, XYZ(0, row * step, i * step), XYZ(0, (row + 1) * step, i * step),
                       XYZ(0, (row + 1) * step, (i + 1) * step), XYZ(0, row * step, (i + 1) * step));
    model_floor(m, XYZ(-1, 10 * step, 0), 2, 4);
    model_light(m, SUN);
    probe p = probe_bake(m, DIRECT(0.1));
    for (int i = -20; i <= 20; i++) {
        expect_near(probe_lux(&p, floor_at(frame, -0.005, 0.047 * i)), 0, 0);
        expect_near(probe_lux(&p, floor_at(frame, 0.005, 0.047 * i)), 1000, 50);
    }
    probe_free(&p);
}

/* The ceiling is one plane, and meets the ball at a shallow angle. What is under it shares no texel with the
 * sunlit cap, and so reflects nothing into the room. */
static void a_ball_that_pokes_through_a_ceiling_lets_no_light_in(void **state)
{
    (void)state;
    for (int millimetres = 2; millimetres <= 64; millimetres *= 2) {
        model *m = model_new();
        int room = model_place(m, model_mesh(m), (pose){0});
        model_room(m, XYZ(-0.6, -1.1, -0.6), XYZ(0.6, 0, 0.6));
        model_place(m, model_mesh(m),
                    (pose){.at = {0, millimetres / 1000.0 - 0.5, 0}, .turn = {1.2, 0.3, 0}});
        model_sphere(m, ORIGIN, 0.5, 48);
        model_light(m, SUN);
        probe p = probe_bake(m, (probe_options){.texel_size = 0.02});
        double most = probe_range(&p, room).most;
        expect(most < 1e-3, "%g lux in the room, with %d mm outside", most, millimetres);
        probe_free(&p);
    }
}

/* What is cut -------------------------------------------------------------------------------------------- */

static void what_is_buried_takes_no_texels_and_a_leg_no_cut(void **state)
{
    (void)state;
    for (int is_leg = 0; is_leg < 2; is_leg++) {
        model *m = model_new();
        int floor = model_place(m, model_mesh(m), (pose){0});
        model_floor(m, ORIGIN, 4, 4);
        model_place(m, model_mesh(m), (pose){.turn = {0, 0.3, 0}});
        double half = is_leg ? 0.02 : 1;
        model_box(m, XYZ(-half, 0, -half), XYZ(half, 0.3, half));
        model_light(m, SUN);
        probe p = probe_bake(m, DIRECT(0.02));
        expect_near(probe_texels(&p, floor), is_leg ? 40000 : 30000, 2);
        expect(is_leg == (triangle_count(&p, floor) == 2), "%zu triangles", triangle_count(&p, floor));
        expect_near(probe_lux(&p, floor_at((pose){.turn = {0, 0.3, 0}}, half + 0.001, 0)), 1000, 10);
        probe_free(&p);
    }
}

static void the_bars_of_a_grating_are_not_cut(void **state)
{
    (void)state;
    const int bars = 100;
    model *m = model_new();
    int first = model_place(m, model_mesh(m), (pose){0});
    model_box(m, XYZ(0, 0, 0), XYZ(3, 0.03, 0.01));
    model_place(m, model_mesh(m), (pose){0});
    for (int i = 0; i < bars; i++) model_box(m, XYZ(0.03 * i, -0.1, -1), XYZ(0.03 * i + 0.01, 0.1, 1));
    model_light(m, SUN);
    probe p = probe_bake(m, DIRECT(0.015));
    assert_int_equal(triangle_count(&p, first), 12);
    probe_free(&p);
}

/* Five tiles in a row. Two have a partition in the same place, and one in another. */
static probe tiles_with_partitions(double last)
{
    model *m = model_new();
    int tile = model_mesh(m);
    model_floor(m, ORIGIN, 2, 2);
    for (int i = 0; i < 5; i++) model_place(m, tile, (pose){.at = {2 * i, 0, 0}});
    int partition = model_mesh(m);
    add_plane(m, 0, 0, 1, 1);
    for (int i = 0; i < 3; i++) model_place(m, partition, (pose){.at = {i < 2 ? 2 * i + 0.33 : last, 0, 0}});
    model_light(m, SUN);
    return probe_bake(m, DIRECT(0.1));
}

static json_int_t mesh_of(const probe *p, int node)
{
    span glb = probe_content(p, "scene.glb");
    json_t *document = json_loadb((const char *)glb.data + 20, glb.size - 20, JSON_DISABLE_EOF_CHECK, NULL);
    const json_t *mesh =
        json_object_get(json_array_get(json_object_get(document, "nodes"), (size_t)node), "mesh");
    assert_non_null(mesh);
    json_int_t number = json_integer_value(mesh);
    json_decref(document);
    return number;
}

static void instances_share_a_mesh_if_they_are_cut_alike(void **state)
{
    (void)state;
    probe p = tiles_with_partitions(4.5);
    assert_int_equal(mesh_of(&p, 0), mesh_of(&p, 1));
    assert_int_equal(mesh_of(&p, 3), mesh_of(&p, 4));
    assert_int_not_equal(mesh_of(&p, 2), mesh_of(&p, 1));
    assert_int_not_equal(mesh_of(&p, 2), mesh_of(&p, 3));
    assert_int_equal(triangle_count(&p, 3), 2);
    probe_free(&p);
}

/* Its triangles' corners in the world, and how far each is from a texel's centre, summed. */
static double signature_of(const probe *p, int node)
{
    double sum = 0;
    for (const probe_triangle *t = p->triangles.items; t < p->triangles.items + p->triangles.count; t++)
        for (int k = 0; t->node == node && k < 3; k++)
            sum += t->world[k].x + 3 * t->world[k].z + fabs(remainder(t->texel[k].x, 1)) +
                   fabs(remainder(t->texel[k].y, 1));
    return sum;
}

static void moving_a_wall_changes_only_the_charts_that_it_touches(void **state)
{
    (void)state;
    probe before = tiles_with_partitions(4.5), after = tiles_with_partitions(6.27);
    for (int node = 0; node < 5; node++) {
        double change = fabs(signature_of(&before, node) - signature_of(&after, node));
        expect((change > 1e-3) == (node == 2 || node == 3), "node %d changed by %g", node, change);
    }
    probe_free(&before);
    probe_free(&after);
}

/* Automatic sizes ---------------------------------------------------------------------------------------- */

static double texel_size_of(const probe *p)
{
    return json_number_value(json_object_get(json_object_get(p->manifest, "settings"), "texel_size"));
}

/* Its walls are single planes. */
static void a_hut_on_a_wide_plain_has_small_texels_and_keeps_the_sun_out(void **state)
{
    (void)state;
    const double uniform = 2.56; /* metres: what one size for all would be */
    for (int kind = 0; kind < 4; kind++) {
        pose frame = {.at = {31, 0, -17}, .turn = {0, 0.2 * kind, 0}};
        model *m = model_new();
        if (kind < 3) add_floor(m, 2000, kind);
        if (kind == 3)
            model_place(m, model_mesh(m), (pose){0}), model_box(m, XYZ(-1000, -1, -1000), XYZ(1000, 0, 1000));
        model_place(m, model_mesh(m), frame);
        model_room(m, XYZ(-2, -0.1, -2), XYZ(2, 2.5, 2));
        model_light(m, (lamp){LIGHT_SUN, 1000, .direction = {0.6, -0.8, 0}});
        probe p = probe_bake(m, (probe_options){.page_size = 1024, .bounces = GIVEN(0)});
        expect(texel_size_of(&p) < uniform / 20 && p.pages.count == 1,
               "ground %d has texels of %g m on %zu pages", kind, texel_size_of(&p), p.pages.count);
        for (int i = -19; i <= 19; i++) {
            expect_near(probe_lux(&p, floor_at(frame, -1.995, 0.1 * i)), 0, 0);
            expect_near(probe_lux(&p, floor_at(frame, -2.005, 0.1 * i)), 800, 40);
        }
        for (int i = 0; i < 200; i++)
            expect_near(probe_lux(&p, floor_at(frame, -3 - 0.02 * i * i, i)), 800, 1);
        probe_free(&p);
    }
}

static dvec3 on_hills(int column, int row)
{
    return XYZ(20 * column, 1.5 * (1 - cos(column / 1.5)) * (1 - cos(row)), 20 * row);
}

/* A hut on 400 m of hills, and perhaps water under those. */
static model *hut_on_hills(bool has_water)
{
    model *m = model_new();
    model_place(m, model_mesh(m), (pose){0});
    for (int row = -10; row < 10; row++)
        for (int column = -10; column < 10; column++)
            model_quad(m, on_hills(column, row), on_hills(column, row + 1), on_hills(column + 1, row + 1),
                       on_hills(column + 1, row));
    model_place(m, model_mesh(m), (pose){0});
    model_box(m, XYZ(-2, -0.3, -2), XYZ(2, 2.5, 2));
    if (has_water) model_place(m, model_mesh(m), (pose){0}), model_floor(m, XYZ(0, -0.5, 0), 400, 400);
    model_light(m, SUN);
    return m;
}

static void a_hut_on_hills_has_small_texels_on_one_page(void **state)
{
    (void)state;
    const double uniform = 0.64; /* metres */
    for (int has_water = 0; has_water < 2; has_water++) {
        probe p =
            probe_bake(hut_on_hills(has_water), (probe_options){.page_size = 1024, .bounces = GIVEN(0)});
        expect(texel_size_of(&p) < uniform / 4 && p.pages.count == 1, "texels of %g m on %zu pages",
               texel_size_of(&p), p.pages.count);
        probe_free(&p);
    }
}

static void the_settings_of_a_graded_bake_repeat_it(void **state)
{
    (void)state;
    probe first = probe_bake(hut_on_hills(false), (probe_options){.page_size = 512, .bounces = GIVEN(0)});
    const json_t *resolved = json_object_get(first.manifest, "settings");
    assert_true(json_integer_value(json_object_get(resolved, "texel_doublings")) > 1);
    char *text = json_dumps(resolved, JSON_REAL_PRECISION(17));
    probe again = probe_bake(hut_on_hills(false), (probe_options){.more = text});
    probe_expect_same(&first, &again);
    free(text);
    probe_free(&first);
    probe_free(&again);

    error err;
    probe_options tiny = {.texel_size = 0.0001, .more = "{'texel_doublings': 12}"};
    assert_int_equal(probe_try(hut_on_hills(false), tiny, &again, &err), STATUS_LIMIT);
    probe_free(&again);
}

static void a_ground_with_coordinates_of_its_own_keeps_them(void **state)
{
    (void)state;
    model *m = model_new();
    add_floor(m, 40, 0);
    model_lightmap_uvs(m);
    model_place(m, model_mesh(m), (pose){0});
    model_box(m, XYZ(0, 0, 0), XYZ(1, 1, 1));
    model_light(m, SUN);
    probe p = probe_bake(m, (probe_options){.page_size = 512, .bounces = GIVEN(0)});
    expect(json_array_size(p.warnings) == 0 && triangle_count(&p, 0) == 2 && p.pages.count == 1,
           "it was unwrapped");
    probe_free(&p);
}

static void a_bare_plain_and_a_stated_size_stay_uniform(void **state)
{
    (void)state;
    for (int is_bare = 0; is_bare < 2; is_bare++) {
        model *m = model_new();
        add_floor(m, 400, 0);
        if (!is_bare) model_place(m, model_mesh(m), (pose){0}), model_box(m, XYZ(0, 1, 0), XYZ(1, 2, 1));
        model_light(m, SUN);
        probe p = probe_bake(
            m, (probe_options){.texel_size = is_bare ? 0 : 1, .page_size = 512, .bounces = GIVEN(0)});
        expect_near(probe_texels(&p, 0) * pow(texel_size_of(&p) / 400, 2), 1, 0.01);
        probe_free(&p);
    }
}

/* The area fits its share of a page, but not with the padding of so many charts. */
static void many_small_charts_still_take_one_page(void **state)
{
    (void)state;
    model *m = model_new();
    model_place(m, model_mesh(m), (pose){0});
    for (int row = 0; row < 30; row++)
        for (int column = 0; column < 30; column++)
            model_floor(m, XYZ(0.1 * column, 0, 0.1 * row), 0.065, 0.065);
    model_light(m, SUN);
    probe p = probe_bake(m, (probe_options){.page_size = 256, .bounces = GIVEN(0)});
    expect(p.pages.count == 1 && texel_size_of(&p) < 0.015, "%zu pages at %g m", p.pages.count,
           texel_size_of(&p));
    probe_free(&p);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_ball_that_pokes_through_a_ceiling_lets_no_light_in),
        cmocka_unit_test(both_sides_of_any_wall_read_right),
        cmocka_unit_test(a_wall_that_ends_in_the_open_parts_the_floor_only_along_itself),
        cmocka_unit_test(a_room_whose_walls_face_outward_keeps_the_sun_out),
        cmocka_unit_test(a_small_shell_that_is_drawn_from_within_buries_nothing),
        cmocka_unit_test(the_bars_of_a_grating_are_not_cut),
        cmocka_unit_test(a_finely_divided_wall_is_a_wall),
        cmocka_unit_test(what_is_buried_takes_no_texels_and_a_leg_no_cut),
        cmocka_unit_test(instances_share_a_mesh_if_they_are_cut_alike),
        cmocka_unit_test(moving_a_wall_changes_only_the_charts_that_it_touches),
        cmocka_unit_test(a_hut_on_a_wide_plain_has_small_texels_and_keeps_the_sun_out),
        cmocka_unit_test(a_hut_on_hills_has_small_texels_on_one_page),
        cmocka_unit_test(the_settings_of_a_graded_bake_repeat_it),
        cmocka_unit_test(a_ground_with_coordinates_of_its_own_keeps_them),
        cmocka_unit_test(a_bare_plain_and_a_stated_size_stay_uniform),
        cmocka_unit_test(many_small_charts_still_take_one_page),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
