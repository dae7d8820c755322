/* Runs the stages in turn: share, unfold, cut, trace, pack. docs/how-it-works.md describes them. */
#include "core/atlas/atlas.h"

#include "core/atlas/auto_size.h"
#include "core/atlas/digits.h"
#include "core/atlas/node_fit.h"

#include "core/atlas/parcel.h"
#include <string.h>

/* However high the caller's limit, counts of pages and chart triangles must stay within their types. */
#define MAX_TEXELS 1e11

/* Of the coarsest mip, along a side. The smallest chart takes two. */
#define LEAST_PAGE_SQUARES 2

/* How many ever larger texel sizes are tried for the advice that goes with a refusal. */
#define ADVICE_ATTEMPTS 12

typedef struct {
    uint32_t draft, chart;
} chart_ref;

/* One attempt, at one texel size. */
typedef struct {
    const scene *scene;
    atlas_options options;

    draft_set set;

    ARRAY(chart_ref) charts;
    double *overflow; /* as in a parcel_job */
} atlas_builder;

static bool wants_pool(const atlas_builder *b, size_t index)
{
    return mesh_wants_pool(&b->scene->meshes.items[b->set.drafts[index].plan->mesh]);
}

static status unfold_task(void *context, size_t index, int worker, error *err)
{
    atlas_builder *b = context;
    if (wants_pool(b, index)) return STATUS_OK;
    return draft_unfold(&b->set.drafts[index], b->scene, &b->options, NULL, worker) ? STATUS_OK
                                                                                    : FAIL_MEMORY(err);
}

static status trace_task(void *context, size_t index, int worker, error *err)
{
    atlas_builder *b = context;
    chart_ref ref = b->charts.items[index];
    progress_advance(b->options.progress, 1, worker);
    return draft_trace(&b->set.drafts[ref.draft], ref.chart, b->options.coarsest_mip) ? STATUS_OK
                                                                                      : FAIL_MEMORY(err);
}

static status cut_all(atlas_builder *b, pool *threads, error *err)
{
    draft_set whole = b->set;
    status st = drafts_cut(b->scene, &whole, &b->options, threads, &b->set, err);
    draft_set_free(&whole);
    return st;
}

static bool list_charts(atlas_builder *b)
{
    for (uint32_t d = 0; d < b->set.sharing.plans.count; d++) {
        if (!draft_begin_tracing(&b->set.drafts[d])) return false;
        for (uint32_t c = 0; c < b->set.drafts[d].set.charts.count; c++)
            if (!array_push(&b->charts, (chart_ref){d, c})) return false;
    }
    return true;
}

/* Instances that receive no light share an empty layout for each of their meshes. */
static bool add_empty_layouts(const scene *s, atlas *out)
{
    uint32_t *layout_of = allocate(uint32_t, s->meshes.count); /* one more than its index */
    bool ok = layout_of != NULL;
    for (size_t i = 0; ok && i < s->instances.count; i++) {
        uint32_t mesh = s->instances.items[i].mesh;
        if (!s->instances.items[i].receives_no_light) continue;
        if (!layout_of[mesh]) {
            uint32_t *first_piece = allocate(uint32_t, (size_t)s->meshes.items[mesh].triangle_count + 1);
            ok = first_piece &&
                 array_push(&out->layouts, (atlas_layout){.mesh = mesh, .first_piece = first_piece});
            if (!ok) free(first_piece);
            layout_of[mesh] = (uint32_t)out->layouts.count;
        }
        out->instances[i].layout = layout_of[mesh] - 1;
    }
    free(layout_of);
    return ok;
}

static status share(atlas_builder *b, error *err)
{
    if (!sharing_decide(b->scene, &b->set.sharing)) return FAIL_MEMORY(err);
    if (b->set.sharing.plans.count == 0 && b->scene->instances.count > 0)
        return FAIL(err, STATUS_BAD_SCENE,
                    "bake_receive_light is off for every object, so there is nothing to light");
    b->set.drafts = allocate(draft, b->set.sharing.plans.count);
    return b->set.drafts ? STATUS_OK : FAIL_MEMORY(err);
}

