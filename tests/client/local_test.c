/* beambake without a server: its flags, its output, and the care that it takes of folders. */
#include "core/build_id.h"
#include "tests/support/client.h"
#include "tests/support/model.h"
#include "tests/support/test.h"

#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#define BAKE(...) CLIENT("bake", "lamp.glb", "--texel-size", "0.25", "-o", __VA_ARGS__)

static void help_and_version(void **state)
{
    (void)state;
    expect_exit(0, "--texel-size=METRES", CLIENT("--help"));
    expect_exit(0, "fetch   JOB", CLIENT("bake", "--help"));
    expect_exit(0, bake_build_id(), CLIENT("--version"));
}

/* The other zlib is a library that is loaded first, and has only the function that tells its version. */
static void another_version_of_a_library_gives_another_id(void **state)
{
    (void)state;
    write_text(".", "other.c", "const char *zlibVersion(void) { return \"1.99\"; }");
    expect_exit(0, "", ARGS("cc", "-shared", "-fPIC", "other.c", "-o", "other.so"));
    outcome o = process_run(ARGS("env", "LD_PRELOAD=./other.so", "ASAN_OPTIONS=verify_asan_link_order=0",
                                 program_path("beambake").text, "--version", "--json"));
    expect_text(o.out, "\"zlib\": \"1.99\"");
    assert_null(strstr(o.out, bake_build_id()));
    outcome_free(&o);
}

static void usage_errors_name_the_cause(void **state)
{
    (void)state;
    expect_exit(2, "no command", CLIENT("--json"));
    expect_exit(2, "the nearest is bake", CLIENT("bkae"));
    expect_exit(2, "bake needs a SCENE", CLIENT("bake", "-o", "out"));
    expect_exit(2, "-o DIR", CLIENT("bake", "lamp.glb"));
    expect_exit(2, "does not expect \"more\"", CLIENT("inspect", "lamp.glb", "more"));
    expect_exit(2, "--watch takes one scene", BAKE("out", "more.glb", "--watch"));
    expect_exit(2, "the nearest is --texel-size", BAKE("out", "--texel_size=1"));
    expect_exit(2, "the nearest is --threads", BAKE("out", "--thread", "1"));
    expect_exit(2, "unknown option --samples\n", BAKE("out", "--samples", "1"));
    expect_exit(2, "unknown command \"export\"\n", CLIENT("export"));
    expect_exit(2, "--padding: missing argument", BAKE("out", "--padding"));
    expect_exit(2, "from 0 to 64", BAKE("out", "--padding", "-1"));
    expect_exit(2, "from 1 to 1024", BAKE("out", "--threads", "2x"));
    expect_exit(2, "status does not take --padding", CLIENT("status", "1", "--padding", "1"));
    expect_exit(2, "jobs needs a server", CLIENT("jobs"));
    expect_exit(2, "--state must be queued", CLIENT("jobs", "--state", "finished"));

    expect_exit(2, "inspect does not take --output", CLIENT("inspect", "lamp.glb", "-o", "out"));
    expect_exit(2, "render does not take --padding", CLIENT("render", "out", "--padding", "1"));
    expect_exit(2, "sky must be three numbers", BAKE("out", "--sky", "1,1"));
    expect_listing(".", "lamp.glb");
}

static void bakes_the_same_on_any_number_of_threads(void **state)
{
    (void)state;
    expect_exit(0, "100% done",
                BAKE("one", "--threads", "1", "--quality", "standard", "--bounces", "2", "--polish"));
    expect_exit(0, "seven: 1 light on 1 page of 0.25 m texels", BAKE("seven", "--threads", "7"));
    expect_same_result("one", "seven");
    expect_listing(".", "lamp.glb one seven");
}

