/* What the server calls the files that it sends. */
#pragma once

typedef enum { MEDIA_RESULT, MEDIA_PAGE } media_use;

/* The Content-Type for a name's extension, or NULL if no such file has that use. So whatever a bake writes,
 * no browser takes it for a page or a script. */
const char *media_type_of(const char *name, media_use use);
