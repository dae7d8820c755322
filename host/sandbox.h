/* Confines this process for good, so that a scene which takes over its parser gains next to nothing. */
#pragma once
#include "core/base/error.h"

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    const char *const *readable; /* files, or folders with all that is in them; ends with NULL */
    const char *writable;        /* a folder, in which plain files and folders may be made */
    int64_t memory_bytes;        /* beyond what is mapped already */
    int64_t cpu_seconds;
} sandbox_plan;

/* Landlock and seccomp depend on the kernel, and on what a container lets through. rlimits always hold. */
typedef struct {
    int landlock_abi; /* 0 if there is none */
    bool seccomp;
} sandbox_grant;

/* Call it before any thread starts: Landlock does not reach those that exist. A path that does not exist
 * stays forbidden. Afterwards the process can start threads, but no process, program or socket. */
status sandbox_enter(const sandbox_plan *plan, sandbox_grant *out, error *err);
