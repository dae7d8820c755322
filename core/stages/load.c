/* Reading what a request names, and forgetting what was built from it. */
#include "core/base/json_text.h"
#include "core/exec/scene_keys.h"
#include "core/io/gltf/added.h"
#include "core/io/gltf/edits.h"
#include "core/io/gltf/light_images.h"
#include "core/io/gltf/rules.h"
#include "core/scene/rescale.h"
#include "core/stages/stages.h"

#include <string.h>

void loaded_scene_free(loaded_scene *l)
{
    array_free(&l->unread_images);
    array_free(&l->unread_cookies);
    scene_free(&l->scene);
    gltf_free(l->doc);
    json_decref(l->rules);
    *l = (loaded_scene){0};
}

/* All but the images of its materials. */
static status read_scene(const bake_request *asked, const gltf_source *source, const json_t *edits,
                         loaded_scene *l, error *err)
{
    if (edits) TRY(edits_check(edits, err));
    TRY(gltf_parse(source, &l->doc, err));
    size_t own_nodes = json_array_size(gltf_nodes(l->doc));
    TRY(gltf_add_lights(l->doc, asked->settings.lights, asked->settings.sun, &asked->files, err));
    TRY(gltf_edit(l->doc, own_nodes, edits, err));
    const char *rules = asked->settings.objects;
    if (*rules && !json_text_parse((span){(const uint8_t *)rules, strlen(rules)}, 0, &l->rules, NULL))
        return FAIL_MEMORY(err);
    TRY(rules_apply_to_nodes(l->doc, l->rules, err));
    TRY(gltf_read_scene(l->doc, &l->scene, err));
    TRY(rules_apply_to_materials(l->doc, l->rules, &l->scene, err));
    TRY(group_number(&l->scene.groups, asked->settings.sky_group, &l->scene.sky_group, err));
    TRY(limit_check(&source->limits, LIMIT_LIGHTS, "the scene", (int64_t)l->scene.lights.count, err));
    TRY(scene_rescale(&l->scene, asked->settings.scale, err));
    scene_scale_emission(&l->scene, asked->settings.emission_scale);
    l->scene.bounce_scale = asked->settings.bounce_scale;
    TRY(light_images_read(l->doc, &l->scene, &l->unread_cookies, err));
    return asked->keeps_nothing || key_as_read(l->doc, &l->scene, &l->objects) ? STATUS_OK : FAIL_MEMORY(err);
}

static scene with_lights_of(scene s, const scene *other)
{
    s.lights = other->lights, s.light_images = other->light_images;
    s.groups = other->groups, s.sky_group = other->sky_group;
    return s;
}

/* What has been built points into the old scene, so that stays if it can, with the new one's lights. */
static status take_objects(baker *b, loaded_scene *next, error *err)
{
    loaded_scene *old = &b->loaded;
    if (b->request.keeps_nothing || !old->doc || !key_equals(old->objects, next->objects)) {
        TRY(gltf_read_images(next->doc, &next->scene, b->request.settings.bounces > 0, b->request.threads,
                             &next->unread_images, err));
        baker_drop_objects(b);
        return STATUS_OK;
    }
    bool suits = false;
    if (b->variants[0].rays) TRY(baker_suits_lamps(b, &next->scene, &suits, err));
    if (!suits) baker_drop_objects(b);
    scene kept = old->scene, fresh = next->scene;
    next->scene = with_lights_of(kept, &fresh), old->scene = with_lights_of(fresh, &kept);
    next->unread_images = old->unread_images, old->unread_images = (gltf_faults){0};
    return STATUS_OK;
}

status baker_load(baker *b, const gltf_source *source, const json_t *edits, error *err)
{
    if (b->loaded.doc) report_start_afresh(&b->report);
    loaded_scene next = {0};
    status st = read_scene(&b->request, source, edits, &next, err);
    if (st == STATUS_OK) st = take_objects(b, &next, err);
    loaded_scene_free(st == STATUS_OK ? &b->loaded : &next);
    if (st == STATUS_OK) b->loaded = next, b->request.scene = *source;
    return st;
}

status baker_load_sky(baker *b, error *err)
{
    const settings *s = &b->request.settings;
    b->stated_sky.uniform = (dvec3){s->sky[0], s->sky[1], s->sky[2]};
    if (!*s->sky_image) return STATUS_OK;
    const named_file *image;
    TRY(named_files_get(&b->request.files, s->sky_image, &image, err));
    TRY(sky_read_image(&b->stated_sky, span_of(&image->content), &b->request.scene.limits, err));
    sky_adjust_image(&b->stated_sky, s->sky_intensity, s->sky_rotation);
    return STATUS_OK;
}

void variant_drop_surfaces(variant *v)
{
    basis_free(&v->basis);
    coarse_atlas_free(&v->coarse);
    polisher_free(&v->polisher);
    lit_atlas_free(&v->lit);
    free(v->is_culled);
    v->is_culled = NULL;
    beam_scene_free(&v->geometry);
    if (v->rays && v->turned.is_flipped) ray_tree_flip(v->rays, &v->scene, NULL);
    turned_scene_free(&v->turned);
}

void variant_drop_rays(variant *v)
{
    ray_tree_free(v->rays);
    v->rays = NULL;
    variant_drop_surfaces(v);
}

void variant_free(variant *v)
{
    variant_drop_rays(v);
    atlas_free(&v->atlas);
    overhang_table_free(&v->overhangs);
    back_set_free(&v->backs);
    scene_derived_free(&v->scene);
    free(v->is_vertex_lit);
    v->is_vertex_lit = NULL;
}

void baker_drop_objects(baker *b)
{
    stream_base_free(&b->base);
    array_free(&b->whole_atlas.layouts); /* it only borrows them */
    atlas_free(&b->whole_atlas);
    scene_derived_free(&b->whole);
    for (variant *v = b->variants; v < b->variants + MAX_VARIANTS; v++) variant_free(v);
    free(b->plan.lit_in);
    b->plan = (variant_plan){0}, b->has_baked = false;
    page_free(&b->painted_sky.map);
    scene_derived_free(&b->cast);
}
