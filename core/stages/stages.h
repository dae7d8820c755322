/* A baker and a bake under way, as the stages share them. Private to them and to baker.c. */
#pragma once
#include "core/baker.h"
#include "core/base/warnings.h"
#include "core/exec/direct_plan.h"
#include "core/integrate/indirect/coarse_atlas.h"
#include "core/integrate/indirect/indirect.h"
#include "core/integrate/sides/sides.h"
#include "core/integrate/vertices.h"
#include "core/io/manifest.h"
#include "core/post/polish.h"
#include "core/stages/report.h"

typedef struct {
    json_t *edits; /* all that it has had */
    gltf *doc;
    scene scene;
    gltf_faults unread_images;
} loaded_scene;

void loaded_scene_free(loaded_scene *l);

/* What direct light needs of one atlas. Zeroed, nothing is built. */
typedef struct {
    scene_patches patches;
    detail_set detail;
    adjacency adjacency; /* not until something needs it */
} lit_atlas;

/* Each part is built when a stage first needs it, and is zeroed until then. */
struct baker {
    bake_request request;
    report report;
    loaded_scene loaded;
    sky sky;

    /* These follow from the objects. */
    ray_tree *rays;
    bool *is_vertex_lit; /* one for each instance */
    scene scene;         /* derived from the loaded one: what is lit at its vertices receives no light here */
    atlas atlas;

    /* So do the surfaces, unless sides are chosen or a camera culls them. */
    turned_scene turned;
    beam_scene geometry;
    bool *is_culled; /* one for each instance, or NULL */
    lit_atlas lit;
    polisher polisher;
};

/* Reads the scene again with more edits. If its objects are the same, what follows from them stays. */
status baker_load(baker *b, const json_t *more_edits, error *err);
status baker_load_sky(baker *b, error *err);

void baker_drop_surfaces(baker *b);
void baker_drop_objects(baker *b); /* All that follows from them, the surfaces too. */

/* A plan, and what its steps work on. Zeroed, there is none. */
typedef struct {
    work_plan steps;
    direct_pass pass;
    cached_drawing *drawing;
    coarse_atlas coarse;
    gathering *gathering;
} bake_plan;

void bake_plan_free(bake_plan *p); /* Leaves it zeroed. */

typedef struct {
    baker *baker;
    const bake_request *request;
    const bake_sink *sink;
    progress progress;
    warnings warnings;

    light_set lights, shining; /* all, and those that matter */
    lighting lighting;
    bake_plan work;
    film film;
    vertex_receivers vertices;
    vec3 *vertex_direct, *vertex_indirect; /* lux, for each of those */

    vertex_light vertex_light;
    page *pages; /* one for each of the atlas's, as is the next */
    manifest_page *page_files;
    gltf_surfaces surfaces;
} bake;

/* The stages, in the order that they run. One that the settings do not ask for does nothing. */
status bake_examine_scene(bake *k, error *err); /* the lights, the ray tree, and the early warnings */
status bake_unwrap(bake *k, error *err);
status bake_choose_sides(bake *k, error *err);
status bake_prepare_lighting(bake *k, error *err);
status bake_draw_direct(bake *k, error *err);
status bake_resolve_direct(bake *k, error *err);
status bake_polish_direct(bake *k, error *err); /* what must come before any light bounces */
status bake_light_vertices(bake *k, error *err);
status bake_gather(bake *k, error *err);
status bake_polish_all(bake *k, error *err);
status bake_sum_channels(bake *k, error *err); /* into pages, and likewise at vertices */
status bake_examine_pages(bake *k, error *err);
status bake_write_result(bake *k, error *err); /* every file but the report */
status bake_write_report(bake *k, error *err); /* last, so that it can say what the others cost */

status bake_describe(bake *k, json_t **out, error *err); /* as baker_inspect, once there is an atlas */

/* Each fills in the bake's `work`, once the lighting is prepared. The first needs a cache. */
status bake_plan_direct(bake *k, error *err);
status bake_plan_indirect(bake *k, error *err);

static inline bool bake_gathers(const bake *k)
{
    return indirect_is_needed(&k->baker->scene, &k->lights, &k->baker->sky, k->request->settings.bounces);
}

/* Builds what it lacks of an atlas of the baker's geometry, and gives the lighting for that. */
status bake_light_atlas(bake *k, const atlas *a, lit_atlas *lit, lighting *out, error *err);
void lit_atlas_free(lit_atlas *lit);
