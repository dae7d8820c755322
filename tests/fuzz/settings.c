/* The body of POST /v1/jobs: settings and edits in JSON. */
#include "server/routes/job_request.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/round_trip.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    error err;
    job_request request;
    if (job_request_from_json((span){data, size}, 32, &request, &err) == STATUS_OK)
        fuzz_round_trip(&request.settings);
    json_decref(request.edits);
    return 0;
}
