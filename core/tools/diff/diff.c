/* Readings are scored by place, a cube of a few texels. That is small enough for one lamp to matter in a
 * whole level, and large enough for one noisy texel not to.
 *
 * The rays of bounces, sky and emission follow from where texels are in the world. Other charts or other
 * geometry draw their noise anew, in blotches as large as a place. Over a region those cancel, and a real
 * change does not. */
#include "core/tools/diff/heat_map.h"

#include "core/lights/emitters.h"
#include "core/scene/rescale.h"
#include "core/tools/render/listed_roles.h"

#define SHADOW_FLOOR 0.1 /* of the mean light, added to a place's own so that noise in the dark is small */
#define LEAST_FILL 0.5   /* of a flat surface's readings: a place with fewer is diluted to that many */
#define NOISE 0.15       /* of a place: about the worst blotch that a level has */
#define DIRECTION_NOISE 0.25 /* the same, with the direction's own */
#define AO_FLOOR 1           /* in place of the first: the noise of occlusion is no less where it is dark */
#define APART 4              /* places' sides, between two that are named */

static const json_t *setting_of(const diff_input *in, const char *name)
{
    return json_object_get(json_object_get(in->manifest, "settings"), name);
}

static status open_bake(const diff_request *r, const diff_input *in, opened_bake *out, error *err)
{
    isa_path isa;
    TRY(isa_choose(r->isa, &isa, err));
    TRY(gltf_parse(&in->scene, &out->doc, err));
    TRY(gltf_read_scene(out->doc, &out->scene, err));
    if (out->scene.instances.count == 0) return FAIL(err, STATUS_BAD_SCENE, "scene.glb has no triangles");
    TRY(scene_rescale(&out->scene, baked_unit(in->manifest), err));
    TRY(listed_roles_apply(in->manifest, &out->scene, err));
    return levels_build(&out->scene, isa, r->threads, out->levels, err);
}

static status load_layer(const diff_input *in, baked_layer layer, opened_bake *b, error *err)
{
    baked_source from = {b->doc, &b->scene, in->manifest, &in->scene};
    if (layer.kind != BAKED_DIRECTION) return baked_load(&from, layer, &b->light, err);
    TRY(baked_load(&from, (baked_layer){BAKED_IRRADIANCE, .group = layer.group}, &b->light, err));
    return baked_load(&from, layer, &b->direction, err);
}

static void close_bake(opened_bake *b)
{
    levels_free(b->levels);
    scene_free(&b->scene);
    gltf_free(b->doc);
}

static bool has_noise(const diff_input *in, const scene *s)
{
    double nits = 0;
    for (size_t k = 0; k < 3; k++) nits += json_number_value(json_array_get(setting_of(in, "sky"), k));
    return json_number_value(setting_of(in, "bounces")) > 0 || nits > 0 ||
           json_is_string(setting_of(in, "sky_image")) || scene_has_emissive(s);
}

static bool is_same_geometry(const scene *a, const scene *b)
{
    if (a->meshes.count != b->meshes.count || a->instances.count != b->instances.count) return false;
    for (size_t i = 0; i < a->meshes.count; i++) {
        const scene_mesh *m = &a->meshes.items[i], *n = &b->meshes.items[i];
        if (m->vertex_count != n->vertex_count) return false;
        for (uint32_t v = 0; v < m->vertex_count; v++)
            if (length(sub(widen(m->positions[v]), widen(n->positions[v]))) > 0) return false;
    }
    for (size_t i = 0; i < a->instances.count; i++) {
        const affine *m = &a->instances.items[i].world, *n = &b->instances.items[i].world;
        if (length(sub(m->x, n->x)) + length(sub(m->y, n->y)) + length(sub(m->z, n->z)) +
                length(sub(m->origin, n->origin)) >
            0)
            return false;
    }
    return true;
}

static bool noise_differs(const diff_request *request, const opened_bake bakes[2], baked_kind kind,
                          const reading_set *set)
{
    if (kind == BAKED_SHADOWMASK) return false;
    if (kind != BAKED_AO && !has_noise(&request->bakes[0], &bakes[0].scene) &&
        !has_noise(&request->bakes[1], &bakes[1].scene))
        return false;
    for (const reading *r = set->readings.items; r < set->readings.items + set->readings.count; r++)
        if (r->is_repacked) return true;
    return !is_same_geometry(&bakes[0].scene, &bakes[1].scene);
}

static double mean_level(const reading_set *set)
{
    double sum = 0;
    for (const reading *r = set->readings.items; r < set->readings.items + set->readings.count; r++)
        sum += maxf(r->lux[r->bake], 0);
    return maxd(sum / (double)set->readings.count, 1e-30);
}

