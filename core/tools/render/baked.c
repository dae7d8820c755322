#include "core/tools/render/baked.h"

#include "core/atlas/texel.h"
#include "core/io/gltf/texcoord.h"
#include "core/io/gltf/view.h"
#include "core/io/image/exr.h"

#include <stdio.h>
#include <string.h>

static status load_page(json_t *listed, baked_layer layer, const gltf_source *folder, page *out, error *err)
{
    const char *name;
    double intensity;
    json_t *entry = baked_layer_image(listed, layer);
    if (!entry)
        return FAIL(err, STATUS_BAD_SCENE, "manifest.json: a page lacks its %s layer",
                    baked_layer_name(layer));
    if (json_unpack(entry, "{ss sF}", "file", &name, "intensity", &intensity) != 0 || strchr(name, '/'))
        return FAIL(err, STATUS_BAD_SCENE, "manifest.json: a page needs a file's name and an intensity");
    bytes file = {0};
    status st = folder->read_beside(folder->context, name, &file, err);
    if (st == STATUS_OK) {
        st = layer.kind == BAKED_SHADOWMASK
                 ? exr_decode_channel(span_of(&file), intensity, layer.channel, out, err)
                 : exr_decode(span_of(&file), intensity, out, err);
        if (st != STATUS_OK) error_format(err, "%s: %s", name, err->message);
    }
    array_free(&file);
    return st;
}

/* Instances of a mesh share its corners, so `owners` has for each mesh the first instance that placed it. */
typedef struct {
    const gltf *doc;
    const scene *scene;
    baked_layer layer;
    int group; /* its number, if the layer is a group's */
    baked_light *out;
    uint32_t *owners;
} baked_loader;

static status load_corners(baked_loader *l, uint32_t instance, uint32_t index, const char *name,
                           uint32_t width, error *err)
{
    uint32_t mesh_index = l->scene->instances.items[instance].mesh;
    baked_surface *lit = &l->out->surfaces.items[l->out->first_surface[instance] + index];
    const baked_surface *shared =
        &l->out->surfaces.items[l->out->first_surface[l->owners[mesh_index]] + index];
    lit->corners = shared != lit && !shared->page == !lit->page ? shared->corners : NULL;
    if (lit->corners) return STATUS_OK;

    const scene_mesh *mesh = &l->scene->meshes.items[mesh_index];
    const scene_primitive *p = &mesh->primitives[index];
    if (!array_push(&l->out->corners, NULL)) return FAIL_MEMORY(err);
    float *corners = allocate(float, (size_t)p->triangle_count * 3 * width);
    l->out->corners.items[l->out->corners.count - 1] = corners;
    if (!corners) return FAIL_MEMORY(err);
    bool found;
    TRY(gltf_read_corners(l->doc, mesh, p, name, width, corners, &found, err));
    if (found) lit->corners = corners;
    for (size_t i = 0; width == MASK_CHANNELS && i < (size_t)p->triangle_count * 3; i++) {
        float share = corners[width * i + (size_t)l->layer.channel];
        corners[3 * i] = corners[3 * i + 1] = corners[3 * i + 2] = share;
    }
    return STATUS_OK;
}

/* Vertices have no direction and no occlusion. */
static status load_vertices(baked_loader *l, uint32_t instance, uint32_t index, error *err)
{
    char name[32] = "_IRRADIANCE";
    if (l->layer.group) snprintf(name, sizeof name, "_IRRADIANCE_%d", l->group);
    if (l->layer.kind == BAKED_SHADOWMASK)
        return load_corners(l, instance, index, "_SHADOWMASK", MASK_CHANNELS, err);
    return l->layer.kind == BAKED_IRRADIANCE ? load_corners(l, instance, index, name, 3, err) : STATUS_OK;
}

static int by_number(const void *key, const void *element)
{
    int number = *(const int *)key, other = (int)((const scene_primitive *)element)->number;
    return (number > other) - (number < other);
}

/* Searches the parts of the node's copy, which are neighbours. NULL if none has the primitive. */
static const scene_primitive *find_primitive(const scene *s, const scene_instance *key, int number,
                                             uint32_t *instance)
{
    const scene_instance *first = s->instances.items, *end = first + s->instances.count;
    const scene_instance *part =
        bsearch(key, first, s->instances.count, sizeof *part, scene_instance_compare);
    while (part && part > first && scene_instance_compare(part - 1, key) == 0) part--;
    for (; part && part < end && scene_instance_compare(part, key) == 0; part++) {
        const scene_mesh *mesh = &s->meshes.items[part->mesh];
        const scene_primitive *p =
            bsearch(&number, mesh->primitives, mesh->primitive_count, sizeof *p, by_number);
        *instance = (uint32_t)(part - first);
        if (p) return p;
    }
    return NULL;
}

static status load_surface(baked_loader *l, json_t *entry, error *err)
{
    const scene *s = l->scene;
    int node, number, page_index, texcoord, copy = -1;
    dvec2 size, offset;
    if (json_unpack(entry, "{si s?i si si si s[FF] s[FF]}", "node", &node, "instance", &copy, "primitive",
                    &number, "page", &page_index, "texcoord", &texcoord, "scale", &size.x, &size.y, "offset",
                    &offset.x, &offset.y) != 0)
        return FAIL(err, STATUS_BAD_SCENE, "manifest.json: a surface is incomplete");
    scene_instance key = {.node = (uint32_t)node, .copy = (uint32_t)copy + 1};
    uint32_t instance = 0;
    const scene_primitive *p = find_primitive(s, &key, number, &instance);
    if (!p || (size_t)page_index >= l->out->pages.count)
        return FAIL(err, STATUS_BAD_SCENE, "manifest.json: the bake has no node %d, primitive %d on page %d",
                    node, number, page_index);

    uint32_t index = (uint32_t)(p - scene_mesh_of(s, instance)->primitives);
    const page *on = &l->out->pages.items[page_index];
    l->out->surfaces.items[l->out->first_surface[instance] + index] = (baked_surface){
        on, {size.x * on->width, size.y * on->height}, {offset.x * on->width, offset.y * on->height}, NULL};
    return load_corners(l, instance, index, texcoord_key_of((uint32_t)texcoord).text, 2, err);
}

