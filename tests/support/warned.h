/* Scenes with named nodes, and the warnings that they get. */
#pragma once
#include "tests/support/probe.h"

#define COARSE ((probe_options){.texel_size = 0.25})

/* Each of these three returns the node. */
int named(model *m, int node, const char *name);
int add_box(model *m, dvec3 low, dvec3 high, const char *name);
int add_lamp(model *m, dvec3 at); /* "Torch", of 100 cd */

model *bare_floor(double side); /* "Floor", about the origin */

/* Frees the model. `codes` has a space after each. `part` is in some message, and may be NULL. */
void expect_warnings(model *m, probe_options options, const char *codes, const char *part);
