/* A chart is divided as a quadtree. A cell's level rises for as long
 * as a box around it is clear. The box grows with the texels, and is wider higher up, where shadows come
 * from. */
#include "core/atlas/grading.h"

#include "core/accel/slab.h"

#define CLEAR_TEXELS 32 /* how far a cell must be from other things, in the texels that it is to have */
#define CELL_TEXELS 32  /* the side of the smallest cells, likewise */

#define SHADOW_LENGTH 2 /* times the height of what casts it */

/* In metres. Shadows from higher up are too soft to need small texels. */
#define LOWEST_CASTER 0.5
#define HIGHEST_CASTER 32

/* A triangle is more of the same ground if its normal's z is at least this, and it rises no faster than the
 * next from the cell. But ground that has more triangles than the last in one box is detail itself. */
#define GROUND_COSINE 0.7
#define GROUND_SLOPE 0.5
#define GROUND_TRIANGLES 2048

/* Times the box's reach: what is behind the cell and longer than this is only the side of the same slab. */
#define VAST 4

typedef struct {
    const scene *scene;
    const ray_tree *rays;
    uint32_t instance;
    int coarsest;
    const uv_triangle *triangles;
    const box_tree *tree; /* of those */
    graded_cells *out;
} grader;

/* What a chart has in one square, in the frame of the triangle that has most of that. */
typedef struct {
    triangle_frame frame;
    double texel_size;
    box2 bounds;
    double low, high;
} ground;

typedef struct {
    const scene *scene;
    const ray_tree *rays;
    const ground *ground;
    double reach;
    int ground_count;
    enum { COVER_UNKNOWN, COVER_PARTIAL, COVER_WHOLE } cover;
} clearance_search;

/* Whether the backs of faces are over the cell and over all the ground around it, as land is over a plane of
 * water. */
static bool is_covered(clearance_search *s)
{
    const triangle_frame *f = &s->ground->frame;
    box2 b = box2_grown(s->ground->bounds, s->reach);
    affine above = triangle_frame_slab(f, b, s->ground->high, s->ground->high + 2 * ray_clearance(s->rays));
    for (int i = 0; s->cover == COVER_UNKNOWN && i < 9; i++) {
        int column = i % 3, row = i / 3;
        ray r = {affine_point(&above, (dvec3){column - 1, row - 1, 0}), f->axis[2], 0, INFINITY};
        ray down = {r.origin, scale(r.direction, -1), 0, s->ground->high - s->ground->low + s->reach};
        ray_hit hit;
        bool is_under_a_back = ray_cast(s->rays, &r, RAY_NOT_SOLID, &hit) && !hit.front;
        if (!is_under_a_back && ray_blocked(s->rays, &down, 0)) s->cover = COVER_PARTIAL;
    }
    if (s->cover == COVER_UNKNOWN) s->cover = COVER_WHOLE;
    return s->cover == COVER_WHOLE;
}

static bool is_ground(void *context, uint32_t instance, uint32_t triangle)
{
    clearance_search *s = context;
    const ground *g = s->ground;

    dvec3 corner[3];
    scene_triangle_corners(s->scene, instance, triangle, corner);
    scene_box b = SCENE_BOX_EMPTY;
    for (int k = 0; k < 3; k++)
        b = scene_box_with(b, in_axes(g->frame.axis, sub(corner[k], g->frame.origin)));
    dvec3 normal = area_normal(corner[0], corner[1], corner[2]);
    double slack = g->texel_size / 2;
    if (++s->ground_count > GROUND_TRIANGLES) return false;
    if (fabs(dot(normal, g->frame.axis[2])) < GROUND_COSINE * length(normal))
        return b.high.z < g->low + slack && scene_box_longest(&b) > VAST * s->reach;
    double gap = maxd(maxd(b.low.x - g->bounds.high.x, g->bounds.low.x - b.high.x),
                      maxd(b.low.y - g->bounds.high.y, g->bounds.low.y - b.high.y));
    return b.low.z < g->high + slack + GROUND_SLOPE * maxd(gap, 0) || is_covered(s);
}

static bool is_clear(const grader *g, const ground *on, int level)
{
    clearance_search s = {g->scene, g->rays, on, .reach = ldexp(CLEAR_TEXELS * on->texel_size, level)};
    affine slab = triangle_frame_slab(&on->frame, box2_grown(on->bounds, s.reach), on->low - on->texel_size,
                                      on->high + s.reach);
    bool clear = slab_search(g->rays, &slab, 0, RAY_SHADOWLESS, is_ground, &s);
    for (int i = 0; clear && ldexp(LOWEST_CASTER, i) < HIGHEST_CASTER; i++) {
        double height = ldexp(LOWEST_CASTER, i);
        if (SHADOW_LENGTH * height <= s.reach) continue;
        slab = triangle_frame_slab(&on->frame, box2_grown(on->bounds, SHADOW_LENGTH * height),
                                   on->high + height, on->high + 2 * height);
        clear = slab_search(g->rays, &slab, 0, RAY_SHADOWLESS, is_ground, &s);
    }
    return clear;
}

/* Cells -------------------------------------------------------------------------------------------------- */

static polygon part_in(box2 b, const uv_triangle *t)
{
    polygon p = {4, {b.low, {b.high.x, b.low.y}, b.high, {b.low.x, b.high.y}}};
    polygon_clip_to_triangle(&p, t->uv);
    return p;
}

