/* Transmitters are drawn onto the surface as the light projects them, in LAYERS pictures with one sample for
 * each texel, and the pictures are averaged. Each has its own place within the texel and its own point of the
 * light. These are the same for every texel, and a texture is averaged over the footprint that a sample
 * stands for, so there is no noise.
 *
 * The projection is homogeneous (Olano and Greer 1997, "Triangle Scan Conversion using 2D Homogeneous
 * Coordinates"), so a transmitter that reaches past the light needs no clipping. Two triangles work out the
 * edge that they share from the same numbers, and a sample on it goes to just one of them. */
#include "core/visibility/transmitters.h"

#include "core/accel/ray.h"
#include "core/accel/transmitter_bvh.h"

#include "core/scene/material.h"

#include <string.h>

#define LAYERS LIGHT_SAMPLES
#define SAMPLE_SIDE 0.25 /* texels: the side of the square that one sample stands for */

/* What the transmitters do to the ray from one sample. */
typedef struct {
    vec3 settled, latest; /* the share is their product */
    float height;         /* of the latest transmitter above the surface */
    float weight;
} passage;

typedef struct {
    vec3 sum;
    float weight;
} weighted_share;

typedef struct {
    dvec3 corner[3]; /* x and y in the surface's texels, and z in metres above it */
    box2 shadow;     /* around it, in the surface's texels */
    painted_triangle paint;
    vec3 share; /* if its paint does not vary */
} placed_transmitter;

struct transmitter_scratch {
    const surface *surface;
    const light_source *source;
    light_bounds light;
    transmitter_list candidates;
    ARRAY(placed_transmitter) found;
    texel_window window;

    passage passages[TILE_SIZE][TILE_SIZE];
    weighted_share sums[TILE_SIZE][TILE_SIZE];
};

transmitter_scratch *transmitter_scratch_create(void) { return allocate(transmitter_scratch, 1); }

void transmitter_scratch_free(transmitter_scratch *v)
{
    if (!v) return;
    array_free(&v->candidates);
    array_free(&v->found);
    free(v);
}

/* Finding ---------------------------------------------------------------------------------------------- */

static dvec3 in_texels(const surface *s, dvec3 p)
{
    double y = p.y / s->position.y.y;
    return (dvec3){(p.x - y * s->position.y.x) / s->position.x.x, y, p.z};
}

static dvec3 in_metres(const surface *s, dvec3 p)
{
    return add(field_at(&s->position, (dvec2){p.x, p.y}), (dvec3){0, 0, p.z});
}

/* Of a disc at the lamp's position, which for a sun is a metre away. */
static double light_radius(const light_bounds *l)
{
    return l->w == 0 ? l->radius / sqrt(1 - mind(l->radius * l->radius, 0.99)) : l->radius;
}

static transmitter_shaft shaft_over(const surface *s, const light_bounds *l, texel_window w)
{
    const dvec3 corner[4] = {field_at(&s->position, (dvec2){w.left, w.top}),
                             field_at(&s->position, (dvec2){w.right, w.top}),
                             field_at(&s->position, (dvec2){w.right, w.bottom}),
                             field_at(&s->position, (dvec2){w.left, w.bottom})};
    affine frame = surface_frame(s);
    transmitter_shaft shaft = {.origin = affine_point(&frame, corner[0]),
                               .planes[4] = {s->axis[2], SCENE_CONTACT}};
    *(l->w == 0 ? &shaft.margin_per_metre : &shaft.margin) = light_radius(l);
    double winding = s->position.y.y > 0 ? 1 : -1;
    for (int k = 0; k < 4 && l->centre.z > light_radius(l); k++) {
        dvec3 inward =
            scale(unit(cross(light_way(l, corner[k]), sub(corner[(k + 1) % 4], corner[k]))), winding);
        shaft.planes[k].inward = affine_vector(&frame, inward);
        shaft.planes[k].offset = dot(inward, sub(corner[k], corner[0]));
    }
    return shaft;
}

/* A lamp with a size, or one that the transmitter reaches past, may throw its shadow anywhere. */
static box2 bound_shadow(const transmitter_scratch *v, const dvec3 corner[3])
{
    const double margin = 1e-3; /* texels: far more than rounding */
    dvec3 light = in_texels(v->surface, v->light.centre);
    box2 b = BOX2_EMPTY;
    for (const dvec3 *p = corner; p < corner + 3; p++) {
        double w = v->light.w == 0 ? light.z : light.z - p->z;
        if (v->light.radius > 0 || !(w > SCENE_CONTACT)) return BOX2_ALL;
        b = box2_with(b,
                      (dvec2){(p->x * light.z - light.x * p->z) / w, (p->y * light.z - light.y * p->z) / w});
    }
    return box2_grown(b, margin);
}

