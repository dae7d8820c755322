/* Reads a luminaire's photometric file: IES LM-63 of 1986 to 2019. */
#pragma once
#include "core/base/bytes.h"
#include "core/base/error.h"
#include "core/io/image/page.h"

/* The table is laid out as scene_light's `photometry`, and holds shares of the peak. A bad file is
 * STATUS_BAD_SCENE, with a message that starts with its line. On failure *table is empty. */
status ies_decode(span file, page *table, double *peak_candela, error *err);
