#include "core/integrate/sides/sides.h"

#include "core/integrate/sides/side_light.h"

#include <string.h>

/* How many of a layout's latest copies an instance compares its choices with, in the hope of sharing one. */
#define COPIES_COMPARED 8

typedef struct {
    uint32_t instance, layout; /* the first to use it, and the copy */
} known_copy;

typedef struct {
    size_t chart_count, copy_count;
    known_copy copies[COPIES_COMPARED];
} layout_copies;

typedef struct {
    const scene *scene;
    const atlas *atlas;
    turned_scene *out;
    layout_copies *layouts; /* one for each layout */
    size_t *first_chart;    /* for each instance, in the next */
    bool *is_turned;
    light_meter meter;
    shader **shaders;
    progress *progress;
} chooser;

/* Turning ---------------------------------------------------------------------------------------------- */

static void *duplicate(const void *items, size_t count, size_t size)
{
    void *copy = calloc(count + 1, size);
    return copy && count ? memcpy(copy, items, count * size) : copy;
}

/* Each primitive gets its vertices twice over, the second time facing the other way. */
static bool copy_mesh(const scene_mesh *from, scene_mesh *to)
{
    size_t vertices = 2 * (size_t)from->vertex_count;
    *to = (scene_mesh){.number = from->number,
                       .vertex_count = (uint32_t)vertices,
                       .triangle_count = from->triangle_count,
                       .positions = allocate(vec3, vertices),
                       .normals = allocate(vec3, vertices),
                       .triangles = duplicate(from->triangles, from->triangle_count, sizeof(scene_triangle)),
                       .primitives = allocate(scene_primitive, from->primitive_count)};
    if (!to->positions || !to->normals || !to->triangles || !to->primitives) return false;
    for (const scene_primitive *p = from->primitives; p < from->primitives + from->primitive_count; p++) {
        scene_primitive *copy = &to->primitives[to->primitive_count++];
        *copy = *p;
        copy->first_vertex *= 2, copy->vertex_count *= 2;
        if (p->paint && !(copy->paint = allocate(vertex_paint, copy->vertex_count))) return false;
        for (uint32_t v = 0; v < copy->vertex_count; v++) {
            uint32_t source = p->first_vertex + v % p->vertex_count;
            to->positions[copy->first_vertex + v] = from->positions[source];
            to->normals[copy->first_vertex + v] =
                narrow(scale(widen(from->normals[source]), v < p->vertex_count ? 1 : -1));
            if (p->paint) copy->paint[v] = p->paint[v % p->vertex_count];
        }
        for (uint32_t t = p->first_triangle; t < p->first_triangle + p->triangle_count; t++)
            for (int k = 0; k < 3; k++) to->triangles[t].vertex[k] += p->first_vertex;
    }
    return true;
}

static bool copy_layout(const atlas_layout *from, uint32_t triangle_count, atlas_layout *to)
{
    *to = *from;
    to->cut_tree = (box_tree){0};
    to->first_piece = duplicate(from->first_piece, (size_t)triangle_count + 1, sizeof(uint32_t));
    to->pieces.items =
        duplicate(from->pieces.items, to->pieces.capacity = from->pieces.count, sizeof(chart_triangle));
    to->cuts.items = duplicate(from->cuts.items, to->cuts.capacity = from->cuts.count, sizeof(atlas_cut));
    to->blocks.items =
        duplicate(from->blocks.items, to->blocks.capacity = from->blocks.count, sizeof(atlas_size));
    return to->first_piece && to->pieces.items && to->cuts.items && to->blocks.items;
}

static dvec2 transposed(dvec2 at) { return (dvec2){at.y, at.x}; }

