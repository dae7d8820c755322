/* A light with a size is traced from a few points, as that many lights would be. A survey of their polygons
 * says which patches to visit in which tiles. A visit finds each texel's share of the light, by filtering
 * the polygons or by looking at the light, and shades it. Lights are taken in batches, to bound memory. */
#include "core/soft/soft.h"

#include "core/soft/visit.h"

#define ROUND_BEAMS 32 /* for each thread: traced between two looks at the batch's size */

#define NEARLY_ALL 0.999f /* of a light: the rest is rounding */

/* Progress steps for each beam. */
#define TRACE_STEPS 2
#define SHADE_STEPS 3

typedef struct {
    shader *shader;
    easel *easel;
} workbench;

struct soft {
    soft_job job;
    ray_tree *rays;
    terrain terrain;      /* empty at exact quality */
    light_points *points; /* one for each light, as is the next */
    survey *surveys;      /* empty outside its batch, as is the next */
    stroke_set *sets;     /* one for each beam */
    start_beams beams;
    workbench *benches; /* one for each worker */
    int workers;
    int apron; /* the widest of any light */

    canvas *canvas;
    retoucher *retoucher; /* or NULL */
    progress *progress;
    size_t batch_start, round_start, batch_end; /* lights */
};

static size_t first_beam(const soft *s, size_t light)
{
    return light < s->job.light_count ? s->points[light].first_beam : s->beams.count;
}

static status trace_beam(void *context, size_t index, int worker, error *err)
{
    soft *s = context;
    size_t beam = first_beam(s, s->round_start) + index;
    if (!s->job.trace(s->job.context, &s->beams.items[beam], worker, &s->sets[beam])) return FAIL_MEMORY(err);
    if (!s->retoucher || retouch_rehearses(s->retoucher)) progress_advance(s->progress, TRACE_STEPS, worker);
    return STATUS_OK;
}

static status fill_batch(soft *s, pool *threads, error *err)
{
    size_t used = 0;
    while (s->batch_end < s->job.light_count && used < s->job.batch_bytes) {
        s->round_start = s->batch_end;
        size_t first = first_beam(s, s->round_start), count = 0;
        while (s->batch_end < s->job.light_count && count < ROUND_BEAMS * (size_t)s->workers)
            count = first_beam(s, ++s->batch_end) - first;
        TRY(pool_for(threads, count, trace_beam, s, err));
        for (size_t i = first; i < first + count; i++) used += stroke_set_bytes(&s->sets[i]);
    }
    return STATUS_OK;
}

static status survey_light(void *context, size_t index, int worker, error *err)
{
    (void)worker;
    soft *s = context;
    size_t light = s->batch_start + index;
    s->surveys[light] = (survey){.points = &s->points[light], .sets = s->sets + first_beam(s, light)};
    const terrain *t = s->job.quality == QUALITY_EXACT ? NULL : &s->terrain;
    return survey_take(&s->surveys[light], s->job.receivers, s->canvas, t) ? STATUS_OK : FAIL_MEMORY(err);
}

static void unveil(const soft *s, const workbench *bench, const sheet *h, tile *t)
{
    light_reach reach = {.rays = s->rays, .left = -(int)h->shift.x, .top = -(int)h->shift.y};
    for (int y = h->top; y < h->bottom; y++)
        for (int x = h->columns[y / LANES].from; x < h->columns[y / LANES].to; x++) {
            float share = bench->easel->visible.share[y / LANES][x][y % LANES];
            reach.penumbra[y] |= (uint64_t)(share > 0 && share < NEARLY_ALL) << x;
        }
    shader_unveil(bench->shader, h, &reach, t);
}

static bool pay_visit(const soft *s, const workbench *bench, const survey *seen, const stroke *k)
{
    const receivers *r = s->job.receivers;
    const scene_light *light = &r->world->scene->lights.items[seen->points->light];
    if (k->patch == STROKE_DABS) {
        vec3 color = narrow(scale(light->color, 1.0 / seen->points->count));
        shader_add_dabs(&(mark){&seen->sets[k->instance], k}, color, s->canvas->tiles[k->tile]);
        return true;
    }
    const sheet *h = shader_sheet(bench->shader, r, s->canvas, k);
    if (!h) return false;
    visit v = {r,
               &s->terrain,
               s->rays,
               seen,
               bench->shader,
               h,
               &receivers_of(r, k->instance)->patches.items[k->patch],
               lamp_seen_from(&h->surface, light),
               TILE_SIZE,
               0};
    for (const stretch *c = h->columns; c < h->columns + TILE_BANDS; c++)
        if (c->from < c->to) v.left = mini(v.left, c->from), v.right = maxi(v.right, c->to);
    if (v.left >= v.right || v.lamp.position.z <= -v.lamp.size) return true;

    isa_path isa = s->job.isa;
    bool exact = s->job.quality == QUALITY_EXACT;
    if (!(exact ? ISA_CHOOSE(isa, visit_exact) : ISA_CHOOSE(isa, visit_filter))(bench->easel, &v))
        return false;
    tile *t = s->canvas->tiles[k->tile], *target = shader_target(bench->shader, r->world, h, &v.lamp, t);
    if (!target) return false;
    ISA_CHOOSE(isa, visit_shade)(&v, &bench->easel->visible, narrow(light->color), target);
    if (target != t) unveil(s, bench, h, t);
    return true;
}

