#include "core/base/error.h"

#include "core/base/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void error_format(error *err, const char *format, ...)
{
    error draft; /* so that the old message can be one of the arguments */
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(draft.message, sizeof draft.message, format, arguments);
    va_end(arguments);
    text_make_printable(draft.message);
    memcpy(err->message, draft.message, strlen(draft.message) + 1);
}
