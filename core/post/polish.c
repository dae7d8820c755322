#include "core/post/polish.h"

#include "core/film/mip_fill.h"
#include "core/post/seams.h"

status polisher_plan(polisher *p, const adjacency *a, pool *threads, error *err)
{
    progress unheard = {0}, *steps = p->progress ? p->progress : &unheard;
    TRY(leaks_plan(&p->map, a, threads, steps, &p->leaks, err));
    return stitches_find(&p->map, threads, steps, &p->stitches, err);
}

void polisher_free(polisher *p)
{
    array_free(&p->stitches);
    leak_plan_free(&p->leaks);
    texel_map_free(&p->map);
}

static void forget_repairs(polisher *p)
{
    for (const page_map *m = p->map.maps; m < p->map.maps + p->map.patches->atlas->pages.count; m++)
        for (uint32_t i = 0, count = map_index(m, 0, m->height); i < count; i++)
            m->marks[i] &= (uint8_t)~TEXEL_REPAIRS;
}

typedef struct {
    const page_map *map;
    texel_bits covered, set;
} page_bits;

static status fill_bits(void *context, size_t row, int worker, error *err)
{
    (void)worker, (void)err;
    const page_bits *b = context;
    const page_map *m = b->map;
    for (int left = 0, y = (int)row; left < m->width; left += 64) {
        uint64_t in_chart = 0, is_set = 0;
        for (uint32_t first = map_index(m, left, y), i = first + mini(m->width - left, 64); i-- > first;) {
            in_chart = in_chart << 1 | (m->chart[i] != 0);
            is_set = is_set << 1 | ((m->marks[i] & TEXEL_SET) != 0);
        }
        *texel_bits_word(&b->covered, left / 64, y) = in_chart;
        *texel_bits_word(&b->set, left / 64, y) = is_set;
    }
    return STATUS_OK;
}

/* With `coarsest_mip` 0, all of it but what a repair has set. Otherwise, what that mip needs beyond. */
static status refill_padding(const page_map *m, const film *f, const film_page *p, int coarsest_mip,
                             pool *threads, error *err)
{
    page_bits b = {m, texel_bits_for(p), texel_bits_for(p)};
    status st = b.covered.words && b.set.words ? pool_for(threads, (size_t)m->height, fill_bits, &b, err)
                                               : FAIL_MEMORY(err);
    if (st == STATUS_OK)
        st = coarsest_mip ? film_fill_mips(p, b.covered, coarsest_mip, threads, err)
                          : film_dilate(p, b.covered, b.set, false, maxi(f->padding, 1), threads, err);
    free(b.covered.words);
    free(b.set.words);
    return st;
}

static status refill_pages(const polisher *p, int coarsest_mip, pool *threads, const film *f, error *err)
{
    for (size_t i = 0; i < f->pages.count; i++)
        TRY(refill_padding(&p->map.maps[i], f, &f->pages.items[i], coarsest_mip, threads, err));
    return STATUS_OK;
}

status polish_leaks(polisher *p, repair_scope scope, film_span lit, pool *threads, film *f, error *err)
{
    forget_repairs(p);
    if (!leaks_repair(&p->leaks, &p->map, scope, lit, f)) return FAIL_MEMORY(err);
    return refill_pages(p, 0, threads, f, err);
}

status polish_seams(polisher *p, pool *threads, film *f, error *err)
{
    TRY(seams_match(&p->map, p->stitches, threads, f, err));
    return refill_pages(p, 0, threads, f, err);
}

status polish_mips(const polisher *p, pool *threads, film *f, error *err)
{
    TRY(refill_pages(p, p->map.patches->atlas->coarsest_mip, threads, f, err));
    return leaks_repair_mips(&p->leaks, &p->map, f) ? STATUS_OK : FAIL_MEMORY(err);
}
