/* The tiles that a rebake streams to an editor, as the server passes them on. It never reads them. */
#pragma once
#include <jansson.h>
#include <limits.h>
#include <stdbool.h>

/* The file of one light's tiles, given the stem of a bake's. False if there is no such light. */
bool tiles_path(const char *stem, const char *light, char out[PATH_MAX]);
void tiles_remove(const char *stem);

bool tiles_is_base(const json_t *base); /* a list of hashes */
