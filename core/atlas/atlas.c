/* Runs the stages in turn: share, unfold, cut, trace, pack. docs/how-it-works.md describes them. */
#include "core/atlas/atlas.h"

#include "core/atlas/auto_size.h"
#include "core/atlas/cut_drafts.h"
#include "core/atlas/digits.h"

/* However high the caller's limit, counts of pages and chart triangles must stay within their types. */
#define MAX_TEXELS 1e11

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
    ARRAY(pack_item) items; /* instance after instance */
    page_list pages;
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
    return draft_trace(&b->set.drafts[ref.draft], ref.chart) ? STATUS_OK : FAIL_MEMORY(err);
}

static status block_task(void *context, size_t index, int worker, error *err)
{
    atlas_builder *b = context;
    return draft_has_blocks(&b->set.drafts[index])
               ? draft_pack_blocks(&b->set.drafts[index], &b->options, worker, err)
               : STATUS_OK;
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

static bool list_items(atlas_builder *b)
{
    for (size_t i = 0; i < b->scene->instances.count; i++) {
        if (b->set.sharing.plan_of[i] == NO_PLAN) continue;
        const draft *d = &b->set.drafts[b->set.sharing.plan_of[i]];
        size_t count = draft_has_blocks(d) ? d->blocks.count : d->set.charts.count;
        for (size_t k = 0; k < count; k++)
            if (!array_push(&b->items,
                            draft_has_blocks(d) ? (pack_item){.upright = &d->block_shapes[k]} : d->items[k]))
                return false;
    }
    return true;
}

/* Gives a lone instance a block for each page that its charts reach. `block_of` is scratch, one for each
 * page: all 0 before and after, and in between 1 + the page's block. */
static bool adopt_pages(const atlas_builder *b, draft *d, const pack_item *items, uint32_t *block_of,
                        atlas *out)
{
    size_t first_place = out->places.count;
    for (size_t c = 0; c < d->set.charts.count; c++) {
        uint32_t page = items[c].place.page;
        if (!block_of[page]) {
            if (!array_push(&d->blocks, b->pages.items[page]) ||
                !array_push(&out->places, (atlas_place){page, 0, 0}))
                return false;
            block_of[page] = d->blocks.count;
        }
        d->items[c] = items[c];
        d->items[c].place.page = block_of[page] - 1;
    }
    for (size_t i = first_place; i < out->places.count; i++) block_of[out->places.items[i].page] = 0;
    return true;
}

static bool write_instances(const atlas_builder *b, atlas *out)
{
    out->instances = allocate(atlas_instance, b->scene->instances.count);
    uint32_t *block_of = allocate(uint32_t, b->pages.count);
    bool ok = out->instances && block_of;
    const pack_item *item = b->items.items;
    for (size_t i = 0; ok && i < b->scene->instances.count; i++) {
        if (b->set.sharing.plan_of[i] == NO_PLAN) continue;
        draft *d = &b->set.drafts[b->set.sharing.plan_of[i]];
        out->instances[i] = (atlas_instance){b->set.sharing.plan_of[i], out->places.count};
        if (draft_has_blocks(d)) {
            for (size_t k = 0; ok && k < d->blocks.count; k++, item++)
                ok = array_push(&out->places, item->place);
        } else {
            ok = adopt_pages(b, d, item, block_of, out);
            item += d->set.charts.count;
        }
    }
    free(block_of);
    return ok;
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

static bool write_atlas(atlas_builder *b, atlas *out)
{
    out->walled = b->set.walled, b->set.walled = (walled_triangles){0};

    out->texel_size = b->options.texel_size, out->doublings = b->options.doublings;
    for (size_t i = 0; i < b->pages.count; i++)
        if (!array_push(&out->pages, b->pages.items[i])) return false;
    if (!write_instances(b, out)) return false;

    for (const draft *d = b->set.drafts; d < b->set.drafts + b->set.sharing.plans.count; d++) {
        if (!array_push(&out->layouts, (atlas_layout){0})) return false;
        atlas_layout *layout = &out->layouts.items[out->layouts.count - 1];
        if (!draft_finish(d, b->scene->meshes.items[d->plan->mesh].triangle_count, layout)) return false;
        for (size_t i = 0; i < d->blocks.count; i++)
            if (!array_push(&layout->blocks, d->blocks.items[i])) return false;
    }
    return add_empty_layouts(b->scene, out);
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

static status pack_all(atlas_builder *b, pool *threads, error *err)
{
    size_t count = b->set.sharing.plans.count, steps = 0;
    for (const draft *d = b->set.drafts; d < b->set.drafts + count; d++)
        if (draft_has_blocks(d)) steps += pack_steps(d->items, d->set.charts.count);
    progress_expect_part(b->options.progress, steps, 0.2);
    TRY(pool_for(threads, count, block_task, b, err));

    if (!list_items(b)) return FAIL_MEMORY(err);
    progress_expect_part(b->options.progress, pack_steps(b->items.items, b->items.count), 0.9);
    return pack_pages(b->items.items, b->items.count, &b->options, threads, &b->pages, err);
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
    TRY(pack_all(b, threads, err));
    return write_atlas(b, out) ? STATUS_OK : FAIL_MEMORY(err);
}

/* What stays the same from one attempt to the next. */
typedef struct {
    const scene *scene;
    atlas_options options;
    pool *threads;
    double area; /* square metres */
} request;

/* On STATUS_LIMIT, *texels is how many were found to be needed before it gave up, and there is no message. */
static status attempt(const request *r, texel_sizes sizes, atlas *out, double *texels, error *err)
{
    *texels = ldexp(r->area / sizes.finest / sizes.finest, -2 * sizes.doublings);
    if (sizes.doublings && !r->options.size_is_automatic && *texels <= r->options.max_texels)
        TRY(graded_texels_estimate(r->scene, &r->options, sizes, r->threads, texels, err));
    if (!(*texels <= r->options.max_texels)) return STATUS_LIMIT;

    atlas_builder b = {.scene = r->scene, .options = r->options};
    b.options.texel_size = sizes.finest, b.options.doublings = sizes.doublings;
    status st = run_stages(&b, r->threads, out, texels, err);
    draft_set_free(&b.set);
    array_free(&b.charts);
    array_free(&b.items);
    array_free(&b.pages);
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

static status build(const request *r, atlas *out, error *err)
{
    texel_sizes sizes = {r->options.texel_size, r->options.doublings};
    double texels = 0;
    status st = r->options.size_is_automatic ? attempt_automatic(r, &sizes, out, &texels, err)
                                             : attempt(r, sizes, out, &texels, err);
    return st == STATUS_LIMIT ? refuse(r, sizes.finest, texels, err) : st;
}

status atlas_build(const scene *s, const atlas_options *options, pool *threads, atlas *out, error *err)
{
    *out = (atlas){0};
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
    *a = (atlas){0};
}
