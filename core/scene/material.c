#include "core/scene/material.h"

#include <string.h>

/* In all. Each material that reads an image's alpha in its own way has a pyramid, a third of its size. */
#define MAX_PYRAMID_PIXELS 0x1p32

const scene_material *material_of(const scene *s, const scene_primitive *p)
{
    static const scene_material plain = {.color = {1, 1, 1}, .alpha = 1};
    return p->material ? &s->materials.items[p->material - 1] : &plain;
}

/* NULL if the map has none, or it was not decoded. */
static const bitmap *bitmap_of(const scene *s, const material_map *map)
{
    const bitmap *b = map->image ? &s->images.items[map->image - 1].bitmap : NULL;
    return b && b->pixels ? b : NULL;
}

/* How much of the surface is there, where textures and vertices give this alpha. */
static double presence(const scene_material *m, double alpha)
{
    if (m->alpha_mode == ALPHA_MASK) return m->alpha * alpha >= m->alpha_cutoff;
    return m->alpha_mode == ALPHA_BLEND ? m->alpha * alpha : 1;
}

/* Looking up ------------------------------------------------------------------------------------------- */

painted_triangle material_triangle(const scene *s, uint32_t instance, uint32_t triangle)
{
    static const vertex_paint white = {.color = {1, 1, 1}, .alpha = 1};
    const scene_mesh *mesh = &s->meshes.items[s->instances.items[instance].mesh];
    const scene_primitive *p = scene_primitive_of(mesh, triangle);
    painted_triangle t = {.material = material_of(s, p), .varies = p->paint != NULL};
    for (int k = 0; k < 3; k++)
        t.corner[k] = p->paint ? &p->paint[mesh->triangles[triangle].vertex[k] - p->first_vertex] : &white;
    for (int k = 0; k < MAP_COUNT; k++) t.images[k] = bitmap_of(s, &t.material->maps[k]);
    t.overhangs = s->instances.items[instance].overhangs;
    if (!p->see_through || !overhang_spans(t.overhangs, p->first_triangle, p->triangle_count)) return t;
    t.varies = true, t.overhanging = overhang_find(t.overhangs, triangle);
    t.second = mesh->positions[mesh->triangles[triangle].vertex[1]];
    return t;
}

/* Exact where the three agree. */
static double between(double a, double b, double c, dvec2 at) { return a + (b - a) * at.x + (c - a) * at.y; }

static dvec2 uv_at(const painted_triangle *t, map_kind map, dvec2 at)
{
    vec2 a = t->corner[0]->uv[map], b = t->corner[1]->uv[map], c = t->corner[2]->uv[map];
    return (dvec2){between(a.x, b.x, c.x, at), between(a.y, b.y, c.y, at)};
}

static texture_value map_at(const painted_triangle *t, map_kind map, dvec2 at)
{
    if (!t->images[map]) return (texture_value){{1, 1, 1}, 1, 1, 1};
    return texture_at(t->images[map], &t->material->maps[map].sampler, uv_at(t, map, at));
}

static double vertex_alpha(const painted_triangle *t, dvec2 at)
{
    return clampd(between(t->corner[0]->alpha, t->corner[1]->alpha, t->corner[2]->alpha, at), 0, 1);
}

static double transmission_at(const painted_triangle *t, dvec2 at)
{
    const scene_material *m = t->material;
    if (m->transmission == 0) return 0;
    return m->transmission * map_at(t, MAP_TRANSMISSION, at).red *
           (1 - m->metallic * map_at(t, MAP_METAL, at).blue);
}

/* A material with everything multiplied out, at one point. */
typedef struct {
    dvec3 color;
    double presence, transmission;
} coat;

static dvec3 tint_at(const painted_triangle *t, dvec2 at)
{
    vec3 a = t->corner[0]->color, b = t->corner[1]->color, c = t->corner[2]->color;
    return (dvec3){maxd(between(a.x, b.x, c.x, at), 0), maxd(between(a.y, b.y, c.y, at), 0),
                   maxd(between(a.z, b.z, c.z, at), 0)};
}

