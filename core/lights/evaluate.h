/* A light at eight points at once. This is the only falloff, and the only ramp of a cone. */
#pragma once
#include "core/lights/panel.h"
#include "core/scene/light_image.h"

/* What a loop is compiled for. The last suits every light. */
typedef enum {
    LIGHT_VARIANT_DISTANT,
    LIGHT_VARIANT_POINT,
    LIGHT_VARIANT_RANGED_POINT,
    LIGHT_VARIANT_BLENDED_POINT,
    LIGHT_VARIANT_ANY,
} light_variant;

/* A weight that is linear in the distance squared, and then kept from 0 to 1. */
typedef struct {
    float slope, offset;
} fade_ramp;

INLINE fade_ramp fade_ramp_for(const light_fade *f, float otherwise)
{
    if (f->end == 0) return (fade_ramp){0, otherwise};
    double slope = 1 / (f->end * f->end - f->start * f->start);
    return (fade_ramp){(float)slope, (float)(-f->start * f->start * slope)};
}

/* A light in floats. */
typedef struct {
    light_variant variant; /* the fastest that suits it */
    bool is_distant, has_cone, is_blended;
    vec3 position, direction, up, right;
    vec3 color;
    const light_image *photometry, *cookie;
    vec3 cookie_origin;
    float per_cookie_side, footprint;
    float radius, per_range_squared;
    float cone_scale, cone_offset;
    float cone_blur; /* cone_scale times half a footprint */
    float cone_bend; /* the variance of a position in a footprint */
    vec3 group_centre;
    fade_ramp in, out;
    panel_kernel panel; /* zeroed unless it is one */
} light_kernel;

/* Each point stands for a square of the plane z = 0 whose side is `footprint`, which may be 0. The points
 * should be near the origin of the light's coordinates. */
INLINE light_kernel light_kernel_for(const light_source *l, double footprint)
{
    light_kernel k = {.variant = LIGHT_VARIANT_ANY,
                      .position = narrow(l->position),
                      .color = narrow(l->color),
                      .radius = (float)l->radius,
                      .per_range_squared = (float)(1 / (l->range * l->range))};
    if (light_is_blended(l)) {
        k.is_blended = true, k.position = narrow(add(l->position, l->blend.in.centre));
        k.group_centre = narrow(add(l->position, l->blend.out.centre));
        k.in = fade_ramp_for(&l->blend.in, 1), k.out = fade_ramp_for(&l->blend.out, 0);
    }
    if (light_has_up(l)) {
        k.direction = narrow(l->direction), k.up = narrow(l->up),
        k.right = narrow(cross(l->direction, l->up));
        k.photometry = l->photometry, k.cookie = l->cookie.image, k.footprint = (float)footprint;
        k.cookie_origin = narrow(l->cookie.origin),
        k.per_cookie_side = k.cookie ? (float)(1 / l->cookie.side) : 0;
    }
    switch (l->shape_kind) {
    case LIGHT_SHAPE_DISTANT: k.is_distant = true; break;
    case LIGHT_SHAPE_RECTANGLE:
    case LIGHT_SHAPE_DISC:
        k.panel = (panel_kernel){panel_outline_of(l), .extent = {(float)l->extent.x, (float)l->extent.y}};
        k.panel.per_area = (float)(1 / (k.panel.outline.area * l->extent.x * l->extent.y));
        break;
    case LIGHT_SHAPE_SPHERE: break;
    }
    switch (l->profile) {
    case LIGHT_PROFILE_UNIFORM:
        if (l->radius > 0 || l->photometry) break;
        k.variant = k.is_distant          ? LIGHT_VARIANT_DISTANT
                    : k.is_blended        ? LIGHT_VARIANT_BLENDED_POINT
                    : l->range < INFINITY ? LIGHT_VARIANT_RANGED_POINT
                                          : LIGHT_VARIANT_POINT;
        break;
    case LIGHT_PROFILE_CONE:
        k.has_cone = true, k.direction = narrow(l->direction);
        k.cone_scale = (float)l->cone_scale, k.cone_offset = (float)(-l->cos_outer * l->cone_scale);
        k.cone_blur = (float)(l->cone_scale * footprint / 2),
        k.cone_bend = (float)(footprint * footprint / 12);
        break;
    }
    return k;
}

/* Calls an inline function with these arguments and then the kernel's variant as a constant, so that each
 * variant gets a loop of its own. */
