/* Builds atlases for small scenes and puts each to a brute-force judge that shares no code with them. */
#include "core/atlas/atlas.h"
#include "tests/support/test.h"

static pool one_thread = {.threads = 1};

static const atlas_options USUAL = {.texel_size = 0.1, .page_size = 256, .padding = 2, .max_texels = 1e9};

/* Scenes. Every triangle has vertices of its own, so everything depends on welding. */

typedef ARRAY(vec3) soup;

static void add_triangle(soup *s, dvec3 a, dvec3 b, dvec3 c)
{
    expect(array_push(s, narrow(a)) && array_push(s, narrow(b)) && array_push(s, narrow(c)), "no memory");
}

static void add_quad(soup *s, dvec3 corner, dvec3 u, dvec3 v)
{
    add_triangle(s, corner, add(corner, u), add(add(corner, u), v));
    add_triangle(s, corner, add(add(corner, u), v), add(corner, v));
}

static void add_floor(soup *s, double width, double depth)
{
    add_quad(s, (dvec3){0, 0, 0}, (dvec3){0, 0, depth}, (dvec3){width, 0, 0});
}

/* u and v run from 0 to 1. */
typedef dvec3 surface_fn(double u, double v);

static void add_surface(soup *s, surface_fn *at, int columns, int rows)
{
    for (int i = 0; i < columns; i++) {
        for (int j = 0; j < rows; j++) {
            double u0 = (double)i / columns, u1 = (i + 1.0) / columns, v0 = (double)j / rows,
                   v1 = (j + 1.0) / rows;
            add_triangle(s, at(u0, v0), at(u1, v0), at(u1, v1));
            add_triangle(s, at(u0, v0), at(u1, v1), at(u0, v1));
        }
    }
}

static dvec3 tube(double u, double v)
{
    return (dvec3){cos(2 * PI * fmod(u, 1)), 2 * v, sin(2 * PI * fmod(u, 1))};
}
static dvec3 saddle(double u, double v) { return (dvec3){4 * u, 8 * (u - 0.5) * (v - 0.5), 4 * v}; }
static dvec3 spiral_ramp(double u, double v)
{
    return (dvec3){(2 + v) * cos(15 * u), 3 * u, (2 + v) * sin(15 * u)};
}

static dvec3 ball(double u, double v)
{
    dvec3 around = tube(u, 0);
    return (dvec3){2 * around.x * sin(PI * v), 2 * cos(PI * v), 2 * around.z * sin(PI * v)};
}

/* Takes the soup's memory. */
static void add_mesh(scene *s, soup *from)
{
    uint32_t count = from->count / 3;
    scene_mesh mesh = {.number = s->meshes.count,
                       .vertex_count = 3 * count,
                       .triangle_count = count,
                       .primitive_count = 1,
                       .positions = from->items,
                       .normals = allocate(vec3, 3 * count),
                       .triangles = allocate(scene_triangle, count),
                       .primitives = allocate(scene_primitive, 1)};
    expect(mesh.normals && mesh.triangles && mesh.primitives && array_push(&s->meshes, mesh), "no memory");
    for (uint32_t t = 0; t < count; t++) mesh.triangles[t] = (scene_triangle){{3 * t, 3 * t + 1, 3 * t + 2}};
    mesh.primitives[0] = (scene_primitive){.vertex_count = 3 * count, .triangle_count = count};
    *from = (soup){0};
}

static affine scaled(double x, double y, double z)
{
    return (affine){{x, 0, 0}, {0, y, 0}, {0, 0, z}, {0, 0, 0}};
}

/* Of the latest mesh. */
static void add_instance(scene *s, affine world)
{
    scene_instance instance = {.node = s->instances.count,
                               .mesh = s->meshes.count - 1,
                               .world = world,
                               .mirrored = affine_determinant(&world) < 0,
                               .texel_scale = 1};
    expect(array_push(&s->instances, instance), "no memory");
}

static scene scene_of(soup *from)
{
    scene s = {0};
    add_mesh(&s, from);
    add_instance(&s, AFFINE_IDENTITY);
    return s;
}

