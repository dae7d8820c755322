/* Reads server-sent events whose data is JSON, from parts that may break anywhere. */
#pragma once
#include "core/base/bytes.h"
#include "core/base/error.h"

#include <jansson.h>

/* Set the first two fields, and zero the rest. */
typedef struct {
    void (*handle)(void *context, const char *type, json_t *data); /* `data` is borrowed */
    void *context;
    char last_id[64]; /* of the last whole event, for Last-Event-ID */
    char id[64], type[32];
    bytes line, data;
} event_stream;

status event_stream_read(event_stream *s, span part, error *err);

/* Drops an event that was cut short, and frees all memory. The stream can then take a new connection. */
void event_stream_reset(event_stream *s);
