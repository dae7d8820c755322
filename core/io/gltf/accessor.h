/* Typed arrays in a document's buffers, read in place an element at a time. */
#pragma once
#include "core/io/gltf/gltf.h"
#include "core/io/gltf/item.h"

#define ACCESSOR_MAX_WIDTH 16

typedef enum {
    COMPONENT_I8 = 5120,
    COMPONENT_U8 = 5121,
    COMPONENT_I16 = 5122,
    COMPONENT_U16 = 5123,
    COMPONENT_U32 = 5125,
    COMPONENT_FLOAT = 5126,
} component_type;

typedef struct {
    uint32_t number, count;
    component_type type;
    bool normalized, is_matrix;
    uint32_t width;        /* components in an element */
    uint32_t size, stride; /* of an element, in bytes */
    const uint8_t *data;   /* NULL means zeros */
    struct {
        uint32_t count;
        component_type index_type;
        const uint8_t *indices, *values;
    } sparse;
    uint32_t views[3]; /* of the data, the sparse indices and the sparse values, or GLTF_NONE */
} accessor;

/* Checks all of the document's accessors, so that any element below a count can be read. */
status accessors_load(gltf *doc, error *err);

/* Reads what an accessor's JSON says of its elements: the fields from `type` to `size`. */
status accessor_load_format(const item *it, accessor *a, error *err);

/* Adds `min` and `max` to `json`, which has neither. glTF wants them of positions, as they are stored. */
status accessor_state_bounds(const accessor *a, const item *owner, json_t *json, error *err);

/* The accessor that the item's `key` names, which must have `width` components. NULL if absent. */
status accessor_find(const gltf *doc, const item *it, const char *key, uint32_t width, const accessor **out,
                     error *err);

const uint8_t *accessor_element(const accessor *a, uint32_t index);

/* Gives `width` numbers, which may not be finite. Not for matrices of integers, which have padding. */
void accessor_read(const accessor *a, uint32_t index, double *out);
dvec3 accessor_read_vec3(const accessor *a, uint32_t index);

uint32_t component_size(component_type type);
double component_read(component_type type, const uint8_t *at); /* as stored: not normalized */

static inline bool component_is_unsigned(component_type type)
{
    return type == COMPONENT_U8 || type == COMPONENT_U16 || type == COMPONENT_U32;
}
