/* A split tries a few planes through the segment's centre, and takes the one that does most to part unlike
 * normals for the length of its cut. So a cushion is opened along its rim, and a wire is cut across. Facets
 * beside the cut then change sides while that shortens it. */
#include "core/atlas/segment.h"

#include "core/base/forest.h"

#include <string.h>

/* Three axes, the segment's length, and the direction in which its normals differ most: first by place, and
 * then by normal. */
#define CANDIDATES 6

/* What it counts to part places, against parting normals. It decides where all normals are alike. */
#define PLACE_WEIGHT 0.15

/* Deeper segments are just halved, so that no mesh can have its facets peeled off one by one. */
#define MAX_DEPTH 48

#define SMOOTHING_PASSES 4

/* A cut leaves no part with less than this share of the area, unless it is the largest on its side. */
#define LEAST_SHARE 0.15

typedef struct {
    segmentation *all;
    segment whole;
    uint8_t *sides;  /* for each member; at first a bit for each candidate */
    uint32_t *roots; /* for each member, the first that it is connected to on its side */
} splitter;

/* Connected parts ---------------------------------------------------------------------------------------- */

static void find_roots(const splitter *sp)
{
    const uint32_t *hinges = sp->all->facets.hinges;
    for (uint32_t i = 0; i < sp->whole.count; i++) {
        const facet *p = segment_facet(sp->all, sp->whole, i);
        sp->roots[i] = i;
        for (uint32_t e = facet_first_edge(p); e < facet_end_edge(p); e++) {
            if (hinges[e] == WELD_NONE) continue;
            uint32_t other = segment_member_at(sp->all, sp->whole, hinges[e]);
            if (other < i && sp->sides[other] == sp->sides[i]) forest_join(sp->roots, i, other);
        }
    }
    for (uint32_t i = 0; i < sp->whole.count; i++) sp->roots[i] = sp->roots[sp->roots[i]];
}

static void put_in_order(segmentation *all, uint32_t position, uint32_t number)
{
    const facet *p = &all->facets.facets.items[number];
    all->order[position] = number;
    for (uint32_t slot = p->first; slot < p->first + p->count; slot++) all->position[slot] = position;
}

/* Makes a segment for each root. Their facets keep their order, and so stay close in memory. */
static bool list_segments(const splitter *sp, segment_list *out)
{
    segment s = sp->whole;
    size_t first = out->count;
    uint32_t *number = sp->roots; /* of each member's new segment, once the loop has passed it */
    for (uint32_t i = 0; i < s.count; i++) {
        if (sp->roots[i] == i && !array_push(out, (segment){.depth = s.depth + 1})) return false;
        number[i] = sp->roots[i] == i ? (uint32_t)out->count - 1 : number[sp->roots[i]];
        const facet *p = segment_facet(sp->all, s, i);
        segment *part = &out->items[number[i]];
        part->count++, part->face_count += p->count, part->area += p->area;
        part->centre = add(part->centre, scale(p->centre, p->area));
        part->normal = add(part->normal, scale(p->normal, p->area));
    }
    uint32_t *before = allocate(uint32_t, s.count), end = s.first;
    if (!before) return false;
    memcpy(before, sp->all->order + s.first, s.count * sizeof *before);
    for (size_t k = first; k < out->count; k++) {
        segment *part = &out->items[k];
        part->first = end += part->count;
        part->centre = scale(part->centre, 1 / part->area),
        part->normal = scale(part->normal, 1 / part->area);
    }
    for (uint32_t i = s.count; i-- > 0;) put_in_order(sp->all, --out->items[number[i]].first, before[i]);
    free(before);
    return true;
}

bool segments_find(segmentation *all, segment_list *out)
{
    uint32_t count = (uint32_t)all->facets.facets.count;
    all->order = allocate(uint32_t, count);
    all->position = allocate(uint32_t, all->facets.slot_count);
    splitter sp = {all, {.count = count}, allocate(uint8_t, count), allocate(uint32_t, count)};
    bool ok = all->order && all->position && sp.sides && sp.roots;
    if (ok) {
        for (uint32_t i = 0; i < count; i++) put_in_order(all, i, i);
        find_roots(&sp);
    }
    ok = ok && list_segments(&sp, out);
    free(sp.sides);
    free(sp.roots);
    return ok;
}

