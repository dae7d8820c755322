/* Where the rays of one cell's last gather went, so that the next need cast only those that differ. Rays are
 * known by a hash of each LANES of them. A memo changes no result. */
#pragma once
#include "core/base/lanes.h"
#include "core/integrate/indirect/radiance_cache.h"

typedef struct {
    uint32_t surfel; /* as in path_vertex, or MEMO_UNKNOWN for a ray that has no vertex or several */
    float distance;
    uint32_t albedo;
} memo_hit;

#define MEMO_UNKNOWN (SURFEL_SKY - 1)

typedef struct {
    uint64_t hash;
    memo_hit hits[LANES];
} memo_pack;

typedef ARRAY(memo_pack) ray_memo; /* Zeroed, it is empty. */

/* Reads one memo and writes the next. */
typedef struct {
    ray_memo *memo, next;
    uint32_t *slots; /* a hash table: one more than a pack's number */
    size_t slot_mask;
    path_vertices cast;
} memo_tracer;

/* False if memory runs out. Either way the caller ends it. */
bool memo_begin(ray_memo *memo, memo_tracer *out);

/* As radiance_cache_trace, for a multiple of LANES rays. */
bool memo_trace(memo_tracer *t, const radiance_cache *view, const ray *rays, size_t count,
                path_vertices *out);

bool memo_end(memo_tracer *t); /* The memo then has just the rays that were traced. False as above. */
