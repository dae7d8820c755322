/* Keeps users' text as text. */
#pragma once

/* Replaces, in place, each control character, each that overrides the direction of text, and each byte that
 * is not UTF-8 with '?'. What is left is safe in a terminal, a log line and a JSON string. */
void text_make_printable(char *text);

/* Finds what a person may have meant: set `typed`, offer every known name, then read `nearest`. */
typedef struct {
    const char *typed, *nearest;
    int distance;
} text_guess;

void text_guess_offer(text_guess *guess, const char *known);
