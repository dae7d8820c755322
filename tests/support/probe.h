/* Bakes a scene in this process, and reads its light back from the result's files as a renderer would.
 * Whatever cannot be done fails the test. */
#pragma once
#include "core/bake.h"
#include "core/io/image/page.h"
#include "tests/support/model.h"

/* Fields left out are as in the default settings, but for the first three. */
typedef struct {
    double texel_size; /* 0.05 unless given; negative for "auto" */
    int threads;       /* 1 unless given */
    int page_size;
    shadow_quality quality; /* exact unless given */
    bool polish;            /* off unless given */
    const char *isa;
    double light_radius, sun_angle;

    const char *formats, *double_sided, *camera, *detail_lighting; /* as flags spell them */
    int bounces;                                                   /* none unless given */
    double sky;                                                    /* nits, white */
    span sky_image;
    const char *indirect_quality;
    cache *cache;
    const char *more; /* a JSON object of settings, with ' for " */
} probe_options;

typedef struct {
    char name[64];
    bytes content;
} probe_file;

typedef struct {
    int node, page;
    dvec3 world[3];
    dvec2 texel[3];
} probe_triangle;

typedef struct {
    ARRAY(probe_file) files; /* in the order that they came */
    json_t *warnings;        /* those that the sink was told of */
    double progress;         /* the last that it was told of */

    json_t *manifest, *report;
    ARRAY(page) pages;
    ARRAY(probe_triangle) triangles;
} probe;

/* Both free the model. The caller frees the probe, even after a refusal. */
probe probe_bake(model *m, probe_options options);
status probe_try(model *m, probe_options options, probe *out, error *err);
status probe_try_file(span file, probe_options options, probe *out, error *err);
void probe_free(probe *p);

/* All their files are the same bytes, but for the reports. */
void probe_expect_same(const probe *a, const probe *b);

span probe_content(const probe *p, const char *name);

/* Filtered bilinearly, at a point that must be on a surface. Lux is the mean of the three channels. */
dvec3 probe_color(const probe *p, dvec3 at);
double probe_lux(const probe *p, dvec3 at);

typedef struct {
    double least, most;
} lux_range;

/* Over all of a node's surface, edges and corners included, in steps of half a texel or less. */
lux_range probe_range(const probe *p, int node);

/* The area of the pages that a node's triangles cover. */
double probe_texels(const probe *p, int node);
