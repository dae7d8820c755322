/* What a bake would do, told once its scene is loaded and its atlas built. */

#include "core/base/json_text.h"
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
    const atlas *a = &k->baker->whole_atlas;
    c.texels = (json_int_t)atlas_texels(a->pages.items, a->pages.count);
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

/* One that finds no channel counts as baked. */
static json_t *count_modes(const bake *k)
{
    const scene *s = &k->baker->loaded.scene;
    json_int_t counts[MODE_COUNT] = {0};
    for (size_t i = 0; i < k->lights.count; i++) counts[k->lights.items[i].mode]++;
    for (size_t i = 0; i < s->lights.count; i++) counts[MODE_NONE] += s->lights.items[i].mode == MODE_NONE;
    const char *const *names = light_mode_names;
    return json_pack("{sI sI sI sI}", names[0], counts[0], names[1], counts[1], names[2], counts[2], names[3],
                     counts[3]);
}

static json_t *list_groups(const group_table *groups)
{
    json_t *list = json_array();
    for (uint32_t g = 0; groups->named_count > 0 && g < group_count(groups); g++)
        list = json_with_item(list, json_string(groups->names[g].text));
    return list;
}

static json_t *list_channels(const bake *k)
{
    json_t *list = json_array();
    for (size_t i = 0; i < k->lights.count; i++) {
        uint32_t node = k->lights.items[i].node;
        if (k->layers.mask_channels[i] == NO_CHANNEL) continue;
        json_t *name = json_object_get(json_array_get(gltf_nodes(k->baker->loaded.doc), node), "name");
        list = json_with_item(list, json_pack("{sI sO* si}", "node", (json_int_t)node, "name",
                                              json_is_string(name) ? name : NULL, "channel",
                                              k->layers.mask_channels[i]));
    }
    return list;
}

static json_t *list_layers(const layer_plan *l)
{
    const struct {
        const char *name;
        bool is_made;
    } layers[] = {{"irradiance", true},
                  {"group", l->group_count > 1},
                  {"direction", l->has_direction},
                  {"group_direction", l->has_direction && l->group_count > 1},
                  {"shadowmask", l->mask_count > 0},
                  {"ao", l->has_ao}};
    json_t *list = json_array();
    for (size_t i = 0; i < COUNT_OF(layers); i++)
        if (layers[i].is_made) list = json_with_item(list, json_string(layers[i].name));
    return list;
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
        list = json_with_item(list, entry);
    }
    free(ranked);
    return list;
}

static json_t *list_pages(const atlas *a)
{
    json_t *pages = json_array();
    for (const atlas_size *p = a->pages.items; p < a->pages.items + a->pages.count; p++)
        pages = json_with_item(pages, json_pack("{si si}", "width", p->width, "height", p->height));
    return pages;
}

static double lit_area(const scene *s)
{
    double area = 0;
    for (size_t i = 0; i < s->instances.count; i++)
        if (!s->instances.items[i].receives_no_light) area += scene_true_area(s, i);
    return area;
}

status bake_describe(bake *k, json_t **out, error *err)
{
    TRY(warnings_sum_up(&k->warnings, err));
    const scene *s = &k->baker->loaded.scene;
    scene_counts c = count_scene(k);
    bake_cost cost;
    TRY(bake_estimate(k, (double)c.texels, (double)c.placed_triangles, &cost, err));
    scene_box around = scene_bounds(s);
    settings resolved;
    TRY(bake_resolve_settings(k, &resolved, err));

    json_t *counts = json_pack("{sI sI sI sI sI sI}", "objects", (json_int_t)s->instances.count, "meshes",
                               (json_int_t)s->meshes.count, "triangles", c.placed_triangles,
                               "unique_triangles", c.triangles, "materials", (json_int_t)s->materials.count,
                               "lights", (json_int_t)k->lights.count);
    json_t *lights = count_lights(&k->lights);
    json_t *bounds = json_pack("{s[fff] s[fff]}", "min", around.low.x, around.low.y, around.low.z, "max",
                               around.high.x, around.high.y, around.high.z);
    *out = json_pack("{so so so sf so so sI so sI so so sO}", "counts", counts, "lights", lights, "bounds",
                     bounds, "area", lit_area(&k->baker->whole), "settings", settings_to_json(&resolved),
                     "pages", list_pages(&k->baker->whole_atlas), "texels", c.texels, "largest_objects",
                     list_largest(k->baker), "memory_bytes", (json_int_t)cost.peak_bytes, "cpu_seconds",
                     report_list_seconds(cost.cpu_seconds), "roles",
                     manifest_list_roles(&k->baker->whole, gltf_nodes(k->baker->loaded.doc)), "warnings",
                     k->warnings.told);
    json_t *layers = json_pack("{so so so so sI}", "modes", count_modes(k), "groups", list_groups(&s->groups),
                               "shadowmask", list_channels(k), "layers", list_layers(&k->layers), "probes",
                               (json_int_t)cost.probes);
    if (json_object_update_new(*out, layers) != 0) json_decref(*out), *out = NULL;
    return *out ? STATUS_OK : FAIL_MEMORY(err);
}
