/* SQLite, as the files of the store use it. Values reach SQL only as parameters. */
#pragma once
#include "server/store/store.h"

#include <sqlite3.h>
#include <stdatomic.h>

struct store {
    sqlite3 *db;
    const char *log; /* the path of its write-ahead log */
    bool disk_full;  /* at the last failure */
    bool is_durable; /* the open transaction */
    bool must_sync;  /* it adds, ends or removes a job */

    /* How many transactions have done so, and how many of those are known to be durable. */
    atomic_uint_least64_t committed, synced;
};

typedef struct {
    const char *text; /* NULL for a number */
    int64_t number;
} parameter;

typedef struct {
    const parameter *items;
    int count;
} parameters;

/* clang-format off */
#define TEXT(value) {.text = (value)}
#define NUMBER(value) {.number = (value)}
/* clang-format on */
#define WITH(...) ((parameters){(parameter[]){__VA_ARGS__}, COUNT_OF(((parameter[]){__VA_ARGS__}))})
#define WITH_NOTHING ((parameters){0})

typedef status row_fn(void *context, sqlite3_stmt *row, error *err);

status sql_query(store *s, const char *sql, parameters with, row_fn *read, void *context, error *err);
status sql_change(store *s, const char *sql, parameters with, error *err);
status sql_script(store *s, const char *sql, error *err);
status sql_fail(store *s, error *err); /* with SQLite's last message */

/* The first column of the first row; 0 if there is no row, or it is NULL. */
status sql_number(store *s, const char *sql, parameters with, int64_t *out, error *err);

const char *sql_text(sqlite3_stmt *row, int column); /* empty for NULL */
