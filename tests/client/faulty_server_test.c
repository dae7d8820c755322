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
    unsigned code;             /* 200 unless given */
    const char *last_event_id; /* that the request must carry */
} step;

typedef struct {
    const step *steps; /* ended by one without a path */
    atomic_size_t next;
} script;

static enum MHD_Result answer(void *context, struct MHD_Connection *connection, const char *path,
                              const char *method, const char *version, const char *upload,
                              size_t *upload_size, void **request)
{
    (void)method, (void)version, (void)upload, (void)upload_size, (void)request;
    script *s = context;
    const step *now = &s->steps[s->next];
    const char *id = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Last-Event-ID");
    if (!now->path || strcmp(path, now->path) != 0) return MHD_NO;
    if (now->last_event_id && (!id || strcmp(id, now->last_event_id) != 0)) return MHD_NO;
    s->next++;

    short_text body = format_text("%s", now->body);
    for (char *c = body.text; (c = strchr(c, '\''));) *c = '"';
    struct MHD_Response *response =
        MHD_create_response_from_buffer(strlen(body.text), body.text, MHD_RESPMEM_MUST_COPY);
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
    expect_listing(".", "lamp.glb");
}

#define JOB "/v1/jobs/j"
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
                   0, "warning: lamp ?[2J [odd]\n", CLIENT("watch", "j"));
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
        client_test(files_stay_inside_the_folder), client_test(damaged_results_are_refused),
        client_test(a_broken_stream_is_resumed),   client_test(a_list_follows_its_cursor),
        client_test(odd_answers_are_explained),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