static status unfold_all(atlas_builder *b, pool *threads, error *err)
{
    size_t count = b->set.sharing.plans.count, triangles = 0;
    for (size_t i = 0; i < count; i++) {
        b->set.drafts[i].plan = &b->set.sharing.plans.items[i];
        triangles += b->scene->meshes.items[b->set.drafts[i].plan->mesh].triangle_count;
    }
    progress_expect_part(b->options.progress, UNFOLD_STEPS * triangles, 0.4);
    for (size_t i = 0; i < count; i++)
        if (wants_pool(b, i) && !draft_unfold(&b->set.drafts[i], b->scene, &b->options, threads, 0))
            return FAIL_MEMORY(err);
    return pool_for(threads, count, unfold_task, b, err);
}

static status pack_all(atlas_builder *b, pool *threads, atlas *out, error *err)
{
    const atlas_options *o = &b->options;
    *out = (atlas){o->texel_size, o->doublings, o->coarsest_mip, .is_per_node = o->is_per_node};
    out->walled = b->set.walled, b->set.walled = (walled_triangles){0};
    TRY(parcels_pack(&(parcel_job){b->scene, &b->set, o, b->overflow}, threads, out, err));
    return !out->instances || add_empty_layouts(b->scene, out) ? STATUS_OK : FAIL_MEMORY(err);
}

/* Each stage's progress is a share of what is left, so that a later attempt still has some to report. */
static status run_stages(atlas_builder *b, pool *threads, atlas *out, double *texels, error *err)
{
    TRY(share(b, err));
    TRY(unfold_all(b, threads, err));

    /* Until here the work has not depended on the number of texels. */
    *texels = 0;
    for (size_t i = 0; i < b->set.sharing.plans.count; i++)
        *texels += draft_texels(&b->set.drafts[i], b->options.padding);
    if (b->options.doublings == 0 && !(*texels <= b->options.max_texels)) return STATUS_LIMIT;

    TRY(cut_all(b, threads, err));
    if (!list_charts(b)) return FAIL_MEMORY(err);
    progress_expect_part(b->options.progress, b->charts.count, 0.2);
    TRY(pool_for(threads, b->charts.count, trace_task, b, err));
    return pack_all(b, threads, out, err);
}

/* What stays the same from one attempt to the next. */
typedef struct {
    const scene *scene;
    atlas_options options;
    pool *threads;
    double area;      /* square metres */
    double *overflow; /* as in a parcel_job */
} request;

/* On STATUS_LIMIT, *texels is the last estimate of how many are needed, for the caller's message. */
static status attempt(const request *r, texel_sizes sizes, atlas *out, double *texels, error *err)
{
    *texels = ldexp(r->area / sizes.finest / sizes.finest, -2 * sizes.doublings);
    if (sizes.doublings && !r->options.size_is_automatic && *texels <= r->options.max_texels)
        TRY(graded_texels_estimate(r->scene, &r->options, sizes, r->threads, texels, err));
    if (!(*texels <= r->options.max_texels)) return STATUS_LIMIT;

    atlas_builder b = {.scene = r->scene, .options = r->options, .overflow = r->overflow};
    b.options.texel_size = sizes.finest, b.options.doublings = sizes.doublings;
    status st = run_stages(&b, r->threads, out, texels, err);
    draft_set_free(&b.set);
    array_free(&b.charts);
    if (st != STATUS_OK) atlas_free(out);
    return st;
}

/* Says why `texel_size` is refused, and names a size at which the atlas has really been built. */
static status refuse(const request *r, double texel_size, double texels, error *err)
{
    double limit = r->options.max_texels, size = texel_size;
    for (int i = 1; i <= ADVICE_ATTEMPTS; i++) {
        size *= (1 + 0.25 * i) * sqrt(maxd(texels / limit, 1));
        if (!(size < 1e30)) break;
        size = round_digits(size, 10, ceil);

        atlas trial = {0};
        status st = attempt(r, (texel_sizes){size, 0}, &trial, &texels, err);
        atlas_free(&trial);
        if (st == STATUS_OK)
            return FAIL(err, STATUS_LIMIT,
                        "a texel size of %g needs more than the limit of %.0f texels (--max-texels); a texel "
                        "size of %g would fit",
                        texel_size, limit, size);
        if (st != STATUS_LIMIT) return st;
    }
    return FAIL(err, STATUS_LIMIT,
                "the scene needs more than the limit of %.0f texels (--max-texels), even with larger ones; "
                "use less padding, or fewer or smaller objects",
                limit);
}

