#include "core/io/gltf/node_roles.h"

#include "core/io/gltf/motion.h"

#include <string.h>
#include <strings.h>

#define MOST_LEVEL 63 /* in a name */

static bool is_digit(char c) { return c >= '0' && c <= '9'; }
static bool is_letter(char c) { return (c | 0x20) >= 'a' && (c | 0x20) <= 'z'; }

/* A node with none goes by its mesh's. */
static const char *name_of(const gltf *doc, uint32_t number)
{
    item node = item_at(doc->nodes, "node", number);
    const char *name = node.name ? node.name : gltf_mesh_name(doc, &node);
    return name ? name : "";
}

/* Hidden ------------------------------------------------------------------------------------------------- */

/* As Godot's importer has it: after a dollar sign anywhere, or last but for a copy's number. */
static bool has_import_hint(const char *name, const char *hint)
{
    size_t end = strlen(name), size = strlen(hint);
    for (const char *sign = name; (sign = strchr(sign, '$')); sign++)
        if (strncasecmp(sign + 1, hint, size) == 0) return true;
    while (end > 0 && (is_digit(name[end - 1]) || strchr("._ ", name[end - 1]))) end--;
    return end > size && strchr("-_", name[end - size - 1]) &&
           strncasecmp(name + end - size, hint, size) == 0;
}

static const char *why_hidden(const char *name)
{
    static const char *const hints[] = {"colonly", "convcolonly", "navmesh", "occonly"}, *const prefixes[] = {
                                                                                             "UCX_", "UBX_",
                                                                                             "USP_", "UCP_"};
    for (size_t i = 0; i < COUNT_OF(hints); i++)
        if (has_import_hint(name, hints[i])) return "Godot does not draw a mesh with such a name";
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (strncmp(name, prefixes[i], strlen(prefixes[i])) == 0)
            return "Unreal takes a mesh with such a name for a collider";
    return NULL;
}

/* Levels of detail --------------------------------------------------------------------------------------- */

/* Finds the last "LOD1" or "lod_1" that is a word of its own, and where its digits start and end. */
static bool find_level(const char *name, size_t *from, size_t *to, uint32_t *level)
{
    for (size_t i = strlen(name); i-- > 0;) {
        if (strncasecmp(name + i, "lod", 3) != 0 || (i > 0 && is_letter(name[i - 1]))) continue;
        *from = *to = i + 3 + (name[i + 3] == '_');
        for (*level = 0; is_digit(name[*to]) && *level <= MOST_LEVEL; ++*to)
            *level = *level * 10 + (uint32_t)(name[*to] - '0');
        if (*to > *from && *level <= MOST_LEVEL && !is_letter(name[*to])) return true;
    }
    return false;
}

/* A family is the nodes whose names differ only in their levels, and has the number of its first node plus 1.
 * `levels` gets a bit for each level of each. */
static bool name_family(const char *name, uint32_t node, json_t *families, uint64_t *levels,
                        object_role *role)
{
    size_t from, to, size = strlen(name);
    uint32_t level;
    if (role->family || !find_level(name, &from, &to, &level)) return true;
    char *key = allocate(char, size + 1);
    if (!key) return false;
    memcpy(key, name, from), memcpy(key + from, name + to, size - to);
    bool ok = json_object_get(families, key) ||
              json_object_set_new_nocheck(families, key, json_integer((json_int_t)node + 1)) == 0;
    if (ok) {
        role->family = (uint32_t)json_integer_value(json_object_get(families, key)), role->level = level;
        levels[role->family - 1] |= (uint64_t)1 << level;
    }
    free(key);
    return ok;
}

/* Names may skip levels, or start at any. A family of one level is none. */
static void rank_level(const uint64_t *levels, object_role *role)
{
    uint64_t all = role->family ? levels[role->family - 1] : 0;
    if (!all) return;
    role->level = (uint32_t)__builtin_popcountll(all & (((uint64_t)1 << role->level) - 1));
    if (__builtin_popcountll(all) == 1) role->family = 0;
}

