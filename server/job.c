#include "server/job.h"

#include "core/build_id.h"
#include "host/member.h"
#include "server/encoding.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>

static const char *const state_names[] = {
    [JOB_UNKNOWN] = "unknown", [JOB_QUEUED] = "queued", [JOB_RUNNING] = "running",
    [JOB_DONE] = "done",       [JOB_FAILED] = "failed", [JOB_CANCELLED] = "cancelled",
};

const char *job_state_name(job_state state) { return state_names[state]; }

job_state job_state_named(const char *name)
{
    for (size_t state = 0; state < COUNT_OF(state_names); state++)
        if (strcmp(name, state_names[state]) == 0) return (job_state)state;
    return JOB_UNKNOWN;
}

static const char *failure_code(status failure)
{
    switch (failure) {
    case STATUS_USAGE: return "usage";
    case STATUS_BAD_SCENE: return "bad_scene";
    case STATUS_LIMIT: return "limit";
    case STATUS_STRICT: return "strict";
    default: return "internal";
    }
}

static status failure_coded(const char *code)
{
    for (status failure = STATUS_USAGE; failure <= STATUS_STRICT; failure++)
        if (strcmp(code, failure_code(failure)) == 0) return failure;
    return STATUS_INTERNAL;
}

static bool parse_hex(const char *text, char *hex, size_t size)
{
    if (strspn(text, "0123456789abcdef") != size - 1 || text[size - 1]) return false;
    memcpy(hex, text, size);
    return true;
}

bool job_id_parse(const char *text, job_id *out) { return parse_hex(text, out->hex, sizeof out->hex); }
bool bake_id_parse(const char *text, bake_id *out) { return parse_hex(text, out->hex, sizeof out->hex); }
bool scene_id_parse(const char *text, digest *out) { return parse_hex(text, out->hex, sizeof out->hex); }

job_url job_url_of(const job_id *id)
{
    job_url url;
    snprintf(url.text, sizeof url.text, "/v1/jobs/%s", id->hex);
    return url;
}

job_url job_file_url(const job_id *id, const char *name)
{
    job_url url;
    snprintf(url.text, sizeof url.text, "/v1/jobs/%s/files/%s", id->hex, name);
    return url;
}

status job_id_create(job_id *out, error *err)
{
    uint64_t random[2];
    if (getentropy(random, sizeof random) != 0)
        return FAIL(err, STATUS_INTERNAL, "cannot draw a job's id: %s", strerror(errno));
    snprintf(out->hex, sizeof out->hex, "%016" PRIx64 "%016" PRIx64, random[0], random[1]);
    return STATUS_OK;
}

status job_create(const job_request *request, job_record *out, error *err)
{
    job_id id;
    TRY(job_id_create(&id, err));
    *out = (job_record){
        .id = id,
        .scene = request->scene,
        .settings = settings_to_json(&request->settings),
        .edits = request->edits ? json_incref(request->edits) : json_array(),
        .priority = request->priority,
        .series = *request->series.hex ? request->series : id,
        .owner = request->owner,
        .state = JOB_QUEUED,
        .eta_seconds = -1,
        .warnings = json_array(),
        .files = json_array(),
        .created_at = timestamp_now(),
    };
    memcpy(out->label, request->label, sizeof out->label);
    status st = out->settings && out->edits && out->warnings && out->files
                    ? job_name_bake(out, &out->bake, err)
                    : FAIL_MEMORY(err);
    if (st != STATUS_OK) job_free(out);
    return st;
}

status job_name_bake(const job_record *j, bake_id *out, error *err)
{
    json_t *work = json_pack("[ssOO]", bake_build_id(), j->scene.hex, j->settings, j->edits);
    char *text = encode_json(work);
    json_decref(work);
    if (!text) return FAIL_MEMORY(err);
    digest hash = digest_of((span){(const uint8_t *)text, strlen(text)});
    free(text);
    *out = (bake_id){""};
    memcpy(out->hex, hash.hex, sizeof out->hex - 1);
    return STATUS_OK;
}

job_record job_share(const job_record *j)
{
    json_incref(j->settings);
    json_incref(j->edits);
    json_incref(j->warnings);
    json_incref(j->files);
    return *j;
}

void job_free(job_record *j)
{
    json_decref(j->settings);
    json_decref(j->edits);
    json_decref(j->warnings);
    json_decref(j->files);
    *j = (job_record){0};
}

void job_list_free(job_list *jobs)
{
    for (size_t i = 0; i < jobs->count; i++) job_free(&jobs->items[i]);
    array_free(jobs);
}

status job_add_file(job_record *j, const char *name, size_t size, error *err)
{
    if (!text_is_plain_name(name)) return FAIL(err, STATUS_INTERNAL, "the bake named a file \"%s\"", name);
    job_url url = job_file_url(&j->id, name);
    json_t *file = json_pack("{ss sI ss}", "name", name, "size", (json_int_t)size, "url", url.text);
    return json_array_append_new(j->files, file) == 0 ? STATUS_OK : FAIL_MEMORY(err);
}

