/* The filter's buffer: a texel block and its apron. For kernels only; filter_lanes.c has the design. */
#pragma once
#include "core/visibility/penumbra/scratch.h"

#define SQUARE LANES /* cells along a side of the squares that each have one blur width */
#define SQUARES (WINDOW_SIZE / SQUARE)

#define SOME_SURFACE 0.02f /* of a cell: less is too little to stand for the cell */
#define UNSEEN 4e-3f       /* of a texel: a shadow that is no more than rounding */
#define ROUNDING 1e-5f     /* of a large lit area, as floats trace and add it */

typedef struct {
    const penumbra_query *query;
    raster_window *window;
    int apron;
    layer *own, *area;   /* the patch's lit area and whole area */
    layer *lit, *beside; /* the same for its neighbours */
    layer *blank;        /* all zeros */
    layer *open[2];      /* 1 where a tap may be taken, on the way along x and along y; else 0 */
    layer *share;        /* what is blurred */
    layer *between;      /* the two passes; scratch until then */
    /* The blur's deviation in metres, at right angles to the light, at squares' centres; with a border. */
    float width[SQUARES + 2][SQUARES + 2], known[SQUARES + 2][SQUARES + 2];
} buffer;
