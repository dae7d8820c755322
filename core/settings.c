/* Text from flags and query strings is turned into JSON first, so that one path checks every value. */
#include "core/settings.h"

#include "core/base/array.h"
#include "core/base/json_text.h"
#include "core/base/text.h"
#include "core/io/gltf/added.h"
#include "core/io/gltf/json.h"
#include "core/io/gltf/rules.h"

#include <stdio.h>
#include <string.h>
#include <unistr.h>

typedef enum {
    KIND_CHOICE, /* one of three words, stored as an enum */
    KIND_EITHER, /* one of two, stored as a bool */
    KIND_LENGTH, /* metres, or "auto", which is stored as 0 */
    KIND_NUMBER,
    KIND_INTEGER,
    KIND_SWITCH,
    KIND_CAMERA,
    KIND_WORDS,   /* any of its words, stored as a bit for each */
    KIND_SPACING, /* metres, "auto" or "none" */
    KIND_GROUP,
    KIND_COLOR,
    KIND_NAME, /* of a file; or "none", which is stored as "" */
    KIND_SUN,
    KIND_LIST, /* stored as JSON text */
} setting_kind;

typedef struct {
    setting_info info;
    setting_kind kind;
    size_t offset;
    double low, high;
    const char *words[7]; /* in the order of their values, and then NULL */
    status (*check)(const json_t *list, error *err);
} setting;

_Static_assert(sizeof(shadow_quality) == sizeof(int), "choices are read and written as ints");

#define FIELD(name) .offset = offsetof(settings, name)

