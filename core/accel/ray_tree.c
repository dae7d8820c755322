/* Builds each level as a tree of boxes, then lays it out for lanes. */
#include "core/accel/ray_tree.h"

#include <string.h>

#include "core/accel/beam_scene.h"

#define ROUNDING 0x1p-22 /* of a float coordinate, after the few operations of a test, as a share of it */

/* A placement that flattens a mesh more than this cannot be undone precisely enough to move rays into it. */
#define LEAST_VOLUME 1e-6

#define MOST_COPIES (1 << 19) /* triangles: some 40 MB */

/* One level in the making. */
typedef struct {
    const scene *scene;
    const scene_mesh *mesh; /* NULL for the top level */
    ray_level *out;
    bvh_leaves leaves;
} level_builder;

static const scene_mesh *mesh_of(const level_builder *b, uint32_t instance)
{
    return b->mesh ? b->mesh : &b->scene->meshes.items[b->scene->instances.items[instance].mesh];
}

static dvec3 corner_of(const level_builder *b, uint32_t instance, uint32_t triangle, int k)
{
    const scene_mesh *mesh = mesh_of(b, instance);
    dvec3 p = widen(mesh->positions[mesh->triangles[triangle].vertex[k]]);
    if (b->mesh) return sub(p, b->out->centre);
    const affine *place = &b->scene->instances.items[instance].world;
    return add(affine_vector(place, p), sub(place->origin, b->out->centre));
}

static unsigned instance_kind(const scene_instance *placed)
{
    return !placed->casts_no_shadow ? 0 : placed->decal ? RAY_SHADOWLESS : RAY_SHADOWLESS | RAY_NEVER_MET;
}

static unsigned kind_of(const level_builder *b, uint32_t instance, uint32_t triangle)
{
    return (scene_primitive_of(mesh_of(b, instance), triangle)->see_through ? RAY_SEE_THROUGH : 0) |
           (b->mesh ? 0 : instance_kind(&b->scene->instances.items[instance]));
}

static box box_from(dvec3 low, dvec3 high)
{
    return (box){{(float)low.x, (float)low.y, (float)low.z}, {(float)high.x, (float)high.y, (float)high.z}};
}

static double slack_of(const ray_level *level)
{
    return ROUNDING * maxd(maxd(level->half_size.x, level->half_size.y), level->half_size.z);
}

static void enclose(ray_level *level, dvec3 low, dvec3 high)
{
    level->centre = scale(add(low, high), 0.5);
    level->half_size = scale(sub(high, low), 0.5);
}

static bool list_triangles(level_builder *b, uint32_t instance)
{
    for (uint32_t t = 0; t < mesh_of(b, instance)->triangle_count; t++) {
        bvh_item leaf = {.bounds = BOX_EMPTY, .instance = instance, .index = t, .kind = ITEM_FACE};
        dvec3 corner[3];
        for (int k = 0; k < 3; k++) {
            corner[k] = corner_of(b, instance, t, k);
            box point = box_from(corner[k], corner[k]);
            box_include(&leaf.bounds, &point);
        }
        if (length(area_normal(corner[0], corner[1], corner[2])) > 0 && !array_push(&b->leaves, leaf))
            return false;
    }
    return true;
}

/* Lays the triangles among a node's children into one packet, and widens *bounds to hold them. */
static bool add_packet(level_builder *b, const bvh *t, bvh_node node, box *bounds)
{
    ray_packet packet = {0};
    int lane = 0;
    for (const bvh_item *item = t->items.items + node.first; node.count--; item++) {
        if (item->kind != ITEM_FACE) continue;
        bool reversed = !b->mesh && b->scene->instances.items[item->instance].mirrored;
        for (int k = 0; k < 3; k++) {
            vec3 p = narrow(corner_of(b, item->instance, item->index, reversed ? (3 - k) % 3 : k));
            packet.corner[k][0][lane] = p.x, packet.corner[k][1][lane] = p.y, packet.corner[k][2][lane] = p.z;
        }
        unsigned kind = kind_of(b, item->instance, item->index);
        for (unsigned ignored = 0; ignored < COUNT_OF(packet.shown); ignored++)
            packet.shown[ignored] |= (uint8_t)(!(kind & ignored) << lane);
        packet.reversed |= (uint8_t)(reversed << lane);
        packet.instance[lane] = item->instance;
        packet.triangle[lane++] = item->index;
        box_include(bounds, &item->bounds);
    }
    return array_push(&b->out->packets, packet);
}

