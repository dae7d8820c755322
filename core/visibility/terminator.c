/* As in Hanika's "Hacking the Shadow Terminator" (Ray Tracing Gems II, 2021), a ray starts above the face, on
 * the rounded surface that the normals describe, from where it clears the mesh's own edges. It ignores
 * nothing, and the way up to its start must be clear too, so no light gets through a wall. */
#include "core/visibility/terminator.h"

#include "core/visibility/rays.h"

/* A face whose normals lean further than this cosine, 45 degrees, is not part of anything round: it is a box
 * with averaged normals, and its edges cast real shadows. */
#define ROUND 0.7
#define NARROW 0.5 /* texels: a face that is narrower than this cannot show as a facet */

/* Its width is that of the circle that fits in it, if it is a triangle. */
bool patch_is_narrow(const patch *p)
{
    double perimeter = 0;
    for (int k = 0; k < p->corner_count; k++)
        perimeter += length2(sub2(widen2(p->corner[(k + 1) % p->corner_count]), widen2(p->corner[k])));
    return 2 * fabs(polygon_doubled_area(p->corner, p->corner + p->corner_count)) < NARROW * perimeter;
}

bool patch_is_round(const patch *p, const surface *s)
{
    if (!s->smooth || patch_is_narrow(p)) return false;
    for (int k = 0; k < p->corner_count; k++)
        if (unit(field_at(&s->normal, widen2(p->corner[k]))).z < ROUND) return false;
    return true;
}

/* How far the rounded surface is above a point of the face, given in its frame. Hanika's height is the mean,
 * by the point's weights, of its depths below the corners' tangent planes; a fan of triangles gives those
 * weights. */
static double bulge_at(const texel_block *b, dvec3 at)
{
    const patch *p = b->patch;
    dvec3 corner[FACE_CORNERS] = {0};
    for (int k = 0; k < p->corner_count; k++)
        corner[k] = field_at(&b->surface.position, widen2(p->corner[k]));
    double winding = area_normal(corner[0], corner[1], corner[p->corner_count - 1]).z;
    int k = 1;
    while (k + 2 < p->corner_count && winding * area_normal(corner[0], corner[k + 1], at).z > 0) k++;
    double area = area_normal(corner[0], corner[k], corner[k + 1]).z, height = 0;
    if (area == 0) return 0;

    double u = clampd(area_normal(corner[0], at, corner[k + 1]).z / area, 0, 1),
           v = clampd(area_normal(corner[0], corner[k], at).z / area, 0, 1);
    const double weight[3] = {1 - u - v, u, v};
    for (int i = 0; i < 3; i++) {
        int number = i ? k + i - 1 : 0;
        dvec3 normal = field_at(&b->surface.normal, widen2(p->corner[number]));
        height += weight[i] * maxd(dot(sub(corner[number], at), normal), 0) / normal.z;
    }
    return maxd(height, 0);
}

/* On the rounded surface, or below whatever is in the way up to it. */
static float start_height(const ray_tree *rays, const texel_block *b, dvec3 at)
{
    double clearance = ray_clearance(rays);
    affine frame = surface_frame(&b->surface);
    ray up = {affine_point(&frame, at), frame.z, clearance, bulge_at(b, at) + 2 * clearance};
    ray_hit hit;
    return (float)((ray_cast(rays, &up, RAY_SHADOWLESS, &hit) ? hit.distance : up.far) - clearance);
}

void terminator_shares(terminator_scratch *s, const lighting *l, const light_source *light,
                       const texel_block *b, const uint64_t *wanted, light_shares *out)
{
    if (s->patch != b->patch || s->instance != b->instance || s->shift.x != b->shift.x ||
        s->shift.y != b->shift.y) {
        s->patch = b->patch, s->instance = b->instance, s->shift = b->shift;
        memset(s->is_known, 0, sizeof s->is_known);
    }
    bool is_round = l->rounds_terminators && patch_is_round(b->patch, &b->surface);
    affine frame = surface_frame(&b->surface);
    shares_fill(b, out);
    out->is_tinted = true;
    for (int band = 0; band < TILE_BANDS; band++)
        for (int x = b->columns[band].from; x < b->columns[band].to; x++) {
            out->tint[band][x] = (vf3){0};
            for (unsigned lanes = wanted[x] >> band * LANES & 0xFF; lanes; lanes &= lanes - 1) {
                int lane = __builtin_ctz(lanes), y = band * LANES + lane;
                dvec3 at = {block_sample(b, band, x)->x[lane], block_sample(b, band, x)->y[lane], 0};
                if (is_round && !(s->is_known[x] >> y & 1)) s->height[x][y] = start_height(l->rays, b, at);
                s->is_known[x] |= (uint64_t)1 << y;
                at.z = is_round ? s->height[x][y] : ray_clearance(l->rays);
                dvec3 normal = b->normals
                                   ? affine_vector(&frame, widen(vf3_lane(block_normal(b, band, x), lane)))
                                   : frame.z;
                dvec3 share =
                    rays_share(l->rays, light, affine_point(&frame, at), is_round ? normal : frame.z, normal);
                vf3_set_lane(&out->tint[band][x], lane, narrow(share));
            }
        }
}
