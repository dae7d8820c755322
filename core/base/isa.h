/* Chooses among the instruction sets that the kernels are built for. All give the same bytes. */
#pragma once
#include "core/base/error.h"

typedef enum { ISA_PORTABLE, ISA_AVX2 } isa_path;

/* The path named `forced`, or if that is NULL or empty the fastest that this CPU runs.
 * A name that is unknown, or that this CPU cannot run, gets STATUS_USAGE. */
status isa_choose(const char *forced, isa_path *out, error *err);

const char *isa_name(isa_path path);

/* The build of a kernel (see lanes.h) that `path` calls for. */
#ifdef __x86_64__
#define ISA_CHOOSE(path, kernel) ((path) == ISA_AVX2 ? kernel##_avx2 : kernel##_portable)
#else
#define ISA_CHOOSE(path, kernel) ((void)(path), kernel##_portable)
#endif
