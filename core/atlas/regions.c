/* Kruskal's method with constraints: triangles are joined across their longest common edges first, unless
 * that would put two in one region that a wall must keep apart. So the seams that remain are on short edges.
 */
#include "core/atlas/regions.h"

#include "core/base/forest.h"
#include "core/base/scramble.h"

#include <stdlib.h>

/* Steps to a texel. An edge whose two copies fall on different steps is paired by the slower search. */
#define STEPS 4096

typedef struct {
    double length;
    uint32_t triangle[2];
} common_edge;

typedef struct {
    uint32_t other; /* a triangle that the region must not get */
    uint32_t next;  /* 1 + the next in its list, or 0 */
} conflict;

typedef struct {
    uint32_t first, last, count; /* as `next` */
} conflict_list;

typedef struct {
    cut_triangle *triangles;
    uint32_t count;
    int coarsest_mip;
    box_tree tree;
    ARRAY(common_edge) edges;
    ARRAY(conflict) conflicts;
    conflict_list *lists; /* for each root */
    uint32_t *parent;
    uint8_t *paired; /* for each triangle, a bit for each edge whose copy is known */
} region_finder;

/* An edge's number is three times its triangle's, plus that of the corner that it starts at. */
static cut_line edge_line(const region_finder *f, uint32_t edge)
{
    const cut_triangle *t = &f->triangles[edge / 3];
    return (cut_line){edge / 3, t->walls >> edge % 3 & 1, t->part.uv[edge % 3], t->part.uv[(edge + 1) % 3],
                      0};
}

/* Common edges ------------------------------------------------------------------------------------------- */

static bool add_common_edge(region_finder *f, const cut_line *a, const cut_line *b, double length)
{
    bool is_one_zone = zones_are_one(f->triangles[a->triangle].zone, f->triangles[b->triangle].zone);

    return a->is_wall || b->is_wall || !is_one_zone ||
           array_push(&f->edges, (common_edge){length, {a->triangle, b->triangle}});
}

static uint64_t corner_key(dvec2 p)
{
    return scramble(scramble((uint64_t)(int64_t)(p.x * STEPS + 0.5)) +
                    (uint64_t)(int64_t)(p.y * STEPS + 0.5));
}

/* Of one edge, on another that runs the other way along the same line. */
static double overlap_of(const cut_line *a, const cut_line *b)
{
    double size = length2(sub2(a->to, a->from));
    dvec2 along = scale2(sub2(a->to, a->from), 1 / size);
    double start = maxd(dot2(sub2(b->to, a->from), along), 0),
           end = mind(dot2(sub2(b->from, a->from), along), size);
    bool is_on_it = end > start &&
                    cut_line_distance(b, add2(a->from, scale2(along, start))) < 4 * CUT_TOLERANCE &&
                    cut_line_distance(b, add2(a->from, scale2(along, end))) < 4 * CUT_TOLERANCE;
    return is_on_it ? end - start : 0;
}

static bool pair_equal_edges(region_finder *f)
{
    size_t size = 8;
    while (size < 4 * (size_t)f->count) size *= 2;
    struct {
        uint64_t key; /* 0 in an empty slot */
        uint32_t edge;
    } *table = calloc(size, sizeof *table);
    bool ok = table != NULL;
    for (uint32_t edge = 0; ok && edge < 3 * f->count; edge++) {
        cut_line l = edge_line(f, edge);
        uint64_t key = (corner_key(l.from) + corner_key(l.to)) | 1;
        size_t at = (key >> 1) & (size - 1);
        while (table[at].key && table[at].key != key) at = (at + 1) & (size - 1);
        if (!table[at].key) {
            table[at].key = key, table[at].edge = edge;
            continue;
        }
        cut_line other = edge_line(f, table[at].edge);
        f->paired[l.triangle] |= 1 << edge % 3, f->paired[other.triangle] |= 1 << table[at].edge % 3;
        ok = add_common_edge(f, &other, &l, length2(sub2(l.to, l.from)));
    }
    free(table);
    return ok;
}

static bool is_paired(const region_finder *f, uint32_t edge) { return f->paired[edge / 3] >> edge % 3 & 1; }

