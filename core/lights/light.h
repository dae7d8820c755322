/* The light model. A light is a shape, a frame, an emission profile and a group.
 *
 * Only this folder knows which shapes and profiles there are, though others may ask light_is_panel.
 * Everything else asks a light to
 *
 *     evaluate itself at eight points    evaluate.h
 *     end a shadow ray                   light_shadow_ray, and samples.h if it has a size
 *     bound itself                       light_bound, light_may_reach
 *     start beams                        light_start_beams, and proxies.h if it has a size */
#pragma once
#include "core/accel/ray.h"
#include "core/accel/start_beam.h"

typedef enum {
    LIGHT_SHAPE_SPHERE,  /* a point, if its radius is 0 */
    LIGHT_SHAPE_DISTANT, /* a disc at infinity */
    /* Panels: see panel.h. */
    LIGHT_SHAPE_RECTANGLE,
    LIGHT_SHAPE_DISC,
} light_shape;

typedef enum { LIGHT_PROFILE_UNIFORM, LIGHT_PROFILE_CONE } light_profile;

/* A weight that goes from 0 to 1 between two distances from a point. Zeroed, there is none. */
typedef struct {
    dvec3 centre; /* from the light's position */
    double start, end;
} light_fade;

/* How a lamp hands over to a light that stands for its group: see light_merge.h. Zeroed, it does not. */
typedef struct {
    light_fade
        in; /* a group's. Its light falls off from this centre, though its shadows are from its position */
    light_fade out; /* the `in` of the group that it belongs to */
    double reach;   /* past which it has faded out */
} light_blend;

/* As in scene_light. Zeroed, there is none. */
typedef struct {
    const light_image *image;
    dvec3 origin; /* of a distant light's */
    double side;  /* in metres; a lamp's is at a distance of one */
} light_cookie;

/* It has no padding, and what its shape and profile do not use is zero, so it can be hashed. */
typedef struct {
    light_shape shape_kind;
    light_profile profile;
    uint8_t casts_no_shadow; /* then only a panel has a size */
    uint8_t mode;            /* a light_mode */
    uint16_t group;          /* among the scene's */
    uint32_t node;           /* in the glTF document, or SCENE_NO_NODE */

    dvec3 position;  /* for a distant light, the unit vector towards it */
    dvec3 direction; /* of the profile's axis */
    dvec3 up;        /* square to that; zero unless the light varies around it */
    double radius;   /* that holds it; for a distant light, the sine of its angular radius */
    dvec2 extent;    /* a panel's: half its width, and half its height along `up` */
    double range;    /* INFINITY if it has none */

    double cos_outer, cone_scale; /* a cone's ramp is (cosine - cos_outer) * cone_scale, from 0 to 1 */
    dvec3 color;                  /* times intensity: candela, straight ahead of a panel; lux if distant */
    light_blend blend;
    const light_image *photometry; /* as in scene_light */
    light_cookie cookie;
} light_source;

static inline bool light_is_blended(const light_source *l)
{
    return l->blend.in.end > 0 || l->blend.out.end > 0;
}

static inline bool light_is_panel(const light_source *l) { return l->extent.x > 0; }

static inline bool light_has_up(const light_source *l)
{
    return l->photometry || l->cookie.image || light_is_panel(l);
}

/* The same light in the coordinates of an orthonormal frame. */
static inline light_source light_in_frame(const light_source *l, dvec3 origin, const dvec3 axis[3])
{
    light_source local = *l;
    local.position =
        in_axes(axis, l->shape_kind == LIGHT_SHAPE_DISTANT ? l->position : sub(l->position, origin));
    if (l->profile != LIGHT_PROFILE_UNIFORM) local.direction = in_axes(axis, l->direction);
    if (light_has_up(l)) local.direction = in_axes(axis, l->direction), local.up = in_axes(axis, l->up);
    if (l->cookie.image) local.cookie.origin = in_axes(axis, sub(l->cookie.origin, origin));
    if (light_is_blended(l)) {
        local.blend.in.centre = in_axes(axis, l->blend.in.centre);
        local.blend.out.centre = in_axes(axis, l->blend.out.centre);
    }
    return local;
}

