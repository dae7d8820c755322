/* A server behind real nginx. The tests' `front` is the API as the proxy's host has it. */
#include "tests/support/client.h"
#include "tests/support/held.h"
#include "tests/support/proxy.h"
#include "tests/support/secrets.h"
#include "tests/support/test.h"

static api *open_front(test_daemon proxy)
{
    api *front = allocate(api, 1);
    expect(front, "out of memory");
    *front = (api){.scratch = scratch_create(), .server = proxy};
    return front;
}

static void close_front(api *front) { api_teardown((void **)&front); }

/* Fetches the first "url" in the latest reply, after checking all of them. */
static void follow_url(api *front, const char *const options[])
{
    static const char member[] = "\"url\":\"";
    const char *first = strstr(front->body, member);
    expect(first, "no url in: %s", front->body);
    for (const char *at = first; at; at = strstr(at + 1, member))
        expect(strstr(at, PROXY_PREFIX "/v1/jobs/") == at + strlen(member), "%s", at);
    first += strlen(member);
    api_call(front, 200, format_text("%.*s", (int)strcspn(first, "\""), first).text, options);
}

static void every_path_that_is_given_out_works_with_the_manuals_example(void **state)
{
    api *a = *state;
    api_restart(a, ARGS("--token-file", secrets_write_tokens(a->scratch.text).text));
    api *front = open_front(proxy_start_as_in_manual(a->scratch.text, &a->server));
    const char *const with_token[] = {"-H", "Authorization: Bearer " TOKEN, NULL};
    short_text file = api_file(a, "scene.glb"), body = format_text("@%s", file.text);
    model_save(held_model(1), file.text);

    api_call(front, 201, PROXY_PREFIX "/v1/scenes", ARGS(BEARER(TOKEN), "--data-binary", body.text));
    api_call(front, 200, api_header(front, "Location").text, with_token);
    static const char label[] = "\\\"url\\\":\\\"/v1/jobs/";
    short_text order =
        format_text("{\"scene\": \"%s\", \"label\": \"%s\", \"settings\": {\"texel_size\": 1}}",
                    text_member(front->json, "id"), label);
    api_call(front, 202, PROXY_PREFIX "/v1/jobs", ARGS(BEARER(TOKEN), "-d", order.text));
    short_text job = api_header(front, "Location");
    api_call(front, 200, format_text("%s/events", job.text).text, with_token);
    expect_text(front->body, "event: page");
    follow_url(front, with_token);
    api_call(front, 200, job.text, with_token);
    expect_text(front->body, label);
    follow_url(front, with_token);
    api_call(front, 200, PROXY_PREFIX "/v1/jobs", with_token);
    follow_url(front, with_token);
    api_call(front, 202, PROXY_PREFIX "/v1/jobs", ARGS(BEARER(TOKEN), "-d", order.text)); /* done at once */
    follow_url(front, with_token);
    api_call(front, 200, PROXY_PREFIX "/v1/bake?texel_size=1",
             ARGS(BEARER(TOKEN), "--data-binary", body.text));
    api_call(front, 200, api_header(front, "Content-Location").text, with_token);

    api_call(a, 200, job.text + strlen(PROXY_PREFIX), with_token);
    expect(!strstr(a->body, PROXY_PREFIX), "the prefix was stored: %s", a->body);

    short_text jar = api_file(a, "cookies"), origin = format_text("Origin: %s", front->server.url);
    api_call(front, 204, PROXY_PREFIX "/v1/session",
             ARGS(BEARER(TOKEN), "-X", "POST", "-H", origin.text, "-c", jar.text));
    api_call(front, 200, format_text("%s/result.tar.gz", job.text).text, ARGS("-b", jar.text));
    expect_exit(0, "\t" PROXY_PREFIX "/v1", ARGS("cat", jar.text));
    api_call(front, 200, PROXY_PREFIX, ARGS("-L"));
    expect_text(front->body, "src=\"web/page.js\"");
    api_call(front, 200, PROXY_PREFIX "/v1/openapi.json", NULL);
    expect_text(front->body, "\"servers\":[{\"url\":\"..\"}]");

    run_ok(CLIENT("bake", file.text, "-o", api_file(a, "out").text, "--texel-size", "0.5", "--token-file",
                  api_file(a, "tokens").text, "--server",
                  format_text("%s" PROXY_PREFIX "/", front->server.url).text));
    expect_listing(api_file(a, "out").text, RESULT_LISTING);
    run_ok(ARGS("truncate", "-s", "2M", file.text)); /* beyond nginx's own limit */
    api_call(front, 201, PROXY_PREFIX "/v1/scenes", ARGS(BEARER(TOKEN), "--data-binary", body.text));
    close_front(front);
}

