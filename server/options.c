#include "server/options.h"

#include "core/base/array.h"
#include "host/uv_pool.h"
#include "server/duration.h"
#include "server/encoding.h"

#include <libgen.h>
#include <limits.h>
#include <popt.h>
#include <stdio.h>
#include <string.h>
#include <uv.h>

enum { LEASE_MIN_MS = 100, LEASE_MAX_MS = 3600 * 1000 };

typedef enum {
    LISTEN,
    DATA,
    WEB,
    THREADS,
    MAX_UPLOAD_MB,
    MAX_QUEUE,
    MAX_CONNECTIONS,
    IDLE_SECONDS,
    MAX_REQUEST_KB,
    MAX_REQUEST_DEPTH,
    TOKEN_FILE,
    TLS_CERT,
    TLS_KEY,
    HOST_NAMES,
    ALLOW_ANONYMOUS,
    VERSION,
    NATS,
    NATS_CREDS,
    NATS_CA,
    NATS_CERT,
    NATS_KEY,
    LEASE,
    SERVER,
    CA_FILE,
    FLAG_COUNT
} flag;

static const struct {
    const char *name, *variable;
    const char *value; /* the word for it in the help; NULL for a switch */
    const char *help;
} flags[FLAG_COUNT] = {
    [LISTEN] = {"listen", "BEAMBAKED_LISTEN", "HOST:PORT",
                "where to listen; port 0 picks a free one (default: 127.0.0.1:8470)"},
    [DATA] = {"data", "BEAMBAKED_DATA", "DIR", "holds scenes, jobs and results (default: beambake-data)"},
    [WEB] = {"web", "BEAMBAKED_WEB", "DIR",
             "holds the web page (default: the one that came with this program)"},
    [THREADS] = {"threads", "BEAMBAKED_THREADS", "N", "threads for all bakes (default: one for each CPU)"},
    [MAX_UPLOAD_MB] = {"max-upload-mb", "BEAMBAKED_MAX_UPLOAD_MB", "N",
                       "largest scene in MiB, as sent and once unzipped (default: 4096)"},
    [MAX_QUEUE] = {"max-queue", "BEAMBAKED_MAX_QUEUE", "N", "most jobs that may wait (default: 10000)"},
    [MAX_CONNECTIONS] = {"max-connections", "BEAMBAKED_MAX_CONNECTIONS", "N",
                         "most clients at once (default: 4096)"},
    [IDLE_SECONDS] = {"idle-seconds", "BEAMBAKED_IDLE_SECONDS", "N",
                      "longest that a connection may idle or stall (default: 60)"},
    [MAX_REQUEST_KB] = {"max-request-kb", "BEAMBAKED_MAX_REQUEST_KB", "N",
                        "largest JSON of a request in KiB (default: 1024)"},
    [MAX_REQUEST_DEPTH] = {"max-request-depth", "BEAMBAKED_MAX_REQUEST_DEPTH", "N",
                           "deepest nesting in a request's JSON (default: 32)"},
    [TOKEN_FILE] = {"token-file", "BEAMBAKED_TOKEN_FILE", "FILE",
                    "bearer tokens, one to a line; requests then need one"},
    [TLS_CERT] = {"tls-cert", "BEAMBAKED_TLS_CERT", "FILE",
                  "serve HTTPS, with this PEM certificate and its chain"},
    [TLS_KEY] = {"tls-key", "BEAMBAKED_TLS_KEY", "FILE", "the certificate's PEM key"},
    [HOST_NAMES] = {"host-names", "BEAMBAKED_HOST_NAMES", "NAME,...",
                    "domain names under which a server without tokens answers"},
    [ALLOW_ANONYMOUS] = {"allow-anonymous", "BEAMBAKED_ALLOW_ANONYMOUS", NULL,
                         "listen on any address without tokens, and serve anyone who can connect"},
    [VERSION] = {"version", NULL, NULL, "print the build's id"},
    [NATS] = {"nats", "BEAMBAKED_NATS", "URL", "the farm's queue, as nats://HOST:PORT or tls://HOST:PORT"},
    [NATS_CREDS] = {"nats-creds", "BEAMBAKED_NATS_CREDS", "FILE", "a NATS credentials file"},
    [NATS_CA] = {"nats-ca", "BEAMBAKED_NATS_CA", "FILE", "PEM certificates to trust for NATS"},
    [NATS_CERT] = {"nats-cert", "BEAMBAKED_NATS_CERT", "FILE", "a PEM certificate to show to NATS"},
    [NATS_KEY] = {"nats-key", "BEAMBAKED_NATS_KEY", "FILE", "that certificate's PEM key"},
    [LEASE] = {"lease", "BEAMBAKED_LEASE", "TIME", "how long a silent worker keeps its job (default: 10s)"},
    [SERVER] = {"server", "BEAMBAKED_SERVER", "URL", "for a worker: the server that it works for"},
    [CA_FILE] = {"ca-file", "BEAMBAKED_CA_FILE", "FILE", "for a worker: PEM certificates to trust for that"},
};

