/* The document behind model.h: meshes, nodes and the GLB around them. */
#include "tests/support/model.h"

#include <stdio.h>
#include <string.h>

enum { GL_UNSIGNED_INT = 5125, GL_FLOAT = 5126, GL_ARRAY_BUFFER = 34962, GL_ELEMENT_ARRAY_BUFFER = 34963 };

struct model {
    json_t *doc;
    json_t *roots; /* borrowed from the document, as is the next */
    json_t *primitives;
    bytes binary;

    /* The primitive in the making. */
    ARRAY(vec3) positions, normals;
    ARRAY(vec2) uvs;
    ARRAY(uint32_t) indices;
    bool smooth, has_lightmap_uvs;

    json_t *material;
};

static void need(bool success)
{
    if (success) return;
    perror("cannot build the model");
    abort();
}

/* These two take over `value`. */
static void set(json_t *object, const char *key, json_t *value)
{
    need(json_object_set_new(object, key, value) == 0);
}

/* glTF allows no empty list, so each is made for its first item. Returns the item's index. */
static int append(json_t *object, const char *key, json_t *value)
{
    if (!json_object_get(object, key)) set(object, key, json_array());
    json_t *list = json_object_get(object, key);
    need(json_array_append_new(list, value) == 0);
    return (int)json_array_size(list) - 1;
}

static json_t *triple(dvec3 v) { return json_pack("[fff]", v.x, v.y, v.z); }
static bool given(dvec3 v) { return dot(v, v) > 0; }
static json_t *node_json(model *m, int node)
{
    return json_array_get(json_object_get(m->doc, "nodes"), node);
}

model *model_new(void)
{
    model *m = allocate(model, 1);
    need(m);
    m->roots = json_array();
    m->doc =
        json_pack("{s{ss} si s[{so}]}", "asset", "version", "2.0", "scene", 0, "scenes", "nodes", m->roots);
    need(m->doc);
    return m;
}

/* Meshes */

/* For what is not a mesh's. */
static int add_view(model *m, span data)
{
    int view = append(m->doc, "bufferViews",
                      json_pack("{si sI sI}", "buffer", 0, "byteOffset", (json_int_t)m->binary.count,
                                "byteLength", (json_int_t)data.size));
    need(bytes_append(&m->binary, data.data, data.size) &&
         bytes_append(&m->binary, "\0\0\0", -data.size % 4));
    return view;
}

static int add_accessor(model *m, span data, size_t count, json_t *accessor, int target)
{
    int view = append(m->doc, "bufferViews",
                      json_pack("{si sI sI si}", "buffer", 0, "byteOffset", (json_int_t)m->binary.count,
                                "byteLength", (json_int_t)data.size, "target", target));
    need(bytes_append(&m->binary, data.data, data.size));
    set(accessor, "bufferView", json_integer(view));
    set(accessor, "count", json_integer((json_int_t)count));
    return append(m->doc, "accessors", accessor);
}

static json_t *add_vectors(model *m, const vec3 *vectors, size_t count)
{
    dvec3 low = widen(vectors[0]), high = low;
    for (const vec3 *v = vectors; v < vectors + count; v++) {
        low = XYZ(mind(low.x, v->x), mind(low.y, v->y), mind(low.z, v->z));
        high = XYZ(maxd(high.x, v->x), maxd(high.y, v->y), maxd(high.z, v->z));
    }
    json_t *accessor = json_pack("{ss si so so}", "type", "VEC3", "componentType", GL_FLOAT, "min",
                                 triple(low), "max", triple(high));
    span data = {(const uint8_t *)vectors, count * sizeof *vectors};
    return json_integer(add_accessor(m, data, count, accessor, GL_ARRAY_BUFFER));
}

static json_t *add_indices(model *m, const uint32_t *indices, size_t count)
{
    json_t *accessor = json_pack("{ss si}", "type", "SCALAR", "componentType", GL_UNSIGNED_INT);
    span data = {(const uint8_t *)indices, count * sizeof *indices};
    return json_integer(add_accessor(m, data, count, accessor, GL_ELEMENT_ARRAY_BUFFER));
}

