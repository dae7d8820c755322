/* Local linear regression. Unlike a mean it keeps a gradient right up to a wall, where all the neighbours are
 * on one side. The fits are then blended with weights that fall to nothing, so no cluster's outline shows.
 * Both steps flatten peaks, so what they miss is fitted in turn and added: Tukey's twicing. */
#include "core/integrate/indirect/smooth.h"

#include "core/base/sampling.h"

/* In standard errors. An estimate further than this from the fit is detail, not noise. */
#define SIGNIFICANT 2.5

#define BLEND_REACH 1.3 /* sizes: beyond any surfel of a cluster, and with that still within LINK_REACH */

#define HIDDEN_RELATIVE_ERROR 0.06 /* by one fit. Each further one reaches as many estimates again. */
#define CLAMP 1.2                  /* standard errors */

/* Added to the neighbours' spread, in sizes squared, so that those in a row give no slope across it. */
#define RIDGE 0.03

static double bell(double distance_squared, double reach)
{
    double fall = maxd(1 - distance_squared / (reach * reach), 0);
    return fall * fall;
}

typedef struct {
    double weight, xx, xy, yy, relative_error_squared;
    dvec2 at;
    dvec3 lux, lux_x, lux_y;
} trend_sums;

static void moments_add(trend_sums *m, double weight, dvec2 at, estimate r)
{
    dvec3 lux = widen(r.lux);
    m->relative_error_squared += weight * r.relative_error * r.relative_error;
    m->weight += weight;
    m->at = add2(m->at, scale2(at, weight));
    m->xx += weight * at.x * at.x, m->xy += weight * at.x * at.y, m->yy += weight * at.y * at.y;
    m->lux = add(m->lux, scale(lux, weight));
    m->lux_x = add(m->lux_x, scale(lux, weight * at.x));
    m->lux_y = add(m->lux_y, scale(lux, weight * at.y));
}

trend smooth_fit(const cluster_set *set, const cluster *c, const estimate *estimates)
{
    affine frame = frame_about(unpack_normal(cluster_surfel(set, c, 0)->normal));
    dvec3 x = scale(frame.x, 1 / c->size), y = scale(frame.y, 1 / c->size);
    trend_sums m = {0};
    moments_add(&m, sqrt((double)c->fullness), (dvec2){0, 0}, estimates[c - set->clusters.items]);
    for (uint32_t i = 0; i < c->link_count; i++) {
        const cluster *other = &set->clusters.items[c->links[i]];
        dvec3 offset = sub(widen(other->centroid), widen(c->centroid));
        double weight = sqrt((double)other->fullness) *
                        bell(dot(offset, offset), LINK_REACH * ((double)c->size + other->size));
        moments_add(&m, weight, (dvec2){dot(offset, x), dot(offset, y)}, estimates[c->links[i]]);
    }

    double per_weight = 1 / m.weight;
    dvec2 middle = scale2(m.at, per_weight);
    dvec3 mean = scale(m.lux, per_weight);
    double xx = m.xx * per_weight - middle.x * middle.x + RIDGE,
           yy = m.yy * per_weight - middle.y * middle.y + RIDGE, xy = m.xy * per_weight - middle.x * middle.y,
           per_determinant = 1 / (xx * yy - xy * xy);
    dvec3 with_x = sub(scale(m.lux_x, per_weight), scale(mean, middle.x)),
          with_y = sub(scale(m.lux_y, per_weight), scale(mean, middle.y));
    dvec3 along_x = scale(sub(scale(with_x, yy), scale(with_y, xy)), per_determinant),
          along_y = scale(sub(scale(with_y, xx), scale(with_x, xy)), per_determinant);
    dvec3 lux = sub(mean, add(scale(along_x, middle.x), scale(along_y, middle.y)));
    return (trend){narrow(lux),
                   {narrow(add(scale(x, along_x.x), scale(y, along_y.x))),
                    narrow(add(scale(x, along_x.y), scale(y, along_y.y))),
                    narrow(add(scale(x, along_x.z), scale(y, along_y.z)))},
                   (float)sqrt(m.relative_error_squared * per_weight)};
}

