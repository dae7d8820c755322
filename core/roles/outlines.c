/* A room of inward planes is inside out too. What tells them apart is that nearly all of an outline looks
 * straight at the front of something, from close by, and that this thing fills it. */
#include "core/roles/outlines.h"

#include "core/base/sampling.h"
#include "core/roles/components.h"
#include "core/scene/material.h"
#include "core/scene/parts.h"

#define SAMPLES 64
#define MOST_MISSES 24 /* a hull has parts over cut-outs, and parts that reach into other things */
#define OPPOSED (-0.5) /* a cosine */

/* In metres: a gap is close if it is under the first, or under a share of the hull's size and the second. */
#define ALWAYS_CLOSE 0.05
#define NEVER_CLOSE 0.4
#define CLOSE_SHARE 0.1

#define ROOM 1 /* metres of open space */
#define MOST_LAYERS 16

#define SOLID 0.002 /* volume over area to the power 1.5: a cube has 0.07, and a flat sheet 0 */

static bool is_on(const scene *s, const ray_hit *hit, uint32_t instance, const scene_primitive *p)
{
    return hit->instance == instance && scene_primitive_of(scene_mesh_of(s, instance), hit->triangle) == p;
}

/* Whether a ray that has met something in the hull then crosses open space, as it does past furniture. */
static bool crosses_room(const scene *s, const ray_tree *rays, ray r, ray_hit last, uint32_t instance,
                         const scene_primitive *p)
{
    ray_hit hit;
    for (int i = 0; i < MOST_LAYERS; i++, last = hit) {
        r.near = ray_beyond(rays, &last), r.far = INFINITY;
        if (!ray_cast(rays, &r, 0, &hit)) return false;
        bool is_hull = is_on(s, &hit, instance, p);
        if (hit.distance - last.distance > ROOM && hit.front && !(is_hull && last.front)) return true;
        if (is_hull) return false;
    }
    return false;
}

static bool hugs_at(const scene *s, const ray_tree *rays, uint32_t instance, uint32_t triangle, dvec2 at,
                    double gap)
{
    surface_point from = surface_point_at(s, instance, triangle, at);
    ray_hit hit;
    ray r = {from.position, from.face, ray_clearance(rays), gap};
    if (!ray_cast(rays, &r, 0, &hit) || !hit.front) return false;
    const scene_primitive *p = scene_primitive_of(scene_mesh_of(s, instance), triangle);
    return !is_on(s, &hit, instance, p) &&
           dot(surface_point_at(s, hit.instance, hit.triangle, hit.at).face, from.face) < OPPOSED &&
           !crosses_room(s, rays, r, hit, instance, p);
}

/* Samples are spread by area. */
static bool hugs_something(const scene *s, const ray_tree *rays, uint32_t instance, const scene_primitive *p)
{
    const scene_mesh *mesh = scene_mesh_of(s, instance);
    const affine *world = &s->instances.items[instance].world;
    affine turn = affine_for_normals(world);
    double total = 0, passed = 0;
    scene_box around = SCENE_BOX_EMPTY;
    for (uint32_t t = p->first_triangle; t < p->first_triangle + p->triangle_count; t++)
        total += scene_triangle_area(mesh, t, &turn);
    for (uint32_t v = p->first_vertex; v < p->first_vertex + p->vertex_count; v++)
        around = scene_box_with(around, affine_point(world, widen(mesh->positions[v])));
    double gap = clampd(CLOSE_SHARE * scene_box_longest(&around), ALWAYS_CLOSE, NEVER_CLOSE);

    int taken = 0, misses = 0;
    sequence run = {0};
    for (uint32_t t = p->first_triangle; t < p->first_triangle + p->triangle_count && misses <= MOST_MISSES;
         t++)
        for (passed += scene_triangle_area(mesh, t, &turn); passed > total * (taken + 0.5) / SAMPLES;
             taken++) {
            dvec3 u = sequence_next(&run);
            misses += !hugs_at(s, rays, instance, t, triangle_point((dvec2){u.x, u.y}), gap);
        }
    return taken > 0 && misses <= MOST_MISSES;
}