static coat coat_at(const painted_triangle *t, dvec2 at)
{
    const scene_material *m = t->material;
    if (!t->varies) return (coat){m->color, presence(m, 1), m->transmission};
    texture_value texel = map_at(t, MAP_COLOR, at);
    return (coat){product(product(m->color, tint_at(t, at)), texel.color),
                  presence(m, texel.alpha * vertex_alpha(t, at)), transmission_at(t, at)};
}

static dvec3 passed_by(coat c)
{
    double absent = 1 - c.presence;
    return add((dvec3){absent, absent, absent}, scale(c.color, c.presence * c.transmission));
}

/* No surface gives back more than it gets, or bounces would grow without end. */
static dvec3 boosted(const scene *s, dvec3 color)
{
    dvec3 c = scale(color, s->bounce_scale);
    return (dvec3){mind(c.x, 1), mind(c.y, 1), mind(c.z, 1)};
}

static dvec3 opaque_color(const scene *s, const scene_mesh *mesh, const scene_primitive *p, uint32_t triangle,
                          dvec2 at)
{
    const scene_material *m = material_of(s, p);
    if (!p->paint) return m->color;
    painted_triangle t;
    for (int k = 0; k < 3; k++)
        t.corner[k] = &p->paint[mesh->triangles[triangle].vertex[k] - p->first_vertex];
    const bitmap *image = bitmap_of(s, &m->maps[MAP_COLOR]);
    dvec3 color = product(m->color, tint_at(&t, at));
    if (!image) return color;
    return product(color,
                   widen(texture_pixel_color(image, &m->maps[MAP_COLOR].sampler, uv_at(&t, MAP_COLOR, at))));
}

dvec3 material_albedo(const scene *s, uint32_t instance, uint32_t triangle, dvec2 at)
{
    painted_triangle t = material_triangle(s, instance, triangle);
    coat c = coat_at(&t, at);
    return scale(boosted(s, c.color), c.presence * (1 - c.transmission));
}

dvec3 material_rough_albedo(const scene *s, uint32_t instance, uint32_t triangle, dvec2 at)
{
    const scene_mesh *mesh = scene_mesh_of(s, instance);
    const scene_primitive *p = scene_primitive_of(mesh, triangle);
    return p->see_through ? material_albedo(s, instance, triangle, at)
                          : boosted(s, opaque_color(s, mesh, p, triangle, at));
}

dvec3 material_emission(const scene *s, uint32_t instance, uint32_t triangle, dvec2 at)
{
    painted_triangle t = material_triangle(s, instance, triangle);
    dvec3 emission = product(t.material->emission, map_at(&t, MAP_EMISSION, at).color);
    return t.material->alpha_mode == ALPHA_OPAQUE ? emission : scale(emission, coat_at(&t, at).presence);
}

dvec3 material_transmittance(const scene *s, uint32_t instance, uint32_t triangle, dvec2 at)
{
    painted_triangle t = material_triangle(s, instance, triangle);
    return passed_by(coat_at(&t, at));
}

/* A long, thin footprint is taken as a square, of its own area where that loses little of its length. */
double material_breadth(const painted_triangle *t, dvec2 one_side, dvec2 other_side)
{
    const bitmap *image = t->images[MAP_COLOR];
    if (!image) return 0;
    dvec2 first = widen2(t->corner[0]->uv[MAP_COLOR]), a = sub2(uv_at(t, MAP_COLOR, one_side), first),
          b = sub2(uv_at(t, MAP_COLOR, other_side), first);
    a = (dvec2){a.x * image->width, a.y * image->height};
    b = (dvec2){b.x * image->width, b.y * image->height};
    return sqrt(maxd(fabs(cross2(a, b)), maxd(dot2(a, a), dot2(b, b)) / 16));
}

