#include "core/io/gltf/extras.h"

#include "core/scene/material.h"

#include <string.h>

/* Either way. It keeps the atlas's arithmetic far from overflow. */
#define MAX_TEXEL_SCALE 1000.0

const char *const extras_keys[NODE_EXTRAS] = {"bake_radius",      "bake_angle",         "bake_cookie",
                                              "bake_cookie_size", "bake_group",         "bake_mode",
                                              "bake_cast_shadow", "bake_receive_light", "bake_texel_scale",
                                              "bake_detail",      "bake_role"};

status extras_read_choice(const item *extras, const char *key, user_choice *out, error *err)
{
    const json_t *value = item_get(extras, key);
    if (!value) return STATUS_OK;
    double number = json_number_value(value);
    if (!json_is_boolean(value) && !(json_is_number(value) && (number == 0 || number == 1)))
        return REFUSE(extras, err, "%s must be true, false, 1 or 0", key);
    *out = json_is_true(value) || number == 1 ? CHOICE_YES : CHOICE_NO;
    return STATUS_OK;
}

static status read_role(const item *extras, object_role *role, error *err)
{
    const char *name = NULL;
    TRY(item_text(extras, "bake_role", &name, err));
    if (!name) return STATUS_OK;
    for (role_kind kind = 0; kind < ROLE_COUNT; kind++) {
        if (strcmp(name, role_names[kind]) != 0) continue;
        role->kind = kind, role->reason = "bake_role says so", role->has_level_by_name = false;
        return STATUS_OK;
    }
    return REFUSE(extras, err, "bake_role must be static, moving, hidden, backdrop, outline or lod");
}

status extras_read_lighting(const item *stated, node_extras *extras, error *err)
{
    const char *mode = light_mode_names[extras->mode];
    TRY(item_text(stated, "bake_group", &extras->group, err));
    if (extras->group && strlen(extras->group) >= GROUP_NAME_SIZE)
        return REFUSE(stated, err, "bake_group must be under %d bytes long", GROUP_NAME_SIZE);
    TRY(item_text(stated, "bake_mode", &mode, err));
    for (extras->mode = 0; extras->mode < MODE_COUNT; extras->mode++)
        if (strcmp(mode, light_mode_names[extras->mode]) == 0) return STATUS_OK;
    return REFUSE(stated, err, "bake_mode must be baked, indirect, shadowmask or none");
}

status extras_read(const item *stated, node_extras *extras, error *err)
{
    TRY(extras_read_lighting(stated, extras, err));
    TRY(read_role(stated, &extras->role, err));
    TRY(extras_read_choice(stated, "bake_cast_shadow", &extras->role.casts_shadow, err));
    TRY(extras_read_choice(stated, "bake_receive_light", &extras->role.receives_light, err));
    TRY(extras_read_choice(stated, "bake_detail", &extras->detail, err));
    TRY(item_number(stated, "bake_texel_scale", &extras->texel_scale, err));
    if (extras->texel_scale < 1 / MAX_TEXEL_SCALE || extras->texel_scale > MAX_TEXEL_SCALE)
        return REFUSE(stated, err, "bake_texel_scale must be from %g to %g", 1 / MAX_TEXEL_SCALE,
                      MAX_TEXEL_SCALE);
    return STATUS_OK;
}

json_t *extras_to_change(json_t *owner)
{
    json_t *extras = json_object_get(owner, "extras");
    if (json_is_object(extras)) return extras;
    extras = json_pack("{sO*}", "value", extras);
    return json_object_set_new(owner, "extras", extras) == 0 ? extras : NULL;
}

status extras_apply(const node_extras *extras, scene *s, scene_instance *placed, error *err)
{
    placed->texel_scale = extras->texel_scale, placed->detail = extras->detail;
    instance_set_role(placed, extras->role);
    bool has_group = extras->group && mesh_is_emissive(s, &s->meshes.items[placed->mesh]);
    return group_number(&s->groups, has_group ? extras->group : NULL, &placed->group, err);
}
