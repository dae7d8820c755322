#include "core/scene/texture.h"

#include "core/base/array.h"
#include "core/io/image/srgb.h"

/* The two pixels that a coordinate falls between along one axis, and the second's weight. */
typedef struct {
    int index[2];
    double weight;
} taps;

/* `index` is from -1 to 2 * size. */
static int wrapped(int index, int size, wrap_mode mode)
{
    if (index >= 0 && index < size) return index;
    if (mode == WRAP_REPEAT) return (index + size) % size;
    if (mode == WRAP_CLAMP) return index < 0 ? 0 : size - 1;
    return index < 0 ? 0 : maxi(2 * size - 1 - index, 0);
}

static taps taps_at(double coordinate, int size, wrap_mode mode, bool nearest)
{
    double reduced = mode == WRAP_CLAMP ? coordinate : coordinate - 2 * floor(coordinate / 2);
    double x = clampd(reduced, 0, 2) * size + (nearest ? 0 : -0.5);
    int first = (int)(x + 1) - 1;
    return (taps){{wrapped(first, size, mode), wrapped(first + !nearest, size, mode)},
                  nearest ? 0 : x - first};
}

static double bilinear(const taps *x, const taps *y, double a, double b, double c, double d)
{
    double top = a + (b - a) * x->weight, bottom = c + (d - c) * x->weight;
    return top + (bottom - top) * y->weight;
}

texture_value texture_at(const bitmap *image, const texture_sampler *how, dvec2 uv)
{
    taps x = taps_at(uv.x, image->width, how->wrap[0], how->nearest),
         y = taps_at(uv.y, image->height, how->wrap[1], how->nearest);
    const rgba8 *top = image->pixels + (size_t)y.index[0] * (size_t)image->width,
                *bottom = image->pixels + (size_t)y.index[1] * (size_t)image->width;
    rgba8 a = top[x.index[0]], b = top[x.index[1]], c = bottom[x.index[0]], d = bottom[x.index[1]];
    const float *linear = srgb_to_linear;
    return (texture_value){
        {bilinear(&x, &y, linear[a.red], linear[b.red], linear[c.red], linear[d.red]),
         bilinear(&x, &y, linear[a.green], linear[b.green], linear[c.green], linear[d.green]),
         bilinear(&x, &y, linear[a.blue], linear[b.blue], linear[c.blue], linear[d.blue])},
        bilinear(&x, &y, a.red, b.red, c.red, d.red) / 255,
        bilinear(&x, &y, a.blue, b.blue, c.blue, d.blue) / 255,
        bilinear(&x, &y, a.alpha, b.alpha, c.alpha, d.alpha) / 255};
}

static int pixel_at(double coordinate, int size, wrap_mode mode)
{
    const double limit = 0x1p30; /* even, so that it moves no pattern */
    if (mode == WRAP_CLAMP) return (int)clampd(coordinate * size, 0, size - 1);
    double shifted = clampd(coordinate, -limit, limit) + limit;
    int64_t turns = (int64_t)shifted;
    int index = mini((int)((shifted - (double)turns) * size), size - 1);
    return mode == WRAP_MIRROR && turns % 2 ? size - 1 - index : index;
}

vec3 texture_pixel_color(const bitmap *image, const texture_sampler *how, dvec2 uv)
{
    rgba8 p = image->pixels[(size_t)pixel_at(uv.y, image->height, how->wrap[1]) * (size_t)image->width +
                            (size_t)pixel_at(uv.x, image->width, how->wrap[0])];
    return (vec3){srgb_to_linear[p.red], srgb_to_linear[p.green], srgb_to_linear[p.blue]};
}

/* The pixels of a large image that make up one of a small one. */
typedef struct {
    int left, right, top, bottom, count;
} block;

