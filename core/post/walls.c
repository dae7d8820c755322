#include "core/post/walls.h"

#include "core/accel/slab.h"

#define HOVER 0.1 /* texels: a gap under a wall that is less than this lets no light to speak of through */
#define STEEP 0.3 /* the cosine of the sharpest fold that a chart crosses */
#define LEAST_SLOPE 0.02

/* In texels. Corners are floats, so a wall that is on a patch's edge or a texel's side is only near it. */
#define ON_EDGE 4e-3
#define ON_SIDE 5e-4

/* In texels. Where a patch and a triangle on it are both smaller than this, they are a prop's own detail,
 * which its texels are too coarse to show. */
#define FINE 1.0

/* In texels. What rises less than this from a rounded surface of its own mesh is a wrinkle, a groove or
 * piping. */
#define WRINKLE 1.0

/* Two texels that a renderer blends are never further apart than this. */
#define REACH 3

typedef struct {
    const texel_map *map;
    placed_patch placed_patch;
    affine2 to_page;
    dvec2 inward[FACE_CORNERS]; /* for each of its edges */
    uint32_t instance, patch;
    double clearance, hover;
    wall_list *out;
} finder;

dvec2 wall_forward(const wall *w, const placed_patch *on)
{
    dvec2 level = {w->normal.x, w->normal.y};
    dvec2 gradient = {dot2(level, on->to_plane.x), dot2(level, on->to_plane.y)};
    return scale2(gradient, 1 / length2(gradient));
}

/* Where a triangle, in the patch's frame, passes a height that is at or above its lowest corner. */
static bool slice(const dvec3 corner[3], double height, dvec2 end[2])
{
    int count = 0;
    for (int k = 0; k < 3; k++) {
        dvec3 a = corner[k], b = corner[(k + 1) % 3];
        if ((a.z > height) == (b.z > height)) continue;
        dvec3 at = add(a, scale(sub(b, a), (height - a.z) / (b.z - a.z)));
        end[count++] = (dvec2){at.x, at.y};
    }
    return count == 2;
}

static bool clip_to_patch(wall *w, const finder *f)
{
    const placed_patch *s = &f->placed_patch;
    double first = 0, last = 1;
    for (int k = 0; k < s->outline.count; k++) {
        dvec2 inward = f->inward[k];
        double depth = dot2(inward, sub2(w->from, s->outline.corner[k])) + ON_EDGE,
               rate = dot2(inward, w->along);
        if (rate > 0) first = maxd(first, -depth / rate);
        if (rate < 0) last = mind(last, -depth / rate);
        if (rate == 0 && depth < 0) return false;
    }
    w->from = along_line(w->from, w->along, first);
    w->along = scale2(w->along, last - first);
    return last > first && length2(w->along) > 4 * ON_EDGE;
}

/* Whether the chart resumes close behind a wall on its edge, as a floor does that has a slot for the wall. */
static bool chart_resumes(const finder *f, const wall *w, dvec2 forward)
{
    const page_map *m = &f->map->maps[f->placed_patch.page];
    int steps = 1 + (int)length2(w->along);
    for (int i = 0; i < steps; i++) {
        dvec2 at = along_line(w->from, w->along, (i + 0.5) / steps);
        if (map_chart_at(m, along_line(at, forward, -0.5 * REACH)) == f->placed_patch.chart ||
            map_chart_at(m, along_line(at, forward, -REACH)) == f->placed_patch.chart)
            return true;
    }
    return false;
}

static bool crosses_square(dvec2 a, dvec2 b, dvec2 centre)
{
    const double half = 0.5 - ON_SIDE;
    a = sub2(a, centre), b = sub2(b, centre);
    return mind(a.x, b.x) < half && maxd(a.x, b.x) > -half && mind(a.y, b.y) < half &&
           maxd(a.y, b.y) > -half && fabs(cross2(a, b)) < half * (fabs(b.x - a.x) + fabs(b.y - a.y));
}

static void mark_wall(const wall *w, const page_map *m)
{
    for (double t = 0; t < 1;) {
        double end = mind(next_cell(w->from, w->along, t), 1);
        dvec2 a = along_line(w->from, w->along, t), b = along_line(w->from, w->along, end);
        int left = (int)floor((a.x + b.x) / 2 - 0.5), top = (int)floor((a.y + b.y) / 2 - 0.5);
        for (int y = top; y < top + 2; y++)
            for (int x = left; x < left + 2; x++) {
                uint8_t marks =
                    TEXEL_WALLED | (crosses_square(a, b, (dvec2){x + 0.5, y + 0.5}) ? TEXEL_CUT : 0);
                if (map_holds(m, x, y))
                    __atomic_fetch_or(&m->marks[map_index(m, x, y)], marks, __ATOMIC_RELAXED);
            }
        t = end;
    }
}

