#include "server/routes/media_type.h"

#include "core/base/array.h"

#include <string.h>

static const struct {
    const char *extension, *type;
    media_use use;
} types[] = {
    {".exr", "image/x-exr", MEDIA_RESULT},
    {".png", "image/png", MEDIA_RESULT},
    {".ktx2", "image/ktx2", MEDIA_RESULT},
    {".dds", "image/vnd-ms.dds", MEDIA_RESULT},
    {".glb", "model/gltf-binary", MEDIA_RESULT},
    {".json", "application/json", MEDIA_RESULT},
    {".html", "text/html; charset=utf-8", MEDIA_PAGE},
    {".css", "text/css; charset=utf-8", MEDIA_PAGE},
    {".js", "text/javascript; charset=utf-8", MEDIA_PAGE},
    {".svg", "image/svg+xml", MEDIA_PAGE},
    {".wasm", "application/wasm", MEDIA_PAGE},
};

const char *media_type_of(const char *name, media_use use)
{
    const char *extension = strrchr(name, '.');
    for (size_t i = 0; extension && i < COUNT_OF(types); i++)
        if (types[i].use == use && strcmp(extension, types[i].extension) == 0) return types[i].type;
    return NULL;
}