static uint32_t count_triangles(const bvh *t, bvh_node node)
{
    uint32_t count = 0;
    for (uint32_t i = 0; i < node.count; i++) count += t->items.items[node.first + i].kind == ITEM_FACE;
    return count;
}

static void set_child(ray_node *node, int lane, const box *bounds, float slack, size_t index, unsigned link)
{
    for (int k = 0; k < 3; k++) {
        node->side[k][0][lane] = bounds->low[k] - slack;
        node->side[k][1][lane] = bounds->high[k] + slack;
    }
    node->link[lane] = (uint32_t)index * 4 + link;
}

/* By their centres, along each octant's diagonal. Spare lanes may come anywhere. */
static void order_children(ray_node *node, int count)
{
    for (int octant = 0; octant < 4; octant++) {
        float depth[LANES];
        int sorted[LANES];
        for (int lane = 0; lane < LANES; lane++) {
            float own = 0;
            for (int k = 0; k < 3 && lane < count; k++)
                own += (node->side[k][0][lane] + node->side[k][1][lane]) * (octant >> k & 1 ? -1.0f : 1.0f);
            int at = lane;
            for (; at > 0 && depth[at - 1] < own; at--)
                depth[at] = depth[at - 1], sorted[at] = sorted[at - 1];
            depth[at] = own, sorted[at] = lane;
        }
        node->order[octant] = node->order[7 - octant] = 0;
        for (int i = 0; i < LANES; i++) {
            node->order[octant] |= (uint32_t)sorted[i] << 4 * i;
            node->order[7 - octant] |= (uint32_t)sorted[LANES - 1 - i] << 4 * i;
        }
    }
}

typedef ARRAY(bvh_node) node_list; /* item i becomes node i */

/* A child that holds only triangles becomes a packet, and so do the node's own triangles, together. */
static bool add_node(level_builder *b, const bvh *t, node_list *queue, bvh_node parent)
{
    const ray_level *level = b->out;
    float slack = (float)slack_of(level);
    ray_node node;
    for (int i = 0; i < LANES; i++) set_child(&node, i, &BOX_EMPTY, 0, 0, LINK_NODE);
    int lane = 0;
    if (count_triangles(t, parent) > 0) {
        box bounds = BOX_EMPTY;
        if (!add_packet(b, t, parent, &bounds)) return false;
        set_child(&node, lane++, &bounds, slack, level->packets.count - 1, LINK_PACKET);
    }
    for (uint32_t i = 0; i < parent.count; i++) {
        bvh_item item = t->items.items[parent.first + i];
        if (item.kind == ITEM_INSTANCE)
            set_child(&node, lane++, &item.bounds, slack, item.index, LINK_INSTANCE);
        if (item.kind != ITEM_NODE) continue;
        bvh_node child = t->nodes.items[item.index];
        if (count_triangles(t, child) == child.count) {
            if (!add_packet(b, t, child, &item.bounds)) return false;
            set_child(&node, lane++, &item.bounds, slack, level->packets.count - 1, LINK_PACKET);
        } else {
            set_child(&node, lane++, &item.bounds, slack, queue->count, LINK_NODE);
            if (!array_push(queue, child)) return false;
        }
    }
    order_children(&node, lane);
    return array_push(&b->out->nodes, node);
}

/* Moves an array to the start of a cache line, since a vector that straddles two takes two loads. */
#define ALIGN_ITEMS(a) align_items(&(a).items, &(a).capacity, (a).count, sizeof *(a).items)

static bool align_items(void *pointer, size_t *capacity, size_t count, size_t item_size)
{
    void *items, *moved = allocate_aligned(count * item_size + 1);
    if (!moved) return false;
    memcpy(&items, pointer, sizeof items);
    if (count > 0) memcpy(moved, items, count * item_size);
    free(items);
    memcpy(pointer, &moved, sizeof moved);
    *capacity = count;
    return true;
}

static bool finish_level(level_builder *b, pool *threads)
{
    bvh t = {0};
    node_list queue = {0};
    bool ok =
        bvh_build_on(threads, b->leaves.items, b->leaves.count, &t) && array_push(&queue, t.nodes.items[0]);
    for (size_t i = 0; ok && i < queue.count; i++) ok = add_node(b, &t, &queue, queue.items[i]);
    array_free(&queue);
    bvh_free(&t);
    return ok && ALIGN_ITEMS(b->out->nodes) && ALIGN_ITEMS(b->out->packets);
}

