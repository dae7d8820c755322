/* Writes the user's document back with an atlas in it.
 *
 * Each layout becomes one mesh: the first of a mesh takes its place, and any other is added at the end.
 * Within a mesh, the chart triangles of one primitive in one block become a part. A primitive's first part
 * takes its place, and any other is added at the end. So nothing that the user numbered is renumbered.
 * Layouts that keep a mesh's own coordinates, or have none, leave it untouched, and so can share it. */
#include "core/io/gltf/geometry.h"
#include "core/io/gltf/irradiance.h"
#include "core/io/gltf/texcoord.h"

typedef struct {
    uint32_t primitive, block, texcoord;
} part;

typedef struct {
    uint32_t mesh; /* in the output */
    size_t first_part, part_count;
} written_layout;

typedef struct {
    const gltf *doc;
    const scene *scene;
    const atlas *atlas;
    output out;
    texcoord_mask *sets_read; /* by each material */
    bool *is_rewritten;       /* for each mesh of the document */
    uint32_t *untouched;      /* for each: 1 + the number of a copy that is as it was, or 0 */
    written_layout *layouts;
    ARRAY(part) parts;
    ARRAY(split_triangle) triangles; /* of the primitive at hand, by block */
    split split;
} writer;

static int by_block(const void *left, const void *right)
{
    const split_triangle *a = left, *b = right;
    if (a->block != b->block) return a->block < b->block ? -1 : 1;
    return (a->index > b->index) - (a->index < b->index);
}

static bool sort_triangles(writer *w, const atlas_layout *layout, const scene_primitive *baked)
{
    const uint32_t *first = layout->first_piece + baked->first_triangle;
    w->triangles.count = 0;
    for (uint32_t t = 0; t < baked->triangle_count; t++)
        for (uint32_t i = first[t]; i < first[t + 1]; i++)
            if (!array_push(&w->triangles, (split_triangle){layout->pieces.items[i].block, i, t}))
                return false;
    if (w->triangles.count) qsort(w->triangles.items, w->triangles.count, sizeof(split_triangle), by_block);
    return true;
}

/* Puts a copy of `source` in a list, at `number` or just past the end. The list owns it. NULL on failure. */
static json_t *put_copy(json_t *list, size_t number, const json_t *source)
{
    json_t *copy = json_deep_copy(source);
    int failed = number < json_array_size(list) ? json_array_set_new(list, number, copy)
                                                : json_array_append_new(list, copy);
    return failed ? NULL : copy;
}

static status write_primitive(writer *w, const atlas_layout *layout, const primitive *p, json_t *primitives,
                              error *err)
{
    uint32_t texcoord = texcoord_choose(w->doc, p, w->sets_read);
    const split_triangle *triangles = w->triangles.items;
    for (size_t first = 0, end = 0; first < w->triangles.count; first = end) {
        uint32_t block = triangles[first].block;
        while (end < w->triangles.count && triangles[end].block == block) end++;

        uint32_t number = first == 0 ? p->self.primitive : (uint32_t)json_array_size(primitives);
        json_t *copy = put_copy(primitives, number, p->self.json);
        if (!copy || !array_push(&w->parts, (part){number, block, texcoord})) return FAIL_MEMORY(err);
        TRY(split_triangles(&w->split, p, layout, triangles + first, end - first, err));
        TRY(geometry_write(&w->out, p, &w->split, layout->blocks.items[block], texcoord, copy, err));
    }
    return STATUS_OK;
}

/* A copy of one of the document's meshes: in its place if it is the first. NULL on failure. */
static json_t *put_mesh(writer *w, const item *mesh, uint32_t *number)
{
    json_t *meshes = json_object_get(w->out.root, "meshes");
    *number = w->is_rewritten[mesh->number] ? (uint32_t)json_array_size(meshes) : mesh->number;
    w->is_rewritten[mesh->number] = true;
    return put_copy(meshes, *number, mesh->json);
}

static bool leave_untouched(writer *w, const atlas_layout *layout, const item *mesh, written_layout *written)
{
    uint32_t *known = &w->untouched[mesh->number];
    if (!*known && !put_mesh(w, mesh, &written->mesh)) return false;
    if (!*known) *known = written->mesh + 1;
    written->mesh = *known - 1;

    const scene_mesh *baked = &w->scene->meshes.items[layout->mesh];
    written->part_count = layout->given.kept ? baked->primitive_count : 0;
    for (size_t i = 0; i < written->part_count; i++)
        if (!array_push(&w->parts, (part){baked->primitives[i].number, 0, 1})) return false;
    return true;
}

