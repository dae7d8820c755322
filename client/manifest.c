#include "client/manifest.h"

#include "core/io/manifest.h"
#include "host/files.h"
#include "host/member.h"

#include <sys/stat.h>

static json_t *load_json(const char *folder)
{
    char path[PATH_MAX];
    error ignored;
    struct stat info;
    if (path_join(path, folder, "manifest.json", &ignored) != STATUS_OK) return NULL;
    if (stat(path, &info) != 0 || !S_ISREG(info.st_mode)) return NULL;
    return json_load_file(path, 0, NULL);
}

status manifest_refuse_newer(const char *folder, error *err)
{
    json_t *manifest = load_json(folder);
    double format = json_number_value(json_object_get(manifest, "format"));
    json_decref(manifest);
    if (format <= MANIFEST_FORMAT) return STATUS_OK;
    return FAIL(err, STATUS_USAGE,
                "the result in %s has format %g, and this beambake knows none newer than %d", folder, format,
                MANIFEST_FORMAT);
}

json_t *manifest_load(const char *folder)
{
    json_t *manifest = load_json(folder);
    if (json_unpack(manifest, "{s:F, s:{}, s:[], s:[]}", "format", &(double){0}, "settings", "pages",
                    "surfaces") == 0)
        return manifest;
    json_decref(manifest);
    return NULL;
}

json_t *manifest_files(const json_t *manifest)
{
    json_t *files = json_pack("{ss, ss, ss}", "manifest.json", "", "report.json", "", "scene.glb", "");
    size_t p, i;
    json_t *page, *image;
    json_array_foreach (json_object_get(manifest, "pages"), p, page) {
        json_array_foreach (json_object_get(page, "images"), i, image) {
            json_t *hash = json_string(member_text(image, "sha256"));
            if (json_object_set_new(files, member_text(image, "file"), hash) != 0) {
                json_decref(files);
                return NULL;
            }
        }
    }
    return files;
}
