#include "core/film/film.h"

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
        for (int c = 0; c < CHANNEL_COUNT; c++) free(f->pages.items[f->pages.count - 1].channels[c]);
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
    for (int c = 0; c < CHANNEL_COUNT; c++) {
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

void film_drop_channel(film *f, int channel)
{
    for (film_page *p = f->pages.items; p < f->pages.items + f->pages.count; p++)
        free(p->channels[channel]), p->channels[channel] = NULL;
}

bool film_take_channel(film *f, size_t number, int channel, page *out)
{
    film_page *p = &f->pages.items[number];
    *out = (page){p->width, p->height,
                  p->channels[channel] ? p->channels[channel] : allocate(vec3, film_page_texels(p))};
    p->channels[channel] = NULL;
    return out->texels != NULL;
}
