/* A proxy may serve us under a path of its own, which it names in X-Forwarded-Prefix. Jobs and events are
 * stored without one, since clients may come by several ways, and get it as they are sent. */
#include "server/routes/call.h"

#include "server/encoding.h"

#include <string.h>

bool prefix_read(call *c)
{
    /* What RFC 3986 allows in a path, none of which needs an escape in JSON. A comma would mean a list. */
    static const char alphabet[] =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-._~%!$&'()*+;=:@/";
    const char *text = http_header(c->http, "X-Forwarded-Prefix");
    size_t size = text ? strlen(text) : 0;
    if (size > 0 && text[size - 1] == '/') size--;
    if (size == 0) return true;
    if (text[0] == '/' && text[1] != '/' && strspn(text, alphabet) >= size && size < sizeof c->prefix) {
        memcpy(c->prefix, text, size);
        return true;
    }
    http_refuse(c->http, HTTP_BAD_REQUEST,
                "X-Forwarded-Prefix must be a path such as /bake, of under %zu characters, not \"%s\"",
                sizeof c->prefix, text);
    return false;
}

void prefix_add_header(call *c, const char *name, const char *own_path)
{
    char value[sizeof c->prefix + sizeof(job_url)];
    snprintf(value, sizeof value, "%s%s", c->prefix, own_path);
    http_add_header(c->http, name, value);
}

/* The JSON is compact. Users' text cannot look like the member, since its quotes are escaped. */
status prefix_append_json(const call *c, span json, bytes *out, error *err)
{
    static const char member[] = "\"url\":\"/v1/jobs/";
    for (const uint8_t *found;
         *c->prefix && (found = memmem(json.data, json.size, member, strlen(member)));) {
        size_t size = (size_t)(found - json.data) + strcspn(member, "/");
        if (!bytes_append(out, json.data, size)) return FAIL_MEMORY(err);
        TRY(encode_text(out, c->prefix, err));
        json = (span){json.data + size, json.size - size};
    }
    return bytes_append(out, json.data, json.size) ? STATUS_OK : FAIL_MEMORY(err);
}
