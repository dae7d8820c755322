/* What passes between the server and its child. The task goes down as arguments. Reports come back on the
 * child's standard output, one JSON object to a line, and the last of them is its verdict:
 *
 *     {"stage": "direct", "progress": 0.4}
 *     {"warning": {"code": "...", "message": "..."}}
 *     {"file": "lightmap-0.exr", "size": 1234}
 *     {"status": 3, "message": "..."}
 */
#pragma once

#define CHILD_COMMAND "bake-for-parent"

enum {
    ARG_PROGRAM,
    ARG_COMMAND,
    ARG_PARENT_PID,
    ARG_SCENE,
    ARG_SKY,
    ARG_FOLDER,
    ARG_THREADS,
    ARG_SETTINGS,
    ARG_COUNT
};

enum { REPORT_MAX_BYTES = 1 << 20 };
