/* Reads what exr_decode leaves out. */
#pragma once
#include "core/io/image/exr.h"

/* One of R, G, B and A, counted from 0, as a grey page. On failure *out is empty. */
status exr_decode_channel(span file, double intensity, int channel, page *out, error *err);