static json_t *add_uvs(model *m)
{
    json_t *accessor = json_pack("{ss si}", "type", "VEC2", "componentType", GL_FLOAT);
    span data = {(const uint8_t *)m->uvs.items, m->uvs.count * sizeof(vec2)};
    return json_integer(add_accessor(m, data, m->uvs.count, accessor, GL_ARRAY_BUFFER));
}

void model_slide(model *m, int node, dvec3 from, dvec3 to)
{
    model_tour(m, node, 2, (vec3[]){narrow(from), narrow(to)}, 2);
}

void model_tour(model *m, int node, int count, const vec3 *places, double seconds)
{
    ARRAY(float) times = {0};
    for (int i = 0; i < count; i++) need(array_push(&times, (float)(seconds * i / (count - 1))));
    int clock = add_view(m, (span){(const uint8_t *)times.items, times.count * sizeof(float)});
    int path = add_view(m, (span){(const uint8_t *)places, times.count * sizeof *places});
    array_free(&times);
    int input =
        append(m->doc, "accessors",
               json_pack("{si si ss si s[i] s[f]}", "bufferView", clock, "count", count, "type", "SCALAR",
                         "componentType", GL_FLOAT, "min", 0, "max", (double)(float)seconds));
    int output = append(m->doc, "accessors",
                        json_pack("{si si ss si}", "bufferView", path, "count", count, "type", "VEC3",
                                  "componentType", GL_FLOAT));
    append(m->doc, "animations",
           json_pack("{s[{si si}] s[{si s{si ss}}]}", "samplers", "input", input, "output", output,
                     "channels", "sampler", 0, "target", "node", node, "path", "translation"));
}

void model_multiply(model *m, int node, int count, const vec3 *places)
{
    const char *extension = "EXT_mesh_gpu_instancing";
    set(node_json(m, node), "extensions",
        json_pack("{s{s{so}}}", extension, "attributes", "TRANSLATION",
                  add_vectors(m, places, (size_t)count)));
    append(m->doc, "extensionsUsed", json_string(extension));
}

static void end_primitive(model *m)
{
    if (m->indices.count > 0) {
        json_t *attributes = json_object();
        set(attributes, "POSITION", add_vectors(m, m->positions.items, m->positions.count));
        if (m->smooth) set(attributes, "NORMAL", add_vectors(m, m->normals.items, m->normals.count));
        if (json_object_get(m->doc, "textures") || m->has_lightmap_uvs)
            set(attributes, "TEXCOORD_0", add_uvs(m));
        if (m->has_lightmap_uvs) set(attributes, "TEXCOORD_1", add_uvs(m));

        json_t *primitive =
            json_pack("{so so sO*}", "attributes", attributes, "indices",
                      add_indices(m, m->indices.items, m->indices.count), "material", m->material);
        need(json_array_append_new(m->primitives, primitive) == 0);
    }
    m->positions.count = m->normals.count = m->indices.count = 0;
    array_free(&m->uvs);
    m->smooth = m->has_lightmap_uvs = false;
    json_decref(m->material);
    m->material = NULL;
}

void model_lightmap_uvs(model *m) { m->has_lightmap_uvs = true; }

int model_mesh(model *m)
{
    end_primitive(m);
    m->primitives = json_array();
    return append(m->doc, "meshes", json_pack("{so}", "primitives", m->primitives));
}

void model_paint(model *m, dvec3 albedo)
{
    end_primitive(m);
    json_t *material = json_pack("{s{s[ffff] si}}", "pbrMetallicRoughness", "baseColorFactor", albedo.x,
                                 albedo.y, albedo.z, 1.0, "metallicFactor", 0);
    m->material = json_integer(append(m->doc, "materials", material));
    need(m->material);
}

static json_t *parse(const char *quoted)
{
    char *text = strdup(quoted);
    need(text);
    for (char *c = text; (c = strchr(c, '\''));) *c = '"';
    json_t *json = json_loads(text, 0, NULL);
    free(text);
    return json;
}

