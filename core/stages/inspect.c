/* What a bake would do, told once its scene is loaded and its atlas built. */

#include "core/stages/stages.h"

typedef struct {
    json_int_t triangles, placed_triangles, texels, image_pixels;
} scene_counts;

static scene_counts count_scene(const bake *k)
{
    const scene *s = &k->baker->loaded.scene;
    scene_counts c = {0};
    for (size_t i = 0; i < s->meshes.count; i++) c.triangles += s->meshes.items[i].triangle_count;
    for (size_t i = 0; i < s->instances.count; i++)
        c.placed_triangles += s->meshes.items[s->instances.items[i].mesh].triangle_count;

    for (size_t i = 0; i < s->images.count; i++)
        c.image_pixels += (json_int_t)s->images.items[i].bitmap.width * s->images.items[i].bitmap.height;
    for (size_t i = 0; i < k->baker->whole_atlas.pages.count; i++)
        c.texels += (json_int_t)k->baker->whole_atlas.pages.items[i].width *
                    k->baker->whole_atlas.pages.items[i].height;
    return c;
}

/* By type. NULL if memory runs out. */
static json_t *count_lights(const light_set *lights)
{
    json_int_t counts[LIGHT_TYPE_COUNT] = {0};
    for (size_t i = 0; i < lights->count; i++) counts[light_type_of(&lights->items[i])]++;

    json_t *by_type = json_object();
    for (int type = 0; type < LIGHT_TYPE_COUNT; type++)
        if (json_object_set_new(by_type, light_type_names[type], json_integer(counts[type])) != 0) {
            json_decref(by_type);
            return NULL;
        }
    return by_type;
}

/* Bytes for each thing, fitted to the peaks of real bakes. tests/bench/foresight.py compares them anew. */
enum {
    PROGRAM = 14 << 20,
    PER_FILE_BYTE = 2,
    PER_PIXEL = 5,
    PER_TRIANGLE = 900,
    PER_PLACED_TRIANGLE = 30,
    PER_TEXEL = 31,
    PER_POLISHED_TEXEL = 2,
    PER_GATHERED_TEXEL = 85,
};

static json_int_t peak_memory(const bake *k, const scene_counts *c)
{
    const settings *s = &k->request->settings;
    json_int_t per_texel =
        PER_TEXEL + (s->polish ? PER_POLISHED_TEXEL : 0) + (bake_gathers(k) ? PER_GATHERED_TEXEL : 0);
    return PROGRAM + PER_FILE_BYTE * (json_int_t)k->request->scene.file.size + PER_PIXEL * c->image_pixels +
           PER_TRIANGLE * c->triangles + PER_PLACED_TRIANGLE * c->placed_triangles + per_texel * c->texels;
}

static json_t *list_pages(const atlas *a)
{
    json_t *pages = json_array();
    for (const atlas_size *p = a->pages.items; p < a->pages.items + a->pages.count; p++)
        if (json_array_append_new(pages, json_pack("{si si}", "width", p->width, "height", p->height)) != 0) {
            json_decref(pages);
            return NULL;
        }
    return pages;
}

status bake_describe(bake *k, json_t **out, error *err)
{
    TRY(warnings_sum_up(&k->warnings, err));
    const scene *s = &k->baker->loaded.scene;
    scene_counts c = count_scene(k);
    scene_box around = scene_bounds(s);
    settings resolved = k->request->settings;
    resolved.texel_size = k->baker->whole_atlas.texel_size;

    json_t *counts = json_pack("{sI sI sI sI sI sI}", "objects", (json_int_t)s->instances.count, "meshes",
                               (json_int_t)s->meshes.count, "triangles", c.placed_triangles,
                               "unique_triangles", c.triangles, "materials", (json_int_t)s->materials.count,
                               "lights", (json_int_t)k->lights.count);
    json_t *lights = count_lights(&k->lights);
    json_t *bounds = json_pack("{s[fff] s[fff]}", "min", around.low.x, around.low.y, around.low.z, "max",
                               around.high.x, around.high.y, around.high.z);
    *out =
        json_pack("{so so so sf so so sI sI so sO}", "counts", counts, "lights", lights, "bounds", bounds,
                  "area", scene_area(&k->baker->whole), "settings", settings_to_json(&resolved), "pages",
                  list_pages(&k->baker->whole_atlas), "texels", c.texels, "memory_bytes", peak_memory(k, &c),
                  "roles", manifest_list_roles(&k->baker->whole, gltf_nodes(k->baker->loaded.doc)),
                  "warnings", k->warnings.told);
    return *out ? STATUS_OK : FAIL_MEMORY(err);
}
