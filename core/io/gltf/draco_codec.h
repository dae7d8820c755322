/* libdraco's decoder, for C. Nothing here throws. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

const char *draco_version(void);

typedef enum { DRACO_DONE, DRACO_DAMAGED, DRACO_NO_MEMORY } draco_result;
typedef struct draco_geometry draco_geometry;

typedef struct {
    uint32_t vertices, triangles; /* a cloud of points has no triangles */
} draco_counts;

/* What the stream's header promises, which the decoder will allocate for. Decoding may split vertices. */
draco_result draco_peek(const uint8_t *data, size_t size, draco_counts *out);

/* *out is NULL on failure. */
draco_result draco_decode(const uint8_t *data, size_t size, draco_geometry **out, draco_counts *counts);
void draco_free(draco_geometry *g); /* Accepts NULL. */

void draco_copy_indices(const draco_geometry *g, uint32_t *out); /* three for each triangle */

/* Writes an element every `stride` bytes: `width` components, at most 4, of the type with glTF's number
 * `type`. False if there is no attribute `id`, or if its values do not fit. */
bool draco_copy_attribute(const draco_geometry *g, uint32_t id, uint32_t type, uint32_t width, size_t stride,
                          uint8_t *out);

#ifdef __cplusplus
}
#endif
