/* Surfaces that came out dark, though light falls on their backs.
 *
 * The pages say what the fronts got, so a lit mesh is dismissed after a texel or two. Only a dark one is
 * asked what its back would have got, and only if that is far more are all of its texels read.
 *
 * Bounces and sky leave nothing dark. So with them, any effort that is left goes to the other meshes, to find
 * those that have a lamp on their back and nothing shining on their front. */
#include "core/atlas/texel.h"
#include "core/diagnose/probing.h"

#define BLACK 1e-6     /* lux: a thousandth of starlight */
#define DARK 0.02      /* of another level: more than what leaks round a corner and bounces back */
#define DIM 0.9        /* of the light on a mesh's back: more than a white floor returns to its front */
#define OPPOSED (-0.5) /* a cosine: no smoothing bends a normal so far from its face's */

enum {
    GLANCES = 16,        /* at a mesh's texels, before it counts as dark */
    LEVEL_TEXELS = 4096, /* of each page, for the scene's mean */
    SAMPLES = 16,        /* on a dark mesh's back */
    LIGHTS_TRIED = 3,    /* at each sample: the brightest, were nothing in their way */
    RAY_EFFORT = 200,    /* a sample's rays cost about as much as weighing this many lights */
    LEAST_EFFORT = 1 << 21,
};

typedef struct {
    const inquiry *inquiry;
    const atlas *atlas;
    const page *pages;
    const vertex_light *at_vertices;
    double effort; /* left, in triangles measured and lights weighed. It grows with the pages. */
} darkness_search;

static size_t texel_count(const page *p) { return (size_t)p->width * (size_t)p->height; }

static bool any_exceeds(const vec3 *lux, size_t count, double level)
{
    for (size_t i = 0; i < count; i++)
        if (brightness(widen(lux[i])) > level) return true;
    return false;
}

static bool any_vertex_exceeds(const darkness_search *h, uint32_t instance, double level)
{
    const vec3 *lux = vertex_light_of(h->at_vertices, instance);
    return lux && any_exceeds(lux, scene_mesh_of(h->inquiry->scene, instance)->vertex_count, level);
}

static bool is_all_black(const darkness_search *h)
{
    for (const page *p = h->pages; p < h->pages + h->atlas->pages.count; p++)
        if (any_exceeds(p->texels, texel_count(p), BLACK)) return false;
    for (uint32_t i = 0; i < h->inquiry->scene->instances.count; i++)
        if (any_vertex_exceeds(h, i, BLACK)) return false;
    return true;
}

static double mean_level(const darkness_search *h)
{
    double sum = 0;
    sequence run = {0};
    for (const page *p = h->pages; p < h->pages + h->atlas->pages.count; p++)
        for (int i = 0; i < LEVEL_TEXELS; i++) {
            dvec3 u = sequence_next(&run);
            sum += brightness(page_nearest(p, (dvec2){u.x * p->width, u.y * p->height}));
        }
    return sum / LEVEL_TEXELS / (double)h->atlas->pages.count;
}

static bool looks_lit(const darkness_search *h, uint32_t instance, double level)
{
    uint32_t count = scene_mesh_of(h->inquiry->scene, instance)->triangle_count;
    sequence run = {0};
    for (int i = 0; i < GLANCES; i++) {
        dvec3 u = sequence_next(&run);
        texel_address texel;
        if (texel_locate(h->atlas, instance, (uint32_t)(u.z * count), triangle_point((dvec2){u.x, u.y}),
                         &texel) &&
            brightness(page_nearest(&h->pages[texel.page], texel.at)) > level)
            return true;
    }
    return any_vertex_exceeds(h, instance, level);
}

/* With two points for each texel of its area, which leave few texels out. */
static bool piece_exceeds(const chart_triangle *piece, const page *on, atlas_place place, double level)
{
    dvec2 first = widen2(piece->uv[0]), x = sub2(widen2(piece->uv[1]), first),
          y = sub2(widen2(piece->uv[2]), first);
    affine2 to_page = {add2(first, (dvec2){place.x, place.y}), x, y};
    sequence run = {0};
    for (size_t left = (size_t)ceil(fabs(cross2(x, y))); left > 0; left--) {
        dvec3 u = sequence_next(&run);
        if (brightness(page_nearest(on, affine2_point(&to_page, triangle_point((dvec2){u.x, u.y})))) > level)
            return true;
    }
    return false;
}

