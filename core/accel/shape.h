/* A beam's cross-section: a convex polygon in the window, one corner to a lane. For kernels only. */
#pragma once
#include "core/accel/view.h"

/* A cut may add a corner, and one lane is for the beam's far plane. A fuller shape is halved. */
#define SHAPE_CORNERS (LANES - 1)

typedef struct {
    vf x, y; /* anticlockwise */
    /* Side i leaves corner i, and is positive inside. Sides are inherited, never worked out from corners,
     * which for a short side would give a line that points anywhere. */
    vf a, b, c;
    int count;
} shape;

INLINE unsigned shape_lanes(const shape *s) { return (1u << s->count) - 1; }

/* Lane i holds the number of the corner that is `steps` after corner i. */
INLINE vi shape_after(const shape *s, int steps)
{
    vi corner = LANE_NUMBERS + steps;
    return corner - ((corner >= s->count) & s->count);
}

/* Too thin to be anything but rounding: twice its area is less than its perimeter times the tolerance. */
INLINE bool shape_is_sliver(const shape *s, float tolerance)
{
    vi next = shape_after(s, 1);
    vf x = s->x - s->x[0], y = s->y - s->y[0];
    vf dx = vf_permute(x, next) - x, dy = vf_permute(y, next) - y;
    vf excess = x * dy - y * dx - (vf_abs(dx) + vf_abs(dy)) * tolerance;
    return !(vf_sum(vf_where(LANE_NUMBERS < s->count, excess)) > 0);
}

/* How a line meets a shape. */
typedef struct {
    vf height;             /* of each corner: 0 within the tolerance */
    unsigned above, below; /* a bit for each corner */
} crossing;

INLINE crossing shape_cross(const shape *s, line l, float tolerance)
{
    vf height = s->x * l.a + s->y * l.b + l.c;
    vi above = height > tolerance, below = height < -tolerance;
    return (crossing){vf_where(above | below, height), vi_bits(above) & shape_lanes(s),
                      vi_bits(below) & shape_lanes(s)};
}

/* The part that has the `kept` corners, closed by the line `l`. Side i meets that line at (x[i], y[i]). */
INLINE shape shape_part(const shape *s, unsigned kept, unsigned lost, vf x, vf y, line l)
{
    /* Counting from a lost corner, all from the first kept one to the last are kept. */
    int from = __builtin_ctz(lost);
    unsigned run = (kept | kept << s->count) >> from & shape_lanes(s);
    int first = __builtin_ctz(run), last = 31 - __builtin_clz(run), closing = last - first + 2;
    int entry = from + first - 1;

    vi corner = shape_after(s, entry < s->count ? entry : entry - s->count);
    vi closes = LANE_NUMBERS == closing, is_new = closes | (LANE_NUMBERS == 0);
    int exit = from + last;
    vi side = (corner & ~closes) | (closes & (exit < s->count ? exit : exit - s->count));
    return (shape){vf_select(is_new, vf_permute(x, side), vf_permute(s->x, corner)),
                   vf_select(is_new, vf_permute(y, side), vf_permute(s->y, corner)),
                   vf_select(closes, vf_splat(l.a), vf_permute(s->a, corner)),
                   vf_select(closes, vf_splat(l.b), vf_permute(s->b, corner)),
                   vf_select(closes, vf_splat(l.c), vf_permute(s->c, corner)),
                   closing + 1};
}

/* Cuts a shape that has corners on both sides of a line. It keeps what is above, and returns the rest. */
INLINE shape shape_cut(shape *s, line l, const crossing *k)
{
    vi next = shape_after(s, 1);
    vf along = k->height / (k->height - vf_permute(k->height, next));
    vf x = s->x + along * (vf_permute(s->x, next) - s->x), y = s->y + along * (vf_permute(s->y, next) - s->y);
    shape below = shape_part(s, k->below, k->above, x, y, (line){-l.a, -l.b, -l.c});
    *s = shape_part(s, k->above, k->below, x, y, l);
    return below;
}

/* Positive to the left of the way from p to q. */
INLINE line line_through(dvec2 p, dvec2 q, double extent)
{
    return line_from((dvec3){p.y - q.y, q.x - p.x, cross2(p, q)}, extent);
}

/* Cuts a shape of eight corners in two, along the longest of the diagonals that leave five to each half.
 * It keeps one half, and returns the other. */
static inline shape shape_halve(shape *s, double extent)
{
    vi opposite = shape_after(s, 4);
    vf dx = vf_permute(s->x, opposite) - s->x, dy = vf_permute(s->y, opposite) - s->y,
       size = dx * dx + dy * dy;
    int from = 0;
    for (int i = 1; i < 4; i++)
        if (size[i] > size[from]) from = i;

    shape half[2];
    for (int i = 0; i < 2; i++) {
        vi corner = shape_after(s, from + 4 * i);
        shape *h = &half[i];
        *h = (shape){vf_permute(s->x, corner), vf_permute(s->y, corner), vf_permute(s->a, corner),
                     vf_permute(s->b, corner), vf_permute(s->c, corner), 5};
        line l = line_through((dvec2){h->x[4], h->y[4]}, (dvec2){h->x[0], h->y[0]}, extent);
        h->a[4] = l.a, h->b[4] = l.b, h->c[4] = l.c;
    }
    *s = half[0];
    return half[1];
}
