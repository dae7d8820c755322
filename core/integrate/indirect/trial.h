/* Estimates what a gather would cost, before any texel is lit. */
#pragma once
#include "core/integrate/indirect/indirect.h"
#include "core/visibility/lighting.h"

typedef struct {
    double cpu_seconds;
    double bytes; /* that it holds at its peak, without the film */
} gather_cost;

/* The job needs no film. `clock` gives the CPU seconds that the process has used. */
status gather_trial(const indirect_job *job, const lighting *direct, double (*clock)(void), gather_cost *out,
                    error *err);
