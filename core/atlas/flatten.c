/* In folding, facets go down rigidly, outward from the segment's centre, each at the mean of where its
 * neighbours would have it. That is exact on a cylinder, and on a ball keeps distances from the centre, as a
 * discrete exponential map does. Corners are then joined into vertices, at the means of their places.
 *
 * A hinge is closed if one of its ends already is, or if its two sides lie together. Any other stays open: it
 * is where two fronts have met on the far side of a tube. */
#include "core/atlas/flatten.h"

#include "core/atlas/relax.h"
#include "core/base/forest.h"

/* Texels: corners this close are at one place, but for rounding. Patches allow twice as much. */
#define SAME_PLACE 1e-3

/* The sides of a hinge lie together if they are within this share of their faces' thickness. */
#define TOGETHER 0.5

/* Folding gives up once the gaps and overlaps at closed hinges come to this share of the area, and this many
 * texels more. Relaxing seldom mends that much. */
#define MAX_TORN_SHARE 0.25
#define MAX_TORN_TEXELS 6

#define CLOSING_PASSES 4

/* In fitting an affine map, how much more a pinned vertex counts than another. */
#define PIN_WEIGHT 1e7

#define NOT_LAID UINT32_MAX

/* A facet that waits to go down, with its edge that faces one that has. */
typedef struct {
    double distance;
    uint32_t edge;
} queued_facet;

typedef struct {
    uint32_t edge[2]; /* of the chart */
} open_hinge;

typedef struct {
    const segmentation *all;
    segment whole;
    flat_chart *chart;
    uint32_t *first_face; /* for each member, in the chart; or NOT_LAID */
    uint32_t *sequence;   /* the members, as they went down */
    uint32_t laid_count;
    uint32_t *vertex_of; /* for each corner of the chart: at first a forest, and then a number */
    ARRAY(queued_facet) heap;
    ARRAY(open_hinge) open;
    dvec2 origin;
    double torn_area; /* roughly, that of the gaps and overlaps at closed hinges */
    double misfit;    /* the greatest squared distance between the two sides of a closed hinge */
} flattener;

static bool heap_push(flattener *d, queued_facet w)
{
    if (!array_push(&d->heap, w)) return false;
    queued_facet *heap = d->heap.items;
    size_t i = d->heap.count - 1;
    for (; i > 0 && heap[(i - 1) / 2].distance > w.distance; i = (i - 1) / 2) heap[i] = heap[(i - 1) / 2];
    heap[i] = w;
    return true;
}

static queued_facet heap_pop(flattener *d)
{
    queued_facet *heap = d->heap.items, top = heap[0], last = heap[--d->heap.count];
    size_t i = 0;
    for (size_t child = 1; child < d->heap.count; i = child, child = 2 * i + 1) {
        child += child + 1 < d->heap.count && heap[child + 1].distance < heap[child].distance;
        if (!(heap[child].distance < last.distance)) break;
        heap[i] = heap[child];
    }
    heap[i] = last;
    return top;
}

/* Folding down ------------------------------------------------------------------------------------------- */

/* The chart's number for an edge of the facet set, or NOT_LAID. */
static uint32_t laid_edge(const flattener *d, uint32_t edge)
{
    uint32_t member = segment_member_at(d->all, d->whole, edge), first = d->first_face[member];
    return first == NOT_LAID ? NOT_LAID
                             : 3 * first + edge - facet_first_edge(segment_facet(d->all, d->whole, member));
}

/* The best rigid motion that takes some edges to others: sums, weighted by their squared lengths. */
typedef struct {
    dvec2 turn, from, to;
    double weight;
} motion_fit;

static void fit_hinge(const flattener *d, uint32_t edge, uint32_t laid_twin, motion_fit *fit)
{
    const flat_face *own = d->all->facets.faces, *laid = d->chart->faces.items;
    dvec2 run = edge_run(own, edge), wanted = scale2(edge_run(laid, laid_twin), -1);
    double weight = dot2(run, run);
    fit->turn = add2(fit->turn, (dvec2){dot2(run, wanted), cross2(run, wanted)});
    fit->from = add2(fit->from, scale2(add2(corner_uv(own, edge), scale2(run, 0.5)), weight));
    fit->to = add2(fit->to, scale2(sub2(corner_uv(laid, laid_twin), scale2(wanted, 0.5)), weight));
    fit->weight += weight;
}

