#include "host/bake.h"

#include "core/baker.h"
#include "host/files.h"
#include "host/scene_file.h"
#include "host/uv_pool.h"

typedef struct {
    const char *folder;
    const host_observer *observer;
} relay;

static void relay_progress(void *context, const char *stage, double fraction)
{
    const host_observer *to = ((relay *)context)->observer;
    if (to->progress) to->progress(to->context, stage, fraction);
}

static void relay_warning(void *context, const json_t *warning)
{
    const host_observer *to = ((relay *)context)->observer;
    if (to->warning) to->warning(to->context, warning);
}

static status relay_file(void *context, const char *name, span content, error *err)
{
    const relay *r = context;
    TRY(file_publish(r->folder, name, content, err));
    if (r->observer->file) r->observer->file(r->observer->context, name, content.size);
    return STATUS_OK;
}

static status use_baker(baker *b, const host_job *job, relay *r, error *err)
{
    if (job->inspection) return baker_inspect(b, job->inspection, err);
    if (work_share_helps(job->work_share)) return baker_help(b, err);
    TRY(baker_bake(b, &(bake_sink){r, relay_progress, relay_warning, relay_file}, err));
    return folder_sync(job->folder, err);
}

status host_bake(const host_job *job, const host_observer *observer, error *err)
{
    scene_file file = {0};
    baker *b = NULL;
    relay r = {job->folder, observer};
    const char *isa = getenv("BEAMBAKE_ISA");
    bake_request request = {.settings = job->settings,
                            .isa = isa && *isa ? isa : NULL,
                            .work_share = job->work_share,
                            .edits = job->edits,
                            .is_repeat = job->is_repeat,
                            .keeps_nothing = true};

    status st = uv_pool_create(job->threads, &request.threads, err);
    if (st != STATUS_OK) goto done;
    uv_pool_limit(request.threads, job->threads_now);
    st = disk_cache_open(&job->cache, &request.cache, err);
    /* A server's bake can do without its cache, unless it is on a farm. */
    if (st != STATUS_OK && (!job->cache.inbox || job->work_share)) goto done;
    st = scene_file_read(job->scene_path, &job->limits, &file, err);
    if (st != STATUS_OK) goto done;
    st = scene_file_read_named(&job->settings, job->uploads, &request.files, err);
    if (st != STATUS_OK) goto done;
    request.scene = scene_file_source(&file, job->read_beside);
    if (!job->inspection && !work_share_helps(job->work_share)) relay_progress(&r, "load", 0);
    st = baker_open(&request, &b, err);
    if (st == STATUS_OK) st = use_baker(b, job, &r, err);
done:
    baker_close(b);
    named_files_free(&request.files);
    scene_file_free(&file);
    disk_cache_close(request.cache);
    uv_pool_free(request.threads);
    return st;
}
