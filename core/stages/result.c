/* A bake's last stages: the files of the result folder. */
#include "core/base/json_text.h"
#include "core/exec/page_entry.h"
#include "core/io/gltf/lit.h"
#include "core/io/image/png.h"
#include "core/probes/probe_file.h"
#include "core/stages/stages.h"

#include <stdio.h>
#include <string.h>

static status deliver(bake *k, const char *name, const bytes *content, error *err)
{
    TRY(pool_heed_stop(k->request->threads, err));
    return k->sink->file(k->sink->context, name, span_of(content), err);
}

/* Takes over the object, which is NULL if memory ran out. */
static status deliver_json(bake *k, const char *name, json_t *object, error *err)
{
    bytes text = {0};
    bool written = object && json_text_append(&text, object);
    json_decref(object);
    status st = written ? deliver(k, name, &text, err) : FAIL_MEMORY(err);
    array_free(&text);
    return st;
}

/* Pages -------------------------------------------------------------------------------------------------- */

/* What a layer's texels are, as bits. */
enum { HOLDS_LUX = 1, HOLDS_VECTORS = 2, HOLDS_MASKS = 4, HOLDS_SHARES = 8 };

typedef struct {
    const char *name, *ending;
    page_format format;
    unsigned holds;     /* these layers */
    unsigned listed_by; /* the bit of `formats` that makes it a file of the result; or 0 */
    bool is_embedded;   /* in lit.glb */
    bool has_mips;
} image_format;

static const image_format image_formats[] = {
    {"exr", "exr", PAGE_EXR, HOLDS_LUX | HOLDS_VECTORS | HOLDS_MASKS | HOLDS_SHARES, .listed_by = FORMAT_EXR},
    {"png", "png", PAGE_PNG, HOLDS_LUX, .listed_by = FORMAT_PNG},
    {"rgbm", "rgbm.png", PAGE_RGBM, HOLDS_LUX, .listed_by = FORMAT_RGBM, .is_embedded = true},
    {"ktx2", "ktx2", PAGE_KTX2, HOLDS_LUX | HOLDS_SHARES, .listed_by = FORMAT_KTX2, .has_mips = true},
    {"dds", "dds", PAGE_DDS, HOLDS_LUX | HOLDS_SHARES, .listed_by = FORMAT_DDS, .has_mips = true},
    {"dds", "dds", PAGE_SIGNED_DDS, HOLDS_VECTORS, .listed_by = FORMAT_DDS, .has_mips = true},
    {"vector", NULL, PAGE_VECTOR, .holds = HOLDS_VECTORS, .is_embedded = true},
    {"linear", NULL, PAGE_LINEAR, .holds = HOLDS_MASKS | HOLDS_SHARES, .is_embedded = true},
};

typedef struct {
    const char *layer, *stem; /* in the manifest, and in the file's name */
    const page *page, *alpha;
    unsigned holds;
    int group; /* or -1 */
} image_source;

typedef struct {
    size_t page;
    image_source from;
    const image_format *format;
    bool is_listed, is_embedded;
} planned_image;

/* Images that are made together. */
typedef struct {
    ARRAY(page_file) files;
    ARRAY(planned_image) uses; /* one for each */
    size_t first_page, end_page;
} image_batch;

/* What lit.glb is made from, which is kept only if that is wanted. */
typedef struct {
    lit_images images;
    bytes scene, probes;
} kept_files;

static bool wants_glb(const bake *k) { return k->request->settings.formats & FORMAT_GLB; }

static bool list_image(bake *k, size_t number, image_source from, image_batch *out)
{
    const settings *chosen = &k->request->settings;
    for (const image_format *f = image_formats; f < image_formats + COUNT_OF(image_formats); f++) {
        planned_image use = {number, from, f, (f->listed_by & chosen->formats) != 0,
                             f->is_embedded && wants_glb(k)};
        if (!from.page->texels || !(f->holds & from.holds) || !(use.is_listed || use.is_embedded)) continue;
        page_file file = {from.page, from.alpha, f->format,
                          .mip_levels = f->has_mips ? chosen->mip_levels : 0};
        if (!array_push(&out->uses, use) || !array_push(&out->files, file)) return false;
    }
    return true;
}

