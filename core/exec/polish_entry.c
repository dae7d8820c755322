#include "core/exec/polish_entry.h"

#include "core/exec/atlas_entry.h"

#include <string.h>

static size_t texel_count(const page_map *m) { return (size_t)m->width * (size_t)m->height; }
static size_t page_count(const texel_map *g) { return g->patches->atlas->pages.count; }

static void record_plan(record *r, polisher *p)
{
    const texel_map *g = &p->map;
    for (size_t i = 0; i < page_count(g); i++) record_bytes(r, g->maps[i].marks, texel_count(&g->maps[i]));
    for (size_t i = 0; i < p->leaks.count; i++) {
        record_array(r, p->leaks.lists[i].claims);
        record_array(r, p->leaks.lists[i].mip_claims);
    }
    record_array(r, p->stitches);
}

static bool claim_is_sound(const texel_map *g, const claim *c)
{
    if (c->page >= page_count(g)) return false;
    size_t count = texel_count(&g->maps[c->page]), third = c->source + 2 * (size_t)(ptrdiff_t)c->stride;
    return c->target < count && c->source < count && (c->steps == 0 || third < count);
}

static bool stitch_is_sound(const texel_map *g, const stitch *s)
{
    bool sound = s->inward < 8;
    for (int side = 0; sound && side < 2; side++) {
        vec2 at = s->at[side];
        const page_map *m = s->page[side] < page_count(g) ? &g->maps[s->page[side]] : NULL;
        sound = m && at.x > -0.5f && at.y > -0.5f && at.x < m->width + 0.5 && at.y < m->height + 0.5;
    }
    return sound;
}

static bool is_sound(const polisher *p)
{
    const texel_map *g = &p->map;
    bool sound = true;
    for (const claim_list *list = p->leaks.lists; list < p->leaks.lists + p->leaks.count; list++) {
        for (size_t i = 0; i < list->claims.count; i++) sound &= claim_is_sound(g, &list->claims.items[i]);
        for (size_t i = 0; i < list->mip_claims.count; i++) {
            const mip_claim *c = &list->mip_claims.items[i];
            sound &= c->page < page_count(g) && c->foot < texel_count(&g->maps[c->page]);
        }
    }
    for (size_t i = 0; i < p->stitches.count; i++) sound &= stitch_is_sound(g, &p->stitches.items[i]);
    return sound;
}

bool polish_recall(cache *c, cache_key key, polisher *p)
{
    const texel_map *g = &p->map;
    record r = record_get(c, key);
    if (!r.failed) r.failed = !leak_plan_create(g, &p->leaks);
    record_plan(&r, p);
    bool began = r.read > 0;
    if (record_end(&r) && is_sound(p)) return true;

    for (size_t i = 0; began && i < page_count(g); i++) memset(g->maps[i].marks, 0, texel_count(&g->maps[i]));
    leak_plan_free(&p->leaks);
    array_free(&p->stitches);
    return false;
}

bool polish_key(const scene_patches *r, cache_key *out)
{
    *out = key_begin("polish");
    return key_add_patches(out, r, false);
}

void polish_keep(cache *c, cache_key key, polisher *p)
{
    record r = {0};
    record_plan(&r, p);
    record_put(&r, c, key);
}
