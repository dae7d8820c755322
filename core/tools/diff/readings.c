/* Both bakes are read in the same way, by a short ray onto the point, so that they agree on which of two
 * coincident faces is meant.
 *
 * Two texel grids blur a shadow's edge differently, though the shadow is the same. So at an edge, a value
 * differs only by how far it lies outside the range of the four texels that the other bake has around that
 * point. That tolerance shrinks with their contrast, since any grid follows a gentle slope well. */
#include "core/tools/diff/readings.h"

#include "core/base/sampling.h"

#define MAX_READINGS 0x1p20 /* of each bake; a larger scene is read more sparsely */
#define MIN_READINGS 0x1p12
#define PLACE_TEXELS 8     /* along a place's side */
#define PLACE_READINGS 4   /* at least, along that */
#define SAME_SURFACE 0.002 /* metres: more than quantizing a mesh moves it */
#define SAME_FACING 0.7    /* a cosine */
#define LEAN 0.27          /* a tangent: 15 degrees, as in a usual normal map */

enum { TASK_READINGS = 4096, MAX_PLACES = 1 << 20 /* along an axis */ };

typedef struct {
    dvec3 position, normal;
    int level;
} reading_point;

typedef struct {
    const opened_bake *bakes;
    reading_set *set;
    bool is_only_in_pages;       /* vertices lack the layer, which is no difference */
    ARRAY(reading_point) points; /* one for each reading */
} reading_pass;

/* A wall's two sides are different places. */
static uint64_t place_of(const reading_set *set, dvec3 offset, dvec3 normal)
{
    /* The cubes are shifted by an odd amount, so that walls do not lie in their sides. */
    const double along[3] = {offset.x, offset.y, offset.z}, facing[3] = {normal.x, normal.y, normal.z};
    uint64_t region = 0, within = 0, axis = 0;
    for (int k = 0; k < 3; k++) {
        uint64_t cube = (uint64_t)clampd(along[k] / set->place_side + 0.137, 0, MAX_PLACES - 1);
        region = region * (MAX_PLACES / REGION_PLACES) + cube / REGION_PLACES;
        within = within * REGION_PLACES + cube % REGION_PLACES;
        if (fabs(facing[k]) > fabs(facing[axis])) axis = (uint64_t)k;
    }
    region = region << 3 | axis << 1 | (facing[axis] < 0);
    return region * REGION_PLACES * REGION_PLACES * REGION_PLACES + within;
}

static bool add_point(reading_pass *pass, uint8_t bake, int level, uint32_t instance, const surface_point *p)
{
    dvec3 offset = sub(p->position, pass->set->box.low);
    reading r = {place_of(pass->set, offset, p->face), narrow(offset), .instance = instance, .bake = bake};
    return array_push(&pass->set->readings, r) &&
           array_push(&pass->points, (reading_point){p->position, p->face, level});
}

static bool spread_points(reading_pass *pass, uint8_t bake, int level)
{
    const diff_level *own = &pass->bakes[bake].levels[level];
    const scene *lit = &own->scene;
    /* Each bake has points of its own, or one sliver would be read twice where their triangles are alike. */
    double owed = bake ? 0.75 : 0.25, per_area = 1 / (pass->set->spacing * pass->set->spacing);
    sequence run = sequence_from(bake);
    for (uint32_t i = 0; i < lit->instances.count; i++) {
        const scene_mesh *mesh = &lit->meshes.items[lit->instances.items[i].mesh];
        affine turn = affine_for_normals(&lit->instances.items[i].world);
        for (uint32_t t = 0; t < mesh->triangle_count; t++) {
            owed += scene_triangle_area(mesh, t, &turn) * per_area;
            size_t count = (size_t)owed;
            owed -= (double)count;
            while (count-- > 0) {
                dvec3 u = sequence_next(&run);
                surface_point p = surface_point_at(lit, i, t, triangle_point((dvec2){u.x, u.y}));
                if (!add_point(pass, bake, level, own->instances.items[i], &p)) return false;
            }
        }
    }
    return true;
}

/* From just above the point first, which passes under a decal that floats there. */
static bool find_surface(const opened_bake *b, const reading_point *at, ray_hit *hit)
{
    const diff_level *own = &b->levels[at->level];
    if (!own->rays) return false;
    double clearance = ray_clearance(own->rays);
    const double heights[] = {clearance, clearance + SAME_SURFACE};
    for (size_t i = 0; i < COUNT_OF(heights); i++) {
        ray r = {add(at->position, scale(at->normal, heights[i])), scale(at->normal, -1), 0, 2 * heights[i]};
        if (!ray_cast(own->rays, &r, 0, hit)) continue;
        hit->instance = own->instances.items[hit->instance];
        if (dot(surface_point_at(&b->scene, hit->instance, hit->triangle, hit->at).face, at->normal) >
            SAME_FACING)
            return true;
    }
    return false;
}

/* How far a value is from another, past what the texels around that other account for. */
static double outside(double value, double other, double least, double most)
{
    double contrast = most > 0 ? (most - least) / most : 0;
    return maxd(fabs(value - other) - contrast * (value > other ? most - other : other - least), 0);
}

