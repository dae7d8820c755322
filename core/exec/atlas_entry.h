/* The atlas in a cache. */
#pragma once
#include "core/atlas/patch.h"
#include "core/exec/cache.h"

/* As atlas_build, which it calls unless the cache has the result. */
status atlas_recall(cache *c, const scene *s, const atlas_options *options, pool *threads, atlas *out,
                    error *err);

/* Adds all that is in an atlas to a key. False if memory runs out. */
bool key_add_atlas(cache_key *key, const scene *s, const atlas *a);

/* The same with all that patches are made from: the objects too, and which of them are culled. */
bool key_add_patches(cache_key *key, const scene_patches *r, bool with_looks);
