#include "core/atlas/parcel.h"

/* An instance that receives light. */
typedef struct {
    uint64_t owner; /* the same for those that are packed together */
    uint32_t instance, draft;
} member;

/* The members of one owner. */
typedef struct {
    const member *members;
    uint32_t count, parcel;
} parcel_use;

typedef struct {
    const member *members; /* of its first use. Those of the others have the same drafts */
    uint32_t count, use_count;
    uint32_t first_layout;  /* it has one for each member */
    ARRAY(pack_item) items; /* for each chart, draft after draft: its place in a block */
    bool is_loose;          /* it brings its charts to the pages */
    page_list blocks;
    footprint *block_shapes; /* unless it is loose */
} parcel;

typedef struct {
    const parcel_job *job;
    ARRAY(member) members;
    ARRAY(parcel_use) uses; /* in the order of their members */
    ARRAY(parcel) parcels;
    uint32_t layout_count;
    ARRAY(pack_item) items; /* use after use */
    page_list pages;
} parceller;

static const draft *draft_of(const parceller *b, const member *m) { return &b->job->set->drafts[m->draft]; }

/* Parcels ------------------------------------------------------------------------------------------------ */

static int by_owner(const void *left, const void *right)
{
    const member *a = left, *b = right;
    if (a->owner != b->owner) return a->owner < b->owner ? -1 : 1;
    return (a->instance > b->instance) - (a->instance < b->instance);
}

static int by_members(const void *left, const void *right)
{
    const parcel_use *a = left, *b = right;
    return (a->members > b->members) - (a->members < b->members);
}

static int compare_drafts(const parcel_use *a, const parcel_use *b)
{
    for (uint32_t i = 0; i < a->count && i < b->count; i++)
        if (a->members[i].draft != b->members[i].draft)
            return a->members[i].draft < b->members[i].draft ? -1 : 1;
    return (a->count > b->count) - (a->count < b->count);
}

static int by_drafts(const void *left, const void *right)
{
    int order = compare_drafts(left, right);
    return order ? order : by_members(left, right);
}

/* Each of a node's GPU instances is an owner. */
static bool list_uses(parceller *b)
{
    const scene *s = b->job->scene;
    for (uint32_t i = 0; i < s->instances.count; i++) {
        const scene_instance *placed = &s->instances.items[i];
        member m = {b->job->options->is_per_node ? (uint64_t)placed->node << 32 | placed->copy : i, i,
                    b->job->set->sharing.plan_of[i]};
        if (m.draft != NO_PLAN && !array_push(&b->members, m)) return false;
    }
    member *all = b->members.items;
    if (b->members.count) qsort(all, b->members.count, sizeof *all, by_owner);
    for (size_t first = 0, end = 0; first < b->members.count; first = end) {
        while (end < b->members.count && all[end].owner == all[first].owner) end++;
        if (!array_push(&b->uses, (parcel_use){all + first, .count = (uint32_t)(end - first)})) return false;
    }
    return true;
}

static bool list_parcels(parceller *b)
{
    parcel_use *uses = b->uses.items;
    if (b->uses.count == 0) return true;
    qsort(uses, b->uses.count, sizeof *uses, by_drafts);
    for (parcel_use *u = uses; u < uses + b->uses.count; u++) {
        if (u == uses || compare_drafts(u - 1, u) != 0) {
            if (!array_push(&b->parcels, (parcel){u->members, u->count, .first_layout = b->layout_count}))
                return false;
            b->layout_count += u->count;
        }
        u->parcel = (uint32_t)b->parcels.count - 1;
        b->parcels.items[u->parcel].use_count++;
    }
    qsort(uses, b->uses.count, sizeof *uses, by_members);
    return true;
}

static bool list_charts(const parceller *b, parcel *k)
{
    bool only_keeps = k->count == 1 && draft_of(b, k->members)->given.kept;
    k->is_loose = k->use_count == 1 && !only_keeps && !b->job->overflow;
    for (const member *m = k->members; m < k->members + k->count; m++) {
        const draft *d = draft_of(b, m);
        if (!array_reserve(&k->items, d->set.charts.count)) return false;
        for (size_t c = 0; c < d->set.charts.count; c++) k->items.items[k->items.count++] = draft_item(d, c);
    }
    return true;
}

/* Packing ------------------------------------------------------------------------------------------------ */

static status block_task(void *context, size_t index, int worker, error *err)
{
    const parceller *b = context;
    parcel *k = &b->parcels.items[index];
    if (k->is_loose) return STATUS_OK;
    return pack_blocks(k->items.items, k->items.count, b->job->options, b->job->overflow != NULL, worker,
                       &k->blocks, &k->block_shapes, err);
}

static status make_blocks(parceller *b, pool *threads, error *err)
{
    size_t steps = 0;
    for (parcel *k = b->parcels.items; k < b->parcels.items + b->parcels.count; k++) {
        if (!list_charts(b, k)) return FAIL_MEMORY(err);
        if (!k->is_loose) steps += pack_steps(k->items.items, k->items.count);
    }
    progress_expect_part(b->job->options->progress, steps, 0.2);
    return pool_for(threads, b->parcels.count, block_task, b, err);
}

