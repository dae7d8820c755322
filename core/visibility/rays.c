#include "core/visibility/rays.h"

#include "core/accel/transmitter_bvh.h"
#include "core/base/sampling.h"
#include "core/lights/samples.h"

/* From a point that stands alone, to a light that looks narrow and to one that looks wide. */
#define FEW_RAYS 16
#define MANY_RAYS 64
#define WIDE_SINE 0.1

/* From a pack of shading points at first, and then from each of them in a penumbra. */
#define PACK_RAYS 32
#define POINT_RAYS 32

static dvec3 transmittance(const ray_tree *rays, const light_source *light, dvec3 from, dvec3 way)
{
    ray r = light_shadow_ray(light, from, way, ray_clearance(rays));
    return ray_transmittance(rays, &r);
}

/* Rays from one lookout, which wait to be cast together, and the sums over those that have been. */
typedef struct {
    int count;
    ray rays[RAY_BUNDLE];
    double weights[RAY_BUNDLE], total;
    light_sight seen;
} ray_sheaf;

static void cast_sheaf(const ray_tree *rays, ray_sheaf *f, bool may_be_tinted)
{
    uint32_t met =
        ray_bundle_blocked(rays, f->rays, f->count, may_be_tinted ? RAY_SHADOWLESS : RAY_NOT_SOLID);
    int doubtful = 0;
    for (int i = 0; i < f->count; i++) {
        double weight = f->weights[i];
        f->total += weight;
        if (!(met >> i & 1))
            f->seen.open += weight, f->seen.passed = add(f->seen.passed, (dvec3){weight, weight, weight});
        else if (may_be_tinted)
            f->rays[doubtful] = f->rays[i], f->weights[doubtful++] = weight;
    }
    uint32_t blocked = ray_bundle_blocked(rays, f->rays, doubtful, RAY_NOT_SOLID);
    for (int i = 0; i < doubtful; i++) {
        if (blocked >> i & 1) continue;
        f->seen.open += f->weights[i];
        f->seen.passed = add(f->seen.passed, scale(ray_transmittance(rays, &f->rays[i]), f->weights[i]));
    }
    f->count = 0;
}

static uint64_t seed_at(dvec3 point)
{
    uint64_t bits[3];
    memcpy(bits, &point, sizeof bits);
    return scramble(bits[0] + scramble(bits[1] + scramble(bits[2])));
}

light_sight rays_look(const ray_tree *rays, const light_source *light, const ray_lookout *at)
{
    if (light->casts_no_shadow) return (light_sight){1, {1, 1, 1}};
    light_view view = light_view_from(light, at->from);
    sequence run = sequence_from(seed_at(at->from));
    dvec3 jitter = sequence_next(&run);
    dvec2 shift = at->is_jittered ? (dvec2){jitter.x, jitter.y} : LATTICE_CENTRED;
    double clearance = ray_clearance(rays), w = light_bound(light).w;
    ray_sheaf f;
    f.count = 0, f.total = 0, f.seen = (light_sight){0};
    for (int i = 0; i < at->ray_count; i++) {
        light_sample to = light_view_sample(&view, lattice_point(i, at->ray_count, shift));
        dvec3 place = sequence_next(&run);
        dvec3 aside = add(scale(at->sides[0], place.x - 0.5), scale(at->sides[1], place.y - 0.5));
        ray r = light_shadow_ray(light, add(at->from, aside), sub(to.way, scale(aside, w)), clearance);
        double weight = to.weight * dot(r.direction, at->normal);
        if (!(weight > 0) || dot(r.direction, at->face_normal) <= 0) continue;
        f.rays[f.count] = r, f.weights[f.count] = weight;
        if (++f.count == RAY_BUNDLE) cast_sheaf(rays, &f, at->may_be_tinted);
    }
    cast_sheaf(rays, &f, at->may_be_tinted);

    /* A light that has all but set may still show its top. */
    dvec3 top = f.total > 0 ? (dvec3){0} : light_view_top(&view, at->face_normal);
    if (dot(top, at->face_normal) > 0) {
        f.rays[0] = light_shadow_ray(light, at->from, top, clearance), f.weights[0] = 1, f.count = 1;
        cast_sheaf(rays, &f, at->may_be_tinted);
    }
    return f.total > 0 ? (light_sight){f.seen.open / f.total, scale(f.seen.passed, 1 / f.total)} : f.seen;
}

dvec3 rays_share(const ray_tree *rays, const light_source *light, dvec3 from, dvec3 face_normal, dvec3 normal)
{
    light_bounds b = light_bound(light);
    dvec3 way = light_way(&b, from);
    if (b.radius == 0)
        return dot(way, normal) > 0 && dot(way, face_normal) > 0 ? transmittance(rays, light, from, way)
                                                                 : (dvec3){0, 0, 0};
    ray_lookout at = {from, face_normal, normal, .may_be_tinted = true,
                      .ray_count = b.radius > WIDE_SINE * length(way) ? MANY_RAYS : FEW_RAYS};
    return rays_look(rays, light, &at).passed;
}

bool may_be_tinted_at(const lighting *l, const light_source *light, dvec3 point, double radius)
{
    light_bounds b = light_bound(light);
    swept_cube shaft = {point, light_way(&b, point), radius, maxd(b.radius - radius, 0), 1};
    if (b.w == 0) shaft.growth = b.radius / sqrt(1 - b.radius * b.radius), shaft.until = INFINITY;
    return transmitter_bvh_meets(&l->patches->geometry->transmitters, &shaft);
}

static dvec3 start_of(const point_block *points, int pack, int lane)
{
    return add(points->origin, widen(vf3_lane(&points->starts[pack], lane)));
}

