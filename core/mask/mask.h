/* Masks: the shadows of one start beam that its polygons do not hold. */
#pragma once
#include "core/mask/detail.h"
#include "core/trace/beam.h"

#define MASK_BLOCK LANES /* pixels */

typedef struct mask {
    depth_map map;
    /* It holds every caster, and is read with a Gaussian. Otherwise it holds pieces, before a backdrop of
     * what beams ended on, and has the members below. */
    bool is_whole;
    vec2 low, high; /* in pixels: nothing outside is shadowed */
    int block_columns;
    /* For each square of pixels, with the eight around it: the nearest piece's nearness, and the least of
     * any pixel. What is in front of the one is lit, and what is behind the other is not. */
    float *front, *back;
} mask;

void mask_free(mask *m); /* Accepts NULL. */
size_t mask_bytes(const mask *m);

/* The side of a pixel, in the window's units. */
static inline double mask_pixel(const mask *m) { return 1 / mind(m->map.scale.x, m->map.scale.y); }

/* A box as a start beam sees it, or somewhat larger. */
typedef struct {
    box2 rect;      /* within the window's bounds */
    double nearest; /* its least depth along the beam's axis; above 0 */
    double middle;
} glimpse;

/* `placed` takes the box to the beam's axes. False if it is beside the window. */
bool glimpse_box(const start_beam *beam, const affine *placed, const box *b, glimpse *out);
bool glimpse_piece(const start_beam *beam, const world *w, placed_piece p, glimpse *out);

static inline double nearness_at(const start_beam *beam, double depth)
{
    return beam->parallel ? beam->range - depth : 1 / depth;
}

/* Pixels from (left, top) to (right, bottom), inclusive. */
typedef struct {
    int left, top, right, bottom;
} pixel_rect;

/* Those that a filter reads for any point of `rect`. */
pixel_rect mask_pixels_near(const mask *m, box2 rect);

/* How far a piece's caster may be from its true surface, in mesh space. */
double mask_leeway(const mask *m, const scene_instance *placed, const glimpse *seen);

/* Draws a piece that casts a shadow, as simply as the mask's pixels allow. False if memory runs out. */
bool mask_draw_piece(mask *m, const detail_set *d, placed_piece p, const glimpse *seen, outliner *o,
                     isa_path isa);

/* The mask of the pieces that a trace listed; *out is NULL if none is in the window. False if memory runs
 * out. Either way the caller frees *out. */
bool mask_from_trace(const detail_set *d, const start_beam *beam, const lit_set *lit, outliner *o,
                     isa_path isa, mask **out);

/* Some pieces are too fine for that mask to show how they shadow themselves. This is the pixel that one
 * needs, in the window's units, or 0 if the mask will do. */
double mask_closer_pixel(const mask *m, const detail_set *d, placed_piece p, const glimpse *seen);

/* Redraws *out, a scratch mask for specks only, as a close-up of `rect`. False if memory runs
 * out. */
bool mask_close_up(const detail_set *d, const start_beam *beam, const lit_set *lit, box2 rect, double pixel,
                   outliner *o, isa_path isa, mask *out);
