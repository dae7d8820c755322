/* A sheet is a connected part of a primitive. It is a candidate if all of it lies on other surfaces. Since
 * two candidates may each lie on the other, they are then accepted in rounds: each only once it lies wholly
 * on opaque surfaces that are no candidates, or on decals of earlier rounds. */
#include "core/roles/decals.h"

#include "core/base/forest.h"
#include "core/roles/backing.h"
#include "core/roles/components.h"
#include "core/scene/material.h"
#include "core/scene/parts.h"

#define ROUNDS 8

typedef enum { SHEET_SOLID, SHEET_CANDIDATE, SHEET_DECAL } sheet_state;

/* One of an instance's that is or was a candidate. */
typedef struct {
    uint32_t root; /* its first triangle */
    sheet_state state;
    bool is_opposed;
    bool is_accepted; /* in the round under way */
} sheet;

typedef struct {
    uint32_t *samples; /* some triangles, of which each sheet has at least one */
    uint32_t sample_count;
    bool is_near;    /* some instance is */
    uint32_t *roots; /* then each triangle's sheet, */
    uint32_t *next;  /* and the next triangle of that, or 0 after the last */
} mesh_sheets;

typedef struct {
    bool is_near;        /* a sample lies on something */
    ARRAY(sheet) sheets; /* by their roots */
    uint8_t *outer;      /* a decal_side for each triangle; NULL if there are no sheets */
} instance_sheets;

typedef struct {
    const scene *scene;
    backing_search *searches; /* one for each thread */
    mesh_sheets *meshes;
    instance_sheets *instances;
} decal_search;

/* Sheets ------------------------------------------------------------------------------------------------- */

static bool share_a_corner(const scene_mesh *mesh, uint32_t a, uint32_t b)
{
    for (int k = 0; k < 9; k++) {
        vec3 p = mesh->positions[mesh->triangles[a].vertex[k / 3]],
             q = mesh->positions[mesh->triangles[b].vertex[k % 3]];
        if (p.x == q.x && p.y == q.y && p.z == q.z) return true;
    }
    return false;
}

/* Welding is slow and most meshes have no decal, so this joins only what is plainly connected. */
static status choose_samples(void *context, size_t index, int worker, error *err)
{
    (void)worker;
    const decal_search *d = context;
    const scene_mesh *mesh = &d->scene->meshes.items[index];
    mesh_sheets *out = &d->meshes[index];
    uint32_t *parent = out->samples = allocate(uint32_t, mesh->triangle_count),
             *user = allocate(uint32_t, mesh->vertex_count); /* one more than a triangle that has it */
    bool ok = parent && user;
    for (uint32_t i = 0; ok && i < mesh->primitive_count; i++)
        for (uint32_t first = mesh->primitives[i].first_triangle, t = first;
             t < first + mesh->primitives[i].triangle_count; t++) {
            parent[t] = t;
            for (int k = 0; k < 3; k++) {
                uint32_t *last = &user[mesh->triangles[t].vertex[k]];
                if (*last) forest_join(parent, t, *last - 1);
                *last = t + 1;
            }
            if (t > first && parent[t] == t && share_a_corner(mesh, t, t - 1)) forest_join(parent, t, t - 1);
        }
    for (uint32_t t = 0; ok && t < mesh->triangle_count; t++)
        if (parent[t] == t) out->samples[out->sample_count++] = t;
    free(user);
    return ok ? STATUS_OK : FAIL_MEMORY(err);
}

static status try_samples(void *context, size_t index, int worker, error *err)
{
    (void)err;
    const decal_search *d = context;
    const scene_instance *placed = &d->scene->instances.items[index];
    const mesh_sheets *mesh = &d->meshes[placed->mesh];
    if (placed->casts_no_shadow || placed->role.casts_shadow == CHOICE_YES) return STATUS_OK;
    for (uint32_t i = 0; i < mesh->sample_count && !d->instances[index].is_near; i++)
        d->instances[index].is_near =
            backing_outer_side(&d->searches[worker], (uint32_t)index, mesh->samples[i], RAY_SHADOWLESS);
    return STATUS_OK;
}

static status link_sheets(void *context, size_t index, int worker, error *err)
{
    (void)worker;
    const decal_search *d = context;
    const scene_mesh *mesh = &d->scene->meshes.items[index];
    mesh_sheets *out = &d->meshes[index];
    if (!out->is_near) return STATUS_OK;
    out->roots = mesh_components(mesh, true), out->next = allocate(uint32_t, mesh->triangle_count);
    if (!out->roots || !out->next) return FAIL_MEMORY(err);
    for (uint32_t t = mesh->triangle_count; t-- > 0;)
        if (out->roots[t] != t) out->next[t] = out->next[out->roots[t]], out->next[out->roots[t]] = t;
    return STATUS_OK;
}

static const mesh_sheets *sheets_of(const decal_search *d, uint32_t instance)
{
    return &d->meshes[d->scene->instances.items[instance].mesh];
}

static int by_root(const void *left, const void *right)
{
    const sheet *a = left, *b = right;
    return (a->root > b->root) - (a->root < b->root);
}

