/* A chart starts as the largest facet that is left, and takes in its neighbours breadth first. Each is
 * folded down about the edge that it shares. Where the surface is curved in two directions, points that the
 * chart already holds pull the facet out of shape, and it is refused once that is too much. So a cylinder
 * comes out whole and a sphere in caps. */
#include "core/atlas/chart.h"
#include "core/atlas/facet.h"

/* Cosines of the sharpest folds that a chart crosses. Light changes abruptly at a crease, and texels
 * that straddled a sharp one would blur it. */
#define MIN_CREASE_COSINE 0.85
#define MIN_SMOOTH_COSINE 0.3

/* A chart takes in no facet that would make it longer than this, in texels: sprawling ones pack badly. */
#define MAX_SPAN 512

/* A facet with more texels than this keeps one affine map, which lets it be shaded as one polygon. */
#define MAX_BENT_AREA 16

/* Curved surfaces are made of triangles and quads. Larger facets go down unstretched if they can. */
#define MAX_SETTLED_FACES 2

/* How often one chart tries one facet, from different edges. */
#define MAX_TRIES 3

/* Once the edges at which a chart has been refused are this many times the root of its area, it only fills
 * its notches. It would otherwise go on in tendrils, which are all seam. */
#define MAX_TORN 1.0

/* On a fine mesh, crowding is checked only each time the chart has advanced this many texels. */
#define CHECK_INTERVAL 1

typedef struct {
    double shortest, longest, least_area;
} stretch_limit;

static const stretch_limit USUAL_STRETCH = {1 / 1.25, 1.3, 1 / 1.25};
static const stretch_limit PLUG_STRETCH = {1 / 2.0, 2.0, 1 / 2.0}; /* for a hole of under a texel */

typedef struct {
    uint32_t chart; /* 1 + the last chart that placed the point */
    dvec2 uv;
} pin;

typedef struct {
    uint32_t owner;           /* 1 + its chart, or 0 */
    uint32_t tried_by, tries; /* 1 + the last chart that tried it, and how often */
    double advance;           /* beyond the last facet that was checked for crowding */
} facet_state;

/* p goes to to + x * (p - from).x + y * (p - from).y. */
typedef struct {
    dvec2 from, to, x, y;
} plane_map;

typedef struct {
    welded_mesh mesh;
    facet_set facets;
    facet_state *states;
    pin *pins;
    double reach, max_span;

    /* The chart in hand. */
    uint32_t stamp; /* 1 + its number */
    net net;
    box2 bounds;
    double area, torn;
    ARRAY(chart_edge) outline;
} unfolder;

static dvec2 map_point(const plane_map *m, dvec2 p)
{
    p = sub2(p, m->from);
    return add2(m->to, add2(scale2(m->x, p.x), scale2(m->y, p.y)));
}

/* The map that takes the vectors a and b to a2 and b2. */
static plane_map map_between(dvec2 from, dvec2 a, dvec2 b, dvec2 to, dvec2 a2, dvec2 b2)
{
    double per_area = 1 / cross2(a, b);
    return (plane_map){from, to, scale2(sub2(scale2(a2, b.y), scale2(b2, a.y)), per_area),
                       scale2(sub2(scale2(b2, a.x), scale2(a2, b.x)), per_area)};
}

static dvec2 left_of(dvec2 a) { return scale2((dvec2){-a.y, a.x}, 1 / length2(a)); }
static double distance2(dvec2 a, dvec2 b) { return length2(sub2(a, b)); }

/* The map that lays one edge on another, and keeps distances from it. */
static plane_map map_edge(dvec2 start, dvec2 end, dvec2 new_start, dvec2 new_end)
{
    dvec2 edge = sub2(end, start), new_edge = sub2(new_end, new_start);
    return map_between(start, edge, left_of(edge), new_start, new_edge, left_of(new_edge));
}

static bool stretch_within(const flat_face *before, const flat_face *after, const stretch_limit *limit)
{
    const dvec2 *p = before->uv, *q = after->uv;
    plane_map m =
        map_between(p[0], sub2(p[1], p[0]), sub2(p[2], p[0]), q[0], sub2(q[1], q[0]), sub2(q[2], q[0]));
    double area = cross2(m.x, m.y), squares = dot2(m.x, m.x) + dot2(m.y, m.y);
    if (!(area >= limit->least_area)) return false;
    /* Of the two singular values. */
    double sum = sqrt(squares + 2 * area), difference = sqrt(maxd(squares - 2 * area, 0));
    return sum + difference <= 2 * limit->longest && sum - difference >= 2 * limit->shortest;
}

