/* Compares the light of two finished bakes by world position, so their atlases, texel sizes, nodes and
 * triangles need have nothing in common. Like a bake, it opens no file and starts no thread. */
#pragma once
#include "core/base/pool.h"
#include "core/base/warnings.h"
#include "core/io/gltf/gltf.h"
#include "core/tools/render/baked_layers.h"

typedef struct {
    gltf_source scene; /* with its pages beside it */
    const json_t *manifest;
} diff_input;

typedef struct {
    diff_input bakes[2];
    double threshold;
    int map_side; /* the heat map's longer side in pixels, or 0 for none */
    pool *threads;
    const char *isa; /* as for a bake */
} diff_request;

/* A difference is a share of the light there: 0 is none, and nearly 1 is light against darkness. */
typedef struct {
    dvec3 position;
    double difference;
    double lux[2]; /* in each bake; negative if that has no surface there */
    uint32_t node; /* of a bake that has one */
    node_label label;
} diff_place;

#define DIFF_PLACES 10

typedef struct {
    baked_layer layer;
    double level;                   /* its usual value, against which the dark is judged */
    double largest;                 /* of any place */
    double mean;                    /* over all the surface */
    double over;                    /* the share of the surface that is in places over the threshold */
    double only[2];                 /* square metres that the other bake lacks */
    double texel_size[2];           /* metres. If they differ, so does all fine detail. */
    double noise;                   /* of a place's difference, at most, that was put down to it */
    double place_side;              /* metres */
    diff_place places[DIFF_PLACES]; /* the worst of those over the threshold, worst first and well apart */
    size_t place_count;

    int width, height;
    uint8_t *rgb; /* the heat map, as rows of 8-bit sRGB. */
} diff_result;

typedef struct {
    baked_layer layer;
    double level, largest, mean, over;
} layer_difference;

/* Its layers borrow from the manifests. */
typedef struct {
    diff_result worst; /* of the layer that differs most. The caller frees its map, even after a failure. */
    layer_difference shared[MAX_BAKED_LAYERS]; /* the whole irradiance is first */
    size_t shared_count;
    baked_layer_list only[2]; /* that the other bake lacks */
} diff_report;

status diff_run(const diff_request *request, diff_report *out, error *err);
