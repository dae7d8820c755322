/* What a confined process can and cannot do, on files of its own; and what a container allows it. */
#include "host/files.h"
#include "host/resource_limits.h"
#include "host/sandbox.h"
#include "tests/support/process.h"
#include "tests/support/test.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <sys/times.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

static void put(const char *folder, const char *name, const char *text)
{
    outcome made = process_run(ARGS("mkdir", "-p", folder));
    outcome_free(&made);
    error err;
    expect_ok(file_publish(folder, name, (span){(const uint8_t *)text, strlen(text)}, &err), &err);
}

static int enter_scratch(void **state)
{
    static short_text scratch;
    scratch = scratch_create();
    *state = scratch.text;
    return 0;
}

static int leave_scratch(void **state)
{
    scratch_remove(*state);
    return 0;
}

/* In the confined process, where cmocka cannot be heard. */
#define REQUIRE(condition)                                                                                   \
    do {                                                                                                     \
        if (!(condition)) {                                                                                  \
            fprintf(stderr, "line %d: not so: %s\n", __LINE__, #condition);                                  \
            _exit(1);                                                                                        \
        }                                                                                                    \
    } while (0)

static bool opens(const char *path, int flags) { return open(path, flags, 0600) >= 0; }

static void *try_files(void *unused)
{
    REQUIRE(!opens("scenes/other", O_RDONLY) && errno == EACCES);
    REQUIRE(!opens("scenes", O_RDONLY | O_DIRECTORY));
    REQUIRE(!opens("own/../scenes/other", O_RDONLY));
    REQUIRE(!opens("scenes/given", O_WRONLY));
    REQUIRE(!opens("cache/deep/entry", O_WRONLY));
    REQUIRE(!opens("cache/new", O_WRONLY | O_CREAT));
    REQUIRE(unlink("scenes/given") != 0);
    REQUIRE(rename("scenes/other", "own/taken") != 0);
    REQUIRE(symlink("../scenes/other", "own/link") != 0);
    return unused;
}

static void try_calls(void)
{
    REQUIRE(socket(AF_INET, SOCK_STREAM, 0) < 0 && errno == EPERM);
    REQUIRE(socket(AF_UNIX, SOCK_STREAM, 0) < 0 && errno == EPERM);
    REQUIRE(prctl(PR_GET_DUMPABLE) < 0 && errno == EPERM);
    REQUIRE(fork() < 0 && errno == EPERM);
    REQUIRE(execl("own/none", "none", NULL) < 0 && errno == EPERM);
    REQUIRE(kill(getpid(), 0) < 0 && errno == EPERM);
    REQUIRE(setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0}) < 0 && errno == EPERM);
}

/* libc does not check these calls, so a refusal would leave it with whatever was on the stack. */
static void ask_libc(long pages, uid_t user)
{
    struct utsname system;
    REQUIRE(sysinfo(&(struct sysinfo){0}) == 0 && sysconf(_SC_PHYS_PAGES) == pages);
    REQUIRE(uname(&system) == 0 && geteuid() == user && getppid() > 0);
    REQUIRE(times(&(struct tms){0}) != (clock_t)-1 && syscall(SYS_getcpu, NULL, NULL, NULL) == 0);
    REQUIRE(prctl(PR_SET_NAME, "confined") == 0);
    REQUIRE(faccessat(AT_FDCWD, "own", F_OK, AT_EACCESS) == 0 && poll(NULL, 0, 0) == 0);
}

static void live_confined(const char *scratch)
{
    sandbox_plan plan = {ARGS("scenes/given", "cache", "missing"), "own", 256 << 20, 60};
    sandbox_grant grant;
    error err;
    long pages = sysconf(_SC_PHYS_PAGES);
    uid_t user = geteuid();
    REQUIRE(chdir(scratch) == 0 && sandbox_enter(&plan, &grant, &err) == STATUS_OK);

    REQUIRE(opens("scenes/given", O_RDONLY) && opens("cache/deep/entry", O_RDONLY));
    REQUIRE(file_publish("own", "result", (span){0}, &err) == STATUS_OK &&
            folder_sync("own", &err) == STATUS_OK);
    REQUIRE(mmap(NULL, 512 << 20, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == MAP_FAILED);
    pthread_t thread; /* one that starts later is confined too */
    if (grant.landlock_abi)
        REQUIRE(pthread_create(&thread, NULL, try_files, NULL) == 0 && pthread_join(thread, NULL) == 0);
    if (grant.landlock_abi >= 3) REQUIRE(!opens("scenes/given", O_RDONLY | O_TRUNC));
    ask_libc(pages, user);
    if (grant.seccomp) try_calls();
    _exit(grant.landlock_abi && grant.seccomp ? 0 : 2);
}

static void a_confined_process_reaches_only_what_it_is_given(void **state)
{
    const char *scratch = *state;
    put(format_text("%s/scenes", scratch).text, "given", "scene");
    put(format_text("%s/scenes", scratch).text, "other", "another user's");
    put(format_text("%s/cache/deep", scratch).text, "entry", "cached");
    put(format_text("%s/own", scratch).text, "old", "");
    pid_t pid = fork();
    if (pid == 0) live_confined(scratch);
    int how;
    assert_int_equal(waitpid(pid, &how, 0), pid);
    assert_true(WIFEXITED(how));
    if (WEXITSTATUS(how) == 2) skip(); /* this kernel lacks a wall; the others held */
    assert_int_equal(WEXITSTATUS(how), 0);
}

static void put_limit(const char *root, const char *group, const char *name, const char *text)
{
    put(format_text("%s/sys/fs/cgroup/%s", root, group).text, name, text);
}

static void expect_allowance(const char *root, const char *groups, double cpus, double memory_bytes)
{
    put(format_text("%s/proc/self", root).text, "cgroup", groups);
    resource_limits a = resource_limits_of_cgroups(root);
    expect(a.cpus == cpus && a.memory_bytes == memory_bytes, "%g CPUs and %g bytes", a.cpus, a.memory_bytes);
}

static void the_tightest_cgroup_limit_counts(void **state)
{
    const char *root = *state;
    expect_allowance(root, "0::/\n", INFINITY, INFINITY);

    put_limit(root, "farm.slice", "cpu.max", "250000 100000\n");
    put_limit(root, "farm.slice", "memory.max", "8000\n");
    put_limit(root, "farm.slice/bake.service", "cpu.max", "max 100000\n");
    put_limit(root, "farm.slice/bake.service", "memory.max", "max\n");
    put_limit(root, "farm.slice/bake.service", "memory.high", "6000\n");
    expect_allowance(root, "0::/farm.slice/bake.service\n", 2.5, 6000);

    /* v1 in a container, which sees its own group at the top and the host's name for it. */
    put_limit(root, "cpu,cpuacct", "cpu.cfs_quota_us", "50000\n");
    put_limit(root, "cpu,cpuacct", "cpu.cfs_period_us", "100000\n");
    put_limit(root, "memory", "memory.limit_in_bytes", "7000\n");
    expect_allowance(root, "4:memory:/docker/a\n3:cpu,cpuacct:/docker/a\n1:name=systemd:/docker/a\n", 0.5,
                     7000);
    put_limit(root, "cpu,cpuacct", "cpu.cfs_quota_us", "-1\n");
    expect_allowance(root, "3:cpu,cpuacct:/\n", INFINITY, INFINITY);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(a_confined_process_reaches_only_what_it_is_given, enter_scratch,
                                        leave_scratch),
        cmocka_unit_test_setup_teardown(the_tightest_cgroup_limit_counts, enter_scratch, leave_scratch),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
