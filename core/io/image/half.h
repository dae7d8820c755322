/* IEEE 754 half floats. */
#pragma once
#include <stdint.h>
#include <string.h>

#define HALF_MAX 65504.0f

/* Rounds to the nearest, and ties to even. `value` must be from 0 to HALF_MAX; a zero's sign is dropped. */
static inline uint16_t half_from_float(float value)
{
    enum { DROPPED = 23 - 10, REBIAS = (127 - 15) << 23 };
    uint32_t bits;

    /* Subnormal halves step by 2^-24, as do the floats just above 0.5: the addition does the rounding. */
    if (value < 0x1p-14f) {
        value += 0.5f;
        memcpy(&bits, &value, sizeof bits);
        return (uint16_t)bits;
    }
    /* Add just under half a step, or exactly half to an odd one. A carry runs on into the exponent. */
    memcpy(&bits, &value, sizeof bits);
    uint32_t odd = bits >> DROPPED & 1;
    return (uint16_t)((bits - REBIAS + (1 << (DROPPED - 1)) - 1 + odd) >> DROPPED);
}