/* What reports call lights, in the order that they list them. */
#define LIGHT_TYPE_COUNT 5
extern const char *const light_type_names[LIGHT_TYPE_COUNT];
int light_type_of(const light_source *l); /* an index into those */

/* Evaluating ------------------------------------------------------------------------------------------- */

/* Lux for each unit of its colour at one point, with nothing but the horizon in the way. */
double light_irradiance(const light_source *l, dvec3 position, dvec3 normal);

#define PHOTOMETRY_BREADTH 0.25

/* Its irradiance changes over about this share of the distance from it: 1, or less in a narrow cone. */
static inline double light_breadth(const light_source *l)
{
    if (l->photometry) return PHOTOMETRY_BREADTH;
    bool is_narrow = l->profile == LIGHT_PROFILE_CONE && l->radius == 0 && l->cos_outer > 0;
    return is_narrow ? clampd(1.5 * sqrt(1 - l->cos_outer * l->cos_outer), 1e-3, 1) : 1;
}

/* Bounding --------------------------------------------------------------------------------------------- */

/* A sphere that holds all of a light, and the cone and the distance within which it shines. */
typedef struct {
    dvec3 centre;
    double w; /* the centre's homogeneous coordinate: 1, or 0 at infinity, where the radius is a sine */
    double radius, range;
    dvec3 axis;
    double cos_spread; /* -1 if it shines every way */
} light_bounds;

static inline light_bounds light_bound(const light_source *l)
{
    switch (l->shape_kind) {
    case LIGHT_SHAPE_DISTANT:
        return (light_bounds){l->position, 0, l->radius, INFINITY, scale(l->position, -1), 1};
    case LIGHT_SHAPE_RECTANGLE:
    case LIGHT_SHAPE_DISC: return (light_bounds){l->position, 1, l->radius, l->range, l->direction, 0};
    case LIGHT_SHAPE_SPHERE: break;
    }
    bool has_cone = l->profile == LIGHT_PROFILE_CONE;
    return (light_bounds){l->position,
                          1,
                          l->radius,
                          l->blend.reach > 0 ? l->blend.reach : l->range,
                          has_cone ? l->direction : (dvec3){0, 1, 0},
                          has_cone ? l->cos_outer : -1};
}

/* From a point to the centre; of unit length if that is at infinity. */
static inline dvec3 light_way(const light_bounds *b, dvec3 from) { return sub(b->centre, scale(from, b->w)); }

/* Whether a point is inside them. Nothing casts a shadow there, unless the light is a panel. */
static inline bool light_holds(const light_bounds *b, dvec3 point)
{
    dvec3 way = light_way(b, point);
    return dot(way, way) < b->radius * b->radius;
}

/* How far it reaches from its centre along a unit vector. */
double light_rise(const light_source *l, dvec3 up);

/* From a point to a lamp's centre, or to the nearest point of the rectangle that holds a panel. */
double light_gap(const light_source *l, dvec3 point);

/* Whether its range and its cone let it light anything within `radius` of a point. */
bool light_may_reach(const light_source *l, dvec3 point, double radius);

/* Shadow rays ------------------------------------------------------------------------------------------ */

/* The ray along the way to a point of the light. Light leaves the shape's surface, so the ray ends
 * `clearance` before that. */
ray light_shadow_ray(const light_source *l, dvec3 from, dvec3 way, double clearance);

/* Beams ------------------------------------------------------------------------------------------------ */

/* Where a lamp's beams start: at its centre, or just in front of a panel's. */
dvec3 light_origin(const light_source *l);

/* Appends beams from its centre, which cover all that it lights within `bounds`. False if memory runs out. */
bool light_start_beams(const light_source *l, const box *bounds, start_beams *out);
