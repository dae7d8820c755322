#include "core/tools/render/background.h"

#include "core/base/trig.h"
#include "core/io/image/panorama.h"

#include <string.h>

#define MAX_WIDTH 4096 /* pixels, and 100 MB: a larger image is box filtered down to it */

static status shrink(panorama *file, page *out, error *err)
{
    int wide = (file->width + MAX_WIDTH - 1) / MAX_WIDTH,
        tall = (2 * file->height + MAX_WIDTH - 1) / MAX_WIDTH;
    *out = (page){.width = file->width / wide, .height = file->height / tall};
    out->texels = allocate(vec3, (size_t)out->width * (size_t)out->height);
    if (!out->texels) return FAIL_MEMORY(err);
    for (int y = 0; y < out->height * tall; y++) {
        TRY(panorama_read(file, y, err));
        vec3 *row = out->texels + (size_t)(y / tall) * (size_t)out->width;
        for (int x = 0; x < out->width * wide; x++)
            row[x / wide] = addf(row[x / wide], narrow(scale(widen(file->row[x]), 1.0 / wide / tall)));
    }
    return STATUS_OK;
}

static status read_image(span content, const scene_limits *limits, page *out, error *err)
{
    panorama file;
    status st = panorama_open(content, "sky_image", limits, &file, err);
    if (st == STATUS_OK) st = shrink(&file, out, err);
    panorama_close(&file);
    return st;
}

static status check_image(const json_t *baked, const named_file *image, error *err)
{
    const char *hash = json_string_value(json_object_get(baked, "sky_image"));
    if (!hash) return FAIL(err, STATUS_USAGE, "the bake had no sky image");
    if (strcmp(hash, image->sha256.hex) == 0) return STATUS_OK;
    return FAIL(err, STATUS_USAGE, "the bake had another sky image, whose SHA-256 is %.64s", hash);
}

status background_load(const json_t *manifest, const settings *chosen, const named_files *files,
                       const scene_limits *limits, background *out, error *err)
{
    *out = (background){.uniform = {chosen->sky[0], chosen->sky[1], chosen->sky[2]},
                        .intensity = chosen->sky_intensity};
    double degrees = chosen->sky_rotation;
    json_t *baked = json_object_get(manifest, "settings");
    if (baked) {
        *out = (background){.intensity = 1}, degrees = 0;
        if (json_unpack(baked, "{s?[FFF] s?F s?F}", "sky", &out->uniform.x, &out->uniform.y, &out->uniform.z,
                        "sky_intensity", &out->intensity, "sky_rotation", &degrees) != 0)
            return FAIL(err, STATUS_BAD_SCENE, "manifest.json: the sky's settings are not numbers");
    }
    out->turns = degrees / 360 - floor(degrees / 360);
    if (!*chosen->sky_image) return STATUS_OK;
    const named_file *image;
    TRY(named_files_get(files, chosen->sky_image, &image, err));
    if (baked) TRY(check_image(baked, image, err));
    return read_image(span_of(&image->content), limits, &out->image, err);
}

void background_free(background *b) { page_free(&b->image); }

/* Laid out as in lights/sky.h. */
static dvec3 nits_along(const background *b, dvec3 ray)
{
    if (!b->image.texels) return b->uniform;
    double around = arctangent(ray.z, ray.x) / (2 * PI) + 0.5 + b->turns;
    double down = arctangent(sqrt(ray.x * ray.x + ray.z * ray.z), ray.y) / PI;
    dvec2 at = {(around - floor(around)) * b->image.width, down * b->image.height};
    dvec3 nits = page_bilinear(&b->image, at);

    /* The image's left edge goes on at its right. */
    double past = maxd(0.5 - at.x, at.x - (b->image.width - 0.5));
    if (past > 0) {
        dvec3 beyond = page_bilinear(&b->image, (dvec2){b->image.width - at.x, at.y});
        nits = add(nits, scale(sub(beyond, nits), past));
    }
    return add(b->uniform, scale(nits, b->intensity));
}

typedef struct {
    const background *sky;
    const screen *screen;
    page *picture;
} background_view;

static status add_row(void *context, size_t row, int worker, error *err)
{
    (void)worker, (void)err;
    const background_view *job = context;
    const screen *s = job->screen;
    const dvec3 *axis = s->camera.axis;
    affine rays = screen_rays(s);
    int n = s->width / job->picture->width;
    vec3 *pixels = job->picture->texels + row * (size_t)job->picture->width;
    for (int y = n * (int)row; y < n * (int)(row + 1); y++)
        for (int x = 0; x < s->width; x++) {
            if (screen_at(s, x, y)) continue;
            dvec3 along = affine_vector(&rays, (dvec3){x, y, 1});
            dvec3 ray = add(add(scale(axis[0], along.x), scale(axis[1], along.y)), axis[2]);
            pixels[x / n] = addf(pixels[x / n], narrow(scale(nits_along(job->sky, ray), 1.0 / (n * n))));
        }
    return STATUS_OK;
}

status background_add(const background *b, const screen *s, pool *threads, page *picture, error *err)
{
    if (!b->image.texels && dot(b->uniform, b->uniform) == 0) return STATUS_OK;
    return pool_for(threads, (size_t)picture->height, add_row, &(background_view){b, s, picture}, err);
}
