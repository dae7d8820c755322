#include "core/io/gltf/added.h"

#include "core/base/json_text.h"
#include "core/base/trig.h"
#include "core/io/gltf/embed.h"
#include "core/io/gltf/extension.h"
#include "core/io/gltf/extras.h"
#include "core/io/gltf/light_entry.h"

#include <string.h>

const char *const added_file_keys[ADDED_FILE_KEYS] = {"ies", "cookie"};

status added_lights_check(const json_t *list, error *err)
{
    if (!json_is_array(list))
        return FAIL(err, STATUS_USAGE,
                    "lights must be a list, like [{\"type\": \"point\", \"intensity\": 100, \"position\": "
                    "[0, 2, 0]}]");
    for (size_t i = 0; i < json_array_size(list); i++) {
        item entry = item_at(list, "lights: entry", i);
        TRY(status_blame(light_entry_check(&entry, err), STATUS_USAGE));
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

/* Moves a member, if it is there, to another object and key. */
static bool move_member(json_t *from, const char *key, json_t *to, const char *new_key)
{
    json_t *value = json_object_get(from, key);
    json_object_del(to, new_key);
    return !value || (json_object_set(to, new_key, value) == 0 && json_object_del(from, key) == 0);
}

status gltf_attach_light(gltf *doc, json_t *node, const item *entry, light_extension e, size_t number,
                         error *err)
{
    const char *name = light_extension_names[e], *type;
    item root = item_root(doc->root), extension;
    json_t *list;
    TRY(item_extension(&root, name, &extension, err));
    TRY(item_array(&extension, "lights", &list, err));
    TRY(embed_files(doc, entry, err));

    json_t *link = gltf_member_object(gltf_member_object(node, "extensions"), name);
    bool is_new = number >= json_array_size(list);
    bool ok = gltf_set_whole(link, "light", is_new ? json_array_size(list) : number);
    if (e == LIGHTS_IES) { /* which has its colour and its intensity in the link, and no type */
        json_object_del(entry->json, "type");
        ok = ok && move_member(entry->json, "color", link, "color") &&
             move_member(entry->json, "intensity", link, light_intensity_key(e));
    }
    if ((type = json_string_value(item_get(entry, "type"))) && strcmp(type, "spot") == 0)
        ok = ok && gltf_member_object(entry->json, "spot");
    ok = ok &&
         (is_new ? gltf_append(gltf_member_object(gltf_member_object(doc->root, "extensions"), name),
                               "lights", json_incref(entry->json))
                 : json_array_set(list, number, entry->json) == 0) &&
         (extension_is_used(doc, name) || gltf_append(doc->root, "extensionsUsed", json_string(name)));
    return ok ? STATUS_OK : FAIL_MEMORY(err);
}

status gltf_add_light(gltf *doc, const item *entry, error *err)
{
    item chosen;
    json_t *list, *extras = item_get(entry, "extras");
    scene_light place;
    TRY(light_entry_place(entry, &place, err));
    TRY(hierarchy_scene(doc, &chosen, err));
    TRY(item_array(&chosen, "nodes", &list, err));

    json_object_del(entry->json, "position");
    json_object_del(entry->json, "direction");
    json_object_del(entry->json, "up");
    json_int_t number = (json_int_t)json_array_size(doc->nodes);
    const char *name = json_string_value(item_get(entry, "name"));
    dvec3 at = place.position;
    json_t *node = json_pack("{ss s[fff] so}", "name", name ? name : "Light", "translation", at.x, at.y, at.z,
                             "rotation", rotation_of(&place));
    bool ok = gltf_append(doc->root, "nodes", node) &&
              gltf_append(chosen.json, "nodes", json_integer(number)) &&
              (!json_object_get(extras, LIGHT_SHADOW_KEY) ||
               move_member(extras, LIGHT_SHADOW_KEY, extras_to_change(node), LIGHT_SHADOW_KEY));
    doc->nodes = json_object_get(doc->root, "nodes");
    return ok ? gltf_attach_light(doc, node, entry, light_entry_extension(entry), SIZE_MAX, err)
              : FAIL_MEMORY(err);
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
    doc->light_files.files = files;
    json_t *list = *lights ? NULL : json_array();
    if (*lights) json_text_parse((span){(const uint8_t *)lights, strlen(lights)}, 0, &list, NULL);
    status st = list ? STATUS_OK : FAIL_MEMORY(err);
    if (st == STATUS_OK && sun[2] > 0 && json_array_append_new(list, describe_sun(sun)) != 0)
        st = FAIL_MEMORY(err);
    for (size_t i = 0; st == STATUS_OK && i < json_array_size(list); i++) {
        item entry = item_at(list, "added light", i);
        st = gltf_add_light(doc, &entry, err);
    }
    json_decref(list);
    return st;
}
