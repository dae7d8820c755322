/* beambake: bakes a scene in this process, or drives a beambaked. */
#include "client/interrupt.h"
#include "client/options.h"

#include <curl/curl.h>
#include <signal.h>
#include <stdio.h>

static status run(const client_options *o, error *err)
{
    if (curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK)
        return FAIL(err, STATUS_INTERNAL, "cannot start libcurl");
    status st = interrupt_start(err);
    if (st == STATUS_OK) st = o->run(o, err);
    curl_global_cleanup();
    return st;
}

int main(int argc, const char **argv)
{
    /* A write that cannot be done should fail, so that we tidy up and say why. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);

    client_options o;
    error err;
    status st = options_parse(argc, argv, &o, &err);
    if (st == STATUS_OK && o.run) st = run(&o, &err);
    if ((fflush(stdout) != 0 || ferror(stdout)) && st == STATUS_OK)
        st = FAIL(&err, STATUS_INTERNAL, "cannot write to standard output");
    if (st != STATUS_OK) fprintf(stderr, "beambake: %s\n", err.message);
    options_free(&o);
    return (int)status_public(st);
}
