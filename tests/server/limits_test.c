/* The limits on a scene: at one it bakes, and past it it is refused by name, here and on a server. */
#include "tests/support/api.h"
#include "tests/support/picture.h"
#include "tests/support/test.h"

/* Two instances of two triangles, two lights, a texture of 4 by 4, JSON that is just over a MiB long and
 * nested twelve deep, and 50 texels of 20 cm. */
static void save_scene(const char *path)
{
    static rgba8 pixels[16];
    static char padding[1 << 20];
    model *m = model_new();
    int mesh = model_mesh(m);
    model_texture(m, picture_png((bitmap){4, 4, pixels}));
    model_material(m, "{'alphaMode': 'MASK', 'pbrMetallicRoughness': {'baseColorTexture': {'index': 0}}}");
    model_floor(m, XYZ(0, 0, 0), 1, 1);
    for (int i = 0; i < 2; i++) {
        model_place(m, mesh, (pose){.at = {2 * i, 0, 0}});
        model_light(m, (lamp){LIGHT_POINT, .intensity = 1, .at = {2 * i, 1, 0}});
    }
    memset(padding, '[', sizeof padding - 1);
    json_object_set_new(model_json(m), "extras", json_pack("[[[[[[[[[[[s]]]]]]]]]]]", padding));
    model_save(m, path);
}

static const struct {
    const char *flag, *enough, *too_few, *refusal;
} limits[] = {
    {"--max-json-mb", "2", "1", "limit of 1 MiB of JSON (--max-json-mb)"},
    {"--max-json-depth", "12", "11", "limit of 11 levels of nesting in JSON (--max-json-depth)"},
    {"--max-triangles", "4", "3", "limit of 3 triangles, instances counted (--max-triangles)"},
    {"--max-lights", "2", "1", "limit of 1 lights (--max-lights)"},
    {"--max-image-pixels", "16", "15", "limit of 15 pixels (--max-image-pixels)"},
    {"--max-texels", "1000", "40", "limit of 40 texels (--max-texels)"},
};

static void each_limit_refuses_by_name(void **state)
{
    api *a = *state;
    short_text file = api_file(a, "scene.glb"), body = format_text("@%s", file.text);
    save_scene(file.text);
    const char *at_the_limits[2 * COUNT_OF(limits) + 1] = {0};
    for (size_t i = 0; i < COUNT_OF(limits); i++) {
        outcome local = process_run(ARGS("env", "-u", "BEAMBAKE_SERVER", program_path("beambake").text,
                                         "bake", file.text, "-o", api_file(a, "out").text, "--texel-size",
                                         "0.2", limits[i].flag, limits[i].too_few));
        expect_text(local.err, limits[i].refusal);
        assert_int_equal(local.exit_status, STATUS_LIMIT);
        outcome_free(&local);
        at_the_limits[2 * i] = limits[i].flag;
        at_the_limits[2 * i + 1] = limits[i].enough;
    }
    api_restart(a, at_the_limits);
    api_call(a, 200, "/v1/bake?texel_size=0.2&bounces=0", ARGS("--data-binary", body.text));
    api_refused(a, 400, "bounces must be 0", "/v1/bake?bounces=1&camera=a", ARGS("--data-binary", body.text));
    api_refused(a, 422, "limit of 1000 texels (--max-texels)", "/v1/bake?texel_size=0.02",
                ARGS("--data-binary", body.text));
}

static void wrong_rules_are_refused_by_name(void **state)
{
    api *a = *state;
    static const char *const wrong[][2] = {
        {"BEAMBAKED_KEEP=3 weeks", "--keep must be a time"},
        {"BEAMBAKED_MAX_BAKE_TIME=99999999999999999999d", "--max-bake-time must be a time"},
        {"BEAMBAKED_MAX_BAKES=0", "--max-bakes must be a whole number from 1"},
        {"BEAMBAKED_MAX_JSON_DEPTH=2049", "--max-json-depth must be a whole number from 1 to 2048"},
    };
    for (size_t i = 0; i < COUNT_OF(wrong); i++) {
        outcome run = process_run(ARGS("env", wrong[i][0], program_path("beambaked").text, "--listen",
                                       "127.0.0.1:0", "--data", a->data.text));
        expect_text(run.err, wrong[i][1]);
        assert_int_equal(run.exit_status, STATUS_USAGE);
        outcome_free(&run);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        API_TEST(each_limit_refuses_by_name),
        API_TEST(wrong_rules_are_refused_by_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
