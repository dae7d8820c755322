#include "core/base/isa.h"

#include <stdbool.h>
#include <string.h>

static bool runs_avx2(void)
{
#ifdef __x86_64__
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi") &&
           __builtin_cpu_supports("popcnt");
#else
    return false;
#endif
}

status isa_choose(const char *forced, isa_path *out, error *err)
{
    *out = runs_avx2() ? ISA_AVX2 : ISA_PORTABLE;
    if (!forced || !*forced || strcmp(forced, isa_name(*out)) == 0) return STATUS_OK;

    *out = ISA_PORTABLE;
    if (strcmp(forced, isa_name(ISA_PORTABLE)) == 0) return STATUS_OK;
    if (strcmp(forced, isa_name(ISA_AVX2)) == 0)
        return FAIL(err, STATUS_USAGE, "the avx2 code path needs an x86-64 CPU with AVX2, BMI and POPCNT");
    return FAIL(err, STATUS_USAGE, "there is no code path \"%s\": choose portable or avx2", forced);
}

const char *isa_name(isa_path path) { return path == ISA_AVX2 ? "avx2" : "portable"; }
