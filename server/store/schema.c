/* Opens the database, and brings its tables up to date. */
#include "server/store/sql.h"

#include <stdio.h>
#include <sys/stat.h>

/* migrations[n] takes the data folder from format n to n + 1. Add to the end; never change one. */
static const char *const migrations[] = {
    "CREATE TABLE jobs ("
    "  number INTEGER PRIMARY KEY AUTOINCREMENT,"
    "  id TEXT NOT NULL UNIQUE,"
    "  scene TEXT NOT NULL,"
    "  state TEXT NOT NULL,"
    "  priority INTEGER NOT NULL,"
    "  created_at TEXT NOT NULL,"
    "  document TEXT NOT NULL);"
    "CREATE INDEX jobs_in_turn ON jobs (state, priority DESC, number);"
    "CREATE INDEX jobs_by_state ON jobs (state, number);"
    "CREATE INDEX jobs_by_scene ON jobs (scene);"
    "CREATE TABLE events ("
    "  job TEXT NOT NULL REFERENCES jobs (id) ON DELETE CASCADE,"
    "  id INTEGER NOT NULL,"
    "  type TEXT NOT NULL,"
    "  data TEXT NOT NULL,"
    "  PRIMARY KEY (job, id));"
    "CREATE INDEX events_by_type ON events (job, type);",

    /* Jobs share results, and expire. A result of format 1 is in a folder that is named after its job. */
    "ALTER TABLE jobs ADD COLUMN bake TEXT NOT NULL DEFAULT '';"
    "ALTER TABLE jobs ADD COLUMN sky TEXT NOT NULL DEFAULT '';"
    "ALTER TABLE jobs ADD COLUMN preview INTEGER NOT NULL DEFAULT 0;"
    "ALTER TABLE jobs ADD COLUMN bytes INTEGER NOT NULL DEFAULT 0;"
    "ALTER TABLE jobs ADD COLUMN finished_at TEXT;"
    "UPDATE jobs SET"
    "  bake = id,"
    "  sky = coalesce(document ->> '$.settings.sky_image', ''),"
    "  preview = document ->> '$.settings.quality' IS 'preview',"
    "  bytes = (SELECT total(value ->> 'size') FROM json_each(document, '$.files')),"
    "  finished_at = document ->> '$.finished_at';"
    "DROP INDEX jobs_by_scene;"
    "CREATE INDEX jobs_by_scene ON jobs (scene, state);"
    "CREATE INDEX jobs_by_sky ON jobs (sky, state);"
    "CREATE INDEX jobs_by_bake ON jobs (state, bake, bytes);"
    "CREATE INDEX jobs_by_end ON jobs (finished_at) WHERE finished_at IS NOT NULL;"
    "CREATE INDEX previews_in_turn ON jobs (state, priority DESC, number) WHERE preview;",

    /* A job's settings may name any number of uploads. A job has edits, an owner and a series. The indexes
     * for lists hold all that a filter reads, since a row's later columns lie behind its long document. */
    "CREATE TABLE named_uploads ("
    "  upload TEXT NOT NULL,"
    "  job INTEGER NOT NULL REFERENCES jobs (number) ON DELETE CASCADE,"
    "  PRIMARY KEY (upload, job)) WITHOUT ROWID;"
    "CREATE INDEX named_uploads_by_job ON named_uploads (job);"
    "INSERT INTO named_uploads SELECT sky, number FROM jobs WHERE sky != '';"
    "DROP INDEX jobs_by_sky;"
    "ALTER TABLE jobs DROP COLUMN sky;"
    "ALTER TABLE jobs ADD COLUMN label TEXT NOT NULL DEFAULT '';"
    "ALTER TABLE jobs ADD COLUMN owner TEXT NOT NULL DEFAULT '';"
    "ALTER TABLE jobs ADD COLUMN series TEXT NOT NULL DEFAULT '';"
    "ALTER TABLE jobs ADD COLUMN newest INTEGER NOT NULL DEFAULT 1;"
    "UPDATE jobs SET label = document ->> 'label', series = id,"
    "  document = json_insert(document, '$.edits', json('[]'), '$.series', id, '$.owner', NULL);"
    "UPDATE events SET data = json_insert(data, '$.edits', json('[]'), '$.series', job, '$.owner', NULL)"
    "  WHERE type = 'state';"
    "DROP INDEX jobs_by_state;"
    "CREATE INDEX jobs_by_state ON jobs (state, number, newest, owner, label);"
    "CREATE INDEX jobs_by_number ON jobs (number, newest, owner, label);"
    "CREATE INDEX jobs_by_series ON jobs (series, owner);"
    "CREATE TRIGGER series_grows AFTER INSERT ON jobs BEGIN"
    "  UPDATE jobs SET newest = 0 WHERE number = (SELECT max(number) FROM jobs"
    "    WHERE series = new.series AND owner = new.owner AND number < new.number); END;"
    "CREATE TRIGGER series_shrinks AFTER DELETE ON jobs WHEN old.newest BEGIN"
    "  UPDATE jobs SET newest = 1 WHERE number = (SELECT max(number) FROM jobs"
    "    WHERE series = old.series AND owner = old.owner); END;",
};

