#include "server/child/share.h"

#include "server/child/blob.h"

typedef struct {
    shared_task task;
    blob_name blob;
} reply; /* whichever of these the answer has */

static status consult(const work_share *c, json_t *question, reply *out, error *err)
{
    json_t *answer = question ? ((const child_share *)c)->ask(question) : NULL;
    if (!answer) return FAIL(err, STATUS_INTERNAL, "the bake got no answer from its parent");
    *out = (reply){.task = {(uint32_t)json_integer_value(json_object_get(answer, "step")),
                            (uint32_t)json_integer_value(json_object_get(answer, "part"))}};
    blob_name_parse(json_string_value(json_object_get(answer, "blob")), &out->blob);
    json_decref(answer);
    return STATUS_OK;
}

static const char *folder_of(const work_share *c) { return ((const child_share *)c)->folder; }

static status collect(work_share *c, uint32_t step, uint32_t parts, uint32_t *part, bytes *out, error *err)
{
    reply r;
    TRY(consult(c, json_pack("{si si}", "collect", (int)step, "parts", (int)parts), &r, err));
    *part = r.task.part;
    return blob_read(folder_of(c), &r.blob, out, err);
}

static status give(work_share *c, uint32_t step, span content, error *err)
{
    reply r;
    blob_name name = blob_name_of(content);
    TRY(blob_write(folder_of(c), &name, content, err));
    return consult(c, json_pack("{si ss}", "give", (int)step, "blob", name.hex), &r, err);
}

static status take(work_share *c, shared_task *out, error *err)
{
    reply r;
    TRY(consult(c, json_pack("{sb}", "take", true), &r, err));
    *out = r.task;
    return STATUS_OK;
}

static status deliver(work_share *c, span content, error *err)
{
    reply r;
    blob_name name = blob_name_of(content);
    TRY(blob_write(folder_of(c), &name, content, err));
    return consult(c, json_pack("{ss}", "deliver", name.hex), &r, err);
}

static status fetch(work_share *c, shared_task earlier, bytes *out, error *err)
{
    reply r;
    TRY(consult(c, json_pack("{si si}", "fetch", (int)earlier.step, "part", (int)earlier.part), &r, err));
    return blob_read(folder_of(c), &r.blob, out, err);
}

child_share child_share_for(child_role role, const char *folder, ask_fn *ask)
{
    work_share leader = {.collect = collect, .give = give},
               helper = {.take = take, .deliver = deliver, .fetch = fetch};
    return (child_share){role == CHILD_HELPS ? helper : leader, folder, ask};
}
