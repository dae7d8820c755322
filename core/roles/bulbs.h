/* A small closed mesh around a lamp's centre, or around all of a panel, is its bulb. Engines let the lamp
 * shine out of it, and so do we. */
#pragma once
#include "core/lights/light_set.h"
#include "core/roles/point_tree.h"

/* The lights that are not distant. Zeroed, it is empty. */
typedef struct {
    light_set lights;
    point_tree centres; /* in the same order */
} lamp_set;

/* Passes a distant light by. False if memory runs out. */
bool lamps_add(lamp_set *lamps, const light_source *l);
void lamps_free(lamp_set *lamps);

/* Whether they have the same places and shapes, as far as bulbs go. */
bool lamps_are_alike(const lamp_set *a, const lamp_set *b);

/* Makes each opaque bulb a part of its own, which casts no shadow. Glass is left to tint the light, and what
 * the user has made static or given a shadow is left as it is. The centres' tree must be built. False if
 * memory runs out. */
bool bulbs_open(scene *s, const lamp_set *lamps, bool *any);
