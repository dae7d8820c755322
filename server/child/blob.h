/* Blobs: the data that a farm moves, each in a file that is named by the hash of its content (XXH3, 128
 * bits). They last only as long as their bake, and so are not synced. */
#pragma once
#include "core/base/bytes.h"
#include "core/base/error.h"

typedef struct {
    char hex[32 + 1];
} blob_name;

blob_name blob_name_of(span content);
bool blob_name_parse(const char *text,
                     blob_name *out); /* Only what passes is made into a path. Takes NULL. */

/* The file is whole or absent, however many threads write it. */
status blob_write(const char *folder, const blob_name *name, span content, error *err);

/* Fails if the content does not have that hash. *out is empty, and the caller releases it even then. */
status blob_read(const char *folder, const blob_name *name, bytes *out, error *err);