/* False if there is none. */
static bool note_overflow(const parceller *b)
{
    bool has_any = false;
    for (const parcel_use *u = b->uses.items; u < b->uses.items + b->uses.count; u++) {
        const page_list *blocks = &b->parcels.items[u->parcel].blocks;
        if (blocks->count == 1) continue;
        double *most = &b->job->overflow[b->job->scene->instances.items[u->members->instance].node];
        *most = maxd(*most, atlas_texels(blocks->items, blocks->count));
        has_any = true;
    }
    return has_any;
}

static bool list_items(parceller *b)
{
    for (const parcel_use *u = b->uses.items; u < b->uses.items + b->uses.count; u++) {
        const parcel *k = &b->parcels.items[u->parcel];
        for (size_t i = 0; i < (k->is_loose ? k->items.count : k->blocks.count); i++)
            if (!array_push(&b->items,
                            k->is_loose ? k->items.items[i] : (pack_item){.upright = &k->block_shapes[i]}))
                return false;
    }
    return true;
}

/* Writing ------------------------------------------------------------------------------------------------ */

/* Gives a loose parcel a block for each page that its charts reach. `block_of` is scratch, one for each page:
 * all 0 before and after, and in between 1 + the page's block. */
static bool adopt_pages(parcel *k, const pack_item *items, uint32_t *block_of, atlas *out)
{
    size_t first_place = out->places.count;
    for (size_t c = 0; c < k->items.count; c++) {
        uint32_t page = items[c].place.page;
        if (!block_of[page]) {
            if (!array_push(&k->blocks, out->pages.items[page]) ||
                !array_push(&out->places, (atlas_place){page, 0, 0}))
                return false;
            block_of[page] = k->blocks.count;
        }
        k->items.items[c] = items[c];
        k->items.items[c].place.page = block_of[page] - 1;
    }
    for (size_t i = first_place; i < out->places.count; i++) block_of[out->places.items[i].page] = 0;
    return true;
}

static bool write_instances(const parceller *b, atlas *out)
{
    out->instances = allocate(atlas_instance, b->job->scene->instances.count);
    uint32_t *block_of = allocate(uint32_t, b->pages.count);
    bool ok = out->instances && block_of;
    const pack_item *item = b->items.items;
    for (const parcel_use *u = b->uses.items; ok && u < b->uses.items + b->uses.count; u++) {
        parcel *k = &b->parcels.items[u->parcel];
        for (uint32_t i = 0; i < u->count; i++)
            out->instances[u->members[i].instance] = (atlas_instance){k->first_layout + i, out->places.count};
        if (k->is_loose) {
            ok = adopt_pages(k, item, block_of, out);
            item += k->items.count;
        } else {
            for (size_t i = 0; ok && i < k->blocks.count; i++, item++)
                ok = array_push(&out->places, item->place);
        }
    }
    free(block_of);
    return ok;
}

static bool write_layouts(const parceller *b, const parcel *k, atlas *out)
{
    const pack_item *items = k->items.items;
    for (const member *m = k->members; m < k->members + k->count; m++) {
        const draft *d = draft_of(b, m);
        if (!array_push(&out->layouts, (atlas_layout){0})) return false;
        atlas_layout *layout = &out->layouts.items[out->layouts.count - 1];
        if (!draft_finish(d, items, b->job->scene->meshes.items[d->plan->mesh].triangle_count, layout))
            return false;
        layout->given.shares_block = d->given.kept && k->count > 1;
        for (size_t i = 0; i < k->blocks.count; i++)
            if (!array_push(&layout->blocks, k->blocks.items[i])) return false;
        items += d->set.charts.count;
    }
    return true;
}

static bool write_atlas(const parceller *b, atlas *out)
{
    bool ok = true;
    for (size_t i = 0; ok && i < b->pages.count; i++) ok = array_push(&out->pages, b->pages.items[i]);
    ok = ok && write_instances(b, out);
    for (size_t i = 0; ok && i < b->parcels.count; i++) ok = write_layouts(b, &b->parcels.items[i], out);
    return ok;
}

static status pack_all(parceller *b, pool *threads, atlas *out, error *err)
{
    if (!list_uses(b) || !list_parcels(b)) return FAIL_MEMORY(err);
    TRY(make_blocks(b, threads, err));
    if (b->job->overflow && note_overflow(b)) return STATUS_OK;

    if (!list_items(b)) return FAIL_MEMORY(err);
    progress_expect_part(b->job->options->progress, pack_steps(b->items.items, b->items.count), 0.9);
    TRY(pack_pages(b->items.items, b->items.count, b->job->options, threads, &b->pages, err));
    return write_atlas(b, out) ? STATUS_OK : FAIL_MEMORY(err);
}

status parcels_pack(const parcel_job *job, pool *threads, atlas *out, error *err)
{
    parceller b = {.job = job};
    status st = pack_all(&b, threads, out, err);
    for (parcel *k = b.parcels.items; k < b.parcels.items + b.parcels.count; k++) {
        for (size_t i = 0; k->block_shapes && i < k->blocks.count; i++) footprint_free(&k->block_shapes[i]);
        free(k->block_shapes);
        array_free(&k->blocks);
        array_free(&k->items);
    }
    array_free(&b.members);
    array_free(&b.uses);
    array_free(&b.parcels);
    array_free(&b.items);
    array_free(&b.pages);
    return st;
}
