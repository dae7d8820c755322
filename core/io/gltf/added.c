#include "core/io/gltf/added.h"

#include "core/base/json_text.h"
#include "core/base/text.h"
#include "core/base/trig.h"
#include "core/io/gltf/embed.h"
#include "core/io/gltf/extension.h"
#include "core/io/gltf/hierarchy.h"
#include "core/io/gltf/light.h"

#include <string.h>
#include <unistr.h>

#define POINT (1u << LIGHT_POINT)
#define SPOT (1u << LIGHT_SPOT)
#define SUN (1u << LIGHT_SUN)
#define RECT (1u << LIGHT_RECT)
#define AREA (RECT | 1u << LIGHT_DISC)
#define PROFILED (1u << (LIGHT_DISC + 1)) /* a point that has `ies` */
#define ANY (POINT | SPOT | SUN | AREA | PROFILED)

static const struct {
    const char *key;
    unsigned sorts; /* that may have it */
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
    {"ies", PROFILED},
    {"cookie", SPOT | SUN},
};

const char *const added_file_keys[ADDED_FILE_KEYS] = {"ies", "cookie"};

static bool has_type(const item *entry, const char *type)
{
    const char *stated = json_string_value(item_get(entry, "type"));
    return stated && strcmp(stated, type) == 0;
}

static light_extension extension_for(const item *entry)
{
    if (item_get(entry, "ies")) return LIGHTS_IES;
    return has_type(entry, "rect") || has_type(entry, "disk") ? LIGHTS_AREA : LIGHTS_PUNCTUAL;
}

static status check_member(const item *entry, const char *key, unsigned sort, error *err)
{
    text_guess guess = {.typed = key};
    for (size_t i = 0; i < COUNT_OF(members); i++) {
        text_guess_offer(&guess, members[i].key);
        if (strcmp(key, members[i].key) != 0) continue;
        if (members[i].sorts & sort) return STATUS_OK;
        return REFUSE(entry, err, "%s has no %s", sort == PROFILED ? "a light with ies" : "its type", key);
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

static status check_files(const item *entry, error *err)
{
    for (size_t i = 0; i < ADDED_FILE_KEYS; i++) {
        const char *name = NULL;
        TRY(item_text(entry, added_file_keys[i], &name, err));
        if (name && (!*name || u8_check((const uint8_t *)name, strlen(name))))
            return REFUSE(entry, err, "its %s must name a file, by a path in UTF-8", added_file_keys[i]);
    }
    return item_get(entry, "cookie") ? item_object(entry, "extras", &(item){0}, err) : STATUS_OK;
}

static status check_profiled(const item *entry, error *err)
{
    double color[3] = {1, 1, 1}, intensity = 1;
    TRY(item_numbers(entry, "color", 3, color, err));
    TRY(item_number(entry, "intensity", &intensity, err));
    if (mind(mind(color[0], color[1]), mind(color[2], intensity)) < 0)
        return REFUSE(entry, err, "its color and intensity must not be negative");
    if (!item_get(entry, "type") || has_type(entry, "point")) return STATUS_OK;
    return REFUSE(entry, err, "its ies gives it its beam, so its type must be point, or left out");
}

static status check_entry(const item *entry, error *err)
{
    scene_light light = {0};
    light_extension e = extension_for(entry);
    if (!json_is_object(entry->json)) return REFUSE(entry, err, "it must be an object");
    TRY(light_read_definition(entry, e, &light, err));
    if (e == LIGHTS_IES) TRY(check_profiled(entry, err));
    for (void *at = json_object_iter(entry->json); at; at = json_object_iter_next(entry->json, at))
        TRY(check_member(entry, json_object_iter_key(at), e == LIGHTS_IES ? PROFILED : 1u << light.kind,
                         err));
    TRY(check_files(entry, err));
    if (e == LIGHTS_PUNCTUAL) TRY(item_require(entry, "intensity", err));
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

/* NULL if memory runs out. An IES light has its colour and its intensity there, and no type. */
static json_t *take_link(const item *entry, light_extension e, size_t number)
{
    if (e != LIGHTS_IES) return json_pack("{sI}", "light", (json_int_t)number);
    json_t *link = json_pack("{sI sO* sO*}", "light", (json_int_t)number, "color", item_get(entry, "color"),
                             light_intensity_key(e), item_get(entry, "intensity"));
    json_object_del(entry->json, "color");
    json_object_del(entry->json, "intensity");
    json_object_del(entry->json, "type");
    return link;
}

/* The entry itself, less its place, becomes the light's definition. */
static status add_light(embedder *files, const item *entry, error *err)
{
    gltf *doc = files->doc;
    item root = item_root(doc->root), chosen, extension;
    json_t *list;
    light_extension e = extension_for(entry);
    const char *name = light_extension_names[e];
    scene_light place;
    TRY(read_place(entry, &place, err));
    TRY(hierarchy_scene(doc, &chosen, err));
    TRY(item_array(&chosen, "nodes", &list, err));
    TRY(item_extension(&root, name, &extension, err));
    TRY(item_array(&extension, "lights", &list, err));
    TRY(embed_profile(files, entry, err));
    TRY(embed_cookie(files, entry, err));

    json_object_del(entry->json, "position");
    json_object_del(entry->json, "direction");
    json_object_del(entry->json, "up");
    json_int_t number = (json_int_t)json_array_size(doc->nodes);
    dvec3 at = place.position;
    json_t *node = json_pack("{ss s[fff] so s{so}}", "name", entry->name ? entry->name : "Light",
                             "translation", at.x, at.y, at.z, "rotation", rotation_of(&place), "extensions",
                             name, take_link(entry, e, json_array_size(list)));
    bool ok = gltf_append(doc->root, "nodes", node) &&
              gltf_append(chosen.json, "nodes", json_integer(number)) &&
              (!has_type(entry, "spot") || gltf_member_object(entry->json, "spot")) &&
              gltf_append(gltf_member_object(gltf_member_object(doc->root, "extensions"), name), "lights",
                          json_incref(entry->json)) &&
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

status gltf_add_lights(gltf *doc, const char *lights, const double sun[3], const named_files *files,
                       error *err)
{
    embedder into = {.doc = doc, .files = files};
    json_t *list = *lights ? NULL : json_array();
    if (*lights) json_text_parse((span){(const uint8_t *)lights, strlen(lights)}, 0, &list, NULL);
    status st = list ? STATUS_OK : FAIL_MEMORY(err);
    if (st == STATUS_OK && sun[2] > 0 && json_array_append_new(list, describe_sun(sun)) != 0)
        st = FAIL_MEMORY(err);
    for (size_t i = 0; st == STATUS_OK && i < json_array_size(list); i++) {
        item entry = item_at(list, "added light", i);
        st = add_light(&into, &entry, err);
    }
    embedder_free(&into);
    json_decref(list);
    return st;
}