/* The geometric mean, with each reading weighed by its light: the level where most of that light falls. */
static double lit_level(const reading_set *set)
{
    double sum = 0, logs = 0;
    for (const reading *r = set->readings.items; r < set->readings.items + set->readings.count; r++) {
        double lux = r->lux[r->bake];
        if (lux > 0) sum += lux, logs += lux * log(lux);
    }
    return sum > 0 ? exp(logs / sum) : 0;
}

/* A group may light one room of a level. Its mean is then so low that its faintest noise would count. */
static double level_of(const reading_set *set, baked_layer layer, double whole_level)
{
    return maxd(mean_level(set), layer.group ? mind(lit_level(set), whole_level) : 0);
}

static int by_place(const void *left, const void *right)
{
    const reading *a = left, *b = right;
    return (a->place > b->place) - (a->place < b->place);
}

typedef struct {
    double difference;
    const reading *worst;
} place_score;

/* A surface that only one bake has differs wholly. One that neither can find is too thin to matter. */
static double difference_of(const reading *r, double floor)
{
    if (!reading_is_matched(r)) return r->lux[0] >= 0 || r->lux[1] >= 0;
    return mind(r->difference / (maxf(r->lux[0], r->lux[1]) + floor), 1);
}

/* Readings of both bakes that a flat surface has in a place, at the least fill. */
static double enough_readings(const reading_set *set)
{
    double across = set->place_side / set->spacing;
    return LEAST_FILL * 2 * across * across;
}

/* How far the region that starts at `first` has grown brighter or darker, in the colour that changes most. A
 * small part of a region counts for less, as its noise is greater. */
static double shift_of_region(const reading_set *set, const reading *first, double floor)
{
    dvec3 sum = {0};
    double count = 0;
    for (const reading *r = first;
         r < set->readings.items + set->readings.count && reading_region(r) == reading_region(first);
         r++, count++)
        if (reading_is_matched(r))
            sum = add(sum, scale(widen(r->change), 1 / (maxf(r->lux[0], r->lux[1]) + floor)));
    double places = REGION_PLACES * REGION_PLACES;
    double enough = mind(places * enough_readings(set), (double)set->readings.count / places);
    sum = magnitudes(sum);
    return maxd(sum.x, maxd(sum.y, sum.z)) / maxd(count, enough);
}

typedef struct {
    double floor; /* lux */
    double noise; /* that a place may have */
    double shift; /* of the place's region, which is not noise */
} tolerances;

/* Leaves the place's difference in each of its readings. The worst counts only as much as the next: in a
 * large level a place has few readings, and one on a sliver or a crack would fail it alone. */
static place_score score_place(const reading_set *set, reading *first, reading *end,
                               const tolerances *allowed, diff_result *out)
{
    double sum = 0, most = 0, next = 0, unmatched = 0,
           count = maxd((double)(end - first), enough_readings(set));
    place_score score = {.worst = first};
    for (const reading *r = first; r < end; r++) {
        double difference = difference_of(r, allowed->floor);
        sum += difference;
        if (!reading_is_matched(r)) unmatched += difference;
        next = maxd(next, mind(difference, most));
        if (difference > most) most = difference, score.worst = r;
        if (r->lux[r->bake] >= 0 && !reading_is_matched(r)) out->only[r->bake] += set->spacing * set->spacing;
    }
    out->mean += sum / (double)set->readings.count;
    double own = (sum - most + next) / count,
           certain = maxd(allowed->shift, (unmatched - most + next) / count);
    score.difference = clampd(certain, own - allowed->noise, own);
    for (reading *r = first; r < end; r++) r->difference = (float)score.difference;
    return score;
}

static int worst_first(const void *left, const void *right)
{
    const place_score *a = left, *b = right;
    if (a->difference != b->difference) return a->difference < b->difference ? 1 : -1;
    return (a->worst > b->worst) - (a->worst < b->worst);
}

static void name_place(const opened_bake bakes[2], const reading_set *set, const place_score *score,
                       diff_result *out)
{
    const reading *r = score->worst;
    dvec3 position = add(set->box.low, widen(r->position));
    for (size_t i = 0; i < out->place_count; i++)
        if (length(sub(out->places[i].position, position)) < APART * set->place_side) return;
    uint32_t node = bakes[r->bake].scene.instances.items[r->instance].node;
    out->places[out->place_count++] =
        (diff_place){position,
                     score->difference,
                     {r->lux[0], r->lux[1]},
                     node,
                     warnings_label(&(warnings){.nodes = gltf_nodes(bakes[r->bake].doc)}, node)};
}

