#include "core/visibility/polygons.h"

/* Less of a texel than this is the rounding of polygons' edges against their patch's. */
#define NO_SHARE 1e-3f

void LANES_NAME(polygons_cover)(differences *sums, const texel_block *b, bin_run bins, light_shares *out)
{
    if (bins.first->bin->is_whole) {
        shares_fill(b, out);
        return;
    }
    raster r;
    raster_begin(&r, sums, b->top, b->bottom, b->columns, (float)patch_winding(b->patch));
    const polygon_list *list = &bins.first->set->polygons;
    for (const bin_ref *ref = bins.first; ref < bins.end; ref++) {
        const vec2 *corner = list->corners.items + polygon_list_start(list, ref->bin->first);
        for (uint32_t i = 0; i < ref->bin->count; i++) {
            const vec2 *end = list->corners.items + list->ends.items[ref->bin->first + i];
            draw_polygon(&r, corner, end, b->shift, false);
            corner = end;
        }
    }

    memcpy(out->spans, r.touched, sizeof out->spans);
    for (int band = b->top / LANES; band * LANES < b->bottom; band++) {
        column_span columns = r.touched[band];
        vf *difference = sums->area[band], area = vf_splat(0);
        const sample *samples = b->samples;
        for (int x = columns.from, first = b->first_sample[band]; x < columns.to; x++) {
            vf whole = samples[first + x].area;
            area += take_difference(&difference[x]);
            out->area[band][x] = vf_where(area > whole * NO_SHARE + NO_AREA, vf_min(area, whole));
        }
        difference[columns.to] = vf_splat(0);
    }
}