static bool same_shading(const scene_mesh *mesh, uint32_t face, int corner, uint32_t other, int other_corner)
{
    if (!mesh->normals) return false;
    dvec3 a = widen(mesh->normals[mesh->triangles[face].vertex[corner]]);
    dvec3 b = widen(mesh->normals[mesh->triangles[other].vertex[other_corner]]);
    return dot(a, b) > 0.99;
}

static bool may_cross(const welded_mesh *mesh, uint32_t face, int edge)
{
    uint32_t other = mesh->faces[face].twin[edge] / 3;
    int other_edge = (int)(mesh->faces[face].twin[edge] % 3);
    double fold = dot(mesh->faces[face].normal, mesh->faces[other].normal);
    return fold >= MIN_CREASE_COSINE ||
           (fold >= MIN_SMOOTH_COSINE &&
            same_shading(mesh->source, face, edge, other, next_corner(other_edge)) &&
            same_shading(mesh->source, face, next_corner(edge), other, other_edge));
}

/* A facet on its way into the chart. */
typedef struct {
    const facet *facet;
    plane_map folded; /* about the shared edge */
    plane_map pulled; /* and then towards the furthest pin */
    double advance;
    bool in_notch; /* the chart holds more of it than the shared edge */
} joining;

/* Where the chart holds this corner's point, or NULL. A pin far from where the fold puts the corner is on the
 * other side of a seam, such as the one that opens a tube, and does not count. */
static const dvec2 *pin_of(const unfolder *u, const joining *j, const flat_face *f, int corner)
{
    const pin *p = &u->pins[u->mesh.faces[f->face].point[corner]];
    if (p->chart != u->stamp) return NULL;
    double range = u->reach + u->mesh.faces[f->face].longest_edge;
    return distance2(p->uv, map_point(&j->folded, f->uv[corner])) <= range ? &p->uv : NULL;
}

/* How far the facet reaches from a line segment in its plane. */
static double reach_from(const facet_set *set, const facet *p, dvec2 start, dvec2 run)
{
    double furthest = 0, per_square = 1 / dot2(run, run);
    for (const flat_face *f = set->faces + p->first; f < set->faces + p->first + p->count; f++) {
        for (int k = 0; k < 3; k++) {
            dvec2 offset = sub2(f->uv[k], start);
            offset = sub2(offset, scale2(run, clampd(dot2(offset, run) * per_square, 0, 1)));
            furthest = maxd(furthest, dot2(offset, offset));
        }
    }
    return sqrt(furthest);
}

/* Folds down the facet beyond one edge of a face in the net. */
static joining fold_down(const unfolder *u, const flat_face *from, int from_edge)
{
    const facet_set *set = &u->facets;
    uint32_t twin = u->mesh.faces[from->face].twin[from_edge];
    const flat_face *hinge = &set->faces[set->slot_of[twin / 3]];
    dvec2 origin = hinge->uv[twin % 3], edge = sub2(hinge->uv[next_corner((int)(twin % 3))], origin);
    dvec2 end = from->uv[next_corner(from_edge)], laid_edge = sub2(from->uv[from_edge], end);

    joining j = {.facet = &set->facets.items[set->facet_of[twin / 3]]};
    j.advance = u->states[set->facet_of[from->face]].advance + reach_from(set, j.facet, origin, edge);
    j.folded = j.pulled = map_edge(origin, add2(origin, edge), end, from->uv[from_edge]);
    double furthest = 1e-3 * dot2(edge, edge); /* a pin in line with the edge says nothing */
    for (const flat_face *f = set->faces + j.facet->first; f < set->faces + j.facet->first + j.facet->count;
         f++) {
        for (int k = 0; k < 3; k++) {
            dvec2 offset = sub2(f->uv[k], origin);
            const dvec2 *pinned = fabs(cross2(edge, offset)) > furthest ? pin_of(u, &j, f, k) : NULL;
            if (!pinned) continue;
            furthest = fabs(cross2(edge, offset));
            j.in_notch = true;
            j.pulled = map_between(origin, edge, offset, end, laid_edge, sub2(*pinned, end));
        }
    }
    return j;
}

