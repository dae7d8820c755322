#include "core/io/gltf/light_entry.h"

#include "core/base/text.h"
#include "core/base/trig.h"
#include "core/io/gltf/added.h"
#include "core/io/gltf/extras.h"

#include <string.h>
#include <unistr.h>

/* Sorts of light, as bits of a set. */
#define POINT (1u << LIGHT_POINT)
#define SPOT (1u << LIGHT_SPOT)
#define SUN (1u << LIGHT_SUN)
#define RECT (1u << LIGHT_RECT)
#define AREA (RECT | 1u << LIGHT_DISC)
#define PROFILED (1u << LIGHT_TYPES) /* a point that has `ies` */
#define ANY (POINT | SPOT | SUN | AREA | PROFILED)

typedef struct {
    const char *key; /* NULL ends a table */
    unsigned sorts;  /* that may have it */
} entry_member;

static const entry_member members[] = {
    {"name", ANY},
    {"position", ANY & ~SUN},
    {"direction", ANY & ~POINT},
    {"up", ANY & ~POINT},
    {"type", ANY},
    {"intensity", ANY},
    {"color", ANY},
    {"extras", ANY},
    {"range", POINT | SPOT},
    {"spot", SPOT},
    {"size", AREA},
    {"rect", RECT},
    {"ies", PROFILED},
    {"cookie", SPOT | SUN},
    {0},
};

static const entry_member *const properties = members + 4; /* those before are the node's */

static const entry_member extras_members[] = {
    {"bake_radius", POINT | SPOT | PROFILED},
    {"bake_angle", SUN},
    {"bake_cookie", SPOT | SUN},
    {"bake_cookie_size", SUN},
    {"bake_group", ANY},
    {"bake_mode", ANY},
    {LIGHT_SHADOW_KEY, ANY},
    {0},
};

/* 0 if its type is none of ours. */
static unsigned sort_of(const item *entry)
{
    const char *type = json_string_value(item_get(entry, "type"));
    if (item_get(entry, "ies")) return PROFILED;
    for (unsigned kind = 0; type && kind < LIGHT_TYPES; kind++)
        if (strcmp(type, gltf_light_types[kind]) == 0) return 1u << kind;
    return 0;
}

static light_extension extension_for(unsigned sort)
{
    return sort == PROFILED ? LIGHTS_IES : sort & AREA ? LIGHTS_AREA : LIGHTS_PUNCTUAL;
}

light_extension light_entry_extension(const item *entry) { return extension_for(sort_of(entry)); }

static const entry_member *find_member(const entry_member *table, const char *key, text_guess *guess)
{
    for (; table->key; table++) {
        if (strcmp(key, table->key) == 0) return table;
        text_guess_offer(guess, table->key);
    }
    return NULL;
}

bool light_entry_has_property(text_guess *key) { return find_member(properties, key->typed, key); }

/* Checks ------------------------------------------------------------------------------------------------- */

/* Narrows *sorts to those that may have all the object's members. A null is for any sort. */
static status check_members(const item *object, const entry_member *table, unsigned *sorts, error *err)
{
    const char *key;
    json_t *value;
    json_object_foreach (object->json, key, value) {
        text_guess guess = {.typed = key};
        const entry_member *member = find_member(table, key, &guess);
        if (!member)
            return REFUSE(object, err, "unknown member \"%.64s\"%s", key,
                          text_guess_hint(&guess, "\"", "\"").text);
        if (json_is_null(value)) continue;
        if (!(member->sorts & *sorts))
            return REFUSE(object, err, "%s has no %s", *sorts == PROFILED ? "a light with ies" : "its type",
                          key);
        *sorts &= member->sorts;
    }
    return STATUS_OK;
}

static status check_cone(const item *entry, const item *spot, error *err)
{
    double inner = 0, outer = PI / 4;
    TRY(item_number(spot, "innerConeAngle", &inner, err));
    TRY(item_number(spot, "outerConeAngle", &outer, err));
    if (inner < outer && outer <= PI / 2) return STATUS_OK;
    return REFUSE(entry, err, "its cone angles must be radians, with inner < outer <= pi/2");
}

/* The reader lets exporters off these, but what we write must be valid. */
static status check_strictly(const item *entry, error *err)
{
    item spot;
    const char *name;
    double color[3] = {1, 1, 1};
    TRY(item_text(entry, "name", &name, err));
    TRY(item_numbers(entry, "color", 3, color, err));
    TRY(item_object(entry, "spot", &spot, err));
    if (maxd(color[0], maxd(color[1], color[2])) > 1)
        return REFUSE(entry, err, "its color must be from 0 to 1");
    TRY(check_cone(entry, &spot, err));
    size_t angles = (item_get(&spot, "innerConeAngle") != NULL) + (item_get(&spot, "outerConeAngle") != NULL);
    if (json_object_size(spot.json) > angles)
        return REFUSE(entry, err, "its spot may have only innerConeAngle and outerConeAngle");
    json_t *rect = item_get(entry, "rect");
    if (json_object_size(rect) > (json_object_get(rect, "aspect") != NULL))
        return REFUSE(entry, err, "its rect may have only aspect");
    return STATUS_OK;
}

status light_entry_place(const item *entry, scene_light *out, error *err)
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
    const char *type = "point";
    TRY(item_text(entry, "type", &type, err));
    if (strcmp(type, "point") == 0) return STATUS_OK;
    return REFUSE(entry, err, "its ies gives it its beam, so its type must be point, or left out");
}

