/* The two stages of a bake that look for things to warn of. */
#include "core/diagnose/explain.h"
#include "core/io/gltf/remarks.h"
#include "core/io/gltf/rules.h"
#include "core/stages/stages.h"

static status find_variant(void *context, int number, inquiry *q, error *err)
{
    baker *b = context;
    variant *v = &b->variants[number];
    if (!v->rays) TRY(baker_cast_variant(b, number, err));
    q->scene = &v->scene, q->rays = v->rays;
    return STATUS_OK;
}

static inquiry inquiry_into(bake *k, const scene *s)
{
    return (inquiry){.doc = k->baker->loaded.doc,
                     .scene = s,
                     .lights = &k->lights,
                     .sky = baker_sky(k->baker),
                     .settings = &k->request->settings,
                     .rays = k->variant->rays,
                     .warnings = &k->warnings,
                     .variants = {k->baker->plan.count, find_variant, k->baker}};
}

static status remark_on_images(const gltf_faults *unread, warnings *w, error *err)
{
    for (size_t i = 0; i < unread->count; i++) {
        const gltf_fault *f = &unread->items[i];
        TRY(warnings_raise(w, WARNING_UNREADABLE_IMAGE, f->place.node, &f->place.position, err, "%s",
                           f->what.message));
    }
    return STATUS_OK;
}

static status remark_on_file(const loaded_scene *l, warnings *w, error *err)
{
    TRY(gltf_remark_on_ignored(l->doc, &l->scene, w, err));
    TRY(rules_remark(l->doc, l->rules, w, err));
    TRY(remark_on_images(&l->unread_images, w, err));
    return remark_on_images(&l->unread_cookies, w, err);
}

/* Glowing backdrops that are all the sky there is may name its group themselves. */
static uint32_t group_of_sky(const baker *b)
{
    uint32_t group = b->loaded.scene.sky_group;
    for (size_t i = 0; group == 0 && !sky_shines(&b->stated_sky) && i < b->cast.instances.count; i++)
        if (b->cast.instances.items[i].role.kind == ROLE_BACKDROP) group = b->cast.instances.items[i].group;
    return group;
}

status bake_examine_scene(bake *k, error *err)
{
    baker *b = k->baker;
    const settings *chosen = &k->request->settings;
    if (chosen->double_sided == SIDES_BRIGHTER || chosen->camera.kind != CAMERA_NONE)
        for (int i = 0; i < b->plan.count; i++) variant_drop_surfaces(&b->variants[i]);
    if (!k->variant->rays) TRY(baker_cast_variant(b, 0, err));
    light_sizes sizes = {chosen->light_radius, chosen->sun_angle};
    scene lit = b->loaded.scene;
    lit.sky_group = group_of_sky(b);
    if (!light_set_build(&lit, baker_sky(b), sizes, &k->lights)) return FAIL_MEMORY(err);

    TRY(remark_on_file(&b->loaded, &k->warnings, err));
    TRY(layers_plan(&lit, chosen, &k->lights, &k->warnings, &k->layers, err));
    inquiry q = inquiry_into(k, &k->variant->scene);
    TRY(explain_scale(&q, err));
    TRY(explain_lights(&q, err));
    return explain_sky(&q, err);
}

status bake_examine_pages(bake *k, error *err)
{
    const baker *b = k->baker;
    const vertex_light none = {0};
    bool is_first = k->variant == b->variants, is_last = k->variant + 1 == b->variants + b->plan.count;
    inquiry q = inquiry_into(k, k->variant->geometry.scene);
    readout own = {q.scene, k->variant->lit.patches.atlas, k->pages + k->first_page,
                   is_first ? &k->vertex_light : &none};
    TRY(explain_darkness(&q, &own, err));
    scene whole = b->whole;
    whole.materials = b->cast.materials;
    readout all = {&whole, &b->whole_atlas, k->pages, &k->vertex_light};
    return is_last ? explain_blackness(&q, &all, err) : STATUS_OK;
}
