#include "core/exec/page_entry.h"

#include "core/base/record.h"
#include "core/io/image/dds.h"
#include "core/io/image/exr.h"
#include "core/io/image/ktx2.h"
#include "core/io/image/packed.h"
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
    f->key = key_begin("page");
    KEY_ADD(&f->key, f->format);
    KEY_ADD(&f->key, f->mip_levels);
    KEY_ADD(&f->key, f->page->width);
    KEY_ADD_ITEMS(&f->key, f->page->texels, page_texels(f->page));
    if (f->alpha) KEY_ADD_ITEMS(&f->key, f->alpha->texels, page_texels(f->alpha));

    record r = record_get(b->cache, f->key);
    record_file(&r, f);
    f->recalled = record_end(&r) && f->intensity > 0 && f->intensity < INFINITY &&
                  memcmp(f->sha256.hex, digest_of(span_of(&f->content)).hex, sizeof f->sha256.hex) == 0;
    if (!f->recalled) array_free(&f->content);
    return STATUS_OK;
}

static status encode_on_pool(page_file *f, pool *threads, progress *rows, error *err)
{
    if (f->format == PAGE_EXR)
        return exr_encode(f->page, f->alpha, threads, rows, &f->content, &f->intensity, err);
    if (f->format == PAGE_KTX2)
        return ktx2_encode(f->page, f->mip_levels, threads, &f->content, &f->intensity, err);
    return dds_encode(f->page, f->format == PAGE_SIGNED_DDS, f->mip_levels, threads, &f->content,
                      &f->intensity, err);
}

static status encode_as_png(page_file *f, error *err)
{
    f->intensity = f->format == PAGE_PNG ? png_white(f->page) : 1;
    switch (f->format) {
    case PAGE_RGBM: return packed_encode_rgbm(f->page, &f->content, &f->intensity, err);
    case PAGE_VECTOR: return packed_encode_vector(f->page, &f->content, err);
    case PAGE_LINEAR: return packed_encode_linear(f->page, f->alpha, &f->content, err);
    default: return png_encode(f->page, f->intensity, &f->content, err);
    }
}

static status finish(void *context, size_t index, int worker, error *err)
{
    (void)worker;
    const batch *b = context;
    page_file *f = &b->files[index];
    if (f->recalled) return STATUS_OK;
    if (f->format >= PAGE_PNG) TRY(encode_as_png(f, err));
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
        if (f->recalled && f->format == PAGE_EXR) progress_advance(rows, (size_t)f->page->height, 0);
        if (!f->recalled && f->format < PAGE_PNG) TRY(encode_on_pool(f, threads, rows, err));
    }
    return pool_for(threads, count, finish, &b, err);
}
