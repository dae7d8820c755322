#include "core/cache/page_entry.h"

#include "core/cache/record.h"
#include "core/image/exr.h"
#include "core/image/png.h"

#include <string.h>

static status encode(const page *p, page_format format, pool *threads, progress *rows, page_file *out,
                     error *err)
{
    *out = (page_file){.intensity = format == PAGE_PNG ? png_white(p) : 0};
    if (format == PAGE_PNG)
        TRY(png_encode(p, out->intensity, &out->content, err));
    else
        TRY(exr_encode(p, threads, rows, &out->content, &out->intensity, err));
    out->sha256 = digest_of(span_of(&out->content));
    return STATUS_OK;
}

static void record_file(record *r, page_file *file)
{
    record_value(r, file->intensity);
    record_value(r, file->sha256);
    record_array(r, file->content);
}

static bool recall(cache *c, cache_key key, page_file *out)
{
    *out = (page_file){0};
    record r = record_get(c, key);
    record_file(&r, out);
    if (record_end(&r) && out->intensity > 0 && out->intensity < INFINITY &&
        memcmp(out->sha256.hex, digest_of(span_of(&out->content)).hex, sizeof out->sha256.hex) == 0)
        return true;
    array_free(&out->content);
    return false;
}

status page_file_make(const page *p, page_format format, cache *c, pool *threads, progress *rows,
                      page_file *out, error *err)
{
    if (!c) return encode(p, format, threads, rows, out, err);
    cache_key key = key_begin(format == PAGE_PNG ? "png" : "exr");
    KEY_ADD(&key, p->width);
    KEY_ADD_ITEMS(&key, p->texels, (size_t)p->width * (size_t)p->height);
    if (recall(c, key, out)) {
        progress_advance(rows, format == PAGE_EXR ? (size_t)p->height : 0, 0);
        return STATUS_OK;
    }
    TRY(encode(p, format, threads, rows, out, err));
    record r = {0};
    record_file(&r, out);
    record_put(&r, c, key);
    return STATUS_OK;
}
