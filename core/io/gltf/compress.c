/* Accessors that are stored alike move into one stream, which is a view of its own. Buffer 0 has the views
 * that are still needed, and then the streams. Buffer 1 is the streams' fallback, which has no data. */
#include "core/io/gltf/compress.h"

#include "core/io/gltf/extension.h"
#include "core/io/gltf/glb.h"
#include "core/io/gltf/json.h"
#include "core/io/gltf/meshopt.h"
#include "core/io/gltf/meshopt_filters.h"

#include <meshoptimizer.h>
#include <string.h>

typedef struct {
    accessor_use use;
    rounding_kind rounding;
    uint32_t stride;
    size_t count;
    bytes coded;
} coded_stream;

typedef struct {
    uint32_t stream; /* or GLTF_NONE if it stays where it is */
    size_t first;    /* element */
    float low[4], high[4];
} accessor_place;

typedef struct {
    bool was_of_accessor, is_named;
    uint32_t number; /* from now on, or GLTF_NONE */
} view_fate;

typedef struct {
    output *out;
    const gltf *doc;
    const accessor_precision *precisions;
    accessor_place *places;
    view_fate *fates;
    ARRAY(coded_stream) streams;
    bytes buffer;
    size_t fallback_size;
} compressor;

/* Streams ------------------------------------------------------------------------------------------------ */

static bool choose_stream(compressor *c, size_t number)
{
    const accessor *a = &c->doc->accessors.items[number];
    accessor_precision p = c->precisions[number];
    uint32_t stride = p.rounding == ROUND_TO_DIRECTION ? 4
                      : p.use == USE_VERTICES          ? (uint32_t)glb_align(a->size)
                                                       : a->size;
    c->places[number].stream = GLTF_NONE;
    if (!a->data || a->sparse.count || p.use == USE_OTHER_INDICES || (p.use == USE_OTHER && stride % 4))
        return true;

    uint32_t i = 0;
    for (const coded_stream *s = c->streams.items; i < c->streams.count; i++)
        if (s[i].use == p.use && s[i].rounding == p.rounding && s[i].stride == stride) break;
    if (i == c->streams.count &&
        !array_push(&c->streams, (coded_stream){p.use, p.rounding, .stride = stride}))
        return false;
    c->places[number] = (accessor_place){i, .first = c->streams.items[i].count};
    c->streams.items[i].count += a->count;
    return true;
}

/* The exponential filter reads a byte of exponent above 24 bits of mantissa. */
static void pack_steps(const accessor *a, int exponent, accessor_place *place, uint8_t *to)
{
    double step = ldexp(1, exponent);
    for (uint32_t i = 0; i < a->count; i++) {
        double values[4];
        accessor_read(a, i, values);
        for (uint32_t k = 0; k < a->width; k++, to += sizeof(uint32_t)) {
            int32_t steps = (int32_t)floor(values[k] / step + 0.5);
            memcpy(to, &(uint32_t){(uint32_t)exponent << 24 | ((uint32_t)steps & 0xFFFFFF)},
                   sizeof(uint32_t));
            float stored = (float)(steps * step);
            place->low[k] = i ? minf(place->low[k], stored) : stored;
            place->high[k] = i ? maxf(place->high[k], stored) : stored;
        }
    }
}

/* Indices take four bytes each here, whatever their stride. */
static void pack_accessor(const compressor *c, size_t number, uint8_t *to, size_t stride)
{
    const accessor *a = &c->doc->accessors.items[number];
    accessor_precision p = c->precisions[number];
    if (p.rounding == ROUND_TO_STEPS) pack_steps(a, p.exponent, &c->places[number], to);
    for (uint32_t i = 0; p.rounding == ROUND_NOT && i < a->count; i++)
        memcpy(to + i * stride, accessor_element(a, i), a->size);
    for (uint32_t i = 0; p.rounding == ROUND_TO_DIRECTION && i < a->count; i++) {
        float unit_vector[4] = {0};
        memcpy(unit_vector, accessor_element(a, i), a->size);
        meshopt_pack_direction(unit_vector, (int8_t *)to + i * stride);
    }
}

