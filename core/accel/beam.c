#include "core/accel/reach.h"
#include "core/accel/tracer.h"

tracer *tracer_create(isa_path isa)
{
    tracer *t = allocate(tracer, 1);
    if (t) t->cast = ISA_CHOOSE(isa, beams_cast);
    return t;
}

void tracer_free(tracer *t)
{
    if (!t) return;
    view_free(&t->view);
    array_free(&t->beams);
    array_free(&t->queues);
    array_free(&t->partners);
    array_free(&t->fragments);
    array_free(&t->order);
    array_free(&t->lit.faces);
    array_free(&t->lit.ends);
    array_free(&t->lit.escapes);
    polygon_list_free(&t->lit.polygons);
    free(t);
}

/* Sorts the fragments by face. Within one they stay in the order found, which keeps neighbours together. */
static bool gather(tracer *t)
{
    size_t count = t->fragments.count;
    polygon_list *out = &t->lit.polygons;
    if (count > UINT32_MAX / LANES || !array_reserve(&t->order, count) || !array_reserve(&out->ends, count) ||
        !array_reserve(&out->corners, count * LANES))
        return false;

    lit_face *faces = t->lit.faces.items;
    uint32_t end = 0;
    for (size_t i = 0; i < t->lit.faces.count; i++) faces[i].first_polygon = end += faces[i].polygon_count;
    for (size_t i = count; i-- > 0;)
        t->order.items[--faces[t->fragments.items[i].slot].first_polygon] = (uint32_t)i;

    for (size_t i = 0; i < count; i++) {
        const fragment *f = &t->fragments.items[t->order.items[i]];
        vec2 *corner = out->corners.items + out->corners.count;
        for (int k = 0; k < LANES; k++) corner[k] = (vec2){f->x[k], f->y[k]};
        out->corners.count += (size_t)f->count;
        out->ends.items[out->ends.count++] = (uint32_t)out->corners.count;
    }
    return true;
}

const lit_set *tracer_trace(tracer *t, const beam_scene *w, const start_beam *start)
{
    t->lit.cluster_count = t->lit.ends.count = t->lit.escapes.count = 0;
    t->beams.count = t->queues.count = t->partners.count = t->fragments.count = 0;
    t->lit.passed_transmitters = false;
    t->lit.faces.count = t->lit.polygons.corners.count = t->lit.polygons.ends.count = 0;
    return view_begin(&t->view, w, start) && t->cast(t) && gather(t) ? &t->lit : NULL;
}

const lit_set *tracer_trace_past_detail(tracer *t, const beam_scene *w, const start_beam *start)
{
    t->view.skips_detail = true;
    const lit_set *lit = tracer_trace(t, w, start);
    t->view.skips_detail = false;
    if (lit) clusters_keep_reached(&t->view.clusters, w, start, lit);
    t->lit.clusters = t->view.clusters.items, t->lit.cluster_count = t->view.clusters.count;
    return lit;
}
