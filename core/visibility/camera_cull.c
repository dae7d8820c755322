/* The camera's frustum is traced as a light's beam would be, so each doorway and window narrows it. A tree
 * holds a box around each place where it ends. Each light then sends a scout: its start beams, cut down to
 * where it would see those boxes if nothing were in the way. Most scouts end on the nearest wall.
 *
 * Both pass fine detail by, and take in the whole of each cluster that they meet. That is cheap, and errs on
 * the side of keeping a light. Boxes are measured from the eye, so that floats are precise. */
#include "core/visibility/camera_cull.h"

#include "core/accel/beam.h"
#include "core/visibility/maps/depth_map.h"

/* A bilinear read reaches 2.12 texels from its point, and some charts' texels are 1.3 times the usual. */
#define MARGIN_TEXELS 2.76

#define SCOUT_DEPTH 3    /* levels of the tree that narrow a scout */
#define SCOUT_SLACK 1e-3 /* of the window, around it */

typedef struct {
    tracer *tracer;
    start_beams beams;
    bvh_leaves reached;
} scout;

typedef struct {
    const beam_scene *geometry;
    dvec3 eye;
    bvh seen;
    scout *scouts; /* one for each worker */
    const scene *scene;
    const light_set *lights;
    bool *instance_is_unseen, *light_is_unseen;
} camera_search;

static void include(box *b, const camera_search *s, dvec3 point)
{
    vec3 p = narrow(sub(point, s->eye));
    box_include(b, &(box){{p.x, p.y, p.z}, {p.x, p.y, p.z}});
}

static box polygon_box(const camera_search *s, const lit_set *lit, const lit_face *f, uint32_t index)
{
    const face_set *set = &beam_mesh_of(s->geometry, f->instance)->faces;
    const affine *place = &s->geometry->scene->instances.items[f->instance].world;
    face_basis basis = face_basis_of(set, &set->faces.items[f->face]);
    box b = BOX_EMPTY;
    for (uint32_t k = polygon_list_start(&lit->polygons, index); k < lit->polygons.ends.items[index]; k++) {
        vec2 p = lit->polygons.corners.items[k];
        include(&b, s,
                affine_point(place, add(basis.origin, add(scale(basis.to_x, p.x), scale(basis.to_y, p.y)))));
    }
    return b;
}

static box end_box(const camera_search *s, const start_beam *beam, const beam_end *end)
{
    affine to_world = {beam->axis[0], beam->axis[1], beam->axis[2], beam->origin};
    box b = BOX_EMPTY;
    for (int k = 0; k < end->count; k++) {
        dvec3 p = {end->x[k], end->y[k], 1};
        double inverse_depth = dot(end->inverse_depth, p);
        p = beam->parallel ? (dvec3){p.x, p.y, -inverse_depth} : scale(p, 1 / maxd(inverse_depth, 1e-9));
        include(&b, s, affine_point(&to_world, p));
    }
    return b;
}

static box cluster_box(const camera_search *s, placed_cluster p)
{
    dvec3 low, high;
    box_place(&beam_mesh_of(s->geometry, p.instance)->clusters.clusters.items[p.cluster].bounds,
              &s->geometry->scene->instances.items[p.instance].world, &low, &high);
    box b = BOX_EMPTY;
    include(&b, s, low), include(&b, s, high);
    return b;
}