static bool any_front_exceeds(const darkness_search *h, uint32_t instance, double level)
{
    const atlas_instance *mapped = &h->atlas->instances[instance];
    const atlas_layout *layout = &h->atlas->layouts.items[mapped->layout];
    for (size_t i = 0; i < layout->pieces.count; i++) {
        atlas_place place = h->atlas->places.items[mapped->first_place + layout->pieces.items[i].block];
        if (piece_exceeds(&layout->pieces.items[i], &h->pages[place.page], place, level)) return true;
    }
    return any_vertex_exceeds(h, instance, level);
}

typedef struct {
    surface_point point[SAMPLES];
    int count;
} sample_points;

/* Evenly by area. What is emissive or has two fronts cannot be the wrong way round, and gets none. */
static sample_points spread_samples(const inquiry *q, uint32_t instance)
{
    const scene_mesh *mesh = scene_mesh_of(q->scene, instance);
    affine turn = affine_for_normals(&q->scene->instances.items[instance].world);
    double total = 0, passed = 0;
    for (uint32_t t = 0; t < mesh->triangle_count; t++) total += scene_triangle_area(mesh, t, &turn);

    sample_points samples = {0};
    sequence run = {0};
    for (uint32_t t = 0, next = 0; t < mesh->triangle_count; t++)
        for (passed += scene_triangle_area(mesh, t, &turn);
             next < SAMPLES && passed > total * (next + 0.5) / SAMPLES; next++) {
            dvec3 u = sequence_next(&run);
            if (!has_two_fronts(q, instance, t) &&
                !material_is_emissive(material_of(q->scene, scene_primitive_of(mesh, t))))
                samples.point[samples.count++] =
                    surface_point_at(q->scene, instance, t, triangle_point((dvec2){u.x, u.y}));
        }
    return samples;
}

typedef struct {
    double lux;
    const light_source *light; /* NULL for the sky */
} shine;

/* The brightest source that reaches one side of a point. */
static shine shine_on(const inquiry *q, dvec3 position, dvec3 side, bool outdoors)
{
    shine best[LIGHTS_TRIED] = {{0}};
    for (size_t i = 0; i < q->lights->count; i++) {
        const light_source *l = &q->lights->items[i];
        if (is_distant(l) ? !outdoors : dot(side, sub(l->position, position)) <= SCENE_CONTACT) continue;
        shine next = {brightness(l->color) * light_irradiance(l, position, side), l};
        for (int k = 0; next.lux > 0 && k < LIGHTS_TRIED; k++) {
            shine held = best[k];
            if (next.lux > held.lux) best[k] = next, next = held;
        }
    }
    for (int k = 0; k < LIGHTS_TRIED && best[k].light; k++)
        if (sees_light(q, position, side, best[k].light)) return best[k];

    ray up = {add(position, scale(side, ray_clearance(q->rays))), side, 0, INFINITY};
    bool under_sky = outdoors && sky_shines(q->sky) && !ray_blocked(q->rays, &up, RAY_NOT_SOLID);
    return (shine){under_sky ? PI * brightness(sky_radiance(q->sky, side)) : 0, NULL};
}

/* A ceiling has the sun on its back, and rightly so. It can be told by the floor that it faces. */
static bool faces_other_meshes(const inquiry *q, uint32_t instance, const sample_points *samples)
{
    int facing = 0;
    for (const surface_point *p = samples->point; p < samples->point + samples->count; p++) {
        ray_hit hit;
        facing +=
            look(q, p->position, p->face, INFINITY, &hit) && is_front(q, &hit) && hit.instance != instance;
    }
    return 2 * facing >= samples->count;
}

static bool normals_oppose_faces(const sample_points *samples)
{
    for (const surface_point *p = samples->point; p < samples->point + samples->count; p++)
        if (dot(p->normal, p->face) > OPPOSED) return false;
    return samples->count > 0;
}

