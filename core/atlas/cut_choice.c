/* Lines join into curves. The feet of long walls count, and so do other lines if they are jogs between those
 * or make a long curve of their own. Along them, rays tell which sides are buried. */
#include "core/atlas/cut_choice.h"

#include "core/atlas/burial.h"
#include "core/base/forest.h"

/* In texels. */
#define CURVE_GAP 0.25  /* lines that come closer are of one curve */
#define CHEAP_LENGTH 24 /* the least mean length of the lines of a cheap curve */
#define SAMPLE_STEP 8   /* along a line */
#define LOW_WALL 2      /* the height of one that light gets over */
#define SCRAP 1         /* the length of a line that is too short to judge */
#define BESIDE 0.01     /* the line */

typedef struct {
    box2 bounds;
    double length, line_count;
} curve;

typedef struct {
    uint32_t *parent; /* a forest of lines */
    curve *curves;    /* each is kept with its root */
} curve_set;

typedef struct {
    const placed_chart *chart;
    chart_contacts *found;
    const cut_line *lines;
    uint32_t count;
    bool *is_chosen;
    bool *is_long;                /* for each line: it is the foot of a long wall */
    curve_set whole, short_parts; /* of all lines, and of those that are not long */
} cut_chooser;

/* Curves ------------------------------------------------------------------------------------------------- */

/* The next line from `first` on that passes close to a point, or the count. */
static uint32_t next_near(const cut_chooser *c, dvec2 p, double reach, size_t first)
{
    box2 near = box2_grown((box2){p, p}, reach);
    while ((first = box_tree_next(&c->found->scratch, near, first, c->count)) < c->count &&
           cut_line_distance(&c->lines[first], p) >= reach)
        first++;
    return (uint32_t)first;
}

static const curve *curve_of(const curve_set *set, uint32_t line)
{
    return &set->curves[forest_root(set->parent, line)];
}

static void sum_curves(const cut_chooser *c, const curve_set *set)
{
    for (uint32_t i = 0; i < c->count; i++) {
        const cut_line *l = &c->lines[i];
        uint32_t root = forest_root(set->parent, i);
        curve before = root == i ? (curve){.bounds = BOX2_EMPTY} : set->curves[root];
        set->curves[root] = (curve){box2_union(before.bounds, cut_line_bounds(l, 0)),
                                    before.length + length2(sub2(l->to, l->from)), before.line_count + 1};
    }
}

static bool find_curves(const cut_chooser *c)
{
    box_tree_keep_first(&c->found->scratch, 0);
    for (uint32_t i = 0; i < c->count; i++) {
        c->whole.parent[i] = c->short_parts.parent[i] = i;
        if (!box_tree_add(&c->found->scratch, cut_line_bounds(&c->lines[i], CUT_TOLERANCE))) return false;
    }
    for (size_t k = 0; k < c->found->long_feet.count; k++) {
        const cut_line *foot = &c->found->long_feet.items[k];
        dvec2 middle = scale2(add2(foot->from, foot->to), 0.5);
        for (uint32_t i = 0; (i = next_near(c, middle, 2 * CUT_TOLERANCE, i)) < c->count; i++)
            c->is_long[i] = true;
    }
    for (uint32_t own = 0; own < c->count; own++)
        for (int k = 0; k < 2; k++)
            for (uint32_t i = 0;
                 (i = next_near(c, k ? c->lines[own].to : c->lines[own].from, CURVE_GAP, i)) < c->count;
                 i++) {
                forest_join(c->whole.parent, own, i);
                if (!c->is_long[own] && !c->is_long[i]) forest_join(c->short_parts.parent, own, i);
            }
    sum_curves(c, &c->whole), sum_curves(c, &c->short_parts);
    return true;
}

/* Sides -------------------------------------------------------------------------------------------------- */

/* Whether the chart has a point, and it is not buried. `away` leads from the line to there. */
static bool is_open(const cut_chooser *c, dvec2 on_line, dvec2 away, double distance, wall_side *out)
{
    const placed_chart *p = c->chart;
    size_t count = p->chart->triangle_count;
    dvec2 uv = add2(on_line, scale2(away, distance));
    box2 near = box2_grown((box2){uv, uv}, CUT_TOLERANCE);
    for (size_t i = 0; (i = box_tree_next(&c->found->triangles, near, i, count)) < count; i++) {
        const uv_triangle *t = &placed_chart_triangles(p)[i];
        affine2 to_texels = affine2_spanning(t->uv), to_triangle = affine2_inverse(&to_texels);
        dvec2 at = affine2_point(&to_triangle, uv), onward = affine2_point(&to_triangle, add2(uv, away));
        if (!(mind(at.x, at.y) >= -1e-9 && at.x + at.y <= 1 + 1e-9)) continue;
        surface_point here = surface_point_at(p->scene, p->instance, t->triangle, at);
        dvec3 way = sub(surface_point_at(p->scene, p->instance, t->triangle, onward).position, here.position);
        *out = (wall_side){add(here.position, scale(add(here.face, unit(way)), ray_clearance(p->rays))),
                           unit(way), here.face, length(way)};
        return !side_is_buried(p->rays, out);
    }
    return false;
}

