#include "server/child/launch.h"

#include "core/base/array.h"
#include "server/child/protocol.h"
#include "server/encoding.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

status launch_write_config(const child_task *task, int *fd, error *err)
{
    json_t *work = json_pack("{sO sO*}", "settings", task->settings, "edits", task->edits);
    char *text = encode_json(work);
    json_decref(work);
    if (!text) return FAIL_MEMORY(err);
    child_config head = {.threads_now = task->threads,
                         .threads = task->threads,
                         .parent = getpid(),
                         .limits = task->limits,
                         .cache_bytes = task->cache.limit_bytes,
                         .role = task->role};
    struct iovec parts[] = {{&head, offsetof(child_config, work)}, {text, strlen(text) + 1}};
    status st = STATUS_OK;
    *fd = memfd_create("bake-config", MFD_CLOEXEC);
    if (*fd < 0 || writev(*fd, parts, COUNT_OF(parts)) != (ssize_t)(parts[0].iov_len + parts[1].iov_len)) {
        st = FAIL(err, STATUS_INTERNAL, "cannot brief the bake: %s", strerror(errno));
        if (*fd >= 0) close(*fd);
    }
    free(text);
    return st;
}

/* The rest of the environment may hold secrets. */
static const char *const passed_variables[] = {
    "BEAMBAKE_ISA=", "LD_LIBRARY_PATH=", "ASAN_OPTIONS=", "UBSAN_OPTIONS=", "TSAN_OPTIONS="};

static char *find_variable(const char *prefix)
{
    char **entry = environ;
    while (*entry && strncmp(*entry, prefix, strlen(prefix)) != 0) entry++;
    return *entry;
}

int launch_process(const child_task *task, int config_fd, uv_pipe_t *reports, uv_process_t *process,
                   uv_exit_cb on_exited)
{
    const char *argv[ARG_COUNT + 1] = {
        [ARG_PROGRAM] = "beambaked",
        [ARG_COMMAND] = CHILD_COMMAND,
        [ARG_FOLDER] = task->folder,
        [ARG_SCENE] = task->scene_path,
        [ARG_CACHE] = task->cache.folder ? task->cache.folder : "",
        [ARG_INBOX] = task->cache.folder ? task->cache.inbox : "",
    };

    char *environment[COUNT_OF(passed_variables) + 1] = {0};
    for (size_t i = 0, count = 0; i < COUNT_OF(passed_variables); i++)
        if ((environment[count] = find_variable(passed_variables[i]))) count++;

    uv_stdio_container_t streams[] = {
        {.flags = UV_INHERIT_FD, .data.fd = config_fd},
        {.flags = UV_CREATE_PIPE | UV_WRITABLE_PIPE | UV_READABLE_PIPE,
         .data.stream = (uv_stream_t *)reports},
        {.flags = UV_INHERIT_FD, .data.fd = STDERR_FILENO},
    };
    uv_process_options_t how = {
        .file = "/proc/self/exe", /* this very build, even after an upgrade has replaced the file */
        .args = (char **)argv,
        .env = environment,
        .flags = UV_PROCESS_DETACHED, /* so that Ctrl-C reaches only the parent, which requeues the job */
        .stdio = streams,
        .stdio_count = COUNT_OF(streams),
        .exit_cb = on_exited,
    };
    return uv_spawn(reports->loop, process, &how);
}
