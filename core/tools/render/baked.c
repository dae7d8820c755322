#include "core/tools/render/baked.h"

#include "core/atlas/texel.h"
#include "core/io/gltf/texcoord.h"
#include "core/io/gltf/view.h"
#include "core/io/image/exr.h"

#include <string.h>

static status load_page(json_t *entry, const gltf_source *folder, page *out, error *err)
{
    const char *name;
    double intensity;
    if (json_unpack(entry, "{ss sF}", "file", &name, "intensity", &intensity) != 0 || strchr(name, '/'))
        return FAIL(err, STATUS_BAD_SCENE, "manifest.json: a page needs a file's name and an intensity");
    bytes file = {0};
    status st = folder->read_beside(folder->context, name, &file, err);
    if (st == STATUS_OK) {
        st = exr_decode(span_of(&file), intensity, out, err);
        if (st != STATUS_OK) error_format(err, "%s: %s", name, err->message);
    }
    array_free(&file);
    return st;
}

/* Instances of a mesh share its corners, so `owners` has for each mesh the first instance that placed it. */
typedef struct {
    const gltf *doc;
    const scene *scene;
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
    return STATUS_OK;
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
            if (!l->out->surfaces.items[l->out->first_surface[i] + k].page)
                TRY(load_corners(l, i, k, "_IRRADIANCE", 3, err));
    return STATUS_OK;
}

status baked_load(const gltf *doc, const scene *s, const json_t *manifest, const gltf_source *folder,
                  baked_light *out, error *err)
{
    *out = (baked_light){.first_surface = allocate(size_t, s->instances.count)};
    const json_t *pages = json_object_get(manifest, "pages");
    for (size_t i = 0; i < json_array_size(pages); i++) {
        if (!array_push(&out->pages, (page){0})) return FAIL_MEMORY(err);
        TRY(load_page(json_array_get(pages, i), folder, &out->pages.items[i], err));
    }
    baked_loader l = {doc, s, out, allocate(uint32_t, s->meshes.count)};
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
}

/* The page that lights a point, and in *value its texel there. Otherwise NULL, and its lux. */
static const page *look_up(const baked_light *b, const scene *s, uint32_t instance, uint32_t triangle,
                           dvec2 at, dvec3 *value)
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
    return lit->page;
}

static dvec3 irradiance(const baked_light *b, const scene *s, const screen_triangle *t, dvec2 at)
{
    dvec3 value;
    const page *on = look_up(b, s, t->instance, t->triangle, at, &value);
    return on ? page_bilinear(on, (dvec2){value.x, value.y}) : value;
}

baked_reading baked_read(const baked_light *b, const scene *s, uint32_t instance, uint32_t triangle, dvec2 at)
{
    dvec3 value;
    const page *on = look_up(b, s, instance, triangle, at, &value);
    dvec3 lux = on ? page_bilinear(on, (dvec2){value.x, value.y}) : value;
    baked_reading r = {.lux = lux, .least = lux, .most = lux};
    if (on) r.texel = (dvec3){value.x, value.y, (double)(on - b->pages.items)};
    for (int i = 0; on && i < 4; i++) {
        dvec3 t = page_nearest(on, (dvec2){value.x - 0.5 + (i & 1), value.y - 0.5 + (i >> 1)});
        r.least = (dvec3){mind(r.least.x, t.x), mind(r.least.y, t.y), mind(r.least.z, t.z)};
        r.most = (dvec3){maxd(r.most.x, t.x), maxd(r.most.y, t.y), maxd(r.most.z, t.z)};
    }
    return r;
}

static dvec3 radiance(const baked_light *b, const screen *s, screen_paint *paint, int x, int y)
{
    const screen_triangle *t = screen_at(s, x, y);
    if (!t) return (dvec3){0};
    return screen_radiance(s, paint, x, y, irradiance(b, s->scene, t, screen_point(t, x, y)));
}

typedef struct {
    const baked_light *light;
    const screen *screen;
    page *picture;
} baked_view;

static status show_row(void *context, size_t y, int worker, error *err)
{
    (void)worker, (void)err;
    enum { N = BAKED_OVERSAMPLING };
    const baked_view *job = context;
    screen_paint paint = {0};
    for (int x = 0; x < job->picture->width; x++) {
        dvec3 sum = {0};
        for (int i = 0; i < N * N; i++)
            sum = add(sum, radiance(job->light, job->screen, &paint, N * x + i % N, N * (int)y + i / N));
        job->picture->texels[y * (size_t)job->picture->width + (size_t)x] = narrow(scale(sum, 1.0 / (N * N)));
    }
    return STATUS_OK;
}

status baked_show(const baked_light *b, const screen *s, pool *threads, page *picture, error *err)
{
    return pool_for(threads, (size_t)picture->height, show_row, &(baked_view){b, s, picture}, err);
}
