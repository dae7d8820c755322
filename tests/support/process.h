/* Runs programs for tests, which start in the repository's root. Whatever cannot be done fails the test. */
#pragma once
#include <stddef.h>
#include <stdio.h>
#include <sys/types.h>

/* A list of arguments that ends in NULL: `process_run(ARGS("curl", "-s", url))`. */
#define ARGS(...) ((const char *const[]){__VA_ARGS__, NULL})

typedef struct {
    char text[1024];
} short_text;

/* Like printf. `format_text("%s/out", folder).text` lasts until the end of its statement. */
short_text format_text(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* The path of one of our programs, in $BEAMBAKE_BUILD or else in build. */
short_text program_path(const char *name);

/* A new empty folder under $TMPDIR, and its removal with all that it holds. */
short_text scratch_create(void);
void scratch_remove(const char *folder);

typedef struct {
    pid_t pid;
    FILE *out, *err;
} process;

typedef struct {
    int exit_status; /* 128 + the signal, if one ended it */
    char *out, *err; /* all that it printed, and a NUL */
    size_t out_size;
} outcome;

/* argv[0] is looked up in $PATH unless it has a slash. The program has no input, and dies with the test. */
process process_start(const char *const argv[]);

/* Waits until the program has printed `part` on `stream`, which is its `out` or `err`.
 * Returns all that it has printed there, which the caller frees. */
char *process_await(const process *p, FILE *stream, const char *part);

/* Waits for it to end. One that hangs is killed, and fails the test. */
outcome process_finish(process *p);

outcome process_run(const char *const argv[]);
void outcome_free(outcome *o);
