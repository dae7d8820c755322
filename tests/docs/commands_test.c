/* Runs the manual's `sh` blocks as a reader would: in order, in one folder that holds build/ and level.glb.
 * All that changes is the port, since the usual one may be someone else's. A comment on the line before a
 * block says that it is "not run", or that it "runs until stopped". */
#include "core/base/bytes.h"
#include "tests/support/client.h"
#include "tests/support/daemon.h"
#include "tests/support/model.h"
#include "tests/support/test.h"
#include "tests/support/text_file.h"

#include <limits.h>
#include <unistd.h>

#define OPENING "\n```sh\n"
#define CLOSING "\n```\n"
#define USUAL_PORT ":8470"

static char repository[PATH_MAX];

typedef struct {
    bytes script; /* the blocks since the last one that was run */
    test_daemon server;
} reader;

static void add_text(reader *r, const char *text, size_t size)
{
    expect(bytes_append(&r->script, text, size), "out of memory");
}

static void add_commands(reader *r, const char *text)
{
    for (const char *found; (found = strstr(text, USUAL_PORT)); text = found + strlen(USUAL_PORT)) {
        const char *port = strrchr(r->server.url, ':');
        expect(port, "no server has been started for: %s", text);
        add_text(r, text, (size_t)(found - text));
        add_text(r, port, strlen(port));
    }
    add_text(r, text, strlen(text));
    add_text(r, "\n", 1);
}

static void run_commands(reader *r)
{
    add_text(r, "", 1);
    expect_exit(0, "", ARGS("bash", "-euxo", "pipefail", "-c", (const char *)r->script.items));
    array_free(&r->script);
}

static void start_server(reader *r, const char *command)
{
    run_commands(r);
    short_text line = format_text("BEAMBAKED_LISTEN=127.0.0.1:0 exec %s", command);
    r->server = daemon_adopt(process_start(ARGS("bash", "-c", line.text)));
}

static bool is_marked(const char *page, const char *block, const char *mark)
{
    size_t size = strlen(mark);
    return (size_t)(block - page) >= size && memcmp(block - size, mark, size) == 0;
}

static void furnish_folder(void)
{
    assert_int_equal(symlink(program_path(".").text, "build"), 0);
    model *m = model_new();
    model_place(m, model_mesh(m), (pose){0});
    model_floor(m, XYZ(0, 0, 0), 0.5, 0.5);
    int torch = model_light(m, (lamp){LIGHT_POINT, .intensity = 100, .at = {0, 2, 0}});
    json_object_set_new(json_array_get(json_object_get(model_json(m), "nodes"), torch), "name",
                        json_string("Torch"));
    model_save(m, "level.glb");
}

/* `check` is more commands, which fail unless the page's have done what it says. */
static void follow(const char *name, const char *check)
{
    furnish_folder();
    reader r = {0};
    char *page = text_file_read(format_text("%s/%s", repository, name).text);
    for (char *block = page, *end; (block = strstr(block, OPENING)); block = end + 1) {
        end = strstr(block, CLOSING);
        expect(end, "%s leaves a block open", name);
        *end = '\0';
        if (is_marked(page, block, "<!-- runs until stopped -->"))
            start_server(&r, block + strlen(OPENING));
        else if (!is_marked(page, block, "<!-- not run -->"))
            add_commands(&r, block + strlen(OPENING));
    }
    add_commands(&r, check);
    run_commands(&r);
    daemon_stop(&r.server);
    free(page);
}

static void test_readme(void **state)
{
    (void)state;
    follow("README.md", "test -s out/manifest.json; tar -tzf result.tar.gz manifest.json lightmap-0.exr");
}

static void test_first_bake(void **state)
{
    (void)state;
    follow("docs/first-bake.md", "test -s view.png; cmp out/lightmap-0.exr remote/lightmap-0.exr");
}

static void test_http_api(void **state)
{
    (void)state;
    follow("docs/http-api.md", "tar -xzOf result.tar.gz lightmap-0.exr | cmp - out/lightmap-0.exr;"
                               "jq -e '.state == \"done\" and (.edits | length) == 2' edited.json");
}

int main(void)
{
    if (!getcwd(repository, sizeof repository)) return 1;
    const struct CMUnitTest tests[] = {
        client_test(test_readme),
        client_test(test_first_bake),
        client_test(test_http_api),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
