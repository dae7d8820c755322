/* A name for each of several scenes, which serves as its result's folder.
 *
 * It is the file's name without its ending. Scenes that share one get as many of their folders before it as
 * tell them apart, and their endings after it if they share a folder: a-level, b-level-glb, b-level-gltf. So
 * a name does not depend on the scenes' order. No two differ only in case. */
#pragma once
#include <limits.h>
#include <stdbool.h>
#include <stddef.h>

typedef struct {
    char text[NAME_MAX + 1]; /* empty for a file that was named before */
} scene_name;

/* Fills one name for each path. False if memory runs out. */
bool scene_names_choose(const char *const *paths, size_t count, scene_name *out);
