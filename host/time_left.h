/* The time that a bake has left, from its reports of progress. It reads no clock. */
#pragma once

typedef struct {
    double seconds, fraction;
} progress_mark;

/* Start it zeroed. */
typedef struct {
    char stage[32];
    progress_mark start;        /* of the stage */
    progress_mark older, newer; /* each was made when the stage's time had doubled since the one before */
} time_left;

/* Takes each report in turn, with its time on any steady clock. Returns seconds, or -1 while the pace says
 * too little about the rest. */
double time_left_update(time_left *t, const char *stage, double fraction, double now_s);
