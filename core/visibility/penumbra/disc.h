/* A light as one point sees it: a disc or a panel's outline, from which blockers cut polygons. For kernels
 * only.
 *
 * This is a beam from the receiver to the light (Overbeck, Ramamoorthi and Mark 2007). A round light's window
 * is scaled so that its disc has radius 1, and starts as the square around that. A panel's window is its own
 * plane. The pieces that are left at the end are integrated in closed form, by Lambert's formula. */
#pragma once
#include "core/accel/shape.h"
#include "core/lights/sphere.h"
#include "core/visibility/penumbra/shaft.h"

#define DISC_TOLERANCE 1e-4f /* of the radius: closes the cracks at T-junctions */

typedef struct {
    vec3 eye;
    vec3 basis[3], axis[3]; /* from the window to a ray, and back; the last ray is to the light's centre */
    bool is_panel;
    float sine, tangent;       /* of a round light's angular radius */
    float inverse_depth;       /* one over its rim's distance along the last axis */
    penumbra_scratch *scratch; /* whose `pieces` are what is still visible */
    bool is_cut;
} disc;

#define FIRST_PIECES 3 /* that a panel's outline may take */

/* The eye is outside the light. */
INLINE disc disc_begin_round(penumbra_scratch *e, const light_bounds *l, vec3 eye)
{
    vec3 way = narrow(light_way(l, widen(eye)));
    float distance = sqrtf(dotf(way, way)), per_distance = 1 / distance;
    /* Nearer than this the window grows without bound, and the disc hardly at all. */
    float sine = minf((float)l->radius * per_distance, 0.9995f), cosine = sqrtf(1 - sine * sine),
          zoom = cosine / sine;

    /* Axes as in Duff and others 2017, "Building an Orthonormal Basis, Revisited". */
    vec3 n = {way.x * per_distance, way.y * per_distance, way.z * per_distance};
    float sign = n.z < 0 ? -1 : 1, a = -1 / (sign + n.z), b = n.x * n.y * a;
    vec3 x = {1 + sign * n.x * n.x * a, sign * b, -sign * n.x}, y = {b, sign + n.y * n.y * a, -n.y};
    disc d = {eye,
              {scalef(x, 1 / zoom), scalef(y, 1 / zoom), n},
              {scalef(x, zoom), scalef(y, zoom), n},
              .sine = sine,
              .tangent = 1 / zoom,
              .inverse_depth = l->w == 0 ? 0 : per_distance / (cosine * cosine),
              .scratch = e};
    e->pieces.items[0] =
        (shape){{-1, 1, 1, -1}, {-1, -1, 1, 1}, {0, -1, 0, 1}, {1, 0, -1, 0}, {1, 1, 1, 1}, 4};
    e->pieces.count = 1;
    return d;
}

/* A fan of pieces about its first corner. */
static inline size_t outline_pieces(panel_outline o, shape pieces[FIRST_PIECES])
{
    size_t count = 0;
    for (int from = 1; from + 1 < o.count; from += SHAPE_CORNERS - 2) {
        shape s = {.count = mini(o.count - from + 1, SHAPE_CORNERS)};
        for (int k = 0; k < s.count; k++) {
            vec2 p = o.corner[k ? from + k - 1 : 0], q = o.corner[k + 1 < s.count ? from + k : 0];
            line l = line_through(widen2(p), widen2(q), 1);
            s.x[k] = p.x, s.y[k] = p.y, s.a[k] = l.a, s.b[k] = l.b, s.c[k] = l.c;
        }
        pieces[count++] = s;
    }
    return count;
}

/* The eye is in front of the panel. */
INLINE disc disc_begin_panel(penumbra_scratch *e, const light_source *l, vec3 eye, const shape *pieces,
                             size_t count)
{
    affine f = panel_frame(l);
    double height = panel_height(l, widen(eye)), lift = panel_lift(height);
    dvec3 way = sub(add(f.origin, scale(f.z, lift)), widen(eye)), ahead = scale(f.z, -1 / (height - lift));
    dvec3 x = scale(sub(f.x, scale(ahead, dot(f.x, way))), 1 / dot(f.x, f.x)),
          y = scale(sub(f.y, scale(ahead, dot(f.y, way))), 1 / dot(f.y, f.y));
    for (e->pieces.count = 0; e->pieces.count < count; e->pieces.count++)
        e->pieces.items[e->pieces.count] = pieces[e->pieces.count];
    return (disc){eye,
                  {narrow(f.x), narrow(f.y), narrow(way)},
                  {narrow(x), narrow(y), narrow(ahead)},
                  .is_panel = true,
                  .inverse_depth = 1,
                  .scratch = e};
}

