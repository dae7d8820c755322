#include "core/io/gltf/node_roles.h"

#include "core/base/text.h"
#include "core/io/gltf/motion.h"

#include <string.h>
#include <strings.h>

#define MOST_LEVEL 62   /* in a name */
#define STATED_FINEST 2 /* the bit of LOD0. The one below is for a name with no level. */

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
        if (text_starts_with(name, prefixes[i])) return "Unreal takes a mesh with such a name for a collider";
    return NULL;
}

/* Levels of detail --------------------------------------------------------------------------------------- */

/* A name, taken apart. What is left is the same for all the levels of one thing, and for its copies. */
typedef struct {
    size_t from, to, end; /* all up to the first is left, and from the second to the third */
    uint32_t level;
    bool has_level;
} level_name;

static bool starts_level_word(const char *name, size_t at)
{
    if (at == 0 || !is_letter(name[at - 1])) return strncasecmp(name + at, "lod", 3) == 0;
    return name[at - 1] >= 'a' && strncmp(name + at, "LOD", 3) == 0;
}

/* It loses a copy's number, as in "Rock.001", and the last word such as "LOD1" or "lod_1". */
static level_name parse_level(const char *name)
{
    size_t end = strlen(name), digits = end;
    while (digits > 0 && is_digit(name[digits - 1])) digits--;
    if (digits > 0 && digits < end && name[digits - 1] == '.') end = digits - 1;

    for (size_t at = end; at-- > 0;) {
        if (!starts_level_word(name, at)) continue;
        size_t first = at + 3 + (name[at + 3] == '_');
        level_name n = {at - (at > 0 && strchr("_-. ", name[at - 1])), first, end, 0, true};
        for (; is_digit(name[n.to]) && n.level <= MOST_LEVEL; n.to++)
            n.level = n.level * 10 + (uint32_t)(name[n.to] - '0');
        if (n.to > first && n.to <= end && n.level <= MOST_LEVEL && !is_letter(name[n.to])) return n;
    }
    return (level_name){end, end, end, 0, false};
}

typedef struct {
    json_t *by_name;  /* a family has the number of its first node, plus 1 */
    uint64_t *levels; /* for each: a bit for each level that a name states */
} named_families;

/* In the second pass, a mesh whose name states no level is the finest of a family that lacks one. */
static bool join_family(const gltf *doc, uint32_t node, bool is_second_pass, named_families *all,
                        object_role *role)
{
    const char *name = name_of(doc, node);
    level_name n = parse_level(name);
    if (role->family || n.has_level == is_second_pass || why_hidden(name)) return true;
    char *key = allocate(char, n.end + 1);
    if (!key) return false;
    memcpy(key, name, n.from), memcpy(key + n.from, name + n.to, n.end - n.to);
    bool ok = is_second_pass || json_object_get(all->by_name, key) ||
              json_object_set_new_nocheck(all->by_name, key, json_integer((json_int_t)node + 1)) == 0;
    uint32_t family = (uint32_t)json_integer_value(json_object_get(all->by_name, key));
    bool stands_for_finest = family && *key && !(all->levels[family - 1] & STATED_FINEST) &&
                             gltf_mesh_of(doc, json_array_get(doc->nodes, node));
    free(key);
    if (!family || (is_second_pass && !stands_for_finest)) return ok;
    role->family = family, role->level = is_second_pass ? 0 : n.level + 1;
    all->levels[family - 1] |= (uint64_t)1 << role->level;
    return true;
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
    named_families all = {json_object(), allocate(uint64_t, count)};
    bool ok = all.by_name && all.levels;
    for (int pass = 0; pass < 2; pass++)
        for (uint32_t i = 0; ok && i < count; i++) {
            object_role *role = &nodes[i].extras.role;
            if (nodes[i].finest != GLTF_NONE)
                role->family = nodes[i].finest + 1, role->level = nodes[i].level;
            if (nodes[i].in_scene && !nodes[i].is_hidden) ok = join_family(doc, i, pass == 1, &all, role);
        }
    for (size_t i = 0; ok && i < count; i++) {
        placement *node = &nodes[order[i]];
        object_role *role = &node->extras.role;
        rank_level(all.levels, role);
        if (node->parent == GLTF_NONE || role->level > 0) continue;
        const object_role *above = &nodes[node->parent].extras.role;
        if (!role->family || above->level > 0) role->family = above->family, role->level = above->level;
    }
    json_decref(all.by_name);
    free(all.levels);
    return ok;
}

/* Moving ------------------------------------------------------------------------------------------------- */

static const json_t *skin_of(const gltf *doc, size_t node)
{
    return gltf_referent(json_array_get(doc->nodes, node), "skin", doc->skins);
}

/* NULL if the skin has no such joint. */
static placement *joint_of(const gltf *doc, const json_t *skin, size_t number, placement *nodes)
{
    const json_t *joint = json_array_get(json_object_get(skin, "joints"), number);
    uint32_t node = gltf_index(joint, json_array_size(doc->nodes));
    return node == GLTF_NONE ? NULL : &nodes[node];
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
        role->has_level_by_name = nodes[role->family - 1].finest == GLTF_NONE;
        role->reason = role->has_level_by_name ? "its name, or a parent's, has a level of detail"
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
