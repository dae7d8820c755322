/* Requests to one server, over a connection that is kept between them. */
#pragma once
#include "core/base/bytes.h"
#include "core/base/error.h"

#include <curl/curl.h>
#include <jansson.h>

typedef struct {
    const char *url; /* borrowed */
    CURL *curl;      /* made at the first request */
    long code;       /* the HTTP status of the last answer; 0 if it did not come, or broke off */
} http_client;

void http_close(http_client *client);

/* Everything but `method` and `path` is optional. */
typedef struct {
    const char *method; /* "GET", "HEAD" or "POST" */
    const char *path;
    const char *header; /* "Name: value" */
    span body;
    void *context;
    status (*receive)(void *context, span part, error *err); /* a successful answer's body, as it comes */
    void (*sent)(void *context, double fraction);
} http_request;

/* Anything but a 2xx answer is a failure, with the server's own words for it. */
status http_send(http_client *client, const http_request *request, error *err);

/* The same, for an answer that is a JSON object. The caller owns *out, which is NULL on failure. */
status http_send_for_json(http_client *client, const http_request *request, json_t **out, error *err);
