/* A GLB in the making: a copy of a document's JSON to edit, and the bytes that its views refer to. */
#pragma once
#include "core/io/gltf/document.h"

enum { TARGET_VERTICES = 34962, TARGET_INDICES = 34963 };

typedef ARRAY(uint32_t) slot_stack;

typedef struct {
    const gltf *doc;
    json_t *root;
    bytes added;            /* new data: the file after the document's last */
    ARRAY(gltf_view) views; /* one for each of the root's bufferViews */
    /* Numbers that nothing will refer to any longer. New accessors and views take them first. */
    slot_stack spare_accessors, spare_views;
} output;

/* The caller frees the output even on failure. */
status output_begin(output *out, const gltf *doc, error *err);
void output_free(output *out);

/* What becomes of a primitive in one of the meshes that are made of its own. */
typedef struct {
    uint32_t mesh, primitive;
    bool is_replaced;
} primitive_fate;

typedef ARRAY(primitive_fate) primitive_fates;

/* Makes spare what only the replaced primitives use. The caller must go on to replace all of those. A mesh
 * that is not listed stays as it is. */
status output_reclaim(output *out, const primitive_fates *fates, error *err);

typedef struct {
    uint32_t number;
    json_t *json;  /* the output's own */
    uint8_t *data; /* zeroed, for the caller to fill before adding another */
    uint32_t stride;
} new_accessor;

/* Adds an accessor with a view of its own. `like` is its JSON, which is taken even if NULL or on failure.
 * `element_size` is in bytes. */
status output_add_accessor(output *out, json_t *like, size_t count, uint32_t element_size, bool is_indices,
                           new_accessor *added, error *err);

/* Adds a view of a copy of some bytes that are neither vertices nor indices. */
status output_add_data(output *out, span data, uint32_t *view, error *err);

span output_view_content(const output *out, size_t number);

/* Gathers what the views refer to into one buffer. The bytes are the same however files divided it. */
status output_finish(output *out, bytes *glb, error *err);