static const setting table[] = {
    {{"quality", "LEVEL", "of shadows: exact, standard or preview (default standard)"},
     KIND_CHOICE,
     FIELD(quality),
     .words = {"exact", "standard", "preview"}},
    {{"texel_size", "METRES", "side of a texel, or auto to fill about one page (default auto)"},
     KIND_LENGTH,
     FIELD(texel_size),
     .low = 0.0001,
     .high = 1000},
    {{"texel_doublings", "N", "times that a stated texel size may double in the open (default 0)"},
     KIND_INTEGER,
     FIELD(texel_doublings),
     .high = MOST_DOUBLINGS},
    {{"scale", "METRES", "length of one of the file's units: 0.01 for centimetres (default 1)"},
     KIND_NUMBER,
     FIELD(scale),
     .low = 1e-6,
     .high = 1e6},
    {{"page_size", "TEXELS", "largest side of a page (default 2048)"},
     KIND_INTEGER,
     FIELD(page_size),
     .low = 16,
     .high = 16384},
    {{"padding", "TEXELS", "least gap between two charts (default 2)"},
     KIND_INTEGER,
     FIELD(padding),
     .low = 0,
     .high = 64},
    {{"mip_levels", "N", "mip levels, counting the page itself, at which charts stay apart (default 1)"},
     KIND_INTEGER,
     FIELD(mip_levels),
     .low = 1,
     .high = MOST_MIP_LEVELS},
    {{"engine_layout", NULL, "lay the atlas out as Godot, Unity and Bevy need it (default off)"},
     KIND_SWITCH,
     FIELD(engine_layout)},
    {{"uv", "MODE", "what to do with a mesh's TEXCOORD_1: auto, keep or unwrap (default auto)"},
     KIND_CHOICE,
     FIELD(uv),
     .words = {"auto", "keep", "unwrap"}},
    {{"bounces", "N", "bounces of indirect light (default 2)"},
     KIND_INTEGER,
     FIELD(bounces),
     .low = 0,
     .high = 16},
    {{"bounce_scale", "FACTOR", "multiplies albedo in bounces, up to an albedo of 1 (default 1)"},
     KIND_NUMBER,
     FIELD(bounce_scale),
     .high = 100},
    {{"emission_scale", "FACTOR", "multiplies the light of glowing surfaces (default 1)"},
     KIND_NUMBER,
     FIELD(emission_scale),
     .high = 1e9},
    {{"indirect_quality", "LEVEL", "of bounce, sky and emission: low, medium or high (default medium)"},
     KIND_CHOICE,
     FIELD(indirect_quality),
     .words = {"low", "medium", "high"}},
    {{"sky", "R,G,B", "uniform sky, in nits (default 0,0,0)"}, KIND_COLOR, FIELD(sky), .high = 1e9},
    {{"sky_image", "FILE", "equirectangular .hdr or .exr sky, in nits (default none)"},
     KIND_NAME,
     FIELD(sky_image)},
    {{"sky_intensity", "FACTOR", "multiplies the sky image and its suns (default 1)"},
     KIND_NUMBER,
     FIELD(sky_intensity),
     .high = 1e9},
    {{"sky_rotation", "DEGREES", "turns the sky image about +y, from +x toward -z (default 0)"},
     KIND_NUMBER,
     FIELD(sky_rotation),
     .low = -360,
     .high = 360},
    {{"sky_group", "NAME", "light group of the sky and its suns (default none)"},
     KIND_GROUP,
     FIELD(sky_group)},
    {{"sun", "AZ,EL,LUX", "add a sun: degrees from -z toward +x, degrees up, and lux (default none)"},
     KIND_SUN,
     FIELD(sun)},
    {{"lights", "FILE.json", "a list of lights to add (default none)"},
     KIND_LIST,
     FIELD(lights),
     .check = added_lights_check},
    {{"objects", "FILE.json", "rules that give extras to objects by name or material (default none)"},
     KIND_LIST,
     FIELD(objects),
     .check = rules_check},
    {{"light_radius", "METRES", "radius of point and spot lights that state none (default 0)"},
     KIND_NUMBER,
     FIELD(light_radius),
     .high = SCENE_MAX_RADIUS},
    {{"sun_angle", "DEGREES", "angular diameter of suns that state none (default 0)"},
     KIND_NUMBER,
     FIELD(sun_angle),
     .high = SCENE_MAX_SUN_ANGLE},
    {{"polish", NULL, "repair leaks, seams and faceted terminators (default on)"},
     KIND_SWITCH,
     FIELD(polish)},
    {{"double_sided", "SIDE", "of double-sided materials to light: auto, front or brighter (default auto)"},
     KIND_CHOICE,
     FIELD(double_sided),
     .words = {"auto", "front", "brighter"}},
    {{"detail_lighting", "MODE", "where props keep their light: lightmap or vertex (default lightmap)"},
     KIND_EITHER,
     FIELD(vertex_lighting),
     .words = {"lightmap", "vertex"}},
    {{"camera", "CAMERA", "a camera node's name, or eye, target and degrees: X,Y,Z,X,Y,Z,FOV"},
     KIND_CAMERA,
     FIELD(camera)},
    {{"formats", "LIST", "any of exr, png, rgbm, ktx2, dds and glb, with commas between (default exr)"},
     KIND_WORDS,
     FIELD(formats),
     .words = {"exr", "png", "rgbm", "ktx2", "dds", "glb"}},
    {{"layers", "LIST", "more to bake: any of direction and ao, with commas between (default none)"},
     KIND_WORDS,
     FIELD(layers),
     .words = {"direction", "ao"}},
    {{"ao_distance", "METRES", "how far a surface may be and still occlude, in the ao layer (default 1)"},
     KIND_NUMBER,
     FIELD(ao_distance),
     .low = 0.001,
     .high = 1e6},
    {{"probes", "SPACING", "light probes for what moves: none, auto, or metres between them (default none)"},
     KIND_SPACING,
     FIELD(probes),
     .low = 0.01,
     .high = 1000},
    {{"strict", NULL, "fail the bake if it has any warning (default off)"}, KIND_SWITCH, FIELD(strict)},
};

enum { WORD_MAX = 64 }; /* longer than any number that a person would write */

enum { USUAL_PAGE_SIZE = 2048, PREVIEW_PAGE_SIZE = 1024 };

settings settings_defaults(void)
{
    return (settings){.quality = QUALITY_STANDARD,
                      .page_size = USUAL_PAGE_SIZE,
                      .padding = 2,
                      .mip_levels = 1,
                      .bounces = 2,
                      .indirect_quality = EFFORT_MEDIUM,
                      .sky_intensity = 1,
                      .scale = 1,
                      .formats = FORMAT_EXR,
                      .ao_distance = 1,
                      .emission_scale = 1,
                      .bounce_scale = 1,
                      .polish = true};
}

const setting_info *settings_describe(size_t index)
{
    return index < COUNT_OF(table) ? &table[index].info : NULL;
}

