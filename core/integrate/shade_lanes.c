/* A receiver gains the area of it that sees a light, times the light's irradiance there. */
#include "core/integrate/shade.h"
#include "core/lights/evaluate.h"

/* Light at one point of a texel stands for all of it from this many texels away, where that is within about
 * 1% of the mean. Nearer texels are integrated. */
#define NEAR_TEXELS 5

/* The value at a part's centroid stands for all of it once it is this small against the light's distance. The
 * error is then at most three eighths of this number squared. */
#define SMALL_ENOUGH 0.1
#define MAX_HALVINGS 48 /* more than any texel needs to get down to SCENE_CONTACT */

/* In texels. A panel's light has a bound, so parts need get no smaller as it comes nearer than this. */
#define PANEL_GAP 1.3

/* Near a light ----------------------------------------------------------------------------------------- */

/* Parts of a texel are evaluated eight at a time, about the light's centre. */
typedef struct {
    const surface *surface;
    const light_source *light; /* in its frame */
    double breadth, least_gap;
    light_kernel kernel;
    int count;
    vf3 at, normals;
    vf areas;
    double sum, area;
} texel_integral;

static void flush_parts(texel_integral *t)
{
    vf irradiance = light_evaluate(&t->kernel, t->at, &t->normals).irradiance;
    t->sum += vf_sum(vf_where(LANE_NUMBERS < t->count, irradiance * t->areas));
    t->count = 0;
}

/* The polygon is in the patch's texels.
 * NOLINTNEXTLINE(misc-no-recursion): MAX_HALVINGS deep */
static void integrate_polygon(texel_integral *t, const polygon *p, int halvings)
{
    const surface *s = t->surface;
    dvec2 centroid = {0, 0};
    double area = fabs(polygon_area(p, &centroid));
    if (area == 0) return;
    box2 bounds = polygon_bounds(p);
    double width = box2_size(bounds).x * length(s->position.x),
           height = box2_size(bounds).y * length(s->position.y);
    dvec3 at = field_at(&s->position, centroid);

    if (maxd(width, height) <= SMALL_ENOUGH * t->breadth * maxd(light_gap(t->light, at), t->least_gap) ||
        halvings == MAX_HALVINGS) {
        vf3_set_lane(&t->at, t->count, narrow(sub(at, t->light->position)));
        vf3_set_lane(&t->normals, t->count, narrow(unit(field_at(&s->normal, centroid))));
        t->areas[t->count++] = (float)area, t->area += area;
        if (t->count == LANES) flush_parts(t);
        return;
    }
    for (int side = -1; side <= 1; side += 2) {
        dvec2 inward = width > height ? (dvec2){side, 0} : (dvec2){0, side};
        polygon half = *p;
        polygon_clip(&half, inward, dot2(inward, add2(bounds.low, bounds.high)) / 2);
        integrate_polygon(t, &half, halvings + 1);
    }
}

/* Over the part of a texel that the light's polygons cover, or if it has none, that the patch does. */
static float mean_irradiance(const light_query *q, const texel_block *b, int x, int y)
{
    light_source centred = q->local;
    centred.position = (dvec3){0, 0, 0};
    double least_gap = light_is_panel(q->light) ? PANEL_GAP * b->surface.texel_size : q->light->radius;
    texel_integral t = {&b->surface, &q->local, light_breadth(q->light), least_gap,
                        .kernel = light_kernel_for(&centred, 0)};
    if (q->bins.first == q->bins.end || q->bins.first->bin->kind != BIN_POLYGONS) {
        polygon part = block_texel_part(b, x, y);
        integrate_polygon(&t, &part, 0);
    }
    for (const bin_ref *ref = q->bins.first; ref != q->bins.end; ref++)
        for (uint32_t i = 0; i < ref->bin->count; i++) {
            polygon part;
            polygon_list_get(&ref->set->polygons, ref->bin->first + i, &part);
            polygon_clip_to_texel(&part, block_texel(b, x, y));
            integrate_polygon(&t, &part, 0);
        }
    flush_parts(&t);
    return t.area > 0 ? (float)(t.sum / t.area) : 0;
}

/* Rows ------------------------------------------------------------------------------------------------- */

typedef struct {
    const light_query *query;
    receiver_set receivers;
    const light_shares *shares;
    shading_target to;
    affinef to_world; /* from the receivers' axes */
    light_kernel kernel;
    float near_squared; /* 0 if no receiver is near */
} shading;

INLINE vf brightness3(vf3 color) { return (color.x + color.y + color.z) * (1.0f / 3); }

/* A light that is below the horizon adds none. */
INLINE void add_direction(vf3 *sum, const affinef *to_world, const incident_light *in, vf weight)
{
    film_add(sum, transform_vectors(to_world, in->direction),
             vf_where(in->irradiance > 0, in->head_on * weight));
}

