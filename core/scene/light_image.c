#include "core/scene/light_image.h"

#include "core/base/bytes.h"
#include "core/io/image/srgb.h"

static uint64_t hash_of(const page *p)
{
    digest d =
        digest_of((span){(const uint8_t *)p->texels, (size_t)p->width * (size_t)p->height * sizeof(vec3)});
    d.hex[2 * sizeof(uint64_t)] = '\0';
    return strtoull(d.hex, NULL, 16) + (uint64_t)p->width;
}

static vec3 texel_at(const page *p, int x, int y)
{
    return p->texels[(size_t)y * (size_t)p->width + (size_t)x];
}

/* How much of a finer texel lies in a coarser one. */
static double overlap(int finer, int coarser, double ratio)
{
    return maxd(mind(finer + 1, (coarser + 1) * ratio) - maxd(finer, coarser * ratio), 0) / ratio;
}

static bool halve(const page *from, page *to)
{
    int width = (from->width + 1) / 2, height = (from->height + 1) / 2;
    *to = (page){width, height, allocate(vec3, (size_t)width * (size_t)height)};
    dvec2 ratio = {(double)from->width / width, (double)from->height / height};
    for (int y = 0; to->texels && y < height; y++)
        for (int x = 0; x < width; x++) {
            dvec3 sum = {0, 0, 0};
            for (int v = maxi(2 * y - 1, 0); v < mini(2 * y + 2, from->height); v++)
                for (int u = maxi(2 * x - 1, 0); u < mini(2 * x + 2, from->width); u++)
                    sum = add(sum, scale(widen(texel_at(from, u, v)),
                                         overlap(u, x, ratio.x) * overlap(v, y, ratio.y)));
            to->texels[(size_t)y * (size_t)width + (size_t)x] = narrow(sum);
        }
    return to->texels != NULL;
}

static int reduced_side(int side)
{
    int factor = (side + COOKIE_MAX_SIDE - 1) / COOKIE_MAX_SIDE;
    return (side + factor - 1) / factor;
}

static vec3 mean_light(const bitmap *image, int x, int y, dvec2 ratio)
{
    dvec3 sum = {0, 0, 0};
    for (int v = (int)(y * ratio.y); v < mind((y + 1) * ratio.y, image->height); v++)
        for (int u = (int)(x * ratio.x); u < mind((x + 1) * ratio.x, image->width); u++) {
            rgba8 p = image->pixels[v * image->width + u];
            dvec3 color = {srgb_to_linear[p.red], srgb_to_linear[p.green], srgb_to_linear[p.blue]};
            sum = add(sum, scale(color, p.alpha / 255.0 * overlap(u, x, ratio.x) * overlap(v, y, ratio.y)));
        }
    return narrow(sum);
}

bool cookie_from_bitmap(const bitmap *image, page *out)
{
    int width = reduced_side(image->width), height = reduced_side(image->height);
    *out = (page){width, height, allocate(vec3, width * height)};
    dvec2 ratio = {(double)image->width / width, (double)image->height / height};
    for (int y = 0; out->texels && y < height; y++)
        for (int x = 0; x < width; x++) out->texels[y * width + x] = mean_light(image, x, y, ratio);
    return out->texels != NULL;
}

static void reverse(vec3 *texels, int count)
{
    for (int low = 0, high = count - 1; low < high; low++, high--) {
        vec3 kept = texels[low];
        texels[low] = texels[high], texels[high] = kept;
    }
}

void light_image_mirror(page *linear, int fold)
{
    for (int y = 0; y < linear->height; y++) {
        vec3 *row = linear->texels + (size_t)y * (size_t)linear->width;
        reverse(row, fold), reverse(row + fold, linear->width - fold);
    }
}

light_image *light_image_create(page *linear)
{
    light_image *image = allocate(light_image, 1);
    if (!image) {
        page_free(linear);
        return NULL;
    }
    *image = (light_image){1, {*linear}, hash_of(linear)};
    *linear = (page){0};
    for (page *last = image->levels;
         image->level_count < LIGHT_IMAGE_LEVELS && maxi(last->width, last->height) > 1;
         last++, image->level_count++)
        if (!halve(last, last + 1)) {
            light_image_free(image);
            return NULL;
        }
    return image;
}

void light_image_free(light_image *image)
{
    for (int i = 0; image && i < image->level_count; i++) page_free(&image->levels[i]);
    free(image);
}

/* Two neighbouring rows or columns, and the second's weight. */
typedef struct {
    int first, second;
    float along;
} image_taps;

static image_taps taps_at(float at, int count, bool is_tiled)
{
    float place = minf(maxf(is_tiled ? at - floorf(at) : at, 0), 1) * (float)count + 0.5f;
    int second = (int)place;
    return is_tiled ? (image_taps){(second + count - 1) % count, second % count, place - (float)second}
                    : (image_taps){maxi(second - 1, 0), mini(second, count - 1), place - (float)second};
}

static vec3 blend(vec3 a, vec3 b, float along) { return addf(a, scalef(subf(b, a), along)); }

static vec3 sample_level(const page *p, vec2 at, image_tiling tiling)
{
    image_taps x = taps_at(at.x, p->width, tiling != TILED_NOT),
               y = taps_at(at.y, p->height, tiling == TILED_BOTH_WAYS);
    return blend(blend(texel_at(p, x.first, y.first), texel_at(p, x.second, y.first), x.along),
                 blend(texel_at(p, x.first, y.second), texel_at(p, x.second, y.second), x.along), y.along);
}

/* Bilinear filtering spreads a texel over two, so the level is one finer than the square. */
vec3 light_image_sample(const light_image *image, vec2 at, float side, image_tiling tiling)
{
    float texels = side * (float)maxi(image->levels[0].width, image->levels[0].height) / 2;
    int level = 0;
    for (; texels >= 2 && level + 1 < image->level_count; level++) texels /= 2;
    vec3 finer = sample_level(&image->levels[level], at, tiling);
    if (!(texels > 1) || level + 1 == image->level_count) return finer;
    return blend(finer, sample_level(&image->levels[level + 1], at, tiling), texels - 1);
}
