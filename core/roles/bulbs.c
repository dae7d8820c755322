#include "core/roles/bulbs.h"

#include "core/base/sampling.h"
#include "core/lights/panel.h"
#include "core/roles/components.h"
#include "core/scene/material.h"
#include "core/scene/parts.h"

/* In metres along a side: a globe or a fluorescent tube, but no crate. */
#define LARGEST 0.4
#define TUBE_WIDTH 0.1
#define TUBE_LENGTH 1.6

/* Of all directions from the lamp. With any opening it is a shade, unless it glows: such a bulb is often open
 * where its socket is. */
#define CLOSED 0.999
#define NEARLY_CLOSED 0.85

typedef struct {
    uint32_t first, count; /* in the mesh's list of triangles */
    box bounds;
} component;

/* One mesh's. */
typedef struct {
    ARRAY(component) components;
    uint32_t *triangles;
} component_list;

bool lamps_add(lamp_set *lamps, const light_source *l)
{
    return light_bound(l).w == 0 ||
           (array_push(&lamps->lights, *l) && array_push(&lamps->centres.points, light_origin(l)));
}

void lamps_free(lamp_set *lamps)
{
    array_free(&lamps->lights);
    point_tree_free(&lamps->centres);
}

/* Of a panel's outline, or else of a lamp with just its centre. Returns how many. */
static int lamp_corners(const light_source *l, dvec3 out[PANEL_MOST_CORNERS])
{
    out[0] = l->position;
    if (!light_is_panel(l)) return 1;
    panel_outline outline = panel_outline_of(l);
    affine frame = panel_frame(l);
    for (int k = 0; k < outline.count; k++)
        out[k] = affine_point(&frame, (dvec3){outline.corner[k].x, outline.corner[k].y, PANEL_LIFT});
    return outline.count;
}

bool lamps_are_alike(const lamp_set *a, const lamp_set *b)
{
    bool alike = a->lights.count == b->lights.count;
    for (size_t i = 0; alike && i < a->lights.count; i++) {
        dvec3 first[PANEL_MOST_CORNERS], second[PANEL_MOST_CORNERS];
        int count = lamp_corners(&a->lights.items[i], first);
        alike = lamp_corners(&b->lights.items[i], second) == count &&
                memcmp(first, second, (size_t)count * sizeof(dvec3)) == 0;
    }
    return alike;
}

static bool list_components(const scene_mesh *mesh, component_list *out)
{
    uint32_t *slot_of = mesh_components(mesh, false);
    bool ok = slot_of && (out->triangles = allocate(uint32_t, mesh->triangle_count));
    for (uint32_t t = 0; ok && t < mesh->triangle_count; t++) {
        bool is_first = slot_of[t] == t;
        slot_of[t] = is_first ? (uint32_t)out->components.count : slot_of[slot_of[t]];
        ok = !is_first || array_push(&out->components, (component){.bounds = BOX_EMPTY});
        if (ok) out->components.items[slot_of[t]].count++;
    }
    for (uint32_t i = 0, first = 0; ok && i < out->components.count; i++) {
        component *c = &out->components.items[i];
        c->first = first, first += c->count, c->count = 0;
    }
    for (uint32_t t = 0; ok && t < mesh->triangle_count; t++) {
        component *c = &out->components.items[slot_of[t]];
        out->triangles[c->first + c->count++] = t;
        for (int k = 0; k < 3; k++)
            box_include_point(&c->bounds, mesh->positions[mesh->triangles[t].vertex[k]]);
    }
    free(slot_of);
    return ok;
}

static bool encloses(const scene *s, size_t instance, const uint32_t *triangles, uint32_t count, dvec3 point)
{
    double angle = 0, glowing = 0;
    for (const uint32_t *t = triangles; t < triangles + count; t++) {
        dvec3 c[3];
        scene_triangle_corners(s, instance, *t, c);
        double own = solid_angle(sub(c[0], point), sub(c[1], point), sub(c[2], point)) / (4 * PI);
        angle += own;
        if (brightness(material_emission(s, (uint32_t)instance, *t, (dvec2){1.0 / 3, 1.0 / 3})) > 0)
            glowing += own;
    }
    return fabs(angle) > CLOSED || fabs(glowing) > NEARLY_CLOSED;
}

