#include "core/io/gltf/light.h"

#include "core/base/trig.h"
#include "core/io/gltf/extension.h"

#include <string.h>

/* Far beyond any lamp, and leaves a float room for dividing by small distances and adding lights up. */
#define MAX_INTENSITY 1e18

#define DEFAULT_NITS 1000
#define DEFAULT_COOKIE_METRES 10

/* In radians: exporters round a right angle up to 1.571. */
#define ANGLE_ROUNDING 1e-3

const char *const light_extension_names[LIGHTS_NONE] = {[LIGHTS_IES] = "EXT_lights_ies",
                                                        [LIGHTS_AREA] = "EXT_lights_area",
                                                        [LIGHTS_PUNCTUAL] = "KHR_lights_punctual"};

const char *const gltf_light_types[LIGHT_TYPES] = {[LIGHT_POINT] = "point",
                                                   [LIGHT_SPOT] = "spot",
                                                   [LIGHT_SUN] = "directional",
                                                   [LIGHT_RECT] = "rect",
                                                   [LIGHT_DISC] = "disk"};

light_extension light_extension_of(const json_t *node)
{
    light_extension e = 0;
    while (e < LIGHTS_NONE && !light_member(node, e)) e++;
    return e;
}

bool light_drop_unlinked(const gltf *doc, json_t *root, light_extension e)
{
    if (extension_is_used(doc, "KHR_animation_pointer")) return true;
    const json_t *nodes = json_object_get(root, "nodes"),
                 *all = json_object_get(light_member(root, e), "lights");
    uint32_t *known = allocate(uint32_t, json_array_size(all)); /* 1 + its new number */
    json_t *kept = json_array();
    bool ok = known && kept;
    for (size_t i = 0; ok && i < json_array_size(nodes); i++) {
        json_t *link = light_member(json_array_get(nodes, i), e);
        uint32_t old = gltf_index_at(link, "light", json_array_size(all));
        if (old == GLTF_NONE) continue;
        if (!known[old]) {
            ok = json_array_append(kept, json_array_get(all, old)) == 0;
            known[old] = (uint32_t)json_array_size(kept);
        }
        ok = ok && gltf_set_whole(link, "light", known[old] - 1);
    }
    if (json_array_size(kept) == 0)
        extension_withdraw(root, light_extension_names[e]);
    else
        ok = ok && json_object_set(light_member(root, e), "lights", kept) == 0;
    free(known);
    json_decref(kept);
    return ok;
}

item light_definition_at(const gltf *doc, light_extension e, size_t number)
{
    static const char *const kinds[LIGHTS_NONE] = {
        [LIGHTS_IES] = "IES profile", [LIGHTS_AREA] = "area light", [LIGHTS_PUNCTUAL] = "light"};
    return item_at(light_definitions(doc, e), kinds[e], number);
}

status light_follow_link(const gltf *doc, const item *node, light_extension e, item *link, item *definition,
                         error *err)
{
    item root = item_root(doc->root), extension;
    json_t *lights;
    uint32_t number;
    TRY(item_extension(node, light_extension_names[e], link, err));
    TRY(item_extension(&root, light_extension_names[e], &extension, err));
    TRY(item_array(&extension, "lights", &lights, err));
    TRY(item_link(link, "light", json_array_size(lights), &number, err));
    *definition = light_definition_at(doc, e, number);
    return STATUS_OK;
}

/* Definitions -------------------------------------------------------------------------------------------- */

static status read_kind(const item *light, light_extension e, light_kind *out, error *err)
{
    bool is_area = e == LIGHTS_AREA;
    const char *name = is_area ? "rect" : "";
    TRY(item_text(light, "type", &name, err));
    for (*out = is_area ? LIGHT_RECT : LIGHT_POINT; *out <= (is_area ? LIGHT_DISC : LIGHT_SUN); ++*out)
        if (strcmp(name, gltf_light_types[*out]) == 0) return STATUS_OK;
    return REFUSE(light, err, "its type is \"%.20s\", not %s", name,
                  is_area ? "rect or disk" : "point, spot or directional");
}

status light_check_intensity(const item *light, const scene_light *l, error *err)
{
    if (maxd(l->color.x, maxd(l->color.y, l->color.z)) <= MAX_INTENSITY) return STATUS_OK;
    return REFUSE_LIMIT(light, err, "its intensity is over %g", MAX_INTENSITY);
}

/* An IES light has these in its node's link, and the colour is clamped there. */
static status read_color(const item *light, light_extension e, scene_light *out, error *err)
{
    const char *key = light_intensity_key(e);
    double color[3] = {1, 1, 1}, intensity = e == LIGHTS_AREA ? DEFAULT_NITS : 1;
    TRY(item_numbers(light, "color", 3, color, err));
    TRY(item_number(light, key, &intensity, err));
    for (int i = 0; i < 3 && e == LIGHTS_IES; i++) color[i] = clampd(color[i], 0, 1);
    if (intensity < 0 || color[0] < 0 || color[1] < 0 || color[2] < 0)
        return REFUSE(light, err, "its color and %s must not be negative", key);
    out->color = scale((dvec3){color[0], color[1], color[2]}, intensity);
    return light_check_intensity(light, out, err);
}

static double cone_cosine(double angle)
{
    return angle <= PI / 2 + ANGLE_ROUNDING ? maxd(cosine(angle), 0) : cosine(angle);
}

