#include "core/io/gltf/instance_runs.h"

#include "core/io/gltf/extension.h"
#include "core/io/gltf/instancing.h"

#include <string.h>

static json_t *attributes_of(const json_t *node)
{
    return json_object_get(extension_in(node, INSTANCING_EXTENSION), "attributes");
}

status instances_set_attribute(output *out, json_t *node, const char *name, json_t *like, span values,
                               uint32_t count, error *err)
{
    uint32_t view;
    size_t number = json_array_size(json_object_get(out->root, "accessors"));
    if (!gltf_append(out->root, "accessors", like)) return FAIL_MEMORY(err);
    TRY(output_add_data(out, values, &view, err));
    bool ok = gltf_set_whole(like, "bufferView", view) && gltf_set_whole(like, "count", count) &&
              gltf_set_whole(attributes_of(node), name, number);
    return ok ? STATUS_OK : FAIL_MEMORY(err);
}

static status copy_attribute(output *out, json_t *holder, const char *name, const accessor *a,
                             instance_run run, error *err)
{
    size_t size = (size_t)run.count * a->size;
    uint8_t *values = allocate(uint8_t, size);
    if (!values) return FAIL_MEMORY(err);
    for (size_t i = 0; i < run.count; i++)
        memcpy(values + i * a->size, accessor_element(a, run.first + (uint32_t)i), a->size);
    const json_t *old = json_array_get(json_object_get(out->doc->root, "accessors"), a->number);
    json_t *like = json_pack("{si sb ss}", "componentType", (int)a->type, "normalized", a->normalized, "type",
                             json_string_value(json_object_get(old, "type")));
    status st = instances_set_attribute(out, holder, name, like, (span){values, size}, run.count, err);
    free(values);
    return st;
}

/* Whatever animates the node's morph weights then animates the child's too. */
static bool share_weights(const output *out, uint32_t node, size_t child)
{
    const json_t *animations = json_object_get(out->doc->root, "animations");
    for (size_t a = 0; a < json_array_size(animations); a++) {
        const json_t *channels = json_object_get(json_array_get(animations, a), "channels");
        for (size_t i = 0; i < json_array_size(channels); i++) {
            const json_t *channel = json_array_get(channels, i), *target = json_object_get(channel, "target");
            const char *path = json_string_value(json_object_get(target, "path"));
            if (gltf_index_at(target, "node", child) != node || !path || strcmp(path, "weights") != 0)
                continue;
            json_t *copy = json_deep_copy(channel);
            if (!gltf_append(json_array_get(json_object_get(out->root, "animations"), a), "channels", copy) ||
                !gltf_set_whole(json_object_get(copy, "target"), "node", child))
                return false;
        }
    }
    return true;
}

static json_t *add_child(output *out, uint32_t node)
{
    json_t *nodes = json_object_get(out->root, "nodes"), *parent = json_array_get(nodes, node);
    size_t number = json_array_size(nodes);
    json_t *child =
        json_pack("{sO sO* s{s{s{}}}}", "mesh", json_object_get(parent, "mesh"), "weights",
                  json_object_get(parent, "weights"), "extensions", INSTANCING_EXTENSION, "attributes");
    bool ok = gltf_append(out->root, "nodes", child) &&
              gltf_append(parent, "children", json_integer((json_int_t)number)) &&
              share_weights(out, node, number);
    return ok ? child : NULL;
}

status instances_take_run(output *out, uint32_t node, instance_run run, json_t **holder, error *err)
{
    *holder = run.first ? add_child(out, node) : json_array_get(json_object_get(out->root, "nodes"), node);
    if (!*holder) return FAIL_MEMORY(err);
    const char *name;
    json_t *index, *all = attributes_of(json_array_get(out->doc->nodes, node));
    json_object_foreach (all, name, index) {
        uint32_t number = gltf_index_at(all, name, out->doc->accessors.count);
        const accessor *a = number == GLTF_NONE ? NULL : &out->doc->accessors.items[number];
        if (a && a->count > run.count && a->count - run.count >= run.first)
            TRY(copy_attribute(out, *holder, name, a, run, err));
    }
    return STATUS_OK;
}
