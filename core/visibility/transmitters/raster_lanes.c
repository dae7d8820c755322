/* Transmitters are drawn onto the surface as the light projects them, with multisampling.
 * Each texel has 16 samples for coverage. They are divided among layers, and a layer's share one texture
 * lookup, which is filtered over the part of the texel that they stand for. So there is no noise. As on a
 * GPU, a layer keeps one value for a pack of texels until an edge parts its samples.
 *
 * The projection is homogeneous (Olano and Greer 1997, "Triangle Scan Conversion using 2D Homogeneous
 * Coordinates"), so a transmitter that reaches past the light needs no clipping. Two triangles work out the
 * edge that they share from the same numbers, and a sample on it goes to just one of them. */
#include "core/visibility/transmitters/raster.h"

#include "core/accel/transmitter_bvh.h"
#include "core/visibility/transmitters/paint.h"

#include <float.h>

#define EDGE_SLACK 1e-3f /* texels: far more than floats lose across a tile */

typedef struct {
    dvec3 corner[3];
    box2 shadow;        /* around it, from any point of the light */
    bool touches_light; /* some of it may be inside a light with a size */
    transmitter_paint paint;
    float breadth;                 /* of a footprint in its texture, which changes slowly, */
    int measured_x, measured_band; /* at this pack */
} placed_transmitter;

typedef struct {
    transmitter_scratch *scratch;
    uint32_t instance; /* the last one that was placed, */
    affine placed;     /* and its mesh space in the tile's */
    bool has_drawn;
    int open_count; /* of packs, in all bands and layers */
} raster_walk;

/* Placing ---------------------------------------------------------------------------------------------- */

/* One that reaches past the light may throw its shadow anywhere. */
INLINE box2 bound_shadow(const transmitter_scratch *v, const dvec3 corner[3])
{
    box2 b = BOX2_EMPTY;
    for (int i = 0; i < (v->light.radius > 0 ? v->layer_count : 1); i++)
        for (int k = 0; k < 3; k++) {
            dvec3 at = shadow_of_corner(corner[k], v->layers[i].light, v->light.w);
            if (!(at.z > SCENE_CONTACT)) return BOX2_ALL;
            b = box2_with(b, scale2((dvec2){at.x, at.y}, 1 / at.z));
        }
    return box2_grown(b, EDGE_SLACK);
}

static affine mesh_to_tile(const texel_block *b, const affine *world)
{
    const dvec3 *axis = b->surface.axis;
    return (affine){metres_to_tile(b, in_axes(axis, world->x), 0),
                    metres_to_tile(b, in_axes(axis, world->y), 0),
                    metres_to_tile(b, in_axes(axis, world->z), 0),
                    metres_to_tile(b, in_axes(axis, sub(world->origin, b->surface.origin)), 1)};
}

/* False if it is not in the way: by the rules of contact, or since it is inside the light, or since its
 * shadow misses the lit texels. */
INLINE bool place(raster_walk *r, const bvh_item *leaf, placed_transmitter *out)
{
    const transmitter_scratch *v = r->scratch;
    const scene *s = v->lighting->patches->geometry->scene;
    if (r->instance != leaf->instance)
        r->instance = leaf->instance,
        r->placed = mesh_to_tile(v->block, &s->instances.items[r->instance].world);
    const scene_mesh *mesh = scene_mesh_of(s, leaf->instance);
    for (int k = 0; k < 3; k++)
        out->corner[k] =
            affine_point(&r->placed, widen(mesh->positions[mesh->triangles[leaf->index].vertex[k]]));
    if (maxd(out->corner[0].z, maxd(out->corner[1].z, out->corner[2].z)) <= SCENE_CONTACT) return false;
    box2 b = out->shadow = bound_shadow(v, out->corner);
    if (b.high.x < v->lit.low.x || b.low.x > v->lit.high.x || b.high.y < v->lit.low.y ||
        b.low.y > v->lit.high.y)
        return false;

    out->touches_light = false;
    if (v->light.w == 0) return true;
    dvec3 p[3];
    for (int k = 0; k < 3; k++) p[k] = tile_to_metres(v->block, out->corner[k], 1);
    double from_light = fabs(dot(unit(area_normal(p[0], p[1], p[2])), light_way(&v->light, p[0])));
    out->touches_light = from_light < v->light.radius;
    return from_light >= SCENE_CONTACT &&
           !(light_holds(&v->light, p[0]) && light_holds(&v->light, p[1]) && light_holds(&v->light, p[2]));
}

/* Projecting ------------------------------------------------------------------------------------------- */

