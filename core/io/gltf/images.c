/* Decodes the images that a bake needs. All are measured before any is decoded, so that a small file which
 * asks for too many pixels is refused at once. */
#include "core/io/gltf/document.h"
#include "core/io/image/decode.h"
#include "core/scene/material.h"

#include <string.h>

/* Bounced and emitted light spread far more than a pixel of an image this size. */
#define COLOR_SIDE 512

#define MAX_DECODED_PIXELS 0x1p33 /* bounds the time: 512 images of 4096 by 4096 */
#define MAX_KEPT_PIXELS 0x1p30    /* bounds the memory, at 4 bytes each */

typedef enum { NEED_NONE, NEED_COLOR, NEED_EVERY_PIXEL } image_need;

typedef struct {
    image_need need;
    span file;
    char *fault; /* owned: why it cannot be read; or NULL */
} image_job;

typedef struct {
    const gltf *doc;
    scene *scene;
    image_job *jobs; /* one for each image */
} decoder;

static item image_at(const gltf *doc, size_t index)
{
    return item_at(json_object_get(doc->root, "images"), "image", index);
}

static void want(decoder *d, const material_map *map, image_need need)
{
    if (map->image && d->jobs[map->image - 1].need < need) d->jobs[map->image - 1].need = need;
}

static void find_needs(decoder *d, bool albedo)
{
    const scene *s = d->scene;
    for (const scene_mesh *mesh = s->meshes.items; mesh < s->meshes.items + s->meshes.count; mesh++)
        for (uint32_t i = 0; i < mesh->primitive_count; i++) {
            const scene_material *m = material_of(s, &mesh->primitives[i]);
            if (albedo) want(d, &m->maps[MAP_COLOR], NEED_COLOR);
            if (material_is_emissive(m)) want(d, &m->maps[MAP_EMISSION], NEED_COLOR);
            if (m->transmission > 0) want(d, &m->maps[MAP_TRANSMISSION], NEED_EVERY_PIXEL);
            want(d, &m->maps[MAP_METAL], NEED_EVERY_PIXEL);
            if (m->transmission > 0 || m->alpha_mode != ALPHA_OPAQUE)
                want(d, &m->maps[MAP_COLOR], NEED_EVERY_PIXEL);
        }
}

/* An image that cannot be read is left out, and any other failure ends the bake. */
static status note_result(decoder *d, size_t index, status st, const error *fault, error *err)
{
    if (st == STATUS_OK) return STATUS_OK;
    item image = image_at(d->doc, index);
    item_blame(&image, err, "%s", fault->message);
    if (st != STATUS_BAD_SCENE) return st;
    d->jobs[index].need = NEED_NONE;
    return (d->jobs[index].fault = strdup(err->message)) ? STATUS_OK : FAIL_MEMORY(err);
}

static status measure(decoder *d, size_t index, bitmap *size, error *err)
{
    item image = image_at(d->doc, index);
    uint32_t number;
    error fault;
    *size = (bitmap){0};
    TRY(item_index(&image, "bufferView", d->doc->views.count, &number, err));
    if (number == GLTF_NONE)
        return note_result(d, index, FAIL(&fault, STATUS_BAD_SCENE, "it is not in the file or beside it"),
                           &fault, err);
    d->jobs[index].file = gltf_view_content(d->doc, number);
    status st = bitmap_measure(d->jobs[index].file, size, &fault);
    if (st == STATUS_OK)
        st = limit_check(&d->doc->limits, LIMIT_IMAGE_PIXELS, "it", (int64_t)size->width * size->height,
                         &fault);
    return note_result(d, index, st, &fault, err);
}

static status measure_all(decoder *d, error *err)
{
    double decoded = 0, kept = 0;
    for (size_t i = 0; i < d->scene->images.count; i++) {
        if (d->jobs[i].need == NEED_NONE) continue;
        bitmap size;
        TRY(measure(d, i, &size, err));
        int side = d->jobs[i].need == NEED_COLOR ? COLOR_SIDE : BITMAP_MAX_SIDE;
        decoded += (double)size.width * size.height;
        kept += (double)mini(size.width, side) * mini(size.height, side);
    }
    if (decoded <= MAX_DECODED_PIXELS && kept <= MAX_KEPT_PIXELS) return STATUS_OK;
    return FAIL(err, STATUS_LIMIT,
                "the scene's textures have too many pixels: %.0f where %.0f are allowed, of which %.0f would "
                "be kept where %.0f are; make them smaller",
                decoded, (double)MAX_DECODED_PIXELS, kept, (double)MAX_KEPT_PIXELS);
}

static status decode(void *context, size_t index, int worker, error *err)
{
    (void)worker;
    decoder *d = context;
    const image_job *job = &d->jobs[index];
    bitmap *out = &d->scene->images.items[index].bitmap;
    error fault;
    if (job->need == NEED_NONE) return STATUS_OK;
    TRY(note_result(d, index, bitmap_decode(job->file, out, &fault), &fault, err));
    return job->need != NEED_COLOR || texture_shrink(out, COLOR_SIDE) ? STATUS_OK : FAIL_MEMORY(err);
}

static status run(decoder *d, bool albedo, pool *threads, gltf_faults *faults, error *err)
{
    scene *s = d->scene;
    find_needs(d, albedo);
    TRY(measure_all(d, err));
    TRY(pool_for(threads, s->images.count, decode, d, err));
    for (size_t i = 0; i < s->images.count; i++) {
        if (!d->jobs[i].fault) continue;
        if (!array_push(faults, (gltf_fault){.place = scene_place_of_image(s, (uint32_t)i)}))
            return FAIL_MEMORY(err);
        error_format(&faults->items[faults->count - 1].what, "%s, so its materials are baked without it",
                     d->jobs[i].fault);
    }
    return materials_prepare(s, err);
}

span gltf_image_file(const gltf *doc, size_t index)
{
    item image = image_at(doc, index);
    uint32_t number;
    bool is_there = item_index(&image, "bufferView", doc->views.count, &number, &(error){0}) == STATUS_OK &&
                    number != GLTF_NONE;
    return is_there ? gltf_view_content(doc, number) : (span){0};
}

const char *gltf_image_name(const gltf *doc, size_t index)
{
    const char *name = image_at(doc, index).name;
    return name ? name : "";
}

status gltf_read_images(const gltf *doc, scene *s, bool albedo, pool *threads, gltf_faults *faults,
                        error *err)
{
    decoder d = {doc, s, allocate(image_job, s->images.count)};
    if (!d.jobs) return FAIL_MEMORY(err);
    status st = run(&d, albedo, threads, faults, err);
    for (size_t i = 0; i < s->images.count; i++) free(d.jobs[i].fault);
    free(d.jobs);
    return st;
}