typedef struct {
    ray_tree *tree;
    uint32_t *uses; /* of each mesh */
    size_t most_copies;
    bool copies_all;
} construction;

static status build_mesh(void *context, size_t index, int worker, error *err)
{
    (void)worker;
    const construction *c = context;
    level_builder b = {c->tree->scene, &c->tree->scene->meshes.items[index], &c->tree->meshes[index], {0}};
    box bounds = BOX_EMPTY;
    for (uint32_t t = 0; t < b.mesh->triangle_count; t++)
        for (int k = 0; k < 3; k++) {
            dvec3 p = corner_of(&b, 0, t, k);
            box point = box_from(p, p);
            box_include(&bounds, &point);
        }
    dvec3 low, high;
    box_place(&bounds, &AFFINE_IDENTITY, &low, &high);
    enclose(b.out, low, high);

    bool ok = c->copies_all || c->uses[index] == 1 ||
              (list_triangles(&b, 0) && finish_level(&b, &(pool){.threads = 1}));
    array_free(&b.leaves);
    return ok ? STATUS_OK : FAIL_MEMORY(err);
}

static void instance_bounds(const ray_tree *t, uint32_t instance, dvec3 *low, dvec3 *high)
{
    const scene_instance *placed = &t->scene->instances.items[instance];
    const ray_level *level = &t->meshes[placed->mesh];
    dvec3 reach = scale(level->half_size, 1 + ROUNDING);
    box about_centre = box_from(scale(reach, -1), reach);
    affine place = placed->world;
    place.origin = sub(affine_point(&place, level->centre), t->top.centre);
    box_place(&about_centre, &place, low, high);
}

static bool add_instance(ray_tree *t, level_builder *b, uint32_t instance)
{
    const scene_instance *placed = &t->scene->instances.items[instance];
    const affine *m = &placed->world;
    const ray_level *level = &t->meshes[placed->mesh];
    double volume = affine_determinant(m), size = maxd(maxd(length(m->x), length(m->y)), length(m->z));
    if (level->nodes.count == 0 || !(fabs(volume) > LEAST_VOLUME * size * size * size))
        return list_triangles(b, instance);

    dvec3 x = scale(cross(m->y, m->z), 1 / volume), y = scale(cross(m->z, m->x), 1 / volume),
          z = scale(cross(m->x, m->y), 1 / volume);
    affine inverse = {{x.x, y.x, z.x}, {x.y, y.y, z.y}, {x.z, y.z, z.z}, {0, 0, 0}};
    inverse.origin = sub(affine_vector(&inverse, sub(t->top.centre, m->origin)), level->centre);

    dvec3 low, high;
    instance_bounds(t, instance, &low, &high);
    bvh_item leaf = {
        .bounds = box_from(low, high), .index = (unsigned)t->instances.count, .kind = ITEM_INSTANCE};
    ray_instance inner = {inverse, level, instance, instance_kind(placed)};
    return array_push(&b->leaves, leaf) && array_push(&t->instances, inner);
}

/* By all that a hit on one tells of it. */
static int compare_placements(const scene_instance *a, const scene_instance *b)
{
    const uint32_t first[] = {a->mesh, a->casts_no_shadow, a->receives_no_light, a->detail, a->role.kind},
                   second[] = {b->mesh, b->casts_no_shadow, b->receives_no_light, b->detail, b->role.kind};
    for (size_t i = 0; i < COUNT_OF(first); i++)
        if (first[i] != second[i]) return first[i] < second[i] ? -1 : 1;
    return memcmp(&a->world, &b->world, sizeof a->world); /* NOLINT(bugprone-suspicious-memory-comparison) */
}

static int by_placement(const void *left, const void *right)
{
    const scene_instance *const *a = left, *const *b = right;
    int order = compare_placements(*a, *b);
    return order ? order : (*a > *b) - (*a < *b);
}

/* For each instance, whether an earlier one is the same mesh in the same place. Such a copy is left out, or
 * every ray would meet them all. NULL if memory runs out. */