static dvec3 random_vector(uint64_t *seed, double size)
{
    double x = random_between(seed, -size, size), y = random_between(seed, -size, size);
    return (dvec3){x, y, random_between(seed, -size, size)};
}

/* On a coarse grid, so that corners coincide, edges have many faces, and faces overlap in one plane. */
static dvec3 random_grid_point(uint64_t *seed)
{
    dvec3 p = random_vector(seed, 2);
    return (dvec3){floor(p.x), p.y < 1, floor(p.z)};
}

static void add_random_mesh(scene *s, uint64_t *seed)
{
    soup mesh = {0};
    for (int i = 0; i < 20; i++) {
        dvec3 a = random_grid_point(seed), b = random_grid_point(seed), c = random_grid_point(seed);
        add_triangle(&mesh, a, b, c);
        if (i % 5 == 0) add_triangle(&mesh, a, b, c);
        if (i % 7 == 0) add_triangle(&mesh, c, b, a);
        b = add(a, random_vector(seed, 3));
        add_triangle(&mesh, a, b, add(b, random_vector(seed, pow(10, random_between(seed, -6, 1)))));
    }
    add_mesh(s, &mesh);
}

static scene random_scene(uint64_t seed)
{
    scene s = {0};
    for (int mesh = 0; mesh < 3; mesh++) {
        add_random_mesh(&s, &seed);
        for (int i = 0; i <= mesh; i++) {
            dvec3 size = add((dvec3){1, 1, 1}, random_vector(&seed, mesh == 1 ? 0.6 : 0.04));
            add_instance(&s, scaled(i == 1 ? -size.x : size.x, size.y, size.z));
        }
    }
    return s;
}

/* The judge. */

typedef struct {
    size_t instance;
    uint32_t page;
    dvec2 uv[3];
    dvec3 world[3];
    size_t island; /* another piece that is joined to this one, or itself */
} placed;

typedef ARRAY(placed) placed_list;

static double uv_area(const placed *p)
{
    return cross2(sub2(p->uv[1], p->uv[0]), sub2(p->uv[2], p->uv[0])) / 2;
}
static double world_area(const placed *p)
{
    return length(area_normal(p->world[0], p->world[1], p->world[2])) / 2;
}

static atlas_cut cut_of(const atlas_layout *layout, const atlas_piece *piece)
{
    if (piece->cut == ATLAS_UNCUT) return (atlas_cut){{{0, 0}, {1, 0}, {0, 1}}};
    expect(layout->cuts.items && piece->cut < layout->cuts.count, "no such cut");
    return layout->cuts.items[piece->cut];
}

static placed place_piece(const scene *s, const atlas *a, size_t instance, uint32_t triangle,
                          const atlas_piece *piece)
{
    const atlas_layout *layout = &a->layouts.items[a->instances[instance].layout];
    const scene_mesh *mesh = &s->meshes.items[layout->mesh];
    expect(layout->mesh == s->instances.items[instance].mesh && piece->block < layout->blocks.count,
           "bad index");
    atlas_size block = layout->blocks.items[piece->block];
    atlas_place at = a->places.items[a->instances[instance].first_place + piece->block];
    expect(at.page < a->pages.count && at.x >= 0 && at.x + block.width <= a->pages.items[at.page].width &&
               at.y >= 0 && at.y + block.height <= a->pages.items[at.page].height,
           "a block is outside its page");

    atlas_cut cut = cut_of(layout, piece);
    dvec3 v[3];
    for (int k = 0; k < 3; k++)
        v[k] = affine_vector(&s->instances.items[instance].world,
                             widen(mesh->positions[mesh->triangles[triangle].vertex[k]]));
    placed p = {.instance = instance, .page = at.page};
    for (int k = 0; k < 3; k++) {
        vec2 uv = piece->uv[k];
        expect(uv.x >= 0 && uv.x <= block.width && uv.y >= 0 && uv.y <= block.height,
               "a piece is outside its block");
        p.uv[k] = add2(widen2(uv), (dvec2){at.x, at.y});
        p.world[k] =
            add(v[0], add(scale(sub(v[1], v[0]), cut.corner[k].x), scale(sub(v[2], v[0]), cut.corner[k].y)));
    }
    return p;
}

