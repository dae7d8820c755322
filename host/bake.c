#include "host/bake.h"

#include "core/baker.h"
#include "host/files.h"
#include "host/scene_file.h"
#include "host/uv_pool.h"

#include <malloc.h>
#include <string.h>

struct host_baker {
    host_job job;
    pool *threads;
    cache *cache;

    /* The baker borrows the other two. All are empty until a scene has been read. */
    baker *baker;
    scene_file *file;
    named_files named;
};

/* Each bake frees and allocates the same large blocks, and taking them anew from the kernel costs about a
 * twentieth of a rebake. */
static void keep_freed_memory(void)
{
    mallopt(M_MMAP_MAX, 0);
    mallopt(M_TRIM_THRESHOLD, INT_MAX);
}

status host_open(const host_job *job, host_baker **out, error *err)
{
    host_baker *h = *out = allocate(host_baker, 1);
    if (!h) return FAIL_MEMORY(err);
    h->job = *job;
    if (job->stays_open) keep_freed_memory();
    status st = uv_pool_create(job->threads, &h->threads, err);
    if (st == STATUS_OK) {
        uv_pool_limit(h->threads, job->threads_now);
        h->threads->stop = job->stop;
        if (job->cache.folder && !(h->cache = disk_cache_create(&h->job.cache))) st = FAIL_MEMORY(err);
    }
    if (st != STATUS_OK) host_close(h), *out = NULL;
    return st;
}

static void free_file(scene_file *file)
{
    if (file) scene_file_free(file);
    free(file);
}

void host_close(host_baker *h)
{
    if (!h) return;
    baker_close(h->baker);
    named_files_free(&h->named);
    free_file(h->file);
    free(h->cache);
    uv_pool_free(h->threads);
    free(h);
}

/* Reading ---------------------------------------------------------------------------------------------- */

static bool are_same_files(const named_files *a, const named_files *b)
{
    bool are_same = a->count == b->count;
    for (size_t i = 0; are_same && i < a->count; i++)
        are_same = strcmp(a->items[i].sha256.hex, b->items[i].sha256.hex) == 0;
    return are_same;
}

/* A baker cannot take other files than those that it was opened with. */
static status read_named(host_baker *h, error *err)
{
    named_files now = {0};
    status st = scene_file_read_named(&h->job.settings, h->job.uploads, &now, err);
    if (st == STATUS_OK && !(h->baker && are_same_files(&h->named, &now))) {
        baker_close(h->baker), h->baker = NULL;
        named_files before = h->named;
        h->named = now, now = before;
    }
    named_files_free(&now);
    return st;
}

static status load(host_baker *h, scene_file *file, const json_t *edits, error *err)
{
    const host_job *job = &h->job;
    TRY(scene_file_read(job->scene_path, &job->limits, file, err));
    TRY(read_named(h, err));
    bake_request request = {scene_file_source(file, job->read_beside),
                            edits,
                            job->settings,
                            h->named,
                            h->threads,
                            getenv("BEAMBAKE_ISA"),
                            h->cache,
                            job->is_repeat,
                            .keeps_nothing = !job->stays_open};
    return h->baker ? baker_load(h->baker, &request.scene, edits, err) : baker_open(&request, &h->baker, err);
}

/* Whether or not it fails, the caller ends with close_cache. */
static status read_files(host_baker *h, const json_t *edits, error *err)
{
    /* A server's bake can do without its cache. */
    if (h->cache && disk_cache_open(h->cache, err) != STATUS_OK && !h->job.cache.inbox) return STATUS_USAGE;
    if (h->baker && h->job.uploads) { /* which never change */
        gltf_source source = scene_file_source(h->file, h->job.read_beside);
        return baker_load(h->baker, &source, edits, err);
    }
    scene_file *file = allocate(scene_file, 1);
    status st = file ? load(h, file, edits, err) : FAIL_MEMORY(err);
    free_file(st == STATUS_OK ? h->file : file);
    if (st == STATUS_OK) h->file = file;
    return st;
}

static void close_cache(host_baker *h)
{
    if (h->cache) disk_cache_close(h->cache);
}

/* Baking ----------------------------------------------------------------------------------------------- */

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

static status relay_tiles(void *context, const char *light, const json_t *base, span content, error *err)
{
    const host_observer *to = ((relay *)context)->observer;
    return to->tiles(to->context, light, base, content, err);
}

status host_bake(host_baker *h, const json_t *edits, const char *folder, const host_observer *observer,
                 error *err)
{
    relay r = {folder, observer};
    bake_sink sink = {&r, relay_progress, relay_warning, relay_file, observer->tiles ? relay_tiles : NULL};
    relay_progress(&r, "load", 0);
    status st = read_files(h, edits, err);
    if (st == STATUS_OK) st = baker_bake(h->baker, &sink, err);
    close_cache(h);
    return st;
}

status host_inspect(host_baker *h, const json_t *edits, json_t **out, error *err)
{
    *out = NULL;
    status st = read_files(h, edits, err);
    if (st == STATUS_OK) st = baker_inspect(h->baker, out, err);
    close_cache(h);
    return st;
}