/* A solid may be thinner than the texels that its other side reads. */
static bool is_open_beyond(const cut_chooser *c, dvec2 on_line, dvec2 away, wall_side *out)
{
    int mip = c->chart->coarsest_mip;
    for (int halvings = 0; halvings < 4 + mip; halvings++)
        if (is_open(c, on_line, away, ldexp(strip_depth(away, mip), -halvings), out)) return true;
    return false;
}

static dvec3 over(const wall_side *s)
{
    return add(s->at, scale(add(scale(s->up, LOW_WALL), s->away), s->texel_size));
}

/* Then they have much the same light. */
static bool are_joined_overhead(const ray_tree *rays, const wall_side side[2])
{
    const dvec3 path[] = {side[0].at, over(&side[0]), over(&side[1]), side[1].at};
    for (size_t i = 0; i + 1 < COUNT_OF(path); i++) {
        dvec3 way = sub(path[i + 1], path[i]);
        if (ray_blocked(rays, &(ray){path[i], unit(way), 0, length(way)}, RAY_NOT_SOLID)) return false;
    }
    return true;
}

/* Whether both sides are open anywhere along a line, and apart. One may be a crack, which would otherwise
 * show the other's light. */
static bool divides_light(const cut_chooser *c, const cut_line *l)
{
    dvec2 run = sub2(l->to, l->from), left = scale2((dvec2){-run.y, run.x}, 1 / length2(run)),
          right = scale2(left, -1);
    for (int64_t i = 0, count = 1 + (int64_t)(length2(run) / SAMPLE_STEP); i < count; i++) {
        dvec2 at = add2(l->from, scale2(run, ((double)i + 0.47) / (double)count));
        wall_side side[2];
        bool on_left = is_open(c, at, left, BESIDE + l->slant, &side[0]),
             on_right = is_open(c, at, right, BESIDE + l->slant, &side[1]);
        bool are_both =
            on_left == on_right ? on_left : is_open_beyond(c, at, on_left ? right : left, &side[on_left]);
        if (are_both && !are_joined_overhead(c->chart->rays, side)) return true;
    }
    return false;
}

static bool is_worth_a_cut(const cut_chooser *c, uint32_t line, cut_policy policy)
{
    const curve *whole = curve_of(&c->whole, line), *part = curve_of(&c->short_parts, line);
    /* The corner of a thin wall can be several lines, all within a texel. */
    bool is_one_step = part->line_count == 1 || box2_longer_side(part->bounds) < SCRAP;
    bool is_jog = is_one_step && box2_longer_side(whole->bounds) >= c->found->least_length;
    if (!c->is_long[line] && !is_jog && box2_longer_side(part->bounds) < 2 * c->found->least_length)
        return false;
    bool is_cheap = policy == CUT_WHERE_CHEAP && whole->length >= CHEAP_LENGTH * whole->line_count;
    return policy == CUT_EVERYWHERE || is_cheap || divides_light(c, &c->lines[line]);
}

/* A cut that stopped just short of the chart's border would leave a scrap of one side joined to the other. */
static bool finishes_a_cut(const cut_chooser *c, const cut_line *l)
{
    bool meets_cut = false, meets_other = false;
    for (int k = 0; k < 2 && length2(sub2(l->to, l->from)) < SCRAP; k++)
        for (uint32_t i = 0; (i = next_near(c, k ? l->to : l->from, 2 * CUT_TOLERANCE, i)) < c->count; i++) {
            meets_cut |= c->is_chosen[i] && c->lines[i].triangle != l->triangle;
            meets_other |= !c->is_chosen[i] && &c->lines[i] != l;
        }
    return meets_cut && !meets_other;
}

bool cuts_choose(const placed_chart *c, chart_contacts *found, cut_policy policy, cut_lines *out)
{
    size_t count = found->lines.count;
    if (count == 0) return true;
    cut_chooser chooser = {c,
                           found,
                           found->lines.items,
                           (uint32_t)count,
                           allocate(bool, count),
                           allocate(bool, count),

                           {allocate(uint32_t, count), allocate(curve, count)},
                           {allocate(uint32_t, count), allocate(curve, count)}};
    bool ok = count < UINT32_MAX && chooser.is_chosen && chooser.is_long && chooser.whole.parent &&
              chooser.whole.curves && chooser.short_parts.parent && chooser.short_parts.curves &&
              find_curves(&chooser);
    for (uint32_t i = 0; ok && i < count; i++) chooser.is_chosen[i] = is_worth_a_cut(&chooser, i, policy);
    for (uint32_t i = 0; ok && i < count; i++)
        if (chooser.is_chosen[i] || finishes_a_cut(&chooser, &chooser.lines[i]))
            ok = array_push(out, chooser.lines[i]);
    free(chooser.is_chosen), free(chooser.is_long);
    free(chooser.whole.parent), free(chooser.whole.curves);
    free(chooser.short_parts.parent), free(chooser.short_parts.curves);
    return ok;
}
