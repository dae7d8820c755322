#include "core/visibility/trace.h"

#include "core/scene/material.h"
#include "core/visibility/maps/preview.h"

struct trace_scratch {
    tracer *tracer;
    outliner outliner;
    previewer previewer;
    ARRAY(projected_bounds) cutouts;
    placed_clusters behind_cutouts;
    lit_set unshadowed;
};

trace_scratch *trace_scratch_create(isa_path isa)
{
    trace_scratch *s = allocate(trace_scratch, 1);
    if (s && (s->tracer = tracer_create(isa))) return s;
    free(s);
    return NULL;
}

void trace_scratch_free(trace_scratch *s)
{
    if (!s) return;
    tracer_free(s->tracer);
    outliner_free(&s->outliner);
    previewer_free(&s->previewer);
    array_free(&s->cutouts);
    array_free(&s->behind_cutouts);
    array_free(&s->unshadowed.faces);
    polygon_list_free(&s->unshadowed.polygons);
    free(s);
}

/* False unless it is in the window, and its transmittance varies. */
static bool project_cutout(const beam_scene *w, const start_beam *beam, transmitter t, projected_bounds *out)
{
    const scene_instance *instance = &w->scene->instances.items[t.instance];
    const face_set *set = &beam_mesh_of(w, t.instance)->faces;
    const face *f = &set->faces.items[t.face];
    if (!material_triangle(w->scene, t.instance, set->triangles.items[f->first_triangle]).varies)
        return false;
    box bounds = BOX_EMPTY;
    for (int k = 0; k < f->corner_count; k++)
        box_include_point(&bounds, set->corners.items[f->first_corner + k]);
    affine placed = beam_placement(beam, &instance->world);
    return project_box(beam, &placed, &bounds, out);
}

static bool may_cover(const projected_bounds *front, const projected_bounds *back)
{
    return front->nearest < 2 * back->middle - back->nearest && front->rect.low.x <= back->rect.high.x &&
           front->rect.high.x >= back->rect.low.x && front->rect.low.y <= back->rect.high.y &&
           front->rect.high.y >= back->rect.low.y;
}

/* Shading points are too coarse a sample of a cut-out's texture, so the clusters that may be behind one are
 * listed, to be taken face by face. */
static bool find_behind_cutouts(trace_scratch *s, const beam_scene *w, const start_beam *beam,
                                const lit_set *lit)
{
    projected_bounds seen;
    s->cutouts.count = 0;
    for (size_t i = 0; lit->cluster_count && i < lit->transmitters.count; i++)
        if (project_cutout(w, beam, lit->transmitters.items[i], &seen) && !array_push(&s->cutouts, seen))
            return false;
    for (size_t i = 0; s->cutouts.count && i < lit->cluster_count; i++) {
        if (!project_cluster(beam, w, lit->clusters[i], &seen)) continue;
        size_t k = 0;
        while (k < s->cutouts.count && !may_cover(&s->cutouts.items[k], &seen)) k++;
        if (k < s->cutouts.count && !array_push(&s->behind_cutouts, lit->clusters[i])) return false;
    }
    return true; /* sorted, as the lit set's are */
}

static const lit_set *trace_past_detail(trace_scratch *s, const lighting *l, const start_beam *beam,
                                        depth_bounds *bounds, shadow_map **map)
{
    const beam_scene *w = l->patches->geometry;
    const lit_set *lit = tracer_trace_past_detail(s->tracer, w, beam, &s->behind_cutouts);
    if (!lit || !find_behind_cutouts(s, w, beam, lit)) return NULL;
    if (bounds) depth_bounds_add_trace(bounds, beam, lit); /* a second trace only has more in its way */
    if (s->behind_cutouts.count) lit = tracer_trace_past_detail(s->tracer, w, beam, &s->behind_cutouts);
    return lit && shadow_map_from_trace(l->detail, beam, lit, &s->outliner, l->isa, map) ? lit : NULL;
}

static const lit_set *draw_preview(trace_scratch *s, const lighting *l, const start_beam *beam,
                                   depth_bounds *bounds, shadow_map **map)
{
    previewer *p = &s->previewer;
    bool ok = preview_draw(p, l->detail, beam, &s->behind_cutouts, l->isa, map) &&
              find_behind_cutouts(s, l->patches->geometry, beam, &p->lit);
    if (ok && s->behind_cutouts.count) {
        if (bounds) depth_bounds_add_preview(bounds, *map);
        shadow_map_free(*map);
        ok = preview_draw(p, l->detail, beam, &s->behind_cutouts, l->isa, map);
    }
    if (ok && bounds) depth_bounds_add_preview(bounds, *map);
    return ok ? &p->lit : NULL;
}

static bool light_whole_face(const beam_scene *w, const light_source *light, uint32_t instance,
                             uint32_t number, lit_set *out)
{
    const scene_instance *placed = &w->scene->instances.items[instance];
    const face_set *set = &beam_mesh_of(w, instance)->faces;
    const face *f = &set->faces.items[number];
    face_basis basis = face_basis_of(set, f);
    dvec3 normal =
        unit(cross(affine_vector(&placed->world, basis.to_x), affine_vector(&placed->world, basis.to_y)));
    light_bounds b = light_bound(light);
    double height = dot(normal, light_way(&b, affine_point(&placed->world, basis.origin)));
    if (!((placed->mirrored ? -height : height) > (b.w > 0 ? SCENE_CONTACT : BEAM_GRAZING))) return true;

    polygon_list *list = &out->polygons;
    for (int k = 0; k < f->corner_count; k++) {
        dvec2 at = face_coordinates(&basis, widen(set->corners.items[f->first_corner + k]));
        if (!array_push(&list->corners, (vec2){(float)at.x, (float)at.y})) return false;
    }
    return array_push(&out->faces, (lit_face){instance, number, (uint32_t)list->ends.count, 1}) &&
           array_push(&list->ends, (uint32_t)list->corners.count);
}

/* For a light that casts no shadow: every face that is turned towards it. */
static const lit_set *light_all(trace_scratch *s, const beam_scene *w, const light_source *light)
{
    lit_set *out = &s->unshadowed;
    out->faces.count = out->polygons.corners.count = out->polygons.ends.count = 0;
    for (uint32_t i = 0; i < w->scene->instances.count; i++) {
        for (uint32_t k = 0; k < beam_mesh_of(w, i)->faces.faces.count; k++)
            if (!light_whole_face(w, light, i, k, out)) return NULL;
    }
    return out;
}

bool trace_beam(trace_scratch *s, const lighting *l, const start_beam *beam, depth_bounds *bounds,
                beam_trace *out)
{
    *out = (beam_trace){0};
    s->behind_cutouts.count = 0;
    const light_source *light = &l->lights->items[beam->light];
    const lit_set *lit = light->casts_no_shadow          ? light_all(s, l->patches->geometry, light)
                         : l->quality == QUALITY_PREVIEW ? draw_preview(s, l, beam, bounds, &out->map)
                         : bounds || detail_set_has_clusters(l->detail)
                             ? trace_past_detail(s, l, beam, bounds, &out->map)
                             : tracer_trace(s->tracer, l->patches->geometry, beam);
    if (!lit) return false;
    *out = (beam_trace){lit->faces.items, lit->faces.count,   &lit->polygons,
                        lit->clusters,    lit->cluster_count, lit->transmitters.count > 0,
                        out->map};
    return true;
}
