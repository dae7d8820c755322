#include "tests/support/client.h"

#include "host/files.h"
#include "tests/support/model.h"
#include "tests/support/test.h"

#include <dirent.h>
#include <signal.h>
#include <unistd.h>

typedef struct {
    char home[PATH_MAX];
    short_text scratch;
} place;

int client_setup(void **state)
{
    char build[PATH_MAX];
    assert_non_null(realpath(program_path(".").text, build));
    setenv("BEAMBAKE_BUILD", build, 1);
    setenv("no_proxy", "*", 1);
    unsetenv("BEAMBAKE_SERVER");
    unsetenv("BEAMBAKE_TOKEN");
    unsetenv("BEAMBAKE_CA_FILE");
    setenv("BEAMBAKE_RETRY_SECONDS", "0", 1);
    unsetenv("BEAMBAKE_ISA");
    signal(SIGINT, SIG_DFL); /* A shell has its background jobs ignore it. */

    place *p = allocate(place, 1);
    *state = p;
    expect(p && getcwd(p->home, sizeof p->home), "cannot find the current folder");
    p->scratch = scratch_create();
    assert_int_equal(chdir(p->scratch.text), 0);
    model_save(model_floor_and_lamp(), "lamp.glb");
    return 0;
}

int client_teardown(void **state)
{
    place *p = *state;
    int result = chdir(p->home);
    scratch_remove(p->scratch.text);
    free(p);
    return result;
}

void expect_exit(int exit_status, const char *part, const char *const argv[])
{
    outcome o = process_run(argv);
    expect(o.exit_status == exit_status && (strstr(o.out, part) || strstr(o.err, part)),
           "wanted status %d and \"%s\", but got %d and:\n%s%s", exit_status, part, o.exit_status, o.out,
           o.err);
    outcome_free(&o);
}

json_t *expect_answer(int exit_status, const char *const argv[])
{
    outcome o = process_run(argv);
    json_t *answer = json_loads(o.out, 0, NULL);
    expect(o.exit_status == exit_status && answer, "exit %d: %s%s", o.exit_status, o.out, o.err);
    outcome_free(&o);
    return answer;
}

void expect_stopped_by(process *p, int signal_number)
{
    kill(p->pid, signal_number);
    outcome o = process_finish(p);
    assert_int_equal(o.exit_status, 128 + signal_number);
    outcome_free(&o);
}

void expect_listing(const char *folder, const char *names)
{
    struct dirent **entries;
    int count = scandir(folder, &entries, NULL, alphasort);
    expect(count >= 0, "cannot list %s", folder);
    short_text listing = {""};
    for (int i = 0; i < count; i++) {
        const char *name = entries[i]->d_name;
        if (strcmp(name, ".") != 0 && strcmp(name, "..") != 0)
            listing = format_text("%s%s%s", listing.text, *listing.text ? " " : "", name);
        free(entries[i]);
    }
    free(entries);
    assert_string_equal(listing.text, names);
}

void expect_same_result(const char *folder, const char *other)
{
    expect_listing(folder, RESULT_LISTING);
    expect_exit(0, "", ARGS("diff", "-r", "-x", "report.json", folder, other));
}

void write_text(const char *folder, const char *name, const char *text)
{
    error err;
    expect_ok(file_publish(folder, name, (span){(const uint8_t *)text, strlen(text)}, &err), &err);
}

void split_glb(const char *glb_path, const char *folder)
{
    enum { FILE_HEADER = 12, CHUNK_HEADER = 8, JSON_AT = FILE_HEADER + CHUNK_HEADER };
    error err;
    bytes glb = {0};
    expect_ok(file_read(glb_path, &glb, &err), &err);
    uint32_t json_size;
    memcpy(&json_size, glb.items + FILE_HEADER, sizeof json_size);
    size_t buffer_at = JSON_AT + json_size + CHUNK_HEADER;

    json_t *doc = json_loadb((const char *)glb.items + JSON_AT, json_size, 0, NULL);
    json_object_set_new(json_array_get(json_object_get(doc, "buffers"), 0), "uri",
                        json_string("split%20data.bin"));
    assert_int_equal(json_dump_file(doc, format_text("%s/split.gltf", folder).text, 0), 0);
    span buffer = {glb.items + buffer_at, glb.count - buffer_at};
    expect_ok(file_publish(folder, "split data.bin", buffer, &err), &err);
    json_decref(doc);
    array_free(&glb);
}
