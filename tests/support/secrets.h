/* Tokens and certificates for a test's own server. */
#pragma once
#include "tests/support/process.h"

#define TOKEN "first-token-0123456789"
#define OTHER_TOKEN "c2Vjb25kK3Rva2VuLzAxMjM0NQ=="

#define BEARER(token) "-H", format_text("Authorization: Bearer %s", token).text /* options for curl */

/* Writes "folder/tokens" with both tokens, as Notepad would save it, and returns its path. */
short_text secrets_write_tokens(const char *folder);

typedef struct {
    short_text cert, key;
} certificate;

/* A self-signed one for 127.0.0.1, in "folder/name.crt" and "folder/name.key". */
certificate secrets_write_certificate(const char *folder, const char *name);
