/* From clusters' noisy estimates to smooth light at every surfel. */
#pragma once
#include "core/integrate/indirect/gather.h"

/* Light that is linear along the surface, about a cluster's centroid. */
typedef struct {
    vec3 lux;
    vec3 slope[3];        /* of red, green and blue, per metre */
    float relative_error; /* of a typical estimate that it was fitted to */
} trend;

/* The steps, in order. Each must be done for all clusters before the next, since it reads what the one before
 * gave the clusters that it links to. */

/* Fits the estimates about a cluster. */
trend smooth_fit(const cluster_set *set, const cluster *c, const estimate *estimates);

/* Where estimates are noisier than one fit can hide, each is moved to its fit and they are fitted again, for
 * as many rounds as they need. They move together, so what one lucky ray brought is spread and not lost. None
 * moves further from what was `gathered` than noise explains, so true peaks and shadows stay. Rounds count
 * from 1, and `direct` is the brightness of the cluster's direct light. */
#define DENOISE_ROUNDS 6
bool smooth_is_noisy(const trend *fit, uint32_t round);
estimate smooth_denoise(const trend *fit, estimate gathered, double direct);

/* What the blended trends miss of a cluster's estimate. */
estimate smooth_residue(const cluster_set *set, const cluster *c, const trend *trends, estimate own);

/* Adds to a cluster's trend what is not noise in the residues about it. */
void smooth_refit(const cluster_set *set, const cluster *c, const estimate *residues, trend *own);

/* Blends the trends about a cluster, and sets its surfels' entries of `lux`. */
void smooth_spread(const cluster_set *set, const cluster *c, const trend *trends, vec3 *lux);
