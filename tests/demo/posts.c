/* Writes the scene of the picture in docs/settings.md: three posts and a ball under one lamp. */
#include "tests/support/model.h"

#include <stdio.h>

int main(int argc, char **argv)
{
    if (argc != 2) {
        fprintf(stderr, "Usage: %s OUT.glb\n", argv[0]);
        return 2;
    }
    model *m = model_new();
    model_place(m, model_mesh(m), (pose){0});
    model_floor(m, XYZ(0, 0, 0), 14, 14);
    for (int i = 0; i < 3; i++)
        model_box(m, XYZ(-1.3, 0, 0.6 * i - 1.3), XYZ(-1.12, 0.6 + 0.35 * (2 - i), 0.6 * i - 1.12));
    model_place(m, model_mesh(m), (pose){0});
    model_sphere(m, XYZ(-1, 0.4, 0.95), 0.4, 48);
    model_light(m, (lamp){LIGHT_POINT, .intensity = 100, .at = {-4, 3.2, 0.4}});
    model_save(m, argv[1]);
    return 0;
}
