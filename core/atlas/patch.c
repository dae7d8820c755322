#include "core/atlas/patch.h"

#include "core/atlas/face_parts.h"

#define NORMAL_TOLERANCE 1e-4
#define RUN_FACES 8192 /* a layout with fewer is one task */

/* The field that has the given values at (0, 0), (1, 0) and (0, 1) of what `m` maps to. */
static field field_through(const affine2 *m, dvec3 at_origin, dvec3 at_x, dvec3 at_y)
{
    field f = {{0, 0, 0}, sub(at_x, at_origin), sub(at_y, at_origin)};
    return (field){add(at_origin, field_at(&f, m->origin)), field_at(&f, m->x), field_at(&f, m->y)};
}

/* From a triangle's own coordinates to its face's. */
static affine2 triangle_in_face(const scene_mesh *mesh, uint32_t triangle, const face_basis *basis)
{
    dvec2 corner[3];
    for (int k = 0; k < 3; k++)
        corner[k] = face_coordinates(basis, widen(mesh->positions[mesh->triangles[triangle].vertex[k]]));
    return affine2_spanning(corner);
}

static const dvec2 whole_triangle[3] = {{0, 0}, {1, 0}, {0, 1}};

/* One face, while its patches are made. */
typedef struct {
    const scene_mesh *mesh;
    const atlas_layout *layout;
    const face_set *set;
    uint32_t number;
    const face *face;
    const uint32_t *triangles;
    face_basis basis;
    ARRAY(face_part) parts;
    box_tree scratch;
} face_patcher;

static dvec3 vertex_normal(const face_patcher *s, uint32_t triangle, int k)
{
    dvec3 normal = widen(s->mesh->normals[s->mesh->triangles[triangle].vertex[k]]);
    return dot(normal, normal) > 0 ? normal : unit(cross(s->basis.to_x, s->basis.to_y));
}

/* Whether a triangle's normals continue those of the face's first. */
static bool has_lead_normals(const face_patcher *s, uint32_t triangle, const affine2 *in_face)
{
    uint32_t lead = s->triangles[0];
    if (triangle == lead) return true;
    affine2 lead_in_face = triangle_in_face(s->mesh, lead, &s->basis),
            to_lead = affine2_inverse(&lead_in_face);
    field normal = field_through(&to_lead, vertex_normal(s, lead, 0), vertex_normal(s, lead, 1),
                                 vertex_normal(s, lead, 2));
    bool continues = true;
    for (int k = 0; k < 3; k++) {
        dvec3 predicted = field_at(&normal, affine2_point(in_face, whole_triangle[k]));
        continues &= length(sub(predicted, vertex_normal(s, triangle, k))) < NORMAL_TOLERANCE;
    }
    return continues;
}

static bool list_parts(face_patcher *s)
{
    s->parts.count = 0;
    for (const uint32_t *t = s->triangles; t < s->triangles + s->face->triangle_count; t++) {
        affine2 in_face = triangle_in_face(s->mesh, *t, &s->basis);
        uint32_t normals = has_lead_normals(s, *t, &in_face) ? s->triangles[0] : *t;
        for (uint32_t i = s->layout->first_piece[*t]; i < s->layout->first_piece[*t + 1]; i++) {
            face_part p = {&s->layout->pieces.items[i], *t, normals, .corner_count = 3};
            const dvec2 *within =
                p.piece->cut == ATLAS_UNCUT ? whole_triangle : s->layout->cuts.items[p.piece->cut].corner;
            for (int k = 0; k < 3; k++) p.corner[k] = affine2_point(&in_face, within[k]);
            if (!array_push(&s->parts, p)) return false;
        }
    }
    return true;
}

