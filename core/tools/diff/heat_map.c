/* The view is from above, and goes through everything: a pixel shows the worst of all that lies under it, so
 * that no roof hides a change. */
#include "core/tools/diff/heat_map.h"

#define FLAT 0.05 /* a scene this thin for its height, such as one wall, is drawn from the side */

typedef struct {
    float difference, lux;
    uint32_t readings;
} pixel;

typedef struct {
    dvec3 right, down;
} view_axes;

static view_axes choose_axes(dvec3 size)
{
    if (size.z < FLAT * size.y) return (view_axes){{1, 0, 0}, {0, -1, 0}};
    if (size.x < FLAT * size.y) return (view_axes){{0, 0, 1}, {0, -1, 0}};
    return (view_axes){{1, 0, 0}, {0, 0, 1}};
}

static void splat(pixel *pixels, const diff_result *map, dvec2 at, double radius, const reading *r)
{
    int left = (int)maxd(at.x - radius, 0), right = (int)mind(at.x + radius, map->width - 1);
    int top = (int)maxd(at.y - radius, 0), bottom = (int)mind(at.y + radius, map->height - 1);
    for (int y = top; y <= bottom; y++)
        for (int x = left; x <= right; x++) {
            pixel *p = &pixels[(size_t)y * (size_t)map->width + (size_t)x];
            p->difference = maxf(p->difference, r->difference);
            p->lux += maxf(r->lux[r->bake], 0);
            p->readings++;
        }
}

/* Grey by its light, and bluer towards the threshold. Past that, from yellow to red. */
static dvec3 color_of(const pixel *p, double level, double threshold)
{
    if (p->readings == 0) return (dvec3){0, 0, 0};
    if (p->difference > threshold)
        return (dvec3){1, 0.9 * (1 - sqrt(mind((p->difference - threshold) / (1 - threshold), 1))), 0};
    double lux = p->lux / (double)p->readings, grey = 0.15 + 0.5 * lux / (lux + level);
    return (dvec3){grey, grey, grey + (threshold > 0 ? 0.35 * p->difference / threshold : 0)};
}

status heat_map_draw(const reading_set *set, double level, double threshold, int side, diff_result *out,
                     error *err)
{
    dvec3 size = scene_box_size(&set->box);
    view_axes axes = choose_axes(size);
    dvec2 extent = {dot(axes.right, size), fabs(dot(axes.down, size))};
    double per_metre = side / maxd(maxd(extent.x, extent.y), set->spacing),
           top = mind(dot(axes.down, size), 0);
    out->width = (int)clampd(round(extent.x * per_metre), 1, side);
    out->height = (int)clampd(round(extent.y * per_metre), 1, side);

    size_t count = (size_t)out->width * (size_t)out->height;
    pixel *pixels = allocate(pixel, count);
    out->rgb = pixels ? allocate(uint8_t, 3 * count) : NULL;
    for (size_t i = 0; out->rgb && i < set->readings.count; i++) {
        const reading *r = &set->readings.items[i];
        dvec2 at = {dot(axes.right, widen(r->position)), dot(axes.down, widen(r->position)) - top};
        splat(pixels, out, scale2(at, per_metre), set->spacing * per_metre, r);
    }
    for (size_t i = 0; out->rgb && i < count; i++) {
        dvec3 c = scale(color_of(&pixels[i], level, threshold), 255);
        out->rgb[3 * i] = (uint8_t)c.x, out->rgb[3 * i + 1] = (uint8_t)c.y,
                     out->rgb[3 * i + 2] = (uint8_t)c.z;
    }
    free(pixels);
    return out->rgb ? STATUS_OK : FAIL_MEMORY(err);
}
