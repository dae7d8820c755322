/* How one attempt at a bake has ended, on this machine or on a worker, and whether another may go better. */
#pragma once
#include "server/child/child.h"
#include "server/disk.h"

typedef enum {
    SETBACK_NONE,     /* it succeeded, or would fail anywhere */
    SETBACK_RETURNED, /* it was given up, and nothing speaks against the bake */
    SETBACK_UNFIT,    /* likewise, because its worker cannot work just now */
    SETBACK_FAULT,    /* it was killed, or its worker failed: perhaps through the bake's fault */
    SETBACK_MEMORY,   /* it outgrew its machine's memory */
    SETBACK_ROOM,     /* the disk was full */
} setback;

typedef struct {
    status outcome;
    error cause;
    setback setback;
} attempt_ending;

attempt_ending attempt_ending_of(const child_ending *ending);
attempt_ending attempt_failure(status outcome, const error *cause); /* of a step before or after the child */

/* On a farm, a failure that is not the scene's may be a machine's, and so is worth another attempt. */
attempt_ending attempt_on_farm(attempt_ending ending);

/* A bake that found no room on a disk that is mostly free is too large for it, and waiting will not help. */
setback attempt_weigh_room(setback kind, disk_space disk);

void attempt_log_confinement(const char *key, const char *id, sandbox_grant grant);

json_t *attempt_ending_to_json(const attempt_ending *ending); /* NULL if memory runs out */
bool attempt_ending_from_json(const json_t *object, attempt_ending *out);