/* If the largest part predicts all the others, makes it the whole face and the only one. */
static bool join_whole_face(face_patcher *s)
{
    if (s->parts.count == 0) return true;

    const face_part *first = s->parts.items, *end = first + s->parts.count, *lead = first;
    double most = 0;
    for (const face_part *p = first; p < end; p++) {
        double area = doubled_area(p->corner);
        if (area > most) most = area, lead = p;
    }
    face_part whole = {lead->piece, s->triangles[0], .corner_count = s->face->corner_count,
                       .to_block = face_part_map(lead)};
    for (const face_part *p = first; p < end; p++)
        if (p->normals != s->triangles[0] ||
            (p != lead && !face_part_follows(p, &whole.to_block, lead->piece->block)))
            return false;
    for (int k = 0; k < whole.corner_count; k++)
        whole.corner[k] =
            face_coordinates(&s->basis, widen(s->set->corners.items[s->face->first_corner + k]));
    s->parts.items[0] = whole, s->parts.count = 1;
    return true;
}

/* A part with no area is dropped. */
static bool add_patch(const face_patcher *s, const face_part *part, bool is_whole_face, patch_set *out)
{
    patch p = {s->number,     part->triangle,    part->piece->block, .from_face = part->to_block,
               is_whole_face, part->corner_count};
    double area = fabs(cross2(p.from_face.x, p.from_face.y));
    if (p.corner_count == 0 || !(area > 0 && area < INFINITY)) return true;
    dvec2 corner[FACE_CORNERS] = {0};
    box2 bounds = BOX2_EMPTY;
    for (int k = 0; k < p.corner_count; k++)
        corner[k] = affine2_point(&p.from_face, part->corner[k]), bounds = box2_with(bounds, part->corner[k]);

    dvec2 low = corner[0], high = corner[0];
    for (int k = 1; k < p.corner_count; k++) {
        low = (dvec2){mind(low.x, corner[k].x), mind(low.y, corner[k].y)};
        high = (dvec2){maxd(high.x, corner[k].x), maxd(high.y, corner[k].y)};
    }
    atlas_size block = s->layout->blocks.items[p.block];
    p.x = (int)clampd(low.x + TEXEL_TOLERANCE, 0, block.width - 1);
    p.y = (int)clampd(low.y + TEXEL_TOLERANCE, 0, block.height - 1);
    p.width = (int)clampd(ceil(high.x - TEXEL_TOLERANCE), p.x + 1, block.width) - p.x;
    p.height = (int)clampd(ceil(high.y - TEXEL_TOLERANCE), p.y + 1, block.height) - p.y;
    p.from_face.origin = sub2(p.from_face.origin, (dvec2){p.x, p.y});
    for (int k = 0; k < p.corner_count; k++)
        p.corner[k] = (vec2){(float)(corner[k].x - p.x), (float)(corner[k].y - p.y)};

    return array_push(&out->patches, p) && (s->layout->cuts.count == 0 || box_tree_add(&out->tree, bounds));
}

/* Some faces of one layout: one task's work. */
typedef struct {
    uint32_t layout, first_face, end_face;
    patch_set made; /* with no `first` */
} patch_run;

/* It leaves the number of the run's patches so far in first[face + 1]. */
static bool add_face(face_patcher *s, uint32_t *first, patch_run *out)
{
    s->face = &s->set->faces.items[s->number];
    s->triangles = s->set->triangles.items + s->face->first_triangle;
    s->basis = face_basis_of(s->set, s->face);
    if (!list_parts(s)) return false;
    bool is_whole = join_whole_face(s),
         ok = is_whole || face_parts_join(s->parts.items, s->parts.count, &s->scratch);
    for (size_t i = 0; ok && i < s->parts.count; i++)
        ok = add_patch(s, &s->parts.items[i], is_whole, &out->made);
    first[s->number + 1] = (uint32_t)out->made.patches.count;
    return ok;
}

typedef struct {
    scene_patches *out;
    ARRAY(patch_run) runs;
} patcher;

