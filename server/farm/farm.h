/* The server's side of a farm: its workers, and their leases on the bakes that they have been given.
 *
 *     run -> assignment -> dispatcher -> NATS -> worker -> child
 *     run <- assignment <- routes     <- HTTP <- worker
 */
#pragma once
#include "server/farm/crew.h"
#include "server/farm/dispatcher.h"

/* Others may read it. */
typedef struct {
    int64_t lease_ms;
    crew_list crew;
    dispatcher orders;
    uv_timer_t tick;
    uint64_t ticked_ms;
    void (*changed)(void *context); /* if set: a bake that could not be placed perhaps can be now */
    void *context;
} farm;

/* Borrows `access`. It fails if NATS refuses us, and not if NATS is away: jobs then wait. `data` is the data
 * folder, which keeps the farm's id. */
status farm_start(uv_loop_t *loop, const broker_access *access, int64_t lease_ms, const char *data,
                  farm **out, error *err);

/* Free it after the loop has ended. Both accept NULL. */
void farm_stop(farm *f);
void farm_free(farm *f);

/* Takes a worker's check-in. The caller owns *answer. STATUS_USAGE if it makes no sense. */
status farm_check_in(farm *f, const job_id *worker, const json_t *check_in, json_t **answer, error *err);

assignment *farm_find_assignment(const farm *f, const job_id *id); /* or NULL; good until the loop turns */

static inline uint64_t farm_now_ms(const farm *f) { return uv_now(f->orders.loop); }

static inline void farm_note_change(const farm *f)
{
    if (f->changed) f->changed(f->context);
}
