/* Who may call: no other site's page, and on a server with tokens, only whoever has one that suits. */
#include "server/routes/call.h"

#include "server/http/endpoint.h"
#include "server/log.h"

#include <inttypes.h>
#include <string.h>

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

/* A server with tokens answers to any name. */
static bool answers_to(const service *s, const char *host)
{
    return s->keys.count > 0 || is_own_host(s, host);
}

bool access_check_host(call *c)
{
    const char *host = http_host(c->http);
    if (!host || answers_to(c->service, host)) return true;
    http_refuse(c->http, HTTP_FORBIDDEN,
                "Host is \"%s\": a server without tokens answers to that only if --host-names lists it",
                host);
    return false;
}

/* Whether the page has the origin that it called, whatever a proxy has made of Host. A browser says so, but
 * only over HTTPS and on loopback. Elsewhere a header of the page's own shows it: another site's page may
 * send one only after a preflight request, which we never grant. */
static bool is_same_origin(const call *c)
{
    const char *site = http_header(c->http, "Sec-Fetch-Site");
    return site ? strcmp(site, "same-origin") == 0 : http_header(c->http, "X-Requested-With") != NULL;
}

bool access_check_origin(call *c)
{
    const char *host = http_host(c->http), *origin = http_header(c->http, "Origin");
    if (!origin) return true;
    const char *scheme_end = strstr(origin, "://"),
               *authority = scheme_end ? scheme_end + strlen("://") : NULL;
    if (authority && host && strcasecmp(authority, host) == 0) return true;
    if (!authority || !is_same_origin(c))
        http_refuse(c->http, HTTP_FORBIDDEN,
                    "Origin is \"%.80s\" but Host is \"%.80s\", and other sites may not use this server. "
                    "A proxy should pass Host on with its port",
                    origin, host ? host : "");
    else if (!answers_to(c->service, authority))
        http_refuse(
            c->http, HTTP_FORBIDDEN,
            "Origin is \"%.80s\": a server without tokens answers to that only if --host-names lists it",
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

typedef struct {
    char text[32];
} cookie_name;

/* A browser sends a host's cookies to all of its ports, so each server needs a name of its own. */
static cookie_name session_cookie(const call *c)
{
    cookie_name name;
    snprintf(name.text, sizeof name.text, "beambake_%016" PRIx64, folder_identity(c->service->folder));
    return name;
}

/* Into c->key. */
static bool find_key(call *c, bool only_reads)
{
    const keyring *keys = &c->service->keys;
    const char *bearer = bearer_token(c), *hash = http_cookie(c->http, session_cookie(c).text);
    if (bearer)
        c->key = keyring_find_token(keys, bearer);
    else if (only_reads && hash)
        c->key = keyring_find_hash(keys, hash);
    if (c->key) return true;
    http_refuse(c->http, HTTP_UNAUTHORIZED, "%s",
                bearer ? "the token is not one of this server's"
                       : "this server needs a token, in the header Authorization: Bearer TOKEN");
    http_add_header(c->http, "WWW-Authenticate", bearer ? "Bearer error=\"invalid_token\"" : "Bearer");
    return false;
}

static void log_call(const call *c, const char *level, const char *message)
{
    log_write(level, message,
              (const log_field[]){log_text("token", c->key->mention.text),
                                  log_text("method", http_method(c->http)),
                                  log_text("path", http_path(c->http)),
                                  log_text("job", c->job_id.hex),
                                  log_text("scene", c->upload.scene.id.hex),
                                  {0}});
}

bool access_check_token(call *c, token_access admitted, bool only_reads)
{
    if (c->service->keys.count == 0) return true;
    if (!find_key(c, only_reads)) return false;
    if (c->key->access == ACCESS_ALL || c->key->access & admitted) return true;
    log_call(c, "warning", "request refused");
    http_refuse(c->http, HTTP_FORBIDDEN, "the token has access=%s, which does not allow %s %s",
                token_access_name(c->key->access), http_method(c->http), http_path(c->http));
    http_add_header(c->http, "WWW-Authenticate", "Bearer error=\"insufficient_scope\"");
    return false;
}

bool access_check_owner(call *c)
{
    if (!c->key || c->key->access != ACCESS_OWN || !*c->job_id.hex) return true;
    error err;
    bool is_own;
    if (!call_check(c, store_has_owner(c->service->store, &c->job_id, &c->key->name, &is_own, &err), &err))
        return false;
    if (!is_own) call_refuse_unknown_job(c, c->job_id.hex);
    return is_own;
}

void access_log_change(call *c)
{
    if (c->key && !c->is_logged) log_call(c, "info", "request granted");
    c->is_logged = true;
}

/* The cookie has no Path, and so gets this route's folder, whatever prefix a proxy adds. */
void access_create_session(call *c)
{
    http_reply_empty(c->http, HTTP_NO_CONTENT);
    if (!c->key) return;
    const char *origin = http_header(c->http, "Origin"); /* which shows a proxy's TLS */
    bool has_tls =
        c->service->options->tls_cert || (origin && strncmp(origin, "https:", strlen("https:")) == 0);
    char cookie[160];
    snprintf(cookie, sizeof cookie, "%s=%s; HttpOnly; SameSite=Strict%s", session_cookie(c).text,
             c->key->hash.hex, has_tls ? "; Secure" : "");
    http_add_header(c->http, "Set-Cookie", cookie);
}
