/* Three mechanisms, in the order in which they must be applied: rlimits bound what is used, Landlock which
 * files are reached, and seccomp all else. The network is seccomp's to block, as Landlock learnt of it
 * late. */
#include "host/sandbox.h"

#include "core/base/array.h"
#include "host/process_usage.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/landlock.h>
#include <sched.h>
#include <seccomp.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define FILE_BYTES_MAX (16ULL << 30) /* four times the largest GLB */
#define DESCRIPTORS_MAX 256

static status fail(const char *mechanism, int number, error *err)
{
    return FAIL(err, STATUS_INTERNAL, "cannot confine the bake with %s: %s", mechanism, strerror(number));
}

/* rlimits */

static status lower(int resource, rlim_t most, error *err)
{
    struct rlimit limit;
    if (getrlimit(resource, &limit) != 0) return fail("rlimits", errno, err);
    if (most < limit.rlim_cur) limit.rlim_cur = most;
    /* A second of room, so that CPU time ends in SIGXCPU, which says why, and not in SIGKILL. */
    rlim_t hard = limit.rlim_cur + (resource == RLIMIT_CPU);
    if (hard < limit.rlim_max) limit.rlim_max = hard;
    return setrlimit(resource, &limit) == 0 ? STATUS_OK : fail("rlimits", errno, err);
}

static status set_rlimits(const sandbox_plan *plan, error *err)
{
    TRY(lower(RLIMIT_CORE, 0, err)); /* a core would hold a user's scene */
    TRY(lower(RLIMIT_NOFILE, DESCRIPTORS_MAX, err));
    TRY(lower(RLIMIT_FSIZE, FILE_BYTES_MAX, err));
    TRY(lower(RLIMIT_CPU, (rlim_t)plan->cpu_seconds, err));
    return lower(RLIMIT_AS, (rlim_t)(process_usage_of(getpid()).mapped_bytes + plan->memory_bytes), err);
}

/* Landlock */

#define ACCESS_TRUNCATE (1ULL << 14) /* of ABI 3, which is newer than Debian 12's header */
#define ACCESS_READ (LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_READ_DIR)
#define ACCESS_WRITE                                                                                         \
    (LANDLOCK_ACCESS_FS_WRITE_FILE | LANDLOCK_ACCESS_FS_MAKE_REG | LANDLOCK_ACCESS_FS_REMOVE_FILE |          \
     LANDLOCK_ACCESS_FS_MAKE_DIR | LANDLOCK_ACCESS_FS_REMOVE_DIR | ACCESS_TRUNCATE)

/* Each ABI adds the next bit. A kernel refuses a right that it does not know. */
static uint64_t rights_known_to(int abi)
{
    uint64_t last = abi >= 3   ? ACCESS_TRUNCATE
                    : abi == 2 ? LANDLOCK_ACCESS_FS_REFER
                               : LANDLOCK_ACCESS_FS_MAKE_SYM;
    return 2 * last - 1;
}

static status allow(int ruleset, const char *path, uint64_t rights, error *err)
{
    struct stat info;
    int fd = open(path, O_PATH | O_CLOEXEC);
    if (fd < 0) return errno == ENOENT ? STATUS_OK : fail("Landlock", errno, err);
    if (fstat(fd, &info) != 0 || !S_ISDIR(info.st_mode)) rights &= LANDLOCK_ACCESS_FS_READ_FILE;
    struct landlock_path_beneath_attr rule = {.allowed_access = rights, .parent_fd = fd};
    long code = syscall(SYS_landlock_add_rule, ruleset, LANDLOCK_RULE_PATH_BENEATH, &rule, 0);
    status st = code == 0 ? STATUS_OK : fail("Landlock", errno, err);
    close(fd);
    return st;
}

static status restrict_files(const sandbox_plan *plan, int abi, error *err)
{
    struct landlock_ruleset_attr all = {.handled_access_fs = rights_known_to(abi)};
    int ruleset = (int)syscall(SYS_landlock_create_ruleset, &all, sizeof all, 0);
    if (ruleset < 0) return fail("Landlock", errno, err);
    status st = allow(ruleset, plan->writable, (ACCESS_READ | ACCESS_WRITE) & all.handled_access_fs, err);
    for (const char *const *path = plan->readable; st == STATUS_OK && *path; path++)
        st = allow(ruleset, *path, ACCESS_READ, err);
    if (st == STATUS_OK && syscall(SYS_landlock_restrict_self, ruleset, 0) != 0)
        st = fail("Landlock", errno, err);
    close(ruleset);
    return st;
}

/* seccomp */

