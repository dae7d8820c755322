#include "core/stages/stream.h"

#include "core/base/sampling.h"
#include "core/film/tiles.h"
#include "core/io/image/half.h"

#define VISIBLE 0.02f /* of a texel's light: a smaller change waits for the finished page */

static size_t tiles_along(int texels) { return (size_t)(texels + TILE_SIZE - 1) / TILE_SIZE; }

bool stream_base_add(stream_base *b, page *all, page *direct, const manifest_image *exr)
{
    if (!array_reserve(&b->pages, 1) || (!b->hashes && !(b->hashes = json_array()))) return false;
    base_page *p = &b->pages.items[b->pages.count++];
    *p = (base_page){*all, *direct, exr->intensity,
                     allocate(bool, tiles_along(all->width) * tiles_along(all->height))};
    *all = *direct = (page){0};
    return p->is_sent && json_array_append_new(b->hashes, json_string(exr->sha256.hex)) == 0;
}

void stream_base_free(stream_base *b)
{
    for (size_t i = 0; i < b->pages.count; i++) {
        page_free(&b->pages.items[i].all);
        page_free(&b->pages.items[i].direct);
        free(b->pages.items[i].is_sent);
    }
    array_free(&b->pages);
    json_decref(b->hashes);
    b->hashes = NULL;
}

/* The new light, less what it takes the place of, is the change to the base. */
typedef struct {
    const base_page *base;
    const page *lux, *replaced;
    int left, top, width, height;
} changed_tile;

static const vec3 *row_of(const changed_tile *t, const page *p, int y)
{
    return p->texels + (size_t)(t->top + y) * (size_t)p->width + t->left;
}

static bool change_shows(const changed_tile *t)
{
    for (int y = 0; y < t->height; y++) {
        const float *now = &row_of(t, t->lux, y)->x, *then = &row_of(t, t->replaced, y)->x,
                    *all = &row_of(t, &t->base->all, y)->x;
        int shows = 0;
        for (int i = 0; i < 3 * t->width; i++) shows |= fabsf(now[i] - then[i]) > VISIBLE * all[i];
        if (shows) return true;
    }
    return false;
}

static uint8_t *put_16(uint8_t *to, unsigned value)
{
    to[0] = (uint8_t)value, to[1] = (uint8_t)(value >> 8);
    return to + 2;
}

static bool add_tile(const changed_tile *t, size_t number, bytes *out)
{
    const int head[] = {(int)number, t->left, t->top, t->width, t->height};
    if (!array_reserve(out, 2 * (COUNT_OF(head) + 3 * (size_t)t->width * (size_t)t->height))) return false;
    uint8_t *to = out->items + out->count;
    for (size_t i = 0; i < COUNT_OF(head); i++) to = put_16(to, (unsigned)head[i]);
    float gain = (float)(1 / t->base->intensity);
    for (int y = 0; y < t->height; y++) {
        const float *now = &row_of(t, t->lux, y)->x, *then = &row_of(t, t->replaced, y)->x,
                    *all = &row_of(t, &t->base->all, y)->x;
        for (int i = 0; i < 3 * t->width; i++)
            to = put_16(to, half_from_float(minf(maxf((all[i] - then[i] + now[i]) * gain, 0), HALF_MAX)));
    }
    out->count = (size_t)(to - out->items);
    return true;
}

bool stream_add_tiles(stream_base *b, size_t number, const page *lux, bool is_direct, bytes *out)
{
    base_page *base = &b->pages.items[number];
    changed_tile t = {base, lux, is_direct && base->direct.texels ? &base->direct : &base->all, 0, 0, 0, 0};
    for (; t.top < lux->height; t.top += TILE_SIZE)
        for (t.left = 0; t.left < lux->width; t.left += TILE_SIZE) {
            t.width = mini(TILE_SIZE, lux->width - t.left), t.height = mini(TILE_SIZE, lux->height - t.top);
            bool *is_sent =
                &base->is_sent[tiles_along(t.top) * tiles_along(base->all.width) + tiles_along(t.left)];
            *is_sent = *is_sent || change_shows(&t);
            if (*is_sent && !add_tile(&t, number, out)) return false;
        }
    return true;
}
