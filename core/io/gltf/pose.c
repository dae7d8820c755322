#include "core/io/gltf/pose.h"

bool pose_is_private(const item *node) { return item_get(node, "weights") || item_get(node, "skin"); }

static status read_joints(const gltf *doc, const placement *nodes, const item *skin, pose *out, error *err)
{
    json_t *joints;
    const accessor *binds;
    TRY(item_array(skin, "joints", &joints, err));
    TRY(accessor_find(doc, skin, "inverseBindMatrices", 16, &binds, err));
    size_t count = json_array_size(joints);
    if (count == 0) return REFUSE(skin, err, "it has no joints");
    if (binds && (binds->type != COMPONENT_FLOAT || binds->count < count))
        return REFUSE(skin, err, "accessor %u must hold a matrix of floats for each joint", binds->number);

    for (uint32_t j = 0; j < count; j++) {
        uint32_t node;
        double columns[16] = {[0] = 1, [5] = 1, [10] = 1, [15] = 1};
        TRY(item_as_index(skin, "joint", json_array_get(joints, j), json_array_size(doc->nodes), &node, err));
        if (binds) accessor_read(binds, j, columns);
        affine bind = affine_from_columns(columns);
        if (!array_push(&out->joints, affine_compose(&nodes[node].world, &bind))) return FAIL_MEMORY(err);
    }
    return STATUS_OK;
}

/* Joints lead straight to the world, past the node's own transform. The first joint's position and handedness
 * are left to the instance, so that floats are precise far from the origin and fronts stay fronts. */
static void anchor_joints(pose *p)
{
    const affine *first = &p->joints.items[0];
    affine back = AFFINE_IDENTITY;
    back.x.x = affine_determinant(first) < 0 ? -1 : 1;
    p->world = back;
    p->world.origin = first->origin;
    back.origin = affine_vector(&back, scale(first->origin, -1));
    for (size_t j = 0; j < p->joints.count; j++)
        p->joints.items[j] = affine_compose(&back, &p->joints.items[j]);
}

status pose_read(const gltf *doc, const placement *nodes, const item *node, const item *mesh, pose *out,
                 error *err)
{
    *out = (pose){.weighted = item_get(node, "weights") ? *node : *mesh, .world = nodes[node->number].world};
    uint32_t number;
    TRY(item_index(node, "skin", json_array_size(doc->skins), &number, err));
    if (number == GLTF_NONE) return STATUS_OK;

    item skin = item_at(doc->skins, "skin", number);
    TRY(read_joints(doc, nodes, &skin, out, err));
    anchor_joints(out);
    return STATUS_OK;
}

void pose_free(pose *p) { array_free(&p->joints); }

static status morph(const gltf *doc, const pose *shape, const primitive *p, posed_vertex *vertices,
                    size_t count, error *err)
{
    json_t *weights;
    TRY(item_array(&shape->weighted, "weights", &weights, err));
    for (size_t t = 0; t < json_array_size(p->targets) && t < json_array_size(weights); t++) {
        const json_t *value = json_array_get(weights, t);
        if (!json_is_number(value)) return REFUSE(&shape->weighted, err, "weights must be numbers");
        double weight = json_number_value(value);
        if (weight == 0) continue;

        item target = primitive_target(p, t);
        const accessor *moves, *turns;
        TRY(accessor_find(doc, &target, "POSITION", 3, &moves, err));
        TRY(accessor_find(doc, &target, "NORMAL", 3, &turns, err));
        for (posed_vertex *v = vertices; v < vertices + count; v++) {
            if (moves) v->position = add(v->position, scale(accessor_read_vec3(moves, v->source), weight));
            if (turns && p->normals)
                v->normal = add(v->normal, scale(accessor_read_vec3(turns, v->source), weight));
        }
    }
    return STATUS_OK;
}

static affine add_weighted(const affine *sum, const affine *m, double weight)
{
    return (affine){add(sum->x, scale(m->x, weight)), add(sum->y, scale(m->y, weight)),
                    add(sum->z, scale(m->z, weight)), add(sum->origin, scale(m->origin, weight))};
}

static status skin_vertex(const pose *shape, const primitive *p, const influences *sets, posed_vertex *v,
                          error *err)
{
    affine blend = {0};
    double total = 0;
    for (size_t s = 0; s < sets->count; s++) {
        double joints[4], weights[4];
        accessor_read(sets->joints[s], v->source, joints);
        accessor_read(sets->weights[s], v->source, weights);
        for (int k = 0; k < 4; k++) {
            if (weights[k] == 0) continue;
            if (joints[k] >= shape->joints.count)
                return REFUSE(&p->self, err, "vertex %u follows joint %.0f, but its skin has only %zu",
                              v->source, joints[k], shape->joints.count);
            blend = add_weighted(&blend, &shape->joints.items[(size_t)joints[k]], weights[k]);
            total += weights[k];
        }
    }
    /* As renderers do, make the weights add up to 1, and let a vertex with none follow the first joint. */
    blend = total == 0 ? shape->joints.items[0] : add_weighted(&(affine){0}, &blend, 1 / total);
    affine turn = affine_for_normals(&blend);
    v->position = affine_point(&blend, v->position);
    v->normal = affine_vector(&turn, v->normal);
    return STATUS_OK;
}

status pose_apply(const gltf *doc, const pose *shape, const primitive *p, posed_vertex *vertices,
                  size_t count, error *err)
{
    TRY(morph(doc, shape, p, vertices, count, err));
    if (shape->joints.count == 0) return STATUS_OK;

    influences sets;
    TRY(primitive_influences(doc, p, &sets, err));
    for (size_t i = 0; i < count; i++) TRY(skin_vertex(shape, p, &sets, &vertices[i], err));
    return STATUS_OK;
}