static sheet_state state_of(const decal_search *d, uint32_t instance, uint32_t triangle)
{
    const instance_sheets *own = &d->instances[instance];
    if (own->sheets.count == 0) return SHEET_SOLID;
    const sheet key = {.root = sheets_of(d, instance)->roots[triangle]},
                *found = bsearch(&key, own->sheets.items, own->sheets.count, sizeof key, by_root);
    return found ? found->state : SHEET_SOLID;
}

/* Judging them ------------------------------------------------------------------------------------------- */

/* The sheet in question. */
typedef struct {
    const decal_search *search;
    uint32_t instance, root;
    bool is_candidate;
} sheet_trial;

static unsigned judge_other(const void *context, uint32_t instance, uint32_t triangle, unsigned kind)
{
    const sheet_trial *t = context;
    if (instance == t->instance && sheets_of(t->search, instance)->roots[triangle] == t->root)
        return BACKING_IS_DECAL;
    if (!t->is_candidate) return BACKING_SUPPORTS | BACKING_IS_DECAL;
    sheet_state state = state_of(t->search, instance, triangle);
    return state == SHEET_DECAL       ? BACKING_SUPPORTS | BACKING_IS_DECAL
           : state == SHEET_CANDIDATE ? BACKING_IS_DECAL
           : kind & RAY_SEE_THROUGH   ? 0
                                      : BACKING_SUPPORTS;
}

/* *out is the worst of its triangles'. The first trial chooses the outer side of each, since a sheet may be
 * made of two layers that face apart. */
static bool try_sheet(const sheet_trial *t, int worker, decal_side likely, backing *out)
{
    backing_search *b = &t->search->searches[worker];
    b->context = t;
    const uint32_t *next = sheets_of(t->search, t->instance)->next;
    uint8_t *outer = t->search->instances[t->instance].outer;
    uint32_t triangle = t->root;
    backing found;
    *out = BACKED_ALIKE;
    do {
        if (!t->is_candidate) outer[triangle] = (uint8_t)likely;
        if (!backing_find(b, t->instance, triangle, outer[triangle], &found)) return false;
        if (!t->is_candidate && found == BACKED_NOT) {
            outer[triangle] = likely == DECAL_FRONT ? DECAL_BACK : DECAL_FRONT;
            if (!backing_find(b, t->instance, triangle, outer[triangle], &found)) return false;
        }
        if (found != BACKED_ALIKE) *out = found;
    } while (found != BACKED_NOT && (triangle = next[triangle]));
    return true;
}

static status find_candidates(void *context, size_t index, int worker, error *err)
{
    const decal_search *d = context;
    const uint32_t instance = (uint32_t)index, count = scene_mesh_of(d->scene, index)->triangle_count;
    instance_sheets *own = &d->instances[index];
    if (!own->is_near) return STATUS_OK;
    if (!(own->outer = allocate(uint8_t, count))) return FAIL_MEMORY(err);
    const mesh_sheets *mesh = sheets_of(d, instance);
    for (uint32_t i = 0; i < mesh->sample_count; i++) {
        uint32_t root = mesh->roots[mesh->samples[i]];
        decal_side likely = own->outer[root] ? DECAL_NONE
                                             : backing_outer_side(&d->searches[worker], instance,
                                                                  mesh->samples[i], RAY_SHADOWLESS);
        backing found = BACKED_NOT;
        if (likely && !try_sheet(&(sheet_trial){d, instance, root, false}, worker, likely, &found))
            return FAIL_MEMORY(err);
        if (found &&
            !array_push(&own->sheets, (sheet){root, SHEET_CANDIDATE, .is_opposed = found == BACKED_OPPOSED}))
            return FAIL_MEMORY(err);
    }
    if (own->sheets.count)
        qsort(own->sheets.items, own->sheets.count, sizeof(sheet), by_root);
    else
        free(own->outer), own->outer = NULL;
    return STATUS_OK;
}

static status try_candidates(void *context, size_t index, int worker, error *err)
{
    const decal_search *d = context;
    for (size_t i = 0; i < d->instances[index].sheets.count; i++) {
        sheet *s = &d->instances[index].sheets.items[i];
        backing found = BACKED_NOT;
        if (s->state == SHEET_CANDIDATE &&
            !try_sheet(&(sheet_trial){d, (uint32_t)index, s->root, true}, worker, DECAL_NONE, &found))
            return FAIL_MEMORY(err);
        s->is_accepted = found != BACKED_NOT;
    }
    return STATUS_OK;
}

/* Ends a round. If none was accepted, the opposed candidates are given up, as tiles are that lie wholly under
 * a carpet. Returns whether another round could accept more. */
