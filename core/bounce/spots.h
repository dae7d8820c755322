/* Spots: one point of surface for each covered texel, at which light is gathered. */
#pragma once
#include "core/base/sampling.h"
#include "core/crew/crew.h"
#include "core/light/texel.h"

typedef struct {
    int16_t x, y, z;
} heading; /* a unit vector, to a few parts in 100,000 */

static inline dvec3 heading_vector(heading h) { return scale((dvec3){h.x, h.y, h.z}, 1.0 / INT16_MAX); }
static inline bool same_heading(heading a, heading b) { return a.x == b.x && a.y == b.y && a.z == b.z; }

/* It is the centroid of the largest part of the texel that one patch covers. */
typedef struct {
    vec3 position; /* from the ray tree's centre, and already clear of the surface */
    heading face, normal;
    float area; /* of the texel, that all patches cover */
    unsigned page : 30;
    unsigned divided : 1;   /* a wall crosses the texel */
    unsigned sheltered : 1; /* another surface hangs close over it, as in a crevice */
    uint16_t x, y;
} spot;

static inline bool spot_is_flat(const spot *s) { return same_heading(s->face, s->normal); }

/* A texel's entry is its spot's number, with this bit if a wall crosses it. */
#define SPOT_DIVIDED 0x80000000u
#define SPOT_NONE UINT32_MAX

typedef struct {
    const atlas *atlas;
    const ray_tree *rays;
    dvec3 centre;
    ARRAY(spot) spots;
    uint32_t **entries; /* for each page, one for each texel */
} spot_set;

/* Borrows the atlas and the rays. Whether or not it fails, the caller frees *out. */
status spots_build(const receivers *r, const ray_tree *rays, crew *others, pool *threads, spot_set *out,
                   error *err);
void spots_free(spot_set *set);

static inline dvec3 spot_place(const spot_set *set, const spot *s)
{
    return add(set->centre, widen(s->position));
}

/* Of a number for each texel of each page, the one at (x, y). NULL outside the page. */
static inline uint32_t *atlas_entry(const atlas *a, uint32_t *const *entries, uint32_t page_number, int x,
                                    int y)
{
    atlas_size size = a->pages.items[page_number];
    if (x < 0 || y < 0 || x >= size.width || y >= size.height) return NULL;
    return &entries[page_number][(size_t)y * (size_t)size.width + (size_t)x];
}

/* Whether no opaque surface comes between two points of the world. */
bool spots_way_is_clear(const spot_set *set, dvec3 from, dvec3 to);

/* The spot whose light stands for the point that a ray hit: its texel's, unless a wall crosses that, and then
 * one nearby on the point's own side. SPOT_NONE if there is none. */
uint32_t spots_find(const spot_set *set, const texel_address *address, const ray *r, double distance);

/* Adds each spot's lux to its texel, and to the padding that takes after that. */
status spots_add_to_pages(const spot_set *set, const vec3 *lux, int padding, pool *threads, page *pages,
                          error *err);

static inline dvec3 spot_lux(const spot *s, const page *pages)
{
    return widen(pages[s->page].texels[(size_t)s->y * (size_t)pages[s->page].width + s->x]);
}

static inline sequence sequence_start(const spot *s, uint32_t purpose)
{
    return sequence_from(scramble((uint64_t)s->page << 32 | (uint64_t)s->y << 16 | s->x) + purpose);
}
