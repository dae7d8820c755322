#include "core/tools/render/show.h"

#include <string.h>

/* Loading ------------------------------------------------------------------------------------------------ */

static status choose_kind(const char *layer, const char *group, const json_t *manifest, baked_kind *out,
                          error *err)
{
    *out = layer ? 0 : BAKED_KINDS;
    while (*out < BAKED_KINDS && strcmp(layer, baked_kind_names[*out]) != 0) ++*out;
    if (layer && *out == BAKED_KINDS)
        return FAIL(err, STATUS_USAGE, "--layer must be irradiance, direction, shadowmask or ao");
    if (group && (*out == BAKED_SHADOWMASK || *out == BAKED_AO))
        return FAIL(err, STATUS_USAGE, "the layer %s belongs to no group", layer);
    if (group && baked_group_number(manifest, group) < 0)
        return FAIL(err, STATUS_USAGE,
                    "the bake has no light group \"%.80s\"; its manifest's groups lists them", group);
    return STATUS_OK;
}

static baked_light *place_of(shown_bake *b, baked_layer layer, const char *group)
{
    bool is_of_group = group ? layer.group && strcmp(layer.group, group) == 0 : !layer.group;
    switch (layer.kind) {
    case BAKED_IRRADIANCE: return is_of_group ? &b->lux : NULL;
    case BAKED_DIRECTION: return is_of_group ? &b->direction : NULL;
    case BAKED_SHADOWMASK: return &b->masks[layer.channel];
    default: return b->kind == BAKED_AO ? &b->ao : NULL;
    }
}

status show_load(const baked_source *from, const char *layer, const char *group, shown_bake *out, error *err)
{
    *out = (shown_bake){0};
    TRY(choose_kind(layer, group, from->manifest, &out->kind, err));
    baked_layer_list all = baked_layers_of(from->manifest);
    bool has_any = false;
    for (const baked_layer *l = all.items; l < all.items + all.count; l++) {
        baked_light *place = !layer || l->kind == out->kind ? place_of(out, *l, group) : NULL;
        if (!place || baked_is_loaded(place)) continue;
        TRY(baked_load(from, *l, place, err));
        has_any = true;
    }
    if (layer) return has_any ? STATUS_OK : FAIL(err, STATUS_USAGE, "the bake has no %s layer", layer);
    bool heeds_normals = baked_is_loaded(&out->direction) ||
                         json_array_size(json_object_get(from->manifest, "live_lights")) > 0;
    return heeds_normals ? normal_maps_load(from->doc, from->scene, &from->folder->limits, &out->normals, err)
                         : STATUS_OK;
}

void show_free(shown_bake *b)
{
    baked_free(&b->lux), baked_free(&b->direction), baked_free(&b->ao);
    for (int c = 0; c < MASK_CHANNELS; c++) baked_free(&b->masks[c]);
    normal_maps_free(&b->normals);
    mixed_free(&b->mixed);
}

/* Drawing ------------------------------------------------------------------------------------------------ */

enum { N = SHOW_OVERSAMPLING, RUN = 16 /* pixels of a row that are lit together */ };

typedef struct {
    const shown_bake *bake;
    const screen *screen;
    page *picture;
} bake_view;

static dvec3 value_of(const baked_light *layer, const screen *s, const screen_triangle *t, dvec2 at)
{
    return baked_is_loaded(layer) ? baked_value(layer, s->scene, t->instance, t->triangle, at)
                                  : (dvec3){0, 0, 0};
}

/* The fourth channel of a shadowmask is white, and takes a third of the range. */
static dvec3 false_color(const shown_bake *b, const screen *s, const screen_triangle *t, dvec2 at)
{
    const dvec3 white = {1, 1, 1};
    if (b->kind == BAKED_AO) return value_of(&b->ao, s, t, at);
    if (b->kind == BAKED_DIRECTION) return scale(add(unit(value_of(&b->direction, s, t, at)), white), 0.5);
    dvec3 three = {value_of(&b->masks[0], s, t, at).x, value_of(&b->masks[1], s, t, at).x,
                   value_of(&b->masks[2], s, t, at).x};
    if (!baked_is_loaded(&b->masks[3])) return three;
    return scale(add(scale(three, 2), value_of(&b->masks[3], s, t, at)), 1.0 / 3);
}

/* With its baked light. */
static void receive(const shown_bake *b, const screen *s, const screen_triangle *t, dvec2 at,
                    mixed_receiver *r)
{
    r->lux = value_of(&b->lux, s, t, at);
    if (b->normals.first.count == 0) return;
    r->at = surface_point_at(s->scene, t->instance, t->triangle, at);
    dvec3 mapped = normal_maps_apply(&b->normals, s->scene, t->instance, t->triangle, at, r->at.normal);
    r->lux = scale(r->lux, maxd(1 + dot(value_of(&b->direction, s, t, at), sub(mapped, r->at.normal)), 0));
    r->at.normal = scale(mapped, t->back ? -1 : 1), r->at.face = scale(r->at.face, t->back ? -1 : 1);
    for (int c = 0; c < MASK_CHANNELS; c++) r->mask[c] = value_of(&b->masks[c], s, t, at).x;
}

static void draw_run(const bake_view *job, int left, int right, int y, screen_paint *paint, vec3 *row)
{
    const screen *s = job->screen;
    mixed_receiver receivers[N * RUN];
    int columns[N * RUN], count = 0;
    for (int x = left; x < right; x++) {
        const screen_triangle *t = screen_at(s, x, y);
        if (!t) continue;
        if (show_is_in_nits(job->bake))
            receive(job->bake, s, t, screen_point(t, x, y), &receivers[count]);
        else
            receivers[count].lux = false_color(job->bake, s, t, screen_point(t, x, y));
        columns[count++] = x;
    }
    mixed_shine(&job->bake->mixed, receivers, count);
    for (int i = 0; i < count; i++) {
        dvec3 seen = receivers[i].lux;
        if (show_is_in_nits(job->bake)) seen = screen_radiance(s, paint, columns[i], y, seen);
        row[columns[i] / N] = addf(row[columns[i] / N], narrow(scale(seen, 1.0 / (N * N))));
    }
}

static status draw_row(void *context, size_t y, int worker, error *err)
{
    (void)worker, (void)err;
    const bake_view *job = context;
    int width = job->picture->width;
    vec3 *row = memset(job->picture->texels + y * (size_t)width, 0, (size_t)width * sizeof *row);
    screen_paint paint = {0};
    for (int x = 0; x < width; x += RUN)
        for (int i = 0; i < N; i++)
            draw_run(job, N * x, N * mini(x + RUN, width), N * (int)y + i, &paint, row);
    return STATUS_OK;
}

status show_draw(const shown_bake *b, const screen *s, pool *threads, page *picture, error *err)
{
    return pool_for(threads, (size_t)picture->height, draw_row, &(bake_view){b, s, picture}, err);
}
