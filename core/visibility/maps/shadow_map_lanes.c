#include "core/visibility/maps/depth_filter.h"
#include "core/visibility/maps/shadow_map_kernel.h"
#include "core/visibility/maps/texel_rays.h"

#include <string.h>

/* How far a receiver is lifted off its surface in a map that holds it too, in pixels. That clears a hollow's
 * rise between a point and the pixels around it. */
#define LIFT 0.8f

/* In pixels: how far from a point its filter may read, lift included. */
#define BILINEAR_REACH 1.5f
#define GAUSSIAN_REACH 3.0f

#define WHOLLY_LIT 0.999f /* but for rounding */

#define CULL_DEPTH 1.5f /* pixels: a point that is less deep in shadow than this is left to its ray */

/* Neighbouring start beams share the shading points that are this near to their edge, as a share of the
 * window, so that rounding lights none twice or never. */
#define SHARED_EDGE 1e-3f

bool LANES_NAME(shadow_map_shows)(const shadow_map *m, pixel_rect r, float inverse_depth)
{
    for (int y = r.top; y <= r.bottom; y++)
        for (int x = r.left; x <= r.right; x += LANES) {
            vf found;
            memcpy(&found, m->map.inverse_depth.items + (size_t)y * (size_t)m->map.width + x, sizeof found);
            if (vi_bits((found <= inverse_depth) & (LANE_NUMBERS <= r.right - x))) return true;
        }
    return false;
}

/* Gives each of a line of blocks the most of its own value and its two neighbours', or the least. */
INLINE void spread(float *block, int count, size_t stride, bool most)
{
    float before = *block;
    for (int i = 0; i < count; i++, block += stride) {
        float own = *block, after = i + 1 < count ? block[stride] : own;
        *block = most ? maxf(own, maxf(before, after)) : minf(own, minf(before, after));
        before = own;
    }
}

void LANES_NAME(shadow_map_find_blocks)(shadow_map *m)
{
    const depth_map *map = &m->map;
    int rows = (map->height - 1) / SHADOW_MAP_BLOCK + 1;
    size_t columns = (size_t)m->block_columns, block = 0;
    for (int top = 0; top < map->height; top += SHADOW_MAP_BLOCK)
        for (int left = 0; left < map->width; left += SHADOW_MAP_BLOCK, block++) {
            vf most = vf_splat(0), least = vf_splat(INFINITY), found;
            for (int y = top; y < mini(top + SHADOW_MAP_BLOCK, map->height); y++) {
                memcpy(&found, map->inverse_depth.items + (size_t)y * (size_t)map->width + left,
                       sizeof found);
                most = vf_max(most, found), least = vf_min(least, found);
            }
            float front = 0, back = least[0];
            if (vi_bits(most > 0))
                for (int i = 0; i < mini(LANES, map->width - left); i++)
                    front = maxf(front, most[i]), back = minf(back, least[i]);
            m->front[block] = front, m->back[block] = back;
        }
    for (size_t first = 0; first < block; first += columns) {
        spread(m->front + first, m->block_columns, 1, true);
        spread(m->back + first, m->block_columns, 1, false);
    }
    for (size_t first = 0; first < columns; first++) {
        spread(m->front + first, rows, columns, true);
        spread(m->back + first, rows, columns, false);
    }
}

INLINE vf pixel_at(const shadow_map *m, vf depth)
{
    return (m->map.beam.parallel ? vf_splat(1) : depth) * (float)shadow_map_pixel(m);
}

/* Texels ----------------------------------------------------------------------------------------------- */

/* A surface's frame along the beam's axes, just above the surface. */
typedef struct {
    vf3 origin, x, y, normal;
} plane_in_beam;

INLINE plane_in_beam plane_of(const start_beam *beam, const surface *s)
{
    dvec3 normal = in_axes(beam->axis, s->axis[2]);
    dvec3 origin = add(in_axes(beam->axis, sub(s->origin, beam->origin)), scale(normal, 2 * SCENE_CONTACT));
    return (plane_in_beam){splat3(narrow(origin)), splat3(narrow(in_axes(beam->axis, s->axis[0]))),
                           splat3(narrow(in_axes(beam->axis, s->axis[1]))), splat3(narrow(normal))};
}

INLINE vi block_along(vf pixel, int size)
{
    return __builtin_convertvector(
        vf_min(vf_max(pixel, vf_splat(0)), vf_splat((float)(size - 1))) * (1.0f / SHADOW_MAP_BLOCK), vi);
}

