/* sample: the light that a result's probes give to some points. */
#include "client/commands.h"

#include "client/display.h"
#include "client/json_file.h"
#include "client/manifest.h"
#include "core/io/gltf/item.h"
#include "core/probes/probe_file.h"
#include "host/files.h"

static status read_probes(const char *folder, const json_t *manifest, probe_set *out, error *err)
{
    if (!json_is_object(json_object_get(manifest, "probes")))
        return FAIL(err, STATUS_USAGE, "the result in %s has no probes: bake it with --probes auto", folder);
    char path[PATH_MAX];
    bytes file = {0};
    TRY(path_join(path, folder, PROBE_FILE, err));
    status st = status_blame(file_read(path, &file, err), STATUS_BAD_SCENE);
    if (st == STATUS_OK) st = blame_file(path, probes_decode(span_of(&file), out, err), err);
    array_free(&file);
    return st;
}

static status read_vector(const item *point, const char *key, dvec3 *out, error *err)
{
    double v[3];
    TRY(item_require(point, key, err));
    TRY(item_numbers(point, key, 3, v, err));
    *out = (dvec3){v[0], v[1], v[2]};
    return STATUS_OK;
}

static status sample_point(const probe_set *probes, const item *point, vec3 *lux, error *err)
{
    dvec3 position, normal;
    TRY(read_vector(point, "position", &position, err));
    TRY(read_vector(point, "normal", &normal, err));
    if (!isnormal(dot(normal, normal))) return REFUSE(point, err, "its normal has no length");
    *lux = probes_irradiance(probes, position, narrow(unit(normal)));
    return STATUS_OK;
}

static status sample_all(const probe_set *probes, const json_t *points, json_t *answers, error *err)
{
    if (!json_is_array(points))
        return FAIL(err, STATUS_USAGE,
                    "the points must be a list, like [{\"position\": [0, 1, 0], \"normal\": [0, 1, 0]}]");
    for (size_t i = 0; i < json_array_size(points); i++) {
        item point = item_at(points, "point", i);
        vec3 lux;
        TRY(status_blame(sample_point(probes, &point, &lux, err), STATUS_USAGE));
        if (json_array_append_new(answers, json_pack("{s[fff]}", "lux", lux.x, lux.y, lux.z)) != 0)
            return FAIL_MEMORY(err);
    }
    return STATUS_OK;
}

static status print_answers(const client_options *o, json_t *answers, error *err)
{
    if (o->json) return print_json_new(json_incref(answers), err);
    for (size_t i = 0; i < json_array_size(answers); i++) {
        double r, g, b;
        json_unpack(json_array_get(answers, i), "{s[FFF]}", "lux", &r, &g, &b);
        print_line("%.5g %.5g %.5g", r, g, b);
    }
    return STATUS_OK;
}

status command_sample(const client_options *o, error *err)
{
    json_t *manifest = NULL, *points = NULL, *answers = json_array();
    probe_set probes = {0};
    status st = answers ? manifest_require(o->operand, &manifest, err) : FAIL_MEMORY(err);
    if (st == STATUS_OK) st = read_probes(o->operand, manifest, &probes, err);
    if (st == STATUS_OK) st = json_file_read(o->second_operand, &points, err);
    if (st == STATUS_OK) st = sample_all(&probes, points, answers, err);
    if (st == STATUS_OK) st = print_answers(o, answers, err);
    probe_set_free(&probes);
    json_decref(manifest), json_decref(points), json_decref(answers);
    return st;
}
