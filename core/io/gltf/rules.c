#include "core/io/gltf/rules.h"

#include "core/base/text.h"
#include "core/io/gltf/document.h"
#include "core/io/gltf/extras.h"
#include "core/scene/parts.h"

#include <fnmatch.h>
#include <string.h>

/* Checking ----------------------------------------------------------------------------------------------- */

static bool is_pattern(const char *key) { return strcmp(key, "name") == 0 || strcmp(key, "material") == 0; }

static status check_member(const item *rule, const char *key, const json_t *value, error *err)
{
    if (is_pattern(key)) return item_text(rule, key, &(const char *){NULL}, err);
    text_guess guess = {.typed = key};
    text_guess_offer(&guess, "name"), text_guess_offer(&guess, "material");
    for (size_t i = 0; i < NODE_EXTRAS; i++) {
        text_guess_offer(&guess, extras_keys[i]);
        if (strcmp(key, extras_keys[i]) != 0) continue;
        if (i >= NUMBER_EXTRAS || (json_is_number(value) && !item_get(rule, "material"))) return STATUS_OK;
        return REFUSE(rule, err, "%s must be a number, in a rule that has no material", key);
    }
    return REFUSE(rule, err, "it has the unknown member \"%.64s\"%s", key,
                  text_guess_hint(&guess, "\"", "\"").text);
}

static status check_rule(const item *rule, error *err)
{
    if (!item_get(rule, "name") && !item_get(rule, "material"))
        return REFUSE(rule, err, "it must be an object with a name, a material or both");
    const char *key;
    json_t *value;
    json_object_foreach (rule->json, key, value) TRY(check_member(rule, key, value, err));
    return extras_read(rule, &EXTRAS_DEFAULT, err);
}

status rules_check(const json_t *rules, error *err)
{
    if (!json_is_array(rules)) return FAIL(err, STATUS_USAGE, "objects must be none, or a list of rules");
    for (size_t i = 0; i < json_array_size(rules); i++) {
        item rule = item_at(rules, "objects: rule", i);
        if (check_rule(&rule, err) != STATUS_OK) return STATUS_USAGE;
    }
    return STATUS_OK;
}

/* Matching ----------------------------------------------------------------------------------------------- */

static const char *pattern_of(const json_t *rule, const char *key)
{
    return json_string_value(json_object_get(rule, key));
}

/* A name matches itself too, whatever brackets it has. */
static bool matches(const char *pattern, const char *name)
{
    return !pattern || (name && strcmp(pattern, name) == 0) || fnmatch(pattern, name ? name : "", 0) == 0;
}

static bool matches_node(const gltf *doc, const json_t *rule, size_t number)
{
    item node = item_at(doc->nodes, "node", number);
    const char *pattern = pattern_of(rule, "name"), *mesh = gltf_mesh_name(doc, &node);
    return matches(pattern, node.name) || (mesh && matches(pattern, mesh));
}

static bool matches_material(const gltf *doc, const json_t *rule, size_t number)
{
    return matches(pattern_of(rule, "material"), item_at(doc->materials, "material", number).name);
}

/* Applying ----------------------------------------------------------------------------------------------- */

static bool give_extras(json_t *node, json_t *rule)
{
    json_t *extras = extras_to_change(node), *value;
    const char *key;
    json_object_foreach (rule, key, value)
        if (!is_pattern(key) && json_object_set(extras, key, value) != 0) return false;
    return extras != NULL;
}

status rules_apply_to_nodes(gltf *doc, const json_t *rules, error *err)
{
    for (size_t i = 0; i < json_array_size(rules); i++) {
        json_t *rule = json_array_get(rules, i);
        for (size_t node = 0; !pattern_of(rule, "material") && node < json_array_size(doc->nodes); node++)
            if (matches_node(doc, rule, node) && !give_extras(json_array_get(doc->nodes, node), rule))
                return FAIL_MEMORY(err);
    }
    return STATUS_OK;
}

