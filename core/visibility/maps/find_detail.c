/* Files merge meshes by material, so a mesh says little. What counts is a part: faces that are joined by
 * their corners. A part whose faces are small on the whole is detail, all of it, so that a prop's shadow is
 * cast in one way only. Of any other part, runs of small faces are detail. Parts too small to be worth a
 * cluster each, such as leaves, are pooled where they crowd together. */
#include "core/visibility/maps/find_detail.h"

#include "core/atlas/digits.h"
#include "core/visibility/maps/renumber.h"

/* Areas, in texels. A face costs a beam about as much as this many texels cost a shadow map, with the rays
 * that confirm it. */
#define FINE_MEAN 6    /* a part whose mean face is smaller is detail, */
#define LARGE_FACE 100 /* but for its faces that are larger than this */
#define SMALL_FACE 2   /* in other parts, faces smaller than this are */

#define LEAST_FACES 48  /* fewer do not shatter a beam enough to be worth a shadow map */
#define MOST_FACES 8192 /* in one cluster; and its longest side in texels, so that beams can cull it: */
#define PART_SIDE 160
#define POOL_SIDE 48

/* A lamp sees faces as large from within this many times their size. From within NEAR_LAMP texels, light
 * varies too much across a texel for shading points. */
#define SEEN_LARGE 10
#define NEAR_LAMP 6

/* An object: this many triangles, whose mean area and whose longest side are less than these, in metres. */
#define OBJECT_TRIANGLES 100
#define OBJECT_MEAN_AREA 0.01
#define OBJECT_SIDE 4

static int longest_axis(const box *b)
{
    float x = b->high[0] - b->low[0], y = b->high[1] - b->low[1], z = b->high[2] - b->low[2];
    return x >= y && x >= z ? 0 : y >= z ? 1 : 2;
}

static double longest_side(const box *b) { return b->high[longest_axis(b)] - b->low[longest_axis(b)]; }

bool instance_is_detail(const scene *s, uint32_t instance)
{
    const scene_instance *placed = &s->instances.items[instance];
    if (placed->detail != CHOICE_AUTO) return placed->detail == CHOICE_YES;
    const scene_mesh *mesh = &s->meshes.items[placed->mesh];
    double area = 0;
    box bounds = BOX_EMPTY;
    for (const scene_triangle *t = mesh->triangles; t < mesh->triangles + mesh->triangle_count; t++) {
        dvec3 corner[3];
        for (int k = 0; k < 3; k++) {
            corner[k] = affine_vector(&placed->world, widen(mesh->positions[t->vertex[k]]));
            box_include_point(&bounds, mesh->positions[t->vertex[k]]);
        }
        area += length(area_normal(corner[0], corner[1], corner[2])) / 2;
    }
    return mesh->triangle_count >= OBJECT_TRIANGLES && area < OBJECT_MEAN_AREA * mesh->triangle_count &&
           longest_side(&bounds) * affine_stretch(&placed->world) < OBJECT_SIDE;
}

/* What a mesh's instances ask of it. */
typedef struct {
    double stretch; /* the most that any enlarges it */
    double texel;   /* the smallest that any has, in mesh space */
    bool requested; /* one has bake_detail on */
} demand;

typedef enum { FACE_PLAIN, FACE_CHOSEN, FACE_TAKEN } face_state;

typedef struct {
    float area; /* in texels */
    face_state state;
    uint32_t parent; /* towards the root of its part. These two are a root's: */
    uint32_t part_faces;
    float part_area;
    uint32_t next; /* the part's faces, from its root; 0 ends them, since a root is its part's first face */
} face_info;

typedef struct {
    const face_set *set;
    demand demand;
    face_info *infos;
    unsigned *point_of; /* for each corner */
    uint32_t *toucher;  /* for each point: one more than the last face that had it */
    detail_clusters *out;
} detail_finder;

/* The library counts in triangles, so the corners are padded to a multiple of three. */
static bool number_points(detail_finder *d)
{
    size_t count = d->set->corners.count, padded = (count + 2) / 3 * 3;
    vec3 *points = allocate(vec3, padded);
    if (!points) return false;
    for (size_t i = 0; i < count; i++) points[i] = without_minus_zero(d->set->corners.items[i]);
    bool ok = renumber_equal_points(&points->x, (uint32_t)padded, d->point_of, &(uint32_t){0});
    free(points);
    return ok;
}

