#include "core/film/film.h"

const channel bake_channels[CHANNEL_COUNT] = {
    [CHANNEL_DIRECT] = {"direct", false},     /* from lights */
    [CHANNEL_INDIRECT] = {"indirect", false}, /* from the sky, from emissive surfaces and from bounces */
};

bool film_add_pages(film *f, const atlas *a)
{
    if (!array_reserve(&f->pages, a->pages.count)) return false;
    for (size_t i = 0; i < a->pages.count; i++)
        f->pages.items[f->pages.count++] =
            (film_page){.width = a->pages.items[i].width, .height = a->pages.items[i].height};
    return true;
}

void film_keep_pages(film *f, size_t count)
{
    for (; f->pages.count > count; f->pages.count--)
        for (int c = 0; c < f->channel_count; c++) free(f->pages.items[f->pages.count - 1].channels[c]);
}

void film_free(film *f)
{
    film_keep_pages(f, 0);
    array_free(&f->pages);
}

bool film_copy_texels(film *f, const texel_copy *copies, size_t count)
{
    vec3 *values = allocate(vec3, count);
    if (!values) return false;
    for (int c = 0; c < f->channel_count; c++) {
        for (size_t i = 0; i < count; i++) {
            const vec3 *texels = f->pages.items[copies[i].page].channels[c];
            if (texels) values[i] = narrow(scale(widen(texels[copies[i].source]), copies[i].gain));
        }
        for (size_t i = 0; i < count; i++) {
            vec3 *texels = f->pages.items[copies[i].page].channels[c];
            if (texels) texels[copies[i].target] = values[i];
        }
    }
    free(values);
    return true;
}

void film_take_irradiance(film *f, size_t number, page *out)
{
    film_page *p = &f->pages.items[number];
    size_t count = film_page_texels(p);
    *out = (page){p->width, p->height, p->channels[0]};
    p->channels[0] = NULL;
    for (int c = 1; c < f->channel_count; c++) {
        if (!p->channels[c] || f->channels[c].is_signed) continue;
        for (size_t i = 0; i < count; i++) out->texels[i] = addf(out->texels[i], p->channels[c][i]);
        free(p->channels[c]);
        p->channels[c] = NULL;
    }
    /* A repair may take a texel to 0, and rounding then past it. */
    for (size_t i = 0; i < count; i++) out->texels[i] = mostf(out->texels[i], (vec3){0, 0, 0});
}