/* Choosing a cut ----------------------------------------------------------------------------------------- */

static void add_moment(affine *moments, dvec3 v, double weight)
{
    moments->x = add(moments->x, scale(v, weight * v.x));
    moments->y = add(moments->y, scale(v, weight * v.y));
    moments->z = add(moments->z, scale(v, weight * v.z));
}

/* By power iteration. Where two are about as good, any mix of them will do. */
static dvec3 principal_axis(const affine *moments)
{
    dvec3 axis = moments->x.x >= maxd(moments->y.y, moments->z.z) ? moments->x
                 : moments->y.y >= moments->z.z                   ? moments->y
                                                                  : moments->z;
    for (int i = 0; i < 8; i++) axis = affine_vector(moments, unit(axis));
    return unit(axis);
}

/* Of the facets on one side of a candidate. The sums are of differences from the segment's means. */
typedef struct {
    double area, cut_length;
    dvec3 centres, normals;
    uint32_t count;
} tally;

static void measure_cuts(const splitter *sp, tally tallies[CANDIDATES])
{
    const facet_set *set = &sp->all->facets;
    for (uint32_t i = 0; i < sp->whole.count; i++) {
        const facet *p = segment_facet(sp->all, sp->whole, i);
        for (uint32_t e = facet_first_edge(p); e < facet_end_edge(p); e++) {
            if (set->hinges[e] > e) continue; /* as is WELD_NONE */
            int cut_by = sp->sides[i] ^ sp->sides[segment_member_at(sp->all, sp->whole, set->hinges[e])];
            if (!cut_by) continue;
            double length = length2(edge_run(set->faces, e));
            for (int c = 0; c < CANDIDATES; c++) tallies[c].cut_length += (cut_by >> c & 1) * length;
        }
    }
}

/* Returns the variance of the facets' centres. */
static double try_candidates(const splitter *sp, tally tallies[CANDIDATES])
{
    segment s = sp->whole;
    dvec3 centre = s.centre, normal = s.normal;
    affine places = {0}, normals = {0};
    for (uint32_t i = 0; i < s.count; i++) {
        const facet *p = segment_facet(sp->all, s, i);
        add_moment(&places, sub(p->centre, centre), p->area);
        add_moment(&normals, sub(p->normal, normal), p->area);
    }
    dvec3 along = principal_axis(&places), across = principal_axis(&normals);
    for (uint32_t i = 0; i < s.count; i++) {
        const facet *p = segment_facet(sp->all, s, i);
        dvec3 at = sub(p->centre, centre), lean = sub(p->normal, normal);
        const double heights[CANDIDATES] = {
            at.x, at.y, at.z, dot(at, along), dot(at, across), dot(lean, across)};
        for (int c = 0; c < CANDIDATES; c++) {
            if (!(heights[c] > 0)) continue;
            tally *t = &tallies[c];
            sp->sides[i] |= 1 << c;
            t->count++, t->area += p->area;
            t->centres = add(t->centres, scale(at, p->area));
            t->normals = add(t->normals, scale(lean, p->area));
        }
    }
    measure_cuts(sp, tallies);
    return (places.x.x + places.y.y + places.z.z) / s.area;
}

static void choose_sides(const splitter *sp)
{
    tally tallies[CANDIDATES] = {0};
    segment s = sp->whole;
    double variance = try_candidates(sp, tallies), most = 0;
    int best = -1;
    for (int c = 0; c < CANDIDATES && s.depth < MAX_DEPTH; c++) {
        const tally *t = &tallies[c];
        if (t->count == 0 || t->count == s.count) continue;
        /* The variance between the two sides. */
        double gain = (dot(t->normals, t->normals) + PLACE_WEIGHT * dot(t->centres, t->centres) / variance) /
                      (t->area * (s.area - t->area));
        if (gain / t->cut_length > most) most = gain / t->cut_length, best = c;
    }
    for (uint32_t i = 0; i < s.count; i++)
        sp->sides[i] = best < 0 ? i < s.count / 2 : sp->sides[i] >> best & 1;
}

