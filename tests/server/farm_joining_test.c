/* What keeps a worker out of a farm for good, and what only for a while. */
#include "core/build_id.h"
#include "host/files.h"
#include "server/farm/broker.h"
#include "tests/support/client.h"
#include "tests/support/proxy.h"
#include "tests/support/secrets.h"
#include "tests/support/test.h"
#include "tests/support/test_farm.h"

#include <netinet/in.h>
#include <signal.h>
#include <unistd.h>

#define PASSWORD "open-sesame"

/* A copy of the program, in which the build's id is another. */
static short_text make_other_build(const test_farm *f)
{
    error err;
    bytes program = {0};
    const char *id = bake_build_part(0)->version; /* the hash of the sources */
    expect_ok(file_read(program_path("beambaked").text, &program, &err), &err);
    for (uint8_t *at; (at = memmem(program.items, program.count, id, strlen(id)));)
        memset(at, 'x', strlen(id));
    expect_ok(file_publish(f->api->scratch.text, "other", span_of(&program), &err), &err);
    array_free(&program);
    short_text other = api_file(f->api, "other");
    run_ok(ARGS("chmod", "+x", other.text));
    return other;
}

static void another_build_takes_no_job(void **state)
{
    test_farm *f = *state;
    f->workers[0] = process_start(ARGS(make_other_build(f).text, WORKER(f, 0, f->nats_url.text)));
    await_logged(&f->workers[0], "so it takes no job");
    test_farm_await_stage(f, test_farm_submit(f, ROUGH, "").text, "waiting for a worker");
}

/* While the server is away, it answers under /404 and /500 with those. */
static test_daemon start_blunt_proxy(const api *a)
{
#define LOCATION(code) "location /" #code "/ { proxy_pass %s/; error_page 502 =" #code " @away; }\n"
    return proxy_start(a->scratch.text,
                       format_text(LOCATION(404) LOCATION(500) "location @away { return 200 away; }",
                                   a->server.url, a->server.url)
                           .text);
#undef LOCATION
}

static void workers_outlast_a_proxys_errors(void **state)
{
    test_farm *f = *state;
    test_daemon proxy = start_blunt_proxy(f->api);
    short_text not_found = format_text("%s/404", proxy.url), failing = format_text("%s/500/", proxy.url);
    test_farm_start_worker(f, 0, ARGS("--server", not_found.text));
    test_farm_start_worker(f, 1, ARGS("--server", failing.text));
    daemon_stop(&f->api->server);
    test_farm_launch_worker(f, 2, ARGS("--server", not_found.text));
    test_farm_launch_worker(f, 3, ARGS("--server", failing.text));
    for (int i = 0; i < 4; i++) await_logged(&f->workers[i], i % 2 ? "HTTP 500" : "HTTP 404");
    test_farm_start_server(f, NULL);
    api_await_text(f->api, "/metrics", "beambake_workers{state=\"idle\"} 4");
    api_await(f->api, test_farm_submit(f, ROUGH, "").text, "done");
    daemon_stop(&proxy);
}

static void a_worker_works_through_the_manuals_proxy(void **state)
{
    test_farm *f = *state;
    test_daemon proxy = proxy_start_as_in_manual(f->api->scratch.text, &f->api->server);
    test_farm_start_worker(f, 0, ARGS("--server", format_text("%s" PROXY_PREFIX, proxy.url).text));
    test_farm_expect_local_bytes(f, test_farm_submit(f, ROUGH, "").text, ROUGH);
    daemon_stop(&proxy);
}