static void move_facet(const flattener *d, const facet *p, const motion_fit *fit, flat_face *out)
{
    dvec2 turn = scale2(fit->turn, 1 / length2(fit->turn));
    dvec2 from = scale2(fit->from, 1 / fit->weight), to = scale2(fit->to, 1 / fit->weight);
    for (uint32_t i = 0; i < p->count; i++) {
        for (int k = 0; k < 3; k++) {
            dvec2 at = sub2(d->all->facets.faces[p->first + i].uv[k], from);
            out[i].uv[k] = add2(to, (dvec2){turn.x * at.x - turn.y * at.y, turn.y * at.x + turn.x * at.y});
        }
    }
}

/* Squared. */
static double gap_at(const flattener *d, open_hinge h)
{
    const flat_face *laid = d->chart->faces.items;
    dvec2 a = sub2(corner_uv(laid, h.edge[0]), corner_uv(laid, edge_end(h.edge[1])));
    dvec2 b = sub2(corner_uv(laid, h.edge[1]), corner_uv(laid, edge_end(h.edge[0])));
    return maxd(dot2(a, a), dot2(b, b));
}

static bool ends_meet(const flattener *d, open_hinge h, int end)
{
    return forest_root(d->vertex_of, h.edge[end]) == forest_root(d->vertex_of, edge_end(h.edge[!end]));
}

static bool may_close(const flattener *d, open_hinge h)
{
    if (ends_meet(d, h, 0) || ends_meet(d, h, 1)) return true;
    const weld_face *faces = d->all->facets.mesh->faces;
    const flat_face *laid = d->chart->faces.items;
    double allowed = TOGETHER * mind(weld_thickness(&faces[laid[h.edge[0] / 3].face]),
                                     weld_thickness(&faces[laid[h.edge[1] / 3].face]));
    return gap_at(d, h) <= allowed * allowed;
}

static void close_hinge(flattener *d, open_hinge h)
{
    forest_join(d->vertex_of, h.edge[0], edge_end(h.edge[1]));
    forest_join(d->vertex_of, h.edge[1], edge_end(h.edge[0]));
    const flat_face *laid = d->chart->faces.items;
    dvec2 step = sub2(corner_uv(laid, edge_end(h.edge[1])), corner_uv(laid, h.edge[0]));
    dvec2 other = sub2(corner_uv(laid, h.edge[1]), corner_uv(laid, edge_end(h.edge[0])));
    d->misfit = maxd(d->misfit, gap_at(d, h));
    d->torn_area += fabs(cross2(add2(step, other), edge_run(laid, h.edge[0]))) / 2;
}

/* Adds a member to the chart, as it lies in its own plane. */
static flat_face *add_facet(flattener *d, uint32_t member)
{
    const facet_set *set = &d->all->facets;
    const facet *p = segment_facet(d->all, d->whole, member);
    uint32_t first = d->first_face[member] = (uint32_t)d->chart->faces.count;
    uint32_t shift = 3 * first - facet_first_edge(p);
    d->sequence[d->laid_count++] = member;
    for (uint32_t i = 0; i < p->count; i++)
        d->chart->faces.items[d->chart->faces.count++] = set->faces[p->first + i];
    for (uint32_t c = facet_first_edge(p); c < facet_end_edge(p); c++)
        d->vertex_of[c + shift] = set->leads[c] + shift;
    return d->chart->faces.items + first;
}

/* Lays the facet that has this edge against its neighbour there, and any others. */
static bool fold_down(flattener *d, uint32_t member, uint32_t edge)
{
    const uint32_t *hinges = d->all->facets.hinges;
    const facet *p = segment_facet(d->all, d->whole, member);
    flat_face *faces = add_facet(d, member);
    uint32_t first_edge = 3 * d->first_face[member], shift = first_edge - facet_first_edge(p);
    motion_fit fit = {0};
    fit_hinge(d, edge, laid_edge(d, hinges[edge]), &fit);
    move_facet(d, p, &fit, faces);
    close_hinge(d, (open_hinge){{edge + shift, laid_edge(d, hinges[edge])}});

    bool has_others = false;
    for (uint32_t e = facet_first_edge(p); e < facet_end_edge(p); e++) {
        if (e == edge || hinges[e] == WELD_NONE) continue;
        open_hinge h = {{e + shift, laid_edge(d, hinges[e])}};
        if (h.edge[1] >= first_edge) continue; /* its own, or NOT_LAID */
        if (may_close(d, h)) {
            close_hinge(d, h);
            fit_hinge(d, e, h.edge[1], &fit);
            has_others = true;
        } else if (!array_push(&d->open, h)) {
            return false;
        }
    }
    if (has_others) move_facet(d, p, &fit, faces);
    return true;
}

