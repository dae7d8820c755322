#include "core/integrate/shader.h"
#include "core/visibility/maps/shadow_map_kernel.h"

#include <string.h>

/* A tile's sheets are forgotten at this size, to be made again as needed. */
#define MAX_SHEETS (SHEET_SLOTS / 2)
#define MAX_SAMPLES (1 << 15)

shader *shader_create(isa_path isa)
{
    shader *s = allocate_aligned(sizeof *s);
    if (!s) return NULL;
    s->prepare = ISA_CHOOSE(isa, sheet_prepare);
    s->light = ISA_CHOOSE(isa, sheet_light);
    s->dim = ISA_CHOOSE(isa, shadow_map_dim);
    return s;
}

void shader_free(shader *s)
{
    if (!s) return;
    array_free(&s->sheets);
    array_free(&s->samples);
    array_free(&s->normals);
    transmitter_scratch_free(s->meter);
    free(s->spare);
    free(s);
}

static void forget_sheets(shader *s)
{
    memset(s->slots, 0, sizeof s->slots);
    s->sheets.count = s->samples.count = s->normals.count = 0;
}

void shader_begin_tile(shader *s, cell_set wanted)
{
    forget_sheets(s);
    s->wanted = wanted;
}

static bool add_sheet(shader *s, const scene_patches *r, const film_tiles *c, const bin *k)
{
    if (!array_reserve(&s->sheets, 1)) return false;
    const patch *p = patch_of(r, k);
    tile_offset at = bin_offset(r, c, k);

    sheet *h = &s->sheets.items[s->sheets.count++];
    h->instance = k->instance, h->patch = k->patch;
    h->surface = patch_surface(r, k->instance, p);
    h->shift = (vec2){(float)at.x, (float)at.y};
    h->sign = cross2(p->from_face.x, p->from_face.y) < 0 ? -1 : 1;
    h->top = maxi(at.y, 0), h->bottom = mini(at.y + p->height, TILE_SIZE);
    cell_set wanted = s->wanted & cells_of_extent(patch_extent(r, c, k));
    for (int band = 0; band < TILE_BANDS; band++, wanted >>= CELLS)
        h->columns[band] = wanted & 0xFF ? (column_span){maxi(at.x, 0), mini(at.x + p->width, TILE_SIZE)}
                                         : (column_span){0, 0};
    return s->prepare(s, h, p);
}

const sheet *shader_sheet(shader *s, const scene_patches *r, const film_tiles *c, const bin *k)
{
    if (s->sheets.count == MAX_SHEETS || s->samples.count > MAX_SAMPLES) forget_sheets(s);
    for (uint32_t slot = (k->instance * 0x85EBCA6Bu + k->patch) * 0x9E3779B1u >> 16;; slot++) {
        uint16_t *entry = &s->slots[slot % SHEET_SLOTS];
        if (*entry == 0) {
            if (!add_sheet(s, r, c, k)) return NULL;
            *entry = (uint16_t)s->sheets.count;
        }
        const sheet *h = &s->sheets.items[*entry - 1];
        if (h->instance == k->instance && h->patch == k->patch) return h;
    }
}

static void cover(const shader *s, const sheet *h, tile *t)
{
    for (int band = 0; band < TILE_BANDS; band++)
        for (int x = h->columns[band].from; x < h->columns[band].to; x++)
            t->covered[band][x] += s->samples.items[h->first_sample[band] + x].area;
}

/* `texel` is its corner, in the patch's texels. */
static float integrate_texel(const sheet *h, const lamp *l, const bin_ref *refs, size_t count, dvec2 texel)
{
    double sum = 0;
    for (const bin_ref *m = refs; m < refs + count; m++)
        for (uint32_t i = 0; i < m->bin->polygon_count; i++) {
            polygon part;
            polygon_list_get(&m->set->polygons, m->bin->first_polygon + i, &part);
            polygon_clip_to_texel(&part, texel);
            sum += lamp_integrate(l, &h->surface, &part);
        }
    return (float)sum;
}

