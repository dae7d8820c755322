#include "host/http_client.h"

#include "core/build_id.h"
#include "host/member.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum { CONNECT_TIMEOUT_S = 10, SILENCE_TIMEOUT_S = 60, JSON_BYTES_MAX = 64 << 20, RETRY_AFTER_MAX_S = 86400 };

enum {
    PARTIAL_CONTENT = 206,
    UNAUTHORIZED = 401,
    REQUEST_TIMEOUT = 408,
    CONTENT_TOO_LARGE = 413,
    TOO_MANY_REQUESTS = 429,
    BAD_GATEWAY = 502,
    UNAVAILABLE = 503,
    GATEWAY_TIMEOUT = 504,
};

typedef struct {
    http_client *client;
    const http_request *request;
    bytes kept; /* a refusal's body, or the JSON that was asked for */
    status st;  /* why we broke off */
    error *err;
    uint64_t delivered;        /* to `receive`, by all tries */
    uint64_t earlier, arrived; /* by the tries before this one, and in this one */
} transfer;

void http_close(http_client *client)
{
    curl_easy_cleanup(client->curl);
    client->curl = NULL;
}

static bool is_success(long code) { return code / 100 == 2; }

/* A server or a proxy may ignore Range, and start again. */
static status deliver(transfer *t, long code, span part)
{
    uint64_t offset = t->arrived + (code == PARTIAL_CONTENT ? t->earlier : 0);
    t->arrived += part.size;
    if (offset + part.size <= t->delivered) return STATUS_OK;
    size_t known = (size_t)(t->delivered - offset);
    t->delivered = offset + part.size;
    return t->request->receive(t->request->context, (span){part.data + known, part.size - known}, t->err);
}

static size_t on_body(char *data, size_t one, size_t size, void *context)
{
    (void)one;
    transfer *t = context;
    long code = 0;
    curl_easy_getinfo(t->client->curl, CURLINFO_RESPONSE_CODE, &code);
    if (is_success(code) && t->request->receive)
        t->st = deliver(t, code, (span){(const uint8_t *)data, size});
    else if (t->kept.count + size > JSON_BYTES_MAX)
        t->st = FAIL(t->err, STATUS_SERVER, "the answer from %s is too long", t->client->url);
    else if (!bytes_append(&t->kept, data, size))
        t->st = FAIL_MEMORY(t->err);
    return t->st == STATUS_OK ? size : 0;
}

static int on_progress(void *context, curl_off_t to_get, curl_off_t got, curl_off_t to_send, curl_off_t sent)
{
    (void)to_get, (void)got;
    const http_request *request = ((transfer *)context)->request;
    if (request->sent && to_send > 0) request->sent(request->context, (double)sent / (double)to_send);
    return 0;
}

static void configure_trust(CURL *curl, const http_client *client)
{
    curl_easy_setopt(curl, CURLOPT_SSLVERSION, (long)CURL_SSLVERSION_TLSv1_2);
    if (client->ca_file) {
        curl_easy_setopt(curl, CURLOPT_CAINFO, client->ca_file);
        curl_easy_setopt(curl, CURLOPT_CAPATH, NULL);
    }
    if (client->token && *client->token) {
        curl_easy_setopt(curl, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
        curl_easy_setopt(curl, CURLOPT_XOAUTH2_BEARER, client->token);
    }
}

static void configure(CURL *curl, transfer *t)
{
    char agent[64];
    snprintf(agent, sizeof agent, "beambake/%s", bake_build_id());
    curl_easy_setopt(curl, CURLOPT_USERAGENT, agent);
    curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_TIMEOUT_S);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, (long)SILENCE_TIMEOUT_S);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, on_body);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, t);
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, on_progress);
    curl_easy_setopt(curl, CURLOPT_XFERINFODATA, t);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
    configure_trust(curl, t->client);

    char range[32];
    snprintf(range, sizeof range, "%" PRIu64 "-", t->earlier);
    if (t->earlier > 0) curl_easy_setopt(curl, CURLOPT_RANGE, range);

    const http_request *request = t->request;
    if (strcmp(request->method, "HEAD") == 0) curl_easy_setopt(curl, CURLOPT_NOBODY, 1L);
    curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, request->method);
    if (request->body.data || strcmp(request->method, "POST") == 0) {
        curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)request->body.size);
        curl_easy_setopt(curl, CURLOPT_POSTFIELDS,
                         request->body.data ? (const char *)request->body.data : "");
    }
}

static json_t *parse_kept(const transfer *t)
{
    return t->kept.count ? json_loadb((const char *)t->kept.items, t->kept.count, 0, NULL) : NULL;
}

