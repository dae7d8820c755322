/* One-sided faces that came out dark, though light falls on their backs.
 *
 * That alone is no fault: a ceiling has the sun on its back, and a shade its lamp. So each sheet of a mesh is
 * also asked what its two sides look out on, and is reported only if that shows it to be the wrong way round.
 * A few rays dismiss most. The dark sheets go first, and any effort that is left goes to the others. */
#include "core/diagnose/outlook.h"

#define DIM 0.9        /* of the light on a sheet's back: more than a white floor returns to its front */
#define OPPOSED (-0.5) /* a cosine: no smoothing bends a normal so far from its face's */

/* In square metres. */
#define LEAST_AREA 0.02
#define LEAST_LONE_AREA 0.2 /* of a part of a mesh that has only a lamp against it: more than a leaf */

/* In metres from a lamp. */
#define FITTING 0.3 /* what is nearer is a part of the lamp */
#define SHADE 1.2   /* so is what is nearer than this and curves round it */

/* Shares of what a side sees. */
#define SOME 0.125
#define CLEARLY_MORE 0.2
#define OPEN 0.4     /* the most backs: the walls beside a flipped one may be flipped too */
#define COVERED 0.25 /* the most that is close behind: a label on a wall has more */
#define IN_VIEW 0.33 /* the least that is clear behind: the back of a bed has less */

#define CLASHING 0.45 /* of a sheet's border: a tile in a corner has two neighbours */

enum { GLANCES = 4, FIRST_RAYS = 8, RAYS = 128 };

typedef struct {
    const mesh_sheet *sheet;
    double area;   /* in square metres */
    bool is_whole; /* it is most of its mesh */
    sheet_points points;
    double front_lux;

    /* Once it is found to be lit from behind. */
    double back_lux;
    shine brightest;
    int shown; /* the point that has that */
} suspect;

/* The others are drawn from both sides, or regardless of their light. */
static bool may_be_flipped(const inquiry *q, const scene_material *m)
{
    return !needs_no_light(m) && !(m->double_sided && q->settings->double_sided != SIDES_FRONT);
}

static bool sample(const darkness_search *h, suspect *s)
{
    const scene *all = h->inquiry->scene;
    sheet_points *p = &s->points;
    sequence run = {0};
    double sum = 0, lux;
    for (int i = 0; i < SHEET_SAMPLES; i++) {
        dvec3 u = sequence_next(&run);
        ray_hit on = {p->instance, s->sheet->samples[i], triangle_point((dvec2){u.x, u.y}), .front = true};
        if (!may_be_flipped(h->inquiry, material_at(all, on.instance, on.triangle)) ||
            !readout_at(h->baked, &on, &lux))
            continue;
        p->on[p->count] = on, p->point[p->count] = place_of(all, &on);
        if (length(p->point[p->count].face) > 0) p->count++, sum += lux;
    }
    s->front_lux = sum / maxi(p->count, 1);
    return 2 * p->count >= SHEET_SAMPLES;
}

static bool is_dark(const suspect *s) { return s->front_lux < DARK * s->back_lux; }

static bool clashes_with_neighbours(const mesh_sheet *sheet)
{
    return sheet->clash > CLASHING * sheet->border;
}

/* Whether faces that point the other way lie on its back, as when a curtain is modelled twice over. */
static bool is_lined(darkness_search *h, const sheet_points *p)
{
    const inquiry *q = h->inquiry;
    double gap = 4 * ray_clearance(q->rays);
    int lined = 0;
    for (const surface_point *at = p->point; at < p->point + GLANCES; at++, h->effort--) {
        ray r = {sub(at->position, scale(at->face, gap)), at->face, 0, 2 * gap};
        ray_hit hit;
        lined += ray_cast(q->rays, &r, 0, &hit) && hit.front;
    }
    return 2 * lined >= GLANCES;
}

/* Sets what the first `count` points get on their backs. */
static void light_back(darkness_search *h, suspect *s, int count, double reach, const outlook *back)
{
    s->back_lux = back->lux, s->brightest = (shine){0}, s->shown = 0;
    for (int i = 0; i < count; i++) {
        shine next = shine_on(h, &s->points.point[i], SHEET_BACK, reach, isinf(reach));
        s->back_lux += next.lux / count;
        if (next.lux > s->brightest.lux) s->brightest = next, s->shown = i;
    }
}

