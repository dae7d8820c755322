#include "tests/support/probe.h"

#include "core/io/image/exr.h"
#include "host/uv_pool.h"
#include "tests/support/test.h"

#include <stdio.h>

/* Baking */

static void on_progress(void *context, const char *stage, double fraction)
{
    probe *p = context;
    expect(fraction > p->progress && fraction <= 1, "%s went from %g to %g", stage, p->progress, fraction);
    if (strcmp(stage, "direct") == 0) p->in_direct += fraction - p->progress;
    if (strcmp(stage, "indirect") == 0) p->in_indirect += fraction - p->progress;
    p->progress = fraction, p->stop = fraction > p->stops_after;
}

static void on_warning(void *context, const json_t *warning)
{
    probe *p = context;
    assert_int_equal(json_array_append_new(p->warnings, json_deep_copy(warning)), 0);
}

static status on_file(void *context, const char *name, span content, error *err)
{
    probe *p = context;
    if (!array_push(&p->files, (probe_file){0})) return FAIL_MEMORY(err);
    probe_file *file = &p->files.items[p->files.count - 1];
    snprintf(file->name, sizeof file->name, "%s", name);
    return bytes_append(&file->content, content.data, content.size) ? STATUS_OK : FAIL_MEMORY(err);
}

span probe_content(const probe *p, const char *name)
{
    size_t i = 0;
    while (i < p->files.count && strcmp(p->files.items[i].name, name) != 0) i++;
    expect(i < p->files.count, "the result has no %s", name);
    return span_of(&p->files.items[i].content);
}

void probe_expect_same(const probe *a, const probe *b)
{
    assert_int_equal(a->files.count, b->files.count);
    for (size_t i = 0; i < a->files.count; i++) {
        const char *name = a->files.items[i].name;
        if (strcmp(name, "report.json") == 0) continue;
        span first = probe_content(a, name), second = probe_content(b, name);
        expect(first.size == second.size && memcmp(first.data, second.data, first.size) == 0, "%s differs",
               name);
    }
}

/* Reading the result */

static json_t *parse(span text)
{
    json_error_t problem;
    json_t *json = json_loadb((const char *)text.data, text.size, JSON_REJECT_DUPLICATES, &problem);
    expect(json, "%s", problem.text);
    return json;
}

static int integer(const json_t *object, const char *key)
{
    return (int)json_integer_value(json_object_get(object, key));
}
static json_t *item(const json_t *object, const char *key, int index)
{
    return json_array_get(json_object_get(object, key), index);
}

static dvec2 pair(const json_t *object, const char *key)
{
    return (dvec2){json_number_value(item(object, key, 0)), json_number_value(item(object, key, 1))};
}

typedef struct {
    json_t *doc;
    span binary;
    scene scene; /* for where its nodes are */
} glb_reader;

static const json_t *accessor_of(const glb_reader *glb, const json_t *owner, const char *name)
{
    expect(json_object_get(owner, name), "a primitive has no %s", name);
    return item(glb->doc, "accessors", integer(owner, name));
}

static void read_element(const glb_reader *glb, const json_t *accessor, size_t index, void *out, size_t size)
{
    const json_t *view = item(glb->doc, "bufferViews", integer(accessor, "bufferView"));
    size_t stride = json_object_get(view, "byteStride") ? (size_t)integer(view, "byteStride") : size;
    size_t offset = (size_t)integer(view, "byteOffset") + integer(accessor, "byteOffset") + index * stride;
    expect(index < (size_t)integer(accessor, "count") && offset + size <= glb->binary.size, "no element %zu",
           index);
    memcpy(out, glb->binary.data + offset, size);
}

static uint32_t read_index(const glb_reader *glb, const json_t *accessor, size_t corner)
{
    enum { GL_UNSIGNED_BYTE = 5121 }; /* the 16-bit and 32-bit types are the next odd numbers */
    uint32_t vertex = 0;
    read_element(glb, accessor, corner, &vertex,
                 (size_t)1 << (integer(accessor, "componentType") - GL_UNSIGNED_BYTE) / 2);
    return vertex;
}

