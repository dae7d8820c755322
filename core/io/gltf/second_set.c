#include "core/io/gltf/second_set.h"

#include "core/io/gltf/extension.h"
#include "core/io/gltf/one_sided.h"
#include "core/io/gltf/texcoord.h"

/* What primitives ask of one material. */
typedef struct {
    texcoord_mask reads;
    size_t users; /* primitives, and their variants' mappings */
    struct {
        size_t users;
        uint32_t known;         /* 1 + the number of the material that does so, or 0 */
    } moves[TEXCOORD_SETS + 1]; /* to read that set in place of set 1 */
} material_demand;

typedef struct {
    output *out;
    material_demand *demands;
    size_t material_count; /* before any copy */
} set_mover;

/* A primitive itself, and then its variants' mappings. NULL after the last. */
static json_t *material_user(json_t *owner, size_t number)
{
    return number == 0 ? owner : json_array_get(extension_variant_mappings(owner), number - 1);
}

/* NULL if it names no material. Nothing has checked the references of meshes outside the scene. */
static material_demand *demand_of(const set_mover *m, const json_t *user)
{
    uint32_t number = gltf_index_at(user, "material", m->material_count);
    return number == GLTF_NONE ? NULL : &m->demands[number];
}

static void count_users(const set_mover *m, json_t *owner)
{
    for (size_t i = 0; material_user(owner, i); i++) {
        material_demand *d = demand_of(m, material_user(owner, i));
        if (d) d->users++;
    }
}

/* Where its TEXCOORD_1 is to go. */
static uint32_t destination_of(const set_mover *m, const misplaced_lightmap *l)
{
    texcoord_mask reads = 0;
    for (size_t i = 0; material_user(l->primitive, i); i++) {
        const material_demand *d = demand_of(m, material_user(l->primitive, i));
        if (d) reads |= d->reads;
    }
    return reads & 2 && !(reads & 1) ? 0 : l->set;
}

static void count_moves(const set_mover *m, const misplaced_lightmap *l)
{
    uint32_t to = destination_of(m, l);
    for (size_t i = 0; material_user(l->primitive, i); i++) {
        material_demand *d = demand_of(m, material_user(l->primitive, i));
        if (d) d->moves[to].users++;
    }
}

static bool put_set(json_t *attributes, uint32_t set, json_t *accessor_index)
{
    texcoord_key key = texcoord_key_of(set);
    if (accessor_index) return json_object_set(attributes, key.text, accessor_index) == 0;
    json_object_del(attributes, key.text);
    return true;
}

static bool swap_sets(json_t *attributes, uint32_t a, uint32_t b)
{
    json_t *first = json_incref(json_object_get(attributes, texcoord_key_of(a).text)),
           *second = json_incref(json_object_get(attributes, texcoord_key_of(b).text));
    bool ok = put_set(attributes, a, second) && put_set(attributes, b, first);
    json_decref(first), json_decref(second);
    return ok;
}

/* Of a primitive, or of one of its morph targets. */
static bool move_sets(json_t *attributes, uint32_t lightmap, uint32_t to)
{
    return swap_sets(attributes, 1, lightmap) && swap_sets(attributes, lightmap, to);
}

static status repoint(const set_mover *m, json_t *user, uint32_t to, error *err)
{
    material_demand *d = demand_of(m, user);
    if (!d || !(d->reads & 2)) return STATUS_OK;
    uint32_t *known = &d->moves[to].known, original = (uint32_t)(d - m->demands);
    if (!*known) {
        *known = original + 1;
        if (d->moves[to].users < d->users) TRY(material_duplicate(m->out, original, known, err));
        if (!texcoord_repoint(json_array_get(json_object_get(m->out->root, "materials"), *known - 1), 1, to))
            return FAIL_MEMORY(err);
    }
    return gltf_set_whole(user, "material", *known - 1) ? STATUS_OK : FAIL_MEMORY(err);
}

static status move_primitive(const set_mover *m, const misplaced_lightmap *l, error *err)
{
    uint32_t to = destination_of(m, l);
    const json_t *targets = json_object_get(l->primitive, "targets");
    bool ok = move_sets(json_object_get(l->primitive, "attributes"), l->set, to);
    for (size_t i = 0; ok && i < json_array_size(targets); i++)
        ok = move_sets(json_array_get(targets, i), l->set, to);
    if (!ok) return FAIL_MEMORY(err);
    for (size_t i = 0; material_user(l->primitive, i); i++)
        TRY(repoint(m, material_user(l->primitive, i), to, err));
    return STATUS_OK;
}

status second_set_claim(output *out, const misplaced_lightmaps *all, error *err)
{
    if (all->count == 0) return STATUS_OK;
    const json_t *materials = json_object_get(out->root, "materials"),
                 *meshes = json_object_get(out->root, "meshes");
    set_mover m = {out, allocate(material_demand, json_array_size(materials)), json_array_size(materials)};
    if (!m.demands) return FAIL_MEMORY(err);
    for (size_t i = 0; i < m.material_count; i++)
        m.demands[i].reads = texcoord_read_by(json_array_get(materials, i));
    for (size_t i = 0; i < json_array_size(meshes); i++) {
        const json_t *primitives = json_object_get(json_array_get(meshes, i), "primitives");
        for (size_t k = 0; k < json_array_size(primitives); k++)
            count_users(&m, json_array_get(primitives, k));
    }
    for (size_t i = 0; i < all->count; i++) count_moves(&m, &all->items[i]);

    status st = STATUS_OK;
    for (size_t i = 0; st == STATUS_OK && i < all->count; i++) st = move_primitive(&m, &all->items[i], err);
    free(m.demands);
    return st;
}
