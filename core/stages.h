/* A bake under way, as its stages share it. Private to bake.c, which runs them, and the files beside it. */
#pragma once
#include "core/bake.h"
#include "core/base/warnings.h"
#include "core/bounce/sky.h"
#include "core/light/sides.h"
#include "core/manifest.h"
#include "core/polish/polish.h"
#include "core/report.h"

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
    world world;
    receivers receivers;
    sky sky;
    polisher polisher;
    ray_tree *rays; /* NULL until a stage needs it */
    page *pages;    /* one for each of the atlas's, as is the next */
    manifest_page *page_files;
    gltf_surfaces surfaces;
} bake;

/* From the request to the document, the scene and the sky. */
status bake_load(bake *b, error *err);

/* The warnings that need no bake, and those that need finished pages. */
status bake_examine_scene(bake *b, error *err);
status bake_examine_pages(bake *b, error *err);

status bake_describe(bake *b, json_t **out, error *err); /* as bake_inspect, once there is an atlas */

status bake_need_rays(bake *b, error *err);

/* Every file but the report, which comes last so that it can say what these cost. */
status bake_write_result(bake *b, error *err);
status bake_write_report(bake *b, error *err);
