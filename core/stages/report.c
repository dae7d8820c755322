#include "core/stages/report.h"

#include <sys/resource.h>

const char *stage_name(bake_stage stage)
{
    static const char *const names[STAGE_COUNT] = {"load", "atlas", "direct", "indirect", "polish", "write"};
    return names[stage];
}

static struct rusage usage_so_far(void)
{
    struct rusage usage = {0};
    getrusage(RUSAGE_SELF, &usage); /* fails only for bad arguments */
    return usage;
}

static long long microseconds(struct timeval t) { return t.tv_sec * 1000000LL + t.tv_usec; }

static long long cpu_so_far_us(void)
{
    struct rusage usage = usage_so_far();
    return microseconds(usage.ru_utime) + microseconds(usage.ru_stime);
}

double report_cpu_seconds(void) { return (double)cpu_so_far_us() / 1e6; }

void report_start_afresh(report *r) { *r = (report){r->threads, r->isa, .earlier_us = cpu_so_far_us()}; }

void report_charge(report *r, bake_stage stage)
{
    long long uncharged = cpu_so_far_us() - r->earlier_us;
    for (bake_stage s = 0; s < STAGE_COUNT; s++) uncharged -= r->cpu_us[s];
    r->cpu_us[stage] += uncharged;
}

json_t *report_list_seconds(const double of_stage[STAGE_COUNT])
{
    json_t *seconds = json_object();
    for (bake_stage s = 0; s < STAGE_COUNT; s++) {
        if (json_object_set_new(seconds, stage_name(s), json_real(of_stage[s])) != 0) {
            json_decref(seconds);
            return NULL;
        }
    }
    return seconds;
}

json_t *report_to_json(const report *r)
{
    json_int_t traced = (json_int_t)r->lights.traced, reused = (json_int_t)r->lights.reused,
               skipped = (json_int_t)r->lights.skipped;
    double seconds[STAGE_COUNT];
    for (bake_stage s = 0; s < STAGE_COUNT; s++) seconds[s] = (double)r->cpu_us[s] / 1e6;
    json_int_t peak_bytes = usage_so_far().ru_maxrss * 1024LL;
    json_t *lights = json_pack("{sI sI sI sI}", "total", traced + reused + skipped, "traced", traced,
                               "reused", reused, "skipped", skipped);
    return json_pack("{si ss sI so so}", "threads", r->threads, "isa", isa_name(r->isa), "peak_memory_bytes",
                     peak_bytes, "cpu_seconds", report_list_seconds(seconds), "lights", lights);
}