/* clang-format off */
static const int harmless_calls[] = {
    /* Files, as far as Landlock allows. */
    SCMP_SYS(open), SCMP_SYS(openat), SCMP_SYS(close), SCMP_SYS(read), SCMP_SYS(readv), SCMP_SYS(pread64),
    SCMP_SYS(write), SCMP_SYS(writev), SCMP_SYS(pwrite64), SCMP_SYS(lseek), SCMP_SYS(fsync),
    SCMP_SYS(fdatasync), SCMP_SYS(stat), SCMP_SYS(lstat), SCMP_SYS(fstat), SCMP_SYS(newfstatat),
    SCMP_SYS(statx), SCMP_SYS(access), SCMP_SYS(faccessat), SCMP_SYS(getdents64), SCMP_SYS(rename),
    SCMP_SYS(renameat), SCMP_SYS(renameat2), SCMP_SYS(unlink), SCMP_SYS(unlinkat), SCMP_SYS(mkdir),
    SCMP_SYS(mkdirat), SCMP_SYS(rmdir), SCMP_SYS(fstatfs), SCMP_SYS(faccessat2), SCMP_SYS(preadv),
    SCMP_SYS(pwritev), SCMP_SYS(dup), SCMP_SYS(dup2), SCMP_SYS(dup3),
    /* Memory. */
    SCMP_SYS(brk), SCMP_SYS(mmap), SCMP_SYS(mremap), SCMP_SYS(munmap), SCMP_SYS(mprotect), SCMP_SYS(madvise),
    /* Threads, and libuv's loop. */
    SCMP_SYS(futex), SCMP_SYS(set_robust_list), SCMP_SYS(rseq), SCMP_SYS(sched_yield),
    SCMP_SYS(sched_getaffinity), SCMP_SYS(epoll_create1), SCMP_SYS(epoll_ctl), SCMP_SYS(epoll_wait),
    SCMP_SYS(epoll_pwait), SCMP_SYS(epoll_pwait2), SCMP_SYS(poll), SCMP_SYS(ppoll), SCMP_SYS(eventfd2),
    SCMP_SYS(pipe2),
    /* What libc asks in passing, and takes to succeed: qsort, for one, sizes its buffer by sysinfo. */
    SCMP_SYS(sysinfo), SCMP_SYS(uname), SCMP_SYS(getcpu), SCMP_SYS(getrlimit), SCMP_SYS(getuid), SCMP_SYS(geteuid),
    SCMP_SYS(getgid), SCMP_SYS(getegid), SCMP_SYS(getppid), SCMP_SYS(time), SCMP_SYS(times),
    /* Itself. */
    SCMP_SYS(getpid), SCMP_SYS(gettid), SCMP_SYS(getrusage), SCMP_SYS(getrandom), SCMP_SYS(clock_gettime),
    SCMP_SYS(clock_getres), SCMP_SYS(gettimeofday), SCMP_SYS(clock_nanosleep), SCMP_SYS(nanosleep),
    SCMP_SYS(rt_sigaction), SCMP_SYS(rt_sigprocmask), SCMP_SYS(rt_sigreturn), SCMP_SYS(sigaltstack),
    SCMP_SYS(restart_syscall), SCMP_SYS(exit), SCMP_SYS(exit_group),
};
/* clang-format on */

/* Gives 0, or minus an errno. */
static int add_rules(scmp_filter_ctx filter)
{
    const struct {
        int call;
        struct scmp_arg_cmp condition;
    } guarded_calls[] = {
        {SCMP_SYS(clone), {0, SCMP_CMP_MASKED_EQ, CLONE_THREAD, CLONE_THREAD}},
        {SCMP_SYS(tgkill), {0, SCMP_CMP_EQ, (scmp_datum_t)getpid(), 0}}, /* for abort */
        {SCMP_SYS(prctl), {0, SCMP_CMP_EQ, PR_SET_NAME, 0}},             /* for libuv's threads */
        {SCMP_SYS(prlimit64), {2, SCMP_CMP_EQ, 0, 0}},                   /* to read, not to set */
        {SCMP_SYS(fcntl), {1, SCMP_CMP_LE, F_SETFL, 0}},                 /* F_SETOWN would signal others */
    };
    /* A filter cannot see clone3's flags. Told that there is no such call, glibc uses clone. */
    int code = seccomp_rule_add(filter, SCMP_ACT_ERRNO(ENOSYS), SCMP_SYS(clone3), 0);
    for (size_t i = 0; code == 0 && i < COUNT_OF(harmless_calls); i++)
        code = seccomp_rule_add(filter, SCMP_ACT_ALLOW, harmless_calls[i], 0);
    for (size_t i = 0; code == 0 && i < COUNT_OF(guarded_calls); i++)
        code = seccomp_rule_add(filter, SCMP_ACT_ALLOW, guarded_calls[i].call, 1, guarded_calls[i].condition);
    return code;
}

/* Other calls fail rather than kill: libraries try calls that they can do without. */
static status restrict_calls(bool *given, error *err)
{
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(EPERM));
    if (!filter) return FAIL_MEMORY(err);
    int code = add_rules(filter);
    *given = code == 0 && seccomp_load(filter) == 0;
    seccomp_release(filter);
    return code == 0 ? STATUS_OK : fail("seccomp", -code, err);
}

status sandbox_enter(const sandbox_plan *plan, sandbox_grant *out, error *err)
{
    *out = (sandbox_grant){0};
    TRY(set_rlimits(plan, err));
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0) return fail("no_new_privs", errno, err);
    long abi = syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION);
    if (abi > 0) {
        TRY(restrict_files(plan, (int)abi, err));
        out->landlock_abi = (int)abi;
    }
    return restrict_calls(&out->seccomp, err);
}
