/* One block of BC6H. */
#pragma once
#include "core/base/vec.h"

#include <stdbool.h>
#include <stdint.h>

enum { BC6H_SIDE = 4, BC6H_TEXELS = 16, BC6H_SIZE = 16 };

/* The texels are in rows, and within the range of half floats. */
void bc6h_encode(const vec3 texels[BC6H_TEXELS], bool is_signed, uint8_t out[BC6H_SIZE]);