static bool *find_duplicates(const scene *s)
{
    size_t count = s->instances.count;
    const scene_instance **sorted = allocate(const scene_instance *, count);
    bool *is_duplicate = sorted ? allocate(bool, count) : NULL;
    for (size_t i = 0; is_duplicate && i < count; i++) sorted[i] = &s->instances.items[i];
    if (is_duplicate) qsort(sorted, count, sizeof(const scene_instance *), by_placement);
    for (size_t i = 1; is_duplicate && i < count; i++)
        is_duplicate[sorted[i] - s->instances.items] = compare_placements(sorted[i - 1], sorted[i]) == 0;
    free(sorted);
    return is_duplicate;
}

static bool build_top(ray_tree *t, pool *threads)
{
    dvec3 least = {INFINITY, INFINITY, INFINITY}, most = scale(least, -1), low, high;
    for (uint32_t i = 0; i < t->scene->instances.count; i++) {
        instance_bounds(t, i, &low, &high);
        least = (dvec3){mind(least.x, low.x), mind(least.y, low.y), mind(least.z, low.z)};
        most = (dvec3){maxd(most.x, high.x), maxd(most.y, high.y), maxd(most.z, high.z)};
    }
    enclose(&t->top, least, most);
    t->clearance = 1.5 * SCENE_CONTACT + slack_of(&t->top);

    level_builder b = {t->scene, NULL, &t->top, {0}};
    bool *is_duplicate = find_duplicates(t->scene), ok = is_duplicate != NULL;
    for (uint32_t i = 0; ok && i < t->scene->instances.count; i++)
        ok = is_duplicate[i] || add_instance(t, &b, i);
    free(is_duplicate);

    ok = ok && finish_level(&b, threads);
    array_free(&b.leaves);
    return ok;
}

static status build(construction *c, pool *threads, error *err)
{
    const scene *s = c->tree->scene;
    if (!c->uses || !c->tree->meshes) return FAIL_MEMORY(err);
    size_t copies = 0;
    for (size_t i = 0; i < s->instances.count; i++)
        if (c->uses[s->instances.items[i].mesh]++) copies += scene_mesh_of(s, i)->triangle_count;
    c->copies_all = copies <= c->most_copies;
    for (size_t i = 0; i < s->meshes.count; i++)
        for (uint32_t k = 0; k < s->meshes.items[i].primitive_count; k++)
            c->tree->any_see_through |= s->meshes.items[i].primitives[k].see_through;
    TRY(pool_for(threads, s->meshes.count, build_mesh, c, err));
    return build_top(c->tree, threads) ? STATUS_OK : FAIL_MEMORY(err);
}

static void list_set_lanes(ray_tree *t)
{
    for (unsigned mask = 1; mask < COUNT_OF(t->set_lanes); mask++)
        t->set_lanes[mask] = t->set_lanes[mask & (mask - 1)] << 4 | (uint32_t)__builtin_ctz(mask);
}

status ray_tree_build(const scene *s, isa_path isa, pool *threads, ray_tree **out, error *err)
{
    return ray_tree_build_within(s, MOST_COPIES, isa, threads, out, err);
}

status ray_tree_build_within(const scene *s, size_t most_copies, isa_path isa, pool *threads, ray_tree **out,
                             error *err)
{
    ray_tree *t = *out = allocate(ray_tree, 1);
    if (!t) return FAIL_MEMORY(err);
    t->scene = s, t->mesh_count = s->meshes.count;
    t->search = ISA_CHOOSE(isa, ray_search), t->search_slab = ISA_CHOOSE(isa, slab_kernel);
    t->search_stream = ISA_CHOOSE(isa, stream_search), t->search_bundle = ISA_CHOOSE(isa, bundle_search);
    list_set_lanes(t);
    t->meshes = allocate(ray_level, s->meshes.count);
    construction c = {t, allocate(uint32_t, s->meshes.count), most_copies, false};
    status st = build(&c, threads, err);
    free(c.uses);
    if (st != STATUS_OK) ray_tree_free(t), *out = NULL;
    return st;
}

static void level_free(ray_level *level)
{
    array_free(&level->nodes);
    array_free(&level->packets);
}

void ray_tree_free(ray_tree *t)
{
    if (!t) return;
    for (size_t i = 0; t->meshes && i < t->mesh_count; i++) level_free(&t->meshes[i]);
    level_free(&t->top);
    array_free(&t->instances);
    free(t->meshes);
    free(t);
}
