#include "core/io/gltf/remarks.h"

#include "core/base/text.h"
#include "core/io/gltf/document.h"
#include "core/io/gltf/hierarchy.h"
#include "core/io/gltf/light.h"

#include <string.h>

/* Extensions that bring light of their own are too many to list, but they all say so in their names. */
static bool brings_unread_light(const char *name)
{
    for (light_extension e = 0; e < LIGHTS_NONE; e++)
        if (strcmp(name, light_extension_names[e]) == 0) return false;
    return strstr(name, "_lights") || strstr(name, "_environment") || strstr(name, "_sky");
}

static status remark_on_lights(const gltf *doc, warnings *w, error *err)
{
    const json_t *used = json_object_get(doc->root, "extensionsUsed");
    for (size_t i = 0; i < json_array_size(used); i++) {
        const char *name = json_string_value(json_array_get(used, i));
        if (!name || !brings_unread_light(name)) continue;
        TRY(warnings_raise(w, WARNING_IGNORED_FEATURE, WARNING_NO_NODE, NULL, err,
                           "The scene uses %.64s, which is ignored. Use punctual, area or IES lights, "
                           "emissive surfaces or a sky_image instead.",
                           name));
    }
    return STATUS_OK;
}

static status remark_on_unplaced_lights(const gltf *doc, const scene *s, warnings *w, error *err)
{
    size_t defined = 0;
    for (light_extension e = 0; e < LIGHTS_NONE; e++) defined += json_array_size(light_definitions(doc, e));
    if (defined == 0 || s->lights.count > 0) return STATUS_OK;
    return warnings_raise(w, WARNING_IGNORED_FEATURE, WARNING_NO_NODE, NULL, err,
                          "The file has lights, but none is on a visible node of its default scene, which is "
                          "the only one baked.");
}

static status remark_on_cookie(const gltf *doc, const scene_light *l, warnings *w, error *err)
{
    item node = item_at(doc->nodes, "node", l->node), link, definition;
    TRY(light_follow_link(doc, &node, light_extension_of(node.json), &link, &definition, err));
    bool is_stated = json_object_get(item_get(&node, "extras"), "bake_cookie") ||
                     json_object_get(item_get(&definition, "extras"), "bake_cookie");
    if (!is_stated || scene_light_takes_cookie(l)) return STATUS_OK;
    return warnings_raise(w, WARNING_IGNORED_FEATURE, l->node, &l->position, err,
                          "Its bake_cookie is ignored. Make the light a spot or a sun.");
}

static status remark_on_material(const scene *s, const item *material, uint32_t number, warnings *w,
                                 error *err)
{
    static const struct {
        const char *extension, *key; /* without which it does nothing to light */
        const char *advice;
    } ignored[] = {
        {"KHR_materials_diffuse_transmission", "diffuseTransmissionFactor",
         "the surface blocks light. Use KHR_materials_transmission or alpha to let some through"},
        {"ADOBE_materials_thin_transparency", "transmissionFactor",
         "the surface blocks light. Use KHR_materials_transmission instead"},
        {"KHR_materials_volume", "attenuationDistance",
         "light that passes is neither tinted by depth nor bent. Put the tint in the base colour"},
    };
    for (size_t i = 0; i < COUNT_OF(ignored); i++) {
        const json_t *extension = json_object_get(item_get(material, "extensions"), ignored[i].extension);
        if (!(json_number_value(json_object_get(extension, ignored[i].key)) > 0)) continue;
        error what;
        item_blame(material, &what, "%s is ignored", ignored[i].extension);
        scene_place place = scene_place_of_material(s, number);
        TRY(warnings_raise(w, WARNING_IGNORED_FEATURE, place.node, &place.position, err, "%s, so %s.",
                           what.message, ignored[i].advice));
    }
    return STATUS_OK;
}

/* Each is told once, of the first node that has it. `seen` has a flag for each mesh, then each material. */
static status remark_on_materials(const gltf *doc, const scene *s, bool *seen, warnings *w, error *err)
{
    for (const scene_instance *i = s->instances.items; i < s->instances.items + s->instances.count; i++) {
        if (seen[i->mesh]) continue;
        seen[i->mesh] = true;
        const scene_mesh *mesh = &s->meshes.items[i->mesh];
        for (const scene_primitive *p = mesh->primitives; p < mesh->primitives + mesh->primitive_count; p++) {
            if (!p->material || seen[s->meshes.count + p->material - 1]) continue;
            seen[s->meshes.count + p->material - 1] = true;
            item material = item_at(doc->materials, "material", p->material - 1);
            TRY(remark_on_material(s, &material, p->material - 1, w, err));
        }
    }
    return STATUS_OK;
}

