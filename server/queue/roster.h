/* The runs that have a place, and the policy by which they get one and share the machine.
 *
 * Places go by priority, then by age. When all are taken, a preview still starts, in an express place. There
 * is one of those, but a preview that turns out to be long stops counting as its holder.
 *
 * Threads are split evenly, and again whenever a bake starts or ends. Memory is not split, since no one knows
 * what a bake will need: when together they pass the limit, the youngest is halted, and keeps its place until
 * another has ended. So a bake only ever fails for its own size. */
#pragma once
#include "server/queue/run.h"

typedef ARRAY(run *) roster; /* oldest first */

/* Records the runs that have ended, and drops those that are over. */
status roster_settle(roster *runs, error *err);

/* Starts all that may start now, and shares out threads and memory. Call it often while there are runs. */
status roster_advance(roster *runs, workshop *shop, error *err);

run *roster_find(const roster *runs, const bake_id *bake); /* or NULL */
int roster_count_baking(const roster *runs);
void roster_free(roster *runs); /* once none is baking */
