#include "core/accel/view.h"

bool view_begin(view *v, const beam_scene *w, const start_beam *start)
{
    v->geometry = w;
    v->start = start;
    v->nodes.count = v->projections.count = v->clusters.count = 0;
    v->placed_instance = VIEW_NONE;
    return array_push(&v->nodes, (traversal_node){.opened = VIEW_NONE, .instance = VIEW_NONE});
}

void view_free(view *v)
{
    array_free(&v->nodes);
    array_free(&v->projections);
    array_free(&v->clusters);
}

bool view_open_node(view *v, uint32_t node)
{
    if (!array_reserve(&v->nodes, BVH_WIDTH)) return false;
    traversal_node *parent = &v->nodes.items[node];
    bool on_top = parent->instance == VIEW_NONE;
    const bvh *t = on_top ? &v->geometry->top : &beam_mesh_of(v->geometry, parent->instance)->own;
    bvh_node children = t->nodes.items[parent->index];
    parent->opened = (uint32_t)v->nodes.count;
    if (children.cluster && v->skips_detail) {
        placed_cluster p = {on_top ? children.instance : parent->instance, children.cluster - 1};
        if (cluster_is_detail(v->geometry, p,
                              v->start->parallel || v->start->is_scout ? INFINITY : parent->key))
            return array_push(&v->clusters, p);
    }

    for (uint32_t i = 0; i < children.count; i++) {
        const bvh_item *item = &t->items.items[children.first + i];
        const box *b = &item->bounds;
        dvec3 low = box_low(b), high = box_high(b);
        if (!on_top) box_place(b, &v->geometry->scene->instances.items[parent->instance].world, &low, &high);
        vec3 l = narrow(sub(low, v->start->origin)), h = narrow(sub(high, v->start->origin));
        vec3 gap = {maxf(maxf(l.x, -h.x), 0), maxf(maxf(l.y, -h.y), 0), maxf(maxf(l.z, -h.z), 0)};
        float key = gap.x * gap.x + gap.y * gap.y + gap.z * gap.z;
        if (key > v->start->range * v->start->range) continue;

        uint32_t instance = on_top && item->kind != ITEM_NODE ? item->instance : parent->instance;
        v->nodes.items[v->nodes.count++] =
            (traversal_node){{l.x, l.y, l.z}, {h.x, h.y, h.z},         key, VIEW_NONE, instance,
                             item->index,     item->kind == ITEM_FACE, 0};
    }
    parent->child_count = (uint32_t)v->nodes.count - parent->opened;
    return true;
}

static void place_corners(view *v, projected_face *o)
{
    if (v->placed_instance != o->instance) {
        const affine *m = &v->geometry->scene->instances.items[o->instance].world;
        const dvec3 *axis = v->start->axis;
        v->placed = (affine){in_axes(axis, m->x), in_axes(axis, m->y), in_axes(axis, m->z),
                             in_axes(axis, sub(m->origin, v->start->origin))};
        v->placed_instance = o->instance;
    }
    const face_set *set = &beam_mesh_of(v->geometry, o->instance)->faces;
    const face *f = &set->faces.items[o->face];
    bool casts = !v->geometry->scene->instances.items[o->instance].casts_no_shadow;
    o->blocks = casts && !f->see_through;
    o->is_transmitter = casts && f->see_through;
    o->corner_count = f->corner_count;
    for (int i = 0; i < f->corner_count; i++)
        o->corner[i] = affine_point(&v->placed, widen(set->corners.items[f->first_corner + i]));
}

static line narrow_line(dvec3 raw) { return (line){(float)raw.x, (float)raw.y, (float)raw.z}; }