static bool is_bulb(const scene *s, size_t instance, const component_list *list, const component *c,
                    const lamp_set *lamps)
{
    const affine *world = &s->instances.items[instance].world;
    dvec3 size = sub(box_high(&c->bounds), box_low(&c->bounds));
    size = product(size, (dvec3){length(world->x), length(world->y), length(world->z)});
    double longest = maxd(size.x, maxd(size.y, size.z)), others = size.x + size.y + size.z - longest;
    if (longest > (others <= 2 * TUBE_WIDTH ? TUBE_LENGTH : LARGEST)) return false;
    dvec3 centre = affine_point(world, scale(add(box_low(&c->bounds), box_high(&c->bounds)), 0.5));
    nearest_points near = point_tree_nearest(&lamps->centres, centre, length(size) / 2);
    for (int i = 0; i < near.count; i++) {
        dvec3 corner[PANEL_MOST_CORNERS];
        int left = lamp_corners(&lamps->lights.items[near.number[i]], corner);
        while (left > 0 && encloses(s, instance, list->triangles + c->first, c->count, corner[left - 1]))
            left--;
        if (left == 0) return true;
    }
    return false;
}

typedef struct {
    scene *scene;
    const lamp_set *lamps;
    component_list *lists; /* one for each mesh; empty until a lamp is near it */
    triangle_groups groups;
    ARRAY(scene_instance) holders; /* those that have a bulb, in the order of their nodes */
} bulb_search;

static bool may_hold_bulb(const bulb_search *b, size_t instance)
{
    const scene_instance *placed = &b->scene->instances.items[instance];
    if (placed->casts_no_shadow || placed->role.casts_shadow == CHOICE_YES) return false;
    if (placed->role.kind == ROLE_STATIC && placed->role.reason) return false;
    scene_box around = scene_instance_bounds(b->scene, instance);
    return point_tree_nearest(&b->lamps->centres, scene_box_centre(&around),
                              length(scene_box_size(&around)) / 2)
               .count > 0;
}

static bool search_instance(bulb_search *b, size_t instance)
{
    const scene_instance *placed = &b->scene->instances.items[instance];
    const scene_mesh *mesh = scene_mesh_of(b->scene, instance);
    component_list *list = &b->lists[placed->mesh];
    if (!list->triangles && !list_components(mesh, list)) return false;

    bool found = false;
    uint32_t **groups = &b->groups.items[placed->mesh];
    for (const component *c = list->components.items; c < list->components.items + list->components.count;
         c++) {
        if (!is_bulb(b->scene, instance, list, c, b->lamps)) continue;
        for (const uint32_t *t = list->triangles + c->first; t < list->triangles + c->first + c->count; t++) {
            if (scene_primitive_of(mesh, *t)->see_through) continue;
            if (!*groups && !(*groups = allocate(uint32_t, mesh->triangle_count))) return false;
            (*groups)[*t] = found = true;
        }
    }
    return !found || array_push(&b->holders, *placed);
}

static bool divide(bulb_search *b)
{
    scene *s = b->scene;
    uint32_t *group_of;
    bool ok = scene_divide(s, &b->groups, &group_of);
    qsort(b->holders.items, b->holders.count, sizeof(scene_instance), scene_instance_compare);
    for (scene_instance *i = s->instances.items; ok && i < s->instances.items + s->instances.count; i++)
        i->casts_no_shadow |= group_of[i->mesh] && bsearch(i, b->holders.items, b->holders.count, sizeof *i,
                                                           scene_instance_compare);
    free(group_of);
    return ok;
}

bool bulbs_open(scene *s, const lamp_set *lamps, bool *any)
{
    size_t mesh_count = s->meshes.count;
    bulb_search b = {s, lamps, .lists = allocate(component_list, mesh_count)};
    bool ok = b.lists && triangle_groups_create(s, &b.groups);
    for (size_t i = 0; ok && lamps->lights.count > 0 && i < s->instances.count; i++)
        ok = !may_hold_bulb(&b, i) || search_instance(&b, i);
    *any = b.holders.count > 0;
    ok = ok && (!*any || divide(&b));

    for (size_t i = 0; b.lists && i < mesh_count; i++) {
        array_free(&b.lists[i].components);
        free(b.lists[i].triangles);
    }
    free(b.lists);
    triangle_groups_free(&b.groups);
    array_free(&b.holders);
    return ok;
}
