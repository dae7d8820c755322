#include "core/tools/render/live.h"

#include "core/tools/render/live_kernel.h"

#define FLATNESS 1e-5 /* of the depth: far less than a pixel, and far more than rounding */

enum { PLANES = 11 };

struct live_light {
    isa_path isa;
    live_buffer buffer;
    float *planes;
    size_t columns, tile_count;
    extent *bounds;        /* of what each tile sees */
    cell_shape *cells;     /* for each of their cells */
    live_scratch *scratch; /* one for each worker */
    shadows shadows;

    const screen *screen; /* these two are the frame in hand */
    page *picture;
};

live_light *live_create(const scene *s, const light_set *lights, int width, int height, isa_path isa,
                        int workers)
{
    live_light *l = allocate(live_light, 1);
    if (!l) return NULL;
    size_t rows = (size_t)(height + LIVE_HEIGHT - 1) / LIVE_HEIGHT, apron = LIVE_APRON;
    l->isa = isa;
    l->columns = (size_t)(width + LIVE_WIDTH - 1) / LIVE_WIDTH;
    l->tile_count = l->columns * rows;
    size_t stride = l->columns * LIVE_WIDTH + 2 * apron, plane = stride * (rows * LIVE_HEIGHT + 2 * apron);
    l->planes = allocate(float, PLANES *plane);
    l->bounds = allocate(extent, l->tile_count);
    l->cells = allocate(cell_shape, l->tile_count * LIVE_CELLS);
    l->scratch = allocate(live_scratch, workers);
    if (!shadows_create(s, lights, height, isa, &l->shadows) || !l->planes || !l->bounds || !l->cells ||
        !l->scratch) {
        live_free(l);
        return NULL;
    }
    live_buffer *b = &l->buffer;
    b->stride = (ptrdiff_t)stride;
    b->inverse_depth = l->planes + apron * stride + apron;
    b->depth = b->inverse_depth + 10 * plane;
    for (size_t k = 0; k < 3; k++) {
        b->face[k] = b->inverse_depth + (1 + k) * plane;
        b->normal[k] = b->inverse_depth + (4 + k) * plane;
        b->lux[k] = b->inverse_depth + (7 + k) * plane;
    }
    return l;
}

void live_free(live_light *l)
{
    if (!l) return;
    shadows_free(&l->shadows);
    free(l->scratch);
    free(l->cells);
    free(l->bounds);
    free(l->planes);
    free(l);
}

static live_tile tile_at(const live_light *l, size_t index, int worker)
{
    return (live_tile){&l->buffer,
                       (int)(index % l->columns) * LIVE_WIDTH,
                       (int)(index / l->columns) * LIVE_HEIGHT,
                       LIVE_WIDTH,
                       LIVE_HEIGHT,
                       &l->bounds[index],
                       &l->cells[index * LIVE_CELLS],
                       &l->scratch[worker]};
}

/* A triangle's normals, along the camera's axes and on the side that is seen. */
typedef struct {
    const screen_triangle *triangle;
    dvec3 face, corner[3];
    bool smooth;
} normals;

static normals normals_of(const screen *s, const screen_triangle *t)
{
    const scene_instance *placed = &s->scene->instances.items[t->instance];
    const scene_mesh *mesh = &s->scene->meshes.items[placed->mesh];
    affine rays = screen_rays(s), turn = affine_for_normals(&placed->world);
    dvec3 plane = {t->inverse_depth.x / rays.x.x, t->inverse_depth.y / rays.y.y, 0};
    plane.z = t->inverse_depth.z - plane.x * rays.z.x - plane.y * rays.z.y;

    normals out = {.triangle = t, .face = unit(scale(plane, -1))};
    for (int k = 0; k < 3; k++) {
        dvec3 n = widen(mesh->normals[mesh->triangles[t->triangle].vertex[k]]);
        out.corner[k] = out.face;
        if (dot(n, n) == 0) continue;
        out.corner[k] = scale(unit(in_axes(s->camera.axis, affine_vector(&turn, n))), t->back ? -1 : 1);
        out.smooth = true;
    }
    return out;
}

static dvec3 normal_at(const normals *n, int x, int y)
{
    if (!n->smooth) return n->face;
    dvec2 at = screen_point(n->triangle, x, y);
    return unit(
        add(scale(n->corner[0], 1 - at.x - at.y), add(scale(n->corner[1], at.x), scale(n->corner[2], at.y))));
}

static void put(float *const planes[3], ptrdiff_t at, dvec3 v)
{
    planes[0][at] = (float)v.x, planes[1][at] = (float)v.y, planes[2][at] = (float)v.z;
}

