/* The child's side: confines itself, bakes one scene as often as it is asked to, and reports to its parent.
 */
#include "server/child/child.h"

#include "host/bake.h"
#include "host/files.h"
#include "server/child/protocol.h"
#include "server/job.h"

#include <errno.h>
#include <libgen.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

enum { PROGRESS_INTERVAL_NS = 100 * 1000 * 1000 };
enum { NICENESS = 10 }; /* so that the server answers promptly while bakes use every core */

/* Address space that a thread reserves and hardly touches: its stack, and twice a malloc arena. */
#define THREAD_RESERVE_BYTES ((8LL + 128) << 20)

typedef struct {
    char stage[32];
    uint64_t time_ns;
    const char *output;
} bake_reporter;

/* Takes the reference. A child that cannot be heard has no reason to go on. */
static void report(json_t *message)
{
    if (json_dumpf(message, stdout, JSON_COMPACT) != 0 || putchar('\n') == EOF || fflush(stdout) != 0)
        _exit(STATUS_INTERNAL);
    json_decref(message);
}

static void report_progress(void *context, const char *stage, double fraction)
{
    bake_reporter *last = context;
    uint64_t now = uv_hrtime();
    if (strcmp(stage, last->stage) == 0 && now - last->time_ns < PROGRESS_INTERVAL_NS) return;
    snprintf(last->stage, sizeof last->stage, "%s", stage);
    last->time_ns = now;
    report(json_pack("{ss sf}", "stage", stage, "progress", fraction));
}

static void report_warning(void *context, const json_t *warning)
{
    (void)context;
    report(json_pack("{so}", "warning", json_deep_copy(warning)));
}

static void report_file(void *context, const char *name, size_t size)
{
    (void)context;
    report(json_pack("{ss sI}", "file", name, "size", (json_int_t)size));
}

/* They need not outlast a power cut, and an editor is waiting. */
static status report_tiles(void *context, const char *light, const json_t *base, span content, error *err)
{
    TRY(file_write(((bake_reporter *)context)->output, light, content, err));
    report(json_pack("{ss sO}", "tiles", light, "base", base));
    return STATUS_OK;
}

static void report_status(status st, const error *err)
{
    report(json_pack("{si ss}", "status", (int)st, "message", st == STATUS_OK ? "" : err->message));
}

static status map_config(const child_config **out, error *err)
{
    struct stat info;
    if (fstat(STDIN_FILENO, &info) != 0 || info.st_size <= (off_t)sizeof **out ||
        (*out = mmap(NULL, info.st_size, PROT_READ, MAP_SHARED, STDIN_FILENO, 0)) == MAP_FAILED)
        return FAIL(err, STATUS_INTERNAL, "%s is only for beambaked itself to run", CHILD_COMMAND);
    return STATUS_OK;
}

static status defer_to_parent(pid_t parent, error *err)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent) return FAIL(err, STATUS_INTERNAL, "the server has gone");
    prctl(PR_SET_NAME, "beambaked-bake");
    closefrom(STDERR_FILENO + 1); /* whatever the parent inherited without close-on-exec */
    setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + NICENESS);

    /* When memory runs out, the kernel should choose the bake and not the server. */
    FILE *score = fopen("/proc/self/oom_score_adj", "we");
    if (score) {
        fputs("1000", score);
        fclose(score);
    }
    return STATUS_OK;
}

typedef ARRAY(char *) path_list;

static bool add_path(path_list *paths, const char *folder, const char *name)
{
    char *joined;
    if (!array_reserve(paths, 2) || asprintf(&joined, "%s%s%s", folder, *name ? "/" : "", name) < 0)
        return false;
    paths->items[paths->count++] = joined, paths->items[paths->count] = NULL;
    return true;
}

/* It ends with NULL. Other jobs' uploads are in the same folder, so each is listed by itself. */
static bool list_readable(const char **argv, const char *uploads, const json_t *chosen, path_list *out)
{
    bool ok = add_path(out, argv[ARG_SCENE], "") && add_path(out, argv[ARG_CACHE], "");
    digest id;
    for (file_mention at = {0}; ok && job_next_upload(chosen, &at, &id);) ok = add_path(out, uploads, id.hex);
    return ok;
}

