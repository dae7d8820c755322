#include "server/keyring.h"

#include <nettle/memops.h>
#include <stdio.h>
#include <string.h>

static digest hash_token(const char *token_text)
{
    return digest_of((span){(const uint8_t *)token_text, strlen(token_text)});
}

static status add_key(keyring *ring, const char *token_file, const token_entry *entry, error *err)
{
    access_key key = {hash_token(entry->secret.text), entry->name, entry->name, entry->access};
    if (!*key.name.text) snprintf(key.mention.text, sizeof key.mention.text, "line %zu", entry->line);
    const access_key *twin = keyring_find_hash(ring, key.hash.hex);
    if (!twin) return array_push(ring, key) ? STATUS_OK : FAIL_MEMORY(err);
    if (twin->access == key.access && strcmp(twin->name.text, key.name.text) == 0) return STATUS_OK;
    return FAIL(err, STATUS_USAGE, "%s, line %zu: an earlier line gives this token another name or access",
                token_file, entry->line);
}

status keyring_read(const char *token_file, keyring *out, error *err)
{
    token_list tokens = {0};
    status st = tokens_read(token_file, &tokens, err);
    for (size_t i = 0; st == STATUS_OK && i < tokens.count; i++)
        st = add_key(out, token_file, &tokens.items[i], err);
    array_free(&tokens);
    return st;
}

const access_key *keyring_find_token(const keyring *ring, const char *token_text)
{
    return keyring_find_hash(ring, hash_token(token_text).hex);
}

const access_key *keyring_find_hash(const keyring *ring, const char *hash)
{
    if (strlen(hash) + 1 != sizeof(digest)) return NULL;
    const access_key *found = NULL;
    for (size_t i = 0; i < ring->count; i++)
        if (memeql_sec(ring->items[i].hash.hex, hash, sizeof(digest))) found = &ring->items[i];
    return found;
}
