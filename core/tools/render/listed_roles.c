#include "core/tools/render/listed_roles.h"

#include "core/scene/parts.h"

#include <string.h>

typedef struct {
    scene_instance *first, *end;
} node_instances;

static node_instances instances_of(const scene *s, const json_t *entry)
{
    const json_t *number = json_object_get(entry, "node");
    json_int_t node = json_is_integer(number) ? json_integer_value(number) : -1;
    size_t low = 0, high = s->instances.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (s->instances.items[middle].node < node)
            low = middle + 1;
        else
            high = middle;
    }
    while (high < s->instances.count && s->instances.items[high].node == node) high++;
    return (node_instances){s->instances.items + low, s->instances.items + high};
}

static bool group_by_primitive(const scene_mesh *mesh, uint32_t **groups)
{
    if (*groups) return true;
    if (!(*groups = allocate(uint32_t, mesh->triangle_count))) return false;
    for (uint32_t i = 0; i < mesh->primitive_count; i++)
        for (uint32_t t = 0; t < mesh->primitives[i].triangle_count; t++)
            (*groups)[mesh->primitives[i].first_triangle + t] = i;
    return true;
}

static bool divide(const json_t *entries, scene *s)
{
    triangle_groups groups;
    uint32_t *group_of = NULL;
    bool ok = triangle_groups_create(s, &groups);
    for (size_t i = 0; ok && i < json_array_size(entries); i++) {
        const json_t *entry = json_array_get(entries, i);
        node_instances own = instances_of(s, entry);
        if (own.first < own.end && json_object_get(entry, "primitives"))
            ok = group_by_primitive(&s->meshes.items[own.first->mesh], &groups.items[own.first->mesh]);
    }
    ok = ok && scene_divide(s, &groups, &group_of);
    if (ok) qsort(s->instances.items, s->instances.count, sizeof(scene_instance), scene_instance_compare);
    triangle_groups_free(&groups);
    free(group_of);
    return ok;
}

static bool covers(const json_t *entry, const scene_mesh *part)
{
    const json_t *primitives = json_object_get(entry, "primitives");
    for (size_t i = 0; i < json_array_size(primitives); i++)
        if (json_integer_value(json_array_get(primitives, i)) == part->primitives[0].number) return true;
    return !primitives;
}

/* One that a later version may add is taken for static. */
static role_kind kind_of(const json_t *entry)
{
    const char *name = json_string_value(json_object_get(entry, "role"));
    for (role_kind kind = 0; name && kind < ROLE_COUNT; kind++)
        if (strcmp(name, role_names[kind]) == 0) return kind;
    return ROLE_STATIC;
}

static void set_kind(scene_instance *placed, role_kind kind)
{
    object_role role = placed->role;
    role.kind = kind;
    instance_set_role(placed, role);
}

status listed_roles_apply(const json_t *manifest, scene *s, error *err)
{
    const json_t *entries = json_object_get(manifest, "roles");
    if (!json_is_array(entries) || s->instances.count == 0) return STATUS_OK;
    if (!divide(entries, s)) return FAIL_MEMORY(err);
    for (size_t i = 0; i < s->instances.count; i++) set_kind(&s->instances.items[i], ROLE_STATIC);
    for (size_t i = 0; i < json_array_size(entries); i++) {
        const json_t *entry = json_array_get(entries, i);
        node_instances own = instances_of(s, entry);
        for (scene_instance *part = own.first; part < own.end; part++)
            if (covers(entry, &s->meshes.items[part->mesh])) set_kind(part, kind_of(entry));
    }
    return STATUS_OK;
}
