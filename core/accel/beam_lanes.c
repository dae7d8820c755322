/* Light casting (Bikker 1999, "Casting Shadows in Densely Occluded Areas with Detail Objects").
 *
 * A beam has a queue of the boxes that it may yet meet, nearest first. A node's turn replaces it with its
 * children. A face's turn splits the beam: the part that the face fills, and where it is the nearest so
 * far, takes it as its best; the other parts go on as they were. Each part inherits the queue, less the
 * boxes that are beside it or behind its best. When the queue is empty, the beam lights its best.
 *
 * A box is never further away than what is in it, so faces take their turns in order of their own keys,
 * whatever the tree. A face that takes no part of a beam leaves it untouched, so it does not matter whether
 * it was culled. Together these make the polygons independent of everything that is hidden. */
#include "core/accel/cull_planes.h"
#include "core/accel/tracer.h"

/* Points this near to a line are on it, as a share of the window's extent: about ten roundings of a float.
 * Level editors put lights and walls on one grid, so such ties are the normal case. */
#define TOLERANCE 1e-6f

#define LONG_QUEUE 32

typedef struct {
    tracer *t;
    double extent;
    float tolerance;
    cull_basis basis;
} cast;

INLINE cull_planes cull_planes_of(const cast *c, const beam *b)
{
    return cull_planes_around(&c->basis, &b->shape,
                              b->best == VIEW_NONE ? NULL : &c->t->view.projections.items[b->best]);
}

/* The queue -------------------------------------------------------------------------------------------- */

/* Among equal keys, nodes go first, and then faces by their numbers. */
INLINE uint64_t rank(const traversal_node *s)
{
    return s->is_face ? ((uint64_t)s->instance << 32 | s->index) + 1 : 0;
}

INLINE bool goes_before(const traversal_node *nodes, waiting a, waiting b)
{
    return a.key < b.key || (a.key == b.key && rank(&nodes[a.node]) < rank(&nodes[b.node]));
}

/* There must be room for one more. Most belong near the end; for the others, a long queue is bisected. */
INLINE void enqueue(const traversal_node *nodes, waiting *first, waiting **end, uint32_t added)
{
    waiting own = {nodes[added].key, added}, *at = (*end)++;
    if (at - first > LONG_QUEUE && goes_before(nodes, at[-LONG_QUEUE], own)) {
        waiting *high = at - LONG_QUEUE;
        while (first < high) {
            waiting *middle = first + (high - first) / 2;
            if (goes_before(nodes, *middle, own))
                high = middle;
            else
                first = middle + 1;
        }
        memmove(first + 1, first, (size_t)(at - first) * sizeof own);
        *first = own;
        return;
    }
    for (; at > first && at[-1].key < own.key; at--) at[0] = at[-1];
    for (; at > first && at[-1].key == own.key && rank(&nodes[at[-1].node]) < rank(&nodes[added]); at--)
        at[0] = at[-1];
    *at = own;
}

/* Splitting -------------------------------------------------------------------------------------------- */

/* Stacks a part of a beam, unless it is a sliver. There must be room for two. */
INLINE void push_part(const cast *c, const beam *whole, shape part)
{
    tracer *t = c->t;
    beam b = {part, whole->best, whole->partners, whole->from, whole->to};
    if (b.shape.count > SHAPE_CORNERS) {
        beam half = b;
        half.shape = shape_halve(&b.shape, c->extent);
        if (!shape_is_sliver(&half.shape, c->tolerance)) t->beams.items[t->beams.count++] = half;
    }
    t->beams.items[t->beams.count] = b;
    t->beams.count += !shape_is_sliver(&b.shape, c->tolerance);
}

/* The most parts that one carving can stack: each of its cuts may have to halve what is left. */
#define MOST_PARTS (3 << LANES)

/* For each of eight lines, the heights of a shape's lowest and highest corners. */
typedef struct {
    vf least, most;
} spread;

INLINE spread spread_of(const shape *s, const lines *by)
{
    spread h = {vf_splat(INFINITY), vf_splat(-INFINITY)};
    for (int i = 0; i < s->count; i++) {
        vf height = lines_at(by, s->x[i], s->y[i]);
        h = (spread){vf_min(h.least, height), vf_max(h.most, height)};
    }
    return h;
}

/* Cuts a shape by the chosen lines. Stacks what is outside any of them as parts of `outer`, and the rest
 * as part of `inner`. Returns whether there was any rest.
 *
 * The line that takes off the largest share goes first. The later cuts are then short, and split fewer
 * of the faces behind: on game levels that saves over a quarter of all beams. */
