/* Each triangle searches a thin slab over itself for others that rise from it. */
#include "core/atlas/contacts.h"

#include "core/accel/slab.h"
#include "core/atlas/foot.h"

#include "core/scene/material.h"

/* The least length is this many texels, but within these bounds in metres. */
#define LEAST_TEXELS 4
#define ALWAYS_SMALL 0.12
#define NEVER_SMALL 1.0

/* A triangle is crowded if the lines on it would cross its whole width this many times, and once more for
 * every so many texels of its length. */
#define CROWD_LEAST 16
#define CROWD_TEXELS 8

/* The search over one side of one triangle. */
typedef struct {
    const placed_chart *chart;
    chart_contacts *out;
    uint32_t number; /* in the set */
    const uv_triangle *triangle;
    triangle_frame frame;

    affine2 to_texels; /* from there */
    double texel_size, clearance;
    bool is_round;
    dvec2 inward[3];  /* from each edge, in texels and of unit length */
    dvec2 lengthwise; /* a texel along its longest edge */
    double room_left; /* until it is crowded: the length of lines across that edge, in texels */

    uint32_t other; /* the instance that `from_other` is for */
    affine from_other;
} contact_search;

static double least_length(double texel_size)
{
    return clampd(LEAST_TEXELS * texel_size, ALWAYS_SMALL, NEVER_SMALL) / texel_size;
}

/* A wall on a chart's border needs no cut, and most are there. */
static bool chart_is_behind(const contact_search *s, const cut_line *l)
{
    const uv_triangle *triangles = placed_chart_triangles(s->chart);
    size_t count = s->chart->chart->triangle_count;
    strip behind = strip_behind(l->from, l->to, s->chart->coarsest_mip);
    for (size_t i = 0; (i = box_tree_next(&s->out->triangles, behind.bounds, i, count)) < count; i++)
        if (strip_meets(&behind, triangles[i].uv)) return true;
    return false;
}

static bool leans_over(const contact_search *s, const dvec3 corner[3], const cut_line *l)
{
    dvec3 top = corner[corner[1].z > corner[0].z];
    if (corner[2].z > top.z) top = corner[2];
    return cross2(sub2(l->to, l->from), sub2(affine2_point(&s->to_texels, (dvec2){top.x, top.y}), l->from)) >
           0;
}

/* A quick test that spares most of what a slab holds: whether all of a foot is well outside one edge. */
static bool foot_misses(const contact_search *s, const dvec3 corner[3], double gap)
{
    dvec2 end[2];
    if (!foot_of(corner, gap, end)) return true;
    dvec2 from = affine2_point(&s->to_texels, end[0]), to = affine2_point(&s->to_texels, end[1]);
    double depth = INFINITY;
    for (int k = 0; k < 3; k++)
        depth = mind(depth, maxd(dot2(s->inward[k], sub2(from, s->triangle->uv[k])),
                                 dot2(s->inward[k], sub2(to, s->triangle->uv[k]))));
    return depth < -4 * CUT_TOLERANCE;
}

/* False ends the search. */
static bool add_foot(contact_search *s, const dvec3 corner[3], double highest)
{
    double gap = sealing_gap(s->texel_size);
    bool may_hover = false; /* only then does its foot depend on its tilt */
    for (int k = 0; k < 3; k++) may_hover |= (corner[k].z > gap) != (corner[k].z > 2 * s->clearance);
    if (foot_misses(s, corner, 2 * s->clearance) && (!may_hover || foot_misses(s, corner, gap))) return true;

    double tilt = fabs(unit(area_normal(corner[0], corner[1], corner[2])).z);
    bool is_steep = tilt < WALL_STEEP, is_on_edge;
    dvec2 end[2];
    if (1 - tilt * tilt < LEAST_SLOPE * LEAST_SLOPE ||
        !foot_of(corner, is_steep && highest > gap ? gap : 2 * s->clearance, end))
        return true;
    cut_line l = {s->number, true, affine2_point(&s->to_texels, end[0]), affine2_point(&s->to_texels, end[1]),
                  2 * s->clearance * tilt / sqrt(1 - tilt * tilt) / s->texel_size};
    /* A long wall divides even a chart that is too narrow to have much of its foot. */
    bool is_long = highest > s->texel_size && length2(sub2(l.to, l.from)) >= least_length(s->texel_size);
    if (!cut_line_clip(&l, s->triangle->uv, &is_on_edge)) return true;
    if ((s->room_left -= fabs(cross2(s->lengthwise, sub2(l.to, l.from)))) < 0) return false;

    if (is_on_edge && !((is_steep || leans_over(s, corner, &l)) && chart_is_behind(s, &l))) return true;
    return array_push(&s->out->lines, l) && (!is_long || array_push(&s->out->long_feet, l));
}

