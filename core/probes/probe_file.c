#include "core/probes/probe_file.h"

#include <assert.h>
#include <string.h>
#include <zlib.h>

#define MAGIC "BBPROBE1"
#define MOST_DEFLATED 1032 /* bytes that one of a zlib stream can stand for */

typedef struct {
    char magic[8];
    uint32_t count, group_count;
    probe_grid grid;
} probe_header;

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ && sizeof(probe_header) == 72 &&
                  sizeof(light_probe) == 556 && sizeof(harmonics) == 108,
              "the file holds these as they are");

static size_t probe_bytes(const probe_header *h) { return h->count * sizeof(light_probe); }
static size_t light_bytes(const probe_header *h)
{
    return (size_t)h->count * h->group_count * sizeof(harmonics);
}

bool probes_encode(const probe_set *set, double unit, bytes *out)
{
    const probe_grid *g = &set->grid;
    probe_header h = {MAGIC,
                      (uint32_t)set->probes.count,
                      set->group_count,
                      {{scale(g->bounds.low, 1 / unit), scale(g->bounds.high, 1 / unit)}, g->side / unit}};
    bytes plain = {0};
    uLongf size = compressBound(probe_bytes(&h) + light_bytes(&h));
    bool ok = bytes_append(&plain, set->probes.items, probe_bytes(&h)) &&
              bytes_append(&plain, set->light, light_bytes(&h)) && bytes_append(out, &h, sizeof h) &&
              array_reserve(out, size) &&
              compress2(out->items + out->count, &size, plain.items, plain.count, Z_BEST_SPEED) == Z_OK;
    if (ok) out->count += size;
    array_free(&plain);
    return ok;
}

static bool is_sound(const probe_set *set)
{
    const probe_grid *g = &set->grid;
    dvec3 size = scale(scene_box_size(&g->bounds), 1 / g->side);
    bool ok = g->side > 0 && isfinite(g->side) && mind(size.x, mind(size.y, size.z)) >= 0 &&
              size.x + size.y + size.z < ldexp(3, PROBE_LEVELS);
    for (const light_probe *p = set->probes.items; ok && p != set->probes.items + set->probes.count; p++)
        ok = p->cell.level >= 0 && p->cell.level < PROBE_LEVELS &&
             dotf(p->offset, p->offset) < WALL_REACH * WALL_REACH;
    const float *values = &set->light->of->x;
    for (size_t i = 0; ok && i < set->probes.count * set->group_count * (sizeof(harmonics) / sizeof(float));
         i++)
        ok = isfinite(values[i]);
    return ok;
}

static status unpack(const probe_header *h, span stream, uint8_t *plain, probe_set *out, error *err)
{
    uLongf size = probe_bytes(h) + light_bytes(h);
    int result = uncompress(plain, &size, stream.data, stream.size);
    *out = (probe_set){h->grid, .group_count = h->group_count,
                       .light = allocate(harmonics, (size_t)h->count * h->group_count)};
    if (result == Z_MEM_ERROR || !out->light || !array_reserve(&out->probes, (size_t)h->count + 1))
        return FAIL_MEMORY(err);
    out->probes.count = h->count;
    memcpy(out->probes.items, plain, probe_bytes(h));
    memcpy(out->light, plain + probe_bytes(h), light_bytes(h));
    if (result == Z_OK && size == probe_bytes(h) + light_bytes(h) && is_sound(out)) return STATUS_OK;
    return FAIL(err, STATUS_BAD_SCENE, "its probes are damaged");
}

status probes_decode(span file, probe_set *out, error *err)
{
    *out = (probe_set){0};
    probe_header h;
    if (file.size < sizeof h || !span_starts_with(file, MAGIC))
        return FAIL(err, STATUS_BAD_SCENE, "it is no file of probes");
    memcpy(&h, file.data, sizeof h);
    if (h.group_count > MAX_LIGHT_GROUPS || probe_bytes(&h) + light_bytes(&h) > MOST_DEFLATED * file.size)
        return FAIL(err, STATUS_BAD_SCENE, "its header is damaged");
    uint8_t *plain = allocate(uint8_t, probe_bytes(&h) + light_bytes(&h));
    status st = plain ? unpack(&h, (span){file.data + sizeof h, file.size - sizeof h}, plain, out, err)
                      : FAIL_MEMORY(err);
    free(plain);
    return st;
}
