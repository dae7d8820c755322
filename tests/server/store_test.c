/* What the data folder keeps, and for how long. tests/server/stores holds one folder of each format, as its
 * server left it when killed, with the database as SQL. That of format 2 is from the release b3d7f3b. Each
 * has a job in every state, with that state as its label. */
#include "tests/support/api.h"
#include "tests/support/held.h"
#include "tests/support/test.h"
#include "tests/support/text_file.h"

#include <sqlite3.h>
#include <unistd.h>

static void run_sql(const api *a, const char *sql)
{
    sqlite3 *db;
    assert_int_equal(sqlite3_open(api_file(a, "data/jobs.sqlite").text, &db), SQLITE_OK);
    expect(sqlite3_exec(db, sql, NULL, NULL, NULL) == SQLITE_OK, "%s", sqlite3_errmsg(db));
    sqlite3_close(db);
}

static void restore(api *a, int format)
{
    daemon_stop(&a->server);
    run_ok(ARGS("rm", "-r", a->data.text));
    run_ok(ARGS("cp", "-r", format_text("tests/server/stores/%d", format).text, a->data.text));
    char *sql = text_file_read(api_file(a, "data/jobs.sql").text);
    run_sql(a, sql);
    free(sql);
}

static short_text find_job(api *a, const char *label)
{
    json_t *jobs = json_object_get(api_call(a, 200, "/v1/jobs", NULL), "jobs");
    size_t i = 0;
    while (strcmp(text_member(json_array_get(jobs, i), "label"), label) != 0) i++;
    return format_text("/v1/jobs/%s", text_member(json_array_get(jobs, i), "id"));
}

static void await_expiry(const api *a, const char *id, const char *reason)
{
    free(process_await(&a->server.process, a->server.process.err,
                       format_text("=%s reason=%s", id, reason).text));
}

/* A sample as it was left, to hold the server's answers against. */
typedef struct {
    int format;
    short_text folder;
    sqlite3 *db;
} sample;

static sample open_sample(int format)
{
    sample s = {format, format_text("tests/server/stores/%d", format), NULL};
    char *sql = text_file_read(format_text("%s/jobs.sql", s.folder.text).text);
    assert_int_equal(sqlite3_open(":memory:", &s.db), SQLITE_OK);
    assert_int_equal(sqlite3_exec(s.db, sql, NULL, NULL, NULL), SQLITE_OK);
    free(sql);
    return s;
}

static sqlite3_stmt *query(const sample *s, const char *sql)
{
    sqlite3_stmt *rows;
    expect(sqlite3_prepare_v2(s->db, sql, -1, &rows, NULL) == SQLITE_OK, "%s", sqlite3_errmsg(s->db));
    return rows;
}

static const char *column(sqlite3_stmt *row, int number)
{
    return (const char *)sqlite3_column_text(row, number);
}

/* `now` must have each member of the stored object, and may have more. */
static void expect_kept(const char *stored, const json_t *now)
{
    json_t *then = json_loads(stored, 0, NULL), *value;
    expect(json_object_size(then) > 0, "not an object: %s", stored);
    const char *name;
    json_object_foreach (then, name, value)
        expect(json_equal(value, json_object_get(now, name)), "\"%s\" has changed from that in %s", name,
               stored);
    json_decref(then);
}

static void expect_events_kept(api *a, const sample *s, const char *id)
{
    api_call(a, 200, format_text("/v1/jobs/%s/events", id).text, NULL);
    sqlite3_stmt *rows =
        query(s, format_text("SELECT id, type, data FROM events WHERE job = '%s' ORDER BY id", id).text);
    const char *at = a->body;
    while (sqlite3_step(rows) == SQLITE_ROW) {
        short_text head = format_text("id: %s\nevent: %s\ndata: ", column(rows, 0), column(rows, 1));
        at = strstr(at, head.text);
        expect(at, "%s is not in its place in: %s", head.text, a->body);
        at += strlen(head.text);
        json_t *data = json_loads(at, JSON_DISABLE_EOF_CHECK, NULL);
        expect_kept(column(rows, 2), data);
        if (strcmp(column(rows, 1), "state") == 0) assert_string_equal(text_member(data, "series"), id);
        json_decref(data);
    }
    expect(at != a->body && !strstr(at, "\nevent: "), "the events are not those that were stored: %s",
           a->body);
    sqlite3_finalize(rows);
}

