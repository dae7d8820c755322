/* A bake's last stages: the files of the result folder. */
#include "core/base/json_text.h"
#include "core/exec/page_entry.h"
#include "core/probes/probe_file.h"
#include "core/stages/stages.h"

#include <stdio.h>

/* These two take over what they are given. */
static status deliver(bake *k, const char *name, bytes *content, error *err)
{
    status st = k->sink->file(k->sink->context, name, span_of(content), err);
    array_free(content);
    return st;
}

static status deliver_json(bake *k, const char *name, json_t *object, error *err)
{
    bytes text = {0};
    bool written = object && json_text_append(&text, object);
    json_decref(object);
    if (written) return deliver(k, name, &text, err);
    array_free(&text);
    return FAIL_MEMORY(err);
}

/* Images that are made together, and their places in the manifest. */
typedef struct {
    ARRAY(page_file) files;
    size_t first_page, end_page;
} image_batch;

typedef struct {
    const char *layer, *stem; /* in the manifest, and in the file's name */
    const page *page, *alpha;
    bool is_lux;
    int group; /* or -1 */
} image_source;

static bool list_image(bake *k, size_t number, image_source from, image_batch *out)
{
    manifest_page *listed = &k->page_files[number];
    if (!from.page->texels) return true;
    listed->width = from.page->width, listed->height = from.page->height;
    for (int is_png = 0; is_png <= (from.is_lux && k->request->settings.formats & FORMAT_PNG); is_png++) {
        manifest_image image = {from.layer,
                                from.group < 0 ? NULL : k->baker->loaded.scene.groups.names[from.group].text,
                                .format = is_png ? "png" : "exr"};
        if (from.group < 0)
            snprintf(image.file, sizeof image.file, "%s-%zu.%s", from.stem, number, image.format);
        else
            snprintf(image.file, sizeof image.file, "%s-%zu-group-%d.%s", from.stem, number, from.group,
                     image.format);
        if (!array_push(&listed->images, image) ||
            !array_push(&out->files,
                        (page_file){from.page, from.alpha, .format = is_png ? PAGE_PNG : PAGE_EXR}))
            return false;
    }
    return true;
}

static bool list_images(bake *k, size_t number, image_batch *out)
{
    const layer_pages *p = &k->layer_pages[number];
    const image_source own[] = {{"irradiance", "lightmap", &k->pages[number], NULL, true, -1},
                                {"direction", "direction", &p->direction, NULL, false, -1},
                                {"shadowmask", "shadowmask", &p->shadowmask[0], &p->shadowmask[1], false, -1},
                                {"ao", "ao", &p->ao, NULL, false, -1}};
    bool ok = true;
    for (size_t i = 0; ok && i < COUNT_OF(own); i++) ok = list_image(k, number, own[i], out);
    for (int g = 0; ok && g < MAX_LIGHT_GROUPS; g++)
        ok =
            list_image(k, number, (image_source){"group", "lightmap", &p->groups[g], NULL, true, g}, out) &&
            list_image(
                k, number,
                (image_source){"group_direction", "direction", &p->group_directions[g], NULL, false, g}, out);
    return ok;
}

/* Frees its pages. */
static status write_batch(bake *k, const image_batch *b, error *err)
{
    page_file *file = b->files.items;
    status st =
        page_files_make(file, b->files.count, k->request->cache, k->request->threads, &k->progress, err);
    for (size_t number = b->first_page; number < b->end_page; number++) {
        const manifest_page *listed = &k->page_files[number];
        for (manifest_image *image = listed->images.items;
             image < listed->images.items + listed->images.count; image++, file++) {
            image->intensity = file->intensity, image->sha256 = file->sha256;
            if (st == STATUS_OK) st = deliver(k, image->file, &file->content, err);
            array_free(&file->content);
        }
        page_free(&k->pages[number]);
        layer_pages_free(&k->layer_pages[number]);
    }
    return st;
}

/* A batch has an image for each thread, if there are that many. */
static status write_pages(bake *k, error *err)
{
    size_t count = k->baker->whole_atlas.pages.count, rows = 0;
    for (size_t i = 0; i < count; i++) rows += (size_t)k->pages[i].height;
    const layer_plan *l = &k->layers;
    size_t lights = l->group_count > 1 ? 1 + l->group_count : 1,
           images = lights * (1 + l->has_direction) + (l->mask_count > 0) + l->has_ao;
    progress_expect_part(&k->progress, rows * images, 0.9);

    status st = STATUS_OK;
    image_batch b = {0};
    for (; st == STATUS_OK && b.end_page < count; b.first_page = b.end_page, b.files.count = 0) {
        while (st == STATUS_OK && b.end_page < count && b.files.count < (size_t)k->request->threads->threads)
            st = list_images(k, b.end_page++, &b) ? STATUS_OK : FAIL_MEMORY(err);
        if (st == STATUS_OK) st = write_batch(k, &b, err);
    }
    array_free(&b.files);
    return st;
}

static status write_scene(bake *k, error *err)
{
    bytes glb = {0};
    status st = gltf_write(k->baker->loaded.doc, &k->baker->whole, &k->baker->whole_atlas, &k->vertex_light,
                           &glb, &k->surfaces, err);
    if (st == STATUS_OK) return deliver(k, "scene.glb", &glb, err);
    array_free(&glb);
    return st;
}

static status write_probes(bake *k, manifest_probes *listed, error *err)
{
    bytes file = {0};
    if (!k->probes.light) return STATUS_OK;
    if (!probes_encode(&k->probes, k->request->settings.scale, &file)) {
        array_free(&file);
        return FAIL_MEMORY(err);
    }
    *listed =
        (manifest_probes){PROBE_FILE, digest_of(span_of(&file)), k->probes.probes.count, k->probes.grid.side};
    return deliver(k, PROBE_FILE, &file, err);
}

static status write_manifest(bake *k, const manifest_probes *probes, error *err)
{
    settings resolved = k->request->settings;
    resolved.texel_size = k->baker->whole_atlas.texel_size;
    resolved.texel_doublings = k->baker->whole_atlas.doublings;

    TRY(settings_name_files_by_hash(&resolved, &k->request->files, err));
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
    return deliver_json(k, "manifest.json", manifest_to_json(&m), err);
}

status bake_write_result(bake *k, error *err)
{
    baker *b = k->baker;

    TRY(warnings_sum_up(&k->warnings, err));
    if (k->request->settings.strict) TRY(warnings_refuse(&k->warnings, err));

    if (!(k->page_files = allocate(manifest_page, b->whole_atlas.pages.count))) return FAIL_MEMORY(err);
    TRY(write_pages(k, err));
    progress_expect_part(&k->progress, 1, 1);
    TRY(write_scene(k, err));
    manifest_probes probes = {0};
    TRY(write_probes(k, &probes, err));
    TRY(write_manifest(k, &probes, err));
    progress_advance(&k->progress, 1, 0);
    return STATUS_OK;
}

status bake_write_report(bake *k, error *err)
{
    return deliver_json(k, "report.json", report_to_json(&k->baker->report), err);
}