static bool survives_glance(darkness_search *h, suspect *s)
{
    outlook back = outlook_from(h, &s->points, SHEET_BACK, FIRST_RAYS);
    bool is_solid = back.escapes + back.fronts == 0; /* then only a lamp within can light it */
    if (!is_solid && back.fronts == 0 && s->front_lux > h->dark && !clashes_with_neighbours(s->sheet) &&
        outlook_from(h, &s->points, SHEET_FRONT, FIRST_RAYS).room > 0.5)
        return false;
    light_back(h, s, GLANCES, is_solid ? 2 * back.farthest : INFINITY, &back);
    return s->front_lux < 2 * s->back_lux && !is_lined(h, &s->points);
}

static bool is_part_of_lamp(const suspect *s, const outlook *back)
{
    const light_source *l = s->brightest.light;
    if (!l || is_distant(l)) return false;
    double distance = 0;
    for (int i = 0; i < s->points.count; i++)
        distance += length(sub(light_bound(l).centre, s->points.point[i].position)) / s->points.count;
    return distance < (back->backs > SOME ? SHADE : FITTING);
}

/* Whether lamps shine on most of its back, and nothing to speak of on its front. */
static bool has_lamps_only_behind(darkness_search *h, const suspect *s)
{
    int unlit = 0;
    for (const surface_point *p = s->points.point; p < s->points.point + s->points.count; p++) {
        unlit += !shine_on(h, p, SHEET_BACK, INFINITY, false).light;
        if (4 * unlit > s->points.count || (!is_dark(s) && shine_on(h, p, SHEET_FRONT, INFINITY, true).light))
            return false;
    }
    return true;
}

static bool faces_down(const sheet_points *p)
{
    double sum = 0;
    for (int i = 0; i < p->count; i++) sum += p->point[i].face.y;
    return sum < DOWNWARD * p->count;
}

static bool is_wrong_way_round(darkness_search *h, const suspect *s, const outlook *front,
                               const outlook *back)
{
    bool is_open_behind = back->backs < OPEN;
    /* Nobody looks at the outer skin of an interior that stands in nothing. */
    if (back->fronts < SOME / 2 && front->backs > 0.5 && share_into_rooms(h, &s->points) > CLEARLY_MORE)
        return false;
    if (clashes_with_neighbours(s->sheet) && is_open_behind && back->fronts + CLEARLY_MORE > front->props)
        return true;

    /* It is closed and faces in. It is a solid turned inside out if it is empty, and is small or stands among
     * other things. Otherwise it is a room. A dome has had its own warning. */
    if (front->own > 0.5 && front->escapes == 0)
        return !h->inquiry->warnings->raised[WARNING_SKY_REACHES_NOTHING] && is_dark(s) && is_open_behind &&
               front->props == 0 && (front->mean_distance < HEADROOM / 2 || back->fronts > SOME);

    /* Its front looks into a solid, or into nothing. */
    if (is_open_behind && front->backs > 0.5) return back->fronts + CLEARLY_MORE > front->fronts;
    if (is_open_behind && front->fronts < SOME / 2 &&
        (is_dark(s) || back->fronts > SOME || faces_down(&s->points)))
        return true;

    bool is_wall_of_room = front->room > back->fronts + CLEARLY_MORE;
    return !is_wall_of_room && (s->is_whole || s->area > LEAST_LONE_AREA) && has_lamps_only_behind(h, s);
}

static bool is_lit_from_behind(darkness_search *h, suspect *s)
{
    if (!survives_glance(h, s)) return false;
    outlook back = outlook_from(h, &s->points, SHEET_BACK, RAYS);
    if (back.close > COVERED || back.clear < IN_VIEW) return false;
    light_back(h, s, s->points.count, INFINITY, &back);
    if (s->back_lux <= DARK * h->dark || s->front_lux >= DIM * s->back_lux) return false;
    if (is_part_of_lamp(s, &back)) return false;
    outlook front = outlook_from(h, &s->points, SHEET_FRONT, RAYS);
    return is_wrong_way_round(h, s, &front, &back);
}

/* Telling ------------------------------------------------------------------------------------------------ */

static status tell(const darkness_search *h, const suspect *s, error *err)
{
    const inquiry *q = h->inquiry;
    const ray_hit *on = &s->points.on[s->shown];
    const scene_primitive *p = scene_primitive_of(scene_mesh_of(q->scene, on->instance), on->triangle);
    const light_source *l = s->brightest.light;
    error what = {"This mesh is"}, source = {""};
    if (!s->is_whole)
        error_format(&what, "%.3g square metres of its primitive %u%s%s%s are", s->area, p->number,
                     p->material ? ", with " : "",
                     p->material ? warnings_label_in(gltf_materials(q->doc), "material", p->material - 1).text
                                 : "",
                     p->material ? "," : "");
    if (l && l->node != SCENE_NO_NODE)
        error_format(&source, ", here from %s", warnings_label(q->warnings, l->node).text);
    return warnings_raise(q->warnings, WARNING_LIT_FROM_BEHIND, q->scene->instances.items[on->instance].node,
                          &s->points.point[s->shown].position, err,
                          "%s %s, since the light falls on the backs of the faces%s. Flip their normals, %s.",
                          what.message, is_dark(s) ? "dark" : "dim", source.message,
                          material_of(q->scene, p)->double_sided ? "or bake with --double-sided auto"
                                                                 : "or make their material double-sided");
}

