/* A result's file, or a rebake's tiles, on its way in from a worker. The loop gathers its parts into blocks,
 * and the pool writes those. One that is freed before it is placed leaves nothing behind. */
#pragma once
#include "server/farm/protocol.h"
#include "server/store/folder.h"

typedef struct arrival arrival;

status arrival_create(const data_folder *folder, arrival **out, error *err); /* Free it even on failure. */
void arrival_free(arrival *a);                                               /* Accepts NULL. */

status arrival_gather(arrival *a, span part, error *err);
bool arrival_has_block(const arrival *a);
status arrival_write(arrival *a, error *err); /* all that is gathered. It blocks, and may run on any thread */

/* Once all of it is written. It is not synced. */
size_t arrival_size(const arrival *a);
file_checksum arrival_checksum(const arrival *a);
status arrival_place(arrival *a, const path *target, error *err);