static bool queue_neighbours(flattener *d, uint32_t member)
{
    const uint32_t *hinges = d->all->facets.hinges;
    const facet *p = segment_facet(d->all, d->whole, member);
    const flat_face *laid = d->chart->faces.items;
    uint32_t shift = 3 * d->first_face[member] - facet_first_edge(p);
    for (uint32_t e = facet_first_edge(p); e < facet_end_edge(p); e++) {
        if (hinges[e] == WELD_NONE ||
            d->first_face[segment_member_at(d->all, d->whole, hinges[e])] != NOT_LAID)
            continue;
        dvec2 middle = add2(corner_uv(laid, e + shift), scale2(edge_run(laid, e + shift), 0.5));
        dvec2 offset = sub2(middle, d->origin);
        if (!heap_push(d, (queued_facet){dot2(offset, offset), hinges[e]})) return false;
    }
    return true;
}

static uint32_t central_member(const flattener *d)
{
    uint32_t best = 0;
    double least = INFINITY;
    for (uint32_t i = 0; i < d->whole.count; i++) {
        dvec3 offset = sub(segment_facet(d->all, d->whole, i)->centre, d->whole.centre);
        if (dot(offset, offset) < least) least = dot(offset, offset), best = i;
    }
    return best;
}

static bool is_hopeless(const flattener *d, flatten_method method)
{
    return method == FLATTEN_FOLD ? d->misfit > SAME_PLACE * SAME_PLACE
                                  : d->torn_area > MAX_TORN_SHARE * d->whole.area + MAX_TORN_TEXELS;
}

/* Leaves facets out if it gives up. */
static bool fold_all(flattener *d, flatten_method method)
{
    for (uint32_t i = 0; i < d->whole.count; i++) d->first_face[i] = NOT_LAID;
    uint32_t member = central_member(d);
    const dvec2 *seed = add_facet(d, member)->uv;
    d->origin = scale2(add2(seed[0], add2(seed[1], seed[2])), 1.0 / 3);
    if (!queue_neighbours(d, member)) return false;
    while (d->heap.count > 0 && !is_hopeless(d, method)) {
        uint32_t edge = heap_pop(d).edge;
        member = segment_member_at(d->all, d->whole, edge);
        if (d->first_face[member] == NOT_LAID && !(fold_down(d, member, edge) && queue_neighbours(d, member)))
            return false;
    }
    /* Closing one hinge lets the next one close, in either direction along the list. */
    for (int pass = 0; pass < CLOSING_PASSES; pass++) {
        for (size_t i = 0; i < d->open.count; i++) {
            open_hinge h = d->open.items[pass % 2 ? i : d->open.count - 1 - i];
            if (may_close(d, h)) close_hinge(d, h);
        }
    }
    return true;
}

/* Projects all facets, and closes all hinges. */
static void project_all(flattener *d, const projection *onto)
{
    const facet_set *set = &d->all->facets;
    for (uint32_t i = 0; i < d->whole.count; i++) {
        const facet *p = segment_facet(d->all, d->whole, i);
        flat_face *faces = add_facet(d, i);
        for (uint32_t k = 0; k < p->count; k++) project_face(onto, set->mesh, &faces[k]);
        for (uint32_t e = facet_first_edge(p); e < facet_end_edge(p); e++)
            if (set->hinges[e] != WELD_NONE && segment_member_at(d->all, d->whole, set->hinges[e]) < i)
                close_hinge(d, (open_hinge){{laid_edge(d, e), laid_edge(d, set->hinges[e])}});
    }
}

