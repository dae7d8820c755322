#include "core/lights/evaluate.h"
#include "core/tools/render/live_kernel.h"
#include "core/visibility/maps/depth_filter.h"

#define HARD_SIGMA 0.9f    /* pixels: enough to hide the steps of a map */
#define HARD_APRON 2       /* and about twice that */
#define LIFT 0.8f          /* map pixels off its surface at which a point is looked up */
#define SAME_SURFACE 0.01f /* a neighbour may be this share of the depth off a pixel's plane */
#define WINDOW_SLACK 1e-5f /* rounding must not drop a pixel between two beams */
#define WIDEST_SCAN 4096   /* map pixels, beyond which it is faster to look up a cell's own */
#define SUN_SEARCH 3.0f    /* metres: the gap between blocker and receiver that a sun's search allows for */

INLINE void store(float *to, vf a) { *(vf *)to = a; }

INLINE vf3 load3(float *const planes[3], ptrdiff_t at)
{
    return (vf3){vf_load(planes[0] + at), vf_load(planes[1] + at), vf_load(planes[2] + at)};
}

/* Eight pixels of a row, from (x, y) in the tile. */
typedef struct {
    ptrdiff_t index;
    vf inverse_depth;
    vf3 at, face;
} pixels;

INLINE pixels pixels_at(const live_tile *t, int x, int y)
{
    const live_buffer *b = t->buffer;
    x += t->x, y += t->y;
    pixels p = {.index = y * b->stride + x};
    p.inverse_depth = vf_load(b->inverse_depth + p.index);
    p.face = load3(b->face, p.index);
    vf depth = vf_load(b->depth + p.index);
    p.at = (vf3){((vf_lane_numbers() + (float)x) * (float)b->rays.x.x + (float)b->rays.z.x) * depth,
                 (float)(y * b->rays.y.y + b->rays.z.y) * depth, depth};
    return p;
}

/* A light, along the camera's axes. */
typedef struct {
    light_kernel kernel;
    vf3 position; /* homogeneous: see light_bounds */
    float w, size;
    int beam_count;
    struct beam_floats {
        const depth_map *map;
        vf3 x, y, z, origin;
        float left, right, top, bottom, pixel;
    } beams[LAMP_BEAMS];
} view_light;

INLINE vf3 toward(const view_light *l, vf3 at) { return add_scaled(l->position, at, vf_splat(-l->w)); }

/* Looks up ---------------------------------------------------------------------------------------------- */

/* Half the width of the penumbra at each receiver, in metres, from the mean of the blockers around it. */
INLINE vf penumbra(const view_light *l, const depth_map *m, const depth_probe *p)
{
    static const vec2 taps[] = {{0, 0},       {0.3f, 0.1f},  {-0.1f, 0.3f},  {-0.3f, -0.1f}, {0.1f, -0.3f},
                                {0.5f, 0.5f}, {-0.5f, 0.5f}, {-0.5f, -0.5f}, {0.5f, -0.5f},  {1.3f, 0},
                                {0, 1.3f},    {-1.3f, 0},    {0, -1.3f}};
    vf radius = (m->beam.parallel ? vf_splat(SUN_SEARCH) : p->inverse_depth) * (l->size * (float)m->scale.x);
    vf gaps = vf_splat(0), count = gaps;
    for (const vec2 *tap = taps; tap < taps + COUNT_OF(taps); tap++) {
        vi x = __builtin_convertvector(
            vf_min(vf_max(p->x + radius * tap->x + 0.5f, vf_splat(0)), vf_splat((float)(m->width - 1))), vi);
        vi y = __builtin_convertvector(
            vf_min(vf_max(p->y + radius * tap->y + 0.5f, vf_splat(0)), vf_splat((float)(m->height - 1))), vi);
        vf rise = (__builtin_convertvector(x, vf) - p->x) * p->slope_x +
                  (__builtin_convertvector(y, vf) - p->y) * p->slope_y;
        vf gap = vf_gather(m->inverse_depth.items, y * m->width + x) - p->inverse_depth;
        vi blocks = gap > vf_max(rise, vf_splat(0));
        gaps += vf_where(blocks, gap), count += vf_where(blocks, vf_splat(1));
    }
    vf gap = gaps / vf_max(count, vf_splat(1));
    return l->size * (m->beam.parallel ? gap : gap / p->inverse_depth);
}

