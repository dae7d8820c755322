/* What passes between a parent and its child. Paths, which need not be UTF-8, go down as arguments. The rest
 * of what stays the same is the child's standard input: a file in memory, laid out as `child_config`, which
 * the child maps. Both sides are one build, so they agree on the layout.
 *
 * The child's standard output is a socket, which carries one JSON value to a line. Each bake is asked for
 * with the list of its edits. Reports come back, and the last is its final status:
 *
 *     {"landlock": 6, "seccomp": true}, only once
 *     {"stage": "direct", "progress": 0.4}
 *     {"warning": {"code": "...", "message": "..."}}
 *     {"tiles": "direct", "base": ["..."]}
 *     {"file": "lightmap-0.exr", "size": 1234}
 *     {"status": 3, "message": "..."}
 *
 * The child writes only in its own folder, and the parent moves each file out when it hears of it. */
#pragma once
#include "server/child/child.h"

#include <stdatomic.h>

#define CHILD_COMMAND "bake-for-parent"

/* Folders in the child's own. The first has the result's files, and the tiles, which are named as their
 * light. */
#define CHILD_OUTPUT "output"
#define CHILD_INBOX "inbox"

enum { ARG_PROGRAM, ARG_COMMAND, ARG_FOLDER, ARG_SCENE, ARG_CACHE, ARG_COUNT };

typedef struct {
    atomic_int threads_now; /* the parent changes these two later */
    atomic_bool stop;
    bool stays_open;
    int threads;
    pid_t parent;
    child_limits limits;
    uint64_t cache_bytes;
    char settings[]; /* JSON, and a NUL */
} child_config;

enum { REPORT_MAX_BYTES = 1 << 20 };
