#include "server/farm/crew.h"

#include <string.h>

crew_member *crew_find(const crew_list *crew, const job_id *id)
{
    for (size_t i = 0; i < crew->count; i++)
        if (strcmp(crew->items[i]->id.hex, id->hex) == 0) return crew->items[i];
    return NULL;
}

/* Scenes */

static size_t find_scene(const crew_member *w, const digest *scene)
{
    size_t i = 0;
    while (i < SCENES_REMEMBERED && strcmp(w->scenes[i].scene.hex, scene->hex) != 0) i++;
    return i;
}

uint64_t crew_member_used(const crew_member *w, const digest *scene)
{
    size_t i = find_scene(w, scene);
    return i < SCENES_REMEMBERED ? w->scenes[i].used_ms : 0;
}

static size_t find_oldest_scene(const crew_member *w)
{
    size_t oldest = 0;
    for (size_t i = 1; i < SCENES_REMEMBERED; i++)
        if (w->scenes[i].used_ms < w->scenes[oldest].used_ms) oldest = i;
    return oldest;
}

void crew_member_note_scene(crew_member *w, const digest *scene, uint64_t used_ms)
{
    size_t i = find_scene(w, scene);
    w->scenes[i < SCENES_REMEMBERED ? i : find_oldest_scene(w)] = (scene_memory){*scene, used_ms};
}

/* Choosing */

static bool is_present(const crew_member *w) { return w->is_ready && !w->is_overdue; }

static bool is_free(const crew_member *w, worker_seat seat, uint64_t now_ms)
{
    return is_present(w) && !w->seats[seat] && w->free_ms <= now_ms;
}

static bool has_memory(const crew_member *w, const worker_needs *needs)
{
    return w->memory_mb > needs->outgrown_mb;
}

static bool has_failed_at(const crew_member *w, const worker_needs *needs)
{
    for (int i = 0; i < needs->failures; i++)
        if (strcmp(needs->failed_on[i].hex, w->id.hex) == 0) return true;
    return false;
}

bool crew_has_free_seat(const crew_list *crew, worker_seat seat, uint64_t now_ms)
{
    for (size_t i = 0; i < crew->count; i++)
        if (is_free(crew->items[i], seat, now_ms)) return true;
    return false;
}

bool crew_has_memory_for(const crew_list *crew, const worker_needs *needs)
{
    for (size_t i = 0; i < crew->count; i++)
        if (has_memory(crew->items[i], needs)) return true;
    return false;
}

bool crew_has_untried(const crew_list *crew, const worker_needs *needs, const crew_member *other_than)
{
    for (size_t i = 0; i < crew->count; i++) {
        const crew_member *w = crew->items[i];
        if (w != other_than && is_present(w) && has_memory(w, needs) && !has_failed_at(w, needs)) return true;
    }
    return false;
}

static bool is_better(const crew_member *a, const crew_member *b, const worker_needs *needs)
{
    if (needs->outgrown_mb && a->memory_mb != b->memory_mb) return a->memory_mb > b->memory_mb;
    uint64_t used_a = crew_member_used(a, &needs->scene), used_b = crew_member_used(b, &needs->scene);
    if (used_a != used_b) return used_a > used_b;
    return crew_member_is_idle(a) != crew_member_is_idle(b) ? crew_member_is_idle(a)
                                                            : a->free_ms < b->free_ms;
}

crew_member *crew_choose(const crew_list *crew, const worker_needs *needs, uint64_t now_ms)
{
    bool is_choosy = needs->failures > 0 && crew_has_untried(crew, needs, NULL);
    crew_member *best = NULL;
    for (size_t i = 0; i < crew->count; i++) {
        crew_member *w = crew->items[i];
        if (is_free(w, needs->seat, now_ms) && has_memory(w, needs) &&
            !(is_choosy && has_failed_at(w, needs)) && (!best || is_better(w, best, needs)))
            best = w;
    }
    return best;
}
