#include "core/base/text.h"

#include <stdint.h>
#include <string.h>
#include <unictype.h>
#include <unistr.h>

void text_make_printable(char *text)
{
    uint8_t *at = (uint8_t *)text, *end = at + strlen(text);
    while (at < end) {
        ucs4_t character;
        int length = u8_mbtoucr(&character, at, (size_t)(end - at));
        if (length > 0 && !uc_is_cntrl(character))
            at += length;
        else
            *at++ = '?';
    }
}
