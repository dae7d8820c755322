/* Tangents come from each triangle's texture coordinates, as in three.js for a mesh that states none. */
#include "core/tools/render/normal_maps.h"

#include "core/io/gltf/texcoord.h"
#include "core/io/image/decode.h"

#define MAX_SIDE 1024

/* texture_at gives red, blue and alpha as they are stored, so green moves to alpha. */
static bool reduce(const bitmap *from, bitmap *out)
{
    int across = (from->width + MAX_SIDE - 1) / MAX_SIDE, down = (from->height + MAX_SIDE - 1) / MAX_SIDE;
    *out = (bitmap){from->width / across, from->height / down, NULL};
    out->pixels = allocate(rgba8, out->width * out->height);
    for (int i = 0; out->pixels && i < out->width * out->height; i++) {
        const rgba8 *first =
            from->pixels + (size_t)(i / out->width * down * from->width + i % out->width * across);
        dvec3 sum = {0, 0, 0};
        for (int k = 0; k < across * down; k++) {
            rgba8 p = first[k / across * from->width + k % across];
            sum = add(sum, scale((dvec3){p.red, p.green, p.blue}, 1.0 / (across * down)));
        }
        out->pixels[i] = (rgba8){(uint8_t)rint(sum.x), 0, (uint8_t)rint(sum.z), (uint8_t)rint(sum.y)};
    }
    return out->pixels != NULL;
}

static status load_image(span file, const scene_limits *limits, bitmap *out, error *err)
{
    bitmap whole;
    status st = bitmap_measure(file, &whole, err);
    if (st == STATUS_OK)
        st =
            limit_check(limits, LIMIT_IMAGE_PIXELS, "a normal map", (int64_t)whole.width * whole.height, err);
    if (st == STATUS_OK) st = bitmap_decode(file, &whole, err);
    if (st == STATUS_OK && !reduce(&whole, out)) st = FAIL_MEMORY(err);
    bitmap_free(&whole);
    return st == STATUS_BAD_SCENE ? STATUS_OK : st;
}

static status load_primitive(const gltf *doc, const scene_mesh *mesh, const scene_primitive *p,
                             const scene_limits *limits, normal_maps *out, error *err)
{
    if (!array_push(&out->corners, NULL)) return FAIL_MEMORY(err);
    const normal_map *m = p->material ? &out->maps.items[p->material - 1] : NULL;
    if (!m || !m->file.size) return STATUS_OK;
    bitmap *image = &out->images.items[m->map.image - 1];
    if (!image->pixels) TRY(load_image(m->file, limits, image, err));
    if (!image->pixels) return STATUS_OK;

    float *corners = out->corners.items[out->corners.count - 1] =
        allocate(float, (size_t)p->triangle_count * 6);
    if (!corners) return FAIL_MEMORY(err);
    return gltf_read_corners(doc, mesh, p, texcoord_key_of(m->map.texcoord).text, 2, corners, &(bool){false},
                             err);
}

status normal_maps_load(const gltf *doc, const scene *s, const scene_limits *limits, normal_maps *out,
                        error *err)
{
    *out = (normal_maps){0};
    while (out->images.count < s->images.count)
        if (!array_push(&out->images, (bitmap){0})) return FAIL_MEMORY(err);
    for (size_t i = 0; i < s->materials.count; i++) {
        if (!array_push(&out->maps, (normal_map){0})) return FAIL_MEMORY(err);
        TRY(gltf_read_normal_map(doc, i, &out->maps.items[i], err));
    }
    for (const scene_mesh *mesh = s->meshes.items; mesh < s->meshes.items + s->meshes.count; mesh++) {
        if (!array_push(&out->first, out->corners.count)) return FAIL_MEMORY(err);
        for (uint32_t k = 0; k < mesh->primitive_count; k++)
            TRY(load_primitive(doc, mesh, &mesh->primitives[k], limits, out, err));
    }
    return STATUS_OK;
}

void normal_maps_free(normal_maps *n)
{
    for (size_t i = 0; i < n->images.count; i++) bitmap_free(&n->images.items[i]);
    for (size_t i = 0; i < n->corners.count; i++) free(n->corners.items[i]);
    array_free(&n->maps);
    array_free(&n->images);
    array_free(&n->corners);
    array_free(&n->first);
}

static dvec2 place_in(const material_map *map, const float uv[2])
{
    return add2(map->offset, add2(scale2(map->per_u, uv[0]), scale2(map->per_v, uv[1])));
}

static dvec3 unit_across(dvec3 a, dvec3 normal) { return unit(sub(a, scale(normal, dot(a, normal)))); }

dvec3 normal_maps_apply(const normal_maps *n, const scene *s, uint32_t instance, uint32_t triangle, dvec2 at,
                        dvec3 normal)
{
    if (n->first.count == 0) return normal;
    const scene_mesh *mesh = scene_mesh_of(s, instance);
    const scene_primitive *p = scene_primitive_of(mesh, triangle);
    const float *uv =
        n->corners.items[n->first.items[mesh - s->meshes.items] + (size_t)(p - mesh->primitives)];
    if (!uv) return normal;

    const normal_map *m = &n->maps.items[p->material - 1];
    uv += (size_t)6 * (triangle - p->first_triangle);
    dvec2 first = place_in(&m->map, uv), a = sub2(place_in(&m->map, uv + 2), first),
          b = sub2(place_in(&m->map, uv + 4), first);
    if (!isnormal(cross2(a, b))) return normal;
    dvec3 corner[3];
    scene_triangle_corners(s, instance, triangle, corner);
    double sign = copysign(1, cross2(a, b));
    dvec3 to_a = scale(sub(corner[1], corner[0]), sign), to_b = scale(sub(corner[2], corner[0]), sign);
    dvec3 right = unit_across(sub(scale(to_a, b.y), scale(to_b, a.y)), normal),
          up = unit_across(sub(scale(to_a, b.x), scale(to_b, a.x)), normal); /* in the image, where v falls */

    texture_value v = texture_at(&n->images.items[m->map.image - 1], &m->map.sampler,
                                 add2(first, add2(scale2(a, at.x), scale2(b, at.y))));
    dvec3 lean = add(scale(right, 2 * v.red - 1), scale(up, 2 * v.alpha - 1));
    dvec3 mapped = add(scale(lean, m->scale), scale(normal, 2 * v.blue - 1));
    return isnormal(dot(mapped, mapped)) ? unit(mapped) : normal;
}
