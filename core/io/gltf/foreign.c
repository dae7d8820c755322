#include "core/io/gltf/foreign.h"

#define EXPORT "export it with File > Export > glTF 2.0, with \"Punctual Lights\" on under Include > Data"
#define IMPORT ", not glTF: import it into Blender, and " EXPORT

/* How far into a file an OBJ's first vertex is looked for, past its comments. */
#define OBJ_REACH 65536

/* No line of JSON starts as these do. */
static bool is_obj(span file)
{
    for (size_t at = 0; at < file.size && at < OBJ_REACH; at++) {
        if (at > 0 && file.data[at - 1] != '\n') continue;
        span line = {file.data + at, file.size - at};
        if (span_starts_with(line, "v ") || span_starts_with(line, "v\t") ||
            span_starts_with(line, "mtllib "))
            return true;
    }
    return false;
}

status foreign_refuse(span file, error *err)
{
    static const struct {
        const char *signature, *advice;
    } kinds[] = {
        {"Kaydara FBX Binary", "an FBX file" IMPORT},
        {"<?xml", "XML, such as COLLADA" IMPORT},
        {"#usda", "a USD file" IMPORT},
        {"PXR-USDC", "a USD file" IMPORT},
        {"ply", "a PLY file" IMPORT},
        {"solid", "an STL file" IMPORT},
        {"; FBX", "a text FBX file, not glTF: save it as binary FBX, import that into Blender, and " EXPORT},
        {"BLENDER", "a .blend file, not glTF: open it in Blender, and " EXPORT},
        {"\x28\xB5\x2F\xFD",
         "compressed with zstd, as a .blend file may be: open that in Blender, and " EXPORT},
        {"\x1F\x8B",
         "compressed with gzip: unpack it, or if it is a .blend file, open it in Blender, and " EXPORT},
        {"PK\x03\x04", "a zip archive: unpack it, and bake the .gltf or .glb in it"},
        {"version https://git-lfs", "a Git LFS pointer: fetch the file itself with `git lfs pull`"},
        {"\xFF\xFE", "UTF-16 text, and glTF must be UTF-8: save it again as that"},
        {"\xFE\xFF", "UTF-16 text, and glTF must be UTF-8: save it again as that"},
    };
    if (span_starts_with(file, "glTF")) return STATUS_OK;
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (span_starts_with(file, kinds[i].signature))
            return FAIL(err, STATUS_BAD_SCENE, "the scene is %s", kinds[i].advice);
    if (!is_obj(file)) return STATUS_OK;
    return FAIL(err, STATUS_BAD_SCENE,
                "the scene is an OBJ file, not glTF, and has no lights: import it into Blender, add some, "
                "and " EXPORT);
}
