#include "core/atlas/adjacency.h"

#include "core/accel/region.h"
#include "core/base/owner.h"
#include "core/base/polygon.h"

#define SLIGHT 0.85   /* the cosine of about 30 degrees: a surface that turns less than this goes on */
#define IN_PLANE 1e-3 /* metres: what modellers' rounding leaves between the parts of one floor */
#define TINY 1.5      /* texels across: such a patch is within the box filter of its own texel */

typedef struct {
    adjacency *adjacency;
    int reach;
    uint32_t **cluster_of; /* for each face of each mesh: one more than its cluster, or 0 */
    placed_faces *found;   /* one for each worker */
} builder;

/* The patch whose site is being filled in. */
typedef struct {
    const patch *patch;
    surface surface;
    affine2 to_texels; /* from its frame */
    site *site;
} subject;

static dvec2 texel_under(const subject *s, dvec3 in_frame)
{
    return affine2_point(&s->to_texels, (dvec2){in_frame.x, in_frame.y});
}

/* A box about the patch, as high as a wall's foot is looked for. */
static region surroundings(const subject *s, double reach)
{
    const surface *f = &s->surface;
    dvec2 low = {INFINITY, INFINITY}, high = {-INFINITY, -INFINITY};
    for (int k = 0; k < s->patch->corner_count; k++) {
        dvec3 p = field_at(&f->position, widen2(s->patch->corner[k]));
        low = (dvec2){mind(low.x, p.x), mind(low.y, p.y)},
        high = (dvec2){maxd(high.x, p.x), maxd(high.y, p.y)};
    }
    double margin = reach * f->texel_size;
    const double from[3] = {low.x - margin, low.y - margin, -IN_PLANE},
                 to[3] = {high.x + margin, high.y + margin, maxd(f->texel_size / 2, IN_PLANE)};
    region r = {.origin = f->origin, .side_count = 6};
    for (int k = 0; k < 3; k++) {
        r.normal[k] = f->axis[k], r.offset[k] = -from[k];
        r.normal[k + 3] = scale(f->axis[k], -1), r.offset[k + 3] = to[k];
    }
    return r;
}

static bool add_neighbours(const scene_patches *r, const subject *s, const placed_face *f,
                           bool is_own_instance)
{
    const patch_set *set = patches_of(r, f->instance);
    for (uint32_t i = set->first[f->face]; i < set->first[f->face + 1]; i++) {
        if (is_own_instance && &set->patches.items[i] == s->patch) continue;
        surface other = patch_surface(r, f->instance, &set->patches.items[i]);
        affine frame = {other.axis[0], other.axis[1], other.axis[2], sub(other.origin, s->surface.origin)};
        dvec2 at[3];
        for (int k = 0; k < 3; k++) {
            dvec3 p = affine_point(&frame, field_at(&other.position, (dvec2){k == 1, k == 2}));
            at[k] = texel_under(s, in_axes(s->surface.axis, p));
        }
        neighbour n = {f->instance, i, {at[0], sub2(at[1], at[0]), sub2(at[2], at[0])}};
        if (!array_push(&s->site->neighbours, n)) return false;
    }
    return true;
}

/* Where a face, in the patch's frame, passes through a height, if that is within a texel of the patch. */
static bool cut_at(const subject *s, const placed_face *f, double height, wall *out)
{
    polygon cut = {0};
    for (int k = 0; k < f->corner_count; k++) {
        dvec3 p = f->corner[k], q = f->corner[(k + 1) % f->corner_count];
        if ((p.z < height) != (q.z < height))
            cut.corner[cut.count++] = texel_under(s, add(p, scale(sub(q, p), (height - p.z) / (q.z - p.z))));
    }
    if (cut.count < 2) return false;
    dvec2 p = cut.corner[0], q = cut.corner[1];
    *out = (wall){{(float)p.x, (float)p.y}, {(float)q.x, (float)q.y}};
    return maxd(p.x, q.x) > -1 && mind(p.x, q.x) < s->patch->width + 1 && maxd(p.y, q.y) > -1 &&
           mind(p.y, q.y) < s->patch->height + 1;
}

/* A wall counts where it stands, and half a texel up, so that a door counts in spite of the gap under it. */
static bool add_walls(const subject *s, const placed_face *f)
{
    wall foot, above;
    bool stands = cut_at(s, f, 2 * SCENE_CONTACT, &foot);
    if (stands && !array_push(&s->site->walls, foot)) return false;
    if (!cut_at(s, f, s->surface.texel_size / 2, &above)) return true;
    bool upright = stands && length(sub((dvec3){foot.from.x, foot.from.y, foot.to.x + foot.to.y},
                                        (dvec3){above.from.x, above.from.y, above.to.x + above.to.y})) < 0.01;
    return upright || array_push(&s->site->walls, above);
}

/* Whether a face lies over or under the patch, as a ramp does a floor, by more than rounding. */
static bool overlaps(const subject *s, const placed_face *f)
{
    polygon common = {f->corner_count, {{0, 0}}};
    for (int k = 0; k < f->corner_count; k++) common.corner[k] = texel_under(s, f->corner[k]);
    const patch *p = s->patch;
    double winding = cross2(p->from_face.x, p->from_face.y) < 0 ? -1 : 1;
    for (int k = 0; k < p->corner_count; k++) {
        dvec2 from = widen2(p->corner[k]), side = sub2(widen2(p->corner[(k + 1) % p->corner_count]), from);
        dvec2 inward = scale2((dvec2){-side.y, side.x}, winding);
        polygon_clip(&common, inward, dot2(inward, from) + 0.01 * length2(side));
    }
    return common.count > 2;
}

