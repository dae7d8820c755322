#include "core/io/gltf/draco_codec.h"

#include <draco/compression/decode.h>
#include <draco/compression/point_cloud/point_cloud_decoder.h>
#include <draco/core/varint_decoding.h>
#include <draco/metadata/metadata_decoder.h>

struct draco_geometry {
    std::unique_ptr<draco::PointCloud> points;
    const draco::Mesh *mesh; /* the same object, or null */
};

namespace
{

template <class Work> draco_result guarded(const uint8_t *data, size_t size, Work work)
{
    try {
        draco::DecoderBuffer stream;
        stream.Init(reinterpret_cast<const char *>(data), size);
        return work(&stream) ? DRACO_DONE : DRACO_DAMAGED;
    } catch (const std::bad_alloc &) {
        return DRACO_NO_MEMORY;
    } catch (const std::exception &) {
        return DRACO_DAMAGED;
    }
}

/* The layout is that of bitstream 2.2, which glTF prescribes. */
bool read_counts(draco::DecoderBuffer *stream, draco_counts *out)
{
    draco::DracoHeader header;
    draco::GeometryMetadata metadata;
    uint8_t traversal;
    if (!draco::PointCloudDecoder::DecodeHeader(stream, &header).ok() ||
        DRACO_BITSTREAM_VERSION(header.version_major, header.version_minor) < DRACO_BITSTREAM_VERSION(2, 2))
        return false;
    if ((header.flags & METADATA_FLAG_MASK) &&
        !draco::MetadataDecoder().DecodeGeometryMetadata(stream, &metadata))
        return false;
    if (header.encoder_type == draco::POINT_CLOUD) return stream->Decode(&out->vertices);
    if (header.encoder_method == draco::MESH_SEQUENTIAL_ENCODING)
        return draco::DecodeVarint(&out->triangles, stream) && draco::DecodeVarint(&out->vertices, stream);
    return stream->Decode(&traversal) && draco::DecodeVarint(&out->vertices, stream) &&
           draco::DecodeVarint(&out->triangles, stream);
}

template <class Component>
bool copy_as(const draco::PointAttribute &a, uint32_t count, uint32_t width, size_t stride, uint8_t *out)
{
    if (!a.is_mapping_identity() && a.indices_map_size() < count) return false;
    for (uint32_t v = 0; v < count; v++) {
        Component element[4];
        draco::AttributeValueIndex value = a.mapped_index(draco::PointIndex(v));
        if (value.value() >= a.size() || !a.ConvertValue(value, static_cast<int8_t>(width), element))
            return false;
        memcpy(out + v * stride, element, width * sizeof(Component));
    }
    return true;
}

} // namespace

draco_result draco_peek(const uint8_t *data, size_t size, draco_counts *out)
{
    *out = {};
    return guarded(data, size, [&](draco::DecoderBuffer *stream) { return read_counts(stream, out); });
}

draco_result draco_decode(const uint8_t *data, size_t size, draco_geometry **out, draco_counts *counts)
{
    *out = nullptr;
    return guarded(data, size, [&](draco::DecoderBuffer *stream) {
        auto decoded = draco::Decoder().DecodePointCloudFromBuffer(stream);
        if (!decoded.ok()) return false;
        std::unique_ptr<draco::PointCloud> points = std::move(decoded).value();
        const auto *mesh = dynamic_cast<const draco::Mesh *>(points.get());
        *counts = {points->num_points(), mesh ? mesh->num_faces() : 0};
        *out = new draco_geometry{std::move(points), mesh};
        return true;
    });
}

void draco_free(draco_geometry *g) { delete g; }

void draco_copy_indices(const draco_geometry *g, uint32_t *out)
{
    for (draco::FaceIndex f(0); g->mesh && f < g->mesh->num_faces(); ++f)
        for (draco::PointIndex corner : g->mesh->face(f)) *out++ = corner.value();
}

bool draco_copy_attribute(const draco_geometry *g, uint32_t id, uint32_t type, uint32_t width, size_t stride,
                          uint8_t *out)
{
    const draco::PointAttribute *a = g->points->GetAttributeByUniqueId(id);
    uint32_t count = g->points->num_points();
    if (!a || width > 4) return false;
    switch (type) {
    case 5120: return copy_as<int8_t>(*a, count, width, stride, out);
    case 5121: return copy_as<uint8_t>(*a, count, width, stride, out);
    case 5122: return copy_as<int16_t>(*a, count, width, stride, out);
    case 5123: return copy_as<uint16_t>(*a, count, width, stride, out);
    case 5125: return copy_as<uint32_t>(*a, count, width, stride, out);
    default: return copy_as<float>(*a, count, width, stride, out);
    }
}