static status check_values(const item *entry, light_extension e, error *err)
{
    item extras = extras_of(entry);
    TRY(light_read_definition(entry, e, &(scene_light){0}, err));
    if (e == LIGHTS_IES) TRY(check_profiled(entry, err));
    TRY(check_files(entry, err));
    TRY(extras_read_lighting(&extras, &EXTRAS_DEFAULT, err));
    TRY(extras_read_choice(&extras, LIGHT_SHADOW_KEY, &(user_choice){0}, err));
    return check_strictly(entry, err);
}

status light_entry_check(const item *entry, error *err)
{
    if (!json_is_object(entry->json)) return REFUSE(entry, err, "it must be an object");
    unsigned sort = sort_of(entry);
    TRY(check_values(entry, extension_for(sort), err));
    TRY(check_members(entry, members, &sort, err));
    if (extension_for(sort) == LIGHTS_PUNCTUAL) TRY(item_require(entry, "intensity", err));
    if (sort != SUN) TRY(item_require(entry, "position", err));
    return light_entry_place(entry, &(scene_light){0}, err);
}

/* Changes ------------------------------------------------------------------------------------------------ */

/* As RFC 7396 has it: objects are merged, and a null deletes. */
static bool merge(json_t *target, json_t *change)
{
    const char *key;
    json_t *value;
    json_object_foreach (change, key, value) {
        if (json_is_null(value)) {
            json_object_del(target, key);
        } else if (!json_is_object(value)) {
            if (json_object_set_new(target, key, json_deep_copy(value)) != 0) return false;
        } else {
            if (!json_is_object(json_object_get(target, key))) json_object_del(target, key);
            json_t *inner = gltf_member_object(target, key);
            if (!inner || !merge(inner, value)) return false;
            if (json_object_size(inner) == 0) json_object_del(target, key);
        }
    }
    return true;
}

/* Narrows *sorts to those that the change suits. */
static status check_change_members(const item *change, unsigned *sorts, error *err)
{
    item extras;
    if (json_is_null(item_get(change, "type")) || json_is_null(item_get(change, "ies")))
        return REFUSE(change, err, "its type and its ies cannot be null: give the type that it is to have");
    if (sort_of(change)) *sorts = sort_of(change);
    TRY(check_members(change, properties, sorts, err));
    TRY(item_object(change, "extras", &extras, err));
    return check_members(&extras, extras_members, sorts, err);
}

/* Its values are checked in a light of the first sort that could have them all, with the widest cone. */
status light_entry_check_change(const item *change, error *err)
{
    const char *type = NULL;
    unsigned sorts = ANY & ~PROFILED, kind = 0;
    TRY(check_change_members(change, &sorts, err));
    TRY(item_text(change, "type", &type, err));
    if (type && !sort_of(change))
        return REFUSE(change, err, "its type is \"%.20s\", not point, spot, directional, rect or disk", type);
    while (sorts != PROFILED && !(sorts >> kind & 1)) kind++;

    item trial = *change, extras = extras_of(change);
    trial.json = json_pack("{ss s{sf}}", "type", gltf_light_types[kind], "spot", "outerConeAngle", PI / 2);
    status st = trial.json && merge(trial.json, change->json)
                    ? check_values(&trial, extension_for(sort_of(&trial)), err)
                    : FAIL_MEMORY(err);
    json_decref(trial.json);
    if (st != STATUS_OK || json_is_null(item_get(&extras, "bake_cookie"))) return st;
    return item_whole(&extras, "bake_cookie", &(uint32_t){0}, err);
}

static void drop_members(json_t *object, const entry_member *table, unsigned sort)
{
    for (; table->key; table++)
        if (!(table->sorts & sort)) json_object_del(object, table->key);
}

static const char *unit_of(unsigned sort)
{
    return sort == PROFILED ? "a multiplier" : sort & AREA ? "nits" : sort == SUN ? "lux" : "candela";
}

/* Leaves only what means the same in the new sort. */
static status change_sort(json_t *entry, json_t *node, unsigned was, unsigned now, const item *change,
                          error *err)
{
    drop_members(entry, properties, now);
    drop_members(json_object_get(entry, "extras"), extras_members, now);
    drop_members(json_object_get(node, "extras"), extras_members, now);
    if (was == PROFILED) json_object_del(entry, "bufferView"), json_object_del(entry, "mimeType");
    if (strcmp(unit_of(was), unit_of(now)) == 0) return STATUS_OK;
    json_object_del(entry, "intensity");
    if (extension_for(now) != LIGHTS_PUNCTUAL || json_is_number(item_get(change, "intensity")))
        return STATUS_OK;
    return REFUSE(change, err, "it needs an intensity in %s, since the light's was in %s", unit_of(now),
                  unit_of(was));
}

status light_entry_change(json_t *entry, json_t *node, light_extension *e, const item *change, error *err)
{
    item changed = *change, spot;
    changed.json = entry;
    unsigned was = *e == LIGHTS_IES ? PROFILED : sort_of(&changed);
    if (!was) was = *e == LIGHTS_AREA ? RECT : POINT;
    unsigned now = was;
    TRY(check_change_members(change, &now, err));
    if (now != was) {
        TRY(change_sort(entry, node, was, now, change, err));
        *e = extension_for(now);
    }
    if (!merge(entry, change->json)) return FAIL_MEMORY(err);
    if (!item_get(change, "spot")) return STATUS_OK;
    TRY(item_object(&changed, "spot", &spot, err));
    return check_cone(change, &spot, err);
}
