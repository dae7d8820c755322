#include "core/io/gltf/light_images.h"

#include "core/io/gltf/light.h"
#include "core/io/gltf/map.h"
#include "core/io/image/decode.h"
#include "core/io/image/ies.h"
#include "core/scene/light_image.h"

#define MAX_IMAGES 4096
#define MAX_TEXELS 0x1p26 /* a gigabyte: 64 of the largest cookies, or 256 profiles that are not round */

typedef enum { USE_PROFILE, USE_COOKIE, USE_COUNT } image_use;

/* What came of a file. */
typedef struct {
    span file;
    image_use use;
    bool is_mirrored;
    const light_image *image; /* NULL for a cookie that cannot be read */
    double peak_candela;
} made_image;

typedef struct {
    uint32_t made[USE_COUNT][2]; /* 1 + an index, or 0. The second is for mirrored lights */
} view_images;

typedef struct {
    const gltf *doc;
    scene *scene;
    gltf_faults *faults;
    const scene_light *light; /* that is being read */
    ARRAY(made_image) made;
    view_images *views; /* one for each of the document's */
    double texels;
} image_maker;

static status decode_cookie(span file, const scene_limits *limits, page *out, error *err)
{
    bitmap image;
    TRY(bitmap_measure(file, &image, err));
    TRY(limit_check(limits, LIMIT_IMAGE_PIXELS, "it", (int64_t)image.width * image.height, err));
    TRY(bitmap_decode(file, &image, err));
    bool ok = cookie_from_bitmap(&image, out);
    bitmap_free(&image);
    return ok ? STATUS_OK : FAIL_MEMORY(err);
}

static status leave_out(image_maker *m, const item *owner, const char *fault, error *err)
{
    if (!array_push(m->faults, (gltf_fault){.place = {m->light->node, m->light->position}}))
        return FAIL_MEMORY(err);
    item_blame(owner, &m->faults->items[m->faults->count - 1].what,
               "%s, so its lights are baked with no cookie", fault);
    return STATUS_OK;
}

static status make(image_maker *m, const item *owner, made_image *made, error *err)
{
    if (m->made.count == MAX_IMAGES || m->texels > MAX_TEXELS)
        return REFUSE_LIMIT(
            owner, err,
            "the scene's different cookies and IES profiles are more than %d, or have more than %.0f texels",
            MAX_IMAGES, (double)MAX_TEXELS);
    if (!array_reserve(&m->scene->light_images, 1)) return FAIL_MEMORY(err);
    page texels = {0};
    error fault;
    bool is_cookie = made->use == USE_COOKIE;
    status st = is_cookie ? decode_cookie(made->file, &m->doc->limits, &texels, &fault)
                          : ies_decode(made->file, &texels, &made->peak_candela, &fault);
    if (is_cookie && st == STATUS_BAD_SCENE) return leave_out(m, owner, fault.message, err);
    if (st != STATUS_OK) return item_blame(owner, err, "%s", fault.message), st;

    m->texels += (double)texels.width * texels.height;
    if (made->is_mirrored) light_image_mirror(&texels, is_cookie ? 0 : texels.width / 2);
    light_image *image = light_image_create(&texels);
    if (!image) return FAIL_MEMORY(err);
    made->image = m->scene->light_images.items[m->scene->light_images.count++] = image;
    return STATUS_OK;
}

static bool is_same(const made_image *a, const made_image *b)
{
    return a->use == b->use && a->is_mirrored == b->is_mirrored && span_equals(a->file, b->file);
}

/* From the owner's buffer view. Exporters may repeat a file for each light, and it is still read once. */
static status find_image(image_maker *m, const item *owner, made_image *wanted, error *err)
{
    uint32_t view;
    TRY(item_link(owner, "bufferView", m->doc->views.count, &view, err));
    if (!m->views && !(m->views = allocate(view_images, m->doc->views.count))) return FAIL_MEMORY(err);
    uint32_t *known = &m->views[view].made[wanted->use][wanted->is_mirrored];
    wanted->file = gltf_view_content(m->doc, view);
    for (uint32_t i = 0; !*known && i < m->made.count; i++)
        if (is_same(&m->made.items[i], wanted)) *known = i + 1;
    if (*known > 0 && *known <= m->made.count) {
        *wanted = m->made.items[*known - 1];
        return STATUS_OK;
    }
    TRY(make(m, owner, wanted, err));
    *known = (uint32_t)m->made.count + 1;
    return array_push(&m->made, *wanted) ? STATUS_OK : FAIL_MEMORY(err);
}

static status read_profile(image_maker *m, const item *definition, scene_light *l, error *err)
{
    made_image profile = {.use = USE_PROFILE, .is_mirrored = l->is_mirrored};
    if (item_get(definition, "uri")) return REFUSE(definition, err, "it is not in the file or beside it");
    TRY(find_image(m, definition, &profile, err));
    l->photometry = profile.image, l->color = scale(l->color, profile.peak_candela);
    return light_check_intensity(definition, l, err);
}

/* From the extras of a light or of its node. */
static status read_choice(const item *owner, const json_t *textures, uint32_t *texture, error *err)
{
    const json_t *number = json_object_get(item_get(owner, "extras"), "bake_cookie");
    if (!number) return STATUS_OK;
    return item_as_index(owner, "bake_cookie's texture", number, json_array_size(textures), texture, err);
}

static status read_cookie(image_maker *m, const item *definition, const item *node, scene_light *l,
                          error *err)
{
    const json_t *textures = json_object_get(m->doc->root, "textures");
    uint32_t number = GLTF_NONE, source;
    TRY(read_choice(definition, textures, &number, err));
    TRY(read_choice(node, textures, &number, err));
    if (number == GLTF_NONE) return STATUS_OK;

    item texture = item_at(textures, "texture", number);
    TRY(map_read_image(m->doc, &texture, &source, err));
    if (!source) return leave_out(m, &texture, "it has no image", err);
    item image = item_at(json_object_get(m->doc->root, "images"), "image", source - 1);
    if (!item_get(&image, "bufferView"))
        return leave_out(m, &image, "it is not in the file or beside it", err);
    made_image cookie = {.use = USE_COOKIE, .is_mirrored = l->is_mirrored};
    TRY(find_image(m, &image, &cookie, err));
    l->cookie = cookie.image;
    return STATUS_OK;
}

static status read_light(image_maker *m, scene_light *l, error *err)
{
    m->light = l;
    item node = item_at(m->doc->nodes, "node", l->node), link, definition;
    light_extension e = light_extension_of(node.json);
    TRY(light_follow_link(m->doc, &node, e, &link, &definition, err));
    if (e == LIGHTS_IES) return read_profile(m, &definition, l, err);
    return scene_light_takes_cookie(l) ? read_cookie(m, &definition, &node, l, err) : STATUS_OK;
}

status light_images_read(const gltf *doc, scene *s, gltf_faults *faults, error *err)
{
    image_maker m = {.doc = doc, .scene = s, .faults = faults};
    status st = STATUS_OK;
    for (size_t i = 0; st == STATUS_OK && i < s->lights.count; i++)
        st = read_light(&m, &s->lights.items[i], err);
    array_free(&m.made);
    free(m.views);
    return st;
}
