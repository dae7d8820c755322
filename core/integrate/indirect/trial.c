/* A few hundred texels cast rays, which are timed. The direct light where those land tells how much of a
 * texel's light is gathered, and so how many rays the gather would take there. The other steps are counted in
 * rays too. */
#include "core/integrate/indirect/trial.h"

#include "core/integrate/indirect/effort.h"
#include "core/integrate/shade.h"
#include "core/lights/light_tree.h"
#include "core/scene/material.h"

#define SAMPLED_TEXELS 384
#define SHADED_RAYS 8 /* of each one's RAY_STREAM */
#define BRIGHTEST_LIGHTS 8
#define MOST_ALIKE 64 /* surfels, that share their emission's probes */

/* Fitted to real bakes. tests/bench/foresight.py compares them anew. */
#define TEXELS_PER_CLUSTER 160
#define PATCHES_PER_CLUSTER 4
#define RAYS_PER_SURFEL 2.0   /* that its share of the other steps costs as much as; */
#define RAYS_PER_CLUSTER 40.0 /* and the same for a coarse cluster */
#define READING 2.2           /* what a ray costs once it is aimed and reads the light where it lands */
#define LATER_BOUNCES 1.5     /* all the gathered light, over its first bounce */
#define DIMMEST 0.02          /* of the mean light */
#define BYTES_PER_SURFEL 76
#define BYTES_PER_CLUSTER 900
#define BYTES_PER_RAY 1.5

typedef struct {
    const indirect_job *job;
    double (*clock)(void);
    indirect_effort effort;
    light_tree lights;
    shader **shaders;
    emitter_tree emitters;
    bool failed; /* memory ran out */

    double texels, clusters;
    /* Summed over the sampled texels: */
    double count, lux, rays, ray_seconds, emission_seconds;
} gather_sampler;

static double direct_at(gather_sampler *t, dvec3 position, dvec3 normal)
{
    receiver_point at = {position, normal, normal, add(position, scale(normal, ray_clearance(t->job->rays)))};
    shortlist nearby = {0};
    shortlist_move(&nearby, &t->lights, position, 0);
    vec3 lux = {0, 0, 0};
    t->failed |= !shade_points(t->shaders[0], &at, 1, nearby.lights,
                               (size_t)mini(nearby.count, BRIGHTEST_LIGHTS), &lux);
    return brightnessf(lux);
}

/* What some rays show of the light that a texel gathers. */
typedef struct {
    double lux, openness;
} rough_gather;

static rough_gather look_along(gather_sampler *t, const ray *rays, double open_distance)
{
    const scene *s = t->job->patches->geometry->scene;
    rough_gather sum = {0, 0};
    for (const ray *r = rays; r < rays + RAY_STREAM; r += RAY_STREAM / SHADED_RAYS) {
        ray_hit hit;
        if (!ray_cast(t->job->rays, r, RAY_NOT_SOLID, &hit)) {
            sum.lux += PI * brightness(sky_radiance(t->job->sky, r->direction)), sum.openness++;
        } else if (hit.front) {
            surface_point p = surface_point_at(s, hit.instance, hit.triangle, hit.at);
            sum.openness += mind(hit.distance / open_distance, 1);
            if (t->job->bounces > 0)
                sum.lux += LATER_BOUNCES * direct_at(t, p.position, p.face) *
                           brightness(material_rough_albedo(s, hit.instance, hit.triangle, hit.at));
        }
    }
    return (rough_gather){sum.lux / SHADED_RAYS, sum.openness / SHADED_RAYS};
}