static void expect_download(api *a, const char *url, const char *original)
{
    api_call(a, 200, url, ARGS("-o", api_file(a, "download").text));
    run_ok(ARGS("cmp", api_file(a, "download").text, original));
}

/* Takes the job from the latest reply. */
static void expect_result_kept(api *a, const char *folder)
{
    json_t *job = json_incref(a->json), *file;
    size_t i;
    json_array_foreach (json_object_get(job, "files"), i, file)
        expect_download(a, text_member(file, "url"),
                        format_text("%s/%s", folder, text_member(file, "name")).text);
    short_text archive = api_file(a, "archive"), unpacked = api_file(a, "unpacked");
    api_call(a, 200, format_text("/v1/jobs/%s/result.tar.gz", text_member(job, "id")).text,
             ARGS("-o", archive.text));
    run_ok(ARGS("sh", "-c",
                "mkdir \"$1\" && tar -xzf \"$0\" -C \"$1\" && diff -r \"$1\" \"$2\" && rm -r \"$1\"",
                archive.text, unpacked.text, folder));
    json_decref(job);
}

static void expect_jobs_kept(api *a, const sample *s)
{
    sqlite3_stmt *rows = query(
        s, format_text("SELECT id, state, document, %s, json_object('scene', scene, 'priority', priority,"
                       " 'settings', document -> 'settings', 'edits', json(coalesce(document -> 'edits', "
                       "'[]'))) FROM jobs",
                       s->format == 1 ? "id" : "bake")
               .text);
    size_t count = 0;
    for (; sqlite3_step(rows) == SQLITE_ROW; count++) {
        const char *id = column(rows, 0), *state = column(rows, 1);
        bool was_pending = strcmp(state, "queued") == 0 || strcmp(state, "running") == 0;
        api_await(a, format_text("/v1/jobs/%s", id).text, was_pending ? "done" : state);
        assert_string_equal(text_member(a->json, "series"), id);
        expect_kept(column(rows, 4), a->json);
        if (was_pending) continue;
        expect_kept(column(rows, 2), a->json);
        if (strcmp(state, "done") == 0)
            expect_result_kept(a, format_text("%s/results/%s", s->folder.text, column(rows, 3)).text);
        expect_events_kept(a, s, id);
    }
    sqlite3_finalize(rows);
    assert_int_equal(json_array_size(json_object_get(api_call(a, 200, "/v1/jobs?newest=true", NULL), "jobs")),
                     count);
    expect_text(
        a->body,
        format_text("\"queued\":0,\"running\":0,\"done\":%zu,\"failed\":1,\"cancelled\":1", count - 2).text);
    assert_int_equal(json_array_size(json_object_get(api_call(a, 200, "/v1/jobs?label=fail", NULL), "jobs")),
                     1);
}

static void expect_uploads_kept(api *a, const sample *s)
{
    glob_t uploads;
    assert_int_equal(glob(format_text("%s/scenes/*", s->folder.text).text, 0, NULL, &uploads), 0);
    for (char **file = uploads.gl_pathv; *file; file++) {
        const char *id = strrchr(*file, '/') + 1;
        expect_download(a, format_text("/v1/scenes/%s/file", id).text, *file);
        sqlite3_stmt *row = query(
            s,
            format_text(
                "SELECT json_object('last_used_at', max(created_at)) FROM jobs WHERE instr(document, '%s')",
                id)
                .text);
        assert_int_equal(sqlite3_step(row), SQLITE_ROW);
        expect_kept(column(row, 0), api_call(a, 200, format_text("/v1/scenes/%s", id).text, NULL));
        sqlite3_finalize(row);
    }
    globfree(&uploads);
}

