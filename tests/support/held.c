#include "tests/support/held.h"

#include "host/process_usage.h"
#include "tests/support/test.h"

#include <fcntl.h>
#include <unistd.h>

model *held_model(int number)
{
    model *m = model_new();
    int mesh = model_mesh(m);
    model_floor(m, XYZ(0, 0, 0), 1, 1);
    model_place(m, mesh, (pose){0});
    model_light(m, (lamp){LIGHT_POINT, .intensity = number, .at = {0, 1, 0}});
    return m;
}

short_text held_upload(api *a, int number)
{
    short_text scene_id = api_upload(a, held_model(number), "held.glb");
    api_hold_scene(a, scene_id.text);
    return scene_id;
}

int held_swell(const api *a, const char *scene_id, pid_t bake, int mb)
{
    return held_swell_pipe(format_text("%s/scenes/%s", a->data.text, scene_id).text, bake, mb);
}

int held_swell_pipe(const char *pipe, pid_t bake, int mb)
{
    static const char zeros[1 << 20];
    int fd = open(pipe, O_WRONLY | O_CLOEXEC);
    expect(fd >= 0, "cannot open the bake's pipe");
    while (process_usage_of(bake).held_bytes < (int64_t)mb << 20 && write(fd, zeros, sizeof zeros) > 0)
        continue;
    return fd;
}

void held_await_state(api *a, const char *job, const char *state)
{
    api_await_text(a, job, format_text("\"state\":\"%s\"", state).text);
}