/* Graded sizes rest on an estimate, so they may need several attempts. */
static status attempt_automatic(const request *r, texel_sizes *sizes, atlas *out, double *texels, error *err)
{
    TRY(auto_size_choose(r->scene, &r->options, r->threads, sizes, err));
    for (bool is_last = false;; atlas_free(out)) {
        status st = attempt(r, *sizes, out, texels, err);
        if (st == STATUS_LIMIT && sizes->doublings) {
            sizes->finest *= 2, sizes->doublings--;
            continue;
        }
        if (st != STATUS_OK || is_last || out->pages.count == 1) return st;
        is_last = sizes->doublings == 0;
        if (!auto_size_revise(out, r->scene->instances.count, r->options.page_size, sizes)) return st;
    }
}

static bool is_one_rectangle_each(const atlas *a)
{
    for (size_t i = 0; i < a->layouts.count; i++)
        if (a->layouts.items[i].blocks.count > 1) return false;
    return true;
}

/* Makes each node one block, and tries again with coarser texels for those that do not fit. */
static status attempt_in_blocks(request r, node_fit *fit, texel_sizes sizes, atlas *out, double *texels,
                                error *err)
{
    if (sizes.doublings == 0) node_fit_by_area(fit, &r.options, sizes.finest);
    r.scene = &fit->scene, r.overflow = fit->overflow;
    for (;;) {
        r.area = scene_area(r.scene);
        TRY(attempt(&r, sizes, out, texels, err));
        if (out->instances) return STATUS_OK;
        atlas_free(out);
        TRY(node_fit_by_overflow(fit, &r.options, err));
    }
}

/* Loose charts pack closer than blocks, so an atlas that has each node in one page already stays as it is. */
static status keep_nodes_whole(const request *r, texel_sizes sizes, atlas *out, double *texels, error *err)
{
    if (out->instances && is_one_rectangle_each(out)) return STATUS_OK;
    atlas_free(out);
    node_fit fit;
    status st = node_fit_create(r->scene, &fit) ? attempt_in_blocks(*r, &fit, sizes, out, texels, err)
                                                : FAIL_MEMORY(err);
    node_fit_free(&fit);
    return st;
}

static status build(const request *r, atlas *out, error *err)
{
    texel_sizes sizes = {r->options.texel_size, r->options.doublings};
    double texels = 0;
    double page = (double)r->options.page_size * r->options.page_size;
    status st = STATUS_OK;
    if (r->options.size_is_automatic)
        st = attempt_automatic(r, &sizes, out, &texels, err);
    else if (!r->options.is_per_node || sizes.doublings || r->area <= page * sizes.finest * sizes.finest)
        st = attempt(r, sizes, out, &texels, err);
    if (st == STATUS_OK && r->options.is_per_node) st = keep_nodes_whole(r, sizes, out, &texels, err);
    return st == STATUS_LIMIT ? refuse(r, sizes.finest, texels, err) : st;
}

status atlas_build(const scene *s, const atlas_options *options, pool *threads, atlas *out, error *err)
{
    *out = (atlas){0};
    if (options->page_size < LEAST_PAGE_SQUARES * mip_side(options->coarsest_mip))
        return FAIL(err, STATUS_USAGE, "with mip_levels %d, page_size must be at least %d",
                    options->coarsest_mip + 1, LEAST_PAGE_SQUARES * mip_side(options->coarsest_mip));
    request r = {.scene = s, .options = *options, .threads = threads, .area = scene_area(s)};
    progress unheard = {0};
    if (!options->progress) r.options.progress = &unheard;
    r.options.max_texels = mind(options->max_texels, MAX_TEXELS);
    r.options.size_is_automatic = options->texel_size == 0;

    return build(&r, out, err);
}

bool atlas_layout_index(atlas_layout *layout)
{
    box_tree_keep_first(&layout->cut_tree, 0);
    for (size_t i = 0; i < layout->cuts.count; i++)
        if (!box_tree_add(&layout->cut_tree, box2_around(layout->cuts.items[i].corner))) return false;
    return true;
}

void atlas_layout_free(atlas_layout *layout)
{
    box_tree_free(&layout->cut_tree);

    free(layout->first_piece);
    array_free(&layout->pieces);
    array_free(&layout->cuts);
    array_free(&layout->blocks);
}

void atlas_free(atlas *a)
{
    for (size_t i = 0; i < a->layouts.count; i++) atlas_layout_free(&a->layouts.items[i]);
    array_free(&a->pages);
    array_free(&a->layouts);
    array_free(&a->places);
    array_free(&a->walled);

    free(a->instances);
    memset(a, 0, sizeof *a);
}