static int by_number(const void *a, const void *b)
{
    const neighbour *p = a, *q = b;
    if (p->instance != q->instance) return p->instance < q->instance ? -1 : 1;
    return (p->patch > q->patch) - (p->patch < q->patch);
}

/* Whether a face is detail to some light, and so may be lit without polygons. */
static bool is_fine(const builder *v, uint32_t instance, uint32_t number)
{
    const beam_scene *w = v->adjacency->patches->geometry;
    uint32_t cluster = v->cluster_of[w->scene->instances.items[instance].mesh][number];
    return cluster && cluster_is_detail(w, (placed_cluster){instance, cluster - 1}, INFINITY);
}

static bool fill_site(const builder *v, uint32_t instance, const patch *p, site *out, placed_faces *found)
{
    const scene_patches *r = v->adjacency->patches;
    subject s = {p, patch_surface(r, instance, p), .site = out};
    const field *position = &s.surface.position;
    s.to_texels =
        affine2_inverse(&(affine2){{0, 0}, {position->x.x, position->x.y}, {position->y.x, position->y.y}});

    /* A small patch looks only a little way, or a fine mesh would cost its faces times the apron's area. */
    double across = 0;
    for (int k = 1; k < p->corner_count; k++) {
        dvec2 side = sub2(widen2(p->corner[k]), widen2(p->corner[0]));
        across = maxd(across, length2(side));
    }
    *out = (site){s.surface.origin, s.surface.axis[2],
                  (float)fabs(polygon_doubled_area(p->corner, p->corner + p->corner_count) / 2),
                  .is_tiny = across < TINY};
    if (is_fine(v, instance, p->face)) {
        out->is_tiny = true;
        return true;
    }
    region around = surroundings(&s, out->is_tiny ? 0.01 : mind(v->reach, 2 * across));
    if (!faces_in_region(r->geometry, &around, found)) return false;

    for (placed_face *f = found->items; f < found->items + found->count; f++) {
        int in_plane = 0;
        for (int k = 0; k < f->corner_count; k++) {
            f->corner[k] = in_axes(s.surface.axis, f->corner[k]);
            in_plane += fabs(f->corner[k].z) < IN_PLANE;
        }
        double up = unit(area_normal(f->corner[0], f->corner[1], f->corner[f->corner_count - 1])).z;
        if (r->geometry->scene->instances.items[f->instance].mirrored) up = -up;
        bool goes_on = up > SLIGHT && (in_plane == f->corner_count || (in_plane >= 2 && !overlaps(&s, f)));
        bool ok = goes_on ? out->is_tiny || is_fine(v, f->instance, f->face) ||
                                add_neighbours(r, &s, f, f->instance == instance)
                          : !f->blocks || add_walls(&s, f);
        if (!ok) return false;
    }
    if (out->neighbours.count)
        qsort(out->neighbours.items, out->neighbours.count, sizeof(neighbour), by_number);
    return true;
}

#define TASK_SITES 256

static status fill_sites(void *context, size_t index, int worker, error *err)
{
    const builder *v = context;
    const adjacency *t = v->adjacency;
    size_t count = t->patches->geometry->scene->instances.count, total = t->first_site[count];
    for (size_t i = index * TASK_SITES; i < total && i < (index + 1) * TASK_SITES; i++) {
        uint32_t instance = owner_of(t->first_site, count, i);
        const patch *p = &patches_of(t->patches, instance)->patches.items[i - t->first_site[instance]];
        if (!fill_site(v, instance, p, &t->sites[i], &v->found[worker])) return FAIL_MEMORY(err);
    }
    return STATUS_OK;
}

static bool mark_fine_faces(builder *v, const beam_scene *w)
{
    v->cluster_of = allocate(uint32_t *, w->scene->meshes.count);
    for (size_t i = 0; v->cluster_of && i < w->scene->meshes.count; i++) {
        const detail_clusters *set = &w->meshes[i].clusters;
        if (!(v->cluster_of[i] = allocate(uint32_t, w->meshes[i].faces.faces.count))) return false;
        for (uint32_t n = 0; n < set->clusters.count; n++) {
            const detail_cluster *p = &set->clusters.items[n];
            for (uint32_t k = 0; k < p->face_count; k++)
                v->cluster_of[i][set->faces.items[p->first_face + k]] = n + 1;
        }
    }
    return v->cluster_of != NULL;
}

status adjacency_build(const scene_patches *r, int reach, pool *threads, adjacency *out, error *err)
{
    size_t count = r->geometry->scene->instances.count;
    *out = (adjacency){r, allocate(size_t, count + 1), NULL};
    if (!out->first_site) return FAIL_MEMORY(err);
    for (uint32_t i = 0; i < count; i++)
        out->first_site[i + 1] = out->first_site[i] + patches_of(r, i)->patches.count;
    out->sites = allocate(site, out->first_site[count]);

    builder v = {out, reach, NULL, allocate(placed_faces, threads->threads)};
    size_t tasks = (out->first_site[count] + TASK_SITES - 1) / TASK_SITES;
    bool ok = out->sites && v.found && mark_fine_faces(&v, r->geometry);
    status st = ok ? pool_for(threads, tasks, fill_sites, &v, err) : FAIL_MEMORY(err);
    for (int i = 0; v.found && i < threads->threads; i++) array_free(&v.found[i]);
    for (size_t i = 0; v.cluster_of && i < r->geometry->scene->meshes.count; i++) free(v.cluster_of[i]);
    free(v.cluster_of);
    free(v.found);
    return st;
}

void adjacency_free(adjacency *t)
{
    for (size_t i = 0; t->sites && i < t->first_site[t->patches->geometry->scene->instances.count]; i++) {
        array_free(&t->sites[i].neighbours);
        array_free(&t->sites[i].walls);
    }
    free(t->sites);
    free(t->first_site);
    *t = (adjacency){0};
}
