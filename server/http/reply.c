#include "server/http/internal.h"

#include "core/base/text.h"
#include "server/encoding.h"
#include "server/http/range.h"

#include <assert.h>
#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { STREAM_BLOCK_BYTES = 32 * 1024, FILE_BLOCK_BYTES = 128 * 1024 };

void http_add_header(http_exchange *x, const char *name, const char *value)
{
    if (x->response) MHD_add_response_header(x->response, name, value);
}

bool http_has_succeeded(const http_exchange *x) { return x->replied && x->code < HTTP_BAD_REQUEST; }

static void reply(http_exchange *x, http_code code, const char *content_type, struct MHD_Response *response)
{
    assert(!x->replied);
    x->replied = true;
    x->code = code;
    x->response = response;
    if (content_type) http_add_header(x, "Content-Type", content_type);
    http_add_header(x, "X-Content-Type-Options", "nosniff");
    http_add_header(x, "Cross-Origin-Resource-Policy", "same-origin");
    http_add_header(x, "Cache-Control", "no-cache");
}

void http_reply_empty(http_exchange *x, http_code code)
{
    reply(x, code, NULL, MHD_create_response_from_buffer(0, NULL, MHD_RESPMEM_PERSISTENT));
}

void http_reply_text(http_exchange *x, http_code code, const char *content_type, span body)
{
    reply(x, code, content_type,
          MHD_create_response_from_buffer(body.size, (void *)body.data, MHD_RESPMEM_MUST_COPY));
}

static void reply_with_json(http_exchange *x, http_code code, const char *content_type, json_t *body)
{
    char *text = encode_json(body);
    json_decref(body);
    struct MHD_Response *response = NULL;
    if (text) {
        size_t size = strlen(text);
        text[size] = '\n'; /* in place of the NUL, for whoever reads it in a terminal */
        response = MHD_create_response_from_buffer(size + 1, text, MHD_RESPMEM_MUST_COPY);
    }
    free(text);
    reply(x, code, content_type, response);
}

void http_reply_json(http_exchange *x, http_code code, json_t *body)
{
    reply_with_json(x, code, "application/json", body);
}

void http_refuse(http_exchange *x, http_code code, const char *format, ...)
{
    error detail;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(detail.message, sizeof detail.message, format, arguments);
    va_end(arguments);
    text_make_printable(detail.message);
    reply_with_json(x, code, "application/problem+json",
                    json_pack("{ss ss si ss}", "type", "about:blank", "title",
                              MHD_get_reason_phrase_for(code), "status", (int)code, "detail",
                              detail.message));
}

void http_reply_stream(http_exchange *x, const http_stream *stream, int64_t size)
{
    x->stream = stream;
    reply(x, HTTP_OK, stream->content_type,
          MHD_create_response_from_callback(size < 0 ? MHD_SIZE_UNKNOWN : (uint64_t)size, STREAM_BLOCK_BYTES,
                                            exchange_read_stream, x, NULL));
    /* libmicrohttpd 0.9 ends a chunked reply with its last chunk even after HEAD, where nothing may follow.
     */
    if (x->response && size < 0 && strcmp(x->method, "HEAD") == 0)
        MHD_set_response_options(x->response, MHD_RF_HTTP_VERSION_1_0_ONLY, MHD_RO_END);
}

static byte_range range_wanted(const http_exchange *x, const char *etag, uint64_t file_size)
{
    const char *condition = http_header(x, "If-Range");
    bool applies = strcmp(x->method, "GET") == 0 && (!condition || strcmp(condition, etag) == 0);
    return range_parse(applies ? http_header(x, "Range") : NULL, file_size);
}

static bool client_has(const http_exchange *x, const char *etag)
{
    const char *etags = http_header(x, "If-None-Match");
    return etags && (strcmp(etags, "*") == 0 || strstr(etags, etag));
}

/* libmicrohttpd could send the file itself, but then we would not see whether the client takes it. */
static ssize_t read_file(void *exchange, uint64_t position, char *out, size_t room)
{
    http_exchange *x = exchange;
    ssize_t size = pread(x->file, out, room, (off_t)(x->file_offset + position));
    if (size <= 0) return MHD_CONTENT_READER_END_WITH_ERROR;
    peer_note_bytes(x->peer, (size_t)size);
    return size;
}

void http_reply_file(http_exchange *x, int fd, const char *content_type)
{
    x->file = fd;
    struct stat info;
    if (fstat(fd, &info) != 0) {
        http_refuse(x, HTTP_INTERNAL_ERROR, "cannot read the file: %s", strerror(errno));
        return;
    }
    uint64_t size = info.st_size;
    char etag[64], extent[80];
    snprintf(etag, sizeof etag, "\"%" PRIx64 "-%jx-%lx\"", size, (uintmax_t)info.st_mtim.tv_sec,
             (unsigned long)info.st_mtim.tv_nsec);
    bool unchanged = client_has(x, etag);
    byte_range range = unchanged ? range_parse(NULL, size) : range_wanted(x, etag, size);

    if (range.kind == RANGE_UNSATISFIABLE) {
        http_refuse(x, HTTP_RANGE_NOT_SATISFIABLE, "the range lies outside the file's %" PRIu64 " bytes",
                    size);
        snprintf(extent, sizeof extent, "bytes */%" PRIu64, size);
    } else {
        /* A 304 is sent without the body, but must state the body's length or none. */
        http_code code = unchanged                  ? HTTP_NOT_MODIFIED
                         : range.kind == RANGE_PART ? HTTP_PARTIAL_CONTENT
                                                    : HTTP_OK;
        x->file_offset = range.offset;
        reply(x, code, content_type,
              MHD_create_response_from_callback(range.size, FILE_BLOCK_BYTES, read_file, x, NULL));
        snprintf(extent, sizeof extent, "bytes %" PRIu64 "-%" PRIu64 "/%" PRIu64, range.offset,
                 range.offset + range.size - 1, size);
    }
    if (range.kind != RANGE_WHOLE) http_add_header(x, "Content-Range", extent);
    http_add_header(x, "ETag", etag);
    http_add_header(x, "Accept-Ranges", "bytes");
}