/* Each vector is a linear function: dot it with (x, y, 1). */
typedef struct {
    int edge_count; /* a fourth cuts off what is in contact with the surface, or below it */
    vec3 edges[4];  /* positive inside */
    float ties[4];  /* just under 0 for an edge that takes the samples that are on it */
    /* Divided by the last: the weights of the second and third corners, and the height. */
    vec3 second, third, height, sum;
} transmitter_shadow;

INLINE double size_over_tile(dvec3 f) { return fabs(f.x) + fabs(f.y) + fabs(f.z) / TILE_SIZE + DBL_MIN; }

INLINE bool project(const placed_transmitter *t, dvec3 light, double w, transmitter_shadow *out)
{
    const dvec3 *p = t->corner;
    dvec3 corner[3], edges[4], sum = {0, 0, 0}, height = sum;
    for (int k = 0; k < 3; k++) corner[k] = shadow_of_corner(p[k], light, w);
    double side = dot(corner[0], cross(corner[1], corner[2]));
    if (side == 0) return false;
    for (int k = 0; k < 3; k++) {
        edges[k] = scale(cross(corner[(k + 1) % 3], corner[(k + 2) % 3]), side > 0 ? 1 : -1);
        sum = add(sum, edges[k]), height = add(height, scale(edges[k], p[k].z));
    }
    edges[3] = sub(height, scale(sum, SCENE_CONTACT));
    out->edge_count = mind(p[0].z, mind(p[1].z, p[2].z)) > SCENE_CONTACT ? 3 : 4;
    for (int k = 0; k < out->edge_count; k++) {
        vec3 e = out->edges[k] = narrow(scale(edges[k], 1 / size_over_tile(edges[k])));
        out->ties[k] = e.x > 0 || (e.x == 0 && e.y > 0) ? -FLT_MIN : 0;
    }
    double shrink = 1 / size_over_tile(sum);
    out->second = narrow(scale(edges[1], shrink)), out->third = narrow(scale(edges[2], shrink));
    out->height = narrow(scale(height, shrink)), out->sum = narrow(scale(sum, shrink));
    return true;
}

INLINE vf linear_at(vec3 f, float x, vf y) { return f.x * x + (f.y * y + f.z); }

/* Those in which a shadow may touch any texel. */
INLINE column_set columns_under(const transmitter_shadow *s, vf rows)
{
    vf from = vf_splat(0), to = vf_splat(TILE_SIZE - 1);
    for (int k = 0; k < s->edge_count; k++) {
        vec3 e = s->edges[k];
        vf most = e.y * rows + (e.z + maxf(e.x, 0) + maxf(e.y, 0) + EDGE_SLACK);
        if (e.x > 0)
            from = vf_max(from, most / -e.x);
        else if (e.x < 0)
            to = vf_min(to, most / -e.x);
        else
            to = vf_select(most < 0, vf_splat(-1), to);
    }
    vi is_met = from <= to;
    if (!vi_bits(is_met)) return 0;
    int first = TILE_SIZE - 1 - (int)vf_largest(vf_where(is_met, TILE_SIZE - 1 - from))[0],
        last = (int)vf_largest(vf_where(is_met, to))[0];
    return UINT64_MAX << first & UINT64_MAX >> (TILE_SIZE - 1 - last);
}

/* Drawing ---------------------------------------------------------------------------------------------- */

/* Where a layer's rays meet a transmitter's plane. */
typedef struct {
    vf second, third, height, per_sum;
} plane_hits;

/* Of the square that a layer stands for, in one lane. Its part of a light with a size makes that wider. */
static float breadth_at(const transmitter_scratch *v, const placed_transmitter *t,
                        const transmitter_shadow *s, const plane_hits *hits, int lane, const sample_layer *l)
{
    double side = v->layer_count == TEXEL_SAMPLES ? 0.25 : 0.5, step = side * hits->per_sum[lane];
    double second = hits->second[lane], third = hits->third[lane], height = hits->height[lane];
    dvec2 across = {s->second.x - second * s->sum.x, s->third.x - third * s->sum.x},
          down = {s->second.y - second * s->sum.y, s->third.y - third * s->sum.y};
    double breadth = material_breadth(&t->paint.triangle, scale2(across, step), scale2(down, step));
    if (v->light.radius > 0) {
        double lever = height / maxd(l->light.z - height * v->light.w, SCENE_CONTACT);
        breadth *= 1 + sqrt(PI) * light_disc_radius(&v->light) * lever / v->block->surface.texel_size;
    }
    return (float)mind(breadth, BITMAP_MAX_SIDE);
}