/* A light's sets have the whole scene in their prints, so any one stands for all. */
static bool is_wanted(const soft *s, const survey *seen, const stroke *k)
{
    mark m = {&seen->sets[k->patch == STROKE_DABS ? k->instance : 0], k};
    if (s->retoucher &&
        !retouch_offer_visit(s->retoucher, s->job.receivers, &m, m.set->print + (uint64_t)s->apron))
        return false;
    return s->canvas->tiles[k->tile] != NULL; /* one that nothing covers has not been made */
}

static status shade_tile(void *context, size_t index, int worker, error *err)
{
    soft *s = context;
    const workbench *bench = &s->benches[worker];
    shader_begin_tile(bench->shader, ALL_CELLS);
    tile spare;
    retouch_shield(s->retoucher, (uint32_t)index, &spare);
    for (size_t light = s->batch_start; light < s->batch_end; light++) {
        const survey *seen = &s->surveys[light];
        for (size_t i = survey_first_visit(seen, (uint32_t)index);
             i < seen->visits.count && seen->visits.items[i].tile == index; i++)
            if (is_wanted(s, seen, &seen->visits.items[i]) &&
                !pay_visit(s, bench, seen, &seen->visits.items[i]))
                return FAIL_MEMORY(err);
    }
    retouch_unshield(s->retoucher, (uint32_t)index, &spare);
    if (retouch_rehearses(s->retoucher)) return STATUS_OK;
    size_t steps = SHADE_STEPS * (first_beam(s, s->batch_end) - first_beam(s, s->batch_start));
    size_t tiles = s->canvas->tile_count;
    progress_advance(s->progress, steps * (index + 1) / tiles - steps * index / tiles, worker);
    return STATUS_OK;
}

static void drop_batch(soft *s)
{
    for (size_t i = first_beam(s, s->batch_start); i < first_beam(s, s->batch_end); i++)
        stroke_set_free(&s->sets[i]);
    for (; s->batch_start < s->batch_end; s->batch_start++) survey_free(&s->surveys[s->batch_start]);
}

status soft_draw(soft *s, canvas *c, retoucher *re, pool *threads, progress *p, error *err)
{
    s->canvas = c, s->retoucher = re, s->progress = p;
    bool will_draw_again = retouch_rehearses(re) || s->job.draws_often;
    bool held = s->batch_start < s->batch_end; /* such a drawing, if it took one batch, leaves it in hand */
    if (!held) s->batch_start = s->batch_end = 0;
    for (; s->batch_start < s->job.light_count; drop_batch(s)) {
        if (!held) TRY(fill_batch(s, threads, err));
        if (!held) TRY(pool_for(threads, s->batch_end - s->batch_start, survey_light, s, err));
        TRY(pool_for(threads, c->tile_count, shade_tile, s, err));
        if (will_draw_again && s->batch_end - s->batch_start == s->job.light_count) break;
    }
    return STATUS_OK;
}

const start_beams *soft_beams(const soft *s) { return &s->beams; }
size_t soft_steps(const soft *s) { return (TRACE_STEPS + SHADE_STEPS) * s->beams.count; }

static bool equip(soft *s, int workers)
{
    s->surveys = allocate(survey, s->job.light_count);
    s->sets = allocate(stroke_set, s->beams.count);
    s->benches = allocate(workbench, workers);
    bool ok = s->surveys && s->sets && s->benches;
    while (ok && s->workers < workers) {
        workbench *bench = &s->benches[s->workers++];
        *bench = (workbench){shader_create(s->job.isa), allocate_aligned(sizeof(easel))};
        ok = bench->shader && bench->easel;
    }
    return ok;
}

status soft_plan(const soft_job *job, pool *threads, soft **out, error *err)
{
    soft *s = *out = allocate(soft, 1);
    if (!s) return FAIL_MEMORY(err);
    s->job = *job;
    if (job->light_count == 0) return STATUS_OK;

    TRY(ray_tree_build(job->receivers->world->scene, job->isa, threads, &s->rays, err));
    if (!(s->points = allocate(light_points, job->light_count))) return FAIL_MEMORY(err);
    for (size_t i = 0; i < job->light_count; i++) {
        if (!light_points_choose(job->receivers, s->rays, job->quality, job->lights[i], &s->beams,
                                 &s->points[i]))
            return FAIL_MEMORY(err);
        s->apron = maxi(s->apron, s->points[i].apron);
    }
    if (s->apron > 0) TRY(terrain_build(job->receivers, s->apron, threads, &s->terrain, err));
    return equip(s, threads->threads) ? STATUS_OK : FAIL_MEMORY(err);
}

static void easel_free(easel *e)
{
    if (!e) return;
    array_free(&e->contributors);
    array_free(&e->found);
    array_free(&e->ranks);
    array_free(&e->blockers);
    array_free(&e->shortlists);
    array_free(&e->suspects);
    array_free(&e->pieces);
    free(e);
}

void soft_free(soft *s)
{
    if (!s) return;
    if (s->batch_start < s->batch_end) drop_batch(s);
    for (int i = 0; i < s->workers; i++) {
        shader_free(s->benches[i].shader);
        easel_free(s->benches[i].easel);
    }
    free(s->benches);
    array_free(&s->beams);
    free(s->sets);
    free(s->surveys);
    free(s->points);
    terrain_free(&s->terrain);
    ray_tree_free(s->rays);
    free(s);
}
