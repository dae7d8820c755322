#include "client/edits_file.h"

#include "client/json_file.h"
#include "core/io/gltf/edits.h"

status edits_file_read(const char *path, json_t **out, error *err)
{
    *out = NULL;
    if (!path) return STATUS_OK;
    json_t *root;
    TRY(json_file_read(path, &root, err));
    json_t *list = json_is_object(root) ? json_object_get(root, "edits") : root;
    status st = edits_check(list, err);
    if (st == STATUS_OK) *out = json_incref(list);
    json_decref(root);
    return blame_file(path, st, err);
}