/* A triangle's group is 1 + its material, if a rule matches that. */
static bool group_by_material(const gltf *doc, const json_t *rules, const scene *s, triangle_groups *groups)
{
    bool *is_ruled = allocate(bool, s->materials.count + 1), ok = is_ruled != NULL;
    for (size_t i = 0; ok && i < json_array_size(rules); i++) {
        const json_t *rule = json_array_get(rules, i);
        for (size_t m = 0; pattern_of(rule, "material") && m < s->materials.count; m++)
            is_ruled[m + 1] |= matches_material(doc, rule, m);
    }
    for (size_t i = 0; ok && i < s->meshes.count; i++) {
        const scene_mesh *mesh = &s->meshes.items[i];
        for (const scene_primitive *p = mesh->primitives; ok && p < mesh->primitives + mesh->primitive_count;
             p++) {
            if (!is_ruled[p->material]) continue;
            ok = groups->items[i] || (groups->items[i] = allocate(uint32_t, mesh->triangle_count));
            for (uint32_t t = 0; ok && t < p->triangle_count; t++)
                groups->items[i][p->first_triangle + t] = p->material;
        }
    }
    free(is_ruled);
    return ok;
}

/* The rules by name are in its extras already. They count again where they come after one by material. */
static status rule_part(const gltf *doc, const json_t *rules, size_t material, scene *s, scene_instance *part,
                        error *err)
{
    node_extras extras = {part->role, part->texel_scale, part->detail,
                          .group = s->groups.names[part->group].text};
    bool has_begun = false;
    for (size_t i = 0; i < json_array_size(rules); i++) {
        item rule = item_at(rules, "rule", i);
        if (!matches_material(doc, rule.json, material) || !matches_node(doc, rule.json, part->node))
            continue;
        has_begun |= pattern_of(rule.json, "material") != NULL;
        if (has_begun) TRY(extras_read(&rule, &extras, err));
    }
    if (extras.role.kind == ROLE_MOVING && !extras.role.mover) extras.role.mover = part->node + 1;
    if (extras.role.kind == ROLE_LOD && extras.role.level == 0) extras.role.family = 0;
    return extras_apply(&extras, s, part, err);
}

status rules_apply_to_materials(const gltf *doc, const json_t *rules, scene *s, error *err)
{
    if (!rules) return STATUS_OK;
    triangle_groups groups;
    uint32_t *group_of = NULL;
    bool ok = triangle_groups_create(s, &groups) && group_by_material(doc, rules, s, &groups) &&
              scene_divide(s, &groups, &group_of);
    status st = ok ? STATUS_OK : FAIL_MEMORY(err);
    for (size_t i = 0; st == STATUS_OK && i < s->instances.count; i++) {
        scene_instance *part = &s->instances.items[i];
        if (group_of[part->mesh]) st = rule_part(doc, rules, group_of[part->mesh] - 1, s, part, err);
    }
    triangle_groups_free(&groups);
    free(group_of);
    return st;
}

/* Remarking ---------------------------------------------------------------------------------------------- */

static bool has_material(const gltf *doc, const json_t *rule, size_t node)
{
    const json_t *primitives =
        json_object_get(gltf_mesh_of(doc, json_array_get(doc->nodes, node)), "primitives");
    for (size_t i = 0; i < json_array_size(primitives); i++) {
        uint32_t material =
            gltf_index_at(json_array_get(primitives, i), "material", json_array_size(doc->materials));
        if (material != GLTF_NONE && matches_material(doc, rule, material)) return true;
    }
    return false;
}

status rules_remark(const gltf *doc, const json_t *rules, warnings *w, error *err)
{
    for (size_t i = 0; i < json_array_size(rules); i++) {
        const json_t *rule = json_array_get(rules, i);
        const char *name = pattern_of(rule, "name"), *material = pattern_of(rule, "material");
        size_t node = 0, count = json_array_size(doc->nodes);
        while (node < count &&
               !(matches_node(doc, rule, node) && (!material || has_material(doc, rule, node))))
            node++;
        if (node < count) continue;
        TRY(warnings_raise(
            w, WARNING_UNMATCHED_RULE, WARNING_NO_NODE, NULL, err,
            "Rule %zu of objects does nothing, since no node%s%.64s%s has %s%.64s%s. A pattern "
            "must match a whole name, and capitals count.",
            i, name && material ? " named \"" : "", name && material ? name : "",
            name && material ? "\"" : "", material ? "a material named \"" : "the name \"",
            material ? material : name, "\""));
    }
    return STATUS_OK;
}
