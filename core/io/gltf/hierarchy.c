#include "core/io/gltf/hierarchy.h"

#include "core/io/gltf/node_roles.h"

/* A matrix that was inverted in floats has a bottom row that is only nearly (0, 0, 0, 1). */
#define BOTTOM_ROW_TOLERANCE 1e-4

static status read_matrix(const item *node, affine *out, error *err)
{
    double m[16] = {0};
    TRY(item_numbers(node, "matrix", 16, m, err));
    if (fabs(m[3]) + fabs(m[7]) + fabs(m[11]) + fabs(m[15] - 1) > BOTTOM_ROW_TOLERANCE)
        return REFUSE(node, err, "the bottom row of its matrix must be 0, 0, 0, 1");
    *out = affine_from_columns(m);
    return STATUS_OK;
}

/* Dividing by the squared length normalises the quaternion, so that turning a node never scales it. */
bool affine_from_parts(const double t[3], const double q[4], const double s[3], affine *out)
{
    double x = q[0], y = q[1], z = q[2], w = q[3], squared = x * x + y * y + z * z + w * w;
    if (!isnormal(squared)) return false;
    double k = 2 / squared;
    *out = (affine){
        scale((dvec3){1 - k * (y * y + z * z), k * (x * y + z * w), k * (x * z - y * w)}, s[0]),
        scale((dvec3){k * (x * y - z * w), 1 - k * (x * x + z * z), k * (y * z + x * w)}, s[1]),
        scale((dvec3){k * (x * z + y * w), k * (y * z - x * w), 1 - k * (x * x + y * y)}, s[2]),
        {t[0], t[1], t[2]},
    };
    return true;
}

static status read_transform(const item *node, affine *out, error *err)
{
    if (item_get(node, "matrix")) return read_matrix(node, out, err);

    double t[3] = {0, 0, 0}, q[4] = {0, 0, 0, 1}, s[3] = {1, 1, 1};
    TRY(item_numbers(node, "translation", 3, t, err));
    TRY(item_numbers(node, "rotation", 4, q, err));
    TRY(item_numbers(node, "scale", 3, s, err));

    return affine_from_parts(t, q, s, out) ? STATUS_OK
                                           : REFUSE(node, err, "its rotation is not a unit quaternion");
}

static status link_children(const gltf *doc, const item *node, placement *nodes, error *err)
{
    json_t *children;
    TRY(item_array(node, "children", &children, err));
    for (size_t i = 0; i < json_array_size(children); i++) {
        uint32_t number;
        TRY(item_as_index(node, "child", json_array_get(children, i), json_array_size(doc->nodes), &number,
                          err));
        if (nodes[number].parent != GLTF_NONE) {
            item child = item_at(doc->nodes, "node", number);
            return REFUSE(&child, err, "it has two parents, nodes %u and %u", nodes[number].parent,
                          node->number);
        }
        nodes[number].parent = node->number;
    }
    return STATUS_OK;
}

status hierarchy_scene(const gltf *doc, item *out, error *err)
{
    item root = item_root(doc->root);
    json_t *scenes;
    uint32_t number;
    TRY(item_list(&root, "scenes", &scenes, err));
    if (json_array_size(scenes) == 0) return REFUSE(&root, err, "it has no scene");
    TRY(item_index(&root, "scene", json_array_size(scenes), &number, err));
    *out = item_at(scenes, "scene", number == GLTF_NONE ? 0 : number);
    return STATUS_OK;
}

static status mark_roots(const gltf *doc, placement *nodes, error *err)
{
    item chosen;
    json_t *roots;
    uint32_t number;
    TRY(hierarchy_scene(doc, &chosen, err));
    TRY(item_array(&chosen, "nodes", &roots, err));
    for (size_t i = 0; i < json_array_size(roots); i++) {
        TRY(item_as_index(&chosen, "node", json_array_get(roots, i), json_array_size(doc->nodes), &number,
                          err));
        item node = item_at(doc->nodes, "node", number);
        if (nodes[number].parent != GLTF_NONE)
            return REFUSE(&node, err, "it is both a root of the scene and a child of node %u",
                          nodes[number].parent);
        if (nodes[number].in_scene) return REFUSE(&node, err, "the scene lists it twice");
        nodes[number].in_scene = true;
    }
    return STATUS_OK;
}

