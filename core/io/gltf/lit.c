#include "core/io/gltf/lit.h"

#include "core/io/gltf/bindings.h"
#include "core/io/gltf/compress.h"
#include "core/io/gltf/extension.h"
#include "core/io/gltf/light.h"

enum { GL_LINEAR = 9729, GL_CLAMP_TO_EDGE = 33071 };

static json_int_t count_of(const output *out, const char *list)
{
    return (json_int_t)json_array_size(json_object_get(out->root, list));
}

/* The node that an entry of the manifest names. */
static json_t *node_named(const output *out, const json_t *entry)
{
    return json_array_get(json_object_get(out->root, "nodes"),
                          (size_t)json_integer_value(json_object_get(entry, "node")));
}

/* Lights ------------------------------------------------------------------------------------------------- */

static bool drop_baked_lights(output *out, const json_t *baked)
{
    bool ok = true;
    for (light_extension e = 0; ok && e < LIGHTS_NONE; e++) {
        for (size_t i = 0; i < json_array_size(baked); i++)
            extension_remove(node_named(out, json_array_get(baked, i)), light_extension_names[e]);
        ok = light_drop_unlinked(out->doc, out->root, e);
    }
    return ok;
}

/* Gives each node in one of the manifest's lists that member of its entry, unless it is only of a part. */
static bool tell_nodes(output *out, const json_t *entries, const char *key)
{
    for (size_t i = 0; i < json_array_size(entries); i++) {
        const json_t *entry = json_array_get(entries, i);
        if (json_object_get(entry, "primitives")) continue;
        json_t *own =
            gltf_member_object(gltf_member_object(node_named(out, entry), "extensions"), LIGHTING_EXTENSION);
        if (json_object_set(own, key, json_object_get(entry, key)) != 0) return false;
    }
    return true;
}

/* The children that stand for a node's GPU instances have its role. */
static bool pass_roles_down(output *out)
{
    const json_t *nodes = json_object_get(out->root, "nodes");
    size_t first_added = json_array_size(out->doc->nodes);
    for (size_t i = 0; i < first_added; i++) {
        const json_t *node = json_array_get(nodes, i), *children = json_object_get(node, "children");
        json_t *role = json_object_get(extension_in(node, LIGHTING_EXTENSION), "role");
        for (size_t k = 0; role && k < json_array_size(children); k++) {
            size_t child = (size_t)json_integer_value(json_array_get(children, k));
            if (child >= first_added && !extension_put(json_array_get(nodes, child), LIGHTING_EXTENSION,
                                                       json_pack("{sO}", "role", role)))
                return false;
        }
    }
    return true;
}

static bool describe_nodes(output *out, const json_t *manifest)
{
    const json_t *live = json_object_get(manifest, "live_lights");
    return drop_baked_lights(out, json_object_get(manifest, "lights")) && tell_nodes(out, live, "mode") &&
           tell_nodes(out, live, "group") &&
           tell_nodes(out, json_object_get(manifest, "shadowmask"), "channel") &&
           tell_nodes(out, json_object_get(manifest, "roles"), "role") && pass_roles_down(out);
}

/* Images and probes -------------------------------------------------------------------------------------- */

/* `listed` is the page's entry in the root's extension. The sampler is the last. */
static status add_image(output *out, const lit_image *image, json_t *listed, error *err)
{
    uint32_t view;
    TRY(output_add_data(out, span_of(&image->png), &view, err));
    bool ok = gltf_append(listed, "images",
                          json_pack("{ss ss* sI sf}", "layer", image->layer, "group", image->group, "texture",
                                    count_of(out, "textures"), "intensity", image->intensity)) &&
              gltf_append(out->root, "textures",
                          json_pack("{sI sI s{s{ss}}}", "source", count_of(out, "images"), "sampler",
                                    count_of(out, "samplers") - 1, "extensions", LIGHTING_EXTENSION,
                                    "encoding", image->encoding)) &&
              gltf_append(out->root, "images",
                          json_pack("{sI ss}", "bufferView", (json_int_t)view, "mimeType", "image/png"));
    return ok ? STATUS_OK : FAIL_MEMORY(err);
}

static status add_pages(output *out, const lit_contents *from, json_t *lighting, bound_page *bound,
                        error *err)
{
    if (!gltf_append(out->root, "samplers",
                     json_pack("{si si si si}", "magFilter", GL_LINEAR, "minFilter", GL_LINEAR, "wrapS",
                               GL_CLAMP_TO_EDGE, "wrapT", GL_CLAMP_TO_EDGE)))
        return FAIL_MEMORY(err);
    json_t *pages = json_object_get(lighting, "pages");
    for (size_t i = 0; i < from->images->count; i++) {
        const lit_image *image = &from->images->items[i];
        if (image->page == json_array_size(pages)) {
            atlas_size size = from->atlas->pages.items[image->page];
            bound[image->page] = (bound_page){(uint32_t)count_of(out, "textures"), image->intensity};
            if (json_array_append_new(pages,
                                      json_pack("{si si}", "width", size.width, "height", size.height)) != 0)
                return FAIL_MEMORY(err);
        }
        TRY(add_image(out, image, json_array_get(pages, image->page), err));
    }
    return STATUS_OK;
}

static status add_probes(output *out, span file, json_t *lighting, error *err)
{
    uint32_t view;
    TRY(output_add_data(out, file, &view, err));
    bool ok = json_object_set_new(lighting, "probes",
                                  json_pack("{sI}", "accessor", count_of(out, "accessors"))) == 0 &&
              gltf_append(out->root, "accessors",
                          json_pack("{sI si sI ss}", "bufferView", (json_int_t)view, "componentType",
                                    (int)COMPONENT_U8, "count", (json_int_t)file.size, "type", "SCALAR"));
    return ok ? STATUS_OK : FAIL_MEMORY(err);
}

static status add_light(output *out, const lit_contents *from, bound_page *bound, error *err)
{
    json_t *lighting = json_pack("{sO sO s[]}", "mip_levels",
                                 json_object_get(json_object_get(from->manifest, "settings"), "mip_levels"),
                                 "groups", json_object_get(from->manifest, "groups"), "pages");
    if (!extension_put(out->root, LIGHTING_EXTENSION, lighting) ||
        !extension_require(out->root, LIGHTING_EXTENSION))
        return FAIL_MEMORY(err);
    TRY(add_pages(out, from, lighting, bound, err));
    if (from->probes.size) TRY(add_probes(out, from->probes, lighting, err));
    TRY(bindings_write(out, from->surfaces, bound, err));
    return describe_nodes(out, from->manifest) ? STATUS_OK : FAIL_MEMORY(err);
}

status lit_write(const lit_contents *from, pool *threads, bytes *glb, error *err)
{
    gltf *doc;
    output out;
    *glb = (bytes){0};
    TRY(gltf_parse(&(gltf_source){from->glb, .limits = limits_highest()}, &doc, err));

    bound_page *bound = allocate(bound_page, from->atlas->pages.count);
    accessor_precision *precisions = allocate(accessor_precision, doc->accessors.count);
    bool ok =
        bound && precisions && precision_choose(doc, from->objects, from->atlas, from->surfaces, precisions);
    status st = output_begin(&out, doc, err);
    if (st == STATUS_OK) st = ok ? add_light(&out, from, bound, err) : FAIL_MEMORY(err);
    if (st == STATUS_OK) st = output_finish_compressed(&out, precisions, threads, glb, err);
    free(precisions);
    free(bound);
    output_free(&out);
    gltf_free(doc);
    return st;
}
