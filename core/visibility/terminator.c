/* Beams light only the faces that turn towards a light, so each of the others is given that light's share
 * here, by shadow rays. As in Hanika's "Hacking the Shadow Terminator" (Ray Tracing Gems II, 2021), a ray
 * starts above the face, on the rounded surface that the normals describe, from where it clears the mesh's
 * own edges. It ignores nothing, and the way up to its start must be clear too, so no light gets through a
 * wall. */
#include "core/visibility/terminator.h"

#include "core/lights/lamp.h"
#include "core/lights/light_tree.h"
#include "core/visibility/rays.h"

/* A face whose normals lean further than this cosine, 45 degrees, is not part of anything round: it is a box
 * with averaged normals, and its edges cast real shadows. */
#define ROUND 0.7

#define NARROW 0.5   /* texels: a face that is narrower than this cannot show as a facet */
#define GRAZING 1e-6 /* the sine below which the tracer has a sun miss a face */
#define FAINT 0.02   /* of a texel's light: a step that is less cannot be seen */

/* Most lights are hidden or faint. A patch of at least SCOUTED texels finds out at one texel in SCOUT_STRIDE.
 */
#define SCOUTED 24
#define SCOUT_STRIDE 11

typedef struct {
    uint32_t page, texel;
    vec3 lux;
} gain;

typedef ARRAY(gain) gain_list;

typedef struct {
    const texel_map *map;
    const page *pages;
    light_index lights;
    gain_list *lists; /* one for each batch */
} softener;

/* A light that is behind a patch, but in front of some of its normals. */
typedef struct {
    const scene_light *light;
    lamp lamp;
    bool faced, arrives; /* at some texel so far */
} grazer;

typedef struct {
    const softener *job;
    const scene *scene;
    placed_patch placed_patch;
    surface_point corner[FACE_CORNERS];
    shortlist nearby;
    grazer grazers[SHORTLIST_LENGTH];
    int grazer_count;
} facet;

static double sum_of(dvec3 color) { return color.x + color.y + color.z; }

static bool find_corners(facet *f)
{
    for (int k = 0; k < f->placed_patch.outline.count; k++) {
        f->corner[k] = surface_point_on(&f->placed_patch.surface, widen2(f->placed_patch.patch->corner[k]));
        if (dot(f->corner[k].normal, f->corner[k].face) < ROUND) return false;
    }
    return true;
}

/* By the circle that fits in it, if it is a triangle. */
static bool is_narrow(const patch *p)
{
    polygon outline = patch_outline(p);
    dvec2 centroid;
    double perimeter = 0;
    for (int k = 0; k < outline.count; k++)
        perimeter += length2(sub2(outline.corner[(k + 1) % outline.count], outline.corner[k]));
    return 4 * fabs(polygon_area(&outline, &centroid)) < NARROW * perimeter;
}

static void find_grazers(facet *f)
{
    dvec3 middle = {0, 0, 0};
    for (int k = 0; k < f->placed_patch.outline.count; k++)
        middle = add(middle, scale(sub(f->corner[k].position, f->corner[0].position),
                                   1.0 / f->placed_patch.outline.count));
    shortlist_move(&f->nearby, &f->job->lights, add(f->corner[0].position, middle));

    f->grazer_count = 0;
    for (int i = 0; i < f->nearby.count; i++) {
        const scene_light *light = f->nearby.items[i].light;
        double height = dot(scene_light_way(light, f->corner[0].position), f->corner[0].face);
        if (height > (light->kind == LIGHT_SUN ? GRAZING : SCENE_CONTACT)) continue;
        bool faced = false;
        for (int k = 0; k < f->placed_patch.outline.count; k++)
            faced |= dot(scene_light_way(light, f->corner[k].position), f->corner[k].normal) > 0;
        if (faced)
            f->grazers[f->grazer_count++] =
                (grazer){light, lamp_seen_from(&f->placed_patch.surface, light), false, false};
    }
}

/* How far the rounded surface is above a point of the face. Hanika's height is the mean, by the point's
 * weights, of its depths below the corners' tangent planes; a fan of triangles gives those weights. */
static double bulge_at(const facet *f, dvec2 at, dvec3 position)
{
    const vec2 *corner = f->placed_patch.patch->corner;
    int k = 1;
    dvec2 first = widen2(corner[0]), offset = sub2(at, first);
    while (k + 2 < f->placed_patch.outline.count &&
           f->placed_patch.winding * cross2(sub2(widen2(corner[k + 1]), first), offset) > 0)
        k++;
    dvec2 a = sub2(widen2(corner[k]), first), b = sub2(widen2(corner[k + 1]), first);
    double area = cross2(a, b);
    if (area == 0) return 0;
    double u = clampd(cross2(offset, b) / area, 0, 1), v = clampd(cross2(a, offset) / area, 0, 1), height = 0;
    const double weight[3] = {1 - u - v, u, v};
    for (int i = 0; i < 3; i++) {
        const surface_point *c = &f->corner[i ? k + i - 1 : 0];
        height += weight[i] * maxd(dot(sub(c->position, position), c->normal), 0) / dot(c->normal, c->face);
    }
    return maxd(height, 0);
}