static status find(const char *name, const setting **out, error *err)
{
    text_guess guess = {.typed = name};
    for (*out = table; *out < table + COUNT_OF(table); ++*out) {
        if (strcmp((*out)->info.name, name) == 0) return STATUS_OK;
        text_guess_offer(&guess, (*out)->info.name);
    }
    return FAIL(err, STATUS_USAGE, "unknown setting \"%.64s\"%s", name,
                text_guess_hint(&guess, "\"", "\"").text);
}

static bool parse_json(const char *text, json_t **out)
{
    return json_text_parse((span){(const uint8_t *)text, strlen(text)}, JSON_REJECT_DUPLICATES, out, NULL);
}

/* A number, a truth value or "none" as what it says, and anything else as a string. Numbers follow JSON's
 * grammar, which no locale changes, except that ".5" is allowed. */
static json_t *parse_word(const char *text, size_t size)
{
    if (size < WORD_MAX) {
        char word[WORD_MAX + 1];
        snprintf(word, sizeof word, "%s%.*s", text[0] == '.' ? "0" : "", (int)size, text);
        if (strcmp(word, "none") == 0) return json_null();
        json_t *value;
        if (!parse_json(word, &value)) return NULL;
        if (json_is_number(value) || json_is_boolean(value)) return value;
        json_decref(value);
    }
    return json_stringn_nocheck(text, size);
}

/* NULL if memory runs out. */
static json_t *parse_text(const setting *row, const char *text)
{
    if ((row->kind == KIND_NAME || row->kind == KIND_GROUP || row->kind == KIND_CAMERA) &&
        strcmp(text, "none") != 0)
        return json_string_nocheck(text);
    bool is_list = row->kind == KIND_COLOR || row->kind == KIND_WORDS || row->kind == KIND_SUN;
    if (row->kind == KIND_LIST && text[0] == '[') {
        json_t *parsed;
        if (!parse_json(text, &parsed) || parsed) return parsed;
    }
    if (!is_list || strcmp(text, "none") == 0) return parse_word(text, strlen(text));
    json_t *list = json_array();
    do {
        size_t size = strcspn(text, ",");
        list = json_with_item(list, parse_word(text, size));
        text += size;
    } while (*text++);
    return list;
}

static bool is_word(const json_t *value, const char *word)
{
    return json_is_string(value) && strcmp(json_string_value(value), word) == 0;
}

static status store_word(void *field, const setting *row, const json_t *value, error *err)
{
    const char *name = row->info.name, *const *words = row->words;
    if (row->kind == KIND_EITHER) {
        *(bool *)field = is_word(value, words[1]);
        if (*(bool *)field || is_word(value, words[0])) return STATUS_OK;
        return FAIL(err, STATUS_USAGE, "%s must be %s or %s", name, words[0], words[1]);
    }
    for (int i = 0; i < 3; i++) {
        if (!is_word(value, words[i])) continue;
        *(int *)field = i;
        return STATUS_OK;
    }
    return FAIL(err, STATUS_USAGE, "%s must be %s, %s or %s", name, words[0], words[1], words[2]);
}

static status store_words(unsigned *bits, const setting *row, const json_t *list, error *err)
{
    bool is_formats = row->offset == offsetof(settings, formats),
         valid = is_formats ? json_array_size(list) > 0
                            : json_is_array(list) || json_is_null(list) || is_word(list, "none");
    *bits = is_formats ? FORMAT_EXR : 0;
    for (size_t i = 0; i < json_array_size(list); i++) {
        unsigned bit = 0;
        for (int k = 0; row->words[k]; k++)
            bit |= (unsigned)is_word(json_array_get(list, i), row->words[k]) << k;
        *bits |= bit, valid &= bit != 0;
    }
    if (valid) return STATUS_OK;
    error_format(err, "%s must be a list of %s", row->info.name, row->words[0]);
    for (const char *const *word = row->words + 1; *word; word++)
        error_format(err, "%s%s%s", err->message, word[1] ? ", " : " and ", *word);
    return STATUS_USAGE;
}

static json_t *load_words(unsigned bits, const setting *row)
{
    json_t *list = json_array();
    for (int k = 0; list && row->words[k]; k++)
        if (bits >> k & 1) list = json_with_item(list, json_string(row->words[k]));
    return list;
}

