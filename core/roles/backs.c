#include "core/roles/backs.h"

#include "core/roles/components.h"
#include "core/roles/exposure.h"
#include "core/scene/material.h"
#include "core/scene/parts.h"

/* A surface is sampled at this many points, and this many more for each metre along its side. */
#define LEAST_SAMPLES 2
#define SAMPLES_ALONG 6
#define MOST_SAMPLES 400
#define WALL_AREA 3 /* square metres: a larger one is sampled on every instance, however many there are */

#define SEEN_SHARE 0.02 /* of those: fewer have only looked through a chink */
#define LONE_AREA 2     /* square metres: a smaller sheet in the open is no outside of anything */
#define OUTER_SCALE 0.3 /* of its front's texels, along a side */
#define TURNED 0.5      /* a cosine between a normal and its face's: no smoothing bends one further */
#define SURFACES_PER_TASK 64

typedef struct {
    uint32_t mesh;
    size_t first; /* in the list of triangles */
    uint32_t count;
    bool is_seen;
    back_kind kind;
} mesh_surface;

typedef struct {
    exposure_view view;
    uint32_t *first_use,
        *uses;         /* each mesh's instances; the first has one entry more than there are meshes */
    double *weights;   /* for each use: its scale squared, and that of the mesh's uses before it */
    uint32_t *largest; /* for each mesh: one of its instances */
    uint32_t **roots;  /* for each mesh that has a double-sided material: its mesh_surfaces */
    ARRAY(mesh_surface) surfaces;
    ARRAY(uint32_t) triangles;
} back_search;

/* Listing surfaces --------------------------------------------------------------------------------------- */

static bool list_uses(back_search *b)
{
    const scene *s = b->view.scene;
    b->first_use = allocate(uint32_t, s->meshes.count + 2), b->uses = allocate(uint32_t, s->instances.count);
    if (!b->first_use || !b->uses) return false;
    for (size_t i = 0; i < s->instances.count; i++) b->first_use[s->instances.items[i].mesh + 2]++;
    for (size_t m = 0; m < s->meshes.count; m++) b->first_use[m + 2] += b->first_use[m + 1];
    for (uint32_t i = 0; i < s->instances.count; i++)
        b->uses[b->first_use[s->instances.items[i].mesh + 1]++] = i;
    return true;
}

static double weight_of(const scene *s, uint32_t instance)
{
    double stretch = affine_stretch(&s->instances.items[instance].world);
    return stretch * stretch;
}

static bool weigh_uses(back_search *b)
{
    const scene *s = b->view.scene;
    b->weights = allocate(double, s->instances.count), b->largest = allocate(uint32_t, s->meshes.count);
    if (!b->weights || !b->largest) return false;
    for (size_t m = 0; m < s->meshes.count; m++) {
        double sum = 0, most = -1;
        for (uint32_t i = b->first_use[m]; i < b->first_use[m + 1]; i++) {
            double weight = weight_of(s, b->uses[i]);
            b->weights[i] = sum += weight;
            if (weight > most) most = weight, b->largest[m] = b->uses[i];
        }
    }
    return true;
}

/* By area, for a number from 0 to 1. */
static uint32_t pick_instance(const back_search *b, uint32_t mesh, double number)
{
    uint32_t low = b->first_use[mesh], high = b->first_use[mesh + 1] - 1;
    for (double wanted = number * b->weights[high]; low < high;) {
        uint32_t middle = low + (high - low) / 2;
        if (b->weights[middle] < wanted)
            low = middle + 1;
        else
            high = middle;
    }
    return b->uses[low];
}

static status find_surfaces(void *context, size_t index, int worker, error *err)
{
    (void)worker;
    const back_search *b = context;
    const scene_mesh *mesh = &b->view.scene->meshes.items[index];
    if (!mesh_is_double_sided(b->view.scene, mesh)) return STATUS_OK;
    return (b->roots[index] = mesh_surfaces(mesh)) ? STATUS_OK : FAIL_MEMORY(err);
}

static bool is_double_sided(const scene *s, const scene_mesh *mesh, uint32_t triangle)
{
    return material_of(s, scene_primitive_of(mesh, triangle))->double_sided;
}

