#include "server/http/internal.h"

#include "server/encoding.h"

#include <string.h>

const char *http_method(const http_exchange *x) { return x->method; }
const char *http_path(const http_exchange *x) { return x->path; }

const char *http_header(const http_exchange *x, const char *name)
{
    return MHD_lookup_connection_value(x->connection, MHD_HEADER_KIND, name);
}

const char *http_host(const http_exchange *x)
{
    return *x->authority ? x->authority : http_header(x, "Host");
}

const char *http_cookie(const http_exchange *x, const char *name)
{
    return MHD_lookup_connection_value(x->connection, MHD_COOKIE_KIND, name);
}

int64_t http_content_length(const http_exchange *x)
{
    const char *text = http_header(x, "Content-Length");
    int64_t size;
    return text && decode_integer(text, 0, INT64_MAX, &size) ? size : 0;
}

typedef struct {
    parameter_fn *visit;
    void *context;
    error *err;
    status st;
} parameter_walk;

static enum MHD_Result visit_parameter(void *context, enum MHD_ValueKind kind, const char *name,
                                       size_t name_size, const char *value, size_t value_size)
{
    (void)kind;
    parameter_walk *walk = context;
    if (!value) value = "";
    if (strlen(name) != name_size || strlen(value) != value_size)
        walk->st = FAIL(walk->err, STATUS_USAGE, "the parameter \"%s\" holds a NUL", name);
    else if (*name || *value)
        walk->st = walk->visit(walk->context, name, value, walk->err);
    return walk->st == STATUS_OK ? MHD_YES : MHD_NO;
}

status http_each_parameter(const http_exchange *x, parameter_fn *visit, void *context, error *err)
{
    parameter_walk walk = {visit, context, err, STATUS_OK};
    MHD_get_connection_values_n(x->connection, MHD_GET_ARGUMENT_KIND, visit_parameter, &walk);
    return walk.st;
}

/* RFC 9112, section 3.2.2. */
void request_split_target(http_exchange *x)
{
    if (strncasecmp(x->path, "http://", strlen("http://")) != 0 &&
        strncasecmp(x->path, "https://", strlen("https://")) != 0)
        return;
    const char *authority = strstr(x->path, "//") + strlen("//");
    size_t size = strcspn(authority, "/");
    if (size == 0 || size >= sizeof x->authority || memchr(authority, '@', size)) {
        http_refuse(x, HTTP_BAD_REQUEST, "an absolute URL must name a host, and no user");
        return;
    }
    memcpy(x->authority, authority, size);
    x->path = authority[size] ? authority + size : "/";
}

typedef struct {
    int hosts, lengths;
} header_tally;

static enum MHD_Result tally_header(void *context, enum MHD_ValueKind kind, const char *name,
                                    const char *value)
{
    (void)kind, (void)value;
    header_tally *tally = context;
    tally->hosts += strcasecmp(name, "Host") == 0;
    tally->lengths += strcasecmp(name, "Content-Length") == 0 || strcasecmp(name, "Transfer-Encoding") == 0;
    return MHD_YES;
}

/* libmicrohttpd 0.9 lets all of these through, and a proxy in front of it might read them otherwise. */
void request_check_framing(http_exchange *x, const char *version)
{
    header_tally tally = {0};
    MHD_get_connection_values(x->connection, MHD_HEADER_KIND, tally_header, &tally);
    const char *coding = http_header(x, "Transfer-Encoding");
    if (tally.lengths > 1)
        http_refuse(x, HTTP_BAD_REQUEST, "send one Content-Length or one Transfer-Encoding, and no more");
    else if (coding && strcasecmp(coding, "chunked") != 0)
        http_refuse(x, HTTP_NOT_IMPLEMENTED, "Transfer-Encoding must be chunked, not \"%s\"", coding);
    else if (tally.hosts > 1 || (tally.hosts == 0 && strcmp(version, MHD_HTTP_VERSION_1_0) != 0))
        http_refuse(x, HTTP_BAD_REQUEST, "send exactly one Host header");
}
