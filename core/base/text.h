/* Compares strings, and keeps users' text as text. */
#pragma once
#include <stdbool.h>

bool text_starts_with(const char *text, const char *prefix);

/* How many of its first `most` bytes are whole characters of UTF-8. */
int text_cut(const char *text, int most);

enum { PLAIN_NAME_MAX = 100 };

/* Whether it is safe as a file's name and in a URL: it has only letters, digits, '.', '_' and '-', and does
 * not begin with a dot. */
bool text_is_plain_name(const char *name);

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
