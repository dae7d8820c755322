/* What libFuzzer targets share. Each is a program of its own; tests/fuzz/run runs them. */
#pragma once
#include "core/base/bytes.h"
#include "core/base/scene_limits.h"

#include <assert.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* The input up to its first NUL. The caller frees it. */
static inline char *fuzz_text(const uint8_t *data, size_t size)
{
    char *text = strndup((const char *)data, size);
    assert(text);
    return text;
}

/* Low, so that a small file which rightly asks for much time or memory is not taken for a finding. */
static inline scene_limits fuzz_limits(void)
{
    return (scene_limits){
        {[LIMIT_TRIANGLES] = 100000, [LIMIT_LIGHTS] = 1000, [LIMIT_IMAGE_PIXELS] = 1 << 16}};
}
