/* From clusters' noisy readings to smooth light at every spot. */
#pragma once
#include "core/bounce/gather.h"

/* Light that is linear along the surface, about a cluster's centroid. */
typedef struct {
    vec3 lux;
    vec3 slope[3]; /* of red, green and blue, per metre */
} trend;

/* The steps, in order. Each must be done for all clusters before the next, since it reads what the one before
 * gave the clusters that it links to. */

/* Fits the readings about a cluster. */
trend smooth_fit(const cluster_set *set, const cluster *c, const reading *readings);

/* What the blended trends miss of a cluster's reading. */
reading smooth_residue(const cluster_set *set, const cluster *c, const trend *trends, reading own);

/* Adds to a cluster's trend what is not noise in the residues about it. */
void smooth_refit(const cluster_set *set, const cluster *c, const reading *residues, trend *own);

/* Blends the trends about a cluster, and sets its spots' entries of `lux`. */
void smooth_spread(const cluster_set *set, const cluster *c, const trend *trends, vec3 *lux);
