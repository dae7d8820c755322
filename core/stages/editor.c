/* What keeps an editor's picture up with a rebake. Direct light is sent as soon as it is drawn, before any
 * polish. */
#include "core/stages/stages.h"

static status send_tiles(bake *k, const page *pages, size_t count, bool is_direct, error *err)
{
    stream_base *base = &k->baker->base;
    if (base->pages.count == 0) return STATUS_OK;
    bytes tiles = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) ok = stream_add_tiles(base, i, &pages[i], is_direct, &tiles);
    status st = ok ? k->sink->tiles(k->sink->context, is_direct ? "direct" : "all", base->hashes,
                                    span_of(&tiles), err)
                   : FAIL_MEMORY(err);
    array_free(&tiles);
    return st;
}

/* Where there is no other light, the finished pages follow at once. */
static bool drafts(const bake *k)
{
    return bake_streams(k) && bake_gathers(k) && k->variant == k->baker->variants;
}

static status begin_draft(bake *k, error *err)
{
    k->draft.padding = k->request->settings.padding;
    return k->draft.pages.count || film_add_pages(&k->draft, &k->variant->atlas) ? STATUS_OK
                                                                                 : FAIL_MEMORY(err);
}

status bake_draft_pass(bake *k, const light_pass *pass, direct_pass *d, error *err)
{
    if (!drafts(k) || pass->channel != CHANNEL_BAKED || pass->kind == SHADE_VISIBILITY) return STATUS_OK;
    TRY(begin_draft(k, err));
    film *f = &k->draft;
    for (size_t i = 0; i < f->pages.count; i++)
        TRY(film_resolve(&d->tiles, i, f, &f->pages.items[i], CHANNEL_BAKED, TILES_KEPT, d->threads, err));
    film_drop_channel(f, CHANNEL_DIRECTION);
    return STATUS_OK;
}

status bake_stream_direct(bake *k, error *err)
{
    if (!drafts(k)) return STATUS_OK;
    TRY(begin_draft(k, err));
    size_t count = k->draft.pages.count;
    bool ok = (k->direct_pages = allocate(page, k->baker->whole_atlas.pages.count)) != NULL;
    for (size_t i = 0; ok && i < count; i++)
        ok = film_take_channel(&k->draft, i, CHANNEL_BAKED, &k->direct_pages[i]);
    return ok ? send_tiles(k, k->direct_pages, count, true, err) : FAIL_MEMORY(err);
}

status bake_stream_all(bake *k, error *err)
{
    return bake_streams(k) ? send_tiles(k, k->pages, k->baker->whole_atlas.pages.count, false, err)
                           : STATUS_OK;
}

status bake_keep_base(bake *k, error *err)
{
    baker *b = k->baker;
    stream_base_free(&b->base);
    for (size_t i = 0; bake_streams(k) && i < b->whole_atlas.pages.count; i++)
        if (!stream_base_add(&b->base, &k->pages[i], k->direct_pages ? &k->direct_pages[i] : &(page){0},
                             k->page_files[i].images.items)) {
            stream_base_free(&b->base);
            return FAIL_MEMORY(err);
        }
    return STATUS_OK;
}