/* The parent holds a bake to its limits. The rlimits are a backstop, and so are wide: they count what is
 * only reserved, and an array that doubles is reserved three times over while it moves. An open child
 * is given no more bakes once they have taken as long as one may. */
static status confine(const char **argv, const char *uploads, const json_t *chosen,
                      const child_config *config, error *err)
{
    path_list readable = {0};
    status st = list_readable(argv, uploads, chosen, &readable) ? STATUS_OK : FAIL_MEMORY(err);
    sandbox_plan plan = {
        .readable = (const char *const *)readable.items,
        .writable = argv[ARG_FOLDER],
        .memory_bytes = 3 * (config->limits.memory_mb << 20) + (config->threads + 8) * THREAD_RESERVE_BYTES,
        .cpu_seconds = ((1 + config->stays_open) * config->limits.time_ms / 1000 + 10) * config->threads,
    };
    sandbox_grant grant;
    if (st == STATUS_OK) st = sandbox_enter(&plan, &grant, err);
    for (size_t i = 0; i < readable.count; i++) free(readable.items[i]);
    array_free(&readable);
    TRY(st);
    report(json_pack("{si sb}", "landlock", grant.landlock_abi, "seccomp", grant.seccomp));
    return STATUS_OK;
}

static status bake(host_baker *baker, const json_t *edits, const char *output, error *err)
{
    if (!edits) return FAIL_MEMORY(err);
    if (!folder_make(output))
        return FAIL(err, STATUS_INTERNAL, "cannot make %s: %s", output, strerror(errno));
    bake_reporter reporter = {.output = output};
    host_observer observer = {&reporter, report_progress, report_warning, report_file, report_tiles};
    return host_bake(baker, edits, output, &observer, err);
}

static status bake_as_asked(const host_job *job, const char *output, error *err)
{
    FILE *requests = fdopen(STDOUT_FILENO, "r");
    if (!requests) return FAIL_MEMORY(err);
    host_baker *baker;
    TRY(host_open(job, &baker, err));
    char *line = NULL;
    for (size_t room = 0; getline(&line, &room, requests) > 0;) {
        json_t *edits = json_loads(line, 0, NULL);
        report_status(bake(baker, edits, output, err), err);
        json_decref(edits);
    }
    return FAIL(err, STATUS_INTERNAL, "cannot hear the server");
}

/* Returns only when something fails. */
static status serve(const char **argv, error *err)
{
    const child_config *config;
    TRY(map_config(&config, err));
    TRY(defer_to_parent(config->parent, err));

    char scene_path[PATH_MAX], output[PATH_MAX], inbox[PATH_MAX];
    TRY(path_join(output, argv[ARG_FOLDER], CHILD_OUTPUT, err));
    TRY(path_join(inbox, argv[ARG_FOLDER], CHILD_INBOX, err));
    snprintf(scene_path, sizeof scene_path, "%s", argv[ARG_SCENE]);
    host_job job = {
        .scene_path = argv[ARG_SCENE],
        .uploads = dirname(scene_path),
        .settings = settings_defaults(),
        .threads = config->threads,
        .threads_now = &config->threads_now,
        .stop = &config->stop,
        .limits = config->limits.scene,
        .read_beside = false, /* a scene must not make the server read its files */
        .cache = {argv[ARG_CACHE], inbox, config->cache_bytes},
        .stays_open = config->stays_open,
    };
    json_t *chosen = json_loads(config->settings, 0, NULL);
    status st = confine(argv, job.uploads, chosen, config, err);
    if (st == STATUS_OK) st = settings_set_json(&job.settings, chosen, err);
    json_decref(chosen);
    if (st == STATUS_OK) st = bake_as_asked(&job, output, err);
    return st;
}

bool child_is_invoked(int argc, const char **argv)
{
    return argc == ARG_COUNT && strcmp(argv[ARG_COMMAND], CHILD_COMMAND) == 0;
}

void child_main(const char **argv)
{
    /* libuv has reset every signal. With these ignored, the write fails instead, and says why. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    error err = {""};
    report_status(serve(argv, &err), &err);
    _exit(EXIT_SUCCESS); /* The status is reported, and exit handlers would only meet the sandbox. */
}
