#include "core/tools/render/inferred_roles.h"

#include "core/roles/backdrops.h"
#include "core/roles/bulbs.h"
#include "core/roles/outlines.h"

static bool open_bulbs(scene *s, const light_set *lights)
{
    lamp_set lamps = {0};
    bool ok = true, any;
    for (size_t i = 0; ok && i < lights->count; i++) ok = lamps_add(&lamps, &lights->items[i]);
    ok = ok && point_tree_build(&lamps.centres) && bulbs_open(s, &lamps, &any);
    lamps_free(&lamps);
    return ok;
}

status inferred_roles_apply(scene *s, const light_set *lights, isa_path isa, pool *threads, error *err)
{
    if (s->instances.count == 0 || lights->count == 0) return STATUS_OK;
    if (!backdrops_infer(s) || !open_bulbs(s, lights)) return FAIL_MEMORY(err);

    ray_tree *rays;
    bool any;
    TRY(ray_tree_build(s, isa, threads, &rays, err));
    bool ok = outlines_infer(s, rays, &any);
    ray_tree_free(rays);
    return ok ? STATUS_OK : FAIL_MEMORY(err);
}
