/* What the manual names exists, and what the programs offer is in the manual. */
#include "core/base/bytes.h"
#include "tests/support/process.h"
#include "tests/support/test.h"
#include "tests/support/text_file.h"

#include <ctype.h>
#include <regex.h>
#include <unistd.h>

typedef ARRAY(short_text) text_list;

/* What the pattern's first group holds in each match, of which there must be at least `least`. */
static text_list find_all(const char *pattern, const char *text, size_t least)
{
    regex_t compiled;
    assert_int_equal(regcomp(&compiled, pattern, REG_EXTENDED | REG_NEWLINE), 0);
    text_list found = {0};
    for (regmatch_t m[2]; regexec(&compiled, text, 2, m, 0) == 0; text += m[0].rm_eo)
        assert_true(array_push(&found, format_text("%.*s", m[1].rm_eo - m[1].rm_so, text + m[1].rm_so)));
    regfree(&compiled);
    expect(found.count >= least, "only %zu matches of %s", found.count, pattern);
    return found;
}

static bool holds(const text_list *list, const char *text)
{
    for (size_t i = 0; i < list->count; i++)
        if (strcmp(list->items[i].text, text) == 0) return true;
    return false;
}

/* Links ------------------------------------------------------------------------------------------------ */

static void make_anchor(char *heading)
{
    char *out = heading;
    for (const char *c = heading; *c; c++)
        if (isalnum((unsigned char)*c) || strchr(" -_", *c)) *out++ = (char)(*c == ' ' ? '-' : tolower(*c));
    *out = '\0';
}

static bool has_anchor(const char *path, const char *anchor)
{
    char *text = text_file_read(path);
    text_list headings = find_all("^#+ (.*)", text, 1);
    for (size_t i = 0; i < headings.count; i++) make_anchor(headings.items[i].text);
    bool found = holds(&headings, anchor);
    array_free(&headings);
    free(text);
    return found;
}

static void check_link(const char *page, const char *link)
{
    int folder = (int)(basename(page) - page), file = (int)strcspn(link, "#");
    short_text path = file ? format_text("%.*s%.*s", folder, page, file, link) : format_text("%s", page);
    expect(access(path.text, F_OK) == 0, "%s links to %s, which is missing", page, link);
    expect(!link[file] || has_anchor(path.text, link + file + 1), "%s links to %s, which is no heading", page,
           link);
}

static void test_links_and_paths_lead_somewhere(void **state)
{
    (void)state;
    glob_t pages = manual_pages();
    for (char **page = pages.gl_pathv; *page; page++) {
        char *text = text_file_read(*page);
        text_list links = find_all("\\]\\(([^):]+)\\)", text, 0);
        text_list paths = find_all("`((core|host|server|client|tests)/[a-z0-9_./-]*)[` ]", text, 0);
        for (size_t i = 0; i < links.count; i++) check_link(*page, links.items[i].text);
        for (const short_text *path = paths.items; path < paths.items + paths.count; path++)
            expect(access(path->text, F_OK) == 0, "%s names %s, which is missing", *page, path->text);
        array_free(&links);
        array_free(&paths);
        free(text);
    }
    globfree(&pages);
}

static void test_readme_links_to_every_page(void **state)
{
    (void)state;
    glob_t pages = manual_pages();
    char *readme = text_file_read(pages.gl_pathv[0]);
    for (char **page = pages.gl_pathv + 1; *page; page++)
        expect(strstr(readme, format_text("](%s)", *page).text), "the README has no link to %s", *page);
    free(readme);
    globfree(&pages);
}

/* The programs ----------------------------------------------------------------------------------------- */

/* A setting is there as a row of a table, under its name in JSON. --usage is popt's own. */
static void expect_in_manual(const char *const help[])
{
    outcome printed = process_run(help), manual = process_run(ARGS("sh", "-c", "cat docs/*.md"));
    text_list flags = find_all("^ {2}.{4}--([a-z-]+)", printed.out, 5);
    text_list told = find_all("--([a-z-]+)", manual.out, 1),
              rows = find_all("^\\| `([a-z_]+)` \\|", manual.out, 1);
    for (size_t i = 0; i < rows.count; i++)
        for (char *c = rows.items[i].text; (c = strchr(c, '_'));) *c = '-';
    for (const short_text *flag = flags.items; flag < flags.items + flags.count; flag++)
        expect(holds(&told, flag->text) || holds(&rows, flag->text) || strcmp(flag->text, "usage") == 0,
               "the manual lacks --%s of %s", flag->text, help[0]);
    array_free(&flags);
    array_free(&told);
    array_free(&rows);
    outcome_free(&printed);
    outcome_free(&manual);
}

static void test_every_flag_is_in_the_manual(void **state)
{
    (void)state;
    expect_in_manual(ARGS(program_path("beambake").text, "--help"));
    expect_in_manual(ARGS(program_path("beambaked").text, "--help"));
}

/* Another test holds openapi.json against the server. */
static void test_the_manual_has_exactly_the_routes(void **state)
{
    (void)state;
    outcome manual = process_run(ARGS("sh", "-c", "grep -h '^| `' docs/*.md"));
    const char *list = ".paths | to_entries[] | .key as $path | .value | keys[] | ascii_upcase"
                       " | select(. != \"PARAMETERS\") + \" \" + $path";
    outcome api = process_run(ARGS("jq", "-r", list, "server/routes/openapi.json"));
    text_list told = find_all("`((GET|PUT|POST|DELETE) /[^`]*)`", manual.out, 1);
    text_list served = find_all("^(.+)$", api.out, 1);
    for (const short_text *route = served.items; route < served.items + served.count; route++)
        expect(holds(&told, route->text), "the manual lacks %s", route->text);
    for (const short_text *route = told.items; route < told.items + told.count; route++)
        expect(holds(&served, route->text), "the server lacks %s", route->text);
    array_free(&told);
    array_free(&served);
    outcome_free(&manual);
    outcome_free(&api);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_links_and_paths_lead_somewhere),
        cmocka_unit_test(test_readme_links_to_every_page),
        cmocka_unit_test(test_every_flag_is_in_the_manual),
        cmocka_unit_test(test_the_manual_has_exactly_the_routes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
