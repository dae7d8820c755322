#include "core/base/text.h"

#include "core/base/vec.h"

#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <unictype.h>
#include <unistr.h>

bool text_starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

int text_cut(const char *text, int most)
{
    int size = (int)strnlen(text, (size_t)most);
    while (size > 0 && (text[size] & 0xC0) == 0x80) size--;
    return size;
}

bool text_is_plain_name(const char *name)
{
    size_t size = strspn(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789._-");
    return size > 0 && size <= PLAIN_NAME_MAX && !name[size] && name[0] != '.';
}

/* These reorder the rest of the line, and so could make it read as something else. */
static bool turns_text(ucs4_t c) { return (c >= 0x202A && c <= 0x202E) || (c >= 0x2066 && c <= 0x2069); }

void text_make_printable(char *text)
{
    uint8_t *at = (uint8_t *)text, *end = at + strlen(text);
    while (at < end) {
        ucs4_t character;
        int length = u8_mbtoucr(&character, at, (size_t)(end - at));
        if (length > 0 && !uc_is_cntrl(character) && !turns_text(character))
            at += length;
        else
            *at++ = '?';
    }
}

/* How many letters must be added, dropped, replaced or swapped with the next, in as much of each as a name
 * could be. */
static int edit_distance(const char *a, const char *b)
{
    enum { COMPARED = 64 };
    int d[COMPARED + 1][COMPARED + 1];
    int a_size = (int)strnlen(a, COMPARED), b_size = (int)strnlen(b, COMPARED);
    for (int i = 0; i <= COMPARED; i++) d[i][0] = d[0][i] = i;
    for (int i = 1; i <= a_size; i++)
        for (int j = 1; j <= b_size; j++) {
            d[i][j] = mini(d[i - 1][j - 1] + (a[i - 1] != b[j - 1]), mini(d[i - 1][j], d[i][j - 1]) + 1);
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                d[i][j] = mini(d[i][j], d[i - 2][j - 2] + 1);
        }
    return d[a_size][b_size];
}

void text_guess_offer(text_guess *guess, const char *known)
{
    int distance = edit_distance(guess->typed, known);
    /* The start of a name is as good as a name with one slip. */
    if (text_starts_with(known, guess->typed)) distance = mini(distance, 1);
    if (!guess->nearest || distance < guess->distance) *guess = (text_guess){guess->typed, known, distance};
}

/* A slip in every three letters, and three in all, still leave a name that its writer would know. */
text_hint text_guess_hint(const text_guess *guess, const char *before, const char *after)
{
    text_hint hint = {""};
    if (guess->nearest && guess->distance <= (int)strnlen(guess->typed, 9) / 3)
        snprintf(hint.text, sizeof hint.text, "; the nearest is %s%s%s", before, guess->nearest, after);
    return hint;
}
