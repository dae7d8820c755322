#include "core/base/named_files.h"

#include <string.h>

bool named_files_add(named_files *files, const char *name, bytes *content)
{
    named_file file = {strdup(name), *content, digest_of(span_of(content))};
    *content = (bytes){0};
    if (file.name && array_push(files, file)) return true;
    free(file.name);
    array_free(&file.content);
    return false;
}

void named_files_free(named_files *files)
{
    for (size_t i = 0; i < files->count; i++) {
        free(files->items[i].name);
        array_free(&files->items[i].content);
    }
    array_free(files);
}

const named_file *named_files_find(const named_files *files, const char *name)
{
    for (size_t i = 0; i < files->count; i++)
        if (strcmp(files->items[i].name, name) == 0) return &files->items[i];
    return NULL;
}

status named_files_get(const named_files *files, const char *name, const named_file **out, error *err)
{
    *out = named_files_find(files, name);
    return *out ? STATUS_OK : FAIL(err, STATUS_USAGE, "the settings name %.200s, which was not given", name);
}
