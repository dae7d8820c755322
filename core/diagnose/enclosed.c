/* Meshes that are dark because they are shut inside another.
 *
 * A dark mesh looks about itself. If no ray escapes, those that go up are followed to the wall that they
 * leave by: a floor often closes a solid from below. Two cases are taken to be meant. A room that is drawn
 * from within may be sealed and unlit, and a model may have small parts inside its body. */
#include "core/diagnose/darkness.h"
#include "core/io/gltf/hierarchy.h"

enum {
    POINTS = 32,
    LOOKS = 32,
    LAYERS = 12,      /* that a ray is followed through */
    MODEL_DEPTH = 32, /* of nodes, from a part up to its model */
};

#define SMALL_PART 0.15  /* metres: a screw or a tooth */
#define SMALL_SHARE 0.25 /* of the body's length, for such a part */
#define PART_SHARE 0.5   /* likewise, for one that the file's hierarchy puts in the same model */
#define NO_WALL UINT32_MAX

/* The tables are made when the first dark mesh needs them. */
typedef struct {
    darkness_search *search;
    scene_box *bounds;  /* for each instance */
    size_t front_count; /* the instances before the backs */
    placement *nodes;
    double *longest_below; /* for each node: the length of its largest instance, or its descendants' */
} enclosure_search;

/* The underside of what stands on a floor looks through it, and may be lit from there. */
static bool is_telling(const surface_point *p) { return length(p->face) > 0 && p->face.y > DOWNWARD; }

static bool is_dark(const darkness_search *h, uint32_t instance)
{
    const scene *s = h->inquiry->scene;
    sequence run = {0};
    int read = 0;
    for (int i = 0; i < POINTS; i++) {
        ray_hit on = point_of(s, instance, &run);
        surface_point p = place_of(s, &on);
        double lux;
        if (!is_telling(&p) || needs_no_light(material_at(s, instance, on.triangle)) ||
            !readout_at(h->baked, &on, &lux))
            continue;
        if (lux > h->dark) return false;
        read++;
    }
    return 4 * read > POINTS;
}

static bool sees_out(darkness_search *h, uint32_t instance)
{
    sequence run = {0}, ways = sequence_from(1);
    for (int i = 0; i < LOOKS; i++) {
        ray_hit on = point_of(h->inquiry->scene, instance, &run), hit;
        surface_point p = place_of(h->inquiry->scene, &on);
        if (is_telling(&p) && !search_along(h, p.position, p.face, direction_from(&ways, p.face), &hit))
            return true;
    }
    return false;
}

static status make_tables(enclosure_search *e, error *err)
{
    const inquiry *q = e->search->inquiry;
    size_t node_count = json_array_size(gltf_nodes(q->doc));
    e->bounds = allocate(scene_box, q->scene->instances.count);
    e->nodes = allocate(placement, node_count), e->longest_below = allocate(double, node_count);
    if (!e->bounds || !e->nodes || !e->longest_below) return FAIL_MEMORY(err);
    TRY(hierarchy_place(q->doc, e->nodes, err));
    for (size_t i = 0; i < q->scene->instances.count; i++) {
        e->bounds[i] = scene_instance_bounds(q->scene, i);
        e->front_count += !scene_mesh_of(q->scene, i)->is_back;
        uint32_t node = q->scene->instances.items[i].node;
        for (int up = 0; up < MODEL_DEPTH && node != GLTF_NONE; up++, node = e->nodes[node].parent)
            e->longest_below[node] = maxd(e->longest_below[node], scene_box_longest(&e->bounds[i]));
    }
    return STATUS_OK;
}

/* The instance itself, or the one that it is the back of. */
static uint32_t front_of(const enclosure_search *e, uint32_t instance)
{
    const scene_instance *all = e->search->inquiry->scene->instances.items;
    if (instance < e->front_count) return instance;
    const scene_instance *front =
        bsearch(&all[instance], all, e->front_count, sizeof *all, scene_instance_compare);
    return front ? (uint32_t)(front - all) : instance;
}

/* The instance whose wall a ray leaves by. It passes the mesh's own faces and whole solids. A back that has
 * been given light is reported as a front, and a small hollow solid has fronts inside. */
