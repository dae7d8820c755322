#include "core/io/manifest.h"

static json_t *describe_image(const manifest_image *image)
{
    return json_pack("{ss ss ss sf ss}", "layer", "irradiance", "format", image->format, "file", image->file,
                     "intensity", image->intensity, "sha256", image->sha256.hex);
}

static json_t *describe_page(const manifest_contents *m, size_t index)
{
    const manifest_page *p = &m->pages[index];
    json_t *images = p->png.format ? json_pack("[oo]", describe_image(&p->exr), describe_image(&p->png))
                                   : json_pack("[o]", describe_image(&p->exr));
    return json_pack("{ss si si sf so}", "file", p->exr.file, "width", p->width, "height", p->height,
                     "intensity", p->exr.intensity, "images", images);
}

static json_t *describe_light(const manifest_contents *m, size_t index)
{
    return json_pack("{sI}", "node", (json_int_t)m->scene->lights.items[index].node);
}

static json_t *describe_surface(const manifest_contents *m, size_t index)
{
    const gltf_surface *s = &m->surfaces->items[index];
    json_t *instance = s->copy ? json_integer(s->copy - 1) : NULL;
    if (s->copy && !instance) return NULL;
    return json_pack("{sI so* sI sI sI s[ff] s[ff]}", "node", (json_int_t)s->node, "instance", instance,
                     "primitive", (json_int_t)s->primitive, "page", (json_int_t)s->page, "texcoord",
                     (json_int_t)s->texcoord, "scale", s->scale.x, s->scale.y, "offset", s->offset.x,
                     s->offset.y);
}

static json_t *list(const manifest_contents *m, size_t count,
                    json_t *(*describe)(const manifest_contents *, size_t))
{
    json_t *items = json_array();
    for (size_t i = 0; i < count; i++) {
        if (json_array_append_new(items, describe(m, i)) != 0) {
            json_decref(items);
            return NULL;
        }
    }
    return items;
}

json_t *manifest_to_json(const manifest_contents *m)
{
    json_t *pages = list(m, m->page_count, describe_page);

    json_t *lights = list(m, m->scene->lights.count, describe_light);
    json_t *surfaces = list(m, m->surfaces->count, describe_surface);
    return json_pack("{si so so so so sO}", "format", MANIFEST_FORMAT, "settings",
                     settings_to_json(m->settings), "pages", pages, "lights", lights, "surfaces", surfaces,
                     "warnings", m->warnings);
}