static status encode_stream(void *context, size_t number, int worker, error *err)
{
    (void)worker;
    const compressor *c = context;
    coded_stream *s = &c->streams.items[number];
    bool is_indices = s->use == USE_TRIANGLES;
    size_t stride = is_indices ? sizeof(uint32_t) : s->stride;
    size_t room = is_indices ? meshopt_encodeIndexBufferBound(s->count, UINT32_MAX)
                             : meshopt_encodeVertexBufferBound(s->count, stride);
    void *plain = allocate(uint8_t, s->count * stride);
    bool ok = plain && array_reserve(&s->coded, room);
    for (size_t i = 0; ok && i < c->doc->accessors.count; i++)
        if (c->places[i].stream == number)
            pack_accessor(c, i, (uint8_t *)plain + c->places[i].first * stride, stride);
    if (ok)
        s->coded.count = is_indices
                             ? meshopt_encodeIndexBuffer(s->coded.items, room, plain, s->count)
                             : meshopt_encodeVertexBuffer(s->coded.items, room, plain, s->count, stride);
    free(plain);
    return ok ? STATUS_OK : FAIL_MEMORY(err);
}

/* Views -------------------------------------------------------------------------------------------------- */

/* Notes each `bufferView` outside `extras`, or renumbers it. The parser's limit on depth bounds the
 * recursion. */
static void visit_references(const compressor *c, json_t *value, bool renumbers)
{
    const char *key;
    json_t *member;
    for (size_t i = 0; i < json_array_size(value); i++)
        visit_references(c, json_array_get(value, i), renumbers);
    json_object_foreach (value, key, member)
        if (strcmp(key, "extras") != 0) visit_references(c, member, renumbers);

    uint32_t view = gltf_index_at(value, "bufferView", c->out->views.count);
    if (view == GLTF_NONE) return;
    c->fates[view].is_named = true;
    member = json_object_get(value, "bufferView");
    if (renumbers)
        json_integer_set(member, c->fates[view].number), json_real_set(member, c->fates[view].number);
}

static bool store_in_buffer(compressor *c, json_t *view, span content)
{
    return gltf_set_whole(view, "buffer", 0) && gltf_set_whole(view, "byteOffset", c->buffer.count) &&
           gltf_set_whole(view, "byteLength", content.size) &&
           bytes_append(&c->buffer, content.data, content.size) &&
           bytes_append(&c->buffer, "\0\0\0", glb_align(content.size) - content.size);
}

/* An unknown extension may name views in other ways. Then all keep their numbers, and only those that
 * accessors have left are emptied. */
static bool keep_views(compressor *c, json_t *kept)
{
    const json_t *views = json_object_get(c->out->root, "bufferViews");
    for (size_t i = 0; i < c->doc->accessors.count; i++) {
        if (c->places[i].stream == GLTF_NONE) continue;
        c->fates[c->doc->accessors.items[i].views[0]].was_of_accessor = true;
        json_object_del(json_array_get(json_object_get(c->out->root, "accessors"), i), "bufferView");
    }
    visit_references(c, c->out->root, false);
    bool keeps_all = !extensions_are_understood(c->doc);
    for (size_t i = 0; i < c->out->views.count; i++) {
        view_fate *f = &c->fates[i];
        f->number = f->is_named || keeps_all ? (uint32_t)json_array_size(kept) : GLTF_NONE;
        if (f->number == GLTF_NONE) continue;
        bool is_emptied = f->was_of_accessor && !f->is_named;
        json_t *view = is_emptied ? json_object() : json_incref(json_array_get(views, i));
        if (json_array_append_new(kept, view) != 0 ||
            !store_in_buffer(c, view,
                             is_emptied ? (span){(const uint8_t *)"", 1} : output_view_content(c->out, i)))
            return false;
    }
    visit_references(c, c->out->root, true);
    return true;
}

static bool add_stream_view(compressor *c, const coded_stream *s, json_t *views)
{
    static const char *const filters[] = {
        [ROUND_TO_STEPS] = "EXPONENTIAL", [ROUND_TO_DIRECTION] = "OCTAHEDRAL"};
    size_t size = s->count * s->stride;
    json_t *view =
        json_pack("{si sI sI s{s{ss ss* sI sI}}}", "buffer", 1, "byteOffset", (json_int_t)c->fallback_size,
                  "byteLength", (json_int_t)size, "extensions", MESHOPT_EXTENSION, "mode",
                  s->use == USE_TRIANGLES ? "TRIANGLES" : "ATTRIBUTES", "filter", filters[s->rounding],
                  "count", (json_int_t)s->count, "byteStride", (json_int_t)s->stride);
    c->fallback_size += glb_align(size);
    return json_array_append_new(views, view) == 0 &&
           store_in_buffer(c, extension_in(view, MESHOPT_EXTENSION), span_of(&s->coded)) &&
           (s->use != USE_VERTICES || gltf_set_whole(view, "byteStride", s->stride)) &&
           (s->use == USE_OTHER ||
            gltf_set_whole(view, "target", s->use == USE_VERTICES ? TARGET_VERTICES : TARGET_INDICES));
}

