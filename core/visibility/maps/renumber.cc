#include "core/visibility/maps/renumber.h"

#include <meshoptimizer.h>
#include <new>

namespace
{

constexpr size_t POINT_SIZE = 3 * sizeof(float);

template <class Work> bool guarded(uint32_t *result, Work work)
{
    try {
        *result = static_cast<uint32_t>(work());
        return true;
    } catch (const std::bad_alloc &) {
        return false;
    }
}

} // namespace

bool renumber_equal_points(const float *points, uint32_t count, uint32_t *numbers, uint32_t *distinct)
{
    return guarded(distinct, [&] {
        return meshopt_generateVertexRemap(numbers, nullptr, count, points, count, POINT_SIZE);
    });
}

bool renumber_used_points(const float *points, uint32_t point_count, uint32_t *triangles,
                          uint32_t triangle_count, float *kept, uint32_t *kept_count)
{
    return guarded(kept_count, [&] {
        return meshopt_optimizeVertexFetch(kept, triangles, size_t{3} * triangle_count, points, point_count,
                                           POINT_SIZE);
    });
}
