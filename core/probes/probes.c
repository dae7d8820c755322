#include "core/probes/probes.h"

int probe_cell_compare(const void *left, const void *right)
{
    const probe_cell *a = left, *b = right;
    const int32_t first[] = {a->level, a->x, a->y, a->z}, second[] = {b->level, b->x, b->y, b->z};
    for (size_t i = 0; i < COUNT_OF(first); i++)
        if (first[i] != second[i]) return first[i] < second[i] ? -1 : 1;
    return 0;
}

void probe_set_free(probe_set *set)
{
    array_free(&set->probes);
    free(set->light);
    *set = (probe_set){0};
}

/* Among cells of one size this is trilinear. Where sizes meet, the finer count for more. */
double probe_weight(const probe_grid *g, const light_probe *p, dvec3 point)
{
    dvec3 offset = scale(sub(point, probe_grid_point(g, p->cell, (vec3){0, 0, 0})),
                         1 / probe_cell_side(g, p->cell)),
          near = mostd(sub((dvec3){1, 1, 1}, magnitudes(offset)), (dvec3){0, 0, 0});
    return ldexp(near.x * near.y * near.z, -2 * p->cell.level) *
           wall_map_weight(&p->walls, sub(offset, widen(p->offset)));
}

/* The first probe in that cell or a later one. */
static size_t find_cell(const probe_list *all, probe_cell cell)
{
    size_t low = 0;
    for (size_t high = all->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (probe_cell_compare(&all->items[middle].cell, &cell) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Of a cell and the next along z. */
static double weigh_pair(const probe_set *set, probe_cell first, dvec3 point, harmonics *light)
{
    const probe_cell end = {first.level, first.x, first.y, first.z + 2};
    double total = 0;
    for (size_t i = find_cell(&set->probes, first);
         i < set->probes.count && probe_cell_compare(&set->probes.items[i].cell, &end) < 0; i++) {
        double weight = probe_weight(&set->grid, &set->probes.items[i], point);
        for (uint32_t g = 0; light && g < set->group_count; g++)
            harmonics_add(light, &probe_group_light(set, g)[i], (float)weight);
        total += weight;
    }
    return total;
}

double probes_weigh(const probe_set *set, dvec3 point, harmonics *light)
{
    double total = 0;
    for (int level = 0; set->probes.count > 0 && level <= set->probes.items[set->probes.count - 1].cell.level;
         level++) {
        dvec3 at = scale(sub(point, set->grid.bounds.low), ldexp(1 / set->grid.side, -level));
        int32_t x = (int32_t)floor(at.x - 0.5), y = (int32_t)floor(at.y - 0.5),
                z = (int32_t)floor(at.z - 0.5);
        for (int k = 0; k < 4; k++)
            total += weigh_pair(set, (probe_cell){level, x + k % 2, y + k / 2, z}, point, light);
    }
    return total;
}

vec3 probes_irradiance(const probe_set *set, dvec3 point, vec3 normal)
{
    harmonics sum = {0};
    double total = probes_weigh(set, leastd(mostd(point, set->grid.bounds.low), set->grid.bounds.high), &sum);
    return narrow(scale(widen(harmonics_irradiance(&sum, normal)), total > 0 ? 1 / total : 0));
}