#define LIGHT_SPECIALISE(kernel, function, ...)                                                              \
    ((kernel)->variant == LIGHT_VARIANT_POINT           ? function(__VA_ARGS__, LIGHT_VARIANT_POINT)         \
     : (kernel)->variant == LIGHT_VARIANT_RANGED_POINT  ? function(__VA_ARGS__, LIGHT_VARIANT_RANGED_POINT)  \
     : (kernel)->variant == LIGHT_VARIANT_BLENDED_POINT ? function(__VA_ARGS__, LIGHT_VARIANT_BLENDED_POINT) \
     : (kernel)->variant == LIGHT_VARIANT_DISTANT       ? function(__VA_ARGS__, LIGHT_VARIANT_DISTANT)       \
                                                        : function(__VA_ARGS__, LIGHT_VARIANT_ANY))

/* The square of the ramp, as KHR_lights_punctual has it. It is the mean across the footprint, taking the ramp
 * as linear there: the value at one point would give a hard-edged cone a jagged rim. */
INLINE vf cone_factor(const light_kernel *k, vf3 toward, vf per_distance)
{
    vf cosine = -dot3(toward, splat3(k->direction));
    vf slope_x = k->direction.x + toward.x * cosine, slope_y = k->direction.y + toward.y * cosine;
    vf half =
        vf_max(vf_sqrt(slope_x * slope_x + slope_y * slope_y) * per_distance * k->cone_blur, vf_splat(1e-3f));
    vf mean = cosine * (1 - k->cone_bend * per_distance * per_distance); /* the cosine is not quite linear */
    vf ramp = vf_min(mean * k->cone_scale + k->cone_offset, 1 + half);
    vf low = vf_saturate(ramp - half), high = vf_saturate(ramp + half),
       full = vf_max(ramp + half - 1, vf_splat(0));
    return ((high - low) * (high * (high + low) + low * low) * (1.0f / 3) + full) / (half + half);
}

/* Along the light's right, up and direction. */
INLINE vf3 in_light_axes(const light_kernel *k, vf3 way)
{
    return (vf3){dot3(way, splat3(k->right)), dot3(way, splat3(k->up)), dot3(way, splat3(k->direction))};
}

INLINE vf photometry_factor(const light_kernel *k, vf3 toward)
{
    vf3 back = in_light_axes(k, toward);
    vf around = vf_angle(-back.x, -back.y) * (float)(0.5 / PI),
       down = vf_angle(-back.z, vf_sqrt(back.x * back.x + back.y * back.y)) * (float)(1 / PI), factor;
    for (int i = 0; i < LANES; i++)
        factor[i] = light_image_sample(k->photometry, (vec2){around[i], down[i]}, 0, TILED_ACROSS).x;
    return factor;
}

/* Its colour times its intensity, as its cookie leaves them. */
INLINE vf3 light_color_at(const light_kernel *k, vf3 at)
{
    vf3 color = splat3(k->color);
    if (!k->cookie) return color;
    vf3 way = in_light_axes(k, sub3(at, splat3(k->is_distant ? k->cookie_origin : k->position)));
    vf per_side =
        k->per_cookie_side / (k->is_distant ? vf_splat(1) : vf_max(way.z, vf_splat((float)SCENE_CONTACT)));
    for (int i = 0; i < LANES; i++) {
        vec2 place = {0.5f + way.x[i] * per_side[i], 0.5f - way.y[i] * per_side[i]};
        vf3_set_lane(&color, i,
                     productf(k->color, light_image_sample(k->cookie, place, k->footprint * per_side[i],
                                                           k->is_distant ? TILED_BOTH_WAYS : TILED_NOT)));
    }
    return color;
}

/* The square of light_gap. */
INLINE vf light_gap_squared(const light_kernel *k, vf3 at)
{
    vf3 way = sub3(splat3(k->position), at);
    if (k->panel.outline.count) {
        way = in_light_axes(k, way);
        way.x = vf_max(vf_abs(way.x) - k->panel.extent.x, vf_splat(0));
        way.y = vf_max(vf_abs(way.y) - k->panel.extent.y, vf_splat(0));
    }
    return dot3(way, way);
}

/* `squared` is the distance from the kernel's position. */
INLINE vf blend_weight(const light_kernel *k, vf3 at, vf squared)
{
    vf3 way = sub3(splat3(k->group_centre), at);
    return vf_saturate(squared * k->in.slope + k->in.offset) *
           (1 - vf_saturate(dot3(way, way) * k->out.slope + k->out.offset));
}

typedef struct {
    vf irradiance; /* lux for each unit of the light's colour, with nothing but the horizon in the way */
    vf3 direction; /* of unit length: the way that its light comes from on the whole */
    vf head_on;    /* the irradiance of a surface that faces that way */
} incident_light;

