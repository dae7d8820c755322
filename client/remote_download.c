/* Fetches a job's files. The server chooses their names, but not where they go or where they come from. */
#include "client/remote.h"

#include "client/manifest.h"
#include "client/member.h"
#include "server/worker/files.h"

#include <stdio.h>

typedef struct {
    http_client *server;
    const char *job_id, *folder;
    display *display;
    double total_bytes, received_bytes;
    json_t *hashes; /* of the files so far, by name */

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

static status fetch_file(download *d, const json_t *file, error *err)
{
    d->name = member_text(file, "name");
    d->size = member_number(file, "size", 0);
    d->content.count = 0;
    if (!remote_is_plain_name(d->name))
        return FAIL(err, STATUS_SERVER, "the server lists \"%s\", which is not a plain file name", d->name);

    char path[512];
    snprintf(path, sizeof path, "/v1/jobs/%s/files/%s", d->job_id, d->name);
    TRY(http_send(d->server, &(http_request){.method = "GET", .path = path, .context = d, .receive = receive},
                  err));
    if ((double)d->content.count != d->size) return refuse_size(d, err);

    digest hash = digest_of(span_of(&d->content));
    if (json_object_set_new(d->hashes, d->name, json_string(hash.hex)) != 0) return FAIL_MEMORY(err);
    return file_publish(d->folder, d->name, span_of(&d->content), err);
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

static status check_against_manifest(const download *d, error *err)
{
    json_t *manifest = manifest_load(d->folder);
    if (!manifest) return FAIL(err, STATUS_SERVER, "the server's result has no readable manifest.json");
    json_t *wanted = manifest_files(manifest);
    status st = wanted ? compare_hashes(wanted, d->hashes, err) : FAIL_MEMORY(err);
    json_decref(wanted);
    json_decref(manifest);
    return st;
}

static status fetch_files(download *d, const json_t *files, error *err)
{
    size_t i;
    json_t *file;
    json_array_foreach (files, i, file) d->total_bytes += member_number(file, "size", 0);
    json_array_foreach (files, i, file) TRY(fetch_file(d, file, err));
    return check_against_manifest(d, err);
}

status remote_download(http_client *server, const json_t *job, const char *folder, display *d, error *err)
{
    download state = {.server = server,
                      .job_id = member_text(job, "id"),
                      .folder = folder,
                      .display = d,
                      .hashes = json_object()};
    status st = fetch_files(&state, json_object_get(job, "files"), err);
    array_free(&state.content);
    json_decref(state.hashes);
    return st;
}
