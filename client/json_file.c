#include "client/json_file.h"

#include "core/base/json_text.h"
#include "host/files.h"

#include <errno.h>
#include <string.h>
#include <uniconv.h>

static status parse(span text, json_t **out, error *err)
{
    bool is_utf16 = text.size >= 2 && text.data[0] + text.data[1] == 0xFF + 0xFE; /* its mark, either way */
    uint8_t *utf8 = u8_conv_from_encoding(is_utf16 ? "UTF-16" : "UTF-8", iconveh_error,
                                          (const char *)text.data, text.size, NULL, NULL, &text.size);
    if (!utf8 && errno == ENOMEM) return FAIL_MEMORY(err);
    if (!utf8) return FAIL(err, STATUS_USAGE, "it is not Unicode text: save it as UTF-8");

    size_t mark = text.size >= 3 && memcmp(utf8, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
    json_error_t why;
    bool has_memory =
        json_text_parse((span){utf8 + mark, text.size - mark}, JSON_REJECT_DUPLICATES, out, &why);
    free(utf8);
    if (!has_memory) return FAIL_MEMORY(err);
    if (*out) return STATUS_OK;
    return FAIL(err, STATUS_USAGE, "its JSON fails at line %d, column %d: %s", why.line, why.column,
                why.text);
}

status blame_file(const char *path, status st, error *err)
{
    return st == STATUS_OK ? st : FAIL(err, st, "%s: %s", path, err->message);
}

status json_file_read(const char *path, json_t **out, error *err)
{
    bytes file = {0};
    status st = status_blame(file_read(path, &file, err), STATUS_USAGE);
    if (st == STATUS_OK)
        st = blame_file(
            path, file.count ? parse(span_of(&file), out, err) : FAIL(err, STATUS_USAGE, "it is empty"), err);
    array_free(&file);
    return st;
}
