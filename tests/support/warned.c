#include "tests/support/warned.h"

#include "tests/support/process.h"
#include "tests/support/test.h"

int named(model *m, int node, const char *name)
{
    json_object_set_new(json_array_get(json_object_get(model_json(m), "nodes"), (size_t)node), "name",
                        json_string(name));
    return node;
}

int add_box(model *m, dvec3 low, dvec3 high, const char *name)
{
    int mesh = model_mesh(m);
    model_box(m, low, high);
    return named(m, model_place(m, mesh, (pose){0}), name);
}

int add_lamp(model *m, dvec3 at)
{
    return named(m, model_light(m, (lamp){LIGHT_POINT, .intensity = 100, .at = at}), "Torch");
}

model *bare_floor(double side)
{
    model *m = model_new();
    int mesh = model_mesh(m);
    model_floor(m, XYZ(0, 0, 0), side, side);
    named(m, model_place(m, mesh, (pose){0}), "Floor");
    return m;
}

void expect_warnings(model *m, probe_options options, const char *codes, const char *part)
{
    probe p = probe_bake(m, options);
    expect(json_equal(p.warnings, json_object_get(p.manifest, "warnings")),
           "the manifest has other warnings");
    short_text found = {""};
    bool has_part = !part;
    for (size_t i = 0; i < json_array_size(p.warnings); i++) {
        const char *code, *message;
        assert_int_equal(
            json_unpack(json_array_get(p.warnings, i), "{ss ss}", "code", &code, "message", &message), 0);
        found = format_text("%s%s ", found.text, code);
        has_part = has_part || strstr(message, part);
    }
    expect(strcmp(found.text, codes) == 0, "not \"%s\" but %s", codes, json_dumps(p.warnings, 0));
    expect(has_part, "\"%s\" is not in %s", part, json_dumps(p.warnings, 0));
    probe_free(&p);
}