static status score_places(const diff_request *request, const opened_bake bakes[2], reading_set *set,
                           diff_result *out, error *err)
{
    reading *all = set->readings.items, *last = all + set->readings.count;
    qsort(all, set->readings.count, sizeof *all, by_place);
    out->place_side = set->place_side;

    out->noise = !noise_differs(request, bakes, out->layer.kind, set) ? 0
                 : out->layer.kind == BAKED_DIRECTION                 ? DIRECTION_NOISE
                                                                      : NOISE;
    tolerances allowed = {.floor = out->layer.kind == BAKED_AO ? AO_FLOOR : SHADOW_FLOOR * out->level,
                          .noise = out->noise};
    ARRAY(place_score) over = {0};
    for (reading *first = all, *end = all; first < last; first = end) {
        while (end < last && end->place == first->place) end++;
        if (first == all || reading_region(first) != reading_region(first - 1))
            allowed.shift = shift_of_region(set, first, allowed.floor);
        place_score score = score_place(set, first, end, &allowed, out);
        out->largest = maxd(out->largest, score.difference);
        if (score.difference <= request->threshold) continue;
        out->over += (double)(end - first) / (double)set->readings.count;
        if (!array_push(&over, score)) return array_free(&over), FAIL_MEMORY(err);
    }
    if (over.count > 0) qsort(over.items, over.count, sizeof *over.items, worst_first);
    for (size_t i = 0; i < over.count && out->place_count < DIFF_PLACES; i++)
        name_place(bakes, set, &over.items[i], out);
    for (diff_place *p = out->places; p < out->places + out->place_count; p++)
        p->position = scale(p->position, 1 / baked_unit(request->bakes[0].manifest));
    array_free(&over);
    return request->map_side ? heat_map_draw(set, out->level, request->threshold, request->map_side, out, err)
                             : STATUS_OK;
}

static status blame_bake(int number, status st, error *err)
{
    return st == STATUS_OK ? st : FAIL(err, st, "the %s bake: %s", number ? "second" : "first", err->message);
}

static status compare_layer(const diff_request *request, opened_bake bakes[2], double whole_level,
                            diff_result *out, error *err)
{
    reading_set set = {0};
    status st = STATUS_OK;
    for (int k = 0; k < 2 && st == STATUS_OK; k++) {
        st = blame_bake(k, load_layer(&request->bakes[k], out->layer, &bakes[k], err), err);
        out->texel_size[k] = json_number_value(setting_of(&request->bakes[k], "texel_size"));
    }
    double texel_size = maxd(out->texel_size[0], out->texel_size[1]);
    if (st == STATUS_OK) st = readings_take(bakes, out->layer.kind, texel_size, request->threads, &set, err);
    if (st == STATUS_OK) out->level = level_of(&set, out->layer, whole_level);
    if (st == STATUS_OK) st = score_places(request, bakes, &set, out, err);
    array_free(&set.readings);
    for (int k = 0; k < 2; k++) baked_free(&bakes[k].light), baked_free(&bakes[k].direction);
    return st;
}

static status add_layer(const diff_request *request, opened_bake bakes[2], baked_layer layer,
                        diff_report *out, error *err)
{
    diff_result found = {.layer = layer}, lesser;
    status st = compare_layer(request, bakes, out->shared[0].level, &found, err);
    if (out->shared_count == 0 || found.largest > out->worst.largest)
        lesser = out->worst, out->worst = found;
    else
        lesser = found;
    free(lesser.rgb);
    out->shared[out->shared_count++] =
        (layer_difference){layer, found.level, found.largest, found.mean, found.over};
    return st;
}

static status compare_layers(const diff_request *request, opened_bake bakes[2], diff_report *out, error *err)
{
    const baked_layer_list lists[2] = {baked_layers_of(request->bakes[0].manifest),
                                       baked_layers_of(request->bakes[1].manifest)};
    for (int k = 0; k < 2; k++)
        TRY(blame_bake(k, open_bake(request, &request->bakes[k], &bakes[k], err), err));
    for (int k = 0; k < 2; k++)
        for (const baked_layer *l = lists[k].items; l < lists[k].items + lists[k].count; l++)
            if (!baked_layers_include(&lists[!k], *l))
                out->only[k].items[out->only[k].count++] = *l;
            else if (k == 0)
                TRY(add_layer(request, bakes, *l, out, err));
    return STATUS_OK;
}

status diff_run(const diff_request *request, diff_report *out, error *err)
{
    *out = (diff_report){0};
    opened_bake bakes[2] = {0};
    status st = compare_layers(request, bakes, out, err);
    for (int k = 0; k < 2; k++) close_bake(&bakes[k]);
    return st;
}
