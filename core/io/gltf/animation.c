/* An animation is played by writing its values into the nodes' JSON, and placing the hierarchy again. */
#include "core/io/gltf/instancing.h"
#include "core/io/gltf/light.h"
#include "core/io/gltf/view.h"

#include <string.h>

/* One channel that moves a node. */
typedef struct {
    json_t *node;
    const char *path;
    const accessor *times, *values;
    enum { KEYS_STEP, KEYS_LINEAR, KEYS_CUBIC } keys;
} track;

typedef ARRAY(track) track_list;

static status read_sampler(const gltf *doc, const item *sampler, uint32_t width, track *t, error *err)
{
    const char *keys = "LINEAR";
    TRY(item_text(sampler, "interpolation", &keys, err));
    TRY(accessor_find(doc, sampler, "input", 1, &t->times, err));
    TRY(accessor_find(doc, sampler, "output", width, &t->values, err));
    t->keys = strcmp(keys, "STEP") == 0          ? KEYS_STEP
              : strcmp(keys, "CUBICSPLINE") == 0 ? KEYS_CUBIC
                                                 : KEYS_LINEAR;
    if (!t->times || !t->values || t->times->count == 0 || t->values->is_matrix ||
        t->values->count / (t->keys == KEYS_CUBIC ? 3 : 1) < t->times->count)
        return REFUSE(sampler, err, "a sampler lacks an output for each of its inputs");
    return STATUS_OK;
}

static status read_channel(const gltf *doc, const item *channel, const json_t *samplers, track_list *out,
                           error *err)
{
    item target, sampler = *channel;
    uint32_t node, number;
    track t = {.path = ""};
    TRY(item_object(channel, "target", &target, err));
    TRY(item_text(&target, "path", &t.path, err));
    TRY(item_index(&target, "node", json_array_size(doc->nodes), &node, err));
    bool turns = strcmp(t.path, "rotation") == 0;
    if (node == GLTF_NONE || !(turns || strcmp(t.path, "translation") == 0 || strcmp(t.path, "scale") == 0))
        return STATUS_OK;

    TRY(item_link(channel, "sampler", json_array_size(samplers), &number, err));
    sampler.json = json_array_get(samplers, number);
    t.node = json_array_get(doc->nodes, node);
    TRY(read_sampler(doc, &sampler, turns ? 4 : 3, &t, err));
    return array_push(out, t) ? STATUS_OK : FAIL_MEMORY(err);
}

static status read_tracks(const gltf *doc, track_list *out, error *err)
{
    item root = item_root(doc->root);
    json_t *animations, *channels, *samplers;
    TRY(item_list(&root, "animations", &animations, err));
    for (size_t i = 0; i < json_array_size(animations); i++) {
        item animation = item_at(animations, "animation", i), channel = animation;
        TRY(item_list(&animation, "channels", &channels, err));
        TRY(item_list(&animation, "samplers", &samplers, err));
        for (size_t k = 0; k < json_array_size(channels); k++) {
            channel.json = json_array_get(channels, k);
            TRY(read_channel(doc, &channel, samplers, out, err));
        }
    }
    return STATUS_OK;
}

static double key_time(const track *t, uint32_t key)
{
    double seconds;
    accessor_read(t->times, key, &seconds);
    return seconds;
}

static void add_value(const track *t, uint32_t index, double weight, double sum[4])
{
    double value[4] = {0};
    accessor_read(t->values, index, value);
    for (int i = 0; i < 4; i++) sum[i] += weight * value[i];
}

/* The weights of two quaternions along the shorter arc between them. */
static dvec2 arc_weights(const track *t, uint32_t from, double along)
{
    double a[4] = {0}, b[4] = {0}, cos_arc = 0;
    add_value(t, from, 1, a), add_value(t, from + 1, 1, b);
    for (int i = 0; i < 4; i++) cos_arc += a[i] * b[i];
    double arc = maxd(acos(mind(fabs(cos_arc), 1)), 1e-6);
    return (dvec2){sin((1 - along) * arc) / sin(arc), copysign(sin(along * arc) / sin(arc), cos_arc)};
}