/* Clears the shares that are deep in shadow, and returns those that are near a shadow's edge. A caster's tip
 * may be in front of a point though no pixel of it is, so those that are a little behind count too. */
INLINE vi settle_by_blocks(const shadow_map *m, const depth_probe *p, vf *shares)
{
    vi open =
        (*shares > 0) & (p->x >= m->low.x) & (p->x <= m->high.x) & (p->y >= m->low.y) & (p->y <= m->high.y);
    if (!vi_bits(open)) return open;
    vi block = block_along(p->y, m->map.height) * m->block_columns + block_along(p->x, m->map.width);
    open &= vf_gather(m->front, block) > vf_max(p->inverse_depth + p->least_rise, vf_splat(0));
    if (!vi_bits(open)) return open;
    vi dark = open & (vf_gather(m->back, block) > p->inverse_depth);
    *shares = vf_where(~dark, *shares);
    return open & ~dark;
}

/* -1 where the backdrop hides every pixel, so that the map cannot tell. */
INLINE vf past_clusters(const shadow_map *m, const plane_in_beam *f, vf3 centre, vf side)
{
    vf lit = vf_splat(0), hidden = lit;
    for (const vec2 *offset = subsamples; offset < subsamples + 4; offset++) {
        vf3 at = add_scaled(add_scaled(centre, f->x, side * offset->x), f->y, side * offset->y);
        depth_probe p = depth_probe_at(&m->map, at, f->normal);
        depth_shares shares = depth_filter(&m->map, &p, 2);
        lit += shares.lit, hidden += shares.hidden;
    }
    return vf_select(lit + hidden > 0, lit / vf_max(lit + hidden, vf_splat(1e-20f)), vf_splat(-1));
}

/* Of the lanes to which the filter gives light, those where it may have come through something. */
INLINE unsigned find_doubtful(const map_reader *r, const plane_in_beam *f, const sample *at, vf3 centre,
                              vi lit)
{
    const shadow_map *m = r->map;
    vf3 way = m->map.beam.parallel ? splat3((vec3){0, 0, 1}) : centre;
    vf slant = vf_sqrt(dot3(way, way)) / vf_max(vf_abs(dot3(way, f->normal)), vf_splat(1e-20f));
    vf reach = pixel_at(m, centre.z) * slant * (m->is_whole ? GAUSSIAN_REACH : BILINEAR_REACH);
    float metres = vf_largest(vf_where(lit, reach))[0] + (float)r->block->surface.texel_size / 2;
    unsigned lanes = vi_bits(lit);
    if (!obstacle_is_near(r, lane_position(at, __builtin_ctz(lanes)), metres) &&
        !obstacle_is_near(r, lane_position(at, 31 - __builtin_clz(lanes)), metres))
        return 0;

    depth_probe p = depth_probe_at(&m->map, centre, f->normal);
    vf per_metre = m->map.beam.parallel ? vf_splat(1) : p.inverse_depth * p.inverse_depth;
    vf slack = per_metre * slant * (float)(3 * SCENE_CONTACT) + p.inverse_depth * 4e-6f;
    return lanes & ~vi_bits(depth_shows_clear(&m->map, &p, slack));
}

/* A whole map leaves most texels of a distant light in doubt, so they share rays. Of a run of lanes with
 * nothing between them, those that the filter makes brightest and darkest are tried. If the two agree, the
 * rest do too, and one is enough to confirm a run that is wholly lit. Otherwise each has a ray, and those
 * beside a shadow's edge are left for more. */
static unsigned settle_run(const map_reader *r, const sample *at, int first, int last, float *lit)
{
    int brightest = first, darkest = last;
    for (int lane = first; lane <= last; lane++) {
        if (lit[lane] > lit[brightest]) brightest = lane;
        if (lit[lane] < lit[darkest]) darkest = lane;
    }
    bool seems_lit = lit[darkest] > WHOLLY_LIT;
    bool most = texel_sees_light(r, at, brightest),
         least = darkest == brightest || (most && seems_lit) ? most : texel_sees_light(r, at, darkest);
    unsigned edges = 0;
    for (int lane = first; lane <= last; lane++) {
        lit[lane] = most == least || lane == brightest ? most
                    : lane == darkest                  ? least
                                                       : texel_sees_light(r, at, lane);
        if (lane > first && lit[lane] != lit[lane - 1]) edges |= 3u << (lane - 1);
    }
    return edges;
}

