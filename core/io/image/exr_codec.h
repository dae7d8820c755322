/* OpenEXR's C++ reader, for C: its C library cannot decode DWA before version 3.2. Nothing here throws. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct exr_codec exr_codec;

/* Borrows the file, whose size and channels the caller has checked, and `row`, which has three floats for
 * each column: those of the channels that are named. NULL on failure. */
exr_codec *exr_codec_open(const uint8_t *data, size_t size, const char *const channels[3], float *row);
bool exr_codec_read(exr_codec *c, int y); /* Into that row. The top one is 0. */
void exr_codec_close(exr_codec *c);       /* Accepts NULL. */

#ifdef __cplusplus
}
#endif
