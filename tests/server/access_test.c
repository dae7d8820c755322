/* Who gets in: tokens, the page's cookie, other sites, and TLS. */
#include "tests/support/api.h"
#include "tests/support/client.h"
#include "tests/support/secrets.h"
#include "tests/support/test.h"

#define BEAMBAKED(a)                                                                                         \
    program_path("beambaked").text, "--listen", "127.0.0.1:0", "--data", api_file(a, "unused").text

static void restart_with_tokens(api *a)
{
    api_restart(a, ARGS("--token-file", secrets_write_tokens(a->scratch.text).text));
}

static void only_a_whole_token_lets_a_request_in(void **state)
{
    api *a = *state;
    restart_with_tokens(a);
    api_call(a, 200, "/v1/jobs", ARGS(BEARER(TOKEN), "-H", "Host: bakery.example"));
    api_call(a, 200, "/v1/jobs", ARGS("-H", "authorization: bearer  " OTHER_TOKEN));
    api_refused(a, 401, "needs a token", "/v1/jobs", NULL);
    assert_string_equal(api_header(a, "WWW-Authenticate").text, "Bearer");
    api_refused(a, 401, "needs a token", "/v1/jobs?access_token=" TOKEN, NULL);
    api_refused(a, 401, "needs a token", "/v1/jobs", ARGS("-u", "user:" TOKEN));
    static const char *const wrong[] = {"first-token-012345678", TOKEN "0", "FIRST-token-0123456789", "#"};
    for (size_t i = 0; i < COUNT_OF(wrong); i++)
        api_refused(a, 401, "not one of this server's", "/v1/jobs", ARGS(BEARER(wrong[i])));

    api_refused(a, 401, "token", "/v1/scenes", ARGS("-H", "Expect: 100-continue", "-d", "a scene"));
    expect(!strstr(a->headers, "100 Continue"), "the body was asked for");
    expect_listing(api_file(a, "data/scenes").text, "");

    char *log = process_await(&a->server.process, a->server.process.err, "tokens=2");
    expect(!strstr(log, "first-token") && !strstr(log, OTHER_TOKEN), "a token is in the log: %s", log);
    free(log);
}

static void the_cookie_reads_but_changes_nothing(void **state)
{
    api *a = *state;
    restart_with_tokens(a);
    api_call(a, 204, "/v1/session", ARGS(BEARER(TOKEN), "-X", "POST"));
    short_text cookie = api_header(a, "Set-Cookie");
    expect_text(cookie.text, "; HttpOnly; SameSite=Strict");
    expect(!strstr(cookie.text, TOKEN), "the cookie gives the token away");
    *strchr(cookie.text, ';') = '\0';

    api_call(a, 200, "/v1/jobs", ARGS("-b", cookie.text));
    api_refused(a, 401, "token", "/v1/scenes", ARGS("-b", cookie.text, "-d", "a scene"));
    api_refused(a, 401, "token", "/v1/jobs", ARGS(BEARER(strchr(cookie.text, '=') + 1)));
    api_refused(a, 403, "Origin", "/v1/jobs", ARGS("-b", cookie.text, "-H", "Origin: http://127.0.0.1:1"));

    write_text(a->scratch.text, "tokens", OTHER_TOKEN);
    api_restart(a, ARGS("--token-file", api_file(a, "tokens").text));
    api_refused(a, 401, "token", "/v1/jobs", ARGS("-b", cookie.text));
}

static void two_servers_on_one_host_keep_their_own_cookies(void **state)
{
    api *a = *state, *b;
    api_setup((void **)&b);
    restart_with_tokens(a);
    write_text(b->scratch.text, "tokens", "the-token-of-the-other-server");
    api_restart(b, ARGS("--token-file", api_file(b, "tokens").text));
    short_text jar = api_file(a, "cookies");
    api_call(a, 204, "/v1/session", ARGS("-b", jar.text, "-c", jar.text, BEARER(TOKEN), "-X", "POST"));
    api_call(b, 204, "/v1/session",
             ARGS("-b", jar.text, "-c", jar.text, BEARER("the-token-of-the-other-server"), "-X", "POST"));
    restart_with_tokens(a);
    api_call(a, 200, "/v1/jobs", ARGS("-b", jar.text));
    api_call(b, 200, "/v1/jobs", ARGS("-b", jar.text));
    api_teardown((void **)&b);
}

