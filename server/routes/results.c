/* A job's files, one by one or as an archive; and /v1/bake, which goes from scene to archive in one call. */
#include "server/routes/call.h"

#include "server/log.h"
#include "server/routes/job_request.h"
#include "server/routes/media_type.h"
#include "server/tiles.h"

void results_get_file(call *c)
{
    if (!call_load_job(c)) return;
    if (!job_has_file(&c->job, c->file_name)) {
        http_refuse(c->http, HTTP_NOT_FOUND, "the job is %s, and has no file \"%s\"",
                    job_state_name(c->job.state), c->file_name);
        return;
    }
    error err;
    path file = folder_result_file(c->service->folder, &c->job.bake, c->file_name);
    if (!call_reply_with_file(c, file.text, media_type_of(c->file_name, MEDIA_RESULT)))
        call_check(c, FAIL(&err, STATUS_INTERNAL, "cannot read %s: it has gone", c->file_name), &err);
}

void results_get_tiles(call *c)
{
    if (!call_load_job(c)) return;
    char file[PATH_MAX];
    if (!tiles_path(folder_tiles(c->service->folder, &c->job.bake).text, c->file_name, file) ||
        !call_reply_with_file(c, file, NULL))
        http_refuse(c->http, HTTP_NOT_FOUND, "the job is %s, and has no tiles \"%s\"",
                    job_state_name(c->job.state), c->file_name);
}

static stream_state produce_archive(void *state, bytes *out)
{
    call *c = state;
    error err;
    bool ended;
    if (tarball_read(c->archive, out, &ended, &err) == STATUS_OK) return ended ? STREAM_ENDED : STREAM_OPEN;
    log_error("cannot send the archive", log_text("job", c->job_id.hex), log_text("error", err.message));
    return STREAM_BROKEN;
}

static void reply_with_archive(call *c)
{
    static const http_stream stream = {"application/gzip", produce_archive, .blocks = true};
    error err;
    if (!call_check(c, tarball_open(c->service->folder, &c->job, &c->archive, &err), &err)) return;
    http_reply_stream(c->http, &stream, tarball_size(c->archive));
    http_add_header(c->http, "Content-Disposition", "attachment; filename=\"result.tar.gz\"");
}

void results_get_archive(call *c)
{
    if (!call_load_job(c)) return;
    if (c->job.state == JOB_DONE)
        reply_with_archive(c);
    else if (c->job.state == JOB_FAILED)
        http_refuse(c->http, HTTP_CONFLICT, "the job has no result, as it failed: %s", c->job.cause.message);
    else
        http_refuse(c->http, HTTP_CONFLICT, "the job has no result, as it is %s",
                    job_state_name(c->job.state));
}

static status read_request(void *request, const char *name, const char *value, error *err)
{
    return job_request_set_text(request, name, value, err);
}

void results_begin_bake(call *c)
{
    error err;
    c->request = job_request_defaults();
    if (call_read_query(c, read_request, &c->request) &&
        call_check(c, settings_check(&c->request.settings, &err), &err) && jobs_check_room(c) &&
        http_reserve_wait(c->http))
        scenes_begin_upload(c);
}

static void reply_with_outcome(call *c)
{
    const job_record *j = &c->job;
    if (j->state == JOB_DONE)
        reply_with_archive(c);
    else if (j->state == JOB_FAILED)
        http_refuse(c->http, j->failure == STATUS_INTERNAL ? HTTP_INTERNAL_ERROR : HTTP_UNPROCESSABLE_CONTENT,
                    "%s", j->cause.message);
    else if (j->state == JOB_CANCELLED)
        http_refuse(c->http, HTTP_CONFLICT, "the job was cancelled");
    else
        http_refuse(c->http, HTTP_UNAVAILABLE,
                    "the server is stopping, and will run the job when it is back");
    prefix_add_header(c, "Content-Location", job_url_of(&j->id).text);
}

void results_bake(call *c)
{
    if (!c->owns_job) {
        if (!scenes_finish_upload(c)) return;
        c->request.scene = c->upload.scene.id;
        if (!jobs_submit(c)) return;
        c->owns_job = true;
        call_watch_job(c);
        return;
    }
    if (!call_check(c, c->sync.outcome, &c->sync.cause)) return;
    job_state state;
    if (!call_find_job(c, &state) || (job_is_pending(state) && !http_is_stopping(c->http))) return;
    c->owns_job = false;
    if (call_load_job(c)) reply_with_outcome(c);
}
