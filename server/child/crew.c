#include "server/child/crew.h"

#include "server/child/blob.h"

typedef struct {
    crew_task task;
    blob_name blob;
} reply; /* whichever of these the answer has */

static status consult(const crew *c, json_t *question, reply *out, error *err)
{
    json_t *answer = question ? ((const child_crew *)c)->ask(question) : NULL;
    if (!answer) return FAIL(err, STATUS_INTERNAL, "the bake got no answer from its parent");
    *out = (reply){.task = {(uint32_t)json_integer_value(json_object_get(answer, "step")),
                            (uint32_t)json_integer_value(json_object_get(answer, "part"))}};
    blob_name_parse(json_string_value(json_object_get(answer, "blob")), &out->blob);
    json_decref(answer);
    return STATUS_OK;
}

static const char *folder_of(const crew *c) { return ((const child_crew *)c)->folder; }

static status collect(crew *c, uint32_t step, uint32_t parts, uint32_t *part, bytes *out, error *err)
{
    reply r;
    TRY(consult(c, json_pack("{si si}", "collect", (int)step, "parts", (int)parts), &r, err));
    *part = r.task.part;
    return blob_read(folder_of(c), &r.blob, out, err);
}

static status give(crew *c, uint32_t step, span content, error *err)
{
    reply r;
    blob_name name = blob_name_of(content);
    TRY(blob_write(folder_of(c), &name, content, err));
    return consult(c, json_pack("{si ss}", "give", (int)step, "blob", name.hex), &r, err);
}

static status take(crew *c, crew_task *out, error *err)
{
    reply r;
    TRY(consult(c, json_pack("{sb}", "take", true), &r, err));
    *out = r.task;
    return STATUS_OK;
}

static status deliver(crew *c, span content, error *err)
{
    reply r;
    blob_name name = blob_name_of(content);
    TRY(blob_write(folder_of(c), &name, content, err));
    return consult(c, json_pack("{ss}", "deliver", name.hex), &r, err);
}

static status fetch(crew *c, crew_task earlier, bytes *out, error *err)
{
    reply r;
    TRY(consult(c, json_pack("{si si}", "fetch", (int)earlier.step, "part", (int)earlier.part), &r, err));
    return blob_read(folder_of(c), &r.blob, out, err);
}

child_crew child_crew_for(child_role role, const char *folder, ask_fn *ask)
{
    crew leader = {.collect = collect, .give = give},
         helper = {.take = take, .deliver = deliver, .fetch = fetch};
    return (child_crew){role == CHILD_HELPS ? helper : leader, folder, ask};
}