/* False if it is not in the way: by the rules of contact, or since it is inside the light, or since its
 * shadow misses the window. */
static bool place(const transmitter_scratch *v, const scene *s, const bvh_item *leaf, placed_transmitter *out)
{
    const scene_instance *placed = &s->instances.items[leaf->instance];
    const scene_mesh *mesh = &s->meshes.items[placed->mesh];
    affine nearby = placed->world;
    nearby.origin = sub(nearby.origin, v->surface->origin);
    dvec3 p[3];
    for (int k = 0; k < 3; k++) {
        dvec3 vertex = widen(mesh->positions[mesh->triangles[leaf->index].vertex[k]]);
        p[k] = in_axes(v->surface->axis, affine_point(&nearby, vertex));
        out->corner[k] = in_texels(v->surface, p[k]);
    }
    if (maxd(p[0].z, maxd(p[1].z, p[2].z)) <= SCENE_CONTACT) return false;
    if (light_holds(&v->light, p[0]) && light_holds(&v->light, p[1]) && light_holds(&v->light, p[2]))
        return false;
    box2 b = out->shadow = bound_shadow(v, out->corner);
    const texel_window *w = &v->window;
    if (b.high.x < w->left || b.low.x > w->right || b.high.y < w->top || b.low.y > w->bottom) return false;
    double from_light = dot(unit(area_normal(p[0], p[1], p[2])), light_way(&v->light, p[0]));
    if (v->light.w > 0 && fabs(from_light) < SCENE_CONTACT) return false;

    out->paint = material_triangle(s, leaf->instance, leaf->index);
    if (!out->paint.varies) out->share = narrow(material_mean_transmittance(&out->paint, (dvec2){0, 0}, 0));
    return true;
}

bool transmitters_find(transmitter_scratch *v, const beam_scene *w, const surface *s, const light_source *l,
                       texel_window window)
{
    v->surface = s, v->source = l, v->light = light_bound(l), v->window = window;
    v->candidates.count = v->found.count = 0;
    transmitter_shaft shaft = shaft_over(s, &v->light, window);
    if (!transmitter_bvh_search(&w->transmitters, &shaft, &v->candidates) ||
        !array_reserve(&v->found, v->candidates.count))
        return false;
    for (size_t i = 0; i < v->candidates.count; i++)
        v->found.count += place(v, w->scene, v->candidates.items[i], &v->found.items[v->found.count]);
    return true;
}

bool transmitters_found(const transmitter_scratch *v) { return v->found.count > 0; }

/* Measuring -------------------------------------------------------------------------------------------- */

/* One of the pictures. Its sample (0, 0) is at `first`, in the surface's texels. */
typedef struct {
    dvec2 first;
    int width, height;
    dvec3 light;  /* like a transmitter's corner; for a sun, the way to it */
    double w;     /* as in light_bounds */
    float weight; /* among the layers */
} sample_layer;

/* A lattice in which no two layers share a row or a column. Each has a point of the disc that the middle of
 * the window sees, and counts by the cosine towards it. One whose point has set counts only if all have. */
static sample_layer layer_of(const transmitter_scratch *v, int number)
{
    const texel_window *w = &v->window;
    dvec2 within = {(number + 0.5) / LAYERS, ((number * 5 + 2) % LAYERS + 0.5) / LAYERS};
    dvec3 point = v->light.centre;
    double weight = 1;
    if (v->light.radius > 0) {
        dvec3 middle =
            field_at(&v->surface->position, (dvec2){(w->left + w->right) / 2.0, (w->top + w->bottom) / 2.0});
        dvec3 way = light_way_to_sample(v->source, middle, number);
        point = add(scale(middle, v->light.w), way), weight = maxd(unit(way).z, 0x1p-60);
    }
    return (sample_layer){add2((dvec2){w->left, w->top}, within), w->right - w->left, w->bottom - w->top,
                          in_texels(v->surface, point),           v->light.w,         (float)weight};
}

/* The first whole number that is not below x, kept between 0 and `limit`. */
static int first_from(double x, int limit) { return (int)ceil(clampd(x, 0, limit)); }

typedef struct {
    int from, to;
} index_range;