static bool find_families(const gltf *doc, const uint32_t *order, placement *nodes)
{
    size_t count = json_array_size(doc->nodes);
    json_t *families = json_object();
    uint64_t *levels = allocate(uint64_t, count);
    bool ok = families && levels;
    for (uint32_t i = 0; ok && i < count; i++) {
        object_role *role = &nodes[i].extras.role;
        if (nodes[i].finest != GLTF_NONE) role->family = nodes[i].finest + 1, role->level = nodes[i].level;
        if (nodes[i].in_scene && !nodes[i].is_hidden && !why_hidden(name_of(doc, i)))
            ok = name_family(name_of(doc, i), i, families, levels, role);
    }
    for (size_t i = 0; ok && i < count; i++) {
        placement *node = &nodes[order[i]];
        object_role *role = &node->extras.role;
        rank_level(levels, role);
        if (node->parent == GLTF_NONE || role->level > 0) continue;
        const object_role *above = &nodes[node->parent].extras.role;
        if (!role->family || above->level > 0) role->family = above->family, role->level = above->level;
    }
    json_decref(families);
    free(levels);
    return ok;
}

/* Moving ------------------------------------------------------------------------------------------------- */

static const json_t *skin_of(const gltf *doc, size_t node)
{
    const json_t *skin = json_object_get(json_array_get(doc->nodes, node), "skin");
    return json_is_integer(skin) ? json_array_get(doc->skins, (size_t)json_integer_value(skin)) : NULL;
}

/* NULL if the skin has no such joint. */
static placement *joint_of(const gltf *doc, const json_t *skin, size_t number, placement *nodes)
{
    const json_t *joint = json_array_get(json_object_get(skin, "joints"), number);
    size_t node = (size_t)json_integer_value(joint);
    return json_is_integer(joint) && node < json_array_size(doc->nodes) ? &nodes[node] : NULL;
}

/* A mover is the topmost node that moves, with all below it. A skinned mesh belongs to that of its skeleton,
 * as does whatever hangs from a joint. */
static void find_movers(const gltf *doc, const uint32_t *order, const uint8_t *motion, placement *nodes)
{
    size_t count = json_array_size(doc->nodes);
    for (size_t i = 0; i < count; i++) {
        object_role *role = &nodes[order[i]].extras.role;
        uint32_t parent = nodes[order[i]].parent;
        bool moves = role->reason ? role->kind == ROLE_MOVING : motion[order[i]] & MOTION_TRANSFORM;
        role->mover = parent == GLTF_NONE ? 0 : nodes[parent].extras.role.mover;
        if (!role->mover && moves) role->mover = order[i] + 1;
    }
    for (uint32_t i = 0; i < count; i++) {
        object_role *role = &nodes[i].extras.role;
        const json_t *skin = skin_of(doc, i);
        if (role->mover || !(skin || motion[i] & MOTION_WEIGHTS)) continue;
        const placement *joint = joint_of(doc, skin, 0, nodes);
        role->mover = !joint                     ? i + 1
                      : joint->extras.role.mover ? joint->extras.role.mover
                                                 : (uint32_t)(joint - nodes) + 1;
    }
}

/* Roles -------------------------------------------------------------------------------------------------- */

static void settle_role(const gltf *doc, uint32_t node, const placement *nodes, object_role *role)
{
    if (role->reason) {
        if (role->kind == ROLE_LOD && role->level == 0) role->family = 0; /* its place will tell */
        return;
    }
    if ((role->reason = why_hidden(name_of(doc, node)))) {
        role->kind = ROLE_HIDDEN;
    } else if (role->level > 0) {
        role->kind = ROLE_LOD;
        role->reason = nodes[role->family - 1].finest == GLTF_NONE
                           ? "its name, or a parent's, has a level of detail"
                           : "MSFT_lod makes it a coarser level";
    } else if (role->mover) {
        role->kind = ROLE_MOVING;
        role->reason = skin_of(doc, node) ? "it has a skin" : "an animation changes it, or a parent";
    }
}

bool node_roles_infer(const gltf *doc, const uint32_t *order, placement *nodes)
{
    uint8_t *motion = motion_of_nodes(doc);
    bool ok = motion && find_families(doc, order, nodes);
    if (ok) find_movers(doc, order, motion, nodes);
    for (uint32_t i = 0; ok && i < json_array_size(doc->nodes); i++)
        if (nodes[i].in_scene) settle_role(doc, i, nodes, &nodes[i].extras.role);
    free(motion);
    return ok;
}
