/* The reader of IES profiles. */
#include "core/io/image/ies.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    error err;
    page table;
    double peak;
    if (ies_decode((span){data, size}, &table, &peak, &err) != STATUS_OK) {
        assert(strncmp(err.message, "line ", strlen("line ")) == 0);
        return 0;
    }
    assert(isfinite(peak) && peak >= 0);
    for (int i = 0; i < table.width * table.height; i++)
        assert(table.texels[i].x >= 0 && table.texels[i].x <= 1);
    page_free(&table);
    return 0;
}