/* Lists boxes around the fronts and the fine detail that a beam reaches, and perhaps the backs. */
static bool send(const camera_search *s, scout *with, const start_beam *beam, bool backs)
{
    const lit_set *lit = tracer_trace_past_detail(with->tracer, s->geometry, beam);
    bvh_leaves *out = &with->reached;
    out->count = 0;
    if (!lit || !array_reserve(out, lit->polygons.ends.count + lit->ends.count + lit->cluster_count))
        return false;
    bvh_item leaf = {.kind = ITEM_FACE};
    for (const lit_face *f = lit->faces.items; f != lit->faces.items + lit->faces.count; f++)
        for (uint32_t i = 0; i < f->polygon_count; i++)
            leaf.bounds = polygon_box(s, lit, f, f->first_polygon + i), out->items[out->count++] = leaf;
    for (size_t i = 0; backs && i < lit->ends.count; i++)
        leaf.bounds = end_box(s, beam, &lit->ends.items[i]), out->items[out->count++] = leaf;
    for (size_t i = 0; i < lit->cluster_count; i++)
        leaf.bounds = cluster_box(s, lit->clusters[i]), out->items[out->count++] = leaf;
    return true;
}

static void set_window(start_beam *beam, dvec2 low, dvec2 high)
{
    beam->corner_count = 4;
    beam->corner[0] = low, beam->corner[1] = (dvec2){high.x, low.y};
    beam->corner[2] = high, beam->corner[3] = (dvec2){low.x, high.y};
}

static bool look(camera_search *s, const camera *c, double margin)
{
    double coarsest = 1;
    for (size_t i = 0; i < s->scene->instances.count; i++)
        coarsest = mind(coarsest, s->scene->instances.items[i].texel_scale);
    margin /= coarsest;
    start_beam frustum = {.origin = c->eye,
                          .axis = {c->axis[0], c->axis[1], c->axis[2]},
                          .range = INFINITY,
                          .extent = maxd(1, maxd(c->half.x, c->half.y))};
    set_window(&frustum, scale2(c->half, -1), c->half);
    if (!send(s, s->scouts, &frustum, true)) return false;
    bvh_leaves *seen = &s->scouts->reached;
    for (size_t i = 0; i < seen->count; i++)
        for (int k = 0; k < 3; k++) {
            seen->items[i].bounds.low[k] -= (float)margin;
            seen->items[i].bounds.high[k] += (float)margin;
        }
    return bvh_build(seen->items, seen->count, &s->seen);
}

/* Whether a box comes within `distance` of any that is seen, along every axis. */
static bool is_near(const bvh *t, uint32_t node, const box *b, float distance)
{
    const bvh_item *first = t->items.items + t->nodes.items[node].first;
    for (const bvh_item *item = first; item < first + t->nodes.items[node].count; item++) {
        bool near = true;
        for (int k = 0; k < 3; k++)
            near &=
                item->bounds.low[k] <= b->high[k] + distance && b->low[k] <= item->bounds.high[k] + distance;
        if (near && (item->kind != ITEM_NODE || is_near(t, item->index, b, distance))) return true;
    }
    return false;
}

typedef struct {
    affine from_eye; /* to the beam's axes */
    const start_beam *beam;
    box2 whole, wanted;
} aim;

/* Widens what is wanted of the window to hold the boxes under a node. */
static void widen_aim(aim *a, const bvh *t, uint32_t node, int depth)
{
    const bvh_item *first = t->items.items + t->nodes.items[node].first;
    for (const bvh_item *item = first; item < first + t->nodes.items[node].count; item++) {
        dvec3 low, high;
        box_place(&item->bounds, &a->from_eye, &low, &high);
        if (high.z <= 0 || low.z > a->beam->range) continue;
        double near = a->beam->parallel ? 1 : maxd(low.z, 1e-9), far = a->beam->parallel ? 1 : high.z;
        box2 r = {{maxd(mind(low.x / near, low.x / far), a->whole.low.x),
                   maxd(mind(low.y / near, low.y / far), a->whole.low.y)},
                  {mind(maxd(high.x / near, high.x / far), a->whole.high.x),
                   mind(maxd(high.y / near, high.y / far), a->whole.high.y)}};
        if (r.low.x > r.high.x || r.low.y > r.high.y) continue;
        if (item->kind == ITEM_NODE && depth > 1)
            widen_aim(a, t, item->index, depth - 1);
        else
            a->wanted = box2_union(a->wanted, r);
    }
}

