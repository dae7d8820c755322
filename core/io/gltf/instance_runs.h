/* Divides the GPU instances of a node between it and new children. */
#pragma once
#include "core/io/gltf/output.h"

typedef struct {
    uint32_t first, count;
} instance_run;

/* *holder becomes a node of the output that has just these of the document's node's instances, with all their
 * attributes: the node itself for the run that starts at 0, and a new child of it for any other. */
status instances_take_run(output *out, uint32_t node, instance_run run, json_t **holder, error *err);

/* `like` is an accessor's JSON with no view or count. It is taken even if NULL or on failure. */
status instances_set_attribute(output *out, json_t *node, const char *name, json_t *like, span values,
                               uint32_t count, error *err);
