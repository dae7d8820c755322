/* The tree is walked from near to far, and a box that the map already hides is not opened. So a preview too
 * costs what a light sees, and not what the level holds. What is opened on the way depends on the tree, so
 * only what still shows on the finished map is listed, by number. */
#include "core/visibility/maps/preview.h"

#include "core/visibility/maps/shadow_map_kernel.h"

/* Pixels across a window: enough that one is a texel wide on a wall 4 m from a lamp, within limits. */
static double pixels_across(double texel_size) { return floor(clampd(8 / texel_size, 128, 1024)); }

void previewer_free(previewer *p)
{
    view_free(&p->view);
    array_free(&p->stack);
    array_free(&p->faces);
    array_free(&p->clusters);
    array_free(&p->lit.faces);
    polygon_list_free(&p->lit.polygons);
}

typedef struct {
    previewer *p;
    const detail_set *detail;
    const start_beam *beam;

    isa_path isa;
    shadow_map *shadow_map;
} walk;

static bool may_show(const walk *k, const projected_bounds *g)
{
    /* What is in contact with the nearest surface shows too, however the floats round. */
    float inverse_depth =
        (float)(inverse_depth_at(k->beam, maxd(g->nearest - 2 * SCENE_CONTACT, g->nearest / 2)) * 1.00001);
    return ISA_CHOOSE(k->isa, shadow_map_shows)(k->shadow_map, shadow_map_pixels_near(k->shadow_map, g->rect),
                                                inverse_depth);
}

static bool node_may_show(const walk *k, uint32_t number)
{
    const traversal_node *s = &k->p->view.nodes.items[number];
    affine turn = AFFINE_IDENTITY;
    turn.origin = k->beam->origin;
    turn = beam_placement(k->beam, &turn);
    box b = {{s->low[0], s->low[1], s->low[2]}, {s->high[0], s->high[1], s->high[2]}};
    projected_bounds g;
    return project_box(k->beam, &turn, &b, &g) && may_show(k, &g);
}

/* Stacks its children with the nearest on top, or draws it if it is a cluster. */
static bool visit_node(const walk *k, uint32_t number)
{
    view *v = &k->p->view;
    size_t listed = v->clusters.count;
    if (!view_open_node(v, number) || !array_reserve(&k->p->stack, BVH_WIDTH)) return false;
    projected_bounds g;
    if (v->clusters.count > listed) {
        placed_cluster p = v->clusters.items[--v->clusters.count];
        return !project_cluster(k->beam, v->geometry, p, &g) ||
               (array_push(&k->p->clusters, (drawn_item){p.instance, p.cluster, number}) &&
                shadow_map_draw_cluster(k->shadow_map, k->detail, p, &g, NULL, k->isa));
    }

    const traversal_node *nodes = v->nodes.items;
    uint32_t *stacked = k->p->stack.items + k->p->stack.count;
    for (uint32_t i = 0; i < nodes[number].child_count; i++) {
        uint32_t child = nodes[number].opened + i, at = i;
        for (; at > 0 && nodes[stacked[at - 1]].key < nodes[child].key; at--) stacked[at] = stacked[at - 1];
        stacked[at] = child;
    }
    k->p->stack.count += nodes[number].child_count;
    return true;
}

static bool visit_face(const walk *k, uint32_t number)
{
    view *v = &k->p->view;
    if (!view_open_face(v, number)) return false;
    const projected_face *o = &v->projections.items[v->nodes.items[number].opened];
    if (o->facing == FACING_EDGE) return true;
    if (o->blocks) depth_map_draw_polygon(&k->shadow_map->map, k->isa, o->corner, o->corner_count);
    return (o->facing != FACING_FRONT && !o->is_transmitter) ||
           array_push(&k->p->faces, (drawn_item){o->instance, o->face, number});
}

