/* libuv counts the CPUs in our affinity mask, but before 1.49 it knows nothing of a container's quota. */
#include "server/worker/uv_pool.h"
#include "server/worker/worker.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <uv.h>

/* Reads the numbers on a file's first line. One that is missing, or is a word such as "max", is 0. */
static void read_numbers(const char *path, double *numbers, int count)
{
    char line[64] = "", *next = line;
    FILE *file = fopen(path, "re");
    if (file && !fgets(line, sizeof line, file)) line[0] = '\0';
    if (file) fclose(file);
    for (int i = 0; i < count; i++) numbers[i] = (double)strtoll(next, &next, 10);
}

/* In CPUs, by cgroup v2 or else v1. */
static double cpu_quota(void)
{
    enum { QUOTA, PERIOD };
    double us[2];
    read_numbers("/sys/fs/cgroup/cpu.max", us, 2);
    if (us[QUOTA] <= 0) {
        read_numbers("/sys/fs/cgroup/cpu/cpu.cfs_quota_us", &us[QUOTA], 1);
        read_numbers("/sys/fs/cgroup/cpu/cpu.cfs_period_us", &us[PERIOD], 1);
    }
    return us[QUOTA] > 0 && us[PERIOD] > 0 ? us[QUOTA] / us[PERIOD] : INFINITY;
}

int worker_default_threads(void)
{
    return (int)fmin(fmin(uv_available_parallelism(), ceil(cpu_quota())), UV_POOL_THREADS_MAX);
}
