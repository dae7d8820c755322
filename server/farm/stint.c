/* The helper either works or waits for an answer. The loop, which holds it to its limits, needs to turn only
 * while it works, and so the answers may block. */
#include "server/farm/stint.h"

#include "host/files.h"
#include "host/member.h"
#include "server/log.h"

#include <dirent.h>
#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

struct stint {
    const workplace *place;
    job_id run;
    char folder[PATH_MAX];
    child *helper; /* NULL once it has ended */
    child_ending ending;
    json_t *question; /* that it waits to have answered, or NULL */
    json_t *step;     /* the last that it fetched from, as the server describes it */
    uint32_t step_number;
    uint64_t noted_ns;
};

const job_id *stint_run(const stint *s) { return &s->run; }

/* The helper ------------------------------------------------------------------------------------------- */

static void on_confined(void *context, sandbox_grant grant)
{
    const stint *s = context;
    log_write(grant.landlock_abi && grant.seccomp ? "info" : "warning", "helper confined",
              (const log_field[]){log_number("pid", child_pid(s->helper)),
                                  log_text("run", s->run.hex),
                                  log_text("landlock", grant.landlock_abi ? "yes" : "no"),
                                  log_text("seccomp", grant.seccomp ? "yes" : "no"),
                                  {0}});
}

static status on_question(void *context, json_t *question, error *err)
{
    (void)err;
    ((stint *)context)->question = json_incref(question);
    return STATUS_OK;
}

static void on_end(void *context, const child_ending *ending)
{
    stint *s = context;
    s->helper = NULL;
    s->ending = *ending;
}

/* Leaves `file` empty if the brief has no such member. */
static status fetch_upload(const stint *s, const json_t *brief, const char *member, char file[PATH_MAX],
                           error *err)
{
    digest id;
    *file = '\0';
    if (!scene_id_parse(member_text(brief, member), &id)) return STATUS_OK;
    TRY(uplink_fetch_scene(s->place->server, &s->run, &id, s->place->scenes, err));
    return path_join(file, s->place->scenes, id.hex, err);
}

static status make_folder(const char *folder, error *err)
{
    return folder_make(folder) ? STATUS_OK
                               : FAIL(err, STATUS_INTERNAL, "cannot make %s: %s", folder, strerror(errno));
}

static status start_helper(stint *s, const json_t *brief, error *err)
{
    const workplace *place = s->place;
    char scene[PATH_MAX], sky[PATH_MAX];
    TRY(make_folder(place->scenes, err)); /* someone may have emptied the data folder since the start */
    TRY(fetch_upload(s, brief, "scene", scene, err));
    TRY(fetch_upload(s, brief, "sky", sky, err));
    TRY(path_join(s->folder, place->runs, s->run.hex, err));
    TRY(make_folder(s->folder, err));

    child_task task = {.scene_path = scene,
                       .sky_path = sky,
                       .folder = s->folder,
                       .settings = json_object_get(brief, "settings"),
                       .edits = json_object_get(brief, "edits"),
                       .cache = {s->folder, s->folder, (uint64_t)DISK_CACHE_DEFAULT_MIB << 20},
                       .threads = place->threads,
                       .limits = place->limits,
                       .role = CHILD_HELPS};
    for (limit_kind kind = 0; kind < LIMIT_COUNT; kind++)
        task.limits.scene.chosen[kind] =
            json_integer_value(json_object_get(json_object_get(brief, "limits"), limit_describe(kind)->flag));
    child_observer observer = {s, on_confined, .end = on_end, .question = on_question};
    return child_start(place->loop, &task, &observer, &s->helper, err);
}

status stint_start(const workplace *place, const job_id *run, stint **out, error *err)
{
    stint *s = *out = allocate(stint, 1);
    if (!s) return FAIL_MEMORY(err);
    s->place = place, s->run = *run;
    json_t *brief;
    TRY(uplink_get_brief(place->server, run, &brief, err));
    status st = start_helper(s, brief, err);
    json_decref(brief);
    return st;
}

