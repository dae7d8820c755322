/* popt reads every flag from one table, so flags may stand anywhere. Whether they suit the command is
 * checked afterwards. */
#include "client/options.h"

#include "client/commands.h"
#include "client/display.h"
#include "client/settings_file.h"
#include "core/base/text.h"
#include "core/build_id.h"
#include "host/bake.h"
#include "host/uv_pool.h"

#include <errno.h>
#include <limits.h>
#include <popt.h>
#include <stdio.h>
#include <string.h>

/* What popt returns, in the order of fixed_flags. The flags of settings count up from FLAG_SETTING. */
enum {
    FLAG_OUTPUT = 1,
    FLAG_SERVER,
    FLAG_TOKEN_FILE,
    FLAG_CA_FILE,
    FLAG_RETRY_SECONDS,
    FLAG_THREADS,
    FLAG_SETTINGS_FILE,
    FLAG_EDITS,
    FLAG_LABEL,
    FLAG_PRIORITY,
    FLAG_STATE,
    FLAG_LIMIT,
    FLAG_WIDTH,
    FLAG_HEIGHT,
    FLAG_FRAMES,
    FLAG_EXPOSURE,
    FLAG_LIGHT_ONLY,
    FLAG_LAYER,
    FLAG_GROUP,
    FLAG_THRESHOLD,
    FLAG_JSON,
    FLAG_QUIET,
    FLAG_HELP,
    FLAG_VERSION,
    FLAG_CACHE,
    FLAG_CACHE_SIZE,
    FLAG_WATCH,
    FLAG_VIEW_SETTING, /* never from popt: it stands for the settings that pictures have too */
    FLAG_SETTING,
};

#define TAKES(flag) (1u << FLAG_##flag)
#define TAKES_SETTINGS (TAKES(SETTING) | TAKES(VIEW_SETTING) | TAKES(SETTINGS_FILE) | TAKES(EDITS))
#define TAKEN_BY_ALL                                                                                         \
    (TAKES(SERVER) | TAKES(TOKEN_FILE) | TAKES(CA_FILE) | TAKES(RETRY_SECONDS) | TAKES(JSON) | TAKES(QUIET))

