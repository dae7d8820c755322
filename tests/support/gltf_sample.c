#include "tests/support/gltf_sample.h"

#include "core/io/gltf/glb.h"
#include "core/io/gltf/json.h"
#include "tests/support/test.h"

#include <stdio.h>

static json_t *parse(const char *quoted)
{
    char *text = strdup(quoted);
    expect(text, "out of memory");
    for (char *c = text; (c = strchr(c, '\''));) *c = '"';
    json_t *value = json_loads(text, JSON_DECODE_ANY, NULL);
    free(text);
    expect(value, "not JSON: %s", quoted);
    return value;
}

static json_t *child(json_t *parent, const char *key, size_t size)
{
    if (json_is_array(parent)) return json_array_get(parent, strtoul(key, NULL, 10));
    return json_object_getn(parent, key, size);
}

json_t *json_at(json_t *root, const char *path)
{
    size_t size = strcspn(path, "/");
    json_t *found = child(root, path, size);
    return path[size] ? json_at(found, path + size + 1) : found;
}

static void set_child(json_t *parent, const char *key, size_t size, json_t *value)
{
    size_t index = strtoul(key, NULL, 10);
    int failed = json_is_object(parent)            ? json_object_setn_new(parent, key, size, value)
                 : index < json_array_size(parent) ? json_array_set_new(parent, index, value)
                                                   : json_array_append_new(parent, value);
    expect(!failed, "cannot set %s", key);
}

static void set(json_t *parent, const char *path, json_t *value)
{
    size_t size = strcspn(path, "/");
    if (path[size]) {
        if (!child(parent, path, size)) set_child(parent, path, size, json_object());
        set(child(parent, path, size), path + size + 1, value);
    } else if (value) {
        set_child(parent, path, size, value);
    } else {
        json_object_del(parent, path);
    }
}

void sample_set(sample *d, const char *path, const char *json)
{
    set(d->root, path, json ? parse(json) : NULL);
}

void sample_apply(sample *d, const sample_edit *edits, size_t count)
{
    for (size_t i = 0; i < count && edits[i].path; i++) sample_set(d, edits[i].path, edits[i].json);
}

static void append(sample *d, const char *list, json_t *value, const char *path)
{
    json_t *array = json_at(d->root, list);
    expect(json_array_append_new(array, value) == 0, "cannot add to %s", list);
    set(d->root, path, json_integer((json_int_t)json_array_size(array) - 1));
}

void sample_add_view(sample *d, const char *path, const void *data, size_t size)
{
    json_t *view =
        json_pack("{si si si}", "buffer", 0, "byteOffset", (int)d->data.count, "byteLength", (int)size);
    append(d, "bufferViews", view, path);
    expect(bytes_append(&d->data, data, size) && bytes_append(&d->data, "\0\0\0", glb_align(size) - size),
           "out of memory");
    set(d->root, "buffers/0/byteLength", json_integer((json_int_t)d->data.count));
}

void sample_add_accessor(sample *d, const char *path, const char *shape, component_type type,
                         const void *data, size_t size)
{
    size_t width = shape[0] == 'S' ? 1 : shape[0] == 'M' ? 16 : (size_t)shape[3] - '0';
    int count = (int)(size / width / component_size(type));
    append(d, "accessors", json_pack("{ss si si}", "type", shape, "componentType", type, "count", count),
           path);

    char link[64];
    snprintf(link, sizeof link, "accessors/%zu/bufferView",
             json_array_size(json_at(d->root, "accessors")) - 1);
    sample_add_view(d, link, data, size);
}

sample sample_quad(void)
{
    static const vec3 positions[] = {{0, 0, 0}, {1, 0, 0}, {1, 1, 0}, {0, 1, 0}};
    static const vec3 normals[] = {{0, 0, 1}, {0, 0, 1}, {0, 0, 1}, {0, 0, 1}};
    static const uint16_t indices[] = {0, 1, 2, 0, 2, 3};
    sample d = {.root = parse("{'asset': {'version': '2.0'}, 'scenes': [{'nodes': [0, 1]}],"
                              " 'nodes': [{'name': 'Floor', 'mesh': 0},"
                              "           {'extensions': {'KHR_lights_punctual': {'light': 0}}}],"
                              " 'meshes': [{'name': 'Quad', 'primitives': [{}]}],"
                              " 'extensionsUsed': ['KHR_lights_punctual'],"
                              " 'extensions': {'KHR_lights_punctual': {'lights': [{'type': 'point'}]}},"
                              " 'accessors': [], 'bufferViews': [], 'buffers': [{}]}")};
    sample_add_accessor(&d, "meshes/0/primitives/0/attributes/POSITION", "VEC3", COMPONENT_FLOAT, positions,
                        sizeof positions);
    sample_add_accessor(&d, "meshes/0/primitives/0/attributes/NORMAL", "VEC3", COMPONENT_FLOAT, normals,
                        sizeof normals);
    sample_add_accessor(&d, "meshes/0/primitives/0/indices", "SCALAR", COMPONENT_U16, indices,
                        sizeof indices);
    return d;
}

