/* Rays that hunt for a small bright patch miss it, so such a patch shoots rays of its own. Each becomes a
 * transfer where it lands, and shares its weight with the gathering rays that could have taken the same path
 * (Bekaert's combined shooting and gathering, 1999). No transfer then carries much of any cluster's light. */
#pragma once
#include "core/integrate/indirect/transport.h"

/* The transport must be solved, and needs solving again afterwards. */
status shoot_from_bright_surfels(transport *t, pool *threads, error *err);
