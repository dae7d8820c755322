#include "core/atlas/shading_points.h"

#define SAME_WAY 0.9 /* the cosine between triangles that may share a shading point: 25 degrees */
#define NO_AREA 2e-6 /* texels: as little as film/coverage.h leaves out */

/* One patch's part of one texel, or several such. Its first three vectors are times its area, so that they
 * add. */
typedef struct {
    vec3 position, face, normal;
    float area;
    uint32_t block;
    uint16_t x, y;    /* the texel, in the block */
    uint32_t quarter; /* of the texel */
    struct {
        vec3 position, face;
        float area;
    } largest; /* of the parts */
} shading_point;

typedef ARRAY(shading_point) shading_point_list;

/* One patch, with fields over its texels. */
typedef struct {
    const patch *patch;
    field position, normal;
    dvec3 face;
} patch_fields;

static patch_fields patch_fields_of(const scene_mesh *mesh, const face_set *set, const patch *p, dvec3 origin)
{
    face_basis basis = face_basis_of(set, &set->faces.items[p->face]);
    affine2 to_face = affine2_inverse(&p->from_face);
    field plane = {{0, 0, 0}, basis.to_x, basis.to_y};
    field position = {add(basis.origin, field_at(&plane, to_face.origin)), field_at(&plane, to_face.x),
                      field_at(&plane, to_face.y)};
    patch_fields s = {p, position, .face = unit(cross(basis.to_x, basis.to_y))};
    s.position.origin = sub(position.origin, origin);

    dvec3 corner[3], normal[3];
    for (int k = 0; k < 3; k++) {
        uint32_t vertex = mesh->triangles[p->triangle].vertex[k];
        corner[k] = widen(mesh->positions[vertex]), normal[k] = widen(mesh->normals[vertex]);
        if (dot(normal[k], normal[k]) == 0) normal[k] = s.face;
    }
    face_basis triangle = {corner[0], sub(corner[1], corner[0]), sub(corner[2], corner[0])}, edges = triangle;
    edges.origin = (dvec3){0, 0, 0};
    field change = {{0, 0, 0}, sub(normal[1], normal[0]), sub(normal[2], normal[0])};
    s.normal = (field){add(normal[0], field_at(&change, face_coordinates(&triangle, position.origin))),
                       field_at(&change, face_coordinates(&edges, position.x)),
                       field_at(&change, face_coordinates(&edges, position.y))};
    return s;
}

/* Where a patch's outline crosses one texel's row or column. */
typedef struct {
    int count;
    vec2 corner[FACE_CORNERS + 5];
} clipped_polygon;

/* Cuts off and returns what has x less than `at`, with its axes swapped if `swap`. */
static inline void cut_off(clipped_polygon *rest, float at, bool swap, clipped_polygon *out)
{
    clipped_polygon whole = *rest;
    rest->count = out->count = 0;
    vec2 p = whole.corner[maxi(whole.count - 1, 0)];
    for (int i = 0; i < whole.count; p = whole.corner[i++]) {
        vec2 q = whole.corner[i];
        if (maxi(rest->count, out->count) + 2 > (int)COUNT_OF(whole.corner))
            break; /* only if rounding bent it */
        if ((p.x < at) != (q.x < at)) {
            vec2 meet = {at, p.y + (q.y - p.y) * ((at - p.x) / (q.x - p.x))};
            rest->corner[rest->count++] = out->corner[out->count++] = meet;
        }
        clipped_polygon *side = q.x < at ? out : rest;
        side->corner[side->count++] = q;
    }
    for (int i = 0; swap && i < out->count; i++) out->corner[i] = (vec2){out->corner[i].y, out->corner[i].x};
}

/* The part's x runs down the rows. */
static bool add_shading_point(const patch_fields *s, const clipped_polygon *part, int column, int row,
                              shading_point_list *out)
{
    vec2 o = part->corner[0], moment = {0, 0};
    float twice = 0;
    for (int i = 2; i < part->count; i++) {
        vec2 p = {part->corner[i - 1].x - o.x, part->corner[i - 1].y - o.y};
        vec2 q = {part->corner[i].x - o.x, part->corner[i].y - o.y};
        float share = fabsf(p.x * q.y - p.y * q.x);
        twice += share, moment.x += share * (p.x + q.x), moment.y += share * (p.y + q.y);
    }
    double area = twice / 2;
    if (!(area > NO_AREA)) return true;
    dvec2 at = {o.y + moment.y / (3 * twice), o.x + moment.x / (3 * twice)};
    dvec3 position = field_at(&s->position, at);
    return array_push(out, (shading_point){narrow(scale(position, area)),
                                           narrow(scale(s->face, area)),
                                           narrow(scale(field_at(&s->normal, at), area)),
                                           (float)area,
                                           s->patch->block,
                                           (uint16_t)(s->patch->x + column),
                                           (uint16_t)(s->patch->y + row),
                                           (at.x - column > 0.5) + 2u * (at.y - row > 0.5),
                                           {narrow(position), narrow(s->face), (float)area}});
}

