/* Lends the core the threads of libuv's pool.
 *
 * libuv has one pool a process and sizes it at first use, so the first uv_pool_create decides how many
 * workers can run at once. A later, larger pool gives the same results, with some workers taking turns. */
#pragma once
#include "core/base/pool.h"

#include <stdatomic.h>

enum { UV_POOL_THREADS_MAX = 1024 }; /* libuv's own limit */

/* `threads` counts the caller, who is worker 0. *out is NULL on failure. It sets
 * $UV_THREADPOOL_SIZE, so no other thread may be reading the environment. */
status uv_pool_create(int threads, pool **out, error *err);
void uv_pool_free(pool *p); /* Accepts NULL. */

/* From now on only *threads workers take tasks. It is borrowed and may change at any time; NULL is all. */
void uv_pool_limit(pool *p, const atomic_int *threads);
