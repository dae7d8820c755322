/* Surfels: one point of surface for each covered texel, at which light is gathered. */
#pragma once
#include "core/atlas/texel.h"
#include "core/base/record.h"
#include "core/base/sampling.h"
#include "core/film/film.h"

typedef struct {
    int16_t x, y, z;
} packed_normal; /* a unit vector, to a few parts in 100,000 */

static inline packed_normal pack_normal(dvec3 v)
{
    return (packed_normal){(int16_t)floor(v.x * INT16_MAX + 0.5), (int16_t)floor(v.y * INT16_MAX + 0.5),
                           (int16_t)floor(v.z * INT16_MAX + 0.5)};
}

static inline dvec3 unpack_normal(packed_normal h) { return scale((dvec3){h.x, h.y, h.z}, 1.0 / INT16_MAX); }
static inline bool same_normal(packed_normal a, packed_normal b)
{
    return a.x == b.x && a.y == b.y && a.z == b.z;
}

#define SURFEL_OCTAVES 16

/* It is the centroid of the largest part of the texel that one patch covers. */
typedef struct {
    vec3 position; /* from the ray tree's centre, and already clear of the surface */
    packed_normal face, normal;
    float area; /* of the texel, that all patches cover */
    unsigned page : 26;
    unsigned octave : 4; /* its texel is about 2 to this power times the atlas's size, or at 0 perhaps less */
    unsigned divided : 1;   /* a wall crosses the texel */
    unsigned sheltered : 1; /* another surface hangs close over it, as in a crevice */
    uint16_t x, y;
} surfel;

static inline bool surfel_is_flat(const surfel *s) { return same_normal(s->face, s->normal); }

/* A texel's entry is its surfel's number, with this bit if a wall crosses it. */
#define SURFEL_DIVIDED 0x80000000u
#define SURFEL_NONE UINT32_MAX

typedef struct {
    const atlas *atlas;
    const ray_tree *rays;
    dvec3 centre;
    ARRAY(surfel) surfels;
    uint32_t **entries; /* for each page, one for each texel */

    /* While it is being built: */
    const scene_patches *patches;
    ARRAY(struct surfel_band) bands;
    bool (*is_wanted)(const void *context, const surfel *s); /* NULL to keep them all */
    const void *context;
    size_t unwanted_count; /* once they are joined */
} surfel_set;

/* A set is built in three steps: begin, fill each band or read its record, and join. It borrows the patches
 * and the rays. The first two are false if memory runs out. Whatever fails, the caller frees *out. */
bool surfels_begin(const scene_patches *r, const ray_tree *rays, surfel_set *out);
bool surfels_fill_band(surfel_set *set, size_t band);
void surfels_record_band(surfel_set *set, size_t band, record *r);
status surfels_join(surfel_set *set, pool *threads, error *err);
void surfels_free(surfel_set *set);

static inline dvec3 surfel_place(const surfel_set *set, const surfel *s)
{
    return add(set->centre, widen(s->position));
}

/* In metres. */
static inline double surfel_texel_size(const surfel_set *set, const surfel *s)
{
    return set->atlas->texel_size * (1 << s->octave);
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
bool surfels_way_is_clear(const surfel_set *set, dvec3 from, dvec3 to);

/* The surfel whose light stands for the point that a ray hit: its texel's, unless a wall crosses that, and
 * then one nearby on the point's own side. SURFEL_NONE if there is none. */
uint32_t surfels_find(const surfel_set *set, const texel_address *address, const ray *r, double distance);

/* Adds each surfel's lux to CHANNEL_INDIRECT of its texel, and of the padding that is filled from that. */
status surfels_add_to_film(const surfel_set *set, const vec3 *lux, pool *threads, film *f, error *err);

static inline dvec3 surfel_lux(const surfel *s, const film *f)
{
    const film_page *p = &f->pages.items[s->page];
    return widen(film_irradiance(f, p, (size_t)s->y * (size_t)p->width + s->x));
}
