#include "core/lights/lamp.h"

#include "core/lights/sphere.h"

/* The value at a part's centroid stands for all of it once it is this small against the lamp's distance.
 * The error is then at most three eighths of this number squared. */
#define SMALL_ENOUGH 0.1
#define MAX_HALVINGS 48 /* more than any texel needs to get down to SCENE_CONTACT */

lamp lamp_seen_from(const surface *s, const scene_light *light)
{
    lamp l = {.kind = light->kind,
              .size = light->size,
              .per_range_squared = 1 / (light->range * light->range),
              .spot_offset = 1,
              .breadth = 1};
    if (light->kind == LIGHT_SUN) {
        l.position = in_axes(s->axis, scale(light->direction, -1));
        return l;
    }
    l.position = in_axes(s->axis, sub(light->position, s->origin));
    if (light->kind == LIGHT_SPOT) {
        l.direction = in_axes(s->axis, light->direction);
        l.spot_scale =
            1 / maxd(light->cos_inner - light->cos_outer, 1e-3); /* as KHR_lights_punctual has it */
        l.spot_offset = -light->cos_outer * l.spot_scale;
        if (light->size == 0)
            l.breadth = clampd(1.5 * sqrt(1 - light->cos_outer * light->cos_outer), 1e-3, 1);
    }
    return l;
}

static double irradiance(const lamp *l, dvec3 to_lamp, dvec3 normal)
{
    double squared = dot(to_lamp, to_lamp), reach = squared * l->per_range_squared;
    dvec3 toward = unit(to_lamp);
    double spot = clampd(l->spot_offset - l->spot_scale * dot(l->direction, toward), 0, 1);
    double cosine = dot(toward, unit(normal));
    if (l->size > 0) {
        squared = maxd(squared, l->size * l->size);
        cosine = sphere_cosine(vf_splat((float)cosine), vf_splat((float)(l->size / sqrt(squared))))[0];
    }
    return maxd(cosine, 0) * maxd(1 - reach * reach, 0) * spot * spot / squared;
}

double lamp_irradiance(const lamp *l, dvec3 position, dvec3 normal)
{
    if (l->kind == LIGHT_SUN) return maxd(dot(l->position, unit(normal)), 0);
    return irradiance(l, sub(l->position, position), normal);
}

static double integrate(const lamp *l, const surface *s, const polygon *p, int halvings)
{
    dvec2 centroid = {0, 0};
    double area = fabs(polygon_area(p, &centroid));
    if (area == 0) return 0;

    dvec2 low = p->corner[0], high = low;
    for (int k = 1; k < p->count; k++) {
        low = (dvec2){mind(low.x, p->corner[k].x), mind(low.y, p->corner[k].y)};
        high = (dvec2){maxd(high.x, p->corner[k].x), maxd(high.y, p->corner[k].y)};
    }
    double width = (high.x - low.x) * length(s->position.x),
           height = (high.y - low.y) * length(s->position.y);
    dvec3 to_lamp = sub(l->position, field_at(&s->position, centroid));
    if (maxd(width, height) <= SMALL_ENOUGH * l->breadth * maxd(length(to_lamp), l->size) ||
        halvings == MAX_HALVINGS)
        return area * irradiance(l, to_lamp, field_at(&s->normal, centroid));

    double sum = 0;
    for (int side = -1; side <= 1; side += 2) {
        dvec2 inward = width > height ? (dvec2){side, 0} : (dvec2){0, side};
        polygon half = *p;
        polygon_clip(&half, inward, dot2(inward, add2(low, high)) / 2);
        sum += integrate(l, s, &half, halvings + 1);
    }
    return sum;
}

double lamp_integrate(const lamp *l, const surface *s, const polygon *area)
{
    return integrate(l, s, area, 0);
}