/* Other edges of the chart may face the facet's apex too. Moving it to the mean of where they would each put
 * it shares the stretch among their faces, where otherwise the last would get it all. */
static void settle(const unfolder *u, joining *j, uint32_t twin)
{
    const welded_mesh *mesh = &u->mesh;
    const facet_set *set = &u->facets;
    const flat_face *hinge = &set->faces[set->slot_of[twin / 3]];
    int end = next_corner((int)(twin % 3)), apex = next_corner(end);
    uint32_t point = mesh->faces[hinge->face].point[apex];
    if (weld_valence(mesh, point) > WELD_MAX_VALENCE) return;

    dvec2 guess = map_point(&j->folded, hinge->uv[apex]), sum = {0, 0};
    double total = 0;
    for (uint32_t i = mesh->first_corner[point]; i < mesh->first_corner[point + 1]; i++) {
        uint32_t face = mesh->corners[i] / 3;
        int tip = (int)(mesh->corners[i] % 3), a = next_corner(tip), b = next_corner(a);
        const weld_face *w = &mesh->faces[face];
        const pin *from = &u->pins[w->point[a]], *to = &u->pins[w->point[b]];
        if (from->chart != u->stamp || to->chart != u->stamp) continue;

        const dvec2 *uv = set->faces[set->slot_of[face]].uv;
        plane_map m = map_edge(uv[a], uv[b], from->uv, to->uv);
        dvec2 offset = sub2(map_point(&m, uv[tip]), guess), base = sub2(uv[b], uv[a]);
        if (!(dot2(offset, offset) < 0.25 * w->longest_edge * w->longest_edge)) continue; /* across a seam */
        double weight = dot2(base, base) / w->area; /* a low face is the easiest to distort */
        sum = add2(sum, scale2(offset, weight));
        total += weight;
    }
    if (total == 0) return;
    dvec2 edge = sub2(hinge->uv[end], j->folded.from);
    j->pulled = map_between(j->folded.from, edge, sub2(hinge->uv[apex], j->folded.from), j->folded.to,
                            sub2(map_point(&j->folded, hinge->uv[end]), j->folded.to),
                            sub2(add2(guess, scale2(sum, 1 / total)), j->folded.to));
}

/* Where one of the facet's faces would go. False if it cannot go there. */
static bool fit_face(const unfolder *u, const joining *j, const flat_face *f, flat_face *out)
{
    int pinned_count = 0;
    out->face = f->face;
    for (int k = 0; k < 3; k++) {
        out->uv[k] = map_point(&j->pulled, f->uv[k]);
        const dvec2 *pinned = pin_of(u, j, f, k);
        if (!pinned) continue;
        if (j->facet->area > MAX_BENT_AREA && distance2(*pinned, out->uv[k]) > 1e-3) return false;
        out->uv[k] = *pinned;
        pinned_count++;
    }
    bool plug = pinned_count == 3 && j->facet->area < 1;
    return stretch_within(f, out, plug ? &PLUG_STRETCH : &USUAL_STRETCH) &&
           box2_longer_side(box2_union(u->bounds, box2_around(out->uv))) <= u->max_span &&
           !net_overlaps(&u->net, out) &&
           (j->advance < CHECK_INTERVAL || !net_crowds(&u->net, out, u->reach));
}

/* Makes the faces in the net from `first` on, which are one facet, part of the chart. */
static bool adopt(unfolder *u, size_t first, double advance)
{
    const face_tree *laid = &u->net.all;
    bool checked = advance >= CHECK_INTERVAL;
    u->states[u->facets.facet_of[laid->faces.items[first].face]] =
        (facet_state){.owner = u->stamp, .advance = checked ? 0 : advance};
    for (size_t i = first; i < laid->faces.count; i++) {
        const flat_face *f = &laid->faces.items[i];
        for (int k = 0; k < 3; k++) u->pins[u->mesh.faces[f->face].point[k]] = (pin){u->stamp, f->uv[k]};
        u->bounds = box2_union(u->bounds, box2_around(f->uv));
        u->area += u->mesh.faces[f->face].area;
        if (checked && !net_note_landmark(&u->net, f)) return false;
    }
    return true;
}

