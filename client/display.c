#include "client/display.h"

#include "core/base/text.h"
#include "core/base/vec.h"
#include "host/member.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

#define REDRAW_EVERY_S 0.1
#define ADD_LINE_EVERY_S 2.0
#define ERASE_LINE "\r\033[K"

static double now_s(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

display display_open(bool quiet)
{
    const char *term = getenv("TERM");
    bool dumb = term && strcmp(term, "dumb") == 0;
    return (display){.quiet = quiet, .terminal = isatty(STDERR_FILENO) && !dumb, .started_s = now_s()};
}

void display_close(display *d)
{
    if (d->drawn) fputs(ERASE_LINE, stderr);
    d->drawn = false;
}

double display_elapsed_s(const display *d) { return now_s() - d->started_s; }

void display_turn_to(display *d, const char *scene, size_t finished, size_t total)
{
    d->scene = scene, d->finished = finished, d->total = total;
    d->pace = (time_left){0};
    d->warnings = 0;
    *d->stage = '\0';
}

/* A line that wraps cannot be redrawn, so it stops short of the last column. */
static int terminal_room(void)
{
    struct winsize size;
    return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col - 1 : 79;
}

static void format_bar(char *line, size_t size, const char *stage, double fraction, double eta_s)
{
    static const char full[] = "##############################", empty[] = "------------------------------";
    int filled = (int)(fraction * (sizeof full - 1));
    char left[32] = "";
    if (eta_s >= 1) {
        bool minutes = eta_s >= 100;
        snprintf(left, sizeof left, ", %.0f %s left", minutes ? eta_s / 60 : eta_s, minutes ? "min" : "s");
    }
    snprintf(line, size, "[%.*s%s] %3d%% %s%s", filled, full, empty + filled, (int)(fraction * 100), stage,
             left);
    text_make_printable(line);
}

void display_progress(display *d, const char *stage, double fraction, double eta_s)
{
    double now = now_s();
    bool new_stage = strncmp(stage, d->stage, sizeof d->stage - 1) != 0;
    bool due = now - d->shown_s >= (d->terminal ? REDRAW_EVERY_S : ADD_LINE_EVERY_S);
    if (d->quiet || !(new_stage || due)) return;
    snprintf(d->stage, sizeof d->stage, "%s", stage);
    d->shown_s = now;

    char line[256], caption[160];
    fraction = clampd(fraction, 0, 1);
    if (d->scene) {
        snprintf(caption, sizeof caption, "%zu of %zu, %.64s: %s", d->finished + 1, d->total, d->scene,
                 d->stage);
        format_bar(line, sizeof line, caption, ((double)d->finished + fraction) / (double)d->total, -1);
    } else {
        format_bar(line, sizeof line, d->stage, fraction, eta_s);
    }
    if (d->terminal)
        fprintf(stderr, ERASE_LINE "%.*s", terminal_room(), line);
    else
        fprintf(stderr, "%s\n", line);
    d->drawn = d->terminal;
}

void display_note(display *d, const char *format, ...)
{
    if (d->quiet) return;
    char line[2 * sizeof(error)];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    text_make_printable(line);
    display_close(d);
    fprintf(stderr, "%s\n", line);
}

void display_warning(display *d, const json_t *warning)
{
    d->warnings++;
    display_note(d, "%s%swarning: %s [%s]", d->scene ? d->scene : "", d->scene ? ": " : "",
                 member_text(warning, "message"), member_text(warning, "code"));
}

void print_line(const char *format, ...)
{
    char line[2 * PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    text_make_printable(line);
    puts(line);
}

status print_json_new(json_t *value, error *err)
{
    /* 15 digits give back 0.1 as it was typed. */
    char *text = json_dumps(value, JSON_INDENT(2) | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15));
    json_decref(value);
    if (!text) return FAIL_MEMORY(err);
    puts(text);
    free(text);
    return STATUS_OK;
}
