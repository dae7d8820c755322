/* The hall's floor, as two PNG files that repeat. Without memory the program aborts. */
#pragma once
#include "core/base/bytes.h"

#define FLAGSTONES_METRES 4.0 /* across each image */

bytes flagstones_color(void);
bytes flagstones_normals(void); /* as glTF has them */