/* Of floats, or of quantized unsigned shorts. */
static dvec3 read_vector(const glb_reader *glb, const json_t *accessor, size_t index, size_t width)
{
    enum { GL_UNSIGNED_SHORT = 5123 };
    vec3 v = {0};
    uint16_t q[3] = {0};
    if (integer(accessor, "componentType") != GL_UNSIGNED_SHORT) {
        read_element(glb, accessor, index, &v, width * sizeof v.x);
        return widen(v);
    }
    read_element(glb, accessor, index, q, width * sizeof *q);
    return scale(XYZ(q[0], q[1], q[2]), json_object_get(accessor, "normalized") ? 1.0 / UINT16_MAX : 1);
}

static const affine *world_of(const scene *s, int node, int instance)
{
    size_t i = 0;
    while (i < s->instances.count && s->instances.items[i].node != (uint32_t)node) i++;
    i += (size_t)instance;
    expect(i < s->instances.count, "node %d has a surface but no mesh", node);
    return &s->instances.items[i].world;
}

static void read_surface(probe *p, const glb_reader *glb, const json_t *surface)
{
    probe_triangle t = {.node = integer(surface, "node"), .page = integer(surface, "page")};
    expect((size_t)t.page < p->pages.count, "there is no page %d", t.page);
    const page *target = &p->pages.items[t.page];
    const affine *world = world_of(&glb->scene, t.node, integer(surface, "instance"));
    dvec2 size = pair(surface, "scale"), offset = pair(surface, "offset");

    char set[32];
    snprintf(set, sizeof set, "TEXCOORD_%d", integer(surface, "texcoord"));
    const json_t *mesh = item(glb->doc, "meshes", integer(item(glb->doc, "nodes", t.node), "mesh"));
    const json_t *primitive = item(mesh, "primitives", integer(surface, "primitive"));
    const json_t *material = json_object_get(primitive, "material")
                                 ? item(glb->doc, "materials", integer(primitive, "material"))
                                 : NULL;
    t.is_double_sided = json_is_true(json_object_get(material, "doubleSided"));
    t.is_mirrored = affine_determinant(world) < 0;
    const json_t *attributes = json_object_get(primitive, "attributes");
    const json_t *indices = accessor_of(glb, primitive, "indices");
    const json_t *positions = accessor_of(glb, attributes, "POSITION"),
                 *uvs = accessor_of(glb, attributes, set);

    for (int corner = 0; corner < integer(indices, "count"); corner++) {
        uint32_t vertex = read_index(glb, indices, corner);
        dvec3 position = read_vector(glb, positions, vertex, 3), uv = read_vector(glb, uvs, vertex, 2);
        dvec2 in_page = {uv.x * size.x + offset.x, uv.y * size.y + offset.y};
        expect(fabs(in_page.x - 0.5) < 0.500001 && fabs(in_page.y - 0.5) < 0.500001,
               "node %d leaves its page", t.node);

        t.world[corner % 3] = affine_point(world, position);
        t.texel[corner % 3] = (dvec2){in_page.x * target->width, in_page.y * target->height};
        if (corner % 3 == 2) expect(array_push(&p->triangles, t), "out of memory");
    }
}

static void read_surfaces(probe *p)
{
    enum { JSON_SIZE_AT = 12, JSON_AT = 20, CHUNK_HEADER = 8 };
    span file = probe_content(p, "scene.glb");
    uint32_t json_size;
    memcpy(&json_size, file.data + JSON_SIZE_AT, sizeof json_size);
    size_t binary_at = (size_t)JSON_AT + json_size + CHUNK_HEADER;
    expect(binary_at <= file.size, "scene.glb has no binary chunk");
    glb_reader glb = {.doc = parse((span){file.data + JSON_AT, json_size}),
                      .binary = {file.data + binary_at, file.size - binary_at}};

    gltf *doc;
    error err;
    expect_ok(gltf_parse(&(gltf_source){.file = file}, &doc, &err), &err);
    expect_ok(gltf_read_scene(doc, &glb.scene, &err), &err);

    const json_t *surface;
    for (int i = 0; (surface = item(p->manifest, "surfaces", i)); i++) read_surface(p, &glb, surface);
    scene_free(&glb.scene);
    gltf_free(doc);
    json_decref(glb.doc);
}