static status load_surfaces(baked_loader *l, const json_t *entries, error *err)
{
    const scene *s = l->scene;
    for (uint32_t i = 0; i < s->instances.count; i++) {
        l->out->first_surface[i] = l->out->surfaces.count;
        for (uint32_t k = 0; k < s->meshes.items[s->instances.items[i].mesh].primitive_count; k++)
            if (!array_push(&l->out->surfaces, (baked_surface){0})) return FAIL_MEMORY(err);
    }
    for (uint32_t i = (uint32_t)s->instances.count; i-- > 0;) l->owners[s->instances.items[i].mesh] = i;
    for (size_t i = 0; i < json_array_size(entries); i++)
        TRY(load_surface(l, json_array_get(entries, i), err));
    for (uint32_t i = 0; i < s->instances.count; i++)
        for (uint32_t k = 0; k < s->meshes.items[s->instances.items[i].mesh].primitive_count; k++)
            if (!l->out->surfaces.items[l->out->first_surface[i] + k].page) TRY(load_vertices(l, i, k, err));
    return STATUS_OK;
}

status baked_load(const baked_source *from, baked_layer layer, baked_light *out, error *err)
{
    const scene *s = from->scene;
    const json_t *manifest = from->manifest;
    *out = (baked_light){.first_surface = allocate(size_t, s->instances.count)};
    const json_t *pages = json_object_get(manifest, "pages");
    for (size_t i = 0; i < json_array_size(pages); i++) {
        if (!array_push(&out->pages, (page){0})) return FAIL_MEMORY(err);
        TRY(load_page(json_array_get(pages, i), layer, from->folder, &out->pages.items[i], err));
    }
    baked_loader l = {from->doc, s,
                      layer,     baked_group_number(manifest, layer.group),
                      out,       allocate(uint32_t, s->meshes.count)};
    status st = l.owners && out->first_surface ? load_surfaces(&l, json_object_get(manifest, "surfaces"), err)
                                               : FAIL_MEMORY(err);
    free(l.owners);
    return st;
}

void baked_free(baked_light *b)
{
    for (size_t i = 0; i < b->pages.count; i++) page_free(&b->pages.items[i]);
    for (size_t i = 0; i < b->corners.count; i++) free(b->corners.items[i]);
    array_free(&b->pages);
    array_free(&b->corners);
    array_free(&b->surfaces);
    free(b->first_surface);
    b->first_surface = NULL;
}

/* An older result states none. */
double baked_unit(const json_t *manifest)
{
    double stated = json_number_value(json_object_get(json_object_get(manifest, "settings"), "scale"));
    return stated > 0 ? stated : 1;
}

/* NULL if it lacks the layer. *value gets the point's place in the page, or with no page its value. */
static const baked_surface *look_up(const baked_light *b, const scene *s, uint32_t instance,
                                    uint32_t triangle, dvec2 at, dvec3 *value)
{
    *value = (dvec3){0};
    const scene_mesh *mesh = &s->meshes.items[s->instances.items[instance].mesh];
    const scene_primitive *p = scene_primitive_of(mesh, triangle);
    const baked_surface *lit =
        &b->surfaces.items[b->first_surface[instance] + (size_t)(p - mesh->primitives)];
    if (!lit->corners) return NULL;

    size_t width = lit->page ? 2 : 3;
    const float *c = lit->corners + 3 * width * (triangle - p->first_triangle);
    double v[3] = {0};
    for (size_t i = 0; i < width; i++)
        v[i] = c[i] + at.x * (c[width + i] - c[i]) + at.y * (c[2 * width + i] - c[i]);
    *value = lit->page ? (dvec3){v[0] * lit->scale.x + lit->offset.x, v[1] * lit->scale.y + lit->offset.y, 0}
                       : (dvec3){v[0], v[1], v[2]};
    return lit;
}

dvec3 baked_value(const baked_light *b, const scene *s, uint32_t instance, uint32_t triangle, dvec2 at)
{
    dvec3 found;
    const baked_surface *lit = look_up(b, s, instance, triangle, at, &found);
    return lit && lit->page ? page_bilinear(lit->page, (dvec2){found.x, found.y}) : found;
}

baked_reading baked_read(const baked_light *b, const scene *s, uint32_t instance, uint32_t triangle, dvec2 at)
{
    dvec3 found;
    const baked_surface *lit = look_up(b, s, instance, triangle, at, &found);
    const page *on = lit ? lit->page : NULL;
    dvec3 value = on ? page_bilinear(on, (dvec2){found.x, found.y}) : found;
    baked_reading r = {.exists = lit != NULL, .value = value, .least = value, .most = value};
    if (on) r.texel = (dvec3){found.x, found.y, (double)(on - b->pages.items)};
    for (int i = 0; on && i < 4; i++) {
        dvec3 t = page_nearest(on, (dvec2){found.x - 0.5 + (i & 1), found.y - 0.5 + (i >> 1)});
        r.least = leastd(r.least, t), r.most = mostd(r.most, t);
    }
    return r;
}
