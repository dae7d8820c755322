#include "client/batch.h"

#include "client/edits_file.h"
#include "core/base/text.h"
#include "host/member.h"

#include <stdio.h>

enum { JOB_HAS_ENDED = 409 }; /* HTTP's Conflict, to a cancellation */

/* The last goes first, so that the server starts no job that is about to be cancelled. */
static void cancel_jobs(void *context)
{
    const scene_batch *b = context;
    http_client server = remote_connect(b->options, NULL); /* The command's connection is in use. */
    server.retry_limit_s = server.first_retry_limit_s = 0;
    error err;
    bool is_away = false;
    for (size_t i = b->count; i-- > 0;) {
        const char *id = member_text(b->items[i].job, "id");
        if (!*id) continue;
        if (!is_away && (remote_cancel(&server, id, &err) == STATUS_OK || server.code == JOB_HAS_ENDED))
            continue;
        fprintf(stderr, "\nbeambake: job %s was not cancelled: %s\n", id, err.message);
        is_away = server.code == 0;
    }
    http_close(&server);
}

static bool add_items(scene_batch *b, const char *const *operands, size_t count)
{
    scene_name *names = allocate(scene_name, count);
    b->items = allocate(batch_item, count);
    bool ok = names && b->items && scene_names_choose(operands, count, names);
    for (size_t i = 0; ok && i < count; i++)
        if (*names[i].text) b->items[b->count++] = (batch_item){.operand = operands[i], .name = names[i]};
    free(names);
    return ok;
}

status batch_open(scene_batch *b, const client_options *o, const char *const *operands, size_t count,
                  error *err)
{
    *b = (scene_batch){
        .options = o, .display = display_open(o->quiet), .cancel = {.run = cancel_jobs, .context = b}};
    b->server = remote_connect(o, &b->display);
    TRY(edits_file_read(o->edits, &b->edits, err));
    if (!add_items(b, operands, count)) {
        free(b->items);
        json_decref(b->edits);
        return FAIL_MEMORY(err);
    }
    interrupt_hold();
    interrupt_add(&b->cancel);
    interrupt_release();
    return STATUS_OK;
}

bool batch_has_many(const scene_batch *b) { return b->options->scenes.count > 1; }

void batch_fail(scene_batch *b, batch_item *item, status st, const error *why)
{
    item->st = st;
    item->err = *why;
    if (!batch_has_many(b)) return;
    char line[PATH_MAX + sizeof(error)];
    snprintf(line, sizeof line, "%s: %s", item->operand, why->message);
    text_make_printable(line);
    display_close(&b->display);
    fprintf(stderr, "beambake: %s\n", line);
}

/* Once the server has been away for too long, each scene tries it only once, until it is back. */
static void set_patience(scene_batch *b)
{
    http_client fresh = remote_connect(b->options, NULL);
    bool is_away = b->server.is_transient;
    b->server.retry_limit_s = is_away ? 0 : fresh.retry_limit_s;
    b->server.first_retry_limit_s = is_away ? 0 : fresh.first_retry_limit_s;
}

void batch_run(scene_batch *b, status (*step)(scene_batch *b, batch_item *item, error *err))
{
    for (size_t i = 0; i < b->count; i++) {
        batch_item *item = &b->items[i];
        if (item->st != STATUS_OK) continue;
        if (batch_has_many(b)) display_turn_to(&b->display, item->name.text, i, b->count);
        error err;
        status st = step(b, item, &err);
        if (st != STATUS_OK) batch_fail(b, item, st, &err);
        set_patience(b);
        fflush(stdout);
    }
}

status batch_submit(scene_batch *b, batch_item *item, error *err)
{
    const client_options *o = b->options;
    scene_name name = item->name;
    text_make_printable(name.text);
    job_order order = {.settings = &b->sent,
                       .edits = b->edits,
                       .label = *o->label || !batch_has_many(b) ? o->label : name.text,
                       .priority = o->priority};
    TRY(remote_upload(&b->server, item->operand, &b->display, &order.scene_id, err));
    if (!b->has_sent) {
        b->sent = o->settings;
        TRY(remote_upload_named(&b->server, &b->sent, &b->display, err));
        b->has_sent = true;
    }
    return remote_submit(&b->server, &order, &item->job, err);
}

void batch_release_job(batch_item *item)
{
    interrupt_hold();
    json_decref(item->job);
    item->job = NULL;
    interrupt_release();
}

static json_t *describe(const batch_item *item)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s", item->operand);
    text_make_printable(path);
    json_t *entry = json_pack("{ss, si, ss?}", "scene", path, "status", (int)status_public(item->st), "error",
                              item->st == STATUS_OK ? NULL : item->err.message);
    if (item->st != STATUS_OK || json_object_update(entry, item->answer) == 0) return entry;
    json_decref(entry);
    return NULL;
}

static status print_answers(const scene_batch *b, error *err)
{
    json_t *list = json_array();
    bool ok = true;
    for (size_t i = 0; i < b->count; i++) ok &= json_array_append_new(list, describe(&b->items[i])) == 0;
    json_t *all = ok ? json_pack("{sO}", "scenes", list) : NULL;
    json_decref(list);
    return print_json_new(all, err);
}

static status conclude_many(const scene_batch *b, error *err)
{
    if (b->options->json) TRY(print_answers(b, err));
    status first = STATUS_OK;
    size_t failed = 0;
    for (size_t i = 0; i < b->count; i++)
        if (b->items[i].st != STATUS_OK && failed++ == 0) first = b->items[i].st;
    return failed ? FAIL(err, first, "%zu of %zu scenes failed", failed, b->count) : STATUS_OK;
}

static status conclude_one(const scene_batch *b, error *err)
{
    *err = b->items->err;
    TRY(b->items->st);
    return b->options->json ? print_json_new(json_incref(b->items->answer), err) : STATUS_OK;
}

status batch_close(scene_batch *b, error *err)
{
    interrupt_hold();
    interrupt_remove(&b->cancel);
    interrupt_release();
    display_close(&b->display);
    status st = batch_has_many(b) ? conclude_many(b, err) : conclude_one(b, err);
    for (size_t i = 0; i < b->count; i++) {
        json_decref(b->items[i].job);
        json_decref(b->items[i].answer);
    }
    free(b->items);
    json_decref(b->edits);
    http_close(&b->server);
    return st;
}