static status explain_normals(darkness_search *h, uint32_t instance, error *err)
{
    const inquiry *q = h->inquiry;
    sequence run = {0};
    surface_point p = {0};
    int opposed = 0;
    for (int i = 0; i < SHEET_SAMPLES; i++) {
        ray_hit on = point_of(q->scene, instance, &run);
        surface_point next = place_of(q->scene, &on);
        if (length(next.face) == 0 || !may_be_flipped(q, material_at(q->scene, instance, on.triangle)))
            continue;
        if (dot(next.normal, next.face) > OPPOSED) return STATUS_OK;
        p = next, opposed++;
    }
    if (2 * opposed < SHEET_SAMPLES) return STATUS_OK;
    uint32_t node = q->scene->instances.items[instance].node;
    h->is_named[node] = true;
    return warnings_raise(q->warnings, WARNING_LIT_FROM_BEHIND, node, &p.position, err,
                          "This mesh is dark, since its vertex normals point to the backs of its faces. "
                          "Recalculate its normals, or reverse the winding of its triangles.");
}

/* Going through the sheets ------------------------------------------------------------------------------- */

static bool has_one_sided_faces(const inquiry *q, const scene_mesh *mesh)
{
    for (const scene_primitive *p = mesh->primitives; p < mesh->primitives + mesh->primitive_count; p++)
        if (may_be_flipped(q, material_of(q->scene, p))) return true;
    return false;
}

/* Square metres for each of the mesh's own units. It is exact only if the instance is not stretched. */
static double area_scale(const scene_instance *placed)
{
    const affine *w = &placed->world;
    return (length(cross(w->x, w->y)) + length(cross(w->y, w->z)) + length(cross(w->z, w->x))) / 3;
}

/* Those that are dark, or else the others. `set` is the mesh's, and is empty until it is needed. */
static status explain_sheets(darkness_search *h, uint32_t instance, sheet_set *set, bool are_dark, error *err)
{
    const scene *all = h->inquiry->scene;
    const scene_instance *placed = &all->instances.items[instance];
    double to_metres = area_scale(placed), total = 0;
    if (!set->sheet_of && !sheet_set_build(scene_mesh_of(all, instance), LEAST_AREA / to_metres, set))
        return FAIL_MEMORY(err);
    for (size_t i = 0; i < set->sheets.count; i++) total += set->sheets.items[i].area;

    for (size_t i = 0; i < set->sheets.count && h->effort > 0; i++) {
        const mesh_sheet *sheet = &set->sheets.items[i];
        suspect s = {sheet, sheet->area * to_metres, sheet->area > 0.9 * total,
                     .points = {instance, set->sheet_of}};
        if (!s.is_whole && (s.area < LEAST_AREA || sheet->is_remainder)) continue;
        h->effort -= 2;
        if (!sample(h, &s) || (s.front_lux <= h->dark) != are_dark || !is_lit_from_behind(h, &s)) continue;
        TRY(tell(h, &s, err));
        h->is_named[placed->node] = placed->copy > 0;
    }
    return STATUS_OK;
}

static status explain_instances(darkness_search *h, sheet_set *sets, bool are_dark, error *err)
{
    const scene *s = h->inquiry->scene;
    for (uint32_t i = 0; i < s->instances.count && h->effort > 0; i++) {
        if (are_dark && is_to_be_examined(h, i)) TRY(explain_normals(h, i, err));
        if (is_to_be_examined(h, i) && has_one_sided_faces(h->inquiry, scene_mesh_of(s, i)))
            TRY(explain_sheets(h, i, &sets[s->instances.items[i].mesh], are_dark, err));
    }
    return STATUS_OK;
}

status explain_flipped(darkness_search *h, error *err)
{
    size_t count = h->inquiry->scene->meshes.count;
    sheet_set *sets = allocate(sheet_set, count);
    status st = sets ? explain_instances(h, sets, true, err) : FAIL_MEMORY(err);
    if (st == STATUS_OK) st = explain_instances(h, sets, false, err);
    for (size_t i = 0; sets && i < count; i++) sheet_set_free(&sets[i]);
    free(sets);
    return st;
}
