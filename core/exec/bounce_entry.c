/* There is one entry for each channel of each page that the job adds to, one for each group's points, and one
 * for the probes. */
#include "core/exec/bounce_entry.h"

#include "core/exec/atlas_entry.h"
#include "core/exec/scene_keys.h"

#include <string.h>

bool bounce_key(const indirect_job *job, const lighting *direct, cache_key *out)
{
    const page *sky_map = &job->sky->map;
    const double how[] = {job->bounces,   job->effort,    job->groups[0].film->padding, direct->quality,
                          sky_map->width, job->sky_group, job->has_direction,           job->ao_distance};
    *out = key_begin("bounce");
    KEY_ADD(out, how);
    KEY_ADD(out, job->sky->uniform);
    KEY_ADD(out, job->sky->turns);
    KEY_ADD_ITEMS(out, sky_map->texels, (size_t)sky_map->width * (size_t)sky_map->height);
    KEY_ADD_ITEMS(out, job->points, job->point_count);
    for (const indirect_group *g = job->groups; g < job->groups + job->group_count; g++) {
        KEY_ADD(out, g->number);
        for (const film_page *p = g->film->pages.items; p < g->film->pages.items + g->film->pages.count; p++)
            for (int c = 0; c < CHANNEL_COUNT; c++)
                KEY_ADD_ITEMS(out, p->channels[c], p->channels[c] ? film_page_texels(p) : 0);
    }
    if (job->probes) {
        KEY_ADD(out, job->probes->grid);
        KEY_ADD_ITEMS(out, job->probes->probes.items, job->probes->probes.count);
        KEY_ADD_ITEMS(out, job->probes->light, job->probes->probes.count * job->probes->group_count);
    }
    /* The films do not show what the lights give the objects that have no texels. */
    key_add_lights(out, direct->lights);
    return key_add_patches(out, job->patches, true);
}

typedef struct {
    vec3 **channel; /* that holds it; or NULL if the next does */
    vec3 *values;
    size_t count;
    bytes found;
} bounce_part;

typedef ARRAY(bounce_part) bounce_parts;

static bool list_channel(const film *f, int channel, bounce_parts *out)
{
    for (film_page *p = f->pages.items; p < f->pages.items + f->pages.count; p++)
        if (!array_push(out, (bounce_part){&p->channels[channel], .count = film_page_texels(p)}))
            return false;
    return true;
}

static bool list_parts(const indirect_job *job, bounce_parts *out)
{
    bool ok = job->ao_distance == 0 || list_channel(job->ao, CHANNEL_BAKED, out);
    for (const indirect_group *g = job->groups; ok && g < job->groups + job->group_count; g++)
        ok = list_channel(g->film, CHANNEL_BAKED, out) &&
             (!job->has_direction || list_channel(g->film, CHANNEL_DIRECTION, out)) &&
             (job->point_count == 0 ||
              array_push(out, (bounce_part){.values = g->point_lux, .count = job->point_count}));
    size_t probe_values = job->probes ? job->probes->probes.count * job->probes->group_count * HARMONICS : 0;
    return ok && (probe_values == 0 ||
                  array_push(out, (bounce_part){.values = job->probes->light->of, .count = probe_values}));
}

static cache_key part_key(cache_key key, size_t number)
{
    KEY_ADD(&key, number);
    return key;
}

static bool recall_part(cache *c, cache_key key, bounce_part *part)
{
    bool is_sound = c->get(c, key, &part->found) && part->found.count == part->count * sizeof(vec3);
    const vec3 *lux = (const vec3 *)part->found.items;
    for (size_t i = 0; is_sound && i < part->count; i++) is_sound = isfinite(lux[i].x + lux[i].y + lux[i].z);
    return is_sound;
}

static void put_in_place(bounce_part *part)
{
    if (!part->channel) {
        memcpy(part->values, part->found.items, part->found.count);
        return;
    }
    free(*part->channel);
    *part->channel = (vec3 *)part->found.items, part->found = (bytes){0};
}

bool bounce_recall(cache *c, cache_key key, const indirect_job *job)
{
    bounce_parts parts = {0};
    bool whole = list_parts(job, &parts);
    for (size_t i = 0; whole && i < parts.count; i++)
        whole = recall_part(c, part_key(key, i), &parts.items[i]);
    for (size_t i = 0; i < parts.count; i++) {
        if (whole) put_in_place(&parts.items[i]);
        array_free(&parts.items[i].found);
    }
    array_free(&parts);
    return whole;
}

void bounce_keep(cache *c, cache_key key, const indirect_job *job)
{
    bounce_parts parts = {0};
    bool ok = list_parts(job, &parts);
    for (size_t i = 0; ok && i < parts.count; i++) {
        const bounce_part *p = &parts.items[i];
        c->put(c, part_key(key, i),
               (span){(const uint8_t *)(p->channel ? *p->channel : p->values), p->count * sizeof(vec3)});
    }
    array_free(&parts);
}
