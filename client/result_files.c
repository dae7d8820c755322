#include "client/result_files.h"

#include "client/manifest.h"
#include "core/base/json_text.h"
#include "host/files.h"
#include "host/member.h"

#include <sys/stat.h>

#define REPORT "report.json"
#define RECORD "sha256" /* its key in the report */

/* A result that was unpacked from an archive, or baked by an older release, has no record. There a file
 * counts as changed if it was written this much later than the manifest. Copying or unpacking a result takes
 * less. */
enum { WRITING_S = 2 };

/* Appends a JSON file as a bake lays it out, so that other line ends are no change. The report is without its
 * record, which cannot hold a hash of itself. */
static bool read_json(const char *folder, const char *name, bytes *out)
{
    json_t *content;
    if (!result_json_load(folder, name, &content)) return false;
    json_object_del(content, RECORD);
    bool ok = json_is_object(content) && json_text_append(out, content);
    json_decref(content);
    return ok;
}

/* Empty if it cannot be read. */
static digest hash_of(const char *folder, const char *name)
{
    char path[PATH_MAX];
    error ignored;
    bytes content = {0};
    bool is_read = strcmp(name, REPORT) == 0 || strcmp(name, "manifest.json") == 0
                       ? read_json(folder, name, &content)
                       : path_join(path, folder, name, &ignored) == STATUS_OK &&
                             file_read(path, &content, &ignored) == STATUS_OK;
    digest hash = is_read ? digest_of(span_of(&content)) : (digest){""};
    array_free(&content);
    return hash;
}

/* *out is NULL if the folder has no manifest. */
static status list_files(const char *folder, json_t **out, error *err)
{
    json_t *manifest;
    *out = NULL;
    TRY(manifest_load(folder, &manifest, err));
    if (!manifest) return STATUS_OK;
    *out = manifest_files(manifest);
    json_decref(manifest);
    return *out ? STATUS_OK : FAIL_MEMORY(err);
}

static status write_record(const char *folder, json_t *listed, json_t *report, error *err)
{
    json_t *record = json_object(), *hash;
    const char *name;
    bool ok = json_object_set_new(report, RECORD, record) == 0;
    json_object_foreach (listed, name, hash)
        if (ok && json_string_length(hash) == 0)
            ok = json_object_set_new(record, name, json_string(hash_of(folder, name).hex)) == 0;
    bytes text = {0};
    status st = ok && json_text_append(&text, report) ? file_publish(folder, REPORT, span_of(&text), err)
                                                      : FAIL_MEMORY(err);
    array_free(&text);
    return st;
}

status result_files_record(const char *folder, error *err)
{
    json_t *listed, *report;
    TRY(list_files(folder, &listed, err));
    status st = result_json_load(folder, REPORT, &report) ? STATUS_OK : FAIL_MEMORY(err);
    if (json_is_object(report)) st = write_record(folder, listed, report, err);
    json_decref(report);
    json_decref(listed);
    return st;
}

static bool look_at(const char *folder, const char *name, struct stat *out)
{
    char path[PATH_MAX];
    error ignored;
    return path_join(path, folder, name, &ignored) == STATUS_OK && lstat(path, out) == 0;
}

status result_files_read(const char *folder, result_files *out, error *err)
{
    *out = (result_files){.folder = folder};
    TRY(list_files(folder, &out->hashes, err));
    if (!out->hashes) return STATUS_OK;
    struct stat manifest;
    if (look_at(folder, "manifest.json", &manifest)) out->baked_at = manifest.st_ctime;

    json_t *report;
    bool ok = result_json_load(folder, REPORT, &report);
    json_t *record = json_object_get(report, RECORD);
    if (json_is_object(record)) ok = json_object_update_existing(out->hashes, record) == 0;
    json_decref(report);
    if (ok) return STATUS_OK;
    result_files_free(out);
    return FAIL_MEMORY(err);
}

void result_files_free(result_files *files)
{
    json_decref(files->hashes);
    files->hashes = NULL;
}

file_origin result_files_origin(const result_files *files, const char *name)
{
    struct stat info;
    if (!json_object_get(files->hashes, name) || !look_at(files->folder, name, &info) ||
        !S_ISREG(info.st_mode))
        return ORIGIN_OTHER;
    const char *wanted = member_text(files->hashes, name);
    digest found = hash_of(files->folder, name);
    bool is_same =
        *wanted ? strcmp(wanted, found.hex) == 0 : *found.hex && info.st_ctime <= files->baked_at + WRITING_S;
    return is_same ? ORIGIN_BAKE : ORIGIN_CHANGED;
}