static void quiet_json_is_all_that_is_printed(void **state)
{
    (void)state;
    outcome o = process_run(BAKE("out", "--quiet", "--json", "--threads", "2"));
    assert_int_equal(o.exit_status, 0);
    assert_string_equal(o.err, "");
    json_t *answer = json_loads(o.out, 0, NULL);
    int threads = 0;
    assert_int_equal(json_unpack(answer, "{sn, s[{}], s{si}}", "job", "pages", "report", "threads", &threads),
                     0);
    assert_int_equal(threads, 2);
    json_decref(answer);
    outcome_free(&o);
}

static void reads_files_beside_a_gltf(void **state)
{
    (void)state;
    mkdir("level", 0777);
    split_glb("lamp.glb", "level");
    expect_exit(0, "1 light", CLIENT("bake", "level/split.gltf", "-o", "out"));
    unlink("level/split data.bin");
    expect_exit(3, "split data.bin", CLIENT("bake", "level/split.gltf", "-o", "out"));
}

static void a_failed_bake_changes_nothing(void **state)
{
    (void)state;
    write_text(".", "bad.glb", "not a scene");
    expect_exit(0, "", BAKE("out"));
    expect_exit(3, "beambake: ", CLIENT("bake", "bad.glb", "-o", "out"));
    expect_exit(3, "cannot read gone?[0m.glb", CLIENT("bake", "gone\033[0m.glb", "-o", "new/parent/out"));
    expect_listing(".", "bad.glb lamp.glb out");
    expect_listing("out", RESULT_LISTING);
}

static void replaces_an_empty_folder_or_an_earlier_result(void **state)
{
    (void)state;
    mkdir("out", 0700);
    expect_exit(0, "", BAKE("out", "--texel-size", "0.05", "--page-size", "64"));
    assert_int_equal(access("out/lightmap-1.exr", F_OK), 0);
    expect_exit(0, "", BAKE("out/"));
    expect_exit(0, "", BAKE("fresh"));
    expect_same_result("out", "fresh");
    expect_listing(".", "fresh lamp.glb out");

    struct stat info;
    assert_int_equal(stat("out", &info), 0);
    assert_int_equal(info.st_mode & 0777, 0700);
}

static void never_destroys_what_is_not_a_result(void **state)
{
    (void)state;
    expect_exit(0, "", BAKE("out"));
    write_text("out", "notes.txt", "mine");
    expect_exit(2, "it holds notes.txt", BAKE("out"));
    expect_listing("out", "lightmap-0.exr manifest.json notes.txt report.json scene.glb");

    mkdir("mine", 0777);
    write_text("mine", "scene.glb", "my only copy");
    write_text("mine", "manifest.json", "{\"name\": \"my app\"}");
    expect_exit(2, "not part of an earlier result", BAKE("mine"));
    expect_exit(2, "Not a directory", BAKE("lamp.glb"));
    expect_exit(2, "Not a directory", BAKE("lamp.glb/out"));

    mkdir("empty", 0777);
    expect_exit(2, "the current folder",
                ARGS("env", "-C", "empty", program_path("beambake").text, "bake", "../lamp.glb", "-o", "."));
    expect_listing(".", "empty lamp.glb mine out");
}

static void a_result_of_a_newer_format_is_refused_and_left_alone(void **state)
{
    (void)state;
    assert_int_equal(mkdir("new", 0777), 0);
    write_text("new", "manifest.json", "{\"format\": 2}");
    expect_exit(2, "has format 2", CLIENT("bake", "lamp.glb", "-o", "new"));
    expect_exit(2, "has format 2", CLIENT("render", "new", "-o", "view.png"));
    expect_exit(2, "has format 2", CLIENT("diff", "new", "new"));
    expect_listing("new", "manifest.json");
}

