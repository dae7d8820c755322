/* What a process has used, by the kernel's account. */
#pragma once
#include <stdint.h>
#include <sys/types.h>

typedef struct {
    int64_t mapped_bytes; /* address space, touched or not */
    int64_t held_bytes;   /* resident, less the libraries and files that it shares */
    int64_t cpu_ns;       /* of all its threads */
} process_usage;

process_usage process_usage_of(pid_t pid); /* What cannot be learnt is 0. */
