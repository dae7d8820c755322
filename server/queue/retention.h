/* Removes ended jobs with their results, and uploads, once they are old or the quota needs their room.
 * Whatever has gone unused for longest goes first. Nothing that a queued or running job needs ever goes. */
#pragma once
#include "server/queue/ledger.h"
#include "server/queue/rules.h"

/* Removes a few, so as not to hold up the loop. *delay_ms says when to call it again. */
status retention_sweep(ledger *l, const queue_rules *rules, uint64_t *delay_ms, error *err);

/* Of results and uploads: what the quota counts. */
status retention_measure(ledger *l, int64_t *size, error *err);