static const struct poptOption fixed_flags[] = {
    {"output", 'o', POPT_ARG_STRING, NULL, FLAG_OUTPUT,
     "the result folder (bake, fetch) or PNG (render, diff)", "PATH"},
    {"server", 0, POPT_ARG_STRING, NULL, FLAG_SERVER, "a beambaked (default $BEAMBAKE_SERVER)", "URL"},
    {"token-file", 0, POPT_ARG_STRING, NULL, FLAG_TOKEN_FILE,
     "holds a token for the server (default: the token in $BEAMBAKE_TOKEN)", "FILE"},
    {"ca-file", 0, POPT_ARG_STRING, NULL, FLAG_CA_FILE,
     "certificates to trust for HTTPS (default $BEAMBAKE_CA_FILE)", "FILE"},
    {"retry-seconds", 0, POPT_ARG_STRING, NULL, FLAG_RETRY_SECONDS,
     "how long to try a server that is away or busy (default $BEAMBAKE_RETRY_SECONDS, or 300 once it has "
     "answered and 5 before)",
     "N"},
    {"threads", 0, POPT_ARG_STRING, NULL, FLAG_THREADS, "for local work (default one for each CPU)", "N"},
    {"settings", 0, POPT_ARG_STRING, NULL, FLAG_SETTINGS_FILE,
     "settings, which flags override (bake, inspect, submit)", "FILE.json"},
    {"edits", 0, POPT_ARG_STRING, NULL, FLAG_EDITS,
     "changes to nodes and lights, made before baking (bake, inspect, submit)", "FILE.json"},
    {"label", 0, POPT_ARG_STRING, NULL, FLAG_LABEL, "a note to keep with the job (bake, submit)", "TEXT"},
    {"priority", 0, POPT_ARG_STRING, NULL, FLAG_PRIORITY, "higher runs sooner (bake, submit; default 0)",
     "N"},
    {"state", 0, POPT_ARG_STRING, NULL, FLAG_STATE, "list only jobs in this state (jobs)", "STATE"},
    {"limit", 0, POPT_ARG_STRING, NULL, FLAG_LIMIT, "list at most this many (jobs; default 50)", "N"},
    {"width", 0, POPT_ARG_STRING, NULL, FLAG_WIDTH, "of a picture (render; default 960)", "PIXELS"},
    {"height", 0, POPT_ARG_STRING, NULL, FLAG_HEIGHT, "of a picture (render; default 540)", "PIXELS"},
    {"frames", 0, POPT_ARG_STRING, NULL, FLAG_FRAMES, "of a turning camera (render; default 1)", "N"},
    {"exposure", 0, POPT_ARG_STRING, NULL, FLAG_EXPOSURE,
     "multiplies nits; 0.2 is then middle grey (render; default auto)", "FACTOR"},
    {"light-only", 0, POPT_ARG_NONE, NULL, FLAG_LIGHT_ONLY,
     "draw surfaces white, to show their light alone (render)", NULL},
    {"layer", 0, POPT_ARG_STRING, NULL, FLAG_LAYER,
     "show only a result's irradiance, direction, shadowmask or ao (render)", "NAME"},
    {"group", 0, POPT_ARG_STRING, NULL, FLAG_GROUP, "light a result with one light group alone (render)",
     "NAME"},
    {"threshold", 0, POPT_ARG_STRING, NULL, FLAG_THRESHOLD, "the difference that passes (diff; default 0.05)",
     "SHARE"},
    {"json", 0, POPT_ARG_NONE, NULL, FLAG_JSON, "answer in JSON", NULL},
    {"quiet", 'q', POPT_ARG_NONE, NULL, FLAG_QUIET, "show no progress, warnings or summary", NULL},
    {"help", 'h', POPT_ARG_NONE, NULL, FLAG_HELP, "show this help", NULL},
    {"version", 0, POPT_ARG_NONE, NULL, FLAG_VERSION,
     "show this build's id, and with --json what it is made of", NULL},
    {"cache", 0, POPT_ARG_STRING, NULL, FLAG_CACHE, "keep work here, and redo only what changed (bake)",
     "DIR"},
    {"cache-size", 0, POPT_ARG_STRING, NULL, FLAG_CACHE_SIZE, "the most that it may hold (default 4096)",
     "MIB"},
    {"watch", 0, POPT_ARG_NONE, NULL, FLAG_WATCH, "bake again whenever the scene is saved (bake)", NULL},
    POPT_TABLEEND,
};

typedef struct {
    const char *name;
    const char *operand; /* NULL if it takes none */
    const char *help;
    status (*run)(const client_options *o, error *err);
    unsigned flags;
} command;

static const command commands[] = {
    {"bake", "SCENE", "bake one or more into -o DIR, here or on a server", command_bake,
     TAKES(OUTPUT) | TAKES(THREADS) | TAKES(CACHE) | TAKES(CACHE_SIZE) | TAKES(WATCH) | TAKES(LABEL) |
         TAKES(PRIORITY) | TAKES_SETTINGS},
    {"render", "SOURCE", "draw a scene or a result folder into -o FILE.png", command_render,
     TAKES(OUTPUT) | TAKES(THREADS) | TAKES(WIDTH) | TAKES(HEIGHT) | TAKES(FRAMES) | TAKES(EXPOSURE) |
         TAKES(LIGHT_ONLY) | TAKES(LAYER) | TAKES(GROUP) | TAKES(VIEW_SETTING)},
    {"inspect", "SCENE", "say what a bake would do and warn about", command_inspect,
     TAKES(THREADS) | TAKES_SETTINGS},
    {"diff", "A B", "compare two result folders by world position", command_diff,
     TAKES(OUTPUT) | TAKES(THREADS) | TAKES(THRESHOLD)},
    {"sample", "DIR PTS", "give the lux that a result's probes have at the points in a JSON file",
     command_sample, 0},
    {"submit", "SCENE", "queue one or more on a server, and print each job's id", command_submit,
     TAKES(LABEL) | TAKES(PRIORITY) | TAKES_SETTINGS},
    {"status", "JOB", "show a job", command_status, 0},
    {"watch", "JOB", "follow a job until it ends", command_watch, 0},
    {"fetch", "JOB", "wait for a job, and download its result into -o DIR", command_fetch, TAKES(OUTPUT)},
    {"cancel", "JOB", "stop a job", command_cancel, 0},
    {"jobs", NULL, "list a server's jobs, newest first", command_jobs, TAKES(STATE) | TAKES(LIMIT)},
};

