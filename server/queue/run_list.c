#include "server/queue/run_list.h"

#include "server/log.h"
#include "server/queue/placement.h"

#include <string.h>

enum { THREADS_PER_SLOT = 4 }; /* a bake has serial stretches, which others can fill */
enum { PREVIEW_SLOTS_MAX = 4, LONG_PREVIEW_MS = 10000 };
enum { PASSED_OVER_MAX = 8 }; /* jobs that wait for one worker while others are free */

run *run_list_find(const run_list *runs, const bake_id *bake)
{
    for (size_t i = 0; i < runs->count; i++)
        if (strcmp(runs->items[i]->bake.hex, bake->hex) == 0) return runs->items[i];
    return NULL;
}

int run_list_count_baking(const run_list *runs)
{
    int count = 0;
    for (size_t i = 0; i < runs->count; i++) count += runs->items[i]->phase == RUN_BAKING;
    return count;
}

void run_list_free(run_list *runs)
{
    for (size_t i = 0; i < runs->count; i++) run_free(runs->items[i]);
    array_free(runs);
}

/* Ending */

/* A parked run goes on when an older one has left, whose memory it may then have. */
static void drop_finished(run_list *runs)
{
    size_t kept = 0;
    for (size_t i = 0; i < runs->count; i++) {
        run *r = runs->items[i];
        if (r->phase == RUN_PARKED && (kept < i || kept == 0)) r->phase = RUN_READY;
        if (r->phase == RUN_OVER)
            run_free(r);
        else
            runs->items[kept++] = r;
    }
    runs->count = kept;
}

status run_list_reap(run_list *runs, error *err)
{
    status st = STATUS_OK;
    for (size_t i = 0; st == STATUS_OK && i < runs->count; i++)
        if (runs->items[i]->phase == RUN_ENDED) st = run_finish(runs->items[i], err);
    drop_finished(runs);
    return st;
}

/* Slots */

typedef enum { SLOT_NONE, SLOT_NORMAL, SLOT_PREVIEW } slot_kind;

static slot_kind find_slot_on_farm(const run_list *runs, const run_env *env)
{
    const farm *f = env->farm;
    int64_t normal = env->rules.max_bakes ? env->rules.max_bakes : INT64_MAX;
    for (size_t i = 0; i < runs->count; i++)
        normal -= !runs->items[i]->in_preview_slot && runs->items[i]->phase != RUN_OVER;
    if (normal > 0 && crew_has_free_seat(&f->crew, SEAT_MAIN, farm_now_ms(f))) return SLOT_NORMAL;
    return crew_has_free_seat(&f->crew, SEAT_PREVIEW, farm_now_ms(f)) ? SLOT_PREVIEW : SLOT_NONE;
}

static slot_kind find_slot_here(const run_list *runs, const run_env *env)
{
    const queue_rules *rules = &env->rules;
    int64_t normal = rules->max_bakes ? rules->max_bakes : (rules->threads - 1) / THREADS_PER_SLOT + 1;
    int previews = PREVIEW_SLOTS_MAX;
    for (size_t i = 0; i < runs->count; i++) {
        const run *r = runs->items[i];
        if (!r->in_preview_slot)
            normal--;
        else
            previews = uv_now(env->loop) - r->started_ms < LONG_PREVIEW_MS ? 0 : previews - 1;
    }
    return normal > 0 ? SLOT_NORMAL : previews > 0 ? SLOT_PREVIEW : SLOT_NONE;
}

static status find_next(const run_list *runs, store *jobs, bool preview, job_record *out, error *err)
{
    char *busy = allocate(char, runs->count * sizeof(bake_id) + 1), *end = busy;
    if (!busy) return FAIL_MEMORY(err);
    for (size_t i = 0; i < runs->count; i++) end = stpcpy(stpcpy(end, runs->items[i]->bake.hex), " ");
    status st = store_load_next(jobs, preview, busy, out, err);
    free(busy);
    return st;
}

/* The child of a cancelled bake is free within moments, and is worth waiting for: it has the scene open. */
static bool is_scene_being_released(const run_list *runs, const job_record *j)
{
    for (size_t i = 0; i < runs->count; i++) {
        const run *r = runs->items[i];
        if (r->child && r->jobs.count == 0 && strcmp(r->needs.scene.hex, j->scene.hex) == 0) return true;
    }
    return false;
}

/* A job that cannot start at once does not keep its slot, so that a higher priority may yet come first. */
static status fill_slots(run_list *runs, run_env *env, error *err)
{
    for (int passed_over = 0; passed_over < PASSED_OVER_MAX;) {
        slot_kind open = env->farm ? find_slot_on_farm(runs, env) : find_slot_here(runs, env);
        if (open == SLOT_NONE) break;
        job_record next;
        TRY(find_next(runs, env->writer.store, open == SLOT_PREVIEW, &next, err));
        if (next.state == JOB_UNKNOWN || is_scene_being_released(runs, &next)) {
            job_free(&next);
            break;
        }
        run *r = array_reserve(runs, 1) ? run_create(env, &next, open == SLOT_PREVIEW) : NULL;
        job_free(&next);
        if (!r) return FAIL_MEMORY(err);
        runs->items[runs->count++] = r;
        TRY(run_start(r, err));
        if (r->phase == RUN_READY) r->phase = RUN_OVER, passed_over++;
    }
    return STATUS_OK;
}

static status announce_obstacle(const run_list *runs, run_env *env, const char *awaited, error *err)
{
    job_record next;
    TRY(find_next(runs, env->writer.store, false, &next, err));
    if (next.state != JOB_UNKNOWN) placement_show_wait(&env->writer, job_alone(&next), awaited);
    job_free(&next);
    return STATUS_OK;
}

bool run_list_awaits_room(const run_list *runs)
{
    for (size_t i = 0; i < runs->count; i++)
        if (runs->items[i]->phase != RUN_OVER && runs->items[i]->room.until_ms) return true;
    return false;
}

/* Where one bake has found the disk full, the next would too, and only at its end. */
static status admit_more(run_list *runs, run_env *env, error *err)
{
    if (run_list_awaits_room(runs)) return STATUS_OK;
    const char *awaited = placement_obstacle(env);
    return awaited ? announce_obstacle(runs, env, awaited, err) : fill_slots(runs, env, err);
}

/* Sharing */

static void share_threads(const run_list *runs, int threads)
{
    int baking = run_list_count_baking(runs);
    for (size_t i = 0; baking > 0 && i < runs->count; i++) {
        if (runs->items[i]->phase != RUN_BAKING) continue;
        int share = threads / baking--;
        run_use_threads(runs->items[i], share > 0 ? share : 1);
        threads -= share;
    }
}

static void share_memory(const run_list *runs, int64_t limit_mb)
{
    int64_t held = 0;
    for (size_t i = 0; i < runs->count; i++) {
        run *r = runs->items[i];
        int64_t own = run_memory_bytes(r);
        if (held == 0 || own == 0 || held + own <= limit_mb << 20) {
            held += own;
        } else if (run_is_open(r)) {
            log_warning("bake put off until there is memory", log_text("job", r->jobs.items[0].id.hex));
            run_halt(r);
        }
    }
}

status run_list_advance(run_list *runs, run_env *env, error *err)
{
    status st = run_list_reap(runs, err);
    for (size_t i = 0; st == STATUS_OK && i < runs->count; i++)
        if (runs->items[i]->phase == RUN_READY) st = run_start(runs->items[i], err);
    if (st == STATUS_OK) st = admit_more(runs, env, err);
    share_threads(runs, env->rules.threads);
    share_memory(runs, env->rules.bake.memory_mb);
    return st;
}