static void sample_track(const track *t, double seconds, double out[4])
{
    uint32_t key = 0, next = t->times->count;
    while (next - key > 1) {
        uint32_t middle = key + (next - key) / 2;
        *(key_time(t, middle) <= seconds ? &key : &next) = middle;
    }
    double gap = next < t->times->count ? key_time(t, next) - key_time(t, key) : 0;
    double u = gap > 0 ? (seconds - key_time(t, key)) / gap : 0, v = 1 - u;
    if (t->keys == KEYS_STEP || !(u > 0)) {
        add_value(t, t->keys == KEYS_CUBIC ? 3 * key + 1 : key, 1, out);
    } else if (t->keys == KEYS_CUBIC) { /* each key has a tangent in, a value and a tangent out */
        const double weight[4] = {v * v * (1 + 2 * u), gap * u * v * v, -gap * u * u * v,
                                  u * u * (1 + 2 * v)};
        for (uint32_t i = 0; i < 4; i++) add_value(t, 3 * key + 1 + i, weight[i], out);
    } else {
        dvec2 weight = t->values->width == 4 ? arc_weights(t, key, u) : (dvec2){v, u};
        add_value(t, key, weight.x, out), add_value(t, next, weight.y, out);
    }
}

static status play(const track *t, double seconds, error *err)
{
    double v[4] = {0};
    sample_track(t, seconds, v);
    if (!(fabs(v[0]) + fabs(v[1]) + fabs(v[2]) + fabs(v[3]) < 1e9))
        return FAIL(err, STATUS_BAD_SCENE, "an animated %s is out of range at %g s", t->path, seconds);
    json_t *value = json_pack(t->values->width == 4 ? "[ffff]" : "[fff]", v[0], v[1], v[2], v[3]);
    return json_object_set_new(t->node, t->path, value) == 0 ? STATUS_OK : FAIL_MEMORY(err);
}

static status follow(const gltf *doc, const placement *nodes, scene *s, error *err)
{
    for (scene_instance *i = s->instances.items; i < s->instances.items + s->instances.count; i++) {
        item node = item_at(doc->nodes, "node", i->node);
        instancing copies;
        if (item_get(&node, "skin")) continue;
        i->world = nodes[i->node].world;
        if (i->copy) {
            TRY(instancing_open(doc, &node, &copies, err));
            TRY(instancing_place(&copies, i->copy - 1, &nodes[i->node].world, &i->world, err));
        }
        i->mirrored = affine_determinant(&i->world) < 0;
    }
    for (scene_light *l = s->lights.items; l < s->lights.items + s->lights.count; l++)
        light_place(l, &nodes[l->node].world);
    return STATUS_OK;
}

status gltf_animation_seconds(const gltf *doc, double *out, error *err)
{
    track_list tracks = {0};
    status st = read_tracks(doc, &tracks, err);
    *out = 0;
    for (size_t i = 0; i < tracks.count; i++) {
        double end = key_time(&tracks.items[i], tracks.items[i].times->count - 1);
        if (isfinite(end)) *out = maxd(*out, end);
    }
    array_free(&tracks);
    return st;
}

status gltf_animate(gltf *doc, double seconds, scene *s, error *err)
{
    track_list tracks = {0};
    placement *nodes = allocate(placement, json_array_size(doc->nodes));
    status st = nodes ? read_tracks(doc, &tracks, err) : FAIL_MEMORY(err);
    for (size_t i = 0; st == STATUS_OK && i < tracks.count; i++) st = play(&tracks.items[i], seconds, err);
    if (st == STATUS_OK) st = hierarchy_place(doc, nodes, err);
    if (st == STATUS_OK) st = follow(doc, nodes, s, err);
    array_free(&tracks);
    free(nodes);
    return st;
}