/* Corners stay homogeneous, so a face that reaches behind the light needs no clipping. */
static void project(const start_beam *start, projected_face *o, double winding)
{
    dvec3 h[FACE_CORNERS + 1], edge[FACE_CORNERS] = {0};
    int n = o->corner_count;
    double deepest = SCENE_CONTACT;
    for (int i = 0; i < n; i++) {
        h[i] = (dvec3){o->corner[i].x, o->corner[i].y, start->parallel ? 1 : o->corner[i].z};
        deepest = maxd(deepest, h[i].z);
    }
    h[n] = h[0];

    o->edges = (lines){vf_splat(0), vf_splat(0), vf_splat((float)start->extent)};
    for (int i = 0; i < n; i++) {
        edge[i] = scale(cross(h[i], sub(h[i + 1], h[i])), winding);
        line l = line_from(edge[i], start->extent);
        o->edges.a[i] = l.a, o->edges.b[i] = l.b, o->edges.c[i] = l.c;
    }

    double per_volume = 1 / dot(edge[0], sub(h[n - 1], h[0]));
    o->to_x = narrow_line(scale(edge[n - 1], per_volume));
    o->to_y = narrow_line(scale(edge[0], per_volume));
    o->to_w = start->parallel ? (line){0, 0, 1} : narrow_line(o->inverse_depth);
    o->least_w = (float)(1 / deepest);
}

static float farthest_squared(const traversal_node *s)
{
    float sum = 0;
    for (int k = 0; k < 3; k++) sum += maxf(s->low[k] * s->low[k], s->high[k] * s->high[k]);
    return sum;
}

/* For a face whose plane is within SCENE_CONTACT of a lamp: whether it shows more than its edge, to a lamp
 * that is not on it. Such faces are the outline of a curved wall that is close by. */
static bool shows_past_edge(double away, double distance_squared)
{
    const double least_angle = 1e-5; /* ten times what beams can tell apart */
    double distance = sqrt(distance_squared);
    return distance > 10 * SCENE_CONTACT && fabs(away) > least_angle * distance;
}

bool view_open_face(view *v, uint32_t face_node)
{
    if (!array_reserve(&v->projections, 1)) return false;
    const start_beam *start = v->start;
    traversal_node *s = &v->nodes.items[face_node];
    s->opened = (uint32_t)v->projections.count;
    projected_face *o = &v->projections.items[v->projections.count++];
    o->instance = s->instance;
    o->face = s->index;
    o->slot = VIEW_NONE;
    place_corners(v, o);

    dvec3 n = unit(area_normal(o->corner[0], o->corner[1], o->corner[o->corner_count - 1]));
    double distance = dot(n, o->corner[0]), away = start->parallel ? n.z : distance;
    o->facing = FACING_EDGE;
    bool is_grazed = !(fabs(away) > (start->parallel ? BEAM_GRAZING : SCENE_CONTACT));
    if (is_grazed && (start->parallel || !o->blocks || !shows_past_edge(away, s->key))) return true;

    double winding = away > 0 ? 1 : -1;
    o->reversed = away < 0;
    bool is_front = o->reversed != v->geometry->scene->instances.items[s->instance].mirrored;
    o->facing = is_front && !is_grazed ? FACING_FRONT : FACING_BACK;
    o->normal = n = scale(n, winding); /* now away from the light */
    o->distance = distance *= winding;
    o->inverse_depth =
        start->parallel ? scale((dvec3){n.x, n.y, -distance}, 1 / n.z) : scale(n, 1 / distance);
    project(start, o, winding);

    /* Faces in contact with this one are not hidden, however the floats of the box test round. */
    float farthest = farthest_squared(s);
    vec3 back =
        narrow(add(add(scale(start->axis[0], n.x), scale(start->axis[1], n.y)), scale(start->axis[2], n.z)));
    o->behind[0] = -back.x, o->behind[1] = -back.y, o->behind[2] = -back.z;
    o->behind[3] = (float)distance + (float)(2 * SCENE_CONTACT) + 1e-6f * sqrtf(farthest);
    o->past_contact = start->parallel ? 1 : (float)(1 + 3 * SCENE_CONTACT / distance);

    /* Most back faces are behind a front face of the same solid, and need cut no beam if that goes first. */
    if (o->facing == FACING_BACK) s->key = farthest;
    /* One that blocks nothing goes after all that do, when what hides it is known. */
    if (!o->blocks) s->key = (farthest + 1) * 0x1p64f;
    o->turn = s->key;
    return true;
}

static bool lies_in_plane_of(const projected_face *p, const projected_face *q)
{
    for (int i = 0; i < p->corner_count; i++)
        if (fabs(dot(q->normal, p->corner[i]) - q->distance) > SCENE_CONTACT) return false;
    return true;
}

bool projections_in_contact(const projected_face *p, const projected_face *q)
{
    return dot(p->normal, q->normal) > 0.99 && (lies_in_plane_of(p, q) || lies_in_plane_of(q, p));
}
