/* Each patch searches a thin slab over itself. A triangle in it continues the surface or is a wall. */
#include "core/atlas/adjacency.h"

#include "core/accel/slab.h"
#include "core/atlas/texel.h"

#define SLIGHT 0.85 /* the cosine of about 30 degrees: a surface that turns less than this goes on */

#define IN_PLANE 1e-3 /* metres: what modellers' rounding leaves between the parts of one floor */
#define TINY 1.5      /* texels across: such a patch is within the box filter of its own texel */

/* In texels. Where a patch and a triangle on it are both smaller than this, they are a prop's own detail,
 * which its texels are too coarse to show. */
#define FINE 1.0

/* Of one mesh. */
typedef struct {
    uint32_t *face_of;    /* for each triangle that has an area */
    uint32_t *cluster_of; /* for each face: one more than its detail cluster, or 0 */
} face_index;

typedef struct {
    adjacency *out;
    const ray_tree *rays;
    face_index *meshes;
} adjacency_job;

/* The search over one patch. */
typedef struct {
    const adjacency_job *job;
    const scene *scene;
    uint32_t instance, number;
    const patch *patch;
    surface surface;
    affine2 to_texels; /* from its frame */
    double clearance, hover;
    bool wants_neighbours;
    bool is_covered; /* in part, by a layer that is nearly in its plane */
    batch_adjacency *out;
} patch_search;

static dvec2 texel_under(const patch_search *s, dvec3 in_frame)
{
    return affine2_point(&s->to_texels, (dvec2){in_frame.x, in_frame.y});
}

static dvec3 in_frame(const patch_search *s, uint32_t instance, vec3 position)
{
    dvec3 at = affine_point(&s->scene->instances.items[instance].world, widen(position));
    return in_axes(s->surface.axis, sub(at, s->surface.origin));
}

/* Whether a face is detail to some light, and so may be lit without polygons. */
static bool is_detail(const adjacency_job *job, uint32_t instance, uint32_t face_number)
{
    const beam_scene *w = job->out->patches->geometry;
    uint32_t cluster = job->meshes[w->scene->instances.items[instance].mesh].cluster_of[face_number];
    return cluster && cluster_is_detail(w, (placed_cluster){instance, cluster - 1}, INFINITY);
}

/* Neighbours ------------------------------------------------------------------------------------------- */

/* Whether a polygon lies over or under the patch, as a ramp does a floor, by more than rounding. */
static bool overlaps(const patch *p, polygon *other)
{
    for (int k = 0; k < p->corner_count; k++) {
        dvec2 from = widen2(p->corner[k]), side = sub2(widen2(p->corner[(k + 1) % p->corner_count]), from);
        dvec2 inward = scale2((dvec2){-side.y, side.x}, patch_winding(p));
        polygon_clip(other, inward, dot2(inward, from) + 0.01 * length2(side));
    }
    return other->count > 2;
}

/* For a face that is turned the patch's way. A layer over or under the patch does not, however near. */
static bool continues_surface(patch_search *s, uint32_t instance, uint32_t face_number)
{
    const face_set *set = &beam_mesh_of(s->job->out->patches->geometry, instance)->faces;
    const face *f = &set->faces.items[face_number];
    polygon outline;
    int in_plane = 0, above = 0, below = 0;
    for (outline.count = 0; outline.count < f->corner_count; outline.count++) {
        dvec3 corner = in_frame(s, instance, set->corners.items[f->first_corner + outline.count]);
        outline.corner[outline.count] = texel_under(s, corner);
        in_plane += fabs(corner.z) < IN_PLANE;
        above += corner.z > SCENE_CONTACT, below += corner.z < -SCENE_CONTACT;
    }
    if (in_plane < 2) return false;
    bool is_layer = above == f->corner_count || below == f->corner_count;
    if ((in_plane == f->corner_count && !is_layer) || !overlaps(s->patch, &outline)) return true;
    s->is_covered |= above == f->corner_count;
    return false;
}

