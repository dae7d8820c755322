#include "core/integrate/indirect/ray_memo.h"

#include <string.h>

bool memo_begin(ray_memo *memo, memo_tracer *out)
{
    size_t count = 1;
    while (count <= 2 * memo->count) count *= 2;
    *out = (memo_tracer){memo, .slots = allocate(uint32_t, count), .slot_mask = count - 1};
    for (uint32_t i = 0; out->slots && i < memo->count; i++) {
        size_t at = memo->items[i].hash;
        while (out->slots[at & out->slot_mask]) at++;
        out->slots[at & out->slot_mask] = i + 1;
    }
    return out->slots && array_reserve(&out->next, memo->count);
}

bool memo_end(memo_tracer *t)
{
    array_free(t->memo);
    *t->memo = t->next;
    free(t->slots);
    array_free(&t->cast);
    return array_trim(t->memo);
}

static uint64_t hash_pack(const ray *rays)
{
    enum { WORDS = sizeof(ray) / sizeof(uint64_t) };
    uint64_t hash = 0;
    for (const ray *r = rays; r < rays + LANES; r++) {
        uint64_t words[WORDS], own = 0;
        memcpy(words, r, sizeof words);
        for (int i = 0; i < WORDS; i++) own = (own ^ own >> 29 ^ words[i]) * 0x9E3779B97F4A7C15u;
        hash = scramble(hash + own);
    }
    return hash;
}

/* NULL if the memo lacks it. */
static const memo_pack *find_pack(const memo_tracer *t, uint64_t hash)
{
    for (size_t at = hash; t->slots[at & t->slot_mask]; at++) {
        const memo_pack *p = &t->memo->items[t->slots[at & t->slot_mask] - 1];
        if (p->hash == hash) return p;
    }
    return NULL;
}

static path_vertex vertex_of(const radiance_cache *view, const memo_hit *hit, const ray *rays,
                             uint32_t number)
{
    if (hit->surfel < SURFEL_SKY) prefetch_reflectors(view, hit->surfel);
    vec3 albedo =
        hit->surfel == SURFEL_SKY ? radiance_cache_sky(view, &rays[number]) : unpack_albedo(hit->albedo);
    return (path_vertex){number, hit->surfel, hit->distance, {1, 1, 1}, albedo};
}

/* One whose first vertex is not its only one is left unknown. */
static void note_vertex(const path_vertex *v, bool is_first, memo_pack *packs)
{
    bool is_whole = is_first && v->throughput.x == 1 && v->throughput.y == 1 && v->throughput.z == 1;
    packs[v->ray / LANES].hits[v->ray % LANES] =
        (memo_hit){is_whole ? v->surfel : MEMO_UNKNOWN, v->distance,
                   v->surfel < SURFEL_SKY ? pack_albedo(v->albedo) : 0};
}

bool memo_trace(memo_tracer *t, const radiance_cache *view, const ray *rays, size_t count, path_vertices *out)
{
    out->count = 0;
    if (!array_reserve(&t->next, count / LANES) || !array_reserve(out, count)) return false;
    memo_pack *packs = t->next.items + t->next.count;
    t->next.count += count / LANES;

    ray unknown[RAY_STREAM];
    uint32_t numbers[RAY_STREAM], unknown_count = 0;
    for (uint32_t first = 0; first < count; first += LANES) {
        memo_pack *p = &packs[first / LANES];
        const memo_pack *known = find_pack(t, p->hash = hash_pack(rays + first));
        for (uint32_t i = 0; i < LANES; i++) {
            p->hits[i] = known ? known->hits[i] : (memo_hit){.surfel = MEMO_UNKNOWN};
            if (p->hits[i].surfel != MEMO_UNKNOWN)
                out->items[out->count++] = vertex_of(view, &p->hits[i], rays, first + i);
            else
                unknown[unknown_count] = rays[first + i], numbers[unknown_count++] = first + i;
        }
    }
    if (!radiance_cache_trace(view, unknown, unknown_count, &t->cast) || !array_reserve(out, t->cast.count))
        return false;
    bool is_met[RAY_STREAM] = {0};
    for (size_t i = 0; i < t->cast.count; i++) {
        path_vertex *v = &out->items[out->count++];
        *v = t->cast.items[i];
        v->ray = numbers[v->ray];
        note_vertex(v, !is_met[v->ray], packs);
        is_met[v->ray] = true;
    }
    return true;
}
