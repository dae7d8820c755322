/* Writes the user's document back with an atlas in it.
 *
 * A node has one layout, or one for each of its parts and backs. Each set of layouts becomes one mesh: the
 * first of a mesh takes its place, and any other is added at the end. Within a mesh, the chart triangles of
 * one primitive in one block become a section, and those whose backs are written too another. A primitive's
 * first section takes its place, and any other is added at the end. So nothing that the user numbered is
 * renumbered. A primitive that keeps its own coordinates, or has no texels, is left untouched if it is whole.
 */
#include "core/io/gltf/geometry.h"
#include "core/io/gltf/irradiance.h"
#include "core/io/gltf/one_sided.h"
#include "core/io/gltf/second_set.h"
#include "core/io/gltf/texcoord.h"
#include "core/scene/parts.h"

#include <string.h>

typedef struct {
    uint32_t layout, primitive, block, texcoord;
} section;

/* One primitive of one layout's mesh. */
typedef struct {
    uint32_t layout;
    const scene_primitive *baked;
    bool is_back;
    bool is_second; /* of the two sides */
} share;

typedef struct {
    uint32_t source, number; /* in the document, and in the output */
    size_t first_share, end_share, first_section, end_section;
} written_mesh;

typedef struct {
    const scene_instance *placed;
    uint32_t mesh; /* among the written ones */
} binding;

typedef struct {
    const gltf *doc;
    const scene *scene;
    const atlas *atlas;
    output out;
    one_sided_materials materials;
    texcoord_mask *sets_read; /* by each material */
    bool *is_rewritten;       /* for each mesh of the document */
    uint32_t *untouched;      /* for each: 1 + the number of a copy that is as it was, or 0 */
    binding *bindings;        /* one for each instance, by node */
    ARRAY(written_mesh) meshes;
    ARRAY(share) shares; /* each mesh's by primitive and then by side */
    ARRAY(section) sections;
    ARRAY(bool) has_back;            /* for each triangle of the primitive at hand */
    ARRAY(split_triangle) triangles; /* of the share at hand, by section */
    split split;
} writer;

static const atlas_layout *layout_at(const writer *w, uint32_t number)
{
    return &w->atlas->layouts.items[number];
}

static const scene_mesh *mesh_of_layout(const writer *w, uint32_t number)
{
    return &w->scene->meshes.items[layout_at(w, number)->mesh];
}

static bool keeps_values(const atlas_layout *layout)
{
    return layout->given.kept && !layout->given.shares_block;
}

static const atlas_instance *mapping_of(const writer *w, const binding *b)
{
    return &w->atlas->instances[b->placed - w->scene->instances.items];
}

/* Planning ----------------------------------------------------------------------------------------------- */

static int by_node(const void *left, const void *right)
{
    const binding *a = left, *b = right;
    int order = scene_instance_compare(a->placed, b->placed);
    return order ? order : (a->placed > b->placed) - (a->placed < b->placed);
}

static int by_primitive(const void *left, const void *right)
{
    const share *a = left, *b = right;
    if (a->baked->number != b->baked->number) return a->baked->number < b->baked->number ? -1 : 1;
    if (a->is_second != b->is_second) return a->is_second ? 1 : -1;
    return (a->layout > b->layout) - (a->layout < b->layout);
}

/* Fronts come first, unless they are blended: an engine draws those over their backs. */
static share share_of(const writer *w, uint32_t layout, const scene_primitive *p)
{
    const json_t *material = p->material ? json_array_get(w->doc->materials, p->material - 1) : NULL;
    const char *mode = json_string_value(json_object_get(material, "alphaMode"));
    bool is_back = mesh_of_layout(w, layout)->is_back, is_blended = mode && strcmp(mode, "BLEND") == 0;
    return (share){layout, p, is_back, is_back != is_blended};
}

/* A mesh's number in the document, and then its layouts. */
typedef ARRAY(uint32_t) mesh_recipe;

