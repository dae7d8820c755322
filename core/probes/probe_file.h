/* probes.bin, as docs/probes.md describes it. */
#pragma once
#include "core/base/bytes.h"
#include "core/probes/probes.h"

#define PROBE_FILE "probes.bin"

/* The file's lengths are in `unit`s, which is so many metres. False if memory runs out. Either way the caller
 * frees *out, which starts empty. */
bool probes_encode(const probe_set *set, double unit, bytes *out);

/* Whether or not it fails, the caller frees *out. */
status probes_decode(span file, probe_set *out, error *err);