static bool list_images(bake *k, size_t number, image_batch *out)
{
    const layer_pages *p = &k->layer_pages[number];
    const image_source own[] = {
        {"irradiance", "lightmap", &k->pages[number], NULL, HOLDS_LUX, -1},
        {"direction", "direction", &p->direction, NULL, HOLDS_VECTORS, -1},
        {"shadowmask", "shadowmask", &p->shadowmask[0], &p->shadowmask[1], HOLDS_MASKS, -1},
        {"ao", "ao", &p->ao, NULL, HOLDS_SHARES, -1}};
    k->page_files[number].width = k->pages[number].width,
    k->page_files[number].height = k->pages[number].height;
    bool ok = true;
    for (size_t i = 0; ok && i < COUNT_OF(own); i++) ok = list_image(k, number, own[i], out);
    for (int g = 0; ok && g < MAX_LIGHT_GROUPS; g++) {
        image_source lux = {"group", "lightmap", &p->groups[g], NULL, HOLDS_LUX, g},
                     direction = {
                         "group_direction", "direction", &p->group_directions[g], NULL, HOLDS_VECTORS, g};
        ok = list_image(k, number, lux, out) && list_image(k, number, direction, out);
    }
    return ok;
}

static status use_image(bake *k, const planned_image *use, page_file *file, kept_files *kept, error *err)
{
    const image_source *from = &use->from;
    const char *group = from->group < 0 ? NULL : k->baker->loaded.scene.groups.names[from->group].text;
    if (use->is_listed) {
        manifest_image image = {from->layer, group, use->format->name, "", file->intensity, file->sha256};
        if (group)
            snprintf(image.file, sizeof image.file, "%s-%zu-group-%d.%s", from->stem, use->page, from->group,
                     use->format->ending);
        else
            snprintf(image.file, sizeof image.file, "%s-%zu.%s", from->stem, use->page, use->format->ending);
        if (!array_push(&k->page_files[use->page].images, image)) return FAIL_MEMORY(err);
        TRY(deliver(k, image.file, &file->content, err));
    }
    if (!use->is_embedded) return STATUS_OK;
    if (!array_push(&kept->images, (lit_image){use->page, from->layer, group, use->format->name,
                                               file->intensity, file->content}))
        return FAIL_MEMORY(err);
    file->content = (bytes){0};
    return STATUS_OK;
}

/* Frees its pages, but for those that the stream needs. */
static status write_batch(bake *k, const image_batch *b, kept_files *kept, error *err)
{
    status st = page_files_make(b->files.items, b->files.count, k->request->cache, k->request->threads,
                                &k->progress, err);
    for (size_t i = 0; i < b->files.count; i++) {
        if (st == STATUS_OK) st = use_image(k, &b->uses.items[i], &b->files.items[i], kept, err);
        array_free(&b->files.items[i].content);
    }
    for (size_t number = b->first_page; number < b->end_page; number++) {
        if (!bake_streams(k)) page_free(&k->pages[number]);
        layer_pages_free(&k->layer_pages[number]);
    }
    return st;
}

/* A batch has an image for each thread, if there are that many. */
static status write_pages(bake *k, kept_files *kept, error *err)
{
    size_t count = k->baker->whole_atlas.pages.count, rows = 0;
    for (size_t i = 0; i < count; i++) rows += (size_t)k->pages[i].height;
    const layer_plan *l = &k->layers;
    size_t images = light_image_count(l) + (l->mask_count > 0) + l->has_ao;
    progress_expect_part(&k->progress, rows * images, 0.9);

    status st = STATUS_OK;
    image_batch b = {0};
    for (; st == STATUS_OK && b.end_page < count;
         b.first_page = b.end_page, b.files.count = b.uses.count = 0) {
        while (st == STATUS_OK && b.end_page < count && b.files.count < (size_t)k->request->threads->threads)
            st = list_images(k, b.end_page++, &b) ? STATUS_OK : FAIL_MEMORY(err);
        if (st == STATUS_OK) st = write_batch(k, &b, kept, err);
    }
    array_free(&b.files);
    array_free(&b.uses);
    return st;
}

static status warn_of_banding(bake *k, error *err)
{
    for (size_t i = 0; i < k->baker->whole_atlas.pages.count; i++) {
        double dark, white;
        if (!png_is_banded(&k->pages[i], &dark, &white)) continue;
        TRY(warnings_raise(
            &k->warnings, WARNING_PNG_RANGE, WARNING_NO_NODE, NULL, err,
            "The PNG of page %zu cannot hold its light, which goes from under %.2g to %.5g lux, "
            "so its shade will show bands. Name rgbm in formats instead of png.",
            i, dark, white));
    }
    return STATUS_OK;
}

