#include "core/tools/render/baked_layers.h"

#include <string.h>

const char *const baked_kind_names[BAKED_KINDS] = {"irradiance", "direction", "shadowmask", "ao"};

const char *baked_layer_name(baked_layer layer)
{
    if (!layer.group) return baked_kind_names[layer.kind];
    return layer.kind == BAKED_DIRECTION ? "group_direction" : "group";
}

static bool is_same_text(const char *a, const char *b) { return a && b ? strcmp(a, b) == 0 : a == b; }

static const char *text_of(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

/* Or -1. */
static int place_in(const json_t *list, const char *text)
{
    for (size_t i = 0; i < json_array_size(list); i++)
        if (is_same_text(json_string_value(json_array_get(list, i)), text)) return (int)i;
    return -1;
}

int baked_group_number(const json_t *manifest, const char *group)
{
    return place_in(json_object_get(manifest, "groups"), group);
}

static bool has_channel(const json_t *masked, int channel)
{
    for (size_t i = 0; i < json_array_size(masked); i++)
        if (json_integer_value(json_object_get(json_array_get(masked, i), "channel")) == channel) return true;
    return false;
}

baked_layer_list baked_layers_of(const json_t *manifest)
{
    const json_t *groups = json_object_get(manifest, "groups"),
                 *asked = json_object_get(json_object_get(manifest, "settings"), "layers");
    baked_layer_list list = {0};
    for (baked_kind kind = 0; kind < BAKED_KINDS; kind++) {
        for (int c = 0; kind == BAKED_SHADOWMASK && c < MASK_CHANNELS; c++)
            if (has_channel(json_object_get(manifest, "shadowmask"), c))
                list.items[list.count++] = (baked_layer){kind, .channel = c};
        if (kind == BAKED_SHADOWMASK ||
            (kind != BAKED_IRRADIANCE && place_in(asked, baked_kind_names[kind]) < 0))
            continue;
        list.items[list.count++] = (baked_layer){.kind = kind};
        for (size_t g = 0; kind != BAKED_AO && g < MAX_LIGHT_GROUPS; g++) {
            const char *name = json_string_value(json_array_get(groups, g));
            if (name) list.items[list.count++] = (baked_layer){kind, .group = name};
        }
    }
    return list;
}

bool baked_layers_include(const baked_layer_list *list, baked_layer layer)
{
    for (const baked_layer *l = list->items; l < list->items + list->count; l++)
        if (l->kind == layer.kind && l->channel == layer.channel && is_same_text(l->group, layer.group))
            return true;
    return false;
}

/* The page itself names its irradiance, in results of any age. */
json_t *baked_layer_image(json_t *listed_page, baked_layer layer)
{
    if (layer.kind == BAKED_IRRADIANCE && !layer.group) return listed_page;
    size_t i;
    json_t *image;
    json_array_foreach (json_object_get(listed_page, "images"), i, image)
        if (is_same_text(text_of(image, "layer"), baked_layer_name(layer)) &&
            is_same_text(text_of(image, "group"), layer.group) &&
            is_same_text(text_of(image, "format"), "exr"))
            return image;
    return NULL;
}
