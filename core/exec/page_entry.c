#include "core/exec/page_entry.h"

#include "core/base/record.h"
#include "core/io/image/exr.h"
#include "core/io/image/png.h"

#include <string.h>

typedef struct {
    page_file *files;
    cache *cache;
} batch;

static void record_file(record *r, page_file *file)
{
    record_value(r, file->intensity);
    record_value(r, file->sha256);
    record_array(r, file->content);
}

static status recall(void *context, size_t index, int worker, error *err)
{
    (void)worker, (void)err;
    const batch *b = context;
    page_file *f = &b->files[index];
    f->key = key_begin(f->format == PAGE_PNG ? "png" : "exr");
    KEY_ADD(&f->key, f->page->width);
    KEY_ADD_ITEMS(&f->key, f->page->texels, (size_t)f->page->width * (size_t)f->page->height);
    if (f->alpha)
        KEY_ADD_ITEMS(&f->key, f->alpha->texels, (size_t)f->alpha->width * (size_t)f->alpha->height);

    record r = record_get(b->cache, f->key);
    record_file(&r, f);
    f->recalled = record_end(&r) && f->intensity > 0 && f->intensity < INFINITY &&
                  memcmp(f->sha256.hex, digest_of(span_of(&f->content)).hex, sizeof f->sha256.hex) == 0;
    if (!f->recalled) array_free(&f->content);
    return STATUS_OK;
}

static status finish(void *context, size_t index, int worker, error *err)
{
    (void)worker;
    const batch *b = context;
    page_file *f = &b->files[index];
    if (f->recalled) return STATUS_OK;
    if (f->format == PAGE_PNG) {
        f->intensity = png_white(f->page);
        TRY(png_encode(f->page, f->intensity, &f->content, err));
    }
    f->sha256 = digest_of(span_of(&f->content));
    if (!b->cache) return STATUS_OK;
    record r = {0};
    record_file(&r, f);
    record_put(&r, b->cache, f->key);
    return STATUS_OK;
}

status page_files_make(page_file *files, size_t count, cache *c, pool *threads, progress *rows, error *err)
{
    batch b = {files, c};
    if (c) TRY(pool_for(threads, count, recall, &b, err));
    for (page_file *f = files; f < files + count; f++) {
        if (f->format != PAGE_EXR) continue;
        if (f->recalled)
            progress_advance(rows, (size_t)f->page->height, 0);
        else
            TRY(exr_encode(f->page, f->alpha, threads, rows, &f->content, &f->intensity, err));
    }
    return pool_for(threads, count, finish, &b, err);
}