static bool carve(const cast *c, const shape *whole, const lines *by, unsigned chosen, const beam *outer,
                  const beam *inner)
{
    shape s = *whole;
    bool took = false;
    while (chosen) {
        spread h = spread_of(&s, by);
        if (chosen & ~vi_bits(h.most > c->tolerance)) {
            push_part(c, outer, s);
            return took;
        }
        chosen &= vi_bits(h.least < -c->tolerance);
        if (!chosen) break;
        vf share = vf_where(vi_from_bits(chosen), h.least / (h.least - h.most));
        int i = __builtin_ctz(vi_bits(share == vf_largest(share)));
        chosen &= ~(1u << i);

        line l = {by->a[i], by->b[i], by->c[i]};
        crossing k = shape_cross(&s, l, c->tolerance);
        push_part(c, outer, shape_cut(&s, l, &k));
        if (s.count > SHAPE_CORNERS) {
            shape full = s, half = shape_halve(&full, c->extent);
            s = full;
            took |= carve(c, &half, by, chosen, outer, inner);
        }
    }
    size_t before = c->t->beams.count;
    push_part(c, inner, s);
    return took || c->t->beams.count > before;
}

typedef enum { MISSED, SPLIT, NO_MEMORY } meeting;

/* If the face takes any of the beam, stacks all of the beam's parts. But a face that only joins its best, all
 * over, leaves it whole. */
INLINE meeting meet(const cast *c, beam *b, uint32_t met)
{
    tracer *t = c->t;
    const projected_face *o = &t->view.projections.items[met];
    lines by = o->edges;
    spread h = spread_of(&b->shape, &by);
    if (vi_bits(h.most > c->tolerance) != (1u << LANES) - 1) return MISSED;
    unsigned chosen = vi_bits(h.least < -c->tolerance);

    beam inner;
    inner.best = met, inner.partners = VIEW_NONE, inner.from = b->from, inner.to = b->to;
    if (b->best != VIEW_NONE) {
        const projected_face *best = &t->view.projections.items[b->best];
        if (projections_in_contact(o, best)) {
            if (o->facing != FACING_FRONT) return MISSED;
            if (o->blocks) {
                if (!array_push(&t->partners, (partner){met, b->partners})) return NO_MEMORY;
                inner.best = b->best, inner.partners = (uint32_t)t->partners.count - 1;
                if (!chosen) return b->partners = inner.partners, MISSED;
            }
        } else {
            line nearer = line_from(sub(o->inverse_depth, best->inverse_depth), c->extent);
            crossing k = shape_cross(&b->shape, nearer, c->tolerance);
            if (!k.above) return MISSED;
            by.a[FACE_CORNERS] = nearer.a, by.b[FACE_CORNERS] = nearer.b, by.c[FACE_CORNERS] = nearer.c;
            chosen |= (unsigned)(k.below != 0) << FACE_CORNERS;
        }
    }

    if (!array_reserve(&t->beams, MOST_PARTS)) return NO_MEMORY;
    size_t before = t->beams.count;
    if (carve(c, &b->shape, &by, chosen, b, &inner)) return SPLIT;
    t->beams.count = before;
    return MISSED;
}

/* Lighting --------------------------------------------------------------------------------------------- */

/* Cuts off what is too deep for a lamp's light, so that a wide floor is not shaded for nothing. False if that
 * is all of it. */
INLINE bool clip_to_range(const start_beam *start, const projected_face *o, shape *s)
{
    line within = {o->to_w.a, o->to_w.b, o->to_w.c - (float)(1 / (BEAM_RANGE_MARGIN * start->range))};
    crossing k = shape_cross(s, within, 0);
    if (k.above && k.below) shape_cut(s, within, &k);
    return k.above || !k.below;
}

INLINE bool light_face(tracer *t, const shape *whole, projected_face *o)
{
    if (o->facing != FACING_FRONT) return true;
    const start_beam *start = t->view.start;
    shape part = *whole, *s = &part;
    if (!start->parallel && start->range < INFINITY && !clip_to_range(start, o, s)) return true;
    if (o->slot == VIEW_NONE) {
        o->slot = (uint32_t)t->lit.faces.count;
        if (!array_push(&t->lit.faces, (lit_face){o->instance, o->face, 0, 0})) return false;
    }
    t->lit.faces.items[o->slot].polygon_count++;

    vi order = o->reversed ? s->count - 1 - LANE_NUMBERS : LANE_NUMBERS;
    vf x = vf_permute(s->x, order), y = vf_permute(s->y, order);
    vf depth = 1 / vf_max(x * o->to_w.a + y * o->to_w.b + o->to_w.c, vf_splat(o->least_w));
    return array_push(&t->fragments,
                      (fragment){(x * o->to_x.a + y * o->to_x.b + o->to_x.c) * depth,
                                 (x * o->to_y.a + y * o->to_y.b + o->to_y.c) * depth, s->count, o->slot});
}

INLINE bool record_end(tracer *t, const beam *b)
{
    beam_ends *list = b->best == VIEW_NONE ? &t->lit.escapes : &t->lit.ends;
    if (!array_reserve(list, 1)) return false;
    beam_end *end = &list->items[list->count++];
    memcpy(end->x, &b->shape.x, sizeof end->x);
    memcpy(end->y, &b->shape.y, sizeof end->y);
    end->count = b->shape.count;
    const projected_face *best = b->best == VIEW_NONE ? NULL : &t->view.projections.items[b->best];
    end->turn = best ? best->turn : INFINITY;
    end->inverse_depth = best ? best->inverse_depth : (dvec3){0, 0, 0};
    return true;
}