/* Removes the scene that was used longest ago, if all together are over the limit. */
static bool evict_scene(const workplace *place)
{
    DIR *names = opendir(place->scenes);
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
    bool is_evicted = total > place->cache_mb << 20 && unlinkat(dirfd(names), oldest, 0) == 0;
    closedir(names);
    return is_evicted;
}

/* Any other helper has read its scene by now, so no scene is in use. */
void stint_free(stint *s)
{
    if (!s) return;
    if (s->helper) child_kill(s->helper);
    while (s->helper) uv_run(s->place->loop, UV_RUN_ONCE);
    error ignored; /* the next worker to have this folder clears it */
    if (*s->folder) tree_remove(s->folder, &ignored);
    while (evict_scene(s->place)) continue;
    log_info("run left", log_text("run", s->run.hex));
    json_decref(s->question);
    json_decref(s->step);
    free(s);
}

/* A task ----------------------------------------------------------------------------------------------- */

/* This is how a worker learns of a cancel. A task that someone else has finished is seen through, so as not
 * to lose the helper. */
static status keep_in_touch(stint *s, const ticket *t, error *err)
{
    if (uv_hrtime() - s->noted_ns < (uint64_t)s->place->heartbeat_ms * 1000000) return STATUS_OK;
    s->noted_ns = uv_hrtime();
    status st = uplink_note(s->place->server, t, STATUS_OK, NULL, err);
    return uplink_task_is_unwanted(s->place->server) ? STATUS_OK : st;
}

static status await_question(stint *s, const ticket *t, error *err)
{
    do {
        TRY(keep_in_touch(s, t, err));
        if (s->helper && !s->question) uv_run(s->place->loop, UV_RUN_ONCE);
    } while (s->helper && !s->question);
    if (s->helper) return STATUS_OK;
    *err = s->ending.cause;
    return s->ending.outcome == STATUS_OK ? STATUS_INTERNAL : s->ending.outcome;
}

static void answer(stint *s, json_t *words)
{
    json_decref(s->question);
    s->question = NULL;
    child_answer(s->helper, words);
}

static status fetch_part(stint *s, uint32_t step, uint32_t part, error *err)
{
    if (!s->step || s->step_number != step) {
        json_decref(s->step);
        s->step_number = step;
        TRY(uplink_get_step(s->place->server, &s->run, step, &s->step, err));
    }
    blob_name name;
    if (!blob_name_parse(json_string_value(json_array_get(json_object_get(s->step, "blobs"), part)), &name))
        return FAIL(err, STATUS_INTERNAL, "step %u has no part %u", step, part);
    TRY(uplink_fetch_blob(s->place->server, &s->run, &name, s->folder, err));
    answer(s, json_pack("{ss}", "blob", name.hex));
    return STATUS_OK;
}

static status deliver(stint *s, const ticket *t, const blob_name *name, error *err)
{
    uplink *server = s->place->server;
    answer(s, json_object());
    server->http.code = 0;
    status st = uplink_send_result(server, t, name, s->folder, err);
    return uplink_task_is_unwanted(server) ? STATUS_OK : st;
}

status stint_do(stint *s, shared_task task, error *err)
{
    ticket t = {s->run, task};
    s->noted_ns = uv_hrtime();
    for (bool is_handed = false;;) {
        TRY(await_question(s, &t, err));
        int step, part;
        blob_name name;
        if (!is_handed && json_object_get(s->question, "take")) {
            answer(s, json_pack("{si si}", "step", (int)task.step, "part", (int)task.part));
            is_handed = true;
        } else if (json_unpack(s->question, "{si si}", "fetch", &step, "part", &part) == 0) {
            TRY(fetch_part(s, (uint32_t)step, (uint32_t)part, err));
        } else if (is_handed && blob_name_parse(member_text(s->question, "deliver"), &name)) {
            return deliver(s, &t, &name, err);
        } else {
            return FAIL(err, STATUS_INTERNAL, "the bake asked a question that makes no sense");
        }
    }
}
