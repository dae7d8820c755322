/* The light of two bakes, read at points that are spread evenly over the surfaces of both. */
#pragma once
#include "core/tools/diff/diff.h"
#include "core/tools/diff/levels.h"
#include "core/tools/render/baked.h"

typedef struct {
    gltf *doc;
    scene scene;
    /* The layer in hand. A direction is read as the light that it gives, so it comes with that. */
    baked_light light, direction;
    diff_level levels[DIFF_LEVELS];
} opened_bake;

/* A region is the places that face one way in a cube of this many a side. Their numbers are consecutive. */
enum { REGION_PLACES = 4 };

typedef struct {
    uint64_t place;    /* which of the world's cubes it is in, and which way it faces */
    vec3 position;     /* from the low corner of the set's box */
    float lux[2];      /* negative where that bake has no surface */
    float difference;  /* in lux; unset unless both have */
    vec3 change;       /* from the first to the second, with no tolerance for edges; likewise */
    uint32_t instance; /* of the bake that it was spread over */
    uint8_t bake;
    bool is_repacked; /* the bakes keep it in different texels */
} reading;

typedef struct {
    scene_box box;
    double spacing, place_side; /* metres. Each bake has one reading for a square of the first. */
    ARRAY(reading) readings;
} reading_set;

/* `texel_size` is the coarser of the two. Whether or not it fails, the caller frees the readings. */
status readings_take(const opened_bake bakes[2], baked_kind kind, double texel_size, pool *threads,
                     reading_set *out, error *err);

static inline bool reading_is_matched(const reading *r) { return r->lux[0] >= 0 && r->lux[1] >= 0; }
static inline uint64_t reading_region(const reading *r)
{
    return r->place / REGION_PLACES / REGION_PLACES / REGION_PLACES;
}
