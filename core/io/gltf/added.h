/* Lights that a job's settings add. They go into the document, so from then on they are like its own. */
#pragma once
#include "core/base/named_files.h"
#include "core/io/gltf/gltf.h"

#include <jansson.h>

/* A list of the light extensions' definitions, each with its place: docs/settings.md has the form.
 * What is wrong with one is STATUS_USAGE. */
status added_lights_check(const json_t *list, error *err);

/* The members of an entry that name files. */
enum { ADDED_FILE_KEYS = 2 };
extern const char *const added_file_keys[ADDED_FILE_KEYS];

/* Gives each a new node in the baked scene. `lights` is a checked list as JSON text, or empty.
 * `sun` is azimuth and elevation in degrees, and lux, which is 0 for none. The document borrows the content
 * of the files that they name. */
status gltf_add_lights(gltf *doc, const char *lights, const double sun[3], const named_files *files,
                       error *err);