/* As at a T-junction. */
static bool pair_overlapping_edges(region_finder *f)
{
    for (uint32_t edge = 0; edge < 3 * f->count; edge++) {
        cut_line l = edge_line(f, edge);
        if (is_paired(f, edge) || l.is_wall) continue;
        box2 near = cut_line_bounds(&l, 4 * CUT_TOLERANCE);
        for (size_t i = l.triangle + 1; (i = box_tree_next(&f->tree, near, i, f->count)) < f->count; i++)
            for (uint32_t other = 3 * (uint32_t)i; other < 3 * i + 3; other++) {
                cut_line beside = edge_line(f, other);
                double overlap = is_paired(f, other) ? 0 : overlap_of(&l, &beside);
                if (overlap > 8 * CUT_TOLERANCE && !add_common_edge(f, &l, &beside, overlap)) return false;
            }
    }
    return true;
}

/* Conflicts ---------------------------------------------------------------------------------------------- */

static conflict_list concatenate(region_finder *f, conflict_list a, conflict_list b)
{
    if (!a.count || !b.count) return a.count ? a : b;
    f->conflicts.items[a.last - 1].next = b.first;
    return (conflict_list){a.first, b.last, a.count + b.count};
}

static bool add_conflict(region_finder *f, uint32_t own, uint32_t other)
{
    if (f->conflicts.count >= UINT32_MAX || !array_push(&f->conflicts, (conflict){other, 0})) return false;
    uint32_t added = (uint32_t)f->conflicts.count;
    f->lists[own] = concatenate(f, f->lists[own], (conflict_list){added, added, 1});
    return true;
}

static bool find_conflicts(region_finder *f)
{
    for (uint32_t edge = 0; edge < 3 * f->count; edge++) {
        cut_line l = edge_line(f, edge);
        if (!l.is_wall) continue;
        strip behind = strip_behind(l.from, l.to, f->coarsest_mip);
        for (size_t i = 0; (i = box_tree_next(&f->tree, behind.bounds, i, f->count)) < f->count; i++)
            if (i != l.triangle && strip_meets(&behind, f->triangles[i].part.uv) &&
                !(add_conflict(f, l.triangle, (uint32_t)i) && add_conflict(f, (uint32_t)i, l.triangle)))
                return false;
    }
    return true;
}

static bool are_in_conflict(region_finder *f, uint32_t a, uint32_t b)
{
    uint32_t shorter = f->lists[a].count < f->lists[b].count ? a : b, longer = a + b - shorter;
    for (uint32_t i = f->lists[shorter].first; i; i = f->conflicts.items[i - 1].next)
        if (forest_root(f->parent, f->conflicts.items[i - 1].other) == longer) return true;
    return false;
}

/* Joining ------------------------------------------------------------------------------------------------ */

static int longest_first(const void *left, const void *right)
{
    const common_edge *a = left, *b = right;
    if (a->length != b->length) return a->length > b->length ? -1 : 1;
    int k = a->triangle[0] == b->triangle[0];
    return (a->triangle[k] > b->triangle[k]) - (a->triangle[k] < b->triangle[k]);
}

static void join_all(region_finder *f)
{
    if (f->edges.count) qsort(f->edges.items, f->edges.count, sizeof(common_edge), longest_first);
    for (uint32_t i = 0; i < f->count; i++) f->parent[i] = i;
    for (size_t i = 0; i < f->edges.count; i++) {
        const uint32_t *pair = f->edges.items[i].triangle;
        uint32_t a = forest_root(f->parent, pair[0]), b = forest_root(f->parent, pair[1]);
        if (a == b || are_in_conflict(f, a, b)) continue;
        forest_join(f->parent, a, b);
        f->lists[a < b ? a : b] = concatenate(f, f->lists[a], f->lists[b]);
    }
    for (uint32_t i = 0; i < f->count; i++) f->triangles[i].region = forest_root(f->parent, i);
}

bool regions_find(cut_triangle *triangles, size_t count, int coarsest_mip)
{
    region_finder f = {triangles,
                       (uint32_t)count,
                       coarsest_mip,
                       .lists = allocate(conflict_list, count),
                       .parent = allocate(uint32_t, count),
                       .paired = allocate(uint8_t, count)};
    bool ok = count < UINT32_MAX / 3 && f.lists && f.parent && f.paired;
    for (size_t i = 0; ok && i < count; i++) ok = box_tree_add(&f.tree, box2_around(triangles[i].part.uv));
    ok = ok && pair_equal_edges(&f) && pair_overlapping_edges(&f) && find_conflicts(&f);
    if (ok) join_all(&f);
    box_tree_free(&f.tree);
    array_free(&f.edges);
    array_free(&f.conflicts);
    free(f.lists);
    free(f.parent);
    free(f.paired);
    return ok;
}
