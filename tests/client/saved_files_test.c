/* Scenes, settings and lights, saved as people and Windows save them. */
#include "core/base/array.h"
#include "tests/support/client.h"
#include "tests/support/daemon.h"
#include "tests/support/test.h"

#define LIGHTS "[{\"type\": \"spot\", \"intensity\": 30, \"position\": [1, 2, 0.1]}]"
#define SETTINGS "{\r\n\t\"texel_size\": 0.2,\r\n\t\"bounces\": 0.0,\r\n\t\"sun\": [10, 20.0, 30],\r\n"

static void shell(const char *command) { expect_exit(0, "", ARGS("bash", "-ec", command)); }

static void bake_plainly(void)
{
    write_text(".", "lights.json", LIGHTS);
    expect_exit(0, "3 lights",
                CLIENT("bake", "lamp.glb", "-o", "plain", "--texel-size=0.2", "--bounces=0", "--sun=10,20,30",
                       "--lights=lights.json"));
}

static void a_settings_file_equals_its_flags(void **state)
{
    (void)state;
    bake_plainly();
    shell("mkdir -p 'Mes réglages/lumière'");
    write_text("Mes réglages/lumière", "A.JSON", "\xEF\xBB\xBF{\"lights\": " LIGHTS "}\r\n");
    write_text("Mes réglages", "BOM.JSON",
               "\xEF\xBB\xBF" SETTINGS "\t\"lights\": \"lumière\\\\A.JSON\"\r\n}\r\n");
    shell("cd Mes*; for order in LE BE; do iconv -f UTF-8 -t UTF-16$order BOM.JSON >$order.JSON; done");
    static const char *const files[] = {"Mes réglages/BOM.JSON", "Mes réglages/LE.JSON",
                                        "Mes réglages/BE.JSON"};
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        expect_exit(0, "", CLIENT("bake", "lamp.glb", "-o", "out", "--settings", files[i]));
        expect_same_result("plain", "out");
    }
    expect_exit(0, "0.5 m texels",
                CLIENT("bake", "lamp.glb", "-o", "out", "--texel-size=0.5", "--settings", files[0]));
}

static void added_lights_travel_with_a_job(void **state)
{
    (void)state;
    bake_plainly();
    write_text(".", "all.json", SETTINGS "\"lights\": " LIGHTS "}");
    test_daemon server = daemon_start("data", ARGS("--threads", "1"));
    expect_exit(0, "",
                CLIENT("bake", "lamp.glb", "-o", "out", "--settings=all.json", "--server", server.url));
    expect_same_result("plain", "out");
    daemon_stop(&server);
}

static void faults_in_a_settings_file_are_named(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"", "s.json: it is empty"},
        {"{\r\n\"bounces\": 1,\r\n}", "s.json: its JSON fails at line 3"},
        {"{\"camera\": \"Cam\xE9ra\"}", "save it as UTF-8"},
        {"{\"texel-size\": 1}", "s.json: unknown setting \"texel-size\"; the nearest is \"texel_size\""},
        {"{\"lights\": \"gone.json\"}", "gone.json"},
        {"{\"texel_size\": \"0.1\"}", "to 1000, not the text \"0.1\""},
        {"[]", "must be a JSON object"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        write_text(".", "s.json", cases[i][0]);
        expect_exit(2, cases[i][1], CLIENT("bake", "lamp.glb", "-o", "out", "--settings=s.json"));
    }
}

static void a_scene_saved_on_windows_gives_the_same_lightmap(void **state)
{
    (void)state;
    split_glb("lamp.glb", ".");
    shell(
        "mkdir -p 'Ma scène/données'; mv ./*.bin 'Ma scène/données/LE SOL.BIN'\n"
        "{ printf '\\xEF\\xBB\\xBF'; sed -E 's/\"uri\": ?\"[^\"]*\"/\"uri\":\"données\\\\\\\\LE%20SOL.BIN\"/;"
        " s/(\"[a-zA-Z]+\": ?[0-9]+)([,}])/\\1.0\\2/g; s/,/,\\r\\n/g' split.gltf; } >'Ma scène/SOL.GLTF'\n"
        "grep -q 'count\": *6.0' Ma*/SOL.GLTF; iconv -f UTF-8 -t UTF-16LE Ma*/SOL.GLTF >wide.gltf");
    expect_exit(0, "", CLIENT("bake", "lamp.glb", "-o", "plain", "--texel-size=0.2", "--bounces=0"));
    expect_exit(0, "", CLIENT("bake", "Ma scène/SOL.GLTF", "-o", "out", "--texel-size=0.2", "--bounces=0"));
    shell("cmp plain/lightmap-0.exr out/lightmap-0.exr");

    /* As a Mac spells the accent, and in a case that only Windows and a Mac overlook. */
    shell("cd Ma*; mv données $'Donne\\xCC\\x81es'; cd Don*; mv *.BIN 'Le Sol.bin'");
    expect_exit(0, "", CLIENT("bake", "Ma scène/SOL.GLTF", "-o", "mac", "--texel-size=0.2", "--bounces=0"));
    expect_same_result("out", "mac");
    shell("cd Ma*/Don*; cp *.bin 'le sol.bin'");
    expect_exit(3, "LE SOL.BIN: No such file", CLIENT("inspect", "Ma scène/SOL.GLTF"));
    expect_exit(3, "must be UTF-8", CLIENT("bake", "wide.gltf", "-o", "out"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        client_test(a_settings_file_equals_its_flags),
        client_test(added_lights_travel_with_a_job),
        client_test(faults_in_a_settings_file_are_named),
        client_test(a_scene_saved_on_windows_gives_the_same_lightmap),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
