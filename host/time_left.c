/* A bake's stages get their shares of its progress before they have run, and any share may be wrong many
 * times over. So one stage's pace says nothing of another's, and only that of the stage in hand is used, once
 * it has been steady for a good part of all that is left. */
#include "host/time_left.h"

#include <stdio.h>
#include <string.h>

#define LEAST_SECONDS 1.0 /* of a stage: less is mostly its setting up */
#define FURTHEST 5        /* what is left may be this many times what the stage has done */
#define UNSTEADY 1.5 /* the recent pace may be this many times the whole stage's, or as many times less */

static double seconds_for_all(progress_mark from, progress_mark to)
{
    return (to.seconds - from.seconds) / (to.fraction - from.fraction);
}

double time_left_update(time_left *t, const char *stage, double fraction, double now_s)
{
    progress_mark now = {now_s, fraction};
    if (strncmp(stage, t->stage, sizeof t->stage - 1) != 0) {
        *t = (time_left){.start = now, .older = now, .newer = now};
        snprintf(t->stage, sizeof t->stage, "%s", stage);
    }
    double spent = now_s - t->start.seconds;
    if (spent > 2 * (t->newer.seconds - t->start.seconds)) t->older = t->newer, t->newer = now;
    if (spent < LEAST_SECONDS || fraction <= t->older.fraction ||
        1 - fraction > FURTHEST * (fraction - t->start.fraction))
        return -1;

    double recent = seconds_for_all(t->older, now), whole = seconds_for_all(t->start, now);
    return recent > UNSTEADY * whole || whole > UNSTEADY * recent ? -1 : recent * (1 - fraction);
}
