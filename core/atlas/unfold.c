/* A mesh is welded, gathered into facets, and divided into segments at its creases. Each segment becomes one
 * chart if it can be laid flat within the limits on stretch, and clear of itself. If not, it is split and its
 * parts are tried, so a ball comes out in a few round charts.
 *
 * Segments are the pool's tasks, and those with too many faces are split first. How a mesh is divided depends
 * on nothing but the mesh. */
#include "core/atlas/chart.h"
#include "core/atlas/flatten.h"
#include "core/atlas/pack.h"

/* The most in a chart of several facets. */
#define MAX_FACES 65536

/* A task takes segments until it has this many faces. */
#define TASK_FACES 4096

/* Sprawling charts pack badly. One of several facets may be longer than this, in texels, only if it fills
 * this share of its bounding box. */
#define MAX_SPAN 512
#define COMPACT_SHARE 0.6

/* If all of a segment's normals are this close to one direction, as a cosine, projecting it is good enough;
 * or this close, it is a better start than folding. */
#define GENTLE_COSINE 0.85
#define STEEP_COSINE 0.4

typedef struct {
    size_t first_segment, end_segment;
    size_t next_triangle; /* of the set */
    size_t face_count;
    ARRAY(chart) charts;
} unfold_batch;

/* For one worker. */
typedef struct {
    flat_chart flat;
    net net;
    ARRAY(chart_edge) outline;
    segment_list pending;
} unfold_scratch;

typedef struct {
    const atlas_options *options;
    pool *threads;
    int worker; /* the caller */
    welded_mesh mesh;
    segmentation all;
    segment_list segments;
    segment_list large, *parts;  /* those that are being split, and the parts of each */
    ARRAY(unfold_batch) batches; /* largest first while they are laid, so that threads end together */
    unfold_scratch *scratch;
    chart_set *out;
} unfolder;

/* One task's view. */
typedef struct {
    unfolder *unfolder;
    unfold_batch *batch;
    unfold_scratch *scratch;
} chart_writer;

/* Laying a segment flat ---------------------------------------------------------------------------------- */

/* Writes the chart's triangles after those that are done. They count only once it is kept. */
static bool frame_chart(const chart_writer *w, const flat_chart *c, chart *out)
{
    unfold_scratch *s = w->scratch;
    uv_triangle *triangles = w->unfolder->out->triangles.items + w->batch->next_triangle;
    for (size_t i = 0; i < c->faces.count; i++) {
        const flat_face *f = &c->faces.items[i];
        triangles[i] = (uv_triangle){f->face, ATLAS_UNCUT, {f->uv[0], f->uv[1], f->uv[2]}};
    }
    s->outline.count = 0;
    for (const uint32_t *e = c->outline.items; e < c->outline.items + c->outline.count; e++)
        if (!array_push(&s->outline,
                        (chart_edge){corner_uv(c->faces.items, *e), corner_uv(c->faces.items, edge_end(*e))}))
            return false;
    *out = (chart){w->batch->next_triangle, c->faces.count,
                   chart_frame(triangles, c->faces.count, s->outline.items, s->outline.count)};
    return true;
}

static bool keep_chart(const chart_writer *w, chart framed)
{
    w->batch->next_triangle += framed.triangle_count;
    return array_push(&w->batch->charts, framed);
}

/* No face is flipped, so the chart can overlap or crowd itself only if the faces along its outline do. */
static bool test_outline(const chart_writer *w, const flat_chart *c, bool *is_clear)
{
    net *n = &w->scratch->net;
    double reach = atlas_island_gap(w->unfolder->options) + LANDMARK_SPACING;
    net_clear(n);
    *is_clear = true;
    for (size_t i = 0; *is_clear && i < c->outline.count; i++) {
        uint32_t face = c->outline.items[i] / 3;
        if (i > 0 && face == c->outline.items[i - 1] / 3) continue;
        const flat_face *f = &c->faces.items[face];
        bool is_new = net_lacks_landmark(n, f);
        *is_clear = !net_overlaps(n, f) && !(is_new && net_crowds(n, f, reach));
        if (!net_add(n, f) || (is_new && !net_note_landmark(n, f))) return false;
    }
    return true;
}

