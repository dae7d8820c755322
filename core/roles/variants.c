#include "core/roles/variants.h"

#include "core/roles/point_tree.h"
#include "core/scene/material.h"
#include "core/scene/parts.h"

#define FIRST_MOVING 1
#define FIRST_LEVEL (FIRST_MOVING + MOVING_VARIANTS)

/* Levels ------------------------------------------------------------------------------------------------- */

#define SAME_PLACE 0.25 /* of an object's size: how far the bounds of its levels may differ */

static bool lacks_family(const scene_instance *i) { return i->role.kind == ROLE_LOD && !i->role.family; }

static bool fill_same_place(const scene_box *a, const scene_box *b)
{
    dvec3 off = mostd(magnitudes(sub(a->low, b->low)), magnitudes(sub(a->high, b->high)));
    return maxd(off.x, maxd(off.y, off.z)) <= SAME_PLACE * scene_box_longest(a);
}

/* It joins the family of what fills the same place, as the next level after those that are there. */
static void adopt(scene *s, uint32_t instance, const scene_box *bounds, const point_tree *centres)
{
    object_role *own = &s->instances.items[instance].role;
    nearest_points near = point_tree_nearest(centres, centres->points.items[instance],
                                             SAME_PLACE * length(scene_box_size(&bounds[instance])));
    own->family = s->instances.items[instance].node + 1, own->level = 1;
    for (int pass = 0; pass < 2; pass++)
        for (const uint32_t *i = near.number; i < near.number + near.count; i++) {
            object_role *other = &s->instances.items[*i].role;
            if (*i == instance || lacks_family(&s->instances.items[*i]) ||
                !fill_same_place(&bounds[instance], &bounds[*i]))
                continue;
            if (other->family)
                own->family = other->family,
                own->level = (uint32_t)maxi((int)own->level, (int)other->level + 1);
            if (pass == 1) other->family = own->family;
        }
}

static bool find_siblings(scene *s)
{
    size_t count = s->instances.count, first = 0;
    while (first < count && !lacks_family(&s->instances.items[first])) first++;
    if (first == count) return true;

    point_tree centres = {0};
    scene_box *bounds = allocate(scene_box, count);
    bool ok = bounds != NULL;
    for (size_t i = 0; ok && i < count; i++) {
        bounds[i] = scene_instance_bounds(s, i);
        ok = array_push(&centres.points, scene_box_centre(&bounds[i]));
    }
    ok = ok && point_tree_build(&centres);
    for (size_t i = first; ok && i < count; i++) {
        scene_instance *placed = &s->instances.items[i];
        if (!lacks_family(placed)) continue;
        uint32_t level = placed->copy > 1 ? placed[-1].role.level : 0; /* a node's copies are lit together */
        adopt(s, (uint32_t)i, bounds, &centres);
        if (level) placed->role.level = level;
    }
    point_tree_free(&centres);
    free(bounds);
    return ok;
}

/* A level that stands nowhere near its finest is a prop of its own, whatever its name. */
static bool confirm_levels(scene *s)
{
    scene_instance *first = s->instances.items, *end = first + s->instances.count;
    uint32_t families = 0;
    for (const scene_instance *i = first; i < end; i++)
        if (i->role.has_level_by_name && i->role.family > families) families = i->role.family;
    scene_box *finest = allocate(scene_box, families + 1);
    if (!finest) return false;
    for (uint32_t f = 1; f <= families; f++) finest[f] = SCENE_BOX_EMPTY;
    for (const scene_instance *i = first; i < end; i++)
        if (i->role.family && i->role.family <= families && i->role.level == 0)
            finest[i->role.family] =
                scene_box_union(finest[i->role.family], scene_instance_bounds(s, (size_t)(i - first)));

    for (scene_instance *i = first; i < end; i++) {
        if (!i->role.has_level_by_name || i->copy) continue;
        scene_box own = scene_instance_bounds(s, (size_t)(i - first)), *fine = &finest[i->role.family];
        dvec3 gap = mostd(sub(own.low, fine->high), sub(fine->low, own.high));
        if (maxd(gap.x, maxd(gap.y, gap.z)) <= SAME_PLACE * scene_box_longest(&own)) continue;
        i->role.kind = i->role.mover ? ROLE_MOVING : ROLE_STATIC;
        i->role.reason = i->role.mover ? "it has a skin, or an animation changes it" : NULL;
        i->role.family = i->role.level = 0;
    }
    free(finest);
    return true;
}

/* Movers ------------------------------------------------------------------------------------------------- */

#define APART 8 /* times the sum of their radii: from there on, two shade each other very little */
#define MOVERS_COMPARED 256 /* the latest, so that a crowd takes linear time */

typedef struct {
    uint32_t mover, instance;
} mover_part;

typedef struct {
    scene_box bounds;
    int variant;
} placed_mover;

static int by_mover(const void *left, const void *right)
{
    const mover_part *a = left, *b = right;
    return (a->mover > b->mover) - (a->mover < b->mover);
}

/* The first that has nothing near, or else the one that has the most room. */
static int variant_for(const scene_box *bounds, const placed_mover *others, size_t count)
{
    double room[MOVING_VARIANTS];
    for (int v = 0; v < MOVING_VARIANTS; v++) room[v] = APART;
    for (const placed_mover *m = others + (count > MOVERS_COMPARED ? count - MOVERS_COMPARED : 0);
         m < others + count; m++) {
        double radii = (length(scene_box_size(bounds)) + length(scene_box_size(&m->bounds))) / 2;
        double distance = length(sub(scene_box_centre(bounds), scene_box_centre(&m->bounds)));
        if (distance < room[m->variant] * radii) room[m->variant] = distance / radii;
    }
    int best = 0;
    for (int v = 1; v < MOVING_VARIANTS; v++) best = room[v] > room[best] ? v : best;
    return best;
}

