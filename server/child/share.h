/* The core's work_share, for a confined child. The child has no network, so it asks its parent, and data
 * passes as blobs in a folder that they share.
 *
 *     a leader's question                      its answer
 *     {"collect": STEP, "parts": N}            {"part": P, "blob": NAME}, for the next part to be made
 *     {"give": STEP, "blob": NAME}             {}
 *
 *     a helper's
 *     {"take": true}                           {"step": STEP, "part": P}
 *     {"deliver": NAME}                        {}
 *     {"fetch": STEP, "part": P}               {"blob": NAME} */
#pragma once
#include "core/exec/work_share.h"
#include "server/child/child.h"

/* Takes the reference, and waits. The caller owns the answer, which is NULL if none comes. */
typedef json_t *ask_fn(json_t *question);

typedef struct {
    work_share work_share; /* first, so that the two pointers are one */
    const char *folder;
    ask_fn *ask;
} child_share;

child_share child_share_for(child_role role, const char *folder, ask_fn *ask); /* borrows the folder */