/* The bounds, in another face's coordinates, of all that is within reach of the patch. */
static box2 reach_in_face(const patch_search *s, uint32_t instance, uint32_t face_number)
{
    const face_set *set = &beam_mesh_of(s->job->out->patches->geometry, instance)->faces;
    const affine *world = &s->scene->instances.items[instance].world;
    face_basis own = face_basis_of(set, &set->faces.items[face_number]);
    face_basis placed = {affine_point(world, own.origin), affine_vector(world, own.to_x),
                         affine_vector(world, own.to_y)};
    box2 near = box2_grown(patch_bounds(s->patch), s->job->out->reach + 1), bounds = BOX2_EMPTY;
    for (int k = 0; k < 4; k++) {
        dvec2 corner = {k & 1 ? near.low.x : near.high.x, k & 2 ? near.low.y : near.high.y};
        bounds = box2_with(bounds, face_coordinates(&placed, surface_point_on(&s->surface, corner).position));
    }
    return bounds;
}

/* Their maps are filled in once the list has no repeats. A fine patch lacks some walls, so is left out. */
static bool list_neighbours(const patch_search *s, uint32_t instance, uint32_t face_number)
{
    const patch_set *set = patches_of(s->job->out->patches, instance);
    if (!s->wants_neighbours || is_detail(s->job, instance, face_number)) return true;
    box2 near = box_tree_count(&set->tree) ? reach_in_face(s, instance, face_number) : BOX2_ALL;
    uint32_t end = set->first[face_number + 1];
    for (uint32_t i = set->first[face_number]; (i = patch_set_next(set, face_number, near, i)) < end; i++) {

        if (&set->patches.items[i] == s->patch && instance == s->instance) continue;
        if (box2_longer_side(patch_bounds(&set->patches.items[i])) < FINE) continue;
        if (!array_push(&s->out->neighbours, (neighbour){.instance = instance, .patch = i})) return false;
    }
    return true;
}

static int by_number(const void *a, const void *b)
{
    const neighbour *p = a, *q = b;
    if (p->instance != q->instance) return p->instance < q->instance ? -1 : 1;
    return (p->patch > q->patch) - (p->patch < q->patch);
}

/* Fills in its map. False if it is a step up from a covered patch, and so may be more of the cover. */
static bool place_neighbour(const patch_search *s, neighbour *n)
{
    const scene_patches *r = s->job->out->patches;
    surface other = patch_surface(r, n->instance, patch_at(r, n->instance, n->patch));
    other.origin = sub(other.origin, s->surface.origin);
    affine frame = surface_frame(&other);
    dvec2 at[3];
    for (int k = 0; k < 3; k++) {
        dvec3 p = affine_point(&frame, field_at(&other.position, (dvec2){k == 1, k == 2}));
        at[k] = texel_under(s, in_axes(s->surface.axis, p));
    }
    n->to_here = (affine2){at[0], sub2(at[1], at[0]), sub2(at[2], at[0])};
    return !s->is_covered || dot(other.origin, s->surface.axis[2]) <= SCENE_CONTACT;
}

static void finish_neighbours(const patch_search *s, size_t first)
{
    size_t end = s->out->neighbours.count, kept = first;
    if (first == end) return;
    neighbour *list = s->out->neighbours.items;
    qsort(list + first, end - first, sizeof *list, by_number);
    for (size_t i = first; i < end; i++) {
        if (kept > first && by_number(&list[kept - 1], &list[i]) == 0) continue;
        list[kept] = list[i];
        kept += place_neighbour(s, &list[kept]);
    }
    s->out->neighbours.count = kept;
}

/* Walls ------------------------------------------------------------------------------------------------ */

/* Where a triangle, in the patch's frame, passes a height that is at or above its lowest corner. */
static bool slice(const dvec3 corner[3], double height, dvec3 end[2])
{
    int count = 0;
    for (int k = 0; k < 3; k++) {
        dvec3 a = corner[k], b = corner[(k + 1) % 3];
        if ((a.z > height) != (b.z > height))
            end[count++] = add(a, scale(sub(b, a), (height - a.z) / (b.z - a.z)));
    }
    return count == 2;
}

static bool is_near_patch(const patch *p, const wall *w)
{
    box2 line = box2_with((box2){w->from, w->from}, add2(w->from, w->along));
    return box2_meet(line, (box2){{-1, -1}, {p->width + 1, p->height + 1}});
}

