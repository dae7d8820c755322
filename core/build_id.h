/* Names this build. Two builds with one id give the same bytes. */
#pragma once

const char *bake_build_id(void);
