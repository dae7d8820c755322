/* A bake's last stages: the files of the result folder. */
#include "core/base/json_text.h"
#include "core/exec/page_entry.h"
#include "core/stages/stages.h"

#include <stdio.h>

status bake_sum_channels(bake *k, error *err)
{
    if (!k->pages && !(k->pages = allocate(page, k->baker->whole_atlas.pages.count))) return FAIL_MEMORY(err);
    for (size_t i = 0; i < k->film.pages.count; i++)
        film_take_irradiance(&k->film, i, &k->pages[k->first_page + i]);
    if (k->vertices.receivers.count == 0) return STATUS_OK;

    vec3 *lux = k->vertex_direct;
    for (size_t i = 0; i < k->vertices.receivers.count; i++) lux[i] = addf(lux[i], k->vertex_indirect[i]);
    return vertices_spread(&k->vertices, &k->variant->scene, lux, &k->vertex_light) ? STATUS_OK
                                                                                    : FAIL_MEMORY(err);
}

/* These two take over what they are given. */
static status deliver(bake *k, const char *name, bytes *content, error *err)
{
    status st = k->sink->file(k->sink->context, name, span_of(content), err);
    array_free(content);
    return st;
}

static status deliver_json(bake *k, const char *name, json_t *object, error *err)
{
    bytes text = {0};
    bool written = object && json_text_append(&text, object);
    json_decref(object);
    if (written) return deliver(k, name, &text, err);
    array_free(&text);
    return FAIL_MEMORY(err);
}

static status deliver_image(bake *k, page_file *file, error *err)
{
    size_t index = (size_t)(file->page - k->pages);
    manifest_page *listed = &k->page_files[index];
    manifest_image *entry = file->format == PAGE_PNG ? &listed->png : &listed->exr;
    listed->width = file->page->width, listed->height = file->page->height;
    *entry = (manifest_image){.format = file->format == PAGE_PNG ? "png" : "exr",
                              .intensity = file->intensity,
                              .sha256 = file->sha256};
    snprintf(entry->file, sizeof entry->file, "lightmap-%zu.%s", index, entry->format);
    return deliver(k, entry->file, &file->content, err);
}

/* Frees the pages. */
static status write_pages(bake *k, page *pages, size_t page_count, error *err)
{
    size_t formats = k->request->settings.formats & FORMAT_PNG ? 2 : 1, count = page_count * formats;
    page_file *files = allocate(page_file, count);
    if (!files) return FAIL_MEMORY(err);
    for (size_t i = 0; i < count; i++)
        files[i] = (page_file){.page = &pages[i / formats], .format = i % formats ? PAGE_PNG : PAGE_EXR};
    status st = page_files_make(files, count, k->request->cache, k->request->threads, &k->progress, err);
    for (size_t i = 0; i < count; i++) {
        if (st == STATUS_OK) st = deliver_image(k, &files[i], err);
        array_free(&files[i].content);
    }
    free(files);
    for (size_t i = 0; i < page_count; i++) page_free(&pages[i]);
    return st;
}

static status write_scene(bake *k, error *err)
{
    bytes glb = {0};
    status st = gltf_write(k->baker->loaded.doc, &k->baker->whole, &k->baker->whole_atlas, &k->vertex_light,
                           &glb, &k->surfaces, err);
    if (st == STATUS_OK) return deliver(k, "scene.glb", &glb, err);
    array_free(&glb);
    return st;
}

static status write_manifest(bake *k, error *err)
{
    settings resolved = k->request->settings;
    resolved.texel_size = k->baker->whole_atlas.texel_size;
    resolved.texel_doublings = k->baker->whole_atlas.doublings;

    if (*resolved.sky_image)
        snprintf(resolved.sky_image, sizeof resolved.sky_image, "%s", digest_of(k->request->sky_image).hex);
    manifest_contents m = {.settings = &resolved,
                           .pages = k->page_files,
                           .page_count = k->baker->whole_atlas.pages.count,
                           .scene = &k->baker->loaded.scene,
                           .objects = &k->baker->whole,
                           .nodes = gltf_nodes(k->baker->loaded.doc),
                           .surfaces = &k->surfaces,
                           .warnings = k->warnings.told};
    return deliver_json(k, "manifest.json", manifest_to_json(&m), err);
}

status bake_write_result(bake *k, error *err)
{
    baker *b = k->baker;

    TRY(warnings_sum_up(&k->warnings, err));
    if (k->request->settings.strict) TRY(warnings_refuse(&k->warnings, err));

    size_t page_count = b->whole_atlas.pages.count;
    k->page_files = allocate(manifest_page, page_count);
    if (!k->page_files) return FAIL_MEMORY(err);

    size_t rows = 0;
    for (size_t i = 0; i < page_count; i++) rows += (size_t)k->pages[i].height;
    progress_expect_part(&k->progress, rows, 0.9);
    for (size_t i = 0, group = (size_t)k->request->threads->threads; i < page_count; i += group)
        TRY(write_pages(k, k->pages + i, page_count - i < group ? page_count - i : group, err));
    progress_expect_part(&k->progress, 1, 1);
    TRY(write_scene(k, err));
    TRY(write_manifest(k, err));
    progress_advance(&k->progress, 1, 0);
    return STATUS_OK;
}

status bake_write_report(bake *k, error *err)
{
    return deliver_json(k, "report.json", report_to_json(&k->baker->report), err);
}
