/* The shapes and ready-made scenes of model.h. */
#include "tests/support/model.h"

void model_triangle(model *m, dvec3 a, dvec3 b, dvec3 c) { model_polygon(m, 3, (dvec3[]){a, b, c}, NULL); }

void model_quad(model *m, dvec3 a, dvec3 b, dvec3 c, dvec3 d)
{
    model_polygon(m, 4, (dvec3[]){a, b, c, d}, NULL);
}

void model_floor(model *m, dvec3 centre, double width, double depth)
{
    double x = width / 2, z = depth / 2;
    model_quad(m, add(centre, XYZ(-x, 0, -z)), add(centre, XYZ(-x, 0, z)), add(centre, XYZ(x, 0, z)),
               add(centre, XYZ(x, 0, -z)));
}

void model_box(model *m, dvec3 low, dvec3 high)
{
    /* A corner's bits choose the high x, y and z. */
    static const int faces[6][4] = {{0, 4, 6, 2}, {1, 3, 7, 5}, {0, 1, 5, 4},
                                    {2, 6, 7, 3}, {0, 2, 3, 1}, {4, 5, 7, 6}};
    dvec3 corners[8];
    for (int i = 0; i < 8; i++)
        corners[i] = XYZ(i & 1 ? high.x : low.x, i & 2 ? high.y : low.y, i & 4 ? high.z : low.z);
    for (int i = 0; i < 6; i++)
        model_quad(m, corners[faces[i][0]], corners[faces[i][1]], corners[faces[i][2]], corners[faces[i][3]]);
}

/* Swapping opposite corners turns a box inside out. */
void model_room(model *m, dvec3 low, dvec3 high) { model_box(m, high, low); }

/* A circle on a turned surface: its radius and height, and the normal there in the same terms. */
typedef struct {
    dvec2 at, normal;
} ring;

static dvec3 revolve(dvec2 p, int side, int sides)
{
    double angle = 2 * PI * (side % sides) / sides;
    return XYZ(p.x * sin(angle), p.y, p.x * cos(angle));
}

static void add_band(model *m, dvec3 base, ring lower, ring upper, int sides)
{
    for (int side = 0; side < sides; side++) {
        dvec3 corners[4], normals[4];
        int count = 0;
        for (int k = 0; k < 4; k++) {
            ring r = k < 2 ? lower : upper;
            if (r.at.x == 0 && k % 2) continue; /* a ring on the axis is one corner */
            int step = side + (k == 1 || k == 2);
            corners[count] = add(base, revolve(r.at, step, sides));
            normals[count++] = unit(revolve(r.normal, step, sides));
        }
        if (count >= 3) model_polygon(m, count, corners, normals);
    }
}

static ring profile_ring(int count, const dvec2 *profile, int i)
{
    dvec2 along = sub2(profile[mini(i + 1, count - 1)], profile[maxi(i - 1, 0)]);
    return (ring){profile[i], {along.y, -along.x}};
}

void model_lathe(model *m, dvec3 base, int count, const dvec2 *profile, int sides)
{
    for (int i = 1; i < count; i++)
        add_band(m, base, profile_ring(count, profile, i - 1), profile_ring(count, profile, i), sides);
}

static ring sphere_ring(double radius, int i, int bands)
{
    dvec2 normal = {i % bands ? sin(PI * i / bands) : 0, -cos(PI * i / bands)};
    return (ring){scale2(normal, radius), normal};
}

void model_sphere(model *m, dvec3 centre, double radius, int sides)
{
    int bands = sides / 2;
    for (int i = 0; i < bands; i++)
        add_band(m, centre, sphere_ring(radius, i, bands), sphere_ring(radius, i + 1, bands), sides);
}

model *model_floor_and_lamp(void)
{
    model *m = model_new();
    model_place(m, model_mesh(m), (pose){0});
    model_floor(m, XYZ(0, 0, 0), 4, 4);
    model_light(m, (lamp){LIGHT_POINT, .intensity = 100, .at = {0, 2, 0}});
    return m;
}

model *model_many_lights(int side)
{
    model *m = model_new();
    model_place(m, model_mesh(m), (pose){0});
    model_room(m, XYZ(0, 0, 0), XYZ(4 * side, 4, 4 * side));

    int bay = model_mesh(m);
    model_box(m, XYZ(0.8, 0, 0.8), XYZ(1.2, 4, 1.2));
    model_sphere(m, XYZ(3, 0.5, 1.5), 0.5, 12);

    for (int x = 0; x < side; x++) {
        for (int z = 0; z < side; z++) {
            model_place(m, bay, (pose){.at = {4 * x, 0, 4 * z}});
            model_light(m, (lamp){LIGHT_POINT, .intensity = 50, .at = {4 * x + 2.5, 3, 4 * z + 3},
                                  .color = {1, 1 - 0.2 * (x % 3), 1 - 0.3 * (z % 3)}});
        }
    }
    return m;
}