/* Each of the window's sides is a line in the face's coordinates too. */
static polygon part_in_window(const start_beam *beam, const projected_face *o)
{
    face_basis basis = {o->corner[0], sub(o->corner[1], o->corner[0]),
                        sub(o->corner[o->corner_count - 1], o->corner[0])};
    polygon p;
    p.count = o->corner_count;
    for (int i = 0; i < p.count; i++) p.corner[i] = face_coordinates(&basis, o->corner[i]);
    if (beam->parallel) basis.origin.z = 1, basis.to_x.z = basis.to_y.z = 0;
    for (int i = 0; i < beam->corner_count && p.count; i++) {
        dvec2 a = beam->corner[i], b = beam->corner[(i + 1) % beam->corner_count];
        dvec3 side = {a.y - b.y, b.x - a.x, cross2(a, b)};
        polygon_clip(&p, (dvec2){dot(side, basis.to_x), dot(side, basis.to_y)}, -dot(side, basis.origin));
    }
    if (!beam->parallel && beam->range < INFINITY && p.count)
        polygon_clip(&p, (dvec2){-basis.to_x.z, -basis.to_y.z},
                     basis.origin.z - BEAM_RANGE_MARGIN * beam->range);
    return p;
}

static bool list_face(const walk *k, uint32_t number)
{
    const view *v = &k->p->view;
    const projected_face *o = &v->projections.items[v->nodes.items[number].opened];
    k->p->lit.passed_transmitters |= o->is_transmitter;
    if (o->facing != FACING_FRONT) return true;
    polygon p = part_in_window(k->beam, o);
    if (p.count < 3) return true;

    polygon_list *out = &k->p->lit.polygons;
    if (!array_reserve(&out->corners, p.count)) return false;
    for (int i = 0; i < p.count; i++)
        out->corners.items[out->corners.count++] = (vec2){(float)p.corner[i].x, (float)p.corner[i].y};
    return array_push(&k->p->lit.faces, (lit_face){o->instance, o->face, (uint32_t)out->ends.count, 1}) &&
           array_push(&out->ends, (uint32_t)out->corners.count);
}

static int by_number(const void *left, const void *right)
{
    const drawn_item *a = left, *b = right;
    if (a->instance != b->instance) return a->instance < b->instance ? -1 : 1;
    return (a->number > b->number) - (a->number < b->number);
}

static void keep_shown(const walk *k, drawn_items *list)
{
    size_t kept = 0;
    for (size_t i = 0; i < list->count; i++)
        if (node_may_show(k, list->items[i].node)) list->items[kept++] = list->items[i];
    list->count = kept;
    if (kept) qsort(list->items, kept, sizeof(drawn_item), by_number);
}

static bool draw_all(const walk *k)
{
    previewer *p = k->p;
    bool ok = visit_node(k, 0);
    while (ok && p->stack.count) {
        uint32_t number = p->stack.items[--p->stack.count];
        if (!node_may_show(k, number)) continue;
        ok = p->view.nodes.items[number].is_face ? visit_face(k, number) : visit_node(k, number);
    }
    keep_shown(k, &p->faces);
    keep_shown(k, &p->clusters);
    for (size_t i = 0; ok && i < p->faces.count; i++) ok = list_face(k, p->faces.items[i].node);
    for (size_t i = 0; ok && i < p->clusters.count; i++)
        ok = array_push(&p->view.clusters,
                        (placed_cluster){p->clusters.items[i].instance, p->clusters.items[i].number});
    return ok;
}

bool preview_draw(previewer *p, const detail_set *d, const start_beam *beam, isa_path isa, shadow_map **out)
{
    shadow_map *m = *out = allocate(shadow_map, 1);
    if (!m) return false;
    m->is_whole = true;
    p->view.skips_detail = true, p->lit.passed_transmitters = false;
    p->stack.count = p->faces.count = p->clusters.count = p->lit.faces.count = 0;
    p->lit.polygons.corners.count = p->lit.polygons.ends.count = 0;

    box2 w = window_bounds(beam);
    bool ok = depth_map_begin(&m->map, beam, w,
                              (w.high.x - w.low.x) / pixels_across(d->patches->atlas->texel_size), 0) &&
              view_begin(&p->view, d->patches->geometry, beam) && draw_all(&(walk){p, d, beam, isa, m});
    p->lit.clusters = p->view.clusters.items, p->lit.cluster_count = p->view.clusters.count;
    array_free(&m->map.projected);
    return ok;
}