static bool meet_triangle(void *context, uint32_t instance, uint32_t triangle)
{
    contact_search *s = context;
    const scene *all = s->chart->scene;
    const scene_instance *placed = &all->instances.items[instance];
    if (instance != s->other) s->other = instance, s->from_other = triangle_frame_from(&s->frame, placed);
    const scene_mesh *mesh = scene_mesh_of(all, instance);
    dvec3 corner[3];
    for (int k = 0; k < 3; k++)
        corner[k] = affine_point(&s->from_other, widen(mesh->positions[mesh->triangles[triangle].vertex[k]]));
    double highest = maxd(corner[0].z, maxd(corner[1].z, corner[2].z));
    bool is_wrinkle = s->is_round && placed->node == all->instances.items[s->chart->instance].node &&
                      highest < WRINKLE * s->texel_size;
    return is_wrinkle || add_foot(s, corner, highest);
}

static bool is_round(const scene_mesh *mesh, uint32_t triangle)
{
    const uint32_t *v = mesh->triangles[triangle].vertex;
    vec3 first = mesh->normals[v[0]], a = subf(mesh->normals[v[1]], first),
         b = subf(mesh->normals[v[2]], first);
    return dotf(a, a) + dotf(b, b) > 1e-8f;
}

/* `side` is 1 for its front and -1 for its back. */
static bool search_side(contact_search *s, double side)
{
    const scene *all = s->chart->scene;
    s->frame = triangle_frame_of(all, s->chart->instance, s->triangle->triangle, side);
    affine2 to_uv = affine2_spanning(s->triangle->uv), to_plane = affine2_spanning(s->frame.corner);
    if (!(s->frame.area > 0 && cross2(to_uv.x, to_uv.y) > 0)) return true;
    affine2 to_triangle = affine2_inverse(&to_plane);
    s->to_texels = affine2_compose(&to_uv, &to_triangle);
    s->texel_size = sqrt(2 * s->frame.area / cross2(to_uv.x, to_uv.y));
    s->is_round = is_round(scene_mesh_of(all, s->chart->instance), s->triangle->triangle);
    s->other = UINT32_MAX;
    for (int k = 0; k < 3; k++) {
        dvec2 edge = sub2(s->triangle->uv[(k + 1) % 3], s->triangle->uv[k]);
        s->inward[k] = scale2((dvec2){-edge.y, edge.x}, 1 / length2(edge));
    }

    /* Every wall is somewhere between these heights. */
    double bottom = 2 * s->clearance, top = maxd(sealing_gap(s->texel_size), bottom);
    affine slab = triangle_frame_slab(&s->frame, box2_grown(box2_around(s->frame.corner), s->clearance),
                                      bottom, top + s->clearance);
    size_t lines = s->out->lines.count, long_feet = s->out->long_feet.count;
    dvec2 size = scale2(box2_size(box2_around(s->frame.corner)), 1 / s->texel_size);
    s->lengthwise = scale2(s->to_texels.x, 1 / length2(s->to_texels.x));
    s->room_left = size.y * (CROWD_LEAST + size.x / CROWD_TEXELS);
    if (slab_search(s->chart->rays, &slab, 0, RAY_NOT_SOLID, meet_triangle, s)) return true;
    s->out->lines.count = lines, s->out->long_feet.count = long_feet;
    return s->room_left < 0;
}

bool contacts_find(const placed_chart *c, bool on_both_sides, chart_contacts *out)
{
    out->lines.count = out->long_feet.count = 0;
    if (maxd(c->chart->size.x, c->chart->size.y) <= 1) return true;
    const uv_triangle *first = placed_chart_triangles(c), *end = first + c->chart->triangle_count;
    box_tree_keep_first(&out->triangles, 0);
    for (const uv_triangle *t = first; t < end; t++)
        if (!box_tree_add(&out->triangles, box2_around(t->uv))) return false;

    const scene_mesh *mesh = scene_mesh_of(c->scene, c->instance);
    contact_search s = {c, out, .clearance = ray_clearance(c->rays)};
    for (s.triangle = first; s.triangle < end; s.triangle++) {
        size_t before = out->lines.count;
        s.number = (uint32_t)(s.triangle - c->set->triangles.items);
        bool has_back = on_both_sides &&
                        material_of(c->scene, scene_primitive_of(mesh, s.triangle->triangle))->double_sided;
        if (!search_side(&s, 1) || (has_back && !search_side(&s, -1)) ||
            !cut_lines_merge(&out->lines, before, &out->scratch))
            return false;
        if (out->lines.count > before) out->least_length = least_length(s.texel_size);
    }
    return true;
}

void contacts_free(chart_contacts *c)
{
    array_free(&c->lines);
    array_free(&c->long_feet);
    box_tree_free(&c->triangles);
    box_tree_free(&c->scratch);
}