/* Checks on the way that every triangle's pieces add up to it. */
static placed_list place_all(const scene *s, const atlas *a)
{
    placed_list all = {0};
    for (size_t i = 0; i < s->instances.count; i++) {
        const atlas_layout *layout = &a->layouts.items[a->instances[i].layout];
        for (uint32_t t = 0; t < s->meshes.items[layout->mesh].triangle_count; t++) {
            double share = 0;
            for (uint32_t k = layout->first_piece[t]; k < layout->first_piece[t + 1]; k++) {
                const atlas_piece *piece = &layout->pieces.items[k];
                atlas_cut cut = cut_of(layout, piece);
                share += cross2(sub2(cut.corner[1], cut.corner[0]), sub2(cut.corner[2], cut.corner[0]));
                placed p = place_piece(s, a, i, t, piece);
                p.island = all.count;
                expect(array_push(&all, p), "no memory");
            }
            expect_near(share, 1, 1e-9);
        }
    }
    return all;
}

/* Whether two convex shapes reach more than `depth` into each other across every edge of the first. */
static bool reach_across(const dvec2 *a, int a_count, const dvec2 *b, int b_count, double depth)
{
    for (int k = 0; k < a_count; k++) {
        dvec2 edge = sub2(a[(k + 1) % a_count], a[k]);
        double a_low = INFINITY, a_high = -INFINITY, b_low = INFINITY, b_high = -INFINITY;
        for (int i = 0; i < a_count; i++) {
            a_low = mind(a_low, cross2(edge, a[i]));
            a_high = maxd(a_high, cross2(edge, a[i]));
        }
        for (int i = 0; i < b_count; i++) {
            b_low = mind(b_low, cross2(edge, b[i]));
            b_high = maxd(b_high, cross2(edge, b[i]));
        }
        if (mind(a_high - b_low, b_high - a_low) <= depth * sqrt(dot2(edge, edge))) return false;
    }
    return true;
}

static bool meet(const dvec2 *a, int a_count, const dvec2 *b, int b_count, double depth)
{
    return reach_across(a, a_count, b, b_count, depth) && reach_across(b, b_count, a, a_count, depth);
}

static bool are_joined(const placed *a, const placed *b)
{
    for (int i = 0; i < 3; i++) {
        for (int k = 0; k < 3; k++) {
            dvec2 gap = sub2(a->uv[i], b->uv[k]);
            if (dot2(gap, gap) < 1e-6 && length(sub(a->world[i], b->world[k])) < 1e-3)
                return a->instance == b->instance;
        }
    }
    return false;
}

static size_t island_of(placed *all, size_t i)
{
    while (all[i].island != i) i = all[i].island = all[all[i].island].island;
    return i;
}

/* Returns the number of islands. */
static size_t expect_no_overlap(placed *all, size_t count)
{
    size_t islands = 0;
    for (size_t i = 0; i < count; i++) {
        if (uv_area(&all[i]) == 0) continue;
        islands++;
        for (size_t k = 0; k < i; k++) {
            if (all[i].page != all[k].page || uv_area(&all[k]) == 0) continue;
            expect(!meet(all[i].uv, 3, all[k].uv, 3, 2e-3), "pieces %zu and %zu overlap", i, k);
            if (!are_joined(&all[i], &all[k]) || island_of(all, i) == island_of(all, k)) continue;
            all[island_of(all, i)].island = island_of(all, k);
            islands--;
        }
    }
    return islands;
}

/* Where the piece's plane has a point of the page. */
static dvec3 world_at(const placed *p, dvec2 at)
{
    dvec2 u = sub2(p->uv[1], p->uv[0]), v = sub2(p->uv[2], p->uv[0]), offset = sub2(at, p->uv[0]);
    return add(p->world[0], add(scale(sub(p->world[1], p->world[0]), cross2(offset, v) / cross2(u, v)),
                                scale(sub(p->world[2], p->world[0]), cross2(u, offset) / cross2(u, v))));
}

/* Cutting a concave chart can leave one tile with islands that are not joined, but lie as they do on the
 * mesh. */
