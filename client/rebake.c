/* Files are polled by name. Unlike inotify, that sees a save by rename, a folder that is replaced, and a
 * change on a network share. */
#include "client/rebake.h"

#include "client/inputs.h"
#include "client/interrupt.h"
#include "client/local_job.h"
#include "host/files.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

/* A file counts as saved once it has changed, and then stayed the same for as long as this. */
static const struct timespec poll_interval = {.tv_nsec = 100L * 1000 * 1000};

/* All zeros for a file that is not there. */
typedef struct {
    int64_t inode, size, seconds, nanoseconds;
} stamp;

typedef struct {
    char *path;
    stamp stamp;
} input;

typedef struct {
    ARRAY(input) files;
    bool out_of_memory;
} inputs;

static stamp stamp_of(const char *path)
{
    struct stat info;
    if (stat(path, &info) != 0) return (stamp){0};
    return (stamp){(int64_t)info.st_ino, info.st_size, info.st_ctim.tv_sec, info.st_ctim.tv_nsec};
}

static void add_input(void *context, const char *path)
{
    inputs *all = context;
    char *copy = strdup(path);
    if (copy && array_push(&all->files, (input){copy, stamp_of(path)})) return;
    free(copy);
    all->out_of_memory = true;
}

static void inputs_free(inputs *all)
{
    for (size_t i = 0; i < all->files.count; i++) free(all->files.items[i].path);
    array_free(&all->files);
}

static bool changes_soon(inputs *all)
{
    nanosleep(&poll_interval, NULL);
    bool changed = false;
    for (input *file = all->files.items; file < all->files.items + all->files.count; file++) {
        stamp now = stamp_of(file->path);
        changed |= memcmp(&now, &file->stamp, sizeof now) != 0;
        file->stamp = now;
    }
    return changed;
}

/* The inputs are stamped before the bake, so that a save in the middle of it brings another. */
static status keep_baking(const client_options *o, status (*bake)(const client_options *o, error *err),
                          error *err)
{
    for (bool first = true;; first = false) {
        inputs all = {0};
        if (!inputs_visit(o, o->operand, add_input, &all)) all.out_of_memory = true;
        status st = all.out_of_memory ? FAIL_MEMORY(err) : bake(o, err);
        if (all.out_of_memory || (first && st == STATUS_USAGE)) {
            inputs_free(&all);
            return st;
        }
        fflush(stdout);
        if (st != STATUS_OK) fprintf(stderr, "beambake: %s\n", err->message);
        if (first && !o->quiet) fputs("Watching for changes. Ctrl-C stops.\n", stderr);
        while (!changes_soon(&all)) continue;
        while (changes_soon(&all)) continue;
        inputs_free(&all);
    }
}

static status keep_baker_open(client_options o, status (*bake)(const client_options *o, error *err),
                              error *err)
{
    host_job job = local_job(&o, o.operand);
    job.is_repeat = job.stays_open = true;
    TRY(host_open(&job, &o.open_baker, err));
    status st = keep_baking(&o, bake, err);
    host_close(o.open_baker);
    return st;
}

status rebake_on_change(const client_options *o, status (*bake)(const client_options *o, error *err),
                        error *err)
{
    if (o->server) return keep_baking(o, bake, err);
    if (o->cache) return keep_baker_open(*o, bake, err);
    const char *temporary = getenv("TMPDIR");
    char folder[PATH_MAX];
    TRY(path_join(folder, temporary && *temporary ? temporary : "/var/tmp", "beambake-cache-XXXXXX", err));
    undo removal = {.run = interrupt_remove_folder, .context = folder};
    interrupt_hold();
    status st = mkdtemp(folder) ? STATUS_OK
                                : FAIL(err, STATUS_INTERNAL, "cannot make %s: %s", folder, strerror(errno));
    if (st == STATUS_OK) interrupt_add(&removal);
    interrupt_release();
    TRY(st);

    client_options cached = *o;
    cached.cache = folder;
    st = keep_baker_open(cached, bake, err);
    interrupt_hold();
    interrupt_remove(&removal);
    interrupt_remove_folder(folder);
    interrupt_release();
    return st;
}