INLINE vf3 turn(const struct beam_floats *b, vf3 from, vf3 v)
{
    return add_scaled(add_scaled(add_scaled(from, b->x, v.x), b->y, v.y), b->z, v.z);
}

INLINE vi within(const view_light *l, const struct beam_floats *b, vf3 at)
{
    vf w = l->w == 0 ? vf_splat(1) : at.z;
    return (at.x >= b->left * w) & (at.x <= b->right * w) & (at.y >= b->top * w) & (at.y <= b->bottom * w);
}

/* `at` is along the beam's axes, and `face` along the camera's. */
INLINE depth_probe probe_lifted(const view_light *l, const struct beam_floats *b, vf3 at, vf3 face)
{
    vf lift = (l->w == 0 ? vf_splat(1) : at.z) * (LIFT * b->pixel) + (float)SCENE_CONTACT;
    face = turn(b, (vf3){0}, face);
    return depth_probe_at(b->map, add_scaled(at, face, lift), face);
}

INLINE vf look_up(const view_light *l, const pixels *p, vf *half_width)
{
    vi present = p->inverse_depth > 0, pending = present & (dot3(p->face, toward(l, p->at)) > 0);
    vf lit = vf_where(pending | ~present, vf_splat(-1));
    for (const struct beam_floats *b = l->beams; vi_bits(pending) && b < l->beams + l->beam_count; b++) {
        vf3 at = turn(b, b->origin, p->at);
        vi inside = pending & within(l, b, at);
        if (!vi_bits(inside)) continue;

        depth_probe probe = probe_lifted(l, b, at, p->face);
        lit = vf_select(inside, depth_filter(b->map, &probe, 2).lit, lit);
        if (l->size > 0) *half_width = vf_select(inside, penumbra(l, b->map, &probe), *half_width);
        pending &= ~inside;
    }
    return lit;
}

typedef struct {
    bool light, dark;
} mixture;

#define DARK ((mixture){false, true})
#define UNDECIDED ((mixture){true, true})

/* Compares the first probe's plane with all of the map's pixels that the probes span. */
INLINE mixture scan_map(const depth_map *m, const depth_probe *p)
{
    if (vi_bits(~(vf_abs(p->x) + vf_abs(p->y) < 1e6f))) return UNDECIDED; /* at the light itself */
    int left = maxi((int)-vf_largest(-p->x)[0], 0), right = mini((int)vf_largest(p->x)[0] + 1, m->width - 1);
    int top = maxi((int)-vf_largest(-p->y)[0], 0), bottom = mini((int)vf_largest(p->y)[0] + 1, m->height - 1);
    if (left > right || top > bottom || (right - left) * (bottom - top) > WIDEST_SCAN) return UNDECIDED;
    vi light = vi_splat(0), dark = light;
    for (int x = left; x <= right; x += LANES) {
        vi wanted = LANE_NUMBERS <= right - x;
        vf plane = p->inverse_depth[0] + (vf_lane_numbers() + ((float)x - p->x[0])) * p->slope_x[0];
        for (int y = top; y <= bottom; y++) {
            vi hidden = vf_load(m->inverse_depth.items + (ptrdiff_t)y * m->width + x) >
                        plane + ((float)y - p->y[0]) * p->slope_y[0];
            light |= wanted & ~hidden, dark |= wanted & hidden;
        }
    }
    return (mixture){vi_bits(light) != 0, vi_bits(dark) != 0};
}

/* Most cells are wholly lit or wholly dark, and the map under their corners shows that at a fraction of the
 * cost of looking up each pixel. A cell that is not flat has eight corners, and can only be found dark. */
