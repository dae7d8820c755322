#include "tests/support/daemon.h"

#include "core/base/array.h"
#include "tests/support/test.h"

#include <signal.h>

test_daemon daemon_start(const char *data, const char *const flags[])
{
    short_text program = program_path("beambaked");
    const char *argv[32] = {program.text,  "--listen", "127.0.0.1:0", "--data", data,
                            "--max-bakes", "1"}; /* whatever the number of CPUs */
    for (size_t count = 7; flags && *flags; count++) {
        expect(count + 1 < COUNT_OF(argv), "too many flags");
        argv[count] = *flags++;
    }
    return daemon_adopt(process_start(argv));
}

test_daemon daemon_adopt(process started)
{
    test_daemon d = {.process = started};
    char *log = process_await(&d.process, d.process.err, "msg=listening url=");
    expect(sscanf(strstr(log, "msg=listening "), "msg=listening url=%63s", d.url) == 1, "no URL in: %s", log);
    free(log);
    return d;
}

static void end_with(test_daemon *d, int signal_number, int wanted_status)
{
    expect(d->process.pid > 0, "the server is not running");
    kill(d->process.pid, signal_number);
    outcome end = process_finish(&d->process);
    expect(end.exit_status == wanted_status, "the server exited with %d: %s", end.exit_status, end.err);
    outcome_free(&end);
}

void daemon_stop(test_daemon *d) { end_with(d, SIGTERM, 0); }
void daemon_kill(test_daemon *d) { end_with(d, SIGKILL, 128 + SIGKILL); }