void model_material(model *m, const char *json)
{
    end_primitive(m);
    m->material = json_integer(append(m->doc, "materials", parse(json)));
    need(m->material);
}

int model_texture(model *m, bytes file)
{
    int view = add_view(m, span_of(&file));
    array_free(&file);
    int image = append(m->doc, "images", json_pack("{si ss}", "bufferView", view, "mimeType", "image/png"));
    return append(m->doc, "textures", json_pack("{si}", "source", image));
}

void model_set(model *m, int node, const char *key, const char *json)
{
    set(node_json(m, node), key, parse(json));
}
void model_extras(model *m, int node, const char *json) { model_set(m, node, "extras", json); }
void model_name(model *m, int node, const char *name) { set(node_json(m, node), "name", json_string(name)); }

void model_polygon(model *m, int count, const dvec3 *corners, const dvec3 *normals)
{
    uint32_t first = (uint32_t)m->positions.count;
    dvec3 face = unit(area_normal(corners[0], corners[1], corners[2]));
    for (int i = 0; i < count; i++) {
        need(array_push(&m->positions, narrow(corners[i])));
        need(array_push(&m->normals, narrow(normals ? normals[i] : face)));
        need(array_push(&m->uvs, (vec2){i >= 2, i == 1 || i == 2}));
    }
    for (int i = 2; i < count; i++) {
        const uint32_t fan[] = {first, first + i - 1, first + i};
        for (int k = 0; k < 3; k++) need(array_push(&m->indices, fan[k]));
    }
    m->smooth |= normals != NULL;
}

/* Nodes */

static json_t *quaternion(dvec3 axis, double angle)
{
    dvec3 v = scale(unit(axis), sin(angle / 2));
    return json_pack("[ffff]", v.x, v.y, v.z, cos(angle / 2));
}

int model_group(model *m, pose where)
{
    json_t *node = json_object();
    if (given(where.at)) set(node, "translation", triple(where.at));
    if (given(where.turn)) set(node, "rotation", quaternion(where.turn, length(where.turn)));
    if (given(where.scale)) set(node, "scale", triple(where.scale));
    int number = append(m->doc, "nodes", node);
    need(json_array_append_new(m->roots, json_integer(number)) == 0);
    return number;
}

int model_place(model *m, int mesh, pose where)
{
    int node = model_group(m, where);
    set(node_json(m, node), "mesh", json_integer(mesh));
    return node;
}

/* A light shines along its node's -z. */
static dvec3 turn_to_shine(dvec3 direction)
{
    dvec3 axis = cross(XYZ(0, 0, -1), direction);
    return scale(given(axis) ? unit(axis) : XYZ(1, 0, 0), atan2(length(axis), -direction.z));
}

static json_t *describe_light(const lamp *light)
{
    static const char *const types[] = {[LIGHT_POINT] = "point",
                                        [LIGHT_SPOT] = "spot",
                                        [LIGHT_SUN] = "directional",
                                        [LIGHT_RECT] = "rect",
                                        [LIGHT_DISC] = "disk"};
    json_t *json = json_pack("{ss sf}", "type", types[light->kind], "intensity", light->intensity);
    if (given(light->color)) set(json, "color", triple(light->color));
    if (light->range > 0) set(json, "range", json_real(light->range));
    if (light->size.y > 0) set(json, "size", json_real(light->size.y));
    if (light->kind == LIGHT_RECT)
        set(json, "rect", json_pack("{sf}", "aspect", light->size.x / light->size.y));
    if (light->kind == LIGHT_SPOT)
        set(json, "spot",
            json_pack("{sf sf}", "innerConeAngle", light->inner, "outerConeAngle", light->outer));
    return json;
}

/* Adds to an extension's lights. Returns the definition's number. */
static int define_light(model *m, const char *extension, json_t *definition)
{
    if (!json_object_get(m->doc, "extensions")) set(m->doc, "extensions", json_object());
    json_t *extensions = json_object_get(m->doc, "extensions");
    if (!json_object_get(extensions, extension)) {
        set(extensions, extension, json_object());
        append(m->doc, "extensionsUsed", json_string(extension));
    }
    return append(json_object_get(extensions, extension), "lights", definition);
}