static mixture judge_cell(const live_tile *t, const view_light *l)
{
    const cell_shape *cell = t->cells;
    const live_buffer *buffer = t->buffer;
    if (cell->most == 0) return DARK;
    const float side = LIVE_CELL - 1 + 2 * HARD_APRON;
    vf x = (vf){0, 1, 0, 1, 0, 1, 0, 1} * side + (float)(t->x - HARD_APRON);
    vf y = (vf){0, 0, 1, 1, 0, 0, 1, 1} * side + (float)(t->y - HARD_APRON);
    vf inverse_depth = vf_select(LANE_NUMBERS < 4, vf_splat(cell->least), vf_splat(cell->most));
    if (cell->flat)
        inverse_depth = x * (float)cell->flat->inverse_depth.x + y * (float)cell->flat->inverse_depth.y +
                        (float)cell->flat->inverse_depth.z;
    if (vi_bits(inverse_depth <= 0)) return UNDECIDED;
    vf depth = 1 / inverse_depth;
    vf3 corners = {(x * (float)buffer->rays.x.x + (float)buffer->rays.z.x) * depth,
                   (y * (float)buffer->rays.y.y + (float)buffer->rays.z.y) * depth, depth};
    vf3 face = cell->flat ? load3(buffer->face, t->y * buffer->stride + t->x) : (vf3){0};
    if (cell->flat && !vi_bits(dot3(face, toward(l, corners)) > 0)) return DARK;

    for (const struct beam_floats *b = l->beams; b < l->beams + l->beam_count; b++) {
        vf3 at = turn(b, b->origin, corners);
        if (vi_bits(~within(l, b, at))) continue;
        depth_probe probe = probe_lifted(l, b, at, face); /* with no face, it has no lift and no slope */
        if (!cell->flat) probe.inverse_depth = vf_largest(probe.inverse_depth) * (1 + SAME_SURFACE);
        mixture found = scan_map(b->map, &probe);
        return cell->flat || !found.light ? found : UNDECIDED;
    }
    return UNDECIDED;
}

static mixture fill_buffer(const live_tile *t, const view_light *l, int apron)
{
    int side = (apron + LANES / 2 - 1) / (LANES / 2) * (LANES / 2); /* so that rows are whole vectors */
    float pixels_per_radian = (float)(1 / t->buffer->rays.x.x);
    vi light = vi_splat(0), dark = light;
    for (int y = -apron; y < t->height + apron; y++)
        for (int x = -side; x < t->width + side; x += LANES) {
            pixels p = pixels_at(t, x, y);
            vf half_width = vf_splat(0), lit = look_up(l, &p, &half_width);
            light |= lit > 0, dark |= (lit >= 0) & (lit < 0.999f);
            store(&t->scratch->lit[y + LIVE_APRON][x + LIVE_APRON], lit);
            /* A disc's profile has a deviation of half its radius. */
            vf sigma = half_width * p.inverse_depth * (0.5f * pixels_per_radian);
            store(&t->scratch->sigma[y + LIVE_APRON][x + LIVE_APRON],
                  vf_min(vf_max(sigma, vf_splat(HARD_SIGMA)), vf_splat((float)apron / 2)));
        }
    return (mixture){vi_bits(light) != 0, vi_bits(dark) != 0};
}

/* Blurs ------------------------------------------------------------------------------------------------- */

/* One pass of a Gaussian, along rows or down columns, over the neighbours that lie in each pixel's plane. */
INLINE vf blur(const live_tile *t, const pixels *p, const float *from, vf sigma, bool down, int apron)
{
    const live_buffer *b = t->buffer;
    ptrdiff_t step = down ? (ptrdiff_t)COUNT_OF(t->scratch->lit[0]) : 1, screen_step = down ? b->stride : 1;
    vi varies = vi_splat(apron > HARD_APRON ? -1 : 0);
    for (int k = -HARD_APRON; k <= HARD_APRON; k++)
        varies |= vf_abs(vf_load(from + k * step) - vf_load(from)) > 1e-3f;
    if (!vi_bits(varies)) return vf_load(from);

    vf slope =
        (down ? p->face.y * (float)b->rays.y.y : p->face.x * (float)b->rays.x.x) / dot3(p->face, p->at);
    vf ratio = 1 - 1 / (16 * sigma * sigma); /* its eighth power is about exp(-1 / (2 sigma^2)) */
    ratio *= ratio, ratio *= ratio, ratio *= ratio;

    vf centre = vf_load(from), sum = centre, total = vf_splat(1), weight = total, factor = ratio;
    for (int k = 1; k <= apron; k++, factor *= ratio * ratio) {
        weight = vf_where(weight > 0.05f, weight * factor);
        if (!vi_bits(weight > 0)) break;
        factor = vf_where(weight > 0, factor);
        for (int way = -k; way <= k; way += 2 * k) {
            vf lit = vf_load(from + way * step),
               inverse_depth = vf_load(b->inverse_depth + p->index + way * screen_step);
            vi counts = (lit >= 0) & (vf_abs(inverse_depth - p->inverse_depth - slope * (float)way) <
                                      SAME_SURFACE * p->inverse_depth);
            sum += vf_where(counts, weight * lit), total += vf_where(counts, weight);
        }
    }
    return vf_select(centre >= 0, sum / total, centre);
}