static status set_text(char **field, flag which, const char *value, error *err)
{
    if (!*value) return FAIL(err, STATUS_USAGE, "--%s is empty", flags[which].name);
    free(*field);
    *field = strdup(value);
    return *field ? STATUS_OK : FAIL_MEMORY(err);
}

static status set_count(int64_t *field, flag which, const char *value, int most, error *err)
{
    if (decode_integer(value, 1, most, field)) return STATUS_OK;
    return FAIL(err, STATUS_USAGE, "--%s must be a whole number from 1 to %d, not \"%s\"", flags[which].name,
                most, value);
}

static status set_switch(bool *field, flag which, const char *value, error *err)
{
    *field = strcmp(value, "1") == 0 || strcmp(value, "true") == 0;
    if (*field || strcmp(value, "0") == 0 || strcmp(value, "false") == 0) return STATUS_OK;
    return FAIL(err, STATUS_USAGE, "--%s must be true, false, 1 or 0, not \"%s\"", flags[which].name, value);
}

static status set(server_options *o, flag which, const char *value, error *err)
{
    int64_t count;
    switch (which) {
    case LISTEN: return set_text(&o->listen, which, value, err);
    case DATA: return set_text(&o->data, which, value, err);
    case WEB: return set_text(&o->web, which, value, err);
    case MAX_QUEUE: return set_count(&o->max_queued_jobs, which, value, 1000000, err);
    case MAX_CONNECTIONS: return set_count(&o->max_connections, which, value, 1000000, err);
    case IDLE_SECONDS: return set_count(&o->idle_seconds, which, value, 86400, err);
    case MAX_REQUEST_KB: return set_count(&o->max_request_kib, which, value, 65536, err);
    case MAX_REQUEST_DEPTH: return set_count(&o->max_request_depth, which, value, 1000, err);
    case TOKEN_FILE: return set_text(&o->token_file, which, value, err);
    case TLS_CERT: return set_text(&o->tls_cert, which, value, err);
    case TLS_KEY: return set_text(&o->tls_key, which, value, err);
    case HOST_NAMES: return set_text(&o->host_names, which, value, err);
    case ALLOW_ANONYMOUS: return set_switch(&o->allow_anonymous, which, value, err);
    case VERSION: return set_switch(&o->show_version, which, value, err);
    case THREADS:
        TRY(set_count(&count, which, value, UV_POOL_THREADS_MAX, err));
        o->queue.threads = (int)count;
        return STATUS_OK;
    case MAX_UPLOAD_MB:
        TRY(set_count(&count, which, value, 1 << 20, err));
        o->max_upload_bytes = count << 20;
        return STATUS_OK;
    case NATS: return set_text(&o->nats.url, which, value, err);
    case NATS_CREDS: return set_text(&o->nats.credentials, which, value, err);
    case NATS_CA: return set_text(&o->nats.ca, which, value, err);
    case NATS_CERT: return set_text(&o->nats.cert, which, value, err);
    case NATS_KEY: return set_text(&o->nats.key, which, value, err);
    case SERVER: return set_text(&o->server, which, value, err);
    case CA_FILE: return set_text(&o->ca_file, which, value, err);
    case LEASE:
        if (duration_parse(value, &o->lease_ms) && o->lease_ms >= LEASE_MIN_MS && o->lease_ms <= LEASE_MAX_MS)
            return STATUS_OK;
        return FAIL(err, STATUS_USAGE, "--lease must be a time from 100ms to 1h, not \"%s\"", value);
    default: return STATUS_OK;
    }
}

