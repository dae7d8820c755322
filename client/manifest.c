#include "client/manifest.h"

#include "core/base/json_text.h"
#include "core/io/manifest.h"
#include "host/files.h"
#include "host/member.h"

#include <sys/stat.h>

bool result_json_load(const char *folder, const char *name, json_t **out)
{
    char path[PATH_MAX];
    error ignored;
    struct stat info;
    *out = NULL;
    if (path_join(path, folder, name, &ignored) != STATUS_OK) return true;
    if (stat(path, &info) != 0 || !S_ISREG(info.st_mode)) return true;
    bytes text = {0};
    status st = file_read(path, &text, &ignored);
    bool has_memory =
        st == STATUS_OK ? json_text_parse(span_of(&text), 0, out, NULL) : st != STATUS_NO_MEMORY;
    array_free(&text);
    return has_memory;
}

static bool is_a_bakes(const json_t *manifest)
{
    return json_is_number(json_object_get(manifest, "format")) &&
           json_is_object(json_object_get(manifest, "settings")) &&
           json_is_array(json_object_get(manifest, "pages")) &&
           json_is_array(json_object_get(manifest, "surfaces"));
}

status manifest_load(const char *folder, json_t **out, error *err)
{
    if (!result_json_load(folder, "manifest.json", out)) return FAIL_MEMORY(err);
    double format = json_number_value(json_object_get(*out, "format"));
    if (format > MANIFEST_FORMAT || !is_a_bakes(*out)) {
        json_decref(*out);
        *out = NULL;
    }
    if (format <= MANIFEST_FORMAT) return STATUS_OK;
    return FAIL(err, STATUS_USAGE,
                "the result in %s has format %g, and this beambake knows none newer than %d", folder, format,
                MANIFEST_FORMAT);
}

status manifest_require(const char *folder, json_t **out, error *err)
{
    TRY(manifest_load(folder, out, err));
    return *out ? STATUS_OK : FAIL(err, STATUS_BAD_SCENE, "%s holds no finished bake", folder);
}

static bool add_file(json_t *files, const json_t *entry)
{
    return json_object_set_new(files, member_text(entry, "file"),
                               json_string(member_text(entry, "sha256"))) == 0;
}

json_t *manifest_files(const json_t *manifest)
{
    json_t *files = json_pack("{ss, ss, ss}", "manifest.json", "", "report.json", "", "scene.glb", "");
    json_t *listed, *image, *probes = json_object_get(manifest, "probes"),
                            *glb = json_object_get(manifest, "glb");
    bool ok = (!json_is_object(probes) || add_file(files, probes)) &&
              (!json_is_object(glb) || add_file(files, glb));
    size_t p, i;
    json_array_foreach (json_object_get(manifest, "pages"), p, listed)
        json_array_foreach (json_object_get(listed, "images"), i, image) ok = ok && add_file(files, image);
    if (ok) return files;
    json_decref(files);
    return NULL;
}
