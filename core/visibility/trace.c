#include "core/visibility/trace.h"

#include "core/visibility/maps/preview.h"

struct trace_scratch {
    tracer *tracer;
    outliner outliner;
    previewer previewer;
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
    array_free(&s->unshadowed.faces);
    polygon_list_free(&s->unshadowed.polygons);
    free(s);
}

static const lit_set *trace_past_detail(trace_scratch *s, const lighting *l, const start_beam *beam,
                                        depth_bounds *bounds, shadow_map **map)
{
    const lit_set *lit = tracer_trace_past_detail(s->tracer, l->patches->geometry, beam);
    if (lit && bounds) depth_bounds_add_trace(bounds, beam, lit);
    if (beam->is_scout) return lit;
    return lit && shadow_map_from_trace(l->detail, beam, lit, &s->outliner, l->isa, map) ? lit : NULL;
}

static const lit_set *draw_preview(trace_scratch *s, const lighting *l, const start_beam *beam,
                                   depth_bounds *bounds, shadow_map **map)
{
    if (!preview_draw(&s->previewer, l->detail, beam, l->isa, map)) return NULL;
    if (bounds) depth_bounds_add_preview(bounds, *map);
    return &s->previewer.lit;
}

static bool passed_transmitters(const beam_scene *w, const lit_set *lit)
{
    bool passed = lit->passed_transmitters;
    for (size_t i = 0; i < lit->cluster_count; i++) passed |= cluster_of(w, lit->clusters[i])->see_through;
    return passed;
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
    height = (placed->mirrored ? -height : height) + light_rise(light, normal);
    if (!(height > (b.w > 0 ? SCENE_CONTACT : BEAM_GRAZING))) return true;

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
    const light_source *light = &l->lights->items[beam->light];
    const lit_set *lit = light->casts_no_shadow              ? light_all(s, l->patches->geometry, light)
                         : lighting_draws_whole_map(l, beam) ? draw_preview(s, l, beam, bounds, &out->map)
                         : bounds || detail_set_has_clusters(l->detail)
                             ? trace_past_detail(s, l, beam, bounds, &out->map)
                             : tracer_trace(s->tracer, l->patches->geometry, beam);
    if (!lit) return false;
    *out = (beam_trace){lit->faces.items, lit->faces.count,   &lit->polygons,
                        lit->clusters,    lit->cluster_count, passed_transmitters(l->patches->geometry, lit),
                        out->map};
    return true;
}
