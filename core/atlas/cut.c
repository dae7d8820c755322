/* Each triangle that has lines in it is triangulated anew, with no vertices but the lines' ends and
 * crossings. The parts then fall into regions, and each region becomes a chart that keeps its place on the
 * texel grid. */
#include "core/atlas/cut.h"

#include "core/atlas/edge_points.h"
#include "core/atlas/pack.h"
#include "core/atlas/regions.h"

#include <stdlib.h>

typedef struct {
    uint32_t place; /* a Morton code */
    uint32_t edge;  /* of the triangulation */
} sorted_part;

#define RUNS_PER_THREAD 4

/* The cutting of one set. */
typedef struct {
    const chart_set *whole;
    const cut_plan *plan;
    int limit, coarsest_mip;
    cut_lines lines; /* contacts and borders, by triangle */
    welded_mesh mesh;
    edge_points ends;
    size_t run_count;
    chart_set *runs; /* what becomes of each run of the charts */
} cutting;

/* Cuts one run. */
typedef struct {
    const cutting *job;
    chart_set *out;
    size_t next_line;
    zone_map zones;
    triangulation triangulation;
    ARRAY(uint32_t) vertices; /* two for each line of the triangle in hand */
    ARRAY(sorted_part) parts;
    ARRAY(cut_triangle) triangles; /* of the chart in hand */
} cutter;

/* Lines -------------------------------------------------------------------------------------------------- */

static bool copy_lines(const cut_lines *from, size_t *next, uint32_t triangle, cut_lines *to)
{
    for (; *next < from->count && from->items[*next].triangle == triangle; ++*next)
        if (!array_push(to, from->items[*next])) return false;
    return true;
}

/* Contacts go first, since a line that comes later may bend by the tolerance. */
static bool list_lines(cutting *c)
{
    zone_map zones = {0};
    cut_lines borders = {0};
    bool ok = true;
    for (uint32_t i = 0; ok && i < c->whole->charts.count; i++)
        ok = zone_map_set(&zones, &c->plan->cells, c->whole, i, c->limit) &&
             zone_borders(&zones, c->whole, &c->whole->charts.items[i], &borders);
    size_t next_contact = 0, next_border = 0;
    for (uint32_t t = 0; ok && t < c->whole->triangles.count; t++)
        ok = copy_lines(&c->plan->contacts, &next_contact, t, &c->lines) &&
             copy_lines(&borders, &next_border, t, &c->lines);
    array_free(&borders);
    box_tree_free(&zones.tree);
    return ok;
}

static bool find_ends(cutting *c, const scene_mesh *mesh)
{
    if (c->lines.count == 0) return true;
    if (!weld_points(mesh, &AFFINE_IDENTITY, &c->mesh)) return false;
    c->ends.mesh = &c->mesh;
    for (const cut_line *l = c->lines.items; l < c->lines.items + c->lines.count; l++) {
        const uv_triangle *t = &c->whole->triangles.items[l->triangle];
        if (!edge_points_note(&c->ends, t, l->from) || !edge_points_note(&c->ends, t, l->to)) return false;
    }
    edge_points_settle(&c->ends);
    return true;
}

/* Triangles ---------------------------------------------------------------------------------------------- */

static bool add_end(cutter *c, const uv_triangle *whole, dvec2 uv)
{
    uint32_t vertex;
    return triangulation_add_point(&c->triangulation, edge_points_place(&c->job->ends, whole, uv), &vertex) &&
           array_push(&c->vertices, vertex);
}

static bool triangulate(cutter *c, uint32_t number)
{
    const uv_triangle *whole = &c->job->whole->triangles.items[number];
    triangulation *t = &c->triangulation;
    if (!triangulation_begin(t, affine2_spanning(whole->uv), CUT_TOLERANCE) ||
        (c->job->ends.points.count && !edge_points_insert(&c->job->ends, whole->triangle, t)))
        return false;
    size_t first = c->next_line;
    for (c->vertices.count = 0; c->next_line < c->job->lines.count; c->next_line++) {
        const cut_line *l = &c->job->lines.items[c->next_line];
        if (l->triangle != number) break;
        if (!add_end(c, whole, l->from) || !add_end(c, whole, l->to)) return false;
    }
    for (size_t i = 0; i < c->vertices.count / 2; i++)
        if (!triangulation_add_line(t, c->vertices.items[2 * i], c->vertices.items[2 * i + 1],
                                    c->job->lines.items[first + i].is_wall))
            return false;
    return true;
}

