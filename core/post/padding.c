#include "core/post/padding.h"

typedef ARRAY(uint32_t) texel_list;

/* Those that share a side come first. */
static const int dx[8] = {-1, 1, 0, 0, -1, 1, -1, 1}, dy[8] = {0, 0, -1, 1, -1, -1, 1, 1};

/* The mean of the best neighbours: covered ones before padding from an earlier ring, and of either, those
 * that share a side before those that share a corner. */
static vec3 mean_beside(const page_map *m, const page *p, int x, int y)
{
    dvec3 sum[4] = {0};
    int count[4] = {0};
    for (int k = 0; k < 8; k++) {
        if (!map_holds(m, x + dx[k], y + dy[k])) continue;
        uint32_t i = map_index(m, x + dx[k], y + dy[k]);
        if (!m->chart[i] && !(m->marks[i] & TEXEL_CHANGED)) continue;
        int rank = (m->chart[i] ? 0 : 2) + k / 4;
        sum[rank] = add(sum[rank], widen(p->texels[i]));
        count[rank]++;
    }
    int best = 0;
    while (best < 3 && !count[best]) best++;
    return narrow(scale(sum[best], 1.0 / count[best]));
}

/* Fills the ring around the list's texels from `first` on, and appends it. */
static bool grow(const page_map *m, page *p, texel_list *list, size_t first)
{
    size_t end = list->count;
    for (size_t n = first; n < end; n++) {
        int x = (int)list->items[n] % m->width, y = (int)list->items[n] / m->width;
        for (int k = 0; k < 8; k++) {
            if (!map_holds(m, x + dx[k], y + dy[k])) continue;
            uint32_t i = map_index(m, x + dx[k], y + dy[k]);
            if (m->chart[i] || m->marks[i] & (TEXEL_SET | TEXEL_CHANGED | TEXEL_QUEUED)) continue;
            if (!array_push(list, i)) return false;
            m->marks[i] |= TEXEL_QUEUED;
            p->texels[i] = mean_beside(m, p, x + dx[k], y + dy[k]);
        }
    }
    for (size_t n = end; n < list->count; n++) m->marks[list->items[n]] ^= TEXEL_QUEUED | TEXEL_CHANGED;
    return true;
}

static bool list_changed(const page_map *m, texel_list *out)
{
    enum { RUN = 64 }; /* few runs have a change, and the compiler tests one in a few vectors */
    uint32_t count = map_index(m, 0, m->height);
    for (uint32_t first = 0; first < count; first += RUN) {
        uint8_t marks = count - first < RUN ? TEXEL_CHANGED : 0;
        if (!marks)
            for (int k = 0; k < RUN; k++) marks |= (m->marks + first)[k];
        for (uint32_t i = first; marks & TEXEL_CHANGED && i < first + RUN && i < count; i++)
            if (m->marks[i] & TEXEL_CHANGED && !array_push(out, i)) return false;
    }
    return true;
}

bool padding_refill(const page_map *m, int rings, page *p)
{
    texel_list list = {0};
    bool ok = list_changed(m, &list);
    for (size_t first = 0; ok && rings > 0; rings--) {
        size_t end = list.count;
        ok = grow(m, p, &list, first);
        first = end;
    }
    for (size_t n = 0; n < list.count; n++) m->marks[list.items[n]] &= (uint8_t)~TEXEL_CHANGED;
    array_free(&list);
    return ok;
}
