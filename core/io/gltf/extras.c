#include "core/io/gltf/extras.h"

/* Either way. It keeps the atlas's arithmetic far from overflow. */
#define MAX_TEXEL_SCALE 1000.0

static status read_flag(const item *extras, const char *key, bool *out, error *err)
{
    const json_t *value = item_get(extras, key);
    if (!value) return STATUS_OK;
    double number = json_number_value(value);
    if (!json_is_boolean(value) && !(json_is_number(value) && (number == 0 || number == 1)))
        return REFUSE(extras, err, "%s must be true, false, 1 or 0", key);
    *out = json_is_true(value) || number == 1;
    return STATUS_OK;
}

status extras_read(const item *node, node_extras *extras, error *err)
{
    item stated = *node;
    stated.json = item_get(node, "extras"); /* glTF allows any value here; only an object has members */

    TRY(read_flag(&stated, "bake_cast_shadow", &extras->cast_shadow, err));
    TRY(read_flag(&stated, "bake_receive_light", &extras->receive_light, err));

    bool detail = false;
    TRY(read_flag(&stated, "bake_detail", &detail, err));
    if (item_get(&stated, "bake_detail")) extras->detail = detail ? DETAIL_YES : DETAIL_NO;

    TRY(item_number(&stated, "bake_texel_scale", &extras->texel_scale, err));
    if (extras->texel_scale < 1 / MAX_TEXEL_SCALE || extras->texel_scale > MAX_TEXEL_SCALE)
        return REFUSE(node, err, "bake_texel_scale must be from %g to %g", 1 / MAX_TEXEL_SCALE,
                      MAX_TEXEL_SCALE);
    return STATUS_OK;
}