/* Takes in the facet beyond one edge of a face in the net, if all of it fits. */
static bool cross_edge(unfolder *u, const flat_face *from, int edge)
{
    uint32_t twin = u->mesh.faces[from->face].twin[edge];
    if (twin == WELD_NONE) return true;
    uint32_t number = u->facets.facet_of[twin / 3];
    const facet *p = &u->facets.facets.items[number];
    facet_state *state = &u->states[number];
    size_t before = u->net.all.faces.count;
    if (state->owner || p->hairline || before + p->count > NET_MAX_FACES ||
        !may_cross(&u->mesh, from->face, edge))
        return true;
    if (state->tried_by != u->stamp) *state = (facet_state){.tried_by = u->stamp};
    if (state->tries++ >= MAX_TRIES) return true;

    joining j = fold_down(u, from, edge);
    if (!j.in_notch && u->torn > MAX_TORN * sqrt(u->area)) return true;
    if (!j.in_notch && p->count <= MAX_SETTLED_FACES) settle(u, &j, twin);
    for (uint32_t i = 0; i < p->count; i++) {
        flat_face fitted;
        if (!fit_face(u, &j, &u->facets.faces[p->first + i], &fitted)) {
            net_keep_first(&u->net, before);
            u->torn += distance2(from->uv[edge], from->uv[next_corner(edge)]);
            return true;
        }
        if (!net_add(&u->net, &fitted)) return false;
    }
    return adopt(u, before, j.advance);
}

static bool grow_chart(unfolder *u, const facet *seed)
{
    u->stamp++;
    u->bounds = BOX2_EMPTY;
    u->area = u->torn = 0;
    net_clear(&u->net);
    for (uint32_t i = 0; i < seed->count; i++)
        if (!net_add(&u->net, &u->facets.faces[seed->first + i])) return false;
    if (!adopt(u, 0, INFINITY)) return false;

    for (size_t i = 0; i < u->net.all.faces.count && !seed->hairline; i++) {
        flat_face f = u->net.all.faces.items[i]; /* a copy, as the net grows */
        for (int k = 0; k < 3; k++)
            if (!cross_edge(u, &f, k)) return false;
    }
    return true;
}

static bool emit_chart(unfolder *u, chart_set *out)
{
    size_t first = out->triangles.count, count = u->net.all.faces.count;
    u->outline.count = 0;
    for (size_t i = 0; i < count; i++) {
        const flat_face *f = &u->net.all.faces.items[i];
        if (!array_push(&out->triangles, (uv_triangle){f->face, ATLAS_UNCUT, {f->uv[0], f->uv[1], f->uv[2]}}))
            return false;
        for (int k = 0; k < 3; k++) {
            uint32_t twin = u->mesh.faces[f->face].twin[k];
            if (twin != WELD_NONE && u->states[u->facets.facet_of[twin / 3]].owner == u->stamp) continue;
            if (!array_push(&u->outline, (chart_edge){f->uv[k], f->uv[next_corner(k)]})) return false;
        }
    }
    dvec2 size = chart_frame(out->triangles.items + first, count, u->outline.items, u->outline.count);
    return array_push(&out->charts, (chart){first, count, size});
}

bool charts_unfold(const scene_mesh *mesh, const affine *to_texels, const atlas_options *options,
                   pool *threads, int worker, chart_set *out)
{
    (void)threads;
    /* The span leaves room to turn the chart any way within a page. */
    unfolder u = {.reach = options->padding + 2 * CHECK_INTERVAL,
                  .max_span = mind(MAX_SPAN, 0.7 * options->page_size)};
    u.net.mesh = &u.mesh;
    bool ok = weld_mesh(mesh, to_texels, &u.mesh);
    progress_advance(options->progress, mesh->triangle_count, worker);
    ok = ok && facets_find(&u.mesh, &u.facets);
    progress_advance(options->progress, mesh->triangle_count, worker);
    u.states = allocate(facet_state, u.facets.facets.count);
    u.pins = allocate(pin, u.mesh.point_count);
    ok = ok && u.states && u.pins && array_reserve(&out->triangles, mesh->triangle_count);

    for (size_t i = 0; ok && i < u.facets.facets.count; i++) {
        if (u.states[i].owner) continue;
        ok = grow_chart(&u, &u.facets.facets.items[i]) && emit_chart(&u, out);
        progress_advance(options->progress, (UNFOLD_STEPS - 2) * u.net.all.faces.count, worker);
    }

    array_free(&u.outline);
    net_free(&u.net);
    free(u.pins);
    free(u.states);
    facets_free(&u.facets);
    weld_free(&u.mesh);
    return ok;
}
