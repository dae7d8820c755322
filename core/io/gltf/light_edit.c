/* A light is changed by turning it back into an entry, merging the change into that, and attaching it again.
 * Whatever is malformed in the document is left for the reader to refuse. */
#include "core/io/gltf/light_edit.h"

#include "core/io/gltf/added.h"
#include "core/io/gltf/extension.h"
#include "core/io/gltf/extras.h"
#include "core/io/gltf/light_entry.h"

#include <string.h>

/* A node's light. */
typedef struct {
    light_extension extension;
    uint32_t number;
    json_t *link, *definition;
} linked_light;

bool light_editor_begin(light_editor *ed, gltf *doc)
{
    ed->doc = doc;
    for (light_extension e = 0; e < LIGHTS_NONE; e++) {
        while (ed->users[e].count < json_array_size(light_definitions(doc, e)))
            if (!array_push(&ed->users[e], 0)) return false;
        for (size_t i = 0; i < json_array_size(doc->nodes); i++) {
            uint32_t light =
                gltf_index_at(light_member(json_array_get(doc->nodes, i), e), "light", ed->users[e].count);
            if (light != GLTF_NONE) ed->users[e].items[light]++;
        }
    }
    return true;
}

void light_editor_free(light_editor *ed)
{
    for (light_extension e = 0; e < LIGHTS_NONE; e++) array_free(&ed->users[e]);
}

bool light_editor_finish(light_editor *ed)
{
    for (light_extension e = 0; e < LIGHTS_NONE; e++)
        if (ed->has_lost_link[e] && !light_drop_unlinked(ed->doc, ed->doc->root, e)) return false;
    return true;
}

static status find_light(const gltf *doc, const item *node, const item *edit, linked_light *out, error *err)
{
    *out = (linked_light){.extension = light_extension_of(node->json)};
    if (out->extension != LIGHTS_NONE) {
        const json_t *all = light_definitions(doc, out->extension);
        out->link = light_member(node->json, out->extension);
        out->number = gltf_index_at(out->link, "light", json_array_size(all));
        out->definition = json_array_get(all, out->number);
    }
    return json_is_object(out->definition) ? STATUS_OK
                                           : REFUSE(edit, err, "node %u has no light", node->number);
}

/* Its stand-ins go too, or the first of them would become its light. */
static void unlink_lights(light_editor *ed, json_t *node)
{
    for (light_extension e = 0; e < LIGHTS_NONE; e++) {
        ed->has_lost_link[e] |= light_member(node, e) != NULL;
        extension_remove(node, light_extension_names[e]);
    }
}

status light_editor_remove(light_editor *ed, const item *node, const item *edit, error *err)
{
    TRY(find_light(ed->doc, node, edit, &(linked_light){0}, err));
    unlink_lights(ed, node->json);
    return STATUS_OK;
}

/* NULL if memory runs out. */
static json_t *entry_of(const linked_light *light)
{
    json_t *entry = json_deep_copy(light->definition);
    if (!entry || light->extension != LIGHTS_IES) return entry;
    json_t *in_link = json_pack("{sO* sO*}", "color", json_object_get(light->link, "color"), "intensity",
                                json_object_get(light->link, light_intensity_key(LIGHTS_IES)));
    if (json_object_update_new(entry, in_link) == 0) return entry;
    json_decref(entry);
    return NULL;
}

/* A node's extras win over its light's, so those that the node states are changed there, and leave the entry.
 */
static status change_node_extras(const item *node, json_t *entry, const item *change, error *err)
{
    json_t *asked = item_get(change, "extras"), *value;
    const char *key;
    if (json_object_get(asked, LIGHT_SHADOW_KEY) && item_get(node, "mesh"))
        return REFUSE(change, err, "node %u has a mesh, so %s would be the mesh's and not the light's",
                      node->number, LIGHT_SHADOW_KEY);
    json_object_foreach (asked, key, value) {
        if (json_is_null(value)) {
            json_object_del(item_get(node, "extras"), key);
        } else if (json_object_get(item_get(node, "extras"), key) || strcmp(key, LIGHT_SHADOW_KEY) == 0) {
            if (json_object_set(extras_to_change(node->json), key, value) != 0) return FAIL_MEMORY(err);
            json_object_del(json_object_get(entry, "extras"), key);
        }
    }
    return STATUS_OK;
}

/* The cookie that the light had, whether its node or its definition states it, gives way. */
static status forget_cookie(const item *change, error *err)
{
    json_t *extras = extras_to_change(change->json);
    return json_object_set_new(extras, "bake_cookie", json_null()) == 0 ? STATUS_OK : FAIL_MEMORY(err);
}

/* Whether the node needs a definition of its own, which it then no longer shares. An IES light's colour and
 * intensity are in its link. */
static bool leaves_definition(light_editor *ed, const linked_light *light, const item *change)
{
    light_extension e = light->extension;
    if (light->number >= ed->users[e].count || ed->users[e].items[light->number] <= 1) return false;
    if (e == LIGHTS_IES && !item_get(change, "ies") && !item_get(change, "extras")) return false;
    ed->users[e].items[light->number]--;
    return true;
}

static status change_entry(light_editor *ed, const item *node, const linked_light *light, const item *entry,
                           const item *change, error *err)
{
    light_extension e = light->extension;
    if (item_get(change, "cookie")) TRY(forget_cookie(change, err));
    TRY(light_entry_change(entry->json, node->json, &e, change, err));
    TRY(change_node_extras(node, entry->json, change, err));
    bool is_new = e != light->extension || leaves_definition(ed, light, change);
    if (e != light->extension) unlink_lights(ed, node->json);
    return gltf_attach_light(ed->doc, node->json, entry, e, is_new ? SIZE_MAX : light->number, err);
}

status light_editor_change(light_editor *ed, const item *node, const item *change, error *err)
{
    linked_light light;
    TRY(find_light(ed->doc, node, change, &light, err));
    item entry = *change;
    entry.json = entry_of(&light);
    status st = entry.json ? change_entry(ed, node, &light, &entry, change, err) : FAIL_MEMORY(err);
    json_decref(entry.json);
    return st;
}