static status write_layout(writer *w, const atlas_layout *layout, written_layout *written, error *err)
{
    const scene_mesh *baked = &w->scene->meshes.items[layout->mesh];
    item mesh = item_at(w->doc->meshes, "mesh", baked->number);
    written->first_part = w->parts.count;
    if (layout->given.kept || atlas_layout_is_empty(layout))
        return leave_untouched(w, layout, &mesh, written) ? STATUS_OK : FAIL_MEMORY(err);
    json_t *copy = put_mesh(w, &mesh, &written->mesh);
    if (!copy) return FAIL_MEMORY(err);

    for (uint32_t i = 0; i < baked->primitive_count; i++) {
        primitive p;
        TRY(primitive_open(w->doc, &mesh, baked->primitives[i].number, &p, err));
        if (!sort_triangles(w, layout, &baked->primitives[i])) return FAIL_MEMORY(err);
        TRY(write_primitive(w, layout, &p, json_object_get(copy, "primitives"), err));
    }
    written->part_count = w->parts.count - written->first_part;
    return STATUS_OK;
}

/* Points the instance's node at its layout's mesh, and says where each part of that is in the atlas. */
static bool bind_instance(writer *w, size_t instance, gltf_surfaces *surfaces)
{
    const atlas *a = w->atlas;
    const atlas_instance *placed = &a->instances[instance];
    const written_layout *written = &w->layouts[placed->layout];
    const atlas_layout *layout = &a->layouts.items[placed->layout];
    uint32_t node = w->scene->instances.items[instance].node;

    for (size_t i = 0; i < written->part_count; i++) {
        const part *p = &w->parts.items[written->first_part + i];
        atlas_place place = a->places.items[placed->first_place + p->block];
        atlas_size block = layout->blocks.items[p->block];
        dvec2 size = layout->given.kept ? layout->given.scale : (dvec2){block.width, block.height};
        dvec2 corner = add2(layout->given.offset, (dvec2){place.x, place.y});
        double width = a->pages.items[place.page].width, height = a->pages.items[place.page].height;
        gltf_surface surface = {.node = node,
                                .primitive = p->primitive,
                                .page = place.page,
                                .texcoord = p->texcoord,
                                .copy = w->scene->instances.items[instance].copy,
                                .scale = {size.x / width, size.y / height},
                                .offset = {corner.x / width, corner.y / height}};
        if (!array_push(surfaces, surface)) return false;
    }
    return gltf_set_whole(json_array_get(json_object_get(w->out.root, "nodes"), node), "mesh", written->mesh);
}

static status write_document(writer *w, const vertex_light *lux, bytes *glb, gltf_surfaces *surfaces,
                             error *err)
{
    TRY(output_begin(&w->out, w->doc, err));
    TRY(output_reclaim(&w->out, w->scene, w->atlas, err));
    for (size_t i = 0; i < w->atlas->layouts.count; i++)
        TRY(write_layout(w, &w->atlas->layouts.items[i], &w->layouts[i], err));
    for (size_t i = 0; i < w->scene->instances.count; i++)
        if (!bind_instance(w, i, surfaces)) return FAIL_MEMORY(err);
    for (size_t i = 0; i < w->scene->instances.count; i++)
        if (vertex_light_of(lux, i))
            TRY(irradiance_write(&w->out, w->scene, &w->scene->instances.items[i], vertex_light_of(lux, i),
                                 err));
    return output_finish(&w->out, glb, err);
}

status gltf_write(const gltf *doc, const scene *s, const atlas *a, const vertex_light *lux, bytes *glb,
                  gltf_surfaces *surfaces, error *err)
{
    *glb = (bytes){0};
    *surfaces = (gltf_surfaces){0};
    writer w = {.doc = doc,
                .scene = s,
                .atlas = a,
                .sets_read = texcoord_read_by_each(doc),
                .is_rewritten = allocate(bool, json_array_size(doc->meshes)),
                .untouched = allocate(uint32_t, json_array_size(doc->meshes)),
                .layouts = allocate(written_layout, a->layouts.count)};
    status st = w.sets_read && w.is_rewritten && w.untouched && w.layouts
                    ? write_document(&w, lux, glb, surfaces, err)
                    : FAIL_MEMORY(err);
    if (st != STATUS_OK) array_free(surfaces);

    output_free(&w.out);
    free(w.sets_read);
    free(w.is_rewritten);
    free(w.untouched);
    free(w.layouts);
    array_free(&w.parts);
    array_free(&w.triangles);
    split_free(&w.split);
    return st;
}

status gltf_pack(const gltf_source *source, bytes *glb, error *err)
{
    gltf *doc;
    output out = {0};
    *glb = (bytes){0};
    TRY(gltf_parse(source, &doc, err));

    status st = STATUS_OK;
    if (doc->has_outside_files) {
        st = output_begin(&out, doc, err);
        if (st == STATUS_OK) st = output_finish(&out, glb, err);
    }
    output_free(&out);
    gltf_free(doc);
    return st;
}
