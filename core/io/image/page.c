#include "core/io/image/page.h"

dvec3 page_nearest(const page *p, dvec2 at)
{
    size_t x = (size_t)clampd(at.x, 0, p->width - 1), y = (size_t)clampd(at.y, 0, p->height - 1);
    return widen(p->texels[y * (size_t)p->width + x]);
}

dvec3 page_bilinear(const page *p, dvec2 at)
{
    dvec2 first = {floor(at.x - 0.5), floor(at.y - 0.5)},
          along = {at.x - 0.5 - first.x, at.y - 0.5 - first.y};
    dvec3 sum = {0, 0, 0};
    for (int dy = 0; dy < 2; dy++)
        for (int dx = 0; dx < 2; dx++) {
            double weight = (dx ? along.x : 1 - along.x) * (dy ? along.y : 1 - along.y);
            sum = add(sum, scale(page_nearest(p, add2(first, (dvec2){dx, dy})), weight));
        }
    return sum;
}
