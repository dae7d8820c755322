/* What passes between a parent and its child. Paths, which need not be UTF-8, go down as arguments. The rest
 * of the task is the child's standard input: a file in memory, laid out as `child_config`, which the child
 * maps. Both sides are one build, so they agree on the layout.
 *
 * Reports come back on the child's standard output, one JSON object to a line, and the last is its final
 * status:
 *
 *     {"landlock": 6, "seccomp": true}
 *     {"stage": "direct", "progress": 0.4}
 *     {"warning": {"code": "...", "message": "..."}}
 *     {"file": "lightmap-0.exr", "size": 1234}
 *     {"question": {...}}, whose answer is a line that comes the other way through the same socket
 *     {"status": 3, "message": "..."} */
#pragma once
#include "server/child/child.h"

#include <stdatomic.h>

#define CHILD_COMMAND "bake-for-parent"

enum { ARG_PROGRAM, ARG_COMMAND, ARG_FOLDER, ARG_INBOX, ARG_SCENE, ARG_CACHE, ARG_COUNT };

typedef struct {
    atomic_int threads_now; /* the one thing that the parent changes later */
    int threads;
    pid_t parent;
    child_limits limits;
    uint64_t cache_bytes;
    child_role role;
    char work[]; /* JSON with "settings" and "edits", and a NUL */
} child_config;

enum { REPORT_MAX_BYTES = 1 << 20 };
