#include "server/farm/farm.h"

#include "core/base/text.h"
#include "host/files.h"
#include "host/member.h"
#include "server/farm/assignment.h"
#include "server/log.h"

#define ID_FILE "farm-id"

enum { OVERDUE_HEARTBEATS = 3 };

assignment *farm_find_assignment(const farm *f, const job_id *id)
{
    for (size_t i = 0; i < f->crew.count; i++) {
        for (worker_seat seat = 0; seat < SEAT_COUNT; seat++) {
            assignment *a = f->crew.items[i]->seats[seat];
            if (a && strcmp(a->id.hex, id->hex) == 0) return a;
        }
    }
    return NULL;
}

/* Joining and leaving ---------------------------------------------------------------------------------- */

/* It lists the scenes that it has, the latest first. They count as older than any that we give out. */
static void note_kept_scenes(crew_member *w, const json_t *scenes)
{
    digest id;
    for (size_t i = 0; i < SCENES_REMEMBERED && json_is_string(json_array_get(scenes, i)); i++)
        if (scene_id_parse(json_string_value(json_array_get(scenes, i)), &id))
            crew_member_note_scene(w, &id, SCENES_REMEMBERED - i);
}

static status admit(farm *f, const job_id *id, const json_t *check_in, crew_member **out, error *err)
{
    const char *name;
    int threads;
    json_int_t memory_mb;
    if (json_unpack((json_t *)check_in, "{ss si sI}", "name", &name, "threads", &threads, "memory_mb",
                    &memory_mb) != 0 ||
        threads < 1 || memory_mb < 1)
        return FAIL(err, STATUS_USAGE, "a check-in must give the worker's name, threads and memory_mb");
    crew_member *w = *out = array_reserve(&f->crew, 1) ? allocate(crew_member, 1) : NULL;
    if (!w) return FAIL_MEMORY(err);
    *w = (crew_member){.id = *id, .threads = threads, .memory_mb = memory_mb, .free_ms = farm_now_ms(f)};
    snprintf(w->name, sizeof w->name, "%s", name);
    text_make_printable(w->name);
    note_kept_scenes(w, json_object_get(check_in, "scenes"));
    f->crew.items[f->crew.count++] = w;
    log_info("worker joined", log_text("worker", w->name), log_number("threads", threads),
             log_number("memory_mb", (double)memory_mb));
    return STATUS_OK;
}

static void dismiss(farm *f, crew_member *w, setback kind, const char *why)
{
    log_write(kind == SETBACK_FAULT ? "warning" : "info", "worker gone",
              (const log_field[]){log_text("worker", w->name), log_text("reason", why), {0}});
    for (worker_seat seat = 0; seat < SEAT_COUNT; seat++) {
        assignment *a = w->seats[seat];
        if (a) assignment_take_back(a, a->is_taken ? kind : SETBACK_RETURNED, why);
    }
    size_t i = 0;
    while (f->crew.items[i] != w) i++;
    memmove(&f->crew.items[i], &f->crew.items[i + 1], (--f->crew.count - i) * sizeof(crew_member *));
    free(w);
}

/* Check-ins -------------------------------------------------------------------------------------------- */

/* `held` has, for each assignment that the worker knows of, how long its bake has used no CPU. */
static void renew_leases(const farm *f, crew_member *w, const json_t *held)
{
    for (worker_seat seat = 0; seat < SEAT_COUNT; seat++) {
        assignment *a = w->seats[seat];
        double stalled_ms = a ? member_number(held, a->id.hex, -1) : -1;
        if (stalled_ms >= 0) assignment_renew(a, stalled_ms >= (double)f->lease_ms);
    }
}

static json_t *list_assignments(const crew_member *w)
{
    const assignment *first = w ? w->seats[SEAT_MAIN] : NULL, *second = w ? w->seats[SEAT_PREVIEW] : NULL;
    return json_pack("[s* s*]", first ? first->id.hex : NULL, second ? second->id.hex : NULL);
}

static void hear(farm *f, crew_member *w, const json_t *check_in)
{
    bool was_present = w->is_ready && !w->is_overdue;
    w->seen_at = timestamp_now();
    w->seen_ms = farm_now_ms(f);
    w->is_ready = json_is_true(json_object_get(check_in, "ready"));
    w->is_overdue = false;
    renew_leases(f, w, json_object_get(check_in, "assignments"));
    if (w->is_ready && !was_present) farm_note_change(f);
}

