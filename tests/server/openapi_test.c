/* Holds /v1/openapi.json against the table of routes, and against what a real server answers. */
#include "server/routes/routes.h"
#include "tests/support/api.h"
#include "tests/support/secrets.h"
#include "tests/support/test.h"

#include <ctype.h>

static json_t *fetch_description(api *a) { return json_incref(api_call(a, 200, "/v1/openapi.json", NULL)); }

/* Follows a "$ref", if the value is one. */
static json_t *resolve(json_t *document, json_t *value)
{
    const char *reference = json_string_value(json_object_get(value, "$ref"));
    if (!reference) return value;
    short_text steps = format_text("%s", reference + strlen("#/"));
    json_t *target = document;
    for (char *rest = steps.text, *step; (step = strsep(&rest, "/"));) target = json_object_get(target, step);
    expect(target, "%s leads nowhere", reference);
    return target;
}

static void expect_references_resolve(json_t *document, json_t *value)
{
    resolve(document, value);
    size_t i;
    const char *name;
    json_t *part;
    json_array_foreach (value, i, part) expect_references_resolve(document, part);
    json_object_foreach (value, name, part) expect_references_resolve(document, part);
}

static json_t *find_operation(json_t *document, const char *method, const char *pattern)
{
    short_text name = format_text("%s", method);
    for (char *c = name.text; *c; c++) *c = (char)tolower(*c);
    json_t *operation =
        json_object_get(json_object_get(json_object_get(document, "paths"), pattern), name.text);
    expect(operation, "server/routes/openapi.json does not describe %s %s", method, pattern);
    return operation;
}

static void every_route_is_described_and_nothing_else(void **state)
{
    json_t *document = fetch_description(*state);
    expect_references_resolve(document, document);
    size_t routes = 0, described = 0;
    for (route_info r; (r = routes_describe(routes)).method; routes++)
        find_operation(document, r.method, r.pattern);
    const char *pattern;
    json_t *item;
    json_object_foreach (json_object_get(document, "paths"), pattern, item)
        described += json_object_size(item) - (json_object_get(item, "parameters") != NULL);
    assert_int_equal(described, routes);
    json_decref(document);
}

static void only_what_is_described_as_public_needs_no_token(void **state)
{
    api *a = *state;
    api_restart(a, ARGS("--token-file", secrets_write_tokens(a->scratch.text).text));
    json_t *document = fetch_description(a);
    route_info r;
    for (size_t i = 0; (r = routes_describe(i)).method; i++) {
        bool is_public = json_object_get(find_operation(document, r.method, r.pattern), "security");
        bool is_page_file = strcmp(r.pattern, "/web/{path}") == 0;
        api_call(a, is_public ? 200 : 401, is_page_file ? "/web/page.js" : r.pattern, ARGS("-X", r.method));
    }
    json_decref(document);
}

static const char *type_of(const json_t *value)
{
    static const char *const names[] = {
        [JSON_OBJECT] = "object",   [JSON_ARRAY] = "array", [JSON_STRING] = "string",
        [JSON_INTEGER] = "integer", [JSON_REAL] = "number", [JSON_TRUE] = "boolean",
        [JSON_FALSE] = "boolean",   [JSON_NULL] = "null"};
    return names[json_typeof(value)];
}

/* Stricter than JSON Schema, in that a member must be described. */
static void expect_fit(json_t *document, json_t *schema, json_t *value, const char *where)
{
    schema = resolve(document, schema);
    char *types = json_dumps(json_object_get(schema, "type"), JSON_ENCODE_ANY);
    if (!types) return;
    expect(strstr(types, type_of(value)), "%s is %s, not %s", where, type_of(value), types);
    free(types);

    size_t i;
    const char *name;
    json_t *part;
    json_array_foreach (value, i, part) expect_fit(document, json_object_get(schema, "items"), part, where);
    json_object_foreach (value, name, part) {
        json_t *property = json_object_get(json_object_get(schema, "properties"), name);
        expect(property || json_object_get(schema, "additionalProperties"),
               "server/routes/openapi.json does not describe \"%s\" in %s", name, where);
        expect_fit(document, property, part, name);
    }
}

