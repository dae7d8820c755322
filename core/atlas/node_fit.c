#include "core/atlas/node_fit.h"

#include "core/atlas/pack.h"

#include <string.h>

#define AIMED_FILL 0.9  /* of a page */
#define LEAST_STEP 0.95 /* of a node's texel scale: it changes at least this much */

/* A node whose texels fell by less than this share is mostly padding, and its scale is then halved. It is
 * refused once that has happened this often. */
#define LEAST_GAIN 0.05
#define MOST_STALLS 4

bool node_fit_create(const scene *s, node_fit *out)
{
    *out = (node_fit){0};
    for (const scene_instance *i = s->instances.items; i < s->instances.items + s->instances.count; i++)
        if (i->node >= out->node_count) out->node_count = (size_t)i->node + 1;
    out->overflow = allocate(double, out->node_count);
    out->history = allocate(node_history, out->node_count);
    return scene_derive(s, &out->scene) && out->overflow && out->history;
}

void node_fit_free(node_fit *f)
{
    scene_derived_free(&f->scene);
    free(f->overflow);
    free(f->history);
}

static double page_room(const atlas_options *options)
{
    return AIMED_FILL * atlas_chart_limit(options) * atlas_chart_limit(options);
}

/* A node's GPU instances have one layout, so the first stands for them all. */
void node_fit_by_area(node_fit *f, const atlas_options *options, double texel_size)
{
    scene_instance *all = f->scene.instances.items;
    for (size_t i = 0; i < f->scene.instances.count; i++)
        if (all[i].copy <= 1)
            f->overflow[all[i].node] += scene_instance_area(&f->scene, i) / texel_size / texel_size;
    for (size_t i = 0; i < f->scene.instances.count; i++)
        if (f->overflow[all[i].node] > page_room(options) / AIMED_FILL)
            all[i].texel_scale *= sqrt(page_room(options) / f->overflow[all[i].node]);
    memset(f->overflow, 0, f->node_count * sizeof *f->overflow);
}

status node_fit_by_overflow(node_fit *f, const atlas_options *options, error *err)
{
    for (size_t node = 0; node < f->node_count; node++) {
        node_history *h = &f->history[node];
        double texels = f->overflow[node];
        h->step = 1, f->overflow[node] = 0;
        if (texels == 0) continue;
        bool has_stalled = h->texels > 0 && texels > (1 - LEAST_GAIN) * h->texels;
        if (has_stalled && ++h->stalls > MOST_STALLS)
            return FAIL(err, STATUS_USAGE,
                        "engine_layout needs each node in one page, but node %zu has too many charts for a "
                        "page_size of %d at any texel size. Raise page_size, lower padding or mip_levels, "
                        "or divide its mesh",
                        node, options->page_size);
        h->texels = texels;
        h->step = mind(sqrt(page_room(options) / texels), has_stalled ? 0.5 : LEAST_STEP);
    }
    scene_instance *all = f->scene.instances.items;
    for (scene_instance *i = all; i < all + f->scene.instances.count; i++)
        i->texel_scale *= f->history[i->node].step;
    return STATUS_OK;
}
