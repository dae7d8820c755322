/* Light groups: the names that lights, glowing objects and the sky are sorted under. */
#pragma once
#include "core/base/array.h"
#include "core/base/error.h"

#include <stdint.h>

#define GROUP_NAME_SIZE 64
#define MAX_LIGHT_GROUPS 16 /* with the unnamed one */

typedef struct {
    char text[GROUP_NAME_SIZE];
} group_name;

/* Group 0 is the unnamed one, so a zeroed table has just that. */
typedef struct {
    uint32_t named_count;
    group_name names[MAX_LIGHT_GROUPS];
} group_table;

static inline uint32_t group_count(const group_table *t) { return t->named_count + 1; }

/* Adds the name if it is new. NULL stands for "". The name must fit. */
status group_number(group_table *t, const char *name, uint32_t *out, error *err);
