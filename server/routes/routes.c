/* Takes each request to its route. */
#include "server/routes/call.h"

#include "core/base/text.h"
#include "server/log.h"

#include <string.h>

struct route {
    const char *method, *pattern;
    void (*answer)(call *c);             /* once the body is in, and after every wake until it replies */
    void (*begin)(call *c);              /* if any: on the headers alone, so as to refuse before the body */
    void (*receive)(call *c, span part); /* if none, a body is ignored */
    token_access admits; /* the limited tokens that may call it. One with no limit always may */
    bool reads_query;    /* if not, any parameter is refused */
    bool is_public;      /* it tells nothing of any job, and so needs no token */
    bool is_routine;     /* it is called all the time, and so is not logged although it is no GET */
};

#define USERS (ACCESS_READ | ACCESS_OWN)

/* A test fails unless openapi.json describes each of these. */
static const route routes[] = {
    {"POST", "/v1/scenes", scenes_create, .begin = scenes_begin_upload, .receive = scenes_receive,
     .admits = ACCESS_OWN},
    {"GET", "/v1/scenes/{scene}", .answer = scenes_get, .admits = USERS},
    {"GET", "/v1/scenes/{scene}/file", .answer = scenes_get_file, .admits = USERS},
    {"DELETE", "/v1/scenes/{scene}", .answer = scenes_delete},
    {"POST", "/v1/jobs", jobs_create, .receive = jobs_receive, .admits = ACCESS_OWN},
    {"GET", "/v1/jobs", jobs_list, .reads_query = true, .admits = USERS},
    {"GET", "/v1/jobs/{job}", jobs_get, .begin = jobs_begin_get, .reads_query = true, .admits = USERS},
    {"DELETE", "/v1/jobs/{job}", .answer = jobs_delete, .admits = ACCESS_OWN},
    {"POST", "/v1/jobs/{job}/cancel", .answer = jobs_cancel, .admits = ACCESS_OWN},
    {"GET", "/v1/jobs/{job}/events", .answer = events_get, .admits = USERS},
    {"GET", "/v1/jobs/{job}/files/{file}", .answer = results_get_file, .admits = USERS},
    {"GET", "/v1/jobs/{job}/tiles/{file}", .answer = results_get_tiles, .admits = USERS},
    {"GET", "/v1/jobs/{job}/result.tar.gz", .answer = results_get_archive, .admits = USERS},
    {"POST", "/v1/bake", results_bake, results_begin_bake, scenes_receive, .reads_query = true,
     .admits = ACCESS_OWN},
    {"GET", "/v1/workers", .answer = farm_list_workers, .admits = ACCESS_READ},
    {"PUT", "/v1/farm/workers/{worker}", farm_put_worker, .receive = farm_receive_message,
     .admits = ACCESS_WORKER, .is_routine = true},
    {"GET", "/v1/farm/assignments/{assignment}", .answer = farm_get_task, .admits = ACCESS_WORKER},
    {"GET", "/v1/farm/assignments/{assignment}/uploads/{scene}", .answer = farm_get_upload,
     .admits = ACCESS_WORKER},
    {"POST", "/v1/farm/assignments/{assignment}/reports", farm_post_report, .receive = farm_receive_message,
     .admits = ACCESS_WORKER, .is_routine = true},
    {"PUT", "/v1/farm/assignments/{assignment}/files/{file}", farm_put_file, farm_begin_file,
     farm_receive_file, .admits = ACCESS_WORKER},
    {"PUT", "/v1/farm/assignments/{assignment}/tiles/{file}", farm_put_tiles, farm_begin_file,
     farm_receive_file, .admits = ACCESS_WORKER, .is_routine = true},
    {"POST", "/v1/session", .answer = access_create_session, .admits = USERS},
    {"GET", "/healthz", probes_get_health, .is_public = true},
    {"GET", "/readyz", probes_get_readiness, .is_public = true},
    {"GET", "/metrics", .answer = probes_get_metrics, .admits = ACCESS_READ},
    {"GET", "/v1/openapi.json", openapi_get, .is_public = true},
    {"GET", "/v1/settings", .answer = page_get_settings, .admits = USERS},
    {"GET", "/", page_get, .is_public = true},
    {"GET", "/web/{path}", page_get_file, .is_public = true},
};

route_info routes_describe(size_t index)
{
    if (index >= COUNT_OF(routes)) return (route_info){0};
    return (route_info){routes[index].method, routes[index].pattern, routes[index].is_public};
}

