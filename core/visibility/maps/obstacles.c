#include "core/visibility/maps/obstacles.h"

#include "core/accel/slab.h"
#include "core/visibility/maps/shadow_map.h"

#define CELL_TEXELS 8
#define LEAST_MARGIN 2 /* texels; each further one is twice the last */
#define HEADROOM 0.5   /* of a margin: more than a receiver is lifted by, or a caster simplified */

/* Of the way between two samples, at each end: a wall may run through a sample. */
#define OVERSHOOT 0.05

typedef struct {
    const scene *scene;
    dvec3 centre;
    dvec3 sides[3]; /* dotted with a point less the centre: within 1 of 0 inside the slab */
} slab_test;

/* Clips the triangle, in its own coordinates, by the slab's six sides. */
static bool misses_slab(void *context, uint32_t instance, uint32_t triangle)
{
    const slab_test *s = context;
    dvec3 corner[3];
    scene_triangle_corners(s->scene, instance, triangle, corner);
    for (int k = 0; k < 3; k++) corner[k] = sub(corner[k], s->centre);
    polygon part;
    part.count = 3, part.corner[0] = (dvec2){0, 0}, part.corner[1] = (dvec2){1, 0},
    part.corner[2] = (dvec2){0, 1};
    for (int k = 0; k < 6 && part.count; k++) {
        dvec3 inward = scale(s->sides[2 - k / 2], k % 2 ? -1 : 1);
        polygon_clip(&part,
                     (dvec2){dot(inward, sub(corner[1], corner[0])), dot(inward, sub(corner[2], corner[0]))},
                     -1 - dot(inward, corner[0]));
    }
    return part.count == 0;
}

/* `centre` is in the patch's texels. */
static bool search_cell(const map_reader *r, dvec2 centre, double margin)
{
    const surface *s = &r->block->surface;
    const ray_tree *rays = r->lighting->rays;
    double bottom = ray_clearance(rays), top = maxd(HEADROOM * margin, 2 * bottom);
    affine frame = surface_frame(s);
    affine slab = {scale(s->position.x, CELL_TEXELS / 2.0 + margin / length(s->position.x)),
                   scale(s->position.y, CELL_TEXELS / 2.0 + margin / length(s->position.y)),
                   {0, 0, (top - bottom) / 2},
                   add(field_at(&s->position, centre), (dvec3){0, 0, (top + bottom) / 2})};
    slab = affine_compose(&frame, &slab);
    double farthest = length(slab.x) + length(slab.y) + CELL_TEXELS * s->texel_size;
    if (!(farthest < OBSTACLE_REACH * r->lighting->patches->atlas->texel_size)) return true;

    double per_volume = 1 / affine_determinant(&slab);
    slab_test test = {r->lighting->patches->geometry->scene,
                      slab.origin,
                      {scale(cross(slab.y, slab.z), per_volume), scale(cross(slab.z, slab.x), per_volume),
                       scale(cross(slab.x, slab.y), per_volume)}};
    return !slab_search(rays, &slab, 0, RAY_NOT_SOLID, misses_slab, &test);
}

static int cell_along(double texel)
{
    return (int)clampd((texel + MAX_APRON) / CELL_TEXELS, 0, OBSTACLE_CELLS - 1);
}

bool obstacle_is_near(const map_reader *r, vec2 at, float metres)
{
    texel_block *b = r->block;
    const field *position = &b->surface.position;
    double margin = LEAST_MARGIN * b->surface.texel_size;
    int level = 0;
    for (; !(metres <= margin); margin *= 2)
        if (++level == OBSTACLE_MARGINS) return true;

    double y = at.y / position->y.y, x = (at.x - y * position->y.x) / position->x.x;
    int column = cell_along(x + b->shift.x), row = cell_along(y + b->shift.y);
    uint16_t *is_known = &b->obstacles.is_known[level][row], *is_near = &b->obstacles.is_near[level][row];
    if (!(*is_known >> column & 1)) {
        dvec2 centre = block_texel(b, column * CELL_TEXELS + CELL_TEXELS / 2 - MAX_APRON,
                                   row * CELL_TEXELS + CELL_TEXELS / 2 - MAX_APRON);
        *is_known |= (uint16_t)(1 << column);
        *is_near |= (uint16_t)(search_cell(r, centre, margin) << column);
    }
    return *is_near >> column & 1;
}

static bool is_parted(const map_reader *r, const sample *at, int lane)
{
    if (!(at->area[lane] > 0 && at->area[lane + 1] > 0)) return true;
    affine frame = surface_frame(&r->block->surface);
    dvec3 from = affine_point(&frame, (dvec3){at->x[lane], at->y[lane], ray_clearance(r->lighting->rays)}),
          way =
              affine_vector(&frame, (dvec3){at->x[lane + 1] - at->x[lane], at->y[lane + 1] - at->y[lane], 0});
    if (!(length(way) > 0)) return true;
    ray along = {sub(from, scale(way, OVERSHOOT)), unit(way), 0, (1 + 2 * OVERSHOOT) * length(way)};
    return ray_blocked(r->lighting->rays, &along, RAY_NOT_SOLID);
}

unsigned obstacles_in_column(const map_reader *r, const sample *at, uint8_t *parted)
{
    if (*parted) return *parted;
    *parted = 1 << (LANES - 1);
    for (int lane = 0; lane + 1 < LANES; lane++) *parted |= (uint8_t)(is_parted(r, at, lane) << lane);
    return *parted;
}