/* Chooses the faces that are see-through, or those that are not. False if there are none. */
static bool measure(detail_finder *d, bool see_through)
{
    bool any = false;
    for (size_t i = 0; i < d->set->faces.count; i++) {
        const face *f = &d->set->faces.items[i];
        d->infos[i] = (face_info){.state = FACE_TAKEN};
        if (f->see_through != see_through) continue;
        const vec3 *corner = d->set->corners.items + f->first_corner;
        dvec3 sum = {0, 0, 0};
        for (int k = 2; k < f->corner_count; k++)
            sum = add(sum, area_normal(widen(corner[0]), widen(corner[k - 1]), widen(corner[k])));
        d->infos[i] = (face_info){.area = (float)(length(sum) / (2 * d->demand.texel * d->demand.texel)),
                                  .state = FACE_CHOSEN};
        any = true;
    }
    return any;
}

static uint32_t root_of(face_info *infos, uint32_t i)
{
    while (infos[i].parent != i) i = infos[i].parent = infos[infos[i].parent].parent;
    return i;
}

/* Joins the chosen faces into parts. */
static void find_parts(detail_finder *d)
{
    face_info *m = d->infos;
    uint32_t count = (uint32_t)d->set->faces.count;
    for (size_t i = 0; i < d->set->corners.count; i++) d->toucher[i] = 0;
    for (uint32_t i = 0; i < count; i++) {
        m[i] = (face_info){.area = m[i].area, .state = m[i].state, .parent = i};
        const face *f = &d->set->faces.items[i];
        for (uint32_t k = 0; m[i].state == FACE_CHOSEN && k < f->corner_count; k++) {
            uint32_t *toucher = &d->toucher[d->point_of[f->first_corner + k]];
            uint32_t mine = root_of(m, i), other = *toucher ? root_of(m, *toucher - 1) : mine;
            m[mine].parent = m[other].parent = mine < other ? mine : other;
            *toucher = i + 1;
        }
    }
    for (uint32_t i = count; i-- > 0;) {
        face_info *root = &m[root_of(m, i)];
        root->part_faces++, root->part_area += m[i].area;
        if (root != &m[i]) m[i].next = root->next, root->next = i;
    }
}

static void choose_fine(detail_finder *d)
{
    for (uint32_t i = 0; i < d->set->faces.count; i++) {
        face_info *m = &d->infos[i];
        const face_info *root = &d->infos[root_of(d->infos, i)];
        bool part_is_fine = root->part_area < FINE_MEAN * (float)root->part_faces;
        if (m->state == FACE_CHOSEN && !(m->area < (part_is_fine ? LARGE_FACE : SMALL_FACE)))
            m->state = FACE_PLAIN;
    }
}

/* How a run of faces becomes clusters. */
typedef struct {
    double side; /* in texels */
    uint32_t least_faces;
    bool on_request;
} cluster_rule;

static box bounds_of(const detail_finder *d, const uint32_t *faces, uint32_t count)
{
    box b = BOX_EMPTY;
    for (uint32_t i = 0; i < count; i++) {
        const face *f = &d->set->faces.items[faces[i]];
        for (uint32_t k = 0; k < f->corner_count; k++)
            box_include_point(&b, d->set->corners.items[f->first_corner + k]);
    }
    return b;
}

/* Moves the faces that start below the middle of the box's longest side to the front, and counts them. */
static uint32_t halve(const detail_finder *d, uint32_t *faces, uint32_t count, const box *b)
{
    int axis = longest_axis(b);
    float middle = (b->low[axis] + b->high[axis]) / 2;
    uint32_t lower = 0;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t number = faces[i];
        box own = bounds_of(d, &number, 1);
        if (own.low[axis] + own.high[axis] < 2 * middle) faces[i] = faces[lower], faces[lower++] = number;
    }
    return lower;
}

static bool add_cluster(detail_finder *d, const uint32_t *faces, uint32_t count, box bounds, bool on_request)
{
    if (!array_reserve(&d->out->faces, count)) return false;
    detail_cluster p = {(uint32_t)d->out->faces.count, count, bounds, .on_request = on_request,
                        .see_through = d->set->faces.items[*faces].see_through};
    double area = 0, texel = d->demand.texel * d->demand.stretch;
    for (uint32_t i = 0; i < count; i++) {
        d->out->faces.items[d->out->faces.count++] = faces[i];
        d->infos[faces[i]].state = FACE_TAKEN;
        area += d->infos[faces[i]].area;
    }
    p.too_near = (float)(NEAR_LAMP * texel);
    p.face_size = (float)sqrt(area / count);
    p.seen_large = (float)(SEEN_LARGE * texel) * p.face_size;
    return array_push(&d->out->clusters, p);
}

#define MAX_HALVINGS 40 /* only faces that nest ever more finely could need more */

