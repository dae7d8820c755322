/* A detail shadow map is what Bikker calls a mask, with a depth added. It covers only the part of the window
 * that has clusters in it, at a resolution that follows the texels which it shadows.
 *
 * Where beams ended is drawn in too, as backdrop. Shading points that are behind it need no rays. Large
 * surfaces have those shadows in their polygons already, and leave backdrop out of their filters: counted as
 * lit, it would let light through where a cluster's shadow meets a wall's. */
#include "core/visibility/maps/shadow_map_kernel.h"

#include <float.h>

#define PIXEL_TEXELS 0.7   /* a pixel's side, on the surfaces that the map shadows */
#define MOST_MAGNIFIED 3   /* but it is at most this many times finer than the clusters themselves need */
#define MOST_PIXELS 0x1p19 /* in one shadow map */
#define LEVEL_ERROR 0.15   /* pixels: how far a simplified caster may be off */
#define FILTER_REACH 2     /* pixels */

void shadow_map_free(shadow_map *m)
{
    if (!m) return;
    depth_map_free(&m->map);
    free(m->front);
    free(m);
}

size_t shadow_map_bytes(const shadow_map *m) { return m ? m->map.inverse_depth.capacity * sizeof(float) : 0; }

bool project_box(const start_beam *beam, const affine *placed, const box *b, projected_bounds *out)
{
    dvec3 half = scale(sub(box_high(b), box_low(b)), 0.5),
          centre = affine_point(placed, add(box_low(b), half));
    affine reach = {magnitudes(placed->x), magnitudes(placed->y), magnitudes(placed->z), {0, 0, 0}};
    half = affine_vector(&reach, half);
    dvec3 low = sub(centre, half), high = add(centre, half);
    if (!(high.z > 0)) return false;
    low.z = maxd(low.z, SCENE_CONTACT / 4);
    if (!beam->parallel) {
        low.x /= low.x < 0 ? low.z : high.z, low.y /= low.y < 0 ? low.z : high.z;
        high.x /= high.x > 0 ? low.z : high.z, high.y /= high.y > 0 ? low.z : high.z;
    }
    box2 w = window_bounds(beam);
    *out = (projected_bounds){
        {{maxd(low.x, w.low.x), maxd(low.y, w.low.y)}, {mind(high.x, w.high.x), mind(high.y, w.high.y)}},
        low.z,
        (low.z + high.z) / 2};
    return out->rect.low.x <= out->rect.high.x && out->rect.low.y <= out->rect.high.y;
}

bool project_cluster(const start_beam *beam, const beam_scene *w, placed_cluster p, projected_bounds *out)
{
    affine placed = beam_placement(beam, &w->scene->instances.items[p.instance].world);
    return project_box(beam, &placed, &cluster_of(w, p)->bounds, out);
}

pixel_rect shadow_map_pixels_near(const shadow_map *m, box2 rect)
{
    const depth_map *map = &m->map;
    dvec2 low = sub2(rect.low, map->corner), high = sub2(rect.high, map->corner);
    return (pixel_rect){(int)clampd(low.x * map->scale.x - FILTER_REACH, 0, map->width - 1),
                        (int)clampd(low.y * map->scale.y - FILTER_REACH, 0, map->height - 1),
                        (int)clampd(high.x * map->scale.x + FILTER_REACH, 0, map->width - 1),
                        (int)clampd(high.y * map->scale.y + FILTER_REACH, 0, map->height - 1)};
}

/* How far a cluster's caster may be from its true surface, in mesh space. */
static double shadow_map_leeway(const shadow_map *m, const scene_instance *placed,
                                const projected_bounds *seen)
{
    double pixel = shadow_map_pixel(m) * (m->map.beam.parallel ? 1 : seen->nearest);
    return LEVEL_ERROR * pixel / affine_stretch(&placed->world);
}

bool shadow_map_draw_cluster(shadow_map *m, const detail_set *d, placed_cluster p,
                             const projected_bounds *seen, outliner *o, isa_path isa)
{
    const scene_instance *placed = &d->patches->geometry->scene->instances.items[p.instance];
    if (placed->casts_no_shadow || cluster_of(d->patches->geometry, p)->see_through) return true;
    return caster_draw(detail_caster(d, p), shadow_map_leeway(m, placed, seen), &placed->world, o, isa,
                       &m->map);
}

