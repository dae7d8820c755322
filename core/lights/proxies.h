/* Proxies: the few points that stand for a light. Each casts ordinary beams. A light with no size has one. */
#pragma once
#include "core/lights/light.h"

#define MAX_PROXIES 25

typedef enum {
    /* Together with a Gaussian, these spread as a round light does. */
    PROXIES_FEW,
    PROXIES_MANY,
    /* The centre, and then points that surround the light, which serve to find what it may reach. */
    PROXIES_AROUND,
} proxy_pattern;

typedef struct {
    int count;
    dvec3 at[MAX_PROXIES]; /* in the world, and as the centre of its light_bounds */
    double w;
    double blur; /* the Gaussian's deviation at the light, as a share of its radius */
} light_proxies;

double proxy_blur(proxy_pattern pattern);
void light_choose_proxies(const light_source *l, const ray_tree *rays, proxy_pattern pattern,
                          light_proxies *out);

/* Appends the beams of all the proxies, each with its `proxy` set. False if memory runs out. */
bool light_start_proxy_beams(const light_source *l, const light_proxies *p, const box *bounds,
                             start_beams *out);

/* In metres: half the width of its penumbra behind a blocker that is far from the receiver. */
double light_wide_penumbra(const light_source *l);

/* Whether a surface passes through a lamp's sphere, or all but touches it. */
bool light_is_sunk(const light_source *l, const ray_tree *rays);

static inline dvec3 proxy_way(const light_proxies *p, int number, dvec3 from)
{
    return sub(p->at[number], scale(from, p->w));
}

/* Whether the tracer would let a proxy light the front of a plane. */
static inline bool proxy_faces(const light_proxies *p, int number, dvec3 origin, dvec3 normal)
{
    return dot(normal, proxy_way(p, number, origin)) > (p->w > 0 ? SCENE_CONTACT : BEAM_GRAZING);
}

/* How many of them do. */
int proxies_facing(const light_proxies *p, dvec3 origin, dvec3 normal);