static vi is_inside_light(const transmitter_scratch *v, const placed_transmitter *t, const plane_hits *hits)
{
    dvec3 p[3];
    for (int k = 0; k < 3; k++) p[k] = sub(tile_to_metres(v->block, t->corner[k], 1), v->light.centre);
    vf3 at = add_scaled(add_scaled(splat3(narrow(p[0])), splat3(narrow(sub(p[1], p[0]))), hits->second),
                        splat3(narrow(sub(p[2], p[0]))), hits->third);
    return dot3(at, at) < (float)(v->light.radius * v->light.radius);
}

/* `covered` has a mask for each of the layer's samples. */
INLINE void add_to_pack(raster_walk *r, int band, int layer, int x, const vi *covered, bool is_parted,
                        const vf3 *share, vf height, int samples, int channels)
{
    passage *p = r->scratch->passages[band][x] + (size_t)layer * (size_t)samples;
    band_packs *packs = &r->scratch->bands[band];
    column_set own = (column_set)1 << x;
    if (!(packs->drawn[layer] & own)) passage_clear(p, channels), packs->drawn[layer] |= own;
    if (is_parted && !(packs->parted[layer] & own)) {
        for (int i = 1; i < samples; i++) passage_copy(&p[i], p, channels);
        packs->parted[layer] |= own;
    }
    vi is_alive = passage_add(p, channels, covered[0], share, height);
    for (int i = 1; i < samples && packs->parted[layer] & own; i++)
        is_alive |= passage_add(&p[i], channels, covered[i], share, height);
    if (!vi_bits(is_alive & (r->scratch->shares->area[band][x] > 0)))
        packs->open[layer] &= ~own, r->open_count--;
    r->has_drawn = true;
}

/* The last two are constants. */
INLINE void draw_in_layer(raster_walk *r, placed_transmitter *t, const transmitter_shadow *s, int band,
                          int layer, column_set columns, int samples, int channels)
{
    const transmitter_scratch *v = r->scratch;
    float offsets[4][QUADRANT_SAMPLES];
    vec2 centre =
        samples == 1 ? texel_sample(layer) : (vec2){layer & 1 ? 0.75f : 0.25f, layer & 2 ? 0.75f : 0.25f};
    for (int i = 0; i < samples; i++) {
        vec2 at = texel_sample(layer * samples + i);
        for (int k = 0; k < s->edge_count; k++) offsets[k][i] = s->edges[k].x * at.x + s->edges[k].y * at.y;
    }
    vf rows = vf_lane_numbers() + (float)(band * LANES), y = rows + centre.y;
    for (; columns; columns &= columns - 1) {
        int x = __builtin_ctzll(columns);
        vi covered[QUADRANT_SAMPLES], any = vi_splat(0), all = vi_splat(-1);
#pragma GCC unroll 4
        for (int i = 0; i < samples; i++) covered[i] = v->shares->area[band][x] > 0;
        for (int k = 0; k < s->edge_count; k++) {
            vf at_corner = linear_at(s->edges[k], (float)x, rows);
#pragma GCC unroll 4
            for (int i = 0; i < samples; i++) covered[i] &= at_corner + offsets[k][i] > s->ties[k];
        }
#pragma GCC unroll 4
        for (int i = 0; i < samples; i++) any |= covered[i], all &= covered[i];
        if (!vi_bits(any)) continue;

        float at = (float)x + centre.x;
        vf per_sum = 1 / vf_max(linear_at(s->sum, at, y), vf_splat(1e-12f));
        plane_hits hits = {linear_at(s->second, at, y) * per_sum, linear_at(s->third, at, y) * per_sum,
                           linear_at(s->height, at, y) * per_sum, per_sum};
        if (samples == 1 && t->touches_light) covered[0] &= ~is_inside_light(v, t, &hits);
        if (t->paint.kind != PAINT_UNIFORM && (abs(x - t->measured_x) >= LANES || band != t->measured_band)) {
            t->breadth = breadth_at(v, t, s, &hits, __builtin_ctz(vi_bits(any)), &v->layers[layer]);
            t->measured_x = x, t->measured_band = band;
        }
        vf3 share = paint_transmittance(&t->paint, hits.second, hits.third, t->breadth, any);
        if (channels == 1 && !vi_bits(any & (share.x < 1))) continue;
        add_to_pack(r, band, layer, x, covered, vi_bits(any & ~all), &share, hits.height, samples, channels);
    }
}

/* The layers from `first` up to `end` have one point of the light. `under` has an entry for each band. */
INLINE void draw_shadow(raster_walk *r, placed_transmitter *t, const transmitter_shadow *s,
                        const column_set *under, int first, int end, int samples, int channels)
{
    for (int band = 0; band < TILE_BANDS; band++)
        for (int layer = first; under[band] && layer < end; layer++) {
            column_set columns = under[band] & r->scratch->bands[band].open[layer];
            if (columns) draw_in_layer(r, t, s, band, layer, columns, samples, channels);
        }
}