bool smooth_is_noisy(const trend *fit, uint32_t round)
{
    return fit->relative_error > HIDDEN_RELATIVE_ERROR * sqrt(round);
}

estimate smooth_denoise(const trend *fit, estimate gathered, double direct)
{
    dvec3 own = widen(gathered.lux), move = sub(widen(fit->lux), own);
    /* An estimate whose rays all missed a bright patch understates the light, and so its own noise. */
    double light = direct + brightness(own) + maxd(brightness(move), 0) / 2;
    double size = fabs(brightness(move)),
           clamp = CLAMP * maxd(fit->relative_error, gathered.relative_error) * light;
    return (estimate){narrow(add(own, scale(move, size > clamp ? clamp / size : 1))), gathered.noise,
                      fit->relative_error};
}

/* The trends that reach into a cluster, its own first. */
typedef struct {
    int count;
    struct share {
        vec3 centroid;
        float weight, per_reach; /* one over the reach squared */
        trend trend;
    } of[CLUSTER_LINKS + 1];
} weighted_light;

/* For positions within `radius` of the cluster's centroid. */
static void blend_begin(weighted_light *b, const cluster_set *set, const cluster *c, const trend *trends,
                        double radius)
{
    b->count = 0;
    for (uint32_t i = 0; i <= c->link_count; i++) {
        const cluster *other = i ? &set->clusters.items[c->links[i - 1]] : c;
        vec3 offset = subf(other->centroid, c->centroid);
        double reach = BLEND_REACH * other->size;
        if (dotf(offset, offset) >= (reach + radius) * (reach + radius)) continue;
        b->of[b->count++] = (struct share){other->centroid, other->fullness, (float)(1 / (reach * reach)),
                                           trends[other - set->clusters.items]};
    }
}

static vec3 blend_at(const weighted_light *b, vec3 position)
{
    vec3 sum = {0, 0, 0};
    float total = 0;
    for (const struct share *s = b->of; s < b->of + b->count; s++) {
        vec3 offset = subf(position, s->centroid);
        float fall = maxf(1 - dotf(offset, offset) * s->per_reach, 0);
        float weight = s->weight * fall * fall + (s == b->of ? 1e-9f : 0); /* so that there is always some */
        if (weight == 0) continue;
        sum.x += weight * maxf(s->trend.lux.x + dotf(s->trend.slope[0], offset), 0);
        sum.y += weight * maxf(s->trend.lux.y + dotf(s->trend.slope[1], offset), 0);
        sum.z += weight * maxf(s->trend.lux.z + dotf(s->trend.slope[2], offset), 0);
        total += weight;
    }
    return narrow(scale(widen(sum), 1 / total));
}

estimate smooth_residue(const cluster_set *set, const cluster *c, const trend *trends, estimate own)
{
    weighted_light b;
    blend_begin(&b, set, c, trends, 0);
    return (estimate){subf(own.lux, blend_at(&b, c->centroid)), own.noise, own.relative_error};
}

void smooth_refit(const cluster_set *set, const cluster *c, const estimate *residues, trend *own)
{
    trend more = smooth_fit(set, c, residues);
    const estimate *residue = &residues[c - set->clusters.items];
    dvec3 lux = add(widen(own->lux), widen(more.lux)), left = sub(widen(residue->lux), widen(more.lux));
    double size = fabs(brightness(left)), doubt = SIGNIFICANT * residue->noise;
    own->lux = narrow(size > doubt ? add(lux, scale(left, 1 - doubt * doubt / (size * size))) : lux);
    for (int k = 0; k < 3; k++) own->slope[k] = narrow(add(widen(own->slope[k]), widen(more.slope[k])));
}

void smooth_spread(const cluster_set *set, const cluster *c, const trend *trends, vec3 *lux)
{
    float farthest = 0;
    for (uint32_t k = 0; k < c->count; k++) {
        vec3 offset = subf(cluster_surfel(set, c, k)->position, c->centroid);
        farthest = maxf(farthest, dotf(offset, offset));
    }
    weighted_light b;
    blend_begin(&b, set, c, trends, sqrtf(farthest));
    for (uint32_t k = 0; k < c->count; k++)
        lux[set->members[c->first + k]] = blend_at(&b, cluster_surfel(set, c, k)->position);
}
