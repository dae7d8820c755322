/* Nodes have the bindings that count. Materials have one too, since an optimiser keeps only the coordinates
 * that a material reads. The draft wants those of every primitive that uses the material. */
#include "core/io/gltf/bindings.h"

#include "core/io/gltf/extension.h"
#include "core/io/gltf/instance_runs.h"
#include "core/io/gltf/instancing.h"
#include "core/io/gltf/one_sided.h"

#include <string.h>

#define TRANSFORM_EXTENSION "KHR_texture_transform"
#define SAME_PLACE 1e-9 /* of a page: far under a texel, and far over rounding */

typedef struct {
    const gltf_surface *first, *end;
} surface_run;

typedef struct {
    output *out;
    const gltf *doc;
    const bound_page *pages;
    gltf_surface *surfaces;      /* by node, instance and primitive */
    size_t *first_primitive;     /* of each mesh, among those of all */
    const gltf_surface **sample; /* for each of those: the first that lights it, or NULL */
    bool *is_taken;              /* for each material: it is bound, or must stay unbound */
    json_t *bound_materials;     /* by the original and the set of coordinates */
} binder;

static int by_place(const void *left, const void *right)
{
    const gltf_surface *a = left, *b = right;
    if (a->node != b->node) return a->node < b->node ? -1 : 1;
    if (a->copy != b->copy) return a->copy < b->copy ? -1 : 1;
    return (a->primitive > b->primitive) - (a->primitive < b->primitive);
}

static json_t *list_of(const binder *b, const char *key) { return json_object_get(b->out->root, key); }

static json_t *primitives_of(const binder *b, size_t mesh)
{
    return json_object_get(json_array_get(list_of(b, "meshes"), mesh), "primitives");
}

static uint32_t mesh_number(const binder *b, size_t node)
{
    return gltf_index_at(json_array_get(b->doc->nodes, node), "mesh", json_array_size(b->doc->meshes));
}

static json_t *describe_binding(const binder *b, const gltf_surface *s)
{
    const bound_page *on = &b->pages[s->page];
    return json_pack("{sf s{sI sI s{s{s[ff] s[ff]}}}}", "intensity", on->intensity, "lightmapTexture",
                     "index", (json_int_t)on->texture, "texCoord", (json_int_t)s->texcoord, "extensions",
                     TRANSFORM_EXTENSION, "offset", s->offset.x, s->offset.y, "scale", s->scale.x,
                     s->scale.y);
}

/* Materials ---------------------------------------------------------------------------------------------- */

static void keep_unbound(binder *b, const json_t *owner)
{
    uint32_t number = gltf_index_at(owner, "material", json_array_size(b->doc->materials));
    if (number != GLTF_NONE) b->is_taken[number] = true;
}

static void note_unlit_primitive(binder *b, const json_t *p)
{
    const json_t *mappings = extension_variant_mappings(p);
    keep_unbound(b, p);
    for (size_t i = 0; i < json_array_size(mappings); i++) keep_unbound(b, json_array_get(mappings, i));
}

/* *known becomes 1 + the number of a material like `original` that nothing else needs as it is. */
static status take_material(binder *b, uint32_t original, uint32_t *known, error *err)
{
    if (original == GLTF_NONE) {
        *known = (uint32_t)json_array_size(list_of(b, "materials")) + 1;
        return gltf_append(b->out->root, "materials", json_object()) ? STATUS_OK : FAIL_MEMORY(err);
    }
    if (b->is_taken[original]) return material_duplicate(b->out, original, known, err);
    b->is_taken[original] = true;
    *known = original + 1;
    return STATUS_OK;
}

static status bind_material(binder *b, json_t *p, const gltf_surface *s, error *err)
{
    const uint32_t key[] = {gltf_index_at(p, "material", json_array_size(b->doc->materials)), s->texcoord};
    uint32_t known =
        (uint32_t)json_integer_value(json_object_getn(b->bound_materials, (const char *)key, sizeof key));
    if (!known) {
        TRY(take_material(b, key[0], &known, err));
        if (!extension_put(json_array_get(list_of(b, "materials"), known - 1), LIGHTMAP_EXTENSION,
                           describe_binding(b, s)) ||
            json_object_setn_new_nocheck(b->bound_materials, (const char *)key, sizeof key,
                                         json_integer(known)))
            return FAIL_MEMORY(err);
    }
    return gltf_set_whole(p, "material", known - 1) ? STATUS_OK : FAIL_MEMORY(err);
}