/* False if nothing that is seen lies in the beam. */
static bool narrow_beam(const camera_search *s, start_beam *beam)
{
    affine from_eye = AFFINE_IDENTITY;
    from_eye.origin = s->eye;
    aim a = {beam_placement(beam, &from_eye), beam, window_bounds(beam), BOX2_EMPTY};
    widen_aim(&a, &s->seen, 0, SCOUT_DEPTH);
    dvec2 slack = {SCOUT_SLACK * beam->extent, SCOUT_SLACK * beam->extent};
    set_window(beam, sub2(a.wanted.low, slack), add2(a.wanted.high, slack));
    return a.wanted.low.x <= a.wanted.high.x;
}

static status scout_light(void *context, size_t index, int worker, error *err)
{
    camera_search *s = context;
    scout *with = &s->scouts[worker];
    const light_source *light = &s->lights->items[index];
    light_bounds bounds = light_bound(light);
    bool *unseen = &s->light_is_unseen[index];

    /* What a light's centre does not see, its rim may. So only its range rules out one with a size, or
     * one that casts no shadow. */
    box centre = BOX_EMPTY;
    include(&centre, s, bounds.centre);
    bool goes_by_range = bounds.radius > 0 || light->casts_no_shadow;
    *unseen = !goes_by_range || !is_near(&s->seen, 0, &centre, (float)bounds.range);
    if (goes_by_range) return STATUS_OK;

    with->beams.count = 0;
    if (!light_start_beams(light, &s->geometry->top.bounds, &with->beams)) return FAIL_MEMORY(err);
    for (size_t i = 0; *unseen && i < with->beams.count; i++) {
        if (!narrow_beam(s, &with->beams.items[i])) continue;
        if (!send(s, with, &with->beams.items[i], false)) return FAIL_MEMORY(err);
        for (size_t k = 0; *unseen && k < with->reached.count; k++)
            *unseen = !is_near(&s->seen, 0, &with->reached.items[k].bounds, 0);
    }
    return STATUS_OK;
}

static status mark_instance(void *context, size_t index, int worker, error *err)
{
    (void)worker, (void)err;
    camera_search *s = context;
    const scene_instance *placed = &s->scene->instances.items[index];
    const scene_mesh *mesh = &s->scene->meshes.items[placed->mesh];
    box bounds = BOX_EMPTY;
    for (uint32_t i = 0; i < mesh->vertex_count; i++)
        include(&bounds, s, affine_point(&placed->world, widen(mesh->positions[i])));
    s->instance_is_unseen[index] = !is_near(&s->seen, 0, &bounds, 0);
    return STATUS_OK;
}

status camera_cull(const beam_scene *w, const light_set *lights, const camera *c, double texel_size,
                   isa_path isa, pool *threads, bool *instance_is_unseen, bool *light_is_unseen, error *err)
{
    camera_search s = {w,        c->eye, {.bounds = BOX_EMPTY}, allocate(scout, threads->threads),
                       w->scene, lights, instance_is_unseen,    light_is_unseen};
    bool ok = s.scouts != NULL;
    for (int i = 0; ok && i < threads->threads; i++) ok = (s.scouts[i].tracer = tracer_create(isa)) != NULL;
    status st = ok && look(&s, c, MARGIN_TEXELS * texel_size) ? STATUS_OK : FAIL_MEMORY(err);
    if (st == STATUS_OK) st = pool_for(threads, lights->count, scout_light, &s, err);
    if (st == STATUS_OK) st = pool_for(threads, w->scene->instances.count, mark_instance, &s, err);

    for (int i = 0; s.scouts && i < threads->threads; i++) {
        tracer_free(s.scouts[i].tracer);
        array_free(&s.scouts[i].beams);
        array_free(&s.scouts[i].reached);
    }
    free(s.scouts);
    bvh_free(&s.seen);
    return st;
}