static dvec3 position_of(const point_block *points, int pack, int lane)
{
    const sample *at = &points->samples[pack];
    return add(points->origin, (dvec3){at->x[lane], at->y[lane], points->heights[pack][lane]});
}

/* Gives a pack no light, and returns those of its lanes that may get some. */
static unsigned begin_pack(const light_source *light, const point_block *points, int pack,
                           light_shares *shares, ray_lookout out[LANES])
{
    unsigned reached = 0;
    shares->is_tinted = true, shares->tint[0][pack] = (vf3){0};
    for (unsigned lanes = vi_bits(shares->area[0][pack] > 0); lanes; lanes &= lanes - 1) {
        int lane = __builtin_ctz(lanes);
        dvec3 from = start_of(points, pack, lane);
        if (!light_may_reach(light, from, length(sub(from, position_of(points, pack, lane))))) continue;
        out[lane] = (ray_lookout){from, widen(vf3_lane(&points->faces[pack], lane)),
                                  .normal = widen(vf3_lane(&points->normals[pack], lane))};
        reached |= 1u << lane;
    }
    return reached;
}

void rays_to_light(const ray_tree *rays, const light_source *light, const point_block *points,
                   light_shares *shares)
{
    ray_lookout at[LANES];
    for (int i = 0; i < points->count; i++)
        for (unsigned lanes = begin_pack(light, points, i, shares, at); lanes; lanes &= lanes - 1) {
            int lane = __builtin_ctz(lanes);
            dvec3 share = rays_share(rays, light, at[lane].from, at[lane].face_normal, at[lane].normal);
            vf3_set_lane(&shares->tint[0][i], lane, narrow(share));
        }
}

/* Returns whether their sights are all plain. */
static bool look_from_pack(const ray_tree *rays, const light_source *light, ray_lookout at[LANES],
                           unsigned chosen, int ray_count, vf3 *out)
{
    light_sight first = {0};
    bool are_plain = true;
    for (unsigned lanes = chosen; lanes; lanes &= lanes - 1) {
        int lane = __builtin_ctz(lanes);
        at[lane].ray_count = ray_count;
        light_sight seen = rays_look(rays, light, &at[lane]);
        if (lanes == chosen) first = seen;
        are_plain &= sights_are_plain(first, seen);
        vf3_set_lane(out, lane, narrow(seen.passed));
    }
    return are_plain;
}

void rays_to_measured_light(const lighting *l, const light_source *light, const point_block *points,
                            light_shares *shares)
{
    int first = l->quality == QUALITY_PREVIEW ? PACK_RAYS / 2 : PACK_RAYS,
        more = l->quality == QUALITY_PREVIEW ? POINT_RAYS / 4 : POINT_RAYS;
    ray_lookout at[LANES];
    for (int i = 0; i < points->count; i++) {
        unsigned lanes = begin_pack(light, points, i, shares, at);
        if (!lanes) continue;
        dvec3 start = at[__builtin_ctz(lanes)].from;
        double spread = 0;
        for (unsigned left = lanes; left; left &= left - 1)
            spread = maxd(spread, length(sub(at[__builtin_ctz(left)].from, start)));
        bool may_be_tinted = may_be_tinted_at(l, light, start, spread);
        for (int k = 0; k < LANES; k++) at[k].is_jittered = true, at[k].may_be_tinted = may_be_tinted;
        if (!look_from_pack(l->rays, light, at, lanes, first / __builtin_popcount(lanes),
                            &shares->tint[0][i]))
            look_from_pack(l->rays, light, at, lanes, more, &shares->tint[0][i]);
    }
}

/* Shadow rays that wait to be cast as a bundle. */
typedef struct {
    int count;
    ray rays[RAY_BUNDLE];
    int points[RAY_BUNDLE]; /* pack * LANES + lane */
} waiting_rays;

static void cast_waiting(const ray_tree *rays, waiting_rays *w, vf *areas)
{
    for (uint32_t blocked = ray_bundle_blocked(rays, w->rays, w->count, RAY_NOT_SOLID); blocked;
         blocked &= blocked - 1) {
        int point = w->points[__builtin_ctz(blocked)];
        areas[point / LANES][point % LANES] = 0;
    }
    w->count = 0;
}

void rays_to_proxy(const ray_tree *rays, const binned_beam *set, const point_block *points,
                   light_shares *shares)
{
    const light_proxies *proxies = &set->light->proxies;
    int proxy = (int)set->beam->proxy;
    double clearance = ray_clearance(rays);
    waiting_rays waiting;
    waiting.count = 0;
    for (int i = 0; i < points->count; i++) {
        vf *area = &shares->area[0][i];
        for (unsigned lanes = vi_bits(*area > 0); lanes; lanes &= lanes - 1) {
            int lane = __builtin_ctz(lanes);
            dvec3 from = start_of(points, i, lane), normal = widen(vf3_lane(&points->faces[i], lane));
            dvec3 on_face = sub(from, scale(normal, clearance));
            if (!proxy_faces(proxies, proxy, on_face, normal)) {
                (*area)[lane] = 0;
                continue;
            }
            if (proxies->count > 1) (*area)[lane] /= (float)proxies_facing(proxies, on_face, normal);
            ray r = light_shadow_ray(set->light->source, from, proxy_way(proxies, proxy, from), clearance);
            waiting.rays[waiting.count] = r, waiting.points[waiting.count] = i * LANES + lane;
            if (++waiting.count == RAY_BUNDLE) cast_waiting(rays, &waiting, shares->area[0]);
        }
    }
    cast_waiting(rays, &waiting, shares->area[0]);
}
