/* Attributes keep their formats and their bits where they can. Once a primitive has a vertex that lies
 * between the source's, whatever is blended becomes floats, so that quantizing does not bend a cut. */
#include "core/io/gltf/geometry.h"

#include "core/base/text.h"
#include "core/io/gltf/blend.h"
#include "core/io/gltf/texcoord.h"

#include <string.h>

typedef enum { COPY, LINEAR, NORMAL, TANGENT, JOINTS, WEIGHTS } attribute_mode;

typedef struct {
    output *out;
    const primitive *source;
    const split *split;
    influences skin;
} geometry_writer;

typedef struct {
    const accessor *source;
    attribute_mode mode;
    size_t set;      /* of joints or weights */
    bool is_negated; /* a direction, on a back */
} attribute;

static attribute plan_attribute(const geometry_writer *w, const char *name, const accessor *a, bool is_target)
{
    bool is_float = a->type == COMPONENT_FLOAT, has_cuts = w->split->has_cuts;
    if (w->split->is_reversed && strcmp(name, "NORMAL") == 0)
        return (attribute){a, is_target ? LINEAR : NORMAL, .is_negated = true};
    if (w->split->is_reversed && strcmp(name, "TANGENT") == 0 && !a->is_matrix)
        return (attribute){a, !is_target && a->width == 4 ? TANGENT : LINEAR, .is_negated = true};
    if (!is_target && strcmp(name, "NORMAL") == 0 && (is_float || has_cuts || w->split->lacks_normals))
        return (attribute){.source = a, .mode = NORMAL};
    if (!is_target && strcmp(name, "TANGENT") == 0 && a->width == 4 && !a->is_matrix &&
        (is_float || has_cuts))
        return (attribute){.source = a, .mode = TANGENT};
    if (!has_cuts || (a->is_matrix && !is_float)) return (attribute){.source = a, .mode = COPY};

    for (size_t set = 0; !is_target && set < w->skin.count; set++) {
        if (a == w->skin.joints[set] && text_starts_with(name, "JOINTS_"))
            return (attribute){a, JOINTS, .set = set};
        if (a == w->skin.weights[set] && text_starts_with(name, "WEIGHTS_"))
            return (attribute){a, WEIGHTS, .set = set};
    }
    /* Other plain integers are taken for ids, which have nothing between them. */
    bool is_quantity =
        is_float || a->normalized || strcmp(name, "POSITION") == 0 || text_starts_with(name, "TEXCOORD_");
    return (attribute){.source = a, .mode = is_quantity ? LINEAR : COPY};
}

static component_type type_of(const attribute *a)
{
    if (a->mode == COPY) return a->source->type;
    return a->mode == JOINTS ? COMPONENT_U16 : COMPONENT_FLOAT;
}

static void store_component(component_type type, double value, uint8_t *at)
{
    if (type == COMPONENT_FLOAT)
        memcpy(at, &(float){(float)value}, sizeof(float));
    else if (type == COMPONENT_U32)
        memcpy(at, &(uint32_t){(uint32_t)value}, sizeof(uint32_t));
    else
        memcpy(at, &(uint16_t){(uint16_t)(uint32_t)value}, sizeof(uint16_t));
}

static void store_element(const geometry_writer *w, const attribute *a, const split_vertex *v, uint8_t *at)
{
    double values[ACCESSOR_MAX_WIDTH] = {0}, unused[4];
    switch (a->mode) {
    case COPY: memcpy(at, accessor_element(a->source, blend_nearest(v)), a->source->size); return;
    case LINEAR: blend_linear(a->source, v, values); break;
    case NORMAL: blend_normal(w->source, v, a->is_negated ? -1 : 1, values); break;
    case TANGENT: blend_tangent(a->source, v, values); break;
    case JOINTS: blend_skin(&w->skin, a->set, v, values, unused); break;
    case WEIGHTS: blend_skin(&w->skin, a->set, v, unused, values); break;
    }
    component_type type = type_of(a);
    double sign = a->is_negated && a->mode != NORMAL ? -1 : 1;
    for (uint32_t i = 0; i < a->source->width; i++)
        store_component(type, sign * values[i], at + i * component_size(type));
}

/* The source's JSON, with its name and extras, less what was about its bytes. NULL on failure. */
static json_t *describe_like(const gltf *doc, const accessor *source, component_type type)
{
    static const char *const stale[] = {"byteOffset", "sparse", "min", "max"};
    json_t *json = json_deep_copy(json_array_get(json_object_get(doc->root, "accessors"), source->number));
    for (size_t i = 0; i < COUNT_OF(stale); i++) json_object_del(json, stale[i]);
    if (type != source->type) json_object_del(json, "normalized");
    if (gltf_set_whole(json, "componentType", type)) return json;
    json_decref(json);
    return NULL;
}

static json_t *describe(const char *shape, component_type type)
{
    return json_pack("{ss si}", "type", shape, "componentType", (int)type);
}