static status make_run(void *context, size_t index, int worker, error *err)
{
    (void)worker;
    const patcher *job = context;
    const scene_patches *r = job->out;
    patch_run *run = &job->runs.items[index];
    face_patcher s = {.layout = &r->atlas->layouts.items[run->layout], .number = run->first_face};
    s.mesh = &r->geometry->scene->meshes.items[s.layout->mesh];
    s.set = &r->geometry->meshes[s.layout->mesh].faces;

    /* Most faces are one patch. */
    bool ok = array_reserve(&run->made.patches, run->end_face - run->first_face);
    for (; ok && s.number < run->end_face; s.number++) ok = add_face(&s, r->layouts[run->layout].first, run);
    array_free(&s.parts);
    box_tree_free(&s.scratch);
    return ok ? STATUS_OK : FAIL_MEMORY(err);
}

/* Joining runs costs a copy, so a layout has no more of them than there are threads. */
static bool list_runs(patcher *job, int threads)
{
    const scene_patches *r = job->out;
    for (uint32_t i = 0; i < r->atlas->layouts.count; i++) {
        const atlas_layout *layout = &r->atlas->layouts.items[i];
        size_t faces = r->geometry->meshes[layout->mesh].faces.faces.count;
        size_t count =
            atlas_layout_is_empty(layout) ? 0 : (size_t)mini(threads, 1 + (int)(faces / RUN_FACES));
        if (!(r->layouts[i].first = allocate(uint32_t, faces + 1))) return false;
        for (size_t k = 0; k < count; k++)
            if (!array_push(&job->runs, (patch_run){i, (uint32_t)(faces * k / count),
                                                    .end_face = (uint32_t)(faces * (k + 1) / count)}))
                return false;
    }
    return true;
}

static bool append_run(patch_set *all, patch_run *run)
{
    patch_set *made = &run->made;
    if (run->first_face == 0) {
        made->first = all->first, *all = *made, *made = (patch_set){0};
        return true;
    }
    for (uint32_t f = run->first_face; f < run->end_face; f++)
        all->first[f + 1] += (uint32_t)all->patches.count;
    bool ok = array_reserve(&all->patches, made->patches.count);
    for (size_t i = 0; ok && i < made->patches.count; i++)
        all->patches.items[all->patches.count++] = made->patches.items[i];
    for (size_t i = 0; ok && i < box_tree_count(&made->tree); i++)
        ok = box_tree_add(&all->tree, made->tree.levels[0].items[i]);
    return ok;
}

static status make_patches(scene_patches *r, pool *threads, error *err)
{
    patcher job = {.out = r};
    status st = list_runs(&job, threads->threads) ? pool_for(threads, job.runs.count, make_run, &job, err)
                                                  : FAIL_MEMORY(err);
    for (size_t i = 0; i < job.runs.count; i++) {
        patch_run *run = &job.runs.items[i];
        if (st == STATUS_OK && !append_run(&r->layouts[run->layout], run)) st = FAIL_MEMORY(err);
        array_free(&run->made.patches);
        box_tree_free(&run->made.tree);
    }
    array_free(&job.runs);
    return st;
}

static bool list_batches(scene_patches *r)
{
    for (uint32_t i = 0; i < r->geometry->scene->instances.count; i++) {
        uint32_t count = (uint32_t)patches_of(r, i)->patches.count;
        r->first_batch[i] = r->batches.count;
        for (uint32_t first = 0; first < count; first += BATCH_PATCHES) {
            uint32_t end = count - first > BATCH_PATCHES ? first + BATCH_PATCHES : count;
            if (!array_push(&r->batches, (patch_batch){i, first, end})) return false;
        }
    }
    return true;
}

status scene_patches_build(const beam_scene *w, const atlas *a, const bool *is_culled, pool *threads,
                           scene_patches *out, error *err)
{
    *out = (scene_patches){w, a, is_culled, allocate(patch_set, a->layouts.count),
                           .first_batch = allocate(size_t, w->scene->instances.count)};
    if (!out->layouts || !out->first_batch) return FAIL_MEMORY(err);
    TRY(make_patches(out, threads, err));
    return list_batches(out) ? STATUS_OK : FAIL_MEMORY(err);
}

