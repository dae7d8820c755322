#include "core/visibility/maps/glazing.h"

#include "core/scene/material.h"

/* False if it is beside the window. */
static bool place_pane(const beam_scene *w, const start_beam *beam, transmitter v, pane *out)
{
    const scene_instance *instance = &w->scene->instances.items[v.instance];
    const scene_mesh *mesh = &w->scene->meshes.items[instance->mesh];
    const face_set *set = &beam_mesh_of(w, v.instance)->faces;
    uint32_t triangle = set->triangles.items[set->faces.items[v.face].first_triangle];
    affine placed = beam_placement(beam, &instance->world);
    box bounds = BOX_EMPTY;
    dvec3 p[3], h[3];
    for (int k = 0; k < 3; k++) {
        vec3 corner = mesh->positions[mesh->triangles[triangle].vertex[k]];
        box_include_point(&bounds, corner);
        h[k] = p[k] = affine_point(&placed, widen(corner));
        if (beam->parallel) h[k].z = 1;
    }
    if (!project_box(beam, &placed, &bounds, &out->seen)) return false;

    painted_triangle paint = material_triangle(w->scene, v.instance, triangle);
    out->is_plain = !paint.varies;
    if (paint.varies) return true;
    double winding = dot(h[0], cross(h[1], h[2])) > 0 ? 1 : -1;
    for (int k = 0; k < 3; k++) out->edge[k] = narrow(scale(unit(cross(h[k], h[(k + 1) % 3])), winding));
    out->normal = scale(unit(area_normal(p[0], p[1], p[2])), winding);
    out->distance = dot(out->normal, p[0]);
    out->share = narrow(material_mean_transmittance(&paint, (dvec2){0, 0}, 0));
    return true;
}

bool glass_gather(glass *g, const beam_scene *w, const start_beam *beam, const lit_set *lit)
{
    size_t count = lit->cluster_count ? lit->transmitters.count : 0;
    g->parallel = beam->parallel;
    g->panes.count = g->chosen.count = 0;
    if (!array_reserve(&g->panes, count) || !array_reserve(&g->chosen, count)) return false;
    for (size_t i = 0; i < count; i++)
        g->panes.count += place_pane(w, beam, lit->transmitters.items[i], &g->panes.items[g->panes.count]);
    return true;
}

void glass_free(glass *g)
{
    array_free(&g->panes);
    array_free(&g->chosen);
}

static bool may_cover(const projected_bounds *front, const projected_bounds *back)
{
    return front->nearest < 2 * back->middle - back->nearest && front->rect.low.x <= back->rect.high.x &&
           front->rect.high.x >= back->rect.low.x && front->rect.low.y <= back->rect.high.y &&
           front->rect.high.y >= back->rect.low.y;
}

bool glass_may_cut_out(const glass *g, const projected_bounds *cluster)
{
    for (const pane *p = g->panes.items; p < g->panes.items + g->panes.count; p++)
        if (!p->is_plain && may_cover(&p->seen, cluster)) return true;
    return false;
}

void glass_choose(glass *g, const projected_bounds *cluster)
{
    g->chosen.count = 0;
    for (size_t i = 0; i < g->panes.count; i++) {
        const pane *p = &g->panes.items[i];
        if (p->is_plain && may_cover(&p->seen, cluster)) g->chosen.items[g->chosen.count++] = p;
    }
}
