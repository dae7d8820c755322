/* The tracer's state, shared by beam.c and its kernel. */
#pragma once
#include "core/accel/beam.h"
#include "core/accel/shape.h"

typedef struct {
    shape shape;
    uint32_t best;     /* the projected face that fills the beam, nearest so far; or VIEW_NONE */
    uint32_t partners; /* the first of those that are in contact with it; or VIEW_NONE */
    uint32_t from, to; /* its parent's queue */
} beam;

typedef struct {
    uint32_t projection, next;
} partner;

/* A traversal node that a beam has yet to meet. */
typedef struct {
    float key;
    uint32_t node;
} waiting;

/* Where a beam ended. */
typedef struct {
    vf x, y; /* in face coordinates, anticlockwise */
    int count;
    uint32_t slot; /* of its lit face */
} fragment;

struct tracer {
    bool (*cast)(tracer *t);
    view view;
    ARRAY(beam) beams;     /* a stack of those that are yet to be followed */
    ARRAY(waiting) queues; /* their queues, end to end, each with its nearest node last */
    ARRAY(partner) partners;
    ARRAY(fragment) fragments;
    ARRAY(uint32_t) order;
    lit_set lit;
};

/* Follows the view's start beam to the end. Fills `fragments`, and `lit.faces` but for first_polygon.
 * False if memory runs out. */
bool beams_cast_portable(tracer *t);
bool beams_cast_avx2(tracer *t);
