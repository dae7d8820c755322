/* Turns a document into a scene. Triangles are counted before any is copied, so that a small file which
 * asks for too many is refused at once. */
#include "core/io/gltf/instancing.h"
#include "core/io/gltf/light.h"
#include "core/io/gltf/material.h"
#include "core/io/gltf/mesh.h"

#define MAX_INSTANCES 1000000    /* GPU instancing states one in a few bytes */
#define MAX_POSE_STEPS 500000000 /* see check_pose */
#define NOT_COUNTED SIZE_MAX

/* A node that places a mesh with triangles. */
typedef struct {
    uint32_t mesh, node;
    bool is_private; /* it has a pose of its own, so it shares its vertices with no other node */
} mesh_use;

typedef struct {
    const gltf *doc;
    scene *out;
    placement *nodes;
    size_t *triangle_counts; /* for each mesh of the document */
    size_t triangle_total, instance_total, pose_steps;
    ARRAY(mesh_use) uses;
    mesh_reader meshes;
    dvec3 reach; /* of the last mesh read: its largest coordinates, without their signs */
} reader;

/* Checks that the box of half-size `reach` about the node's origin stays within bounds. */
static status check_distance(const item *node, const affine *world, dvec3 reach, error *err)
{
    affine outward = {magnitudes(world->x), magnitudes(world->y), magnitudes(world->z),
                      magnitudes(world->origin)};
    dvec3 far = affine_point(&outward, reach);
    if (!isfinite(far.x + far.y + far.z) || !isfinite(affine_determinant(world)))
        return REFUSE(node, err, "its transform is not finite");
    if (maxd(far.x, maxd(far.y, far.z)) > SCENE_MAX_DISTANCE)
        return REFUSE_LIMIT(node, err, "it reaches more than %g m from the origin", SCENE_MAX_DISTANCE);
    return STATUS_OK;
}

static status find_mesh(reader *r, const item *node, error *err)
{
    instancing copies;
    uint32_t number;
    TRY(item_index(node, "mesh", json_array_size(r->doc->meshes), &number, err));
    if (number == GLTF_NONE) return STATUS_OK;
    TRY(instancing_open(r->doc, node, &copies, err));

    item mesh = item_at(r->doc->meshes, "mesh", number);
    size_t *triangles = &r->triangle_counts[number];
    if (*triangles == NOT_COUNTED) TRY(mesh_count_triangles(r->doc, &mesh, triangles, err));
    if (*triangles == 0) return STATUS_OK;
    size_t count = copies.count ? copies.count : 1;
    r->instance_total += count;
    if (r->instance_total > MAX_INSTANCES)
        return REFUSE_LIMIT(node, err, "it takes the scene over the limit of %d instances", MAX_INSTANCES);
    r->triangle_total += count * *triangles;
    TRY(limit_check(&r->doc->limits, LIMIT_TRIANGLES, "the scene", (int64_t)r->triangle_total, err));
    mesh_use use = {number, node->number, pose_is_private(node)};
    return array_push(&r->uses, use) ? STATUS_OK : FAIL_MEMORY(err);
}

/* Nodes can share skins, and targets their data, so neither the file's size nor the number of triangles
 * bounds the work of posing. */
static status check_pose(reader *r, const item *mesh, const pose *shape, error *err)
{
    size_t weights = json_array_size(item_get(&shape->weighted, "weights"));
    size_t primitives = json_array_size(item_get(mesh, "primitives"));
    r->pose_steps += shape->joints.count + primitives + weights * r->triangle_counts[mesh->number];
    if (r->pose_steps <= MAX_POSE_STEPS) return STATUS_OK;
    return REFUSE_LIMIT(mesh, err, "the scene has more than %.0f joints and morph weights to pose",
                        (double)MAX_POSE_STEPS);
}

static status read_mesh(reader *r, const item *mesh, const pose *shape, error *err)
{
    TRY(check_pose(r, mesh, shape, err));
    if (!array_push(&r->out->meshes, (scene_mesh){0})) return FAIL_MEMORY(err);
    scene_mesh *copy = &r->out->meshes.items[r->out->meshes.count - 1];
    TRY(mesh_read(&r->meshes, r->doc, mesh, shape, r->triangle_counts[mesh->number], copy, err));

    r->reach = (dvec3){0};
    for (uint32_t v = 0; v < copy->vertex_count; v++)
        r->reach = mostd(r->reach, magnitudes(widen(copy->positions[v])));
    return STATUS_OK;
}