/* Positive on the inside of a convex part of the window. */
typedef struct {
    vf a, b, c;
} rim;

INLINE void rim_normalise(rim *r)
{
    vf per_size = 1 / vf_sqrt(r->a * r->a + r->b * r->b + r->c * r->c * (1.0f / 16) + 1e-36f);
    r->a *= per_size, r->b *= per_size, r->c *= per_size;
}

/* The rays that have a positive product with `normal`. */
INLINE line disc_facing(const disc *d, vec3 normal)
{
    return (line){dotf(d->basis[0], normal), dotf(d->basis[1], normal), dotf(d->basis[2], normal)};
}

/* Two polygons that share an edge get lines for it that are opposite to the bit. */
INLINE rim disc_project(const disc *d, vf x, vf y, vf z, int count, float winding)
{
    x -= d->eye.x, y -= d->eye.y, z -= d->eye.z;
    vi next = (LANE_NUMBERS + 1) & (LANES - 1), is_edge = LANE_NUMBERS < count;
    vf p[3], q[3];
    for (int k = 0; k < 3; k++) {
        p[k] = x * d->axis[k].x + y * d->axis[k].y + z * d->axis[k].z;
        q[k] = vf_permute(p[k], next) * winding;
    }
    return (rim){vf_where(is_edge, p[1] * q[2] - p[2] * q[1]), vf_where(is_edge, p[2] * q[0] - p[0] * q[2]),
                 vf_select(is_edge, p[0] * q[1] - p[1] * q[0], vf_splat(1))};
}

/* Whether it is no sliver, and no side of it has all of a round light outside. */
INLINE bool disc_shows(const disc *d, const shape *s)
{
    vi misses = (s->c < 0) & (s->c * s->c > s->a * s->a + s->b * s->b);
    return (d->is_panel || !(vi_bits(misses) & shape_lanes(s))) && !shape_is_sliver(s, DISC_TOLERANCE);
}

/* Appends a piece if it shows. There must be room for two. */
INLINE void disc_keep(disc *d, shape s)
{
    penumbra_scratch *e = d->scratch;
    if (s.count > SHAPE_CORNERS) e->pieces.items[e->pieces.count++] = shape_halve(&s, 1);
    if (disc_shows(d, &s)) e->pieces.items[e->pieces.count++] = s;
}

/* The most pieces that one carving can append: each of its cuts may have to halve what is left. */
#define MOST_PIECES (3 << LANES)

/* Appends what is inside all the chosen lines, or else what is not. Returns whether anything is inside. */
static inline bool disc_carve(disc *d, shape s, const rim *by, unsigned chosen, bool inside)
{
    bool any = false;
    for (; chosen; chosen &= chosen - 1) {
        int i = __builtin_ctz(chosen);
        line l = {by->a[i], by->b[i], by->c[i]};
        crossing k = shape_cross(&s, l, DISC_TOLERANCE);
        if (!k.above) {
            if (!inside) disc_keep(d, s);
            return any;
        }
        if (!k.below) continue;
        shape outside = shape_cut(&s, l, &k);
        if (!inside) disc_keep(d, outside);
        if (s.count > SHAPE_CORNERS)
            any |= disc_carve(d, shape_halve(&s, 1), by, chosen & (chosen - 1), inside);
    }
    if (inside) disc_keep(d, s);
    return true;
}

/* Which of the lines cut the piece. False if one has all of it outside. */
INLINE bool rim_overlaps(const rim *r, const shape *s, unsigned *cutting)
{
    vf least = vf_splat(INFINITY), most = -least;
    for (int i = 0; i < s->count; i++) {
        vf height = r->a * s->x[i] + r->b * s->y[i] + r->c;
        least = vf_min(least, height), most = vf_max(most, height);
    }
    *cutting = vi_bits(least < -DISC_TOLERANCE);
    return vi_bits(most > DISC_TOLERANCE) == ALL_PLANES;
}

