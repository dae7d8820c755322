#include "core/settings.h"

#include "core/base/array.h"
#include "tests/support/test.h"

static status set_json(settings *s, const char *text, error *err)
{
    json_t *object = json_loads(text, JSON_DECODE_ANY, NULL);
    expect(object, "not JSON: %s", text);
    status st = settings_set_json(s, object, err);
    json_decref(object);
    return st;
}

static void expect_same(const settings *a, const settings *b)
{
    json_t *first = settings_to_json(a), *second = settings_to_json(b);
    assert_true(json_equal(first, second));
    json_decref(first);
    json_decref(second);
}

static void defaults_list_every_setting_as_off(void **state)
{
    (void)state;
    settings s = settings_defaults();
    json_t *object = settings_to_json(&s);
    char *text = json_dumps(object, JSON_COMPACT);
    assert_string_equal(
        text,
        "{\"quality\":\"standard\",\"texel_size\":\"auto\",\"texel_doublings\":0,\"scale\":1.0,"
        "\"page_size\":2048,\"padding\":2,\"mip_levels\":1,\"engine_layout\":false,"
        "\"uv\":\"auto\",\"bounces\":2,\"bounce_scale\":1.0,\"emission_scale\":1.0,"
        "\"indirect_quality\":\"medium\",\"sky\":[0,0,0],"
        "\"sky_image\":null,\"sky_intensity\":1.0,\"sky_rotation\":0,\"sky_group\":\"\","
        "\"sun\":null,\"lights\":null,\"objects\":null,"
        "\"light_radius\":0,\"sun_angle\":0,\"polish\":true,"
        "\"double_sided\":\"auto\",\"detail_lighting\":\"lightmap\",\"camera\":null,"
        "\"formats\":[\"exr\"],\"layers\":[],\"ao_distance\":1.0,\"probes\":\"none\",\"strict\":false}");
    assert_non_null(settings_describe(json_object_size(object) - 1));
    assert_null(settings_describe(json_object_size(object)));
    free(text);
    json_decref(object);
}

static void text_and_json_agree_and_round_trip(void **state)
{
    (void)state;
    static const char *const given[][2] = {
        {"texel_size", "auto"},  {"texel_size", ".1"}, {"page_size", "512.0"},  {"padding", "0"},
        {"quality", "standard"}, {"bounces", "2"},     {"polish", "false"},     {"sky", "0,0.0,0"},
        {"formats", "exr"},      {"camera", "none"},   {"light_radius", "0.0"},
    };
    error err;
    settings from_text = settings_defaults(), from_json = from_text, again = from_text;
    for (size_t i = 0; i < COUNT_OF(given); i++)
        expect_ok(settings_set_text(&from_text, given[i][0], given[i][1], &err), &err);
    assert_true(from_text.texel_size == 0.1 && from_text.page_size == 512 && from_text.padding == 0);

    expect_ok(set_json(&from_json,
                       "{\"texel_size\": 1e-1, \"page_size\": 512.0, \"padding\": 0, \"polish\": false}",
                       &err),
              &err);
    expect_same(&from_text, &from_json);

    json_t *all = settings_to_json(&from_text);
    expect_ok(settings_set_json(&again, all, &err), &err);
    expect_same(&from_text, &again);
    json_decref(all);
}

static void a_preview_changes_only_the_defaults_that_are_not_stated(void **state)
{
    (void)state;
    static const struct {
        const char *given;
        int page_size;
        effort_level indirect_quality;
        bool polish;
    } cases[] = {
        {"{\"quality\": \"preview\"}", 1024, EFFORT_LOW, false},
        {"{\"quality\": \"preview\", \"texel_size\": 0.1}", 2048, EFFORT_LOW, false},
        {"{\"page_size\": 2048, \"polish\": true, \"quality\": \"preview\"}", 2048, EFFORT_LOW, true},
        {"{\"indirect_quality\": \"medium\", \"quality\": \"preview\"}", 1024, EFFORT_MEDIUM, false},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        error err;
        settings s = settings_defaults();
        expect_ok(set_json(&s, cases[i].given, &err), &err);
        assert_int_equal(s.page_size, cases[i].page_size);
        assert_int_equal(s.indirect_quality, cases[i].indirect_quality);
        assert_int_equal(s.polish, cases[i].polish);
        expect_ok(settings_set_text(&s, "quality", "standard", &err), &err);
        assert_true(s.page_size == 2048 && s.indirect_quality == EFFORT_MEDIUM && s.polish);
    }
}