/* A counting sort, which turns each root into its surface's place in the list. */
static bool list_surfaces(back_search *b, uint32_t number)
{
    const scene *s = b->view.scene;
    const scene_mesh *mesh = &s->meshes.items[number];
    uint32_t *roots = b->roots[number];
    size_t first = b->surfaces.count;
    if (!array_reserve(&b->triangles, mesh->triangle_count)) return false;
    for (uint32_t t = 0; t < mesh->triangle_count; t++) {
        if (!is_double_sided(s, mesh, t)) continue;
        bool is_root = roots[t] == t;
        roots[t] = is_root ? (uint32_t)(b->surfaces.count - first) : roots[roots[t]];
        if (is_root && !array_push(&b->surfaces, (mesh_surface){.mesh = number})) return false;
        b->surfaces.items[first + roots[t]].count++;
    }
    for (mesh_surface *f = b->surfaces.items + first; f < b->surfaces.items + b->surfaces.count; f++)
        f->first = b->triangles.count, b->triangles.count += f->count, f->count = 0;
    for (uint32_t t = 0; t < mesh->triangle_count; t++) {
        if (!is_double_sided(s, mesh, t)) continue;
        mesh_surface *f = &b->surfaces.items[first + roots[t]];
        b->triangles.items[f->first + f->count++] = t;
    }
    return true;
}

/* Judging them ------------------------------------------------------------------------------------------- */

static bool has_turned_normals(const scene_mesh *mesh, const uint32_t *triangles, uint32_t count)
{
    double balance = 0;
    for (const uint32_t *t = triangles; t < triangles + count; t++) {
        const uint32_t *v = mesh->triangles[*t].vertex;
        const vec3 *p = mesh->positions, *n = mesh->normals;
        dvec3 face = area_normal(widen(p[v[0]]), widen(p[v[1]]), widen(p[v[2]]));
        dvec3 normal = widen(addf(addf(n[v[0]], n[v[1]]), n[v[2]]));
        balance += dot(normal, face) < TURNED * length(normal) * length(face) ? length(face) : -length(face);
    }
    return balance > 0;
}

/* Samples are spread by area, over the surface and over the mesh's instances. It is enough that the back of
 * one can be seen. */
static void judge_surface(const back_search *b, mesh_surface *f)
{
    const scene *s = b->view.scene;
    const scene_mesh *mesh = &s->meshes.items[f->mesh];
    const uint32_t *triangles = b->triangles.items + f->first;
    double weight = weight_of(s, b->largest[f->mesh]); /* and the others count as parts of the largest */
    double copies = weight > 0 ? b->weights[b->first_use[f->mesh + 1] - 1] / weight : 1;
    affine turn = affine_for_normals(&s->instances.items[b->largest[f->mesh]].world);
    double area = 0, passed = 0;
    for (uint32_t i = 0; i < f->count; i++) area += scene_triangle_area(mesh, triangles[i], &turn);

    int samples = (int)maxd(mind(LEAST_SAMPLES + SAMPLES_ALONG * sqrt(area * copies), MOST_SAMPLES),
                            area > WALL_AREA ? LEAST_SAMPLES * copies : 0);
    int taken = 0, seen = 0, inner = 0, needed = (int)ceil(SEEN_SHARE * samples / copies);
    bool may_be_outer = !scene_primitive_of(mesh, triangles[0])->see_through, is_alone = true;
    sequence numbers = sequence_from(triangles[0]);
    for (uint32_t i = 0; i < f->count; i++)
        for (passed += scene_triangle_area(mesh, triangles[i], &turn);
             passed > area * (taken + 0.5) / samples && (may_be_outer ? inner : seen) < needed; taken++) {
            uint32_t instance = pick_instance(b, f->mesh, (taken + 0.5) / samples);
            exposure e = exposure_at(&b->view, instance, triangles[i], &numbers);
            seen += e.is_seen, inner += e.is_seen && !e.is_outer, is_alone &= e.is_alone;
        }
    f->is_seen = seen >= needed;
    bool is_outer = may_be_outer && inner < needed && !(is_alone && area < LONE_AREA);
    f->kind = has_turned_normals(mesh, triangles, f->count) ? BACK_SHARED
              : is_outer                                    ? BACK_OUTER
                                                            : BACK_PLAIN;
}

static status judge_surfaces(void *context, size_t task, int worker, error *err)
{
    (void)worker, (void)err;
    const back_search *b = context;
    for (size_t i = task * SURFACES_PER_TASK; i < b->surfaces.count && i < (task + 1) * SURFACES_PER_TASK;
         i++)
        judge_surface(b, &b->surfaces.items[i]);
    return STATUS_OK;
}

/* Adding copies ------------------------------------------------------------------------------------------ */

static void reverse(scene_mesh *mesh, back_kind kind)
{
    for (scene_triangle *t = mesh->triangles; t < mesh->triangles + mesh->triangle_count; t++)
        *t = (scene_triangle){{t->vertex[0], t->vertex[2], t->vertex[1]}};
    for (uint32_t v = 0; kind != BACK_SHARED && v < mesh->vertex_count; v++)
        mesh->normals[v] = narrow(scale(widen(mesh->normals[v]), -1));
    free(mesh->given_uv);
    mesh->given_uv = NULL, mesh->is_back = true;
}

