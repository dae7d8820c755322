#include "core/io/gltf/edits.h"

#include "core/base/text.h"
#include "core/io/gltf/added.h"
#include "core/io/gltf/light_edit.h"
#include "core/io/gltf/light_entry.h"

#include <string.h>

#define MAX_EDITS 1000

/* One edit, read. What it leaves out has glTF's default. */
typedef struct {
    item self;
    double translation[3], rotation[4], scale[3], matrix[16];
} edit;

static bool has(const edit *e, const char *key) { return item_get(&e->self, key) != NULL; }
static bool has_parts(const edit *e)
{
    return has(e, "translation") || has(e, "rotation") || has(e, "scale");
}

static bool is_light_property(const char *key)
{
    return light_entry_has_property(&(text_guess){.typed = key});
}

static status check_key(const item *self, const char *key, error *err)
{
    static const char *const keys[] = {"node", "translation", "rotation", "scale", "matrix", "add", "remove"};
    text_guess guess = {.typed = key};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        if (strcmp(key, keys[i]) == 0) return STATUS_OK;
        text_guess_offer(&guess, keys[i]);
    }
    if (light_entry_has_property(&guess)) return STATUS_OK;
    if (text_starts_with(key, "bake_")) return REFUSE(self, err, "%.64s belongs in its extras", key);
    return REFUSE(self, err, "unknown member \"%.64s\"%s", key, text_guess_hint(&guess, "\"", "\"").text);
}

/* The light that it adds, called as the edit is. */
static item entry_of(const edit *e)
{
    item entry = e->self;
    entry.json = item_get(&e->self, "add");
    return entry;
}

/* Those of its members that are a light's properties. The caller owns out->json. */
static status gather_change(const edit *e, item *out, error *err)
{
    const char *key;
    json_t *value;
    *out = e->self;
    bool ok = (out->json = json_object()) != NULL;
    json_object_foreach (e->self.json, key, value)
        if (is_light_property(key))
            ok = ok && json_object_set_new(out->json, key, json_deep_copy(value)) == 0;
    return ok ? STATUS_OK : FAIL_MEMORY(err);
}

static status read_values(edit *e, error *err)
{
    TRY(item_numbers(&e->self, "translation", 3, e->translation, err));
    TRY(item_numbers(&e->self, "rotation", 4, e->rotation, err));
    TRY(item_numbers(&e->self, "scale", 3, e->scale, err));
    TRY(item_numbers(&e->self, "matrix", 16, e->matrix, err));

    double *q = e->rotation, *m = e->matrix, squared = q[0] * q[0] + q[1] * q[1] + q[2] * q[2] + q[3] * q[3];
    if (!isnormal(squared)) return REFUSE(&e->self, err, "its rotation must be a quaternion: x, y, z and w");
    const double as_floats_round = 1e-6; /* one that is of unit length already keeps its digits */
    for (int k = 0; k < 4 && fabs(squared - 1) > as_floats_round; k++) q[k] /= sqrt(squared);
    if (m[3] != 0 || m[7] != 0 || m[11] != 0 || m[15] != 1)
        return REFUSE(&e->self, err,
                      "its matrix goes column by column, and its bottom row must be 0, 0, 0, 1");
    return STATUS_OK;
}

static status read_edit(const json_t *edits, size_t number, edit *e, error *err)
{
    *e = (edit){item_at(edits, "edit", number), .rotation[3] = 1, .scale = {1, 1, 1}, .matrix[15] = 1};
    json_t *object = e->self.json;
    if (!json_is_object(object)) return REFUSE(&e->self, err, "it must be an object");
    for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at))
        TRY(check_key(&e->self, json_object_iter_key(at), err));
    if (has(e, "add"))
        return json_object_size(object) == 1
                   ? STATUS_OK
                   : REFUSE(&e->self, err, "add stands alone, and holds all of the new light");
    TRY(item_require(&e->self, "node", err));
    if (!json_is_string(item_get(&e->self, "node"))) TRY(item_whole(&e->self, "node", &(uint32_t){0}, err));
    if (has(e, "remove") && (!json_is_true(item_get(&e->self, "remove")) || json_object_size(object) > 2))
        return REFUSE(&e->self, err, "remove must be true, with only a node beside it");
    if (has(e, "matrix") && has_parts(e))
        return REFUSE(&e->self, err,
                      "it may have a matrix, or translation, rotation and scale, but not both");
    return read_values(e, err);
}

