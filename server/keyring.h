/* The tokens that let a request in. Only their hashes are kept, and all are compared, each in constant time.
 *
 * A browser cannot add a header to a link, a picture or an event stream, so there a cookie holds the token's
 * hash instead. That does not give the token away, and is valid only as long as the token is. */
#pragma once
#include "core/base/bytes.h"
#include "core/base/error.h"

typedef ARRAY(digest) keyring; /* of hashes; empty on a server without tokens. Release with array_free */

status keyring_read(const char *token_file, keyring *out, error *err);

digest keyring_hash_token(const char *token_text);
bool keyring_has_hash(const keyring *ring, const char *hash);
