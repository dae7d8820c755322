/* A bounding box hierarchy over rectangles, in the order that they came: a box of one level holds eight of
 * the level below. It is quick if rectangles that follow each other are near each other. */
#pragma once
#include "core/base/array.h"
#include "core/base/box2.h"

#include <stdint.h>

#define BOX_TREE_LEVELS 6

/* Zeroed, it is empty. */
typedef struct {
    ARRAY(box2) levels[BOX_TREE_LEVELS];
} box_tree;

static inline size_t box_tree_count(const box_tree *t) { return t->levels[0].count; }

bool box_tree_add(box_tree *t, box2 b); /* False if memory runs out. */
void box_tree_keep_first(box_tree *t, size_t count);
void box_tree_free(box_tree *t);

/* The first rectangle from `first` on that meets `b`, or `end` if none before that does. */
size_t box_tree_next(const box_tree *t, box2 b, size_t first, size_t end);

/* Sorting by this puts near points together: the Morton code of a point within some bounds. */
uint32_t morton_code(box2 bounds, dvec2 p);
