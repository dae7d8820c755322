/* A bake under way, as its stages share it. Private to them and to bake.c, which runs them. */
#pragma once
#include "core/bake.h"
#include "core/base/warnings.h"
#include "core/integrate/sides/sides.h"
#include "core/io/manifest.h"
#include "core/lights/sky.h"
#include "core/post/polish.h"
#include "core/stages/report.h"

typedef struct {
    const bake_request *request;
    const bake_sink *sink;
    progress progress;
    report report;
    warnings warnings;

    gltf *doc;
    scene scene;
    atlas atlas;
    turning turning;
    beam_scene geometry;
    scene_patches patches;
    sky sky;
    polisher polisher;
    ray_tree *rays; /* NULL until a stage needs it */
    page *pages;    /* one for each of the atlas's, as is the next */
    manifest_page *page_files;
    gltf_surfaces surfaces;
} bake;

/* The stages, in the order that they run. One that the settings do not ask for does nothing. */
status bake_load(bake *b, error *err);          /* the document, the scene and the sky */
status bake_examine_scene(bake *b, error *err); /* the warnings that need no bake */
status bake_unwrap(bake *b, error *err);
status bake_choose_sides(bake *b, error *err);
status bake_prepare_lighting(bake *b, error *err);
status bake_light_directly(bake *b, error *err);
status bake_polish_direct(bake *b, error *err); /* what must come before any light bounces */
status bake_light_vertices(bake *b, error *err);
status bake_gather(bake *b, error *err);
status bake_polish_all(bake *b, error *err);
status bake_examine_pages(bake *b, error *err);
status bake_write_result(bake *b, error *err); /* every file but the report */
status bake_write_report(bake *b, error *err); /* last, so that it can say what the others cost */

status bake_describe(bake *b, json_t **out, error *err); /* as bake_inspect, once there is an atlas */

/* What a farm's helper does in place of bake_light_vertices or bake_gather. */
status bake_help_gather(bake *b, share_phase phase, error *err);

status bake_need_rays(bake *b, error *err);

/* All that was built on the scene and the atlas in order to light them. */
void bake_free_lighting(bake *b);
