/* Light that may have passed transmitters is shaded onto a spare tile as if they were clear, and is then
 * moved to its own tile by the share that they let through. */
#include "core/integrate/shader.h"

/* The tile's texels that the sheet covers. */
static texel_window extent_of(const sheet *h)
{
    texel_window w = {TILE_SIZE, 0, h->top, h->bottom};
    for (const column_span *c = h->columns; c < h->columns + TILE_BANDS; c++)
        if (c->from < c->to) w.left = mini(w.left, c->from), w.right = maxi(w.right, c->to);
    return w;
}

static texel_window in_patch(const sheet *h, texel_window w)
{
    int x = (int)h->shift.x, y = (int)h->shift.y;
    return (texel_window){w.left - x, w.right - x, w.top - y, w.bottom - y};
}

tile *shader_target(shader *s, const beam_scene *w, const sheet *h, const lamp *l, tile *t)
{
    texel_window extent = extent_of(h);
    if (w->transmitters.nodes.count == 0 || extent.left >= extent.right) return t;
    if (!s->meter && !(s->meter = transmitter_scratch_create())) return NULL;
    if (!s->spare && !(s->spare = allocate_aligned(sizeof(tile)))) return NULL;
    if (!transmitters_find(s->meter, w, &h->surface, l, in_patch(h, extent))) return NULL;
    return transmitters_found(s->meter) ? s->spare : t;
}

static texel_window lit_extent(const sheet *h, const tile *t)
{
    texel_window w = {TILE_SIZE, 0, TILE_SIZE, 0};
    for (int y = h->top; y < h->bottom; y++)
        for (int band = y / LANES, lane = y % LANES, x = h->columns[band].from; x < h->columns[band].to;
             x++) {
            const tile_light *light = &t->light[band][x];
            if (light->red[lane] + light->green[lane] + light->blue[lane] > 0)
                w = (texel_window){mini(w.left, x), maxi(w.right, x + 1), mini(w.top, y), y + 1};
        }
    return w;
}

void shader_transmit(shader *s, const sheet *h, const light_reach *reach, tile *t)
{
    texel_window lit = lit_extent(h, s->spare);
    if (lit.left < lit.right) transmitters_measure(s->meter, in_patch(h, lit), reach);
    for (int y = lit.top; y < lit.bottom; y++)
        for (int band = y / LANES, lane = y % LANES, x = lit.left; x < lit.right; x++) {
            vec3 share = transmitters_share(s->meter, x - (int)h->shift.x, y - (int)h->shift.y);
            const tile_light *from = &s->spare->light[band][x];
            tile_light *to = &t->light[band][x];
            to->red[lane] += from->red[lane] * share.x;
            to->green[lane] += from->green[lane] * share.y;
            to->blue[lane] += from->blue[lane] * share.z;
        }
    for (int band = 0; band < TILE_BANDS; band++)
        for (int x = h->columns[band].from; x < h->columns[band].to; x++)
            s->spare->light[band][x] = (tile_light){0};
}
