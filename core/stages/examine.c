/* The two stages of a bake that look for things to warn of. */
#include "core/diagnose/explain.h"
#include "core/stages/stages.h"

static inquiry inquiry_into(bake *b)
{
    return (inquiry){.scene = &b->scene,
                     .sky = &b->sky,
                     .settings = &b->request->settings,
                     .rays = b->rays,
                     .warnings = &b->warnings};
}

status bake_examine_scene(bake *b, error *err)
{
    TRY(bake_need_rays(b, err));
    inquiry q = inquiry_into(b);
    q.box = scene_bounds(&b->scene);
    TRY(explain_scale(&q, err));
    return explain_lights(&q, err);
}

status bake_examine_pages(bake *b, error *err)
{
    TRY(bake_need_rays(b, err));
    inquiry q = inquiry_into(b);
    return explain_darkness(&q, &b->atlas, b->pages, err);
}
