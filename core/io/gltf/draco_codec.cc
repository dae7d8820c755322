#include "core/io/gltf/draco_codec.h"

#include <draco/attributes/attribute_octahedron_transform.h>
#include <draco/attributes/attribute_quantization_transform.h>
#include <draco/compression/attributes/normal_compression_utils.h>
#include <draco/compression/decode.h>
#include <draco/compression/mesh/mesh_edgebreaker_decoder.h>
#include <draco/compression/mesh/mesh_sequential_decoder.h>
#include <draco/core/draco_version.h>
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

/* Where a CPU can fuse a multiplication and an addition, the library is built to, and its floats come out
 * differently. So they are made again here, from the whole numbers that the stream holds. */
void dequantize(const draco::PointAttribute &steps, draco::PointAttribute *a)
{
    draco::AttributeQuantizationTransform grid;
    draco::AttributeOctahedronTransform octahedron;
    draco::OctahedronToolBox directions;
    const draco::AttributeTransformData *transform = steps.GetAttributeTransformData();
    if (!transform || a->data_type() != draco::DT_FLOAT32 || a->num_components() > 4 ||
        steps.size() < a->size())
        return;
    bool is_on_grid = grid.InitFromAttribute(steps);
    if (!is_on_grid && !(octahedron.InitFromAttribute(steps) &&
                         directions.SetQuantizationBits(octahedron.quantization_bits())))
        return;

    float step = is_on_grid ? grid.range() / static_cast<float>((1u << grid.quantization_bits()) - 1) : 0;
    for (draco::AttributeValueIndex i(0); i < static_cast<uint32_t>(a->size()); ++i) {
        int32_t whole[4] = {};
        float value[4] = {};
        steps.GetValue(i, whole);
        for (int k = 0; is_on_grid && k < a->num_components(); k++)
            value[k] = static_cast<float>(whole[k]) * step + grid.min_value(k);
        if (!is_on_grid) directions.QuantizedOctahedralCoordsToUnitVector(whole[0], whole[1], value);
        a->SetAttributeValue(i, value);
    }
}

/* Null if it is damaged. glTF's extension is for triangles, so a cloud of points is left as the library makes
 * it. */
std::unique_ptr<draco::PointCloud> decode(draco::DecoderBuffer *stream)
{
    draco::DecoderBuffer start = *stream;
    draco::DracoHeader header;
    if (!draco::PointCloudDecoder::DecodeHeader(&start, &header).ok()) return nullptr;
    if (header.encoder_type != draco::TRIANGULAR_MESH) {
        auto cloud = draco::Decoder().DecodePointCloudFromBuffer(stream);
        return cloud.ok() ? std::move(cloud).value() : nullptr;
    }

    std::unique_ptr<draco::MeshDecoder> decoder;
    if (header.encoder_method == draco::MESH_SEQUENTIAL_ENCODING)
        decoder = std::make_unique<draco::MeshSequentialDecoder>();
    if (header.encoder_method == draco::MESH_EDGEBREAKER_ENCODING)
        decoder = std::make_unique<draco::MeshEdgebreakerDecoder>();
    auto mesh = std::make_unique<draco::Mesh>();
    draco::DecoderOptions options;
    if (!decoder || !decoder->Decode(options, stream, mesh.get()).ok()) return nullptr;
    for (int32_t i = 0; i < mesh->num_attributes(); i++)
        if (const draco::PointAttribute *steps = decoder->GetPortableAttribute(i))
            dequantize(*steps, mesh->attribute(i));
    return mesh;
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

const char *draco_version(void) { return draco::kDracoVersion; }

draco_result draco_peek(const uint8_t *data, size_t size, draco_counts *out)
{
    *out = {};
    return guarded(data, size, [&](draco::DecoderBuffer *stream) { return read_counts(stream, out); });
}

draco_result draco_decode(const uint8_t *data, size_t size, draco_geometry **out, draco_counts *counts)
{
    *out = nullptr;
    return guarded(data, size, [&](draco::DecoderBuffer *stream) {
        std::unique_ptr<draco::PointCloud> points = decode(stream);
        if (!points) return false;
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
