/* beambake against a scripted server on loopback, which does what a real beambaked would not. */
#include "core/base/bytes.h"
#include "tests/support/client.h"
#include "tests/support/test.h"

#include <arpa/inet.h>
#include <microhttpd.h>
#include <stdatomic.h>

/* One request that is expected, and its answer. In a body, ' stands for ". */
typedef struct {
    const char *path, *body;
    unsigned code;                     /* 200 unless given */
    const char *last_event_id, *range; /* that the request must carry */
    const char *retry_after;
    size_t breaks_after; /* so many bytes of the body, if any */
} step;

typedef struct {
    const step *steps; /* ended by one without a path */
    atomic_size_t next;
} script;

static bool lacks(struct MHD_Connection *connection, const char *header, const char *wanted)
{
    const char *value = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, header);
    return wanted && (!value || strcmp(value, wanted) != 0);
}

static ssize_t read_body(void *context, uint64_t position, char *out, size_t room)
{
    (void)room; /* There is always some, and a byte at a time will do. */
    const step *now = context;
    if (now->breaks_after && position == now->breaks_after) return MHD_CONTENT_READER_END_WITH_ERROR;
    *out = now->body[position];
    if (*out == '\'') *out = '"';
    return 1;
}

static enum MHD_Result answer(void *context, struct MHD_Connection *connection, const char *path,
                              const char *method, const char *version, const char *upload,
                              size_t *upload_size, void **request)
{
    (void)method, (void)version, (void)upload;
    script *s = context;
    if (!*request || *upload_size) { /* until all of the request is in */
        *request = s;
        *upload_size = 0;
        return MHD_YES;
    }
    const step *now = &s->steps[s->next];
    if (!now->path || strcmp(path, now->path) != 0) return MHD_NO;
    if (lacks(connection, "Last-Event-ID", now->last_event_id) || lacks(connection, "Range", now->range))
        return MHD_NO;
    s->next++;

    struct MHD_Response *response =
        MHD_create_response_from_callback(strlen(now->body), 1, read_body, (void *)now, NULL);
    if (now->retry_after) MHD_add_response_header(response, "Retry-After", now->retry_after);
    enum MHD_Result result = MHD_queue_response(connection, now->code ? now->code : 200, response);
    MHD_destroy_response(response);
    return result;
}

#define STEPS(...) ((const step[]){__VA_ARGS__, {.path = NULL}})
#define REPLY(to, ...)                                                                                       \
    {                                                                                                        \
        .path = (to), .body = __VA_ARGS__                                                                    \
    }

static void expect_against(const step *steps, int exit_status, const char *part, const char *const argv[])
{
    script s = {.steps = steps};
    struct sockaddr_in loopback = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    struct MHD_Daemon *server = MHD_start_daemon(MHD_USE_AUTO_INTERNAL_THREAD, 0, NULL, NULL, answer, &s,
                                                 MHD_OPTION_SOCK_ADDR, &loopback, MHD_OPTION_END);
    expect(server, "cannot listen on loopback");
    int port = MHD_get_daemon_info(server, MHD_DAEMON_INFO_BIND_PORT)->port;
    setenv("BEAMBAKE_SERVER", format_text("http://127.0.0.1:%d", port).text, 1);
    expect_exit(exit_status, part, argv);
    MHD_stop_daemon(server);
    expect(!steps[s.next].path, "%s was never asked for", steps[s.next].path);
    if (exit_status != 0) expect_listing(".", "lamp.glb");
}

#define JOB "/v1/jobs/j"
#define PATIENT "--retry-seconds", "100"
#define FETCH CLIENT("fetch", "j", "-o", "out")

static void files_stay_inside_the_folder(void **state)
{
    (void)state;
    expect_against(
        STEPS(REPLY(JOB, "{'id':'j', 'state':'done', 'files':[{'name':'../../stray', 'size':1}]}")), 6,
        "not a plain file name", FETCH);
}