static status write_attribute(const geometry_writer *w, const char *name, const attribute *a,
                              uint32_t *number, error *err)
{
    const split *s = w->split;
    component_type type = type_of(a);
    uint32_t size = a->mode == COPY ? a->source->size : a->source->width * component_size(type);
    new_accessor added;
    TRY(output_add_accessor(w->out, describe_like(w->out->doc, a->source, type), s->vertices.count, size,
                            false, &added, err));
    for (size_t i = 0; i < s->vertices.count; i++)
        store_element(w, a, &s->vertices.items[i], added.data + i * added.stride);
    *number = added.number;
    if (strcmp(name, "POSITION") != 0 || a->source->width != 3) return STATUS_OK;
    accessor written = {.count = (uint32_t)s->vertices.count,
                        .type = type,
                        .width = 3,
                        .stride = added.stride,
                        .data = added.data};
    return accessor_state_bounds(&written, &w->source->self, added.json, err);
}

/* Replaces each accessor of a primitive's attributes, or of one of its targets. */
static status write_attributes(const geometry_writer *w, json_t *attributes, bool is_target, error *err)
{
    const char *name;
    json_t *index;
    json_object_foreach (attributes, name, index) {
        const accessor *source = &w->out->doc->accessors.items[(size_t)json_number_value(index)];
        attribute a = plan_attribute(w, name, source, is_target);
        uint32_t number;
        TRY(write_attribute(w, name, &a, &number, err));
        if (!gltf_set_whole(attributes, name, number)) return FAIL_MEMORY(err);
    }
    return STATUS_OK;
}

/* FNV-1a. By it a client tells from the JSON alone whether two results have the same lightmap coordinates. */
static bool state_checksum(const new_accessor *added, size_t count)
{
    uint32_t hash = 0x811C9DC5u;
    for (size_t i = 0; i < count * added->stride; i++) hash = (hash ^ added->data[i]) * 0x01000193u;
    return json_object_set_new(added->json, "extras", json_pack("{sI}", "checksum", (json_int_t)hash)) == 0;
}

/* Sets must be numbered without gaps, so any that is missing below this one becomes an alias of it. */
static status write_texcoords(const geometry_writer *w, atlas_size block, uint32_t set, json_t *attributes,
                              error *err)
{
    const split *s = w->split;
    new_accessor added;
    TRY(output_add_accessor(w->out, describe("VEC2", COMPONENT_FLOAT), s->vertices.count, sizeof(vec2), false,
                            &added, err));
    for (size_t i = 0; i < s->vertices.count; i++) {
        vec2 uv = s->vertices.items[i].uv;
        memcpy(added.data + i * added.stride, &(vec2){uv.x / block.width, uv.y / block.height}, sizeof uv);
    }
    if (!state_checksum(&added, s->vertices.count)) return FAIL_MEMORY(err);
    for (uint32_t i = 0; i <= set; i++) {
        texcoord_key key = texcoord_key_of(i);
        if (!json_object_get(attributes, key.text) && !gltf_set_whole(attributes, key.text, added.number))
            return FAIL_MEMORY(err);
    }
    return STATUS_OK;
}

static status write_indices(const geometry_writer *w, json_t *copy, error *err)
{
    /* An index of 65535 would restart the primitive, so shorts serve for one vertex fewer than they count. */
    const split *s = w->split;
    component_type type = s->vertices.count <= UINT16_MAX ? COMPONENT_U16 : COMPONENT_U32;
    const accessor *source = w->source->indices;
    json_t *json = source ? describe_like(w->out->doc, source, type) : describe("SCALAR", type);
    new_accessor added;
    TRY(output_add_accessor(w->out, json, s->indices.count, component_size(type), true, &added, err));
    for (size_t i = 0; i < s->indices.count; i++)
        store_component(type, s->indices.items[i], added.data + i * added.stride);

    if (w->source->mode != MODE_TRIANGLES) json_object_del(copy, "mode");
    return gltf_set_whole(copy, "indices", added.number) ? STATUS_OK : FAIL_MEMORY(err);
}

status geometry_write(output *out, const primitive *p, const split *s, atlas_size block, uint32_t texcoord,
                      json_t *copy, error *err)
{
    geometry_writer w = {.out = out, .source = p, .split = s};
    if (s->has_cuts) TRY(primitive_influences(out->doc, p, &w.skin, err));

    json_t *attributes = json_object_get(copy, "attributes"), *targets = json_object_get(copy, "targets");
    if (texcoord != GLTF_NONE) json_object_del(attributes, texcoord_key_of(texcoord).text);
    TRY(write_attributes(&w, attributes, false, err));
    if (texcoord != GLTF_NONE) TRY(write_texcoords(&w, block, texcoord, attributes, err));
    for (size_t i = 0; i < json_array_size(targets); i++)
        TRY(write_attributes(&w, json_array_get(targets, i), true, err));
    return write_indices(&w, copy, err);
}
