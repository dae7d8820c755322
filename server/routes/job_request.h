/* Reads what a user asks for, from a JSON body or a query string. Refusals are STATUS_USAGE, but
 * STATUS_LIMIT for a body whose objects and arrays nest more than `depth_max` deep. */
#pragma once
#include "server/job.h"

/* Even after a refusal, the caller releases the request's edits. */
status job_request_from_json(span body, int depth_max, job_request *out, error *err);

/* For a query: start from the defaults, and set a priority, a label or a setting at a time. */
job_request job_request_defaults(void);
status job_request_set_text(job_request *request, const char *name, const char *value, error *err);