/* From the first transmitter that has a colour, passages need all their channels. */
static void add_channels(transmitter_scratch *v)
{
    int samples = TEXEL_SAMPLES / v->layer_count;
    for (int band = 0; band < TILE_BANDS; band++)
        for (int i = 0; i < TEXEL_SAMPLES; i++)
            for (column_set drawn = v->bands[band].drawn[i / samples]; drawn; drawn &= drawn - 1) {
                passage *p = &v->passages[band][__builtin_ctzll(drawn)][i];
                p->channels[1] = p->channels[2] = p->channels[0];
            }
    v->is_grey = false;
}

/* Sets `under` for each band. False if it has no pack that is open in those layers. */
INLINE bool find_packs(const transmitter_scratch *v, const placed_transmitter *t, const transmitter_shadow *s,
                       int first, int end, column_set under[TILE_BANDS])
{
    int top = (int)maxd(t->shadow.low.y, v->lit.low.y),
        bottom = (int)mind(t->shadow.high.y, v->lit.high.y - 1);
    column_set any = 0;
    for (int band = top / LANES; band <= bottom / LANES; band++) {
        column_set open = 0;
        for (int layer = first; layer < end; layer++) open |= v->bands[band].open[layer];
        if (open) any |= under[band] = open & columns_under(s, vf_lane_numbers() + (float)(band * LANES));
    }
    return any != 0;
}

static void draw_transmitter(raster_walk *r, const bvh_item *leaf)
{
    transmitter_scratch *v = r->scratch;
    placed_transmitter t;
    if (!place(r, leaf, &t)) return;
    bool has_paint = false;
    int step = v->light.radius > 0 ? 1 : v->layer_count;
    for (int first = 0; first < v->layer_count; first += step) {
        transmitter_shadow s;
        column_set under[TILE_BANDS] = {0};
        if (!project(&t, v->layers[first].light, v->light.w, &s) ||
            !find_packs(v, &t, &s, first, first + step, under))
            continue;
        if (!has_paint) {
            t.paint =
                transmitter_paint_of(v->lighting->patches->geometry->scene, leaf->instance, leaf->index);
            t.breadth = 0, t.measured_x = t.measured_band = -1, has_paint = true;
            if (v->is_grey && !paint_is_grey(&t.paint)) add_channels(v);
        }
        RASTER_SPECIALISE(v, draw_shadow, r, &t, &s, under, first, first + step);
    }
}

/* Finding ---------------------------------------------------------------------------------------------- */

INLINE bool shaft_may_reach(const transmitter_shaft *s, const bvh_item *item)
{
    vec3 o = s->origin;
    vf bounds = vf_where(LANE_NUMBERS < 6, vf_load(item)) - (vf){o.x, o.y, o.z, o.x, o.y, o.z, 0, 0};
    vf3 deepest = {vf_permute(bounds, (s->inward.x > 0) & 3), vf_permute(bounds, 1 + ((s->inward.y > 0) & 3)),
                   vf_permute(bounds, 2 + ((s->inward.z > 0) & 3))};
    return !vi_bits(dot3(s->inward, deepest) + s->margin_per_metre * vf_sum(vf_abs(bounds)) < s->offset);
}

/* Until no texel has any light left.
 * NOLINTNEXTLINE(misc-no-recursion): as deep as the BVH */
static void walk_node(raster_walk *r, uint32_t number)
{
    const bvh *t = &r->scratch->lighting->patches->geometry->transmitters;
    const bvh_item *first = t->items.items + t->nodes.items[number].first;
    const transmitter_shaft shaft = r->scratch->shaft;
    unsigned met = 0;
    for (uint32_t i = 0; i < t->nodes.items[number].count; i++)
        met |= (unsigned)shaft_may_reach(&shaft, &first[i]) << i;
    for (; met && r->open_count; met &= met - 1) {
        const bvh_item *item = &first[__builtin_ctz(met)];
        if (item->kind == ITEM_NODE)
            walk_node(r, item->index);
        else
            draw_transmitter(r, item);
    }
}

bool LANES_NAME(transmitters_draw)(transmitter_scratch *v)
{
    raster_walk r = {v, .instance = UINT32_MAX};
    for (int band = 0; band < TILE_BANDS; band++)
        for (int i = 0; i < v->layer_count; i++) r.open_count += __builtin_popcountll(v->bands[band].open[i]);
    walk_node(&r, 0);
    return r.has_drawn;
}
