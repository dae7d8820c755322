#include "core/lights/lamp.h"
#include "core/visibility/maps/depth_filter.h"
#include "core/visibility/maps/shadow_map_kernel.h"

#include <string.h>

/* How far a receiver that is itself in the map is lifted off its surface, in pixels. That clears
 * a hollow's rise between a point and the pixels around it. */
#define LIFT 0.15f
#define WHOLE_LIFT 0.8f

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

/* Surfaces ------------------------------------------------------------------------------------------- */

/* A surface's frame along the beam's axes. */
typedef struct {
    vf3 origin, x, y, normal;
} plane;

INLINE plane plane_of(const start_beam *beam, const surface *s)
{
    dvec3 normal = in_axes(beam->axis, s->axis[2]);
    dvec3 origin = add(in_axes(beam->axis, sub(s->origin, beam->origin)), scale(normal, 2 * SCENE_CONTACT));
    return (plane){splat3(narrow(origin)), splat3(narrow(in_axes(beam->axis, s->axis[0]))),
                   splat3(narrow(in_axes(beam->axis, s->axis[1]))), splat3(narrow(normal))};
}

INLINE vi block_along(vf pixel, int size)
{
    return __builtin_convertvector(
        vf_min(vf_max(pixel, vf_splat(0)), vf_splat((float)(size - 1))) * (1.0f / SHADOW_MAP_BLOCK), vi);
}

/* Clears the shares that are deep in shadow, and returns those that are near a shadow's edge. */
INLINE vi settle_by_blocks(const shadow_map *m, const depth_probe *p, vf *shares)
{
    vi open =
        (*shares > 0) & (p->x >= m->low.x) & (p->x <= m->high.x) & (p->y >= m->low.y) & (p->y <= m->high.y);
    if (!vi_bits(open)) return open;
    vi block = block_along(p->y, m->map.height) * m->block_columns + block_along(p->x, m->map.width);
    open &= vf_gather(m->front, block) > p->inverse_depth;
    if (!vi_bits(open)) return open;
    vi dark = open & (vf_gather(m->back, block) > p->inverse_depth);
    *shares = vf_where(~dark, *shares);
    return open & ~dark;
}

/* From four points on a turned grid, which spreads them evenly over the texel's rows and its columns. */
INLINE vf past_clusters(const shadow_map *m, const plane *f, vf3 centre, vf side)
{
    static const vec2 offset[4] = {
        {-0.125f, -0.375f}, {0.375f, -0.125f}, {0.125f, 0.375f}, {-0.375f, 0.125f}};
    vf lit = vf_splat(0), hidden = lit;
    for (int i = 0; i < 4; i++) {
        vf3 at = add_scaled(add_scaled(centre, f->x, side * offset[i].x), f->y, side * offset[i].y);
        depth_probe p = depth_probe_at(&m->map, at, f->normal);
        depth_shares shares = depth_filter(&m->map, &p, 2);
        lit += shares.lit, hidden += shares.hidden;
    }
    return lit / vf_max(lit + hidden, vf_splat(1e-20f));
}

void LANES_NAME(shadow_map_dim)(const shadow_map *m, const surface *s, const sample *at, int count,
                                vf *shares)
{
    plane f = plane_of(&m->map.beam, s);
    for (int i = 0; i < count; i++) {
        vi wanted = shares[i] > 0;
        if (!vi_bits(wanted)) continue;
        vf3 centre = add_scaled(add_scaled(f.origin, f.x, at[i].x), f.y, at[i].y);
        if (m->is_whole) centre = add_scaled(centre, f.normal, pixel_at(m, centre.z) * WHOLE_LIFT);
        depth_probe p = depth_probe_at(&m->map, centre, f.normal);
        if (m->is_whole) {
            shares[i] *= depth_filter(&m->map, &p, 3).lit;
        } else if (vi_bits(wanted = settle_by_blocks(m, &p, &shares[i]))) {
            vf side = at[i].area * (float)s->texel_size; /* no wider than a strip of that area */
            shares[i] *= vf_select(wanted, past_clusters(m, &f, centre, side), vf_splat(1));
        }
    }
}

/* Shading points
 * --------------------------------------------------------------------------------------------- */

typedef struct {
    vec3 x, y, z;
} matrix;

