/* /healthz, /readyz and /metrics. Every label is ours: no user's text gets into a metric. */
#include "server/routes/call.h"

#include "core/build_id.h"

#include <inttypes.h>

void probes_get_health(call *c)
{
    http_reply_json(c->http, HTTP_OK,
                    json_pack("{ss ss sI}", "status", "ok", "build", bake_build_id(), "max_upload_bytes",
                              (json_int_t)c->service->options->max_upload_bytes));
}

void probes_get_readiness(call *c)
{
    error err;
    scheduler_stats stats;
    if (scheduler_get_stats(c->service->scheduler, &stats, &err) != STATUS_OK)
        http_refuse(c->http, HTTP_UNAVAILABLE, "%s", err.message);
    else if (stats.draining)
        http_refuse(c->http, HTTP_UNAVAILABLE, "the server is stopping");
    else if (stats.held_up)
        http_refuse(c->http, HTTP_UNAVAILABLE, "the data folder cannot be written; is its disk full?");
    else if (stats.jobs[JOB_QUEUED] >= c->service->options->max_queued_jobs)
        http_refuse(c->http, HTTP_UNAVAILABLE, "the queue is at its limit (--max-queue)");
    else
        http_reply_json(c->http, HTTP_OK, json_pack("{ss}", "status", "ready"));
}

static void declare(FILE *out, const char *name, const char *type, const char *help)
{
    fprintf(out, "# HELP %s %s.\n# TYPE %s %s\n", name, help, name, type);
}

static void write_metric(FILE *out, const char *name, const char *type, double value, const char *help)
{
    declare(out, name, type, help);
    fprintf(out, "%s %.15g\n", name, value);
}

static void write_jobs(FILE *out, const scheduler_stats *stats)
{
    declare(out, "beambake_jobs", "gauge", "Jobs in the store");
    for (job_state state = JOB_QUEUED; state <= JOB_CANCELLED; state++)
        fprintf(out, "beambake_jobs{state=\"%s\"} %" PRId64 "\n", job_state_name(state), stats->jobs[state]);
    declare(out, "beambake_jobs_ended_total", "counter", "Jobs that have ended");
    for (job_state state = JOB_DONE; state <= JOB_CANCELLED; state++)
        fprintf(out, "beambake_jobs_ended_total{state=\"%s\"} %" PRId64 "\n", job_state_name(state),
                stats->ended[state]);
    write_metric(out, "beambake_running_bakes", "gauge", (double)stats->running_bakes, "Bakes under way");
    write_metric(out, "beambake_cache_hits_total", "counter", (double)stats->cache_hits,
                 "Jobs that needed no bake of their own");
    write_metric(out, "beambake_store_bytes", "gauge", (double)stats->storage.used_bytes,
                 "Size of scenes and results");
    write_metric(out, "beambake_store_quota_bytes", "gauge", (double)stats->storage.quota_bytes,
                 "Their quota");
}

/* For an autoscaler. */
static void write_demand(FILE *out, const scheduler_stats *stats, const farm *f)
{
    write_metric(out, "beambake_queue_depth", "gauge", (double)stats->jobs[JOB_QUEUED], "Jobs that wait");
    write_metric(out, "beambake_queue_age_seconds", "gauge", stats->longest_wait_s,
                 "Age of the oldest job that waits");
    size_t all = f ? f->crew.count : 0, busy = 0;
    for (size_t i = 0; i < all; i++) busy += !crew_member_is_idle(f->crew.items[i]);
    declare(out, "beambake_workers", "gauge", "Workers of the farm");
    fprintf(out, "beambake_workers{state=\"busy\"} %zu\nbeambake_workers{state=\"idle\"} %zu\n", busy,
            all - busy);
}

static void write_traffic(FILE *out, const http_stats *stats)
{
    declare(out, "beambake_http_replies_total", "counter", "Replies, by status");
    for (size_t code = 0; code < COUNT_OF(stats->replies); code++)
        if (stats->replies[code] || code == HTTP_OK || code == HTTP_INTERNAL_ERROR)
            fprintf(out, "beambake_http_replies_total{code=\"%zu\"} %" PRId64 "\n", code,
                    stats->replies[code]);
    write_metric(out, "beambake_http_connections", "gauge", (double)stats->connections, "Open connections");
    write_metric(out, "beambake_http_waiting", "gauge", (double)stats->waiting,
                 "Clients that wait for a job");
    write_metric(out, "beambake_http_dropped_total", "counter", (double)stats->dropped,
                 "Connections dropped as idle or too slow");
}

static void write_process(FILE *out)
{
    declare(out, "beambake_build_info", "gauge", "The build's id");
    fprintf(out, "beambake_build_info{build=\"%s\"} 1\n", bake_build_id());
    size_t resident = 0;
    uv_resident_set_memory(&resident);
    write_metric(out, "process_resident_memory_bytes", "gauge", (double)resident,
                 "Memory of the server, without its bakes");
    write_metric(out, "process_cpu_seconds_total", "counter", (double)clock() / CLOCKS_PER_SEC,
                 "CPU time of the server, without its bakes");
}

void probes_get_metrics(call *c)
{
    error err;
    scheduler_stats stats;
    if (!call_check(c, scheduler_get_stats(c->service->scheduler, &stats, &err), &err)) return;
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    if (out) {
        write_jobs(out, &stats);
        write_demand(out, &stats, c->service->farm);
        write_traffic(out, http_get_stats(c->http));
        write_process(out);
    }
    if (call_check(c, out && fclose(out) == 0 ? STATUS_OK : FAIL_MEMORY(&err), &err))
        http_reply_text(c->http, HTTP_OK, "text/plain; version=0.0.4; charset=utf-8",
                        (span){(uint8_t *)text, size});
    free(text);
}
