/* A flat chart is divided as a quadtree, and a curved one is a single cell. A cell's level rises for as long
 * as a box around it is clear. The box grows with the texels, and is wider higher up, where shadows come
 * from. */
#include "core/atlas/grading.h"

#include "core/accel/slab.h"

#define CLEAR_TEXELS 32 /* how far a cell must be from other things, in the texels that it is to have */
#define CELL_TEXELS 32  /* the side of the smallest cells, likewise */

#define SHADOW_LENGTH 2 /* times the height of what casts it */
#define LOWEST_CASTER                                                                                        \
    0.5 /* metres, as is the next: shadows from higher up are too soft to need small texels */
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
    triangle_frame frame;
    affine2 to_plane; /* from the chart's texels */
    double texel_size;
    double low, high; /* the chart's heights in the frame */
    int coarsest;
    const uv_triangle *triangles;
    const box_tree *tree; /* of those */
    graded_cells *out;
} grader;

typedef struct {
    const grader *grader;
    box2 cell; /* in the frame */
    double reach;
    int ground_count;
} clearance_search;

static bool is_ground(void *context, uint32_t instance, uint32_t triangle)
{
    clearance_search *s = context;
    const grader *g = s->grader;
    dvec3 corner[3];
    scene_triangle_corners(g->scene, instance, triangle, corner);
    scene_box b = SCENE_BOX_EMPTY;
    for (int k = 0; k < 3; k++)
        b = scene_box_with(b, in_axes(g->frame.axis, sub(corner[k], g->frame.origin)));
    dvec3 normal = area_normal(corner[0], corner[1], corner[2]);
    double slack = g->texel_size / 2;
    if (++s->ground_count > GROUND_TRIANGLES) return false;
    if (fabs(dot(normal, g->frame.axis[2])) < GROUND_COSINE * length(normal))
        return b.high.z < g->low + slack && scene_box_longest(&b) > VAST * s->reach;
    double gap = maxd(maxd(b.low.x - s->cell.high.x, s->cell.low.x - b.high.x),
                      maxd(b.low.y - s->cell.high.y, s->cell.low.y - b.high.y));
    return b.low.z < g->high + slack + GROUND_SLOPE * maxd(gap, 0);
}

static bool is_clear(const grader *g, box2 cell, int level)
{
    clearance_search s = {g, cell, ldexp(CLEAR_TEXELS * g->texel_size, level), 0};
    affine slab =
        triangle_frame_slab(&g->frame, box2_grown(cell, s.reach), g->low - g->texel_size, g->high + s.reach);
    bool clear = slab_search(g->rays, &slab, 0, RAY_SHADOWLESS, is_ground, &s);
    for (int i = 0; clear && ldexp(LOWEST_CASTER, i) < HIGHEST_CASTER; i++) {
        double height = ldexp(LOWEST_CASTER, i);
        if (SHADOW_LENGTH * height <= s.reach) continue;
        slab = triangle_frame_slab(&g->frame, box2_grown(cell, SHADOW_LENGTH * height), g->high + height,
                                   g->high + 2 * height);
        clear = slab_search(g->rays, &slab, 0, RAY_SHADOWLESS, is_ground, &s);
    }
    return clear;
}

static int raise_level(const grader *g, box2 cell, int level)
{
    while (level < g->coarsest && is_clear(g, cell, level + 1)) level++;
    return level;
}

/* Flat charts -------------------------------------------------------------------------------------------- */

static polygon part_in(box2 b, const uv_triangle *t)
{
    polygon p = {4, {b.low, {b.high.x, b.low.y}, b.high, {b.low.x, b.high.y}}};
    polygon_clip_to_triangle(&p, t->uv);
    return p;
}

/* The bounds in the frame of what the chart has in a square. Many triangles are taken to fill it. */
static box2 occupied(const grader *g, box2 square)
{
    box2 b = BOX2_EMPTY;
    size_t count = box_tree_count(g->tree), met = 0;
    for (size_t i = 0; (i = box_tree_next(g->tree, square, i, count)) < count; i++) {
        polygon p = part_in(square, &g->triangles[i]);
        for (int k = 0; k < p.count; k++) b = box2_with(b, affine2_point(&g->to_plane, p.corner[k]));
        if (++met < GROUND_TRIANGLES) continue;
        for (int k = 0; k < 4; k++)
            b = box2_with(b, affine2_point(&g->to_plane, (dvec2){k & 1 ? square.low.x : square.high.x,
                                                                 k & 2 ? square.low.y : square.high.y}));
        break;
    }
    return b;
}

