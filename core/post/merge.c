#include "core/post/merge.h"

#include "core/base/forest.h"

#define LEAST_COVER 1e-7f /* of a texel: so that one that is padding on all sides takes their mean */

/* Its number among the copies, or UINT32_MAX if memory runs out. */
static uint32_t note_copy(texel_merger *m, page_texel t)
{
    uint32_t *slot = &m->slots[t.page][t.texel], count = (uint32_t)m->copies.count;
    if (*slot < count && m->copies.items[*slot].page == t.page && m->copies.items[*slot].texel == t.texel)
        return *slot;
    return array_push(&m->parent, count) && array_push(&m->copies, t) ? *slot = count : UINT32_MAX;
}

/* False unless it is one of the four that are blended at a position. Others may be another seam's. */
static bool find_tap(const texel_map *s, const stitch *st, int side, dvec2 step, page_texel *out)
{
    const page_map *m = &s->maps[st->page[side]];
    int x = (int)floor(st->at[side].x + step.x), y = (int)floor(st->at[side].y + step.y);
    bilinear_taps b = bilinear_taps_at(m, st->at[side]);
    *out = (page_texel){st->page[side], map_index(m, x, y)};
    bool found = false;
    for (int k = 0; k < 4; k++) found |= b.texel[k] == out->texel;
    return found && map_holds(m, x, y);
}

bool merger_add(texel_merger *m, const texel_map *s, const stitch *st)
{
    dvec2 at = widen2(st->at[0]), to_first = {floor(at.x - 0.5) + 0.5 - at.x, floor(at.y - 0.5) + 0.5 - at.y};
    for (int k = 0; st->grid && k < 4; k++) {
        dvec2 step = add2(to_first, (dvec2){k & 1, k >> 1});
        page_texel own, other;
        if (!find_tap(s, st, 0, step, &own) || !find_tap(s, st, 1, grid_step(st->grid, step), &other))
            continue;
        uint32_t a = note_copy(m, own), b = a == UINT32_MAX ? a : note_copy(m, other);
        if (b == UINT32_MAX) return false;
        forest_join(m->parent.items, a, b);
    }
    return true;
}

/* Of all the copies of one texel. */
typedef struct {
    float cover;
    vec3 light; /* in the channel in hand, times the cover */
} texel_sum;

static void merge_channel(const texel_merger *m, const texel_map *s, const film *f, int channel_number,
                          texel_sum *sums)
{
    for (size_t i = 0; i < m->copies.count; i++) {
        page_texel t = m->copies.items[i];
        texel_sum *sum = &sums[m->parent.items[i]];
        if (m->parent.items[i] == i) *sum = (texel_sum){0};
        float cover = map_covered(&s->maps[t.page], t.texel) + LEAST_COVER;
        sum->cover += cover;
        sum->light =
            addf(sum->light, scalef(f->pages.items[t.page].channels[channel_number][t.texel], cover));
    }
    for (size_t i = 0; i < m->copies.count; i++) {
        page_texel t = m->copies.items[i];
        const texel_sum *sum = &sums[m->parent.items[i]];
        f->pages.items[t.page].channels[channel_number][t.texel] = scalef(sum->light, 1 / sum->cover);
        s->maps[t.page].marks[t.texel] |= TEXEL_REPAIRS;
    }
}

bool merger_finish(texel_merger *m, const texel_map *s, const film *f)
{
    if (m->copies.count == 0) return true;
    texel_sum *sums = allocate(texel_sum, m->copies.count);
    if (!sums) return false;
    for (uint32_t i = 0; i < m->copies.count; i++) {
        m->parent.items[i] = forest_root(m->parent.items, i);
    }
    for (int c = 0; c < CHANNEL_COUNT; c++)
        if (f->pages.items[m->copies.items[0].page].channels[c]) merge_channel(m, s, f, c, sums);
    m->copies.count = m->parent.count = 0;
    free(sums);
    return true;
}

void merger_free(texel_merger *m)
{
    array_free(&m->copies);
    array_free(&m->parent);
}