static void damaged_results_are_refused(void **state)
{
    (void)state;
    short_text manifest = format_text("{'format':1, 'settings':{}, 'surfaces':[], 'pages':[{'images':"
                                      "[{'file':'lightmap-0.exr', 'sha256':'%s'}]}]}",
                                      digest_of((span){(const uint8_t *)"good", 4}).hex);
    short_text job = format_text("{'id':'j', 'state':'done', 'files':[{'name':'manifest.json', 'size':%zu},"
                                 "{'name':'report.json', 'size':2}, {'name':'scene.glb', 'size':0},"
                                 "{'name':'lightmap-0.exr', 'size':4}]}",
                                 strlen(manifest.text));
    static const char *const cases[][2] = {
        {"gooD", "does not match its SHA-256"},
        {"go", "not the size"},
        {"good and more", "not the size"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        expect_against(STEPS(REPLY(JOB, job.text), REPLY(JOB "/files/manifest.json", manifest.text),
                             REPLY(JOB "/files/report.json", "{}"), REPLY(JOB "/files/scene.glb", ""),
                             REPLY(JOB "/files/lightmap-0.exr", cases[i][0])),
                       6, cases[i][1], FETCH);
    expect_against(STEPS(REPLY(JOB, "{'id':'j', 'state':'done', 'files':[]}")), 6, "no readable manifest",
                   FETCH);
}

static void a_broken_stream_is_resumed(void **state)
{
    (void)state;
    expect_against(STEPS(REPLY(JOB, "{'id':'j', 'state':'running'}"),
                         REPLY(JOB "/events", ": hello\r\n\r\nid: 1\r\nevent: progress\r\ndata: {}\r\n\r\n"
                                              "id: 2\nevent: warning\ndata: {'mess"),
                         REPLY(JOB, "", .code = 502), REPLY(JOB, "{'id':'j', 'state':'running'}"),
                         REPLY(JOB "/events",
                               "id: 2\nevent: warning\ndata: {'message':'lamp \\u001b[2J',\n"
                               "data: 'code':'odd'}\n\n",
                               .last_event_id = "1"),
                         REPLY(JOB, "{'id':'j', 'state':'done'}")),
                   0, "warning: lamp ?[2J [odd]\n", CLIENT("watch", "j", PATIENT));
}

static void a_broken_download_is_resumed(void **state)
{
    (void)state;
    short_text manifest = format_text("{'format':1, 'settings':{}, 'surfaces':[], 'pages':[{'images':"
                                      "[{'file':'lightmap-0.exr', 'sha256':'%s'}]}]}",
                                      digest_of((span){(const uint8_t *)"0123456789", 10}).hex);
    short_text job = format_text("{'id':'j', 'state':'done', 'files':[{'name':'manifest.json', 'size':%zu},"
                                 "{'name':'report.json', 'size':2}, {'name':'scene.glb', 'size':0},"
                                 "{'name':'lightmap-0.exr', 'size':10}]}",
                                 strlen(manifest.text));
    const char *page = JOB "/files/lightmap-0.exr";
    expect_against(STEPS(REPLY(JOB, job.text), REPLY(JOB "/files/manifest.json", manifest.text),
                         REPLY(JOB "/files/report.json", "{}"), REPLY(JOB "/files/scene.glb", ""),
                         REPLY(page, "0123456789", .breaks_after = 3),
                         REPLY(page, "3456789", .code = 206, .range = "bytes=3-", .breaks_after = 2),
                         REPLY(page, "away", .code = 503),
                         REPLY(page, "0123456789", .range = "bytes=5-")), /* which ignores the range */
                   0, "trying again", CLIENT("fetch", "j", "-o", "out", PATIENT));
    expect_exit(0, "0123456789", ARGS("cat", "out/lightmap-0.exr"));
}

static void an_upload_whose_answer_is_lost_is_not_sent_again(void **state)
{
    (void)state;
    outcome sum = process_run(ARGS("sha256sum", "lamp.glb"));
    short_text scene = format_text("/v1/scenes/%.64s", sum.out);
    outcome_free(&sum);
    expect_against(STEPS(REPLY(scene.text, "", .code = 404), REPLY("/v1/scenes", "{'id':", .breaks_after = 1),
                         REPLY(scene.text, ""), REPLY("/v1/jobs", "{'detail':'full'}", .code = 429),
                         REPLY("/v1/jobs", "{'id':'the-job', 'state':'queued'}")),
                   0, "the-job", CLIENT("submit", "lamp.glb", PATIENT));
}

static void only_what_may_pass_in_time_is_tried_again(void **state)
{
    (void)state;
    expect_against(STEPS(REPLY(JOB, "", .code = 500)), 6, "with HTTP 500", CLIENT("status", "j", PATIENT));
    expect_against(STEPS(REPLY(JOB, "{'detail':'full'}", .code = 429, .retry_after = "101")), 6,
                   "beambake: the server refused: full", CLIENT("status", "j", PATIENT));
}

static void a_list_follows_its_cursor(void **state)
{
    (void)state;
    expect_against(STEPS(REPLY("/v1/jobs", "{'jobs':[{'id':'b'}], 'next':'b'}"),
                         REPLY("/v1/jobs", "{'jobs':[{'id':'a', 'label':'old\\r\\n'}], 'next':null}")),
                   0, "old??\n", CLIENT("jobs"));
}

static void odd_answers_are_explained(void **state)
{
    (void)state;
    expect_against(STEPS(REPLY(JOB, "<html>")), 6, "is it a beambaked?", CLIENT("status", "j"));
    expect_against(STEPS(REPLY(JOB, "{'detail':'busy\\u0007'}", .code = 503)), 6, "busy? (HTTP 503)", FETCH);
    expect_against(
        STEPS(REPLY(JOB, "{'id':'j', 'state':'failed', 'error':{'code':'limit', 'detail':'too big'}}")), 4,
        "job j failed: too big", FETCH);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        client_test(files_stay_inside_the_folder),
        client_test(damaged_results_are_refused),
        client_test(a_broken_stream_is_resumed),
        client_test(a_list_follows_its_cursor),
        client_test(a_broken_download_is_resumed),
        client_test(an_upload_whose_answer_is_lost_is_not_sent_again),
        client_test(only_what_may_pass_in_time_is_tried_again),
        client_test(odd_answers_are_explained),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
