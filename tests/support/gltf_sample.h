/* glTF documents for testing the reader and the writer: a small good one, to be edited into any other.
 * JSON is written with ' for ". A failure ends the test. */
#pragma once
#include "core/io/gltf/accessor.h"

typedef struct {
    json_t *root;
    bytes data; /* the buffer */
    bytes file; /* as last saved */
} sample;

typedef struct {
    const char *path, *json;
} sample_edit;

/* Node 0 "Floor" places mesh 0 "Quad": the unit square at z = 0, facing +z, as triangles (0, 1, 2) and
 * (0, 2, 3). Accessors 0, 1 and 2 are its positions, normals and indices. Node 1 has point light 0. */
sample sample_quad(void);
void sample_free(sample *d);

/* Sets the value at a path like "nodes/0/scale", making objects on the way. NULL removes it. */
void sample_set(sample *d, const char *path, const char *json) __attribute__((nonnull(1, 2)));
void sample_apply(sample *d, const sample_edit *edits, size_t count); /* stops at one with no path */

/* Adds a view, or an accessor with a view of its own, and sets its number at `path`. */
void sample_add_view(sample *d, const char *path, const void *data, size_t size);
void sample_add_accessor(sample *d, const char *path, const char *shape, component_type type,
                         const void *data, size_t size);

/* The sources borrow from the sample. Beside the glTF lie "my data.bin", its buffer, and "wall.png". */
gltf_source sample_save_glb(sample *d);
gltf_source sample_save_gltf(sample *d);

json_t *json_at(json_t *root, const char *path); /* NULL if absent */

/* Parses and reads in one go. */
status scene_from_source(gltf_source source, scene *out, error *err);

/* An atlas with one page of 256 x 128 texels and a layout for each instance, in which a vertex's uv is
 * 8 times its x and y. Block b of instance i is 16 x 32 texels, at (16 i, 32 b). With `cut`, the first
 * triangle is halved at the middle of its last two corners, and its second half is in block 1. */
atlas plain_atlas(const scene *s, bool cut);