/* The texel stands in for all the surfels of a cluster. */
static void sample_texel(gather_sampler *t, const surface_point *p, double size)
{
    const indirect_job *job = t->job;
    dvec3 start = add(p->position, scale(p->face, ray_clearance(job->rays)));
    surfel s;
    const surfel_set surfels = surfels_of_point(job->rays, start, p->face, p->face, size, &s);
    const uint32_t members[MOST_ALIKE] = {0};
    const radiance_cache view = {job->patches->geometry->scene, job->rays, job->sky, job->isa,
                                 .group_count = 1};
    ray rays[RAY_STREAM];
    aimed_ray aimed[RAY_STREAM];
    ray_fan fan = {&surfels, members, 1, &(lobe_set){0}, RAY_STREAM, (uint64_t)t->count++};
    for (uint32_t i = 0; i < RAY_STREAM; i += LANES)
        ISA_CHOOSE(job->isa, aim_kernel)(&fan, i, rays + i, aimed + i);

    path_vertices vertices = {0};
    double mark = t->clock();
    t->failed |= !radiance_cache_trace(&view, rays, RAY_STREAM, &vertices);
    t->ray_seconds += (t->clock() - mark) / RAY_STREAM;
    array_free(&vertices);

    rough_gather found = look_along(t, rays, CELL_TEXELS * size);
    double all = found.lux + direct_at(t, p->position, p->face),
           alike = clampd(t->texels / t->clusters / 2, 1, MOST_ALIKE);
    t->rays +=
        gather_usual_rays(&t->effort.gather, alike, found.openness, all > 0 ? found.lux / all : 1) / alike;

    /* So few rays may find no light where a bake finds some. */
    t->lux += all, all = maxd(all, DIMMEST * t->lux / t->count);
    vec3 lux;
    mark = t->clock();
    emissive_light(&(emissive_job){&t->emitters, &surfels, t->effort.emissive, {&lux, NULL}}, members,
                   (uint32_t)alike, all, fan.seed);
    t->emission_seconds += (t->clock() - mark) / alike;
}

/* Counts the texels and guesses the clusters; or, given a step, samples a texel in each so many. */
static void walk_patches(gather_sampler *t, double step)
{
    const scene_patches *all = t->job->patches;
    sequence numbers = sequence_from(0);
    double due = 0.5;
    for (const patch_batch *b = all->batches.items; b != all->batches.items + all->batches.count; b++)
        for (uint32_t i = b->first; i < b->end; i++) {
            const patch *p = patch_at(all, b->instance, i);
            polygon outline = patch_outline(p);
            dvec2 middle = {0, 0};
            double area = fabs(polygon_area(&outline, &middle)),
                   texels = mind(area + sqrt(area), p->width * p->height);
            if (step == 0) {
                t->texels += texels,
                    t->clusters += texels / TEXELS_PER_CLUSTER + mind(area, 1) / PATCHES_PER_CLUSTER;
                continue;
            }
            due += texels / step;
            int count = (int)due;
            for (due -= count; count > 0; count--) {
                dvec3 u = sequence_next(&numbers);
                dvec2 corner = outline.corner[(int)(u.x * outline.count)];
                surface own = patch_surface(all, b->instance, p);
                surface_point at =
                    surface_point_on(&own, add2(middle, scale2(sub2(corner, middle), 0.9 * u.y)));
                sample_texel(t, &at, own.texel_size);
            }
        }
}

static gather_cost cost_of(const gather_sampler *t)
{
    double per_sample = t->texels / maxd(t->count, 1), ray_seconds = t->ray_seconds / maxd(t->count, 1);
    double transport_rays = t->effort.transport_rays * t->texels + LANES / 2.0 * t->clusters,
           rays = job_gathers(t->job) ? t->rays * per_sample + transport_rays +
                                            (double)t->job->point_count * t->effort.point_rays
                                      : 0;
    return (gather_cost){
        ray_seconds * (READING * rays + RAYS_PER_SURFEL * t->texels + RAYS_PER_CLUSTER * t->clusters) +
            t->emission_seconds * per_sample,
        BYTES_PER_SURFEL * t->texels + BYTES_PER_CLUSTER * t->clusters + BYTES_PER_RAY * rays +
            job_gathers(t->job) * transport_rays * sizeof(surface_transfer) +
            (double)(t->emitters.emitters.count * sizeof(emitter) +
                     t->emitters.nodes.count * sizeof(emitter_node))};
}

status gather_trial(const indirect_job *job, const lighting *direct, double (*clock)(void), gather_cost *out,
                    error *err)
{
    gather_sampler t = {job, clock, .shaders = shaders_create(direct, SHADE_LUX, 1)};
    double mark = clock();
    t.failed = !t.shaders || !light_tree_build(direct->lights, ray_centre(job->rays), &t.lights) ||
               !emitter_tree_build(job->patches->geometry->scene, ALL_GROUPS, ray_centre(job->rays),
                                   EMISSIVE_DETAIL * job->patches->atlas->texel_size, &t.emitters);
    double building = clock() - mark;
    walk_patches(&t, 0);
    t.effort = indirect_effort_for(job->effort, t.clusters, (double)job->point_count);
    if (!t.failed && t.texels > 0) walk_patches(&t, t.texels / SAMPLED_TEXELS);
    *out = cost_of(&t);
    out->cpu_seconds += building;
    shaders_free(t.shaders, 1);
    light_tree_free(&t.lights);
    emitter_tree_free(&t.emitters);
    return t.failed ? FAIL_MEMORY(err) : STATUS_OK;
}