typedef struct {
    char name[48];
    const setting_info *setting;
    const char *implied; /* a switch's value */
} setting_flag;

enum { SETTING_FLAGS_MAX = 64, PRIORITY_MAX = 1000, PICTURE_SIDE_MAX = 4096, FRAMES_MAX = 10000 };

enum { FLAG_SCENE_LIMIT = FLAG_SETTING + SETTING_FLAGS_MAX }; /* and up */

typedef struct {
    poptContext popt;
    struct poptOption limit_table[LIMIT_COUNT + 1];
    struct poptOption setting_table[SETTING_FLAGS_MAX + 1];
    setting_flag setting_flags[SETTING_FLAGS_MAX];
    int setting_count;
    const char *given[FLAG_SETTING + 1]; /* the name of each flag that was given, and of the last setting */
} parser;

static void add_setting_flag(parser *p, const setting_info *setting, const char *prefix, const char *implied)
{
    if (p->setting_count == SETTING_FLAGS_MAX) abort();
    int index = p->setting_count++;
    setting_flag *flag = &p->setting_flags[index];
    *flag = (setting_flag){.setting = setting, .implied = implied};
    snprintf(flag->name, sizeof flag->name, "%s%s", prefix, setting->name);
    for (char *c = flag->name; (c = strchr(c, '_'));) *c = '-';

    unsigned kind = implied ? POPT_ARG_NONE : POPT_ARG_STRING;
    if (*prefix) kind |= POPT_ARGFLAG_DOC_HIDDEN;
    p->setting_table[index] =
        (struct poptOption){flag->name, 0, kind, NULL, FLAG_SETTING + index, setting->help, setting->value};
}

static void add_setting_flags(parser *p)
{
    const setting_info *setting;
    for (size_t i = 0; (setting = settings_describe(i)); i++) {
        add_setting_flag(p, setting, "", setting->value ? NULL : "true");
        if (!setting->value) add_setting_flag(p, setting, "no-", "false");
    }
}

static void add_limit_flags(parser *p)
{
    for (limit_kind kind = 0; kind < LIMIT_COUNT; kind++) {
        const limit_info *limit = limit_describe(kind);
        p->limit_table[kind] = (struct poptOption){
            limit->flag, 0, POPT_ARG_STRING, NULL, FLAG_SCENE_LIMIT + (int)kind, limit->help, "N"};
    }
}

static void print_help(const parser *p)
{
    poptSetOtherOptionHelp(p->popt, "COMMAND [OPTION...]\nBakes lightmaps for a glTF scene.");
    poptPrintHelp(p->popt, stdout, 0);
    puts("\nCommands:");
    for (const command *c = commands; c < commands + COUNT_OF(commands); c++)
        printf("  %-7s %-7s %s\n", c->name, c->operand ? c->operand : "", c->help);
    puts("\nExit status: 0 done, 1 internal failure, 2 usage, 3 bad scene, 4 over a limit,\n"
         "5 --strict or diff failed, 6 server unreachable or refusing.");
}

static status print_version(const client_options *o, error *err)
{
    if (!o->json) {
        printf("beambake %s\n", bake_build_id());
        return STATUS_OK;
    }
    json_t *parts = json_object();
    const build_part *part;
    for (size_t i = 0; (part = bake_build_part(i)); i++)
        json_object_set_new(parts, part->name, json_string(part->version));
    return print_json_new(json_pack("{ss, so}", "build", bake_build_id(), "parts", parts), err);
}

static status find_command(const char *name, const command **out, error *err)
{
    text_guess guess = {.typed = name};
    for (const command *c = commands; c < commands + COUNT_OF(commands); c++) {
        text_guess_offer(&guess, c->name);
        if (strcmp(c->name, name) != 0) continue;
        *out = c;
        return STATUS_OK;
    }
    return FAIL(err, STATUS_USAGE, "unknown command \"%.64s\"%s", name, text_guess_hint(&guess, "", "").text);
}

