/* One call of the API, and the steps that routes are made of. */
#pragma once
#include "server/farm/arrival.h"
#include "server/routes/routes.h"
#include "server/store/tarball.h"
#include "server/store/upload.h"

typedef struct route route;

/* Owns whatever its route acquires, and releases it all when the exchange closes. */
typedef struct {
    const service *service;
    http_exchange *http;
    const route *route;
    const access_key *key; /* the caller's; NULL on a public route, or a server without tokens */
    bool is_logged;
    char prefix[128]; /* that a proxy puts before our paths; empty for none */

    /* From the path: each is well formed, but need not name anything. */
    digest scene_id;
    job_id job_id; /* or an assignment's */
    const char *file_name;

    bytes body;
    struct {
        upload *file;
        bool finished;
        status outcome;
        error cause;
        uploaded scene;
    } upload;
    struct {
        arrival *file;
        bool is_written;
    } result; /* a file from a worker */

    job_request request;
    job_record job;
    bytes listing;
    struct {
        status outcome;
        error cause;
        bool covers_end; /* it was begun after this call had seen that a job has ended */
    } sync;
    job_watch watch;
    bool owns_job; /* no one else knows of it, so it is cancelled if the client leaves */
    int64_t last_event;
    tarball *archive;
} call;

/* call.c. Whichever of these returns false has replied. */
bool call_check(call *c, status st, const error *err);
bool call_read_query(call *c, parameter_fn *read, void *context);

/* So have these, or else a job has ended and the call is answered again once the store is synced. */
bool call_find_job(call *c, job_state *state);
bool call_load_job(call *c); /* into c->job */
bool call_await_sync(call *c);

void call_sync_store(call *c); /* on the pool, into c->sync */
bool call_sync_end(call *c);   /* the same, once and if it is needed; true if the call must wait for that */
void call_watch_job(call *c);  /* wakes the exchange whenever the job changes */

/* These return false without a reply: if the body has grown too long, or the data folder has no such file. */
bool call_keep_body(call *c, span part, size_t most_bytes);
bool call_reply_with_file(call *c, const char *file, const char *content_type); /* NULL for any bytes */

void call_refuse_unknown_job(call *c, const char *id);
void call_refuse_unknown_scene(call *c, const char *id);

/* access.c. Whichever of these returns false has replied. */
bool access_check_host(call *c);
bool access_check_origin(call *c);
bool access_check_token(call *c, token_access admitted, bool only_reads); /* if so, the cookie will do */
bool access_check_owner(call *c); /* to a token that is limited to its own jobs, no other job exists */
void access_log_change(call *c);  /* says which token has changed something, once for each call */
void access_create_session(call *c);

/* prefix.c. Whatever gives a client one of our paths goes through these. */
bool prefix_read(call *c); /* false if it has replied */
void prefix_add_header(call *c, const char *name, const char *own_path);
status prefix_append_json(const call *c, span json, bytes *out, error *err); /* each "url" of a job gets it */

/* probes.c */
void probes_get_health(call *c);
void probes_get_readiness(call *c);
void probes_get_metrics(call *c);

/* openapi.c */
void openapi_get(call *c);

/* scenes.c */
void scenes_begin_upload(call *c);
void scenes_receive(call *c, span part);
bool scenes_finish_upload(call *c); /* false if it has replied, or is not finished yet */
void scenes_create(call *c);
void scenes_get(call *c);
void scenes_get_file(call *c);
void scenes_delete(call *c);

/* jobs.c */
void jobs_receive(call *c, span part);
bool jobs_check_room(call *c);
bool jobs_submit(call *c); /* c->request, into c->job; the call is answered again once that is synced */
void jobs_create(call *c);
void jobs_list(call *c);
void jobs_begin_get(call *c);
void jobs_get(call *c);
void jobs_cancel(call *c);
void jobs_delete(call *c);

/* farm.c */
void farm_list_workers(call *c);
void farm_receive_message(call *c, span part);
void farm_put_worker(call *c);
void farm_get_task(call *c);
void farm_post_report(call *c);
void farm_get_upload(call *c);
void farm_begin_file(call *c);
void farm_receive_file(call *c, span part);
void farm_put_file(call *c);
void farm_put_tiles(call *c);

/* page.c */
void page_get(call *c);
void page_get_file(call *c);
void page_get_settings(call *c);

/* events.c */
void events_get(call *c);

/* results.c */
void results_get_file(call *c);
void results_get_tiles(call *c);
void results_get_archive(call *c);
void results_begin_bake(call *c);
void results_bake(call *c);
