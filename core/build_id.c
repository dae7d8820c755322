#include "core/build_id.h"

const char *bake_build_id(void) { return BUILD_ID; }
