/* Takes a scene's objects apart, for when some triangles of a mesh need other treatment than the rest. Each
 * part is an instance of its own with the same node, and knows which of the file's triangles it has. */
#pragma once
#include "core/scene/scene.h"

/* A mesh of some of another's triangles, whose numbers rise. False if memory runs out. Either way the caller
 * frees *out. */
bool mesh_subset(const scene_mesh *from, const uint32_t *triangles, uint32_t count, scene_mesh *out);

/* The number that a triangle of the primitive has in the file's primitive. */
static inline uint32_t mesh_source_triangle(const scene_mesh *mesh, const scene_primitive *p,
                                            uint32_t triangle)
{
    return mesh->source_triangles ? mesh->source_triangles[triangle] : triangle - p->first_triangle;
}

/* For each of a scene's meshes: a group for each triangle, or NULL if all are in group 0. */
typedef ARRAY(uint32_t *) triangle_groups;

/* With all of them NULL. False if memory runs out. */
bool triangle_groups_create(const scene *s, triangle_groups *out);
void triangle_groups_free(triangle_groups *groups);

/* Replaces each instance by one for each group that its mesh has. The caller frees *group_of, which has the
 * group of each of the new meshes. False if memory runs out, and the scene is then fit only to be freed. */
bool scene_divide(scene *s, const triangle_groups *groups, uint32_t **group_of);

/* The same, and the caller frees *origin_of too, which has the old number of each of the new instances. */
bool scene_divide_tracing(scene *s, const triangle_groups *groups, uint32_t **group_of, uint32_t **origin_of);

/* Removes the other instances, and the meshes that no instance has left. False if memory runs out. */
bool scene_keep(scene *s, const bool *keep);
