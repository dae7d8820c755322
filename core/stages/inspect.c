/* What a bake would do, told once its scene is loaded and its atlas built. */

#include "core/stages/estimate.h"

typedef struct {
    json_int_t triangles, placed_triangles, texels;
} scene_counts;

static scene_counts count_scene(const bake *k)
{
    const scene *s = &k->baker->loaded.scene;
    scene_counts c = {0};
    for (size_t i = 0; i < s->meshes.count; i++) c.triangles += s->meshes.items[i].triangle_count;
    for (size_t i = 0; i < s->instances.count; i++)
        c.placed_triangles += s->meshes.items[s->instances.items[i].mesh].triangle_count;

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

#define LISTED_OBJECTS 10

typedef struct {
    uint32_t node;
    double texels;
} node_texels;

/* That its triangles cover. */
static double layout_texels(const atlas_layout *layout)
{
    double sum = 0;
    for (size_t i = 0; i < layout->pieces.count; i++) {
        const vec2 *uv = layout->pieces.items[i].uv;
        sum += fabs(cross2(sub2(widen2(uv[1]), widen2(uv[0])), sub2(widen2(uv[2]), widen2(uv[0])))) / 2;
    }
    return sum;
}

static int most_first(const void *left, const void *right)
{
    const node_texels *a = left, *b = right;
    if (a->texels != b->texels) return a->texels < b->texels ? 1 : -1;
    return (a->node > b->node) - (a->node < b->node);
}

/* One for each node, with its backs, parts and copies. NULL if memory runs out. */
static node_texels *rank_nodes(const scene *s, const atlas *a, size_t node_count)
{
    node_texels *nodes = allocate(node_texels, node_count);
    double *of_layout = allocate(double, a->layouts.count);
    if (!nodes || !of_layout) return free(nodes), free(of_layout), NULL;
    for (size_t i = 0; i < a->layouts.count; i++) of_layout[i] = layout_texels(&a->layouts.items[i]);
    for (size_t i = 0; i < s->instances.count; i++) {
        node_texels *owner = &nodes[s->instances.items[i].node];
        *owner = (node_texels){s->instances.items[i].node, owner->texels + of_layout[a->instances[i].layout]};
    }
    free(of_layout);
    qsort(nodes, node_count, sizeof *nodes, most_first);
    return nodes;
}

static json_t *list_largest(const baker *b)
{
    const json_t *nodes = gltf_nodes(b->loaded.doc);
    size_t count = json_array_size(nodes);
    node_texels *ranked = rank_nodes(&b->whole, &b->whole_atlas, count);
    json_t *list = ranked ? json_array() : NULL;
    double all = 0;
    for (size_t i = 0; list && i < count; i++) all += ranked[i].texels;
    for (size_t i = 0; list && i < count && i < LISTED_OBJECTS && ranked[i].texels > 0; i++) {
        json_t *name = json_object_get(json_array_get(nodes, ranked[i].node), "name");
        json_t *entry = json_pack("{sI sO* sI sf}", "node", (json_int_t)ranked[i].node, "name",
                                  json_is_string(name) ? name : NULL, "texels",
                                  (json_int_t)(ranked[i].texels + 0.5), "share", ranked[i].texels / all);
        if (json_array_append_new(list, entry) != 0) json_decref(list), list = NULL;
    }
    free(ranked);
    return list;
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
    bake_cost cost;
    TRY(bake_estimate(k, (double)c.texels, (double)c.placed_triangles, &cost, err));
    scene_box around = scene_bounds(s);
    settings resolved = k->request->settings;
    resolved.texel_size = k->baker->whole_atlas.texel_size;
    resolved.texel_doublings = k->baker->whole_atlas.doublings;

    json_t *counts = json_pack("{sI sI sI sI sI sI}", "objects", (json_int_t)s->instances.count, "meshes",
                               (json_int_t)s->meshes.count, "triangles", c.placed_triangles,
                               "unique_triangles", c.triangles, "materials", (json_int_t)s->materials.count,
                               "lights", (json_int_t)k->lights.count);
    json_t *lights = count_lights(&k->lights);
    json_t *bounds = json_pack("{s[fff] s[fff]}", "min", around.low.x, around.low.y, around.low.z, "max",
                               around.high.x, around.high.y, around.high.z);
    *out = json_pack("{so so so sf so so sI so sI so so sO}", "counts", counts, "lights", lights, "bounds",
                     bounds, "area", scene_area(&k->baker->whole), "settings", settings_to_json(&resolved),
                     "pages", list_pages(&k->baker->whole_atlas), "texels", c.texels, "largest_objects",
                     list_largest(k->baker), "memory_bytes", (json_int_t)cost.peak_bytes, "cpu_seconds",
                     report_list_seconds(cost.cpu_seconds), "roles",
                     manifest_list_roles(&k->baker->whole, gltf_nodes(k->baker->loaded.doc)), "warnings",
                     k->warnings.told);
    return *out ? STATUS_OK : FAIL_MEMORY(err);
}
