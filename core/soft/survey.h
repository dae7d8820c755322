/* What the points of one light reach: their polygons by patch, and the places that are to be shaded. */
#pragma once
#include "core/shade/stroke.h"
#include "core/soft/points.h"
#include "core/soft/terrain.h"

static inline bool bounds_meet(box2f a, box2f b)
{
    return a.low.x < b.high.x && b.low.x < a.high.x && a.low.y < b.high.y && b.low.y < a.high.y;
}

box2f bounds_mapped(box2f e, const affine2 *map);

/* A stroke, whatever its tile. */
typedef struct {
    uint64_t owner; /* its instance and patch */
    uint32_t beam;  /* among the light's */
    uint32_t first_polygon, polygon_count;
    float area;   /* in texels */
    box2f bounds; /* in the patch's texels */
} daub;

typedef struct {
    const daub *first, *end;
} daubs;

typedef struct {
    const light_points *points;
    const stroke_set *sets; /* one for each of their beams */
    ARRAY(daub) daubs;      /* by patch, and then by beam */
    /* By tile, and then by patch. They have no polygons. A run of dabs has its beam in place of an instance.
     */
    ARRAY(stroke) visits;
} survey;

/* Fills in a survey whose first two members are set. With a terrain, the visits take in whatever is within
 * the apron of a polygon, on any patch. False if memory runs out. */
bool survey_take(survey *s, const receivers *r, const canvas *c, const terrain *t);
void survey_free(survey *s);

daubs survey_find(const survey *s, uint32_t instance, uint32_t number);
size_t survey_first_visit(const survey *s, uint32_t tile_number); /* in that tile, or else a later one */