/* Where a part's shadow rays start: below whatever is in the way up. */
static dvec3 ray_start(const facet *f, const texel_part *part)
{
    const ray_tree *rays = f->job->map->rays;
    double clearance = ray_clearance(rays);
    ray up = {part->point.position, part->point.face, clearance,
              bulge_at(f, part->centroid, part->point.position) + 2 * clearance};
    ray_hit hit;
    double height = ray_cast(rays, &up, RAY_SHADOWLESS, &hit) ? hit.distance : up.far;
    return add(up.origin, scale(up.direction, height - clearance));
}

/* A scout skips the lights that are known to arrive. */
static dvec3 light_part(facet *f, const texel_part *part, bool scout)
{
    double had = sum_of(page_nearest(&f->job->pages[f->placed_patch.page], (dvec2){part->x, part->y}));
    const surface *s = &f->placed_patch.surface;
    const ray_tree *rays = f->job->map->rays;
    dvec3 sum = {0, 0, 0}, start = sum, position = field_at(&s->position, part->centroid),
          normal = field_at(&s->normal, part->centroid);
    bool started = false;
    for (int i = 0; i < f->grazer_count; i++) {
        grazer *g = &f->grazers[i];
        if (scout && g->arrives) continue;
        dvec3 lux = scale(g->light->color, lamp_irradiance(&g->lamp, position, normal));
        bool faint = !(sum_of(lux) > FAINT * had);
        g->faced |= !faint || (sum_of(lux) > 0 && part->area == 1); /* `had` may be a lit neighbour's */
        if (faint) continue;
        if (!started) start = ray_start(f, part), started = true;
        dvec3 path = scene_light_way(g->light, start);
        double far = g->light->kind == LIGHT_SUN ? INFINITY : length(path) - ray_clearance(rays);
        dvec3 share = point_share(f->scene, rays, &(ray){start, unit(path), 0, far});
        g->arrives |= sum_of(share) > 0;
        sum = add(sum, product(lux, share));
    }
    return sum;
}

static void drop_absent_lights(facet *f, uint32_t instance)
{
    if (f->grazer_count == 0 || f->placed_patch.patch->width * f->placed_patch.patch->height < SCOUTED)
        return;
    texel_walk walk = texel_walk_begin(f->job->map->patches, instance, f->placed_patch.patch);
    int scouts = 0;
    for (texel_part part; texel_walk_next(&walk, &part);)
        if ((part.x + 3 * part.y) % SCOUT_STRIDE == 0) light_part(f, &part, true), scouts++;
    if (scouts < 2) return;

    int kept = 0;
    for (int i = 0; i < f->grazer_count; i++)
        if (f->grazers[i].arrives || !f->grazers[i].faced) f->grazers[kept++] = f->grazers[i];
    f->grazer_count = kept;
}

static bool light_facet(facet *f, uint32_t instance, gain_list *out)
{
    const texel_map *s = f->job->map;
    const page_map *m = &s->maps[f->placed_patch.page];
    texel_walk walk = texel_walk_begin(s->patches, instance, f->placed_patch.patch);
    for (texel_part part; texel_walk_next(&walk, &part);) {
        uint32_t i = map_index(m, part.x, part.y);
        if (!m->chart[i]) continue;
        dvec3 lux = light_part(f, &part, false);
        if (sum_of(lux) > 0 && !array_push(out, (gain){f->placed_patch.page, i,
                                                       narrow(scale(lux, part.area / map_covered(m, i)))}))
            return false;
    }
    return true;
}

static status light_batch(void *context, size_t index, int worker, error *err)
{
    (void)worker;
    const softener *job = context;
    const patch_batch *b = &job->map->batches.items[index];
    facet f = {.job = job, .scene = job->map->patches->geometry->scene};
    for (uint32_t i = b->first; i < b->end; i++) {
        if (is_narrow(batch_patch(job->map, b, i)) ||
            !placed_patch_of(job->map, b->instance, i, &f.placed_patch) || !f.placed_patch.surface.smooth ||
            !find_corners(&f))
            continue;
        find_grazers(&f);
        drop_absent_lights(&f, b->instance);
        if (f.grazer_count > 0 && !light_facet(&f, b->instance, &job->lists[index])) return FAIL_MEMORY(err);
    }
    return STATUS_OK;
}

static void add_gains(const texel_map *s, const gain_list *list, page *pages)
{
    for (size_t i = 0; i < list->count; i++) {
        const gain *g = &list->items[i];
        vec3 *texel = &pages[g->page].texels[g->texel];
        *texel = narrow(add(widen(*texel), widen(g->lux)));
        s->maps[g->page].marks[g->texel] |= TEXEL_CHANGED;
    }
}

status terminator_soften(const texel_map *s, pool *threads, page *pages, error *err)
{
    softener job = {.map = s, .pages = pages, .lists = allocate(gain_list, s->batches.count)};
    if (!job.lists) return FAIL_MEMORY(err);
    status st = light_index_build(s->patches->geometry->scene, ray_centre(s->rays), &job.lights)
                    ? pool_for(threads, s->batches.count, light_batch, &job, err)
                    : FAIL_MEMORY(err);
    for (size_t i = 0; i < s->batches.count; i++) {
        add_gains(s, &job.lists[i], pages);
        array_free(&job.lists[i]);
    }
    light_index_free(&job.lights);
    free(job.lists);
    return st;
}
