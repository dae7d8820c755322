/* Greedy colouring. The lights go in their order along the scene's longest side, so each need only be
 * compared with those that still reach that far. */
#include "core/lights/shadowmask.h"

#include "core/base/sampling.h"

/* A ball about all that a light may shine on. */
typedef struct {
    const light_source *light;
    dvec3 centre;
    double radius;
    double low, high; /* along the sweep */
} light_region;

static double furthest_along(const scene_box *b, dvec3 from, dvec3 axis)
{
    dvec3 half = scale(scene_box_size(b), 0.5);
    return dot(sub(scene_box_centre(b), from), axis) + dot(half, magnitudes(axis));
}

static light_region region_of(const light_source *l, const scene_box *bounds, dvec3 sweep)
{
    light_bounds b = light_bound(l);
    light_region r = {l, b.centre, .radius = b.w > 0 ? b.range + b.radius : INFINITY};
    if (b.w > 0 && b.cos_spread > 0) {
        /* Through the cone's apex and its rim, or else about its rim. */
        double side = mind(b.range, maxd(furthest_along(bounds, b.centre, b.axis), 0) / b.cos_spread),
               sine = sqrt(1 - b.cos_spread * b.cos_spread);
        bool is_narrow = b.cos_spread > sine;
        double along = is_narrow ? side / (2 * b.cos_spread) : side * b.cos_spread;
        r.centre = add(b.centre, scale(b.axis, along)),
        r.radius = (is_narrow ? along : side * sine) + b.radius;
    }
    r.low = dot(r.centre, sweep) - r.radius, r.high = dot(r.centre, sweep) + r.radius;
    return r;
}

static bool regions_overlap(const light_region *a, const light_region *b)
{
    return length(sub(a->centre, b->centre)) < a->radius + b->radius &&
           light_may_reach(a->light, b->centre, b->radius) && light_may_reach(b->light, a->centre, a->radius);
}

/* Of those that reach everywhere, suns come first, and then the brightest. */
static int by_start(const void *left, const void *right)
{
    const light_region *a = left, *b = right;
    const double first[] = {a->low, light_bound(a->light).w, -brightness(a->light->color)},
                 second[] = {b->low, light_bound(b->light).w, -brightness(b->light->color)};
    for (size_t i = 0; i < COUNT_OF(first); i++)
        if (first[i] != second[i]) return first[i] < second[i] ? -1 : 1;
    return (a->light > b->light) - (a->light < b->light);
}

bool shadowmask_assign(const light_set *lights, const scene_box *bounds, int *channels)
{
    light_region *regions = allocate(light_region, lights->count);
    if (!regions) return false;
    dvec3 size = scene_box_size(bounds), sweep = size.x >= maxd(size.y, size.z)
                                                     ? (dvec3){1, 0, 0}
                                                     : (dvec3){0, size.y > size.z, size.y <= size.z};
    size_t count = 0;
    for (size_t i = 0; i < lights->count; i++) {
        channels[i] = NO_CHANNEL;
        if (lights->items[i].mode == MODE_SHADOWMASK)
            regions[count++] = region_of(&lights->items[i], bounds, sweep);
    }
    qsort(regions, count, sizeof *regions, by_start);

    /* Those that have a channel and still reach are kept at the front. */
    for (size_t i = 0, reaching = 0; i < count; i++) {
        const light_region next = regions[i];
        unsigned taken = 0;
        for (size_t k = reaching; k-- > 0;)
            if (regions[k].high <= next.low)
                regions[k] = regions[--reaching];
            else if (regions_overlap(&regions[k], &next))
                taken |= 1u << channels[regions[k].light - lights->items];
        int channel = __builtin_ctz(~taken);
        if (channel < MASK_CHANNELS)
            channels[next.light - lights->items] = channel, regions[reaching++] = next;
    }
    free(regions);
    return true;
}
