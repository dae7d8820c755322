#include "core/integrate/probe_direct.h"

#include "core/base/sampling.h"
#include "core/lights/evaluate.h"
#include "core/visibility/rays.h"

/* A light that would give less than one part in this many is taken only by chance, and then counts for that
 * much. So a probe casts rays to no more lights than that, however many there are. */
#define MOST_LIGHTS 256

/* Sides of its cell. A probe stands for all of that, so a lamp that is nearer counts as if it were there. */
#define NEAREST_LAMP 0.4

/* Up to LANES probes that follow each other, and so lie together. */
typedef struct {
    const probe_shading *job;
    size_t first;
    int count;
    dvec3 origin;
    vf3 at;
    vf nearest_squared;
} probe_pack;

typedef struct {
    vf3 direction, lux; /* head on */
    vf level;
} arriving_light;

static arriving_light light_arriving(const probe_pack *p, const light_source *l)
{
    light_source nearby = light_in_frame(l, p->origin, (dvec3[]){{1, 0, 0}, {0, 1, 0}, {0, 0, 1}});
    light_kernel k = light_kernel_for(&nearby, 0);
    light_bounds b = light_bound(&nearby);
    vf3 way = sub3(splat3(narrow(b.centre)), scale3(p->at, vf_splat((float)b.w))), toward = unit3(way);
    incident_light in = light_evaluate(&k, p->at, &toward);
    vf radius = vf_splat((float)b.radius), squared = vf_max(dot3(way, way), radius * radius);
    vf3 lux = scale3(light_color_at(&k, p->at),
                     b.w > 0 ? in.head_on * vf_min(squared / p->nearest_squared, vf_splat(1)) : in.head_on);
    return (arriving_light){in.direction, lux,
                            p->job->mask_channel == NO_CHANNEL ? lux.x + lux.y + lux.z : in.head_on};
}

static void add_light(const probe_pack *p, int lane, const light_source *l, const arriving_light *in,
                      float weight)
{
    const probe_shading *job = p->job;
    size_t number = p->first + (size_t)lane;
    vec3 toward = vf3_lane(&in->direction, lane),
         share = narrow(
             rays_share(job->rays, l, probe_position(job->probes, number), widen(toward), widen(toward)));
    if (job->mask_channel != NO_CHANNEL)
        job->probes->probes.items[number].mask[job->mask_channel] = minf(brightnessf(share), 1);
    else
        harmonics_add_light(&probe_group_light(job->probes, job->group)[number], toward,
                            scalef(productf(vf3_lane(&in->lux, lane), share), weight));
}

static status light_pack(void *context, size_t task, int worker, error *err)
{
    (void)worker, (void)err;
    const probe_shading *job = context;
    const probe_set *set = job->probes;
    probe_pack p = {job, task * LANES, (int)mind((double)(set->probes.count - task * LANES), LANES),
                    probe_position(set, task * LANES), .nearest_squared = vf_splat(1)};
    for (int i = 0; i < p.count; i++) {
        double nearest =
            NEAREST_LAMP * probe_cell_side(&set->grid, set->probes.items[p.first + (size_t)i].cell);
        vf3_set_lane(&p.at, i, narrow(sub(probe_position(set, p.first + (size_t)i), p.origin)));
        p.nearest_squared[i] = (float)(nearest * nearest);
    }
    const light_source *lights = job->lights->items, *end = lights + job->lights->count;
    vf faint = {0}, due = vf_splat(0.5f);
    for (const light_source *l = lights;
         job->lights->count > MOST_LIGHTS && job->mask_channel == NO_CHANNEL && l < end; l++)
        faint += light_arriving(&p, l).level * (1.0f / MOST_LIGHTS);
    for (const light_source *l = lights; l < end; l++) {
        arriving_light in = light_arriving(&p, l);
        for (unsigned lanes = vi_bits((in.level > 0) & (LANE_NUMBERS < p.count)); lanes; lanes &= lanes - 1) {
            int lane = __builtin_ctz(lanes);
            float chance = in.level[lane] / maxf(in.level[lane], faint[lane]);
            if ((due[lane] += chance) < 1) continue;
            due[lane]--;
            add_light(&p, lane, l, &in, 1 / chance);
        }
    }
    return STATUS_OK;
}

status probes_light_directly(const probe_shading *job, pool *threads, progress_part part, error *err)
{
    return progress_for(part, threads, (job->probes->probes.count + LANES - 1) / LANES, light_pack,
                        (void *)job, err);
}
