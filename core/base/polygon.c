#include "core/base/polygon.h"

#include <string.h>

void polygon_clip(polygon *p, dvec2 normal, double offset)
{
    double height[POLYGON_CORNERS];
    int top = 0, outside = 0;
    for (int i = 0; i < p->count; i++) {
        height[i] = dot2(normal, p->corner[i]) - offset;
        outside += height[i] < 0;
        if (height[i] > height[top]) top = i;
    }
    if (outside == 0) return;
    if (height[top] <= 0) {
        p->count = 0;
        return;
    }

    /* Keeping only the run of corners around the highest means that rounding can never add two. */
    int last = p->count - 1, first = top;
    while (height[first] >= 0) first = first ? first - 1 : last;
    dvec2 kept[POLYGON_CORNERS + 1];
    int count = 0;
    for (int i = first, next, crossings = 0; crossings < 2; i = next) {
        next = i < last ? i + 1 : 0;
        if (height[i] >= 0) kept[count++] = p->corner[i];
        if ((height[i] < 0) == (height[next] < 0)) continue;
        double along = height[i] / (height[i] - height[next]);
        kept[count++] = add2(p->corner[i], scale2(sub2(p->corner[next], p->corner[i]), along));
        crossings++;
    }
    p->count = mini(count, POLYGON_CORNERS);
    memcpy(p->corner, kept, (size_t)p->count * sizeof *kept);
}

void polygon_clip_to_convex(polygon *p, const dvec2 *corner, int count, double winding)
{
    for (int i = 0; i < count && p->count; i++) {
        dvec2 side = scale2(sub2(corner[i + 1 < count ? i + 1 : 0], corner[i]), winding),
              inward = {-side.y, side.x};
        polygon_clip(p, inward, dot2(inward, corner[i]));
    }
}

void polygon_clip_to_texel(polygon *p, dvec2 corner)
{
    polygon_clip(p, (dvec2){1, 0}, corner.x);
    polygon_clip(p, (dvec2){-1, 0}, -corner.x - 1);
    polygon_clip(p, (dvec2){0, 1}, corner.y);
    polygon_clip(p, (dvec2){0, -1}, -corner.y - 1);
}

double polygon_area(const polygon *p, dvec2 *centroid)
{
    double doubled = 0;
    dvec2 moment = {0, 0};
    for (int i = 2; i < p->count; i++) {
        dvec2 a = sub2(p->corner[i - 1], p->corner[0]), b = sub2(p->corner[i], p->corner[0]);
        doubled += cross2(a, b);
        moment = add2(moment, scale2(add2(a, b), cross2(a, b)));
    }
    if (doubled != 0) *centroid = add2(p->corner[0], scale2(moment, 1 / (3 * doubled)));
    return doubled / 2;
}

void polygon_list_free(polygon_list *list)
{
    array_free(&list->corners);
    array_free(&list->ends);
}
