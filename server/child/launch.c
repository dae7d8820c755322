#include "server/child/launch.h"

#include "core/base/array.h"
#include "server/child/protocol.h"
#include "server/encoding.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

status launch_write_config(child *c, error *err)
{
    char *text = encode_json(c->subject.settings);
    if (!text) return FAIL_MEMORY(err);
    child_config head = {.stays_open = c->stays_open,
                         .threads = c->pool->rules.threads,
                         .parent = getpid(),
                         .limits = c->limits,
                         .cache_bytes = c->pool->rules.cache_bytes};
    struct iovec parts[] = {{&head, offsetof(child_config, settings)}, {text, strlen(text) + 1}};
    status st = STATUS_OK;
    c->config_fd = memfd_create("bake-config", MFD_CLOEXEC);
    if (c->config_fd < 0 ||
        writev(c->config_fd, parts, COUNT_OF(parts)) != (ssize_t)(parts[0].iov_len + parts[1].iov_len))
        st = FAIL(err, STATUS_INTERNAL, "cannot brief the bake: %s", strerror(errno));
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

int launch_process(child *c, uv_exit_cb on_exited)
{
    const char *argv[ARG_COUNT + 1] = {
        [ARG_PROGRAM] = "beambaked",         [ARG_COMMAND] = CHILD_COMMAND,      [ARG_FOLDER] = c->folder,
        [ARG_SCENE] = c->subject.scene_path, [ARG_CACHE] = c->pool->rules.cache,
    };

    char *environment[COUNT_OF(passed_variables) + 1] = {0};
    for (size_t i = 0, count = 0; i < COUNT_OF(passed_variables); i++)
        if ((environment[count] = find_variable(passed_variables[i]))) count++;

    uv_stdio_container_t streams[] = {
        {.flags = UV_INHERIT_FD, .data.fd = c->config_fd},
        {.flags = UV_CREATE_PIPE | UV_WRITABLE_PIPE | UV_READABLE_PIPE,
         .data.stream = (uv_stream_t *)&c->socket},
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
    return uv_spawn(c->pool->loop, &c->process, &how);
}