static int place_light(model *m, const char *extension, json_t *link, dvec3 at, dvec3 direction)
{
    int node =
        model_group(m, (pose){.at = at, .turn = turn_to_shine(given(direction) ? direction : XYZ(0, -1, 0))});
    set(node_json(m, node), "extensions", json_pack("{so}", extension, link));
    return node;
}

int model_light(model *m, lamp light)
{
    const char *extension = light.size.y > 0 ? "EXT_lights_area" : "KHR_lights_punctual";
    int number = define_light(m, extension, describe_light(&light));
    return place_light(m, extension, json_pack("{si}", "light", number), light.at, light.direction);
}

int model_area_light(model *m, const char *json, dvec3 at, dvec3 direction)
{
    int number = define_light(m, "EXT_lights_area", parse(json));
    return place_light(m, "EXT_lights_area", json_pack("{si}", "light", number), at, direction);
}

int model_ies_profile(model *m, const char *text)
{
    int view = add_view(m, (span){(const uint8_t *)text, strlen(text)});
    return define_light(m, "EXT_lights_ies",
                        json_pack("{si ss}", "bufferView", view, "mimeType", "application/x-ies-lm-63"));
}

int model_ies_light(model *m, int profile, lamp light)
{
    json_t *link = json_pack("{si sf}", "light", profile, "multiplier", light.intensity);
    if (given(light.color)) set(link, "color", triple(light.color));
    return place_light(m, "EXT_lights_ies", link, light.at, light.direction);
}

void model_adopt(model *m, int parent, int child)
{
    size_t i = 0;
    while (i < json_array_size(m->roots) && json_integer_value(json_array_get(m->roots, i)) != child) i++;
    need(json_array_remove(m->roots, i) == 0);
    append(node_json(m, parent), "children", json_integer(child));
}

int model_wrap(model *m, pose where)
{
    int group = model_group(m, where);
    while (json_array_size(m->roots) > 1)
        model_adopt(m, group, (int)json_integer_value(json_array_get(m->roots, 0)));
    return group;
}

/* The file */

json_t *model_json(model *m)
{
    end_primitive(m);
    return m->doc;
}

static void put_word(bytes *glb, size_t value)
{
    const uint8_t little_endian[] = {value, value >> 8, value >> 16, value >> 24};
    need(bytes_append(glb, little_endian, 4));
}

static void put_chunk(bytes *glb, const char type[4], const bytes *content)
{
    put_word(glb, content->count);
    need(bytes_append(glb, type, 4) && bytes_append(glb, content->items, content->count));
}

static int collect(const char *text, size_t size, void *out)
{
    return bytes_append(out, text, size) ? 0 : -1;
}

bytes model_finish(model *m)
{
    end_primitive(m);
    size_t binary_size = m->binary.count;
    if (binary_size) append(m->doc, "buffers", json_pack("{sI}", "byteLength", (json_int_t)binary_size));

    bytes text = {0}, glb = {0};
    need(json_dump_callback(m->doc, collect, &text, JSON_COMPACT) == 0);
    need(bytes_append(&text, "   ", -text.count % 4));

    need(bytes_append(&glb, "glTF", 4));
    put_word(&glb, 2);
    put_word(&glb, 12 + 8 + text.count + (binary_size ? 8 + binary_size : 0));
    put_chunk(&glb, "JSON", &text);
    if (binary_size) put_chunk(&glb, "BIN", &m->binary);

    array_free(&text);
    array_free(&m->binary);
    array_free(&m->positions);
    array_free(&m->normals);
    array_free(&m->indices);
    json_decref(m->doc);
    free(m);
    return glb;
}

void model_save(model *m, const char *path)
{
    bytes glb = model_finish(m);
    FILE *file = fopen(path, "wb");
    need(file && fwrite(glb.items, 1, glb.count, file) == glb.count && fclose(file) == 0);
    array_free(&glb);
}
