#include "core/gltf/document.h"

#include "core/gltf/extension.h"
#include "core/gltf/glb.h"
#include "core/gltf/json.h"

#include <string.h>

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
    TRY(glb_split(source->file, &text, &chunk, err));
    TRY(gltf_json_parse(text, &doc->root, err));

    item root = item_root(doc->root);
    TRY(check_version(&root, err));
    TRY(item_list(&root, "nodes", &doc->nodes, err));
    TRY(item_list(&root, "meshes", &doc->meshes, err));
    TRY(item_list(&root, "materials", &doc->materials, err));
    TRY(item_list(&root, "skins", &doc->skins, err));
    TRY(extensions_check(&root, err));
    TRY(gltf_load_storage(doc, source, chunk, err));
    TRY(accessors_load(doc, err));
    return extensions_drop_compression(doc, err);
}

status gltf_parse(const gltf_source *source, gltf **out, error *err)
{
    gltf *doc = allocate(gltf, 1);
    status st = doc ? parse(doc, source, err) : FAIL_MEMORY(err);
    if (st != STATUS_OK) gltf_free(doc);
    *out = st == STATUS_OK ? doc : NULL;
    return st;
}

void gltf_free(gltf *doc)
{
    if (!doc) return;
    json_decref(doc->root);
    for (size_t i = 0; i < doc->files.count; i++) free(doc->files.items[i].owned);
    array_free(&doc->files);
    array_free(&doc->views);
    array_free(&doc->accessors);
    free(doc);
}

bool gltf_append(json_t *root, const char *list, json_t *value)
{
    /* If the list cannot be made, appending to it fails too, and releases the value. */
    if (!json_object_get(root, list)) json_object_set_new(root, list, json_array());
    return json_array_append_new(json_object_get(root, list), value) == 0;
}