static void expect_described(api *a, json_t *document, const char *method, const char *pattern, int code,
                             const char *target, const char *body)
{
    api_call(a, code, target, ARGS("-X", method, body ? "--data-binary" : NULL, body));
    json_t *responses = json_object_get(find_operation(document, method, pattern), "responses");
    json_t *response = json_object_get(responses, format_text("%d", code).text);
    if (!response && code >= 400) response = json_object_get(responses, "default");
    expect(response, "%s %s is not said to give %d", method, pattern, code);

    json_t *content = json_object_get(resolve(document, response), "content");
    short_text type = api_header(a, "Content-Type");
    type.text[strcspn(type.text, ";")] = '\0';
    json_t *media = json_object_get(content, type.text);
    expect(media || json_object_get(content, "*/*") || !a->body_size, "%s is not said to give %s", pattern,
           type.text);
    if (a->json) expect_fit(document, json_object_get(media, "schema"), a->json, pattern);
}

static void answers_are_as_described(void **state)
{
    api *a = *state;
    json_t *d = fetch_description(a);
    short_text id = api_upload(a, model_floor_and_lamp(), "scene.glb");
    short_text scene_path = format_text("/v1/scenes/%s", id.text),
               file = format_text("@%s", api_file(a, "scene.glb").text);
    expect_described(a, d, "POST", "/v1/scenes", 200, "/v1/scenes", file.text);
    expect_described(a, d, "POST", "/v1/jobs", 202, "/v1/jobs",
                     format_text("{\"scene\": \"%s\", \"settings\": {\"texel_size\": 1}}", id.text).text);
    short_text job_path = api_header(a, "Location");

    static const struct {
        const char *method, *pattern, *tail;
        int code;
    } of_the_job[] = {
        {"GET", "/v1/jobs/{job}", "?wait=100", 200},
        {"GET", "/v1/jobs/{job}/events", "/events", 200},
        {"GET", "/v1/jobs/{job}/files/{file}", "/files/scene.glb", 200},
        {"GET", "/v1/jobs/{job}/result.tar.gz", "/result.tar.gz", 200},
        {"POST", "/v1/jobs/{job}/cancel", "/cancel", 409},
        {"DELETE", "/v1/jobs/{job}", "", 204},
        {"GET", "/v1/jobs/{job}", "", 404},
    };
    for (size_t i = 0; i < COUNT_OF(of_the_job); i++)
        expect_described(a, d, of_the_job[i].method, of_the_job[i].pattern, of_the_job[i].code,
                         format_text("%s%s", job_path.text, of_the_job[i].tail).text, NULL);
    expect_described(a, d, "POST", "/v1/bake", 200, "/v1/bake?texel_size=1", file.text);
    expect_described(a, d, "POST", "/v1/bake", 422, "/v1/bake", "not a scene");
    expect_described(a, d, "POST", "/v1/session", 204, "/v1/session", NULL);
    expect_described(a, d, "GET", "/v1/scenes/{scene}", 200, scene_path.text, NULL);
    short_text file_path = format_text("%s/file", scene_path.text);
    expect_described(a, d, "GET", "/v1/scenes/{scene}/file", 200, file_path.text, NULL);
    assert_string_equal(digest_of((span){(const uint8_t *)a->body, a->body_size}).hex, id.text);
    expect_described(a, d, "DELETE", "/v1/scenes/{scene}", 204, scene_path.text, NULL);
    expect_described(a, d, "GET", "/v1/scenes/{scene}/file", 404, file_path.text, NULL);
    static const char *const plain[] = {"/v1/jobs", "/v1/settings", "/healthz", "/readyz", "/metrics", "/"};
    for (size_t i = 0; i < COUNT_OF(plain); i++) expect_described(a, d, "GET", plain[i], 200, plain[i], NULL);
    json_decref(d);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        API_TEST(every_route_is_described_and_nothing_else),
        API_TEST(only_what_is_described_as_public_needs_no_token),
        API_TEST(answers_are_as_described),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
