#include "core/atlas/texel.h"

#define LEAST_AREA 1e-9 /* texels: less is the rounding of an edge that lies along a texel's side */

surface_point surface_point_on(const surface *s, dvec2 texel)
{
    affine frame = surface_frame(s);
    surface_point out = {affine_point(&frame, field_at(&s->position, texel)), s->axis[2], s->axis[2]};
    if (!s->smooth) return out;
    dvec3 normal = unit(field_at(&s->normal, texel));
    if (dot(normal, normal) > 0) out.normal = affine_vector(&frame, normal);
    return out;
}

/* The least and greatest x of the row's corners that lie along its top or bottom; crossed if none does. */
static dvec2 span_along(const polygon *row, double y)
{
    dvec2 span = {INFINITY, -INFINITY};
    for (int k = 0; k < row->count; k++)
        if (fabs(row->corner[k].y - y) < LEAST_AREA)
            span = (dvec2){mind(span.x, row->corner[k].x), maxd(span.y, row->corner[k].x)};
    return span;
}

void texel_walk_skip_to(texel_walk *walk, int y)
{
    const patch *p = walk->patch;
    polygon *row = &walk->row;
    row->count = p->corner_count;
    for (int k = 0; k < row->count; k++) row->corner[k] = widen2(p->corner[k]);
    polygon_clip(row, (dvec2){0, 1}, y);
    polygon_clip(row, (dvec2){0, -1}, -(y + 1));

    double left = p->width, right = 0;
    for (int k = 0; k < row->count; k++)
        left = mind(left, row->corner[k].x), right = maxd(right, row->corner[k].x);
    dvec2 top = span_along(row, y), bottom = span_along(row, y + 1);
    walk->y = y;
    walk->x = (int)maxd(left, 0);
    walk->end = y < p->height ? (int)mind(ceil(right), p->width) : 0;
    walk->from = (int)clampd(ceil(maxd(top.x, bottom.x)), 0, p->width);
    walk->until = (int)clampd(mind(top.y, bottom.y), 0, p->width);
}

texel_walk texel_walk_begin(const scene_patches *r, uint32_t instance, const patch *p)
{
    texel_walk walk = {
        .patch = p, .surface = patch_surface(r, instance, p), .place = patch_place(r, instance, p)};
    texel_walk_skip_to(&walk, 0);
    return walk;
}

bool texel_walk_next(texel_walk *walk, texel_part *out)
{
    while (walk->y < walk->patch->height) {
        if (walk->x >= walk->end) {
            texel_walk_skip_to(walk, walk->y + 1);
            continue;
        }
        int x = walk->x++;
        out->area = 1;
        out->centroid = (dvec2){x + 0.5, walk->y + 0.5};
        if (x < walk->from || x >= walk->until) {
            polygon part = walk->row;
            polygon_clip(&part, (dvec2){1, 0}, x);
            polygon_clip(&part, (dvec2){-1, 0}, -(x + 1));
            out->area = fabs(polygon_area(&part, &out->centroid));
            if (out->area < LEAST_AREA) continue;
        }
        out->x = walk->place.x + x, out->y = walk->place.y + walk->y;
        out->point = surface_point_on(&walk->surface, out->centroid);
        return true;
    }
    return false;
}

/* Of a cut triangle's pieces, the one that a point is deepest in. *at becomes the point within it. */
static const chart_triangle *piece_holding(const atlas_layout *layout, uint32_t triangle, dvec2 *at)
{
    const chart_triangle *first = &layout->pieces.items[layout->first_piece[triangle]], *best = first;
    if (first->cut == ATLAS_UNCUT) return first;
    size_t end = first->cut + (layout->first_piece[triangle + 1] - layout->first_piece[triangle]);
    dvec2 point = {clampd(at->x, 0, 1), clampd(at->y, 0, 1 - clampd(at->x, 0, 1))};
    box2 near = box2_grown((box2){point, point}, 1e-9);
    double deepest = -INFINITY;
    for (size_t i = first->cut; deepest < 0 && (i = box_tree_next(&layout->cut_tree, near, i, end)) < end;
         i++) {
        affine2 to_triangle = affine2_spanning(layout->cuts.items[i].corner),
                to_piece = affine2_inverse(&to_triangle);
        dvec2 within = affine2_point(&to_piece, point);
        double depth = mind(mind(within.x, within.y), 1 - within.x - within.y);
        if (depth > deepest) deepest = depth, best = first + (i - first->cut), *at = within;
    }
    return best;
}

bool texel_locate(const atlas *a, uint32_t instance, uint32_t triangle, dvec2 at, texel_address *out)
{
    const atlas_layout *layout = &a->layouts.items[a->instances[instance].layout];
    if (atlas_layout_is_empty(layout)) return false;
    const chart_triangle *piece = piece_holding(layout, triangle, &at);
    dvec2 first = widen2(piece->uv[0]);
    affine2 to_block = {first, sub2(widen2(piece->uv[1]), first), sub2(widen2(piece->uv[2]), first)};
    atlas_place place = a->places.items[a->instances[instance].first_place + piece->block];
    *out = (texel_address){place.page, add2(affine2_point(&to_block, at), (dvec2){place.x, place.y})};
    return cross2(to_block.x, to_block.y) != 0;
}

uint32_t **texel_numbers_create(const atlas *a)
{
    uint32_t **numbers = allocate(uint32_t *, a->pages.count);
    for (size_t i = 0; numbers && i < a->pages.count; i++) {
        numbers[i] = allocate(uint32_t, (size_t)a->pages.items[i].width * (size_t)a->pages.items[i].height);
        if (numbers[i]) continue;
        texel_numbers_free(a, numbers);
        return NULL;
    }
    return numbers;
}

void texel_numbers_free(const atlas *a, uint32_t **numbers)
{
    for (size_t i = 0; numbers && i < a->pages.count; i++) free(numbers[i]);
    free(numbers);
}
