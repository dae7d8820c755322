/* The tokens that let a request in. Only their hashes are kept, and all are compared, each in constant time.
 *
 * A browser cannot add a header to a link, a picture or an event stream, so there a cookie holds the token's
 * hash instead. That does not give the token away, and is valid only as long as the token is. */
#pragma once
#include "core/base/bytes.h"
#include "host/tokens.h"

typedef struct {
    digest hash;
    token_name name;    /* may be empty */
    token_name mention; /* for the log: the name, or else "line 3" */
    token_access access;
} access_key;

typedef ARRAY(access_key) keyring; /* empty on a server without tokens. Release with array_free */

status keyring_read(const char *token_file, keyring *out, error *err);

/* NULL if there is none. */
const access_key *keyring_find_token(const keyring *ring, const char *token_text);
const access_key *keyring_find_hash(const keyring *ring, const char *hash);
