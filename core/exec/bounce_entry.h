/* Indirect light in a cache. Any change may reach any texel, so an entry serves only a bake in which nothing
 * that light depends on has changed. */
#pragma once
#include "core/exec/cache.h"
#include "core/integrate/indirect/indirect.h"
#include "core/visibility/lighting.h"

/* The job's films hold the direct light, which came from `direct`. False if memory runs out. */
bool bounce_key(const indirect_job *job, const lighting *direct, cache_key *out);

/* Does what the job would to its films and its points, or else leaves them as they are. */
bool bounce_recall(cache *c, cache_key key, const indirect_job *job);
void bounce_keep(cache *c, cache_key key, const indirect_job *job);