static void follows_links_and_makes_parents(void **state)
{
    (void)state;
    expect_exit(0, "", BAKE("a/b/./out//"));
    assert_int_equal(symlink("a/b/out", "link"), 0);
    assert_int_equal(symlink("../not/yet", "a/dangling"), 0);
    assert_int_equal(symlink("circle", "circle"), 0);
    expect_exit(0, "", BAKE("link"));
    expect_exit(0, "", BAKE("a/dangling/"));
    expect_exit(2, "symbolic links", BAKE("circle"));
    expect_same_result("a/b/out", "not/yet");
    expect_exit(0, "", ARGS("test", "-L", "link", "-a", "-L", "a/dangling"));
    expect_listing("a/b", "out");
    expect_listing(".", "a circle lamp.glb link not");
}

static void ctrl_c_leaves_no_litter(void **state)
{
    (void)state;
    model_save(model_many_lights(24), "hall.glb");
    process p = process_start(CLIENT("bake", "hall.glb", "-o", "new/out", "--threads", "2"));
    free(process_await(&p, p.err, "direct"));
    expect_stopped_by(&p, SIGINT);
    expect_listing(".", "hall.glb lamp.glb");
}

static void the_summary_names_the_sky(void **state)
{
    (void)state;
    model *m = model_new();
    model_place(m, model_mesh(m), (pose){0});
    model_floor(m, XYZ(0, 0, 0), 1, 1);
    model_save(m, "floor.glb");
    write_text(".", "sky.hdr", "#?RADIANCE\n\n-Y 1 +X 1\n\x80\x80\x80\x82");
    expect_exit(0, "out: a sky on 1 page", CLIENT("bake", "floor.glb", "-o", "out", "--sky-image=sky.hdr"));
    expect_exit(0, "out: 1 light and a sky on 1 page", BAKE("out", "--sky=1,1,1"));
}

#define IN_ONE_GB(...)                                                                                       \
    ARGS("prlimit", "--as=1000000000", program_path("beambake").text, "--threads=1", __VA_ARGS__)

static void a_file_too_large_for_memory_is_not_called_bad(void **state)
{
    (void)state;
#ifdef __SANITIZE_ADDRESS__
    skip(); /* the sanitizer cannot start in so little address space */
#endif
    mkdir("level", 0777);
    split_glb("lamp.glb", "level");
    write_text(".", "huge", "{");
    write_text("level", "manifest.json", "{");
    static const char *const grown[] = {"huge", "level/split data.bin", "level/manifest.json"};
    for (size_t i = 0; i < COUNT_OF(grown); i++) assert_int_equal(truncate(grown[i], 2000000000), 0);

    expect_exit(4, "(--max-json-mb)", IN_ONE_GB("inspect", "huge"));
    expect_exit(1, "out of memory", IN_ONE_GB("inspect", "huge", "--max-json-mb=4096"));
    expect_exit(1, "out of memory", IN_ONE_GB("inspect", "level/split.gltf"));
    expect_exit(1, "out of memory", IN_ONE_GB("inspect", "lamp.glb", "--sky-image=huge"));
    expect_exit(1, "out of memory", IN_ONE_GB("inspect", "lamp.glb", "--settings=huge"));
    expect_exit(1, "out of memory", IN_ONE_GB("bake", "lamp.glb", "-o", "out", "--token-file=huge"));
    expect_exit(1, "out of memory", IN_ONE_GB("render", "level", "-o", "out.png"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        client_test(help_and_version),
        client_test(another_version_of_a_library_gives_another_id),
        client_test(usage_errors_name_the_cause),
        client_test(bakes_the_same_on_any_number_of_threads),
        client_test(quiet_json_is_all_that_is_printed),
        client_test(reads_files_beside_a_gltf),
        client_test(a_failed_bake_changes_nothing),
        client_test(replaces_an_empty_folder_or_an_earlier_result),
        client_test(never_destroys_what_is_not_a_result),
        client_test(a_result_of_a_newer_format_is_refused_and_left_alone),
        client_test(follows_links_and_makes_parents),
        client_test(ctrl_c_leaves_no_litter),
        client_test(the_summary_names_the_sky),
        client_test(a_file_too_large_for_memory_is_not_called_bad),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
