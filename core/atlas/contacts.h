/* Contact lines: where something opaque stands on a chart or passes through it, so that light may differ from
 * one side to the other. */
#pragma once
#include "core/atlas/cut_line.h"
#include "core/atlas/placed_chart.h"

/* Those of one chart. It starts zeroed, and serves one chart after another. */
typedef struct {
    cut_lines lines;     /* in the order of their triangles; none that is on the chart's border */
    cut_lines long_feet; /* the parts of those that walls at least `least_length` long have made */
    double least_length; /* in texels: less is the foot of something as small as a chair's leg */
    box_tree triangles;  /* of the chart */
    box_tree scratch;
} chart_contacts;

/* With `on_both_sides`, what stands on the back of a double-sided material counts too. A triangle that is
 * crowded with walls, as on a grating's bar, has no texels that are clear of them, and is given no lines.
 * False if memory runs out. */
bool contacts_find(const placed_chart *c, bool on_both_sides, chart_contacts *out);
void contacts_free(chart_contacts *c);