static bool has_lamps_only_behind(const inquiry *q, const sample_points *samples)
{
    int unlit = SAMPLES - samples->count;
    for (const surface_point *p = samples->point; p < samples->point + samples->count; p++) {
        unlit += shine_on(q, p->position, scale(p->face, -1), false).lux == 0;
        if (4 * unlit > SAMPLES || shine_on(q, p->position, p->face, true).lux > 0) return false;
    }
    return samples->count > 0;
}

static status explain_mesh(const darkness_search *h, uint32_t instance, bool is_dark, error *err)
{
    const inquiry *q = h->inquiry;
    uint32_t node = q->scene->instances.items[instance].node;
    sample_points samples = spread_samples(q, instance);
    if (normals_oppose_faces(&samples))
        return warnings_raise(q->warnings, WARNING_LIT_FROM_BEHIND, node, &samples.point[0].position, err,
                              "This mesh is dark, since its vertex normals point to the backs of its faces. "
                              "Recalculate its normals, or reverse the winding of its triangles.");
    if (!is_dark && !has_lamps_only_behind(q, &samples)) return STATUS_OK;

    bool outdoors = is_dark && !faces_other_meshes(q, instance, &samples);
    shine brightest = {0};
    dvec3 where = {0};
    double sum = 0;
    for (const surface_point *p = samples.point; p < samples.point + samples.count; p++) {
        shine s = shine_on(q, p->position, scale(p->face, -1), outdoors);
        sum += s.lux;
        if (s.lux > brightest.lux) brightest = s, where = p->position;
    }
    if (sum <= SAMPLES * BLACK || any_front_exceeds(h, instance, (is_dark ? DARK : DIM) * sum / SAMPLES))
        return STATUS_OK;

    bool by_node = brightest.light && brightest.light->node != SCENE_NO_NODE;
    bool by_lamp = brightest.light && !is_distant(brightest.light);
    return warnings_raise(
        q->warnings, WARNING_LIT_FROM_BEHIND, node, &where, err,
        "This mesh is %s light reaches only the backs of its faces, here from %s. "
        "Flip its normals, or put a light on its front. If its material is doubleSided, "
        "--double-sided brighter also lights it.%s",
        is_dark ? "dark, since" : "dim, since direct",
        by_node ? warnings_label(q->warnings, brightest.light->node).text : "the sky",
        by_lamp ? "" : " If it is a sky dome, set bake_cast_shadow and bake_receive_light to false.");
}

/* Those that are dark, or else the others. */
static status explain_meshes(darkness_search *h, bool are_dark, error *err)
{
    const scene *s = h->inquiry->scene;
    double dark = DARK * mean_level(h);
    for (uint32_t i = 0; i < s->instances.count && h->effort > 0; i++) {
        const scene_instance *placed = &s->instances.items[i];
        if ((placed->receives_no_light && !vertex_light_of(h->at_vertices, i)) ||
            looks_lit(h, i, dark) == are_dark)
            continue;
        h->effort -= 2.0 * scene_mesh_of(s, i)->triangle_count +
                     SAMPLES * (RAY_EFFORT + (double)h->inquiry->lights->count);
        TRY(explain_mesh(h, i, are_dark, err));
    }
    return STATUS_OK;
}

status explain_darkness(const inquiry *q, const atlas *a, const page *pages, const vertex_light *at_vertices,
                        error *err)
{
    if (q->warnings->raised[WARNING_NO_LIGHTS]) return STATUS_OK;
    darkness_search h = {q, a, pages, at_vertices, LEAST_EFFORT};
    for (size_t i = 0; i < a->pages.count; i++) h.effort += (double)texel_count(&pages[i]) / 4;

    /* Outside a camera's view, darkness means nothing. */
    bool for_camera = q->settings->camera.kind != CAMERA_NONE;
    if (!for_camera) TRY(explain_meshes(&h, true, err));
    if (!for_camera && (q->settings->bounces > 0 || sky_shines(q->sky))) TRY(explain_meshes(&h, false, err));
    if (!is_all_black(&h)) return STATUS_OK;
    return warnings_raise(
        q->warnings, WARNING_ALL_BLACK, WARNING_NO_NODE, NULL, err,
        "Every texel is black: no light reaches the front of any surface%s. See that the "
        "lights are bright enough, that nothing shuts them out, and that faces point towards them.",
        for_camera ? " that the camera sees" : "");
}
