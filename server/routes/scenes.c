/* /v1/scenes */
#include "server/routes/call.h"

#include <inttypes.h>
#include <string.h>

static bool check_upload(call *c, status st, const error *err)
{
    if (st == STATUS_OK) return true;
    if (upload_found_disk_full(c->upload.file))
        http_refuse(c->http, HTTP_INSUFFICIENT_STORAGE, "%s", err->message);
    else
        call_check(c, st, err);
    upload_free(c->upload.file); /* now, as the rest of the body may be long in coming */
    c->upload.file = NULL;
    return false;
}

/* False if it has replied. */
static bool check_quota(call *c, upload_limit *limit)
{
    error err;
    scheduler_stats stats;
    if (!call_check(c, scheduler_get_stats(c->service->scheduler, &stats, &err), &err)) return false;
    int64_t quota = stats.storage.quota_bytes, most = c->service->options->max_upload_bytes;
    *limit = quota < most ? (upload_limit){quota, "--max-disk-mb"} : (upload_limit){most, "--max-upload-mb"};
    if (!stats.storage.is_overfull) return true;
    http_refuse(c->http, HTTP_TOO_MANY_REQUESTS,
                "the store is over its quota of %" PRId64
                " MiB (--max-disk-mb), and all of it is needed or new",
                quota >> 20);
    http_add_header(c->http, "Retry-After", "10");
    return false;
}

void scenes_begin_upload(call *c)
{
    const char *coding = http_header(c->http, "Content-Encoding");
    bool gzipped = coding && (strcasecmp(coding, "gzip") == 0 || strcasecmp(coding, "x-gzip") == 0);
    if (coding && !gzipped && strcasecmp(coding, "identity") != 0) {
        http_refuse(c->http, HTTP_UNSUPPORTED_MEDIA_TYPE, "Content-Encoding must be gzip, not \"%s\"",
                    coding);
        http_add_header(c->http, "Accept-Encoding", "gzip");
        return;
    }
    error err;
    upload_limit limit;
    if (!check_quota(c, &limit)) return;
    c->upload.file = upload_create(c->service->folder, gzipped, limit);
    if (c->upload.file)
        check_upload(c, upload_expect(c->upload.file, http_content_length(c->http), &err), &err);
    else
        call_check(c, FAIL_MEMORY(&err), &err);
}

void scenes_receive(call *c, span part)
{
    error err;
    check_upload(c, upload_write(c->upload.file, part, &err), &err);
}

static void finish_on_pool(void *state)
{
    call *c = state;
    c->upload.outcome = upload_finish(c->upload.file, &c->upload.scene, &c->upload.cause);
    c->upload.finished = true;
}

bool scenes_finish_upload(call *c)
{
    if (!c->upload.finished) {
        http_offload(c->http, finish_on_pool);
        return false;
    }
    if (!check_upload(c, c->upload.outcome, &c->upload.cause)) return false;
    if (c->upload.scene.is_new) scheduler_note_uploads(c->service->scheduler, c->upload.scene.size);
    return true;
}

void scenes_create(call *c)
{
    if (!scenes_finish_upload(c)) return;
    const uploaded *scene = &c->upload.scene;
    char url[sizeof "/v1/scenes/" + sizeof scene->id.hex];
    snprintf(url, sizeof url, "/v1/scenes/%s", scene->id.hex);
    http_reply_json(c->http, scene->is_new ? HTTP_CREATED : HTTP_OK, json_pack("{ss}", "id", scene->id.hex));
    prefix_add_header(c, "Location", url);
}

static bool find_scene(call *c, scene_info *info, scene_use *use)
{
    error err;
    if (folder_find_scene(c->service->folder, &c->scene_id, info))
        return call_check(c, store_scene_use(c->service->store, &c->scene_id, use, &err), &err);
    call_refuse_unknown_scene(c, c->scene_id.hex);
    return false;
}

void scenes_get(call *c)
{
    scene_info info;
    scene_use use;
    if (!find_scene(c, &info, &use)) return;
    folder_use_scene(c->service->folder, &c->scene_id); /* the client may now skip its upload */
    http_reply_json(c->http, HTTP_OK,
                    json_pack("{ss sI ss ss?}", "id", c->scene_id.hex, "size", (json_int_t)info.size,
                              "created_at", info.created_at.text, "last_used_at",
                              *use.last_job_at.text ? use.last_job_at.text : NULL));
}

void scenes_get_file(call *c)
{
    if (!call_reply_with_file(c, folder_scene(c->service->folder, &c->scene_id).text, NULL))
        call_refuse_unknown_scene(c, c->scene_id.hex);
}

void scenes_delete(call *c)
{
    scene_info info;
    scene_use use;
    error err;
    if (!find_scene(c, &info, &use)) return;
    if (use.pending_jobs > 0) {
        http_refuse(c->http, HTTP_CONFLICT, "queued or running jobs need this scene: %" PRId64 " of them",
                    use.pending_jobs);
    } else if (call_check(c, store_sync(c->service->store, &err), &err) &&
               call_check(c, folder_remove_scene(c->service->folder, &c->scene_id, &err), &err)) {
        scheduler_note_uploads(c->service->scheduler, -info.size);
        http_reply_empty(c->http, HTTP_NO_CONTENT);
    }
}
