/* The measuring half of probe.h. */
#include "tests/support/probe.h"

#include "core/io/gltf/view.h"
#include "tests/support/test.h"

/* Metres. Corners are floats, so a point that is on a surface on paper is only near it here. */
#define ON_SURFACE 1e-5

static dvec3 texel_at(const page *p, int x, int y)
{
    x = mini(maxi(x, 0), p->width - 1);
    y = mini(maxi(y, 0), p->height - 1);
    return widen(p->texels[(size_t)y * p->width + x]);
}

static dvec3 mix(dvec3 a, dvec3 b, double t) { return add(scale(a, 1 - t), scale(b, t)); }
static double mean(dvec3 color) { return (color.x + color.y + color.z) / 3; }

/* `weights` are those of the triangle's corners. */
static dvec3 sample(const probe *p, const probe_triangle *t, const double weights[3])
{
    dvec2 at = {-0.5, -0.5}; /* a texel's value is at its centre */
    for (int k = 0; k < 3; k++) at = add2(at, scale2(t->texel[k], weights[k]));

    const page *image = &p->pages.items[t->page];
    int x = (int)floor(at.x), y = (int)floor(at.y);
    return mix(mix(texel_at(image, x, y), texel_at(image, x + 1, y), at.x - x),
               mix(texel_at(image, x, y + 1), texel_at(image, x + 1, y + 1), at.x - x), at.y - y);
}

static bool locate(const probe_triangle *t, dvec3 at, double weights[3])
{
    dvec3 normal = area_normal(t->world[0], t->world[1], t->world[2]), up = unit(normal);
    if (length(normal) == 0 || fabs(dot(sub(at, t->world[0]), up)) > ON_SURFACE) return false;
    for (int k = 0; k < 3; k++) {
        dvec3 from = t->world[(k + 1) % 3], to = t->world[(k + 2) % 3];
        double doubled_area = dot(area_normal(from, to, at), up);
        if (doubled_area < -ON_SURFACE * length(sub(to, from))) return false;
        weights[k] = doubled_area / length(normal);
    }
    return true;
}

/* How far a point that a triangle has located is outside its edges. */
static double overhang(const probe_triangle *t, const double weights[3])
{
    double most = 0, doubled_area = length(area_normal(t->world[0], t->world[1], t->world[2]));
    for (int k = 0; k < 3; k++)
        most = maxd(most,
                    -weights[k] * doubled_area / length(sub(t->world[(k + 1) % 3], t->world[(k + 2) % 3])));
    return most;
}

/* The first triangle that has the point, or else the nearest: across a cut, the light is another. */
dvec3 probe_color(const probe *p, dvec3 at)
{
    double weights[3], least = INFINITY;
    const probe_triangle *best = NULL;
    for (const probe_triangle *t = p->triangles.items;
         least > 1e-6 && t < p->triangles.items + p->triangles.count; t++)
        if (locate(t, at, weights) && overhang(t, weights) < least) best = t, least = overhang(t, weights);
    expect(best && locate(best, at, weights), "no surface is at (%g, %g, %g)", at.x, at.y, at.z);
    return sample(p, best, weights);
}

double probe_lux(const probe *p, dvec3 at) { return mean(probe_color(p, at)); }

double probe_lux_from(const probe *p, dvec3 at, dvec3 side, int node)
{
    const probe_triangle *shown = NULL;
    double weights[3];
    for (const probe_triangle *t = p->triangles.items; t < p->triangles.items + p->triangles.count; t++) {
        bool is_front = (dot(area_normal(t->world[0], t->world[1], t->world[2]), side) > 0) != t->is_mirrored;
        if ((node != ANY_NODE && t->node != node) || !(is_front || t->is_double_sided) ||
            !locate(t, at, weights))
            continue;
        expect(!shown || shown->is_double_sided == t->is_double_sided, "a back is drawn over its own copy");
        if (!shown) shown = t;
    }
    expect(shown && locate(shown, at, weights), "nothing shows at (%g, %g, %g)", at.x, at.y, at.z);
    return mean(sample(p, shown, weights));
}

static void widen_range(const probe *p, const probe_triangle *t, lux_range *range)
{
    double longest = 0;
    for (int k = 0; k < 3; k++) {
        dvec2 edge = sub2(t->texel[k], t->texel[(k + 1) % 3]);
        longest = maxd(longest, hypot(edge.x, edge.y));
    }
    int steps = 1 + (int)(2 * longest);
    for (int i = 0; i <= steps; i++) {
        for (int j = 0; i + j <= steps; j++) {
            double u = (double)i / steps, v = (double)j / steps;
            double lux = mean(sample(p, t, (double[]){1 - u - v, u, v}));
            *range = (lux_range){mind(range->least, lux), maxd(range->most, lux)};
        }
    }
}

lux_range probe_range(const probe *p, int node)
{
    lux_range range = {INFINITY, -INFINITY};
    for (size_t i = 0; i < p->triangles.count; i++)
        if (p->triangles.items[i].node == node) widen_range(p, &p->triangles.items[i], &range);
    expect(range.least <= range.most, "node %d has no surface", node);
    return range;
}

lit_vertices probe_attribute(const probe *p, int node, const char *name, size_t width)
{
    error err;
    gltf *doc;
    scene s;
    expect_ok(gltf_parse(&(gltf_source){.file = probe_content(p, "scene.glb")}, &doc, &err), &err);
    expect_ok(gltf_read_scene(doc, &s, &err), &err);
    const scene_instance *placed = s.instances.items, *end = placed + s.instances.count;
    while (placed < end && placed->node != (uint32_t)node) placed++;
    expect(placed < end, "node %d has no mesh", node);
    const scene_mesh *mesh = &s.meshes.items[placed->mesh];
    size_t count = 3 * (size_t)mesh->triangle_count;
    float *lux = allocate(float, width *count);
    bool found;
    expect(lux, "out of memory");
    expect_ok(gltf_read_corners(doc, mesh, mesh->primitives, name, width, lux, &found, &err), &err);

    lit_vertices out = {0};
    for (size_t i = 0; found && i < count; i++) {
        dvec3 at = affine_point(&placed->world, widen(mesh->positions[mesh->triangles[i / 3].vertex[i % 3]]));
        lit_vertex vertex = {at, {lux[width * i], lux[width * i + 1], lux[width * i + 2]}};
        expect(array_push(&out, vertex), "out of memory");
    }
    free(lux);
    scene_free(&s);
    gltf_free(doc);
    return out;
}

lit_vertices probe_vertices(const probe *p, int node) { return probe_attribute(p, node, "_IRRADIANCE", 3); }

double probe_most_at_vertices(const probe *p, int node)
{
    lit_vertices lit = probe_vertices(p, node);
    expect(lit.count > 0, "node %d has no light at its vertices", node);
    double most = 0;
    for (size_t i = 0; i < lit.count; i++) {
        dvec3 color = lit.items[i].color;
        most = maxd(most, maxd(color.x, maxd(color.y, color.z)));
    }
    array_free(&lit);
    return most;
}

double probe_texels(const probe *p, int node)
{
    double texels = 0;
    for (size_t i = 0; i < p->triangles.count; i++) {
        const probe_triangle *t = &p->triangles.items[i];
        if (t->node == node)
            texels += fabs(cross2(sub2(t->texel[1], t->texel[0]), sub2(t->texel[2], t->texel[0]))) / 2;
    }
    return texels;
}
