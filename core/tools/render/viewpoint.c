/* Places to stand are tried near the lights, since that is where there is something to see. From each, a
 * ring of rays scores every heading. */
#include "core/tools/render/viewpoint.h"

#include "core/accel/ray.h"
#include "core/scene/material.h"
#include "core/scene/parts.h"

#define FOV (55 * PI / 180)
#define EYE_HEIGHT 1.6     /* metres */
#define TILT 0.15          /* downwards, as a slope */
#define LEAST_ENCLOSED 0.6 /* of the rays must meet a surface, for a place to be inside */

enum { PLACES = 192, HEADINGS = 48, ROWS = 7, IN_VIEW = 5 /* headings to each side */ };

typedef struct {
    const scene *scene;
    const light_set *lights;
    ray_tree *rays;
    scene_box box;
    double eye_height; /* in the scene's units */
} view_search;

/* INFINITY if the ray meets nothing. */
static double reach(const view_search *v, dvec3 from, dvec3 direction, ray_hit *hit)
{
    return ray_cast(v->rays, &(ray){from, direction, 0, INFINITY}, RAY_SEE_THROUGH, hit) ? hit->distance
                                                                                         : INFINITY;
}

static dvec3 heading(int number, double slope)
{
    double angle = 2 * PI * (number + 0.5) / HEADINGS;
    return unit((dvec3){sin(angle), slope, -cos(angle)});
}

static double spread(int number, double step) { return fmod(0.5 + number * step, 1); }

/* Near a light, or anywhere in the scene's bounds, and then at eye height over what lies below. */
static bool find_place(const view_search *v, int number, dvec3 *eye)
{
    dvec3 size = scene_box_size(&v->box),
          u = {spread(number, 0.8192), spread(number, 0.6710), spread(number, 0.5497)};
    dvec3 at = add(v->box.low, product(size, u));
    ray_hit hit;
    size_t lights = v->lights->count;
    const light_source *l = lights && number % 4 ? &v->lights->items[(size_t)(u.x * (double)lights)] : NULL;
    if (l && light_bound(l).w != 0) {
        dvec3 away = heading((int)(u.y * HEADINGS), -TILT);
        at = add(l->position,
                 scale(away, mind(reach(v, l->position, away, &hit), length(size) / 4) * 0.9 * u.z));
    }
    double up = reach(v, at, (dvec3){0, 1, 0}, &hit), down = reach(v, at, (dvec3){0, -1, 0}, &hit);
    *eye = add(at, (dvec3){0, mind(v->eye_height, 0.55 * (up + down)) - down, 0});
    return isfinite(down) && hit.front;
}

static bool is_visible(const scene *s, const ray_hit *hit)
{
    const scene_mesh *mesh = &s->meshes.items[s->instances.items[hit->instance].mesh];
    return hit->front || material_of(s, scene_primitive_of(mesh, hit->triangle))->double_sided;
}

/* Far surfaces count for more than near ones, and a ray counts twice if it meets something other than the
 * one before did. Returns the share of rays that met a surface. */
static double score_headings(const view_search *v, dvec3 eye, double score[HEADINGS])
{
    int met = 0;
    for (int h = 0; h < HEADINGS; h++) {
        uint32_t before = UINT32_MAX;
        score[h] = 0;
        for (int row = 0; row < ROWS; row++) {
            ray_hit hit;
            double distance = reach(v, eye, heading(h, (row + 0.5) / ROWS - 0.5 - TILT), &hit);
            if (!isfinite(distance) || !is_visible(v->scene, &hit)) continue;
            met++;
            if (hit.front) score[h] += sqrt(distance) * (hit.instance != before ? 2 : 1);
            before = hit.instance;
        }
    }
    return (double)met / (HEADINGS * ROWS);
}

static viewpoint from_outside(const view_search *v)
{
    dvec3 centre = scene_box_centre(&v->box), forward = unit((dvec3){-0.45, -0.6, -0.75});
    double distance = 0.85 * length(sub(v->box.high, centre)) / sin(FOV / 2);
    return (viewpoint){
        camera_aimed(sub(centre, scale(forward, distance)), forward, (dvec3){0, 1, 0}, FOV, CAMERA_ASPECT),
        centre};
}

static status search_places(const scene *s, const light_set *lights, double metres_per_unit, isa_path isa,
                            pool *threads, viewpoint *out, error *err)
{
    view_search v = {
        .scene = s, .lights = lights, .box = scene_bounds(s), .eye_height = EYE_HEIGHT / metres_per_unit};
    TRY(ray_tree_build(s, isa, threads, &v.rays, err));
    *out = from_outside(&v);

    double best = 0, score[HEADINGS] = {0};
    for (int place = 0; place < PLACES; place++) {
        dvec3 eye;
        double enclosed = find_place(&v, place, &eye) ? score_headings(&v, eye, score) : 0;
        for (int h = 0; enclosed >= LEAST_ENCLOSED && h < HEADINGS; h++) {
            double sum = 0;
            for (int k = -IN_VIEW; k <= IN_VIEW; k++) sum += score[(h + k + HEADINGS) % HEADINGS] * enclosed;
            if (sum <= best) continue;
            best = sum;
            *out =
                (viewpoint){camera_aimed(eye, heading(h, -TILT), (dvec3){0, 1, 0}, FOV, CAMERA_ASPECT), eye};
        }
    }
    ray_tree_free(v.rays);
    return STATUS_OK;
}

/* The inside of an outline would pass for a room, and a backdrop for its walls. */
status viewpoint_choose(const scene *s, const light_set *lights, double metres_per_unit, isa_path isa,
                        pool *threads, viewpoint *out, error *err)
{
    bool *keep = allocate(bool, s->instances.count), any = false;
    if (!keep) return FAIL_MEMORY(err);
    for (size_t i = 0; i < s->instances.count; i++) {
        role_kind kind = s->instances.items[i].role.kind;
        any |= keep[i] = role_is_drawn(kind) && kind != ROLE_BACKDROP && kind != ROLE_OUTLINE;
    }
    scene subject;
    status st = scene_derive(s, &subject) && (!any || scene_keep(&subject, keep))
                    ? search_places(&subject, lights, metres_per_unit, isa, threads, out, err)
                    : FAIL_MEMORY(err);
    scene_derived_free(&subject);
    free(keep);
    return st;
}
