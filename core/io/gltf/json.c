/* jansson refuses an integer beyond 64 bits, though an id in `extras` may well be one. So before
 * parsing, such an integer is wrapped in a string that starts with a NUL, and printing unwraps it. A
 * real string that starts with a NUL is told apart by a second one. */
#include "core/io/gltf/json.h"

#include "core/base/json_text.h"

#include <stdio.h>
#include <string.h>

#define ESCAPED_NUL "\\u0000"

/* jansson takes up to 232 bytes a value, so it is values that must be limited, not bytes. */
#define MAX_VALUES 10000000

static bool is_digit(uint8_t c) { return c >= '0' && c <= '9'; }

/* The size of the string, number or single character that the text starts with. */
static size_t token_size(span text)
{
    size_t n = 1;
    if (text.data[0] == '"') {
        while (n < text.size && text.data[n] != '"') n += text.data[n] == '\\' ? 2 : 1;
        return n < text.size ? n + 1 : text.size;
    }
    if (text.data[0] == '-' || is_digit(text.data[0]))
        while (n < text.size && text.data[n] && strchr("0123456789+-.eE", text.data[n])) n++;
    return n;
}

static bool is_large_integer(span token)
{
    static const char largest[] = "9223372036854775807";
    size_t first = token.data[0] == '-', digits = token.size - first;
    if (digits < strlen(largest) || token.data[first] == '0') return false;
    for (size_t i = first; i < token.size; i++)
        if (!is_digit(token.data[i])) return false;
    return digits > strlen(largest) || memcmp(token.data + first, largest, digits) > 0;
}

/* Leaves *out empty if nothing needs wrapping. */
static status wrap_large_integers(span text, const scene_limits *limits, bytes *out, error *err)
{
    size_t values = 0, copied = 0;
    int64_t depth = 0;
    size_t start = 0;
    while (start + 1 < text.size && text.data[start] <= ' ') start++;
    bool seems_json = text.data[start] == '{'; /* in a file of another kind, brackets mean nothing */
    bool ok = true;
    for (size_t at = 0; ok && at < text.size;) {
        span token = {text.data + at, text.size - at};
        token.size = token_size(token);
        bool opens = token.data[0] == '[' || token.data[0] == '{';
        depth += opens - (token.data[0] == ']' || token.data[0] == '}');
        if (opens && seems_json) TRY(limit_check(limits, LIMIT_JSON_DEPTH, "the scene", depth, err));
        values += opens || token.data[0] == ',';
        if (values > MAX_VALUES)
            return FAIL(err, STATUS_LIMIT, "the scene's JSON has more than %d values", MAX_VALUES);

        bool large = is_large_integer(token);
        if (large || span_starts_with(token, "\"" ESCAPED_NUL)) {
            ok = bytes_append(out, text.data + copied, at - copied) &&
                 bytes_append_text(out, "\"" ESCAPED_NUL) &&
                 (large ? bytes_append(out, token.data, token.size) && bytes_append_text(out, "\"")
                        : bytes_append(out, token.data + 1, token.size - 1));
            copied = at + token.size;
        }
        at += token.size;
    }
    if (ok && copied) ok = bytes_append(out, text.data + copied, text.size - copied);
    return ok ? STATUS_OK : FAIL_MEMORY(err);
}

static status parse(span text, json_t **out, error *err)
{
    json_error_t why;
    if (!json_text_parse(text, JSON_ALLOW_NUL, out, &why)) return FAIL_MEMORY(err);
    if (*out) return STATUS_OK;
    return FAIL(err, STATUS_BAD_SCENE, "not a GLB or glTF file: its JSON fails at line %d, column %d: %s",
                why.line, why.column, why.text);
}

status gltf_json_check_size(size_t size, const scene_limits *limits, error *err)
{
    return limit_check(limits, LIMIT_JSON_MB, "the scene", (int64_t)((size + (1 << 20) - 1) >> 20), err);
}

