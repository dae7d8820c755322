/* What one side of a sheet looks out on, and what light it would get. Private to this folder. */
#pragma once
#include "core/diagnose/darkness.h"
#include "core/diagnose/sheets.h"

/* Points of one instance's sheet. */
typedef struct {
    uint32_t instance;
    const uint32_t *sheet_of; /* for each triangle of its mesh */
    int count;
    ray_hit on[SHEET_SAMPLES];
    surface_point point[SHEET_SAMPLES];
} sheet_points;

typedef struct {
    /* Shares of the rays. */
    double escapes, fronts, backs;
    double close; /* hits within a few centimetres */
    double clear; /* escapes, and hits that leave room to look from */
    double own;   /* those of either that meet the sheet itself */
    double room;  /* fronts of other sheets that stand across this one, or are well clear of it */
    double props; /* fronts of other sheets that are not level, as a floor is */

    double mean_distance, farthest;
    double lux; /* from the sky, emission and bounces */
} outlook;

typedef enum { SHEET_FRONT = 1, SHEET_BACK = -1 } sheet_side;

/* The rays are shared among the points. */
outlook outlook_from(darkness_search *h, const sheet_points *p, sheet_side side, int rays);

/* The share of the front's rays that pass through backs into a room. */
double share_into_rooms(darkness_search *h, const sheet_points *p);

typedef struct {
    double lux;
    const light_source *light; /* NULL if there is none */
} shine;

/* The brightest light that reaches one side of a point from within `reach`, or from the distance if that is
 * wanted. Shadowless lights are left out, since they reach the insides of things too. */
shine shine_on(darkness_search *h, const surface_point *p, sheet_side side, double reach, bool from_distance);
