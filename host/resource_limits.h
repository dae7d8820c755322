/* How much of the machine this process may use. libuv 1.44 knows of neither a CPU quota nor cgroup v2. */
#pragma once

typedef struct {
    double cpus, memory_bytes; /* INFINITY where there is no limit */
} resource_limits;

/* The tightest limits of this process's cgroups, v1 or v2, and of all above them.
 * /proc and /sys are looked for under `root`, which is "" for the real ones. */
resource_limits resource_limits_of_cgroups(const char *root);

/* The same, narrowed to the CPUs in our affinity mask and to the memory that is installed. */
resource_limits resource_limits_current(void);
