/* The tokens that let a request in. Only their hashes are kept, and all are compared, each in constant time.
 *
 * A browser cannot add a header to a link, a picture or an event stream, so there a pass in a cookie stands
 * in for the token. A pass is the token's hash: it does not give the token away, and ends when that does. */
#pragma once
#include "core/base/bytes.h"
#include "core/base/error.h"

typedef ARRAY(digest) keyring; /* of passes; empty on a server without tokens. Release with array_free */

status keyring_read(const char *token_file, keyring *out, error *err);

digest keyring_pass_of(const char *token_text);
bool keyring_has_pass(const keyring *ring, const char *pass);