/* What is looked through for extras. A place is found only for an item that gets a warning. */
typedef struct {
    const gltf *doc;
    const scene *scene;
    const placement *nodes;
} extras_search;

typedef enum { OWNER_NODE, OWNER_LIGHT, OWNER_MESH, OWNER_MATERIAL } extras_owner;

static scene_place place_of_definition(const extras_search *in, const item *definition)
{
    for (size_t i = 0; i < in->scene->lights.count; i++) {
        const scene_light *l = &in->scene->lights.items[i];
        item node = item_at(in->doc->nodes, "node", l->node), link, own;
        error ignored;
        status st = light_follow_link(in->doc, &node, light_extension_of(node.json), &link, &own, &ignored);
        if (st == STATUS_OK && own.json == definition->json) return (scene_place){l->node, l->position};
    }
    return SCENE_NOWHERE;
}

static scene_place place_of_owner(const extras_search *in, extras_owner kind, const item *owner,
                                  uint32_t number)
{
    if (kind == OWNER_LIGHT) return place_of_definition(in, owner);
    if (kind == OWNER_MESH) return scene_place_of_mesh(in->scene, number);
    if (kind == OWNER_MATERIAL) return scene_place_of_material(in->scene, number);
    return (scene_place){number, in->nodes[number].world.origin};
}

/* A near miss of one of our keys, or one of them where it is not read. Other tools' keys are let be. */
static status remark_on_extras(const extras_search *in, extras_owner kind, const item *owner, uint32_t number,
                               warnings *w, error *err)
{
    enum { MAX_EDIT_DISTANCE = 3 };

    size_t read = kind == OWNER_NODE    ? NODE_EXTRAS
                  : kind == OWNER_LIGHT ? LIGHT_EXTRAS
                                        : 0; /* the first keys */
    json_t *extras = item_get(owner, "extras");
    for (void *member = json_object_iter(extras); member; member = json_object_iter_next(extras, member)) {
        text_guess guess = {.typed = json_object_iter_key(member)};
        if (strncasecmp(guess.typed, "bake", 4) != 0 || strlen(guess.typed) <= strlen("bake_")) continue;
        bool is_read = false;
        for (size_t i = 0; i < NODE_EXTRAS; i++) {
            text_guess_offer(&guess, extras_keys[i]);
            is_read |= i < read && strcmp(guess.typed, extras_keys[i]) == 0;
        }
        if (is_read || guess.distance > MAX_EDIT_DISTANCE) continue;
        error what;
        if (kind == OWNER_NODE)
            error_format(&what, "\"%.64s\" in its extras is ignored", guess.typed);
        else
            item_blame(owner, &what, "\"%.64s\" in its extras is ignored", guess.typed);
        scene_place place = place_of_owner(in, kind, owner, number);
        TRY(warnings_raise(w, WARNING_IGNORED_FEATURE, place.node, &place.position, err,
                           "%s. Set %s on the node, which in Blender is the object.", what.message,
                           guess.nearest));
    }
    return STATUS_OK;
}

static status remark_on_all_extras(const gltf *doc, const scene *s, placement *nodes, warnings *w, error *err)
{
    TRY(hierarchy_place(doc, nodes, err));
    const extras_search in = {doc, s, nodes};
    for (uint32_t i = 0; i < json_array_size(doc->nodes); i++) {
        item node = item_at(doc->nodes, "node", i);
        if (nodes[i].in_scene) TRY(remark_on_extras(&in, OWNER_NODE, &node, i, w, err));
    }
    for (light_extension e = 0; e < LIGHTS_NONE; e++)
        for (uint32_t i = 0; i < json_array_size(light_definitions(doc, e)); i++) {
            item light = light_definition_at(doc, e, i);
            TRY(remark_on_extras(&in, OWNER_LIGHT, &light, i, w, err));
        }
    for (uint32_t i = 0; i < json_array_size(doc->meshes); i++) {
        item mesh = item_at(doc->meshes, "mesh", i);
        TRY(remark_on_extras(&in, OWNER_MESH, &mesh, i, w, err));
    }
    for (uint32_t i = 0; i < json_array_size(doc->materials); i++) {
        item material = item_at(doc->materials, "material", i);
        TRY(remark_on_extras(&in, OWNER_MATERIAL, &material, i, w, err));
    }
    return STATUS_OK;
}

