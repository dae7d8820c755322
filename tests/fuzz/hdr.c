/* The Radiance reader. */
#include "core/io/image/hdr.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    error err;
    hdr_image image = {0};
    scene_limits limits = fuzz_limits();
    if (hdr_decode((span){data, size}, "sky", &limits, &image, &err) == STATUS_OK)
        assert(hdr_pixel(&image, image.width - 1, image.height - 1).x >= 0);
    free(image.pixels);
    return 0;
}