static bool same_chart(placed *all, size_t a, size_t b, dvec2 near)
{
    return island_of(all, a) == island_of(all, b) ||
           (all[a].instance == all[b].instance &&
            length(sub(world_at(&all[a], near), world_at(&all[b], near))) < 1e-2);
}

/* `owners` holds 1 + a piece that touches each texel. */
static void claim_texel(size_t *owners, atlas_size page, int x, int y, placed *all, size_t piece, int padding)
{
    for (int j = maxi(y - padding, 0); j <= mini(y + padding, page.height - 1); j++) {
        for (int i = maxi(x - padding, 0); i <= mini(x + padding, page.width - 1); i++) {
            size_t owner = owners[j * page.width + i];
            expect(!owner || same_chart(all, owner - 1, piece, (dvec2){x, y}),
                   "two charts are too close at texel (%d, %d)", x, y);
        }
    }
    owners[y * page.width + x] = piece + 1;
}

static void expect_padding(const atlas *a, uint32_t page, placed *all, size_t count, int padding)
{
    atlas_size size = a->pages.items[page];
    size_t *owners = allocate(size_t, size.width * size.height);
    expect(owners, "no memory");
    for (size_t i = 0; i < count; i++) {
        const dvec2 *p = all[i].uv;
        if (all[i].page != page || uv_area(&all[i]) == 0) continue;
        for (int y = (int)mind(p[0].y, mind(p[1].y, p[2].y)); y < maxd(p[0].y, maxd(p[1].y, p[2].y)); y++) {
            for (int x = (int)mind(p[0].x, mind(p[1].x, p[2].x)); x < maxd(p[0].x, maxd(p[1].x, p[2].x));
                 x++) {
                const dvec2 square[4] = {{x, y}, {x + 1, y}, {x + 1, y + 1}, {x, y + 1}};
                if (meet(square, 4, p, 3, 0)) claim_texel(owners, size, x, y, all, i, padding);
            }
        }
    }
    free(owners);
}

typedef struct {
    atlas atlas;
    size_t charts; /* those that were cut may count more than once */
    double texels, page_texels;
} verdict;

/* Builds the atlas and checks all that must hold for any scene. */
static verdict judge(const scene *s, atlas_options options)
{
    verdict v = {0};
    error err;
    expect_ok(atlas_build(s, &options, &one_thread, &v.atlas, &err), &err);
    placed_list all = place_all(s, &v.atlas);
    v.charts = expect_no_overlap(all.items, all.count);

    double texel_area = v.atlas.texel_size * v.atlas.texel_size;
    for (size_t i = 0; i < all.count; i++) {
        double area = fabs(uv_area(&all.items[i])), wanted = world_area(&all.items[i]) / texel_area;
        expect(area >= wanted / (wanted < 1 ? 3 : 1.69) - 1e-4, "piece %zu has %g texels, not %g", i, area,
               wanted);
        v.texels += area;
    }
    for (uint32_t page = 0; page < v.atlas.pages.count; page++) {
        atlas_size size = v.atlas.pages.items[page];
        expect(size.width <= options.page_size && size.height <= options.page_size, "a page is too large");
        expect_padding(&v.atlas, page, all.items, all.count, options.padding);
        v.page_texels += size.width * size.height;
    }
    array_free(&all);
    return v;
}

static void release(scene *s, verdict *v)
{
    scene_free(s);
    atlas_free(&v->atlas);
}

#define SAME_ITEMS(a, b)                                                                                     \
    ((a).count == (b).count && memcmp((a).items, (b).items, (a).count * sizeof *(a).items) == 0)

static void expect_same(const atlas *a, const atlas *b)
{
    assert_true(SAME_ITEMS(a->pages, b->pages) && SAME_ITEMS(a->places, b->places));
    assert_int_equal(a->layouts.count, b->layouts.count);
    for (size_t i = 0; i < a->layouts.count; i++)
        assert_true(SAME_ITEMS(a->layouts.items[i].pieces, b->layouts.items[i].pieces));
}

/* The tests. */

static void random_scenes_pass_the_judge(void **state)
{
    (void)state;
    for (uint64_t seed = 1; seed <= 30; seed++) {
        scene s = random_scene(seed);
        atlas_options options = USUAL;
        options.padding = (int)(seed % 4);
        options.page_size = seed % 3 == 0 ? 24 : 200;
        verdict v = judge(&s, options);
        release(&s, &v);
    }
}

