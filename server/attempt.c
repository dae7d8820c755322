#include "server/attempt.h"

#include "host/member.h"
#include "server/log.h"

#include <errno.h>

static const char *const setback_names[] = {
    [SETBACK_NONE] = "none",   [SETBACK_RETURNED] = "returned", [SETBACK_UNFIT] = "unfit",
    [SETBACK_FAULT] = "fault", [SETBACK_MEMORY] = "memory",     [SETBACK_ROOM] = "room"};

static bool says(const error *cause, const char *words) { return strstr(cause->message, words); }

/* The system's reason, or SQLite's, is all that is left of an errno by the time that a failure gets here. */
attempt_ending attempt_failure(status outcome, const error *cause)
{
    bool lacked_room =
        outcome == STATUS_INTERNAL &&
        (says(cause, strerror(ENOSPC)) || says(cause, strerror(EDQUOT)) || says(cause, "disk is full"));
    return (attempt_ending){outcome, *cause, lacked_room ? SETBACK_ROOM : SETBACK_NONE};
}

/* A child that outgrew its memory only by staying open has shown nothing about the bake or the machine. */
attempt_ending attempt_ending_of(const child_ending *ending)
{
    attempt_ending out = attempt_failure(ending->outcome, &ending->cause);
    if (ending->interrupted && out.setback == SETBACK_NONE)
        out.setback = ending->outcome == STATUS_LIMIT ? SETBACK_RETURNED : SETBACK_FAULT;
    if (ending->lacked_memory) out.setback = SETBACK_MEMORY;
    return out;
}

attempt_ending attempt_on_farm(attempt_ending ending)
{
    if (ending.setback == SETBACK_NONE && status_public(ending.outcome) == STATUS_INTERNAL)
        ending.setback = SETBACK_FAULT;
    return ending;
}

setback attempt_weigh_room(setback kind, disk_space disk)
{
    return kind == SETBACK_ROOM && disk.free_bytes >= disk.all_bytes / 2 ? SETBACK_FAULT : kind;
}

void attempt_log_confinement(const char *key, const char *id, sandbox_grant grant)
{
    char landlock[16] = "no";
    if (grant.landlock_abi) snprintf(landlock, sizeof landlock, "abi%d", grant.landlock_abi);
    log_write(grant.landlock_abi && grant.seccomp ? "info" : "warning", "bake confined",
              (const log_field[]){log_text(key, id),
                                  log_text("rlimits", "yes"),
                                  log_text("landlock", landlock),
                                  log_text("seccomp", grant.seccomp ? "yes" : "no"),
                                  {0}});
}

json_t *attempt_ending_to_json(const attempt_ending *ending)
{
    return json_pack("{si ss ss}", "status", (int)status_public(ending->outcome), "error",
                     ending->outcome == STATUS_OK ? "" : ending->cause.message, "setback",
                     setback_names[ending->setback]);
}

bool attempt_ending_from_json(const json_t *object, attempt_ending *out)
{
    double number = member_number(object, "status", -1);
    if (number < STATUS_OK || number > STATUS_STRICT) return false;
    *out = (attempt_ending){.outcome = (status)number};
    error_format(&out->cause, "%s", member_text(object, "error"));
    for (setback s = SETBACK_NONE; out->outcome != STATUS_OK && s <= SETBACK_ROOM; s++)
        if (member_is(object, "setback", setback_names[s])) out->setback = s;
    return true;
}