/* The samples of a row at which each edge has edge.x * x + edge.y * y + edge.z > 0. */
static index_range run_inside(const dvec3 edges[3], int y, int width)
{
    index_range r = {0, width};
    for (const dvec3 *e = edges; e < edges + 3; e++) {
        double rest = e->y * y + e->z;
        if (e->x > 0)
            r.from = maxi(r.from, first_from(-rest / e->x, width));
        else if (e->x < 0)
            r.to = mini(r.to, first_from(-rest / e->x, width));
        else if (rest < 0 || (rest == 0 && e->y < 0))
            r.to = 0;
    }
    return r;
}

/* The rows that a triangle may touch, from its homogeneous corners. */
static index_range rows_of(const dvec3 corner[3], int height)
{
    double top = INFINITY, bottom = -INFINITY;
    for (int k = 0; k < 3; k++) {
        if (!(corner[k].z > 0)) return (index_range){0, height};
        top = mind(top, corner[k].y / corner[k].z), bottom = maxd(bottom, corner[k].y / corner[k].z);
    }
    return (index_range){first_from(top - 1e-6, height),
                         first_from(bottom + 1e-6, height)}; /* a little for rounding */
}

static void weigh_polygon(transmitter_scratch *v, const sample_layer *l, const polygon *lit)
{
    index_range rows[TILE_SIZE], touched = {l->height, 0};
    for (int y = 0; y < l->height; y++) rows[y] = (index_range){l->width, 0};
    for (int k = 0; k < lit->count; k++) {
        dvec2 a = sub2(lit->corner[k], l->first), b = sub2(lit->corner[(k + 1) % lit->count], l->first);
        for (int y = first_from(mind(a.y, b.y), l->height); y < first_from(maxd(a.y, b.y), l->height); y++) {
            int x = first_from(a.x + (b.x - a.x) * (y - a.y) / (b.y - a.y), l->width);
            rows[y] = (index_range){mini(rows[y].from, x), maxi(rows[y].to, x)};
            touched = (index_range){mini(touched.from, y), maxi(touched.to, y + 1)};
        }
    }
    for (int y = touched.from; y < touched.to; y++)
        for (int x = rows[y].from; x < rows[y].to; x++) v->passages[y][x].weight = 1;
}

static void weigh_by_rays(transmitter_scratch *v, const sample_layer *l, const light_reach *reach)
{
    const surface *s = v->surface;
    affine frame = surface_frame(s);
    dvec3 light = in_metres(s, l->light);
    double clearance = ray_clearance(reach->rays);
    for (int y = 0; y < l->height; y++) {
        uint64_t row = reach->penumbra[v->window.top + y - reach->top] >> (v->window.left - reach->left);
        for (int x = 0; x < l->width; x++) {
            if (!(row >> x & 1)) continue;
            dvec3 from = add(field_at(&s->position, add2(l->first, (dvec2){x, y})), (dvec3){0, 0, clearance});
            ray r = light_shadow_ray(v->source, from, sub(light, scale(from, l->w)), clearance);
            r.origin = affine_point(&frame, r.origin), r.direction = affine_vector(&frame, r.direction);
            if (!ray_blocked(reach->rays, &r, RAY_NOT_SOLID)) v->passages[y][x].weight = 1;
        }
    }
}

/* A sample in shadow counts for next to nothing: it matters only where a sliver of light misses them all. */
static void begin_layer(transmitter_scratch *v, const sample_layer *l, const light_reach *reach)
{
    for (int y = 0; y < l->height; y++)
        for (int x = 0; x < l->width; x++) v->passages[y][x] = (passage){{1, 1, 1}, {1, 1, 1}, 0, 0x1p-20f};
    if (reach->rays && l->light.z > 0) weigh_by_rays(v, l, reach);
    for (const bin_ref *ref = reach->bins.first; l->light.z > 0 && ref != reach->bins.end; ref++)
        for (uint32_t i = 0; i < ref->bin->count; i++) {
            polygon lit;
            polygon_list_get(&ref->set->polygons, ref->bin->first + i, &lit);
            weigh_polygon(v, l, &lit);
        }
}

static vec3 share_of(const passage *p) { return productf(p->settled, p->latest); }

/* Transmitters in contact, like the two sides of a leaf, count as the darker one. */
static void pass(passage *p, vec3 share, float height)
{
    if (fabsf(height - p->height) < SCENE_CONTACT) {
        p->latest = leastf(p->latest, share);
        return;
    }
    *p = (passage){share_of(p), share, height, p->weight};
}

/* Each of a transmitter's edges gives the weight of the opposite corner, up to their sum. */
static dvec2 point_of(const dvec3 edges[3], double x, double y)
{
    dvec3 at = {x, y, 1};
    double first = dot(edges[0], at), second = dot(edges[1], at), third = dot(edges[2], at);
    return scale2((dvec2){second, third}, 1 / (first + second + third));
}