static void a_turned_floor_lies_on_texel_edges(void **state)
{
    (void)state;
    soup mesh = {0};
    add_quad(&mesh, (dvec3){7.3, 1, -2.1}, (dvec3){1.8, 0, 2.4}, (dvec3){1.6, 0, -1.2});
    scene s = scene_of(&mesh);
    verdict v = judge(&s, USUAL);
    expect_near(v.page_texels, 22 * 32, 0);
    expect_near(v.texels, 600, 1e-2);
    release(&s, &v);
}

static void t_junctions_do_not_split_a_floor(void **state)
{
    (void)state;
    soup mesh = {0};
    add_floor(&mesh, 2, 2);
    add_quad(&mesh, (dvec3){2, 0, 0}, (dvec3){0, 0, 1}, (dvec3){1, 0, 0});
    add_quad(&mesh, (dvec3){2, 0, 1}, (dvec3){0, 0, 1}, (dvec3){1, 0, 0});
    add_triangle(&mesh, (dvec3){2, 0, 0}, (dvec3){2, 0, 2}, (dvec3){2, 0, 1});
    scene s = scene_of(&mesh);
    verdict v = judge(&s, USUAL);
    expect_near(v.page_texels, 22 * 32, 0);
    release(&s, &v);
}

static void curved_surfaces_make_few_charts(void **state)
{
    (void)state;
    const struct {
        surface_fn *surface;
        size_t most_charts;
    } shapes[] = {{tube, 1}, {saddle, 16}, {spiral_ramp, 16}, {ball, 32}};
    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        soup mesh = {0};
        add_surface(&mesh, shapes[i].surface, 40, 12);
        scene s = scene_of(&mesh);
        verdict v = judge(&s, USUAL);
        assert_in_range(v.charts, 1, shapes[i].most_charts);
        release(&s, &v);
    }
}

static void a_sharp_crease_is_a_seam(void **state)
{
    (void)state;
    soup mesh = {0};
    add_floor(&mesh, 1, 1);
    add_quad(&mesh, (dvec3){0, 0, 0}, (dvec3){1, 0, 0}, (dvec3){0, 1, 0});
    scene s = scene_of(&mesh);
    verdict v = judge(&s, USUAL);
    assert_int_equal(v.charts, 2);
    release(&s, &v);
}

static void thin_and_tiny_charts_get_a_texel(void **state)
{
    (void)state;
    const double sizes[][3] = {{1, 0.01, 10}, {0.001, 0.002, 1}, {50, 1e-6, 1}}; /* width, depth, texels */
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        soup mesh = {0};
        add_floor(&mesh, sizes[i][0], sizes[i][1]);
        mesh.count = 3;
        scene s = scene_of(&mesh);
        verdict v = judge(&s, USUAL);
        expect_near(v.texels, sizes[i][2] / 2, 0.01);
        release(&s, &v);
    }
}

static void a_floor_larger_than_a_page_is_cut(void **state)
{
    (void)state;
    soup mesh = {0};
    add_floor(&mesh, 76.8, 51.2);
    scene s = scene_of(&mesh);
    verdict v = judge(&s, USUAL);
    assert_int_equal(v.atlas.pages.count, 6);
    expect_near(v.texels, 768 * 512, 1);
    release(&s, &v);
}

static void small_charts_fill_holes(void **state)
{
    (void)state;
    soup mesh = {0};
    for (int i = 0; i < 9; i++) {
        int column = i % 3, row = i / 3;
        if (i != 4) add_quad(&mesh, (dvec3){2 * column, 0, 2 * row}, (dvec3){0, 0, 2}, (dvec3){2, 0, 0});
    }
    add_quad(&mesh, (dvec3){0, 5, 0}, (dvec3){0, 0, 1}, (dvec3){1, 0, 0});
    scene s = scene_of(&mesh);
    verdict v = judge(&s, USUAL);
    expect_near(v.page_texels, 62 * 62, 0);
    release(&s, &v);
}