/* Framing ---------------------------------------------------------------------------------------------- */

typedef struct {
    box2 rect;
    double inverse_depth; /* the clusters' mean, by their size in the window */
} framing;

static bool frame_clusters(const beam_scene *w, const start_beam *beam, const lit_set *lit, framing *out)
{
    box2 r = BOX2_EMPTY;
    double area = 0, sum = 0;
    for (size_t i = 0; i < lit->cluster_count; i++) {
        projected_bounds g;
        if (!project_cluster(beam, w, lit->clusters[i], &g)) continue;
        r = box2_union(r, g.rect);
        double weight = box2_area(g.rect) + 1e-12; /* a flat cluster may be seen edge on */
        area += weight, sum += weight / g.middle;
    }
    *out = (framing){r, area > 0 ? sum / area : 0};
    return area > 0;
}

static polygon end_polygon(const beam_end *e)
{
    polygon p;
    p.count = e->count;
    for (int k = 0; k < e->count; k++) p.corner[k] = (dvec2){e->x[k], e->y[k]};
    return p;
}

/* The mean over the window, or INFINITY if no beam ended on anything. */
static double backdrop_inverse_depth(const lit_set *lit)
{
    double area = 0, sum = 0;
    for (const beam_end *e = lit->ends.items; e < lit->ends.items + lit->ends.count; e++) {
        polygon p = end_polygon(e);
        dvec2 centre = {0, 0};
        double part = polygon_area(&p, &centre);
        area += part, sum += part * dot(e->inverse_depth, (dvec3){centre.x, centre.y, 1});
    }
    return area > 0 ? sum / area : INFINITY;
}

static double texel_of(const detail_set *d, uint32_t instance)
{
    const scene_patches *r = d->patches;
    return r->atlas->texel_size / r->geometry->scene->instances.items[instance].texel_scale;
}

static double finest_texel(const detail_set *d, const lit_set *lit)
{
    double texel = INFINITY;
    for (size_t i = 0; i < lit->faces.count; i++)
        texel = mind(texel, texel_of(d, lit->faces.items[i].instance));
    for (size_t i = 0; i < lit->cluster_count; i++)
        texel = mind(texel, texel_of(d, lit->clusters[i].instance));
    return texel;
}

static bool begin_shadow_map(shadow_map *m, const start_beam *beam, box2 r, double pixel)
{
    pixel = maxd(pixel, sqrt(box2_area(r) / MOST_PIXELS));
    box2 w = window_bounds(beam);
    double margin = FILTER_REACH * pixel;
    r.low = (dvec2){maxd(r.low.x - margin, w.low.x), maxd(r.low.y - margin, w.low.y)};
    r.high = (dvec2){mind(r.high.x + margin, w.high.x), mind(r.high.y + margin, w.high.y)};
    if (!depth_map_begin(&m->map, beam, r, pixel, 1)) return false;

    /* A texel that the window's edge crosses may have its centre outside, and takes the edge's value. */
    m->low = (vec2){r.low.x > w.low.x ? 1 : -INFINITY, r.low.y > w.low.y ? 1 : -INFINITY};
    m->high = (vec2){r.high.x < w.high.x ? (float)(m->map.width - 2) : INFINITY,
                     r.high.y < w.high.y ? (float)(m->map.height - 2) : INFINITY};
    return true;
}

/* Drawing ---------------------------------------------------------------------------------------------- */

static bool misses(const depth_map *map, box2 r)
{
    dvec2 low = sub2(r.low, map->corner), high = sub2(r.high, map->corner);
    return high.x < 0 || high.y < 0 || low.x * map->scale.x > map->width ||
           low.y * map->scale.y > map->height;
}

static void draw_backdrop(depth_map *map, const lit_set *lit, isa_path isa)
{
    for (const beam_end *e = lit->ends.items; e < lit->ends.items + lit->ends.count; e++) {
        vec2 corner[COUNT_OF(e->x)];
        for (int k = 0; k < e->count; k++) corner[k] = (vec2){e->x[k], e->y[k]};
        dvec3 inverse_depth = e->inverse_depth;
        if (map->beam.parallel) inverse_depth.z += map->beam.range;
        if (!misses(map, beam_end_bounds(e)))
            depth_map_draw_backdrop(map, isa, corner, e->count, inverse_depth);
    }
}

