/* The layers that a result has, as its manifest tells. */
#pragma once
#include "core/lights/shadowmask.h"

#include <jansson.h>

typedef enum { BAKED_IRRADIANCE, BAKED_DIRECTION, BAKED_SHADOWMASK, BAKED_AO, BAKED_KINDS } baked_kind;

extern const char *const baked_kind_names[BAKED_KINDS];

/* Zeroed, it is the whole irradiance. */
typedef struct {
    baked_kind kind;
    const char *group; /* borrowed; NULL unless it is one group's irradiance or direction */
    int channel;       /* of the shadowmask */
} baked_layer;

/* As the manifest's images have it. */
const char *baked_layer_name(baked_layer layer);

#define MAX_BAKED_LAYERS (2 * (MAX_LIGHT_GROUPS + 1) + MASK_CHANNELS + 1)

typedef struct {
    baked_layer items[MAX_BAKED_LAYERS]; /* the whole irradiance is first */
    size_t count;
} baked_layer_list;

baked_layer_list baked_layers_of(const json_t *manifest); /* It borrows from that. */
bool baked_layers_include(const baked_layer_list *list, baked_layer layer);

/* Its place among the manifest's groups, or -1. */
int baked_group_number(const json_t *manifest, const char *group);

/* The file of a layer, among one page's images. NULL if there is none. */
json_t *baked_layer_image(json_t *listed_page, baked_layer layer);