void scene_patches_free(scene_patches *r)
{
    for (size_t i = 0; r->layouts && i < r->atlas->layouts.count; i++) {
        array_free(&r->layouts[i].patches);
        free(r->layouts[i].first);
        box_tree_free(&r->layouts[i].tree);
    }
    free(r->layouts);
    free(r->first_batch);
    array_free(&r->batches);
    *r = (scene_patches){0};
}

static bool is_listed(const walled_triangles *all, walled_triangle t)
{
    return all->count && bsearch(&t, all->items, all->count, sizeof t, walled_triangle_compare);
}

bool patch_may_be_walled(const scene_patches *r, uint32_t instance, const patch *p)
{
    const face_set *set = &beam_mesh_of(r->geometry, instance)->faces;
    const face *f = &set->faces.items[p->face];
    bool is_walled = is_listed(&r->atlas->walled, (walled_triangle){instance, ALL_TRIANGLES});
    for (uint32_t i = 0; !is_walled && i < f->triangle_count; i++)
        is_walled = is_listed(&r->atlas->walled,
                              (walled_triangle){instance, set->triangles.items[f->first_triangle + i]});
    return is_walled;
}

box2 patch_bounds(const patch *p)
{
    box2 bounds = BOX2_EMPTY;
    for (int k = 0; k < p->corner_count; k++) bounds = box2_with(bounds, widen2(p->corner[k]));
    return bounds;
}

polygon patch_outline(const patch *p)
{
    polygon outline;
    outline.count = p->corner_count;
    for (int k = 0; k < p->corner_count; k++) outline.corner[k] = widen2(p->corner[k]);
    return outline;
}

surface patch_surface(const scene_patches *r, uint32_t instance, const patch *p)
{
    const scene *s = r->geometry->scene;
    const scene_instance *placed = &s->instances.items[instance];
    const scene_mesh *mesh = &s->meshes.items[placed->mesh];
    const face_set *set = &r->geometry->meshes[placed->mesh].faces;
    face_basis basis = face_basis_of(set, &set->faces.items[p->face]);
    affine2 to_face = affine2_inverse(&p->from_face);
    dvec3 to_x = affine_vector(&placed->world, basis.to_x), to_y = affine_vector(&placed->world, basis.to_y);
    field offset = field_through(&to_face, (dvec3){0, 0, 0}, to_x, to_y);

    surface out = {.origin = add(affine_point(&placed->world, basis.origin), offset.origin)};
    out.axis[0] = unit(offset.x);
    out.axis[2] = scale(unit(cross(to_x, to_y)), placed->mirrored ? -1 : 1);
    out.axis[1] = cross(out.axis[2], out.axis[0]);
    out.position = (field){{0, 0, 0}, in_axes(out.axis, offset.x), in_axes(out.axis, offset.y)};
    out.texel_size = maxd(length(offset.x), length(offset.y));

    const dvec3 up = {0, 0, 1};
    affine turn = affine_for_normals(&placed->world);
    dvec3 normal[3];
    for (int k = 0; k < 3; k++) {
        dvec3 n = unit(affine_vector(&turn, widen(mesh->normals[mesh->triangles[p->triangle].vertex[k]])));
        normal[k] = dot(n, n) > 0 ? in_axes(out.axis, n) : up;
        out.smooth |= length(sub(normal[k], up)) > NORMAL_TOLERANCE;
    }
    out.normal = (field){.origin = up};
    if (out.smooth) {
        affine2 in_face = triangle_in_face(mesh, p->triangle, &basis),
                in_patch = affine2_compose(&p->from_face, &in_face);
        affine2 to_triangle = affine2_inverse(&in_patch);
        out.normal = field_through(&to_triangle, normal[0], normal[1], normal[2]);
    }
    return out;
}