static bool dice(const patch_fields *s, shading_point_list *out)
{
    const patch *p = s->patch;
    clipped_polygon columns = {.count = p->corner_count}, rows = {0}, part = {0};
    for (int k = 0; k < p->corner_count; k++) columns.corner[k] = p->corner[k];
    for (int x = 0; x < p->width; x++) {
        cut_off(&columns, x + 1 < p->width ? (float)(x + 1) : INFINITY, true, &rows);
        float top = (float)(p->height - 1);
        for (int k = 0; k < rows.count; k++) top = minf(top, rows.corner[k].x);
        for (int y = (int)maxf(top, 0); y < p->height && rows.count; y++) {
            cut_off(&rows, y + 1 < p->height ? (float)(y + 1) : INFINITY, false, &part);
            if (!add_shading_point(s, &part, x, y, out)) return false;
        }
    }
    return true;
}

static bool can_share(const shading_point *a, const shading_point *b)
{
    return a->block == b->block && a->x == b->x && a->y == b->y && a->quarter == b->quarter &&
           dot(widen(a->face), widen(b->face)) > SAME_WAY * a->area * b->area;
}

/* Adds each shading point to an earlier one that it can share with. Gives up in a long run of the table's
 * slots, which costs a merge and not a result. */
static bool merge(shading_point_list *list)
{
    size_t size = 16, kept = 0;
    while (size < 2 * list->count) size *= 2;
    uint32_t *table = allocate(uint32_t, size); /* one more than a kept shading point's index */
    if (!table) return false;
    for (size_t i = 0; i < list->count; i++) {
        shading_point s = list->items[i];
        uint32_t hash = ((s.block * 0x85EBCA6Bu + s.y) * 0xC2B2AE35u + 4u * s.x + s.quarter) * 0x9E3779B1u;
        uint32_t *slot = NULL;
        shading_point *into = NULL;
        for (uint32_t probe = 0; probe < 32 && !into && (!slot || *slot); probe++) {
            slot = &table[((hash ^ hash >> 15) + probe) & (size - 1)];
            if (*slot && can_share(&list->items[*slot - 1], &s)) into = &list->items[*slot - 1];
        }
        if (into) {
            into->position = addf(into->position, s.position), into->face = addf(into->face, s.face);
            into->normal = addf(into->normal, s.normal), into->area += s.area;
            if (s.largest.area > into->largest.area) into->largest = s.largest;
        } else {
            list->items[kept++] = s;
            *slot = (uint32_t)kept;
        }
    }
    list->count = kept;
    free(table);
    return true;
}

/* By block, and then along a Z curve, so that a pack's points are close together in the atlas. */
static int by_texel(const void *left, const void *right)
{
    const shading_point *a = left, *b = right;
    if (a->block != b->block) return a->block < b->block ? -1 : 1;
    unsigned across = a->x ^ b->x, down = a->y ^ b->y;
    if (across | down) return down < across && down < (down ^ across) ? a->x - b->x : a->y - b->y;
    return a->quarter < b->quarter ? -1 : 1; /* `quarter` is by now its place in the list */
}

static bool fits(const shading_point_pack *p, const shading_point *s)
{
    return p->block == s->block && maxi(p->right, s->x) - mini(p->left, s->x) < PACK_SIDE &&
           maxi(p->bottom, s->y) - mini(p->top, s->y) < PACK_SIDE;
}

static bool pack(shading_point_list *list, shading_point_set *out)
{
    for (uint32_t i = 0; i < list->count; i++) list->items[i].quarter = i;
    if (list->count) qsort(list->items, list->count, sizeof(shading_point), by_texel);
    for (size_t i = 0; i < list->count;) {
        const shading_point *s = &list->items[i];
        shading_point_pack p = {.block = s->block, .left = s->x, .top = s->y, .right = s->x, .bottom = s->y};
        for (int lane = 0; lane < LANES && i < list->count && fits(&p, s); lane++, i++, s++) {
            vf3_set_lane(&p.position, lane, narrow(scale(widen(s->position), 1.0 / s->area)));
            vf3_set_lane(&p.normal, lane, narrow(scale(widen(s->normal), 1.0 / s->area)));
            vf3_set_lane(&p.on_face, lane, s->largest.position);
            vf3_set_lane(&p.face, lane, s->largest.face);
            p.area[lane] = s->area, p.x[lane] = s->x, p.y[lane] = s->y;
            p.left = mini(p.left, s->x), p.right = maxi(p.right, s->x);
            p.top = mini(p.top, s->y), p.bottom = maxi(p.bottom, s->y);
        }
        if (!array_push(out, p)) return false;
    }
    return true;
}

bool shading_point_set_build(const scene_patches *r, uint32_t layout, uint32_t cluster,
                             shading_point_set *out)
{
    uint32_t number = r->atlas->layouts.items[layout].mesh;
    const beam_mesh *mesh = &r->geometry->meshes[number];
    const detail_cluster *p = &mesh->clusters.clusters.items[cluster];
    const patch_set *patches = &r->layouts[layout];
    shading_point_list list = {0};
    bool ok = true;
    for (uint32_t i = 0; i < p->face_count; i++) {
        uint32_t f = mesh->clusters.faces.items[p->first_face + i];
        for (uint32_t k = patches->first[f]; ok && k < patches->first[f + 1]; k++) {
            patch_fields s = patch_fields_of(&r->geometry->scene->meshes.items[number], &mesh->faces,
                                             &patches->patches.items[k], box_low(&p->bounds));
            ok = dice(&s, &list);
        }
    }
    ok = ok && merge(&list) && pack(&list, out);
    array_free(&list);
    return ok;
}
