/* Shading: strokes become light in a tile. */
#pragma once
#include "core/shade/stroke.h"

typedef struct {
    const stroke_set *set;
    const stroke *stroke;
} mark;

/* And their light too. */
static inline bool marks_share_patch(const mark *a, const mark *b)
{
    return a->set == b->set && a->stroke->patch == b->stroke->patch &&
           a->stroke->instance == b->stroke->instance;
}

/* One thread's scratch memory. */
typedef struct shader shader;

shader *shader_create(isa_path isa); /* NULL if memory runs out. */
void shader_free(shader *s);         /* Accepts NULL. */

/* Adds marks to the tile that they all name. Every texel's sum is taken in their order, so it does not
 * matter how a tile's marks are divided among calls, as long as no stroke set is. Only the `wanted` cells
 * are sure to get all their light. False if memory runs out. */
bool shader_draw(shader *s, const receivers *r, canvas *c, const mark *marks, size_t count, cell_set wanted);
