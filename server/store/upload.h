/* A scene on its way in. Its bytes go to disk as they arrive, untouched; the slow work comes at the end,
 * where it can be done off the loop. An upload that is freed unfinished leaves nothing behind. */
#pragma once
#include "server/store/folder.h"

typedef struct upload upload;

typedef struct {
    int64_t bytes;
    const char *flag; /* that sets it */
} upload_limit;

/* Failures are STATUS_LIMIT past the limit, whether as sent or once unzipped; STATUS_USAGE for a body that is
 * empty or not the gzip that it claims to be; and otherwise STATUS_INTERNAL or STATUS_NO_MEMORY. */
upload *upload_create(const data_folder *folder, bool gzipped, upload_limit limit); /* NULL without memory */
void upload_free(upload *u);                                                        /* Accepts NULL. */

status upload_expect(const upload *u, int64_t size, error *err); /* whether so many bytes may come */
status upload_write(upload *u, span part, error *err);

typedef struct {
    digest id;
    int64_t size;
    bool is_new;
} uploaded;

/* Unzips, hashes, syncs and names the scene. It blocks, and may run on any thread. */
status upload_finish(upload *u, uploaded *out, error *err);

/* Whether the failure was a lack of room on the disk. */
bool upload_found_disk_full(const upload *u);