/* The page is beside the program where that was built, and under share once it is installed in a bin. */
static status set_default_web(server_options *o, error *err)
{
    char program[PATH_MAX], folder[PATH_MAX + 32];
    size_t size = sizeof program;
    const char *home = uv_exepath(program, &size) == 0 ? dirname(program) : ".";
    const char *name = strrchr(home, '/');
    bool installed = name && strcmp(name, "/bin") == 0;
    snprintf(folder, sizeof folder, "%s/%s", home, installed ? "../share/beambake/web" : "web");
    return set(o, WEB, folder, err);
}

static status read_variables(server_options *o, error *err)
{
    for (flag which = 0; which < FLAG_COUNT; which++) {
        const char *value = flags[which].variable ? getenv(flags[which].variable) : NULL;
        status st = value && *value ? set(o, which, value, err) : STATUS_OK;
        if (st != STATUS_OK) return FAIL(err, st, "%s: %s", flags[which].variable, err->message);
    }
    return rules_read_variables(&o->queue, err);
}

static status read_flags(poptContext parser, server_options *o, error *err)
{
    int code;
    while ((code = poptGetNextOpt(parser)) > 0) {
        char *value = poptGetOptArg(parser);
        status st = code > FLAG_COUNT ? rule_set(&o->queue, code - 1 - FLAG_COUNT, value, err)
                                      : set(o, (flag)(code - 1), value ? value : "true", err);
        free(value);
        TRY(st);
    }
    const char *word = poptGetArg(parser);
    o->is_worker = word && strcmp(word, "worker") == 0;
    if (o->is_worker) word = poptGetArg(parser);
    if (code != -1) return FAIL(err, STATUS_USAGE, "%s: %s", poptBadOption(parser, 0), poptStrerror(code));
    if (word) return FAIL(err, STATUS_USAGE, "%s: unknown argument", word);
    if (o->server && !o->is_worker) return FAIL(err, STATUS_USAGE, "--server is for \"beambaked worker\"");
    return o->nats.url ? broker_check_access(&o->nats, err) : STATUS_OK;
}

status options_parse(int argc, const char **argv, server_options *out, error *err)
{
    *out = (server_options){
        .queue = queue_rules_default(), .max_upload_bytes = 4096LL << 20, .max_queued_jobs = 10000};
    TRY(set(out, LISTEN, "127.0.0.1:8470", err));
    TRY(set(out, MAX_CONNECTIONS, "4096", err));
    TRY(set(out, IDLE_SECONDS, "60", err));
    TRY(set(out, MAX_REQUEST_KB, "1024", err));
    TRY(set(out, MAX_REQUEST_DEPTH, "32", err));
    TRY(set(out, LEASE, "10s", err));
    TRY(set(out, DATA, "beambake-data", err));
    TRY(set_default_web(out, err));
    TRY(read_variables(out, err));

    struct poptOption rules[RULE_COUNT + 1] = {0};
    for (int i = 0; i < RULE_COUNT; i++) {
        rule_info rule = rule_describe(i);
        rules[i] = (struct poptOption){rule.flag,          0,         POPT_ARG_STRING, NULL,
                                       FLAG_COUNT + 1 + i, rule.help, rule.value};
    }
    struct poptOption table[] = {[FLAG_COUNT] = {NULL, 0, POPT_ARG_INCLUDE_TABLE, rules, 0, "Bakes:", NULL},
                                 POPT_AUTOHELP POPT_TABLEEND};
    for (int i = 0; i < FLAG_COUNT; i++) {
        unsigned kind = flags[i].value ? POPT_ARG_STRING : POPT_ARG_NONE;
        table[i] = (struct poptOption){flags[i].name, 0, kind, NULL, i + 1, flags[i].help, flags[i].value};
    }
    poptContext parser = poptGetContext("beambaked", argc, argv, table, POPT_CONTEXT_NO_EXEC);
    if (!parser) return FAIL_MEMORY(err);
    poptSetOtherOptionHelp(parser, "[worker] [OPTION...]");
    status st = read_flags(parser, out, err);
    poptFreeContext(parser);
    return st;
}

void options_free(server_options *o)
{
    free(o->listen);
    free(o->data);
    free(o->web);
    free(o->token_file);
    free(o->tls_cert);
    free(o->tls_key);
    free(o->host_names);
    free(o->nats.url);
    free(o->nats.credentials);
    free(o->nats.ca);
    free(o->nats.cert);
    free(o->nats.key);
    free(o->server);
    free(o->ca_file);
}
