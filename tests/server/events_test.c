/* Server-sent events. */
#include "host/files.h"
#include "tests/support/api.h"
#include "tests/support/test.h"

#include <glob.h>
#include <sys/stat.h>

/* Checks what holds for every stream, and returns its story: each state, "warning" and "page", in order. */
static short_text read_stream(const char *stream, long *last_id)
{
    short_text story = {""};
    double progress = 0;
    *last_id = 0;
    for (const char *frame = stream, *end; (end = strstr(frame, "\n\n")); frame = end + 2) {
        if (*frame == ':') continue;
        char id[24], type[16];
        int data_at = 0;
        expect(sscanf(frame, "id: %23s\nevent: %15s\ndata: %n", id, type, &data_at) == 2 && data_at, "%s",
               frame);
        assert_true(strtol(id, NULL, 10) > *last_id);
        *last_id = strtol(id, NULL, 10);

        json_t *data = json_loadb(frame + data_at, end - frame - data_at, 0, NULL);
        expect(data, "not JSON: %s", frame);
        json_t *fraction = json_object_get(data, "progress");
        if (fraction) {
            assert_true(json_number_value(fraction) >= progress);
            progress = json_number_value(fraction);
        }
        const char *word = strcmp(type, "state") == 0 ? text_member(data, "state") : type;
        if (strcmp(type, "progress") != 0) story = format_text("%s%s ", story.text, word);
        json_decref(data);
    }
    return story;
}

static void expect_story(const api *a, const char *story)
{
    long last_id;
    assert_string_equal(read_stream(a->body, &last_id).text, story);
}

static short_text events_of(const char *job) { return format_text("%s/events", job); }

static void a_stream_can_be_followed_resumed_and_replayed(void **state)
{
    api *a = *state;
    model *unlit = model_new();
    int mesh = model_mesh(unlit);
    model_floor(unlit, XYZ(0, 0, 0), 4, 4);
    model_place(unlit, mesh, (pose){0});
    short_text scene_id = api_upload(a, unlit, "scene.glb");
    api_hold_scene(a, scene_id.text);
    short_text job = api_submit(a, scene_id.text, ""), events = events_of(job.text);

    process follower = api_begin(a, events.text, NULL);
    free(process_await(&follower, follower.out, "\"state\":\"running\""));
    process resumer = api_begin(a, events.text, ARGS("-H", "Last-Event-ID: 2"));
    free(process_await(&resumer, resumer.out, ": heartbeat\n\n"));
    api_release_scene(a, scene_id.text, true);

    api_end(a, &resumer, 200);
    expect_story(a, "warning page done ");
    api_end(a, &follower, 200);
    assert_string_equal(api_header(a, "Content-Type").text, "text/event-stream");
    expect_text(a->body, "event: progress\ndata: {\"stage\":\"");
    long last_id;
    assert_string_equal(read_stream(a->body, &last_id).text, "queued running warning page done ");

    api_restart(a, NULL);
    api_call(a, 200, events.text, NULL);
    expect_story(a, "queued running warning page done ");
    api_call(a, 200, events.text, ARGS("-H", format_text("Last-Event-ID: %ld", last_id - 1).text));
    expect_story(a, "done ");
    api_call(a, 204, events.text, ARGS("-H", format_text("Last-Event-ID: %ld", last_id).text));
    api_call(a, 200, events.text, ARGS("-H", "Last-Event-ID: 999999"));
    expect_story(a, "queued running warning page done ");
    json_t *warnings = json_object_get(api_await(a, job.text, "done"), "warnings");
    assert_string_equal(text_member(json_array_get(warnings, 0), "code"), "no_lights");
}

static void a_page_can_be_fetched_while_its_job_runs(void **state)
{
    api *a = *state;
    short_text scene_id = api_upload(a, model_floor_and_lamp(), "scene.glb");
    api_hold_scene(a, scene_id.text);
    short_text job = api_submit(a, scene_id.text, "");
    api_await_child(a, job.text);
    /* The bake will stop at this pipe, which stands where it writes the file that follows the pages. */
    glob_t own;
    assert_int_equal(glob(format_text("%s/beambake-work/*", a->data.text).text, 0, NULL, &own), 0);
    short_text output = format_text("%s/output", own.gl_pathv[0]);
    globfree(&own);
    assert_true(folder_make(output.text));
    assert_int_equal(mkfifo(format_text("%s/.scene.glb.part", output.text).text, 0600), 0);
    api_release_scene(a, scene_id.text, true);

    short_text page = format_text("%s/files/lightmap-0.exr", job.text);
    process follower = api_begin(a, events_of(job.text).text, NULL);
    free(process_await(&follower, follower.out, format_text("\"url\":\"%s\"", page.text).text));
    api_call(a, 200, page.text, NULL);
    assert_true(a->body_size > 0);
    api_refused(a, 404, "running", format_text("%s/files/.scene.glb.part", job.text).text, NULL);
    api_refused(a, 409, "running", format_text("%s/result.tar.gz", job.text).text, NULL);

    api_call(a, 200, format_text("%s/cancel", job.text).text, ARGS("-X", "POST"));
    api_end(a, &follower, 200);
    expect_story(a, "queued running page cancelled ");
    api_refused(a, 404, "cancelled", page.text, NULL);
    api_call(a, 200, events_of(job.text).text, NULL);
    expect_story(a, "queued running cancelled ");
}

static void streams_end_when_their_job_is_deleted_or_the_server_stops(void **state)
{
    api *a = *state;
    short_text scene_id = api_upload(a, model_floor_and_lamp(), "scene.glb");
    api_hold_scene(a, scene_id.text);
    short_text jobs[] = {api_submit(a, scene_id.text, ""), api_submit(a, scene_id.text, "")};
    process followers[COUNT_OF(jobs)];
    for (size_t i = 0; i < COUNT_OF(jobs); i++) {
        followers[i] = api_begin(a, events_of(jobs[i].text).text, NULL);
        free(process_await(&followers[i], followers[i].out, "queued"));
    }
    api_call(a, 204, jobs[1].text, ARGS("-X", "DELETE"));
    api_end(a, &followers[1], 200);
    daemon_stop(&a->server);
    api_end(a, &followers[0], 200);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        API_TEST(a_stream_can_be_followed_resumed_and_replayed),
        API_TEST(a_page_can_be_fetched_while_its_job_runs),
        API_TEST(streams_end_when_their_job_is_deleted_or_the_server_stops),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
