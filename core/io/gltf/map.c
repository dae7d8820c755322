#include "core/io/gltf/map.h"

#include "core/base/trig.h"

enum { GL_NEAREST = 9728, GL_REPEAT = 10497, GL_CLAMP_TO_EDGE = 33071, GL_MIRRORED_REPEAT = 33648 };

static status read_wrap(const item *source, const char *key, wrap_mode *out, error *err)
{
    uint32_t code = GL_REPEAT;
    TRY(item_whole(source, key, &code, err));
    switch (code) {
    case GL_REPEAT: *out = WRAP_REPEAT; return STATUS_OK;
    case GL_CLAMP_TO_EDGE: *out = WRAP_CLAMP; return STATUS_OK;
    case GL_MIRRORED_REPEAT: *out = WRAP_MIRROR; return STATUS_OK;
    default: return REFUSE(source, err, "its %s is %u, which is no wrap mode", key, code);
    }
}

static status read_sampler(const item *root, const item *texture, texture_sampler *out, error *err)
{
    json_t *samplers;
    uint32_t number, filter = 0;
    TRY(item_array(root, "samplers", &samplers, err));
    TRY(item_index(texture, "sampler", json_array_size(samplers), &number, err));
    item source = item_at(samplers, "sampler", number);
    TRY(item_whole(&source, "magFilter", &filter, err));
    out->nearest = filter == GL_NEAREST;
    TRY(read_wrap(&source, "wrapS", &out->wrap[0], err));
    return read_wrap(&source, "wrapT", &out->wrap[1], err);
}

/* The first of a texture's images, in the order that we can decode them. One that we cannot is still better
 * than none, since the user is then told of it. */
status map_read_image(const gltf *doc, const item *texture, uint32_t *out, error *err)
{
    static const char *const extensions[] = {"EXT_texture_webp", NULL, "KHR_texture_basisu",
                                             "EXT_texture_avif", "MSFT_texture_dds"};
    uint32_t number = GLTF_NONE;
    for (size_t i = 0; number == GLTF_NONE && i < COUNT_OF(extensions); i++) {
        item holder = *texture;
        if (extensions[i]) TRY(item_extension(texture, extensions[i], &holder, err));
        TRY(item_index(&holder, "source", json_array_size(json_object_get(doc->root, "images")), &number,
                       err));
    }
    *out = number == GLTF_NONE ? 0 : number + 1;
    return STATUS_OK;
}

static status read_transform(const item *reference, material_map *out, error *err)
{
    item transform;
    double offset[2] = {0, 0}, size[2] = {1, 1}, rotation = 0;
    TRY(item_whole(reference, "texCoord", &out->texcoord, err));
    TRY(item_extension(reference, "KHR_texture_transform", &transform, err));
    TRY(item_whole(&transform, "texCoord", &out->texcoord, err));
    TRY(item_numbers(&transform, "offset", 2, offset, err));
    TRY(item_numbers(&transform, "scale", 2, size, err));
    TRY(item_number(&transform, "rotation", &rotation, err));

    rotation = remainder(rotation, 2 * PI);
    double c = rotation != 0 ? cosine(rotation) : 1, s = rotation != 0 ? sine(rotation) : 0;
    out->offset = (dvec2){offset[0], offset[1]};
    out->per_u = scale2((dvec2){c, -s}, size[0]);
    out->per_v = scale2((dvec2){s, c}, size[1]);
    return STATUS_OK;
}

status map_read(const gltf *doc, const item *owner, const char *key, material_map *out, error *err)
{
    item root = item_root(doc->root), reference;
    json_t *textures;
    uint32_t number;
    *out = (material_map){0};
    TRY(item_object(owner, key, &reference, err));
    if (!reference.json) return STATUS_OK;
    TRY(item_array(&root, "textures", &textures, err));
    TRY(item_require(&reference, "index", err));
    TRY(item_as_index(&reference, "texture", item_get(&reference, "index"), json_array_size(textures),
                      &number, err));

    item texture = item_at(textures, "texture", number);
    TRY(map_read_image(doc, &texture, &out->image, err));
    TRY(read_sampler(&root, &texture, &out->sampler, err));
    return read_transform(&reference, out, err);
}
