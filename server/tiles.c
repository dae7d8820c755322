#include "server/tiles.h"

#include "core/base/array.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { HASH_DIGITS = 64 };

static const char *const tile_lights[] = {"direct", "all"};

bool tiles_path(const char *stem, const char *light, char out[PATH_MAX])
{
    for (size_t i = 0; i < COUNT_OF(tile_lights); i++)
        if (strcmp(light, tile_lights[i]) == 0)
            return snprintf(out, PATH_MAX, "%s.%s", stem, light) < PATH_MAX;
    return false;
}

void tiles_remove(const char *stem)
{
    char path[PATH_MAX];
    for (size_t i = 0; *stem && i < COUNT_OF(tile_lights); i++)
        if (tiles_path(stem, tile_lights[i], path)) unlink(path);
}

bool tiles_is_base(const json_t *base)
{
    bool is_base = json_is_array(base);
    for (size_t i = 0; is_base && i < json_array_size(base); i++) {
        const json_t *hash = json_array_get(base, i);
        is_base = json_string_length(hash) == HASH_DIGITS &&
                  strspn(json_string_value(hash), "0123456789abcdef") == HASH_DIGITS;
    }
    return is_base;
}
