/* Scenes made in memory, with no glTF. Every triangle has vertices of its own, so all depends on welding. */
#pragma once
#include "core/scene/scene.h"

typedef ARRAY(vec3) soup;

typedef dvec3 surface_fn(double u, double v); /* u and v run from 0 to 1 */

void soup_add_triangle(soup *s, dvec3 a, dvec3 b, dvec3 c);
void soup_add_quad(soup *s, dvec3 corner, dvec3 u, dvec3 v);
void soup_add_floor(soup *s, double width, double depth);
void soup_add_surface(soup *s, surface_fn *at, int columns, int rows);

/* Both take the soup's memory. The scene has one instance of it. */
void soup_into_mesh(scene *s, soup *from);
scene soup_into_scene(soup *from);

void soup_place_mesh(scene *s, affine world); /* the latest */
affine scaled(double x, double y, double z);

/* Slivers, twins and overlaps, at several scales. */
scene soup_random_scene(uint64_t seed);
