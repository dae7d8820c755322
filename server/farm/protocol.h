/* What a server and its workers agree on. openapi.json has the members of each message.
 *
 * An assignment is one attempt at one bake by one worker. Both have random ids, as jobs do.
 *
 *     NATS     server -> worker    an order: take this assignment, or drop it
 *     HTTP     worker -> server    a check-in each heartbeat, which keeps the lease on all its assignments,
 *                                  and whose answer lists those that are still wanted
 *                                  the assignment's task and uploads, its reports, its files, its ending
 *
 * Any message may be lost or repeated. The check-ins bring both sides back into agreement. */
#pragma once
#include "server/job.h"

#include <inttypes.h>
#include <stdio.h>

typedef enum { ORDER_TAKE, ORDER_DROP } order_verb;

typedef struct {
    order_verb verb;
    job_id worker, assignment;
} farm_order;

enum { SCENES_REMEMBERED = 32 }; /* of each worker, as the likely ones to be in its cache */

static inline int64_t heartbeat_ms(int64_t lease_ms) { return lease_ms < 4000 ? lease_ms / 4 + 1 : 1000; }

/* A result's file comes with its XXH3-64. That finds damage, at a tenth of the cost of SHA-256. */
#define CHECKSUM_HEADER "Beambake-Checksum"

typedef struct {
    char hex[16 + 1];
} file_checksum;

static inline file_checksum checksum_text(uint64_t hash)
{
    file_checksum sum;
    snprintf(sum.hex, sizeof sum.hex, "%016" PRIx64, hash);
    return sum;
}