static bool end_round(const decal_search *d, bool *any)
{
    size_t accepted = 0, waiting = 0, given_up = 0;
    const instance_sheets *end = d->instances + d->scene->instances.count;
    for (const instance_sheets *own = d->instances; own < end; own++)
        for (size_t i = 0; i < own->sheets.count; i++) {
            sheet *s = &own->sheets.items[i];
            if (s->is_accepted) s->state = SHEET_DECAL, accepted++;
            waiting += s->state == SHEET_CANDIDATE;
        }
    for (const instance_sheets *own = d->instances; accepted == 0 && own < end; own++)
        for (size_t i = 0; i < own->sheets.count; i++) {
            sheet *s = &own->sheets.items[i];
            if (s->state == SHEET_CANDIDATE && s->is_opposed) s->state = SHEET_SOLID, given_up++;
        }
    *any |= accepted > 0;
    return waiting > given_up && accepted + given_up > 0;
}

static status search(decal_search *d, pool *threads, bool *any, error *err)
{
    const scene *s = d->scene;
    TRY(pool_for(threads, s->meshes.count, choose_samples, d, err));
    TRY(pool_for(threads, s->instances.count, try_samples, d, err));
    for (size_t i = 0; i < s->instances.count; i++)
        d->meshes[s->instances.items[i].mesh].is_near |= d->instances[i].is_near;
    TRY(pool_for(threads, s->meshes.count, link_sheets, d, err));
    TRY(pool_for(threads, s->instances.count, find_candidates, d, err));
    int round = 0;
    do TRY(pool_for(threads, s->instances.count, try_candidates, d, err));
    while (end_round(d, any) && ++round < ROUNDS);
    return STATUS_OK;
}

/* Dividing ----------------------------------------------------------------------------------------------- */

/* Divides each group further by one instance's sides, and numbers them in the order of their first triangles.
 */
static bool refine_groups(const uint8_t *outer, uint32_t count, uint32_t **groups)
{
    uint32_t *slots = allocate(uint32_t, (size_t)count * DECAL_SIDES), used = 0; /* one more than a number */
    bool ok = slots && (*groups || (*groups = allocate(uint32_t, count)));
    for (uint32_t t = 0; ok && t < count; t++) {
        uint32_t *slot = &slots[(size_t)(*groups)[t] * DECAL_SIDES + outer[t]];
        if (!*slot) *slot = ++used;
        (*groups)[t] = *slot - 1;
    }
    free(slots);
    return ok;
}

/* The instances of a mesh share its parts, so these are divided wherever any of them needs it. Each group is
 * then named by its first triangle. */
static bool group_triangles(const decal_search *d, triangle_groups *groups)
{
    const scene *s = d->scene;
    for (uint32_t i = 0; i < s->instances.count; i++) {
        uint8_t *outer = d->instances[i].outer;
        uint32_t count = scene_mesh_of(s, i)->triangle_count;
        for (uint32_t t = 0; outer && t < count; t++)
            if (state_of(d, i, t) != SHEET_DECAL) outer[t] = DECAL_NONE;
        if (outer && !refine_groups(outer, count, &groups->items[s->instances.items[i].mesh])) return false;
    }
    for (size_t m = 0; m < s->meshes.count; m++) {
        uint32_t *group = groups->items[m], *first = d->meshes[m].next, used = 0; /* which is done with */
        for (uint32_t t = 0; group && t < s->meshes.items[m].triangle_count; t++) {
            if (group[t] == used) first[used++] = t;
            group[t] = first[group[t]];
        }
    }
    return true;
}

static bool divide(const decal_search *d, scene *s)
{
    triangle_groups groups;
    uint32_t *group_of = NULL, *origin_of = NULL;
    bool ok = triangle_groups_create(s, &groups) && group_triangles(d, &groups) &&
              scene_divide_tracing(s, &groups, &group_of, &origin_of);
    for (size_t i = 0; ok && i < s->instances.count; i++) {
        scene_instance *part = &s->instances.items[i];
        const uint8_t *outer = d->instances[origin_of[i]].outer;
        part->decal = outer ? outer[group_of[part->mesh]] : DECAL_NONE;
        part->casts_no_shadow |= part->decal != DECAL_NONE;
    }
    triangle_groups_free(&groups);
    free(group_of);
    free(origin_of);
    return ok;
}

status decals_infer(scene *s, const ray_tree *rays, pool *threads, bool *any, error *err)
{
    const size_t mesh_count = s->meshes.count, instance_count = s->instances.count;
    decal_search d = {s, allocate(backing_search, threads->threads), allocate(mesh_sheets, mesh_count),
                      allocate(instance_sheets, instance_count)};
    for (int i = 0; d.searches && i < threads->threads; i++)
        d.searches[i] = backing_search_for(s, rays, judge_other);
    *any = false;
    status st = d.searches && d.meshes && d.instances ? search(&d, threads, any, err) : FAIL_MEMORY(err);
    if (st == STATUS_OK && *any && !divide(&d, s)) st = FAIL_MEMORY(err);

    for (int i = 0; d.searches && i < threads->threads; i++) array_free(&d.searches[i].supports);
    for (size_t i = 0; d.meshes && i < mesh_count; i++) {
        free(d.meshes[i].samples);
        free(d.meshes[i].roots);
        free(d.meshes[i].next);
    }
    for (size_t i = 0; d.instances && i < instance_count; i++) {
        array_free(&d.instances[i].sheets);
        free(d.instances[i].outer);
    }
    free(d.searches);
    free(d.meshes);
    free(d.instances);
    return st;
}