static dvec2 centroid_of(const dvec2 uv[3]) { return scale2(add2(add2(uv[0], uv[1]), uv[2]), 1.0 / 3); }

/* The part that starts with an edge of the triangulation. */
static cut_triangle part_at(const triangulation *t, uint32_t edge, atlas_cut *within)
{
    cut_triangle out = {0};
    for (int k = 0; k < 3; k++, edge = t->edges.items[edge].next) {
        const triangulation_vertex *v = &t->vertices.items[t->edges.items[edge].from];
        out.part.uv[k] = v->uv, within->corner[k] = grid_point_share(v->at);
        out.walls |= t->edges.items[edge].is_wall << k;
    }
    return out;
}

static int by_place(const void *left, const void *right)
{
    const sorted_part *a = left, *b = right;
    if (a->place != b->place) return a->place < b->place ? -1 : 1;
    return (a->edge > b->edge) - (a->edge < b->edge);
}

static bool add_parts(cutter *c, const uv_triangle *whole)
{
    const triangulation *t = &c->triangulation;
    atlas_cut within;
    if (t->vertices.count == 3)
        return array_push(&c->triangles, (cut_triangle){*whole, .walls = part_at(t, 0, &within).walls});
    c->parts.count = 0;
    for (uint32_t edge = 0; edge < t->edges.count; edge++) {
        if (!triangulation_leads(t, edge)) continue;
        cut_triangle p = part_at(t, edge, &within);
        if (!array_push(&c->parts,
                        (sorted_part){morton_code(box2_around(whole->uv), centroid_of(p.part.uv)), edge}))
            return false;
    }
    if (c->parts.count) qsort(c->parts.items, c->parts.count, sizeof(sorted_part), by_place);
    for (size_t i = 0; i < c->parts.count; i++) {
        cut_triangle p = part_at(t, c->parts.items[i].edge, &within);
        p.part.triangle = whole->triangle, p.part.cut = (uint32_t)c->out->cuts.count;
        if (p.part.cut == ATLAS_UNCUT || !array_push(&c->out->cuts, within) || !array_push(&c->triangles, p))
            return false;
    }
    return true;
}

/* Charts ------------------------------------------------------------------------------------------------- */

static bool add_whole_chart(cutter *c, const chart *whole)
{
    if (!array_push(&c->out->charts, (chart){c->out->triangles.count, c->triangles.count, whole->size}))
        return false;
    for (size_t i = 0; i < c->triangles.count; i++)
        if (!array_push(&c->out->triangles, c->triangles.items[i].part)) return false;
    return true;
}

/* A corner that the tolerance has put just over a texel's side is moved back. */
static bool add_region(cutter *c, const cut_triangle *triangles, size_t count)
{
    double shrink = ldexp(1, -triangles->zone.level);
    box2 b = BOX2_EMPTY;
    for (size_t i = 0; i < count; i++) b = box2_union(b, box2_around(triangles[i].part.uv));
    b = box2_grown((box2){scale2(b.low, shrink), scale2(b.high, shrink)}, -8 * CUT_TOLERANCE);
    dvec2 origin = {floor(b.low.x), floor(b.low.y)};
    dvec2 size = {clampd(ceil(b.high.x) - origin.x, 1, c->job->limit),
                  clampd(ceil(b.high.y) - origin.y, 1, c->job->limit)};
    if (!array_push(&c->out->charts, (chart){c->out->triangles.count, count, size})) return false;
    for (size_t i = 0; i < count; i++) {
        uv_triangle t = triangles[i].part;
        for (int k = 0; k < 3; k++) {
            dvec2 at = sub2(scale2(t.uv[k], shrink), origin);
            t.uv[k] = (dvec2){clampd(at.x, 0, size.x), clampd(at.y, 0, size.y)};
        }
        if (!array_push(&c->out->triangles, t)) return false;
    }
    return true;
}

static int by_region(const void *left, const void *right)
{
    const cut_triangle *a = left, *b = right;
    if (a->region != b->region) return a->region < b->region ? -1 : 1;
    if (a->part.triangle != b->part.triangle) return a->part.triangle < b->part.triangle ? -1 : 1;
    return (a->part.cut > b->part.cut) - (a->part.cut < b->part.cut);
}