static bool add_mesh(writer *w, const mesh_recipe *recipe)
{
    written_mesh m = {.source = recipe->items[0], .first_share = w->shares.count};
    for (const uint32_t *layout = recipe->items + 1; layout < recipe->items + recipe->count; layout++) {
        const scene_mesh *baked = mesh_of_layout(w, *layout);
        for (uint32_t i = 0; i < baked->primitive_count; i++)
            if (!array_push(&w->shares, share_of(w, *layout, &baked->primitives[i]))) return false;
    }
    m.end_share = w->shares.count;
    if (recipe->count > 2)
        qsort(w->shares.items + m.first_share, m.end_share - m.first_share, sizeof(share), by_primitive);
    return array_push(&w->meshes, m);
}

/* `known` has the meshes so far by their recipes. A node's GPU instances all have the layouts of its first.
 */
static bool plan_node(writer *w, binding *first, const binding *end, mesh_recipe *recipe, json_t *known)
{
    recipe->count = 0;
    bool ok = array_push(recipe, w->scene->meshes.items[first->placed->mesh].number);
    for (const binding *b = first; ok && b < end && b->placed->copy == first->placed->copy; b++)
        ok = atlas_layout_is_empty(layout_at(w, mapping_of(w, b)->layout)) ||
             array_push(recipe, mapping_of(w, b)->layout);
    if (!ok) return false;

    const char *key = (const char *)recipe->items;
    size_t size = recipe->count * sizeof(uint32_t);
    if (!json_object_getn(known, key, size) &&
        (json_object_setn_new_nocheck(known, key, size, json_integer((json_int_t)w->meshes.count)) != 0 ||
         !add_mesh(w, recipe)))
        return false;
    for (binding *b = first; b < end; b++)
        b->mesh = (uint32_t)json_integer_value(json_object_getn(known, key, size));
    return true;
}

static bool plan_meshes(writer *w)
{
    size_t count = w->scene->instances.count;
    for (size_t i = 0; i < count; i++) w->bindings[i].placed = &w->scene->instances.items[i];
    qsort(w->bindings, count, sizeof *w->bindings, by_node);

    mesh_recipe recipe = {0};
    json_t *known = json_object();
    bool ok = known != NULL;
    for (binding *first = w->bindings, *end = first; ok && first < w->bindings + count; first = end) {
        while (end < w->bindings + count && end->placed->node == first->placed->node) end++;
        ok = plan_node(w, first, end, &recipe, known);
    }
    array_free(&recipe);
    json_decref(known);
    return ok;
}

/* Just past the shares of the primitive that `first` starts. */
static size_t end_of_primitive(const writer *w, const written_mesh *m, size_t first)
{
    size_t end = first + 1;
    while (end < m->end_share && w->shares.items[end].baked->number == w->shares.items[first].baked->number)
        end++;
    return end;
}

static bool is_left_untouched(const writer *w, size_t first, size_t end)
{
    return end - first == 1 && keeps_values(layout_at(w, w->shares.items[first].layout));
}

static bool list_fates(const writer *w, const written_mesh *m, primitive_fates *out)
{
    const json_t *primitives = gltf_primitives_of(w->doc, m->source);
    size_t next = m->first_share;
    for (uint32_t i = 0; i < json_array_size(primitives); i++) {
        size_t first = next;
        if (next < m->end_share && w->shares.items[next].baked->number == i)
            next = end_of_primitive(w, m, next);
        if (!array_push(out,
                        (primitive_fate){m->source, i, next > first && !is_left_untouched(w, first, next)}))
            return false;
    }
    return true;
}

static status reclaim(writer *w, error *err)
{
    primitive_fates fates = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < w->meshes.count; i++) ok = list_fates(w, &w->meshes.items[i], &fates);
    status st = ok ? output_reclaim(&w->out, &fates, err) : FAIL_MEMORY(err);
    array_free(&fates);
    return st;
}

/* Writing ------------------------------------------------------------------------------------------------ */

static int by_section(const void *left, const void *right)
{
    const split_triangle *a = left, *b = right;
    if (a->is_one_sided != b->is_one_sided) return a->is_one_sided ? 1 : -1;
    if (a->block != b->block) return a->block < b->block ? -1 : 1;
    return (a->index > b->index) - (a->index < b->index);
}