static bool meet_triangle(void *context, uint32_t instance, uint32_t triangle)
{
    finder *f = context;
    const scene *s = f->map->patches->geometry->scene;
    const scene_instance *placed = &s->instances.items[instance];
    const scene_mesh *mesh = &s->meshes.items[placed->mesh];
    dvec3 corner[3];
    double lowest = INFINITY, highest = -INFINITY;
    for (int k = 0; k < 3; k++) {
        dvec3 at = affine_point(&placed->world, widen(mesh->positions[mesh->triangles[triangle].vertex[k]]));
        corner[k] = in_axes(f->placed_patch.surface.axis, sub(at, f->placed_patch.surface.origin));
        lowest = mind(lowest, corner[k].z), highest = maxd(highest, corner[k].z);
    }
    wall w = {.patch = f->patch, .page = f->placed_patch.page, .height = lowest > f->clearance ? lowest : 0};
    if (lowest > f->hover || highest < w.height + 2 * f->clearance) return true;
    if (instance == f->instance && f->placed_patch.surface.smooth &&
        highest < WRINKLE * f->placed_patch.surface.texel_size)
        return true;
    w.normal = scale(unit(area_normal(corner[0], corner[1], corner[2])), placed->mirrored ? -1 : 1);
    bool steep = fabs(w.normal.z) < STEEP;
    if ((!steep && lowest > f->clearance) || length2((dvec2){w.normal.x, w.normal.y}) < LEAST_SLOPE)
        return true;

    /* Just high enough to take in all of a foot that is not quite level, and then back down the slope. */
    double lift = w.height + f->clearance;
    dvec2 end[2], level = {w.normal.x, w.normal.y};
    if (!slice(corner, lift, end)) return true;
    dvec2 down = scale2(level, f->clearance * w.normal.z / dot2(level, level));
    w.from = affine2_point(&f->to_page, add2(end[0], down));
    w.along = sub2(affine2_point(&f->to_page, add2(end[1], down)), w.from);
    if (!clip_to_patch(&w, f)) return true;

    dvec2 forward = wall_forward(&w, &f->placed_patch);
    for (int k = 0; k < f->placed_patch.outline.count; k++)
        w.has_back |= dot2(forward, sub2(f->placed_patch.outline.corner[k], w.from)) < -2 * ON_EDGE;
    if (!w.has_back && !(steep && chart_resumes(f, &w, forward))) return true;
    mark_wall(&w, &f->map->maps[w.page]);
    return array_push(f->out, w);
}

/* From just over the patch to as high as a wall may hover. */
static affine slab_over(const finder *f, box2 bounds)
{
    const placed_patch *s = &f->placed_patch;
    dvec2 half = scale2(box2_size(bounds), 0.5), middle = add2(s->corner, add2(bounds.low, half));
    double height = (f->clearance + f->hover) / 2;
    dvec3 centre = placed_patch_point(s, middle, height);
    return (affine){sub(placed_patch_point(s, add2(middle, (dvec2){half.x + ON_EDGE, 0}), height), centre),
                    sub(placed_patch_point(s, add2(middle, (dvec2){0, half.y + ON_EDGE}), height), centre),
                    scale(s->surface.axis[2], f->hover - height), centre};
}

bool walls_find(const texel_map *s, const patch_batch *b, wall_list *out)
{
    finder f = {.map = s, .instance = b->instance, .clearance = ray_clearance(s->rays), .out = out};
    for (f.patch = b->first; f.patch < b->end; f.patch++) {
        box2 bounds = patch_bounds(batch_patch(s, b, f.patch));
        if (!spans_grid(bounds.low, bounds.high) ||
            !placed_patch_of(s, b->instance, f.patch, &f.placed_patch))
            continue;
        for (int k = 0; k < f.placed_patch.outline.count; k++)
            f.inward[k] = placed_patch_inward(&f.placed_patch, k);
        f.to_page = affine2_inverse(&f.placed_patch.to_plane);
        f.hover = maxd(HOVER * f.placed_patch.surface.texel_size, 2 * f.clearance);
        affine slab = slab_over(&f, bounds);
        double least = box2_longer_side(bounds) < FINE ? 2 * FINE * f.placed_patch.surface.texel_size : 0;
        if (!slab_search(s->rays, &slab, least, NOT_WALLS, meet_triangle, &f)) return false;
    }
    return true;
}
