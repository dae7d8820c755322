#include "core/io/gltf/instancing.h"

#include "core/io/gltf/hierarchy.h"

status instancing_open(const gltf *doc, const item *node, instancing *out, error *err)
{
    item extension, attributes;
    *out = (instancing){.node = *node};
    TRY(item_extension(node, INSTANCING_EXTENSION, &extension, err));
    TRY(item_object(&extension, "attributes", &attributes, err));
    TRY(accessor_find(doc, &attributes, "TRANSLATION", 3, &out->translation, err));
    TRY(accessor_find(doc, &attributes, "ROTATION", 4, &out->rotation, err));
    TRY(accessor_find(doc, &attributes, "SCALE", 3, &out->scale, err));

    const char *name;
    json_t *value;
    json_object_foreach (attributes.json, name, value) {
        uint32_t number;
        TRY(item_as_index(node, name, value, doc->accessors.count, &number, err));
        uint32_t count = doc->accessors.items[number].count;
        if (out->count && count != out->count)
            return REFUSE(node, err, "%.40s is accessor %u, which has %u elements for %u instances", name,
                          number, count, out->count);
        out->count = count;
    }
    return STATUS_OK;
}

status instancing_place(const instancing *set, uint32_t number, const affine *node_world, affine *out,
                        error *err)
{
    double t[3] = {0, 0, 0}, q[4] = {0, 0, 0, 1}, s[3] = {1, 1, 1};
    if (set->translation) accessor_read(set->translation, number, t);
    if (set->rotation) accessor_read(set->rotation, number, q);
    if (set->scale) accessor_read(set->scale, number, s);
    affine local;
    if (!affine_from_parts(t, q, s, &local))
        return REFUSE(&set->node, err, "the rotation of its instance %u is not a unit quaternion", number);
    *out = affine_compose(node_world, &local);
    return STATUS_OK;
}