static void refusals_name_the_cause_and_change_nothing(void **state)
{
    (void)state;
    static const char *const cases[][3] = {
        {"texelsize", "1", "nearest is \"texel_size\""},
        {"scale", "0", "scale must be a number from 1e-06 to 1e+06"},
        {"pad", "1", "nearest is \"padding\""},
        {"\033[2J", "1", "\"?[2J\""},
        {"texel_size", "0", "from 0.0001 to 1000"},
        {"texel_size", "0,1", "texel_size must be"},
        {"texel_size", "0.1m", "texel_size must be"},
        {"texel_size", "0x10", "texel_size must be"},
        {"texel_size", "nan", "texel_size must be"},
        {"texel_size", "1e400", "texel_size must be"},
        {"texel_size", "", "texel_size must be"},
        {"texel_size", "\xff", "texel_size must be"},
        {"padding", "-1", "from 0 to 64"},
        {"padding", "2.5", "whole number"},
        {"page_size", "99999999999999999999", "from 16 to 16384"},
        {"bounces", "17", "from 0 to 16"},
        {"polish", "maybe", "true or false"},
        {"quality", "best", "quality must be exact, standard or preview"},
        {"indirect_quality", "best", "low, medium or high"},
        {"uv", "reuse", "uv must be auto, keep or unwrap"},
        {"sun", "30,45", "three numbers"},
        {"sun", "30,91,1", "elevation from -90 to 90"},
        {"lights", "lamps.json", "lights must be a list"},
        {"lights", "[7]", "entry 0: it must be an object"},
        {"lights", "[{\"type\": \"point\", \"intensity\": 1}]", "position is missing"},
        {"lights", "[{\"type\": \"directional\"}]", "intensity is missing"},
        {"lights", "[{\"type\": \"point\", \"colour\": [1, 1, 1]}]", "the nearest is \"color\""},
        {"lights", "[{\"type\": \"directional\", \"range\": 1}]", "its type has no range"},
        {"lights", "[{\"type\": \"directional\", \"intensity\": 1, \"color\": [255, 0, 0]}]", "from 0 to 1"},
        {"lights", "[{\"type\": \"directional\", \"intensity\": 1, \"direction\": [0, 0, 0]}]", "no length"},
        {"formats", "exr,gif", "formats must be a list of exr, png, rgbm, ktx2, dds and glb"},
        {"mip_levels", "0", "mip_levels must be a whole number from 1 to 6"},
        {"sky", "0,0", "sky must be three numbers"},
        {"sky", "0,0,0,", "sky must be three numbers"},
        {"sky", "1,-1,1", "from 0 to 1e+09"},
        {"sky_image", "", "sky_image must be none, or a name"},
    };
    const settings defaults = settings_defaults();
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        error err;
        settings s = defaults;
        assert_int_equal(settings_set_text(&s, cases[i][0], cases[i][1], &err), STATUS_USAGE);
        expect_text(err.message, cases[i][2]);
        expect_same(&s, &defaults);
    }
}

static void json_of_the_wrong_type_is_refused_whole(void **state)
{
    (void)state;
    static const char *const cases[] = {
        "[]",
        "null",
        "{\"padding\": \"2\"}",
        "{\"polish\": 0}",
        "{\"texel_size\": null}",
        "{\"sky\": 0}",
        "{\"padding\": 4, \"strict\": 3}",
    };
    const settings defaults = settings_defaults();
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        error err;
        settings s = defaults;
        assert_int_equal(set_json(&s, cases[i], &err), STATUS_USAGE);
        expect_same(&s, &defaults);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(defaults_list_every_setting_as_off),
        cmocka_unit_test(text_and_json_agree_and_round_trip),
        cmocka_unit_test(a_preview_changes_only_the_defaults_that_are_not_stated),
        cmocka_unit_test(refusals_name_the_cause_and_change_nothing),
        cmocka_unit_test(json_of_the_wrong_type_is_refused_whole),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