static bool sprawls(const atlas_options *options, dvec2 size, double area)
{
    double span = maxd(size.x, size.y);
    return span > atlas_chart_limit(options) || (span > MAX_SPAN && area < COMPACT_SHARE * size.x * size.y);
}

/* Keeps the segment as one chart, if the method lays it flat and nothing speaks against the result. */
static bool try_method(const chart_writer *w, segment s, normal_cone cone, flatten_method method, bool *kept)
{
    flat_chart *flat = &w->scratch->flat;
    chart framed;
    if (!flatten_segment(&w->unfolder->all, s, cone, method, flat, kept)) return false;
    if (*kept && !test_outline(w, flat, kept)) return false;
    if (!*kept) return true;
    if (!frame_chart(w, flat, &framed)) return false;
    *kept = !sprawls(w->unfolder->options, framed.size, s.area);
    return !*kept || keep_chart(w, framed);
}

/* The methods that are worth trying, from the one that stretches least. Returns their number. */
static int choose_methods(normal_cone cone, flatten_method methods[3])
{
    int count = 0;
    if (cone.least_cosine < STEEP_COSINE) {
        methods[count++] = FLATTEN_FOLD_RELAXING;
        return count;
    }
    if (cone.least_cosine < GENTLE_COSINE) {
        methods[count++] = FLATTEN_FOLD;
        methods[count++] = FLATTEN_PROJECT_RELAXING;
    }
    methods[count++] = FLATTEN_PROJECT;
    return count;
}

/* Writes the segment's chart, or else splits it and adds its parts to those that are pending. */
static bool lay_segment(const chart_writer *w, segment s)
{
    segmentation *all = &w->unfolder->all;
    if (s.count == 1) {
        chart framed;
        return flatten_facet(all, s, &w->scratch->flat) && frame_chart(w, &w->scratch->flat, &framed) &&
               keep_chart(w, framed);
    }
    normal_cone cone = segment_cone(all, s);
    flatten_method methods[3];
    bool kept = false;
    for (int i = 0, count = choose_methods(cone, methods); i < count && !kept; i++)
        if (!try_method(w, s, cone, methods[i], &kept)) return false;
    return kept || segment_split(all, s, &w->scratch->pending);
}

/* Tasks -------------------------------------------------------------------------------------------------- */

static status batch_task(void *context, size_t index, int worker, error *err)
{
    unfolder *u = context;
    chart_writer w = {u, &u->batches.items[index], &u->scratch[worker]};
    segment_list *pending = &w.scratch->pending;
    for (size_t i = w.batch->first_segment; i < w.batch->end_segment; i++) {
        if (!lay_segment(&w, u->segments.items[i])) return FAIL_MEMORY(err);
        while (pending->count > 0)
            if (!lay_segment(&w, pending->items[--pending->count])) return FAIL_MEMORY(err);
        progress_advance(u->options->progress, (UNFOLD_STEPS - 2) * (size_t)u->segments.items[i].face_count,
                         u->worker + worker);
    }
    return STATUS_OK;
}

static bool is_too_large(segment s) { return s.count > 1 && s.face_count > MAX_FACES; }

static status split_task(void *context, size_t index, int worker, error *err)
{
    (void)worker;
    unfolder *u = context;
    return segment_split(&u->all, u->large.items[index], &u->parts[index]) ? STATUS_OK : FAIL_MEMORY(err);
}

/* Moves the segments that are too large to a list of their own. */
static bool take_large(unfolder *u)
{
    size_t kept = 0;
    u->large.count = 0;
    for (size_t i = 0; i < u->segments.count; i++) {
        segment s = u->segments.items[i];
        if (!is_too_large(s))
            u->segments.items[kept++] = s;
        else if (!array_push(&u->large, s))
            return false;
    }
    u->segments.count = kept;
    return true;
}

