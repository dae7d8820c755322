/* There is one entry for each page, and then one for the points. */
#include "core/exec/bounce_entry.h"

#include "core/exec/atlas_entry.h"
#include "core/exec/scene_keys.h"

#include <string.h>

bool bounce_key(const indirect_job *job, const lighting *direct, cache_key *out)
{
    const film *f = job->film;
    const page *sky_map = &job->sky->map;
    const int how[] = {job->bounces, (int)job->effort, f->padding, (int)direct->quality, sky_map->width};
    *out = key_begin("bounce");
    KEY_ADD(out, how);
    KEY_ADD(out, job->sky->uniform);
    KEY_ADD(out, job->sky->turns);
    KEY_ADD_ITEMS(out, sky_map->texels, (size_t)sky_map->width * (size_t)sky_map->height);
    KEY_ADD_ITEMS(out, job->points, job->point_count);
    for (const film_page *p = f->pages.items; p < f->pages.items + f->pages.count; p++)
        KEY_ADD_ITEMS(out, p->channels[CHANNEL_DIRECT], film_page_texels(p));
    /* The film does not show what the lights give the objects that have no texels. */
    key_add_lights(out, direct->lights);
    return key_add_patches(out, job->patches, true);
}

static cache_key part_key(cache_key key, size_t number)
{
    KEY_ADD(&key, number);
    return key;
}

static bool recall_part(cache *c, cache_key key, size_t count, bytes *out)
{
    bool is_sound = c->get(c, key, out) && out->count == count * sizeof(vec3);
    const vec3 *lux = (const vec3 *)out->items;
    for (size_t i = 0; is_sound && i < count; i++) is_sound = isfinite(lux[i].x + lux[i].y + lux[i].z);
    return is_sound;
}

bool bounce_recall(cache *c, cache_key key, const indirect_job *job)
{
    film_page *pages = job->film->pages.items;
    size_t count = job->film->pages.count;
    bytes *found = allocate(bytes, count + 1);
    if (!found) return false;
    bool whole = true;
    for (size_t i = 0; whole && i < count; i++)
        whole = recall_part(c, part_key(key, i), film_page_texels(&pages[i]), &found[i]);
    if (whole && job->point_count > 0) {
        whole = recall_part(c, part_key(key, count), job->point_count, &found[count]);
        if (whole) memcpy(job->point_lux, found[count].items, found[count].count);
    }
    for (size_t i = 0; i <= count; i++)
        if (whole && i < count)
            pages[i].channels[CHANNEL_INDIRECT] = (vec3 *)found[i].items;
        else
            array_free(&found[i]);
    free(found);
    return whole;
}

static void keep_part(cache *c, cache_key key, const vec3 *lux, size_t count)
{
    if (lux && count > 0) c->put(c, key, (span){(const uint8_t *)lux, count * sizeof *lux});
}

void bounce_keep(cache *c, cache_key key, const indirect_job *job)
{
    const film_page *pages = job->film->pages.items;
    size_t count = job->film->pages.count;
    for (size_t i = 0; i < count; i++)
        keep_part(c, part_key(key, i), pages[i].channels[CHANNEL_INDIRECT], film_page_texels(&pages[i]));
    keep_part(c, part_key(key, count), job->point_lux, job->point_count);
}
