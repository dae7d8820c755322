/* A texel's receiver is the centroid of the patch's part of it. */
#include "core/visibility/texel_blocks.h"

INLINE vf3 field_lanes(const field *f, vf x, vf y)
{
    return add_scaled(add_scaled(splat3(narrow(f->origin)), splat3(narrow(f->x)), x), splat3(narrow(f->y)),
                      y);
}

static void sample_band(block_cache *c, const texel_block *b, int band)
{
    differences *d = &c->sums;
    vf area = vf_splat(0), moment_x = area, moment_y = area;
    vf row = vf_lane_numbers() + ((float)(band * LANES) - b->shift.y);
    int column = b->columns[band].from;
    for (; column < b->columns[band].to; column++) {
        area += take_difference(&d->area[band][column]);
        moment_x += take_difference(&d->moment_x[band][column]);
        moment_y += take_difference(&d->moment_y[band][column]);
        vf per_area = 1 / vf_max(area, vf_splat(NO_AREA));
        vf x = vf_saturate(moment_x * per_area) + ((float)column - b->shift.x),
           y = vf_saturate(moment_y * per_area) + row;
        vf3 at = field_lanes(&b->surface.position, x, y);
        c->samples.items[c->samples.count++] = (sample){vf_where(area > NO_AREA, area), at.x, at.y};
        if (b->surface.smooth)
            c->normals.items[c->normals.count++] = unit3(field_lanes(&b->surface.normal, x, y));
    }
    d->area[band][column] = d->moment_x[band][column] = d->moment_y[band][column] = vf_splat(0);
}

void LANES_NAME(block_sample_texels)(block_cache *c, texel_block *b)
{
    const patch *p = b->patch;
    raster r;
    raster_begin(&r, &c->sums, b->top, b->bottom, b->columns, (float)patch_winding(p));
    draw_polygon(&r, p->corner, p->corner + p->corner_count, b->shift, true);

    for (int band = 0; band < TILE_BANDS; band++) {
        bool touched = r.touched[band].from <= r.touched[band].to;
        b->columns[band] = touched ? r.touched[band] : (column_span){0, 0};
        b->first_sample[band] = (int)c->samples.count - b->columns[band].from;
        b->first_normal[band] = (int)c->normals.count - b->columns[band].from;
        if (touched) sample_band(c, b, band);
    }
}
