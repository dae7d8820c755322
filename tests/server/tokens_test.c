/* Named tokens, and what each kind of access allows. */
#include "server/routes/routes.h"
#include "tests/support/client.h"
#include "tests/support/held.h"
#include "tests/support/secrets.h"
#include "tests/support/test.h"

#define ADA "the-token-of-ada"
#define ADA_AGAIN "the-new-token-of-ada"
#define BOB "the-token-of-bob"
#define READER "the-token-of-a-dashboard"
#define WORKER "the-token-of-a-worker"

static void restart_with_tokens(api *a)
{
    write_text(a->scratch.text, "tokens",
               "\xEF\xBB\xBF" ADA " name=ada access=own\r\n" ADA_AGAIN
               "\taccess=own\tname=ada # since May\r\n" TOKEN "\r\n" TOKEN "\r\n" BOB
               " name=bob@studio.example access=own\r\n" READER " name=dashboard access=read\r\n" WORKER
               " access=worker");
    api_restart(a, ARGS("--token-file", api_file(a, "tokens").text));
}

static void await_log(const api *a, short_text part)
{
    free(process_await(&a->server.process, a->server.process.err, part.text));
}

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

/* The pattern serves as the path. It names nothing, so a call that is let in changes nothing. */
static void expect_admission(api *a, route_info r, const char *bearer, bool is_admitted)
{
    process curl = api_begin(a, r.pattern, ARGS("-X", r.method, BEARER(bearer)));
    outcome reply = process_finish(&curl);
    expect(strstr(reply.err, "HTTP/1.1 ") && !strstr(reply.err, "HTTP/1.1 401"), "%s", reply.err);
    expect(is_admitted == !strstr(reply.err, "HTTP/1.1 403"), "%s %s with %s: %s", r.method, r.pattern,
           bearer, reply.err);
    outcome_free(&reply);
}

static void each_access_opens_its_routes_and_no_others(void **state)
{
    api *a = *state;
    restart_with_tokens(a);
    route_info r;
    for (size_t i = 0; (r = routes_describe(i)).method; i++) {
        if (r.is_public) continue;
        bool is_for_workers = starts_with(r.pattern, "/v1/farm");
        bool reads = strcmp(r.method, "GET") == 0 || starts_with(r.pattern, "/v1/session");
        bool is_of_all = starts_with(r.pattern, "/metrics") || starts_with(r.pattern, "/v1/workers") ||
                         (starts_with(r.pattern, "/v1/scenes/") && !reads);
        expect_admission(a, r, TOKEN, true);
        expect_admission(a, r, WORKER, is_for_workers);
        expect_admission(a, r, READER, reads && !is_for_workers);
        expect_admission(a, r, ADA, !is_for_workers && !is_of_all);
    }
    api_refused(a, 403, "access=read, which does not allow POST /v1/scenes", "/v1/scenes",
                ARGS(BEARER(READER), "-d", "x"));
    await_log(a, format_text("msg=\"request refused\" token=dashboard method=POST path=/v1/scenes\n"));
}

/* Returns the job's id. */
static short_text submit(api *a, const char *bearer, const char *scene_id, const char *fields)
{
    short_text body =
        format_text("{\"scene\": \"%s\", \"settings\": {\"texel_size\": 1}%s}", scene_id, fields);
    return format_text(
        "%s", text_member(api_call(a, 202, "/v1/jobs", ARGS(BEARER(bearer), "-d", body.text)), "id"));
}

static void expect_done(api *a, const char *bearer, const char *query, int count)
{
    api_call(a, 200, format_text("/v1/jobs%s", query).text, ARGS(BEARER(bearer)));
    assert_int_equal(json_array_size(json_object_get(a->json, "jobs")), count);
    assert_int_equal(json_integer_value(json_object_get(json_object_get(a->json, "counts"), "done")), count);
}

