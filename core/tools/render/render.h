/* Pictures of a scene, lit by a finished bake or else by filtered depth maps. Like a bake, it opens no file
 * and starts no thread. */
#pragma once
#include "core/base/pool.h"
#include "core/io/gltf/gltf.h"
#include "core/settings.h"

typedef struct {
    gltf_source scene;
    const json_t *manifest;    /* of the bake whose scene that is and whose pages are beside it, or NULL */
    settings settings;         /* for the camera; with no bake, for the lights and the sky too */
    named_files files;         /* all that the settings name */
    double exposure;           /* the factor on nits; 0 to choose one from the first frame */
    bool light_only;           /* surfaces are white and do not glow, backdrops apart */
    const char *layer, *group; /* of a bake, to show alone; or NULL */
    int width, height;
    /* One shows the scene at rest. More share a turn of the camera and one run of the animations. */
    int frames;
    pool *threads;
    const char *isa; /* as for a bake */
} render_request;

/* Takes one frame, as rows of 8-bit sRGB, and the exposure that made it. It is called in order, on the thread
 * that called render_run. */
typedef status render_sink(void *context, int frame, const uint8_t *rgb, double exposure, error *err);

status render_run(const render_request *request, render_sink *sink, void *context, error *err);
