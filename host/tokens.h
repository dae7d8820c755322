/* Bearer tokens, as the server and its clients read them. No message here ever quotes one. */
#pragma once
#include "core/base/array.h"
#include "core/base/error.h"

enum { TOKEN_SIZE_MIN = 16, TOKEN_SIZE_MAX = 512, TOKEN_NAME_MAX = 64 };

typedef struct {
    char text[TOKEN_SIZE_MAX + 1];
} token;

typedef struct {
    char text[TOKEN_NAME_MAX + 1];
} token_name;

/* What a token may do. Each limit is a bit, so that a route can list those that it admits. */
typedef enum {
    ACCESS_ALL = 0,
    ACCESS_READ = 1 << 0,   /* read every job, and change nothing */
    ACCESS_OWN = 1 << 1,    /* upload and bake, and see only the jobs that were made under its name */
    ACCESS_WORKER = 1 << 2, /* work for a farm */
} token_access;

const char *token_access_name(token_access access);

typedef struct {
    token secret;
    token_name name; /* may be empty */
    token_access access;
    size_t line;
} token_entry;

typedef ARRAY(token_entry) token_list;

/* Takes one token, without the white space around it. STATUS_USAGE if it is none. */
status token_parse(const char *text, token *out, error *err);

/* Reads a file of at least one line such as "TOKEN name=ci access=own", where only the token is needed. Blank
 * lines, and all after a '#', are skipped.
 * The caller releases *out even after a failure, which is STATUS_USAGE unless memory ran out. */
status tokens_read(const char *path, token_list *out, error *err);

/* A client's token: the first in such a file. */
status tokens_read_first(const char *path, token *out, error *err);