dvec3 material_mean_transmittance(const painted_triangle *t, dvec2 at, double breadth)
{
    const scene_material *m = t->material;
    if (t->overhanging && !overhang_holds(t->overhangs, t->overhanging, t->second, at))
        return (dvec3){1, 1, 1};
    if (!m->presence || !(breadth > 1)) return passed_by(coat_at(t, at));

    /* The pyramid of a cut-out holds only where vertices leave its threshold alone. */
    double alpha = vertex_alpha(t, at);
    if (m->alpha_mode == ALPHA_MASK && alpha < 1) return passed_by(coat_at(t, at));
    coat c = m->transmission > 0 ? coat_at(t, at) : (coat){0};
    c.presence =
        alpha * pyramid_at(m->presence, &m->maps[MAP_COLOR].sampler, uv_at(t, MAP_COLOR, at), breadth);
    return passed_by(c);
}

/* Preparing -------------------------------------------------------------------------------------------- */

static void find_least_alpha(scene_image *image)
{
    const bitmap *b = &image->bitmap;
    int least = UINT8_MAX;
    for (int i = 0; i < b->width * b->height; i++) least = mini(least, b->pixels[i].alpha);
    image->least_alpha = least / 255.0;
}

static bool lets_light_through(const scene *s, const scene_primitive *p)
{
    const scene_material *m = material_of(s, p);
    double least = 1;
    for (uint32_t v = 0; p->paint && v < p->vertex_count; v++) least = mind(least, p->paint[v].alpha);
    if (m->maps[MAP_COLOR].image) least *= s->images.items[m->maps[MAP_COLOR].image - 1].least_alpha;
    return m->transmission > 0 || presence(m, least) < 1;
}

/* Materials that make the same of an image's alpha share one. */
static status give_pyramid(scene *s, scene_material *m, double *pixels, error *err)
{
    if (m->presence || m->alpha_mode == ALPHA_OPAQUE || !bitmap_of(s, &m->maps[MAP_COLOR])) return STATUS_OK;
    scene_image *image = &s->images.items[m->maps[MAP_COLOR].image - 1];
    uint8_t meaning[256];
    for (int a = 0; a < 256; a++) meaning[a] = (uint8_t)rint(255 * presence(m, a / 255.0));
    for (alpha_reading *r = image->readings; r && !m->presence; r = r->next)
        if (memcmp(r->meaning, meaning, sizeof meaning) == 0) m->presence = &r->pyramid;
    if (m->presence) return STATUS_OK;

    *pixels += (double)image->bitmap.width * image->bitmap.height;
    if (*pixels > MAX_PYRAMID_PIXELS)
        return FAIL(err, STATUS_LIMIT,
                    "the scene's cut-outs have more than %.0f pixels; make their textures smaller",
                    MAX_PYRAMID_PIXELS);
    alpha_reading *r = allocate(alpha_reading, 1);
    if (!r) return FAIL_MEMORY(err);
    memcpy(r->meaning, meaning, sizeof meaning);
    r->next = image->readings;
    image->readings = r;
    m->presence = &r->pyramid;
    return pyramid_build(&image->bitmap, meaning, &r->pyramid) ? STATUS_OK : FAIL_MEMORY(err);
}

status materials_prepare(scene *s, error *err)
{
    double pixels = 0;
    for (size_t i = 0; i < s->images.count; i++) find_least_alpha(&s->images.items[i]);
    for (scene_mesh *mesh = s->meshes.items; mesh < s->meshes.items + s->meshes.count; mesh++)
        for (scene_primitive *p = mesh->primitives; p < mesh->primitives + mesh->primitive_count; p++) {
            if (!lets_light_through(s, p)) continue;
            p->see_through = true;
            TRY(give_pyramid(s, &s->materials.items[p->material - 1], &pixels, err));
        }
    return STATUS_OK;
}

bool mesh_is_emissive(const scene *s, const scene_mesh *mesh)
{
    for (uint32_t i = 0; i < mesh->primitive_count; i++)
        if (material_is_emissive(material_of(s, &mesh->primitives[i]))) return true;
    return false;
}

bool mesh_is_double_sided(const scene *s, const scene_mesh *mesh)
{
    for (uint32_t i = 0; i < mesh->primitive_count; i++)
        if (material_of(s, &mesh->primitives[i])->double_sided) return true;
    return false;
}
