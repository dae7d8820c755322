/* A parsed document, as the files of this folder see it.
 *
 * Parsing settles where the bytes are: every buffer and image is loaded, images and IES profiles become
 * buffer views, geometry is decompressed, and every view and accessor is checked. What follows cannot tell a
 * compressed glTF with outside files from a plain GLB. */
#pragma once
#include "core/base/named_files.h"
#include "core/io/gltf/accessor.h"
#include "core/io/gltf/gltf.h"
#include "core/io/gltf/item.h"

/* The GLB's binary chunk, a decoded data URI, an outside file, or something decompressed. */
typedef struct {
    span content;
    uint8_t *owned; /* the content, unless it is borrowed from the source */
} gltf_file;

typedef struct {
    uint32_t file;
    uint32_t offset, size;
    uint32_t stride; /* or 0 */
} gltf_view;

/* The files that settings name, for lights to put into the document: see embed.h. */
typedef struct {
    const named_files *files; /* borrowed, with their content; or NULL */
    json_t *views, *textures; /* of those that are in, by hash. Both start as NULL */
} gltf_light_files;

struct gltf {
    json_t *root;
    json_t *nodes, *meshes, *materials, *skins; /* the root's lists of objects; NULL where absent */
    ARRAY(gltf_file) files;
    ARRAY(gltf_view) views;
    ARRAY(accessor) accessors;
    gltf_light_files light_files;
    bool has_outside_files;
    scene_limits limits;
    size_t decoded_size; /* what decompressing has taken so far, in bytes */
};

/* Fills in the files and views. `chunk` is the GLB's binary chunk, whose data is NULL if there is none. */
status gltf_load_storage(gltf *doc, const gltf_source *source, span chunk, error *err);

bool gltf_add_view(gltf *doc, uint32_t file); /* of the whole file. False if memory runs out */

const char *gltf_image_type(span image); /* NULL if the content does not tell */

/* Counts memory that decompressing `owner` is about to take, and refuses it if the scene takes too much. */
status gltf_charge_decoded(gltf *doc, const item *owner, size_t size, error *err);

/* Does that, adds a file of so many zeros at *data, and makes *view the whole of it. */
status gltf_add_decoded(gltf *doc, const item *owner, size_t size, gltf_view *view, uint8_t **data,
                        error *err);

/* Appends to one of an object's lists, made if absent. Takes the value, even if NULL or on failure. */
bool gltf_append(json_t *root, const char *list, json_t *value);

/* An object's member that is an object, made if absent. NULL if memory runs out. */
json_t *gltf_member_object(json_t *object, const char *key);

static inline span gltf_view_content(const gltf *doc, uint32_t number)
{
    const gltf_view *view = &doc->views.items[number];
    return (span){doc->files.items[view->file].content.data + view->offset, view->size};
}

static inline const json_t *gltf_primitives_of(const gltf *doc, size_t mesh)
{
    return json_object_get(json_array_get(doc->meshes, mesh), "primitives");
}

/* For a reference that nothing has checked. GLTF_NONE if it is not below `count`. */
static inline uint32_t gltf_index(const json_t *index, size_t count)
{
    double number = json_is_number(index) ? json_number_value(index) : -1;
    return number >= 0 && number < (double)count ? (uint32_t)number : GLTF_NONE;
}

static inline uint32_t gltf_index_at(const json_t *owner, const char *key, size_t count)
{
    return gltf_index(json_object_get(owner, key), count);
}

/* NULL if the owner has no such member, or names one of the list wrongly. */
static inline const json_t *gltf_referent(const json_t *owner, const char *key, const json_t *list)
{
    return json_array_get(list, gltf_index_at(owner, key, json_array_size(list)));
}

static inline const json_t *gltf_mesh_of(const gltf *doc, const json_t *node)
{
    return gltf_referent(node, "mesh", doc->meshes);
}

static inline const char *gltf_mesh_name(const gltf *doc, const item *node)
{
    return json_string_value(json_object_get(gltf_mesh_of(doc, node->json), "name"));
}

static inline bool gltf_set_whole(json_t *object, const char *key, size_t value)
{
    return json_object_set_new(object, key, json_integer((json_int_t)value)) == 0;
}