static status store_group(char name[GROUP_NAME_SIZE], const setting *row, const json_t *value, error *err)
{
    const char *text = json_is_null(value) || is_word(value, "none") ? "" : json_string_value(value);
    if (!text || strlen(text) >= GROUP_NAME_SIZE || u8_check((const uint8_t *)text, strlen(text)))
        return FAIL(err, STATUS_USAGE, "%s must be a name of under %d bytes of UTF-8", row->info.name,
                    GROUP_NAME_SIZE);
    snprintf(name, GROUP_NAME_SIZE, "%s", text);
    return STATUS_OK;
}

static status store_color(double color[3], const setting *row, const json_t *value, error *err)
{
    bool valid = json_array_size(value) == 3;
    for (size_t i = 0; valid && i < 3; i++) {
        color[i] = json_number_value(json_array_get(value, i));
        valid = json_is_number(json_array_get(value, i)) && color[i] >= row->low && color[i] <= row->high;
    }
    if (valid) return STATUS_OK;
    return FAIL(err, STATUS_USAGE, "%s must be three numbers, for red, green and blue, from %g to %g",
                row->info.name, row->low, row->high);
}

static status store_name(char name[SETTING_NAME_SIZE], const setting *row, const json_t *value, error *err)
{
    size_t size = json_string_length(value);
    if (!json_is_null(value) && (size == 0 || size >= SETTING_NAME_SIZE))
        return FAIL(err, STATUS_USAGE, "%s must be none, or a name of under %d bytes", row->info.name,
                    SETTING_NAME_SIZE);
    snprintf(name, SETTING_NAME_SIZE, "%s", size && !is_word(value, "none") ? json_string_value(value) : "");
    return STATUS_OK;
}

static status store_sun(double sun[3], const json_t *value, error *err)
{
    sun[0] = sun[1] = sun[2] = 0;
    if (json_is_null(value) || is_word(value, "none")) return STATUS_OK;
    if (json_unpack((json_t *)value, "[FFF!]", &sun[0], &sun[1], &sun[2]) == 0 && fabs(sun[0]) <= 360 &&
        fabs(sun[1]) <= 90 && sun[2] > 0 && sun[2] <= 1e9)
        return STATUS_OK;
    return FAIL(err, STATUS_USAGE,
                "sun must be none, or three numbers: azimuth from -360 to 360, elevation from -90 to 90, "
                "and lux over 0 and up to 1e9");
}

/* So that a list which fits still does once its files are named by their hashes. */
static size_t room_for_hashes(const json_t *list)
{
    size_t room = 0, hash_size = sizeof(digest) - 1;
    for (size_t i = 0; i < json_array_size(list); i++)
        for (size_t k = 0; k < ADDED_FILE_KEYS; k++) {
            size_t size = json_string_length(json_object_get(json_array_get(list, i), added_file_keys[k]));
            room += size > 0 && size < hash_size ? hash_size - size : 0;
        }
    return room;
}

static status store_list(char out[SETTING_LIST_SIZE], const setting *row, const json_t *value, error *err)
{
    memset(out, 0, SETTING_LIST_SIZE);
    if (json_is_null(value) || is_word(value, "none")) return STATUS_OK;
    TRY(row->check(value, err));
    if (json_array_size(value) == 0) return STATUS_OK;

    bytes text = {0};
    status st = gltf_json_print((json_t *)value, &text) ? STATUS_OK : FAIL_MEMORY(err);
    if (st == STATUS_OK && text.count + room_for_hashes(value) >= SETTING_LIST_SIZE)
        st =
            FAIL(err, STATUS_USAGE, "%s must be under %d bytes of compact JSON; put more in the scene itself",
                 row->info.name, SETTING_LIST_SIZE);
    if (st == STATUS_OK) memcpy(out, text.items, text.count);
    array_free(&text);
    return st;
}

static json_t *load_sun(const double sun[3])
{
    return sun[2] > 0 ? json_pack("[fff]", sun[0], sun[1], sun[2]) : json_null();
}

