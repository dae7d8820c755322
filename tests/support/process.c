#include "tests/support/process.h"

#include "tests/support/test.h"

#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

/* Only a hang takes this long, even under a sanitizer on a busy machine. */
enum { POLL_US = 2000, PATIENCE_POLLS = 120 * 1000000 / POLL_US };

short_text format_text(const char *format, ...)
{
    short_text result;
    va_list arguments;
    va_start(arguments, format);
    int size = vsnprintf(result.text, sizeof result.text, format, arguments);
    va_end(arguments);
    expect(size >= 0 && (size_t)size < sizeof result.text, "too long: %s", result.text);
    return result;
}

short_text program_path(const char *name)
{
    const char *build = getenv("BEAMBAKE_BUILD");
    return format_text("%s/%s", build ? build : "build", name);
}

short_text scratch_create(void)
{
    const char *parent = getenv("TMPDIR");
    short_text folder = format_text("%s/beambake-test-XXXXXX", parent ? parent : "/tmp");
    expect(mkdtemp(folder.text), "cannot create %s", folder.text);
    return folder;
}

void scratch_remove(const char *folder)
{
    outcome removal = process_run(ARGS("rm", "-rf", "--", folder));
    expect(removal.exit_status == 0, "%s", removal.err);
    outcome_free(&removal);
}

process process_start(const char *const argv[])
{
    process p = {.out = tmpfile(), .err = tmpfile()};
    expect(p.out && p.err, "cannot create a temporary file");
    fcntl(fileno(p.out), F_SETFD, FD_CLOEXEC);
    fcntl(fileno(p.err), F_SETFD, FD_CLOEXEC);
    p.pid = fork();
    expect(p.pid >= 0, "cannot fork");
    if (p.pid > 0) return p;

    prctl(PR_SET_PDEATHSIG, SIGKILL);
    dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
    dup2(fileno(p.out), STDOUT_FILENO);
    dup2(fileno(p.err), STDERR_FILENO);
    execvp(argv[0], (char *const *)argv);
    perror(argv[0]);
    _exit(127);
}

/* Leaves the file's position, which the program shares, where it is. */
static char *printed(FILE *stream, size_t *size)
{
    struct stat info;
    expect(fstat(fileno(stream), &info) == 0, "cannot read a program's output");
    char *text = calloc(info.st_size + 1, 1);
    expect(text && pread(fileno(stream), text, info.st_size, 0) == info.st_size, "cannot read output");
    if (size) *size = info.st_size;
    return text;
}

static bool has_ended(const process *p)
{
    siginfo_t info = {0};
    return waitid(P_PID, p->pid, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid != 0;
}

char *process_await(const process *p, FILE *stream, const char *part)
{
    for (int polls = 0;; polls++) {
        bool hopeless = has_ended(p) || polls == PATIENCE_POLLS;
        char *text = printed(stream, NULL);
        if (strstr(text, part)) return text;
        expect(!hopeless, "\"%s\" was never printed, only: %s", part, text);
        free(text);
        usleep(POLL_US);
    }
}

outcome process_finish(process *p)
{
    for (int polls = 0; polls < PATIENCE_POLLS && !has_ended(p); polls++) usleep(POLL_US);
    bool hung = !has_ended(p);
    if (hung) kill(p->pid, SIGKILL);
    int how = 0;
    waitpid(p->pid, &how, 0);

    outcome o = {.exit_status = WIFSIGNALED(how) ? 128 + WTERMSIG(how) : WEXITSTATUS(how)};
    o.out = printed(p->out, &o.out_size);
    o.err = printed(p->err, NULL);
    fclose(p->out);
    fclose(p->err);
    *p = (process){0};
    expect(!hung, "a program hung after printing: %s", o.err);
    return o;
}

outcome process_run(const char *const argv[])
{
    process p = process_start(argv);
    return process_finish(&p);
}

void outcome_free(outcome *o)
{
    free(o->out);
    free(o->err);
    *o = (outcome){0};
}