static bool find_backs(writer *w, const primitive *p, const share *first, const share *end)
{
    w->has_back.count = 0;
    if (!array_reserve(&w->has_back, p->triangle_count)) return false;
    memset(w->has_back.items, 0, p->triangle_count * sizeof(bool));
    for (const share *s = first; s < end; s++)
        for (uint32_t t = 0; s->is_back && t < s->baked->triangle_count; t++)
            w->has_back.items[mesh_source_triangle(mesh_of_layout(w, s->layout), s->baked,
                                                   s->baked->first_triangle + t)] = true;
    return true;
}

static bool sort_triangles(writer *w, const share *s)
{
    const atlas_layout *layout = layout_at(w, s->layout);
    w->triangles.count = 0;
    for (uint32_t t = s->baked->first_triangle; t < s->baked->first_triangle + s->baked->triangle_count;
         t++) {
        uint32_t source = mesh_source_triangle(mesh_of_layout(w, s->layout), s->baked, t);
        for (uint32_t i = layout->first_piece[t]; i < layout->first_piece[t + 1]; i++)
            if (!array_push(&w->triangles, (split_triangle){layout->pieces.items[i].block, i, source,
                                                            w->has_back.items[source]}))
                return false;
    }
    /* Most shares are one section, and so in order already. */
    split_triangle *all = w->triangles.items;
    size_t in_order = 1;
    while (in_order < w->triangles.count && by_section(&all[in_order - 1], &all[in_order]) < 0) in_order++;
    if (in_order < w->triangles.count) qsort(all, w->triangles.count, sizeof *all, by_section);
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

static status write_share(writer *w, const primitive *p, const share *s, bool is_first, json_t *primitives,
                          error *err)
{
    if (!sort_triangles(w, s)) return FAIL_MEMORY(err);
    const atlas_layout *layout = layout_at(w, s->layout);
    uint32_t texcoord = keeps_values(layout) ? 1 : texcoord_choose(w->doc, p, w->sets_read);
    const split_triangle *first = w->triangles.items, *last = first + w->triangles.count;
    for (const split_triangle *end = first; first < last; first = end, is_first = false) {
        while (end < last && end->block == first->block && end->is_one_sided == first->is_one_sided) end++;

        uint32_t number = is_first ? p->self.primitive : (uint32_t)json_array_size(primitives);
        json_t *copy = put_copy(primitives, number, p->self.json);
        if (!copy || !array_push(&w->sections, (section){s->layout, number, first->block, texcoord}))
            return FAIL_MEMORY(err);
        if (first->is_one_sided) TRY(primitive_make_one_sided(&w->materials, copy, s->is_back, err));
        TRY(split_triangles(&w->split, p, layout, first, (size_t)(end - first), s->is_back, err));
        TRY(geometry_write(&w->out, p, &w->split, layout->blocks.items[first->block],
                           keeps_values(layout) ? GLTF_NONE : texcoord, copy, err));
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

static status write_mesh(writer *w, written_mesh *m, error *err)
{
    item mesh = item_at(w->doc->meshes, "mesh", m->source);
    json_t *copy = NULL;
    m->first_section = w->sections.count;
    for (size_t first = m->first_share, end; first < m->end_share; first = end) {
        const share *shares = w->shares.items;
        end = end_of_primitive(w, m, first);
        if (is_left_untouched(w, first, end)) {
            if (!array_push(&w->sections, (section){shares[first].layout, shares[first].baked->number, 0, 1}))
                return FAIL_MEMORY(err);
            continue;
        }
        primitive p;
        TRY(primitive_open(w->doc, &mesh, shares[first].baked->number, &p, err));
        if ((!copy && !(copy = put_mesh(w, &mesh, &m->number))) ||
            !find_backs(w, &p, shares + first, shares + end))
            return FAIL_MEMORY(err);
        for (size_t i = first; i < end; i++)
            TRY(write_share(w, &p, &shares[i], i == first, json_object_get(copy, "primitives"), err));
    }
    m->end_section = w->sections.count;
    if (copy) return STATUS_OK;

    uint32_t *known = &w->untouched[m->source];
    if (!*known && !put_mesh(w, &mesh, &m->number)) return FAIL_MEMORY(err);
    if (!*known) *known = m->number + 1;
    m->number = *known - 1;
    return STATUS_OK;
}

/* Points the instance's node at its mesh, and says where each of its own sections is in the atlas. */
static bool bind_instance(writer *w, const binding *b, gltf_surfaces *surfaces)
{
    const atlas *a = w->atlas;
    const atlas_instance *mapped = mapping_of(w, b);
    const atlas_layout *layout = layout_at(w, mapped->layout);
    const written_mesh *written = &w->meshes.items[b->mesh];

    for (size_t i = written->first_section; i < written->end_section; i++) {
        const section *s = &w->sections.items[i];
        if (s->layout != mapped->layout) continue;
        atlas_place place = a->places.items[mapped->first_place + s->block];
        atlas_size block = layout->blocks.items[s->block];
        dvec2 size = keeps_values(layout) ? layout->given.scale : (dvec2){block.width, block.height};
        dvec2 corner = {place.x, place.y};
        if (keeps_values(layout)) corner = add2(layout->given.offset, corner);
        double width = a->pages.items[place.page].width, height = a->pages.items[place.page].height;
        gltf_surface surface = {.node = b->placed->node,
                                .primitive = s->primitive,
                                .page = place.page,
                                .texcoord = a->is_per_node ? 1 : s->texcoord,
                                .copy = b->placed->copy,
                                .scale = {size.x / width, size.y / height},
                                .offset = {corner.x / width, corner.y / height}};
        if (!array_push(surfaces, surface)) return false;
    }
    json_t *node = json_array_get(json_object_get(w->out.root, "nodes"), b->placed->node);
    return gltf_set_whole(node, "mesh", written->number);
}

static status move_to_second_set(writer *w, error *err)
{
    const json_t *meshes = json_object_get(w->out.root, "meshes");
    misplaced_lightmaps all = {0};
    bool ok = true;
    for (const written_mesh *m = w->meshes.items; m < w->meshes.items + w->meshes.count; m++) {
        const json_t *primitives = json_object_get(json_array_get(meshes, m->number), "primitives");
        for (size_t i = m->first_section; ok && i < m->end_section; i++) {
            const section *s = &w->sections.items[i];
            ok =
                s->texcoord == 1 ||
                array_push(&all, (misplaced_lightmap){json_array_get(primitives, s->primitive), s->texcoord});
        }
    }
    status st = ok ? second_set_claim(&w->out, &all, err) : FAIL_MEMORY(err);
    array_free(&all);
    return st;
}

static status write_document(writer *w, const vertex_light *lux, bytes *glb, gltf_surfaces *surfaces,
                             error *err)
{
    TRY(output_begin(&w->out, w->doc, err));
    if (!plan_meshes(w)) return FAIL_MEMORY(err);
    TRY(reclaim(w, err));
    for (int has_texels = 1; has_texels >= 0; has_texels--)
        for (written_mesh *m = w->meshes.items; m < w->meshes.items + w->meshes.count; m++)
            if ((m->end_share > m->first_share) == has_texels) TRY(write_mesh(w, m, err));
    for (size_t i = 0; i < w->scene->instances.count; i++)
        if (!bind_instance(w, &w->bindings[i], surfaces)) return FAIL_MEMORY(err);
    for (size_t i = 0; i < w->scene->instances.count; i++)
        if (vertex_light_of(lux, i)) TRY(irradiance_write(&w->out, w->scene, i, lux, err));
    if (w->atlas->is_per_node) TRY(move_to_second_set(w, err));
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
                .bindings = allocate(binding, s->instances.count)};
    w.materials.out = &w.out;
    status st = w.sets_read && w.is_rewritten && w.untouched && w.bindings
                    ? write_document(&w, lux, glb, surfaces, err)
                    : FAIL_MEMORY(err);
    if (st != STATUS_OK) array_free(surfaces);

    output_free(&w.out);
    free(w.sets_read);
    free(w.is_rewritten);
    free(w.untouched);
    free(w.bindings);
    free(w.materials.copies);
    array_free(&w.meshes);
    array_free(&w.shares);
    array_free(&w.sections);
    array_free(&w.has_back);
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
