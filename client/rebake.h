/* bake --watch: bakes again whenever the scene is saved. */
#pragma once
#include "client/options.h"

/* Calls `bake` now, and after each change to the scene, or to a file that it or the settings name. Local
 * bakes share an open baker, and get a cache even if the options name none. Returns only if the first bake is
 * refused for its usage.
 */
status rebake_on_change(const client_options *o, status (*bake)(const client_options *o, error *err),
                        error *err);
