#include "core/io/manifest.h"

#include "core/base/json_text.h"

static json_t *describe_image(const manifest_image *image)
{
    return json_pack("{ss ss* ss ss sf ss}", "layer", image->layer, "group", image->group, "format",
                     image->format, "file", image->file, "intensity", image->intensity, "sha256",
                     image->sha256.hex);
}

static json_t *describe_page(const manifest_contents *m, size_t index)
{
    const manifest_page *p = &m->pages[index];
    json_t *images = json_array();
    for (size_t i = 0; i < p->images.count; i++)
        images = json_with_item(images, describe_image(&p->images.items[i]));
    return json_pack("{ss si si sf so}", "file", p->images.items->file, "width", p->width, "height",
                     p->height, "intensity", p->images.items->intensity, "images", images);
}

static json_t *describe_group(const manifest_contents *m, size_t index)
{
    return json_string(m->groups->names[index].text);
}

typedef struct {
    json_t *baked, *live, *masked;
} light_lists;

/* Each is NULL if memory runs out. */
static light_lists list_lights(const manifest_contents *m)
{
    light_lists all = {json_array(), json_array(), json_array()};
    for (size_t i = 0; i < m->lights->count; i++) {
        const light_source *l = &m->lights->items[i];
        json_int_t node = l->node;
        if (l->node == SCENE_NO_NODE) continue;
        if (l->mode == MODE_BAKED)
            all.baked = json_with_item(all.baked, json_pack("{sI}", "node", node));
        else
            all.live =
                json_with_item(all.live, json_pack("{sI ss ss}", "node", node, "mode",
                                                   l->mode == MODE_INDIRECT ? "indirect" : "shadowmask",
                                                   "group", m->groups->names[l->group].text));
        if (l->mode == MODE_SHADOWMASK)
            all.masked = json_with_item(all.masked,
                                        json_pack("{sI si}", "node", node, "channel", m->mask_channels[i]));
    }
    return all;
}

static json_t *describe_surface(const manifest_contents *m, size_t index)
{
    const gltf_surface *s = &m->surfaces->items[index];
    json_t *instance = s->copy ? json_integer(s->copy - 1) : NULL;
    if (s->copy && !instance) return NULL;
    return json_pack("{sI so* sI sI sI s[ff] s[ff]}", "node", (json_int_t)s->node, "instance", instance,
                     "primitive", (json_int_t)s->primitive, "page", (json_int_t)s->page, "texcoord",
                     (json_int_t)s->texcoord, "scale", s->scale.x, s->scale.y, "offset", s->offset.x,
                     s->offset.y);
}

static json_t *list(const manifest_contents *m, size_t count,
                    json_t *(*describe)(const manifest_contents *, size_t))
{
    json_t *items = json_array();
    for (size_t i = 0; items && i < count; i++) items = json_with_item(items, describe(m, i));
    return items;
}

typedef struct {
    uint32_t node, primitive;
    const object_role *role;
} role_entry;

static int by_node_and_part(const void *left, const void *right)
{
    const role_entry *a = left, *b = right;
    const uint32_t first[] = {a->node, a->role->kind, a->primitive},
                   second[] = {b->node, b->role->kind, b->primitive};
    for (size_t i = 0; i < COUNT_OF(first); i++)
        if (first[i] != second[i]) return first[i] < second[i] ? -1 : 1;
    return 0;
}

/* Of entries that share a node and a role. They list their primitives unless `is_whole`. */
static json_t *describe_role(const role_entry *first, const role_entry *end, bool is_whole,
                             const json_t *nodes)
{
    json_t *primitives = is_whole ? NULL : json_array();
    bool ok = is_whole || primitives;
    for (const role_entry *e = first; ok && !is_whole && e < end; e++)
        if (e == first || e->primitive != e[-1].primitive)
            ok = json_array_append_new(primitives, json_integer(e->primitive)) == 0;
    /* Up to any NUL, which many readers of JSON refuse. */
    const char *name = json_string_value(json_object_get(json_array_get(nodes, first->node), "name"));
    json_t *entry =
        ok ? json_pack("{sI ss* sO* ss ss}", "node", (json_int_t)first->node, "name", name, "primitives",
                       primitives, "role", role_names[first->role->kind], "reason", first->role->reason)
           : NULL;
    json_decref(primitives);
    return entry;
}

json_t *manifest_list_roles(const scene *objects, const json_t *nodes)
{
    ARRAY(role_entry) entries = {0};
    json_t *list = json_array();
    bool ok = list != NULL;
    for (size_t i = 0; i < objects->instances.count; i++) {
        const scene_instance *placed = &objects->instances.items[i];
        const scene_mesh *mesh = scene_mesh_of(objects, i);
        uint32_t count = placed->copy > 1 ? 0 : mesh->source_triangles ? mesh->primitive_count : 1;
        for (uint32_t k = 0; ok && k < count; k++)
            ok = array_push(&entries, (role_entry){placed->node, mesh->primitives[k].number, &placed->role});
    }
    if (entries.count) qsort(entries.items, entries.count, sizeof *entries.items, by_node_and_part);

    const role_entry *last = entries.items + entries.count;
    for (const role_entry *first = entries.items, *end = first; ok && first < last; first = end) {
        while (end < last && end->node == first->node && end->role->kind == first->role->kind) end++;
        bool is_whole = (first == entries.items || first[-1].node != first->node) &&
                        (end == last || end->node != first->node);
        ok = first->role->kind == ROLE_STATIC ||
             json_array_append_new(list, describe_role(first, end, is_whole, nodes)) == 0;
    }
    array_free(&entries);
    if (!ok) json_decref(list);
    return ok ? list : NULL;
}

static json_t *describe_probes(const manifest_probes *p)
{
    return p->file ? json_pack("{ss ss sI sf}", "file", p->file, "sha256", p->sha256.hex, "count",
                               (json_int_t)p->count, "spacing", p->spacing)
                   : json_null();
}

json_t *manifest_to_json(const manifest_contents *m)
{
    json_t *pages = list(m, m->page_count, describe_page);
    json_t *groups = list(m, m->groups->named_count ? group_count(m->groups) : 0, describe_group);
    light_lists lights = list_lights(m);
    json_t *surfaces = list(m, m->surfaces->count, describe_surface);
    return json_pack("{si so so so so so so so sn so so sO}", "format", MANIFEST_FORMAT, "settings",
                     settings_to_json(m->settings), "pages", pages, "groups", groups, "lights", lights.baked,
                     "live_lights", lights.live, "shadowmask", lights.masked, "probes",
                     describe_probes(m->probes), "glb", "surfaces", surfaces, "roles",
                     manifest_list_roles(m->objects, m->nodes), "warnings", m->warnings);
}

bool manifest_list_glb(json_t *manifest, const char *file, digest sha256)
{
    return json_object_set_new(manifest, "glb", json_pack("{ss ss}", "file", file, "sha256", sha256.hex)) ==
           0;
}