static block block_of(int x, int y, int width, int height, int large_width, int large_height)
{
    block b = {x * large_width / width, (x + 1) * large_width / width, y * large_height / height,
               (y + 1) * large_height / height, 0};
    b.count = (b.right - b.left) * (b.bottom - b.top);
    return b;
}

static rgba8 mean_pixel(const bitmap *image, block b)
{
    dvec3 color = {0, 0, 0};
    double alpha = 0;
    for (int y = b.top; y < b.bottom; y++)
        for (int x = b.left; x < b.right; x++) {
            rgba8 p = image->pixels[y * image->width + x];
            color =
                add(color, (dvec3){srgb_to_linear[p.red], srgb_to_linear[p.green], srgb_to_linear[p.blue]});
            alpha += p.alpha;
        }
    vec3 mean = narrow(scale(color, 1.0 / b.count));
    return (rgba8){srgb_from_linear(mean.x), srgb_from_linear(mean.y), srgb_from_linear(mean.z),
                   (uint8_t)rint(alpha / b.count)};
}

bool texture_shrink(bitmap *image, int side)
{
    if (image->width <= side && image->height <= side) return true;
    int width = mini(image->width, side), height = mini(image->height, side);
    rgba8 *pixels = allocate(rgba8, width * height);
    if (!pixels) return false;
    for (int y = 0; y < height; y++)
        for (int x = 0; x < width; x++)
            pixels[y * width + x] =
                mean_pixel(image, block_of(x, y, width, height, image->width, image->height));
    bitmap_free(image);
    *image = (bitmap){width, height, pixels};
    return true;
}

static uint8_t mean_value(const struct pyramid_level *level, block b)
{
    double sum = 0;
    for (int y = b.top; y < b.bottom; y++)
        for (int x = b.left; x < b.right; x++) sum += level->values[y * level->width + x];
    return (uint8_t)rint(sum / b.count); /* halves go to even, so the levels do not drift upward */
}

static bool add_levels(alpha_pyramid *p, const struct pyramid_level *above)
{
    do {
        int width = maxi(above->width / 2, 1), height = maxi(above->height / 2, 1);
        struct pyramid_level *level = &p->levels[p->count++];
        *level = (struct pyramid_level){width, height, allocate(uint8_t, width * height)};
        if (!level->values) return false;
        for (int y = 0; y < height; y++)
            for (int x = 0; x < width; x++)
                level->values[y * width + x] =
                    mean_value(above, block_of(x, y, width, height, above->width, above->height));
        above = level;
    } while (above->width > 1 || above->height > 1);
    return true;
}

bool pyramid_build(const bitmap *image, const uint8_t meaning[256], alpha_pyramid *out)
{
    *out = (alpha_pyramid){0};
    int count = image->width * image->height;
    struct pyramid_level full = {image->width, image->height, allocate(uint8_t, count)};
    if (!full.values) return false;
    for (int i = 0; i < count; i++) full.values[i] = meaning[image->pixels[i].alpha];
    bool ok = add_levels(out, &full);
    free(full.values);
    return ok;
}

void pyramid_free(alpha_pyramid *p)
{
    while (p->count > 0) free(p->levels[--p->count].values);
}

/* The level is the first whose pixels are as broad as the footprint, so that adjacent footprints miss
 * none. */
double pyramid_at(const alpha_pyramid *p, const texture_sampler *how, dvec2 uv, double breadth)
{
    int number = 0;
    while (number + 1 < p->count && (2 << number) < breadth) number++;
    const struct pyramid_level *level = &p->levels[number];
    taps x = taps_at(uv.x, level->width, how->wrap[0], false),
         y = taps_at(uv.y, level->height, how->wrap[1], false);
    const uint8_t *top = level->values + (size_t)y.index[0] * (size_t)level->width,
                  *bottom = level->values + (size_t)y.index[1] * (size_t)level->width;
    return bilinear(&x, &y, top[x.index[0]], top[x.index[1]], bottom[x.index[0]], bottom[x.index[1]]) / 255;
}