static bool has_text(const json_t *object, const char *key, const char *text)
{
    const char *own = json_string_value(json_object_get(object, key));
    return own && text ? strcmp(own, text) == 0 : own == text;
}

void probe_show(probe *p, const char *layer, const char *group)
{
    while (p->pages.count > 0) page_free(&p->pages.items[--p->pages.count]);
    const json_t *entry;
    for (int i = 0; (entry = item(p->manifest, "pages", i)); i++) {
        const json_t *image;
        for (int k = 0; (image = item(entry, "images", k)) &&
                        !(has_text(image, "layer", layer) && has_text(image, "group", group));)
            k++;
        const char *name = json_string_value(json_object_get(image, "file"));
        expect(name, "page %d has no %s", i, layer);
        page read;
        error err;
        expect_ok(exr_decode(probe_content(p, name), json_number_value(json_object_get(image, "intensity")),
                             &read, &err),
                  &err);
        assert_int_equal(read.width, integer(entry, "width"));
        assert_int_equal(read.height, integer(entry, "height"));
        expect(array_push(&p->pages, read), "out of memory");
    }
}

static json_t *parse_quoted(const char *quoted)
{
    char text[1024];
    snprintf(text, sizeof text, "%s", quoted);
    for (char *c = text; (c = strchr(c, '\''));) *c = '"';
    return parse((span){(const uint8_t *)text, strlen(text)});
}

static void apply_more(settings *s, const char *quoted)
{
    error err;
    json_t *object = parse_quoted(quoted);
    expect_ok(settings_set_json(s, object, &err), &err);
    json_decref(object);
}

static void apply_text(settings *s, const char *name, const char *value)
{
    error err;
    if (value) expect_ok(settings_set_text(s, name, value, &err), &err);
}

static settings settings_of(const probe_options *options)
{
    settings s = settings_defaults();
    if (options->texel_size > 0) s.texel_size = options->texel_size;
    if (options->quality.is_given) s.quality = (shadow_quality)options->quality.value;
    if (options->bounces.is_given) s.bounces = options->bounces.value, s.bounces_stated = true;
    if (options->no_polish) s.polish = false, s.polish_stated = true;
    if (options->page_size) s.page_size = options->page_size, s.page_size_stated = true;
    if (options->light_radius > 0) s.light_radius = options->light_radius;
    if (options->sun_angle > 0) s.sun_angle = options->sun_angle;
    if (options->sky > 0) s.sky[0] = s.sky[1] = s.sky[2] = options->sky;
    if (options->sky_image.data) apply_text(&s, "sky_image", "sky.hdr");
    apply_text(&s, "formats", options->formats);
    apply_text(&s, "double_sided", options->double_sided);
    apply_text(&s, "camera", options->camera);
    apply_text(&s, "detail_lighting", options->detail_lighting);
    apply_text(&s, "indirect_quality", options->indirect_quality);
    if (options->more) apply_more(&s, options->more);
    return s;
}

static void add_named(named_files *files, const char *name, span content)
{
    bytes copy = {0};
    if (content.data)
        assert_true(bytes_append(&copy, content.data, content.size) && named_files_add(files, name, &copy));
}

/* The caller frees its threads and its files. */
static bake_request request_for(span file, const probe_options *options)
{
    bake_request request = {.scene = {.file = file},
                            .settings = settings_of(options),
                            .isa = options->isa,
                            .cache = options->cache,
                            .keeps_nothing = options->keeps_nothing};
    add_named(&request.files, "sky.hdr", options->sky_image);
    add_named(&request.files, "lamp.ies", options->ies);
    add_named(&request.files, "cookie.png", options->cookie);
    error err;
    expect_ok(uv_pool_create(maxi(options->threads, 1), &request.threads, &err), &err);
    return request;
}