status farm_check_in(farm *f, const job_id *worker, const json_t *check_in, json_t **answer, error *err)
{
    crew_member *w = crew_find(&f->crew, worker);
    if (json_is_true(json_object_get(check_in, "leaving"))) {
        if (w) dismiss(f, w, SETBACK_RETURNED, "it was stopped");
        w = NULL;
    } else {
        if (!w) TRY(admit(f, worker, check_in, &w, err));
        hear(f, w, check_in);
    }
    *answer = json_pack("{ss sI so}", "farm", f->orders.farm.hex, "lease_ms", (json_int_t)f->lease_ms,
                        "assignments", list_assignments(w));
    return *answer ? STATUS_OK : FAIL_MEMORY(err);
}

/* Leases ----------------------------------------------------------------------------------------------- */

static void check_leases(farm *f, crew_member *w, uint64_t now)
{
    uint64_t lease = (uint64_t)f->lease_ms;
    w->is_overdue = now - w->seen_ms > OVERDUE_HEARTBEATS * (uint64_t)heartbeat_ms(f->lease_ms);
    if (now - w->seen_ms > lease) {
        dismiss(f, w, SETBACK_FAULT, "it fell silent");
        return;
    }
    for (worker_seat seat = 0; seat < SEAT_COUNT; seat++)
        if (w->seats[seat] && w->seen_ms > w->seats[seat]->heard_ms + lease)
            assignment_take_back(w->seats[seat], SETBACK_UNFIT,
                                 "it has lost the assignment, or never got it");
}

/* After the server itself has been held up, the check-ins that wait to be read get a heartbeat's grace. */
static void on_tick(uv_timer_t *timer)
{
    farm *f = timer->data;
    uint64_t now = farm_now_ms(f);
    bool is_late = now - f->ticked_ms > 2 * (uint64_t)heartbeat_ms(f->lease_ms);
    f->ticked_ms = now;
    for (size_t i = f->crew.count; !is_late && i-- > 0;) check_leases(f, f->crew.items[i], now);
    dispatcher_check(&f->orders);
}

static void on_queue_changed(void *context)
{
    farm *f = context;
    for (size_t i = 0; f->orders.is_away && i < f->crew.count; i++) {
        for (worker_seat seat = 0; seat < SEAT_COUNT; seat++) {
            assignment *a = f->crew.items[i]->seats[seat];
            if (a && !a->is_taken) assignment_take_back(a, SETBACK_RETURNED, "NATS has gone");
        }
    }
    farm_note_change(f);
}

/* Starting and stopping -------------------------------------------------------------------------------- */

/* It names the queue, which a server that starts again takes over, and which no other server shares. */
static status load_or_create_id(const char *data, job_id *id, error *err)
{
    char file[PATH_MAX];
    TRY(path_join(file, data, ID_FILE, err));
    bytes text = {0};
    bool is_known = file_read(file, &text, err) == STATUS_OK && array_push(&text, '\0') &&
                    job_id_parse((char *)text.items, id);
    array_free(&text);
    if (is_known) return STATUS_OK;
    TRY(job_id_create(id, err));
    return file_publish(data, ID_FILE, (span){(const uint8_t *)id->hex, strlen(id->hex)}, err);
}

status farm_start(uv_loop_t *loop, const broker_access *access, int64_t lease_ms, const char *data,
                  farm **out, error *err)
{
    farm *f = *out = allocate(farm, 1);
    if (!f) return FAIL_MEMORY(err);
    dispatcher *d = &f->orders;
    f->lease_ms = lease_ms;
    *d = (dispatcher){loop, .broker.access = access, .changed = on_queue_changed, .context = f};
    if (load_or_create_id(data, &d->farm, err) != STATUS_OK ||
        broker_prepare(&d->broker, &d->farm, err) == STATUS_USAGE) {
        farm_free(f);
        *out = NULL;
        return STATUS_USAGE;
    }
    uv_timer_init(loop, &f->tick);
    f->tick.data = f;
    uv_timer_start(&f->tick, on_tick, 0, (uint64_t)heartbeat_ms(lease_ms));
    return STATUS_OK;
}

void farm_stop(farm *f)
{
    if (f) uv_close((uv_handle_t *)&f->tick, NULL);
}

void farm_free(farm *f)
{
    if (!f) return;
    dispatcher_free(&f->orders);
    for (size_t i = 0; i < f->crew.count; i++) free(f->crew.items[i]);
    array_free(&f->crew);
    free(f);
}
