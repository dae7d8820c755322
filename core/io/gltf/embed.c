#include "core/io/gltf/embed.h"

#include "core/io/gltf/glb.h"
#include "core/io/gltf/light.h"
#include "core/io/image/decode.h"
#include "core/io/image/ies.h"

#include <string.h>

/* Checks a file, adds it, and gives the number by which a light refers to it. */
typedef status file_adder(gltf *doc, span content, size_t *number, error *err);

static status add_view(gltf *doc, span content, size_t *number, error *err)
{
    TRY(glb_check_size(content.size, err));
    *number = doc->views.count;
    bool ok = array_push(&doc->files, (gltf_file){.content = content}) &&
              gltf_add_view(doc, (uint32_t)doc->files.count - 1);
    return ok ? STATUS_OK : FAIL_MEMORY(err);
}

static status add_profile(gltf *doc, span content, size_t *view, error *err)
{
    page table;
    TRY(ies_decode(content, &table, &(double){0}, err));
    page_free(&table);
    return add_view(doc, content, view, err);
}

static status add_texture(gltf *doc, span content, size_t *texture, error *err)
{
    const char *type = gltf_image_type(content);
    if (!type || (strcmp(type, "image/png") != 0 && strcmp(type, "image/jpeg") != 0))
        return FAIL(err, STATUS_BAD_SCENE, "it is neither PNG nor JPEG");
    item root = item_root(doc->root);
    json_t *textures;
    size_t view, image = json_array_size(item_get(&root, "images"));
    TRY(bitmap_measure(content, &(bitmap){0}, err));
    TRY(item_array(&root, "textures", &textures, err));
    TRY(add_view(doc, content, &view, err));
    *texture = json_array_size(textures);
    bool ok = gltf_append(doc->root, "images",
                          json_pack("{sI ss}", "bufferView", (json_int_t)view, "mimeType", type)) &&
              gltf_append(doc->root, "textures", json_pack("{sI}", "source", (json_int_t)image));
    return ok ? STATUS_OK : FAIL_MEMORY(err);
}

static const named_file *find_file(const named_files *files, const char *name)
{
    const named_file *file = files ? named_files_find(files, name) : NULL;
    for (size_t i = 0; files && !file && i < files->count; i++)
        if (strcmp(files->items[i].sha256.hex, name) == 0) file = &files->items[i];
    return file;
}

static status embed(gltf *doc, const item *entry, const char *key, json_t **known, file_adder *add_file,
                    size_t *number, error *err)
{
    const char *name = json_string_value(item_get(entry, key));
    const named_file *file = find_file(doc->light_files.files, name);
    if (!file) {
        item_blame(entry, err, "its %s, %.200s, was not given: it must be a file that the settings name", key,
                   name);
        return STATUS_USAGE;
    }
    json_object_del(entry->json, key);
    if (!*known && !(*known = json_object())) return FAIL_MEMORY(err);
    const json_t *found = json_object_get(*known, file->sha256.hex);
    *number = (size_t)json_integer_value(found);
    if (found) return STATUS_OK;

    error fault;
    status st = add_file(doc, span_of(&file->content), number, &fault);
    if (st != STATUS_OK)
        return item_blame(entry, err, "its %s, %.200s: %s", key, file->name, fault.message), st;
    return gltf_set_whole(*known, file->sha256.hex, *number) ? STATUS_OK : FAIL_MEMORY(err);
}

static status embed_profile(gltf *doc, const item *entry, error *err)
{
    size_t view;
    if (!item_get(entry, "ies")) return STATUS_OK;
    TRY(embed(doc, entry, "ies", &doc->light_files.views, add_profile, &view, err));
    bool ok = gltf_set_whole(entry->json, "bufferView", view) &&
              json_object_set_new(entry->json, "mimeType", json_string(IES_MEDIA_TYPE)) == 0;
    return ok ? STATUS_OK : FAIL_MEMORY(err);
}

static status embed_cookie(gltf *doc, const item *entry, error *err)
{
    size_t texture;
    if (!item_get(entry, "cookie")) return STATUS_OK;
    TRY(embed(doc, entry, "cookie", &doc->light_files.textures, add_texture, &texture, err));
    return gltf_set_whole(gltf_member_object(entry->json, "extras"), "bake_cookie", texture)
               ? STATUS_OK
               : FAIL_MEMORY(err);
}

status embed_files(gltf *doc, const item *entry, error *err)
{
    TRY(embed_profile(doc, entry, err));
    return embed_cookie(doc, entry, err);
}
