#include "core/io/image/panorama.h"

#include "core/io/image/exr.h"
#include "core/io/image/half.h"

#include <errno.h>
#include <float.h>

static status open_exr(span file, const scene_limits *limits, panorama *p, error *err)
{
    static const char *const colors[] = {"R", "G", "B"}, *const grey[] = {"Y", "G", "B"};
    exr_outline outline;
    TRY(exr_read_outline(file, p->name, &outline, err));
    TRY(limit_check(limits, LIMIT_IMAGE_PIXELS, p->name, (int64_t)outline.width * outline.height, err));
    p->width = outline.width, p->height = outline.height, p->is_grey = outline.is_grey;
    if (!(p->row = allocate(vec3, p->width))) return FAIL_MEMORY(err);
    errno = 0;
    p->exr = exr_codec_open(file.data, file.size, p->is_grey ? grey : colors, (float *)p->row);
    return p->exr ? STATUS_OK : FAIL_READING(err, "%s is a damaged EXR", p->name);
}

status panorama_open(span file, const char *name, const scene_limits *limits, panorama *out, error *err)
{
    *out = (panorama){.name = name};
    if (span_starts_with(file, "v/1\x01")) return open_exr(file, limits, out, err);
    if (!span_starts_with(file, "#?"))
        return FAIL(err, STATUS_BAD_SCENE, "%s is not a Radiance .hdr or an OpenEXR file", name);
    TRY(hdr_decode(file, name, limits, &out->hdr, err));
    out->width = out->hdr.width, out->height = out->hdr.height;
    return (out->row = allocate(vec3, out->width)) ? STATUS_OK : FAIL_MEMORY(err);
}

/* Filters leave negative rings about a sun, and a sun too bright for half floats is saved as infinite. */
static float tamed(float value) { return value == INFINITY ? HALF_MAX : value > 0 ? value : 0; }

status panorama_read(panorama *p, int y, error *err)
{
    if (!p->exr) {
        for (int x = 0; x < p->width; x++) {
            dvec3 c = hdr_pixel(&p->hdr, x, y);
            p->row[x] = narrow((dvec3){mind(c.x, FLT_MAX), mind(c.y, FLT_MAX), mind(c.z, FLT_MAX)});
        }
        return STATUS_OK;
    }
    errno = 0;
    if (!exr_codec_read(p->exr, y))
        return FAIL_READING(err, "%s is cut short or damaged at row %d", p->name, y);
    for (vec3 *c = p->row; c < p->row + p->width; c++)
        *c = (vec3){tamed(c->x), tamed(p->is_grey ? c->x : c->y), tamed(p->is_grey ? c->x : c->z)};
    return STATUS_OK;
}

void panorama_close(panorama *p)
{
    exr_codec_close(p->exr);
    free(p->hdr.pixels);
    free(p->row);
    *p = (panorama){0};
}
