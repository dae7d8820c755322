/* From clusters' noisy readings to smooth light at every spot. */
#pragma once
#include "core/bounce/gather.h"

/* Light that is linear along the surface, about a cluster's centroid. */
typedef struct {
    vec3 lux;
    vec3 slope[3]; /* of red, green and blue, per metre */
    float grain;   /* of a typical reading that it was fitted to */
} trend;

/* The steps, in order. Each must be done for all clusters before the next, since it reads what the one before
 * gave the clusters that it links to. */

/* Fits the readings about a cluster. */
trend smooth_fit(const cluster_set *set, const cluster *c, const reading *readings);

/* Where readings are grainier than one fit can hide, each is moved to its fit and they are fitted again, for
 * as many rounds as they need. They move together, so what one lucky ray brought is spread and not lost. None
 * moves further from what was `gathered` than noise explains, so true peaks and shadows stay. Rounds count
 * from 1, and `direct` is the brightness of the cluster's direct light. */
#define CALM_ROUNDS 6
bool smooth_is_grainy(const trend *fit, uint32_t round);
reading smooth_calm(const trend *fit, reading gathered, double direct);

/* What the blended trends miss of a cluster's reading. */
reading smooth_residue(const cluster_set *set, const cluster *c, const trend *trends, reading own);

/* Adds to a cluster's trend what is not noise in the residues about it. */
void smooth_refit(const cluster_set *set, const cluster *c, const reading *residues, trend *own);

/* Blends the trends about a cluster, and sets its spots' entries of `lux`. */
void smooth_spread(const cluster_set *set, const cluster *c, const trend *trends, vec3 *lux);
