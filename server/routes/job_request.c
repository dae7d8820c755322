#include "server/routes/job_request.h"

#include "core/base/json_text.h"
#include "core/base/text.h"
#include "core/io/gltf/edits.h"
#include "server/encoding.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

job_request job_request_defaults(void) { return (job_request){.settings = settings_defaults()}; }

/* NAN stands for anything that is not a number. */
static status set_priority(job_request *request, double priority, error *err)
{
    if (priority != floor(priority) || fabs(priority) > JOB_PRIORITY_MAX)
        return FAIL(err, STATUS_USAGE, "priority must be a whole number from %d to %d", -JOB_PRIORITY_MAX,
                    JOB_PRIORITY_MAX);
    request->priority = (int)priority;
    return STATUS_OK;
}

static status set_label(job_request *request, const char *label, error *err)
{
    if (!label || strlen(label) > JOB_LABEL_MAX)
        return FAIL(err, STATUS_USAGE, "label must be a string of at most %d bytes", JOB_LABEL_MAX);
    snprintf(request->label, sizeof request->label, "%s", label);
    text_make_printable(request->label);
    return STATUS_OK;
}

status job_request_set_text(job_request *request, const char *name, const char *value, error *err)
{
    int64_t number;
    if (strcmp(name, "label") == 0) return set_label(request, value, err);
    if (strcmp(name, "priority") == 0)
        return set_priority(request,
                            decode_integer(value, INT32_MIN, INT32_MAX, &number) ? (double)number : NAN, err);
    return settings_set_text(&request->settings, name, value, err);
}

static status set_edits(job_request *request, json_t *edits, error *err)
{
    TRY(edits_check(edits, err));
    request->edits = json_incref(edits);
    return STATUS_OK;
}

static status set_series(job_request *request, const char *id, error *err)
{
    if (id && job_id_parse(id, &request->series)) return STATUS_OK;
    return FAIL(err, STATUS_USAGE, "series must be the id of a job: 32 hexadecimal digits");
}

static status set_field(job_request *request, const char *name, json_t *value, error *err)
{
    const char *text = json_string_value(value);
    if (strcmp(name, "label") == 0) return set_label(request, text, err);
    if (strcmp(name, "series") == 0) return set_series(request, text, err);
    if (strcmp(name, "edits") == 0) return set_edits(request, value, err);
    if (strcmp(name, "settings") == 0) return settings_set_json(&request->settings, value, err);
    if (strcmp(name, "priority") == 0)
        return set_priority(request, json_is_number(value) ? json_number_value(value) : NAN, err);
    if (strcmp(name, "scene") != 0)
        return FAIL(err, STATUS_USAGE,
                    "unknown field \"%s\": a job has scene, settings, edits, priority, label and series",
                    name);
    if (text && scene_id_parse(text, &request->scene)) return STATUS_OK;
    return FAIL(err, STATUS_USAGE, "scene must be the id that POST /v1/scenes gave: 64 hexadecimal digits");
}

static status set_fields(job_request *request, json_t *object, error *err)
{
    if (!json_is_object(object)) return FAIL(err, STATUS_USAGE, "the body must be a JSON object");
    for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at))
        TRY(set_field(request, json_object_iter_key(at), json_object_iter_value(at), err));
    if (*request->scene.hex) return settings_check(&request->settings, err);
    return FAIL(err, STATUS_USAGE, "scene is missing: it is the id that POST /v1/scenes gave");
}

static bool is_deeper(json_t *value, int depth)
{
    if (!json_is_object(value) && !json_is_array(value)) return false;
    bool deeper = depth == 0;
    for (size_t i = 0; !deeper && i < json_array_size(value); i++)
        deeper = is_deeper(json_array_get(value, i), depth - 1);
    for (void *at = json_object_iter(value); !deeper && at; at = json_object_iter_next(value, at))
        deeper = is_deeper(json_object_iter_value(at), depth - 1);
    return deeper;
}

status job_request_from_json(span body, int depth_max, job_request *out, error *err)
{
    *out = job_request_defaults();
    if (body.size == 0) return FAIL(err, STATUS_USAGE, "the body is empty: send {\"scene\": \"ID\"}");
    json_error_t syntax;
    json_t *object;
    if (!json_text_parse(body, JSON_REJECT_DUPLICATES | JSON_DECODE_ANY, &object, &syntax))
        return FAIL_MEMORY(err);
    bool too_deep =
        object ? is_deeper(object, depth_max) : json_error_code(&syntax) == json_error_stack_overflow;
    if (!object && !too_deep)
        return FAIL(err, STATUS_USAGE, "the body is not valid JSON: %s, at byte %d", syntax.text,
                    syntax.position);
    status st = too_deep ? FAIL(err, STATUS_LIMIT, "the body nests more than %d deep (--max-request-depth)",
                                depth_max)
                         : set_fields(out, object, err);
    json_decref(object);
    return st;
}
