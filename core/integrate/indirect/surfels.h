/* Surfels: one point of surface for each covered texel, at which light is gathered. */
#pragma once
#include "core/atlas/texel.h"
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

static inline vec3 unpack_normal(packed_normal h) { return scalef((vec3){h.x, h.y, h.z}, 1.0f / INT16_MAX); }

/* In texels. Under less, light fades too fast for surfels to share it with those outside. */
#define SURFEL_HEADROOM 1.5f

/* It is the centroid of the largest part of the texel that one patch covers. */
typedef struct {
    vec3 position; /* from the ray tree's centre, and already clear of the surface */
    packed_normal face, normal;
    float coverage; /* the share of the texel that all patches cover */
    float size;     /* of the texel, in metres */
    unsigned page : 30;
    unsigned divided : 1;   /* a wall crosses the texel */
    unsigned sheltered : 1; /* another surface hangs close over it, as in a crevice */
    uint16_t x, y;
} surfel;

static inline float surfel_area(const surfel *s) { return s->coverage * s->size * s->size; }

/* A texel's entry is its surfel's number, with this bit if a wall crosses it. */
#define SURFEL_DIVIDED 0x80000000u
#define SURFEL_NONE UINT32_MAX

typedef struct {
    const atlas *atlas;
    const ray_tree *rays;
    dvec3 centre;
    ARRAY(surfel) surfels;
    uint32_t **entries; /* for each page, one for each texel */
} surfel_set;

/* Borrows the patches and the rays. Whether or not it fails, the caller frees *out. */
status surfels_build(const scene_patches *r, const ray_tree *rays, pool *threads, progress_part part,
                     surfel_set *out, error *err);
void surfels_free(surfel_set *set);

static inline dvec3 surfel_place(const surfel_set *set, const surfel *s)
{
    return add(set->centre, widen(s->position));
}

/* For a receiver that is no texel: fills in *s, and gives a set that borrows it and has no other. */
surfel_set surfels_of_point(const ray_tree *rays, dvec3 start, dvec3 front, dvec3 normal, double size,
                            surfel *s);

/* A texel's entry, or NULL outside its page. */
static inline const uint32_t *surfel_entry(const surfel_set *set, uint32_t page_number, int x, int y)
{
    atlas_size size = set->atlas->pages.items[page_number];
    if (x < 0 || y < 0 || x >= size.width || y >= size.height) return NULL;
    return &set->entries[page_number][(size_t)y * (size_t)size.width + (size_t)x];
}

/* If nothing opaque is in its way, light can get from one surfel to the other. It runs a little above them,
 * over bumps and bulges. */
ray surfels_path(const surfel_set *set, const surfel *from, const surfel *to);

/* The surfel whose light stands for the point that a ray hit, in a texel that a wall crosses: one nearby on
 * the point's own side, or SURFEL_NONE. */
uint32_t surfels_find_beside_wall(const surfel_set *set, const texel_address *address, const ray *r,
                                  double distance);

/* One of each for every surfel. */
typedef struct {
    vec3 *lux;
    vec3 *directions; /* as in CHANNEL_DIRECTION, or NULL */
} surfel_light;

/* Adds each surfel's light to its texel, and to the padding that is filled from that, in the first pages. */
status surfels_add_to_film(const surfel_set *set, surfel_light light, size_t page_count, pool *threads,
                           film *f, error *err);

static inline vec3 surfel_lux(const surfel *s, const film *f)
{
    const film_page *p = &f->pages.items[s->page];
    return film_irradiance(p, (size_t)s->y * (size_t)p->width + s->x);
}
