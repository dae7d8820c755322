/* Builds small glTF scenes in code. Units are metres and radians, and y is up.
 *
 *     model *m = model_new();
 *     int slab = model_mesh(m);
 *     model_floor(m, XYZ(0, 0, 0), 4, 4);
 *     model_place(m, slab, (pose){.at = {0, 1, 0}});
 *     model_light(m, (lamp){LIGHT_POINT, .intensity = 100, .at = {0, 3, 0}});
 *     bytes glb = model_finish(m);
 *
 * Nothing here returns an error: without memory or disk the program aborts. */
#pragma once
#include "core/base/bytes.h"
#include "core/scene/scene.h"

#include <jansson.h>

#define XYZ(x, y, z) ((dvec3){x, y, z})

typedef struct model model;

model *model_new(void);
bytes model_finish(model *m);                /* Frees the model; the caller owns its GLB. */
void model_save(model *m, const char *path); /* The same, into a file. */

/* The document so far, borrowed, for whatever this file has no word for. */
json_t *model_json(model *m);

/* Meshes. Shapes go to the newest primitive of the newest mesh. Corners run anticlockwise from the front.
 * A primitive has normals only if one of its shapes is smooth. */

int model_mesh(model *m);                 /* Starts a mesh, and returns its number. */
void model_paint(model *m, dvec3 albedo); /* Starts a primitive with a material of its own. */

/* The same, from a material's JSON with ' for ". */
void model_material(model *m, const char *json);

/* Takes over an image's file, and returns the number of a texture of it. With a texture in the model, each
 * polygon's corners get the coordinates (0, 0), (0, 1), (1, 1) and (1, 0). */
int model_texture(model *m, bytes file);

/* Gives the newest primitive those same coordinates as its TEXCOORD_1. */
void model_lightmap_uvs(model *m);

void model_extras(model *m, int node, const char *json); /* with ' for " */

void model_triangle(model *m, dvec3 a, dvec3 b, dvec3 c);
void model_quad(model *m, dvec3 a, dvec3 b, dvec3 c, dvec3 d);
/* A convex polygon. `normals` has one for each corner, written as given, or is NULL for a flat one. */
void model_polygon(model *m, int count, const dvec3 *corners, const dvec3 *normals);

void model_floor(model *m, dvec3 centre, double width, double depth); /* along x and z, facing up */
void model_box(model *m, dvec3 low, dvec3 high);                      /* facing out */
void model_room(model *m, dvec3 low, dvec3 high);                     /* facing in */
void model_sphere(model *m, dvec3 centre, double radius, int sides);  /* smooth */
/* Turns a profile of (radius, height) pairs, bottom first, about the upright through `base`. Smooth. */
void model_lathe(model *m, dvec3 base, int count, const dvec2 *profile, int sides);

/* Nodes. Each function that makes one returns its number. Fields left out change nothing. */

typedef struct {
    dvec3 at;
    dvec3 turn;  /* about this axis, by its length */
    dvec3 scale; /* all zeros stands for (1, 1, 1) */
} pose;

/* A point of the floor, in the frame of something that is turned about y and then moved. */
static inline dvec3 floor_at(pose frame, double x, double z)
{
    double angle = frame.turn.y;
    return add(frame.at, XYZ(x * cos(angle) + z * sin(angle), 0, z * cos(angle) - x * sin(angle)));
}

typedef struct {
    light_kind kind;
    double intensity; /* candela; lux for a sun; nits for a rectangle or disc */
    dvec3 at;
    dvec3 direction;     /* straight down unless given */
    dvec3 color;         /* white unless given */
    double range;        /* none unless given */
    double inner, outer; /* a spot's half-angles */
    dvec2 size; /* a rectangle's width and height, or a disc's twice; along x and z if it shines down */
} lamp;

int model_place(model *m, int mesh, pose where);
int model_light(model *m, lamp light);
/* From its definition in EXT_lights_area, with ' for ". */
int model_area_light(model *m, const char *json, dvec3 at, dvec3 direction);
/* The first holds an LM-63 file, and returns its number. A lamp's intensity is then the multiplier. */
int model_ies_profile(model *m, const char *text);
int model_ies_light(model *m, int profile, lamp light);
int model_group(model *m, pose where);
void model_adopt(model *m, int parent, int child); /* The child must have had no parent. */
int model_wrap(model *m, pose where);              /* A group that adopts all nodes that have no parent. */

void model_name(model *m, int node, const char *name);
/* Sets a member of a node, from JSON with ' for ". */
void model_set(model *m, int node, const char *key, const char *json);

/* Makes a node place its mesh at each of these, as GPU instances. */
void model_multiply(model *m, int node, int count, const vec3 *places);

/* Makes a node glide from one place to another in two seconds, as one more animation. */
void model_slide(model *m, int node, dvec3 from, dvec3 to);
/* The same, through more places, at even steps of time. */
void model_tour(model *m, int node, int count, const vec3 *places, double seconds);

/* Ready-made scenes. */

/* A floor of 4 by 4 m about the origin, and 100 cd 2 m above it: 25 lux below the lamp. */
model *model_floor_and_lamp(void);

/* A hall of side by side bays, 4 m square, each with a pillar, a ball and a lamp. Every lamp shines
 * across the whole hall, so the time to bake it grows with the fourth power of `side`. */
model *model_many_lights(int side);