static bool list_outline(const flattener *d)
{
    const uint32_t *hinges = d->all->facets.hinges;
    uint32_t edge_count = 3 * d->whole.face_count;
    bool *is_open = allocate(bool, edge_count), ok = is_open != NULL;
    for (const open_hinge *h = d->open.items; ok && h < d->open.items + d->open.count; h++)
        is_open[h->edge[0]] = is_open[h->edge[1]] = !(ends_meet(d, *h, 0) && ends_meet(d, *h, 1));
    for (uint32_t i = 0, laid = 0; ok && i < d->whole.count; i++) {
        const facet *p = segment_facet(d->all, d->whole, d->sequence[i]);
        for (uint32_t e = facet_first_edge(p); ok && e < facet_end_edge(p); e++, laid++)
            if (hinges[e] == WELD_NONE || is_open[laid]) ok = array_push(&d->chart->outline, laid);
    }
    free(is_open);
    return ok;
}

/* Joining and relaxing ----------------------------------------------------------------------------------- */

/* A corner's parent in the forest comes before it, and so has its number already. */
static uint32_t number_vertices(const flattener *d)
{
    uint32_t count = 0, *vertex_of = d->vertex_of;
    for (uint32_t c = 0; c < 3 * d->whole.face_count; c++)
        vertex_of[c] = vertex_of[c] == c ? count++ : vertex_of[vertex_of[c]];
    return count;
}

static bool join_corners(const flattener *d, relax_mesh *m)
{
    uint32_t *corner_count = allocate(uint32_t, m->vertex_count);
    if (!corner_count) return false;
    for (uint32_t c = 0; c < 3 * m->face_count; c++) {
        m->uv[d->vertex_of[c]] = add2(m->uv[d->vertex_of[c]], corner_uv(d->chart->faces.items, c));
        corner_count[d->vertex_of[c]]++;
    }
    for (uint32_t v = 0; v < m->vertex_count; v++) m->uv[v] = scale2(m->uv[v], 1.0 / corner_count[v]);
    free(corner_count);
    return true;
}

/* Moves a facet's vertices to the affine map that suits them best, and pins them. False if those that were
 * pinned before do not allow one. */
static bool pin_facet(const flat_face *shapes, const uint32_t *vertex_of, uint32_t corner_count,
                      relax_mesh *m)
{
    dvec2 from = {0, 0}, to = {0, 0}, along_x = {0, 0}, along_y = {0, 0};
    double total = 0, xx = 0, xy = 0, yy = 0;
    for (uint32_t c = 0; c < corner_count; c++) {
        double weight = m->is_pinned[vertex_of[c]] ? PIN_WEIGHT : 1;
        from = add2(from, scale2(corner_uv(shapes, c), weight));
        to = add2(to, scale2(m->uv[vertex_of[c]], weight));
        total += weight;
    }
    from = scale2(from, 1 / total), to = scale2(to, 1 / total);
    for (uint32_t c = 0; c < corner_count; c++) {
        double weight = m->is_pinned[vertex_of[c]] ? PIN_WEIGHT : 1;
        dvec2 p = sub2(corner_uv(shapes, c), from), q = scale2(sub2(m->uv[vertex_of[c]], to), weight);
        xx += weight * p.x * p.x, xy += weight * p.x * p.y, yy += weight * p.y * p.y;
        along_x = add2(along_x, scale2(q, p.x)), along_y = add2(along_y, scale2(q, p.y));
    }
    double per_determinant = 1 / (xx * yy - xy * xy);
    dvec2 x = scale2(sub2(scale2(along_x, yy), scale2(along_y, xy)), per_determinant);
    dvec2 y = scale2(sub2(scale2(along_y, xx), scale2(along_x, xy)), per_determinant);
    for (uint32_t c = 0; c < corner_count; c++) {
        dvec2 p = sub2(corner_uv(shapes, c), from), at = add2(to, add2(scale2(x, p.x), scale2(y, p.y)));
        if (!m->is_pinned[vertex_of[c]]) m->uv[vertex_of[c]] = at;
        m->is_pinned[vertex_of[c]] = true;
        if (!(length2(sub2(m->uv[vertex_of[c]], at)) <= SAME_PLACE)) return false;
    }
    return true;
}

/* False if one of them cannot keep one affine map. */
static bool pin_rigid_facets(const flattener *d, relax_mesh *m)
{
    const uint32_t *vertex_of = d->vertex_of;
    for (uint32_t i = 0; i < d->whole.count; i++) {
        const facet *p = segment_facet(d->all, d->whole, d->sequence[i]);
        if (p->is_rigid && !pin_facet(d->all->facets.faces + p->first, vertex_of, 3 * p->count, m))
            return false;
        vertex_of += 3 * (size_t)p->count;
    }
    return true;
}