status gltf_json_parse(span text, const scene_limits *limits, json_t **out, error *err)
{
    *out = NULL;
    if (span_starts_with(text, "\xEF\xBB\xBF")) text = (span){text.data + 3, text.size - 3};
    while (text.size && text.data[text.size - 1] == 0) text.size--;
    if (text.size == 0) return FAIL(err, STATUS_BAD_SCENE, "not a GLB or glTF file: it is empty");

    TRY(gltf_json_check_size(text.size, limits, err));

    bytes wrapped = {0};
    status st = wrap_large_integers(text, limits, &wrapped, err);
    if (st == STATUS_OK) st = parse(wrapped.count ? span_of(&wrapped) : text, out, err);
    array_free(&wrapped);
    return st;
}

static bool print_quoted(const char *text, size_t size, bytes *out)
{
    bool ok = bytes_append_text(out, "\"");
    for (size_t i = 0; ok && i < size; i++) {
        uint8_t c = (uint8_t)text[i];
        if (c < ' ') {
            char escape[8];
            snprintf(escape, sizeof escape, "\\u%04x", c);
            ok = bytes_append_text(out, escape);
        } else {
            ok = ((c != '"' && c != '\\') || bytes_append_text(out, "\\")) && array_push(out, c);
        }
    }
    return ok && bytes_append_text(out, "\"");
}

static bool print_string(const char *text, size_t size, bytes *out)
{
    if (size < 2 || text[0]) return print_quoted(text, size, out);
    return text[1] ? bytes_append(out, text + 1, size - 1) : print_quoted(text + 1, size - 1, out);
}

/* In as few digits as give the same double back, where jansson would make 0.1 into 0.10000000000000001. */
static bool print_real(double value, bytes *out)
{
    char text[32];
    for (int digits = 15; digits <= 17; digits++) {
        snprintf(text, sizeof text, "%.*g", digits, value);
        if (strtod(text, NULL) == value) break;
    }
    char *comma = strchr(text, ','); /* the locale's idea of a decimal point */
    if (comma) *comma = '.';
    return bytes_append_text(out, text) && (strpbrk(text, ".e") || bytes_append_text(out, ".0"));
}

static bool print_integer(json_int_t value, bytes *out)
{
    char text[24];
    snprintf(text, sizeof text, "%" JSON_INTEGER_FORMAT, value);
    return bytes_append_text(out, text);
}

static bool print_array(json_t *array, bytes *out)
{
    bool ok = bytes_append_text(out, "[");
    for (size_t i = 0; ok && i < json_array_size(array); i++)
        ok = bytes_append_text(out, i ? "," : "") && gltf_json_print(json_array_get(array, i), out);
    return ok && bytes_append_text(out, "]");
}

static bool print_object(json_t *object, bytes *out)
{
    const char *key, *separator = "";
    json_t *value;
    bool ok = bytes_append_text(out, "{");
    json_object_foreach (object, key, value) {
        ok = ok && bytes_append_text(out, separator) && print_quoted(key, strlen(key), out) &&
             bytes_append_text(out, ":") && gltf_json_print(value, out);
        separator = ",";
    }
    return ok && bytes_append_text(out, "}");
}

/* The parser's limit of 2048 levels bounds the recursion. */
bool gltf_json_print(json_t *value, bytes *out)
{
    switch (json_typeof(value)) {
    case JSON_OBJECT: return print_object(value, out);
    case JSON_ARRAY: return print_array(value, out);
    case JSON_STRING: return print_string(json_string_value(value), json_string_length(value), out);
    case JSON_INTEGER: return print_integer(json_integer_value(value), out);
    case JSON_REAL: return print_real(json_real_value(value), out);
    case JSON_TRUE: return bytes_append_text(out, "true");
    case JSON_FALSE: return bytes_append_text(out, "false");
    default: return bytes_append_text(out, "null");
    }
}
