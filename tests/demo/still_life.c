/* Writes a small scene that needs most of a bake: walls on a floor with a JPEG texture, finely divided props
 * that cast from simplified levels, a glow, and lamps of several kinds. */
#include "tests/support/model.h"
#include "tests/support/picture.h"

#include <stdio.h>

enum { SIDE = 32, RINGS = 40, VASE_SIDES = 64 };

static void add_floor(model *m)
{
    rgba8 pixels[SIDE * SIDE];
    for (int i = 0; i < SIDE * SIDE; i++)
        pixels[i] = RGBA((uint8_t)(i * 7), (uint8_t)(i / 4), (uint8_t)(i % 5 * 60), 255);
    model_texture(m, picture_jpeg((bitmap){SIDE, SIDE, pixels}));
    model_place(m, model_mesh(m), (pose){0});
    model_material(m, "{'pbrMetallicRoughness': {'metallicFactor': 0, 'baseColorTexture': {'index': 0}}}");
    model_floor(m, XYZ(0, 0, 0), 4, 4);
    model_paint(m, XYZ(0.8, 0.3, 0.2));
    model_box(m, XYZ(-1.63, 0, -1.7), XYZ(-1.55, 1.2, 1.1));
    model_material(m, "{'emissiveFactor': [1, 0.6, 0.2]}");
    model_box(m, XYZ(1.1, 0, -1.5), XYZ(1.4, 0.3, -1.2));
}

static void add_vases(model *m)
{
    dvec2 profile[RINGS];
    for (int i = 0; i < RINGS; i++) profile[i] = (dvec2){0.15 + 0.06 * sin(i * 0.3), 0.015 * i};
    int vase = model_mesh(m);
    model_lathe(m, XYZ(0, 0, 0), RINGS, profile, VASE_SIDES);
    for (int i = 0; i < 3; i++)
        model_place(m, vase, (pose){.at = {0.7 * i - 0.8, 0, 0.4 * i}, .turn = {0.1 * i, i, 0}});
}

int main(int argc, char **argv)
{
    if (argc != 2) {
        fprintf(stderr, "Usage: %s OUT.glb\n", argv[0]);
        return 2;
    }
    model *m = model_new();
    add_floor(m);
    add_vases(m);
    model_light(m, (lamp){LIGHT_POINT, .intensity = 30, .at = {1.3, 1.7, 0.9}});
    model_light(m, (lamp){LIGHT_SPOT, .intensity = 90, .at = {0, 2, -1.5}, .direction = {0, -1, 0.8},
                          .inner = 0.2, .outer = 0.7});
    model_light(m, (lamp){LIGHT_SUN, .intensity = 10, .direction = {0.4, -1, 0.7}});
    model_save(m, argv[1]);
    return 0;
}
