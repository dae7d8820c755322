/* A bake's last stage: the files of the result folder. */
#include "core/base/json_text.h"
#include "core/exec/page_entry.h"
#include "core/stages/stages.h"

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

static status deliver_image(bake *b, page_file *file, error *err)
{
    size_t index = (size_t)(file->page - b->pages);
    manifest_page *listed = &b->page_files[index];
    manifest_image *entry = file->format == PAGE_PNG ? &listed->png : &listed->exr;
    listed->width = file->page->width, listed->height = file->page->height;
    *entry = (manifest_image){.format = file->format == PAGE_PNG ? "png" : "exr",
                              .intensity = file->intensity,
                              .sha256 = file->sha256};
    snprintf(entry->file, sizeof entry->file, "lightmap-%zu.%s", index, entry->format);
    return deliver(b, entry->file, &file->content, err);
}

/* Frees the pages. */
static status write_pages(bake *b, page *pages, size_t page_count, error *err)
{
    size_t formats = b->request->settings.png ? 2 : 1, count = page_count * formats;
    page_file *files = allocate(page_file, count);
    if (!files) return FAIL_MEMORY(err);
    for (size_t i = 0; i < count; i++)
        files[i] = (page_file){.page = &pages[i / formats], .format = i % formats ? PAGE_PNG : PAGE_EXR};
    status st = page_files_make(files, count, b->request->cache, b->request->threads, &b->progress, err);
    for (size_t i = 0; i < count; i++) {
        if (st == STATUS_OK) st = deliver_image(b, &files[i], err);
        array_free(&files[i].content);
    }
    free(files);
    for (size_t i = 0; i < page_count; i++) page_free(&pages[i]);
    return st;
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
    bake_free_lighting(b);
    sides_restore(&b->turning);
    TRY(warnings_sum_up(&b->warnings, err));
    if (b->request->settings.strict) TRY(warnings_refuse(&b->warnings, err));

    size_t page_count = b->atlas.pages.count;
    b->page_files = allocate(manifest_page, page_count);
    if (!b->page_files) return FAIL_MEMORY(err);

    size_t rows = 0;
    for (size_t i = 0; i < page_count; i++) rows += (size_t)b->pages[i].height;
    progress_expect_part(&b->progress, rows, 0.9);
    for (size_t i = 0, group = (size_t)b->request->threads->threads; i < page_count; i += group)
        TRY(write_pages(b, b->pages + i, page_count - i < group ? page_count - i : group, err));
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
