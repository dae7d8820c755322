/* A bake's last stage: the files of the result folder. */
#include "core/base/json_text.h"
#include "core/cache/page_entry.h"
#include "core/stages.h"

#include <stdio.h>

/* These two take over what they are given. */
static status deliver(bake *b, const char *name, bytes *content, error *err)
{
    status st = b->sink->file(b->sink->context, name, span_of(content), err);
    array_free(content);
    return st;
}

static status deliver_json(bake *b, const char *name, json_t *object, error *err)
{
    bytes text = {0};
    bool written = object && json_text_append(&text, object);
    json_decref(object);
    if (written) return deliver(b, name, &text, err);
    array_free(&text);
    return FAIL_MEMORY(err);
}

static status write_image(bake *b, size_t index, page_format format, manifest_image *entry, error *err)
{
    page_file file;
    status st = page_file_make(&b->pages[index], format, b->request->cache, b->request->threads, &b->progress,
                               &file, err);
    *entry = (manifest_image){
        .format = format == PAGE_PNG ? "png" : "exr", .intensity = file.intensity, .sha256 = file.sha256};
    snprintf(entry->file, sizeof entry->file, "lightmap-%zu.%s", index, entry->format);
    if (st == STATUS_OK) return deliver(b, entry->file, &file.content, err);
    array_free(&file.content);
    return st;
}

static status write_page(bake *b, size_t index, error *err)
{
    page *p = &b->pages[index];
    manifest_page *entry = &b->page_files[index];
    *entry = (manifest_page){.width = p->width, .height = p->height};
    TRY(write_image(b, index, PAGE_EXR, &entry->exr, err));
    if (b->request->settings.png) TRY(write_image(b, index, PAGE_PNG, &entry->png, err));
    page_free(p);
    return STATUS_OK;
}

static status write_scene(bake *b, error *err)
{
    bytes glb = {0};
    status st = gltf_write(b->doc, &b->scene, &b->atlas, &glb, &b->surfaces, err);
    if (st == STATUS_OK) return deliver(b, "scene.glb", &glb, err);
    array_free(&glb);
    return st;
}

static status write_manifest(bake *b, error *err)
{
    settings resolved = b->request->settings;
    resolved.texel_size = b->atlas.texel_size;
    if (*resolved.sky_image)
        snprintf(resolved.sky_image, sizeof resolved.sky_image, "%s", digest_of(b->request->sky_image).hex);
    manifest m = {&resolved, b->page_files, b->atlas.pages.count, &b->scene, &b->surfaces, b->warnings.told};
    return deliver_json(b, "manifest.json", manifest_to_json(&m), err);
}

status bake_write_result(bake *b, error *err)
{
    TRY(warnings_sum_up(&b->warnings, err));
    if (b->request->settings.strict) TRY(warnings_refuse(&b->warnings, err));

    size_t page_count = b->atlas.pages.count;
    b->page_files = allocate(manifest_page, page_count);
    if (!b->page_files) return FAIL_MEMORY(err);

    size_t rows = 0;
    for (size_t i = 0; i < page_count; i++) rows += (size_t)b->pages[i].height;
    progress_expect_part(&b->progress, rows, 0.9);
    for (size_t i = 0; i < page_count; i++) TRY(write_page(b, i, err));
    progress_expect_part(&b->progress, 1, 1);
    TRY(write_scene(b, err));
    TRY(write_manifest(b, err));
    progress_advance(&b->progress, 1, 0);
    return STATUS_OK;
}

status bake_write_report(bake *b, error *err)
{
    return deliver_json(b, "report.json", report_to_json(&b->report), err);
}
