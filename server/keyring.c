#include "server/keyring.h"

#include "host/tokens.h"

#include <nettle/memops.h>
#include <string.h>

digest keyring_hash_token(const char *token_text)
{
    return digest_of((span){(const uint8_t *)token_text, strlen(token_text)});
}

status keyring_read(const char *token_file, keyring *out, error *err)
{
    token_list tokens = {0};
    status st = tokens_read(token_file, &tokens, err);
    for (size_t i = 0; st == STATUS_OK && i < tokens.count; i++)
        if (!array_push(out, keyring_hash_token(tokens.items[i].text))) st = FAIL_MEMORY(err);
    array_free(&tokens);
    return st;
}

bool keyring_has_hash(const keyring *ring, const char *hash)
{
    if (strlen(hash) + 1 != sizeof(digest)) return false;
    int found = 0;
    for (size_t i = 0; i < ring->count; i++) found |= memeql_sec(ring->items[i].hex, hash, sizeof(digest));
    return found;
}