/* The extension stops at a right angle, but Godot's spots open until they shine every way. */
static status read_cone(const item *light, scene_light *out, error *err)
{
    item spot;
    double inner = 0, outer = PI / 4;
    TRY(item_object(light, "spot", &spot, err));
    TRY(item_number(&spot, "innerConeAngle", &inner, err));
    TRY(item_number(&spot, "outerConeAngle", &outer, err));
    if (inner < 0 || inner > outer || outer <= 0 || outer > PI + ANGLE_ROUNDING)
        return REFUSE(light, err, "its cone angles are %g and %g, not 0 <= inner <= outer <= pi", inner,
                      outer);
    out->cos_inner = cone_cosine(inner);
    out->cos_outer = cone_cosine(outer);
    return STATUS_OK;
}

static status read_extent(const item *light, scene_light *out, error *err)
{
    item rect;
    double size = 1, aspect = 1;
    TRY(item_number(light, "size", &size, err));
    TRY(item_object(light, "rect", &rect, err));
    if (out->kind == LIGHT_RECT) TRY(item_number(&rect, "aspect", &aspect, err));
    if (size <= 0 || aspect <= 0) return REFUSE(light, err, "its size and aspect must be more than 0");
    out->extent = (dvec2){size * aspect / 2, size / 2};
    return STATUS_OK;
}

static status read_cookie_size(const item *owner, scene_light *out, error *err)
{
    const json_t *value = json_object_get(item_get(owner, "extras"), "bake_cookie_size");
    if (!value) return STATUS_OK;
    out->cookie_size = json_number_value(value), out->states_cookie_size = true;
    if (out->cookie_size >= SCENE_CONTACT && out->cookie_size <= SCENE_MAX_DISTANCE) return STATUS_OK;
    return REFUSE(owner, err, "its bake_cookie_size must be a length from %g to %g", SCENE_CONTACT,
                  SCENE_MAX_DISTANCE);
}

/* From the extras of a light or of its node. Extras may be any JSON; only an object can hold a size. */
static status read_size(const item *owner, scene_light *out, error *err)
{
    bool is_sun = out->kind == LIGHT_SUN;
    if (!is_sun && !scene_light_has_radius(out)) return STATUS_OK;
    if (is_sun) TRY(read_cookie_size(owner, out, err));
    const char *key = is_sun ? "bake_angle" : "bake_radius";
    double most = is_sun ? SCENE_MAX_SUN_ANGLE : SCENE_MAX_DISTANCE; /* see scene_rescale */
    const json_t *value = json_object_get(item_get(owner, "extras"), key);
    if (!value) return STATUS_OK;
    double size = json_number_value(value);
    if (!json_is_number(value) || size < 0 || size > most)
        return REFUSE(owner, err, "its %s must be %s from 0 to %g", key, is_sun ? "degrees" : "a length",
                      most);
    out->size = size;
    out->states_size = true;
    return STATUS_OK;
}

status light_read_definition(const item *light, light_extension e, scene_light *out, error *err)
{
    out->range = INFINITY, out->cookie_size = DEFAULT_COOKIE_METRES;
    if (e == LIGHTS_IES) return out->kind = LIGHT_POINT, read_size(light, out, err);
    TRY(read_kind(light, e, &out->kind, err));
    TRY(read_color(light, e, out, err));
    if (e == LIGHTS_AREA) return read_extent(light, out, err);
    if (out->kind != LIGHT_SUN) TRY(item_number(light, "range", &out->range, err));
    if (out->range <= 0) return REFUSE(light, err, "its range must be more than 0, or left out");
    if (out->kind == LIGHT_SPOT) TRY(read_cone(light, out, err));
    return read_size(light, out, err);
}

/* Nodes -------------------------------------------------------------------------------------------------- */

bool light_place(scene_light *l, const affine *world)
{
    l->position = world->origin;
    if (!isnormal(dot(world->z, world->z))) return false;
    l->direction = unit(sub((dvec3){0}, world->z));
    /* A shear leans +y towards the direction, and a scale may leave nothing of it. */
    dvec3 right = cross(l->direction, unit(world->y));
    if (!(length(right) > LIGHT_LEAST_SINE)) right = unit(world->x);
    dvec3 up = cross(right, l->direction);
    l->up = length(up) > LIGHT_LEAST_SINE ? unit(up) : perpendicular(l->direction);
    return true;
}

/* Its own extras come before those that its node inherits, and after those that its node states. */
static status read_use(const item *definition, const item *node, node_extras extras, scene *s,
                       scene_light *out, error *err)
{
    item own = extras_of(definition), stated = extras_of(node);
    TRY(extras_read_lighting(&own, &extras, err));
    TRY(extras_read_lighting(&stated, &extras, err));
    out->mode = extras.mode;
    return group_number(&s->groups, extras.mode == MODE_NONE ? NULL : extras.group, &out->group, err);
}

status light_read(const gltf *doc, const item *node, const placement *placed, scene *out, error *err)
{
    const affine *world = &placed->world;
    item link, definition;
    TRY(item_object(node, "extensions", &link, err));
    light_extension e = light_extension_of(node->json);
    if (e == LIGHTS_NONE) return STATUS_OK;
    TRY(light_follow_link(doc, node, e, &link, &definition, err));

    scene_light light = {.node = node->number,
                         .direction = {0, 0, -1},
                         .up = {0, 1, 0},
                         .is_mirrored = affine_determinant(world) < 0};
    TRY(light_read_definition(&definition, e, &light, err));
    if (e == LIGHTS_IES) TRY(read_color(&link, e, &light, err));
    TRY(read_size(node, &light, err));
    TRY(read_use(&definition, node, placed->extras, out, &light, err));
    if (!light_place(&light, world) && (light.kind != LIGHT_POINT || e == LIGHTS_IES))
        return REFUSE(node, err, "its scale leaves its light with no direction");
    light.extent = scale2(light.extent, affine_stretch(world));
    return array_push(&out->lights, light) ? STATUS_OK : FAIL_MEMORY(err);
}