static bool add_clusters(detail_finder *d, uint32_t *faces, uint32_t count, const cluster_rule *r,
                         int halvings)
{
    if (count < r->least_faces) return true;
    box bounds = bounds_of(d, faces, count);
    bool too_large = count > MOST_FACES || longest_side(&bounds) > r->side * d->demand.texel;
    uint32_t lower = too_large && halvings < MAX_HALVINGS ? halve(d, faces, count, &bounds) : 0;
    if (lower == 0 || lower == count) return add_cluster(d, faces, count, bounds, r->on_request);
    return add_clusters(d, faces, lower, r, halvings + 1) &&
           add_clusters(d, faces + lower, count - lower, r, halvings + 1);
}

/* Makes clusters of the chosen faces. `list` has room for all faces. */
static bool gather(detail_finder *d, uint32_t *list, bool on_request)
{
    const cluster_rule part = {PART_SIDE, 1, on_request},
                       pooled = {POOL_SIDE, on_request ? 1 : LEAST_FACES, on_request};
    find_parts(d);
    uint32_t pool_end = 0;
    for (uint32_t root = 0; root < d->set->faces.count; root++) {
        if (d->infos[root].state != FACE_CHOSEN || d->infos[root].parent != root) continue;
        uint32_t count = d->infos[root].part_faces;
        for (uint32_t i = 0, f = root; i < count; i++, f = d->infos[f].next) list[pool_end + i] = f;
        if (count < LEAST_FACES)
            pool_end += count;
        else if (!add_clusters(d, list + pool_end, count, &part, 0))
            return false;
    }
    return add_clusters(d, list, pool_end, &pooled, 0);
}

static bool divide(detail_finder *d, uint32_t *list, bool see_through)
{
    const face_set *set = d->set;
    if (!measure(d, see_through)) return true;
    find_parts(d);
    choose_fine(d);
    if (!gather(d, list, false)) return false;
    if (!d->demand.requested || see_through) return true;
    for (size_t i = 0; i < set->faces.count; i++)
        if (d->infos[i].state == FACE_PLAIN) d->infos[i].state = FACE_CHOSEN;
    return gather(d, list, true);
}

typedef struct {
    beam_scene *geometry;
    demand *demands; /* one for each mesh */
} detail_job;

static status divide_mesh(void *context, size_t index, int worker, error *err)
{
    (void)worker;
    const detail_job *all = context;
    beam_mesh *mesh = &all->geometry->meshes[index];
    size_t faces = mesh->faces.faces.count, corners = mesh->faces.corners.count;
    demand asked = all->demands[index];
    if (!(asked.texel < INFINITY) || faces == 0) return STATUS_OK;

    mesh->clusters.texel = asked.texel;
    detail_finder d = {&mesh->faces,
                       asked,
                       allocate(face_info, faces),
                       allocate(unsigned, corners + 2),
                       allocate(uint32_t, corners),
                       &mesh->clusters};
    uint32_t *list = allocate(uint32_t, faces);
    bool ok = d.infos && d.point_of && d.toucher && list && number_points(&d) && divide(&d, list, false) &&
              divide(&d, list, true);
    free(d.infos);
    free(d.point_of);
    free(d.toucher);
    free(list);
    return ok ? STATUS_OK : FAIL_MEMORY(err);
}

/* Without the noise that turning an instance leaves in it, which would change all the others of its mesh. */
static double steady_stretch(const affine *m)
{
    double stretch = affine_stretch(m);
    return stretch > 1e-30 && stretch < 1e30 ? round_length(stretch) : stretch;
}

status beam_scene_build_with_detail(const scene *s, double texel_size, pool *threads, beam_scene *out,
                                    error *err)
{
    TRY(beam_scene_build_faces(s, threads, out, err));
    detail_job all = {out, allocate(demand, s->meshes.count)};
    if (!all.demands) return FAIL_MEMORY(err);
    for (size_t i = 0; i < s->meshes.count; i++) all.demands[i].texel = INFINITY;
    for (const scene_instance *i = s->instances.items; i < s->instances.items + s->instances.count; i++) {
        if (i->detail == CHOICE_NO) continue;
        demand *d = &all.demands[i->mesh];
        double stretch = steady_stretch(&i->world);
        d->stretch = maxd(d->stretch, stretch);
        d->texel = mind(d->texel, texel_size / (i->texel_scale * stretch));
        d->requested |= i->detail == CHOICE_YES;
    }
    status st = pool_for(threads, s->meshes.count, divide_mesh, &all, err);
    free(all.demands);
    return st == STATUS_OK ? beam_scene_build_bvhs(out, threads, err) : st;
}
