/* Settings from JSON files, in UTF-8 or, as some Windows editors save it, UTF-16. Faults are STATUS_USAGE. */
#pragma once
#include "core/settings.h"

/* An object of settings. In it `sky_image`, and `lights` if it is text, name files relative to this one. */
status settings_file_read(const char *path, settings *s, error *err);

/* A list of lights, or an object that has one as `lights`. */
status settings_file_read_lights(const char *path, settings *s, error *err);
