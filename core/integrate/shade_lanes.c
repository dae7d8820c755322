/* A texel gains the exact area that a light's polygons cover in it, times the light's irradiance at the
 * centroid of the patch's part of that texel. */
#include "core/integrate/falloff.h"

/* Less area than these is rounding: of a running sum, and of polygons' edges against their patch's. */
#define NO_AREA 2e-6f
#define NO_SHARE 1e-3f

/* Sheets ----------------------------------------------------------------------------------------------- */

INLINE vf component_at(double origin, double per_x, double per_y, vf x, vf y)
{
    return (float)origin + x * (float)per_x + y * (float)per_y;
}

INLINE sample_normal normal_at(const field *f, vf x, vf y)
{
    sample_normal n = {component_at(f->origin.x, f->x.x, f->y.x, x, y),
                       component_at(f->origin.y, f->x.y, f->y.y, x, y),
                       component_at(f->origin.z, f->x.z, f->y.z, x, y)};
    vf per_length = 1 / vf_sqrt(n.x * n.x + n.y * n.y + n.z * n.z + 1e-30f);
    return (sample_normal){n.x * per_length, n.y * per_length, n.z * per_length};
}

INLINE vf take(vf *difference)
{
    vf value = *difference;
    *difference = vf_splat(0);
    return value;
}

static void sample_band(shader *s, const sheet *h, int band)
{
    const field *position = &h->surface.position;
    differences *d = &s->sums;
    vf area = vf_splat(0), moment_x = area, moment_y = area;
    vf row = vf_lane_numbers() + ((float)(band * LANES) - h->shift.y);
    int column = h->columns[band].from;
    for (; column < h->columns[band].to; column++) {
        area += take(&d->area[band][column]);
        moment_x += take(&d->moment_x[band][column]);
        moment_y += take(&d->moment_y[band][column]);
        vf per_area = 1 / vf_max(area, vf_splat(NO_AREA));
        vf x = vf_saturate(moment_x * per_area) + ((float)column - h->shift.x),
           y = vf_saturate(moment_y * per_area) + row;
        s->samples.items[s->samples.count++] =
            (sample){vf_where(area > NO_AREA, area), component_at(0, position->x.x, position->y.x, x, y),
                     y * (float)position->y.y};
        if (h->surface.smooth) s->normals.items[s->normals.count++] = normal_at(&h->surface.normal, x, y);
    }
    column = h->columns[band].to;
    d->area[band][column] = d->moment_x[band][column] = d->moment_y[band][column] = vf_splat(0);
}

bool LANES_NAME(sheet_prepare)(shader *s, sheet *h, const patch *p)
{
    if (!array_reserve(&s->samples, TILE_BANDS * TILE_SIZE) ||
        !array_reserve(&s->normals, TILE_BANDS * TILE_SIZE))
        return false;
    raster r;
    raster_begin(&r, &s->sums, h->top, h->bottom, h->columns, h->sign);
    draw_polygon(&r, p->corner, p->corner + p->corner_count, h->shift, true);
    for (int band = 0; band < TILE_BANDS; band++) {
        bool touched = r.touched[band].from <= r.touched[band].to;
        h->columns[band] = touched ? r.touched[band] : (column_span){0, 0};
        h->first_sample[band] = (int)s->samples.count - h->columns[band].from;
        h->first_normal[band] = (int)s->normals.count - h->columns[band].from;
        if (touched) sample_band(s, h, band);
    }
    return true;
}

/* Lights ----------------------------------------------------------------------------------------------- */

/* The last three arguments are constants, so that each kind of light gets a loop of its own. */
INLINE vf irradiance(const lamp_floats *l, const sample *at, const sample_normal *normal, light_kind kind,
                     bool ranged, bool smooth)
{
    offsets to = offsets_to(l->position, at);
    if (kind == LIGHT_SUN) to.x = vf_splat(l->position.x), to.y = vf_splat(l->position.y);
    vf amount = vf_splat(l->position.z);
    if (smooth) amount = vf_max(normal->x * to.x + normal->y * to.y + normal->z * amount, vf_splat(0));
    if (kind == LIGHT_SUN) return amount;

    if (kind == LIGHT_SPOT) {
        vf per_distance = 1 / vf_sqrt(to.squared);
        amount *= per_distance * per_distance * per_distance * spot_factor(l, &to, per_distance);
    } else {
        amount /= to.squared * vf_sqrt(to.squared);
    }
    if (ranged) {
        vf reach = to.squared * l->per_range_squared;
        amount *= vf_max(1 - reach * reach, vf_splat(0));
    }
    return vf_where(to.squared >= l->near_squared, amount);
}

