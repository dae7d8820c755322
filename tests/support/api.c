#include "tests/support/api.h"

#include "host/files.h"
#include "tests/support/test.h"

#include <sys/stat.h>
#include <unistd.h>

void run_ok(const char *const argv[])
{
    outcome run = process_run(argv);
    expect(run.exit_status == 0, "%s exited with %d: %s%s", argv[0], run.exit_status, run.out, run.err);
    outcome_free(&run);
}

int api_setup(void **state)
{
    api *a = *state = allocate(api, 1);
    expect(a, "out of memory");
    a->scratch = scratch_create();
    a->data = api_file(a, "data");
    a->server = daemon_start(a->data.text, NULL);
    return 0;
}

static void forget_reply(api *a)
{
    outcome_free(&a->curl);
    json_decref(a->json);
    a->json = NULL;
}

int api_teardown(void **state)
{
    api *a = *state;
    if (a->server.process.pid) daemon_stop(&a->server);
    scratch_remove(a->scratch.text);
    forget_reply(a);
    free(a);
    return 0;
}

void api_restart(api *a, const char *const flags[])
{
    if (a->server.process.pid) daemon_stop(&a->server);
    a->server = daemon_start(a->data.text, flags);
}

short_text api_file(const api *a, const char *name) { return format_text("%s/%s", a->scratch.text, name); }

process api_begin(const api *a, const char *path, const char *const options[])
{
    short_text url = format_text("%s%s", a->server.url, path);
    const char *argv[32] = {"curl",         "-q", "-sSNg",       "--noproxy", "*",
                            "--path-as-is", "-D", "/dev/stderr", url.text};
    for (size_t count = 9; options && *options; count++) {
        expect(count + 1 < COUNT_OF(argv), "too many options");
        argv[count] = *options++;
    }
    return process_start(argv);
}

json_t *api_end(api *a, process *curl, int code)
{
    forget_reply(a);
    a->curl = process_finish(curl);
    a->headers = a->curl.err;
    a->body = a->curl.out;
    a->body_size = a->curl.out_size;
    expect(a->curl.exit_status == 0, "curl failed: %s", a->curl.err);
    expect(strstr(a->headers, format_text("HTTP/1.1 %d ", code).text), "not %d: %s%s", code, a->headers,
           a->body);
    a->json = json_loadb(a->body, a->body_size, 0, NULL);
    return a->json;
}

json_t *api_call(api *a, int code, const char *path, const char *const options[])
{
    process curl = api_begin(a, path, options);
    return api_end(a, &curl, code);
}

void api_refused(api *a, int code, const char *cause, const char *path, const char *const options[])
{
    json_t *problem = api_call(a, code, path, options);
    assert_string_equal(api_header(a, "Content-Type").text, "application/problem+json");
    assert_int_equal(json_integer_value(json_object_get(problem, "status")), code);
    expect_text(text_member(problem, "detail"), cause);
}

short_text api_header(const api *a, const char *name)
{
    const char *line = strcasestr(a->headers, format_text("\n%s: ", name).text);
    const char *value = line ? line + strlen(name) + strlen("\n: ") : "";
    return format_text("%.*s", (int)strcspn(value, "\r"), value);
}

const char *text_member(const json_t *object, const char *name)
{
    const char *text = json_string_value(json_object_get(object, name));
    expect(text, "there is no string \"%s\"", name);
    return text;
}

short_text api_upload(api *a, model *m, const char *name)
{
    short_text file = api_file(a, name);
    model_save(m, file.text);
    api_call(a, 201, "/v1/scenes", ARGS("--data-binary", format_text("@%s", file.text).text));
    return format_text("%s", text_member(a->json, "id"));
}

short_text api_submit(api *a, const char *scene_id, const char *fields)
{
    short_text body =
        format_text("{\"scene\": \"%s\", \"settings\": {\"texel_size\": 0.1}%s}", scene_id, fields);
    api_call(a, 202, "/v1/jobs", ARGS("-d", body.text));
    return api_header(a, "Location");
}

short_text api_submit_anew(api *a, const char *scene_id, const char *fields)
{
    static int count;
    short_text body =
        format_text("{\"scene\": \"%s\", \"settings\": {\"texel_size\": 0.1, \"sun_angle\": %g}%s}", scene_id,
                    ++count / 16.0, fields);
    api_call(a, 202, "/v1/jobs", ARGS("-d", body.text));
    return api_header(a, "Location");
}

json_t *api_await(api *a, const char *job, const char *state)
{
    api_call(a, 200, format_text("%s?wait=100", job).text, NULL);
    expect(strcmp(text_member(a->json, "state"), state) == 0, "not %s: %s", state, a->body);
    return a->json;
}

void api_await_text(api *a, const char *path, const char *part)
{
    for (int tries = 0; api_call(a, 200, path, NULL), !strstr(a->body, part); tries++) {
        expect(tries < 2000, "%s never said %s: %s", path, part, a->body);
        usleep(40 * 1000);
    }
}

void api_hold_scene(const api *a, const char *scene_id)
{
    short_text stored = format_text("%s/scenes/%s", a->data.text, scene_id);
    assert_int_equal(rename(stored.text, api_file(a, scene_id).text), 0);
    assert_int_equal(mkfifo(stored.text, 0600), 0);
}

void api_release_scene(const api *a, const char *scene_id, bool feed)
{
    short_text stored = format_text("%s/scenes/%s", a->data.text, scene_id);
    FILE *pipe = feed ? fopen(stored.text, "we") : NULL; /* waits for the bake to open its end */
    assert_int_equal(rename(api_file(a, scene_id).text, stored.text), 0);
    if (!feed) return;
    bytes content = {0};
    error err;
    expect_ok(file_read(stored.text, &content, &err), &err);
    expect(pipe && fwrite(content.items, 1, content.count, pipe) == content.count, "cannot feed the bake");
    fclose(pipe);
    array_free(&content);
}

pid_t api_await_child(const api *a, const char *job)
{
    short_text mark = format_text("job=%s pid=", strrchr(job, '/') + 1);
    char *log = process_await(&a->server.process, a->server.process.err, mark.text);
    pid_t pid = (pid_t)strtol(strstr(log, mark.text) + strlen(mark.text), NULL, 10);
    free(log);
    expect(pid > 1, "the log names no process");
    return pid;
}

short_text api_result_folder(const api *a, const char *job)
{
    short_text mark = format_text("job=%s pid=", strrchr(job, '/') + 1);
    char *log = process_await(&a->server.process, a->server.process.err, mark.text);
    const char *bake = strstr(strstr(log, mark.text), " bake=");
    expect(bake, "the log names no bake");
    short_text folder = format_text("%s/results/%.32s", a->data.text, bake + strlen(" bake="));
    free(log);
    return folder;
}
