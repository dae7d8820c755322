#include "core/io/gltf/accessor.h"

#include "core/io/gltf/document.h"
#include "core/io/gltf/glb.h"

#include <string.h>

/* An accessor with no buffer view costs nothing to state and much to read. It may be this long, or have
 * one element for each byte of the scene's data, which is enough for any morph target. */
#define FREE_ELEMENTS 65536

/* Accessors can share their sparse indices, so the file's size does not bound the work of checking them. */
#define MAX_SPARSE_ELEMENTS 300000000

uint32_t component_size(component_type type)
{
    switch (type) {
    case COMPONENT_I8:
    case COMPONENT_U8: return 1;
    case COMPONENT_I16:
    case COMPONENT_U16: return 2;
    case COMPONENT_U32:
    case COMPONENT_FLOAT: return 4;
    }
    return 0;
}

#define LOAD(type, at) (*(type *)memcpy(&(type){0}, at, sizeof(type)))

double component_read(component_type type, const uint8_t *at)
{
    switch (type) {
    case COMPONENT_I8: return LOAD(int8_t, at);
    case COMPONENT_U8: return LOAD(uint8_t, at);
    case COMPONENT_I16: return LOAD(int16_t, at);
    case COMPONENT_U16: return LOAD(uint16_t, at);
    case COMPONENT_U32: return LOAD(uint32_t, at);
    default: return LOAD(float, at);
    }
}

static uint32_t sparse_index(const accessor *a, size_t i)
{
    component_type type = a->sparse.index_type;
    return (uint32_t)component_read(type, a->sparse.indices + i * component_size(type));
}

const uint8_t *accessor_element(const accessor *a, uint32_t index)
{
    static const uint8_t zeros[ACCESSOR_MAX_WIDTH * sizeof(float)];
    for (size_t low = 0, high = a->sparse.count; low < high;) {
        size_t middle = (low + high) / 2;
        uint32_t found = sparse_index(a, middle);
        if (found == index) return a->sparse.values + middle * a->size;
        if (found < index)
            low = middle + 1;
        else
            high = middle;
    }
    return a->data ? a->data + (size_t)index * a->stride : zeros;
}

void accessor_read(const accessor *a, uint32_t index, double *out)
{
    const uint8_t *element = accessor_element(a, index);
    if (a->type == COMPONENT_FLOAT && !a->normalized) { /* as most are */
        for (uint32_t i = 0; i < a->width; i++) out[i] = LOAD(float, element + i * sizeof(float));
        return;
    }
    uint32_t size = component_size(a->type);
    for (uint32_t i = 0; i < a->width; i++) out[i] = component_read(a->type, element + i * size);
    if (!a->normalized) return;

    double largest = (size == 1 ? 0xFF : 0xFFFF) >> !component_is_unsigned(a->type);
    for (uint32_t i = 0; i < a->width; i++) out[i] = maxd(out[i] / largest, -1);
}

dvec3 accessor_read_vec3(const accessor *a, uint32_t index)
{
    double v[ACCESSOR_MAX_WIDTH];
    v[0] = v[1] = v[2] = 0;
    accessor_read(a, index, v);
    return (dvec3){v[0], v[1], v[2]};
}

status accessor_find(const gltf *doc, const item *it, const char *key, uint32_t width, const accessor **out,
                     error *err)
{
    uint32_t number;
    TRY(item_index(it, key, doc->accessors.count, &number, err));
    *out = number == GLTF_NONE ? NULL : &doc->accessors.items[number];
    if (!*out || ((*out)->width == width && (*out)->is_matrix == (width > 4))) return STATUS_OK;
    return REFUSE(it, err, "%s is accessor %u, which has the wrong type", key, number);
}

status accessor_state_bounds(const accessor *a, const item *owner, json_t *json, error *err)
{
    bool is_float = a->type == COMPONENT_FLOAT;
    for (uint32_t axis = 0; axis < a->width; axis++) {
        double low = INFINITY, high = -INFINITY;
        for (uint32_t i = 0; i < a->count; i++) {
            double x = component_read(a->type, accessor_element(a, i) + axis * component_size(a->type));
            if (!isfinite(x))
                return REFUSE(owner, err, "a POSITION of it or of a morph target is not finite");
            low = mind(low, x);
            high = maxd(high, x);
        }
        if (!gltf_append(json, "min", is_float ? json_real(low) : json_integer((json_int_t)low)) ||
            !gltf_append(json, "max", is_float ? json_real(high) : json_integer((json_int_t)high)))
            return FAIL_MEMORY(err);
    }
    return STATUS_OK;
}

static status load_component_type(const item *it, component_type *out, error *err)
{
    uint32_t code = 0;
    TRY(item_require(it, "componentType", err));
    TRY(item_whole(it, "componentType", &code, err));
    *out = (component_type)code;
    return component_size(*out) ? STATUS_OK : REFUSE(it, err, "there is no componentType %u", code);
}

