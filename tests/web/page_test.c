/* The web page: its routes with curl, and then the page itself in Chromium, which scenarios.js drives. */
#include "tests/support/api.h"
#include "tests/support/test.h"
#include "tests/web/scenarios.h"

#include <sys/stat.h>

static void serves_the_page(void **state)
{
    api *a = *state;
    api_call(a, 200, "/", NULL);
    expect_text(api_header(a, "Content-Type").text, "text/html");
    expect_text(a->body, "<title>beambake</title>");
    api_call(a, 200, "/web/three/build/three.module.js", NULL);
    expect_text(api_header(a, "Content-Type").text, "text/javascript");
    api_refused(a, 404, "no file \"absent.js\"", "/web/absent.js", NULL);
}

static void serves_only_its_own_folder(void **state)
{
    api *a = *state;
    short_text web = api_file(a, "web");
    assert_int_equal(mkdir(web.text, 0700), 0);
    assert_int_equal(mkdir(api_file(a, "web/folder.js").text, 0700), 0);
    run_ok(ARGS("touch", api_file(a, "outside.js").text, api_file(a, "web/inside.js").text,
                api_file(a, "web/notes.txt").text));
    api_restart(a, ARGS("--web", web.text));

    api_call(a, 200, "/web/inside.js", NULL);
    api_refused(a, 404, "--web", "/", NULL);
    static const char *const refused[] = {"/web/../outside.js", "/web/%2e%2e%2foutside.js", "/web/notes.txt",
                                          "/web/folder.js/../../outside.js", "/web/folder.js"};
    for (size_t i = 0; i < COUNT_OF(refused); i++)
        api_refused(a, 404, "no file", refused[i], ARGS("--path-as-is"));
}

static void lists_the_settings_with_a_jobs_defaults(void **state)
{
    api *a = *state;
    short_text scene_id = api_upload(a, model_floor_and_lamp(), "floor.glb");
    api_call(a, 202, "/v1/jobs", ARGS("-d", format_text("{\"scene\": \"%s\"}", scene_id.text).text));
    json_t *defaults = json_incref(json_object_get(a->json, "settings"));
    json_t *list = json_object_get(api_call(a, 200, "/v1/settings", NULL), "settings");
    expect_text(a->body, "\"texel_size\"");
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *row = json_array_get(list, i);
        const char *name = text_member(row, "name");
        expect(json_equal(json_object_get(row, "default"), json_object_get(defaults, name)), "%s", name);
        expect(*text_member(row, "help"), "%s has no help", name);
    }
    json_decref(defaults);
}

static void works_in_a_browser(void **state)
{
    (void)state;
    scenarios_run("^" UNDRAWN_SCENARIOS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        API_TEST(serves_the_page),
        API_TEST(serves_only_its_own_folder),
        API_TEST(lists_the_settings_with_a_jobs_defaults),
        cmocka_unit_test(works_in_a_browser),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