/* Swaps the last two corners, and gives it the vertices that are `onward` from its own. */
static void turn_triangle(scene_mesh *mesh, atlas_layout *layout, uint32_t triangle, uint32_t onward)
{
    const uint32_t *v = mesh->triangles[triangle].vertex;
    mesh->triangles[triangle] = (scene_triangle){{v[0] + onward, v[2] + onward, v[1] + onward}};
    for (uint32_t i = layout->first_piece[triangle]; i < layout->first_piece[triangle + 1]; i++) {
        chart_triangle *piece = &layout->pieces.items[i];
        vec2 second = piece->uv[1];
        piece->uv[1] = piece->uv[2], piece->uv[2] = second;
        if (piece->cut == ATLAS_UNCUT) continue;
        const dvec2 *c = layout->cuts.items[piece->cut].corner;
        layout->cuts.items[piece->cut] = (atlas_cut){{transposed(c[0]), transposed(c[2]), transposed(c[1])}};
    }
}

/* Appends a mesh and a layout, with these charts turned. */
static bool add_copy(turned_scene *to, uint32_t original, const bool *is_turned)
{
    scene *s = &to->scene;
    atlas *a = &to->atlas;
    if (!array_push(&to->flips, NULL) || !array_push(&s->meshes, (scene_mesh){0}) ||
        !array_push(&a->layouts, (atlas_layout){0}))
        return false;
    scene_mesh *mesh = &s->meshes.items[s->meshes.count - 1];
    atlas_layout *layout = &a->layouts.items[a->layouts.count - 1];
    const atlas_layout *from = &a->layouts.items[original];
    if (!copy_mesh(&s->meshes.items[from->mesh], mesh) || !copy_layout(from, mesh->triangle_count, layout))
        return false;
    layout->mesh = (uint32_t)s->meshes.count - 1;
    bool *flips = to->flips.items[to->flips.count - 1] = allocate(bool, mesh->triangle_count);
    if (!flips) return false;
    for (const scene_primitive *p = mesh->primitives; p < mesh->primitives + mesh->primitive_count; p++)
        for (uint32_t t = p->first_triangle;
             primitive_may_turn(s, p) && t < p->first_triangle + p->triangle_count; t++)
            if ((flips[t] = is_turned[chart_of(layout, t)]))
                turn_triangle(mesh, layout, t, p->vertex_count / 2);
    return atlas_layout_index(layout);
}

static void assign(turned_scene *t, size_t instance, uint32_t layout)
{
    t->atlas.instances[instance].layout = layout;
    t->scene.instances.items[instance].mesh = t->atlas.layouts.items[layout].mesh;
    t->is_flipped[instance] = t->flips.items[layout - t->layout_count];
}

static bool turn_instance(chooser *c, uint32_t instance)
{
    turned_scene *t = c->out;
    uint32_t original = c->atlas->instances[instance].layout;
    layout_copies *known = &c->layouts[original];
    const bool *choices = c->is_turned + c->first_chart[instance];
    if (!memchr(choices, true, known->chart_count)) return true;
    for (size_t i = 0; i < known->copy_count && i < COPIES_COMPARED; i++) {
        known_copy copy = known->copies[i];
        if (memcmp(choices, c->is_turned + c->first_chart[copy.instance], known->chart_count) != 0) continue;
        assign(t, instance, copy.layout);
        return true;
    }
    if (!add_copy(t, original, choices)) return false;
    known_copy copy = {instance, (uint32_t)t->atlas.layouts.count - 1};
    known->copies[known->copy_count++ % COPIES_COMPARED] = copy;
    assign(t, instance, copy.layout);
    return true;
}

static status turn(chooser *c, error *err)
{
    for (uint32_t i = 0; i < c->scene->instances.count; i++)
        if (!turn_instance(c, i)) return FAIL_MEMORY(err);
    return STATUS_OK;
}

