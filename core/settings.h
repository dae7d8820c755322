/* A bake's settings. One table defines them for JSON, query strings, flags, help and validation.
 * Whatever is refused gets STATUS_USAGE, and the nearest name or the allowed values, and
 * changes nothing. */
#pragma once
#include "core/atlas/uv_mode.h"
#include "core/base/error.h"
#include "core/base/named_files.h"
#include "core/scene/camera.h"
#include "core/scene/groups.h"

#include <jansson.h>
#include <stdbool.h>
#include <stddef.h>

typedef enum { QUALITY_EXACT, QUALITY_STANDARD, QUALITY_PREVIEW } shadow_quality;
typedef enum { SIDES_AUTO, SIDES_FRONT, SIDES_BRIGHTER } side_mode;
typedef enum { EFFORT_LOW, EFFORT_MEDIUM, EFFORT_HIGH } effort_level;

/* The bits of the lists `formats` and `layers`. EXR is written whether it is named or not. */
enum { FORMAT_EXR = 1, FORMAT_PNG = 2, FORMAT_RGBM = 4, FORMAT_KTX2 = 8, FORMAT_DDS = 16, FORMAT_GLB = 32 };
enum { WANTS_DIRECTION = 1, WANTS_AO = 2 };

#define MOST_MIP_LEVELS 6

#define PROBES_AUTO (-1.0)

#define SETTING_NAME_SIZE 1024
#define SETTING_LIST_SIZE 49152 /* some five hundred lights or rules */

typedef struct {
    shadow_quality quality;
    double texel_size;   /* metres; 0 is "auto" */
    int texel_doublings; /* "auto" chooses its own */

    double light_radius, sun_angle; /* metres, and degrees across: for lights that state none */
    int page_size, padding, bounces;
    int mip_levels; /* counting the page itself */
    uv_mode uv;
    bool engine_layout;
    effort_level indirect_quality;
    double sky[3];                      /* nits */
    char sky_image[SETTING_NAME_SIZE];  /* a path or an upload's id, which the core never opens; or empty */
    double sky_intensity, sky_rotation; /* of that image: a factor, and degrees about +y */
    double scale;                       /* metres in one of the file's units */
    double emission_scale, bounce_scale;
    camera_choice camera;
    side_mode double_sided;
    unsigned formats, layers;
    double ao_distance; /* metres */
    double probes;      /* metres between them; or PROBES_AUTO; or 0 for none */
    char sky_group[GROUP_NAME_SIZE];
    double sun[3]; /* one to add: azimuth and elevation in degrees, and lux, which is 0 for none */
    char lights[SETTING_LIST_SIZE];  /* more to add: a list as compact JSON, or empty */
    char objects[SETTING_LIST_SIZE]; /* rules, likewise */
    bool polish, strict;
    bool vertex_lighting; /* of detail objects */

    /* The defaults of these follow from other settings, unless they are stated. */
    bool bounces_stated, page_size_stated, indirect_quality_stated, polish_stated;
} settings;

settings settings_defaults(void);

/* Sets one from a flag or a query string. `name` is as in JSON; a list is comma-separated. */
status settings_set_text(settings *s, const char *name, const char *value, error *err);

/* Sets those that a JSON object names. */
status settings_set_json(settings *s, const json_t *object, error *err);

/* Refuses those that do not go together, once all have been set. */
status settings_check(const settings *s, error *err);

/* Every setting, in a form that settings_set_json takes back. NULL if memory runs out. */
json_t *settings_to_json(const settings *s);

/* Settings name files: the sky's image, and the profiles and cookies of added lights. A name is a path or an
 * upload's id. Zeroed, this is before the first. */
typedef struct {
    const char *key; /* the member that has it */
    json_t *name;    /* that member's string, which may be changed in place */
    size_t passed;
} file_mention;

/* Moves to the next in a JSON object of settings, which need not have been checked. False past the last. */
bool settings_next_file(const json_t *object, file_mention *at);

/* As a manifest has them, and a server's ids. */
status settings_name_files_by_hash(settings *s, const named_files *files, error *err);

/* What a command line needs to know to offer a setting as a flag, and the web page as a field. Help that
 * ends like ": low, medium or high (default low)" gives the page a menu, the value FILE an upload, and
 * FILE.json a file whose content is the setting. */
typedef struct {
    const char *name;
    const char *value; /* a word that stands for its value in help, or NULL for a switch: "true" or "false" */
    const char *help;
} setting_info;

/* NULL past the last. */
const setting_info *settings_describe(size_t index);