static void stores_of_every_format_open_whole(void **state)
{
    api *a = *state;
    for (int format = 1; format <= 3; format++) {
        sample s = open_sample(format);
        restore(a, format);
        api_restart(a, ARGS("--keep", "36500d"));
        expect_jobs_kept(a, &s);
        expect_uploads_kept(a, &s);
        sqlite3_close(s.db);

        short_text done = find_job(a, "done");
        daemon_stop(&a->server);
        run_sql(a,
                "UPDATE jobs SET finished_at = '2001', document = json_set(document, '$.finished_at', '2001')"
                " WHERE document ->> 'label' = 'done' AND finished_at > created_at");
        api_restart(a, NULL);
        await_expiry(a, strrchr(done.text, '/') + 1, "age");
    }
}

static void expect_scene(api *a, int code, const char *id)
{
    api_call(a, code, format_text("/v1/scenes/%s", id).text, NULL);
}

static short_text upload_filler(api *a, char letter, size_t size)
{
    short_text file = api_file(a, "filler");
    FILE *out = fopen(file.text, "we");
    expect(out, "cannot write %s", file.text);
    for (size_t i = 0; i < size; i++) putc(letter, out);
    fclose(out);
    api_call(a, 201, "/v1/scenes", ARGS("--data-binary", format_text("@%s", file.text).text));
    return format_text("%s", text_member(a->json, "id"));
}

static void age_removes_all_but_what_pending_jobs_need(void **state)
{
    api *a = *state;
    short_text running_scene = held_upload(a, 1), sky = upload_filler(a, 's', 10),
               profile = upload_filler(a, 'p', 10);
    short_text queued_scene = api_upload(a, held_model(2), "scene.glb");
    short_text old_scene = api_upload(a, held_model(3), "scene.glb"), old = api_submit(a, old_scene.text, "");
    api_await(a, old.text, "done");
    short_text old_result = api_result_folder(a, old.text), running = api_submit(a, running_scene.text, "");
    short_text order = format_text("{\"scene\": \"%s\", \"settings\": {\"sky_image\": \"%s\", \"lights\": "
                                   "[{\"ies\": \"%s\", \"position\": [0, 1, 0]}]}}",
                                   queued_scene.text, sky.text, profile.text);
    api_call(a, 202, "/v1/jobs", ARGS("-d", order.text));
    short_text queued = api_header(a, "Location"), newest = upload_filler(a, 'n', 10);

    api_restart(a, ARGS("--keep", "1ms"));
    await_expiry(a, newest.text, "age");
    api_refused(a, 404, "no job", old.text, NULL);
    assert_int_not_equal(access(old_result.text, F_OK), 0);
    expect_scene(a, 404, old_scene.text);
    const char *needed[] = {running_scene.text, queued_scene.text, sky.text, profile.text};
    for (size_t i = 0; i < COUNT_OF(needed); i++) expect_scene(a, 200, needed[i]);
    held_await_state(a, running.text, "running");
    held_await_state(a, queued.text, "queued");
}

static void the_quota_takes_the_least_recently_used_and_no_more(void **state)
{
    api *a = *state;
    enum { SIZE = 400 << 10 };
    short_text old = api_submit(a, api_upload(a, held_model(1), "scene.glb").text, "");
    api_await(a, old.text, "done");
    short_text asked_for = upload_filler(a, 'a', SIZE), unused = upload_filler(a, 'b', SIZE);
    short_text newest = upload_filler(a, 'c', SIZE);
    expect_scene(a, 200, asked_for.text);

    api_restart(a, ARGS("--max-disk-mb", "1")); /* all of them are too new to go */
    api_call(a, 200, old.text, NULL);
    api_restart(a, ARGS("--max-disk-mb", "1", "--keep-at-least", "1ms"));
    await_expiry(a, unused.text, "quota");
    api_refused(a, 404, "no job", old.text, NULL);
    expect_scene(a, 200, asked_for.text);
    expect_scene(a, 200, newest.text);
}

static void expect_tally(api *a, int done, json_int_t size)
{
    api_call(a, 200, "/metrics", NULL);
    expect_text(a->body, format_text("\nbeambake_jobs{state=\"done\"} %d\n", done).text);
    expect_text(a->body, format_text("\nbeambake_store_bytes %lld\n", size).text);
}

