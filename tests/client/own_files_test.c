/* A bake never costs a user's file in its result folder. */
#include "tests/support/client.h"
#include "tests/support/daemon.h"
#include "tests/support/model.h"
#include "tests/support/test.h"

#include <signal.h>
#include <sys/stat.h>

#define BAKE(scene, ...) CLIENT("bake", scene, "--texel-size=0.5", "--bounces=0", "-o", __VA_ARGS__)

static void shell(const char *script) { expect_exit(0, "", ARGS("sh", "-ec", script)); }

/* The refusal comes before any progress, and leaves the folder as it was. */
static void expect_refusal(const char *cause, const char *const argv[])
{
    shell("rm -rf before; cp -a out before");
    outcome o = process_run(argv);
    expect(o.exit_status == 2 && strstr(o.err, cause) && !strchr(o.err, '%'), "%d: %s", o.exit_status, o.err);
    outcome_free(&o);
    shell("diff -r before out");
}

static void a_changed_file_is_not_replaced(void **state)
{
    (void)state;
    static const char *const changes[][2] = {
        {"cp -p lamp.glb out/scene.glb", "its scene.glb has changed"},
        {"printf X | dd of=out/scene.glb bs=1 seek=99 conv=notrunc", "its scene.glb has changed"},
        {"printf X >>out/lightmap-0.exr", "its lightmap-0.exr has changed"},
        {"sed -i '1a \"mine\": 1,' out/manifest.json", "its manifest.json has changed"},
        {"sed -i '1a \"mine\": 1,' out/report.json", "its report.json has changed"},
        {"echo notes >out/report.json", "its report.json has changed"},
        {"ln -sf ../lamp.glb out/scene.glb", "it holds scene.glb"},
    };
    expect_exit(0, "", BAKE("lamp.glb", "baked"));
    for (size_t i = 0; i < COUNT_OF(changes); i++) {
        shell(format_text("rm -rf out; cp -r baked out; %s", changes[i][0]).text);
        expect_refusal(changes[i][1], BAKE("lamp.glb", "out"));
    }
    expect_refusal("it holds scene.glb", BAKE("lamp.glb", "out", "--watch"));

    shell("rm out/scene.glb; sed -i 's/$/\\r/' out/*.json");
    expect_exit(0, "", BAKE("lamp.glb", "out"));
    expect_same_result("out", "baked");
}

static void a_download_takes_the_same_care(void **state)
{
    (void)state;
    test_daemon server = daemon_start("data", ARGS("--threads", "1"));
    setenv("BEAMBAKE_SERVER", server.url, 1);
    outcome id = process_run(CLIENT("submit", "lamp.glb", "--texel-size=0.5", "--bounces=0"));
    id.out[strcspn(id.out, "\n")] = '\0';
    for (int again = 0; again < 2; again++) expect_exit(0, "", CLIENT("fetch", id.out, "-o", "out"));
    expect_refusal("would replace out/scene.glb", BAKE("out/scene.glb", "out"));
    shell("cp lamp.glb out/scene.glb");
    expect_refusal("its scene.glb has changed", CLIENT("fetch", id.out, "-o", "out"));
    expect_refusal("its scene.glb has changed", BAKE("lamp.glb", "out"));

    /* The server's own folder, like its archive, has no record of hashes. */
    shell("rm -r out; cp -r data/results/* out; cp -r out other");
    expect_exit(0, "", BAKE("lamp.glb", "other"));
    shell("until [ $(stat -c %Z out/scene.glb) -gt $(($(stat -c %Z out/manifest.json) + 2)) ]; do"
          " sleep 0.2; cp -p lamp.glb out/scene.glb; done");
    expect_refusal("its scene.glb has changed", BAKE("lamp.glb", "out"));
    outcome_free(&id);
    daemon_stop(&server);
}