static bool derive(const scene *s, const atlas *a, turned_scene *out)
{
    *out = (turned_scene){.atlas = *a, .layout_count = a->layouts.count};
    out->atlas.layouts.capacity = a->layouts.count;
    out->atlas.layouts.items = duplicate(a->layouts.items, a->layouts.count, sizeof(atlas_layout));
    out->atlas.instances = duplicate(a->instances, s->instances.count, sizeof(atlas_instance));
    out->is_flipped = allocate(const bool *, s->instances.count);
    return scene_derive(s, &out->scene) && out->atlas.layouts.items && out->atlas.instances &&
           out->is_flipped;
}

void turned_scene_free(turned_scene *t)
{

    for (size_t i = t->layout_count; i < t->atlas.layouts.count; i++)
        atlas_layout_free(&t->atlas.layouts.items[i]);
    for (size_t i = 0; i < t->flips.count; i++) free(t->flips.items[i]);
    array_free(&t->flips);
    free(t->is_flipped);
    free(t->atlas.instances);
    array_free(&t->atlas.layouts);
    scene_derived_free(&t->scene);
    *t = (turned_scene){0};
}

/* Choosing --------------------------------------------------------------------------------------------- */

/* 0 if nothing in it may turn. */
static size_t count_charts(const scene *s, const atlas_layout *layout)
{
    const scene_mesh *mesh = &s->meshes.items[layout->mesh];
    bool any = false;
    for (uint32_t i = 0; i < mesh->primitive_count; i++) any |= primitive_may_turn(s, &mesh->primitives[i]);
    size_t count = 0;
    for (size_t i = 0; any && i < layout->pieces.count; i++)
        if (layout->pieces.items[i].chart >= count) count = (size_t)layout->pieces.items[i].chart + 1;
    return count;
}

static status compare_sides(void *context, size_t instance, int worker, error *err)
{
    const chooser *c = context;
    size_t charts = c->layouts[c->atlas->instances[instance].layout].chart_count;
    if (charts > 0 && !light_meter_compare(&c->meter, c->shaders[worker], (uint32_t)instance, charts,
                                           c->is_turned + c->first_chart[instance]))
        return FAIL_MEMORY(err);
    progress_advance(c->progress, 1, worker);
    return STATUS_OK;
}

static status compare_all(chooser *c, const lighting *l, const sky *above, pool *threads, error *err)
{
    progress_expect(c->progress, c->scene->instances.count);
    c->shaders = shaders_create(l, SHADE_LUX, threads->threads);
    status st = c->shaders && light_meter_build(c->scene, c->atlas, l, above, &c->meter)
                    ? pool_for(threads, c->scene->instances.count, compare_sides, c, err)
                    : FAIL_MEMORY(err);
    light_meter_free(&c->meter);
    shaders_free(c->shaders, threads->threads);
    return st;
}

static status choose(chooser *c, const lighting *l, const sky *above, pool *threads, error *err)
{
    for (size_t i = 0; i < c->atlas->layouts.count; i++)
        c->layouts[i].chart_count = count_charts(c->scene, &c->atlas->layouts.items[i]);
    size_t charts = 0;
    for (size_t i = 0; i < c->scene->instances.count; i++) {
        c->first_chart[i] = charts;
        charts += c->layouts[c->atlas->instances[i].layout].chart_count;
    }
    if (charts == 0) return STATUS_OK;
    c->is_turned = allocate(bool, charts);
    if (!c->is_turned) return FAIL_MEMORY(err);
    TRY(compare_all(c, l, above, threads, err));
    return turn(c, err);
}

status sides_choose(const scene *s, const atlas *a, const lighting *l, const sky *above, pool *threads,
                    progress *p, turned_scene *out, error *err)
{
    if (!derive(s, a, out)) return FAIL_MEMORY(err);
    chooser c = {s,
                 a,
                 out,
                 .progress = p,
                 .layouts = allocate(layout_copies, a->layouts.count),
                 .first_chart = allocate(size_t, s->instances.count)};
    status st = c.layouts && c.first_chart ? choose(&c, l, above, threads, err) : FAIL_MEMORY(err);
    free(c.layouts);
    free(c.first_chart);
    free(c.is_turned);
    return st;
}
