#include "tests/support/atlas_judge.h"

#include "tests/support/test.h"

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

static atlas_cut cut_of(const atlas_layout *layout, const chart_triangle *piece)
{
    if (piece->cut == ATLAS_UNCUT) return (atlas_cut){{{0, 0}, {1, 0}, {0, 1}}};
    expect(layout->cuts.items && piece->cut < layout->cuts.count, "no such cut");
    return layout->cuts.items[piece->cut];
}

static placed place_piece(const scene *s, const atlas *a, size_t instance, uint32_t triangle,
                          const chart_triangle *piece)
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
                const chart_triangle *piece = &layout->pieces.items[k];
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
    int margin = padding > 0;
    size_t *owners = allocate(size_t, size.width * size.height);
    expect(owners, "no memory");
    for (size_t i = 0; i < count; i++) {
        const dvec2 *p = all[i].uv;
        if (all[i].page != page || uv_area(&all[i]) == 0) continue;
        for (int y = (int)mind(p[0].y, mind(p[1].y, p[2].y)); y < maxd(p[0].y, maxd(p[1].y, p[2].y)); y++) {
            for (int x = (int)mind(p[0].x, mind(p[1].x, p[2].x)); x < maxd(p[0].x, maxd(p[1].x, p[2].x));
                 x++) {
                const dvec2 square[4] = {{x, y}, {x + 1, y}, {x + 1, y + 1}, {x, y + 1}};
                if (!meet(square, 4, p, 3, 0)) continue;
                expect(mini(x, y) >= margin && x < size.width - margin && y < size.height - margin,
                       "texel (%d, %d) is in the page's margin", x, y);
                claim_texel(owners, size, x, y, all, i, padding);
            }
        }
    }
    free(owners);
}

verdict atlas_judge(const scene *s, atlas_options options)
{
    verdict v = {0};
    error err;
    expect_ok(atlas_build(s, &options, &(pool){.threads = 1}, &v.atlas, &err), &err);
    placed_list all = place_all(s, &v.atlas);
    v.charts = expect_no_overlap(all.items, all.count);

    double texel_area = v.atlas.texel_size * v.atlas.texel_size;
    for (size_t i = 0; i < all.count; i++) {
        double area = fabs(uv_area(&all.items[i])), wanted = world_area(&all.items[i]) / texel_area;
        bool may_be_buried = options.rays != NULL;
        expect(may_be_buried || area >= wanted / (wanted < 1 ? 3 : 1.69) - 1e-4,
               "piece %zu has %g texels, not %g", i, area, wanted);
        v.texels += area;
    }
    for (uint32_t page = 0; page < v.atlas.pages.count; page++) {
        atlas_size size = v.atlas.pages.items[page];
        expect(size.width <= options.page_size && size.height <= options.page_size, "a page is too large");
        expect((size.width | size.height) % 4 == 0, "a page has %d x %d texels", size.width, size.height);
        expect_padding(&v.atlas, page, all.items, all.count, options.padding);
        v.page_texels += size.width * size.height;
    }
    array_free(&all);
    return v;
}
