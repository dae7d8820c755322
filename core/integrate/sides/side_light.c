#include "core/integrate/sides/side_light.h"

#include "core/base/sampling.h"
#include "core/scene/material.h"

/* A chart is sampled at this many points, and this many more for each texel along its side. */
#define LEAST_SAMPLES 2
#define SAMPLES_ALONG 4
#define MOST_ALONG 1024

#define SKY_RAYS 16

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

bool light_meter_build(const scene *s, const atlas *a, const lighting *l, const sky *above, light_meter *out)
{
    *out = (light_meter){
        .atlas = a, .view = {.scene = s, .rays = l->rays, .sky = above, .isa = l->isa, .group_count = 1}};
    return light_tree_build(l->lights, ray_centre(l->rays), &out->lights) &&
           emitter_tree_build(s, ALL_GROUPS, ray_centre(l->rays), INFINITY, &out->emitters);
}

void light_meter_free(light_meter *m)
{
    light_tree_free(&m->lights);
    emitter_tree_free(&m->emitters);
}

/* One task's. */
typedef struct {
    const light_meter *meter;
    shader *shader;
    shortlist nearby;
    uint32_t draws;
    bool failed;
} meter_reader;

static sequence draw(meter_reader *p) { return sequence_from(p->draws++); }

static ray ray_into_dome(meter_reader *p, dvec3 from, dvec3 normal)
{
    affine dome = frame_about(normal);
    sequence random = draw(p);
    return (ray){from, direction_in_dome(&random, &dome), 0, INFINITY};
}

static double direct_at(meter_reader *p, dvec3 position, dvec3 normal)
{
    const light_meter *m = p->meter;
    receiver_point at = {position, normal, normal, add(position, scale(normal, ray_clearance(m->view.rays)))};
    shortlist_move(&p->nearby, &m->lights, position, 0);
    vec3 lux = {0, 0, 0}, gathered = lux;
    p->failed |= !shade_points(p->shader, &at, 1, p->nearby.lights, (size_t)p->nearby.count, &lux);
    point_gather roughly = {
        &m->view, &m->emitters, {1, 0}, sky_shines(m->view.sky) ? SKY_RAYS : 0, m->atlas->texel_size};
    p->failed |= !gather_at_point(&roughly, &at, NULL, p->draws++, &gathered);
    return brightnessf(addf(lux, gathered));
}

/* Whatever is in view is taken to be white, and to face this way. */
static double bounced_at(meter_reader *p, dvec3 position, dvec3 normal)
{
    const light_meter *m = p->meter;
    ray r = ray_into_dome(p, add(position, scale(normal, ray_clearance(m->view.rays))), normal);
    ray_hit hit;
    if (!ray_cast(m->view.rays, &r, RAY_NOT_SOLID, &hit)) return 0;
    surface_point seen = surface_point_at(m->view.scene, hit.instance, hit.triangle, hit.at);
    return direct_at(p, seen.position, scale(seen.face, hit.front ? 1 : -1));
}

typedef struct {
    double area; /* in square metres */
    double due;  /* the part of a sample that the triangles so far have earned and not had */
    double front, back;
    bool settled;
} chart_tally;

static void sample_triangle(meter_reader *p, uint32_t instance, uint32_t triangle, bool bounced,
                            chart_tally *chart)
{
    const light_meter *m = p->meter;
    if (chart->settled || !(chart->area > 0)) return;
    double samples =
        LEAST_SAMPLES + SAMPLES_ALONG * mind(sqrt(chart->area) / m->atlas->texel_size, MOST_ALONG);
    chart->due += samples * world_area(m->view.scene, instance, triangle) / chart->area;
    int count = (int)(chart->due + 0.5);
    chart->due -= count;
    for (int i = 0; i < count; i++) {
        sequence run = draw(p);
        dvec3 random = sequence_next(&run);
        surface_point at =
            surface_point_at(m->view.scene, instance, triangle, triangle_point((dvec2){random.x, random.y}));
        chart->front += (bounced ? bounced_at : direct_at)(p, at.position, at.face);
        chart->back += (bounced ? bounced_at : direct_at)(p, at.position, scale(at.face, -1));
    }
}

typedef enum { PASS_AREA, PASS_DIRECT, PASS_BOUNCED } meter_pass;

static void run_pass(meter_reader *p, uint32_t instance, meter_pass kind, chart_tally *charts)
{
    const scene *s = p->meter->view.scene;
    const atlas *a = p->meter->atlas;
    const atlas_layout *layout = &a->layouts.items[a->instances[instance].layout];
    const scene_mesh *mesh = &s->meshes.items[layout->mesh];
    for (const scene_primitive *part = mesh->primitives; part < mesh->primitives + mesh->primitive_count;
         part++) {
        if (!primitive_may_turn(s, part)) continue;
        for (uint32_t t = part->first_triangle; t < part->first_triangle + part->triangle_count; t++) {
            chart_tally *chart = &charts[chart_of(layout, t)];
            if (kind == PASS_AREA)
                chart->area += world_area(s, instance, t);
            else
                sample_triangle(p, instance, t, kind == PASS_BOUNCED, chart);
        }
    }
}

bool light_meter_compare(const light_meter *m, shader *s, uint32_t instance, size_t chart_count,
                         bool *back_is_brighter)
{
    chart_tally *charts = allocate(chart_tally, chart_count);
    if (!charts) return false;
    meter_reader p = {.meter = m, .shader = s};
    run_pass(&p, instance, PASS_AREA, charts);
    run_pass(&p, instance, PASS_DIRECT, charts);
    for (size_t i = 0; i < chart_count; i++) charts[i].settled = charts[i].front + charts[i].back > 0;
    run_pass(&p, instance, PASS_BOUNCED, charts);
    for (size_t i = 0; i < chart_count; i++) back_is_brighter[i] = charts[i].back > charts[i].front;
    free(charts);
    return !p.failed;
}
