#include "server/log.h"

#include "core/base/text.h"
#include "server/timestamp.h"

#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

enum { VALUE_MAX = 512 };

/* One write of at most PIPE_BUF bytes is never mixed with another process's. */
typedef struct {
    char text[PIPE_BUF];
    size_t size;
} log_line;

/* A field that does not fit is left out whole, so that no quote stays open. */
static void add_field(log_line *l, const char *key, const char *text)
{
    char value[VALUE_MAX], escaped[2 * VALUE_MAX];
    snprintf(value, sizeof value, "%s", text);
    text_make_printable(value);
    size_t size = 0;
    bool quoted = false;
    for (const char *at = value; *at; at++) {
        quoted |= strchr(" =\"\\", *at) || (unsigned char)*at > '~';
        if (*at == '"' || *at == '\\') escaped[size++] = '\\';
        escaped[size++] = *at;
    }
    size_t room = sizeof l->text - l->size;
    int added =
        snprintf(l->text + l->size, room, quoted ? "%s=\"%.*s\" " : "%s=%.*s ", key, (int)size, escaped);
    if (added > 0 && (size_t)added < room) l->size += (size_t)added;
}

void log_write(const char *level, const char *message, const log_field fields[])
{
    log_line l = {.size = 0};
    add_field(&l, "time", timestamp_now().text);
    add_field(&l, "level", level);
    add_field(&l, "msg", message);
    for (const log_field *f = fields; f->key; f++) {
        char number[32];
        snprintf(number, sizeof number, "%.15g", f->number);
        if (!f->text || *f->text) add_field(&l, f->key, f->text ? f->text : number);
    }
    l.text[l.size - 1] = '\n'; /* in place of the last space */
    fwrite(l.text, 1, l.size, stderr);
}
