/* Names this build on this machine. Two programs with one id give the same bytes. */
#pragma once
#include <stddef.h>

/* Twelve hex digits: a hash of all the parts. */
const char *bake_build_id(void);

/* Something that can change a byte of a result: the core's sources, or a library, as it is at run time. */
typedef struct {
    const char *name;
    char version[64];
} build_part;

const build_part *bake_build_part(size_t index); /* NULL after the last */