static void a_token_with_its_own_jobs_sees_and_harms_no_others(void **state)
{
    api *a = *state;
    short_text scene_id = api_upload(a, held_model(1), "scene.glb");
    restart_with_tokens(a);
    short_text adas = submit(a, ADA, scene_id.text, ", \"label\": \"hall\"");
    api_call(a, 200, format_text("/v1/jobs/%s?wait=100", adas.text).text, ARGS(BEARER(ADA_AGAIN)));
    assert_string_equal(text_member(a->json, "owner"), "ada");

    /* A duplicate, which also claims her series. */
    short_text bobs = submit(a, BOB, scene_id.text,
                             format_text(", \"label\": \"hall\", \"series\": \"%s\"", adas.text).text);
    expect(json_is_true(json_object_get(a->json, "cached")), "%s", a->body);
    api_call(a, 200, format_text("/v1/jobs/%s/events", bobs.text).text, ARGS(BEARER(BOB)));
    expect(!strstr(a->body, format_text("/jobs/%s", adas.text).text) && !strstr(a->body, "\"ada\""), "%s",
           a->body);
    static const char *const queries[] = {"", "?newest=true", "?label=hall", "?state=done"};
    for (size_t i = 0; i < COUNT_OF(queries); i++) {
        expect_done(a, READER, queries[i], 2);
        expect_done(a, ADA, queries[i], 1);
        expect(!strstr(a->body, bobs.text), "%s", a->body);
    }

    api_call(a, 204, "/v1/session", ARGS(BEARER(BOB), "-X", "POST", "-c", api_file(a, "cookies").text));
    route_info r;
    for (size_t i = 0; (r = routes_describe(i)).method; i++) {
        if (!starts_with(r.pattern, "/v1/jobs/{job}")) continue;
        short_text target = format_text("/v1/jobs/%s%s", adas.text, r.pattern + strlen("/v1/jobs/{job}"));
        api_refused(a, 404, "there is no job", target.text, ARGS(BEARER(BOB), "-X", r.method));
        if (strcmp(r.method, "GET") == 0)
            api_refused(a, 404, "there is no job", target.text, ARGS("-b", api_file(a, "cookies").text));
    }
    api_call(a, 204, format_text("/v1/jobs/%s", bobs.text).text, ARGS(BEARER(BOB), "-X", "DELETE"));
    api_call(a, 200, format_text("/v1/jobs/%s/files/scene.glb", adas.text).text, ARGS(BEARER(ADA)));
    api_call(a, 204, format_text("/v1/jobs/%s", adas.text).text, ARGS(BEARER(TOKEN), "-X", "DELETE"));

    await_log(a, format_text("token=ada method=POST path=/v1/jobs job=%s\n", adas.text));
    await_log(a, format_text("token=bob@studio.example method=DELETE path=/v1/jobs/%s ", bobs.text));
    await_log(a, format_text("token=\"line 3\" method=DELETE path=/v1/jobs/%s ", adas.text));
}

static void a_one_call_bake_has_its_owner_and_is_logged(void **state)
{
    api *a = *state;
    short_text scene_id = api_upload(a, held_model(1), "scene.glb");
    restart_with_tokens(a);
    api_call(a, 200, "/v1/bake?texel_size=1",
             ARGS(BEARER(ADA), "--data-binary", format_text("@%s", api_file(a, "scene.glb").text).text));
    short_text job = api_header(a, "Content-Location");
    api_call(a, 200, job.text, ARGS(BEARER(ADA)));
    await_log(a, format_text("token=ada method=POST path=/v1/bake job=%s scene=%s\n",
                             strrchr(job.text, '/') + 1, scene_id.text));
    /* The client takes the first token of the server's own file. */
    expect_exit(0, "",
                ARGS(program_path("beambake").text, "jobs", "--server", a->server.url, "--token-file",
                     api_file(a, "tokens").text));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        API_TEST(each_access_opens_its_routes_and_no_others),
        API_TEST(a_token_with_its_own_jobs_sees_and_harms_no_others),
        API_TEST(a_one_call_bake_has_its_owner_and_is_logged),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
