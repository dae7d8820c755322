/* The helper either works or waits for an answer. The loop, which holds it to its limits, needs to turn only
 * while it works, and so the answers may block. */
#include "server/farm/assignment.h"

#include "host/files.h"
#include "host/member.h"
#include "server/log.h"

#include <dirent.h>
#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

struct assignment {
    const worker_env *env;
    job_id run;
    char folder[PATH_MAX];
    child *helper; /* NULL once it has ended */
    child_ending ending;
    json_t *question; /* that it waits to have answered, or NULL */
    json_t *step;     /* the last that it fetched from, as the server describes it */
    uint32_t step_number;
    uint64_t heartbeat_ns;
};

const job_id *assignment_run(const assignment *a) { return &a->run; }

/* The helper ------------------------------------------------------------------------------------------- */

static void on_confined(void *context, sandbox_grant grant)
{
    const assignment *a = context;
    log_write(grant.landlock_abi && grant.seccomp ? "info" : "warning", "helper confined",
              (const log_field[]){log_number("pid", child_pid(a->helper)),
                                  log_text("run", a->run.hex),
                                  log_text("landlock", grant.landlock_abi ? "yes" : "no"),
                                  log_text("seccomp", grant.seccomp ? "yes" : "no"),
                                  {0}});
}

static status on_question(void *context, json_t *question, error *err)
{
    (void)err;
    ((assignment *)context)->question = json_incref(question);
    return STATUS_OK;
}

static void on_end(void *context, const child_ending *ending)
{
    assignment *a = context;
    a->helper = NULL;
    a->ending = *ending;
}

/* The scene and all that the settings name. `scene` gets the path of the first. */
static status fetch_uploads(const assignment *a, const json_t *spec, char scene[PATH_MAX], error *err)
{
    const worker_env *env = a->env;
    digest id;
    if (!scene_id_parse(member_text(spec, "scene"), &id))
        return FAIL(err, STATUS_SERVER, "the server's run names no scene");
    TRY(path_join(scene, env->scenes, id.hex, err));
    TRY(farm_client_fetch_scene(env->server, &a->run, &id, env->scenes, err));
    for (file_mention at = {0}; job_next_upload(json_object_get(spec, "settings"), &at, &id);)
        TRY(farm_client_fetch_scene(env->server, &a->run, &id, env->scenes, err));
    return STATUS_OK;
}

static status make_folder(const char *folder, error *err)
{
    return folder_make(folder) ? STATUS_OK
                               : FAIL(err, STATUS_INTERNAL, "cannot make %s: %s", folder, strerror(errno));
}

static status start_helper(assignment *a, const json_t *spec, error *err)
{
    const worker_env *env = a->env;
    char scene[PATH_MAX];
    TRY(make_folder(env->scenes, err)); /* someone may have emptied the data folder since the start */
    TRY(fetch_uploads(a, spec, scene, err));
    TRY(path_join(a->folder, env->runs, a->run.hex, err));
    TRY(make_folder(a->folder, err));

    child_task task = {.scene_path = scene,
                       .folder = a->folder,
                       .settings = json_object_get(spec, "settings"),
                       .edits = json_object_get(spec, "edits"),
                       .cache = {a->folder, a->folder, (uint64_t)DISK_CACHE_DEFAULT_MIB << 20},
                       .threads = env->threads,
                       .limits = env->limits,
                       .role = CHILD_HELPS};
    for (limit_kind kind = 0; kind < LIMIT_COUNT; kind++)
        task.limits.scene.chosen[kind] =
            json_integer_value(json_object_get(json_object_get(spec, "limits"), limit_describe(kind)->flag));
    child_observer observer = {a, on_confined, .end = on_end, .question = on_question};
    return child_start(env->loop, &task, &observer, &a->helper, err);
}

status assignment_start(const worker_env *env, const job_id *run, assignment **out, error *err)
{
    assignment *a = *out = allocate(assignment, 1);
    if (!a) return FAIL_MEMORY(err);
    a->env = env, a->run = *run;
    json_t *spec;
    TRY(farm_client_get_run(env->server, run, &spec, err));
    status st = start_helper(a, spec, err);
    json_decref(spec);
    return st;
}