static void instances_share_a_layout_at_like_scales(void **state)
{
    (void)state;
    soup mesh = {0};
    add_floor(&mesh, 1, 1);
    scene s = scene_of(&mesh);
    add_instance(&s, scaled(-1, 1, 1));
    add_instance(&s, scaled(4, 4, 4));
    verdict v = judge(&s, USUAL);
    assert_int_equal(v.atlas.layouts.count, 2);
    expect_near(v.texels, 100 + 100 + 1600, 1e-2);
    atlas_free(&v.atlas);

    add_instance(&s, scaled(3.2, 3.2, 3.2));
    add_instance(&s, scaled(4, 4, 2));
    v = judge(&s, USUAL);
    assert_int_equal(v.atlas.instances[3].layout, v.atlas.instances[2].layout);
    assert_int_equal(v.atlas.layouts.count, 3);
    release(&s, &v);
}

static void moving_and_turning_change_nothing(void **state)
{
    (void)state;
    for (uint64_t seed = 1; seed <= 10; seed++) {
        scene s = random_scene(seed);
        verdict before = judge(&s, USUAL);
        uint64_t dice = seed;
        for (size_t i = 0; i < s.instances.count; i++) {
            dvec3 x = unit(random_vector(&dice, 1)), y = perpendicular(x);
            affine move = {widen(narrow(x)), widen(narrow(y)), widen(narrow(cross(x, y))),
                           random_vector(&dice, 1e5)};
            s.instances.items[i].world = affine_compose(&move, &s.instances.items[i].world);
        }
        verdict after = judge(&s, USUAL);
        expect_same(&before.atlas, &after.atlas);
        atlas_free(&before.atlas);
        release(&s, &after);
    }
}

static void run_backwards(pool *p, void (*work)(void *context, int worker), void *context)
{
    for (int worker = p->threads; worker-- > 0;) work(context, worker);
}

static void workers_change_nothing(void **state)
{
    (void)state;
    scene s = random_scene(7);
    verdict v = judge(&s, USUAL);
    atlas other;
    error err;
    expect_ok(atlas_build(&s, &USUAL, &(pool){.threads = 7, .run = run_backwards}, &other, &err), &err);
    expect_same(&v.atlas, &other);
    atlas_free(&other);
    release(&s, &v);
}

typedef struct {
    double fraction, longest_step;
} bar;

static void move_bar(void *context, const char *stage, double fraction)
{
    (void)stage;
    bar *b = context;
    expect(fraction >= b->fraction, "progress fell from %g to %g", b->fraction, fraction);
    *b = (bar){fraction, maxd(b->longest_step, fraction - b->fraction)};
}

static void progress_rises_within_one_mesh(void **state)
{
    (void)state;
    soup mesh = {0};
    for (int i = 0; i < 100; i++) add_triangle(&mesh, (dvec3){0, i, 0}, (dvec3){1, i, 0}, (dvec3){0, i, 1});
    scene s = scene_of(&mesh);
    bar b = {0};
    progress p = {.report = move_bar, .context = &b};
    progress_begin(&p, "atlas", 0, 1);
    atlas_options options = USUAL;
    options.progress = &p;
    verdict v = judge(&s, options);
    expect(b.fraction > 0.9 && b.fraction <= 1, "progress ended at %g", b.fraction);
    expect(b.longest_step < 0.15, "progress jumped by %g", b.longest_step);
    release(&s, &v);
}

static void scenes_without_area_work(void **state)
{
    (void)state;
    scene s = {0};
    verdict v = judge(&s, USUAL);
    assert_int_equal(v.atlas.pages.count, 0);
    atlas_free(&v.atlas);

    soup mesh = {0};
    add_triangle(&mesh, (dvec3){0, 0, 0}, (dvec3){1, 1, 1}, (dvec3){3, 3, 3});
    s = scene_of(&mesh);
    add_surface(&mesh, ball, 8, 4);
    add_mesh(&s, &mesh);
    add_instance(&s, scaled(0, 0, 0));
    add_instance(&s, scaled(1, 0, 1));
    add_instance(&s, (affine){{1, 0, 0}, {1, 0, 0}, {0, 0, 1}, {0, 0, 0}});
    v = judge(&s, USUAL);
    release(&s, &v);
}