static bool restate_bound(json_t *json, const char *key, const float *values, uint32_t width)
{
    bool ok = true;
    json_object_del(json, key);
    for (uint32_t k = 0; ok && k < width; k++) ok = gltf_append(json, key, json_real(values[k]));
    return ok;
}

static bool move_accessor(const compressor *c, size_t number, size_t first_stream_view)
{
    const accessor_place *place = &c->places[number];
    const coded_stream *s = &c->streams.items[place->stream];
    json_t *json = json_array_get(json_object_get(c->out->root, "accessors"), number);
    uint32_t width = c->doc->accessors.items[number].width;
    if (!gltf_set_whole(json, "bufferView", first_stream_view + place->stream) ||
        !gltf_set_whole(json, "byteOffset", place->first * s->stride))
        return false;
    if (s->rounding == ROUND_TO_STEPS && json_object_get(json, "min"))
        return restate_bound(json, "min", place->low, width) &&
               restate_bound(json, "max", place->high, width);
    if (s->rounding == ROUND_NOT) return true;
    json_object_del(json, "min"), json_object_del(json, "max");
    return s->rounding != ROUND_TO_DIRECTION || (gltf_set_whole(json, "componentType", COMPONENT_I8) &&
                                                 json_object_set_new(json, "normalized", json_true()) == 0 &&
                                                 extension_require(c->out->root, "KHR_mesh_quantization"));
}

static bool describe_storage(compressor *c)
{
    json_t *root = c->out->root, *views = json_array();
    bool ok = views && keep_views(c, views) && json_object_set(root, "bufferViews", views) == 0;
    size_t first_stream_view = json_array_size(views);
    for (size_t i = 0; ok && i < c->streams.count; i++) ok = add_stream_view(c, &c->streams.items[i], views);
    json_decref(views);
    for (size_t i = 0; ok && i < c->doc->accessors.count; i++)
        ok = c->places[i].stream == GLTF_NONE || move_accessor(c, i, first_stream_view);
    ok = ok && json_object_set_new(root, "buffers",
                                   json_pack("[{sI}]", "byteLength", (json_int_t)c->buffer.count)) == 0;
    if (!ok || c->streams.count == 0) return ok;
    return extension_require(root, MESHOPT_EXTENSION) &&
           gltf_append(root, "buffers",
                       json_pack("{sI s{s{sb}}}", "byteLength", (json_int_t)c->fallback_size, "extensions",
                                 MESHOPT_EXTENSION, "fallback", true));
}

static status write_compressed(compressor *c, pool *threads, bytes *glb, error *err)
{
    for (size_t i = 0; i < c->doc->accessors.count; i++)
        if (!choose_stream(c, i)) return FAIL_MEMORY(err);

    /* What overlaps in the document is stored apart here. */
    size_t in_streams = 0, in_views = 0;
    for (size_t i = 0; i < c->streams.count; i++)
        in_streams += c->streams.items[i].count * c->streams.items[i].stride;
    for (size_t i = 0; i < c->out->views.count; i++) in_views += c->out->views.items[i].size;
    TRY(glb_check_size(in_streams > in_views ? in_streams : in_views, err));

    /* The extension allows only these versions, and the library's defaults differ between its releases. */
    meshopt_encodeVertexVersion(0);
    meshopt_encodeIndexVersion(1);
    TRY(pool_for(threads, c->streams.count, encode_stream, c, err));

    bytes text = {0};
    uint8_t *chunk;
    status st = describe_storage(c) && gltf_json_print(c->out->root, &text)
                    ? glb_join(span_of(&text), c->buffer.count, glb, &chunk, err)
                    : FAIL_MEMORY(err);
    if (st == STATUS_OK && c->buffer.count) memcpy(chunk, c->buffer.items, c->buffer.count);
    array_free(&text);
    return st;
}

status output_finish_compressed(output *out, const accessor_precision *precisions, pool *threads, bytes *glb,
                                error *err)
{
    compressor c = {out, out->doc, precisions, .places = allocate(accessor_place, out->doc->accessors.count),
                    .fates = allocate(view_fate, out->views.count)};
    status st = c.places && c.fates ? write_compressed(&c, threads, glb, err) : FAIL_MEMORY(err);
    for (size_t i = 0; i < c.streams.count; i++) array_free(&c.streams.items[i].coded);
    array_free(&c.streams);
    array_free(&c.buffer);
    free(c.places);
    free(c.fates);
    return st;
}
