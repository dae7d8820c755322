#include "core/integrate/sides/side_light.h"

#include "core/base/sampling.h"
#include "core/scene/material.h"
#include "core/visibility/rays.h"

/* A chart is sampled at this many points, and this many more for each texel along its side. */
#define LEAST_SAMPLES 2
#define SAMPLES_ALONG 4
#define MOST_ALONG 1024

#define SKY_RAYS 4 /* from each of them */

bool primitive_may_turn(const scene *s, const scene_primitive *p)
{
    const scene_material *m = material_of(s, p);
    return m->double_sided && !material_is_emissive(m);
}

static double world_area(const scene *s, uint32_t instance, uint32_t triangle)
{
    const scene_instance *placed = &s->instances.items[instance];
    const scene_mesh *mesh = &s->meshes.items[placed->mesh];
    const uint32_t *v = mesh->triangles[triangle].vertex;
    dvec3 first = widen(mesh->positions[v[0]]);
    return length(cross(affine_vector(&placed->world, sub(widen(mesh->positions[v[1]]), first)),
                        affine_vector(&placed->world, sub(widen(mesh->positions[v[2]]), first)))) /
           2;
}

bool light_meter_build(const scene *s, const atlas *a, const ray_tree *rays, const sky *above,
                       light_meter *out)
{
    *out = (light_meter){.scene = s, .atlas = a, .rays = rays, .sky = above};
    double power = 0;
    for (uint32_t i = 0; i < s->instances.count; i++) {
        const scene_mesh *mesh = &s->meshes.items[s->instances.items[i].mesh];
        for (const scene_primitive *p = mesh->primitives; p < mesh->primitives + mesh->primitive_count; p++) {
            double nits = brightness(material_of(s, p)->emission);
            for (uint32_t t = p->first_triangle; nits > 0 && t < p->first_triangle + p->triangle_count; t++) {
                power += nits * world_area(s, i, t);
                if (!array_push(&out->glow, (glowing_triangle){i, t, power})) return false;
            }
        }
    }
    return light_index_build(s, ray_centre(rays), &out->lamps);
}

void light_meter_free(light_meter *m)
{
    light_index_free(&m->lamps);
    array_free(&m->glow);
}

/* One task's. */
typedef struct {
    const light_meter *meter;
    shortlist nearby;
    uint64_t draws;
} probe;

static dvec3 draw(probe *p)
{
    sequence random = sequence_from(p->draws++);
    return sequence_next(&random);
}

/* From one point of one glowing triangle, which is picked by its power. */
static double glow_at(probe *p, dvec3 from, dvec3 normal)
{
    const light_meter *m = p->meter;
    double total = m->glow.count ? m->glow.items[m->glow.count - 1].until : 0;
    if (!(total > 0)) return 0;
    dvec3 random = draw(p);
    size_t low = 0;
    for (size_t high = m->glow.count - 1; low < high;) {
        size_t middle = (low + high) / 2;
        if (m->glow.items[middle].until > random.z * total)
            high = middle;
        else
            low = middle + 1;
    }
    const glowing_triangle *g = &m->glow.items[low];
    dvec2 at = triangle_point((dvec2){random.x, random.y});
    surface_point source = surface_point_at(m->scene, g->instance, g->triangle, at);
    dvec3 path = sub(add(source.position, scale(source.face, ray_clearance(m->rays))), from);
    ray r = {from, unit(path), 0, length(path)};
    double facing = maxd(dot(r.direction, normal), 0) * maxd(-dot(r.direction, source.face), 0);
    if (facing == 0) return 0;
    double area = world_area(m->scene, g->instance, g->triangle),
           odds = (g->until - (low ? g[-1].until : 0)) / total;
    dvec3 nits = product(material_emission(m->scene, g->instance, g->triangle, at),
                         point_share(m->scene, m->rays, &r));
    return brightness(nits) * facing * area / (r.far * r.far + area / PI) / odds;
}

static ray ray_into_dome(probe *p, dvec3 from, dvec3 normal)
{
    affine dome = frame_about(normal);
    dvec3 random = draw(p);
    return (ray){from, unit(affine_vector(&dome, dome_point((dvec2){random.x, random.y}))), 0, INFINITY};
}