static void a_bad_token_file_stops_the_server_and_is_not_quoted(void **state)
{
    api *a = *state;
    static const char *const cases[][2] = {
        {"# none yet\n", "holds no token"},
        {TOKEN "\nhunter2\n", "line 2: a token is 16 to 512"},
        {"hunter2 " TOKEN, "line 1"},
        {TOKEN " hunter2", "line 1: only one name=NAME and one access=ACCESS may follow"},
        {TOKEN " access=read access=all", "only one name=NAME and one access=ACCESS"},
        {TOKEN " access=hunter2", "access must be all, read, own or worker"},
        {TOKEN " name=hunter2!", "a name is 1 to 64"},
        {TOKEN " access=own", "access=own needs a name"},
        {TOKEN "\n" TOKEN " access=read", "line 2: an earlier line gives this token another"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        write_text(a->scratch.text, "tokens", cases[i][0]);
        outcome run = process_run(ARGS(BEAMBAKED(a), "--token-file", api_file(a, "tokens").text));
        assert_int_equal(run.exit_status, 2);
        expect_text(run.err, cases[i][1]);
        expect(!strstr(run.err, "hunter2"), "%s", run.err);
        outcome_free(&run);
    }
    expect_exit(2, "cannot read", ARGS(BEAMBAKED(a), "--token-file", api_file(a, "absent").text));
}

static void other_sites_cannot_use_a_server_without_tokens(void **state)
{
    api *a = *state;
    api_call(a, 200, "/v1/jobs", ARGS("-H", format_text("Origin: %s", a->server.url).text));
    assert_string_equal(api_header(a, "Cross-Origin-Resource-Policy").text, "same-origin");
    api_call(a, 200, "/v1/jobs", ARGS("-H", "Host: localhost:8470"));
    api_call(a, 200, "/v1/jobs", ARGS("-H", "Host: [::1]"));
    api_refused(a, 403, "Origin", "/v1/scenes", ARGS("-H", "Origin: http://site.example", "-d", "x"));
    api_refused(a, 403, "Origin", "/v1/jobs", ARGS("-H", "Origin: null"));
    api_refused(a, 403, "Host", "/v1/jobs", ARGS("-H", "Host: 127.0.0.1.site.example"));

    api_restart(a, ARGS("--allow-anonymous", "--host-names", "oven.example, bakery.example"));
    static const char *const own[] = {"Host: Bakery.example:80", "Host: bakery", "Host: 192.0.2.1:8470"};
    for (size_t i = 0; i < COUNT_OF(own); i++) api_call(a, 200, "/v1/jobs", ARGS("-H", own[i]));
    api_refused(a, 403, "--host-names", "/v1/jobs", ARGS("-H", "Host: bakery.example.site.example"));
    api_refused(a, 403, "Origin", "/v1/jobs", ARGS("-H", "Origin: http://site.example"));
}

static void expect_handshake(const api *a, const char *version, int exit_status)
{
    outcome run = process_run(ARGS("openssl", "s_client", "-connect", a->server.url + strlen("https://"),
                                   version, "-cipher", "DEFAULT@SECLEVEL=0"));
    expect(run.exit_status == exit_status && !strstr(run.err, "no protocols"), "%s: %s", version, run.err);
    outcome_free(&run);
}

static void tls_is_1_2_or_later(void **state)
{
    api *a = *state;
    certificate own = secrets_write_certificate(a->scratch.text, "own");
    certificate other = secrets_write_certificate(a->scratch.text, "other");
    expect_exit(2, "go together", ARGS(BEAMBAKED(a), "--tls-cert", own.cert.text));
    expect_exit(2, "belong together",
                ARGS(BEAMBAKED(a), "--tls-cert", own.cert.text, "--tls-key", other.key.text));

    api_restart(a, ARGS("--tls-cert", own.cert.text, "--tls-key", own.key.text, "--token-file",
                        secrets_write_tokens(a->scratch.text).text));
    api_call(a, 204, "/v1/session", ARGS("--cacert", own.cert.text, BEARER(TOKEN), "-X", "POST"));
    expect_text(api_header(a, "Set-Cookie").text, "; Secure");
    expect_handshake(a, "-tls1_3", 0);
    expect_handshake(a, "-tls1_2", 0);
    expect_handshake(a, "-tls1_1", 1);
    expect_handshake(a, "-tls1", 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        API_TEST(only_a_whole_token_lets_a_request_in),
        API_TEST(the_cookie_reads_but_changes_nothing),
        API_TEST(two_servers_on_one_host_keep_their_own_cookies),
        API_TEST(a_bad_token_file_stops_the_server_and_is_not_quoted),
        API_TEST(other_sites_cannot_use_a_server_without_tokens),
        API_TEST(tls_is_1_2_or_later),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