static bool add_regions(cutter *c)
{
    cut_triangle *all = c->triangles.items;
    size_t count = c->triangles.count;
    if (!regions_find(all, count, c->job->coarsest_mip)) return false;
    qsort(all, count, sizeof *all, by_region);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && all[end].region == all[first].region) end++;
        if (!add_region(c, all + first, end - first)) return false;
    }
    return true;
}

static bool cut_chart(cutter *c, uint32_t number)
{
    const chart *whole = &c->job->whole->charts.items[number];
    c->triangles.count = 0;
    for (size_t i = whole->first_triangle; i < whole->first_triangle + whole->triangle_count; i++)
        if (!triangulate(c, (uint32_t)i) || !add_parts(c, &c->job->whole->triangles.items[i])) return false;
    if (!zone_map_set(&c->zones, &c->job->plan->cells, c->job->whole, number, c->job->limit)) return false;
    bool is_divided = false;
    for (cut_triangle *t = c->triangles.items; t < c->triangles.items + c->triangles.count; t++) {
        t->zone = zone_at(&c->zones, centroid_of(t->part.uv));
        is_divided |= t->walls || !zones_are_one(t->zone, c->triangles.items->zone);
    }
    if (is_divided) return add_regions(c);
    bool is_as_it_was =
        c->triangles.items->zone.level == 0 && maxd(whole->size.x, whole->size.y) <= c->job->limit;
    return is_as_it_was ? add_whole_chart(c, whole) : add_region(c, c->triangles.items, c->triangles.count);
}

/* Runs --------------------------------------------------------------------------------------------------- */

/* A run has the charts that start in its share of the triangles. */
static status cut_run(void *context, size_t index, int worker, error *err)
{
    (void)worker;
    const cutting *job = context;
    const chart_set *whole = job->whole;
    cutter c = {job, .out = &job->runs[index]};
    bool ok = true;
    for (uint32_t i = 0; ok && i < whole->charts.count; i++) {
        size_t first = whole->charts.items[i].first_triangle;
        if (first * job->run_count / whole->triangles.count != index) continue;
        while (c.next_line < job->lines.count && job->lines.items[c.next_line].triangle < first)
            c.next_line++;
        ok = cut_chart(&c, i);
    }
    box_tree_free(&c.zones.tree);
    triangulation_free(&c.triangulation);
    array_free(&c.vertices);
    array_free(&c.parts);
    array_free(&c.triangles);
    return ok ? STATUS_OK : FAIL_MEMORY(err);
}

static bool append_run(chart_set *all, const chart_set *run)
{
    if (all->cuts.count + run->cuts.count > ATLAS_UNCUT || !array_reserve(&all->charts, run->charts.count) ||
        !array_reserve(&all->triangles, run->triangles.count) || !array_reserve(&all->cuts, run->cuts.count))
        return false;
    for (size_t i = 0; i < run->charts.count; i++) {
        chart *added = &all->charts.items[all->charts.count++];
        *added = run->charts.items[i], added->first_triangle += all->triangles.count;
    }
    for (size_t i = 0; i < run->triangles.count; i++) {
        uv_triangle *added = &all->triangles.items[all->triangles.count++];
        *added = run->triangles.items[i];
        if (added->cut != ATLAS_UNCUT) added->cut += (uint32_t)all->cuts.count;
    }
    for (size_t i = 0; i < run->cuts.count; i++) all->cuts.items[all->cuts.count++] = run->cuts.items[i];
    return true;
}

bool charts_cut(const chart_set *whole, const scene_mesh *mesh, const cut_plan *plan,
                const atlas_options *options, pool *threads, chart_set *out)
{
    size_t count = threads->threads > 1 ? RUNS_PER_THREAD * (size_t)threads->threads : 1;
    cutting c = {whole,
                 plan,
                 atlas_chart_limit(options),
                 options->coarsest_mip,
                 .run_count = count,
                 .runs = allocate(chart_set, count)};
    if (!c.runs) return false;
    error err;
    bool ok =
        list_lines(&c) && find_ends(&c, mesh) && pool_for(threads, count, cut_run, &c, &err) == STATUS_OK;
    *out = c.runs[0];
    for (size_t i = 1; i < count; i++) {
        ok = ok && append_run(out, &c.runs[i]);
        charts_free(&c.runs[i]);
    }
    free(c.runs);
    array_free(&c.lines);
    weld_free(&c.mesh);
    array_free(&c.ends.points);
    return ok;
}