/* The other files ---------------------------------------------------------------------------------------- */

static status write_scene(bake *k, bytes *glb, error *err)
{
    TRY(gltf_write(k->baker->loaded.doc, &k->baker->whole, &k->baker->whole_atlas, &k->vertex_light, glb,
                   &k->surfaces, err));
    return deliver(k, "scene.glb", glb, err);
}

static status write_probes(bake *k, bytes *file, manifest_probes *listed, error *err)
{
    if (!k->probes.light) return STATUS_OK;
    if (!probes_encode(&k->probes, k->request->settings.scale, file)) return FAIL_MEMORY(err);
    *listed =
        (manifest_probes){PROBE_FILE, digest_of(span_of(file)), k->probes.probes.count, k->probes.grid.side};
    return deliver(k, PROBE_FILE, file, err);
}

static status write_lit(bake *k, const kept_files *kept, json_t *manifest, error *err)
{
    bytes glb;
    lit_contents from = {span_of(&kept->scene), &k->baker->whole, &k->baker->whole_atlas,
                         &k->surfaces,          manifest,         &kept->images,
                         span_of(&kept->probes)};
    TRY(lit_write(&from, k->request->threads, &glb, err));
    status st = manifest_list_glb(manifest, LIT_FILE, digest_of(span_of(&glb)))
                    ? deliver(k, LIT_FILE, &glb, err)
                    : FAIL_MEMORY(err);
    array_free(&glb);
    return st;
}

status bake_resolve_settings(const bake *k, settings *out, error *err)
{
    const baker *b = k->baker;
    *out = k->request->settings;
    out->texel_size = b->whole_atlas.texel_size, out->texel_doublings = b->whole_atlas.doublings;
    memcpy(out->sky_group, b->loaded.scene.groups.names[k->layers.sky_group].text, GROUP_NAME_SIZE);
    return settings_name_files_by_hash(out, &k->request->files, err);
}

static status write_manifest(bake *k, const manifest_probes *probes, const kept_files *kept, error *err)
{
    settings resolved;
    TRY(bake_resolve_settings(k, &resolved, err));
    manifest_contents m = {.settings = &resolved,
                           .pages = k->page_files,
                           .page_count = k->baker->whole_atlas.pages.count,
                           .lights = &k->lights,
                           .mask_channels = k->layers.mask_channels,
                           .groups = &k->baker->loaded.scene.groups,
                           .objects = &k->baker->whole,
                           .nodes = gltf_nodes(k->baker->loaded.doc),
                           .probes = probes,
                           .surfaces = &k->surfaces,
                           .warnings = k->warnings.told};
    json_t *manifest = manifest_to_json(&m);
    status st = manifest && wants_glb(k) ? write_lit(k, kept, manifest, err) : STATUS_OK;
    if (st == STATUS_OK) return deliver_json(k, "manifest.json", manifest, err);
    json_decref(manifest);
    return st;
}

static status write_files(bake *k, kept_files *kept, error *err)
{
    TRY(write_pages(k, kept, err));
    progress_expect_part(&k->progress, 1, 1);
    TRY(write_scene(k, &kept->scene, err));
    if (!wants_glb(k)) array_free(&kept->scene);
    manifest_probes probes = {0};
    TRY(write_probes(k, &kept->probes, &probes, err));
    TRY(write_manifest(k, &probes, kept, err));
    progress_advance(&k->progress, 1, 0);
    return STATUS_OK;
}

status bake_write_result(bake *k, error *err)
{
    if (k->request->settings.formats & FORMAT_PNG) TRY(warn_of_banding(k, err));
    TRY(warnings_sum_up(&k->warnings, err));
    if (k->request->settings.strict) TRY(warnings_refuse(&k->warnings, err));
    if (!(k->page_files = allocate(manifest_page, k->baker->whole_atlas.pages.count)))
        return FAIL_MEMORY(err);

    kept_files kept = {0};
    status st = write_files(k, &kept, err);
    for (size_t i = 0; i < kept.images.count; i++) array_free(&kept.images.items[i].png);
    array_free(&kept.images);
    array_free(&kept.scene);
    array_free(&kept.probes);
    return st;
}

status bake_write_report(bake *k, error *err)
{
    return deliver_json(k, "report.json", report_to_json(&k->baker->report), err);
}
