#include "client/summary.h"

#include "client/display.h"
#include "client/manifest.h"
#include "client/paths.h"
#include "core/base/text.h"
#include "host/member.h"

#include <stdio.h>

static bool has_sky(const json_t *chosen)
{
    return json_is_string(json_object_get(chosen, "sky_image")) || length(member_point(chosen, "sky")) > 0;
}

status summary_print(const char *folder, const char *name, double seconds, error *err)
{
    json_t *manifest;
    TRY(manifest_load(folder, &manifest, err));
    const json_t *chosen = json_object_get(manifest, "settings");
    size_t pages = json_array_size(json_object_get(manifest, "pages"));
    size_t lights = json_array_size(json_object_get(manifest, "lights"));
    char sources[64];
    if (lights == 0)
        snprintf(sources, sizeof sources, "%s", has_sky(chosen) ? "a sky on " : "");
    else
        snprintf(sources, sizeof sources, "%zu light%s%s on ", lights, lights == 1 ? "" : "s",
                 has_sky(chosen) ? " and a sky" : "");
    print_line("%s: %s%zu page%s of %g m texels, in %.1f s", name, sources, pages, pages == 1 ? "" : "s",
               member_number(chosen, "texel_size", 0), seconds);
    json_decref(manifest);
    return STATUS_OK;
}

status summary_describe(const char *folder, const json_t *job, json_t **out, error *err)
{
    json_t *manifest, *report;
    TRY(manifest_load(folder, &manifest, err));
    char path[PATH_MAX];
    path_copy(path, folder);
    text_make_printable(path);
    *out = NULL;
    if (result_json_load(folder, "report.json", &report))
        *out = json_pack("{ss, sO?, sO?, sO?, sO?, so?}", "folder", path, "job", json_object_get(job, "id"),
                         "settings", json_object_get(manifest, "settings"), "pages",
                         json_object_get(manifest, "pages"), "warnings",
                         json_object_get(manifest, "warnings"), "report", report);
    json_decref(manifest);
    return *out ? STATUS_OK : FAIL_MEMORY(err);
}