/* Tidying it --------------------------------------------------------------------------------------------- */

static bool touches_other_side(const splitter *sp, uint32_t member)
{
    const uint32_t *hinges = sp->all->facets.hinges;
    const facet *p = segment_facet(sp->all, sp->whole, member);
    for (uint32_t e = facet_first_edge(p); e < facet_end_edge(p); e++)
        if (hinges[e] != WELD_NONE &&
            sp->sides[segment_member_at(sp->all, sp->whole, hinges[e])] != sp->sides[member])
            return true;
    return false;
}

/* How much shorter the cut would be with the facet on the other side. */
static double saving_of(const splitter *sp, uint32_t member)
{
    const facet_set *set = &sp->all->facets;
    const facet *p = segment_facet(sp->all, sp->whole, member);
    double saving = 0;
    for (uint32_t e = facet_first_edge(p); e < facet_end_edge(p); e++) {
        uint32_t other =
            set->hinges[e] == WELD_NONE ? member : segment_member_at(sp->all, sp->whole, set->hinges[e]);
        if (other != member)
            saving += (sp->sides[other] == sp->sides[member] ? -1 : 1) * length2(edge_run(set->faces, e));
    }
    return saving;
}

static void smooth_cut(const splitter *sp)
{
    uint32_t members[2] = {0, 0}, *beside = sp->roots, count = 0;
    for (uint32_t i = 0; i < sp->whole.count; i++) {
        members[sp->sides[i]]++;
        if (touches_other_side(sp, i)) beside[count++] = i;
    }
    for (int pass = 0; pass < SMOOTHING_PASSES; pass++) {
        for (const uint32_t *i = beside; i < beside + count; i++) {
            if (members[sp->sides[*i]] == 1 || !(saving_of(sp, *i) > 0)) continue;
            members[sp->sides[*i]]--;
            members[sp->sides[*i] ^= 1]++;
        }
    }
}

/* Gives the small parts that the cut has left to the side that surrounds them. */
static bool absorb_small_parts(const splitter *sp)
{
    uint32_t count = sp->whole.count;
    double *areas = allocate(double, count), largest[2] = {0, 0};
    if (!areas) return false;
    for (uint32_t i = 0; i < count; i++) {
        areas[sp->roots[i]] += segment_facet(sp->all, sp->whole, i)->area;
        largest[sp->sides[i]] = maxd(largest[sp->sides[i]], areas[sp->roots[i]]);
    }
    bool changed = false;
    for (uint32_t i = 0; i < count; i++) {
        if (areas[sp->roots[i]] >= mind(LEAST_SHARE * sp->whole.area, largest[sp->sides[i]])) continue;
        sp->sides[i] ^= 1;
        changed = true;
    }
    free(areas);
    if (changed) find_roots(sp);
    return true;
}

static void remove_hinges(const splitter *sp)
{
    uint32_t *hinges = sp->all->facets.hinges;
    for (uint32_t i = 0; i < sp->whole.count; i++) {
        const facet *p = segment_facet(sp->all, sp->whole, i);
        for (uint32_t e = facet_first_edge(p); e < facet_end_edge(p); e++)
            if (hinges[e] != WELD_NONE &&
                sp->sides[segment_member_at(sp->all, sp->whole, hinges[e])] != sp->sides[i])
                hinges[e] = WELD_NONE;
    }
}

bool segment_split(segmentation *all, segment s, segment_list *out)
{
    splitter sp = {all, s, allocate(uint8_t, s.count), allocate(uint32_t, s.count)};
    bool ok = sp.sides && sp.roots;
    if (ok) {
        choose_sides(&sp);
        smooth_cut(&sp);
        find_roots(&sp);
    }
    ok = ok && absorb_small_parts(&sp);
    if (ok) remove_hinges(&sp);
    ok = ok && list_segments(&sp, out);
    free(sp.sides);
    free(sp.roots);
    return ok;
}

void segmentation_free(segmentation *all)
{
    facets_free(&all->facets);
    free(all->order);
    free(all->position);
}