/* In the channel where it is most. */
static double beyond(dvec3 lux, const baked_reading *r)
{
    return maxd(outside(lux.x, r->value.x, r->least.x, r->most.x),
                maxd(outside(lux.y, r->value.y, r->least.y, r->most.y),
                     outside(lux.z, r->value.z, r->least.z, r->most.z)));
}

/* What a direction does to the light of a normal that leans towards an axis: the least, the usual and the
 * most. */
static dvec3 gains_of(const baked_reading *d, dvec3 normal, dvec3 axis)
{
    dvec3 turn = sub(unit(add(normal, scale(axis, LEAN))), normal);
    dvec3 low = product(d->least, turn), high = product(d->most, turn), ones = {1, 1, 1};
    dvec3 change = {dot(leastd(low, high), ones), dot(d->value, turn), dot(mostd(low, high), ones)};
    return mostd(add(ones, change), (dvec3){0, 0, 0});
}

/* In place of colours, a direction has the brightness of normals that lean towards x, y and z. */
static baked_reading read_layer(const opened_bake *b, const ray_hit *hit, dvec3 normal)
{
    baked_reading r = baked_read(&b->light, &b->scene, hit->instance, hit->triangle, hit->at);
    if (!baked_is_loaded(&b->direction)) return r;
    baked_reading d = baked_read(&b->direction, &b->scene, hit->instance, hit->triangle, hit->at);
    dvec3 x = gains_of(&d, normal, (dvec3){1, 0, 0}), y = gains_of(&d, normal, (dvec3){0, 1, 0}),
          z = gains_of(&d, normal, (dvec3){0, 0, 1});
    return (baked_reading){d.exists, scale((dvec3){x.y, y.y, z.y}, brightness(r.value)),
                           scale((dvec3){x.x, y.x, z.x}, brightness(r.least)),
                           scale((dvec3){x.z, y.z, z.z}, brightness(r.most)), r.texel};
}

static status read_some(void *context, size_t task, int worker, error *err)
{
    (void)worker, (void)err;
    const reading_pass *pass = context;
    for (size_t i = task * TASK_READINGS; i < (task + 1) * TASK_READINGS && i < pass->points.count; i++) {
        reading *r = &pass->set->readings.items[i];
        baked_reading read[2] = {0};
        for (int k = 0; k < 2; k++) {
            const opened_bake *b = &pass->bakes[k];
            ray_hit hit;
            bool found = find_surface(b, &pass->points.items[i], &hit);
            if (found) read[k] = read_layer(b, &hit, pass->points.items[i].normal);
            r->lux[k] = found ? (float)clampd(brightness(read[k].value), 0, 1e30) : -1;
        }
        if (pass->is_only_in_pages && !(read[0].exists && read[1].exists))
            read[0] = read[1] = (baked_reading){0};
        r->change = narrow(sub(read[1].value, read[0].value));
        r->is_repacked = reading_is_matched(r) && length(sub(read[1].texel, read[0].texel)) > 0.5;
        r->difference =
            (float)clampd(mind(beyond(read[0].value, &read[1]), beyond(read[1].value, &read[0])), 0, 1e30);
    }
    return STATUS_OK;
}

static double whole_area(const scene *s)
{
    double area = 0;
    for (size_t i = 0; i < s->instances.count; i++) area += scene_true_area(s, i);
    return area;
}

status readings_take(const opened_bake bakes[2], baked_kind kind, double texel_size, pool *threads,
                     reading_set *out, error *err)
{
    double areas[2] = {0, 0};
    scene_box around = SCENE_BOX_EMPTY;
    for (int k = 0; k < 2; k++)
        for (const diff_level *l = bakes[k].levels; l < bakes[k].levels + DIFF_LEVELS; l++) {
            if (!l->rays) continue;
            areas[k] += whole_area(&l->scene);
            around = scene_box_union(around, scene_bounds(&l->scene));
        }
    double area = maxd(areas[0], areas[1]);
    if (!isnormal(area)) return FAIL(err, STATUS_BAD_SCENE, "the bakes have no surface to compare");
    *out = (reading_set){.box = around,
                         .spacing = clampd(texel_size, sqrt(area / MAX_READINGS), sqrt(area / MIN_READINGS))};
    out->place_side = maxd(mind(PLACE_TEXELS * texel_size, sqrt(area) / 2), PLACE_READINGS * out->spacing);

    reading_pass pass = {bakes, out, kind == BAKED_DIRECTION || kind == BAKED_AO, {0}};
    bool ok = true;
    for (uint8_t k = 0; k < 2; k++)
        for (int level = 0; ok && level < DIFF_LEVELS; level++)
            ok = !bakes[k].levels[level].rays || spread_points(&pass, k, level);
    status st =
        ok ? pool_for(threads, (pass.points.count + TASK_READINGS - 1) / TASK_READINGS, read_some, &pass, err)
           : FAIL_MEMORY(err);
    array_free(&pass.points);
    return st;
}
