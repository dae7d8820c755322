#include "core/atlas/auto_size.h"

#include "core/atlas/given.h"
#include "core/atlas/grading.h"
#include "core/atlas/sharing.h"

#define AUTO_FILL 0.6    /* the share of one page that the scene's area may come to */
#define PACKED_FILL 0.95 /* and that charts may, with their padding */
#define MOST_STEPS 220   /* a size of about 1e31 */

#define KEPT_SIZE 0.35 /* metres: larger texels are a greater loss than a mesh's own coordinates */
#define SAMPLES 512    /* about this many triangles are taken by their number, and as many by their area */

static double size_at(int step) { return ldexp(step % 2 ? 0.01 * sqrt(2) : 0.01, step / 2); }

typedef struct {
    uint32_t instance, triangle;
    double weight; /* how many triangles it stands for */
    graded_texels texels;
} size_sample;

typedef struct {
    const scene *scene;
    const ray_tree *rays;
    uv_mode uv; /* a mesh that keeps its own lightmap coordinates is not graded */

    ARRAY(size_sample) samples;
    double fixed_area; /* square metres that are not graded */
    texel_sizes sizes; /* that are being tried */
} size_trial;

static bool is_graded(const size_trial *t, size_t instance)
{
    const scene_instance *placed = &t->scene->instances.items[instance];
    return !placed->receives_no_light && instance_may_be_cut(placed) &&
           !given_is_wanted(scene_mesh_of(t->scene, instance), t->uv);
}

static bool pick_samples(size_trial *t, double area)
{
    const scene *s = t->scene;
    double triangles = 0, owed = 0.5;
    for (size_t i = 0; i < s->instances.count; i++) {
        if (is_graded(t, i))
            triangles += scene_mesh_of(s, i)->triangle_count;
        else
            t->fixed_area += scene_instance_area(s, i);
    }
    for (uint32_t i = 0; i < s->instances.count; i++) {
        const scene_instance *placed = &s->instances.items[i];
        affine turn = affine_for_normals(&placed->world);
        double per_area = placed->texel_scale * placed->texel_scale / area;
        for (uint32_t k = 0; is_graded(t, i) && k < scene_mesh_of(s, i)->triangle_count; k++) {
            double share = maxd(1 / triangles, scene_triangle_area(scene_mesh_of(s, i), k, &turn) * per_area);
            double chance = mind(SAMPLES * share, 1);
            if ((owed += chance) < 1) continue;
            owed -= 1;
            if (!array_push(&t->samples, (size_sample){i, k, .weight = 1 / chance})) return false;
        }
    }
    return true;
}

static status count_sample(void *context, size_t index, int worker, error *err)
{
    (void)worker;
    const size_trial *t = context;
    size_sample *k = &t->samples.items[index];
    double texel_size = t->sizes.finest / t->scene->instances.items[k->instance].texel_scale;
    return grading_count(t->scene, t->rays, k->instance, k->triangle, texel_size, t->sizes.doublings,
                         &k->texels)
               ? STATUS_OK
               : FAIL_MEMORY(err);
}

static status count_texels(size_trial *t, pool *threads, graded_texels *out, error *err)
{
    TRY(pool_for(threads, t->samples.count, count_sample, t, err));
    double fixed = t->fixed_area / t->sizes.finest / t->sizes.finest;
    *out = (graded_texels){fixed, fixed};
    for (const size_sample *k = t->samples.items; k < t->samples.items + t->samples.count; k++)
        out->all += k->weight * k->texels.all, out->finest += k->weight * k->texels.finest;
    return STATUS_OK;
}

/* Goes finer for as long as there is room. Sizes at which nothing has the finest texels gain nothing yet. */
static status refine(size_trial *t, int uniform_step, double room, pool *threads, texel_sizes *best,
                     error *err)
{
    for (int step = uniform_step - 2; step >= maxi(uniform_step + 2 - 2 * MOST_DOUBLINGS, 0); step--) {
        graded_texels texels;
        t->sizes = (texel_sizes){size_at(step), (uniform_step + 2 - step) / 2};
        TRY(count_texels(t, threads, &texels, err));
        if (texels.all <= room && texels.finest > 0) *best = t->sizes;
        if (texels.all > room && (uniform_step - step) % 2 == 0)
            break; /* an odd step has finer coarse texels */
    }
    return STATUS_OK;
}

status auto_size_choose(const scene *s, const atlas_options *options, pool *threads, texel_sizes *out,
                        error *err)
{
    double room = AUTO_FILL * options->page_size * options->page_size, area = scene_area(s);
    int step = 0;
    while (step < MOST_STEPS && area + options->other_area > room * size_at(step) * size_at(step)) step++;
    *out = (texel_sizes){size_at(step), 0};
    if (!options->rays || step < 2 || step == MOST_STEPS) return STATUS_OK;
    bool keeps_given = options->uv == UV_KEEP || (options->uv == UV_AUTO && out->finest <= KEPT_SIZE);
    size_trial t = {s, options->rays, keeps_given ? options->uv : UV_UNWRAP,
                    .fixed_area = options->other_area};
    status st = pick_samples(&t, area) ? refine(&t, step, room, threads, out, err) : FAIL_MEMORY(err);
    array_free(&t.samples);
    return st;
}

/* From the coarsest down, so that no count takes much longer than the limit allows. */
static status count_up_to(size_trial *t, texel_sizes sizes, double limit, pool *threads, double *out,
                          error *err)
{
    graded_texels texels = {0};
    for (int i = 0; i <= sizes.doublings && texels.all <= limit; i++) {
        t->sizes = (texel_sizes){ldexp(sizes.finest, sizes.doublings - i), i};
        TRY(count_texels(t, threads, &texels, err));
    }
    *out = texels.all;
    return STATUS_OK;
}

status graded_texels_estimate(const scene *s, const atlas_options *options, texel_sizes sizes, pool *threads,
                              double *out, error *err)
{
    size_trial t = {s, options->rays, .uv = options->uv == UV_KEEP ? UV_KEEP : UV_UNWRAP};
    status st = pick_samples(&t, scene_area(s))
                    ? count_up_to(&t, sizes, options->max_texels, threads, out, err)
                    : FAIL_MEMORY(err);
    array_free(&t.samples);
    return st;
}

static double covered_texels(const atlas *a, size_t instance_count)
{
    double sum = 0;
    for (size_t i = 0; i < instance_count; i++) {
        const atlas_layout *layout = &a->layouts.items[a->instances[i].layout];
        for (size_t k = 0; k < layout->pieces.count; k++) {
            const vec2 *uv = layout->pieces.items[k].uv;
            sum += fabs(polygon_doubled_area(uv, uv + 3)) / 2;
        }
    }
    return sum;
}

/* What charts cover shrinks with the square of the size, and the room between them with the size. */
bool auto_size_revise(const atlas *a, size_t instance_count, int page_size, texel_sizes *sizes)
{
    double used = atlas_texels(a->pages.items, a->pages.count), covered = covered_texels(a, instance_count);
    int step = 0;
    while (size_at(step) < sizes->finest) step++;
    for (int more = 1; more <= 2; more++) {
        double shrink = sizes->finest / size_at(step + more);
        bool fits = (covered * shrink + used - covered) * shrink <= PACKED_FILL * page_size * page_size;
        if (!fits && !(sizes->doublings && more == 2)) continue;
        *sizes = (texel_sizes){size_at(step + more), maxi(sizes->doublings - more / 2, 0)};
        return true;
    }
    return false;
}
