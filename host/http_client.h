/* Requests to one server, over a connection that is kept between them. They block, and one client is for one
 * thread at a time. */
#pragma once
#include "core/base/bytes.h"
#include "core/base/error.h"

#include <curl/curl.h>
#include <jansson.h>

/* Set `url` and whichever of the first group you need, all borrowed, and zero the rest. */
typedef struct {
    const char *url;
    const char *token;       /* NULL or empty for none */
    const char *ca_file;     /* PEM certificates to trust; NULL for the system's */
    int retry_limit_s;       /* how long to keep trying a request that may yet succeed */
    int first_retry_limit_s; /* the same, until the server has first answered: its URL may just be wrong */
    void (*retrying)(void *context, const char *cause); /* once for each run of failures */
    void *context;

    CURL *curl; /* made at the first request */
    bool has_answered;

    /* Of the last request. */
    long code;         /* its HTTP status; 0 if none came, or the answer broke off */
    bool is_transient; /* it failed because the server is away or busy */
    int retry_after_s; /* as the server asked, or 0 */
} http_client;

void http_close(http_client *client);

/* Everything but `method` and `path` is optional. */
typedef struct {
    const char *method; /* such as "GET" */
    const char *path;
    const char *header; /* "Name: value" */
    span body;
    void *context;
    status (*receive)(void *context, span part, error *err); /* a successful answer's body, as it comes */
    void (*sent)(void *context, double fraction);
    bool once; /* the caller will see to trying again */
} http_request;

/* Anything but a 2xx answer is a failure, with the server's own words for it. A transient one is tried again.
 * A body that broke off then goes on from where it was, so `receive` gets each byte once. */
status http_send(http_client *client, const http_request *request, error *err);

/* The same, for an answer that is a JSON object. The caller owns *out, which is NULL on failure. */
status http_send_for_json(http_client *client, const http_request *request, json_t **out, error *err);

/* A run of failures. It starts zeroed. */
typedef struct {
    int failures;
    double began_s;
} http_backoff;

/* After a failure: if it is transient and the retry limit has not passed, pauses and returns true. Each pause
 * is about twice the last, or as long as the server has asked. */
bool http_await_retry(const http_client *client, http_backoff *backoff, const error *cause);
