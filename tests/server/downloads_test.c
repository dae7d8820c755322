/* Downloads that are under way when their result is removed or their server dies. They go through nginx with
 * its default of HTTP/1.0, in which only a length tells a cut reply from a whole one. */
#include "server/store/stored_gzip.h"
#include "tests/support/client.h"
#include "tests/support/held.h"
#include "tests/support/proxy.h"
#include "tests/support/test.h"

#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

enum { PAGE_BYTES = 32 << 20 }; /* more than the sockets on the way can hold */
enum { CURL_PARTIAL_FILE = 18 };

typedef struct {
    short_text scene_id, job;
    test_daemon proxy;
} large_result;

static large_result bake_large_result(api *a)
{
    large_result r = {.scene_id = api_upload(a, held_model(1), "scene.glb")};
    r.job = api_submit(a, r.scene_id.text, "");
    api_await(a, r.job.text, "done");
    assert_int_equal(
        truncate(format_text("%s/lightmap-0.exr", api_result_folder(a, r.job.text).text).text, PAGE_BYTES),
        0);
    r.proxy = proxy_start(
        a->scratch.text,
        format_text("location / { proxy_pass %s; proxy_max_temp_file_size 0; }", a->server.url).text);
    return r;
}

/* curl saves it to a pipe, and so stands still after the headers until that is read. */
typedef struct {
    process curl;
    short_text pipe;
} stalled_download;

static stalled_download begin(const api *a, const large_result *r, const char *tail)
{
    static int count;
    stalled_download d = {.pipe = api_file(a, format_text("pipe-%d", ++count).text)};
    assert_int_equal(mkfifo(d.pipe.text, 0600), 0);
    d.curl = process_start(ARGS("curl", "-q", "-fsS", "--noproxy", "*", "-D", "/dev/stderr", "-o",
                                d.pipe.text, format_text("%s%s/%s", r->proxy.url, r->job.text, tail).text));
    free(process_await(&d.curl, d.curl.err, "HTTP/1.1 200"));
    return d;
}

/* The command reads the download, and must print `part`. */
static void finish(stalled_download *d, const char *command, const char *part, int curl_status)
{
    expect_exit(0, part, ARGS("sh", "-c", format_text("%s <\"$0\"", command).text, d->pipe.text));
    outcome end = process_finish(&d->curl);
    expect(end.exit_status == curl_status, "curl exited with %d: %s", end.exit_status, end.err);
    outcome_free(&end);
}

static void finish_archive(stalled_download *d) { finish(d, "tar -tz", "manifest.json", 0); }

static void await_no_results(const api *a)
{
    run_ok(ARGS("sh", "-c", "while [ -n \"$(ls -A \"$0\")\" ]; do sleep 0.02; done",
                api_file(a, "data/results").text));
}

static void downloads_outlast_a_delete_and_a_new_bake_of_the_same(void **state)
{
    api *a = *state;
    large_result r = bake_large_result(a);
    stalled_download first = begin(a, &r, "result.tar.gz"), second = begin(a, &r, "result.tar.gz");
    stalled_download file = begin(a, &r, "files/lightmap-0.exr");
    api_call(a, 204, r.job.text, ARGS("-X", "DELETE"));
    short_text again = api_submit(a, r.scene_id.text, "");
    api_await(a, again.text, "done");

    finish_archive(&first);
    finish_archive(&second);
    finish(&file, "wc -c", format_text("%d", PAGE_BYTES).text, 0);
    api_call(a, 200, format_text("%s/result.tar.gz", again.text).text, NULL);
    api_call(a, 204, again.text, ARGS("-X", "DELETE"));
    await_no_results(a);
    daemon_stop(&r.proxy);
}

static void a_download_outlasts_retention(void **state)
{
    api *a = *state;
    api_restart(a, ARGS("--max-disk-mb", "1", "--keep-at-least", "1ms"));
    large_result r = bake_large_result(a);
    stalled_download d = begin(a, &r, "result.tar.gz");
    short_text filler = api_file(a, "filler");
    run_ok(ARGS("truncate", "-s", "1M", filler.text));
    api_call(a, 201, "/v1/scenes", ARGS("--data-binary", format_text("@%s", filler.text).text));
    free(process_await(&a->server.process, a->server.process.err, "job expired"));
    finish_archive(&d);
    await_no_results(a);
    daemon_stop(&r.proxy);
}

static void a_download_that_is_cut_fails(void **state)
{
    api *a = *state;
    large_result r = bake_large_result(a);
    stalled_download archive = begin(a, &r, "result.tar.gz"), file = begin(a, &r, "files/lightmap-0.exr");
    api_call(a, 204, r.job.text, ARGS("-X", "DELETE"));
    daemon_kill(&a->server);
    finish(&archive, "wc -c", "", CURL_PARTIAL_FILE);
    finish(&file, "wc -c", "", CURL_PARTIAL_FILE);
    api_restart(a, NULL);
    expect_listing(api_file(a, "data/results").text, "");
    daemon_stop(&r.proxy);
}

static void a_file_that_is_removed_by_hand_fails_the_archive(void **state)
{
    api *a = *state;
    large_result r = bake_large_result(a);
    stalled_download d = begin(a, &r, "result.tar.gz");
    assert_int_equal(unlink(format_text("%s/scene.glb", api_result_folder(a, r.job.text).text).text), 0);
    finish(&d, "wc -c", "", CURL_PARTIAL_FILE);
    api_refused(a, 500, "cannot read scene.glb", format_text("%s/result.tar.gz", r.job.text).text, NULL);
    daemon_stop(&r.proxy);
}

static void zlib_reads_a_stored_gzip_of_any_size(void **state)
{
    (void)state;
    enum { BLOCK = 65535, PART = 9973 };
    static uint8_t content[2 * BLOCK + 1], read_back[sizeof content];
    for (size_t i = 0; i < sizeof content; i++) content[i] = (uint8_t)(i % 251);
    static const size_t sizes[] = {1, BLOCK - 1, BLOCK, BLOCK + 1, sizeof content - 1, sizeof content};
    for (const size_t *size = sizes; size < sizes + COUNT_OF(sizes); size++) {
        stored_gzip z = {.size = (int64_t)*size};
        bytes file = {0};
        for (size_t at = 0; at < *size; at += PART)
            assert_true(
                stored_gzip_write(&z, (span){content + at, *size - at < PART ? *size - at : PART}, &file));
        assert_int_equal(file.count, stored_gzip_size(z.size));

        z_stream reader = {.next_in = file.items,
                           .avail_in = file.count,
                           .next_out = read_back,
                           .avail_out = sizeof read_back};
        assert_int_equal(inflateInit2(&reader, 16 + MAX_WBITS), Z_OK);
        assert_int_equal(inflate(&reader, Z_FINISH), Z_STREAM_END);
        assert_int_equal(reader.avail_in, 0);
        assert_int_equal(reader.total_out, *size);
        assert_memory_equal(read_back, content, *size);
        inflateEnd(&reader);
        array_free(&file);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        API_TEST(downloads_outlast_a_delete_and_a_new_bake_of_the_same),
        API_TEST(a_download_outlasts_retention),
        API_TEST(a_download_that_is_cut_fails),
        API_TEST(a_file_that_is_removed_by_hand_fails_the_archive),
        cmocka_unit_test(zlib_reads_a_stored_gzip_of_any_size),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
