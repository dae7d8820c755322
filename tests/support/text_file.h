/* Reads the repository's own text, for tests that hold it against the programs. */
#pragma once
#include <glob.h>

/* All of the file, and a NUL. The caller frees it. */
char *text_file_read(const char *path);

/* The README, and then the pages under docs. Release with globfree. */
glob_t manual_pages(void);
