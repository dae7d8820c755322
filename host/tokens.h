/* Bearer tokens, as the server and its clients read them. No message here ever quotes one. */
#pragma once
#include "core/base/array.h"
#include "core/base/error.h"

enum { TOKEN_SIZE_MIN = 16, TOKEN_SIZE_MAX = 512 };

typedef struct {
    char text[TOKEN_SIZE_MAX + 1];
} token;

typedef ARRAY(token) token_list;

/* Takes one token, without the white space around it. STATUS_USAGE if it is none. */
status token_parse(const char *text, token *out, error *err);

/* Reads a file of at least one token, one to a line. Blank lines, and all after a '#', are skipped.
 * The caller releases *out even after a failure, which is STATUS_USAGE unless memory ran out. */
status tokens_read(const char *path, token_list *out, error *err);

/* A client's token: the first in such a file. */
status tokens_read_first(const char *path, token *out, error *err);
