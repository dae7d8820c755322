/* Bakes a scene in this process, and reads its light back from the result's files as a renderer would.
 * Whatever cannot be done fails the test. */
#pragma once
#include "core/baker.h"
#include "core/io/image/page.h"
#include "tests/support/model.h"

/* For a setting whose 0 is not its default: `.bounces = GIVEN(0)`, `.quality = GIVEN(QUALITY_EXACT)`. */
typedef struct {
    bool is_given;
    int value;
} probe_choice;

#define GIVEN(value) ((probe_choice){true, (int)(value)})

/* What is left out is as shipped, so a test states only what it needs. The automatic texel size is 0.01 m
 * in a small scene, and a coarser one keeps a test quick. */
typedef struct {
    double texel_size;
    probe_choice quality, bounces;
    bool no_polish;
    int page_size;
    double light_radius, sun_angle;
    double sky; /* nits, white */
    span sky_image;
    span ies, cookie; /* the files that `lights` may name as lamp.ies and cookie.png */
    const char *formats, *double_sided, *camera, *detail_lighting,
        *indirect_quality; /* as flags spell them */
    const char *more;      /* a JSON object of settings, with ' for " */

    /* These are not settings, and change no byte. */
    int threads; /* 1 unless given */
    bool keeps_nothing;
    const char *isa;
    cache *cache;
} probe_options;

#define DEFAULTS ((probe_options){0})

typedef struct {
    char name[64];
    bytes content;
} probe_file;

typedef struct {
    int node, page;
    bool is_mirrored, is_double_sided;
    dvec3 world[3];
    dvec2 texel[3];
} probe_triangle;

typedef struct {
    ARRAY(probe_file) files; /* in the order that they came */
    json_t *warnings;        /* those that the sink was told of */
    double progress;         /* the last that it was told of */
    double stops_after;      /* it sets the next at that progress */
    atomic_bool stop;
    double in_direct, in_indirect; /* how much of that was made in those stages */

    ARRAY(probe_file) tiles; /* named by their light */

    json_t *manifest, *report;
    ARRAY(page) pages;
    ARRAY(probe_triangle) triangles;
} probe;

/* Both free the model. The caller frees the probe, even after a refusal. */
probe probe_bake(model *m, probe_options options);
status probe_try(model *m, probe_options options, probe *out, error *err);
status probe_try_file(span file, probe_options options, probe *out, error *err);
void probe_free(probe *p);

/* A baker that stays open, to be edited and baked again. */
typedef struct {
    bytes file;
    named_files named;
    gltf_source source;
    json_t *edits; /* so far */
    pool *threads;
    baker *baker;
} probe_baker;

probe_baker probe_open(model *m, probe_options options); /* Frees the model. */
status probe_edit(probe_baker *b, const char *edits);    /* A JSON array, with ' for ". */
probe probe_bake_open(probe_baker *b);

/* Stops the bake once its progress has passed a fraction. The caller frees *out, which has what came so far.
 */
status probe_bake_until(probe_baker *b, double fraction, probe *out);
void probe_close(probe_baker *b);

/* Opens a baker, bakes and closes it. */
status bake_once(const bake_request *request, const bake_sink *sink, error *err);

/* All their files are the same bytes, but for the reports. */
void probe_expect_same(const probe *a, const probe *b);

span probe_content(const probe *p, const char *name);

/* What follows then reads that layer, and not the irradiance. `group` is NULL unless the layer has one. */
void probe_show(probe *p, const char *layer, const char *group);

/* Filtered bilinearly, at a point that must be on a surface. Lux is the mean of the three channels. */
dvec3 probe_color(const probe *p, dvec3 at);
double probe_lux(const probe *p, dvec3 at);

/* The same, as an engine shows it from one side: a front that looks that way, or else a back. It is of the
 * given node, unless that is ANY_NODE. */
#define ANY_NODE (-1)
double probe_lux_from(const probe *p, dvec3 at, dvec3 side, int node);

typedef struct {
    double least, most;
} lux_range;

/* Over all of a node's surface, edges and corners included, in steps of half a texel or less. */
lux_range probe_range(const probe *p, int node);

typedef struct {
    dvec3 at, color;
} lit_vertex;

typedef ARRAY(lit_vertex) lit_vertices;

/* Each corner of each triangle of a node's first primitive, or none if the node has no light at its
 * vertices. The caller frees the array. */
lit_vertices probe_vertices(const probe *p, int node);

/* The same for the first three numbers of any attribute. */
lit_vertices probe_attribute(const probe *p, int node, const char *name, size_t width);

/* The most lux in any colour at those, of which there must be some. */
double probe_most_at_vertices(const probe *p, int node);

/* The area of the pages that a node's triangles cover. */
double probe_texels(const probe *p, int node);