static uint32_t wall_along(const enclosure_search *e, uint32_t instance, dvec3 from, dvec3 direction)
{
    const inquiry *q = e->search->inquiry;
    const scene_instance *all = q->scene->instances.items;
    ray r = {from, direction, ray_clearance(q->rays), INFINITY};
    ray_hit hit;
    for (int i = 0, depth = 0; i < LAYERS && ray_cast(q->rays, &r, RAY_NOT_SOLID, &hit);
         i++, r.near = ray_beyond(q->rays, &hit)) {
        e->search->effort--;
        if (all[hit.instance].node == all[instance].node) continue;
        uint32_t met = front_of(e, hit.instance);
        const scene_box *around = &e->bounds[met];
        bool is_around = scene_box_holds(around, &e->bounds[instance], ray_clearance(q->rays));
        if (is_around) return !is_front(q, &hit) || !is_room_sized(around) ? met : NO_WALL;
        depth += hit.front && met == hit.instance ? 1 : -1;
        if (depth < 0) break;
    }
    return NO_WALL;
}

/* That which three quarters of the rays leave by, found by Boyer and Moore's vote. */
static uint32_t find_container(const enclosure_search *e, uint32_t instance)
{
    const scene *s = e->search->inquiry->scene;
    uint32_t walls[LOOKS], leader = NO_WALL;
    int lead = 0, misses = 0, votes = 0;
    sequence run = {0}, ways = sequence_from(1);
    for (int i = 0; i < LOOKS; i++) {
        ray_hit on = point_of(s, instance, &run);
        walls[i] = wall_along(e, instance, place_of(s, &on).position, upward_direction(&ways));
        if (walls[i] == NO_WALL && 4 * ++misses > LOOKS) return NO_WALL;
        if (lead == 0) leader = walls[i];
        lead += walls[i] == leader ? 1 : -1;
    }
    for (int i = 0; i < LOOKS; i++) votes += walls[i] == leader;
    return 4 * votes >= 3 * LOOKS ? leader : NO_WALL;
}

/* A body's model is the highest node above it that has nothing larger. */
static bool is_part_of(const enclosure_search *e, uint32_t part, uint32_t body)
{
    const scene_instance *all = e->search->inquiry->scene->instances.items;
    double size = scene_box_longest(&e->bounds[part]), body_size = scene_box_longest(&e->bounds[body]);
    if (size < SMALL_PART && size < SMALL_SHARE * body_size) return true;
    uint32_t model = all[body].node, node = all[part].node;
    for (int up = 0; up < MODEL_DEPTH && e->nodes[model].parent != GLTF_NONE &&
                     e->longest_below[e->nodes[model].parent] <= e->longest_below[model];
         up++)
        model = e->nodes[model].parent;
    for (int up = 0; up < MODEL_DEPTH && node != GLTF_NONE && node != model; up++)
        node = e->nodes[node].parent;
    return node == model && size < PART_SHARE * body_size;
}

static status explain_instance(enclosure_search *e, uint32_t instance, error *err)
{
    darkness_search *h = e->search;
    const inquiry *q = h->inquiry;
    const scene_instance *placed = &q->scene->instances.items[instance];
    /* What moves may come out, and a level of detail is where its finest is. */
    if (placed->role.kind != ROLE_STATIC || !is_to_be_examined(h, instance) || !is_dark(h, instance) ||
        sees_out(h, instance))
        return STATUS_OK;
    if (!e->bounds) TRY(make_tables(e, err));
    uint32_t container = find_container(e, instance);
    if (container == NO_WALL) return STATUS_OK;

    h->is_named[placed->node] = true;
    bool is_told = q->warnings->raised[WARNING_SKY_REACHES_NOTHING] && is_room_sized(&e->bounds[container]);
    if (is_told || is_part_of(e, instance, container)) return STATUS_OK;
    dvec3 centre = scene_box_centre(&e->bounds[instance]);
    return warnings_raise(q->warnings, WARNING_MESH_INSIDE_SOLID, placed->node, &centre, err,
                          "This mesh is dark, since it is shut inside %s. Move it out; or if that should let "
                          "light in, set its bake_cast_shadow to false, or its bake_role to hidden if it is "
                          "never drawn. If this mesh is never seen, set its bake_receive_light to false.",
                          label_of(q, container).text);
}

status explain_enclosed(darkness_search *h, error *err)
{
    enclosure_search e = {.search = h};
    status st = STATUS_OK;
    for (uint32_t i = 0; st == STATUS_OK && i < h->inquiry->scene->instances.count && h->effort > 0; i++)
        st = explain_instance(&e, i, err);
    free(e.bounds);
    free(e.nodes);
    free(e.longest_below);
    return st;
}