/* Removes the scene that was used longest ago, if all together are over the limit. */
static bool evict_scene(const worker_env *env)
{
    DIR *names = opendir(env->scenes);
    if (!names) return false;
    char oldest[NAME_MAX + 1] = "";
    time_t oldest_use = 0;
    int64_t total = 0;
    for (const struct dirent *e; (e = readdir(names));) {
        struct stat info;
        if (fstatat(dirfd(names), e->d_name, &info, 0) != 0 || !S_ISREG(info.st_mode)) continue;
        total += info.st_size;
        if (*oldest && info.st_mtime >= oldest_use) continue;
        snprintf(oldest, sizeof oldest, "%s", e->d_name);
        oldest_use = info.st_mtime;
    }
    bool is_evicted = total > env->cache_mb << 20 && unlinkat(dirfd(names), oldest, 0) == 0;
    closedir(names);
    return is_evicted;
}

/* Any other helper has read its scene by now, so no scene is in use. */
void assignment_free(assignment *a)
{
    if (!a) return;
    if (a->helper) child_kill(a->helper);
    while (a->helper) uv_run(a->env->loop, UV_RUN_ONCE);
    error ignored; /* the next worker to have this folder clears it */
    if (*a->folder) tree_remove(a->folder, &ignored);
    while (evict_scene(a->env)) continue;
    log_info("run left", log_text("run", a->run.hex));
    json_decref(a->question);
    json_decref(a->step);
    free(a);
}

/* A task ----------------------------------------------------------------------------------------------- */

/* This is how a worker learns of a cancel. A task that someone else has finished is seen through, so as not
 * to lose the helper. */
static status send_heartbeat(assignment *a, const task_id *t, error *err)
{
    if (uv_hrtime() - a->heartbeat_ns < (uint64_t)a->env->heartbeat_ms * 1000000) return STATUS_OK;
    a->heartbeat_ns = uv_hrtime();
    status st = farm_client_report(a->env->server, t, STATUS_OK, NULL, err);
    return farm_client_task_is_unwanted(a->env->server) ? STATUS_OK : st;
}

static status await_question(assignment *a, const task_id *t, error *err)
{
    do {
        TRY(send_heartbeat(a, t, err));
        if (a->helper && !a->question) uv_run(a->env->loop, UV_RUN_ONCE);
    } while (a->helper && !a->question);
    if (a->helper) return STATUS_OK;
    *err = a->ending.cause;
    return a->ending.outcome == STATUS_OK ? STATUS_INTERNAL : a->ending.outcome;
}

static void answer(assignment *a, json_t *reply)
{
    json_decref(a->question);
    a->question = NULL;
    child_answer(a->helper, reply);
}

static status fetch_part(assignment *a, uint32_t step, uint32_t part, error *err)
{
    if (!a->step || a->step_number != step) {
        json_decref(a->step);
        a->step_number = step;
        TRY(farm_client_get_step(a->env->server, &a->run, step, &a->step, err));
    }
    blob_name name;
    if (!blob_name_parse(json_string_value(json_array_get(json_object_get(a->step, "blobs"), part)), &name))
        return FAIL(err, STATUS_INTERNAL, "step %u has no part %u", step, part);
    TRY(farm_client_fetch_blob(a->env->server, &a->run, &name, a->folder, err));
    answer(a, json_pack("{ss}", "blob", name.hex));
    return STATUS_OK;
}

static status deliver(assignment *a, const task_id *t, const blob_name *name, error *err)
{
    farm_client *server = a->env->server;
    answer(a, json_object());
    server->http.code = 0;
    status st = farm_client_send_result(server, t, name, a->folder, err);
    return farm_client_task_is_unwanted(server) ? STATUS_OK : st;
}

status assignment_do_task(assignment *a, shared_task task, error *err)
{
    task_id t = {a->run, task};
    a->heartbeat_ns = uv_hrtime();
    for (bool is_handed = false;;) {
        TRY(await_question(a, &t, err));
        int step, part;
        blob_name name;
        if (!is_handed && json_object_get(a->question, "take")) {
            answer(a, json_pack("{si si}", "step", (int)task.step, "part", (int)task.part));
            is_handed = true;
        } else if (json_unpack(a->question, "{si si}", "fetch", &step, "part", &part) == 0) {
            TRY(fetch_part(a, (uint32_t)step, (uint32_t)part, err));
        } else if (is_handed && blob_name_parse(member_text(a->question, "deliver"), &name)) {
            return deliver(a, &t, &name, err);
        } else {
            return FAIL(err, STATUS_INTERNAL, "the bake asked a question that makes no sense");
        }
    }
}
