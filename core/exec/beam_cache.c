#include "core/exec/beam_cache.h"

#include "core/exec/scene_keys.h"
#include "core/exec/trace_entry.h"
#include "core/visibility/maps/obstacles.h"

/* An instance's number when an entry was made, and its place among those within the beam's reach. */
typedef struct {
    uint32_t instance, rank;
} ranked_instance;

/* What an entry was made from, beyond what its key names. */
typedef struct {
    depth_bounds reached;
    cache_key within;           /* the objects there */
    cache_key near;             /* those too that may stand beside a texel that reads its shadow map */
    cache_key all;              /* while this stays the same, they need not be looked for */
    ARRAY(ranked_instance) lit; /* in their order */
} provenance;

struct beam_cache_scratch {
    stored_trace recalled;
    instance_list objects;
    bool *is_lit; /* one for each instance, and all false between uses */
};

static int by_form(const void *left, const void *right)
{
    const cache_key *const *a = left, *const *b = right;
    return (*a)->low != (*b)->low ? ((*a)->low > (*b)->low) - ((*a)->low < (*b)->low) : (*a > *b) - (*a < *b);
}

/* Levels have identical lights. Each gets entries of its own, or what a bake counts as reused would depend on
 * which thread came first. */
static bool key_lights(beam_cache *v, const light_set *lights)
{
    cache_key **sorted = allocate(cache_key *, lights->count);
    if (!sorted) return false;
    for (size_t i = 0; i < lights->count; i++)
        *(sorted[i] = &v->forms[i]) = light_form_key(&lights->items[i]);
    qsort(sorted, lights->count, sizeof(cache_key *), by_form);
    for (size_t i = 1; i < lights->count; i++)
        if (sorted[i]->low == sorted[i - 1]->low) sorted[i]->high = sorted[i - 1]->high + 1;
    free(sorted);
    return true;
}

static const beam_scene *geometry_of(const beam_cache *v) { return v->pass->lighting->patches->geometry; }

bool beam_cache_open(cache *c, direct_pass *d, beam_cache *out)
{
    const lighting *l = d->lighting;
    *out = (beam_cache){c,
                        d,
                        key_begin("trace"),
                        .forms = allocate(cache_key, l->lights->count),
                        .traced = allocate(atomic_bool, l->lights->count),
                        .scratch = allocate(beam_cache_scratch, d->threads->threads)};
    const double how[] = {l->quality, l->quality == QUALITY_EXACT ? 0 : l->patches->atlas->texel_size};
    KEY_ADD(&out->base, how);
    bool ok = out->forms && out->traced && out->scratch;
    for (int i = 0; ok && i < d->threads->threads; i++)
        ok = (out->scratch[i].is_lit = allocate(bool, geometry_of(out)->scene->instances.count)) != NULL;
    return ok && key_lights(out, l->lights) && object_keys_build(geometry_of(out), &out->objects);
}

void beam_cache_free(beam_cache *v)
{
    for (int i = 0; v->scratch && i < v->pass->threads->threads; i++) {
        stored_trace_free(&v->scratch[i].recalled);
        array_free(&v->scratch[i].objects);
        free(v->scratch[i].is_lit);
    }
    free(v->scratch);
    free(v->forms);
    free(v->traced);
    object_keys_free(&v->objects);
    *v = (beam_cache){0};
}

static cache_key beam_cache_key(const beam_cache *v, const start_beam *beam)
{
    cache_key key = v->base;
    const double facts[] = {beam->range, beam->extent, beam->proxy, beam->is_scout,
                            lighting_draws_whole_map(v->pass->lighting, beam)};
    KEY_ADD(&key, v->forms[beam->light]);
    if (v->pass->lighting->lights->items[beam->light].casts_no_shadow)
        KEY_ADD(&key, v->objects.all); /* it reaches them all */
    KEY_ADD(&key, facts);
    KEY_ADD(&key, beam->origin);
    KEY_ADD(&key, beam->axis);
    KEY_ADD_ITEMS(&key, beam->corner, (size_t)beam->corner_count);
    return key;
}

static void record_entry(record *r, const start_beam *beam, provenance *p, stored_trace *trace)
{
    record_value(r, p->reached);
    record_value(r, p->within);
    record_value(r, p->near);
    record_value(r, p->all);
    record_array(r, p->lit);
    record_trace(r, beam, trace);
}

/* Sets `near` and `within`, and leaves the objects of the second in the list. */
static bool find_objects(const beam_cache *v, const start_beam *beam, bool has_map, instance_list *list,
                         provenance *p)
{
    float margin = (float)(OBSTACLE_REACH * v->pass->lighting->patches->atlas->texel_size);
    return (!has_map || objects_within(&v->objects, beam, &p->reached, margin, list, &p->near)) &&
           objects_within(&v->objects, beam, &p->reached, 0, list, &p->within);
}

/* Recalling -------------------------------------------------------------------------------------------- */

static int by_instance(const void *left, const void *right)
{
    const ranked_instance *a = left, *b = right;
    return (a->instance > b->instance) - (a->instance < b->instance);
}

static bool renumber(const provenance *p, const instance_list *within, uint32_t *instance)
{
    const ranked_instance wanted = {*instance, 0};
    const ranked_instance *found =
        p->lit.count ? bsearch(&wanted, p->lit.items, p->lit.count, sizeof wanted, by_instance) : NULL;
    if (!found || found->rank >= within->count) return false;
    *instance = within->items[found->rank];
    return true;
}