/* Places the mesh last read. */
static status add_instance(reader *r, const item *node, uint32_t copy, const affine *world, error *err)
{
    TRY(check_distance(node, world, r->reach, err));

    scene_instance instance = {.node = node->number,
                               .copy = copy,
                               .mesh = (uint32_t)r->out->meshes.count - 1,
                               .world = *world,
                               .mirrored = affine_determinant(world) < 0};
    TRY(extras_apply(&r->nodes[node->number].extras, r->out, &instance, err));
    return array_push(&r->out->instances, instance) ? STATUS_OK : FAIL_MEMORY(err);
}

/* `shares` says that the mesh last read serves this node too. */
static status read_instance(reader *r, const mesh_use *use, bool shares, error *err)
{
    item node = item_at(r->doc->nodes, "node", use->node), mesh = item_at(r->doc->meshes, "mesh", use->mesh);
    pose shape;
    status st = pose_read(r->doc, r->nodes, &node, &mesh, &shape, err);
    if (st == STATUS_OK && !shares) st = read_mesh(r, &mesh, &shape, err);
    affine world = shape.world;
    pose_free(&shape);
    if (st != STATUS_OK) return st;

    instancing copies;
    TRY(instancing_open(r->doc, &node, &copies, err));
    if (copies.count == 0) return add_instance(r, &node, 0, &world, err);
    for (uint32_t i = 0; i < copies.count; i++) {
        affine placed;
        TRY(instancing_place(&copies, i, &world, &placed, err));
        TRY(add_instance(r, &node, i + 1, &placed, err));
    }
    return STATUS_OK;
}

static int compare(uint32_t a, uint32_t b) { return (a > b) - (a < b); }

static int by_mesh(const void *left, const void *right)
{
    const mesh_use *a = left, *b = right;
    if (a->mesh != b->mesh) return compare(a->mesh, b->mesh);
    return a->is_private != b->is_private ? compare(a->is_private, b->is_private) : compare(a->node, b->node);
}

/* Only its own node can make a light shadowless, and only if that has no mesh: a bulb's extras are the
 * bulb's. */
static status read_light(reader *r, const item *node, error *err)
{
    const placement *placed = &r->nodes[node->number];
    size_t number = r->out->lights.count;
    if (!placed->is_substitute) TRY(light_read(r->doc, node, placed, r->out, err));
    if (number == r->out->lights.count || item_get(node, "mesh")) return STATUS_OK;
    item stated = extras_of(node);
    r->out->lights.items[number].casts_no_shadow =
        item_get(&stated, "bake_cast_shadow") && placed->extras.role.casts_shadow == CHOICE_NO;
    return STATUS_OK;
}

static status read_scene(reader *r, error *err)
{
    const gltf *doc = r->doc;
    TRY(hierarchy_place(doc, r->nodes, err));
    TRY(materials_read(doc, r->out, err));
    for (size_t i = 0; i < json_array_size(doc->meshes); i++) r->triangle_counts[i] = NOT_COUNTED;
    for (size_t i = 0; i < json_array_size(doc->nodes); i++) {
        if (!r->nodes[i].in_scene || r->nodes[i].is_hidden) continue;
        item node = item_at(doc->nodes, "node", i);
        TRY(check_distance(&node, &r->nodes[i].world, (dvec3){0}, err));
        TRY(read_light(r, &node, err));
        TRY(find_mesh(r, &node, err));
    }
    if (r->uses.count == 0) return FAIL(err, STATUS_BAD_SCENE, "the scene has no triangles to bake");

    qsort(r->uses.items, r->uses.count, sizeof(mesh_use), by_mesh);
    for (size_t i = 0; i < r->uses.count; i++) {
        const mesh_use *use = &r->uses.items[i];
        TRY(read_instance(r, use, i > 0 && use[-1].mesh == use->mesh && !use->is_private, err));
    }
    qsort(r->out->instances.items, r->out->instances.count, sizeof(scene_instance), scene_instance_compare);
    return STATUS_OK;
}

status gltf_read_scene(const gltf *doc, scene *out, error *err)
{
    *out = (scene){.bounce_scale = 1};
    reader r = {.doc = doc,
                .out = out,
                .meshes.scene = out,
                .nodes = allocate(placement, json_array_size(doc->nodes)),
                .triangle_counts = allocate(size_t, json_array_size(doc->meshes))};
    status st = r.nodes && r.triangle_counts ? read_scene(&r, err) : FAIL_MEMORY(err);
    if (st != STATUS_OK) scene_free(out);
    free(r.nodes);
    free(r.triangle_counts);
    array_free(&r.uses);
    mesh_reader_free(&r.meshes);
    return st;
}
