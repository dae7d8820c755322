#include "core/io/gltf/output.h"

#include "core/io/gltf/glb.h"
#include "core/io/gltf/json.h"

#include <string.h>

status output_begin(output *out, const gltf *doc, error *err)
{
    *out = (output){.doc = doc, .root = json_deep_copy(doc->root)};
    bool ok = out->root;
    for (size_t i = 0; ok && i < doc->views.count; i++) ok = array_push(&out->views, doc->views.items[i]);
    return ok ? STATUS_OK : FAIL_MEMORY(err);
}

void output_free(output *out)
{
    json_decref(out->root);
    array_free(&out->added);
    array_free(&out->views);
    array_free(&out->spare_accessors);
    array_free(&out->spare_views);
}

/* Puts a value in a spare slot of one of the root's lists, or else at its end. Always takes the value. */
static bool store(output *out, const char *key, slot_stack *spare, json_t *value, uint32_t *number)
{
    json_t *list = json_object_get(out->root, key);
    if (spare->count == 0) {
        *number = (uint32_t)json_array_size(list);
        return gltf_append(out->root, key, value);
    }
    *number = spare->items[--spare->count];
    return json_array_set_new(list, *number, value) == 0;
}

static status add_view(output *out, size_t size, uint32_t stride, uint32_t *number, error *err)
{
    size_t room = glb_align(size);
    TRY(glb_check_size(out->added.count + room, err));
    if (!array_reserve(&out->added, room) || !array_reserve(&out->views, 1)) return FAIL_MEMORY(err);
    json_t *json = stride ? json_pack("{si si}", "target", TARGET_VERTICES, "byteStride", (int)stride)
                          : json_pack("{si}", "target", TARGET_INDICES);
    if (!store(out, "bufferViews", &out->spare_views, json, number)) return FAIL_MEMORY(err);

    if (*number == out->views.count) out->views.count++;
    out->views.items[*number] =
        (gltf_view){(uint32_t)out->doc->files.count, (uint32_t)out->added.count, (uint32_t)size, stride};
    memset(out->added.items + out->added.count, 0, room);
    out->added.count += room;
    return STATUS_OK;
}

status output_add_accessor(output *out, json_t *like, size_t count, uint32_t element_size, bool is_indices,
                           new_accessor *added, error *err)
{
    uint32_t view, stride = is_indices ? element_size : (uint32_t)glb_align(element_size);
    if (!store(out, "accessors", &out->spare_accessors, like, &added->number)) return FAIL_MEMORY(err);
    TRY(add_view(out, count * stride, is_indices ? 0 : stride, &view, err));
    added->json = like;
    added->data = out->added.items + out->views.items[view].offset;
    added->stride = stride;
    bool ok = gltf_set_whole(like, "bufferView", view) && gltf_set_whole(like, "count", count);
    return ok ? STATUS_OK : FAIL_MEMORY(err);
}

status output_add_data(output *out, span data, uint32_t *view, error *err)
{
    TRY(add_view(out, data.size, 0, view, err));
    json_object_del(json_array_get(json_object_get(out->root, "bufferViews"), *view), "target");
    memcpy(out->added.items + out->views.items[*view].offset, data.data, data.size);
    return STATUS_OK;
}

span output_view_content(const output *out, size_t number)
{
    const gltf_view *v = &out->views.items[number];
    span file =
        v->file == out->doc->files.count ? span_of(&out->added) : out->doc->files.items[v->file].content;
    return (span){file.data + v->offset, v->size};
}

/* A view on its way from its file to the one buffer. */
typedef struct {
    gltf_view from;
    uint32_t number;
    uint32_t shared; /* how many of its first bytes an earlier move brings along */
    size_t to;
} move;

static int by_origin(const void *left, const void *right)
{
    const move *a = left, *b = right;
    if (a->from.file != b->from.file) return a->from.file < b->from.file ? -1 : 1;
    if (a->from.offset != b->from.offset) return a->from.offset < b->from.offset ? -1 : 1;
    return (a->number > b->number) - (a->number < b->number);
}

/* Closes the gaps between views, and returns the buffer's size. Views that overlap go on overlapping, and
 * each keeps its offset modulo 4, on which its accessors' alignment depends. */
static size_t plan_moves(const output *out, move *moves)
{
    size_t count = out->views.count, size = 0;
    for (uint32_t i = 0; i < count; i++) moves[i] = (move){.from = out->views.items[i], .number = i};
    qsort(moves, count, sizeof *moves, by_origin);

    uint32_t file = GLTF_NONE, end = 0; /* where the buffer's last byte came from */
    for (move *m = moves; m < moves + count; m++) {
        if (m->from.file != file || m->from.offset >= end) {
            file = m->from.file;
            end = m->from.offset;
            size = glb_align(size) + end % 4;
        }
        uint32_t overlap = end - m->from.offset;
        m->to = size - overlap;
        m->shared = overlap < m->from.size ? overlap : m->from.size;
        size += m->from.size - m->shared;
        end += m->from.size - m->shared;
    }
    return size;
}

/* The one buffer inherits the name and extras of the first. */
static bool describe_buffer(output *out, const move *moves, size_t size)
{
    if (size == 0) {
        json_object_del(out->root, "buffers");
        return true;
    }
    for (const move *m = moves; m < moves + out->views.count; m++) {
        json_t *view = json_array_get(json_object_get(out->root, "bufferViews"), m->number);
        if (!gltf_set_whole(view, "buffer", 0) || !gltf_set_whole(view, "byteOffset", m->to) ||
            !gltf_set_whole(view, "byteLength", m->from.size))
            return false;
    }
    if (!gltf_append(out->root, "buffers", json_object())) return false; /* in case there is no first */
    json_t *buffers = json_object_get(out->root, "buffers"), *first = json_array_get(buffers, 0);
    while (json_array_size(buffers) > 1) json_array_remove(buffers, json_array_size(buffers) - 1);
    json_object_del(first, "uri");
    return gltf_set_whole(first, "byteLength", size);
}

static void make_moves(const output *out, const move *moves, uint8_t *buffer)
{
    for (const move *m = moves; m < moves + out->views.count; m++) {
        span content = output_view_content(out, m->number);
        memcpy(buffer + m->to + m->shared, content.data + m->shared, content.size - m->shared);
    }
}

status output_finish(output *out, bytes *glb, error *err)
{
    move *moves = allocate(move, out->views.count);
    if (!moves) return FAIL_MEMORY(err);

    bytes text = {0};
    uint8_t *buffer;
    size_t size = plan_moves(out, moves);
    status st = describe_buffer(out, moves, size) && gltf_json_print(out->root, &text)
                    ? glb_join(span_of(&text), size, glb, &buffer, err)
                    : FAIL_MEMORY(err);
    if (st == STATUS_OK) make_moves(out, moves, buffer);
    array_free(&text);
    free(moves);
    return st;
}