/* The texels that the kernel leaves out. */
static void light_near(const shader *s, const sheet *h, const lamp *l, vec3 color, const bin_ref *refs,
                       size_t count, tile *t)
{
    vec3 position = narrow(l->position);
    float near = near_squared(h, l);
    if (l->kind == LIGHT_SUN || position.z * position.z >= near) return;

    for (int band = 0; band < TILE_BANDS; band++)
        for (int x = h->columns[band].from; x < h->columns[band].to; x++) {
            const sample *at = &s->samples.items[h->first_sample[band] + x];
            vf squared = offsets_to(position, at).squared, amount = vf_splat(0);
            if (!vi_bits(squared < near)) continue;
            for (int lane = 0; lane < LANES; lane++) {
                dvec2 texel = {(float)x - h->shift.x, (float)(band * LANES + lane) - h->shift.y};
                if (squared[lane] < near && at->area[lane] > 0)
                    amount[lane] = integrate_texel(h, l, refs, count, texel);
            }
            if (refs->set->shadow_map) s->dim(refs->set->shadow_map, &h->surface, at, 1, &amount);
            tile_add(&t->light[band][x], amount, color);
        }
}

void shader_add_splats(const bin_ref *m, vec3 color, tile *t)
{
    const splat *first = m->set->splats.items + m->bin->first_polygon;
    for (const splat *d = first; d < first + m->bin->polygon_count; d++) {
        tile_light *sum = &t->light[d->y / LANES][d->x];
        sum->red[d->y % LANES] += d->amount.x * color.x;
        sum->green[d->y % LANES] += d->amount.y * color.y;
        sum->blue[d->y % LANES] += d->amount.z * color.z;
    }
}

INLINE bool has_polygons(const bin *k) { return k->polygon_count && k->patch != BIN_OF_SPLATS; }

/* A tile's bins point all over the batch, and their polygons are three loads away: start each early. */
INLINE void prefetch(const bin_ref *m, const bin_ref *end)
{
    if (end - m <= 12) return;
    __builtin_prefetch(m[12].bin);
    if (has_polygons(m[8].bin)) __builtin_prefetch(m[8].set->polygons.ends.items + m[8].bin->first_polygon);
    if (has_polygons(m[4].bin)) {
        const polygon_list *list = &m[4].set->polygons;
        const vec2 *corner = list->corners.items + polygon_list_start(list, m[4].bin->first_polygon);
        __builtin_prefetch(corner);
        __builtin_prefetch(list->corners.items +
                           list->ends.items[m[4].bin->first_polygon + m[4].bin->polygon_count - 1]);
    }
}

bool shader_draw(shader *s, const scene_patches *r, film_tiles *c, const bin_ref *refs, size_t count,
                 cell_set wanted)
{
    tile **t = &c->tiles[refs->bin->tile];
    if (!*t && !(*t = allocate_aligned(sizeof(tile)))) return false;
    for (size_t i = 0; i < count && wanted != ALL_CELLS; i++)
        if (refs[i].set->has_transmitters)
            wanted = ALL_CELLS; /* transmitters are measured over all that is lit */
    shader_begin_tile(s, wanted);

    for (const bin_ref *m = refs, *end = refs + count, *next; m < end; m = next) {
        for (next = m; next < end && refs_share_patch(m, next); next++) prefetch(next, end);
        if (m->bin->patch == BIN_OF_SPLATS) {
            for (; m < next; m++)
                shader_add_splats(m, narrow(r->geometry->scene->lights.items[m->set->light].color), *t);
            continue;
        }
        const sheet *h = shader_sheet(s, r, c, m->bin);
        if (!h) return false;
        if (m->set->light == NO_LIGHT) {
            cover(s, h, *t);
            continue;
        }
        const scene_light *light = &r->geometry->scene->lights.items[m->set->light];
        lamp l = lamp_seen_from(&h->surface, light);
        tile *target = m->set->has_transmitters ? shader_target(s, r->geometry, h, &l, *t) : *t;
        if (!target) return false;
        s->light(s, h, &l, narrow(light->color), m, (size_t)(next - m), target);
        light_near(s, h, &l, narrow(light->color), m, (size_t)(next - m), target);
        if (target != *t)
            shader_transmit(s, h, &(light_reach){.refs = m, .ref_count = (size_t)(next - m)}, *t);
    }
    return true;
}