/* NOLINTNEXTLINE(misc-no-recursion): once for each halving of the square */
static bool divide(const grader *g, graded_cell cell)
{
    box2 bounds = occupied(g, cell.square);
    if (!(bounds.low.x <= bounds.high.x)) return true;
    cell.level = raise_level(g, bounds, cell.level);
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

/* Charts ------------------------------------------------------------------------------------------------- */

static double doubled_area(const uv_triangle *t)
{
    return cross2(sub2(t->uv[1], t->uv[0]), sub2(t->uv[2], t->uv[0]));
}

static void lead_with(grader *g, const uv_triangle *t)
{
    affine2 to_texels = affine2_spanning(t->uv), to_triangle = affine2_inverse(&to_texels),
            to_plane = affine2_spanning(g->frame.corner);
    g->to_plane = affine2_compose(&to_plane, &to_triangle);
    g->texel_size = sqrt(2 * g->frame.area / fabs(doubled_area(t)));
}

/* Sets its heights, and gives its bounds in the frame. True if one map serves all its triangles. */
static bool measure(grader *g, const placed_chart *c, box2 *bounds)
{
    const scene_mesh *mesh = scene_mesh_of(c->scene, c->instance);
    affine to_frame = triangle_frame_from(&g->frame, &c->scene->instances.items[c->instance]);
    bool is_flat = true;
    *bounds = BOX2_EMPTY;
    for (const uv_triangle *t = g->triangles; t < g->triangles + c->chart->triangle_count; t++)
        for (int k = 0; k < 3; k++) {
            dvec3 at =
                affine_point(&to_frame, widen(mesh->positions[mesh->triangles[t->triangle].vertex[k]]));
            dvec2 mapped = affine2_point(&g->to_plane, t->uv[k]);
            is_flat &= length(sub(at, (dvec3){mapped.x, mapped.y, 0})) < CLEAR_TEXELS / 4.0 * g->texel_size;
            g->low = mind(g->low, at.z), g->high = maxd(g->high, at.z);
            *bounds = box2_with(*bounds, (dvec2){at.x, at.y});
        }
    return is_flat;
}

bool grading_find(const placed_chart *c, int coarsest, box_tree *scratch, graded_cells *out)
{
    grader g = {c->scene, c->rays, .coarsest = coarsest, .triangles = placed_chart_triangles(c),
                scratch,  out};
    const uv_triangle *largest = g.triangles;
    box_tree_keep_first(scratch, 0);
    for (const uv_triangle *t = g.triangles; t < g.triangles + c->chart->triangle_count; t++) {
        if (doubled_area(t) > doubled_area(largest)) largest = t;
        if (!box_tree_add(scratch, box2_around(t->uv))) return false;
    }
    g.frame = triangle_frame_of(c->scene, c->instance, largest->triangle, 1);
    if (!(g.frame.area > 0 && doubled_area(largest) > 0)) return true;
    lead_with(&g, largest);

    box2 bounds;
    graded_cell whole = {(uint32_t)(c->chart - c->set->charts.items), 0, square_over(c->chart->size)};
    size_t first = out->count;
    bool is_flat = measure(&g, c, &bounds);
    if (!is_flat) whole.level = raise_level(&g, bounds, 0);
    if (!(is_flat ? divide(&g, whole) : array_push(out, whole))) return false;
    if (out->count == first + 1 && out->items[first].level == 0) out->count = first;
    return true;
}

bool grading_count(const scene *s, const ray_tree *rays, uint32_t instance, uint32_t triangle,
                   double texel_size, int coarsest, graded_texels *out)
{
    uv_triangle alone = {.triangle = triangle};
    box_tree tree = {0};
    graded_cells cells = {0};
    grader g = {s,     rays,  triangle_frame_of(s, instance, triangle, 1), .coarsest = coarsest, &alone,
                &tree, &cells};
    *out = (graded_texels){0};
    if (g.frame.area == 0) return true;
    for (int k = 0; k < 3; k++)
        alone.uv[k] = scale2(sub2(g.frame.corner[k], box2_around(g.frame.corner).low), 1 / texel_size);
    lead_with(&g, &alone);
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
