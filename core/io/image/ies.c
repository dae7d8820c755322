/* A file is lines of free text, then a line that starts with "TILT=", then numbers, for which the ends of
 * lines mean nothing. Only ASCII is looked at, so the text may be in any code page. */
#include "core/io/image/ies.h"

#include "core/io/image/photometric_web.h"

#include <locale.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define MAX_FILE_MIB 32 /* a whole sphere in steps of a quarter of a degree takes 10 */
#define MAX_NUMBER 1e15 /* far beyond any lamp, and products of a few stay finite */

#define DIGITS "0123456789"
#define SPACES " \t\n\f\v\xC2\xA0" /* with the space that does not break, in Latin-1 and in UTF-8 */

typedef struct {
    char *text; /* ends with a NUL, and each line with '\n' */
    char *at;
    const char *last; /* the start of what was read last */
    locale_t c_locale;
    error *err;
} ies_reader;

__attribute__((format(printf, 2, 3))) static void blame_line(const ies_reader *r, const char *format, ...)
{
    char fault[sizeof r->err->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(fault, sizeof fault, format, arguments);
    va_end(arguments);
    size_t line = 1;
    for (const char *c = r->text; c < r->last; c++) line += *c == '\n';
    error_format(r->err, "line %zu: %s", line, fault);
}

#define REFUSE_LINE(r, ...) (blame_line(r, __VA_ARGS__), STATUS_BAD_SCENE)

/* Text --------------------------------------------------------------------------------------------------- */

/* One byte for each of the file's units. NULL if memory runs out. */
static char *plain_text(span file)
{
    bool is_big = span_starts_with(file, "\xFE\xFF"), is_wide = is_big || span_starts_with(file, "\xFF\xFE");
    size_t start = is_wide ? 2 : span_starts_with(file, "\xEF\xBB\xBF") ? 3 : 0, size = 0;
    uint8_t *text = allocate(uint8_t, file.size + 1), before = 0;
    for (size_t i = start; text && i + is_wide < file.size; i += 1 + is_wide) {
        uint8_t c = is_wide && file.data[i + !is_big] ? '?' : file.data[i + is_big];
        if (c != '\n' || before != '\r') text[size++] = c == '\r' ? '\n' : c == '\0' ? ' ' : c;
        before = c;
    }
    return (char *)text;
}

/* Passes over blanks and then the word, which is in capitals, if it is there in either case. */
static bool take_word(ies_reader *r, const char *word)
{
    r->at += strspn(r->at, " \t");
    if (strncasecmp_l(r->at, word, strlen(word), r->c_locale) != 0) return false;
    r->at += strlen(word);
    return true;
}

/* Commas are decimal points if each is in the middle of one number, and no point is. Else they separate. */
static void settle_commas(char *numbers)
{
    bool are_points = !strchr(numbers, '.');
    for (const char *c = numbers; are_points && (c = strchr(c, ',')); c++)
        are_points = strspn(c + 1, DIGITS) > 0 && c[1 + strspn(c + 1, DIGITS)] != ',';
    for (char *c = numbers; (c = strchr(c, ','));) *c = are_points ? '.' : ' ';
}

/* Numbers ------------------------------------------------------------------------------------------------ */

/* In columns of a fixed width, a minus sign may be all that parts two numbers. */
static bool take_number(ies_reader *r, double *out)
{
    r->at += strspn(r->at, SPACES);
    if (!*r->at) return false;
    r->last = r->at;
    char *end;
    *out = strtod_l(r->at, &end, r->c_locale);
    if (end == r->at || (*end && !strchr(SPACES "-", *end)) || !(fabs(*out) <= MAX_NUMBER)) return false;
    r->at = end;
    return true;
}

static status read_number(ies_reader *r, const char *what, double *out)
{
    if (take_number(r, out)) return STATUS_OK;
    if (!*r->at) return REFUSE_LINE(r, "the file ends where %s should follow", what);
    size_t size = strcspn(r->at, SPACES);
    return REFUSE_LINE(r, "\"%.*s\" stands where %s should be", size < 24 ? (int)size : 24, r->at, what);
}

static status skip_numbers(ies_reader *r, const char *what, size_t count)
{
    for (size_t i = 0; i < count; i++) TRY(read_number(r, what, &(double){0}));
    return STATUS_OK;
}

static status read_whole(ies_reader *r, const char *what, size_t least, size_t most, size_t *out)
{
    double number;
    TRY(read_number(r, what, &number));
    if (number < (double)least || number > (double)most || number != floor(number))
        return REFUSE_LINE(r, "%s is %g, and must be a whole number from %zu to %zu", what, number, least,
                           most);
    *out = (size_t)number;
    return STATUS_OK;
}

/* The parts of a file ------------------------------------------------------------------------------------ */

enum { MAX_ANGLES = 10000 };

/* Leaves the reader at the numbers after it. How a lamp dims when it is tilted is passed over. */
static status read_tilt(ies_reader *r)
{
    while (!(take_word(r, "TILT") && take_word(r, "="))) {
        r->at += strcspn(r->at, "\n");
        if (!*r->at)
            return REFUSE_LINE(r,
                               "the file ends with no line that starts with TILT=, so it is not IES LM-63");
        if (*++r->at) r->last = r->at;
    }
    bool is_included = take_word(r, "INCLUDE") && strchr(SPACES, *r->at);
    r->at += strcspn(r->at, "\n");
    r->at[strcspn(r->at, "\x1A")] = '\0'; /* DOS ends a file so */
    settle_commas(r->at);
    if (!is_included) return STATUS_OK;
    size_t pairs;
    TRY(skip_numbers(r, "the lamp's geometry", 1));
    TRY(read_whole(r, "the number of tilt angles", 0, MAX_ANGLES, &pairs));
    return skip_numbers(r, "a tilt angle or its factor", 2 * pairs);
}

/* From 2002 on, the number after the ballast factor is no factor. */
static bool has_lamp_factor(const char *text)
{
    const char *version = text + strspn(text, SPACES);
    return !memmem(version, strcspn(version, "\n"), "63-20", strlen("63-20"));
}

/* Makers write 0 for a factor that they did not measure. */
static double factor_or_one(double factor) { return factor > 0 ? factor : 1; }

/* *factor turns the file's values into candela. */
static status read_header(ies_reader *r, photometric_web *web, double *factor)
{
    size_t type;
    double ballast, lamp;
    TRY(skip_numbers(r, "the number of lamps or their lumens", 2));
    TRY(read_number(r, "the candela multiplier", factor));
    if (*factor <= 0) return REFUSE_LINE(r, "the candela multiplier is %g, and must be more than 0", *factor);
    TRY(read_whole(r, "the number of vertical angles", 2, MAX_ANGLES, &web->vertical.count));
    TRY(read_whole(r, "the number of horizontal angles", 1, MAX_ANGLES, &web->horizontal.count));
    TRY(read_whole(r, "the photometric type", WEB_C, WEB_A, &type));
    TRY(skip_numbers(r, "the luminaire's unit or size", 4));
    TRY(read_number(r, "the ballast factor", &ballast));
    TRY(read_number(r, "the number after the ballast factor", &lamp));
    web->type = (web_type)type;
    *factor *= factor_or_one(ballast) * (has_lamp_factor(r->text) ? factor_or_one(lamp) : 1);
    return skip_numbers(r, "the input watts", 1);
}

/* Angles that go round may pass from 360 to 0 on the way, as from 270 to 90. */
static status read_angles(ies_reader *r, const char *what, double least, double most, web_angles *out)
{
    if (!(out->degrees = allocate(double, out->count))) return FAIL_MEMORY(r->err);
    for (double *a = out->degrees; a < out->degrees + out->count; a++) {
        TRY(read_number(r, what, a));
        if (*a < least || *a > most)
            return REFUSE_LINE(r, "%s is %g, and must be from %g to %g", what, *a, least, most);
        if (a == out->degrees || *a >= a[-1]) continue;
        if (most < 360 || *a + 180 > a[-1] || *a + 360 < a[-1])
            return REFUSE_LINE(r, "%s is %g, which is less than the one before", what, *a);
        *a += 360;
    }
    return STATUS_OK;
}

/* A meter's noise leaves some a little under 0. */
static status read_values(ies_reader *r, photometric_web *web, double *peak)
{
    *peak = 0;
    while (web->values.count < web->vertical.count * web->horizontal.count) {
        double value;
        TRY(read_number(r, "a candela value", &value));
        if (!array_push(&web->values, maxd(value, 0))) return FAIL_MEMORY(r->err);
        *peak = maxd(*peak, value);
    }
    if (take_number(r, &(double){0}))
        return REFUSE_LINE(r, "there are more numbers than %zu vertical and %zu horizontal angles call for",
                           web->vertical.count, web->horizontal.count);
    for (size_t i = 0; *peak > 0 && i < web->values.count; i++) web->values.items[i] /= *peak;
    return STATUS_OK;
}

static status read_web(ies_reader *r, photometric_web *web, double *peak_candela)
{
    double factor;
    TRY(read_tilt(r));
    TRY(read_header(r, web, &factor));
    bool is_c = web->type == WEB_C;
    TRY(read_angles(r, "a vertical angle", is_c ? 0 : -180, 180, &web->vertical));
    TRY(read_angles(r, "a horizontal angle", -180, is_c ? 360 : 180, &web->horizontal));
    if (is_c && !web_angles_close(&web->horizontal))
        return REFUSE_LINE(r,
                           "the horizontal angles go from %g to %g, and must span 90 degrees, or 180 to 360",
                           web->horizontal.degrees[0], web_angles_last(&web->horizontal));
    TRY(read_values(r, web, peak_candela));
    *peak_candela *= factor;
    return STATUS_OK;
}

status ies_decode(span file, page *table, double *peak_candela, error *err)
{
    *table = (page){0};
    if (file.size > (size_t)MAX_FILE_MIB << 20)
        return FAIL(err, STATUS_LIMIT, "an IES file may have at most %d MiB", MAX_FILE_MIB);
    char *text = plain_text(file);
    ies_reader r = {text, text, text, newlocale(LC_ALL_MASK, "C", (locale_t)0), err};
    photometric_web web = {0};
    status st = text && r.c_locale ? read_web(&r, &web, peak_candela) : FAIL_MEMORY(err);
    if (st == STATUS_OK && !web_resample(&web, table)) st = FAIL_MEMORY(err);
    free(web.vertical.degrees);
    free(web.horizontal.degrees);
    array_free(&web.values);
    if (r.c_locale) freelocale(r.c_locale);
    free(text);
    return st;
}
