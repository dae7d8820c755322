/* Finds the bytes behind buffers, buffer views, images and IES profiles. */
#include "core/io/gltf/document.h"
#include "core/io/gltf/glb.h"
#include "core/io/gltf/light.h"
#include "core/io/gltf/meshopt.h"
#include "core/io/gltf/uri.h"

#include <assert.h>
#include <string.h>

typedef struct {
    gltf *doc;
    const gltf_source *source;
    json_t *file_of_path;     /* so that a file is read once, however often it is named */
    ARRAY(gltf_view) buffers; /* each as a view of its file */
} storage_loader;

/* Takes the content, leaving it empty. */
static status add_file(gltf *doc, bytes *content, uint32_t *file, error *err)
{
    TRY(glb_check_size(content->count, err));
    *file = (uint32_t)doc->files.count;
    if (!array_push(&doc->files, (gltf_file){span_of(content), content->items})) return FAIL_MEMORY(err);
    *content = (bytes){0};
    return STATUS_OK;
}

static status load_outside(storage_loader *l, const item *owner, const char *path, uint32_t *file, error *err)
{
    const json_t *known = json_object_get(l->file_of_path, path);
    if (known) {
        *file = (uint32_t)json_integer_value(known);
        return STATUS_OK;
    }
    if (!l->source->read_beside)
        return REFUSE(owner, err,
                      "it is in another file, \"%.200s\": send a GLB or a self-contained glTF, or "
                      "let `beambake submit` pack the files into one",
                      path);

    bytes content = {0};
    error why = {""};
    status st = l->source->read_beside(l->source->context, path, &content, &why);
    if (st == STATUS_OK)
        st = add_file(l->doc, &content, file, err);
    else
        item_blame(owner, err, "%s", why.message);
    array_free(&content);
    if (st != STATUS_OK) return st;

    l->doc->has_outside_files = true;
    return json_object_set_new_nocheck(l->file_of_path, path, json_integer(*file)) ? FAIL_MEMORY(err)
                                                                                   : STATUS_OK;
}

static status load_uri(storage_loader *l, const item *owner, const char *uri, uint32_t *file, error *err)
{
    bytes decoded = {0};
    status st;
    if (uri_kind_of(uri) == URI_DATA) {
        st = uri_decode_data(owner, uri, &decoded, err);
        if (st == STATUS_OK) st = add_file(l->doc, &decoded, file, err);
    } else {
        st = uri_decode_path(owner, uri, &decoded, err);
        if (st == STATUS_OK) st = load_outside(l, owner, (const char *)decoded.items, file, err);
    }
    array_free(&decoded);
    return st;
}

static status load_buffer(storage_loader *l, const item *it, span chunk, error *err)
{
    gltf_view buffer = {0};
    const char *uri = NULL;
    item meshopt;
    TRY(meshopt_extension(it, &meshopt, err));
    TRY(item_require(it, "byteLength", err));
    TRY(item_whole(it, "byteLength", &buffer.size, err));
    TRY(item_text(it, "uri", &uri, err));

    /* A fallback is for loaders that cannot decompress, so it need not be there. */
    bool is_chunk = !uri && it->number == 0 && chunk.data;
    if (json_is_true(item_get(&meshopt, "fallback")) || (!uri && !is_chunk && meshopt_is_used(l->doc))) {
        buffer.file = GLTF_NONE;
        return array_push(&l->buffers, buffer) ? STATUS_OK : FAIL_MEMORY(err);
    }
    if (uri) {
        TRY(load_uri(l, it, uri, &buffer.file, err));
    } else if (is_chunk) {
        if (!array_push(&l->doc->files, (gltf_file){.content = chunk})) return FAIL_MEMORY(err);
    } else {
        return REFUSE(it, err, "it has no uri, and is not a GLB's binary chunk");
    }

    size_t found = l->doc->files.items[buffer.file].content.size;
    if (found < buffer.size) return REFUSE(it, err, "it has only %zu of its %u bytes", found, buffer.size);
    return array_push(&l->buffers, buffer) ? STATUS_OK : FAIL_MEMORY(err);
}

/* Reads a buffer view, or its meshopt extension. The file is GLTF_NONE if the buffer is a fallback. */
static status locate(const storage_loader *l, const item *it, gltf_view *view, error *err)
{
    uint32_t number;
    TRY(item_link(it, "buffer", l->buffers.count, &number, err));
    TRY(item_whole(it, "byteOffset", &view->offset, err));
    TRY(item_whole(it, "byteLength", &view->size, err));

    assert(number < l->buffers.count);
    const gltf_view *buffer = &l->buffers.items[number];
    size_t end = (size_t)view->offset + view->size;
    if (view->size == 0) return REFUSE(it, err, "byteLength must be at least 1");
    if (end > buffer->size)
        return REFUSE(it, err, "it ends at byte %zu of buffer %u, which has %u", end, number, buffer->size);
    view->file = buffer->file;
    return STATUS_OK;
}