static void a_prefix_must_be_a_path(void **state)
{
    api *a = *state;
    static const char *const good[][2] = {{"/", "/v1/scenes/"}, {"/a/b%20c/", "/a/b%20c/v1/scenes/"}};
    api_call(a, 201, "/v1/scenes", ARGS("-d", "x"));
    for (size_t i = 0; i < COUNT_OF(good); i++) {
        api_call(a, 200, "/v1/scenes",
                 ARGS("-d", "x", "-H", format_text("X-Forwarded-Prefix: %s", good[i][0]).text));
        assert_string_equal(api_header(a, "Location").text,
                            format_text("%s%s", good[i][1], text_member(a->json, "id")).text);
    }
    short_text long_path = format_text("/%0200d", 0);
    const char *const bad[] = {"bake",  "//",     "//site.example", "/\\site.example",
                               "/a\"b", "/a, /b", long_path.text};
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        api_refused(a, 400, "X-Forwarded-Prefix must be a path", "/v1/jobs",
                    ARGS("-H", format_text("X-Forwarded-Prefix: %s", bad[i]).text));
}

static void the_page_gets_in_whatever_a_proxy_makes_of_host(void **state)
{
    api *a = *state;
    static const char *const host_rules[] = {"proxy_set_header Host $host;", ""};
    for (size_t i = 0; i < COUNT_OF(host_rules); i++) {
        api *front = open_front(
            proxy_start(a->scratch.text,
                        format_text("location / { proxy_pass %s; %s }", a->server.url, host_rules[i]).text));
        short_text origin = format_text("Origin: %s", front->server.url);
#define POST_WITH(...) "/v1/session", ARGS("-X", "POST", "-H", __VA_ARGS__)
        api_call(front, 200, "/web/page.js", ARGS("-H", origin.text));
        api_call(front, 204, POST_WITH(origin.text, "-H", "Sec-Fetch-Site: same-origin"));
        api_call(front, 204, POST_WITH(origin.text, "-H", "X-Requested-With: beambake"));
        api_refused(front, 403, "A proxy should pass Host on with its port", POST_WITH(origin.text));
        expect_text(front->body, front->server.url);
        api_refused(front, 403, "other sites", POST_WITH(origin.text, "-H", "Sec-Fetch-Site: same-site"));
        api_refused(front, 403, "other sites", POST_WITH("Origin: null", "-H", "X-Requested-With: beambake"));
        api_refused(front, 403, "--host-names",
                    POST_WITH("Origin: http://site.example", "-H", "X-Requested-With: beambake"));
#undef POST_WITH
        close_front(front);
    }
}

static void a_request_line_may_have_an_absolute_url(void **state)
{
    api *a = *state;
#define TARGET(url) "/", ARGS("--request-target", url)
    api_call(a, 200, TARGET(format_text("%s/v1/jobs?limit=1", a->server.url).text));
    expect_text(a->body, "\"jobs\":[]");
    api_refused(a, 400, "limit must be", TARGET("HTTPS://localhost/v1/jobs?limit=0"));
    api_call(a, 200, TARGET("http://localhost:8470"));
    expect_text(a->body, "<title>");
    api_refused(a, 404, "nothing at /v2", TARGET("http://localhost/v2"));
    api_refused(a, 400, "must name a host", TARGET("http:///v1/jobs"));
    api_refused(a, 400, "no user", TARGET("http://me@localhost/v1/jobs"));
    api_refused(a, 403, "Host is \"site.example\"",
                TARGET("http://site.example/v1/jobs")); /* it outranks the header */
#undef TARGET
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        API_TEST(every_path_that_is_given_out_works_with_the_manuals_example),
        API_TEST(a_prefix_must_be_a_path),
        API_TEST(the_page_gets_in_whatever_a_proxy_makes_of_host),
        API_TEST(a_request_line_may_have_an_absolute_url),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
