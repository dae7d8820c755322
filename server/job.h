/* A job, and the JSON that stands for it in answers, in events and in the store. */
#pragma once
#include "core/base/bytes.h"
#include "core/base/text.h"
#include "core/settings.h"
#include "host/tokens.h"
#include "server/timestamp.h"

enum { JOB_LABEL_MAX = 200, JOB_PRIORITY_MAX = 1000 };

typedef struct {
    char hex[32 + 1]; /* random, so that one job's URL does not give away another's */
} job_id;

/* Names the work that a job asks for, and its result. Jobs that share one are duplicates. */
typedef struct {
    char hex[32 + 1];
} bake_id;

typedef enum { JOB_UNKNOWN, JOB_QUEUED, JOB_RUNNING, JOB_DONE, JOB_FAILED, JOB_CANCELLED } job_state;

/* What a user asks for. */
typedef struct {
    digest scene;
    settings settings;
    json_t *edits; /* owned; NULL for none */
    int priority;  /* higher runs first */
    char label[JOB_LABEL_MAX + 1];
    job_id series;    /* empty to begin one */
    token_name owner; /* empty for none */
} job_request;

/* A zeroed one is JOB_UNKNOWN and owns nothing. */
typedef struct {
    job_id id;
    bake_id bake;
    digest scene;
    json_t *settings, *edits;
    int priority;
    char label[JOB_LABEL_MAX + 1];
    job_id series;
    token_name owner;
    job_state state;
    char stage[32];     /* of its bake, or what it waits for; or empty */
    double progress;    /* 0 to 1 */
    double eta_seconds; /* negative if unknown */
    bool cached;        /* its result was baked for another job */
    json_t *warnings, *files;
    status failure; /* as status_public gives it; STATUS_OK unless it failed */
    error cause;
    timestamp created_at, started_at, finished_at;
} job_record;

typedef ARRAY(job_record) job_list;

typedef struct {
    char text[64 + PLAIN_NAME_MAX];
} job_url;

status job_id_create(job_id *out, error *err);
status job_create(const job_request *request, job_record *out, error *err);
job_record job_share(const job_record *j); /* A second handle on the same JSON. Free both. */
void job_free(job_record *j);
void job_list_free(job_list *jobs);

/* A hash of all that decides the result's bytes: this build, and what the job asks for. */
status job_name_bake(const job_record *j, bake_id *out, error *err);

/* Like settings_next_file, for the uploads that a job's settings name. */
bool job_next_upload(const json_t *chosen, file_mention *at, digest *id);

bool job_is_preview(const job_record *j);
int64_t job_bytes(const job_record *j); /* of its files */

json_t *job_to_json(const job_record *j); /* NULL if memory runs out */
char *job_to_text(const job_record *j);   /* the same, as one line that the caller frees */
status job_from_json(json_t *document, const char *bake, job_record *out, error *err);

/* Lists a result file. Its name must be plain: safe in a path, a URL and an archive as it is. */
status job_add_file(job_record *j, const char *name, size_t size, error *err);
bool job_has_file(const job_record *j, const char *name);
const char *job_file_name(const job_record *j, size_t index); /* NULL past the last */
size_t job_file_size(const job_record *j, size_t index);

job_url job_url_of(const job_id *id);
job_url job_file_url(const job_id *id, const char *name);

/* Only text that passes these is ever made into a path. */
bool job_id_parse(const char *text, job_id *out);
bool bake_id_parse(const char *text, bake_id *out);
bool scene_id_parse(const char *text, digest *out);

const char *job_state_name(job_state state);
job_state job_state_named(const char *name); /* JOB_UNKNOWN if there is none */

/* Whether anything more will happen to a job in this state. */
static inline bool job_is_pending(job_state state) { return state == JOB_QUEUED || state == JOB_RUNNING; }
