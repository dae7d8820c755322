/* Settings from JSON files. Faults are STATUS_USAGE. */
#pragma once
#include "core/settings.h"

/* An object of settings. In it `sky_image`, a light's `ies` and `cookie`, and `lights` and `objects` if they
 * are text, name files relative to this one. */
status settings_file_read(const char *path, settings *s, error *err);

/* The setting `name`, which is one of those two: a list, or an object that has one by that name. */
status settings_file_read_list(const char *path, const char *name, settings *s, error *err);
