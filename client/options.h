/* The command line, parsed and checked. */
#pragma once
#include "core/base/array.h"
#include "core/base/scene_limits.h"
#include "core/settings.h"
#include "host/tokens.h"

typedef struct client_options client_options;
struct client_options {
    /* The command; NULL if --help or --version has answered. */
    status (*run)(const client_options *o, error *err);
    const char *operand;        /* a scene's path or a job's id */
    const char *second_operand; /* diff's other folder, or sample's points */
    ARRAY(const char *) scenes; /* all the operands of bake and submit */
    const char *output;
    const char *server;  /* from --server or $BEAMBAKE_SERVER; NULL for none */
    token token;         /* for the server; empty for none */
    const char *ca_file; /* NULL for none */
    int retry_seconds;   /* negative unless the user chose */
    const char *label, *state;
    const char *layer, *group; /* for a picture to show alone; NULL for all */
    const char *cache;         /* a folder; NULL for none */
    const char *edits;         /* a file, which each bake reads anew; NULL for none */
    settings settings;
    scene_limits limits;
    int threads, priority, limit, cache_mib;
    int width, height, frames; /* of pictures */
    double exposure;           /* of pictures; 0 is automatic */
    double threshold;          /* of diff */
    bool json, quiet, watch, light_only;
    struct host_baker *open_baker; /* that --watch keeps for its bakes; or NULL */
    ARRAY(char *) strings;         /* what the fields above point into */
};

/* The caller releases *out even after a failure. */
status options_parse(int argc, const char **argv, client_options *out, error *err);
void options_free(client_options *o);
