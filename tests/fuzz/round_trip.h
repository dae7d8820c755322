#pragma once
#include "core/settings.h"

#include <assert.h>

/* Settings that were accepted go into the store as JSON, and must come out of it the same. */
static inline void fuzz_round_trip(const settings *accepted)
{
    error err;
    settings again = settings_defaults();
    json_t *first = settings_to_json(accepted);
    assert(first);
    status st = settings_set_json(&again, first, &err);
    json_t *second = settings_to_json(&again);
    assert(st == STATUS_OK && json_equal(first, second));
    json_decref(first);
    json_decref(second);
}
