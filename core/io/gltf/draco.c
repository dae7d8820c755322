/* The stream has the last word on counts and bounds, as it has in renderers: exporters state those of the
 * mesh before it was compressed. They also let meshes that were alike until then share accessors, though
 * compression orders each one's vertices in its own way. */
#include "core/io/gltf/draco.h"

#include "core/io/gltf/draco_codec.h"
#include "core/io/gltf/glb.h"
#include "core/io/gltf/primitive.h"

#include <string.h>

/* About what the decoder takes for a triangle or a vertex, beside the arrays that we copy out of it. */
#define DECODER_BYTES 32

#define INDICES GLTF_NONE /* in place of an attribute's id */

/* What an accessor was filled from. */
typedef struct {
    uint32_t stream; /* 1 + its number, or 0 for none */
    uint32_t id;
} draco_origin;

typedef struct {
    gltf *doc;
    json_t *accessors;
    gltf_view *streams; /* the views as they were; a stream's own is reused for what it decodes to */
    size_t stream_count;
    ARRAY(draco_origin) origins; /* one for each accessor */

    item primitive;
    uint32_t stream;
    draco_geometry *geometry;
    draco_counts counts;
} expander;

/* Gives an accessor zeroed room in a view of its own. A stride of 0 means indices. */
static status make_room(expander *e, json_t *accessor_json, size_t count, uint32_t stride, uint8_t **data,
                        error *err)
{
    gltf *doc = e->doc;
    gltf_view view = {.stride = stride};
    size_t size = count * (stride ? stride : sizeof(uint32_t));
    TRY(gltf_add_decoded(doc, &e->primitive, size, &view, data, err));

    bool reuses = doc->views.items[e->stream].file == e->streams[e->stream].file;
    size_t number = reuses ? e->stream : doc->views.count;
    if (!reuses && !(gltf_append(doc->root, "bufferViews", json_object()) && array_push(&doc->views, view)))
        return FAIL_MEMORY(err);
    doc->views.items[number] = view;

    json_t *json = json_array_get(json_object_get(doc->root, "bufferViews"), number);
    json_object_clear(json);
    json_object_del(accessor_json, "byteOffset");
    bool ok = (!stride || gltf_set_whole(json, "byteStride", stride)) &&
              gltf_set_whole(accessor_json, "bufferView", number) &&
              gltf_set_whole(accessor_json, "count", count);
    json_object_del(accessor_json, "min");
    json_object_del(accessor_json, "max");
    return ok ? STATUS_OK : FAIL_MEMORY(err);
}

/* Takes the accessor, which may be NULL, and makes `owner` name it under `key`. */
static bool add_accessor(expander *e, json_t *json, json_t *owner, const char *key, uint32_t *number)
{
    *number = (uint32_t)json_array_size(e->accessors);
    return json_array_append_new(e->accessors, json) == 0 && array_push(&e->origins, (draco_origin){0}) &&
           gltf_set_whole(owner, key, *number);
}

static bool already_holds(const expander *e, uint32_t number, uint32_t id)
{
    return e->origins.items[number].stream == e->stream + 1 && e->origins.items[number].id == id;
}

/* Claims an accessor for a part of the stream. If it has other data, a copy takes its place in `owner`. */
static bool claim(expander *e, json_t *owner, const char *key, uint32_t id, uint32_t *number)
{
    const json_t *json = json_array_get(e->accessors, *number);
    if (json_object_get(json, "bufferView") && !add_accessor(e, json_deep_copy(json), owner, key, number))
        return false;
    e->origins.items[*number] = (draco_origin){e->stream + 1, id};
    return true;
}

static status expand_indices(expander *e, error *err)
{
    uint32_t number;
    json_t *json = e->primitive.json;
    TRY(item_index(&e->primitive, "indices", json_array_size(e->accessors), &number, err));
    if (number == GLTF_NONE &&
        !add_accessor(e, json_pack("{ss}", "type", "SCALAR"), json, "indices", &number))
        return FAIL_MEMORY(err);
    if (json_number_value(json_object_get(json, "mode")) == MODE_STRIP) json_object_del(json, "mode");
    if (already_holds(e, number, INDICES)) return STATUS_OK;
    if (!claim(e, json, "indices", INDICES, &number)) return FAIL_MEMORY(err);

    json_t *indices = json_array_get(e->accessors, number);
    uint8_t *data;
    TRY(make_room(e, indices, 3 * (size_t)e->counts.triangles, 0, &data, err));
    draco_copy_indices(e->geometry, (uint32_t *)data);
    return gltf_set_whole(indices, "componentType", COMPONENT_U32) ? STATUS_OK : FAIL_MEMORY(err);
}

static void make_unit(float *v)
{
    vec3 direction = narrow(unit((dvec3){v[0], v[1], v[2]}));
    memcpy(v, &direction, sizeof direction);
}

static void make_sum_one(float *v)
{
    float sum = v[0] + v[1] + v[2] + v[3];
    for (int i = 0; sum > 0 && i < 4; i++) v[i] /= sum;
}