/* Lists the nodes with parents before their children. From each node it climbs to one that is listed
 * already, then lists what it passed, top first: so each is passed once, however deep the hierarchy. */
static status sort_nodes(const gltf *doc, const placement *nodes, uint32_t *order, error *err)
{
    size_t count = json_array_size(doc->nodes), listed = 0;
    uint32_t *climb_of = allocate(uint32_t, count); /* which climb passed each node, from 1 */
    if (!climb_of) return FAIL_MEMORY(err);

    status st = STATUS_OK;
    for (uint32_t start = 0; st == STATUS_OK && start < count; start++) {
        uint32_t at = start;
        for (; at != GLTF_NONE && !climb_of[at]; at = nodes[at].parent, listed++) climb_of[at] = start + 1;
        if (at != GLTF_NONE && climb_of[at] == start + 1) {
            item node = item_at(doc->nodes, "node", at);
            st = REFUSE(&node, err, "it is its own ancestor: the hierarchy has a cycle");
        }
        size_t slot = listed;
        for (uint32_t n = start; n != at; n = nodes[n].parent) order[--slot] = n;
    }
    free(climb_of);
    return st;
}

/* The coarser levels that MSFT_lod lists are in no scene, and stand where their finest does. One that is in
 * the hierarchy as well stays there. */
static status link_levels(const gltf *doc, uint32_t finest, placement *nodes, error *err)
{
    item node = item_at(doc->nodes, "node", finest), extension;
    json_t *ids;
    TRY(item_extension(&node, "MSFT_lod", &extension, err));
    TRY(item_array(&extension, "ids", &ids, err));
    for (uint32_t i = 0, number; i < json_array_size(ids); i++) {
        TRY(item_as_index(&node, "a level of MSFT_lod", json_array_get(ids, i), json_array_size(doc->nodes),
                          &number, err));
        placement *coarser = &nodes[number];
        if (number == finest || coarser->finest != GLTF_NONE) continue;
        nodes[finest].finest = coarser->finest = finest, coarser->level = i + 1;
        if (coarser->parent != GLTF_NONE || coarser->in_scene) continue;
        coarser->parent = nodes[finest].parent, coarser->in_scene = nodes[finest].in_scene;
        coarser->is_hidden |= nodes[finest].is_hidden, coarser->is_substitute = true;
    }
    return STATUS_OK;
}

static void inherit(placement *node, const placement *parent)
{
    node->world = affine_compose(&parent->world, &node->world);
    node->in_scene = parent->in_scene;
    node->is_hidden |= parent->is_hidden;
    node->is_substitute |= parent->is_substitute;
    node->extras = parent->extras;
}

static status place_in_order(const gltf *doc, placement *nodes, uint32_t *order, error *err)
{
    size_t count = json_array_size(doc->nodes);
    for (size_t i = 0; i < count; i++)
        nodes[i] = (placement){.parent = GLTF_NONE, .finest = GLTF_NONE, .extras = EXTRAS_DEFAULT};
    for (size_t i = 0; i < count; i++) {
        item node = item_at(doc->nodes, "node", i), visibility;
        TRY(read_transform(&node, &nodes[i].world, err));
        TRY(link_children(doc, &node, nodes, err));
        TRY(item_extension(&node, "KHR_node_visibility", &visibility, err));
        nodes[i].is_hidden = json_is_false(item_get(&visibility, "visible"));
    }
    TRY(sort_nodes(doc, nodes, order, err));
    TRY(mark_roots(doc, nodes, err));
    for (uint32_t i = 0; i < count; i++) TRY(link_levels(doc, i, nodes, err));
    TRY(sort_nodes(doc, nodes, order, err));

    for (size_t i = 0; i < count; i++) {
        placement *node = &nodes[order[i]];
        if (node->parent != GLTF_NONE) inherit(node, &nodes[node->parent]);
        item source = item_at(doc->nodes, "node", order[i]), stated = extras_of(&source);
        if (node->in_scene) TRY(extras_read(&stated, &node->extras, err));
    }
    return node_roles_infer(doc, order, nodes) ? STATUS_OK : FAIL_MEMORY(err);
}

status hierarchy_place(const gltf *doc, placement *nodes, error *err)
{
    uint32_t *order = allocate(uint32_t, json_array_size(doc->nodes));
    status st = order ? place_in_order(doc, nodes, order, err) : FAIL_MEMORY(err);
    free(order);
    return st;
}
