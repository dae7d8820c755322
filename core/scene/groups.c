#include "core/scene/groups.h"

#include <stdio.h>
#include <string.h>

status group_number(group_table *t, const char *name, uint32_t *out, error *err)
{
    for (*out = 0; *out < group_count(t); ++*out)
        if (!name || strcmp(name, t->names[*out].text) == 0) return STATUS_OK;
    if (*out == MAX_LIGHT_GROUPS)
        return FAIL(err, STATUS_LIMIT, "\"%s\" takes the scene over the limit of %d named light groups", name,
                    MAX_LIGHT_GROUPS - 1);
    snprintf(t->names[++t->named_count].text, GROUP_NAME_SIZE, "%s", name);
    return STATUS_OK;
}