static status load_view(storage_loader *l, const item *it, error *err)
{
    gltf_view view = {0}, stream = {.file = GLTF_NONE};
    item meshopt;
    TRY(locate(l, it, &view, err));
    TRY(item_whole(it, "byteStride", &view.stride, err));
    if (view.stride > 252) return REFUSE(it, err, "byteStride is %u, and may be at most 252", view.stride);

    TRY(meshopt_extension(it, &meshopt, err));
    if (meshopt.json) TRY(locate(l, &meshopt, &stream, err));
    if (stream.file != GLTF_NONE) {
        span content = {l->doc->files.items[stream.file].content.data + stream.offset, stream.size};
        TRY(meshopt_expand(l->doc, &meshopt, content, &view, err));
    }
    if (view.file == GLTF_NONE) return REFUSE(it, err, "its buffer is a meshopt fallback, with no data");
    return array_push(&l->doc->views, view) ? STATUS_OK : FAIL_MEMORY(err);
}

const char *gltf_image_type(span image)
{
    static const struct {
        size_t offset;
        const char *signature, *type;
    } kinds[] = {
        {0, "\x89PNG", "image/png"},     {0, "\xFF\xD8\xFF", "image/jpeg"}, {8, "WEBP", "image/webp"},
        {0, "\xABKTX 20", "image/ktx2"}, {4, "ftypavif", "image/avif"},     {0, "DDS ", "image/vnd-ms.dds"},
    };
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        size_t offset = kinds[i].offset, size = strlen(kinds[i].signature);
        if (image.size >= offset + size && memcmp(image.data + offset, kinds[i].signature, size) == 0)
            return kinds[i].type;
    }
    return NULL;
}

/* Moves an image, or a file of the given type, into a buffer view. One at an absolute URI stays there: it is
 * never fetched. */
static status load_attachment(storage_loader *l, const item *it, const char *type, error *err)
{
    const char *uri = NULL;
    uint32_t file, view;
    TRY(item_index(it, "bufferView", l->doc->views.count, &view, err));
    TRY(item_text(it, "uri", &uri, err));
    if (!uri || uri_kind_of(uri) == URI_ABSOLUTE) return STATUS_OK;
    TRY(load_uri(l, it, uri, &file, err));

    span content = l->doc->files.items[file].content;
    if (content.size == 0) return REFUSE(it, err, "it is empty");
    if (!type) type = gltf_image_type(content);
    if (!type && !item_get(it, "mimeType")) type = "application/octet-stream";

    json_object_del(it->json, "uri");
    bool ok = gltf_set_whole(it->json, "bufferView", l->doc->views.count) &&
              (!type || json_object_set_new(it->json, "mimeType", json_string(type)) == 0) &&
              gltf_add_view(l->doc, file);
    return ok ? STATUS_OK : FAIL_MEMORY(err);
}

static status load_all(storage_loader *l, span chunk, error *err)
{
    item root = item_root(l->doc->root), ies;
    json_t *buffers, *views, *images, *profiles;
    TRY(item_list(&root, "buffers", &buffers, err));
    TRY(item_list(&root, "bufferViews", &views, err));
    TRY(item_list(&root, "images", &images, err));
    TRY(item_extension(&root, light_extension_names[LIGHTS_IES], &ies, err));
    TRY(item_list(&ies, "lights", &profiles, err));

    for (size_t i = 0; i < json_array_size(buffers); i++) {
        item buffer = item_at(buffers, "buffer", i);
        TRY(load_buffer(l, &buffer, chunk, err));
    }
    for (size_t i = 0; i < json_array_size(views); i++) {
        item view = item_at(views, "bufferView", i);
        TRY(load_view(l, &view, err));
    }
    for (size_t i = 0; i < json_array_size(images); i++) {
        item image = item_at(images, "image", i);
        TRY(load_attachment(l, &image, NULL, err));
    }
    for (size_t i = 0; i < json_array_size(profiles); i++) {
        item profile = light_definition_at(l->doc, LIGHTS_IES, i);
        TRY(load_attachment(l, &profile, IES_MEDIA_TYPE, err));
    }
    return STATUS_OK;
}

status gltf_load_storage(gltf *doc, const gltf_source *source, span chunk, error *err)
{
    storage_loader l = {.doc = doc, .source = source, .file_of_path = json_object()};
    status st = l.file_of_path ? load_all(&l, chunk, err) : FAIL_MEMORY(err);
    json_decref(l.file_of_path);
    array_free(&l.buffers);
    return st;
}
