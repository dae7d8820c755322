/* Reading what a request names, and forgetting what was built from it. */
#include "core/base/json_text.h"
#include "core/exec/scene_keys.h"
#include "core/io/gltf/added.h"
#include "core/io/gltf/edits.h"
#include "core/io/gltf/rules.h"
#include "core/scene/rescale.h"
#include "core/stages/stages.h"

#include <string.h>

void loaded_scene_free(loaded_scene *l)
{
    array_free(&l->unread_images);
    scene_free(&l->scene);
    gltf_free(l->doc);
    json_decref(l->edits);
    json_decref(l->rules);
    *l = (loaded_scene){0};
}

static status read_scene(const bake_request *asked, loaded_scene *l, error *err)
{
    TRY(gltf_parse(&asked->scene, &l->doc, err));
    size_t own_nodes = json_array_size(gltf_nodes(l->doc));
    TRY(gltf_add_lights(l->doc, asked->settings.lights, asked->settings.sun, &asked->files, err));
    TRY(gltf_edit(l->doc, own_nodes, l->edits, err));
    const char *rules = asked->settings.objects;
    if (*rules && !json_text_parse((span){(const uint8_t *)rules, strlen(rules)}, 0, &l->rules, NULL))
        return FAIL_MEMORY(err);
    TRY(rules_apply_to_nodes(l->doc, l->rules, err));
    TRY(gltf_read_scene(l->doc, &l->scene, err));
    TRY(rules_apply_to_materials(l->doc, l->rules, &l->scene, err));
    TRY(group_number(&l->scene.groups, asked->settings.sky_group, &l->scene.sky_group, err));
    TRY(limit_check(&asked->scene.limits, LIMIT_LIGHTS, "the scene", (int64_t)l->scene.lights.count, err));
    if (l->scene.instances.count == 0)
        return FAIL(err, STATUS_BAD_SCENE, "the scene has no triangles, so there is nothing to light");
    TRY(scene_rescale(&l->scene, asked->settings.scale, err));
    scene_scale_emission(&l->scene, asked->settings.emission_scale);
    l->scene.bounce_scale = asked->settings.bounce_scale;
    return gltf_read_images(l->doc, &l->scene, asked->settings.bounces > 0, asked->threads, &l->unread_images,
                            err);
}

static bool join_edits(const json_t *so_far, const json_t *more, json_t **out)
{
    bool ok = (*out = json_array()) != NULL && (!so_far || json_array_extend(*out, (json_t *)so_far) == 0);
    for (size_t i = 0; ok && i < json_array_size(more); i++)
        ok = json_array_append_new(*out, json_deep_copy(json_array_get(more, i))) == 0;
    return ok;
}

/* With their numbers in the file, which go into the result. */
static bool key_objects(const scene *s, cache_key *out)
{
    *out = (cache_key){0};
    for (const scene_instance *i = s->instances.items; i < s->instances.items + s->instances.count; i++) {
        const uint32_t numbers[] = {i->node, i->copy, s->meshes.items[i->mesh].number};
        KEY_ADD(out, numbers);
    }
    return key_add_objects(out, s, true);
}

static bool have_same_objects(const scene *a, const scene *b)
{
    cache_key first, second;
    return key_objects(a, &first) && key_objects(b, &second) && key_equals(first, second);
}

static scene with_lights_of(scene s, const scene *other)
{
    s.lights = other->lights, s.light_images = other->light_images;
    s.groups = other->groups, s.sky_group = other->sky_group;
    return s;
}

status baker_load(baker *b, const json_t *more_edits, error *err)
{
    loaded_scene next = {0};
    status st = more_edits ? edits_check(more_edits, err) : STATUS_OK;
    if (st == STATUS_OK)
        st = join_edits(b->loaded.edits, more_edits, &next.edits) ? read_scene(&b->request, &next, err)
                                                                  : FAIL_MEMORY(err);
    if (st != STATUS_OK) {
        loaded_scene_free(&next);
        return st;
    }

    if (b->variants[0].rays && have_same_objects(&b->loaded.scene, &next.scene) &&
        baker_suits_lamps(b, &next.scene)) {
        /* What has been built points into the old scene, so that stays, with the new one's lights. */
        scene old = b->loaded.scene, fresh = next.scene;
        next.scene = with_lights_of(old, &fresh), b->loaded.scene = with_lights_of(fresh, &old);
    } else {
        baker_drop_objects(b);
    }
    loaded_scene_free(&b->loaded);
    b->loaded = next;
    return STATUS_OK;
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

void baker_drop_objects(baker *b)
{
    array_free(&b->whole_atlas.layouts); /* it only borrows them */
    atlas_free(&b->whole_atlas);
    scene_derived_free(&b->whole);
    for (variant *v = b->variants; v < b->variants + MAX_VARIANTS; v++) {
        variant_drop_rays(v);
        atlas_free(&v->atlas);
        overhang_table_free(&v->overhangs);
        back_set_free(&v->backs);
        scene_derived_free(&v->scene);
        free(v->is_vertex_lit);
        v->is_vertex_lit = NULL;
    }
    free(b->plan.lit_in);
    b->plan = (variant_plan){0}, b->heeds_lamps = false;
    page_free(&b->painted_sky.map);
    scene_derived_free(&b->cast);
}