static json_t *load_color(const double color[3])
{
    json_t *channel[3];
    for (int i = 0; i < 3; i++) channel[i] = color[i] > 0 ? json_real(color[i]) : json_integer(0);
    return json_pack("[ooo]", channel[0], channel[1], channel[2]);
}

static status store(settings *s, const setting *row, const json_t *value, error *err)
{
    void *field = (char *)s + row->offset;
    const char *name = row->info.name;
    double number = json_number_value(value);
    bool in_range = json_is_number(value) && number >= row->low && number <= row->high;

    switch (row->kind) {
    case KIND_CHOICE:
    case KIND_EITHER: return store_word(field, row, value, err);
    case KIND_LENGTH:
        if (!in_range && !is_word(value, "auto"))
            return FAIL(err, STATUS_USAGE, "%s must be auto, or metres from %g to %g", name, row->low,
                        row->high);
        *(double *)field = number;
        break;
    case KIND_NUMBER:
        if (!in_range)
            return FAIL(err, STATUS_USAGE, "%s must be a number from %g to %g", name, row->low, row->high);
        *(double *)field = number;
        break;
    case KIND_INTEGER:
        if (!in_range || number != (int)number)
            return FAIL(err, STATUS_USAGE, "%s must be a whole number from %g to %g", name, row->low,
                        row->high);
        *(int *)field = (int)number;
        break;
    case KIND_SWITCH:
        if (!json_is_boolean(value)) return FAIL(err, STATUS_USAGE, "%s must be true or false", name);
        *(bool *)field = json_is_true(value);
        break;
    case KIND_CAMERA: return camera_choice_read(value, field, err);
    case KIND_WORDS: return store_words(field, row, value, err);
    case KIND_SPACING:
        if (!in_range && !is_word(value, "auto") && !is_word(value, "none") && !json_is_null(value))
            return FAIL(err, STATUS_USAGE, "%s must be none, auto, or metres from %g to %g", name, row->low,
                        row->high);
        *(double *)field = is_word(value, "auto") ? PROBES_AUTO : number;
        break;
    case KIND_GROUP: return store_group(field, row, value, err);
    case KIND_COLOR: return store_color(field, row, value, err);
    case KIND_NAME: return store_name(field, row, value, err);
    case KIND_SUN: return store_sun(field, value, err);
    case KIND_LIST: return store_list(field, row, value, err);
    }
    return STATUS_OK;
}

/* NULL if memory runs out. */
static json_t *load(const settings *s, const setting *row)
{
    const void *field = (const char *)s + row->offset;
    switch (row->kind) {
    case KIND_CHOICE: return json_string(row->words[*(const int *)field]);
    case KIND_EITHER: return json_string(row->words[*(const bool *)field]);
    case KIND_LENGTH:
        return *(const double *)field > 0 ? json_real(*(const double *)field) : json_string("auto");
    case KIND_NUMBER:
        return *(const double *)field != 0 ? json_real(*(const double *)field) : json_integer(0);
    case KIND_INTEGER: return json_integer(*(const int *)field);
    case KIND_SWITCH: return json_boolean(*(const bool *)field);
    case KIND_CAMERA: return camera_choice_to_json(field);
    case KIND_WORDS: return load_words(*(const unsigned *)field, row);
    case KIND_SPACING:
        return *(const double *)field > 0 ? json_real(*(const double *)field)
                                          : json_string(*(const double *)field ? "auto" : "none");
    case KIND_GROUP: return json_string(field);
    case KIND_COLOR: return load_color(field);
    case KIND_NAME: return *(const char *)field ? json_string_nocheck(field) : json_null();
    case KIND_SUN: return load_sun(field);
    case KIND_LIST: return *(const char *)field ? parse_text(row, field) : json_null();
    }
    return NULL;
}

/* An automatic texel size aims at one page, so a smaller page makes a preview coarser. */
static void settle_preview(settings *s)
{
    bool is_preview = s->quality == QUALITY_PREVIEW;
    if (!s->page_size_stated)
        s->page_size = is_preview && s->texel_size == 0 ? PREVIEW_PAGE_SIZE : USUAL_PAGE_SIZE;
    if (!s->indirect_quality_stated) s->indirect_quality = is_preview ? EFFORT_LOW : EFFORT_MEDIUM;
    if (!s->polish_stated) s->polish = !is_preview;
}

