/* The child's side: bakes one scene and reports to its parent. */
#include "server/child/child.h"

#include "server/child/protocol.h"
#include "server/encoding.h"
#include "server/worker/worker.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

enum { PROGRESS_INTERVAL_NS = 100 * 1000 * 1000 };

typedef struct {
    char stage[32];
    uint64_t time_ns;
} last_progress;

/* Takes the reference. A child that cannot be heard has no reason to go on. */
static void report(json_t *message)
{
    if (json_dumpf(message, stdout, JSON_COMPACT) != 0 || putchar('\n') == EOF || fflush(stdout) != 0)
        _exit(STATUS_INTERNAL);
    json_decref(message);
}

static void report_progress(void *context, const char *stage, double fraction)
{
    last_progress *last = context;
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

static status tie_to_parent(const char *parent_pid, error *err)
{
    int64_t parent;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (!decode_integer(parent_pid, 1, INT32_MAX, &parent) || getppid() != parent)
        return FAIL(err, STATUS_INTERNAL, "the server has gone");
    prctl(PR_SET_NAME, "beambaked-bake");
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);

    /* When memory runs out, the kernel should choose the bake and not the server. */
    FILE *score = fopen("/proc/self/oom_score_adj", "we");
    if (score) {
        fputs("1000", score);
        fclose(score);
    }
    return STATUS_OK;
}

static status bake(const char **argv, error *err)
{
    TRY(tie_to_parent(argv[ARG_PARENT_PID], err));
    int64_t threads;
    if (!decode_integer(argv[ARG_THREADS], 1, INT32_MAX, &threads))
        return FAIL(err, STATUS_INTERNAL, "\"%s\" is not a number of threads", argv[ARG_THREADS]);
    worker_job task = {
        .scene_path = argv[ARG_SCENE],
        .sky_path = argv[ARG_SKY],
        .folder = argv[ARG_FOLDER],
        .settings = settings_defaults(),
        .threads = (int)threads,
        .read_beside = false, /* a scene must not make the server read its files */
    };
    json_t *chosen = json_loads(argv[ARG_SETTINGS], 0, NULL);
    status st = settings_set_json(&task.settings, chosen, err);
    json_decref(chosen);
    TRY(st);

    last_progress last = {0};
    return worker_bake(&task, &(worker_observer){&last, report_progress, report_warning, report_file}, err);
}

bool child_is_invoked(int argc, const char **argv)
{
    return argc == ARG_COUNT && strcmp(argv[ARG_COMMAND], CHILD_COMMAND) == 0;
}

int child_main(const char **argv)
{
    error err = {""};
    status st = bake(argv, &err);
    report(json_pack("{si ss}", "status", (int)st, "message", st == STATUS_OK ? "" : err.message));
    return EXIT_SUCCESS; /* the verdict was delivered, whatever it was */
}
