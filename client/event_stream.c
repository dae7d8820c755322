#include "client/event_stream.h"

#include "core/base/text.h"

#include <stdio.h>
#include <string.h>

enum { EVENT_BYTES_MAX = 64 << 20 };

static void dispatch(event_stream *s)
{
    json_t *data = s->data.count ? json_loadb((const char *)s->data.items, s->data.count, 0, NULL) : NULL;
    if (data) s->handle(s->context, s->type, data);
    json_decref(data);
    memcpy(s->last_id, s->id, sizeof s->id);
    text_make_printable(s->last_id);
    s->type[0] = '\0';
    s->data.count = 0;
}

/* False if memory runs out. A comment is a field with no name, and is ignored like any unknown one. */
static bool take_line(event_stream *s, char *line)
{
    line[strcspn(line, "\r")] = '\0';
    if (!*line) dispatch(s);

    char *value = strchrnul(line, ':');
    if (*value == ':') *value++ = '\0';
    if (*value == ' ') value++;
    if (strcmp(line, "id") == 0) snprintf(s->id, sizeof s->id, "%s", value);
    if (strcmp(line, "event") == 0) snprintf(s->type, sizeof s->type, "%s", value);
    if (strcmp(line, "data") != 0) return true;
    return bytes_append_text(&s->data, value) && array_push(&s->data, '\n');
}

status event_stream_read(event_stream *s, span part, error *err)
{
    if (s->line.count + s->data.count > EVENT_BYTES_MAX)
        return FAIL(err, STATUS_SERVER, "an event from the server is too long");
    for (size_t i = 0; i < part.size; i++) {
        bool ends_line = part.data[i] == '\n';
        if (!array_push(&s->line, ends_line ? '\0' : part.data[i])) return FAIL_MEMORY(err);
        if (!ends_line) continue;
        s->line.count = 0;
        if (!take_line(s, (char *)s->line.items)) return FAIL_MEMORY(err);
    }
    return STATUS_OK;
}

void event_stream_reset(event_stream *s)
{
    array_free(&s->line);
    array_free(&s->data);
    memcpy(s->id, s->last_id, sizeof s->id);
    s->type[0] = '\0';
}
