#pragma once
#include "client/options.h"
#include "host/bake.h"

/* For one bake of a scene on this machine, as the options have it. */
static inline host_job local_job(const client_options *o, const char *scene_path)
{
    return (host_job){.scene_path = scene_path,
                      .settings = o->settings,
                      .threads = o->threads,
                      .read_beside = true,
                      .limits = o->limits,
                      .cache = {o->cache, NULL, (uint64_t)o->cache_mib << 20}};
}
