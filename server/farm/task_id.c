#include "server/farm/task_id.h"

#include "server/encoding.h"

#include <string.h>

task_name task_name_of(shared_task task)
{
    task_name name;
    snprintf(name.text, sizeof name.text, "%u.%u", task.step, task.part);
    return name;
}

bool task_parse(const char *text, shared_task *out)
{
    task_name copy;
    if (snprintf(copy.text, sizeof copy.text, "%s", text) >= (int)sizeof copy.text) return false;
    char *second = copy.text, *first = strsep(&second, ".");
    int64_t step, part;
    if (!second || !decode_integer(first, 0, INT32_MAX, &step) ||
        !decode_integer(second, 0, INT32_MAX, &part))
        return false;
    *out = (shared_task){(uint32_t)step, (uint32_t)part};
    return true;
}

int64_t heartbeat_ms(int64_t lease_ms) { return lease_ms < 4000 ? lease_ms / 4 + 1 : 1000; }
