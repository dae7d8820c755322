/* What inspect and diff make of roles and backs. */
#include "tests/support/client.h"
#include "tests/support/model.h"
#include "tests/support/test.h"

#define BAKE(scene, ...) CLIENT("bake", scene, "--bounces", "0", "--texel-size", "0.1", "-o", __VA_ARGS__)

static void inspect_lists_roles_briefly_and_as_plain_text(void **state)
{
    (void)state;
    model *m = model_floor_and_lamp();
    int crate = model_mesh(m);
    model_box(m, XYZ(0, 0, 0), XYZ(0.2, 0.2, 0.2));
    model_material(m, "{'name': 'Lid'}");
    model_floor(m, XYZ(0, 0.3, 0), 0.2, 0.2);
    static const char *const names[] = {"UCX_\033[2J\nred", "UCX_ééééééééééééééxéééé",
                                        "UCX_xéééééééééééééééé"};
    for (size_t i = 0; i < 50; i++)
        model_name(m, model_place(m, crate, (pose){0}), names[i % COUNT_OF(names)]);
    model_slide(m, model_place(m, crate, (pose){0}), XYZ(0, 0, 0), XYZ(1, 0, 0));
    model_name(m, model_place(m, crate, (pose){.at = {1, 0, 1}}), "Chest");
    model_save(m, "crates.glb");
    write_text(".", "rules.json",
               "[{\"name\": \"Chest\", \"material\": \"Lid\", \"bake_role\": \"outline\"}]");

    outcome o = process_run(CLIENT("inspect", "crates.glb", "--objects", "rules.json"));
    expect(o.exit_status == 0, "%s", o.err);
    expect_text(o.out,
                "\nhidden     \"UCX_?[2J?red\", \"UCX_éééééééééééééé...\", \"UCX_xééééééééééééé...\" and 47 "
                "more: Unreal takes");
    expect_text(o.out, "\nmoving     node 52: an animation");
    expect_text(o.out, "\noutline    part of \"Chest\": ");
    outcome_free(&o);
}

static void save_curtain(const char *path, double candela_behind)
{
    model *m = model_new();
    model_place(m, model_mesh(m), (pose){0});
    model_material(m, "{'doubleSided': true}");
    model_floor(m, XYZ(0, 0, 0), 1.2, 1.2);
    model_light(m, (lamp){LIGHT_POINT, 100, .at = {0, 2, 0}});
    model_light(m, (lamp){LIGHT_POINT, candela_behind, .at = {0, -2, 0}});
    model_save(m, path);
}

static void diff_compares_backs(void **state)
{
    (void)state;
    save_curtain("even.glb", 100);
    save_curtain("dim.glb", 50);
    expect_exit(0, "", BAKE("even.glb", "even"));
    expect_exit(0, "", BAKE("even.glb", "repacked", "--padding", "5"));
    expect_exit(0, "", BAKE("dim.glb", "dim"));
    expect_exit(0, "", CLIENT("diff", "even", "repacked"));
    expect_exit(5, "", CLIENT("diff", "even", "dim"));
}

typedef struct {
    double candela;
    bool is_reordered, has_dark_level, has_clutter;
} yard;

/* Two levels of a floor in one plane. The clutter is a collider in that plane too, and a dome. */
static void bake_yard(const char *folder, yard y)
{
    model *m = model_new();
    int floor = model_mesh(m);
    model_floor(m, XYZ(0, 0, 0), 4, 4);
    if (y.has_clutter) model_name(m, model_place(m, floor, (pose){0}), "UCX_Floor");
    for (int i = 0; i < 2; i++) {
        bool is_coarser = i != y.is_reordered;
        int node = model_place(m, floor, (pose){0});
        model_name(m, node, is_coarser ? "Floor_LOD1" : "Floor_LOD0");
        if (is_coarser && y.has_dark_level) model_extras(m, node, "{'bake_receive_light': false}");
    }
    if (y.has_clutter) {
        model_place(m, model_mesh(m), (pose){0});
        model_material(m, "{'emissiveFactor': [1e-6, 1e-6, 1e-6]}");
        model_room(m, XYZ(-900, -900, -900), XYZ(900, 900, 900));
    }
    model_light(m, (lamp){LIGHT_POINT, y.candela, .at = {0, 2, 0}});
    model_save(m, "yard.glb");
    expect_exit(0, "", BAKE("yard.glb", folder));
}

static void diff_compares_each_level_with_the_same_one(void **state)
{
    (void)state;
    bake_yard("lit", (yard){.candela = 100});
    bake_yard("dark", (yard){100, .has_dark_level = true});
    bake_yard("reordered", (yard){100, .has_dark_level = true, .is_reordered = true});
    expect_exit(0, "", CLIENT("diff", "dark", "reordered"));
    expect_exit(5, "Floor_LOD1", CLIENT("diff", "lit", "dark"));
    expect_exit(5, "Floor_LOD1", CLIENT("diff", "lit", "reordered"));
}

static void diff_leaves_out_colliders_and_backdrops(void **state)
{
    (void)state;
    bake_yard("plain", (yard){.candela = 100});
    bake_yard("cluttered", (yard){100, .has_clutter = true});
    bake_yard("dim", (yard){50, .has_clutter = true});
    expect_exit(0, "", CLIENT("diff", "plain", "cluttered"));
    expect_exit(5, "Floor_LOD", CLIENT("diff", "cluttered", "dim"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        client_test(inspect_lists_roles_briefly_and_as_plain_text),
        client_test(diff_compares_backs),
        client_test(diff_compares_each_level_with_the_same_one),
        client_test(diff_leaves_out_colliders_and_backdrops),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
