#include "host/tokens.h"

#include "host/files.h"

#include <stdio.h>
#include <string.h>

#define BLANKS " \t\r\n"
#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

status token_parse(const char *text, token *out, error *err)
{
    /* RFC 6750's alphabet, which holds hexadecimal, UUIDs and both kinds of Base64. */
    static const char alphabet[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-._~+/=";
    text += strspn(text, BLANKS);
    size_t size = strspn(text, alphabet);
    if (text[size + strspn(text + size, BLANKS)] || size < TOKEN_SIZE_MIN || size > TOKEN_SIZE_MAX)
        return FAIL(err, STATUS_USAGE,
                    "a token is %d to %d letters, digits and -._~+/=, as from openssl rand -hex 32",
                    TOKEN_SIZE_MIN, TOKEN_SIZE_MAX);
    snprintf(out->text, sizeof out->text, "%.*s", (int)size, text);
    return STATUS_OK;
}

static status read_lines(const char *path, char *text, token_list *out, error *err)
{
    if (strncmp(text, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0) text += strlen(BYTE_ORDER_MARK);
    char *line;
    for (size_t number = 1; (line = strsep(&text, "\n")); number++) {
        line[strcspn(line, "#")] = '\0';
        if (!line[strspn(line, BLANKS)]) continue;
        token t;
        if (token_parse(line, &t, err) != STATUS_OK)
            return FAIL(err, STATUS_USAGE, "%s, line %zu: %s", path, number, err->message);
        if (!array_push(out, t)) return FAIL_MEMORY(err);
    }
    return out->count ? STATUS_OK : FAIL(err, STATUS_USAGE, "%s holds no token", path);
}

status tokens_read(const char *path, token_list *out, error *err)
{
    bytes file = {0};
    status st = status_blame(file_read(path, &file, err), STATUS_USAGE);
    if (st == STATUS_OK && !array_push(&file, '\0')) st = FAIL_MEMORY(err);
    if (st == STATUS_OK) st = read_lines(path, (char *)file.items, out, err);
    array_free(&file);
    return st;
}

status tokens_read_first(const char *path, token *out, error *err)
{
    token_list all = {0};
    status st = tokens_read(path, &all, err);
    if (all.count > 0) *out = all.items[0];
    array_free(&all);
    return st;
}
