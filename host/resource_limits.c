#include "host/resource_limits.h"

#include "core/base/array.h"
#include "host/bake.h"
#include "host/uv_pool.h"

#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <uv.h>

/* The number in a column of a file's first line. INFINITY for what is missing, "max" or -1. */
static double read_limit(const char *group, const char *name, int column)
{
    char path[PATH_MAX + 32], line[64] = "", *next = line;
    snprintf(path, sizeof path, "%s/%s", group, name);
    FILE *file = fopen(path, "re");
    if (file && !fgets(line, sizeof line, file)) line[0] = '\0';
    if (file) fclose(file);
    long long number = 0;
    for (int i = 0; i <= column; i++) number = strtoll(next, &next, 10);
    return number > 0 ? (double)number : INFINITY;
}

static void narrow_cpus(resource_limits *limits, double quota_us, double period_us)
{
    if (isfinite(period_us)) limits->cpus = fmin(limits->cpus, quota_us / period_us);
}

static void narrow_to_group(resource_limits *limits, const char *group)
{
    narrow_cpus(limits, read_limit(group, "cpu.max", 0), read_limit(group, "cpu.max", 1));
    narrow_cpus(limits, read_limit(group, "cpu.cfs_quota_us", 0), read_limit(group, "cpu.cfs_period_us", 0));
    static const char *const memory_files[] = {"memory.max", "memory.high", "memory.limit_in_bytes"};
    for (size_t i = 0; i < COUNT_OF(memory_files); i++)
        limits->memory_bytes = fmin(limits->memory_bytes, read_limit(group, memory_files[i], 0));
}

/* A container may be told the host's path to its group and yet have that group mounted as the top. The walk
 * then finds nothing until it gets there. */
static void narrow_to_ancestors(resource_limits *limits, const char *root, const char *controllers,
                                char *name)
{
    for (char *slash = name + strlen(name); slash; slash = strrchr(name, '/')) {
        char group[PATH_MAX];
        *slash = '\0';
        snprintf(group, sizeof group, "%s/sys/fs/cgroup/%s%s", root, controllers, name);
        narrow_to_group(limits, group);
    }
}

resource_limits resource_limits_of_cgroups(const char *root)
{
    resource_limits limits = {INFINITY, INFINITY};
    char line[PATH_MAX];
    snprintf(line, sizeof line, "%s/proc/self/cgroup", root);
    FILE *groups = fopen(line, "re");
    if (!groups) return limits;
    while (fgets(line, sizeof line, groups)) { /* "4:cpu,cpuacct:/a/b" in v1, "0::/a/b" in v2 */
        char *rest = line;
        strsep(&rest, ":");
        const char *controllers = strsep(&rest, ":");
        if (rest) narrow_to_ancestors(&limits, root, controllers, strsep(&rest, "\n"));
    }
    fclose(groups);
    return limits;
}

resource_limits resource_limits_current(void)
{
    resource_limits limits = resource_limits_of_cgroups("");
    double installed = (double)uv_get_total_memory();
    return (resource_limits){fmin(limits.cpus, uv_available_parallelism()),
                             installed > 0 ? fmin(limits.memory_bytes, installed) : limits.memory_bytes};
}

int host_default_threads(void)
{
    return (int)fmin(ceil(resource_limits_current().cpus), UV_POOL_THREADS_MAX);
}
