#include "core/io/gltf/added.h"

#include "core/base/json_text.h"
#include "core/base/text.h"
#include "core/base/trig.h"
#include "core/io/gltf/extension.h"
#include "core/io/gltf/hierarchy.h"
#include "core/io/gltf/light.h"

#include <string.h>

#define POINT (1u << LIGHT_POINT)
#define SPOT (1u << LIGHT_SPOT)
#define SUN (1u << LIGHT_SUN)
#define RECT (1u << LIGHT_RECT)
#define AREA (RECT | 1u << LIGHT_DISC)
#define ANY (POINT | SPOT | SUN | AREA)

static const struct {
    const char *key;
    unsigned kinds; /* that may have it */
} members[] = {
    {"type", ANY},
    {"name", ANY},
    {"intensity", ANY},
    {"color", ANY},
    {"extras", ANY},
    {"position", ANY & ~SUN},
    {"direction", ANY & ~POINT},
    {"up", ANY & ~POINT},
    {"range", POINT | SPOT},
    {"spot", SPOT},
    {"size", AREA},
    {"rect", RECT},
};

static light_extension extension_for(const item *entry)
{
    const char *type = json_string_value(item_get(entry, "type"));
    return type && (strcmp(type, "rect") == 0 || strcmp(type, "disk") == 0) ? LIGHTS_AREA : LIGHTS_PUNCTUAL;
}

static status check_member(const item *entry, const char *key, light_kind kind, error *err)
{
    text_guess guess = {.typed = key};
    for (size_t i = 0; i < COUNT_OF(members); i++) {
        text_guess_offer(&guess, members[i].key);
        if (strcmp(key, members[i].key) != 0) continue;
        return members[i].kinds >> kind & 1 ? STATUS_OK : REFUSE(entry, err, "its type has no %s", key);
    }
    return REFUSE(entry, err, "unknown member \"%.64s\"%s", key, text_guess_hint(&guess, "\"", "\"").text);
}

/* The reader lets exporters off these, but what we write must be valid. */
static status check_strictly(const item *entry, error *err)
{
    item spot;
    const char *name;
    double color[3] = {1, 1, 1}, inner = 0, outer = PI / 4;
    TRY(item_text(entry, "name", &name, err));
    TRY(item_numbers(entry, "color", 3, color, err));
    TRY(item_object(entry, "spot", &spot, err));
    TRY(item_number(&spot, "innerConeAngle", &inner, err));
    TRY(item_number(&spot, "outerConeAngle", &outer, err));
    if (maxd(color[0], maxd(color[1], color[2])) > 1)
        return REFUSE(entry, err, "its color must be from 0 to 1");
    if (inner >= outer || outer > PI / 2)
        return REFUSE(entry, err, "its cone angles must be radians, with inner < outer <= pi/2");
    size_t angles = (item_get(&spot, "innerConeAngle") != NULL) + (item_get(&spot, "outerConeAngle") != NULL);
    if (json_object_size(spot.json) > angles)
        return REFUSE(entry, err, "its spot may have only innerConeAngle and outerConeAngle");
    json_t *rect = item_get(entry, "rect");
    if (json_object_size(rect) > (json_object_get(rect, "aspect") != NULL))
        return REFUSE(entry, err, "its rect may have only aspect");
    return STATUS_OK;
}

/* Its position, its direction, and an `up` that need not be square to that. */
static status read_place(const item *entry, scene_light *out, error *err)
{
    double p[3] = {0, 0, 0}, d[3] = {0, -1, 0}, u[3] = {0, 1, 0};
    TRY(item_numbers(entry, "position", 3, p, err));
    TRY(item_numbers(entry, "direction", 3, d, err));
    TRY(item_numbers(entry, "up", 3, u, err));
    dvec3 direction = {d[0], d[1], d[2]};
    if (!isnormal(dot(direction, direction))) return REFUSE(entry, err, "its direction has no length");
    out->position = (dvec3){p[0], p[1], p[2]}, out->direction = unit(direction),
    out->up = unit((dvec3){u[0], u[1], u[2]});
    if (item_get(entry, "up") && !(length(cross(out->direction, out->up)) > LIGHT_LEAST_SINE))
        return REFUSE(entry, err, "its up must point away from the line of its direction");
    return STATUS_OK;
}

static status check_entry(const item *entry, error *err)
{
    scene_light light = {0};
    if (!json_is_object(entry->json)) return REFUSE(entry, err, "it must be an object");
    TRY(light_read_definition(entry, extension_for(entry), &light, err));
    for (void *at = json_object_iter(entry->json); at; at = json_object_iter_next(entry->json, at))
        TRY(check_member(entry, json_object_iter_key(at), light.kind, err));
    if (extension_for(entry) == LIGHTS_PUNCTUAL) TRY(item_require(entry, "intensity", err));
    if (light.kind != LIGHT_SUN) TRY(item_require(entry, "position", err));
    TRY(check_strictly(entry, err));
    return read_place(entry, &light, err);
}

