/* Fetches a job's files. The server chooses their names, but not where they go or where they come from. */
#include "client/remote.h"

#include "client/manifest.h"
#include "core/base/text.h"
#include "host/files.h"
#include "host/member.h"

#include <stdio.h>
#include <string.h>

typedef struct {
    http_client *server;
    const char *job_id, *folder, *earlier;
    display *display;
    double total_bytes, received_bytes;
    json_t *wanted, *hashes; /* by name: as the manifest has them, and of the files so far */

    /* The file under way. */
    const char *name;
    double size;
    bytes content;
} download;

static status refuse_size(const download *d, error *err)
{
    return FAIL(err, STATUS_SERVER, "%s from the server is not the size that its job lists", d->name);
}

static status receive(void *context, span part, error *err)
{
    download *d = context;
    if ((double)(d->content.count + part.size) > d->size) return refuse_size(d, err);
    if (!bytes_append(&d->content, part.data, part.size)) return FAIL_MEMORY(err);
    d->received_bytes += (double)part.size;
    display_progress(d->display, "download", d->received_bytes / d->total_bytes, -1);
    return STATUS_OK;
}

static status keep(download *d, digest hash, error *err)
{
    if (json_object_set_new(d->hashes, d->name, json_string(hash.hex)) != 0) return FAIL_MEMORY(err);
    return file_publish(d->folder, d->name, span_of(&d->content), err);
}

/* If so, its content is in hand. */
static bool is_here_already(download *d, digest *hash)
{
    const char *wanted = member_text(d->wanted, d->name);
    char path[PATH_MAX];
    error ignored;
    if (!*wanted || path_join(path, d->earlier, d->name, &ignored) != STATUS_OK ||
        file_read(path, &d->content, &ignored) != STATUS_OK || (double)d->content.count != d->size)
        return false;
    *hash = digest_of(span_of(&d->content));
    return strcmp(hash->hex, wanted) == 0;
}

static status fetch_file(download *d, const json_t *file, error *err)
{
    d->name = member_text(file, "name");
    d->size = member_number(file, "size", 0);
    d->content.count = 0;
    digest hash;
    if (is_here_already(d, &hash)) {
        d->received_bytes += d->size;
        return keep(d, hash, err);
    }
    d->content.count = 0;
    char path[512];
    snprintf(path, sizeof path, "/v1/jobs/%s/files/%s", d->job_id, d->name);
    TRY(http_send(d->server, &(http_request){.method = "GET", .path = path, .context = d, .receive = receive},
                  err));
    if ((double)d->content.count != d->size) return refuse_size(d, err);

    return keep(d, digest_of(span_of(&d->content)), err);
}

static status compare_hashes(json_t *wanted, const json_t *found, error *err)
{
    const char *name;
    json_t *hash;
    json_object_foreach (wanted, name, hash) {
        if (!json_object_get(found, name))
            return FAIL(err, STATUS_SERVER, "the server's result lacks %s", name);
        if (json_string_length(hash) > 0 && !json_equal(hash, json_object_get(found, name)))
            return FAIL(err, STATUS_SERVER, "%s from the server does not match its SHA-256 in the manifest",
                        name);
    }
    return STATUS_OK;
}

static status read_manifest(download *d, error *err)
{
    json_t *manifest;
    TRY(manifest_load(d->folder, &manifest, err));
    if (!manifest) return FAIL(err, STATUS_SERVER, "the server's result has no readable manifest.json");
    d->wanted = manifest_files(manifest);
    json_decref(manifest);
    return d->wanted ? STATUS_OK : FAIL_MEMORY(err);
}

static bool is_manifest(const json_t *file) { return member_is(file, "name", "manifest.json"); }

static status fetch_files(download *d, const json_t *files, error *err)
{
    size_t i;
    json_t *file;
    json_array_foreach (files, i, file) {
        const char *name = member_text(file, "name");
        if (!text_is_plain_name(name))
            return FAIL(err, STATUS_SERVER, "the server lists \"%s\", which is not a plain file name", name);
        d->total_bytes += member_number(file, "size", 0);
    }
    json_array_foreach (files, i, file)
        if (is_manifest(file)) TRY(fetch_file(d, file, err));
    TRY(read_manifest(d, err));
    json_array_foreach (files, i, file)
        if (!is_manifest(file)) TRY(fetch_file(d, file, err));
    return compare_hashes(d->wanted, d->hashes, err);
}

status remote_download(http_client *server, const json_t *job, const char *folder, const char *earlier,
                       display *d, error *err)
{
    download state = {.server = server,
                      .job_id = member_text(job, "id"),
                      .folder = folder,
                      .earlier = earlier,
                      .display = d,
                      .hashes = json_object()};
    status st = fetch_files(&state, json_object_get(job, "files"), err);
    array_free(&state.content);
    json_decref(state.wanted);
    json_decref(state.hashes);
    return st;
}
