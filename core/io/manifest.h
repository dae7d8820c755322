/* manifest.json: how a renderer finds each surface's light. Nothing in it differs from run to run. */
#pragma once
#include "core/io/gltf/gltf.h"
#include "core/lights/shadowmask.h"
#include "core/settings.h"

#define MANIFEST_FORMAT 1 /* of the result folder */

typedef struct {
    const char *layer, *group; /* the second is NULL unless it is one group's */
    const char *format;
    char file[48];
    double intensity;
    digest sha256;
} manifest_image;

typedef struct {
    int width, height;
    ARRAY(manifest_image) images; /* the first is the irradiance, as EXR */
} manifest_page;

typedef struct {
    const char *file; /* NULL if there are none */
    digest sha256;
    size_t count;
    double spacing; /* the least, in metres */
} manifest_probes;

/* All borrowed. */
typedef struct {
    const settings *settings; /* as resolved */
    const manifest_page *pages;
    size_t page_count;
    const light_set *lights;
    const int *mask_channels; /* one for each of those */
    const group_table *groups;
    const scene *objects; /* for their roles */
    const json_t *nodes;  /* for their names */
    const manifest_probes *probes;
    const gltf_surfaces *surfaces;
    json_t *warnings; /* an array */
} manifest_contents;

/* Each node that is not static, or its part that is not. NULL if memory runs out. */
json_t *manifest_list_roles(const scene *objects, const json_t *nodes);

/* NULL if memory runs out. */
json_t *manifest_to_json(const manifest_contents *m);

/* lit.glb is made from the manifest, and so is listed afterwards. False if memory runs out. */
bool manifest_list_glb(json_t *manifest, const char *file, digest sha256);
