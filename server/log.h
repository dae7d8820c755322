/* The server's log: one line of logfmt on standard error for each thing that happens.
 *
 *     log_info("bake started", log_text("job", id.hex), log_number("pid", pid));
 *     time=2026-01-01T12:00:00.000Z level=info msg="bake started" job=5f0c… pid=71
 *
 * The message and the keys are ours and fixed. A value may be users' text: it is quoted, and what would not
 * print is replaced, so it can forge neither a field nor a line. Any thread may log. */
#pragma once
#include <stddef.h>

typedef struct {
    const char *key;
    const char *text; /* NULL for a number */
    double number;
} log_field;

/* A field whose text is NULL or empty is left out. */
static inline log_field log_text(const char *key, const char *text)
{
    return (log_field){key, text ? text : "", 0};
}
static inline log_field log_number(const char *key, double number) { return (log_field){key, NULL, number}; }

/* Each takes a message and at least one field. */
#define log_info(message, ...) log_write("info", message, (const log_field[]){__VA_ARGS__, {0}})
#define log_warning(message, ...) log_write("warning", message, (const log_field[]){__VA_ARGS__, {0}})
#define log_error(message, ...) log_write("error", message, (const log_field[]){__VA_ARGS__, {0}})

void log_write(const char *level, const char *message, const log_field fields[]); /* up to a NULL key */
