/* report.json: what a bake cost, and whatever else differs from run to run. */
#pragma once
#include "core/base/isa.h"

#include <jansson.h>

typedef enum {
    STAGE_LOAD,
    STAGE_ATLAS,
    STAGE_DIRECT,
    STAGE_INDIRECT,
    STAGE_POLISH,
    STAGE_WRITE,
    STAGE_COUNT
} bake_stage;

const char *stage_name(bake_stage stage);

typedef struct {
    size_t traced, reused, skipped;
} light_counts;

typedef struct {
    int threads;
    isa_path isa;
    light_counts lights;
    long long cpu_us[STAGE_COUNT];
    long long earlier_us; /* that the process had used, and that no stage is charged */
} report;

/* Clears the charges, and leaves out the CPU time that the process has used so far. */
void report_start_afresh(report *r);

/* Charges to `stage` all the CPU time that the process has used and no stage has been charged yet. */
void report_charge(report *r, bake_stage stage);

/* Of the whole process so far. */
double report_cpu_seconds(void);

json_t *report_list_seconds(const double of_stage[STAGE_COUNT]); /* NULL if memory runs out. */

/* Adds the process's peak memory. NULL if memory runs out. */
json_t *report_to_json(const report *r);
