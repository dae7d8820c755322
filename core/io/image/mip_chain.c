#include "core/io/image/mip_chain.h"

static bool halve(const page *p, page *out)
{
    int width = maxi(p->width / 2, 1), height = maxi(p->height / 2, 1);
    *out = (page){width, height, allocate(vec3, (size_t)width * (size_t)height)};
    size_t right = p->width > 1, down = p->height > 1 ? (size_t)p->width : 0;
    for (size_t y = 0; out->texels && y < (size_t)height; y++)
        for (size_t x = 0; x < (size_t)width; x++) {
            const vec3 *at = p->texels + 2 * (y * (size_t)p->width + x);
            dvec3 sum =
                add(add(widen(at[0]), widen(at[right])), add(widen(at[down]), widen(at[down + right])));
            out->texels[y * (size_t)width + x] = narrow(scale(sum, 0.25));
        }
    return out->texels != NULL;
}

bool mip_chain_make(const page *p, int count, mip_chain *out)
{
    *out = (mip_chain){{*p}, 1};
    for (page *last = out->levels; out->count < count && maxi(last->width, last->height) > 1; last++) {
        if (!halve(last, last + 1)) return false;
        out->count++;
    }
    return true;
}

void mip_chain_free(mip_chain *c)
{
    while (c->count > 1) page_free(&c->levels[--c->count]);
}