static bool add_wall(const patch_search *s, uint32_t instance, const dvec3 corner[3], dvec3 normal)
{
    double lowest = mind(corner[0].z, mind(corner[1].z, corner[2].z)),
           highest = maxd(corner[0].z, maxd(corner[1].z, corner[2].z));
    wall w = {.patch = s->number, .normal = normal, .height = lowest > s->clearance ? lowest : 0};
    w.is_wrinkle = instance == s->instance && s->surface.smooth && highest < WRINKLE * s->surface.texel_size;
    dvec3 level = {normal.x, normal.y, 0}, end[2];
    if (lowest > s->hover || highest < w.height + 2 * s->clearance || length(level) < LEAST_SLOPE)
        return true;
    if (w.is_wrinkle && s->job->out->reach == 0) return true;

    /* Just high enough to take in all of a foot that is not quite level, and then back down the slope. */
    if (!slice(corner, w.height + s->clearance, end)) return true;
    dvec3 down = scale(level, s->clearance * normal.z / dot(level, level));
    w.from = texel_under(s, add(end[0], down));
    w.along = sub2(texel_under(s, add(end[1], down)), w.from);
    return !is_near_patch(s->patch, &w) || array_push(&s->out->walls, w);
}

/* Searching -------------------------------------------------------------------------------------------- */

static bool meet_triangle(void *context, uint32_t instance, uint32_t triangle)
{
    patch_search *s = context;
    const scene_instance *placed = &s->scene->instances.items[instance];
    const scene_mesh *mesh = &s->scene->meshes.items[placed->mesh];
    dvec3 corner[3];
    for (int k = 0; k < 3; k++)
        corner[k] = in_frame(s, instance, mesh->positions[mesh->triangles[triangle].vertex[k]]);
    dvec3 normal = scale(unit(area_normal(corner[0], corner[1], corner[2])), placed->mirrored ? -1 : 1);

    uint32_t face_number = s->job->meshes[placed->mesh].face_of[triangle];
    if (normal.z > SLIGHT && continues_surface(s, instance, face_number))
        return list_neighbours(s, instance, face_number);
    bool blocks = !placed->casts_no_shadow && !scene_primitive_of(mesh, triangle)->see_through;
    return !blocks || add_wall(s, instance, corner, normal);
}

/* Over the patch and `margin` texels around it, from one height to another. */
static affine slab_over(const patch_search *s, box2 bounds, double margin, double bottom, double top)
{
    const field *position = &s->surface.position;
    affine frame = surface_frame(&s->surface);
    dvec2 half = scale2(box2_size(bounds), 0.5);
    dvec3 centre = field_at(position, add2(bounds.low, half));
    centre.z = (bottom + top) / 2;
    affine slab = {scale(position->x, half.x + margin),
                   scale(position->y, half.y + margin),
                   {0, 0, (top - bottom) / 2},
                   centre};
    return affine_compose(&frame, &slab);
}

static bool search_patch(patch_search *s)
{
    const patch *p = s->patch;
    int reach = s->job->out->reach;
    box2 bounds = patch_bounds(p);
    double across = length2(box2_size(bounds));
    bool is_blurred =
        reach > 0 && box2_longer_side(bounds) >= FINE && !is_detail(s->job, s->instance, p->face);
    s->wants_neighbours = is_blurred && across >= TINY, s->is_covered = false;
    if (reach == 0 &&
        !(spans_grid(bounds.low, bounds.high) && patch_may_be_walled(s->job->out->patches, s->instance, p)))
        return true;

    s->surface = patch_surface(s->job->out->patches, s->instance, p);
    const field *position = &s->surface.position;
    affine2 to_plane = {{0, 0}, {position->x.x, position->x.y}, {position->y.x, position->y.y}};
    if (!(fabs(cross2(to_plane.x, to_plane.y)) > 0) || !spans_grid(bounds.low, bounds.high)) return true;
    s->to_texels = affine2_inverse(&to_plane);
    s->hover =
        maxd(maxd(is_blurred ? WALL_STANDS * s->surface.texel_size : 0, sealing_gap(s->surface.texel_size)),
             2 * s->clearance);

    /* A small patch looks only a little way, or a fine mesh would cost its faces times the reach squared. */
    affine slab = s->wants_neighbours ? slab_over(s, bounds, mind(reach, 2 * across), -IN_PLANE, s->hover)
                                      : slab_over(s, bounds, ON_EDGE, s->clearance, s->hover);
    double least = box2_longer_side(bounds) < FINE ? 2 * FINE * s->surface.texel_size : 0;
    return slab_search(s->job->rays, &slab, least, s->wants_neighbours ? 0 : RAY_NOT_SOLID, meet_triangle, s);
}

