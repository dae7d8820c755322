/* Exporters give every node of an action a track, and most of those hold one value throughout. */
#include "core/io/gltf/motion.h"

#include "core/base/text.h"

#include <string.h>

/* Of a value, or of 1 if that is more. Tracks that were sampled from matrices wobble in their last bits. */
#define STILL 1e-5

typedef struct {
    const gltf *doc;
    uint8_t *motion;
    json_t *known; /* whether each track that was read changes, by its accessors. Channels may share one. */
} motion_search;

/* `sign` is -1 to compare with the opposite value. */
static bool are_alike(const accessor *a, uint32_t first, uint32_t second, double sign)
{
    double p[ACCESSOR_MAX_WIDTH], q[ACCESSOR_MAX_WIDTH];
    accessor_read(a, first, p), accessor_read(a, second, q);
    for (uint32_t i = 0; i < a->width; i++)
        if (fabs(p[i] - sign * q[i]) > STILL * maxd(fabs(p[i]), 1)) return false;
    return true;
}

/* A key has several elements if it has several weights. A cubic one has its tangents around its value. */
static bool track_changes(const accessor *values, uint32_t keys, bool is_cubic)
{
    uint32_t per_key = values->count / keys, per_value = is_cubic ? per_key / 3 : per_key;
    bool is_rotation = values->width == 4;
    if (keys == 1 || per_value == 0 || values->is_matrix || (!values->data && !values->sparse.count))
        return false;
    for (uint32_t i = 0; i < keys * per_key; i++) {
        bool is_tangent = is_cubic && i % per_key / per_value != 1;
        if (is_tangent ? !are_alike(values, i, i, -1)
                       : !are_alike(values, i % per_key, i, 1) &&
                             !(is_rotation && are_alike(values, i % per_key, i, -1)))
            return true;
    }
    return false;
}

/* False if memory runs out. */
static bool read_sampler(motion_search *s, const json_t *sampler, bool *changes)
{
    size_t count = s->doc->accessors.count;
    uint32_t times = gltf_index_at(sampler, "input", count), values = gltf_index_at(sampler, "output", count);
    *changes = false;
    if (times == GLTF_NONE || values == GLTF_NONE || s->doc->accessors.items[times].count == 0) return true;

    const char *keys = json_string_value(json_object_get(sampler, "interpolation"));
    const uint32_t track[] = {values, s->doc->accessors.items[times].count,
                              keys && strcmp(keys, "CUBICSPLINE") == 0};
    const json_t *known = json_object_getn(s->known, (const char *)track, sizeof track);
    *changes =
        known ? json_is_true(known) : track_changes(&s->doc->accessors.items[values], track[1], track[2]);
    return json_object_setn_new_nocheck(s->known, (const char *)track, sizeof track,
                                        json_boolean(*changes)) == 0;
}

/* Also as KHR_animation_pointer names it. Returns the path, or NULL. */
static const char *read_target(const gltf *doc, const json_t *target, size_t *node)
{
    const json_t *extension = json_object_get(json_object_get(target, "extensions"), "KHR_animation_pointer");
    const char *pointer = json_string_value(json_object_get(extension, "pointer")), prefix[] = "/nodes/";
    *node = gltf_index_at(target, "node", json_array_size(doc->nodes));
    if (!pointer || !text_starts_with(pointer, prefix))
        return *node == GLTF_NONE ? NULL : json_string_value(json_object_get(target, "path"));
    char *rest;
    *node = strtoul(pointer + strlen(prefix), &rest, 10);
    return *node < json_array_size(doc->nodes) && *rest == '/' ? rest + 1 : NULL;
}

static bool read_channel(motion_search *s, const json_t *channel, const json_t *samplers)
{
    size_t node;
    const char *path = read_target(s->doc, json_object_get(channel, "target"), &node);
    if (!path) return true;
    bool places =
        strcmp(path, "translation") == 0 || strcmp(path, "rotation") == 0 || strcmp(path, "scale") == 0;
    if (!places && !text_starts_with(path, "weights")) return true;

    bool changes;
    if (!read_sampler(s, gltf_referent(channel, "sampler", samplers), &changes)) return false;
    if (changes) s->motion[node] |= places ? MOTION_TRANSFORM : MOTION_WEIGHTS;
    return true;
}

uint8_t *motion_of_nodes(const gltf *doc)
{
    motion_search s = {doc, allocate(uint8_t, json_array_size(doc->nodes)), json_object()};
    const json_t *animations = json_object_get(doc->root, "animations");
    bool ok = s.motion && s.known;
    for (size_t i = 0; ok && i < json_array_size(animations); i++) {
        const json_t *animation = json_array_get(animations, i),
                     *channels = json_object_get(animation, "channels");
        for (size_t k = 0; ok && k < json_array_size(channels); k++)
            ok = read_channel(&s, json_array_get(channels, k), json_object_get(animation, "samplers"));
    }
    json_decref(s.known);
    if (!ok) free(s.motion);
    return ok ? s.motion : NULL;
}
