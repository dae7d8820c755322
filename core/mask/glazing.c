#include "core/mask/glazing.h"

#include "core/scene/material.h"

/* False if it is beside the window. */
static bool place_pane(const world *w, const start_beam *beam, veil v, pane *out)
{
    const scene_instance *instance = &w->scene->instances.items[v.instance];
    const scene_mesh *mesh = &w->scene->meshes.items[instance->mesh];
    const face_set *set = &world_mesh_of(w, v.instance)->faces;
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
    if (!glimpse_box(beam, &placed, &bounds, &out->seen)) return false;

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

bool glazing_gather(glazing *g, const world *w, const start_beam *beam, const lit_set *lit)
{
    size_t count = lit->piece_count ? lit->veils.count : 0;
    g->parallel = beam->parallel;
    g->panes.count = g->chosen.count = 0;
    if (!array_reserve(&g->panes, count) || !array_reserve(&g->chosen, count)) return false;
    for (size_t i = 0; i < count; i++)
        g->panes.count += place_pane(w, beam, lit->veils.items[i], &g->panes.items[g->panes.count]);
    return true;
}

void glazing_free(glazing *g)
{
    array_free(&g->panes);
    array_free(&g->chosen);
}

static bool may_cover(const glimpse *front, const glimpse *back)
{
    return front->nearest < 2 * back->middle - back->nearest && front->rect.low.x <= back->rect.high.x &&
           front->rect.high.x >= back->rect.low.x && front->rect.low.y <= back->rect.high.y &&
           front->rect.high.y >= back->rect.low.y;
}

bool glazing_may_veil(const glazing *g, const glimpse *piece)
{
    for (const pane *p = g->panes.items; p < g->panes.items + g->panes.count; p++)
        if (!p->is_plain && may_cover(&p->seen, piece)) return true;
    return false;
}

void glazing_choose(glazing *g, const glimpse *piece)
{
    g->chosen.count = 0;
    for (size_t i = 0; i < g->panes.count; i++) {
        const pane *p = &g->panes.items[i];
        if (p->is_plain && may_cover(&p->seen, piece)) g->chosen.items[g->chosen.count++] = p;
    }
}
