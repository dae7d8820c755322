/* From the largest on, each part takes in its neighbours for as long as it stays convex. */
#include "core/atlas/face_parts.h"

#include "core/base/polygon.h"

#include <stdlib.h>
#include <string.h>

#define SAME_POINT 1e-11 /* in a face's coordinates */

affine2 face_part_map(const face_part *p)
{
    const vec2 *uv = p->piece->uv;
    affine2 to_face = affine2_spanning(p->corner), from_face = affine2_inverse(&to_face),
            to_block = affine2_spanning((dvec2[]){widen2(uv[0]), widen2(uv[1]), widen2(uv[2])});
    return affine2_compose(&to_block, &from_face);
}

bool face_part_follows(const face_part *p, const affine2 *to_block, uint32_t block)
{
    bool follows = p->piece->block == block;
    for (int k = 0; follows && k < 3; k++) {
        dvec2 miss = sub2(affine2_point(to_block, p->corner[k]), widen2(p->piece->uv[k]));
        follows = dot2(miss, miss) < TEXEL_TOLERANCE * TEXEL_TOLERANCE;
    }
    return follows;
}

typedef struct {
    double area;
    size_t part;
} ranked_part;

typedef struct {
    face_part *parts;
    size_t count;
    const box_tree *tree;
    bool *has_grown;
} joiner;

static bool is_same_point(dvec2 a, dvec2 b) { return fabs(a.x - b.x) + fabs(a.y - b.y) < SAME_POINT; }

/* 1 if the outline turns left at a corner, 0 if it goes straight on, and -1 if it turns right. */
static int turn_at(const polygon *p, int k)
{
    dvec2 before = p->corner[(k + p->count - 1) % p->count],
          chord = sub2(p->corner[(k + 1) % p->count], before);
    double bend = cross2(sub2(p->corner[k], before), chord), slack = SAME_POINT * length2(chord);
    return (bend > slack) - (bend < -slack);
}

/* Adds a corner after corner k, unless the outline would then be concave or have too many. */
static bool add_corner(polygon *outline, int k, dvec2 corner)
{
    if (outline->count == POLYGON_CORNERS) return false;
    polygon wider = *outline;
    memcpy(wider.corner + k + 2, outline->corner + k + 1, (size_t)(outline->count - k - 1) * sizeof corner);
    wider.corner[k + 1] = corner, wider.count++;
    int turns = 0;
    for (int i = 0; i < wider.count; i++) {
        if (turn_at(&wider, i) < 0) return false;
        turns += turn_at(&wider, i);
    }
    if (turns < 3 || turns > FACE_CORNERS) return false;
    *outline = wider;
    return true;
}

/* Takes in the part beyond edge k of the outline, if there is one that may join. */
static bool cross_edge(const joiner *j, const face_part *own, polygon *outline, int k)
{
    dvec2 from = outline->corner[k], to = outline->corner[(k + 1) % outline->count],
          middle = scale2(add2(from, to), 0.5);
    box2 near = box2_grown((box2){middle, middle}, SAME_POINT);
    for (size_t i = 0; (i = box_tree_next(j->tree, near, i, j->count)) < j->count; i++) {
        face_part *p = &j->parts[i];
        for (int c = 0; !j->has_grown[i] && c < p->corner_count; c++) {
            if (!is_same_point(p->corner[c], to) || !is_same_point(p->corner[(c + 1) % 3], from)) continue;
            if (p->normals != own->normals || p->piece->chart != own->piece->chart ||
                !face_part_follows(p, &own->to_block, own->piece->block) ||
                !add_corner(outline, k, p->corner[(c + 2) % 3]))
                return false;
            p->corner_count = 0;
            return true;
        }
    }
    return false;
}

static void grow(const joiner *j, face_part *p)
{
    polygon outline = {3, {p->corner[0], p->corner[1], p->corner[2]}};
    for (int k = 0; k < outline.count;) k += !cross_edge(j, p, &outline, k);
    if (outline.count == 3) return;
    p->corner_count = 0;
    for (int k = 0; k < outline.count; k++)
        if (turn_at(&outline, k)) p->corner[p->corner_count++] = outline.corner[k];
}

static int largest_first(const void *left, const void *right)
{
    const ranked_part *a = left, *b = right;
    if (a->area != b->area) return a->area > b->area ? -1 : 1;
    return (a->part > b->part) - (a->part < b->part);
}

bool face_parts_join(face_part *parts, size_t count, box_tree *scratch)
{
    joiner j = {parts, count, scratch, allocate(bool, count)};
    ranked_part *ranks = allocate(ranked_part, count);
    bool ok = j.has_grown && ranks;
    box_tree_keep_first(scratch, 0);
    for (size_t i = 0; ok && i < count; i++) {
        const dvec2 *c = parts[i].corner;
        ranks[i] = (ranked_part){maxd(doubled_area(c), 0), i};
        ok = box_tree_add(scratch, box2_around(c));
    }
    if (ok) qsort(ranks, count, sizeof *ranks, largest_first);
    for (size_t n = 0; ok && n < count; n++) {
        size_t i = ranks[n].part;
        if (parts[i].corner_count == 0) continue;
        parts[i].to_block = face_part_map(&parts[i]), j.has_grown[i] = true;
        grow(&j, &parts[i]);
    }
    free(j.has_grown);
    free(ranks);
    return ok;
}