INLINE matrix matrix_of(const affine *m) { return (matrix){narrow(m->x), narrow(m->y), narrow(m->z)}; }

INLINE vf3 transform(const matrix *m, const vf a[3], vec3 origin)
{
    return add_scaled(add_scaled(add_scaled(splat3(origin), splat3(m->x), a[0]), splat3(m->y), a[1]),
                      splat3(m->z), a[2]);
}

typedef struct {
    bool parallel, is_spot;
    matrix to_beam, normals;
    vec3 origin, direction;
    vec2 middle, half; /* the window's */
    float per_range_squared, spot_scale, spot_offset;
} shading_point_lamp;

static shading_point_lamp shading_point_lamp_of(const shading_point_view *v)
{
    const start_beam *beam = &v->shadow_map->map.beam;
    surface frame = {.origin = beam->origin, .axis = {beam->axis[0], beam->axis[1], beam->axis[2]}};
    lamp l = lamp_seen_from(&frame, v->light);
    box2 w = window_bounds(beam);
    dvec2 half = scale2(sub2(w.high, w.low), 0.5), middle = add2(w.low, half);
    return (shading_point_lamp){beam->parallel,
                                l.kind == LIGHT_SPOT,
                                matrix_of(&v->to_beam),
                                matrix_of(&v->normals_to_beam),
                                narrow(v->to_beam.origin),
                                narrow(l.direction),
                                {(float)middle.x, (float)middle.y},
                                {(float)half.x, (float)half.y},
                                (float)l.per_range_squared,
                                (float)l.spot_scale,
                                (float)l.spot_offset};
}

INLINE vf window_share(const shading_point_lamp *l, vf3 at, float extent)
{
    vf inverse_depth = l->parallel ? vf_splat(1) : 1 / at.z;
    float steep = 1 / (SHARED_EDGE * extent);
    vf across = vf_saturate((l->half.x - vf_abs(at.x * inverse_depth - l->middle.x)) * steep + 0.5f);
    vf down = vf_saturate((l->half.y - vf_abs(at.y * inverse_depth - l->middle.y)) * steep + 0.5f);
    return vf_where(at.z > 0, across * down);
}

/* `ray` is from the light. */
INLINE vf irradiance(const shading_point_lamp *l, vf3 ray, vf3 normal)
{
    vf squared = dot3(ray, ray);
    vf amount = vf_max(-dot3(ray, normal), vf_splat(0)) / vf_sqrt(squared * dot3(normal, normal) + 1e-30f);
    if (l->parallel) return amount;
    if (l->is_spot) {
        vf spot =
            vf_saturate(dot3(ray, splat3(l->direction)) / vf_sqrt(squared) * l->spot_scale + l->spot_offset);
        amount *= spot * spot;
    }
    vf reach = squared * l->per_range_squared;
    return amount * vf_max(1 - reach * reach, vf_splat(0)) / squared;
}

void LANES_NAME(shading_points_light)(const shading_point_view *v, const shading_point_pack *packs,
                                      size_t count, vf *out)
{
    const shadow_map *m = v->shadow_map;
    const vec3 zero = {0, 0, 0};
    shading_point_lamp l = shading_point_lamp_of(v);
    float lift = m->is_whole ? WHOLE_LIFT : LIFT;
    float clearance = v->caster_error / 2 + (float)(2 * SCENE_CONTACT);
    for (size_t i = 0; i < count; i++) {
        vf3 at = transform(&l.to_beam, packs[i].position, l.origin),
            front = transform(&l.normals, packs[i].face, zero);
        vf3 ray = l.parallel ? splat3((vec3){0, 0, 1}) : at;
        vf area = packs[i].area * window_share(&l, at, (float)m->map.beam.extent);
        vi wanted = (area > 0) & (dot3(ray, front) < 0);
        out[i] = vf_splat(0);
        if (!vi_bits(wanted)) continue;

        at = add_scaled(at, front, (pixel_at(m, at.z) * lift + clearance) / vf_sqrt(dot3(front, front)));
        depth_probe p = depth_probe_at(&m->map, at, front);
        vf lit = m->is_whole ? depth_filter(&m->map, &p, 3).lit : depth_filter(&m->map, &p, 2).lit;
        out[i] =
            vf_where(wanted, area * lit * irradiance(&l, ray, transform(&l.normals, packs[i].normal, zero)));
    }
}