static bool split_large(unfolder *u)
{
    error err;
    bool ok = take_large(u);
    while (ok && u->large.count > 0) {
        u->parts = allocate(segment_list, u->large.count);
        if (!u->parts) return false;
        ok = pool_for(u->threads, u->large.count, split_task, u, &err) == STATUS_OK;
        for (segment_list *parts = u->parts; parts < u->parts + u->large.count; parts++) {
            for (size_t i = 0; ok && i < parts->count; i++) ok = array_push(&u->segments, parts->items[i]);
            array_free(parts);
        }
        free(u->parts);
        ok = ok && take_large(u);
    }
    return ok;
}

/* Every face is in one chart, so each batch knows beforehand where its triangles go. */
static bool list_batches(unfolder *u)
{
    size_t faces = 0;
    for (size_t end = 0; end < u->segments.count;) {
        unfold_batch batch = {.first_segment = end, .next_triangle = faces};
        while (end < u->segments.count && faces < batch.next_triangle + TASK_FACES)
            faces += u->segments.items[end++].face_count;
        batch.end_segment = end, batch.face_count = faces - batch.next_triangle;
        if (!array_push(&u->batches, batch)) return false;
    }
    if (!array_reserve(&u->out->triangles, faces)) return false;
    u->out->triangles.count = faces;
    return true;
}

static int by_segment(const void *left, const void *right)
{
    const unfold_batch *a = left, *b = right;
    return (a->first_segment > b->first_segment) - (a->first_segment < b->first_segment);
}

static int largest_first(const void *left, const void *right)
{
    const unfold_batch *a = left, *b = right;
    return (a->face_count < b->face_count) - (a->face_count > b->face_count);
}

static bool lay_batches(unfolder *u)
{
    if (u->batches.count == 0) return true;
    error err;
    qsort(u->batches.items, u->batches.count, sizeof(unfold_batch), largest_first);
    status st = pool_for(u->threads, u->batches.count, batch_task, u, &err);
    qsort(u->batches.items, u->batches.count, sizeof(unfold_batch), by_segment);
    return st == STATUS_OK;
}

static bool lay_all(unfolder *u)
{
    u->scratch = allocate(unfold_scratch, u->threads->threads);
    if (!u->scratch) return false;
    for (unfold_scratch *s = u->scratch; s < u->scratch + u->threads->threads; s++) s->net.mesh = &u->mesh;

    bool ok = list_batches(u) && lay_batches(u);
    for (size_t b = 0; b < u->batches.count; b++) {
        unfold_batch *batch = &u->batches.items[b];
        for (size_t i = 0; ok && i < batch->charts.count; i++)
            ok = array_push(&u->out->charts, batch->charts.items[i]);
        array_free(&batch->charts);
    }
    for (unfold_scratch *s = u->scratch; s < u->scratch + u->threads->threads; s++) {
        flat_chart_free(&s->flat);
        net_free(&s->net);
        array_free(&s->outline);
        array_free(&s->pending);
    }
    free(u->scratch);
    return ok;
}

bool charts_unfold(const scene_mesh *mesh, const affine *to_texels, const atlas_options *options,
                   pool *threads, int worker, chart_set *out)
{
    pool alone = {.threads = 1};
    unfolder u = {.options = options, .threads = threads ? threads : &alone, .worker = worker, .out = out};
    bool ok = weld_mesh_snapping(mesh, to_texels, u.threads, &u.mesh);
    progress_advance(options->progress, mesh->triangle_count, worker);
    ok = ok && facets_find(&u.mesh, u.threads, &u.all.facets);
    progress_advance(options->progress, mesh->triangle_count, worker);
    ok = ok && segments_find(&u.all, &u.segments) && split_large(&u) && lay_all(&u);

    array_free(&u.batches);
    array_free(&u.large);
    array_free(&u.segments);
    segmentation_free(&u.all);
    weld_free(&u.mesh);
    return ok;
}
