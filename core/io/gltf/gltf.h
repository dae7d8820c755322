/* Reads glTF 2.0, and writes it back with lightmap coordinates. */
#pragma once
#include "core/atlas/atlas.h"
#include "core/base/bytes.h"
#include "core/base/error.h"
#include "core/base/scene_limits.h"
#include "core/scene/scene_place.h"

#include <jansson.h>

typedef struct gltf gltf;

/* A GLB or glTF file, and a way to the files that it names. */
typedef struct {
    span file;
    /* Appends to *out the file at `path`, which is relative to this one and no longer escaped.
     * If NULL, a document that names another file is refused. */
    status (*read_beside)(void *context, const char *path, bytes *out, error *err);
    void *context;
    scene_limits limits; /* for all that is done with the document */
} gltf_source;

/* Refuses a file that has too much JSON, by its first bytes and its size, so that the rest need not be read.
 */
status gltf_check_start(span start, size_t file_size, const scene_limits *limits, error *err);

/* Borrows the source's file until gltf_free. *out is NULL on failure. */
status gltf_parse(const gltf_source *source, gltf **out, error *err);
void gltf_free(gltf *doc); /* Accepts NULL. */

/* The document's list of nodes, borrowed; NULL if it has none. */
const json_t *gltf_nodes(const gltf *doc);
const json_t *gltf_materials(const gltf *doc); /* Likewise. */

/* The default scene, else the first, at rest. Copies what it keeps. On failure *out is empty. */
status gltf_read_scene(const gltf *doc, scene *out, error *err);

typedef struct {
    error what;
    scene_place place;
} gltf_fault;

typedef ARRAY(gltf_fault) gltf_faults;

/* Completes the document's scene: decodes the images that decide what light
 * passes and what is emitted, and with `albedo` those that colour a bounce. Until then every surface is
 * opaque. An image that cannot be read is left out, with a message added to `faults`. */
status gltf_read_images(const gltf *doc, scene *s, bool albedo, pool *threads, gltf_faults *faults,
                        error *err);

span gltf_image_file(const gltf *doc, size_t index);        /* borrowed; empty if it has none */
const char *gltf_image_name(const gltf *doc, size_t index); /* likewise */

/* Where one node's primitive is in the atlas: position in the page, from 0 to 1, is
 * TEXCOORD_<texcoord> * scale + offset. */
typedef struct {
    uint32_t node, primitive, page, texcoord;
    uint32_t copy; /* as in scene_instance */
    dvec2 scale, offset;
} gltf_surface;

typedef ARRAY(gltf_surface) gltf_surfaces;

/* Writes the user's document as one GLB, with an atlas of its scene. That may have several instances for one
 * node, in any order: its parts and their backs. */
status gltf_write(const gltf *doc, const scene *s, const atlas *a, const vertex_light *lux, bytes *glb,
                  gltf_surfaces *surfaces, error *err);

/* If the source names other files, packs it and them into one GLB that bakes to the same bytes.
 * Otherwise leaves *glb empty: the source can travel as it is. */
status gltf_pack(const gltf_source *source, bytes *glb, error *err);
