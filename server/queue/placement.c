#include "server/queue/placement.h"

#include <string.h>

enum { ROOM_PAUSE_MS = 1000, ROOM_DOUBLINGS_MAX = 8 };

/* An edit takes a moment on the worker that has its scene open, and a whole bake's time on any other. */
enum { EDIT_PATIENCE_S = 2 };

static const char for_room[] = "waiting for disk space", for_nats[] = "waiting for NATS",
                  for_worker[] = "waiting for a worker", for_memory[] = "waiting for a larger worker";

const char *placement_obstacle(const run_env *env)
{
    if (disk_is_full(folder_measure_disk(env->writer.folder))) return for_room;
    if (!env->farm) return NULL;
    if (env->farm->orders.is_away) return for_nats;
    return crew_has_untried(&env->farm->crew, &(worker_needs){0}, NULL) ? NULL : for_worker;
}

void placement_show_wait(job_writer *w, job_list jobs, const char *awaited)
{
    error ignored;
    if (strcmp(jobs.items[0].stage, awaited) != 0) job_writer_progress(w, jobs, awaited, 0, -1, &ignored);
}

/* The disk */

void placement_await_room(run *r)
{
    disk_space disk = folder_measure_disk(r->env->writer.folder);
    int doublings = r->room.waits < ROOM_DOUBLINGS_MAX ? r->room.waits++ : ROOM_DOUBLINGS_MAX;
    r->room.wanted_bytes = disk.free_bytes + DISK_LEAST_BYTES;
    r->room.until_ms = uv_now(r->env->loop) + ((uint64_t)ROOM_PAUSE_MS << doublings);
}

static bool lacks_room(run *r)
{
    if (uv_now(r->env->loop) >= r->room.until_ms ||
        folder_measure_disk(r->env->writer.folder).free_bytes >= r->room.wanted_bytes)
        r->room.until_ms = 0;
    return r->room.until_ms > 0;
}

/* Workers */

static bool is_fresh_edit(const run *r)
{
    return *r->edited_at.text && timestamp_age_s(&r->edited_at) < EDIT_PATIENCE_S;
}

/* Whether some worker is at this scene now, and took it later than the chosen one did. */
static bool is_scene_in_hand(const farm *f, const crew_member *chosen, const worker_needs *needs)
{
    for (size_t i = 0; i < f->crew.count; i++) {
        const crew_member *w = f->crew.items[i];
        const assignment *a = w->seats[needs->seat];
        if (a && strcmp(a->needs->scene.hex, needs->scene.hex) == 0 &&
            crew_member_used(w, &needs->scene) > crew_member_used(chosen, &needs->scene))
            return true;
    }
    return false;
}

/* A larger worker that has only gone to restart gets a lease in which to come back. */
static run_place find_worker(run *r, const farm *f)
{
    uint64_t now = farm_now_ms(f);
    crew_member *w = crew_choose(&f->crew, &r->needs, now);
    if (w && is_fresh_edit(r) && is_scene_in_hand(f, w, &r->needs)) w = NULL;
    if (w) return (run_place){.worker = w};
    if (!r->needs.outgrown_mb) return (run_place){.awaited = for_worker};
    if (crew_has_memory_for(&f->crew, &r->needs)) r->fitted_ms = now;
    return (run_place){.awaited = for_memory, .is_too_large = now - r->fitted_ms > (uint64_t)f->lease_ms};
}

run_place placement_find(run *r)
{
    const char *awaited = lacks_room(r) ? for_room : placement_obstacle(r->env);
    if (!awaited && r->env->farm) return find_worker(r, r->env->farm);
    r->fitted_ms = uv_now(r->env->loop);
    return (run_place){.awaited = awaited};
}