/* Pins hinder relaxing, so it is done without them first. */
static bool relax_with_pins(const flattener *d, relax_mesh *m, bool *within)
{
    bool has_rigid = false;
    for (uint32_t i = 0, face = 0; i < d->whole.count; i++) {
        const facet *p = segment_facet(d->all, d->whole, d->sequence[i]);
        has_rigid |= p->is_rigid;
        for (uint32_t k = 0; k < p->count; k++, face++)
            m->faces[face] =
                relax_face_of(d->vertex_of + 3 * (size_t)face, d->all->facets.faces[p->first + k].uv);
    }
    if (!relax(m, within)) return false;
    if (!*within || !has_rigid) return true;
    *within = false;
    return !pin_rigid_facets(d, m) || relax(m, within);
}

static bool relax_chart(const flattener *d, bool *within)
{
    uint32_t face_count = d->whole.face_count, vertex_count = number_vertices(d);
    relax_mesh m = {allocate(relax_face, face_count), allocate(dvec2, vertex_count),
                    allocate(bool, vertex_count), face_count, vertex_count};
    bool ok = m.faces && m.uv && m.is_pinned && join_corners(d, &m) && relax_with_pins(d, &m, within);
    for (uint32_t c = 0; ok && *within && c < 3 * face_count; c++)
        d->chart->faces.items[c / 3].uv[c % 3] = m.uv[d->vertex_of[c]];
    free(m.faces);
    free(m.uv);
    free(m.is_pinned);
    return ok;
}

/* The methods -------------------------------------------------------------------------------------------- */

/* Each facet as it lies in its own plane, or as `onto` projects it. */
static bool copy_facets(const segmentation *all, segment s, const projection *onto, flat_chart *out)
{
    const facet_set *set = &all->facets;
    out->faces.count = out->outline.count = 0;
    if (!array_reserve(&out->faces, s.face_count)) return false;
    for (uint32_t i = 0; i < s.count; i++) {
        const facet *p = segment_facet(all, s, i);
        uint32_t shift = 3 * (uint32_t)out->faces.count - facet_first_edge(p);
        for (uint32_t k = 0; k < p->count; k++) {
            flat_face *f = &out->faces.items[out->faces.count++];
            *f = set->faces[p->first + k];
            if (onto) project_face(onto, set->mesh, f);
        }
        for (uint32_t e = facet_first_edge(p); e < facet_end_edge(p); e++)
            if (set->hinges[e] == WELD_NONE && !array_push(&out->outline, e + shift)) return false;
    }
    return true;
}

bool flatten_facet(const segmentation *all, segment s, flat_chart *out)
{
    return copy_facets(all, s, NULL, out);
}

static bool lay_and_relax(flattener *d, normal_cone cone, flatten_method method, bool *fits)
{
    if (method == FLATTEN_PROJECT_RELAXING) {
        projection onto = projection_keeping_area(d->whole, cone);
        project_all(d, &onto);
    } else if (!fold_all(d, method)) {
        return false;
    }
    return d->laid_count < d->whole.count || (list_outline(d) && relax_chart(d, fits));
}

bool flatten_segment(const segmentation *all, segment s, normal_cone cone, flatten_method method,
                     flat_chart *out, bool *fits)
{
    if (method == FLATTEN_PROJECT) {
        projection onto;
        *fits = projection_within_stretch(s, cone, &onto);
        return !*fits || copy_facets(all, s, &onto, out);
    }
    flattener d = {.all = all,
                   .whole = s,
                   .chart = out,
                   .first_face = allocate(uint32_t, s.count),
                   .sequence = allocate(uint32_t, s.count),
                   .vertex_of = allocate(uint32_t, 3 * (size_t)s.face_count)};
    out->faces.count = out->outline.count = 0;
    *fits = false;
    bool ok = d.first_face && d.sequence && d.vertex_of && array_reserve(&out->faces, s.face_count) &&
              lay_and_relax(&d, cone, method, fits);
    free(d.first_face);
    free(d.sequence);
    free(d.vertex_of);
    array_free(&d.heap);
    array_free(&d.open);
    return ok;
}
