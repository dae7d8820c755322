#include "core/base/text.h"

#include "core/base/vec.h"

#include <stdint.h>
#include <string.h>
#include <unictype.h>
#include <unistr.h>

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

/* Levenshtein's distance, between as much of each as a name could be. */
static int edit_distance(const char *a, const char *b)
{
    enum { COMPARED = 64 };
    int row[COMPARED + 1];
    int a_size = (int)strnlen(a, COMPARED), b_size = (int)strnlen(b, COMPARED);
    for (int j = 0; j <= COMPARED; j++) row[j] = j;
    for (int i = 1; i <= a_size; i++) {
        int diagonal = row[0]++;
        for (int j = 1; j <= b_size; j++) {
            int replaced = diagonal + (a[i - 1] != b[j - 1]);
            diagonal = row[j];
            row[j] = mini(replaced, mini(row[j], row[j - 1]) + 1);
        }
    }
    return row[b_size];
}

void text_guess_offer(text_guess *guess, const char *known)
{
    int distance = edit_distance(guess->typed, known);
    /* The start of a name is as good as a name with one slip. */
    if (strncmp(guess->typed, known, strlen(guess->typed)) == 0) distance = mini(distance, 1);
    if (!guess->nearest || distance < guess->distance) *guess = (text_guess){guess->typed, known, distance};
}
