#include "core/scene/overhang.h"

void overhang_set_free(overhang_set *set)
{
    array_free(&set->triangles);
    polygon_list_free(&set->polygons);
}

static int by_number(const void *left, const void *right)
{
    const overhanging_triangle *a = left, *b = right;
    return (a->triangle > b->triangle) - (a->triangle < b->triangle);
}

const overhanging_triangle *overhang_find(const overhang_set *set, uint32_t triangle)
{
    const overhanging_triangle key = {.triangle = triangle};
    return set ? bsearch(&key, set->triangles.items, set->triangles.count, sizeof key, by_number) : NULL;
}

static bool polygon_holds(const vec2 *corner, const vec2 *end, dvec2 at)
{
    const double margin = 1e-6; /* for the floats, so that two polygons leave no gap between them */
    for (const vec2 *before = end - 1; corner < end; before = corner++) {
        dvec2 side = sub2(widen2(*corner), widen2(*before));
        double size = fabs(side.x) + fabs(side.y); /* one that is shorter than rounding may point anywhere */
        if (size > margin && cross2(side, sub2(at, widen2(*before))) < -margin * size) return false;
    }
    return true;
}

bool overhang_holds(const overhang_set *set, const overhanging_triangle *t, vec3 second, dvec2 at)
{
    if (second.x != t->second.x || second.y != t->second.y || second.z != t->second.z)
        at = (dvec2){at.y, at.x};
    const polygon_list *list = &set->polygons;
    for (uint32_t i = t->first; i < t->end; i++)
        if (polygon_holds(list->corners.items + polygon_list_start(list, i),
                          list->corners.items + list->ends.items[i], at))
            return true;
    return false;
}