typedef struct {
    char scene[128], job[128]; /* empty if the pattern has none; cut short if far too long to be an id */
    const char *last;          /* any other name is the last segment, and {path} all that are left */
} captures;

static bool match(const char *pattern, const char *target, captures *out)
{
    *out = (captures){0};
    while (*pattern) {
        if (*pattern != '{') {
            if (*pattern++ != *target++) return false;
            continue;
        }
        int size = (int)strcspn(target, text_starts_with(pattern, "{path}") ? "" : "/");
        if (size == 0) return false;
        if (text_starts_with(pattern, "{scene}"))
            snprintf(out->scene, sizeof out->scene, "%.*s", size, target);
        else if (text_starts_with(pattern, "{job}") || text_starts_with(pattern, "{assignment}"))
            snprintf(out->job, sizeof out->job, "%.*s", size, target);
        else
            out->last = target;
        pattern += strcspn(pattern, "/");
        target += size;
    }
    return !*target;
}

static bool take_captures(call *c, const captures *found)
{
    c->file_name = found->last;
    if (*found->scene && !scene_id_parse(found->scene, &c->scene_id))
        call_refuse_unknown_scene(c, found->scene);
    else if (*found->job && !job_id_parse(found->job, &c->job_id))
        call_refuse_unknown_job(c, found->job);
    else
        return true;
    return false;
}

static bool only_reads(const route *r) { return strcmp(r->method, "GET") == 0; }

static bool admit(call *c, const captures *found)
{
    const route *r = c->route;
    return (r->is_public || (access_check_origin(c) && access_check_token(c, r->admits, only_reads(r)))) &&
           take_captures(c, found) && access_check_owner(c);
}

static bool find_route(call *c)
{
    const char *method = http_method(c->http), *target = http_path(c->http);
    const char *wanted = strcmp(method, "HEAD") == 0 ? "GET" : method;
    char allowed[64] = "";
    for (const route *r = routes; r < routes + COUNT_OF(routes); r++) {
        captures found;
        if (!match(r->pattern, target, &found)) continue;
        if (strcmp(r->method, wanted) == 0) {
            c->route = r;
            return admit(c, &found);
        }
        size_t size = strlen(allowed);
        snprintf(allowed + size, sizeof allowed - size, "%s%s", size ? ", " : "",
                 only_reads(r) ? "GET, HEAD" : r->method);
    }
    if (*allowed) {
        http_refuse(c->http, HTTP_METHOD_NOT_ALLOWED, "%s takes %s, not %s", target, allowed, method);
        http_add_header(c->http, "Allow", allowed);
    } else {
        http_refuse(c->http, HTTP_NOT_FOUND, "there is nothing at %s", target);
    }
    return false;
}

static status refuse_parameter(void *context, const char *name, const char *value, error *err)
{
    (void)context, (void)value;
    return FAIL(err, STATUS_USAGE, "unknown parameter \"%s\": this route takes none", name);
}

static void *on_open(void *context, http_exchange *x)
{
    call *c = allocate(call, 1);
    if (!c) return NULL;
    *c = (call){.service = context, .http = x};
    bool accepted = access_check_host(c) && prefix_read(c) && find_route(c) &&
                    (c->route->reads_query || call_read_query(c, refuse_parameter, NULL));
    if (accepted && c->route->begin) c->route->begin(c);
    return c;
}

static void on_receive(void *state, span part)
{
    call *c = state;
    if (c->route->receive) c->route->receive(c, part);
}

static void on_answer(void *state)
{
    call *c = state;
    c->route->answer(c);
    if (!only_reads(c->route) && !c->route->is_routine && http_has_succeeded(c->http)) access_log_change(c);
}

static void on_close(void *state)
{
    call *c = state;
    error err;
    if (c->watch.changed) scheduler_unwatch(&c->watch);
    if (c->owns_job && scheduler_cancel(c->service->scheduler, &c->job_id, &err) != STATUS_OK)
        log_error("cannot cancel", log_text("job", c->job_id.hex), log_text("error", err.message));
    tarball_free(c->archive);
    upload_free(c->upload.file);
    arrival_free(c->result.file);
    json_decref(c->request.edits);
    job_free(&c->job);
    array_free(&c->body);
    array_free(&c->listing);
    free(c);
}

http_handler routes_handler(const service *s)
{
    return (http_handler){(void *)s, on_open, on_receive, on_answer, on_close};
}
