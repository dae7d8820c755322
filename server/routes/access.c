/* Who may call: no other site's page, and on a server with tokens, only whoever has one. */
#include "server/routes/call.h"

#include "server/http/endpoint.h"

#include <string.h>

#define SESSION_COOKIE "beambake_pass"

static bool is_own_origin(const char *origin, const char *host)
{
    const char *authority = strstr(origin, "://");
    return authority && host && strcasecmp(authority + strlen("://"), host) == 0;
}

static bool is_listed(const char *name, const char *list)
{
    for (size_t size; list && *list; list += size + strspn(list + size, ", ")) {
        size = strcspn(list, ", ");
        if (size == strlen(name) && strncasecmp(list, name, size) == 0) return true;
    }
    return false;
}

/* A page that points its own domain at this machine counts, to the browser, as this server's. Only Host then
 * gives it away. No stranger can own an address, or a name without a dot. */
static bool is_own_host(const service *s, const char *host)
{
    endpoint e;
    if (!endpoint_parse(host, &e)) return false;
    if (endpoint_is_loopback(&e) || is_listed(e.host, s->options->host_names)) return true;
    return s->options->allow_anonymous && (endpoint_is_address(&e) || !strchr(e.host, '.'));
}

bool access_check_sender(call *c)
{
    const char *host = http_header(c->http, "Host"), *origin = http_header(c->http, "Origin");
    if (host && c->service->keys.count == 0 && !is_own_host(c->service, host))
        http_refuse(c->http, HTTP_FORBIDDEN,
                    "Host is \"%s\": a server without tokens answers to that only if --host-names lists it",
                    host);
    else if (origin && !is_own_origin(origin, host))
        http_refuse(c->http, HTTP_FORBIDDEN, "Origin is \"%s\", and other sites may not use this server",
                    origin);
    else
        return true;
    return false;
}

/* NULL if there is none. */
static const char *bearer_token(const call *c)
{
    static const char scheme[] = "Bearer ";
    const char *text = http_header(c->http, "Authorization");
    if (!text || strncasecmp(text, scheme, strlen(scheme)) != 0) return NULL;
    text += strlen(scheme);
    return text + strspn(text, " ");
}

bool access_check_token(call *c, bool only_reads)
{
    const keyring *keys = &c->service->keys;
    if (keys->count == 0) return true;
    const char *bearer = bearer_token(c), *hash = http_cookie(c->http, SESSION_COOKIE);
    if (bearer ? keyring_has_hash(keys, keyring_hash_token(bearer).hex)
               : only_reads && hash && keyring_has_hash(keys, hash))
        return true;
    http_refuse(c->http, HTTP_UNAUTHORIZED, "%s",
                bearer ? "the token is not one of this server's"
                       : "this server needs a token, in the header Authorization: Bearer TOKEN");
    http_add_header(c->http, "WWW-Authenticate", bearer ? "Bearer error=\"invalid_token\"" : "Bearer");
    return false;
}

/* The cookie has no Path, and so gets this route's folder, whatever prefix a proxy adds. */
void access_create_session(call *c)
{
    http_reply_empty(c->http, HTTP_NO_CONTENT);
    const char *bearer = bearer_token(c);
    if (!bearer || c->service->keys.count == 0) return;
    char cookie[160];
    snprintf(cookie, sizeof cookie, SESSION_COOKIE "=%s; HttpOnly; SameSite=Strict%s",
             keyring_hash_token(bearer).hex, c->service->options->tls_cert ? "; Secure" : "");
    http_add_header(c->http, "Set-Cookie", cookie);
}