const char *job_file_name(const job_record *j, size_t index)
{
    return json_string_value(json_object_get(json_array_get(j->files, index), "name"));
}

size_t job_file_size(const job_record *j, size_t index)
{
    return (size_t)json_integer_value(json_object_get(json_array_get(j->files, index), "size"));
}

bool job_has_file(const job_record *j, const char *name)
{
    const char *listed;
    for (size_t i = 0; (listed = job_file_name(j, i)); i++)
        if (strcmp(listed, name) == 0) return true;
    return false;
}

static json_t *text_or_null(const char *text) { return *text ? json_string(text) : json_null(); }

static json_t *failure_to_json(const job_record *j)
{
    if (j->failure == STATUS_OK) return json_null();
    return json_pack("{ss ss}", "code", failure_code(j->failure), "detail", j->cause.message);
}

json_t *job_to_json(const job_record *j)
{
    const struct {
        const char *name;
        json_t *value;
    } members[] = {
        {"id", json_string(j->id.hex)},
        {"scene", json_string(j->scene.hex)},
        {"settings", json_incref(j->settings)},
        {"edits", json_incref(j->edits)},
        {"priority", json_integer(j->priority)},
        {"label", json_string(j->label)},
        {"series", json_string(j->series.hex)},
        {"owner", text_or_null(j->owner.text)},
        {"state", json_string(job_state_name(j->state))},
        {"stage", text_or_null(j->stage)},
        {"progress", json_real(j->progress)},
        {"eta_seconds", j->eta_seconds < 0 ? json_null() : json_real(j->eta_seconds)},
        {"cached", json_boolean(j->cached)},
        {"warnings", json_incref(j->warnings)},
        {"files", json_incref(j->files)},
        {"error", failure_to_json(j)},
        {"created_at", text_or_null(j->created_at.text)},
        {"started_at", text_or_null(j->started_at.text)},
        {"finished_at", text_or_null(j->finished_at.text)},
    };
    json_t *document = json_object();
    bool whole = true;
    for (size_t i = 0; i < COUNT_OF(members); i++)
        whole &= json_object_set_new(document, members[i].name, members[i].value) == 0;
    if (whole) return document;
    json_decref(document);
    return NULL;
}

char *job_to_text(const job_record *j)
{
    json_t *document = job_to_json(j);
    char *text = encode_json(document);
    json_decref(document);
    return text;
}

bool job_next_upload(const json_t *chosen, file_mention *at, digest *id)
{
    while (settings_next_file(chosen, at))
        if (scene_id_parse(json_string_value(at->name), id)) return true;
    return false;
}

bool job_is_preview(const job_record *j) { return member_is(j->settings, "quality", "preview"); }

int64_t job_bytes(const job_record *j)
{
    int64_t total = 0;
    for (size_t i = 0; i < json_array_size(j->files); i++) total += (int64_t)job_file_size(j, i);
    return total;
}

#define COPY_TEXT(array, object, name) snprintf(array, sizeof(array), "%s", member_text(object, name))

status job_from_json(json_t *document, const char *bake, job_record *out, error *err)
{
    const json_t *eta = json_object_get(document, "eta_seconds");
    const json_t *failure = json_object_get(document, "error");
    *out = (job_record){
        .settings = json_incref(json_object_get(document, "settings")),
        .edits = json_incref(json_object_get(document, "edits")),
        .priority = (int)json_integer_value(json_object_get(document, "priority")),
        .state = job_state_named(member_text(document, "state")),
        .progress = json_number_value(json_object_get(document, "progress")),
        .eta_seconds = json_is_number(eta) ? json_number_value(eta) : -1,
        .cached = json_is_true(json_object_get(document, "cached")),
        .warnings = json_incref(json_object_get(document, "warnings")),
        .files = json_incref(json_object_get(document, "files")),
        .failure = json_is_object(failure) ? failure_coded(member_text(failure, "code")) : STATUS_OK,
    };
    COPY_TEXT(out->label, document, "label");
    COPY_TEXT(out->series.hex, document, "series");
    COPY_TEXT(out->owner.text, document, "owner");
    COPY_TEXT(out->stage, document, "stage");
    COPY_TEXT(out->cause.message, failure, "detail");
    COPY_TEXT(out->created_at.text, document, "created_at");
    COPY_TEXT(out->started_at.text, document, "started_at");
    COPY_TEXT(out->finished_at.text, document, "finished_at");
    if (job_id_parse(member_text(document, "id"), &out->id) && bake_id_parse(bake, &out->bake) &&
        scene_id_parse(member_text(document, "scene"), &out->scene) && out->state != JOB_UNKNOWN &&
        out->settings && out->edits && out->warnings && out->files)
        return STATUS_OK;
    job_free(out);
    return FAIL(err, STATUS_INTERNAL, "the store holds a damaged job");
}
