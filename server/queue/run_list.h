/* The runs that have a slot, and the policy by which they get one and share the machine.
 *
 * Slots go by priority, then by age. When all are taken, a preview still starts, in a preview slot. There is
 * one of those, but another opens when the preview in it turns out to be long.
 * On a farm each worker has one of each kind, and shares out its own threads and memory.
 *
 * While a run waits for room on the disk, no other gets a slot.
 *
 * Threads are split evenly, and again whenever a bake starts or ends. Memory is not split, since no one knows
 * what a bake will need: when together they pass the limit, the youngest is halted, and keeps its slot until
 * another has ended. So a bake only ever fails for its own size. */
#pragma once
#include "server/queue/run.h"

typedef ARRAY(run *) run_list; /* oldest first */

/* Records the runs that have ended, and drops those that are over. */
status run_list_reap(run_list *runs, error *err);

/* Starts all that may start now, and shares out threads and memory. Call it often while there are runs. */
status run_list_advance(run_list *runs, run_env *env, error *err);

run *run_list_find(const run_list *runs, const bake_id *bake); /* or NULL */
int run_list_count_baking(const run_list *runs);
bool run_list_awaits_room(const run_list *runs);
void run_list_free(run_list *runs); /* once none is baking */