/* Counting a month's jobs would hold up the loop, so they and their results' bytes are counted once, into
 * tables in memory that triggers keep true through commits and rollbacks. */
/* clang-format off */
#define COUNT_JOB(job, sign) \
    "INSERT INTO job_tally VALUES (" job ".state, " job ".newest, " job ".owner, " sign "1)" \
    "  ON CONFLICT DO UPDATE SET amount = amount " sign " 1;"
#define COUNT_BYTES(job, sign) \
    "UPDATE byte_tally SET amount = amount " sign " " job ".bytes WHERE " job ".state = 'done' AND NOT EXISTS" \
    "  (SELECT 1 FROM jobs WHERE state = 'done' AND bake = " job ".bake AND number != " job ".number);"

static const char start_tally[] =
    "PRAGMA temp_store = MEMORY;"
    "CREATE TEMP TABLE job_tally (state, newest, owner, amount, PRIMARY KEY (state, newest, owner));"
    "INSERT INTO job_tally SELECT state, newest, owner, count(*) FROM jobs GROUP BY 1, 2, 3;"
    "CREATE TEMP TABLE byte_tally AS SELECT coalesce(sum(bytes), 0) AS amount"
    "  FROM (SELECT bytes FROM jobs WHERE state = 'done' GROUP BY bake);"
    "CREATE TEMP TRIGGER added AFTER INSERT ON jobs"
    "  BEGIN " COUNT_JOB("new", "+") COUNT_BYTES("new", "+") " END;"
    "CREATE TEMP TRIGGER removed AFTER DELETE ON jobs"
    "  BEGIN " COUNT_JOB("old", "-") COUNT_BYTES("old", "-") " END;"
    "CREATE TEMP TRIGGER changed AFTER UPDATE OF state ON jobs WHEN old.state != new.state"
    "  BEGIN " COUNT_JOB("old", "-") COUNT_BYTES("old", "-") COUNT_JOB("new", "+") COUNT_BYTES("new", "+") " END;"
    "CREATE TEMP TRIGGER followed AFTER UPDATE OF newest ON jobs"
    "  BEGIN " COUNT_JOB("old", "-") COUNT_JOB("new", "+") " END;";
/* clang-format on */

static status migrate(store *s, int64_t format, error *err)
{
    char stamp[48];
    snprintf(stamp, sizeof stamp, "PRAGMA user_version = %zu", COUNT_OF(migrations));
    for (size_t i = format; i < COUNT_OF(migrations); i++) TRY(sql_script(s, migrations[i], err));
    return sql_script(s, stamp, err);
}

/* Closing would fold the log that a killed server left into the database. An empty one is our own. */
static void leave_log_alone(store *s)
{
    struct stat info;
    if (stat(s->log, &info) == 0 && info.st_size > 0)
        sqlite3_db_config(s->db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
}

static status prepare(store *s, const char *file, error *err)
{
    int64_t format, newest = COUNT_OF(migrations);
    if (sqlite3_open(file, &s->db) != SQLITE_OK) return sql_fail(s, err);
    s->log = sqlite3_filename_wal(sqlite3_db_filename(s->db, "main"));
    s->committed = 1; /* a server that was killed may have left some */
    TRY(sql_number(s, "PRAGMA user_version", WITH_NOTHING, &format, err));
    if (format < 0 || format > newest) {
        leave_log_alone(s);
        return FAIL(err, STATUS_USAGE, "its format is %d, and this beambaked knows none newer than %d",
                    (int)format, (int)newest);
    }
    TRY(sql_script(s, "PRAGMA journal_mode = WAL; PRAGMA foreign_keys = ON", err));
    if (format < newest) {
        TRY(store_begin(s, true, err));
        TRY(store_end(s, migrate(s, format, err), err));
    }
    return sql_script(s, start_tally, err);
}

status store_open(const char *file, store **out, error *err)
{
    *out = allocate(store, 1);
    if (!*out) return FAIL_MEMORY(err);
    status st = prepare(*out, file, err);
    if (st == STATUS_OK) return st;
    store_close(*out);
    *out = NULL;
    return FAIL(err, st, "%s: %s", file, err->message);
}

void store_close(store *s)
{
    if (!s) return;
    for (sqlite3_stmt *kept; s->db && (kept = sqlite3_next_stmt(s->db, NULL));) sqlite3_finalize(kept);
    sqlite3_close(s->db);
    free(s);
}