/* Light that bounces into view comes from surfaces that are out of it. */
status settings_check(const settings *s, error *err)
{
    if (s->camera.kind == CAMERA_NONE || s->bounces == 0) return STATUS_OK;
    return FAIL(err, STATUS_USAGE, "bounces must be 0 with a camera");
}

static status set(settings *s, const setting *row, const json_t *value, error *err)
{
    TRY(store(s, row, value, err));
    s->bounces_stated |= row->offset == offsetof(settings, bounces);
    s->page_size_stated |= row->offset == offsetof(settings, page_size);
    s->indirect_quality_stated |= row->offset == offsetof(settings, indirect_quality);
    s->polish_stated |= row->offset == offsetof(settings, polish);
    if (row->offset == offsetof(settings, quality) || row->offset == offsetof(settings, texel_size))
        settle_preview(s);
    if (row->kind == KIND_CAMERA && !s->bounces_stated)
        s->bounces = s->camera.kind == CAMERA_NONE ? settings_defaults().bounces : 0;
    return STATUS_OK;
}

status settings_set_text(settings *s, const char *name, const char *value, error *err)
{
    const setting *row;
    TRY(find(name, &row, err));
    json_t *parsed = parse_text(row, value);
    if (!parsed) return FAIL_MEMORY(err);

    settings changed = *s;
    status st = set(&changed, row, parsed, err);
    if (st == STATUS_OK) *s = changed;
    json_decref(parsed);
    return st;
}

static bool takes_one_bare_value(const setting *row)
{
    return row->kind == KIND_LENGTH || row->kind == KIND_NUMBER || row->kind == KIND_INTEGER ||
           row->kind == KIND_SWITCH;
}

status settings_set_json(settings *s, const json_t *object, error *err)
{
    if (!json_is_object(object)) return FAIL(err, STATUS_USAGE, "settings must be a JSON object");
    settings changed = *s;
    const char *name;
    json_t *value;
    json_object_foreach ((json_t *)object, name, value) {
        const setting *row;
        TRY(find(name, &row, err));
        status st = set(&changed, row, value, err);
        if (st == STATUS_USAGE && json_is_string(value) && takes_one_bare_value(row))
            error_format(err, "%s, not the text \"%.32s\"", err->message, json_string_value(value));
        TRY(st);
    }
    *s = changed;
    return STATUS_OK;
}

json_t *settings_to_json(const settings *s)
{
    json_t *object = json_object();
    for (size_t i = 0; i < COUNT_OF(table); i++) {
        if (json_object_set_new(object, table[i].info.name, load(s, &table[i])) != 0) {
            json_decref(object);
            return NULL;
        }
    }
    return object;
}

bool settings_next_file(const json_t *object, file_mention *at)
{
    const json_t *lights = json_object_get(object, "lights");
    while (at->passed <= json_array_size(lights) * ADDED_FILE_KEYS) {
        size_t i = at->passed++;
        at->key = i == 0 ? "sky_image" : added_file_keys[(i - 1) % ADDED_FILE_KEYS];
        at->name =
            json_object_get(i == 0 ? object : json_array_get(lights, (i - 1) / ADDED_FILE_KEYS), at->key);
        if (json_string_length(at->name) > 0 && !(i == 0 && is_word(at->name, "none"))) return true;
    }
    return false;
}

static status name_by_hash(const named_files *files, json_t *name, error *err)
{
    const named_file *file;
    TRY(named_files_get(files, json_string_value(name), &file, err));
    return json_string_set(name, file->sha256.hex) == 0 ? STATUS_OK : FAIL_MEMORY(err);
}

status settings_name_files_by_hash(settings *s, const named_files *files, error *err)
{
    if (!*s->sky_image && !*s->lights) return STATUS_OK;
    json_t *object = settings_to_json(s);
    status st = object ? STATUS_OK : FAIL_MEMORY(err);
    for (file_mention at = {0}; st == STATUS_OK && settings_next_file(object, &at);)
        st = name_by_hash(files, at.name, err);
    for (const setting *row = table; st == STATUS_OK && row < table + COUNT_OF(table); row++)
        if (row->kind == KIND_NAME || row->offset == offsetof(settings, lights))
            st = store(s, row, json_object_get(object, row->info.name), err);
    json_decref(object);
    return st;
}