status accessor_load_format(const item *it, accessor *a, error *err)
{
    static const struct {
        const char *name;
        uint32_t rows, columns;
    } shapes[] = {{"SCALAR", 1, 1}, {"VEC2", 2, 1}, {"VEC3", 3, 1}, {"VEC4", 4, 1},
                  {"MAT2", 2, 2},   {"MAT3", 3, 3}, {"MAT4", 4, 4}};

    const char *name = "";
    TRY(load_component_type(it, &a->type, err));
    TRY(item_text(it, "type", &name, err));
    const json_t *normalized = item_get(it, "normalized");
    a->normalized = json_is_true(normalized);
    if (a->normalized && component_size(a->type) == 4)
        return REFUSE(it, err, "only bytes and shorts can be normalized");

    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        if (strcmp(name, shapes[i].name) != 0) continue;
        uint32_t column_size = shapes[i].rows * component_size(a->type);
        a->width = shapes[i].rows * shapes[i].columns;
        a->is_matrix = shapes[i].columns > 1;
        a->size = a->is_matrix ? shapes[i].columns * (uint32_t)glb_align(column_size) : column_size;
        return STATUS_OK;
    }
    return REFUSE(it, err, "there is no type \"%.20s\"", name);
}

/* Finds `size` bytes at the item's byteOffset in a view. */
static status locate(const gltf *doc, const item *it, uint32_t number, size_t size, const uint8_t **out,
                     error *err)
{
    const gltf_view *view = &doc->views.items[number];
    uint32_t offset = 0;
    TRY(item_whole(it, "byteOffset", &offset, err));
    if (offset + size > view->size)
        return REFUSE(it, err, "it ends at byte %zu of bufferView %u, which has %u", offset + size, number,
                      view->size);
    *out = doc->files.items[view->file].content.data + view->offset + offset;
    return STATUS_OK;
}

static status load_data(const gltf *doc, const item *it, accessor *a, error *err)
{
    uint32_t stride = doc->views.items[a->views[0]].stride;
    a->stride = stride ? stride : a->size;
    if (a->stride < a->size)
        return REFUSE(it, err, "its elements of %u bytes overlap at a byteStride of %u", a->size, stride);
    return locate(doc, it, a->views[0], (size_t)(a->count - 1) * a->stride + a->size, &a->data, err);
}

static status load_sparse(const gltf *doc, const item *sparse, accessor *a, error *err)
{
    item indices, values;
    TRY(item_whole(sparse, "count", &a->sparse.count, err));
    TRY(item_object(sparse, "indices", &indices, err));
    TRY(item_object(sparse, "values", &values, err));
    TRY(item_link(&indices, "bufferView", doc->views.count, &a->views[1], err));
    TRY(item_link(&values, "bufferView", doc->views.count, &a->views[2], err));
    TRY(load_component_type(&indices, &a->sparse.index_type, err));
    if (!component_is_unsigned(a->sparse.index_type))
        return REFUSE(sparse, err, "sparse indices must be unsigned integers");

    size_t count = a->sparse.count, index_size = component_size(a->sparse.index_type);
    TRY(locate(doc, &indices, a->views[1], count * index_size, &a->sparse.indices, err));
    TRY(locate(doc, &values, a->views[2], count * a->size, &a->sparse.values, err));
    for (size_t i = 0, least = 0; i < count; i++) {
        uint32_t index = sparse_index(a, i);
        if (index < least || index >= a->count)
            return REFUSE(sparse, err, "sparse indices must rise and stay below %u, unlike %u", a->count,
                          index);
        least = (size_t)index + 1;
    }
    return STATUS_OK;
}

static status load_accessor(const gltf *doc, const item *it, size_t data_size, accessor *a, error *err)
{
    item sparse;
    *a = (accessor){.number = it->number, .views = {GLTF_NONE, GLTF_NONE, GLTF_NONE}};
    TRY(accessor_load_format(it, a, err));
    TRY(item_whole(it, "count", &a->count, err));
    TRY(item_index(it, "bufferView", doc->views.count, &a->views[0], err));
    TRY(item_object(it, "sparse", &sparse, err));
    if (a->count == 0) return REFUSE(it, err, "count must be at least 1");

    if (a->views[0] != GLTF_NONE)
        TRY(load_data(doc, it, a, err));
    else if (a->count > FREE_ELEMENTS && a->count > data_size)
        return REFUSE_LIMIT(it, err, "it has %u elements and no data", a->count);
    return sparse.json ? load_sparse(doc, &sparse, a, err) : STATUS_OK;
}

status accessors_load(gltf *doc, error *err)
{
    item root = item_root(doc->root);
    json_t *list;
    TRY(item_list(&root, "accessors", &list, err));

    size_t data_size = 0, sparse_elements = 0;
    for (size_t i = 0; i < doc->files.count; i++) data_size += doc->files.items[i].content.size;
    for (size_t i = 0; i < json_array_size(list); i++) {
        item it = item_at(list, "accessor", i);
        accessor a;
        TRY(load_accessor(doc, &it, data_size, &a, err));
        if (!array_push(&doc->accessors, a)) return FAIL_MEMORY(err);
        sparse_elements += a.sparse.count;
        if (sparse_elements > MAX_SPARSE_ELEMENTS)
            return REFUSE_LIMIT(&it, err, "the scene has more than %d sparse elements", MAX_SPARSE_ELEMENTS);
    }
    return STATUS_OK;
}