static double direct_at(probe *p, dvec3 position, dvec3 normal)
{
    const light_meter *m = p->meter;
    dvec3 from = add(position, scale(normal, ray_clearance(m->rays)));
    double lux = glow_at(p, from, normal);
    shortlist_move(&p->nearby, &m->lamps, position);
    for (int i = 0; i < p->nearby.count; i++) {
        scene_light centre = *p->nearby.items[i].light;
        if (centre.kind == LIGHT_SUN) centre.size = 0; /* a lamp keeps its own, lest its bulb hide it */
        lux += brightness(point_lux(m->scene, m->rays, &centre, position, normal, from));
    }
    for (int i = 0; sky_shines(m->sky) && i < SKY_RAYS; i++) {
        ray r = ray_into_dome(p, from, normal);
        lux += PI / SKY_RAYS *
               brightness(product(sky_radiance(m->sky, r.direction), point_share(m->scene, m->rays, &r)));
    }
    return lux;
}

/* Whatever is in view is taken to be white, and to face this way. */
static double bounced_at(probe *p, dvec3 position, dvec3 normal)
{
    const light_meter *m = p->meter;
    ray r = ray_into_dome(p, add(position, scale(normal, ray_clearance(m->rays))), normal);
    ray_hit hit;
    if (!ray_cast(m->rays, &r, RAY_SEE_THROUGH | RAY_SHADOWLESS, &hit)) return 0;
    surface_point seen = surface_point_at(m->scene, hit.instance, hit.triangle, hit.at);
    return direct_at(p, seen.position, scale(seen.face, hit.front ? 1 : -1));
}

typedef struct {
    double area; /* in square metres */
    double due;  /* the part of a sample that the triangles so far have earned and not had */
    double front, back;
    bool settled;
} tally;

static void sample_triangle(probe *p, uint32_t instance, uint32_t triangle, bool bounced, tally *chart)
{
    const light_meter *m = p->meter;
    if (chart->settled || !(chart->area > 0)) return;
    double samples =
        LEAST_SAMPLES + SAMPLES_ALONG * mind(sqrt(chart->area) / m->atlas->texel_size, MOST_ALONG);
    chart->due += samples * world_area(m->scene, instance, triangle) / chart->area;
    int count = (int)(chart->due + 0.5);
    chart->due -= count;
    for (int i = 0; i < count; i++) {
        dvec3 random = draw(p);
        surface_point at =
            surface_point_at(m->scene, instance, triangle, triangle_point((dvec2){random.x, random.y}));
        chart->front += (bounced ? bounced_at : direct_at)(p, at.position, at.face);
        chart->back += (bounced ? bounced_at : direct_at)(p, at.position, scale(at.face, -1));
    }
}

typedef enum { PASS_AREA, PASS_DIRECT, PASS_BOUNCED } pass;

static void run_pass(probe *p, uint32_t instance, pass kind, tally *charts)
{
    const scene *s = p->meter->scene;
    const atlas *a = p->meter->atlas;
    const atlas_layout *layout = &a->layouts.items[a->instances[instance].layout];
    const scene_mesh *mesh = &s->meshes.items[layout->mesh];
    for (const scene_primitive *part = mesh->primitives; part < mesh->primitives + mesh->primitive_count;
         part++) {
        if (!primitive_may_turn(s, part)) continue;
        for (uint32_t t = part->first_triangle; t < part->first_triangle + part->triangle_count; t++) {
            tally *chart = &charts[chart_of(layout, t)];
            if (kind == PASS_AREA)
                chart->area += world_area(s, instance, t);
            else
                sample_triangle(p, instance, t, kind == PASS_BOUNCED, chart);
        }
    }
}

bool light_meter_compare(const light_meter *m, uint32_t instance, size_t chart_count, bool *back_is_brighter)
{
    tally *charts = allocate(tally, chart_count);
    if (!charts) return false;
    probe p = {.meter = m};
    run_pass(&p, instance, PASS_AREA, charts);
    run_pass(&p, instance, PASS_DIRECT, charts);
    for (size_t i = 0; i < chart_count; i++) charts[i].settled = charts[i].front + charts[i].back > 0;
    run_pass(&p, instance, PASS_BOUNCED, charts);
    for (size_t i = 0; i < chart_count; i++) back_is_brighter[i] = charts[i].back > charts[i].front;
    free(charts);
    return true;
}