/* Any receivers, under any light. */
static void shade_generally(const shading *s)
{
    const texel_block *b = s->receivers.texels;
    const point_block *points = s->receivers.points;
    for (int row = 0; row < TILE_BANDS; row++)
        for (int x = s->shares->spans[row].from; x < s->shares->spans[row].to; x++) {
            vf area = s->shares->area[row][x];
            if (!vi_bits(area > 0)) continue;
            const sample *flat = b ? block_sample(b, row, x) : &points->samples[x];
            vf3 at = {flat->x, flat->y, b ? vf_splat(0) : points->heights[x]};
            const vf3 *normals = !b ? &points->normals[x] : b->normals ? block_normal(b, row, x) : NULL;
            incident_light in = light_evaluate(&s->kernel, at, normals);
            vf3 tint = s->shares->is_tinted ? s->shares->tint[row][x] : splat3((vec3){1, 1, 1});
            if (s->to.kind == SHADE_VISIBILITY) {
                vf passed = brightness3(tint);
                film_add(&s->to.sums[row][x], (vf3){passed, passed, passed}, vf_where(in.head_on > 0, area));
                continue;
            }
            vf irradiance = in.irradiance;

            for (unsigned near = vi_bits((area > 0) & (light_gap_squared(&s->kernel, at) < s->near_squared));
                 b && near; near &= near - 1)
                irradiance[__builtin_ctz(near)] =
                    mean_irradiance(s->query, b, x, row * LANES + __builtin_ctz(near));
            vf3 color = product3(light_color_at(&s->kernel, at), tint);
            film_add(&s->to.sums[row][x], color, irradiance * area);
            if (s->to.kind != SHADE_LUX_AND_DIRECTION) continue;
            vf gain = irradiance / in.irradiance; /* of a near texel */
            add_direction(&s->to.directions[row][x], &s->to_world, &in, gain * area * brightness3(color));
        }
}

/* The same for untinted texels that are not near the light, as nearly all are. The last three are constants.
 */
INLINE void shade_texels(const shading *s, bool smooth, bool has_direction, light_variant variant)
{
    const texel_block *b = s->receivers.texels;
    const light_kernel kernel = s->kernel;
    vf3 color = splat3(narrow(s->query->light->color));
    const affinef to_world = s->to_world;
    const sample *samples = b->samples;
    const vf3 *normals = b->normals;
    for (int band = b->top / LANES; band * LANES < b->bottom; band++) {
        int first_sample = b->first_sample[band], first_normal = b->first_normal[band];
        const vf *area = s->shares->area[band];
        vf3 *sums = s->to.sums[band];
        for (int x = s->shares->spans[band].from, end = s->shares->spans[band].to; x < end; x++) {
            vf3 at = {samples[first_sample + x].x, samples[first_sample + x].y, vf_splat(0)};
            incident_light in =
                light_evaluate_as(&kernel, variant, at, smooth ? &normals[first_normal + x] : NULL);
            film_add(&sums[x], color, in.irradiance * area[x]);
            if (has_direction)
                add_direction(&s->to.directions[band][x], &to_world, &in, area[x] * brightness3(color));
        }
    }
}

INLINE void shade_texels_into(const shading *s, bool has_direction)
{
    if (s->receivers.texels->normals)
        LIGHT_SPECIALISE(&s->kernel, shade_texels, s, true, has_direction);
    else
        LIGHT_SPECIALISE(&s->kernel, shade_texels, s, false, has_direction);
}

/* Whether any of a block may be within a distance of a lamp in its frame. */
INLINE bool block_is_near(const texel_block *b, const light_source *l, double distance)
{
    if (!(fabs(l->position.z) < distance + l->radius)) return false;
    dvec2 middle = {(b->left + b->right) / 2.0 - b->shift.x, (b->top + b->bottom) / 2.0 - b->shift.y};
    double radius = (b->right - b->left + b->bottom - b->top) / 2.0 * b->surface.texel_size;
    return light_gap(l, field_at(&b->surface.position, middle)) < distance + radius;
}

void LANES_NAME(shade_receivers)(const light_query *q, receiver_set r, const light_shares *shares,
                                 shading_target to)
{
    const texel_block *b = r.texels;
    double texel = b ? b->surface.texel_size : 0, near = NEAR_TEXELS * texel / light_breadth(q->light);
    bool is_near = b && light_bound(&q->local).w > 0 && block_is_near(b, &q->local, near);
    shading s = {q,
                 r,
                 shares,
                 to,
                 {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}, {0, 0, 0}},
                 light_kernel_for(&q->local, texel),
                 is_near ? (float)(near * near) : 0};
    if (b && to.kind == SHADE_LUX_AND_DIRECTION) {
        affine frame = surface_frame(&b->surface);
        s.to_world = narrow_affine(&frame);
    }
    if (!b || is_near || shares->is_tinted || s.kernel.cookie || to.kind == SHADE_VISIBILITY)
        shade_generally(&s);
    else if (to.kind == SHADE_LUX)
        shade_texels_into(&s, false);
    else
        shade_texels_into(&s, true);
}
