/* Jobs as the text of their JSON, which is many times quicker than parsing them only to write them again. */
#pragma once
#include "server/store/store.h"

/* Appends a job, or nothing if there is no such job. */
status listing_describe(store *s, const job_id *id, bytes *text, error *err);

/* A zeroed one passes every job. */
typedef struct {
    job_state state;
    bool newest; /* only the newest that each owner has in each series */
    token_name owner;
    char label[JOB_LABEL_MAX + 1]; /* a part of it, in either case if that is ASCII */
} job_filter;

/* Appends jobs, newest first, with commas between them. It stops short of the limit once the text is long.
 * *cursor is INT64_MAX to start from the newest. It becomes that for the rest, or 0 if there are none. */
status listing_write(store *s, const job_filter *filter, int64_t limit, int64_t *cursor, bytes *text,
                     error *err);

/* How many jobs the filter would pass with each state in place of its own. */
status listing_count(store *s, const job_filter *filter, int64_t by_state[JOB_CANCELLED + 1], error *err);
