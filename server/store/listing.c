/* A filter reads only an index, and so no document but those that it passes. Counts come from the tally,
 * unless a label is sought. */
#include "server/store/listing.h"

#include "server/encoding.h"
#include "server/store/sql.h"

#include <string.h>

enum { LIST_BYTES_MAX = 4 << 20 }; /* a job may have a megabyte of edits, or of warnings */

/* What a filter asks, but for the state. The parameters are its `newest`, its owner and its label's pattern.
 */
#define NEWEST_AND_OWNER "newest >= ?1 AND (?2 = '' OR owner = ?2)"
#define FILTER NEWEST_AND_OWNER " AND label LIKE ?3 ESCAPE '\\'"

typedef struct {
    char text[2 * JOB_LABEL_MAX + sizeof "%%"];
} like_pattern;

static like_pattern pattern_containing(const char *part)
{
    like_pattern pattern = {"%"};
    char *end = pattern.text + 1;
    for (; *part; part++) {
        if (strchr("%_\\", *part)) *end++ = '\\';
        *end++ = *part;
    }
    *end = '%';
    return pattern;
}

static status append_document(void *text, sqlite3_stmt *row, error *err)
{
    return encode_text(text, sql_text(row, 0), err);
}

status listing_describe(store *s, const job_id *id, bytes *text, error *err)
{
    return sql_query(s, "SELECT document FROM jobs WHERE id = ?", WITH(TEXT(id->hex)), append_document, text,
                     err);
}

typedef struct {
    bytes *text;
    int64_t room, last_number, next;
} job_listing;

static status read_listed_job(void *context, sqlite3_stmt *row, error *err)
{
    job_listing *l = context;
    if (l->room == 0 || l->text->count > LIST_BYTES_MAX) {
        l->next = l->last_number;
        return STATUS_OK;
    }
    if (l->last_number && !array_push(l->text, ',')) return FAIL_MEMORY(err);
    l->room--;
    l->last_number = sqlite3_column_int64(row, 1);
    return append_document(l->text, row, err);
}

status listing_write(store *s, const job_filter *filter, int64_t limit, int64_t *cursor, bytes *text,
                     error *err)
{
#define LIST(index, condition)                                                                               \
    "SELECT document, number FROM jobs INDEXED BY " index " WHERE " condition " AND number < ?5"             \
    " ORDER BY number DESC LIMIT ?6"
    const char *sql = filter->state == JOB_UNKNOWN ? LIST("jobs_by_number", FILTER)
                                                   : LIST("jobs_by_state", FILTER " AND state = ?4");
#undef LIST
    like_pattern label = pattern_containing(filter->label);
    job_listing l = {.text = text, .room = limit};
    /* One row beyond the limit tells whether there are more. */
    parameters with = WITH(NUMBER(filter->newest), TEXT(filter->owner.text), TEXT(label.text),
                           TEXT(job_state_name(filter->state)), NUMBER(*cursor), NUMBER(limit + 1));
    TRY(sql_query(s, sql, with, read_listed_job, &l, err));
    *cursor = l.next;
    return STATUS_OK;
}

static status read_count(void *by_state, sqlite3_stmt *row, error *err)
{
    (void)err;
    ((int64_t *)by_state)[job_state_named(sql_text(row, 0))] = sqlite3_column_int64(row, 1);
    return STATUS_OK;
}

status listing_count(store *s, const job_filter *filter, int64_t by_state[JOB_CANCELLED + 1], error *err)
{
    memset(by_state, 0, (JOB_CANCELLED + 1) * sizeof *by_state);
    if (!*filter->label)
        return sql_query(s,
                         "SELECT state, sum(amount) FROM job_tally WHERE " NEWEST_AND_OWNER " GROUP BY state",
                         WITH(NUMBER(filter->newest), TEXT(filter->owner.text)), read_count, by_state, err);
    like_pattern label = pattern_containing(filter->label);
    return sql_query(
        s, "SELECT state, count(*) FROM jobs INDEXED BY jobs_by_state WHERE " FILTER " GROUP BY state",
        WITH(NUMBER(filter->newest), TEXT(filter->owner.text), TEXT(label.text)), read_count, by_state, err);
}