static status refuse_flag(const parser *p, int code, error *err)
{
    const char *word = poptBadOption(p->popt, POPT_BADOPTION_NOALIAS);
    if (code == POPT_ERROR_MALLOC) return FAIL_MEMORY(err);
    if (code != POPT_ERROR_BADOPT) return FAIL(err, STATUS_USAGE, "%s: %s", word, poptStrerror(code));

    char name[64];
    snprintf(name, sizeof name, "%s", word + strspn(word, "-"));
    name[strcspn(name, "=")] = '\0';
    text_guess guess = {.typed = name};
    for (const struct poptOption *f = fixed_flags; f->longName; f++) text_guess_offer(&guess, f->longName);
    for (int i = 0; i < p->setting_count; i++) text_guess_offer(&guess, p->setting_flags[i].name);
    return FAIL(err, STATUS_USAGE, "unknown option %.64s%s", word, text_guess_hint(&guess, "--", "").text);
}

static status parse_integer(const char *name, const char *text, int low, int high, int *out, error *err)
{
    char *end;
    errno = 0;
    long value = strtol(text, &end, 10);
    if (end == text || *end || errno || value < low || value > high)
        return FAIL(err, STATUS_USAGE, "--%s must be a whole number from %d to %d", name, low, high);
    *out = (int)value;
    return STATUS_OK;
}

static status parse_threshold(const char *text, double *out, error *err)
{
    char *end;
    *out = strtod(text, &end);
    if (end > text && !*end && *out >= 0 && *out <= 1) return STATUS_OK;
    return FAIL(err, STATUS_USAGE, "--threshold must be a number from 0 to 1, such as 0.05 for 5%%");
}

static status parse_exposure(const char *text, double *out, error *err)
{
    char *end;
    *out = strtod(text, &end);
    if (strcmp(text, "auto") == 0 || (!*end && *out >= 1e-20 && *out <= 1e20)) return STATUS_OK;
    return FAIL(err, STATUS_USAGE, "--exposure must be auto, or a number from 1e-20 to 1e20 such as 0.01");
}

static status parse_state(const char *text, const char **out, error *err)
{
    static const char *const states[] = {"queued", "running", "done", "failed", "cancelled"};
    *out = text;
    for (size_t i = 0; i < COUNT_OF(states); i++)
        if (strcmp(text, states[i]) == 0) return STATUS_OK;
    return FAIL(err, STATUS_USAGE, "--state must be queued, running, done, failed or cancelled");
}

/* Gives `text` to the options to free. */
static status keep(client_options *o, char *text, error *err)
{
    if (text && array_push(&o->strings, text)) return STATUS_OK;
    free(text);
    return FAIL_MEMORY(err);
}

static bool is_view_setting(const char *flag)
{
    static const char *const names[] = {"camera", "light-radius", "sun-angle",     "sun",         "lights",
                                        "sky",    "sky-image",    "sky-intensity", "sky-rotation"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strcmp(flag, names[i]) == 0) return true;
    return false;
}

