/* Lights that a job's settings or edits add. They go into the document, so from then on they are like its
 * own. */
#pragma once
#include "core/base/named_files.h"
#include "core/io/gltf/gltf.h"
#include "core/io/gltf/light.h"

#include <jansson.h>

/* A list of the light extensions' definitions, each with its place: docs/settings.md has the form.
 * What is wrong with one is STATUS_USAGE. */
status added_lights_check(const json_t *list, error *err);

/* The members of an entry that name files. */
enum { ADDED_FILE_KEYS = 2 };
extern const char *const added_file_keys[ADDED_FILE_KEYS];

/* Gives each a new node in the baked scene. `lights` is a checked list as JSON text, or empty.
 * `sun` is azimuth and elevation in degrees, and lux, which is 0 for none. The document borrows `files`, for
 * these lights and for those of later edits. */
status gltf_add_lights(gltf *doc, const char *lights, const double sun[3], const named_files *files,
                       error *err);

/* Does that for one checked entry. The entry itself, less its place, becomes the light's definition. */
status gltf_add_light(gltf *doc, const item *entry, error *err);

/* Makes an entry that has no place the node's light. It becomes definition `number` of the extension, or a
 * new one if there is no such. */
status gltf_attach_light(gltf *doc, json_t *node, const item *entry, light_extension e, size_t number,
                         error *err);