/* Whether the beam still reaches the objects that it did. If so, gives them their present numbers. */
static bool still_holds(const beam_cache *v, const start_beam *beam, beam_cache_scratch *s, provenance *p)
{
    if (key_equals(p->all, v->objects.all)) return true;
    stored_trace *t = &s->recalled;
    cache_key then = p->within;
    bool ok = find_objects(v, beam, t->map != NULL, &s->objects, p) && key_equals(p->within, then);
    for (size_t i = 0; ok && i < t->faces.count; i++)
        ok = renumber(p, &s->objects, &t->faces.items[i].instance);
    for (size_t i = 0; ok && i < t->clusters.count; i++)
        ok = renumber(p, &s->objects, &t->clusters.items[i].instance);
    return ok;
}

/* Into the scratch. */
static bool recall(const beam_cache *v, const start_beam *beam, beam_cache_scratch *s, provenance *p)
{
    stored_trace_free(&s->recalled);
    record r = record_get(v->cache, beam_cache_key(v, beam));
    record_entry(&r, beam, p, &s->recalled);
    bool holds =
        record_end(&r) && still_holds(v, beam, s, p) && stored_trace_is_sound(&s->recalled, geometry_of(v));
    array_free(&p->lit);
    return holds;
}

/* Keeping ---------------------------------------------------------------------------------------------- */

static void mark_lit(const beam_trace *trace, bool *is_lit, bool value)
{
    for (size_t i = 0; i < trace->face_count; i++) is_lit[trace->faces[i].instance] = value;
    for (size_t i = 0; i < trace->cluster_count; i++) is_lit[trace->clusters[i].instance] = value;
}

static bool rank_lit(const beam_trace *trace, beam_cache_scratch *s, provenance *p)
{
    bool ok = true;
    mark_lit(trace, s->is_lit, true);
    for (uint32_t rank = 0; ok && rank < s->objects.count; rank++)
        ok = !s->is_lit[s->objects.items[rank]] ||
             array_push(&p->lit, (ranked_instance){s->objects.items[rank], rank});
    mark_lit(trace, s->is_lit, false);
    return ok;
}

static bool trace_and_keep(const beam_cache *v, const start_beam *beam, int worker, provenance *p,
                           beam_trace *out)
{
    beam_cache_scratch *s = &v->scratch[worker];
    *p = (provenance){.all = v->objects.all};
    atomic_store(&v->traced[beam->light], true);
    bool ok = trace_beam(v->pass->tracers[worker], v->pass->lighting, beam, &p->reached, out) &&
              find_objects(v, beam, out->map != NULL, &s->objects, p) && rank_lit(out, s, p);
    if (ok) {
        record r = {0};
        stored_trace view = stored_trace_view(out);
        record_entry(&r, beam, p, &view);
        record_put(&r, v->cache, beam_cache_key(v, beam));
    }
    array_free(&p->lit);
    return ok;
}

cache_key beam_cache_name(const beam_cache *v, size_t number)
{
    const lighting *l = v->pass->lighting;
    const start_beam *beam = &v->pass->beams.items[number];
    const traced_light *light = &v->pass->lights[beam->light];
    cache_key key = beam_cache_key(v, beam);
    key_add_emission(&key, light->source);
    if (light->source->radius > 0) {
        const int how[] = {l->adjacency->reach, l->rounds_terminators, light->apron, light->proxies.count};
        KEY_ADD(&key, how);
    }
    return key;
}

void key_add_rounding(cache_key *key, const ray_tree *rays)
{
    dvec3 centre = ray_centre(rays);
    const double rounding[] = {centre.x, centre.y, centre.z, ray_clearance(rays)};
    KEY_ADD(key, rounding);
}

/* Shading looks past what the beam reached: at the transmitters in a shaft, at what stands beside a texel
 * that reads a shadow map, and anywhere for a light with a size. */
static uint64_t shading_hash(const beam_cache *v, size_t number, const provenance *p, const beam_trace *trace)
{
    const lighting *l = v->pass->lighting;
    cache_key key = beam_cache_name(v, number);
    KEY_ADD(&key, p->within);
    KEY_ADD_ITEMS(&key, trace->faces, trace->face_count);
    KEY_ADD_ITEMS(&key, trace->clusters, trace->cluster_count);
    if (trace->has_transmitters) KEY_ADD(&key, v->objects.transmitters);
    if (trace->map) {
        key_add_rounding(&key, l->rays);
        KEY_ADD(&key, p->near);
    }
    if (l->lights->items[v->pass->beams.items[number].light].radius > 0) KEY_ADD(&key, v->objects.all);
    return key.low;
}

bool beam_cache_trace(const beam_cache *v, size_t number, int worker, beam_trace *out, uint64_t *hash)
{
    const start_beam *beam = &v->pass->beams.items[number];
    provenance p = {0};
    if (recall(v, beam, &v->scratch[worker], &p))
        *out = stored_trace_lend(&v->scratch[worker].recalled);
    else if (!trace_and_keep(v, beam, worker, &p, out))
        return false;
    *hash = shading_hash(v, number, &p, out);
    return true;
}