static status search_batch(void *context, size_t index, int worker, error *err)
{
    (void)worker;
    const adjacency_job *job = context;
    const scene_patches *r = job->out->patches;
    const patch_batch *b = &r->batches.items[index];
    batch_adjacency *out = &job->out->batches[index];
    if (job->out->reach == 0 && instance_is_culled(r, b->instance)) return STATUS_OK;
    if (job->out->reach > 0 && !(out->summaries = allocate(patch_summary, b->end - b->first)))
        return FAIL_MEMORY(err);

    patch_search s = {job, r->geometry->scene, b->instance, .clearance = ray_clearance(job->rays),
                      .out = out};
    for (s.number = b->first; s.number < b->end; s.number++) {
        const patch *p = s.patch = patch_at(r, b->instance, s.number);
        uint32_t first_wall = (uint32_t)out->walls.count, first_neighbour = (uint32_t)out->neighbours.count;
        if (!search_patch(&s)) return FAIL_MEMORY(err);
        finish_neighbours(&s, first_neighbour);
        if (!out->summaries) continue;
        out->summaries[s.number - b->first] =
            (patch_summary){s.surface.origin,
                            s.surface.axis[2],
                            (float)fabs(polygon_doubled_area(p->corner, p->corner + p->corner_count) / 2),
                            !s.wants_neighbours,
                            first_wall,
                            (uint32_t)out->walls.count,
                            first_neighbour,
                            (uint32_t)out->neighbours.count};
    }
    return STATUS_OK;
}

static status index_faces(void *context, size_t index, int worker, error *err)
{
    (void)worker;
    const adjacency_job *job = context;
    const beam_scene *w = job->out->patches->geometry;
    const face_set *faces = &w->meshes[index].faces;
    const detail_clusters *detail = &w->meshes[index].clusters;
    face_index *out = &job->meshes[index];
    out->face_of = allocate(uint32_t, w->scene->meshes.items[index].triangle_count);
    out->cluster_of = allocate(uint32_t, faces->faces.count);
    if (!out->face_of || !out->cluster_of) return FAIL_MEMORY(err);

    for (uint32_t n = 0; n < faces->faces.count; n++)
        for (uint32_t k = 0; k < faces->faces.items[n].triangle_count; k++)
            out->face_of[faces->triangles.items[faces->faces.items[n].first_triangle + k]] = n;
    for (uint32_t n = 0; n < detail->clusters.count; n++)
        for (uint32_t k = 0; k < detail->clusters.items[n].face_count; k++)
            out->cluster_of[detail->faces.items[detail->clusters.items[n].first_face + k]] = n + 1;
    return STATUS_OK;
}

status adjacency_build(const scene_patches *r, const ray_tree *rays, int reach, pool *threads, adjacency *out,
                       error *err)
{
    size_t mesh_count = r->geometry->scene->meshes.count;
    *out = (adjacency){r, reach, allocate(batch_adjacency, r->batches.count)};
    adjacency_job job = {out, rays, allocate(face_index, mesh_count)};
    status st =
        out->batches && job.meshes ? pool_for(threads, mesh_count, index_faces, &job, err) : FAIL_MEMORY(err);
    if (st == STATUS_OK) st = pool_for(threads, r->batches.count, search_batch, &job, err);

    for (size_t i = 0; job.meshes && i < mesh_count; i++) {
        free(job.meshes[i].face_of);
        free(job.meshes[i].cluster_of);
    }
    free(job.meshes);
    return st;
}

void adjacency_free(adjacency *a)
{
    for (size_t i = 0; a->batches && i < a->patches->batches.count; i++) {
        array_free(&a->batches[i].walls);
        array_free(&a->batches[i].neighbours);
        free(a->batches[i].summaries);
    }
    free(a->batches);
    *a = (adjacency){0};
}
