#include "server/store/sql.h"

#include "host/files.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

status sql_fail(store *s, error *err)
{
    int code = sqlite3_errcode(s->db);
    s->disk_full = code == SQLITE_FULL || (code == SQLITE_IOERR && error_means_no_room(errno));
    return FAIL(err, STATUS_INTERNAL, "the job store failed: %s",
                s->disk_full ? "the disk is full" : sqlite3_errmsg(s->db));
}

bool store_found_disk_full(const store *s) { return s->disk_full; }

status sql_script(store *s, const char *sql, error *err)
{
    return sqlite3_exec(s->db, sql, NULL, NULL, NULL) == SQLITE_OK ? STATUS_OK : sql_fail(s, err);
}

/* Preparing takes longer than most of our queries do, so statements stay in SQLite's own list until the end.
 */
static int find_statement(store *s, const char *sql, sqlite3_stmt **out)
{
    for (*out = NULL; (*out = sqlite3_next_stmt(s->db, *out));)
        if (!sqlite3_stmt_busy(*out) && strcmp(sqlite3_sql(*out), sql) == 0) return SQLITE_OK;
    return sqlite3_prepare_v2(s->db, sql, -1, out, NULL);
}

status sql_query(store *s, const char *sql, parameters with, row_fn *read, void *context, error *err)
{
    sqlite3_stmt *statement;
    int code = find_statement(s, sql, &statement);
    for (int i = 0; code == SQLITE_OK && i < with.count; i++)
        code = with.items[i].text ? sqlite3_bind_text(statement, i + 1, with.items[i].text, -1, SQLITE_STATIC)
                                  : sqlite3_bind_int64(statement, i + 1, with.items[i].number);
    status st = code == SQLITE_OK ? STATUS_OK : sql_fail(s, err);
    while (st == STATUS_OK && (code = sqlite3_step(statement)) != SQLITE_DONE)
        st = code == SQLITE_ROW && read ? read(context, statement, err) : sql_fail(s, err);
    sqlite3_reset(statement);
    if (statement) sqlite3_clear_bindings(statement);
    return st;
}

status sql_change(store *s, const char *sql, parameters with, error *err)
{
    return sql_query(s, sql, with, NULL, NULL, err);
}

static status read_number(void *out, sqlite3_stmt *row, error *err)
{
    (void)err;
    *(int64_t *)out = sqlite3_column_int64(row, 0);
    return STATUS_OK;
}

status sql_number(store *s, const char *sql, parameters with, int64_t *out, error *err)
{
    *out = 0;
    return sql_query(s, sql, with, read_number, out, err);
}

const char *sql_text(sqlite3_stmt *row, int column)
{
    const unsigned char *text = sqlite3_column_text(row, column);
    return text ? (const char *)text : "";
}

status store_begin(store *s, bool durable, error *err)
{
    s->disk_full = s->must_sync = false;
    s->is_durable = durable;
    return sql_script(s, durable ? "PRAGMA synchronous = FULL; BEGIN" : "PRAGMA synchronous = NORMAL; BEGIN",
                      err);
}

status store_end(store *s, status st, error *err)
{
    if (st == STATUS_OK) st = sql_script(s, "COMMIT", err);
    if (st == STATUS_OK) {
        s->committed += s->must_sync;
        if (s->must_sync && s->is_durable) s->synced = s->committed;
        return st;
    }
    sqlite3_exec(s->db, "ROLLBACK", NULL, NULL, NULL);
    /* A log that has been emptied is written again from its start, and so needs no more room. */
    if (s->disk_full) sqlite3_wal_checkpoint_v2(s->db, NULL, SQLITE_CHECKPOINT_RESTART, NULL, NULL);
    return st;
}

bool store_is_synced(const store *s) { return s->synced == s->committed; }

/* A commit is in the log, or a checkpoint has synced it into the database. SQLite holds no lock on the log
 * that closing it would release. */
status store_sync(store *s, error *err)
{
    if (store_is_synced(s)) return STATUS_OK;
    uint64_t committed = s->committed;
    int fd = open(s->log, O_RDONLY | O_CLOEXEC);
    status st = fd >= 0 && fdatasync(fd) == 0
                    ? STATUS_OK
                    : FAIL(err, STATUS_INTERNAL, "cannot sync the job store: %s", strerror(errno));
    if (fd >= 0) close(fd);
    if (st == STATUS_OK) s->synced = committed;
    return st;
}
