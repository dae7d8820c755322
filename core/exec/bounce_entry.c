#include "core/exec/bounce_entry.h"

#include "core/exec/atlas_entry.h"
#include "core/exec/scene_keys.h"

#include <string.h>

static span texels_of(const page *p)
{
    return (span){(const uint8_t *)p->texels, (size_t)p->width * (size_t)p->height * sizeof(vec3)};
}

static cache_key page_key(cache_key key, size_t number)
{
    KEY_ADD(&key, number);
    return key;
}

bool bounce_key(const scene_patches *r, const page *pages, const settings *chosen, span sky_image,
                cache_key *out)
{
    const scene *s = r->geometry->scene;
    *out = key_begin("bounce");
    key_add(out, sky_image.data, sky_image.size);
    for (size_t i = 0; i < r->atlas->pages.count; i++)
        key_add(out, pages[i].texels, texels_of(&pages[i]).size);
    for (size_t i = 0; i < s->lights.count; i++) {
        cache_key light = light_key(&s->lights.items[i]);
        KEY_ADD(out, light);
    }
    json_t *all = settings_to_json(chosen);
    char *text = all ? json_dumps(all, JSON_COMPACT) : NULL;
    bool ok = text && key_add_objects(out, s, true) && key_add_atlas(out, s, r->atlas);
    if (ok) key_add(out, text, strlen(text));
    free(text);
    json_decref(all);
    return ok;
}

bool bounce_recall(cache *c, cache_key key, page *pages, size_t count)
{
    bytes *found = allocate(bytes, count);
    if (!found) return false;
    bool whole = true;
    for (size_t i = 0; whole && i < count; i++)
        whole = c->get(c, page_key(key, i), &found[i]) && found[i].count == texels_of(&pages[i]).size;
    for (size_t i = 0; i < count; i++) {
        if (whole) memcpy(pages[i].texels, found[i].items, found[i].count);
        array_free(&found[i]);
    }
    free(found);
    return whole;
}

void bounce_keep(cache *c, cache_key key, const page *pages, size_t count)
{
    for (size_t i = 0; i < count; i++) c->put(c, page_key(key, i), texels_of(&pages[i]));
}