/* Replaces each of the pieces from `first` on with its part that is inside the hole. */
static inline bool disc_keep_hole(disc *d, size_t first, const rim *hole)
{
    penumbra_scratch *e = d->scratch;
    for (size_t i = e->pieces.count; i-- > first;) {
        shape s = e->pieces.items[i];
        e->pieces.items[i] = e->pieces.items[--e->pieces.count];
        if (!array_reserve(&e->pieces, MOST_PIECES)) return false;
        disc_carve(d, s, hole, ALL_PLANES, true);
    }
    return true;
}

/* Takes away what is inside the rim and not inside the hole, which may be NULL. False if memory runs out. */
static inline bool disc_hide(disc *d, rim r, const rim *hole)
{
    penumbra_scratch *e = d->scratch;
    rim_normalise(&r);
    vf most = d->is_panel ? vf_abs(r.a) + vf_abs(r.b) : vf_sqrt(r.a * r.a + r.b * r.b);
    if (vi_bits(r.c < -most)) return true; /* it misses the light */
    for (size_t i = e->pieces.count; i-- > 0;) {
        unsigned cutting;
        if (!rim_overlaps(&r, &e->pieces.items[i], &cutting)) continue;
        shape s = e->pieces.items[i];
        e->pieces.items[i] = e->pieces.items[--e->pieces.count];
        if (!array_reserve(&e->pieces, 2 * MOST_PIECES)) return false;
        size_t first = e->pieces.count;
        if (!disc_carve(d, s, &r, cutting, false)) { /* it passes a corner by, so the piece stays whole */
            e->pieces.items[first] = s, e->pieces.count = first + 1;
            continue;
        }
        d->is_cut = true;
        if (!hole) continue;
        first = e->pieces.count;
        disc_carve(d, s, &r, cutting, true);
        if (!disc_keep_hole(d, first, hole)) return false;
    }
    return true;
}

INLINE bool disc_hide_below(disc *d, vec3 normal)
{
    line l = disc_facing(d, normal);
    return l.c >= (d->is_panel ? fabsf(l.a) + fabsf(l.b) : d->sine) ||
           disc_hide(d, (rim){vf_splat(-l.a), vf_splat(-l.b), vf_splat(-l.c)}, NULL);
}

/* A ray that meets a face inside a lamp has already reached the lamp. The circle in which they meet is taken
 * as the octagon of the same area, whose radius is 1.054 times as large. */
static inline rim disc_hole(const disc *d, const light_bounds *l, const blocker *b, float winding)
{
    static const vf cosines = {1.054f, 0.7453f, 0, -0.7453f, -1.054f, -0.7453f, 0, 0.7453f};
    vf u = cosines * b->hole, v = vf_permute(u, (LANE_NUMBERS + 6) & (LANES - 1));
    dvec3 n = widen(b->normal), corner = {b->x[0], b->y[0], b->z[0]};
    vec3 centre = narrow(sub(l->centre, scale(n, dot(n, sub(l->centre, corner)))));
    vec3 p = narrow(perpendicular(n)), q = narrow(cross(n, widen(p)));
    rim r = disc_project(d, centre.x + u * p.x + v * q.x, centre.y + u * p.y + v * q.y,
                         centre.z + u * p.z + v * q.z, LANES, winding);
    rim_normalise(&r);
    return r;
}

INLINE bool disc_hide_behind(disc *d, const light_bounds *l, const blocker *b)
{
    float away = dotf(b->normal, (vec3){b->x[0] - d->eye.x, b->y[0] - d->eye.y, b->z[0] - d->eye.z});
    if (fabsf(away) < 1e-7f) return true; /* edge on */
    float winding = away < 0 ? -1 : 1;
    rim r = disc_project(d, b->x, b->y, b->z, b->corner_count, winding);
    /* It hides only where it is nearer than the light's rim. */
    line near = disc_facing(d, b->normal);
    r.a[LANES - 1] = near.a * winding, r.b[LANES - 1] = near.b * winding;
    r.c[LANES - 1] = (near.c - away * d->inverse_depth) * winding;
    if (b->hole == 0) return disc_hide(d, r, NULL);
    rim hole = disc_hole(d, l, b, winding);
    return disc_hide(d, r, &hole);
}

typedef struct {
    vf x, y;
} vf2;

