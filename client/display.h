/* What a person sees: progress and warnings on stderr, answers on stdout. Text from a scene or a server
 * is made printable here. */
#pragma once
#include "core/base/error.h"
#include "host/time_left.h"

#include <jansson.h>
#include <stdbool.h>

typedef struct {
    bool quiet;
    bool terminal; /* One line is redrawn; otherwise a line is added now and then. */
    bool drawn;    /* The terminal's last line is ours. */
    char stage[32];
    double started_s, shown_s;
    time_left pace;         /* of a local bake */
    size_t warnings;        /* how many it has been given */
    const char *scene;      /* the one in hand, where there are several; else NULL */
    size_t finished, total; /* of those scenes */
} display;

display display_open(bool quiet);
void display_close(display *d); /* Takes the bar off the terminal. */

/* Of several scenes: what follows is about this one, and the bar is for all. Borrows `scene`. */
void display_turn_to(display *d, const char *scene, size_t finished, size_t total);

/* `eta_s` is negative if unknown. */
void display_progress(display *d, const char *stage, double fraction, double eta_s);
void display_note(display *d, const char *format, ...) __attribute__((format(printf, 2, 3)));
void display_warning(display *d, const json_t *warning);
double display_elapsed_s(const display *d);

/* One line on stdout. */
void print_line(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Prints and releases `value`. NULL counts as exhausted memory. */
status print_json_new(json_t *value, error *err);