static status on_tiles(void *context, const char *light, const json_t *base, span content, error *err)
{
    (void)err;
    probe *p = context;
    probe_file tiles = {0};
    snprintf(tiles.name, sizeof tiles.name, "%s", light);
    assert_true(json_array_size(base) > 0 && bytes_append(&tiles.content, content.data, content.size) &&
                array_push(&p->tiles, tiles));
    return STATUS_OK;
}

static bake_sink begin_probe(probe *p)
{
    *p = (probe){.warnings = json_array(), .progress = -1, .stops_after = INFINITY};
    return (bake_sink){p, on_progress, on_warning, on_file, on_tiles};
}

static void read_result(probe *p)
{
    p->manifest = parse(probe_content(p, "manifest.json"));
    p->report = parse(probe_content(p, "report.json"));
    probe_show(p, "irradiance", NULL);
    read_surfaces(p);
}

status probe_try_file(span file, probe_options options, probe *out, error *err)
{
    bake_request request = request_for(file, &options);
    bake_sink sink = begin_probe(out);
    status st = bake_once(&request, &sink, err);
    uv_pool_free(request.threads);
    named_files_free(&request.files);
    if (st == STATUS_OK) read_result(out);
    return st;
}

probe_baker probe_open(model *m, probe_options options)
{
    probe_baker b = {.file = model_finish(m)};
    bake_request request = request_for(span_of(&b.file), &options);
    error err;
    b.source = request.scene, b.edits = json_array();
    b.threads = request.threads, b.named = request.files;
    expect_ok(baker_open(&request, &b.baker, &err), &err);
    return b;
}

status probe_edit(probe_baker *b, const char *edits)
{
    json_t *more = parse_quoted(edits), *all = json_copy(b->edits);
    json_array_extend(all, more);
    status st = baker_load(b->baker, &b->source, all, &(error){0});
    if (st == STATUS_OK) json_array_extend(b->edits, more);
    json_decref(all);
    json_decref(more);
    return st;
}

probe probe_bake_open(probe_baker *b)
{
    probe p;
    bake_sink sink = begin_probe(&p);
    error err;
    expect_ok(baker_bake(b->baker, &sink, &err), &err);
    read_result(&p);
    return p;
}

status probe_bake_until(probe_baker *b, double fraction, probe *out)
{
    bake_sink sink = begin_probe(out);
    out->stops_after = fraction, b->threads->stop = &out->stop;
    status st = baker_bake(b->baker, &sink, &(error){0});
    b->threads->stop = NULL;
    return st;
}

void probe_close(probe_baker *b)
{
    baker_close(b->baker);
    uv_pool_free(b->threads);
    named_files_free(&b->named);
    json_decref(b->edits);
    array_free(&b->file);
}

status probe_try(model *m, probe_options options, probe *out, error *err)
{
    bytes glb = model_finish(m);
    status st = probe_try_file(span_of(&glb), options, out, err);
    array_free(&glb);
    return st;
}

probe probe_bake(model *m, probe_options options)
{
    probe p;
    error err;
    expect_ok(probe_try(m, options, &p, &err), &err);
    return p;
}

void probe_free(probe *p)
{
    for (size_t i = 0; i < p->tiles.count; i++) array_free(&p->tiles.items[i].content);
    array_free(&p->tiles);
    for (size_t i = 0; i < p->files.count; i++) array_free(&p->files.items[i].content);
    for (size_t i = 0; i < p->pages.count; i++) page_free(&p->pages.items[i]);
    array_free(&p->files);
    array_free(&p->pages);
    array_free(&p->triangles);
    json_decref(p->warnings);
    json_decref(p->manifest);
    json_decref(p->report);
}

status bake_once(const bake_request *request, const bake_sink *sink, error *err)
{
    baker *b;
    if (sink->progress) sink->progress(sink->context, "load", 0);
    TRY(baker_open(request, &b, err));
    status st = baker_bake(b, sink, err);
    baker_close(b);
    return st;
}
