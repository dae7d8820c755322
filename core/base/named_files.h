/* The content of the files that settings name, which the core never opens itself. */
#pragma once
#include "core/base/bytes.h"
#include "core/base/error.h"

typedef struct {
    char *name;
    bytes content;
    digest sha256;
} named_file;

typedef ARRAY(named_file) named_files;

/* Copies the name and takes over the content, even if memory runs out, when it returns false. */
bool named_files_add(named_files *files, const char *name, bytes *content);
void named_files_free(named_files *files);

const named_file *named_files_find(const named_files *files, const char *name); /* or NULL */

/* The same for one that must be there. */
status named_files_get(const named_files *files, const char *name, const named_file **out, error *err);