static status bind_materials(binder *b, error *err)
{
    for (size_t i = 0; i < json_array_size(b->doc->materials); i++)
        extension_remove(json_array_get(list_of(b, "materials"), i), LIGHTMAP_EXTENSION);
    for (int is_lit = 0; is_lit <= 1; is_lit++)
        for (size_t m = 0; m < json_array_size(b->doc->meshes); m++)
            for (size_t i = 0; i < json_array_size(primitives_of(b, m)); i++) {
                const gltf_surface *s = b->sample[b->first_primitive[m] + i];
                json_t *p = json_array_get(primitives_of(b, m), i);
                if (!is_lit && !s) note_unlit_primitive(b, p);
                if (is_lit && s) TRY(bind_material(b, p, s, err));
            }
    return STATUS_OK;
}

/* Nodes -------------------------------------------------------------------------------------------------- */

/* `own` are the surfaces of one instance. Where it has none, it must not get the material's light. */
static bool bind_node(const binder *b, json_t *node, uint32_t mesh, surface_run own)
{
    json_t *list = json_array();
    bool ok = list != NULL;
    for (size_t i = 0; ok && i < json_array_size(primitives_of(b, mesh)); i++) {
        bool is_lit = own.first < own.end && own.first->primitive == i;
        const gltf_surface *s = is_lit ? own.first++ : b->sample[b->first_primitive[mesh] + i];
        if (!s) continue;
        json_t *entry = describe_binding(b, s);
        ok = json_array_append_new(list, entry) == 0 && gltf_set_whole(entry, "primitive", i) &&
             (is_lit || gltf_set_whole(entry, "intensity", 0));
    }
    if (ok && json_array_size(list))
        ok = extension_put(node, LIGHTMAP_EXTENSION, json_pack("{sO}", "lightmaps", list));
    json_decref(list);
    return ok;
}

/* Takes the surfaces of one GPU instance off the start of its node's. */
static surface_run next_instance(surface_run *rest, uint32_t number)
{
    const gltf_surface *first = rest->first;
    while (rest->first < rest->end && rest->first->copy == number + 1) rest->first++;
    return (surface_run){first, rest->first};
}

/* Whether one offset takes each of the first instance's surfaces to another's. */
static bool is_shifted(surface_run from, surface_run to, vec2 *offset)
{
    if (to.end - to.first != from.end - from.first) return false;
    dvec2 shift = from.first < from.end ? sub2(to.first->offset, from.first->offset) : (dvec2){0, 0};
    *offset = (vec2){(float)shift.x, (float)shift.y};
    for (const gltf_surface *a = from.first, *s = to.first; a < from.end; a++, s++)
        if (s->primitive != a->primitive || s->page != a->page ||
            length2(sub2(s->scale, a->scale)) > SAME_PLACE ||
            length2(sub2(s->offset, add2(a->offset, shift))) > SAME_PLACE)
            return false;
    return true;
}

static status write_offsets(const binder *b, json_t *node, const vec2 *offsets, uint32_t count, error *err)
{
    json_t *like = json_pack("{si ss}", "componentType", (int)COMPONENT_FLOAT, "type", "VEC2");
    return instances_set_attribute(b->out, node, "_LIGHTMAP_OFFSET", like,
                                   (span){(const uint8_t *)offsets, count * sizeof *offsets}, count, err);
}