static status check_edit(const json_t *edits, size_t number, error *err)
{
    edit e;
    TRY(read_edit(edits, number, &e, err));
    item entry = entry_of(&e), change;
    if (entry.json) return light_entry_check(&entry, err);
    status st = gather_change(&e, &change, err);
    if (st == STATUS_OK) st = light_entry_check_change(&change, err);
    json_decref(change.json);
    return st;
}

status edits_check(const json_t *edits, error *err)
{
    if (!json_is_array(edits) || json_array_size(edits) > MAX_EDITS)
        return FAIL(err, STATUS_USAGE,
                    "edits must be a list of at most %d, like [{\"node\": 3, \"intensity\": 50}]", MAX_EDITS);
    for (size_t i = 0; i < json_array_size(edits); i++)
        TRY(status_blame(check_edit(edits, i, err), STATUS_USAGE));
    return STATUS_OK;
}

/* Nodes ------------------------------------------------------------------------------------------------ */

/* What edits need to know of the whole document, found once. */
typedef struct {
    gltf *doc;
    json_t *numbers; /* of nodes by name; null for a name that several have */
    bool *animated;  /* for each node that there was before the edits */
    size_t animated_count;
    light_editor lights;
} editor;

/* Enters the names of some nodes, but for those that an earlier call has entered. */
static bool index_names(editor *ed, size_t first, size_t end)
{
    json_t *seen = json_object();
    bool ok = seen != NULL;
    for (size_t i = first; ok && i < end; i++) {
        const char *name = item_at(ed->doc->nodes, "node", i).name;
        if (!name) continue;
        if (json_object_get(seen, name))
            ok = json_object_set_new(ed->numbers, name, json_null()) == 0;
        else if (!json_object_get(ed->numbers, name))
            ok = gltf_set_whole(ed->numbers, name, i) && json_object_set_new(seen, name, json_true()) == 0;
    }
    json_decref(seen);
    return ok;
}

static bool index_document(editor *ed, size_t own_nodes)
{
    size_t node_count = json_array_size(ed->doc->nodes), k;
    ed->numbers = json_object();
    ed->animated = allocate(bool, node_count);
    ed->animated_count = node_count;
    bool ok = ed->numbers && ed->animated && index_names(ed, 0, own_nodes) &&
              index_names(ed, own_nodes, node_count) && light_editor_begin(&ed->lights, ed->doc);

    json_t *animation, *channel;
    for (size_t i = 0; ok && (animation = json_array_get(json_object_get(ed->doc->root, "animations"), i));
         i++)
        json_array_foreach (json_object_get(animation, "channels"), k, channel) {
            uint32_t node = gltf_index_at(json_object_get(channel, "target"), "node", node_count);
            if (node != GLTF_NONE) ed->animated[node] = true;
        }
    return ok;
}

static status find_node(const editor *ed, const edit *e, item *out, error *err)
{
    const char *name = json_string_value(item_get(&e->self, "node"));
    const json_t *found = name ? json_object_get(ed->numbers, name) : item_get(&e->self, "node");
    size_t count = json_array_size(ed->doc->nodes);
    if (!found) return REFUSE(&e->self, err, "the scene has no node named \"%.80s\"", name);
    if (json_is_null(found))
        return REFUSE(&e->self, err, "several nodes are named \"%.80s\"; give a number", name);
    if (json_number_value(found) >= (double)count)
        return REFUSE(&e->self, err, "there is no node %.0f: the scene has %zu", json_number_value(found),
                      count);
    *out = item_at(ed->doc->nodes, "node", (size_t)json_number_value(found));
    return STATUS_OK;
}

static bool set_numbers(json_t *object, const char *key, size_t count, const double *numbers)
{
    json_t *list = json_array();
    bool ok = true;
    for (size_t i = 0; i < count; i++) ok &= json_array_append_new(list, json_real(numbers[i])) == 0;
    return json_object_set_new(object, key, list) == 0 && ok;
}

/* Transforms ------------------------------------------------------------------------------------------- */