/* The border may be past the window, where beams have found nothing, so filters must leave it out. It serves
 * the blocks: in low light half a pixel is a long stretch of floor, and a wall whose foot is in the last half
 * must show somewhere. */
static void hide_border(depth_map *map)
{
    for (int y = 0; y < map->height; y++)
        for (int x = 0; x < map->width; x += y == 0 || y == map->height - 1 ? 1 : map->width - 1) {
            float *pixel = &map->inverse_depth.items[(size_t)y * (size_t)map->width + (size_t)x];
            *pixel = depth_as_backdrop(vf_splat(FLT_MAX), depth_has_caster(vf_splat(*pixel)))[0];
        }
}

/* An outline stands for a body only to what is outside it. The lit faces are taken as their whole planes
 * within their bounds, which errs towards drawing the body. */
static bool may_hold_lit_face(const detail_set *d, const lit_set *lit, placed_cluster p)
{
    const beam_scene *w = d->patches->geometry;
    const affine *place = &w->scene->instances.items[p.instance].world;
    dvec3 low, high;
    box_place(&cluster_of(w, p)->bounds, place, &low, &high);
    for (const lit_face *f = lit->faces.items; f != lit->faces.items + lit->faces.count; f++) {
        const affine *other = &w->scene->instances.items[f->instance].world;
        const face_set *set = &beam_mesh_of(w, f->instance)->faces;
        const face *shape = &set->faces.items[f->face];
        dvec3 corner[FACE_CORNERS] = {0}, before = {INFINITY, INFINITY, INFINITY}, after = before;
        for (int k = 0; k < shape->corner_count; k++) {
            corner[k] = affine_point(other, widen(set->corners.items[shape->first_corner + k]));
            before = leastd(before, sub(corner[k], high)), after = leastd(after, sub(low, corner[k]));
        }
        dvec3 apart = mostd(before, after);
        if (maxd(apart.x, maxd(apart.y, apart.z)) > -SCENE_CONTACT) continue;
        dvec3 normal = unit(area_normal(corner[0], corner[1], corner[shape->corner_count - 1]));
        if (caster_crosses_plane(detail_caster(d, p), place, corner[0], normal)) return true;
    }
    return false;
}

static bool draw_clusters(shadow_map *m, const detail_set *d, const lit_set *lit, outliner *o, isa_path isa)
{
    for (const placed_cluster *p = lit->clusters; p < lit->clusters + lit->cluster_count; p++) {
        projected_bounds g;
        if (!project_cluster(&m->map.beam, d->patches->geometry, *p, &g) || misses(&m->map, g.rect)) continue;
        bool as_outline = detail_caster(d, *p)->edge_count && !may_hold_lit_face(d, lit, *p);
        if (!shadow_map_draw_cluster(m, d, *p, &g, as_outline ? o : NULL, isa)) return false;
    }
    return true;
}

static bool add_blocks(shadow_map *m, isa_path isa)
{
    m->block_columns = (m->map.width - 1) / SHADOW_MAP_BLOCK + 1;
    size_t count = (size_t)m->block_columns * (size_t)((m->map.height - 1) / SHADOW_MAP_BLOCK + 1);
    m->front = allocate(float, 2 * count);
    if (!m->front) return false;
    m->back = m->front + count;
    ISA_CHOOSE(isa, shadow_map_find_blocks)(m);
    return true;
}

bool shadow_map_from_trace(const detail_set *d, const start_beam *beam, const lit_set *lit, outliner *o,
                           isa_path isa, shadow_map **out)
{
    framing f;
    *out = NULL;
    if (!frame_clusters(d->patches->geometry, beam, lit, &f)) return true;
    double pixel = PIXEL_TEXELS * finest_texel(d, lit);
    if (!beam->parallel)
        pixel *= clampd(backdrop_inverse_depth(lit), f.inverse_depth / MOST_MAGNIFIED, f.inverse_depth);

    shadow_map *m = *out = allocate(shadow_map, 1);
    if (!m) return false;
    bool ok =
        begin_shadow_map(m, beam, f.rect, pixel) && draw_clusters(m, d, lit, o, isa) && add_blocks(m, isa);
    if (ok) draw_backdrop(&m->map, lit, isa), hide_border(&m->map);
    array_free(&m->map.projected);
    return ok;
}
