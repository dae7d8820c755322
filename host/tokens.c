#include "host/tokens.h"

#include "core/base/text.h"
#include "host/files.h"

#include <stdio.h>
#include <string.h>

#define BLANKS " \t\r\n"
#define BYTE_ORDER_MARK "\xEF\xBB\xBF"
#define ALPHANUMERIC "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"

static const char *const access_names[] = {
    [ACCESS_ALL] = "all", [ACCESS_READ] = "read", [ACCESS_OWN] = "own", [ACCESS_WORKER] = "worker"};

const char *token_access_name(token_access access) { return access_names[access]; }

status token_parse(const char *text, token *out, error *err)
{
    /* RFC 6750's alphabet, which holds hexadecimal, UUIDs and both kinds of Base64. */
    static const char alphabet[] = ALPHANUMERIC "-._~+/=";
    text += strspn(text, BLANKS);
    size_t size = strspn(text, alphabet);
    if (text[size + strspn(text + size, BLANKS)] || size < TOKEN_SIZE_MIN || size > TOKEN_SIZE_MAX)
        return FAIL(err, STATUS_USAGE,
                    "a token is %d to %d letters, digits and -._~+/=, as from openssl rand -hex 32",
                    TOKEN_SIZE_MIN, TOKEN_SIZE_MAX);
    snprintf(out->text, sizeof out->text, "%.*s", (int)size, text);
    return STATUS_OK;
}

static status set_name(token_entry *entry, const char *name, error *err)
{
    size_t size = strspn(name, ALPHANUMERIC "-._@");
    if (name[size] || size == 0 || size > TOKEN_NAME_MAX)
        return FAIL(err, STATUS_USAGE, "a name is 1 to %d letters, digits and -._@", TOKEN_NAME_MAX);
    memcpy(entry->name.text, name, size + 1);
    return STATUS_OK;
}

static status set_access(token_entry *entry, const char *name, error *err)
{
    for (size_t access = 0; access < COUNT_OF(access_names); access++) {
        if (!access_names[access] || strcmp(name, access_names[access]) != 0) continue;
        entry->access = (token_access)access;
        return STATUS_OK;
    }
    return FAIL(err, STATUS_USAGE, "access must be all, read, own or worker");
}

/* The line is not blank. */
static status parse_entry(char *line, token_entry *entry, error *err)
{
    char *rest;
    bool has_access = false;
    TRY(token_parse(strtok_r(line, BLANKS, &rest), &entry->secret, err));
    for (char *value; (value = strtok_r(NULL, BLANKS, &rest));) {
        const char *key = strsep(&value, "=");
        if (value && strcmp(key, "name") == 0 && !*entry->name.text) {
            TRY(set_name(entry, value, err));
        } else if (value && strcmp(key, "access") == 0 && !has_access) {
            TRY(set_access(entry, value, err));
            has_access = true;
        } else {
            return FAIL(err, STATUS_USAGE, "only one name=NAME and one access=ACCESS may follow a token");
        }
    }
    if (entry->access != ACCESS_OWN || *entry->name.text) return STATUS_OK;
    return FAIL(err, STATUS_USAGE, "access=own needs a name=NAME, under which its jobs are kept");
}

static status read_lines(const char *path, char *text, token_list *out, error *err)
{
    if (text_starts_with(text, BYTE_ORDER_MARK)) text += strlen(BYTE_ORDER_MARK);
    char *line;
    for (size_t number = 1; (line = strsep(&text, "\n")); number++) {
        line[strcspn(line, "#")] = '\0';
        if (!line[strspn(line, BLANKS)]) continue;
        token_entry entry = {.line = number};
        if (parse_entry(line, &entry, err) != STATUS_OK)
            return FAIL(err, STATUS_USAGE, "%s, line %zu: %s", path, number, err->message);
        if (!array_push(out, entry)) return FAIL_MEMORY(err);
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
    if (all.count > 0) *out = all.items[0].secret;
    array_free(&all);
    return st;
}
