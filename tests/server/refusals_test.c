/* Every mistake in a request gets the right status, and a detail that names it. */
#include "tests/support/api.h"
#include "tests/support/test.h"

#include <microhttpd.h>

#define NO_JOB "/v1/jobs/00000000000000000000000000000000"
#define NO_SCENE "0000000000000000000000000000000000000000000000000000000000000000"

static void paths_and_queries(void **state)
{
    static const struct {
        const char *method, *path;
        int code;
        const char *cause;
    } cases[] = {
        {"GET", "/nowhere", 404, "/nowhere"},
        {"GET", "/v1/jobs/", 404, "/v1/jobs/"},
        {"GET", "/%ff%0d%0a", 404, "/???"},
        {"GET", "/v1/jobs/17", 404, "no job \"17\""},
        {"GET", NO_JOB, 404, "no job"},
        {"DELETE", NO_JOB, 404, "no job"},
        {"POST", NO_JOB "/cancel", 404, "no job"},
        {"GET", NO_JOB "/events", 404, "no job"},
        {"GET", NO_JOB "/result.tar.gz", 404, "no job"},
        {"GET", NO_JOB "/files/scene.glb", 404, "no job"},
        {"DELETE", "/v1/scenes/..", 404, "no scene"},
        {"GET", "/v1/bake", 405, "takes POST"},
        {"GET", NO_JOB "?wait=soon", 400, "wait must be"},
        {"GET", NO_JOB "?wait=-1", 400, "wait must be"},
        {"GET", NO_JOB "?wiat=1", 400, "\"wiat\""},
        {"GET", "/v1/jobs?state=finished", 400, "\"finished\""},
        {"GET", "/v1/jobs?limit=0", 400, "from 1 to 1000"},
        {"GET", "/v1/jobs?limit=1%002", 400, "NUL"},
        {"GET", "/v1/jobs?cursor=x", 400, "cursor"},
        {"POST", "/v1/jobs?texel_size=1", 400, "\"texel_size\""},
        {"POST", "/v1/bake?texel_sise=1", 400, "texel_size"},
        {"POST", "/v1/bake?priority=high", 400, "priority"},
        {"PUT", "/v1/jobs", 405, "not PUT"},
    };
    api *a = *state;
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        api_refused(a, cases[i].code, cases[i].cause, cases[i].path, ARGS("-X", cases[i].method));
    assert_string_equal(api_header(a, "Allow").text, "POST, GET, HEAD");
}

static void job_bodies(void **state)
{
    static const struct {
        const char *body, *cause;
    } cases[] = {
        {"", "empty"},
        {"{\"scene\": ", "not valid JSON"},
        {"{\"label\": \"a\", \"label\": \"b\"}", "duplicate"},
        {"[]", "JSON object"},
        {"{}", "scene is missing"},
        {"{\"scene\": \"../jobs.sqlite\"}", "scene must be"},
        {"{\"scene\": 7}", "scene must be"},
        {"{\"texel_size\": 1}", "unknown field \"texel_size\""},
        {"{\"settings\": {\"texel_sise\": 1}}", "texel_size"},
        {"{\"settings\": {\"padding\": -1}}", "padding"},
        {"{\"settings\": []}", "settings"},
        {"{\"priority\": 1.5}", "priority"},
        {"{\"priority\": 1e30}", "priority"},
        {"{\"label\": 1}", "label"},
    };
    api *a = *state;
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        api_refused(a, 400, cases[i].cause, "/v1/jobs", ARGS("-d", cases[i].body));
    api_refused(a, 400, "200 bytes", "/v1/jobs", ARGS("-d", format_text("{\"label\": \"%201s\"}", "").text));
    api_refused(a, 404, NO_SCENE, "/v1/jobs", ARGS("-d", "{\"scene\": \"" NO_SCENE "\"}"));
}

static void job_bodies_have_limits(void **state)
{
    api *a = *state;
    static char deep[5000]; /* deeper than the parser itself goes */
    memset(deep, '[', sizeof deep - 1);
    api_refused(a, 413, "32 deep (--max-request-depth)", "/v1/jobs", ARGS("-d", deep));

    api_restart(a, ARGS("--max-request-kb", "4", "--max-request-depth", "3"));
    api_refused(a, 413, "4 KiB (--max-request-kb)", "/v1/jobs", ARGS("-d", deep));
    api_refused(a, 400, "scene is missing", "/v1/jobs", ARGS("-d", "{\"settings\": {\"sky\": [1, 1, 1]}}"));
    api_refused(a, 413, "3 deep", "/v1/jobs", ARGS("-d", "{\"settings\": {\"sky\": [1, 1, []]}}"));
}

static void ambiguous_framing(void **state)
{
    api *a = *state;
    const char *const *no_host = ARGS("-H", "Host:"), *const *zipped = ARGS("-H", "Transfer-Encoding: gzip");
#if MHD_VERSION >= 0x01000000 /* which refuses these two itself, in HTML */
    api_call(a, 400, "/healthz", no_host);
    api_call(a, 400, "/healthz", zipped);
#else
    api_refused(a, 400, "Host", "/healthz", no_host);
    api_refused(a, 501, "\"gzip\"", "/healthz", zipped);
#endif
    api_refused(a, 400, "Content-Length", "/healthz",
                ARGS("-H", "Content-Length: 0", "-H", "Content-Length: 1"));
    api_refused(a, 400, "Content-Length", "/healthz",
                ARGS("-H", "Content-Length: 0", "-H", "Transfer-Encoding: chunked"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        API_TEST(paths_and_queries),
        API_TEST(job_bodies),
        API_TEST(job_bodies_have_limits),
        API_TEST(ambiguous_framing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