/* beambaked explains itself in RFC 9457's `detail`. A proxy in front of it may not. */
static status explain_refusal(const transfer *t)
{
    json_t *problem = parse_kept(t);
    const char *detail = member_text(problem, "detail");
    long code = t->client->code;
    t->client->is_transient = code == REQUEST_TIMEOUT || code == TOO_MANY_REQUESTS || code == BAD_GATEWAY ||
                              code == UNAVAILABLE || code == GATEWAY_TIMEOUT;
    if (code == UNAUTHORIZED && !(t->client->token && *t->client->token))
        error_format(t->err, "%s needs a token: pass --token-file (HTTP %ld)", t->client->url, code);
    else if (*detail)
        error_format(t->err, "the server refused: %s (HTTP %ld)", detail, code);
    else
        error_format(t->err, "%s answered %s %s with HTTP %ld", t->client->url, t->request->method,
                     t->request->path, code);
    json_decref(problem);
    return code == CONTENT_TOO_LARGE ? STATUS_LIMIT : STATUS_SERVER;
}

static status explain_no_answer(const transfer *t, CURLcode result, const char *reason)
{
    http_client *client = t->client;
    client->code = 0;
    switch (result) {
    case CURLE_URL_MALFORMAT:
    case CURLE_UNSUPPORTED_PROTOCOL:
        return FAIL(t->err, STATUS_USAGE, "%s is not the URL of an HTTP server", client->url);
    case CURLE_SSL_CACERT_BADFILE:
        if (client->ca_file) return FAIL(t->err, STATUS_USAGE, "cannot use --ca-file: %s", reason);
        return FAIL(t->err, STATUS_USAGE,
                    "this system has no CA certificates to check %s with: install ca-certificates (%s)",
                    client->url, reason);
    case CURLE_PEER_FAILED_VERIFICATION:
        return FAIL(t->err, STATUS_SERVER, "cannot trust %s: %s; --ca-file names whom to trust", client->url,
                    reason);
    default:
        client->is_transient = true;
        return FAIL(t->err, STATUS_SERVER, "cannot reach %s: %s", client->url, reason);
    }
}

static status perform(transfer *t, const char *url, struct curl_slist *headers)
{
    http_client *client = t->client;
    char reason[CURL_ERROR_SIZE] = "";
    configure(client->curl, t);
    curl_easy_setopt(client->curl, CURLOPT_URL, url);
    curl_easy_setopt(client->curl, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(client->curl, CURLOPT_ERRORBUFFER, reason);
    CURLcode result = curl_easy_perform(client->curl);
    curl_easy_getinfo(client->curl, CURLINFO_RESPONSE_CODE, &client->code);
    client->has_answered |= client->code != 0;
    curl_off_t retry_after_s = 0;
    curl_easy_getinfo(client->curl, CURLINFO_RETRY_AFTER, &retry_after_s);
    if (retry_after_s > 0)
        client->retry_after_s = retry_after_s < RETRY_AFTER_MAX_S ? (int)retry_after_s : RETRY_AFTER_MAX_S;
    curl_easy_reset(client->curl); /* It keeps the connection, and forgets our pointers. */

    if (t->st != STATUS_OK) return t->st;
    if (client->code >= 300) return explain_refusal(t); /* It may have hung up on the rest of an upload. */
    if (result == CURLE_OK) return STATUS_OK;
    return explain_no_answer(t, result, *reason ? reason : curl_easy_strerror(result));
}

static status try_transfer(transfer *t)
{
    http_client *client = t->client;
    const http_request *request = t->request;
    client->code = client->retry_after_s = 0;
    client->is_transient = false;
    t->kept.count = t->arrived = 0;
    t->earlier = t->delivered;
    if (!client->curl && !(client->curl = curl_easy_init())) return FAIL_MEMORY(t->err);

    int base_size = (int)strlen(client->url);
    while (base_size > 0 && client->url[base_size - 1] == '/') base_size--;
    char *url;
    if (asprintf(&url, "%.*s%s", base_size, client->url, request->path) < 0) return FAIL_MEMORY(t->err);
    struct curl_slist *headers = request->header ? curl_slist_append(NULL, request->header) : NULL;
    status st = request->header && !headers ? FAIL_MEMORY(t->err) : perform(t, url, headers);
    curl_slist_free_all(headers);
    free(url);
    return st;
}

static status run_transfer(transfer *t)
{
    for (http_backoff backoff = {0};;) {
        status st = try_transfer(t);
        if (t->delivered > t->earlier) backoff = (http_backoff){0}; /* It is getting somewhere. */
        if (st == STATUS_OK || t->request->once || !http_await_retry(t->client, &backoff, t->err)) return st;
    }
}

status http_send(http_client *client, const http_request *request, error *err)
{
    transfer t = {.client = client, .request = request, .err = err};
    status st = run_transfer(&t);
    array_free(&t.kept);
    return st;
}

status http_send_for_json(http_client *client, const http_request *request, json_t **out, error *err)
{
    transfer t = {.client = client, .request = request, .err = err};
    status st = run_transfer(&t);
    *out = st == STATUS_OK ? parse_kept(&t) : NULL;
    array_free(&t.kept);
    if (st != STATUS_OK || json_is_object(*out)) return st;
    json_decref(*out);
    *out = NULL;
    return FAIL(err, STATUS_SERVER, "%s did not answer %s in JSON; is it a beambaked?", client->url,
                request->path);
}