/* Quantizing spoils what glTF demands of these: unit length, a handedness of 1 or -1, and a sum of 1. */
static void restore_norms(const expander *e, const char *name, uint32_t width, float *values)
{
    bool is_normal = width == 3 && strcmp(name, "NORMAL") == 0;
    bool is_tangent = width == 4 && strcmp(name, "TANGENT") == 0;
    bool is_all_weights = width == 4 && strcmp(name, "WEIGHTS_0") == 0 &&
                          !json_object_get(item_get(&e->primitive, "attributes"), "WEIGHTS_1");
    for (float *v = values; v < values + (size_t)e->counts.vertices * width; v += width) {
        if (is_normal || is_tangent) make_unit(v);
        if (is_tangent) v[3] = copysignf(1, v[3]);
        if (is_all_weights) make_sum_one(v);
    }
}

static status expand_attribute(expander *e, const char *name, const json_t *id, error *err)
{
    json_t *attributes = json_object_get(e->primitive.json, "attributes");
    const json_t *link = json_object_get(attributes, name);
    uint32_t number, unique_id;
    if (!link) return STATUS_OK;
    TRY(item_as_index(&e->primitive, name, link, json_array_size(e->accessors), &number, err));
    TRY(item_as_index(&e->primitive, "Draco attribute", id, GLTF_NONE, &unique_id, err));
    if (already_holds(e, number, unique_id)) return STATUS_OK;
    if (!claim(e, attributes, name, unique_id, &number)) return FAIL_MEMORY(err);

    item it = item_at(e->accessors, "accessor", number);
    accessor a = {.count = e->counts.vertices};
    uint8_t *data;
    TRY(accessor_load_format(&it, &a, err));
    a.stride = (uint32_t)glb_align(a.size);
    TRY(make_room(e, it.json, a.count, a.stride, &data, err));
    if (a.is_matrix || !draco_copy_attribute(e->geometry, unique_id, a.type, a.width, a.stride, data))
        return REFUSE(&e->primitive, err, "its Draco data has no %.40s that fits accessor %u", name, number);
    if (a.type == COMPONENT_FLOAT) restore_norms(e, name, a.width, (float *)data);
    a.data = data;
    return strcmp(name, "POSITION") == 0 ? accessor_state_bounds(&a, &e->primitive, it.json, err) : STATUS_OK;
}

static status check(const expander *e, draco_result result, error *err)
{
    if (result == DRACO_NO_MEMORY) return FAIL_MEMORY(err);
    if (result == DRACO_DONE && e->counts.vertices > 0) return STATUS_OK;
    return REFUSE(&e->primitive, err, "its Draco data, in bufferView %u, is damaged", e->stream);
}

static status expand_primitive(expander *e, const item *extension, error *err)
{
    item ids;
    TRY(item_link(extension, "bufferView", e->stream_count, &e->stream, err));
    TRY(item_object(extension, "attributes", &ids, err));
    const gltf_view *view = &e->streams[e->stream];
    const uint8_t *data = e->doc->files.items[view->file].content.data + view->offset;

    TRY(check(e, draco_peek(data, view->size, &e->counts), err));
    TRY(limit_check(&e->doc->limits, LIMIT_TRIANGLES, "the scene", e->counts.triangles, err));
    size_t elements = (size_t)e->counts.vertices + e->counts.triangles;
    TRY(gltf_charge_decoded(e->doc, &e->primitive, DECODER_BYTES * elements, err));
    TRY(check(e, draco_decode(data, view->size, &e->geometry, &e->counts), err));

    if (e->counts.triangles) TRY(expand_indices(e, err));
    const char *name;
    json_t *id;
    json_object_foreach (ids.json, name, id) TRY(expand_attribute(e, name, id, err));
    return STATUS_OK;
}

static status expand_mesh(expander *e, const item *mesh, error *err)
{
    const json_t *primitives = item_get(mesh, "primitives");
    for (uint32_t p = 0; p < json_array_size(primitives); p++) {
        item extension;
        e->primitive = *mesh;
        e->primitive.json = json_array_get(primitives, p);
        e->primitive.primitive = p;
        TRY(item_extension(&e->primitive, DRACO_EXTENSION, &extension, err));
        if (!extension.json) continue;

        status st = expand_primitive(e, &extension, err);
        draco_free(e->geometry);
        e->geometry = NULL;
        TRY(st);
    }
    return STATUS_OK;
}

status draco_expand(gltf *doc, error *err)
{
    item root = item_root(doc->root);
    expander e = {.doc = doc, .stream_count = doc->views.count};
    TRY(item_list(&root, "accessors", &e.accessors, err));
    if (!e.accessors) return STATUS_OK;
    e.streams = allocate(gltf_view, e.stream_count);
    if (!e.streams) return FAIL_MEMORY(err);
    for (size_t i = 0; i < e.stream_count; i++) e.streams[i] = doc->views.items[i];

    status st = STATUS_OK;
    while (st == STATUS_OK && e.origins.count < json_array_size(e.accessors))
        if (!array_push(&e.origins, (draco_origin){0})) st = FAIL_MEMORY(err);
    for (size_t i = 0; st == STATUS_OK && i < json_array_size(doc->meshes); i++) {
        item mesh = item_at(doc->meshes, "mesh", i);
        st = expand_mesh(&e, &mesh, err);
    }
    array_free(&e.origins);
    free(e.streams);
    return st;
}