/* In radii. Further off, a panel is a point to within 0.01%, and the sum over its edges would round. */
#define PANEL_FAR 200

static inline incident_light evaluate_panel(const light_kernel *k, vf3 at, vf3 normal)
{
    vf3 offset = sub3(splat3(k->position), at), way = in_light_axes(k, offset);
    way.z = -way.z;
    vi is_in_front = way.z > (float)SCENE_CONTACT;
    if (!vi_bits(is_in_front)) return (incident_light){.direction = unit3(offset)};
    normal = in_light_axes(k, normal);
    normal.z = -normal.z;

    vf squared = vf_max(dot3(way, way), vf_splat((float)(SCENE_CONTACT * SCENE_CONTACT)));
    vi is_far = squared > (PANEL_FAR * k->radius) * (PANEL_FAR * k->radius);
    vf3 near = panel_vector(&k->panel, way), far = scale3(way, way.z / squared / squared);
    vf3 vector = {vf_select(is_far, far.x, near.x), vf_select(is_far, far.y, near.y),
                  vf_select(is_far, far.z, near.z)};
    vf irradiance = dot3(vector, normal), height = dot3(way, normal);
    vf rise = vf_abs(normal.x) * k->panel.extent.x + vf_abs(normal.y) * k->panel.extent.y;
    vi is_cut = is_in_front & ~is_far & (vf_abs(height) < rise);
    if (vi_bits(is_cut))
        irradiance = vf_select(is_cut, panel_above_horizon(&k->panel, way, normal), irradiance);

    vf reach = squared * k->per_range_squared, factor = vf_max(1 - reach * reach, vf_splat(0));
    if (k->photometry) factor *= photometry_factor(k, unit3(offset));
    /* Times the distance squared it is about 1, and so can be squared in a float. */
    affinef from_axes = {k->right, k->up, scalef(k->direction, -1), {0, 0, 0}};
    vf3 direction = unit3(transform_vectors(&from_axes, scale3(vector, squared + k->radius * k->radius)));
    return (incident_light){
        vf_where(is_in_front & (irradiance > 0), irradiance * factor), direction,
        vf_where(is_in_front, dot3(transform_vectors(&from_axes, vector), direction) * factor)};
}

/* `normals` are of unit length; NULL stands for +z. The variant is one that LIGHT_SPECIALISE gave. */
INLINE incident_light light_evaluate_as(const light_kernel *k, light_variant variant, vf3 at,
                                        const vf3 *normals)
{
    bool any = variant == LIGHT_VARIANT_ANY, has_size = any && k->radius > 0;
    if (any && k->panel.outline.count)
        return evaluate_panel(k, at, normals ? *normals : splat3((vec3){0, 0, 1}));
    bool is_distant = any ? k->is_distant : variant == LIGHT_VARIANT_DISTANT;
    vf3 toward = splat3(k->position);
    vf per_distance = vf_splat(1), falloff = per_distance;
    if (!is_distant) {
        vf3 way = sub3(toward, at);
        vf squared = vf_max(way.x * way.x + (way.y * way.y + way.z * way.z),
                            vf_splat((float)(SCENE_CONTACT * SCENE_CONTACT)));
        per_distance = 1 / vf_sqrt(squared);
        toward = scale3(way, per_distance);
        /* Inside a sphere, its surface fills the hemisphere. */
        vf per_outside = has_size ? vf_min(per_distance, vf_splat(1 / k->radius)) : per_distance;
        vf reach = squared * k->per_range_squared;
        falloff = per_outside * per_outside;
        if (any || variant == LIGHT_VARIANT_RANGED_POINT) falloff *= vf_max(1 - reach * reach, vf_splat(0));
        if (any ? k->is_blended : variant == LIGHT_VARIANT_BLENDED_POINT)
            falloff *= blend_weight(k, at, squared);
        if (any && k->has_cone) falloff *= cone_factor(k, toward, per_distance);
        if (any && k->photometry) falloff *= photometry_factor(k, toward);
    }
    vf cosine = normals ? dot3(*normals, toward) : toward.z;
    cosine =
        has_size ? sphere_cosine(cosine, vf_saturate(k->radius * per_distance)) : vf_max(cosine, vf_splat(0));
    return (incident_light){cosine * falloff, toward, falloff};
}

/* The same, for a loop that is not worth specialising. */
INLINE incident_light light_evaluate(const light_kernel *k, vf3 at, const vf3 *normals)
{
    return light_evaluate_as(k, LIGHT_VARIANT_ANY, at, normals);
}
