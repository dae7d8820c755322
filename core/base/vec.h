/* Small vectors. Floats store geometry; doubles compute with it. */
#pragma once
#include <math.h>

typedef struct {
    float x, y;
} vec2;

typedef struct {
    float x, y, z;
} vec3;

typedef struct {
    double x, y;
} dvec2;

typedef struct {
    double x, y, z;
} dvec3;

/* p goes to x * p.x + y * p.y + z * p.z + origin. */
typedef struct {
    dvec3 x, y, z, origin;
} affine;

#define AFFINE_IDENTITY ((affine){{1, 0, 0}, {0, 1, 0}, {0, 0, 1}, {0, 0, 0}})
#define PI 3.14159265358979323846

/* Unlike fmin and fmax these are one instruction. Given a NaN, they yield b. */
static inline float minf(float a, float b) { return a < b ? a : b; }
static inline float maxf(float a, float b) { return a > b ? a : b; }
static inline double mind(double a, double b) { return a < b ? a : b; }
static inline double maxd(double a, double b) { return a > b ? a : b; }
static inline int mini(int a, int b) { return a < b ? a : b; }
static inline int maxi(int a, int b) { return a > b ? a : b; }
static inline double clampd(double x, double low, double high) { return mind(maxd(x, low), high); }

static inline dvec2 widen2(vec2 a) { return (dvec2){a.x, a.y}; }
static inline dvec2 add2(dvec2 a, dvec2 b) { return (dvec2){a.x + b.x, a.y + b.y}; }
static inline dvec2 sub2(dvec2 a, dvec2 b) { return (dvec2){a.x - b.x, a.y - b.y}; }
static inline dvec2 scale2(dvec2 a, double s) { return (dvec2){a.x * s, a.y * s}; }
static inline double dot2(dvec2 a, dvec2 b) { return a.x * b.x + a.y * b.y; }
static inline double cross2(dvec2 a, dvec2 b) { return a.x * b.y - a.y * b.x; }
/* Of a triangle; positive if it winds anticlockwise. */
static inline double doubled_area(const dvec2 p[3]) { return cross2(sub2(p[1], p[0]), sub2(p[2], p[0])); }
static inline double length2(dvec2 a) { return sqrt(dot2(a, a)); }

static inline vec3 addf(vec3 a, vec3 b) { return (vec3){a.x + b.x, a.y + b.y, a.z + b.z}; }
static inline vec3 subf(vec3 a, vec3 b) { return (vec3){a.x - b.x, a.y - b.y, a.z - b.z}; }
static inline vec3 scalef(vec3 a, float s) { return (vec3){a.x * s, a.y * s, a.z * s}; }
static inline float dotf(vec3 a, vec3 b) { return a.x * b.x + a.y * b.y + a.z * b.z; }

static inline dvec3 widen(vec3 a) { return (dvec3){a.x, a.y, a.z}; }
static inline vec3 narrow(dvec3 a) { return (vec3){(float)a.x, (float)a.y, (float)a.z}; }
static inline dvec3 add(dvec3 a, dvec3 b) { return (dvec3){a.x + b.x, a.y + b.y, a.z + b.z}; }
static inline dvec3 sub(dvec3 a, dvec3 b) { return (dvec3){a.x - b.x, a.y - b.y, a.z - b.z}; }
static inline dvec3 scale(dvec3 a, double s) { return (dvec3){a.x * s, a.y * s, a.z * s}; }
static inline double dot(dvec3 a, dvec3 b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
static inline double length(dvec3 a) { return sqrt(dot(a, a)); }

static inline dvec3 cross(dvec3 a, dvec3 b)
{
    return (dvec3){a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}

/* Component by component, as for colours. */
static inline dvec3 product(dvec3 a, dvec3 b) { return (dvec3){a.x * b.x, a.y * b.y, a.z * b.z}; }
static inline vec3 productf(vec3 a, vec3 b) { return (vec3){a.x * b.x, a.y * b.y, a.z * b.z}; }
static inline vec3 leastf(vec3 a, vec3 b) { return (vec3){minf(a.x, b.x), minf(a.y, b.y), minf(a.z, b.z)}; }
static inline vec3 mostf(vec3 a, vec3 b) { return (vec3){maxf(a.x, b.x), maxf(a.y, b.y), maxf(a.z, b.z)}; }
static inline dvec3 leastd(dvec3 a, dvec3 b)
{
    return (dvec3){mind(a.x, b.x), mind(a.y, b.y), mind(a.z, b.z)};
}
static inline dvec3 mostd(dvec3 a, dvec3 b)
{
    return (dvec3){maxd(a.x, b.x), maxd(a.y, b.y), maxd(a.z, b.z)};
}
static inline dvec3 magnitudes(dvec3 a) { return (dvec3){fabs(a.x), fabs(a.y), fabs(a.z)}; }

/* So that equal points have equal bytes. */
static inline vec3 without_minus_zero(vec3 a) { return (vec3){a.x + 0.0f, a.y + 0.0f, a.z + 0.0f}; }

/* The zero vector stays zero. */
static inline dvec3 unit(dvec3 a)
{
    double size = length(a);
    return size > 0 ? scale(a, 1 / size) : a;
}

/* A unit vector at right angles to the unit vector `a`; along an axis if `a` is. */
static inline dvec3 perpendicular(dvec3 a)
{
    return unit(cross(a, fabs(a.y) < 0.9 ? (dvec3){0, 1, 0} : (dvec3){1, 0, 0}));
}

/* A vector's coordinates along three orthonormal axes. */
static inline dvec3 in_axes(const dvec3 axis[3], dvec3 a)
{
    return (dvec3){dot(axis[0], a), dot(axis[1], a), dot(axis[2], a)};
}

/* The triangle's normal, as long as twice its area. */
static inline dvec3 area_normal(dvec3 a, dvec3 b, dvec3 c) { return cross(sub(b, a), sub(c, a)); }

static inline dvec3 affine_vector(const affine *m, dvec3 v)
{
    return add(add(scale(m->x, v.x), scale(m->y, v.y)), scale(m->z, v.z));
}

static inline dvec3 affine_point(const affine *m, dvec3 p) { return add(affine_vector(m, p), m->origin); }
static inline double affine_determinant(const affine *m) { return dot(m->x, cross(m->y, m->z)); }

/* About the most that it lengthens anything: exactly, unless it shears. */
static inline double affine_stretch(const affine *m)
{
    return sqrt(maxd(dot(m->x, m->x), maxd(dot(m->y, m->y), dot(m->z, m->z))));
}

/* First `inner`, then `outer`. */
static inline affine affine_compose(const affine *outer, const affine *inner)
{
    return (affine){affine_vector(outer, inner->x), affine_vector(outer, inner->y),
                    affine_vector(outer, inner->z), affine_point(outer, inner->origin)};
}

/* What `m` does to normals, up to their length. Unlike the inverse transpose it always exists. */
static inline affine affine_for_normals(const affine *m)
{
    double sign = affine_determinant(m) < 0 ? -1 : 1;
    return (affine){scale(cross(m->y, m->z), sign),
                    scale(cross(m->z, m->x), sign),
                    scale(cross(m->x, m->y), sign),
                    {0, 0, 0}};
}
