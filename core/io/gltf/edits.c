#include "core/io/gltf/edits.h"

#include "core/base/text.h"
#include "core/io/gltf/hierarchy.h"
#include "core/io/gltf/light.h"

#include <string.h>

#define MAX_EDITS 1000

/* One edit, read. What it leaves out has glTF's default. */
typedef struct {
    item self;
    double translation[3], rotation[4], scale[3], matrix[16], color[3], intensity;
} edit;

static bool has(const edit *e, const char *key) { return item_get(&e->self, key) != NULL; }
static bool has_parts(const edit *e)
{
    return has(e, "translation") || has(e, "rotation") || has(e, "scale");
}

static status check_key(const item *self, const char *key, error *err)
{
    static const char *const keys[] = {"node",   "translation", "rotation", "scale",
                                       "matrix", "color",       "intensity"};
    text_guess guess = {.typed = key};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        if (strcmp(key, keys[i]) == 0) return STATUS_OK;
        text_guess_offer(&guess, keys[i]);
    }
    return REFUSE(self, err, "unknown member \"%.64s\"%s", key, text_guess_hint(&guess, "\"", "\"").text);
}

static status read_values(edit *e, error *err)
{
    TRY(item_numbers(&e->self, "translation", 3, e->translation, err));
    TRY(item_numbers(&e->self, "rotation", 4, e->rotation, err));
    TRY(item_numbers(&e->self, "scale", 3, e->scale, err));
    TRY(item_numbers(&e->self, "matrix", 16, e->matrix, err));
    TRY(item_numbers(&e->self, "color", 3, e->color, err));
    TRY(item_number(&e->self, "intensity", &e->intensity, err));

    double *q = e->rotation, *m = e->matrix, squared = q[0] * q[0] + q[1] * q[1] + q[2] * q[2] + q[3] * q[3];
    if (!isnormal(squared)) return REFUSE(&e->self, err, "its rotation must be a quaternion: x, y, z and w");
    const double as_floats_round = 1e-6; /* one that is of unit length already keeps its digits */
    for (int k = 0; k < 4 && fabs(squared - 1) > as_floats_round; k++) q[k] /= sqrt(squared);
    if (m[3] != 0 || m[7] != 0 || m[11] != 0 || m[15] != 1)
        return REFUSE(&e->self, err,
                      "its matrix goes column by column, and its bottom row must be 0, 0, 0, 1");
    for (int k = 0; k < 3; k++)
        if (e->color[k] < 0 || e->color[k] > 1) return REFUSE(&e->self, err, "its color must be from 0 to 1");
    return e->intensity < 0 ? REFUSE(&e->self, err, "its intensity must not be negative") : STATUS_OK;
}

static status read_edit(const json_t *edits, size_t number, edit *e, error *err)
{
    *e = (edit){item_at(edits, "edit", number), .rotation[3] = 1, .scale = {1, 1, 1}, .matrix[15] = 1};
    json_t *object = e->self.json;
    if (!json_is_object(object)) return REFUSE(&e->self, err, "it must be an object");
    for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at))
        TRY(check_key(&e->self, json_object_iter_key(at), err));
    TRY(item_require(&e->self, "node", err));
    if (!json_is_string(item_get(&e->self, "node"))) TRY(item_whole(&e->self, "node", &(uint32_t){0}, err));
    if (has(e, "matrix") && has_parts(e))
        return REFUSE(&e->self, err,
                      "it may have a matrix, or translation, rotation and scale, but not both");
    return read_values(e, err);
}

status edits_check(const json_t *edits, error *err)
{
    if (!json_is_array(edits) || json_array_size(edits) > MAX_EDITS)
        return FAIL(err, STATUS_USAGE,
                    "edits must be a list of at most %d, like [{\"node\": 3, \"intensity\": 50}]", MAX_EDITS);
    edit e;
    for (size_t i = 0; i < json_array_size(edits); i++)
        TRY(status_blame(read_edit(edits, i, &e, err), STATUS_USAGE));
    return STATUS_OK;
}

/* Nodes ------------------------------------------------------------------------------------------------ */

typedef ARRAY(uint32_t) user_counts; /* how many nodes have each of an extension's lights */

/* What edits need to know of the whole document, found once. */
typedef struct {
    gltf *doc;
    json_t *numbers; /* of nodes by name; null for a name that several have */
    user_counts users[LIGHTS_NONE];
    bool *animated; /* for each node */
} editor;