static status take_flag(parser *p, int code, client_options *o, error *err)
{
    char *argument = poptGetOptArg(p->popt);
    if (argument) TRY(keep(o, argument, err));
    const char *value = argument ? argument : "";

    if (code >= FLAG_SCENE_LIMIT)
        return limit_set(&o->limits, (limit_kind)(code - FLAG_SCENE_LIMIT), value, err);
    if (code >= FLAG_SETTING) {
        const setting_flag *flag = &p->setting_flags[code - FLAG_SETTING];
        p->given[is_view_setting(flag->name) ? FLAG_VIEW_SETTING : FLAG_SETTING] = flag->name;
        bool is_list = flag->setting->value && strcmp(flag->setting->value, "FILE.json") == 0;
        if (is_list && strcmp(value, "none") != 0)
            return settings_file_read_list(value, flag->setting->name, &o->settings, err);
        return settings_set_text(&o->settings, flag->setting->name, flag->implied ? flag->implied : value,
                                 err);
    }
    const char *name = p->given[code] = fixed_flags[code - FLAG_OUTPUT].longName;
    switch (code) {
    case FLAG_OUTPUT: o->output = value; break;
    case FLAG_SERVER: o->server = value; break;
    case FLAG_TOKEN_FILE: return tokens_read_first(value, &o->token, err);
    case FLAG_CA_FILE: o->ca_file = value; break;
    case FLAG_RETRY_SECONDS: return parse_integer(name, value, 0, INT_MAX, &o->retry_seconds, err);
    case FLAG_EDITS: o->edits = value; break;
    case FLAG_LABEL: o->label = value; break;
    case FLAG_CACHE: o->cache = value; break;
    case FLAG_WATCH: o->watch = true; break;
    case FLAG_JSON: o->json = true; break;
    case FLAG_QUIET: o->quiet = true; break;
    case FLAG_LIGHT_ONLY: o->light_only = true; break;
    case FLAG_LAYER: o->layer = value; break;
    case FLAG_GROUP: o->group = value; break;
    case FLAG_EXPOSURE: return parse_exposure(value, &o->exposure, err);
    case FLAG_THRESHOLD: return parse_threshold(value, &o->threshold, err);
    case FLAG_STATE: return parse_state(value, &o->state, err);
    case FLAG_THREADS: return parse_integer(name, value, 1, UV_POOL_THREADS_MAX, &o->threads, err);
    case FLAG_PRIORITY: return parse_integer(name, value, -PRIORITY_MAX, PRIORITY_MAX, &o->priority, err);
    case FLAG_LIMIT: return parse_integer(name, value, 1, INT_MAX, &o->limit, err);
    case FLAG_WIDTH: return parse_integer(name, value, 1, PICTURE_SIDE_MAX, &o->width, err);
    case FLAG_HEIGHT: return parse_integer(name, value, 1, PICTURE_SIDE_MAX, &o->height, err);
    case FLAG_FRAMES: return parse_integer(name, value, 1, FRAMES_MAX, &o->frames, err);
    case FLAG_CACHE_SIZE: return parse_integer(name, value, 1, INT_MAX, &o->cache_mib, err);
    default: break;
    }
    return STATUS_OK;
}

/* Leaves *out alone if there is none. */
static status take_operand(parser *p, client_options *o, const char **out, error *err)
{
    if (!poptPeekArg(p->popt)) return STATUS_OK;
    char *operand = strdup(poptGetArg(p->popt));
    TRY(keep(o, operand, err));
    *out = operand;
    return STATUS_OK;
}

static status take_scenes(parser *p, client_options *o, error *err)
{
    for (const char *scene = o->operand; scene;) {
        if (!array_push(&o->scenes, scene)) return FAIL_MEMORY(err);
        scene = NULL;
        TRY(take_operand(p, o, &scene, err));
    }
    if (!o->watch || o->scenes.count == 1) return STATUS_OK;
    return FAIL(err, STATUS_USAGE, "--watch takes one scene; start a beambake for each");
}