/* How many times wider a sample's part of the light makes its footprint, for a transmitter at this height. */
static double blur_at(const transmitter_scratch *v, const sample_layer *l, double height)
{
    double lever = height / maxd(l->light.z - height * l->w, SCENE_CONTACT);
    return 1 + sqrt(PI) * light_radius(&v->light) * lever / v->surface->texel_size;
}

static double breadth_at(const placed_transmitter *screen, const dvec3 edges[3], double x, double y)
{
    dvec2 at = point_of(edges, x, y);
    return material_breadth(&screen->paint, sub2(point_of(edges, x + SAMPLE_SIDE, y), at),
                            sub2(point_of(edges, x, y + SAMPLE_SIDE), at));
}

/* Whether any of the samples 0 to count - 1 lies between two positions. */
static bool spans_a_sample(double low, double high, int count)
{
    return high >= 0 && (int)mind(high, count - 1) >= low;
}

static void draw_transmitter(transmitter_scratch *v, const sample_layer *l, const placed_transmitter *screen)
{
    if (!spans_a_sample(screen->shadow.low.x - l->first.x, screen->shadow.high.x - l->first.x, l->width) ||
        !spans_a_sample(screen->shadow.low.y - l->first.y, screen->shadow.high.y - l->first.y, l->height))
        return;
    const dvec3 *p = screen->corner;
    dvec3 corner[3], edges[3];
    for (int k = 0; k < 3; k++) {
        double w = l->light.z - p[k].z * l->w;
        corner[k] = (dvec3){p[k].x * l->light.z - l->light.x * p[k].z - l->first.x * w,
                            p[k].y * l->light.z - l->light.y * p[k].z - l->first.y * w, w};
    }
    index_range rows = rows_of(corner, l->height);
    double side = dot(corner[0], cross(corner[1], corner[2]));
    if (rows.from >= rows.to || side == 0) return;
    for (int k = 0; k < 3; k++)
        edges[k] = scale(cross(corner[(k + 1) % 3], corner[(k + 2) % 3]), side > 0 ? 1 : -1);

    for (int y = rows.from; y < rows.to; y++) {
        index_range r = run_inside(edges, y, l->width);
        double breadth = 0;
        for (int x = r.from; x < r.to; x++) {
            dvec2 at = point_of(edges, x, y);
            dvec3 met = add(p[0], add(scale(sub(p[1], p[0]), at.x), scale(sub(p[2], p[0]), at.y)));
            double height = met.z;
            if (!(height > SCENE_CONTACT) ||
                (v->light.radius > 0 && light_holds(&v->light, in_metres(v->surface, met))))
                continue;
            vec3 share = screen->share;
            if (screen->paint.varies) {
                if (breadth == 0 || x % LANES == 0)
                    breadth = breadth_at(screen, edges, x, y) * blur_at(v, l, height); /* it changes slowly */
                share = narrow(material_mean_transmittance(&screen->paint, at, breadth));
            }
            pass(&v->passages[y][x], share, (float)height);
        }
    }
}

static void end_layer(transmitter_scratch *v, const sample_layer *l)
{
    for (int y = 0; y < l->height; y++)
        for (int x = 0; x < l->width; x++) {
            weighted_share *t = &v->sums[y][x];
            vec3 share = share_of(&v->passages[y][x]);
            float weight = v->passages[y][x].weight * l->weight;
            *t = (weighted_share){
                {t->sum.x + share.x * weight, t->sum.y + share.y * weight, t->sum.z + share.z * weight},
                t->weight + weight};
        }
}

void transmitters_measure(transmitter_scratch *v, const light_reach *reach)
{
    texel_window window = v->window;
    for (int y = 0; y < window.bottom - window.top; y++)
        memset(v->sums[y], 0, (size_t)(window.right - window.left) * sizeof(weighted_share));
    for (int number = 0; number < LAYERS; number++) {
        sample_layer l = layer_of(v, number);
        begin_layer(v, &l, reach);
        for (size_t i = 0; l.light.z > 0 && i < v->found.count; i++)
            draw_transmitter(v, &l, &v->found.items[i]);
        end_layer(v, &l);
    }
}

vec3 transmitters_share(const transmitter_scratch *v, int x, int y)
{
    const weighted_share *t = &v->sums[y - v->window.top][x - v->window.left];
    return (vec3){t->sum.x / t->weight, t->sum.y / t->weight, t->sum.z / t->weight};
}