status added_lights_check(const json_t *list, error *err)
{
    if (!json_is_array(list))
        return FAIL(err, STATUS_USAGE,
                    "lights must be a list, like [{\"type\": \"point\", \"intensity\": 100, \"position\": "
                    "[0, 2, 0]}]");
    for (size_t i = 0; i < json_array_size(list); i++) {
        item entry = item_at(list, "lights: entry", i);
        TRY(status_blame(check_entry(&entry, err), STATUS_USAGE));
    }
    return STATUS_OK;
}

/* A quaternion: a roll about z, and then the shortest turn from -z, along which a node's light shines.
 * Straight back, any half turn will do. If `up` lies along the direction there is no roll. */
static json_t *rotation_of(const scene_light *l)
{
    dvec3 d = l->direction, q = {d.y, -d.x, 1 - d.z}; /* x, y and w */
    q = isnormal(dot(q, q)) ? unit(q) : (dvec3){0, 1, 0};
    affine turn;
    affine_from_parts((const double[3]){0}, (const double[]){q.x, q.y, 0, q.z}, (const double[]){1, 1, 1},
                      &turn);
    dvec3 roll = {dot(l->up, turn.y), -dot(l->up, turn.x), 0}; /* its cosine and sine */
    roll = length(roll) > LIGHT_LEAST_SINE ? unit(roll) : (dvec3){1, 0, 0};
    dvec3 half = unit(roll.x > 0 ? (dvec3){1 + roll.x, roll.y, 0} : (dvec3){roll.y, 1 - roll.x, 0});
    return json_pack("[ffff]", q.x * half.x + q.y * half.y + 0.0, q.y * half.x - q.x * half.y + 0.0,
                     q.z * half.y + 0.0, q.z * half.x + 0.0);
}

/* An object's member that is an object, made if absent. NULL if memory runs out. */
static json_t *member_object(json_t *object, const char *key)
{
    if (!json_object_get(object, key)) json_object_set_new(object, key, json_object());
    return json_object_get(object, key);
}

/* The entry itself, less its place, becomes the light's definition. */
static status add_light(gltf *doc, const item *entry, error *err)
{
    item root = item_root(doc->root), chosen, extension;
    json_t *list;
    const char *name = light_extension_names[extension_for(entry)];
    scene_light place;
    TRY(read_place(entry, &place, err));
    TRY(hierarchy_scene(doc, &chosen, err));
    TRY(item_array(&chosen, "nodes", &list, err));
    TRY(item_extension(&root, name, &extension, err));
    TRY(item_array(&extension, "lights", &list, err));

    json_object_del(entry->json, "position");
    json_object_del(entry->json, "direction");
    json_object_del(entry->json, "up");
    bool is_spot = strcmp(json_string_value(item_get(entry, "type")), "spot") == 0;
    json_int_t light = (json_int_t)json_array_size(list), node = (json_int_t)json_array_size(doc->nodes);
    bool ok = (!is_spot || member_object(entry->json, "spot")) &&
              gltf_append(member_object(member_object(doc->root, "extensions"), name), "lights",
                          json_incref(entry->json)) &&
              gltf_append(doc->root, "nodes",
                          json_pack("{ss s[fff] so s{s{sI}}}", "name", entry->name ? entry->name : "Light",
                                    "translation", place.position.x, place.position.y, place.position.z,
                                    "rotation", rotation_of(&place), "extensions", name, "light", light)) &&
              gltf_append(chosen.json, "nodes", json_integer(node)) &&
              (extension_is_used(doc, name) || gltf_append(doc->root, "extensionsUsed", json_string(name)));
    doc->nodes = json_object_get(doc->root, "nodes");
    return ok ? STATUS_OK : FAIL_MEMORY(err);
}

/* North is -z, and east +x. */
static json_t *describe_sun(const double sun[3])
{
    double azimuth = sun[0] * (PI / 180), elevation = sun[1] * (PI / 180), level = cosine(elevation);
    return json_pack("{ss ss sf s[fff]}", "type", "directional", "name", "Sun", "intensity", sun[2],
                     "direction", -sine(azimuth) * level, -sine(elevation), cosine(azimuth) * level);
}

status gltf_add_lights(gltf *doc, const char *lights, const double sun[3], error *err)
{
    json_t *list = *lights ? NULL : json_array();
    if (*lights) json_text_parse((span){(const uint8_t *)lights, strlen(lights)}, 0, &list, NULL);
    status st = list ? STATUS_OK : FAIL_MEMORY(err);
    if (st == STATUS_OK && sun[2] > 0 && json_array_append_new(list, describe_sun(sun)) != 0)
        st = FAIL_MEMORY(err);
    for (size_t i = 0; st == STATUS_OK && i < json_array_size(list); i++) {
        item entry = item_at(list, "added light", i);
        st = add_light(doc, &entry, err);
    }
    json_decref(list);
    return st;
}
