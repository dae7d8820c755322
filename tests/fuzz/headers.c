/* The headers that we parse ourselves: Range and Host. */
#include "server/http/endpoint.h"
#include "server/http/range.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const uint64_t file_sizes[] = {0, 1, 1000, INT64_MAX};
    char *text = fuzz_text(data, size);
    for (size_t i = 0; i < COUNT_OF(file_sizes); i++) {
        byte_range range = range_parse(text, file_sizes[i]);
        assert(range.offset <= file_sizes[i] && range.size <= file_sizes[i] - range.offset);
        assert(range.kind != RANGE_PART || range.size > 0);
    }
    endpoint e;
    if (endpoint_parse(text, &e) && endpoint_is_loopback(&e))
        assert(endpoint_is_address(&e) || strcasecmp(e.host, "localhost") == 0);
    free(text);
    return 0;
}