void sample_free(sample *d)
{
    json_decref(d->root);
    array_free(&d->data);
    array_free(&d->file);
}

gltf_source sample_save_glb(sample *d)
{
    bytes text = {0};
    uint8_t *chunk;
    error err;
    array_free(&d->file);
    expect(gltf_json_print(d->root, &text), "out of memory");
    expect_ok(glb_join(span_of(&text), d->data.count, &d->file, &chunk, &err), &err);
    memcpy(chunk, d->data.items, d->data.count);
    array_free(&text);
    return (gltf_source){.file = span_of(&d->file)};
}

static status read_beside(void *context, const char *path, bytes *out, error *err)
{
    const sample *d = context;
    span content = span_of(&d->data);
    if (strcmp(path, "wall.png") == 0)
        content = (span){(const uint8_t *)"\x89PNG wall", 9};
    else if (strcmp(path, "my data.bin") != 0)
        return FAIL(err, STATUS_BAD_SCENE, "cannot open %s", path);
    return bytes_append(out, content.data, content.size) ? STATUS_OK : FAIL_MEMORY(err);
}

gltf_source sample_save_gltf(sample *d)
{
    if (!json_at(d->root, "buffers/0/uri")) sample_set(d, "buffers/0/uri", "'my%20data.bin'");
    array_free(&d->file);
    expect(gltf_json_print(d->root, &d->file), "out of memory");
    return (gltf_source){.file = span_of(&d->file), .read_beside = read_beside, .context = d};
}

status scene_from_source(gltf_source source, scene *out, error *err)
{
    gltf *doc;
    *out = (scene){0};
    TRY(gltf_parse(&source, &doc, err));
    status st = gltf_read_scene(doc, out, err);
    gltf_free(doc);
    return st;
}

static chart_triangle plain_piece(const scene_mesh *mesh, uint32_t triangle, const atlas_cut *cut)
{
    const uint32_t *v = mesh->triangles[triangle].vertex;
    dvec3 a = widen(mesh->positions[v[0]]), b = widen(mesh->positions[v[1]]),
          c = widen(mesh->positions[v[2]]);
    chart_triangle piece = {.cut = ATLAS_UNCUT};
    for (int k = 0; k < 3; k++) {
        dvec3 p = add(a, add(scale(sub(b, a), cut->corner[k].x), scale(sub(c, a), cut->corner[k].y)));
        piece.uv[k] = (vec2){8 * p.x, 8 * p.y};
    }
    return piece;
}

static atlas_layout plain_layout(const scene *s, uint32_t number, bool cut)
{
    static const atlas_cut whole = {{{0, 0}, {1, 0}, {0, 1}}};
    static const atlas_cut halves[] = {{{{0, 0}, {1, 0}, {0.5, 0.5}}}, {{{0, 0}, {0.5, 0.5}, {0, 1}}}};
    const scene_mesh *mesh = &s->meshes.items[number];
    atlas_layout layout = {.mesh = number, .first_piece = allocate(uint32_t, mesh->triangle_count + 1)};
    bool ok = layout.first_piece;
    for (uint32_t half = 0; ok && half < 2; half++) {
        chart_triangle piece = plain_piece(mesh, 0, &halves[half]);
        piece.block = piece.cut = half;
        ok = array_push(&layout.blocks, (atlas_size){16, 32}) && array_push(&layout.cuts, halves[half]) &&
             (!cut || array_push(&layout.pieces, piece));
    }
    for (uint32_t t = 0; ok && t < mesh->triangle_count; t++) {
        ok = (cut && t == 0) || array_push(&layout.pieces, plain_piece(mesh, t, &whole));
        layout.first_piece[t + 1] = (uint32_t)layout.pieces.count;
    }
    expect(ok, "out of memory");
    return layout;
}

atlas plain_atlas(const scene *s, bool cut)
{
    atlas a = {.instances = allocate(atlas_instance, s->instances.count)};
    bool ok = a.instances && array_push(&a.pages, (atlas_size){256, 128});
    for (uint32_t i = 0; ok && i < s->instances.count; i++) {
        a.instances[i] = (atlas_instance){.layout = i, .first_place = 2 * i};
        ok = array_push(&a.layouts, plain_layout(s, s->instances.items[i].mesh, cut)) &&
             array_push(&a.places, (atlas_place){0, 16 * (int)i, 0}) &&
             array_push(&a.places, (atlas_place){0, 16 * (int)i, 32});
    }
    expect(ok, "out of memory");
    return a;
}
