#include "core/atlas/islands.h"

#include "core/atlas/bits.h"
#include "core/atlas/footprint.h"
#include "core/base/box2.h"
#include "core/base/forest.h"

typedef struct {
    float place[5]; /* position and coordinates */
    uint32_t vertex;
} vertex_key;

static int by_place(const void *left, const void *right)
{
    const vertex_key *a = left, *b = right;
    for (size_t i = 0; i < COUNT_OF(a->place); i++)
        if (a->place[i] != b->place[i]) return a->place[i] < b->place[i] ? -1 : 1;
    return 0;
}

static bool join_vertices(const scene_mesh *mesh, const chart_set *set, uint32_t *parent)
{
    vertex_key *corners = allocate(vertex_key, mesh->vertex_count);
    if (!corners) return false;
    for (uint32_t v = 0; v < mesh->vertex_count; v++) {
        vec3 p = mesh->positions[v];
        corners[v] = (vertex_key){{p.x, p.y, p.z, mesh->given_uv[v].x, mesh->given_uv[v].y}, v};
        parent[v] = v;
    }
    qsort(corners, mesh->vertex_count, sizeof *corners, by_place);
    for (const vertex_key *c = corners + 1; c < corners + mesh->vertex_count; c++)
        if (by_place(c - 1, c) == 0) forest_join(parent, c[-1].vertex, c->vertex);
    free(corners);

    for (size_t i = 0; i < set->triangles.count; i++) {
        const uint32_t *v = mesh->triangles[set->triangles.items[i].triangle].vertex;
        forest_join(parent, v[0], v[1]), forest_join(parent, v[0], v[2]);
    }
    return true;
}

static int by_island(const void *left, const void *right, void *island_of)
{
    uint32_t a = ((const uv_triangle *)left)->triangle, b = ((const uv_triangle *)right)->triangle;
    const uint32_t *island = island_of;
    if (island[a] != island[b]) return island[a] < island[b] ? -1 : 1;
    return (a > b) - (a < b);
}

bool islands_find(const scene_mesh *mesh, chart_set *set, uint32_t **island_of)
{
    uint32_t *island = *island_of = allocate(uint32_t, mesh->triangle_count);
    uint32_t *parent = allocate(uint32_t, mesh->vertex_count);
    bool ok = island && parent && join_vertices(mesh, set, parent);
    if (ok) {
        uv_triangle *triangles = set->triangles.items, *end = triangles + set->triangles.count;
        for (const uv_triangle *p = triangles; p < end; p++)
            island[p->triangle] = forest_root(parent, mesh->triangles[p->triangle].vertex[0]);
        qsort_r(triangles, set->triangles.count, sizeof *triangles, by_island, island);

        uint32_t root = island[triangles->triangle], number = 0;
        for (const uv_triangle *p = triangles; p < end; p++) {
            number += island[p->triangle] != root;
            root = island[p->triangle];
            island[p->triangle] = number;
        }
    }
    free(parent);
    return ok;
}

typedef struct {
    atlas_size size;
    int stride, padding;
    uint64_t *taken; /* texels of an earlier island, or within the padding of one */
    ARRAY(uv_triangle) moved;
} island_grid;

/* Traces an island within its own bounds, which start at (*x, *y). */
static bool trace_island(island_grid *s, const uv_triangle *triangles, size_t count, int *x, int *y,
                         footprint *out)
{
    box2 box = BOX2_EMPTY;
    for (size_t i = 0; i < count; i++) box = box2_union(box, box2_around(triangles[i].uv));
    *x = mini((int)box.low.x, s->size.width - 1);
    *y = mini((int)box.low.y, s->size.height - 1);

    if (!array_reserve(&s->moved, count)) return false;
    for (size_t i = 0; i < count; i++)
        for (int k = 0; k < 3; k++) s->moved.items[i].uv[k] = sub2(triangles[i].uv[k], (dvec2){*x, *y});
    atlas_size size = {maxi((int)ceil(box.high.x) - *x, 1), maxi((int)ceil(box.high.y) - *y, 1)};
    return footprint_trace(s->moved.items, count, size, false, out);
}

/* False if the shape meets what is taken. */
static bool take(island_grid *s, const footprint *shape, int x, int y)
{
    const texel_run *runs = shape->runs.items, *end = runs + shape->runs.count;
    for (const texel_run *r = runs; r < end; r++)
        if (bits_last_set(s->taken + (size_t)(y + r->y) * s->stride, x + r->start, x + r->end) >= 0)
            return false;
    for (const texel_run *r = runs; r < end; r++) {
        int start = maxi(x + r->start - s->padding, 0), stop = mini(x + r->end + s->padding, s->size.width);
        int last = mini(y + r->y + s->padding, s->size.height - 1);
        for (int row = maxi(y + r->y - s->padding, 0); row <= last; row++)
            bits_set(s->taken + (size_t)row * s->stride, start, stop);
    }
    return true;
}

bool islands_are_apart(const chart_set *set, const uint32_t *island_of, atlas_size size, int padding,
                       bool *apart)
{
    island_grid s = {.size = size, .stride = bits_words(size.width), .padding = padding};
    s.taken = allocate(uint64_t, (size_t)s.stride * size.height);
    bool ok = s.taken != NULL;
    *apart = true;

    const uv_triangle *next = set->triangles.items, *end = next + set->triangles.count;
    while (ok && *apart && next < end) {
        const uv_triangle *first = next;
        while (next < end && island_of[next->triangle] == island_of[first->triangle]) next++;
        footprint shape = {0};
        int x, y;
        ok = trace_island(&s, first, (size_t)(next - first), &x, &y, &shape);
        *apart = ok && take(&s, &shape, x, y);
        footprint_free(&shape);
    }
    free(s.taken);
    array_free(&s.moved);
    return ok;
}
