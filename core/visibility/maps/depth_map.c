#include "core/base/lanes.h"
#include "core/base/polygon.h"
#include "core/visibility/maps/depth_kernel.h"

#include <string.h>

box2 window_bounds(const start_beam *beam)
{
    box2 r = {beam->corner[0], beam->corner[0]};
    for (int i = 1; i < beam->corner_count; i++) r = box2_with(r, beam->corner[i]);
    return r;
}

bool depth_map_begin(depth_map *m, const start_beam *beam, box2 part, double pixel, int border)
{
    dvec2 size = sub2(part.high, part.low);
    int width = (int)clampd(ceil(size.x / pixel), 1, 1 << 14),
        height = (int)clampd(ceil(size.y / pixel), 1, 1 << 14);
    m->beam = *beam;
    m->width = width + 2 * border, m->height = height + 2 * border;
    m->scale = (dvec2){width / size.x, height / size.y};
    m->corner = sub2(part.low, (dvec2){border / m->scale.x, border / m->scale.y});

    size_t count = (size_t)m->width * (size_t)m->height + LANES; /* a vector may start at the last pixel */
    m->inverse_depth.count = 0;
    if (!array_reserve(&m->inverse_depth, count)) return false;
    m->inverse_depth.count = count;
    memset(m->inverse_depth.items, 0, count * sizeof(float));
    return true;
}

void depth_map_free(depth_map *m)
{
    array_free(&m->inverse_depth);
    array_free(&m->projected);
}

/* Where the window's origin is. */
static dvec2 pixel_origin(const depth_map *m)
{
    return (dvec2){-m->corner.x * m->scale.x - 0.5, -m->corner.y * m->scale.y - 0.5};
}

/* From the beam's axes to (x * w, y * w, w) for a lamp, and to (x, y, inverse depth) for a sun. */
static affine projection_of(const depth_map *m)
{
    dvec2 o = pixel_origin(m);
    affine to = {{m->scale.x, 0, 0}, {0, m->scale.y, 0}, {o.x, o.y, 1}, {0, 0, 0}};
    if (m->beam.parallel) to.z = (dvec3){0, 0, -1}, to.origin = (dvec3){o.x, o.y, m->beam.range};
    return to;
}

bool depth_map_draw(depth_map *m, isa_path isa, const depth_mesh *mesh, const affine *place)
{
    if (!array_reserve(&m->projected, mesh->vertex_count)) return false;
    affine placed = beam_placement(&m->beam, place), projection = projection_of(m);
    affine to_pixels = affine_compose(&projection, &placed);
    ISA_CHOOSE(isa, depth_triangles)(m, mesh, &to_pixels, &placed);
    return true;
}

/* The polygon and the plane are the window's. */
static void fill(depth_map *m, isa_path isa, const polygon *p, dvec3 inverse_depth, float sign)
{
    dvec2 o = pixel_origin(m);
    vec2 corner[POLYGON_CORNERS];
    for (int i = 0; i < p->count; i++)
        corner[i] =
            (vec2){(float)(p->corner[i].x * m->scale.x + o.x), (float)(p->corner[i].y * m->scale.y + o.y)};
    dvec3 plane = {inverse_depth.x / m->scale.x, inverse_depth.y / m->scale.y, 0};
    plane.z = inverse_depth.z - plane.x * o.x - plane.y * o.y;
    if (p->count >= 3) ISA_CHOOSE(isa, depth_fill)(m, corner, p->count, plane, sign);
}

/* Each edge and the light make a plane, which is a line in the window. So it is the map's rectangle that
 * is clipped, and no corner is ever projected. */
void depth_map_draw_polygon(depth_map *m, isa_path isa, const dvec3 *corner, int count)
{
    bool parallel = m->beam.parallel;
    dvec3 n = unit(area_normal(corner[0], corner[1], corner[count - 1]));
    double distance = dot(n, corner[0]), away = parallel ? n.z : distance;
    if (!(fabs(away) > SCENE_CONTACT)) return;

    dvec2 low = m->corner, high = add2(low, (dvec2){m->width / m->scale.x, m->height / m->scale.y});
    polygon p = {4, {low, {high.x, low.y}, high, {low.x, high.y}}};
    for (int i = 0; i < count && p.count; i++) {
        dvec3 a = corner[i], b = corner[i + 1 < count ? i + 1 : 0];
        if (parallel) a.z = b.z = 1;
        dvec3 side = scale(cross(a, sub(b, a)), away > 0 ? 1 : -1);
        polygon_clip(&p, (dvec2){side.x, side.y}, -side.z);
    }
    dvec3 inverse_depth =
        parallel ? (dvec3){n.x / n.z, n.y / n.z, m->beam.range - distance / n.z} : scale(n, 1 / distance);
    fill(m, isa, &p, inverse_depth, 1);
}

void depth_map_draw_backdrop(depth_map *m, isa_path isa, const vec2 *corner, int count, dvec3 inverse_depth)
{
    polygon p;
    p.count = count;
    for (int i = 0; i < count; i++) p.corner[i] = widen2(corner[i]);
    fill(m, isa, &p, inverse_depth, -1);
}
