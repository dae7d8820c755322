/* How everything fails: a status for the program, and a message for the person. */
#pragma once

/* Up to STATUS_SERVER, the values are the command line's exit statuses. */
typedef enum {
    STATUS_OK = 0,
    STATUS_INTERNAL = 1, /* no disk, a failed system call, or our own mistake */
    STATUS_USAGE = 2,
    STATUS_BAD_SCENE = 3,
    STATUS_LIMIT = 4,
    STATUS_STRICT = 5,
    STATUS_SERVER = 6, /* unreachable or refusing */
    STATUS_NO_MEMORY = 7,
    STATUS_STOPPED = 8, /* at its caller's wish */
} status;

/* The status as users, the job store and other machines know it, where the last two are internal
 * failures. Use it wherever a status leaves the program. */
static inline status status_public(status st) { return st > STATUS_SERVER ? STATUS_INTERNAL : st; }

/* Puts a failure down to `cause`, unless it is one of those, which are nobody's fault. */
static inline status status_blame(status st, status cause)
{
    return st == STATUS_OK || st > STATUS_SERVER ? st : cause;
}

typedef struct {
    char message[512]; /* UTF-8, without control characters */
} error;

/* Formats the message. Users' text may go into it: whatever would not print is replaced. */
void error_format(error *err, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Sets the message and yields the status: `return FAIL(err, STATUS_USAGE, "no such %s", name);` */
#define FAIL(err, st, ...) (error_format(err, __VA_ARGS__), (st))
#define FAIL_MEMORY(err) FAIL(err, STATUS_NO_MEMORY, "out of memory")

/* For a library that reports a failed allocation as bad input. Set errno to 0 before calling it. */
#define FAIL_READING(err, ...) (errno == ENOMEM ? FAIL_MEMORY(err) : FAIL(err, STATUS_BAD_SCENE, __VA_ARGS__))

/* Returns from a function that has nothing to release if the call fails. */
#define TRY(call)                                                                                            \
    do {                                                                                                     \
        status tried = (call);                                                                               \
        if (tried != STATUS_OK) return tried;                                                                \
    } while (0)