/* A node with a matrix keeps one, in which the parts that the edit has are replaced. */
static status move_in_matrix(const edit *e, const item *node, error *err)
{
    double m[16] = {0};
    TRY(item_numbers(node, "matrix", 16, m, err));
    affine was = affine_from_columns(m), turn;
    affine_from_parts(e->translation, e->rotation, (const double[]){1, 1, 1}, &turn);
    const dvec3 before[3] = {was.x, was.y, was.z}, turned[3] = {turn.x, turn.y, turn.z};
    for (size_t k = 0; k < 3 && (has(e, "rotation") || has(e, "scale")); k++) {
        double sign = k == 0 && affine_determinant(&was) < 0 ? -1 : 1;
        dvec3 axis = scale(has(e, "rotation") ? turned[k] : scale(unit(before[k]), sign),
                           has(e, "scale") ? e->scale[k] : sign * length(before[k]));
        m[4 * k] = axis.x, m[4 * k + 1] = axis.y, m[4 * k + 2] = axis.z;
    }
    if (has(e, "translation")) memcpy(m + 12, e->translation, sizeof e->translation);
    if (set_numbers(node->json, "matrix", 16, m)) return STATUS_OK;
    return REFUSE(&e->self, err, "the matrix that it makes is too large");
}

static status move(const editor *ed, const edit *e, const item *node, error *err)
{
    if (has_parts(e) && item_get(node, "matrix")) return move_in_matrix(e, node, err);
    if (has(e, "matrix") && node->number < ed->animated_count && ed->animated[node->number])
        return REFUSE(&e->self, err, "node %u is animated, so glTF allows it no matrix", node->number);
    const struct {
        const char *key;
        size_t count;
        const double *numbers;
    } members[] = {{"translation", 3, e->translation},
                   {"rotation", 4, e->rotation},
                   {"scale", 3, e->scale},
                   {"matrix", 16, e->matrix}};
    for (size_t i = 0; i < COUNT_OF(members); i++) {
        if (has(e, "matrix")) json_object_del(node->json, members[i].key);
        if (has(e, members[i].key) &&
            !set_numbers(node->json, members[i].key, members[i].count, members[i].numbers))
            return FAIL_MEMORY(err);
    }
    return STATUS_OK;
}

/* Lights ----------------------------------------------------------------------------------------------- */

static status add_light(editor *ed, const edit *e, error *err)
{
    item entry = entry_of(e);
    const char *name = json_string_value(item_get(&entry, "name"));
    size_t number = json_array_size(ed->doc->nodes);
    if (name && json_object_get(ed->numbers, name))
        return REFUSE(&e->self, err, "a node is named \"%.80s\" already; give the new light another name",
                      name);
    entry.json = json_deep_copy(entry.json);
    status st = entry.json ? gltf_add_light(ed->doc, &entry, err) : FAIL_MEMORY(err);
    json_decref(entry.json);
    return st == STATUS_OK && name && !index_names(ed, number, number + 1) ? FAIL_MEMORY(err) : st;
}

static status make_edit(editor *ed, const json_t *edits, size_t number, error *err)
{
    edit e;
    item node, change;
    TRY(read_edit(edits, number, &e, err));
    if (has(&e, "add")) return add_light(ed, &e, err);
    TRY(find_node(ed, &e, &node, err));
    if (has(&e, "remove")) return light_editor_remove(&ed->lights, &node, &e.self, err);
    TRY(move(ed, &e, &node, err));
    status st = gather_change(&e, &change, err);
    if (st == STATUS_OK && json_object_size(change.json) > 0)
        st = light_editor_change(&ed->lights, &node, &change, err);
    json_decref(change.json);
    return st;
}

status gltf_edit(gltf *doc, size_t own_nodes, const json_t *edits, error *err)
{
    if (json_array_size(edits) == 0) return STATUS_OK;
    editor ed = {.doc = doc};
    status st = index_document(&ed, own_nodes) ? STATUS_OK : FAIL_MEMORY(err);
    for (size_t i = 0; st == STATUS_OK && i < json_array_size(edits); i++) st = make_edit(&ed, edits, i, err);
    if (st == STATUS_OK && !light_editor_finish(&ed.lights)) st = FAIL_MEMORY(err);
    light_editor_free(&ed.lights);
    json_decref(ed.numbers);
    free(ed.animated);
    return st == STATUS_BAD_SCENE ? STATUS_USAGE : st;
}