INLINE vf2 direction_of(vf2 p)
{
    vf per_length = 1 / vf_sqrt(p.x * p.x + p.y * p.y + 1e-30f);
    return (vf2){p.x * per_length, p.y * per_length};
}

/* As complex numbers: the turn from p to q. */
INLINE vf2 turn_between(vf2 p, vf2 q) { return (vf2){p.x * q.x + p.y * q.y, p.x * q.y - p.y * q.x}; }

/* Twice the irradiance that a piece of unit radiance gives a surface whose normal is `n` along the window's
 * unit axes, shared among its sides. A side from p to q is within the disc from a to b, and is otherwise
 * replaced by its shadow on the disc's rim. */
INLINE vf disc_integrate(const disc *d, const shape *s, vec3 n)
{
    vi next = shape_after(s, 1);
    vf2 p = {s->x, s->y}, q = {vf_permute(p.x, next), vf_permute(p.y, next)}, run = {q.x - p.x, q.y - p.y};
    vf per_squared = 1 / (run.x * run.x + run.y * run.y + 1e-20f);
    vf middle = -(p.x * run.x + p.y * run.y) * per_squared, aside = p.x * run.y - p.y * run.x;
    vf half = vf_sqrt(vf_max((1 - aside * aside * per_squared) * per_squared, vf_splat(0)));
    vf enter = vf_saturate(middle - half), leave = 1 - vf_saturate(middle + half);
    vf2 a = {p.x + enter * run.x, p.y + enter * run.y}, b = {q.x - leave * run.x, q.y - leave * run.y};

    vf2 from = direction_of(a), to = direction_of(b),
        turn = turn_between(turn_between(a, p), turn_between(b, q));
    float t = d->tangent, sine = d->sine, cosine = sine / t;
    vf arcs = n.z * sine * sine * vf_angle(turn.x, turn.y) +
              sine * cosine * (n.y * (from.x - to.x) - n.x * (from.y - to.y));

    vf x = (a.y - b.y) * t, y = (b.x - a.x) * t, z = (a.x * b.y - a.y * b.x) * (t * t);
    vf size = vf_sqrt(x * x + y * y + z * z + 1e-36f);
    vf chord = vf_angle(1 + (a.x * b.x + a.y * b.y) * (t * t), size) / size * (x * n.x + y * n.y + z * n.z);
    return vf_where(LANE_NUMBERS < s->count, arcs + chord);
}

INLINE vf3 rays_through(const disc *d, vf x, vf y, float w)
{
    return add_scaled(add_scaled(splat3(scalef(d->basis[2], w)), splat3(d->basis[0]), x), splat3(d->basis[1]),
                      y);
}

/* Twice the irradiance that a panel's pieces of unit radiance give. */
INLINE float disc_panel_irradiance(const disc *d, vec3 normal)
{
    vf sum = vf_splat(0);
    for (const shape *s = d->scratch->pieces.items; s < d->scratch->pieces.items + d->scratch->pieces.count;
         s++) {
        vi next = shape_after(s, 1);
        vf3 run = rays_through(d, vf_permute(s->x, next) - s->x, vf_permute(s->y, next) - s->y, 0);
        sum += vf_where(LANE_NUMBERS < s->count,
                        dot3(edge_irradiance(rays_through(d, s->x, s->y, 1), run), splat3(normal)));
    }
    return vf_sum(sum);
}

/* What a round light's pieces give, as a share of what the whole light would above the normal's horizon. */
INLINE float disc_round_share(const disc *d, vec3 normal)
{
    if (!d->is_cut || d->scratch->pieces.count == 0) return !d->is_cut;
    /* The terms across the window cancel but for the light's size, which in a tiny one rounding swamps. */
    float across = d->sine < 1e-3f ? 0 : d->tangent;
    vec3 n = {dotf(d->axis[0], normal) * across, dotf(d->axis[1], normal) * across, dotf(d->axis[2], normal)};
    vf sum = vf_splat(0);
    for (size_t i = 0; i < d->scratch->pieces.count; i++)
        sum += disc_integrate(d, &d->scratch->pieces.items[i], n);
    float whole = (float)(2 * PI) * d->sine * d->sine * sphere_cosine(vf_splat(n.z), vf_splat(d->sine))[0];
    float share = vf_sum(sum) / whole;
    return share > DISC_TOLERANCE ? minf(share, 1) : 0;
}