status gltf_remark_on_ignored(const gltf *doc, const scene *s, warnings *w, error *err)
{
    TRY(remark_on_lights(doc, w, err));
    TRY(remark_on_unplaced_lights(doc, s, w, err));
    for (size_t i = 0; i < s->lights.count; i++) TRY(remark_on_cookie(doc, &s->lights.items[i], w, err));
    bool *seen = allocate(bool, s->meshes.count + s->materials.count);
    placement *nodes = allocate(placement, json_array_size(doc->nodes));
    status st = seen && nodes ? remark_on_materials(doc, s, seen, w, err) : FAIL_MEMORY(err);
    if (st == STATUS_OK) st = remark_on_all_extras(doc, s, nodes, w, err);
    free(nodes);
    free(seen);
    return st;
}

static status remark_on_given(const item *mesh, const atlas_given *given, scene_place place, uv_mode mode,
                              warnings *w, error *err)
{
    static const struct {
        const char *fault, *fix;
    } texts[] = {
        [GIVEN_INCOMPLETE] = {"is missing from some vertices", "Give every primitive one"},
        [GIVEN_TILING] = {"leaves the square from 0 to 1, as tiling coordinates do",
                          "Unwrap it for a lightmap"},
        [GIVEN_COLLAPSED] = {"gives some triangles no area", "Unwrap every face"},
        [GIVEN_OVERLAPPING] = {"overlaps itself", "Pack its islands apart"},
        [GIVEN_CROWDED] = {"has islands too close for their padding", "Pack them with a wider margin"},
        [GIVEN_TOO_LARGE] = {"needs more than a page at this texel size", "Raise page_size or texel_size"},
    };
    error what;
    const char *fix = texts[given->fault].fix;
    item_blame(mesh, &what, "its TEXCOORD_1 %s", texts[given->fault].fault);
    if (mode == UV_KEEP && !given->kept)
        return FAIL(err, STATUS_BAD_SCENE, "%s, so it cannot be kept. %s, or set uv to auto", what.message,
                    fix);
    const char *outcome = !given->kept                    ? "it was unwrapped anew"
                          : given->fault == GIVEN_CROWDED ? "light bleeds between them"
                                                          : "its texels are larger";
    return warnings_raise(w, WARNING_UNUSABLE_UV, place.node, &place.position, err,
                          "%s, so %s. %s, or set uv to unwrap.", what.message, outcome, fix);
}

static status remark_on_absent(const item *mesh, scene_place place, warnings *w, error *err)
{
    error what;
    item_blame(mesh, &what, "it has no TEXCOORD_1 to keep, or a morph target moves it");
    return warnings_raise(w, WARNING_UNUSABLE_UV, place.node, &place.position, err,
                          "%s, so it was unwrapped. Export a second UV map, or set uv to auto.",
                          what.message);
}

status gltf_remark_on_coordinates(const gltf *doc, const scene *s, const atlas *a, uv_mode mode, warnings *w,
                                  error *err)
{
    bool *seen = allocate(bool, a->layouts.count);
    status st = seen ? STATUS_OK : FAIL_MEMORY(err);
    for (size_t i = 0; st == STATUS_OK && i < s->instances.count; i++) {
        uint32_t number = a->instances[i].layout;
        const atlas_layout *layout = &a->layouts.items[number];
        const scene_instance *user = &s->instances.items[i];
        const scene_mesh *baked = &s->meshes.items[layout->mesh];
        bool is_absent = mode == UV_KEEP && !user->receives_no_light && !baked->given_uv && !baked->is_back;
        if (!(layout->given.fault || is_absent) || seen[number]) continue;
        seen[number] = true;
        item mesh = item_at(doc->meshes, "mesh", baked->number);
        scene_place place = scene_place_of_instance(s, i);
        st = is_absent ? remark_on_absent(&mesh, place, w, err)
                       : remark_on_given(&mesh, &layout->given, place, mode, w, err);
    }
    free(seen);
    return st;
}
