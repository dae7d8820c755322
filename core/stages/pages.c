/* The stage that turns the films into the pages of the result's layers, and likewise at vertices. */
#include "core/stages/stages.h"

#include "core/base/sampling.h"

#include <string.h>

/* A direction is kept to these steps, which compress far better. A normal that is turned by 30 degrees is
 * then lit to within 0.3%. */
#define DIRECTION_STEPS 128.0f
#define LONGEST_DIRECTION 64.0f /* that of a lamp which is under a degree above the horizon */

/* A repair may take a texel to 0 or to 1, and rounding then past it. */
static void clamp_page(page *p, float most)
{
    for (size_t i = 0, count = page_texels(p); i < count; i++)
        p->texels[i] = leastf(mostf(p->texels[i], (vec3){0, 0, 0}), (vec3){most, most, most});
}

static void add_page(page *sum, const page *p)
{
    for (size_t i = 0, count = page_texels(p); i < count; i++)
        sum->texels[i] = addf(sum->texels[i], p->texels[i]);
}

static float to_step(float a)
{
    const float no_fraction = 0x1.8p23f;
    return (a * DIRECTION_STEPS + no_fraction - no_fraction) * (1 / DIRECTION_STEPS);
}

/* From CHANNEL_DIRECTION to the layer, which is a share of the light. */
static void divide_direction(page *direction, const page *lux)
{
    for (size_t i = 0, count = page_texels(lux); i < count; i++) {
        vec3 d = direction->texels[i];
        float level = brightnessf(lux->texels[i]),
              least = maxf(fabsf(d.x), maxf(fabsf(d.y), fabsf(d.z))) * (1 / LONGEST_DIRECTION);
        d = scalef(d, level > 0x1p-100f ? 1 / maxf(level, least) : 0);
        direction->texels[i] = (vec3){to_step(d.x), to_step(d.y), to_step(d.z)};
    }
}

static bool take_group(bake *k, uint32_t group, size_t number, page *lux, page *direction)
{
    film *f = &k->films[group];
    if (!film_take_channel(f, number, CHANNEL_BAKED, lux)) return false;
    clamp_page(lux, INFINITY);
    return !k->layers.has_direction || film_take_channel(f, number, CHANNEL_DIRECTION, direction);
}

static bool sum_groups(bake *k, size_t number, page *irradiance, layer_pages *out)
{
    bool has_direction = k->layers.has_direction;
    for (uint32_t g = 0; g < k->layers.group_count; g++) {
        page *lux = &out->groups[g], *direction = &out->group_directions[g];
        if (!take_group(k, g, number, lux, direction)) return false;
        if (g == 0 &&
            (!page_copy(lux, irradiance) || (has_direction && !page_copy(direction, &out->direction))))
            return false;
        if (g > 0) add_page(irradiance, lux);
        if (g > 0 && has_direction) add_page(&out->direction, direction);
        if (has_direction) divide_direction(direction, lux);
    }
    return true;
}

/* Each channel's film is grey. The first three become the colours of one page. */
static bool take_shadowmask(bake *k, size_t number, layer_pages *out)
{
    page grey[MASK_CHANNELS] = {0};
    bool ok = true;
    for (uint32_t c = 0; ok && c < k->layers.mask_count; c++)
        if ((ok = film_take_channel(&k->films[mask_film(&k->layers, c)], number, CHANNEL_BAKED, &grey[c])))
            clamp_page(&grey[c], 1);
    for (size_t i = 0, count = ok ? page_texels(&grey[0]) : 0; i < count; i++) {
        grey[0].texels[i].y = grey[1].texels ? grey[1].texels[i].x : 0;
        grey[0].texels[i].z = grey[2].texels ? grey[2].texels[i].x : 0;
    }
    out->shadowmask[0] = grey[0], out->shadowmask[1] = grey[3];
    page_free(&grey[1]), page_free(&grey[2]);
    return ok;
}

static bool take_pages(bake *k, size_t number)
{
    page *irradiance = &k->pages[k->first_page + number];
    layer_pages *out = &k->layer_pages[k->first_page + number];
    if (!(k->layers.group_count > 1 ? sum_groups(k, number, irradiance, out)
                                    : take_group(k, 0, number, irradiance, &out->direction)))
        return false;
    if (k->layers.has_direction) divide_direction(&out->direction, irradiance);
    if (k->layers.has_ao &&
        !film_take_channel(&k->films[ao_film(&k->layers)], number, CHANNEL_BAKED, &out->ao))
        return false;
    clamp_page(&out->ao, 1);
    return take_shadowmask(k, number, out);
}

static bool take_vertices(bake *k)
{
    const layer_plan *l = &k->layers;
    size_t count = k->vertices.receivers.count;
    k->vertex_light =
        (vertex_light){.group_count = l->group_count > 1 ? l->group_count : 0, .mask_count = l->mask_count};
    vec3 *planes = allocate(vec3, vertex_light_planes(&k->vertex_light) * count);
    if (!planes) return false;
    for (size_t i = 0; i < l->group_count * count; i++) {
        k->vertex_direct[i] = addf(k->vertex_direct[i], k->vertex_indirect[i]);
        planes[i % count] = addf(planes[i % count], k->vertex_direct[i]);
    }
    size_t groups = k->vertex_light.group_count * count;
    memcpy(planes + count, k->vertex_direct, groups * sizeof *planes);
    memcpy(planes + count + groups, k->vertex_direct + mask_film(l, 0) * count,
           l->mask_count * count * sizeof *planes);
    bool ok = vertices_spread(&k->vertices, &k->variant->scene, planes, &k->vertex_light);
    free(planes);
    return ok;
}

status bake_take_pages(bake *k, error *err)
{
    size_t all = k->baker->whole_atlas.pages.count;
    bool ok = (k->pages || (k->pages = allocate(page, all))) &&
              (k->layer_pages || (k->layer_pages = allocate(layer_pages, all)));
    for (size_t i = 0; ok && i < k->variant->atlas.pages.count; i++) ok = take_pages(k, i);
    return ok && (k->vertices.receivers.count == 0 || take_vertices(k)) ? STATUS_OK : FAIL_MEMORY(err);
}

void layer_pages_free(layer_pages *p)
{
    for (int g = 0; g < MAX_LIGHT_GROUPS; g++) page_free(&p->groups[g]), page_free(&p->group_directions[g]);
    page_free(&p->direction);
    page_free(&p->shadowmask[0]), page_free(&p->shadowmask[1]);
    page_free(&p->ao);
}