INLINE void light_bands(shader *s, const sheet *h, const raster *r, const lamp_floats *l, tile *t,
                        light_kind kind, bool ranged, bool smooth)
{
    const sample *samples = s->samples.items;
    const sample_normal *normals = s->normals.items;
    for (int band = h->top / LANES; band * LANES < h->bottom; band++) {
        column_span columns = r->touched[band];
        int first_sample = h->first_sample[band], first_normal = h->first_normal[band];
        vf *difference = s->sums.area[band], area = vf_splat(0);
        for (int x = columns.from; x < columns.to; x++) {
            const sample *at = &samples[first_sample + x];
            area += take(&difference[x]);
            vf lit = vf_where(area > at->area * NO_SHARE + NO_AREA, vf_min(area, at->area));
            vf amount =
                irradiance(l, at, smooth ? &normals[first_normal + x] : normals, kind, ranged, smooth);
            tile_add(&t->light[band][x], lit * amount, l->color);
        }
        difference[columns.to] = vf_splat(0);
    }
}

INLINE void light_either(shader *s, const sheet *h, const raster *r, const lamp_floats *l, tile *t,
                         light_kind kind, bool ranged)
{
    if (h->surface.smooth)
        light_bands(s, h, r, l, t, kind, ranged, true);
    else
        light_bands(s, h, r, l, t, kind, ranged, false);
}

/* Takes a shadow map's shadows out of the areas that have been drawn. */
static void apply_shadow_map(shader *s, const sheet *h, const raster *r, const struct shadow_map *m)
{
    for (int band = h->top / LANES; band * LANES < h->bottom; band++) {
        int from = r->touched[band].from, count = r->touched[band].to - from;
        if (count <= 0) continue;
        vf *area = s->sums.area[band] + from, sum = vf_splat(0);
        for (int x = 0; x < count; x++) sum += area[x], area[x] = vf_where(sum > NO_AREA, sum);
        s->dim(m, &h->surface, &s->samples.items[h->first_sample[band] + from], count, area);
        for (int x = count - 1; x > 0; x--) area[x] -= area[x - 1];
    }
}

void LANES_NAME(sheet_light)(shader *s, const sheet *h, const lamp *l, vec3 color, const bin_ref *refs,
                             size_t count, tile *t)
{
    raster r;
    raster_begin(&r, &s->sums, h->top, h->bottom, h->columns, h->sign);
    const polygon_list *list = &refs->set->polygons;
    for (const bin_ref *m = refs; m < refs + count; m++) {
        const vec2 *corner = list->corners.items + polygon_list_start(list, m->bin->first_polygon);
        for (uint32_t i = 0; i < m->bin->polygon_count; i++) {
            const vec2 *end = list->corners.items + list->ends.items[m->bin->first_polygon + i];
            draw_polygon(&r, corner, end, h->shift, false);
            corner = end;
        }
    }
    if (refs->set->shadow_map) apply_shadow_map(s, h, &r, refs->set->shadow_map);

    lamp_floats f = lamp_floats_of(l, h, color);
    f.position.z = maxf(f.position.z, 0);
    if (l->kind == LIGHT_SUN)
        light_either(s, h, &r, &f, t, LIGHT_SUN, false);
    else if (l->kind == LIGHT_SPOT)
        light_either(s, h, &r, &f, t, LIGHT_SPOT, true);
    else if (f.per_range_squared > 0)
        light_either(s, h, &r, &f, t, LIGHT_POINT, true);
    else
        light_either(s, h, &r, &f, t, LIGHT_POINT, false);
}
