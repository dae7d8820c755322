/* Zones: the parts of a chart that have one size of texel and fit in one page. Units are the texels of the
 * whole chart. */
#pragma once
#include "core/atlas/cut_line.h"

/* A square of a chart, whose texels are to be 2 to the power `level` times as wide. */
typedef struct {
    uint32_t chart;
    int level;
    box2 square;
} graded_cell;

/* By chart. The cells of one are leaves of a quadtree, and cover its triangles. A chart with none has level
 * 0. */
typedef ARRAY(graded_cell) graded_cells;

/* Of one chart. Zeroed, it has no cells. */
typedef struct {
    const graded_cell *cells;
    box_tree tree; /* of those */
    dvec2 size;    /* the chart's */
    int limit;     /* the most texels that a zone may have along a side */
} zone_map;

typedef struct {
    int level;
    dvec2 tile;
} zone;

/* Borrows the cells. The caller frees the tree. False if memory runs out. */
bool zone_map_set(zone_map *m, const graded_cells *cells, const chart_set *set, uint32_t chart_number,
                  int limit);

zone zone_at(const zone_map *m, dvec2 p);

static inline bool zones_are_one(zone a, zone b)
{
    return a.level == b.level && a.tile.x == b.tile.x && a.tile.y == b.tile.y;
}

/* Appends the lines between zones, in the order of the chart's triangles. False if memory runs out. */
bool zone_borders(const zone_map *m, const chart_set *set, const chart *c, cut_lines *out);
