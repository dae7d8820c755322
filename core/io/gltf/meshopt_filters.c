/* Follows appendix B of EXT_meshopt_compression. */
#include "core/io/gltf/meshopt_filters.h"

#include "core/base/array.h"
#include "core/base/vec.h"

#include <string.h>

/* The nearest of the steps from -one to one. What is not a number becomes 0. */
static int16_t to_steps(double value, double one)
{
    return isnan(value) ? 0 : (int16_t)(clampd(value, -1, 1) * one + copysign(0.5, value));
}

static double component(const uint8_t *element, size_t k, size_t size)
{
    if (size == 1) return (int8_t)element[k];
    int16_t wide;
    memcpy(&wide, element + 2 * k, sizeof wide);
    return wide;
}

void meshopt_filter_octahedral(void *data, size_t count, size_t stride)
{
    size_t size = stride / 4;
    for (uint8_t *element = data; count > 0; count--, element += stride) {
        double x = component(element, 0, size), y = component(element, 1, size);
        double z = component(element, 2, size) - fabs(x) - fabs(y), fold = mind(z, 0);
        dvec3 d = unit((dvec3){x >= 0 ? x + fold : x - fold, y >= 0 ? y + fold : y - fold, z});
        const double parts[] = {d.x, d.y, d.z};
        for (size_t k = 0; k < COUNT_OF(parts); k++) {
            int16_t steps = to_steps(parts[k], size == 1 ? INT8_MAX : INT16_MAX);
            memcpy(element + k * size, &steps, size);
        }
    }
}

/* The fourth number holds the scale of the other three, and the place of the component that is left out. */
void meshopt_filter_quaternion(void *data, size_t count, size_t stride)
{
    for (uint8_t *element = data; count > 0; count--, element += stride) {
        int16_t in[4], out[4];
        memcpy(in, element, sizeof in);
        dvec3 v = scale((dvec3){in[0], in[1], in[2]}, sqrt(0.5) / (in[3] | 3));
        const double parts[] = {sqrt(maxd(1 - dot(v, v), 0)), v.x, v.y, v.z};
        for (int k = 0; k < 4; k++) out[(in[3] + k) & 3] = to_steps(parts[k], INT16_MAX);
        memcpy(element, out, sizeof out);
    }
}

void meshopt_pack_direction(const float direction[4], int8_t out[4])
{
    double x = direction[0], y = direction[1], z = direction[2], sum = fabs(x) + fabs(y) + fabs(z);
    if (sum > 0) x /= sum, y /= sum;
    const double parts[] = {z >= 0 ? x : (1 - fabs(y)) * (x >= 0 ? 1 : -1),
                            z >= 0 ? y : (1 - fabs(x)) * (y >= 0 ? 1 : -1), 1, direction[3]};
    for (size_t k = 0; k < COUNT_OF(parts); k++) out[k] = (int8_t)to_steps(parts[k], INT8_MAX);
}
