/* The library asserts where it might refuse, so all that it assumes is checked here first. */
#include "core/io/gltf/meshopt.h"

#include "core/io/gltf/extension.h"
#include "core/io/gltf/meshopt_filters.h"
#include "core/io/gltf/meshopt_v1.h"

#include <meshoptimizer.h>
#include <string.h>

/* No mode does better: a run of 256 equal words still takes a byte. */
#define BEST_RATIO 1024

typedef struct {
    uint32_t count, stride;
    int (*decode)(void *out, size_t count, size_t stride, const unsigned char *stream, size_t size);
    void (*filter)(void *data, size_t count, size_t stride); /* or NULL */
} stream_format;

bool meshopt_is_used(const gltf *doc)
{
    return extension_is_used(doc, MESHOPT_EXTENSION) || extension_is_used(doc, MESHOPT_KHR_EXTENSION);
}

status meshopt_extension(const item *owner, item *out, error *err)
{
    TRY(item_extension(owner, MESHOPT_KHR_EXTENSION, out, err));
    return out->json ? STATUS_OK : item_extension(owner, MESHOPT_EXTENSION, out, err);
}

static status read_mode(const item *extension, stream_format *f, error *err)
{
    const char *mode = "";
    TRY(item_text(extension, "mode", &mode, err));
    bool fits = f->stride == 2 || f->stride == 4;
    if (strcmp(mode, "ATTRIBUTES") == 0) {
        f->decode = meshopt_decodeVertexBuffer;
        fits = f->stride > 0 && f->stride % 4 == 0 && f->stride <= 256;
    } else if (strcmp(mode, "TRIANGLES") == 0) {
        f->decode = meshopt_decodeIndexBuffer;
        fits &= f->count % 3 == 0;
    } else if (strcmp(mode, "INDICES") == 0) {
        f->decode = meshopt_decodeIndexSequence;
    }
    if (f->decode && fits) return STATUS_OK;
    return REFUSE(extension, err, "meshopt has no mode \"%.20s\" for %u elements of %u bytes", mode, f->count,
                  f->stride);
}

static status read_filter(const item *extension, stream_format *f, error *err)
{
    const char *filter = "NONE";
    TRY(item_text(extension, "filter", &filter, err));
    if (strcmp(filter, "NONE") == 0) return STATUS_OK;
    if (strcmp(filter, "OCTAHEDRAL") == 0 && f->stride <= 8) f->filter = meshopt_filter_octahedral;
    if (strcmp(filter, "QUATERNION") == 0 && f->stride == 8) f->filter = meshopt_filter_quaternion;
    if (strcmp(filter, "EXPONENTIAL") == 0) f->filter = meshopt_decodeFilterExp;
    if (strcmp(filter, "COLOR") == 0 && f->stride <= 8) f->filter = meshopt_v1_filter_color;
    if (f->filter && f->decode == meshopt_decodeVertexBuffer) return STATUS_OK;
    return REFUSE(extension, err, "meshopt has no filter \"%.20s\" for its mode and byteStride", filter);
}

status meshopt_expand(gltf *doc, const item *extension, span stream, gltf_view *view, error *err)
{
    stream_format f = {0};
    TRY(item_whole(extension, "count", &f.count, err));
    TRY(item_whole(extension, "byteStride", &f.stride, err));
    TRY(read_mode(extension, &f, err));
    TRY(read_filter(extension, &f, err));
    size_t size = (size_t)f.count * f.stride;
    if (size != view->size)
        return REFUSE(extension, err, "its meshopt data comes to %zu bytes, not %u", size, view->size);
    if (size > BEST_RATIO * stream.size) return REFUSE(extension, err, "its meshopt data is cut short");

    if (f.decode == meshopt_decodeVertexBuffer && stream.data[0] == MESHOPT_V1_HEADER)
        f.decode = meshopt_v1_decode;
    uint8_t *data;
    TRY(gltf_add_decoded(doc, extension, size, view, &data, err));
    if (f.decode(data, f.count, f.stride, stream.data, stream.size) != 0)
        return REFUSE(extension, err, "its meshopt data is damaged");
    if (f.filter) f.filter(data, f.count, f.stride);
    return STATUS_OK;
}