typedef struct {
    dvec3 moment; /* its area times its centroid */
    double area, volume;
} component_sums;

/* Whether most of it, by area, is in components whose fronts look inwards. False too if memory runs out. */
static bool is_inside_out(const scene_mesh *mesh, const scene_primitive *p, const uint32_t *roots,
                          bool *failed)
{
    component_sums *sums = allocate(component_sums, p->triangle_count);
    *failed = !sums;
    for (int pass = 0; sums && pass < 2; pass++)
        for (uint32_t t = p->first_triangle; t < p->first_triangle + p->triangle_count; t++) {
            component_sums *own = &sums[roots[t] - p->first_triangle];
            const uint32_t *v = mesh->triangles[t].vertex;
            dvec3 a = widen(mesh->positions[v[0]]), b = widen(mesh->positions[v[1]]),
                  c = widen(mesh->positions[v[2]]), doubled = area_normal(a, b, c);
            if (pass == 0) {
                own->area += length(doubled) / 2;
                own->moment = add(own->moment, scale(add(add(a, b), c), length(doubled) / 6));
            } else if (own->area > 0) {
                own->volume += dot(sub(a, scale(own->moment, 1 / own->area)), doubled) / 6;
            }
        }
    double balance = 0;
    for (const component_sums *c = sums; sums && c < sums + p->triangle_count; c++)
        if (fabs(c->volume) > SOLID * c->area * sqrt(c->area)) balance += c->volume < 0 ? c->area : -c->area;
    free(sums);
    return balance > 0;
}

static bool search_mesh(const scene *s, const ray_tree *rays, uint32_t instance, uint32_t **groups)
{
    const scene_mesh *mesh = scene_mesh_of(s, instance);
    uint32_t *roots = NULL;
    bool failed = false;
    for (const scene_primitive *p = mesh->primitives; !failed && p < mesh->primitives + mesh->primitive_count;
         p++) {
        if (material_of(s, p)->double_sided || !hugs_something(s, rays, instance, p)) continue;
        failed = !roots && !(roots = mesh_components(mesh, true));
        if (failed || !is_inside_out(mesh, p, roots, &failed)) continue;
        failed = !*groups && !(*groups = allocate(uint32_t, mesh->triangle_count));
        for (uint32_t t = 0; !failed && t < p->triangle_count; t++) (*groups)[p->first_triangle + t] = 1;
    }
    free(roots);
    return !failed;
}

static bool may_be_outline(const scene_instance *i) { return i->role.kind != ROLE_STATIC || !i->role.reason; }

bool outlines_infer(scene *s, const ray_tree *rays, bool *any)
{
    triangle_groups groups;
    bool *is_searched = allocate(bool, s->meshes.count),
         ok = triangle_groups_create(s, &groups) && is_searched;
    *any = false;
    for (uint32_t i = 0; ok && i < s->instances.count; i++) {
        uint32_t mesh = s->instances.items[i].mesh;
        if (is_searched[mesh] || !may_be_outline(&s->instances.items[i])) continue;
        is_searched[mesh] = true;
        ok = search_mesh(s, rays, i, &groups.items[mesh]);
        *any |= groups.items[mesh] != NULL;
    }

    uint32_t *group_of = NULL;
    ok = ok && (!*any || scene_divide(s, &groups, &group_of));
    for (scene_instance *i = s->instances.items; ok && *any && i < s->instances.items + s->instances.count;
         i++) {
        if (!group_of[i->mesh] || !may_be_outline(i) || i->role.kind == ROLE_OUTLINE) continue;
        if (role_is_drawn(i->role.kind))
            i->role.kind = ROLE_OUTLINE, i->role.reason = "it is turned inside out, and hugs another mesh";
        i->casts_no_shadow = i->role.casts_shadow != CHOICE_YES;
    }
    free(group_of);
    free(is_searched);
    triangle_groups_free(&groups);
    return ok;
}