/* Returns the lanes that are still in doubt. */
INLINE unsigned settle_by_runs(const map_reader *r, const sample *at, unsigned parted, unsigned lanes,
                               vf *lit)
{
    float shares[LANES];
    memcpy(shares, lit, sizeof shares);
    unsigned ends = parted | ~(lanes >> 1), left = 0;
    while (lanes) {
        int first = __builtin_ctz(lanes), last = first + __builtin_ctz(ends >> first);
        left |= settle_run(r, at, first, last, shares);
        lanes &= ~1u << last;
    }
    memcpy(lit, shares, sizeof shares);
    return left;
}

void LANES_NAME(shadow_map_dim)(const map_reader *r, const sample *at, int count, vf *shares)
{
    const shadow_map *m = r->map;
    const surface *s = &r->block->surface;
    plane_in_beam f = plane_of(&m->map.beam, s);
    texel_rays rays;
    texel_rays_begin(&rays, r, at, shares);
    for (int i = 0; i < count; i++) {
        vi wanted = shares[i] > 0;
        if (!vi_bits(wanted)) continue;
        vf3 centre = add_scaled(add_scaled(f.origin, f.x, at[i].x), f.y, at[i].y);
        vf lit;
        if (m->is_whole) {
            depth_probe p =
                depth_probe_at(&m->map, add_scaled(centre, f.normal, pixel_at(m, centre.z) * LIFT), f.normal);
            lit = depth_filter(&m->map, &p, 3).lit;
        } else {
            depth_probe p = depth_probe_at(&m->map, centre, f.normal);
            if (!vi_bits(wanted = settle_by_blocks(m, &p, &shares[i]))) continue;
            /* The subsamples of a partly covered texel stay within a strip of its area. */
            lit = past_clusters(m, &f, centre, at[i].area * (float)s->texel_size);
        }

        unsigned lanes = vi_bits(wanted & (lit < 0));
        if (vi_bits(wanted & (lit > 0))) lanes |= find_doubtful(r, &f, &at[i], centre, wanted & (lit > 0));
        bool shares_rays = m->is_whole && r->parted;
        if (lanes && shares_rays)
            lanes = settle_by_runs(r, &at[i], obstacles_in_column(r, &at[i], &r->parted[i]), lanes, &lit);
        shares[i] *= vf_select(wanted & ~vi_from_bits(lanes), lit, vf_splat(1));
        for (; lanes; lanes &= lanes - 1) {
            int lane = __builtin_ctz(lanes);
            texel_rays_add(&rays, i, lane, !shares_rays && lit[lane] > WHOLLY_LIT);
        }
    }
    texel_rays_finish(&rays);
}

/* Points ----------------------------------------------------------------------------------------------- */

INLINE vf window_share(const start_beam *beam, box2 window, vf3 at)
{
    dvec2 half = scale2(box2_size(window), 0.5), middle = add2(window.low, half);
    vf inverse_depth = beam->parallel ? vf_splat(1) : 1 / at.z;
    float steep = 1 / (SHARED_EDGE * (float)beam->extent);
    vf across = vf_saturate(((float)half.x - vf_abs(at.x * inverse_depth - (float)middle.x)) * steep + 0.5f);
    vf down = vf_saturate(((float)half.y - vf_abs(at.y * inverse_depth - (float)middle.y)) * steep + 0.5f);
    return vf_where(at.z > 0, across * down);
}

void LANES_NAME(shadow_map_cull)(const shadow_map *m, const point_block *points, vf *shares)
{
    const start_beam *beam = &m->map.beam;
    affine from_points = AFFINE_IDENTITY;
    from_points.origin = points->origin;
    from_points = beam_placement(beam, &from_points);
    affinef to_beam = narrow_affine(&from_points);
    box2 window = window_bounds(beam);

    for (int i = 0; i < points->count; i++) {
        vf3 at = transform_points(&to_beam, points->starts[i]),
            normal = transform_vectors(&to_beam, points->faces[i]);
        vf facing = beam->parallel ? normal.z : dot3(at, normal);
        shares[i] = vf_where(facing < 0, shares[i] * window_share(beam, window, at));
        if (!vi_bits(shares[i] > 0)) continue;

        depth_probe p = depth_probe_at(&m->map, at, normal);
        p.inverse_depth -= p.least_rise * (CULL_DEPTH / DEPTH_STEEPEST);
        p.least_rise = vf_splat(0);
        shares[i] = vf_where(depth_filter(&m->map, &p, 3).lit > 0, shares[i]);
    }
}