static void add_part(const grader *g, const uv_triangle *t, const polygon *part, ground *to)
{
    affine2 to_texels = affine2_spanning(t->uv), to_triangle = affine2_inverse(&to_texels);
    dvec3 c[3];
    scene_triangle_corners(g->scene, g->instance, t->triangle, c);
    for (int k = 0; k < part->count; k++) {
        dvec2 at = affine2_point(&to_triangle, part->corner[k]);
        dvec3 world = add(c[0], add(scale(sub(c[1], c[0]), at.x), scale(sub(c[2], c[0]), at.y))),
              p = in_axes(to->frame.axis, sub(world, to->frame.origin));
        to->bounds = box2_with(to->bounds, (dvec2){p.x, p.y});
        to->low = mind(to->low, p.z), to->high = maxd(to->high, p.z);
    }
}

typedef enum { SQUARE_EMPTY, SQUARE_GROUND, SQUARE_DETAIL } square_kind;

static square_kind survey(const grader *g, box2 square, ground *out)
{
    size_t count = box_tree_count(g->tree), met = 0;
    const uv_triangle *largest = NULL;
    double most = 0;
    for (size_t i = 0; (i = box_tree_next(g->tree, square, i, count)) < count; i++) {
        if (++met > GROUND_TRIANGLES) return SQUARE_DETAIL;
        polygon p = part_in(square, &g->triangles[i]);
        double area = p.count < 3 ? 0 : polygon_area(&p, &(dvec2){0});
        if (area > most) most = area, largest = &g->triangles[i];
    }
    if (!largest) return SQUARE_EMPTY;
    *out = (ground){triangle_frame_of(g->scene, g->instance, largest->triangle, 1), .bounds = BOX2_EMPTY};
    if (!(out->frame.area > 0 && doubled_area(largest->uv) > 0)) return SQUARE_DETAIL;
    out->texel_size = sqrt(2 * out->frame.area / doubled_area(largest->uv));
    for (size_t i = 0; (i = box_tree_next(g->tree, square, i, count)) < count; i++) {
        polygon p = part_in(square, &g->triangles[i]);
        if (doubled_area(g->triangles[i].uv) > 0) add_part(g, &g->triangles[i], &p, out);
    }
    return SQUARE_GROUND;
}

/* NOLINTNEXTLINE(misc-no-recursion): once for each halving of the square */
static bool divide(const grader *g, graded_cell cell)
{
    ground on;
    square_kind kind = survey(g, cell.square, &on);
    if (kind == SQUARE_EMPTY) return true;
    while (kind == SQUARE_GROUND && cell.level < g->coarsest && is_clear(g, &on, cell.level + 1))
        cell.level++;
    double side = box2_longer_side(cell.square), half = side / 2;
    if (cell.level == g->coarsest || side <= ldexp(CELL_TEXELS, cell.level)) return array_push(g->out, cell);

    size_t first = g->out->count;
    for (int k = 0; k < 4; k++) {
        dvec2 low = add2(cell.square.low, (dvec2){k & 1 ? half : 0, k & 2 ? half : 0});
        if (!divide(g, (graded_cell){cell.chart, cell.level, {low, add2(low, (dvec2){half, half})}}))
            return false;
    }
    for (size_t i = first; i < g->out->count; i++)
        if (g->out->items[i].level != cell.level) return true;
    g->out->count = first;
    return array_push(g->out, cell);
}

static box2 square_over(dvec2 size)
{
    double side = CELL_TEXELS;
    while (side < maxd(size.x, size.y)) side *= 2;
    return (box2){{0, 0}, {side, side}};
}

bool grading_find(const placed_chart *c, int coarsest, box_tree *scratch, graded_cells *out)
{
    grader g = {c->scene, c->rays, c->instance, coarsest, placed_chart_triangles(c), scratch, out};
    box_tree_keep_first(scratch, 0);
    for (const uv_triangle *t = g.triangles; t < g.triangles + c->chart->triangle_count; t++)
        if (!box_tree_add(scratch, box2_around(t->uv))) return false;
    size_t first = out->count;
    if (!divide(&g,
                (graded_cell){(uint32_t)(c->chart - c->set->charts.items), 0, square_over(c->chart->size)}))
        return false;
    if (out->count == first + 1 && out->items[first].level == 0) out->count = first;
    return true;
}

bool grading_count(const scene *s, const ray_tree *rays, uint32_t instance, uint32_t triangle,
                   double texel_size, int coarsest, graded_texels *out)
{
    uv_triangle alone = {.triangle = triangle};
    box_tree tree = {0};
    graded_cells cells = {0};
    grader g = {s, rays, instance, coarsest, &alone, &tree, &cells};
    triangle_frame frame =
        triangle_frame_of(s, instance, triangle, s->instances.items[instance].mirrored ? -1 : 1);
    *out = (graded_texels){0};
    if (frame.area == 0) return true;
    for (int k = 0; k < 3; k++)
        alone.uv[k] = scale2(sub2(frame.corner[k], box2_around(frame.corner).low), 1 / texel_size);
    bool ok = box_tree_add(&tree, box2_around(alone.uv)) &&
              divide(&g, (graded_cell){.square = square_over(box2_around(alone.uv).high)});
    for (size_t i = 0; i < cells.count; i++) {
        polygon p = part_in(cells.items[i].square, &alone);
        double texels = ldexp(polygon_area(&p, &(dvec2){0}), -2 * cells.items[i].level);
        out->all += texels, out->finest += cells.items[i].level == 0 ? texels : 0;
    }
    box_tree_free(&tree);
    array_free(&cells);
    return ok;
}