/* `count` if it is not an index below that. Whatever is malformed here is left for the reader to refuse. */
static size_t index_in(const json_t *object, const char *key, size_t count)
{
    const json_t *value = json_object_get(object, key);
    double number = json_number_value(value);
    return json_is_number(value) && number >= 0 && number < (double)count ? (size_t)number : count;
}

static bool count_users(const gltf *doc, light_extension e, user_counts *users)
{
    while (users->count < json_array_size(light_definitions(doc, e)))
        if (!array_push(users, 0)) return false;
    for (size_t i = 0; i < json_array_size(doc->nodes); i++) {
        size_t light = index_in(light_member(json_array_get(doc->nodes, i), e), "light", users->count);
        if (light < users->count) users->items[light]++;
    }
    return true;
}

static bool index_document(editor *ed, size_t own_nodes)
{
    size_t node_count = json_array_size(ed->doc->nodes), i, k;
    ed->numbers = json_object();
    ed->animated = allocate(bool, node_count + 1);
    bool ok = ed->numbers && ed->animated;
    for (light_extension e = 0; ok && e < LIGHTS_NONE; e++) ok = count_users(ed->doc, e, &ed->users[e]);

    json_t *each, *channel;
    for (i = 0; ok && (each = json_array_get(ed->doc->nodes, i)); i++) {
        const char *name = json_string_value(json_object_get(each, "name"));
        ok = !name || i >= own_nodes ||
             json_object_set_new(ed->numbers, name,
                                 json_object_get(ed->numbers, name) ? json_null()
                                                                    : json_integer((json_int_t)i)) == 0;
    }
    for (i = 0; ok && (each = json_array_get(json_object_get(ed->doc->root, "animations"), i)); i++)
        json_array_foreach (json_object_get(each, "channels"), k, channel)
            ed->animated[index_in(json_object_get(channel, "target"), "node", node_count)] = true;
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
    if (has(e, "matrix") && ed->animated[node->number])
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

static status set_light(const edit *e, json_t *light, light_extension stated, error *err)
{
    bool ok = (!has(e, "color") || set_numbers(light, "color", 3, e->color)) &&
              (!has(e, "intensity") ||
               json_object_set_new(light, light_intensity_key(stated), json_real(e->intensity)) == 0);
    return ok ? STATUS_OK : FAIL_MEMORY(err);
}

/* An edit is of one node, so a definition that others have too is copied first. */
static status relight(editor *ed, const edit *e, const item *node, error *err)
{
    light_extension stated = light_extension_of(node->json);
    if (stated == LIGHTS_NONE) return REFUSE(&e->self, err, "node %u has no light", node->number);
    json_t *link = light_member(node->json, stated), *lights = light_definitions(ed->doc, stated);
    user_counts *users = &ed->users[stated];
    size_t number = index_in(link, "light", users->count);
    if (!json_is_object(json_array_get(lights, number)))
        return REFUSE(&e->self, err, "node %u has no light", node->number);
    if (stated == LIGHTS_IES) return set_light(e, link, stated, err);
    if (users->items[number] > 1) {
        users->items[number]--;
        json_t *copy = json_deep_copy(json_array_get(lights, number));
        number = users->count;
        if (json_array_append_new(lights, copy) != 0 || !array_push(users, 1) ||
            !gltf_set_whole(link, "light", number))
            return FAIL_MEMORY(err);
    }
    return set_light(e, json_array_get(lights, number), stated, err);
}

static status make_edit(editor *ed, const json_t *edits, size_t number, error *err)
{
    edit e;
    item node;
    TRY(read_edit(edits, number, &e, err));
    TRY(find_node(ed, &e, &node, err));
    TRY(move(ed, &e, &node, err));
    return has(&e, "color") || has(&e, "intensity") ? relight(ed, &e, &node, err) : STATUS_OK;
}

status gltf_edit(gltf *doc, size_t own_nodes, const json_t *edits, error *err)
{
    if (json_array_size(edits) == 0) return STATUS_OK;
    editor ed = {.doc = doc};
    status st = index_document(&ed, own_nodes) ? STATUS_OK : FAIL_MEMORY(err);
    for (size_t i = 0; st == STATUS_OK && i < json_array_size(edits); i++) st = make_edit(&ed, edits, i, err);
    json_decref(ed.numbers);
    for (light_extension e = 0; e < LIGHTS_NONE; e++) array_free(&ed.users[e]);
    free(ed.animated);
    return st == STATUS_BAD_SCENE ? STATUS_USAGE : st;
}
