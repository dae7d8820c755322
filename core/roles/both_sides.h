/* Light for the surfaces whose backs are BACK_SHARED. Each side has gathered what comes from its own side of
 * the face, by the one set of normals, so the sum of the two is all the light that those normals get. */
#pragma once
#include "core/film/film.h"
#include "core/roles/backs.h"

/* Gives both sides that sum. False if memory runs out. */
bool both_sides_share(const scene *s, const back_set *backs, const atlas *a, film *f);