/* Stands in for NATS until it has greeted so many clients, and hung up on the start of each handshake. */
static void cut_handshakes(int port, int count)
{
    static const char greeting[] = "INFO {\"tls_required\":true,\"max_payload\":1048576}\r\n";
    struct sockaddr_in address = {AF_INET, htons((uint16_t)port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
    int listening = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    setsockopt(listening, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    setsockopt(listening, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){.tv_sec = 60}, sizeof(struct timeval));
    expect(bind(listening, (struct sockaddr *)&address, sizeof address) == 0 && listen(listening, 8) == 0,
           "cannot listen");
    for (int i = 0; i < count; i++) {
        char hello[4096];
        int fd = accept4(listening, NULL, NULL, SOCK_CLOEXEC);
        expect(fd >= 0, "the worker has given up");
        assert_true(write(fd, greeting, strlen(greeting)) > 0);
        assert_true(read(fd, hello, i % 2 ? sizeof hello : 1) > 0); /* what is left unread causes a reset */
        close(fd);
    }
    close(listening);
}

static void a_cut_handshake_with_nats_is_tried_again(void **state)
{
    test_farm *f = *state;
    certificate c = secrets_write_certificate(f->api->scratch.text, "own");
    end_process(&f->nats, SIGKILL);
    const char *const *trust = ARGS("--nats-ca", c.cert.text);
    daemon_stop(&f->api->server);
    test_farm_launch_worker(f, 0, trust);
    cut_handshakes(f->nats_port, 1);
    await_logged(&f->workers[0], "cannot connect to NATS");
    test_farm_start_server(f, trust);
    cut_handshakes(f->nats_port, 3);
    test_farm_start_nats(f, "nats", ARGS("--tls", "--tlscert", c.cert.text, "--tlskey", c.key.text));
    api_await(f->api, test_farm_submit(f, ROUGH, "").text, "done");
}

static void tokens_passwords_and_tls_are_honoured(void **state)
{
    test_farm *f = *state;
    api *a = f->api;
    certificate c = secrets_write_certificate(a->scratch.text, "own");
    certificate stranger = secrets_write_certificate(a->scratch.text, "stranger");
    write_text(a->scratch.text, "tokens", TOKEN "\n" OTHER_TOKEN " name=rack access=worker\n");
    write_text(a->scratch.text, "worker-token", OTHER_TOKEN);
    short_text tokens = api_file(a, "tokens"), program = program_path("beambaked");
    end_process(&f->nats, SIGKILL);
    test_farm_start_nats(f, "nats",
                         ARGS("--user", "farm", "--pass", PASSWORD, "--tlsverify", "--tlscert", c.cert.text,
                              "--tlskey", c.key.text, "--tlscacert", c.cert.text));
    short_text url = format_text("tls://farm:" PASSWORD "@127.0.0.1:%d", f->nats_port);
    short_text wrong = format_text("tls://farm:guess@127.0.0.1:%d", f->nats_port);
    short_text misnamed = format_text("tls://farm:" PASSWORD "@localhost:%d", f->nats_port);
#define IDENTITY "--nats-cert", c.cert.text, "--nats-key", c.key.text, "--nats-ca"
    api_restart(a, ARGS("--nats", url.text, IDENTITY, c.cert.text, "--token-file", tokens.text));

    expect_exit(2, "uthorization", ARGS(program.text, WORKER(f, 0, wrong.text, IDENTITY, c.cert.text)));
    expect_exit(2, "cannot connect to NATS",
                ARGS(program.text, WORKER(f, 0, url.text, IDENTITY, stranger.cert.text)));
    expect_exit(2, "cannot connect to NATS",
                ARGS(program.text, WORKER(f, 0, misnamed.text, IDENTITY, c.cert.text)));
    expect_exit(
        2, "cannot connect to NATS",
        ARGS(program.text, WORKER(f, 0, url.text, "--nats-cert", c.cert.text, "--nats-key", c.key.text)));
    expect_exit(2, "needs a token", ARGS(program.text, WORKER(f, 0, url.text, IDENTITY, c.cert.text)));
    f->workers[0] =
        process_start(ARGS(program.text, WORKER(f, 0, url.text, IDENTITY, c.cert.text, "--token-file",
                                                api_file(a, "worker-token").text)));
    run_ok(CLIENT("bake", api_file(a, "workshop.glb").text, "-o", api_file(a, "out").text, "--texel-size=0.5",
                  "--bounces=0", "--server", a->server.url, "--token-file", tokens.text));
    char *log = process_await(&a->server.process, a->server.process.err, "bake assigned");
    assert_null(strstr(log, PASSWORD));
    free(log);
}

static void start_nats_with_accounts(test_farm *f)
{
    run_ok(ARGS("tests/server/make-nats-credentials", f->api->scratch.text));
    end_process(&f->nats, SIGKILL);
    test_farm_start_nats(f, "accounts", ARGS("--config", api_file(f->api, "nats.conf").text));
}

static void a_credentials_file_is_honoured(void **state)
{
    test_farm *f = *state;
    api *a = f->api;
    short_text own = api_file(a, "farm.creds"), program = program_path("beambaked");
    start_nats_with_accounts(f);
    api_restart(a, ARGS("--nats", f->nats_url.text, "--nats-creds", own.text));

    expect_exit(2, "uthorization", ARGS(program.text, WORKER(f, 0, f->nats_url.text)));
    expect_exit(2, "uthorization",
                ARGS(program.text,
                     WORKER(f, 0, f->nats_url.text, "--nats-creds", api_file(a, "stranger.creds").text)));
    expect_exit(
        2, "--nats-creds",
        ARGS(program.text, WORKER(f, 0, f->nats_url.text, "--nats-creds", api_file(a, "claims").text)));
    f->workers[0] =
        process_start(ARGS(program.text, WORKER(f, 0, f->nats_url.text, "--nats-creds", own.text)));
    api_await(a, test_farm_submit(f, ROUGH, "").text, "done");
}

static void good_credentials_are_never_refused(void **state)
{
    test_farm *f = *state;
    short_text own = api_file(f->api, "farm.creds");
    start_nats_with_accounts(f);
    for (int i = 0; i < 1000; i++) {
        broker b = {.access = &(broker_access){.url = f->nats_url.text, .credentials = own.text}};
        error err;
        if (broker_connect(&b, &err) != STATUS_OK) fail_msg("connection %d: %s", i, err.message);
        broker_close(&b);
    }
}

int main(int argc, char **argv)
{
    if (argc > 1) cmocka_set_test_filter(argv[1]);
    const struct CMUnitTest tests[] = {
        FARM_TEST(another_build_takes_no_job),
        FARM_TEST(workers_outlast_a_proxys_errors),
        FARM_TEST(a_worker_works_through_the_manuals_proxy),
        FARM_TEST(a_cut_handshake_with_nats_is_tried_again),
        FARM_TEST(tokens_passwords_and_tls_are_honoured),
        FARM_TEST(a_credentials_file_is_honoured),
        FARM_TEST(good_credentials_are_never_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