static void ten_thousand_objects_pack_tightly(void **state)
{
    (void)state;
    scene s = {0};
    for (int i = 0; i < 10000; i++) {
        soup mesh = {0};
        if (i < 5000) {
            add_floor(&mesh, 1 + i % 17 * 0.1, 1 + i % 11 * 0.1);
            add_mesh(&s, &mesh);
        }
        add_instance(&s, AFFINE_IDENTITY);
    }
    atlas a;
    error err;
    expect_ok(atlas_build(&s, &USUAL, &one_thread, &a, &err), &err);
    assert_true(scene_area(&s) * 100 > 0.65 * a.pages.count * 256 * 256);
    atlas_free(&a);
    scene_free(&s);
}

static void the_automatic_size_is_the_smallest_that_fits(void **state)
{
    (void)state;
    const double cases[][2] = {{1, 0.01}, {1.98, 0.01}, {1.99, 0.0141421356}, {7.9, 0.04}}; /* side, size */
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        soup mesh = {0};
        add_floor(&mesh, cases[i][0], cases[i][0]);
        scene s = scene_of(&mesh);
        atlas_options options = USUAL;
        options.texel_size = 0;
        verdict v = judge(&s, options);
        expect_near(v.atlas.texel_size, cases[i][1], 1e-9);
        release(&s, &v);
    }
}

static void too_many_texels_are_refused_with_a_size_that_fits(void **state)
{
    (void)state;
    const double floors[][2] = {{1e4, 1e4}, {1e9, 2e-4}}; /* the second has little area, but many texels */
    for (size_t i = 0; i < COUNT_OF(floors); i++) {
        soup mesh = {0};
        add_floor(&mesh, floors[i][0], floors[i][1]);
        scene s = scene_of(&mesh);
        atlas_options options = USUAL;
        options.max_texels = 3e7;
        atlas a;
        error err;
        assert_int_equal(atlas_build(&s, &options, &one_thread, &a, &err), STATUS_LIMIT);
        assert_null(a.instances);

        const char *lead = "; a texel size of ", *advice = strstr(err.message, lead);
        expect(advice, "%s", err.message);
        options.texel_size = strtod(advice + strlen(lead), NULL);
        expect_ok(atlas_build(&s, &options, &one_thread, &a, &err), &err);
        atlas_free(&a);
        scene_free(&s);
    }
}

static void padding_that_no_size_can_afford_is_refused(void **state)
{
    (void)state;
    scene s = random_scene(1);
    atlas_options options = {.texel_size = 1, .page_size = 256, .padding = 32, .max_texels = 1e4};
    atlas a;
    error err;
    assert_int_equal(atlas_build(&s, &options, &one_thread, &a, &err), STATUS_LIMIT);
    expect_text(err.message, "less padding");
    scene_free(&s);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_scenes_pass_the_judge),
        cmocka_unit_test(a_turned_floor_lies_on_texel_edges),
        cmocka_unit_test(t_junctions_do_not_split_a_floor),
        cmocka_unit_test(curved_surfaces_make_few_charts),
        cmocka_unit_test(a_sharp_crease_is_a_seam),
        cmocka_unit_test(thin_and_tiny_charts_get_a_texel),
        cmocka_unit_test(a_floor_larger_than_a_page_is_cut),
        cmocka_unit_test(small_charts_fill_holes),
        cmocka_unit_test(instances_share_a_layout_at_like_scales),
        cmocka_unit_test(moving_and_turning_change_nothing),
        cmocka_unit_test(workers_change_nothing),
        cmocka_unit_test(progress_rises_within_one_mesh),
        cmocka_unit_test(scenes_without_area_work),
        cmocka_unit_test(ten_thousand_objects_pack_tightly),
        cmocka_unit_test(the_automatic_size_is_the_smallest_that_fits),
        cmocka_unit_test(too_many_texels_are_refused_with_a_size_that_fits),
        cmocka_unit_test(padding_that_no_size_can_afford_is_refused),
    };
    return cmocka_run_group_tests_name("atlas", tests, NULL, NULL);
}