/* NULL if it is unset or empty. */
static const char *variable(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

/* For what no flag has said. */
static status take_server_variables(client_options *o, error *err)
{
    const char *token_text = variable("BEAMBAKE_TOKEN"), *seconds = variable("BEAMBAKE_RETRY_SECONDS");
    if (!o->ca_file) o->ca_file = variable("BEAMBAKE_CA_FILE");
    if (token_text && !*o->token.text && token_parse(token_text, &o->token, err) != STATUS_OK)
        return FAIL(err, STATUS_USAGE, "BEAMBAKE_TOKEN: %s", err->message);
    if (seconds && o->retry_seconds < 0 &&
        parse_integer("retry-seconds", seconds, 0, INT_MAX, &o->retry_seconds, err) != STATUS_OK)
        return FAIL(err, STATUS_USAGE, "BEAMBAKE_RETRY_SECONDS: %s", err->message);
    return STATUS_OK;
}

static status take_command(parser *p, client_options *o, error *err)
{
    const char *name = poptGetArg(p->popt);
    if (!name) return FAIL(err, STATUS_USAGE, "no command was given; see beambake --help");
    const command *c;
    TRY(find_command(name, &c, err));

    if (c->run == command_diff || c->run == command_sample) {
        TRY(take_operand(p, o, &o->operand, err));
        TRY(take_operand(p, o, &o->second_operand, err));
        if (!o->second_operand)
            return FAIL(err, STATUS_USAGE, "%s needs %s", name,
                        c->run == command_diff ? "two result folders"
                                               : "a result folder and a file of points");
    } else if (c->operand) {
        TRY(take_operand(p, o, &o->operand, err));
        if (!o->operand) return FAIL(err, STATUS_USAGE, "%s needs a %s", name, c->operand);
        if (c->run == command_bake || c->run == command_submit) TRY(take_scenes(p, o, err));
    }
    if (poptPeekArg(p->popt))
        return FAIL(err, STATUS_USAGE, "%s does not expect \"%s\"", name, poptPeekArg(p->popt));
    for (int flag = FLAG_OUTPUT; flag <= FLAG_SETTING; flag++)
        if (p->given[flag] && !((c->flags | TAKEN_BY_ALL) >> flag & 1))
            return FAIL(err, STATUS_USAGE, "%s does not take --%s", name, p->given[flag]);
    if (!*o->output && (c->run == command_bake || c->run == command_fetch))
        return FAIL(err, STATUS_USAGE, "%s needs a result folder: -o DIR", name);

    if (o->server && !*o->server) o->server = NULL;
    /* The other commands that can work here have threads. */
    if (!o->server && !(c->flags & TAKES(THREADS)) && c->run != command_sample)
        return FAIL(err, STATUS_USAGE, "%s needs a server: --server URL, or $BEAMBAKE_SERVER", name);
    o->run = c->run;
    return o->server ? take_server_variables(o, err) : STATUS_OK;
}

/* Before any flag, so that flags override the files wherever they stand. */
static status take_settings_files(parser *p, client_options *o, error *err)
{
    status st = STATUS_OK;
    for (int code; st == STATUS_OK && (code = poptGetNextOpt(p->popt)) > 0;) {
        char *argument = poptGetOptArg(p->popt);
        if (code == FLAG_SETTINGS_FILE && argument) st = settings_file_read(argument, &o->settings, err);
        free(argument);
    }
    poptResetContext(p->popt);
    return st;
}

static status parse(parser *p, client_options *o, error *err)
{
    int code;
    TRY(take_settings_files(p, o, err));
    while ((code = poptGetNextOpt(p->popt)) > 0) TRY(take_flag(p, code, o, err));
    if (code != -1) return refuse_flag(p, code, err);
    TRY(settings_check(&o->settings, err));

    if (p->given[FLAG_HELP])
        print_help(p);
    else if (p->given[FLAG_VERSION])
        return print_version(o, err);
    else
        return take_command(p, o, err);
    return STATUS_OK;
}

status options_parse(int argc, const char **argv, client_options *out, error *err)
{
    *out = (client_options){.output = "",
                            .server = getenv("BEAMBAKE_SERVER"),
                            .retry_seconds = -1,
                            .label = "",
                            .settings = settings_defaults(),
                            .threads = host_default_threads(),
                            .limit = 50,
                            .cache_mib = DISK_CACHE_DEFAULT_MIB,
                            .threshold = 0.05,
                            .width = 960,
                            .height = 540,
                            .frames = 1};

    /* A wrong command is a better thing to complain of than the flags that follow it. */
    const command *first;
    if (argc > 1 && argv[1][0] != '-') TRY(find_command(argv[1], &first, err));

    parser p = {0};
    add_setting_flags(&p);
    add_limit_flags(&p);
    const struct poptOption table[] = {
        {NULL, 0, POPT_ARG_INCLUDE_TABLE, (void *)fixed_flags, 0, "Options:", NULL},
        {NULL, 0, POPT_ARG_INCLUDE_TABLE, p.setting_table, 0, "Settings (bake, inspect, submit):", NULL},
        {NULL, 0, POPT_ARG_INCLUDE_TABLE, p.limit_table, 0,
         "Limits (bake, inspect, render; a server has its own):", NULL},
        POPT_TABLEEND,
    };
    p.popt = poptGetContext("beambake", argc, argv, table, POPT_CONTEXT_NO_EXEC);
    if (!p.popt) return FAIL_MEMORY(err);
    status st = parse(&p, out, err);
    poptFreeContext(p.popt);
    return st;
}

void options_free(client_options *o)
{
    for (size_t i = 0; i < o->strings.count; i++) free(o->strings.items[i]);
    array_free(&o->strings);
    array_free(&o->scenes);
}
