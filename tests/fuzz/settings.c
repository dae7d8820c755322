/* The body of POST /v1/jobs: settings and edits in JSON. */
#include "server/routes/order.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/round_trip.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    error err;
    job_order order;
    if (order_from_json((span){data, size}, 32, &order, &err) == STATUS_OK) fuzz_round_trip(&order.settings);
    json_decref(order.edits);
    return 0;
}