/* `links` has the kind of each triangle that is seen, and gets its number in the copy. */
static bool add_copy(const back_search *b, scene *s, uint32_t number, back_kind kind, uint32_t *links,
                     back_set *out)
{
    uint32_t total = s->meshes.items[number].triangle_count, *chosen = allocate(uint32_t, total), count = 0;
    for (uint32_t t = 0; chosen && t < total; t++)
        if (links[t] == ray_back_link(kind, 0)) links[t] = ray_back_link(kind, count), chosen[count++] = t;
    bool ok = chosen && (count == 0 || array_push(&s->meshes, (scene_mesh){0}));
    scene_mesh *copy = &s->meshes.items[s->meshes.count - 1];
    ok = ok && (count == 0 || mesh_subset(&s->meshes.items[number], chosen, count, copy));
    free(chosen);
    if (!ok || count == 0) return ok;
    reverse(copy, kind);

    for (const uint32_t *i = b->uses + b->first_use[number]; i < b->uses + b->first_use[number + 1]; i++) {
        scene_instance back = s->instances.items[*i];
        back.mesh = (uint32_t)s->meshes.count - 1, back.casts_no_shadow = true, back.overhangs = NULL;
        if (kind == BACK_OUTER) back.texel_scale *= OUTER_SCALE;
        out->of[*i].links = links, out->of[*i].instances[kind] = (uint32_t)s->instances.count;
        if (!array_push(&s->instances, back)) return false;
    }
    return true;
}

static bool add_copies(const back_search *b, scene *s, back_set *out)
{
    const mesh_surface *f = b->surfaces.items;
    for (size_t left = b->surfaces.count; left > 0;) {
        uint32_t number = f->mesh, *links = NULL;
        for (; left > 0 && f->mesh == number; f++, left--) {
            if (!f->is_seen) continue;
            if (!links && !(array_reserve(&out->triangles, 1) &&
                            (links = out->triangles.items[out->triangles.count++] =
                                 allocate(uint32_t, s->meshes.items[number].triangle_count))))
                return false;
            for (uint32_t i = 0; i < f->count; i++)
                links[b->triangles.items[f->first + i]] = ray_back_link(f->kind, 0);
        }
        for (back_kind kind = 0; links && kind < RAY_BACK_KINDS; kind++)
            if (!add_copy(b, s, number, kind, links, out)) return false;
    }
    return true;
}

static status search(back_search *b, point_tree *emitters, pool *threads, error *err)
{
    const scene *s = b->view.scene;
    TRY(pool_for(threads, s->meshes.count, find_surfaces, b, err));
    for (uint32_t m = 0; m < s->meshes.count; m++)
        if (b->roots[m] && !list_surfaces(b, m)) return FAIL_MEMORY(err);
    if (b->surfaces.count > 0 && !emitter_points_build(s, emitters)) return FAIL_MEMORY(err);
    return pool_for(threads, (b->surfaces.count + SURFACES_PER_TASK - 1) / SURFACES_PER_TASK, judge_surfaces,
                    b, err);
}

status backs_add(scene *s, ray_tree *rays, const point_tree *lamps, pool *threads, back_set *out, error *err)
{
    size_t mesh_count = s->meshes.count;
    point_tree emitters = {0};
    back_search b = {{s, rays, lamps, &emitters}, .roots = allocate(uint32_t *, mesh_count)};
    *out = (back_set){allocate(ray_backs, s->instances.count), .count = s->instances.count};
    status st = b.roots && out->of && list_uses(&b) && weigh_uses(&b) ? search(&b, &emitters, threads, err)
                                                                      : FAIL_MEMORY(err);
    if (st == STATUS_OK && !add_copies(&b, s, out)) st = FAIL_MEMORY(err);
    if (st == STATUS_OK && out->triangles.count > 0) ray_tree_link_backs(rays, out->of);

    for (size_t i = 0; b.roots && i < mesh_count; i++) free(b.roots[i]);
    free(b.roots);
    free(b.first_use);
    free(b.uses);
    free(b.weights);
    free(b.largest);
    array_free(&b.surfaces);
    array_free(&b.triangles);
    point_tree_free(&emitters);
    return st;
}

void back_set_free(back_set *b)
{
    for (size_t i = 0; i < b->triangles.count; i++) free(b->triangles.items[i]);
    array_free(&b->triangles);
    free(b->of);
    *b = (back_set){0};
}