INLINE bool light_best(tracer *t, const beam *b)
{
    if (t->view.skips_detail && !record_end(t, b)) return false;
    if (b->best == VIEW_NONE) return true;
    bool ok = light_face(t, &b->shape, &t->view.projections.items[b->best]);
    for (uint32_t p = b->partners; ok && p != VIEW_NONE; p = t->partners.items[p].next)
        ok = light_face(t, &b->shape, &t->view.projections.items[t->partners.items[p].projection]);
    return ok;
}

/* Lights the parts that a face which blocks nothing has just taken of a beam, and unstacks them all. */
static bool pass_through(tracer *t, uint32_t met, size_t first_part)
{
    projected_face *o = &t->view.projections.items[met];
    bool ok = true;
    t->lit.passed_transmitters |= o->is_transmitter;
    for (size_t i = first_part; ok && i < t->beams.count; i++)
        if (t->beams.items[i].best == met) ok = light_face(t, &t->beams.items[i].shape, o);
    t->beams.count = first_part;
    return ok;
}

/* Following -------------------------------------------------------------------------------------------- */

/* Gives a beam its own queue, after the last one that a stacked beam still needs. */
INLINE bool inherit_queue(tracer *t, beam *b, const cull_planes *f)
{
    uint32_t from = t->beams.count ? t->beams.items[t->beams.count - 1].to : 0;
    t->queues.count = b->to;
    if (!array_reserve(&t->queues, b->to - b->from)) return false;
    waiting *queue = t->queues.items;
    uint32_t to = from;
    for (uint32_t i = b->from; i < b->to; i++) {
        waiting w = queue[i];
        queue[to] = w;
        to += cull_admits(f, &t->view.nodes.items[w.node]);
    }
    b->from = from, b->to = to;
    return true;
}

INLINE bool enqueue_children(tracer *t, beam *b, const cull_planes *f, uint32_t node)
{
    view *v = &t->view;
    t->queues.count = b->to;
    if (!array_reserve(&t->queues, BVH_WIDTH)) return false;
    if (v->nodes.items[node].opened == VIEW_NONE && !view_open_node(v, node)) return false;

    const traversal_node *nodes = v->nodes.items;
    uint32_t first = nodes[node].opened;
    unsigned admitted = 0;
    for (uint32_t i = 0; i < nodes[node].child_count; i++)
        admitted |= (unsigned)cull_admits(f, &nodes[first + i]) << i;
    waiting *end = t->queues.items + b->to;
    for (; admitted; admitted &= admitted - 1)
        enqueue(nodes, t->queues.items + b->from, &end, first + (uint32_t)__builtin_ctz(admitted));
    b->to = (uint32_t)(end - t->queues.items);
    return true;
}

/* Until it splits or ends. */
INLINE bool follow(const cast *c, beam *b)
{
    tracer *t = c->t;
    view *v = &t->view;
    cull_planes f = cull_planes_of(c, b);
    if (!inherit_queue(t, b, &f)) return false;

    while (b->to > b->from) {
        waiting next = t->queues.items[--b->to];
        const traversal_node *s = &v->nodes.items[next.node];
        if (!s->is_face) {
            if (!enqueue_children(t, b, &f, next.node)) return false;
            continue;
        }
        if (s->opened == VIEW_NONE && !view_open_face(v, next.node)) return false;
        if (s->key > next.key) {
            waiting *end = t->queues.items + b->to++;
            enqueue(v->nodes.items, t->queues.items + b->from, &end, next.node);
        } else if (v->projections.items[s->opened].facing != FACING_EDGE) {
            size_t stacked = t->beams.count;
            meeting m = meet(c, b, s->opened);
            if (m == MISSED) continue;
            if (m == NO_MEMORY || v->projections.items[s->opened].blocks) return m == SPLIT;
            if (!pass_through(t, s->opened, stacked)) return false;
        }
    }
    return light_best(t, b);
}

static shape first_shape(const start_beam *start)
{
    shape s = {.count = start->corner_count};
    for (int i = 0; i < s.count; i++) {
        line side = line_through(start->corner[i], start->corner[(i + 1) % s.count], start->extent);
        s.x[i] = (float)start->corner[i].x, s.y[i] = (float)start->corner[i].y;
        s.a[i] = side.a, s.b[i] = side.b, s.c[i] = side.c;
    }
    return s;
}

bool LANES_NAME(beams_cast)(tracer *t)
{
    const start_beam *start = t->view.start;
    float tolerance = TOLERANCE * (float)start->extent;
    cast c = {t, start->extent, tolerance, cull_basis_for(start, tolerance)};
    beam b = {first_shape(start), VIEW_NONE, VIEW_NONE, 0, 0};
    cull_planes f = cull_planes_of(&c, &b);
    bool ok = enqueue_children(t, &b, &f, 0) && array_push(&t->beams, b);
    while (ok && t->beams.count) {
        b = t->beams.items[--t->beams.count];
        ok = follow(&c, &b);
    }
    return ok;
}