static void an_input_is_not_replaced(void **state)
{
    (void)state;
    expect_exit(0, "", BAKE("lamp.glb", "out", "--formats=png"));
    shell("ln -s out/scene.glb link.glb");
    model *m = model_floor_and_lamp();
    json_object_set_new(model_json(m), "images", json_pack("[{ss}]", "uri", "OUT/lightmap-0.png"));
    model_save(m, "textured.glb");

    expect_refusal("would replace out/scene.glb", BAKE("out/scene.glb", "out"));
    expect_refusal("would replace link.glb", BAKE("link.glb", "./out/"));
    expect_refusal("would replace out/lightmap-0.png", BAKE("textured.glb", "out"));
    expect_refusal("would replace out/lightmap-0.exr",
                   BAKE("lamp.glb", "out", "--sky-image=out/lightmap-0.exr"));
    expect_refusal("would replace new/cache", BAKE("lamp.glb", "new", "--cache=new/cache"));

    /* One scene's result would replace another scene. */
    shell("mkdir all; mv out all/lamp");
    expect_exit(2, "would replace all/lamp/scene.glb", BAKE("lamp.glb", "all", "all/lamp/scene.glb"));
    shell("diff -r before all/lamp; test -s all/scene/scene.glb");
}

static void a_desktops_files_block_nothing_and_stay(void **state)
{
    (void)state;
    shell("mkdir -p out/@eaDir; cd out; touch .DS_Store Thumbs.db Desktop.ini ._scene.glb @eaDir/picture");
    for (int again = 0; again < 2; again++) expect_exit(0, "", BAKE("lamp.glb", "out"));
    expect_listing("out", ".DS_Store ._scene.glb @eaDir Desktop.ini Thumbs.db " RESULT_LISTING);
    expect_listing("out/@eaDir", "picture");
    expect_listing(".", "lamp.glb out");
}

/* The scene is a pipe, which opens for the script only once the folder has been checked. */
static void bake_during(const char *script, const char *server_url)
{
    process p = process_start(BAKE("pipe.glb", "out", "--server", server_url));
    shell(format_text("exec 3>pipe.glb; %s; cat lamp.glb >&3", script).text);
    outcome o = process_finish(&p);
    expect(o.exit_status == 0, "%s", o.err);
    expect_text(o.err, "out/scene.glb was saved during the bake, and is now kept-1-scene.glb");
    outcome_free(&o);
}

static void files_that_appear_during_a_bake_stay(void **state)
{
    (void)state;
    test_daemon server = daemon_start("data", ARGS("--threads", "1"));
    assert_int_equal(mkfifo("pipe.glb", 0600), 0);
    expect_exit(0, "", BAKE("lamp.glb", "fresh"));
    const char *const places[] = {"", server.url}, *const starts[] = {"cp -r fresh out", "true"};
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        shell(starts[i]);
        bake_during("mkdir -p out/more; echo a >out/more/notes; echo b >out/scene.glb", places[i]);
        shell("test $(cat out/more/notes)$(cat out/kept-1-scene.glb) = ab; rm -r out/more "
              "out/kept-1-scene.glb");
        expect_same_result("out", "fresh");
        shell("rm -r out");
    }
    daemon_stop(&server);
    expect_listing(".", "data fresh lamp.glb pipe.glb");
}

static void watching_waits_until_a_changed_file_is_moved(void **state)
{
    (void)state;
    process watch = process_start(BAKE("lamp.glb", "out", "--watch"));
    free(process_await(&watch, watch.err, "Watching"));
    shell("echo mine >out/scene.glb; touch lamp.glb");
    free(process_await(&watch, watch.err, "its scene.glb has changed"));
    shell("mv out/scene.glb mine; grep mine mine; touch lamp.glb");
    free(process_await(&watch, watch.out, " s\nout: 1 light"));
    expect_listing("out", RESULT_LISTING);
    expect_stopped_by(&watch, SIGTERM);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        client_test(a_changed_file_is_not_replaced),
        client_test(a_download_takes_the_same_care),
        client_test(an_input_is_not_replaced),
        client_test(a_desktops_files_block_nothing_and_stay),
        client_test(files_that_appear_during_a_bake_stay),
        client_test(watching_waits_until_a_changed_file_is_moved),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
