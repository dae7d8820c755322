/* The query of POST /v1/bake, as libmicrohttpd has split and unescaped it. Flags are read by the same code.
 */
#include "server/routes/job_request.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/round_trip.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    error err;
    job_request request = job_request_defaults();
    status st = STATUS_OK;
    char *text = fuzz_text(data, size);
    for (char *rest = text, *value; st == STATUS_OK && (value = strsep(&rest, "&"));) {
        const char *name = strsep(&value, "=");
        st = job_request_set_text(&request, name, value ? value : "", &err);
    }
    if (st == STATUS_OK) fuzz_round_trip(&request.settings);
    free(text);
    return 0;
}