static void blur_rows(const live_tile *t, int apron)
{
    live_scratch *s = t->scratch;
    for (int y = LIVE_APRON - apron; y < LIVE_APRON + t->height + apron; y++)
        for (int x = LIVE_APRON; x < LIVE_APRON + t->width; x += LANES) {
            pixels p = pixels_at(t, x - LIVE_APRON, y - LIVE_APRON);
            store(&s->across[y][x], blur(t, &p, &s->lit[y][x], vf_load(&s->sigma[y][x]), false, apron));
        }
}

/* Lights ------------------------------------------------------------------------------------------------ */

static void aim(view_light *out, const live_tile *t, const camera *c, const shadow_light *source)
{
    light_source l = light_in_frame(source->light, c->eye, c->axis);
    light_bounds bounds = light_bound(&l);
    out->kernel = light_kernel_for(&l, 0);
    out->position = splat3(narrow(bounds.centre));
    out->w = (float)bounds.w;
    /* The blur is round, so a panel's is that of a disc of about its area. */
    out->size = (float)(light_is_panel(&l) ? sqrt(l.extent.x * l.extent.y) : bounds.radius);
    out->beam_count = 0;
    for (const shadow_beam *b = source->beams; b < source->beams + source->beam_count; b++) {
        const affine *m = &b->from_camera;
        if (!shadow_beam_meets(b, m, t->bounds)) continue;
        out->beams[out->beam_count++] = (struct beam_floats){&b->map,
                                                             splat3(narrow(m->x)),
                                                             splat3(narrow(m->y)),
                                                             splat3(narrow(m->z)),
                                                             splat3(narrow(m->origin)),
                                                             (float)b->window.low.x - WINDOW_SLACK,
                                                             (float)b->window.high.x + WINDOW_SLACK,
                                                             (float)b->window.low.y - WINDOW_SLACK,
                                                             (float)b->window.high.y + WINDOW_SLACK,
                                                             (float)(1 / b->map.scale.x)};
    }
}

static void light_part(const live_tile *t, const view_light *l, mixture expected)
{
    int apron = l->size > 0 ? LIVE_APRON : HARD_APRON;
    mixture found = expected.light && expected.dark ? fill_buffer(t, l, apron) : expected;
    if (!found.light) return;
    if (found.dark) blur_rows(t, apron);

    const live_scratch *s = t->scratch;
    float *const *lux = t->buffer->lux;
    for (int y = LIVE_APRON; y < LIVE_APRON + t->height; y++)
        for (int x = LIVE_APRON; x < LIVE_APRON + t->width; x += LANES) {
            pixels p = pixels_at(t, x - LIVE_APRON, y - LIVE_APRON);
            vf3 normal = load3(t->buffer->normal, p.index);
            vf amount = light_evaluate(&l->kernel, p.at, &normal).irradiance;
            vf3 color = light_color_at(&l->kernel, p.at);
            if (expected.dark) {
                vf lit = found.dark ? blur(t, &p, &s->across[y][x], vf_load(&s->sigma[y][x]), true, apron)
                                    : vf_load(&s->lit[y][x]);
                amount = vf_where(lit > 0, lit * amount);
            }
            store(lux[0] + p.index, vf_load(lux[0] + p.index) + amount * color.x);
            store(lux[1] + p.index, vf_load(lux[1] + p.index) + amount * color.y);
            store(lux[2] + p.index, vf_load(lux[2] + p.index) + amount * color.z);
        }
}

void LANES_NAME(live_light_tile)(const live_tile *t, const camera *c, const shadow_light *source)
{
    view_light l;
    aim(&l, t, c, source);
    if (l.beam_count == 0) return;
    if (l.size > 0) light_part(t, &l, UNDECIDED);
    for (int i = 0; l.size == 0 && i < LIVE_CELLS; i++) {
        live_tile cell = live_cell(t, i);
        light_part(&cell, &l, judge_cell(&cell, &l));
    }
}
