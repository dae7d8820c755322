#include "host/process_usage.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

process_usage process_usage_of(pid_t pid)
{
    char path[32], line[128] = "", *next = line;
    snprintf(path, sizeof path, "/proc/%d/statm", (int)pid);
    FILE *file = fopen(path, "re");
    if (file && !fgets(line, sizeof line, file)) line[0] = '\0';
    if (file) fclose(file);
    enum { MAPPED, RESIDENT, SHARED, COLUMNS };
    int64_t size[COLUMNS];
    for (int i = 0; i < COLUMNS; i++) size[i] = strtoll(next, &next, 10) * sysconf(_SC_PAGESIZE);

    clockid_t clock;
    struct timespec cpu = {0};
    if (clock_getcpuclockid(pid, &clock) == 0) clock_gettime(clock, &cpu);
    return (process_usage){size[MAPPED], size[RESIDENT] - size[SHARED],
                           cpu.tv_sec * 1000000000LL + cpu.tv_nsec};
}
