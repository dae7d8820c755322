#include "core/tools/render/mixed.h"

#include "core/lights/evaluate.h"
#include "core/scene/rescale.h"
#include "core/tools/render/baked.h"
#include "core/tools/render/inferred_roles.h"

#include <string.h>

/* In one of the manifest's lists of lights; or NULL. */
static const json_t *entry_of(const json_t *manifest, const char *list, uint32_t node)
{
    const json_t *entries = json_object_get(manifest, list);
    for (size_t i = 0; i < json_array_size(entries); i++)
        if (json_integer_value(json_object_get(json_array_get(entries, i), "node")) == node)
            return json_array_get(entries, i);
    return NULL;
}

static bool is_wanted(const json_t *entry, const char *group)
{
    const char *own = json_string_value(json_object_get(entry, "group"));
    return entry && (!group || (own && strcmp(own, group) == 0));
}

static int channel_of(const json_t *entry)
{
    json_int_t channel = json_integer_value(json_object_get(entry, "channel"));
    return entry && channel >= 0 && channel < MASK_CHANNELS ? (int)channel : NO_CHANNEL;
}

static status choose_lights(const scene *s, const json_t *manifest, const char *group, mixed_lights *out,
                            error *err)
{
    scene *in_metres = &out->casters;
    for (const scene_light *l = s->lights.items; l < s->lights.items + s->lights.count; l++)
        if (is_wanted(entry_of(manifest, "live_lights", l->node), group) &&
            !array_push(&in_metres->lights, *l))
            return FAIL_MEMORY(err);
    TRY(scene_rescale(in_metres, out->unit, err));

    const json_t *chosen = json_object_get(manifest, "settings");
    light_sizes sizes = {json_number_value(json_object_get(chosen, "light_radius")),
                         json_number_value(json_object_get(chosen, "sun_angle"))};
    for (size_t i = 0; i < in_metres->lights.count; i++) {
        light_source l = light_source_from(&in_metres->lights.items[i], sizes);
        if (!array_push(&out->lights, (mixed_light){l, channel_of(entry_of(manifest, "shadowmask", l.node))}))
            return FAIL_MEMORY(err);
    }
    return STATUS_OK;
}

static status build_rays(mixed_lights *m, isa_path isa, pool *threads, error *err)
{
    light_set unmasked = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < m->lights.count; i++)
        ok = m->lights.items[i].channel != NO_CHANNEL || array_push(&unmasked, m->lights.items[i].source);
    status st = ok ? inferred_roles_apply(&m->casters, &unmasked, isa, threads, err) : FAIL_MEMORY(err);
    for (size_t i = 0; i < m->casters.instances.count; i++) {
        scene_instance *placed = &m->casters.instances.items[i];
        placed->casts_no_shadow |= role_is_shadowless_level(&placed->role);
    }
    if (st == STATUS_OK && unmasked.count > 0) st = ray_tree_build(&m->casters, isa, threads, &m->rays, err);
    array_free(&unmasked);
    return st;
}

status mixed_place(const scene *s, const json_t *manifest, const char *group, isa_path isa, pool *threads,
                   mixed_lights *out, error *err)
{
    *out = (mixed_lights){.unit = baked_unit(manifest)};
    if (json_array_size(json_object_get(manifest, "live_lights")) == 0) return STATUS_OK;
    if (!scene_derive(s, &out->casters)) return FAIL_MEMORY(err);
    status st = choose_lights(s, manifest, group, out, err);
    array_free(&out->casters.lights);
    return st == STATUS_OK ? build_rays(out, isa, threads, err) : st;
}

void mixed_free(mixed_lights *m)
{
    ray_tree_free(m->rays);
    scene_derived_free(&m->casters);
    array_free(&m->lights);
    *m = (mixed_lights){0};
}

static dvec3 share_of(const mixed_lights *m, const mixed_light *l, const mixed_receiver *r)
{
    if (l->channel != NO_CHANNEL) return scale((dvec3){1, 1, 1}, r->mask[l->channel]);
    double clearance = ray_clearance(m->rays);
    dvec3 from = add(scale(r->at.position, m->unit), scale(r->at.face, clearance));
    light_bounds bounds = light_bound(&l->source);
    ray shadow = light_shadow_ray(&l->source, from, light_way(&bounds, from), clearance);
    return ray_transmittance(m->rays, &shadow);
}

static void shine_one(const mixed_lights *m, const mixed_light *l, mixed_receiver *receivers, int count)
{
    dvec3 origin = scale(receivers->at.position, m->unit);
    light_source nearby = light_in_frame(&l->source, origin, (dvec3[]){{1, 0, 0}, {0, 1, 0}, {0, 0, 1}});
    light_kernel kernel = light_kernel_for(&nearby, 0);
    for (int first = 0; first < count; first += LANES) {
        vf3 at, normals;
        for (int i = 0; i < LANES; i++) {
            const surface_point *p = &receivers[mini(first + i, count - 1)].at;
            vf3_set_lane(&at, i, narrow(sub(scale(p->position, m->unit), origin)));
            vf3_set_lane(&normals, i, narrow(p->normal));
        }
        vf amount = light_evaluate(&kernel, at, &normals).irradiance;
        vf3 lux = scale3(light_color_at(&kernel, at), amount);
        for (int i = 0; i < mini(LANES, count - first); i++) {
            mixed_receiver *r = &receivers[first + i];
            if (amount[i] > 0) r->lux = add(r->lux, product(widen(vf3_lane(&lux, i)), share_of(m, l, r)));
        }
    }
}

void mixed_shine(const mixed_lights *m, mixed_receiver *receivers, int count)
{
    for (size_t i = 0; count > 0 && i < m->lights.count; i++)
        shine_one(m, &m->lights.items[i], receivers, count);
}
