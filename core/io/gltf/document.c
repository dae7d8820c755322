#include "core/io/gltf/document.h"

#include "core/io/gltf/draco.h"
#include "core/io/gltf/extension.h"
#include "core/io/gltf/foreign.h"
#include "core/io/gltf/glb.h"
#include "core/io/gltf/json.h"

#include <string.h>

/* Streams can be shared, so the size of the file does not bound this. A GLB could hold no more. */
#define MAX_DECODED_SIZE (UINT32_MAX - 1)

static status check_version(const item *root, error *err)
{
    item asset;
    const char *version = NULL, *least = "2.0";
    TRY(item_object(root, "asset", &asset, err));
    TRY(item_text(&asset, "version", &version, err));
    TRY(item_text(&asset, "minVersion", &least, err));
    if (!version) return FAIL(err, STATUS_BAD_SCENE, "not a GLB or glTF file: it has no asset.version");
    if (strncmp(version, "2.", 2) != 0)
        return FAIL(err, STATUS_BAD_SCENE, "the scene is glTF %.20s, and only 2.0 is read", version);
    if (strcmp(least, "2.0") != 0)
        return FAIL(err, STATUS_BAD_SCENE, "the scene needs glTF %.20s, and only 2.0 is read", least);
    return STATUS_OK;
}

static status parse(gltf *doc, const gltf_source *source, error *err)
{
    span text, chunk;
    TRY(foreign_refuse(source->file, err));
    TRY(glb_split(source->file, &text, &chunk, err));
    doc->limits = source->limits;
    TRY(gltf_json_parse(text, &doc->limits, &doc->root, err));

    item root = item_root(doc->root);
    TRY(check_version(&root, err));
    TRY(item_list(&root, "nodes", &doc->nodes, err));
    TRY(item_list(&root, "meshes", &doc->meshes, err));
    TRY(item_list(&root, "materials", &doc->materials, err));
    TRY(item_list(&root, "skins", &doc->skins, err));
    TRY(extensions_check(&root, err));
    TRY(gltf_load_storage(doc, source, chunk, err));
    TRY(draco_expand(doc, err));
    extensions_drop_compression(doc);
    return accessors_load(doc, err);
}

status gltf_check_start(span start, size_t file_size, const scene_limits *limits, error *err)
{
    status st = gltf_json_check_size(glb_text_size(start, file_size), limits, err);
    if (st != STATUS_OK) TRY(foreign_refuse(start, err)); /* which says more */
    return st;
}

status gltf_parse(const gltf_source *source, gltf **out, error *err)
{
    gltf *doc = allocate(gltf, 1);
    status st = doc ? parse(doc, source, err) : FAIL_MEMORY(err);
    if (st != STATUS_OK) gltf_free(doc);
    *out = st == STATUS_OK ? doc : NULL;
    return st;
}

const json_t *gltf_nodes(const gltf *doc) { return doc->nodes; }
const json_t *gltf_materials(const gltf *doc) { return doc->materials; }

void gltf_free(gltf *doc)
{
    if (!doc) return;
    json_decref(doc->root);
    json_decref(doc->light_files.views);
    json_decref(doc->light_files.textures);
    for (size_t i = 0; i < doc->files.count; i++) free(doc->files.items[i].owned);
    array_free(&doc->files);
    array_free(&doc->views);
    array_free(&doc->accessors);
    free(doc);
}

status gltf_charge_decoded(gltf *doc, const item *owner, size_t size, error *err)
{
    doc->decoded_size += size;
    if (doc->decoded_size <= MAX_DECODED_SIZE) return STATUS_OK;
    return REFUSE_LIMIT(owner, err, "decompressing it takes the scene over the limit of %u bytes",
                        MAX_DECODED_SIZE);
}

status gltf_add_decoded(gltf *doc, const item *owner, size_t size, gltf_view *view, uint8_t **data,
                        error *err)
{
    TRY(gltf_charge_decoded(doc, owner, size, err));
    *data = array_reserve(&doc->files, 1) ? allocate(uint8_t, size) : NULL;
    if (!*data) return FAIL_MEMORY(err);
    *view = (gltf_view){(uint32_t)doc->files.count, 0, (uint32_t)size, view->stride};
    doc->files.items[doc->files.count++] = (gltf_file){{*data, size}, *data};
    return STATUS_OK;
}

bool gltf_append(json_t *root, const char *list, json_t *value)
{
    /* If the list cannot be made, appending to it fails too, and releases the value. */
    if (!json_object_get(root, list)) json_object_set_new(root, list, json_array());
    return json_array_append_new(json_object_get(root, list), value) == 0;
}

json_t *gltf_member_object(json_t *object, const char *key)
{
    if (!json_object_get(object, key)) json_object_set_new(object, key, json_object());
    return json_object_get(object, key);
}

bool gltf_add_view(gltf *doc, uint32_t file)
{
    gltf_view whole = {.file = file, .size = (uint32_t)doc->files.items[file].content.size};
    return gltf_append(doc->root, "bufferViews", json_object()) && array_push(&doc->views, whole);
}
