/* Files that people take for glTF. */
#pragma once
#include "core/base/bytes.h"
#include "core/base/error.h"

/* Refuses a file that its first bytes show to be something else, and says how to get a glTF of it. */
status foreign_refuse(span file, error *err);
