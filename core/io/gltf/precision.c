/* Steps are powers of two, so round coordinates stay exact, and all of a mesh has one, so it gets no cracks.
 */
#include "core/io/gltf/precision.h"

#include "core/base/text.h"
#include "core/io/gltf/extension.h"
#include "core/io/gltf/texcoord.h"

#include <string.h>

#define POSITION_METRES 0x1p-12 /* a quarter of a millimetre */
#define DECAL_METRES 0x1p-16    /* where a decal may be a tenth of a millimetre off its surface */
#define POSITION_SHARE 0x1p-14  /* of the mesh's size, for one that is small */
#define TEXTURE_STEP 0x1p-13    /* half a pixel of 4096 */
#define TRANSFORMED_TEXTURE_STEP 0x1p-18
#define LIGHTMAP_TEXELS 0x1p-7 /* the error is then under the 1/256 by which a GPU's filter weighs texels */

#define MOST_STEPS 0x1p22 /* that meshoptimizer's exponential filter has room for, with a margin */
#define LEAST_STEP 0x1p-100

typedef struct {
    const gltf *doc;
    accessor_precision *all;
} precision_chooser;

static const accessor *accessor_named(const gltf *doc, const json_t *owner, const char *key)
{
    uint32_t number = gltf_index_at(owner, key, doc->accessors.count);
    return number == GLTF_NONE ? NULL : &doc->accessors.items[number];
}

static uint32_t mesh_at(const gltf *doc, uint32_t node)
{
    return gltf_index_at(json_array_get(doc->nodes, node), "mesh", json_array_size(doc->meshes));
}

/* An accessor that has several users gets what the most exacting needs. */
static void ask(const precision_chooser *c, const accessor *a, accessor_precision wanted)
{
    accessor_precision *p = &c->all[a - c->doc->accessors.items];
    if (p->use == USE_OTHER) *p = wanted;
    if (p->use != wanted.use) p->use = USE_OTHER_INDICES;
    if (p->rounding != wanted.rounding) p->rounding = ROUND_NOT;
    p->exponent = mini(p->exponent, wanted.exponent);
}

static bool is_within(const accessor *a, double most)
{
    for (uint32_t i = 0; i < a->count; i++) {
        double values[ACCESSOR_MAX_WIDTH];
        accessor_read(a, i, values);
        for (uint32_t k = 0; k < a->width; k++)
            if (!(fabs(values[k]) <= most)) return false;
    }
    return true;
}

static accessor_precision steps_of(double step)
{
    return step >= LEAST_STEP && step <= 1 / LEAST_STEP
               ? (accessor_precision){USE_VERTICES, ROUND_TO_STEPS, ilogb(step)}
               : (accessor_precision){.use = USE_VERTICES};
}

static double size_of_mesh(const gltf *doc, size_t mesh)
{
    dvec3 low = {INFINITY, INFINITY, INFINITY}, high = scale(low, -1);
    for (size_t i = 0; i < json_array_size(gltf_primitives_of(doc, mesh)); i++) {
        const json_t *attributes =
            json_object_get(json_array_get(gltf_primitives_of(doc, mesh), i), "attributes");
        const accessor *a = accessor_named(doc, attributes, "POSITION");
        for (uint32_t v = 0; a && a->width == 3 && v < a->count; v++) {
            dvec3 at = accessor_read_vec3(a, v);
            low = leastd(low, at), high = mostd(high, at);
        }
    }
    return maxd(high.x - low.x, maxd(high.y - low.y, high.z - low.z));
}

static accessor_precision precision_of(const gltf *doc, const char *name, const accessor *a,
                                       double position_step)
{
    if (strcmp(name, "POSITION") == 0) return steps_of(position_step);
    if (text_starts_with(name, "TEXCOORD_"))
        return steps_of(extension_is_used(doc, "KHR_texture_transform") ? TRANSFORMED_TEXTURE_STEP
                                                                        : TEXTURE_STEP);
    bool is_unit =
        (strcmp(name, "NORMAL") == 0 && a->width == 3) || (strcmp(name, "TANGENT") == 0 && a->width == 4);
    return (accessor_precision){USE_VERTICES, .rounding = is_unit ? ROUND_TO_DIRECTION : ROUND_NOT};
}