static bool spread_movers(const scene *s, uint8_t *lit_in)
{
    ARRAY(mover_part) parts = {0};
    ARRAY(placed_mover) movers = {0};
    bool ok = true;
    for (uint32_t i = 0; ok && i < s->instances.count; i++)
        ok = lit_in[i] != FIRST_MOVING ||
             array_push(&parts, (mover_part){s->instances.items[i].role.mover, i});
    if (parts.count) qsort(parts.items, parts.count, sizeof *parts.items, by_mover);

    for (size_t first = 0, end = 0; ok && first < parts.count; first = end) {
        placed_mover m = {.bounds = SCENE_BOX_EMPTY};
        for (; end < parts.count && parts.items[end].mover == parts.items[first].mover; end++)
            m.bounds = scene_box_union(m.bounds, scene_instance_bounds(s, parts.items[end].instance));
        m.variant = movers.count ? variant_for(&m.bounds, movers.items, movers.count) : 0;
        for (size_t i = first; i < end; i++)
            lit_in[parts.items[i].instance] = (uint8_t)(FIRST_MOVING + m.variant);
        ok = array_push(&movers, m);
    }
    array_free(&parts);
    array_free(&movers);
    return ok;
}

/* Variants ----------------------------------------------------------------------------------------------- */

static uint8_t variant_by_role(const scene *s, size_t instance)
{
    const scene_instance *placed = &s->instances.items[instance];
    role_kind kind = placed->role.kind;
    bool may_shine = kind != ROLE_HIDDEN && kind != ROLE_BACKDROP;
    if (placed->casts_no_shadow && placed->receives_no_light &&
        !(may_shine && mesh_is_emissive(s, scene_mesh_of(s, instance))))
        return MAX_VARIANTS;
    if (kind == ROLE_LOD) return (uint8_t)(FIRST_LEVEL - 1 + mini((int)placed->role.level, LEVEL_VARIANTS));
    return kind == ROLE_MOVING && placed->role.casts_shadow != CHOICE_YES ? FIRST_MOVING : 0;
}

/* A node's instances follow each other. */
static void unite_parts(const scene *s, uint8_t *lit_in)
{
    const scene_instance *all = s->instances.items;
    for (size_t first = 0, end = 0; first < s->instances.count; first = end) {
        uint8_t earliest = MAX_VARIANTS;
        for (; end < s->instances.count && all[end].node == all[first].node; end++)
            if (!all[end].receives_no_light && lit_in[end] < earliest) earliest = lit_in[end];
        for (size_t i = first; i < end; i++)
            if (!all[i].receives_no_light) lit_in[i] = earliest;
    }
}

bool variants_plan(scene *s, bool keeps_nodes_whole, variant_plan *out)
{
    *out = (variant_plan){.lit_in = allocate(uint8_t, s->instances.count)};
    if (!out->lit_in || !confirm_levels(s) || !find_siblings(s)) return false;
    for (size_t i = 0; i < s->instances.count; i++) out->lit_in[i] = variant_by_role(s, i);
    if (!spread_movers(s, out->lit_in)) return false;
    if (keeps_nodes_whole) unite_parts(s, out->lit_in);

    bool is_used[MAX_VARIANTS + 1] = {0};
    for (size_t i = 0; i < s->instances.count; i++)
        is_used[out->lit_in[i]] |= !s->instances.items[i].receives_no_light;
    for (int v = 0; v < MAX_VARIANTS; v++)
        if (is_used[v]) out->used[out->count++] = (uint8_t)v;
    out->count = maxi(out->count, 1);
    return true;
}

typedef ARRAY(uint32_t) number_set;

static void sort_set(number_set *set)
{
    if (set->count) qsort(set->items, set->count, sizeof *set->items, compare_numbers);
}

static bool set_has(const number_set *set, uint32_t number)
{
    return number && set->count && bsearch(&number, set->items, set->count, sizeof number, compare_numbers);
}

bool variant_derive(const scene *s, const variant_plan *plan, int number, scene *out)
{
    uint8_t own = plan->used[number];
    number_set families = {0}, movers = {0}; /* that its levels of detail belong to */
    bool *keep = allocate(bool, s->instances.count), ok = scene_derive(s, out) && keep;
    for (size_t i = 0; ok && own >= FIRST_LEVEL && i < s->instances.count; i++) {
        const object_role *role = &s->instances.items[i].role;
        ok = plan->lit_in[i] != own ||
             (array_push(&families, role->family) && array_push(&movers, role->mover));
    }
    sort_set(&families), sort_set(&movers);

    for (size_t i = 0; ok && i < s->instances.count; i++) {
        scene_instance *placed = &out->instances.items[i];
        const object_role *role = &placed->role;
        bool is_there = plan->lit_in[i] == 0 || role->casts_shadow == CHOICE_YES ||
                        (plan->lit_in[i] < FIRST_LEVEL && set_has(&movers, role->mover));
        keep[i] = plan->lit_in[i] == own || (is_there && !set_has(&families, role->family));
        placed->receives_no_light |= plan->lit_in[i] != own;
    }
    ok = ok && scene_keep(out, keep);
    array_free(&families);
    array_free(&movers);
    free(keep);
    return ok;
}