static void uploads_wait_while_nothing_can_make_room_for_them(void **state)
{
    api *a = *state;
    enum { SIZE = 600 << 10 };
    api_restart(a, ARGS("--max-disk-mb", "1"));
    api_refused(a, 413, "1 MiB (--max-disk-mb)", "/v1/scenes",
                ARGS("-H", "Content-Length: 2000000", "-H", "Expect: 100-continue", "-d", "x"));
    short_text first = upload_filler(a, 'a', SIZE);
    upload_filler(a, 'b', SIZE);
    free(process_await(&a->server.process, a->server.process.err, "uploads must wait"));
    api_refused(a, 429, "1 MiB (--max-disk-mb)", "/v1/scenes", ARGS("-d", "more"));
    assert_string_equal(api_header(a, "Retry-After").text, "10");
    api_refused(a, 429, "--max-disk-mb", "/v1/bake", ARGS("-d", "more"));
    api_submit(a, first.text, ""); /* what is here can still be baked */

    api_restart(a, ARGS("--max-disk-mb", "1", "--keep-at-least", "1ms"));
    free(process_await(&a->server.process, a->server.process.err, "upload expired"));
    api_call(a, 201, "/v1/scenes", ARGS("-d", "more"));
}

static void a_shared_result_counts_once_and_a_lost_one_is_baked_again(void **state)
{
    api *a = *state;
    short_text scene_id = api_upload(a, held_model(1), "scene.glb"), first = api_submit(a, scene_id.text, "");
    json_t *files = json_object_get(api_await(a, first.text, "done"), "files");
    json_int_t size = 0;
    for (size_t i = 0; i < json_array_size(files); i++)
        size += json_integer_value(json_object_get(json_array_get(files, i), "size"));
    short_text result = api_result_folder(a, first.text), duplicate = api_submit(a, scene_id.text, "");
    api_call(a, 204, format_text("/v1/scenes/%s", scene_id.text).text, ARGS("-X", "DELETE"));
    api_restart(a, NULL);
    expect_tally(a, 2, size);
    api_call(a, 204, first.text, ARGS("-X", "DELETE"));
    expect_tally(a, 1, size);

    assert_int_equal(unlink(format_text("%s/scene.glb", result.text).text), 0);
    short_text anew = api_submit(a, api_upload(a, held_model(1), "scene.glb").text, "");
    assert_true(json_is_false(json_object_get(api_await(a, anew.text, "done"), "cached")));
    api_call(a, 200, format_text("%s/files/scene.glb", anew.text).text, NULL);
    api_refused(a, 404, "no job", duplicate.text, NULL);
    api_call(a, 204, anew.text, ARGS("-X", "DELETE"));
    api_call(a, 204, format_text("/v1/scenes/%s", scene_id.text).text, ARGS("-X", "DELETE"));
    expect_tally(a, 0, 0);
    expect_text(a->body, "\nbeambake_jobs_ended_total{state=\"done\"} 1\n");
}

static void a_list_of_large_jobs_comes_in_shorter_pages(void **state)
{
    api *a = *state;
    restore(a, 1);
    run_sql(a,
            "UPDATE jobs SET document = json_set(document, '$.warnings', json_array(hex(zeroblob(1500000))))"
            " WHERE state NOT IN ('queued', 'running')");
    api_restart(a, ARGS("--keep", "36500d"));
    size_t count = json_array_size(json_object_get(api_call(a, 200, "/v1/jobs", NULL), "jobs"));
    api_call(a, 200, format_text("/v1/jobs?cursor=%s", text_member(a->json, "next")).text, NULL);
    assert_int_equal(count + json_array_size(json_object_get(a->json, "jobs")), 5);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        API_TEST(stores_of_every_format_open_whole),
        API_TEST(age_removes_all_but_what_pending_jobs_need),
        API_TEST(the_quota_takes_the_least_recently_used_and_no_more),
        API_TEST(uploads_wait_while_nothing_can_make_room_for_them),
        API_TEST(a_shared_result_counts_once_and_a_lost_one_is_baked_again),
        API_TEST(a_list_of_large_jobs_comes_in_shorter_pages),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
