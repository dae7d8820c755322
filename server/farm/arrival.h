/* A result's file, or a rebake's tiles, on its way in from a worker. It is written as it comes, and never
 * held in memory. One that is freed before it is placed leaves nothing behind. */
#pragma once
#include "server/farm/protocol.h"
#include "server/store/folder.h"

typedef struct arrival arrival;

/* Free it even after a failure. */
status arrival_open(const data_folder *folder, arrival **out, error *err);
void arrival_free(arrival *a); /* Accepts NULL. */

status arrival_write(arrival *a, span part, error *err);
size_t arrival_size(const arrival *a);
file_checksum arrival_checksum(const arrival *a);

status arrival_sync(const arrival *a, error *err); /* It blocks, and may run on any thread. */
status arrival_place(arrival *a, const path *target, error *err);