/* A node has one binding for all its instances, so it is divided wherever that cannot place the next. */
static status bind_instances(const binder *b, uint32_t number, uint32_t mesh, surface_run rest, error *err)
{
    instancing set;
    item source = item_at(b->doc->nodes, "node", number);
    TRY(instancing_open(b->doc, &source, &set, err));
    vec2 *offsets = allocate(vec2, set.count);
    status st = offsets ? STATUS_OK : FAIL_MEMORY(err);
    for (uint32_t first = 0, end; st == STATUS_OK && first < set.count; first = end) {
        surface_run lead = next_instance(&rest, first), ahead = rest;
        offsets[first] = (vec2){0, 0};
        for (end = first + 1; end < set.count && is_shifted(lead, next_instance(&ahead, end), &offsets[end]);
             end++)
            rest = ahead;
        json_t *node;
        st = instances_take_run(b->out, number, (instance_run){first, end - first}, &node, err);
        if (st == STATUS_OK) st = write_offsets(b, node, offsets + first, end - first, err);
        if (st == STATUS_OK && !bind_node(b, node, mesh, lead)) st = FAIL_MEMORY(err);
    }
    free(offsets);
    return st;
}

static status bind_nodes(const binder *b, size_t surface_count, error *err)
{
    surface_run own = {b->surfaces, b->surfaces};
    for (size_t i = 0; i < json_array_size(b->doc->nodes); i++, own.first = own.end) {
        while (own.end < b->surfaces + surface_count && own.end->node == i) own.end++;
        json_t *node = json_array_get(list_of(b, "nodes"), i);
        uint32_t mesh = mesh_number(b, i);
        extension_remove(node, LIGHTMAP_EXTENSION);
        if (own.first < own.end && own.first->copy)
            TRY(bind_instances(b, (uint32_t)i, mesh, own, err));
        else if (mesh != GLTF_NONE && !bind_node(b, node, mesh, own))
            return FAIL_MEMORY(err);
    }
    return STATUS_OK;
}

/* The draft multiplies an unlit material by its lightmap, which would change how it looks. */
static bool is_shaded(const binder *b, const gltf_surface *s)
{
    const json_t *p = json_array_get(primitives_of(b, mesh_number(b, s->node)), s->primitive);
    uint32_t material = gltf_index_at(p, "material", json_array_size(b->doc->materials));
    return !extension_in(json_array_get(b->doc->materials, material), "KHR_materials_unlit");
}

static status bind_all(binder *b, const gltf_surfaces *surfaces, error *err)
{
    size_t meshes = json_array_size(b->doc->meshes);
    for (size_t m = 0; m < meshes; m++)
        b->first_primitive[m + 1] = b->first_primitive[m] + json_array_size(primitives_of(b, m));
    if (!(b->sample = allocate(const gltf_surface *, b->first_primitive[meshes]))) return FAIL_MEMORY(err);

    size_t count = 0;
    for (size_t i = 0; i < surfaces->count; i++)
        if (is_shaded(b, &surfaces->items[i])) b->surfaces[count++] = surfaces->items[i];
    qsort(b->surfaces, count, sizeof *b->surfaces, by_place);
    for (size_t i = count; i-- > 0;) {
        const gltf_surface *s = &b->surfaces[i];
        b->sample[b->first_primitive[mesh_number(b, s->node)] + s->primitive] = s;
    }
    TRY(bind_materials(b, err));
    TRY(bind_nodes(b, count, err));
    json_t *root = b->out->root;
    return extension_require(root, LIGHTMAP_EXTENSION) && extension_require(root, TRANSFORM_EXTENSION)
               ? STATUS_OK
               : FAIL_MEMORY(err);
}

status bindings_write(output *out, const gltf_surfaces *surfaces, const bound_page *pages, error *err)
{
    binder b = {out,
                out->doc,
                pages,
                .surfaces = allocate(gltf_surface, surfaces->count),
                .first_primitive = allocate(size_t, json_array_size(out->doc->meshes) + 1),
                .is_taken = allocate(bool, json_array_size(out->doc->materials)),
                .bound_materials = json_object()};
    status st = b.surfaces && b.first_primitive && b.is_taken && b.bound_materials
                    ? bind_all(&b, surfaces, err)
                    : FAIL_MEMORY(err);
    free(b.surfaces);
    free(b.first_primitive);
    free(b.sample);
    free(b.is_taken);
    json_decref(b.bound_materials);
    return st;
}