static void ask_for_primitive(const precision_chooser *c, const json_t *p, double position_step)
{
    const char *name;
    json_t *index, *attributes = json_object_get(p, "attributes"), *targets = json_object_get(p, "targets");
    const accessor *a;
    json_object_foreach (attributes, name, index)
        if ((a = accessor_named(c->doc, attributes, name)))
            ask(c, a, precision_of(c->doc, name, a, position_step));
    for (size_t t = 0; t < json_array_size(targets); t++)
        json_object_foreach (json_array_get(targets, t), name, index)
            if ((a = accessor_named(c->doc, json_array_get(targets, t), name)))
                ask(c, a, (accessor_precision){.use = USE_VERTICES});

    if (!(a = accessor_named(c->doc, p, "indices"))) return;
    const json_t *mode = json_object_get(p, "mode");
    bool is_list = (!mode || json_number_value(mode) == MODE_TRIANGLES) && a->width == 1 &&
                   a->count % 3 == 0 && (a->type == COMPONENT_U16 || a->type == COMPONENT_U32);
    ask(c, a, (accessor_precision){.use = is_list ? USE_TRIANGLES : USE_OTHER_INDICES});
}

static void ask_for_surface(const precision_chooser *c, const gltf_surface *s, atlas_size page_size)
{
    const json_t *p = json_array_get(gltf_primitives_of(c->doc, mesh_at(c->doc, s->node)), s->primitive);
    const accessor *a =
        accessor_named(c->doc, json_object_get(p, "attributes"), texcoord_key_of(s->texcoord).text);
    double texels = maxd(fabs(s->scale.x) * page_size.width, fabs(s->scale.y) * page_size.height);
    if (a) ask(c, a, steps_of(LIGHTMAP_TEXELS / texels));
}

bool precision_choose(const gltf *doc, const scene *s, const atlas *a, const gltf_surfaces *surfaces,
                      accessor_precision *out)
{
    precision_chooser c = {doc, out};
    double *metres = allocate(double, json_array_size(doc->meshes)); /* in each mesh's unit, at most; or 0 */
    if (!metres) return false;
    double coarsest = POSITION_METRES;
    for (const scene_instance *placed = s->instances.items; placed < s->instances.items + s->instances.count;
         placed++) {
        uint32_t mesh = mesh_at(doc, placed->node);
        if (mesh != GLTF_NONE) metres[mesh] = maxd(metres[mesh], affine_stretch(&placed->world));
        if (placed->decal || placed->overhangs) coarsest = DECAL_METRES;
    }
    for (size_t m = 0; m < json_array_size(doc->meshes); m++) {
        double step = metres[m] > 0 ? mind(coarsest / metres[m], POSITION_SHARE * size_of_mesh(doc, m)) : 0;
        for (size_t i = 0; i < json_array_size(gltf_primitives_of(doc, m)); i++)
            ask_for_primitive(&c, json_array_get(gltf_primitives_of(doc, m), i), step);
    }
    free(metres);
    for (size_t i = 0; i < surfaces->count; i++)
        ask_for_surface(&c, &surfaces->items[i], a->pages.items[surfaces->items[i].page]);

    for (size_t i = 0; i < doc->accessors.count; i++) {
        const accessor *values = &doc->accessors.items[i];
        double most = out[i].rounding == ROUND_TO_STEPS ? ldexp(MOST_STEPS, out[i].exponent) : 2;
        if (out[i].rounding &&
            (values->type != COMPONENT_FLOAT || values->width > 4 || !is_within(values, most)))
            out[i].rounding = ROUND_NOT;
    }
    return true;
}
