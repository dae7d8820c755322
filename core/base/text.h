/* Compares strings, and keeps users' text as text. */
#pragma once
#include <stdbool.h>

bool text_starts_with(const char *text, const char *prefix);

/* Replaces, in place, each control character, each that overrides the direction of text, and each byte that
 * is not UTF-8 with '?'. What is left is safe in a terminal, a log line and a JSON string. */
void text_make_printable(char *text);

/* Finds what a person may have meant: set `typed`, offer every known name, then read `nearest`. */
typedef struct {
    const char *typed, *nearest;
    int distance;
} text_guess;

void text_guess_offer(text_guess *guess, const char *known);

typedef struct {
    char text[96];
} text_hint;

/* "; the nearest is " and the name between two marks, if a slip could explain what was typed. Else empty. */
text_hint text_guess_hint(const text_guess *guess, const char *before, const char *after);
