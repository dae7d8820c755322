#include "core/roles/both_sides.h"

#include "core/atlas/texel.h"

/* A texel of one side, and the same place on the other. */
typedef struct {
    uint32_t page, texel;
    double distance; /* in texels, from its centre to the triangle that it was found from */
    texel_address other;
} texel_pair;

typedef struct {
    const atlas *atlas;
    double reach; /* in texels: all that a filter reads, if that is surely the chart's own */
    ARRAY(texel_pair) pairs;
} pairing;

typedef struct {
    uint32_t instance, triangle;
} placed_triangle;

/* In the triangle's own coordinates, where its corners are (0, 0), (1, 0) and (0, 1). */
static dvec2 nearest_in_triangle(const affine2 *to_page, const affine2 *to_triangle, dvec2 point)
{
    static const dvec2 corner[4] = {{0, 0}, {1, 0}, {0, 1}, {0, 0}};
    dvec2 best = affine2_point(to_triangle, point);
    if (best.x >= 0 && best.y >= 0 && best.x + best.y <= 1) return best;
    double least = INFINITY;
    for (int k = 0; k < 3; k++) {
        dvec2 from = affine2_point(to_page, corner[k]),
              side = sub2(affine2_point(to_page, corner[k + 1]), from);
        double along = clampd(dot2(sub2(point, from), side) / dot2(side, side), 0, 1);
        double distance = length2(sub2(point, add2(from, scale2(side, along))));
        if (distance < least)
            least = distance, best = add2(corner[k], scale2(sub2(corner[k + 1], corner[k]), along));
    }
    return best;
}

static bool pair_piece(pairing *p, placed_triangle own, const chart_triangle *piece, placed_triangle other)
{
    const atlas *a = p->atlas;
    atlas_place place = a->places.items[a->instances[own.instance].first_place + piece->block];
    atlas_size size = a->pages.items[place.page];
    dvec2 first = widen2(piece->uv[0]);
    affine2 to_page = {add2(first, (dvec2){place.x, place.y}), sub2(widen2(piece->uv[1]), first),
                       sub2(widen2(piece->uv[2]), first)},
            to_mesh = AFFINE2_IDENTITY;
    if (cross2(to_page.x, to_page.y) == 0) return true;
    if (piece->cut != ATLAS_UNCUT) {
        const dvec2 *c = a->layouts.items[a->instances[own.instance].layout].cuts.items[piece->cut].corner;
        to_mesh = affine2_spanning(c);
    }

    affine2 to_triangle = affine2_inverse(&to_page);
    box2 b = box2_with(box2_with((box2){to_page.origin, to_page.origin}, add2(to_page.origin, to_page.x)),
                       add2(to_page.origin, to_page.y));
    for (int y = maxi((int)b.low.y - 1, 0); y <= mini((int)b.high.y + 1, size.height - 1); y++)
        for (int x = maxi((int)b.low.x - 1, 0); x <= mini((int)b.high.x + 1, size.width - 1); x++) {
            dvec2 centre = {x + 0.5, y + 0.5}, at = nearest_in_triangle(&to_page, &to_triangle, centre);
            texel_pair pair = {place.page, (uint32_t)(y * size.width + x),
                               .distance = length2(sub2(affine2_point(&to_page, at), centre))};
            at = affine2_point(&to_mesh, at);
            if (pair.distance <= p->reach &&
                texel_locate(a, other.instance, other.triangle, (dvec2){at.y, at.x}, &pair.other) &&
                !array_push(&p->pairs, pair))
                return false;
        }
    return true;
}

static bool pair_triangle(pairing *p, placed_triangle own, placed_triangle other)
{
    const atlas_layout *layout = &p->atlas->layouts.items[p->atlas->instances[own.instance].layout];
    for (uint32_t i = layout->first_piece[own.triangle]; i < layout->first_piece[own.triangle + 1]; i++)
        if (!pair_piece(p, own, &layout->pieces.items[i], other)) return false;
    return true;
}

static int nearest_first(const void *left, const void *right)
{
    const texel_pair *a = left, *b = right;
    const double first[] = {a->page, a->texel, a->distance, a->other.page, a->other.at.x, a->other.at.y},
                 second[] = {b->page, b->texel, b->distance, b->other.page, b->other.at.x, b->other.at.y};
    for (size_t i = 0; i < COUNT_OF(first); i++)
        if (first[i] != second[i]) return first[i] < second[i] ? -1 : 1;
    return 0;
}

static bool add_pairs(const texel_pair *pairs, size_t count, film *f)
{
    vec3 *values = allocate(vec3, count);
    for (int c = 0; values && c < CHANNEL_COUNT; c++) {
        for (size_t i = 0; i < count; i++) {
            const film_page *p = &f->pages.items[pairs[i].other.page];
            page view = {p->width, p->height, p->channels[c]};
            /* The other side's normal turns the opposite way. */
            double sign = c == CHANNEL_DIRECTION ? -1 : 1;
            values[i] =
                view.texels ? narrow(scale(page_bilinear(&view, pairs[i].other.at), sign)) : (vec3){0, 0, 0};
        }
        for (size_t i = 0; i < count; i++) {
            vec3 *texels = f->pages.items[pairs[i].page].channels[c];
            bool is_repeat =
                i > 0 && pairs[i].page == pairs[i - 1].page && pairs[i].texel == pairs[i - 1].texel;
            if (texels && !is_repeat) texels[pairs[i].texel] = addf(texels[pairs[i].texel], values[i]);
        }
    }
    bool ok = values != NULL;
    free(values);
    return ok;
}

bool both_sides_share(const scene *s, const back_set *backs, const atlas *a, film *f)
{
    pairing p = {a, .reach = sqrt(2) * (f->padding >= 2 ? 1 : 0.5)};
    bool ok = true;
    for (uint32_t i = 0; i < backs->count; i++) {
        const ray_backs *own = &backs->of[i];
        for (uint32_t t = 0; ok && own->instances[BACK_SHARED] && t < scene_mesh_of(s, i)->triangle_count;
             t++) {
            if (!own->links[t] || ray_back_kind(own->links[t]) != BACK_SHARED) continue;
            placed_triangle front = {i, t},
                            back = {own->instances[BACK_SHARED], ray_back_triangle(own->links[t])};
            ok = pair_triangle(&p, front, back) && pair_triangle(&p, back, front);
        }
    }
    if (p.pairs.count) qsort(p.pairs.items, p.pairs.count, sizeof *p.pairs.items, nearest_first);
    ok = ok && (p.pairs.count == 0 || add_pairs(p.pairs.items, p.pairs.count, f));
    array_free(&p.pairs);
    return ok;
}
