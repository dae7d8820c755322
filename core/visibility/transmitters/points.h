/* The share of a light that cut-outs and glass let through to shading points. */
#pragma once
#include "core/visibility/bins.h"
#include "core/visibility/receivers.h"

/* Tints the shares that opaque things have left of the proxy that the bin's beam starts from. */
typedef void transmitters_tint_points(const lighting *l, const bin_ref *ref, const point_block *points,
                                      light_shares *shares);
transmitters_tint_points transmitters_tint_points_portable, transmitters_tint_points_avx2;