/* The box around the part of a tile's frustum that lies between two inverse depths. */
static extent slab(const affine *rays, const live_tile *t, double least, double most)
{
    if (most == 0) return (extent){.half = {-1, -1, -1}};
    dvec3 first = affine_vector(rays, (dvec3){t->x, t->y, 1});
    dvec3 last = affine_vector(rays, (dvec3){t->x + LIVE_WIDTH, t->y + LIVE_HEIGHT, 1});
    return extent_between(
        (dvec3){mind(first.x / least, first.x / most), mind(first.y / least, first.y / most), 1 / most},
        (dvec3){maxd(last.x / least, last.x / most), maxd(last.y / least, last.y / most), 1 / least});
}

/* NULL for a backdrop too. It takes no light, and a sun's map that covered it would be very coarse. */
static const screen_triangle *receiver_at(const screen *s, int x, int y)
{
    const screen_triangle *t = screen_at(s, x, y);
    return t && s->scene->instances.items[t->instance].role.kind != ROLE_BACKDROP ? t : NULL;
}

static cell_shape describe_cell(const screen *s, const live_tile *cell)
{
    const live_buffer *b = cell->buffer;
    cell_shape shape = {.least = INFINITY};
    if (cell->x + LANES <= s->width && cell->y < s->height) shape.flat = receiver_at(s, cell->x, cell->y);
    normals n = {0};
    for (int y = cell->y; y < mini(cell->y + cell->height, s->height); y++)
        for (int x = cell->x; x < mini(cell->x + cell->width, s->width); x++) {
            const screen_triangle *t = receiver_at(s, x, y);
            ptrdiff_t at = y * b->stride + x;
            dvec3 pixel = {x, y, 1};
            float inverse_depth = b->inverse_depth[at] = t ? (float)dot(t->inverse_depth, pixel) : 0;
            if (shape.flat && t != shape.flat &&
                !(fabs(dot(shape.flat->inverse_depth, pixel) - inverse_depth) < FLATNESS * inverse_depth))
                shape.flat = NULL;
            if (!(inverse_depth > 0)) continue;

            if (t != n.triangle) n = normals_of(s, t);
            b->depth[at] = 1 / inverse_depth;
            put(b->face, at, n.face);
            put(b->normal, at, normal_at(&n, x, y));
            shape.least = minf(shape.least, inverse_depth), shape.most = maxf(shape.most, inverse_depth);
        }
    return shape;
}

static status describe_tile(void *context, size_t index, int worker, error *err)
{
    (void)err;
    live_light *l = context;
    live_tile tile = tile_at(l, index, worker);
    float least = INFINITY, most = 0;
    for (int i = 0; i < LIVE_CELLS; i++) {
        live_tile cell = live_cell(&tile, i);
        tile.cells[i] = describe_cell(l->screen, &cell);
        least = minf(least, tile.cells[i].least), most = maxf(most, tile.cells[i].most);
    }
    l->bounds[index] = slab(&l->buffer.rays, &tile, least, most);
    return STATUS_OK;
}

static status light_tile(void *context, size_t index, int worker, error *err)
{
    (void)err;
    const live_light *l = context;
    live_tile tile = tile_at(l, index, worker);
    for (size_t i = 0; i < l->shadows.count; i++)
        ISA_CHOOSE(l->isa, live_light_tile)(&tile, &l->screen->camera, &l->shadows.lights[i]);
    return STATUS_OK;
}

static status colour_row(void *context, size_t row, int worker, error *err)
{
    (void)worker, (void)err;
    const live_light *l = context;
    const screen *s = l->screen;
    float *const *lux = l->buffer.lux;
    screen_paint paint = {0};
    for (int x = 0, y = (int)row; x < s->width; x++) {
        const screen_triangle *t = screen_at(s, x, y);
        ptrdiff_t at = y * l->buffer.stride + x;
        dvec3 light = {lux[0][at], lux[1][at], lux[2][at]};
        if (l->shadows.sources->count == 0)
            light.x = light.y = light.z = 0.2 + fabsf(l->buffer.normal[2][at]); /* from the eye */
        l->picture->texels[row * (size_t)s->width + (size_t)x] =
            t ? narrow(screen_radiance(s, &paint, x, y, light)) : (vec3){0};
    }
    /* Clears the row for the next frame. */
    for (int k = 0; k < 3; k++)
        memset(lux[k] + (ptrdiff_t)row * l->buffer.stride, 0, (size_t)s->width * sizeof(float));
    return STATUS_OK;
}

status live_show(live_light *l, const screen *s, bool moved, pool *threads, page *picture, error *err)
{
    l->screen = s, l->picture = picture;
    l->buffer.rays = screen_rays(s);
    if (moved) shadows_forget(&l->shadows);
    TRY(pool_for(threads, l->tile_count, describe_tile, l, err));
    for (size_t first = 0; first < l->shadows.sources->count; first += l->shadows.count) {
        TRY(shadows_draw(&l->shadows, first, &s->camera, l->bounds, l->tile_count, threads, err));
        TRY(pool_for(threads, l->tile_count, light_tile, l, err));
    }
    return pool_for(threads, (size_t)s->height, colour_row, l, err);
}
