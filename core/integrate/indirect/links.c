/* What may share light with what. Everything that is smoothed is smoothed along these links, so a wall or a
 * crease that stops them stops the filter. */
#include "core/integrate/indirect/clusters.h"

#define FLAT_COSINE 0.996  /* 5 degrees: more between flat faces is a crease */
#define CURVED_COSINE 0.92 /* 23 degrees: over this, light is still about linear in the normal */
#define LINKED_COSINE 0.69 /* twice that: between the leaders of two curved clusters that touch */

/* Either way. Light that was gathered much more coarsely would blur a cluster's own. */
#define LINKED_OCTAVES 1

/* From one grid cell. Only foliage has more, and it must not cost their square. */
#define MOST_CANDIDATES 512

static bool alike_within(const surfel_set *set, const surfel *a, const surfel *b, double curved_cosine)
{
    if (a->sheltered != b->sheltered) return false;
    dvec3 m = unpack_normal(a->normal), n = unpack_normal(b->normal);
    const double least[] = {curved_cosine, CURVED_COSINE, FLAT_COSINE};
    if (dot(m, n) < least[surfel_is_flat(a) + surfel_is_flat(b)]) return false;
    /* A chord of an even curve is at right angles to the mean of its ends' normals. Allow for a slope of a
     * tenth, and for a decal a tenth of a texel proud. */
    dvec3 chord = sub(widen(b->position), widen(a->position));
    double rise = dot(chord, add(unpack_normal(a->face), unpack_normal(b->face))) / 2;
    return fabs(rise) < 0.1 * (length(chord) + mind(surfel_texel_size(set, a), surfel_texel_size(set, b)));
}

bool surfels_are_alike(const surfel_set *set, const surfel *a, const surfel *b)
{
    return alike_within(set, a, b, CURVED_COSINE);
}

/* The way is raised over a bulge between the two, and must then be clear on its way up and down as well. */
bool surfels_see_each_other(const surfel_set *set, const surfel *a, const surfel *b)
{
    dvec3 from = surfel_place(set, a), to = surfel_place(set, b), chord = sub(to, from);
    dvec3 m = unpack_normal(a->face), n = unpack_normal(b->face);
    double bulge = maxd(-dot(chord, m), dot(chord, n));
    if (bulge < ray_clearance(set->rays) / 2) return surfels_way_is_clear(set, from, to);
    dvec3 over_from = add(from, scale(m, bulge)), over_to = add(to, scale(n, bulge));
    return surfels_way_is_clear(set, over_from, over_to) && surfels_way_is_clear(set, from, over_from) &&
           surfels_way_is_clear(set, to, over_to);
}

typedef struct {
    cluster *cluster;
    double distance[CLUSTER_LINKS]; /* squared, of each link */
} link_list;

/* The margin keeps rounding from choosing among the equal distances of a regular grid. */
static bool is_nearer(double distance, double other) { return distance < 0.999 * other; }

static void consider(const cluster_set *set, link_list *list, uint32_t number)
{
    cluster *c = list->cluster;
    const cluster *other = &set->clusters.items[number];
    dvec3 offset = sub(widen(other->centroid), widen(c->centroid));
    double distance = dot(offset, offset), reach = LINK_REACH * ((double)c->size + other->size);
    bool full = c->link_count == CLUSTER_LINKS;
    if (other == c || distance > reach * reach ||
        (full && !is_nearer(distance, list->distance[CLUSTER_LINKS - 1])))
        return;
    if (!alike_within(set->surfels, cluster_surfel(set, c, 0), cluster_surfel(set, other, 0), LINKED_COSINE))
        return;

    uint32_t at = full ? CLUSTER_LINKS - 1 : c->link_count++;
    for (; at > 0 && is_nearer(distance, list->distance[at - 1]); at--)
        c->links[at] = c->links[at - 1], list->distance[at] = list->distance[at - 1];
    c->links[at] = number, list->distance[at] = distance;
}

/* Of a crowded grid cell, only the clusters that are nearest in number. They are numbered cube by cube, so in
 * the cluster's own grid cell those are its neighbours. */
static void consider_grid_cell(const cluster_set *set, link_list *list, const grid_cell *d)
{
    double own = (double)(list->cluster - set->clusters.items);
    uint32_t count = d->cluster_count < MOST_CANDIDATES ? d->cluster_count : MOST_CANDIDATES;
    uint32_t first = (uint32_t)clampd(own - MOST_CANDIDATES / 2.0, d->first_cluster,
                                      d->first_cluster + d->cluster_count - count);
    for (uint32_t i = first; i < first + count; i++) consider(set, list, i);
}

static void consider_octave(const cluster_set *set, link_list *list, int octave)
{
    dvec3 p = grid_cell_coordinates(set, octave, widen(list->cluster->centroid));
    double side = grid_cell_side(set, octave), reach = LINK_REACH * (list->cluster->size / side + 0.5);
    grid_address at = {.octave = octave};
    for (at.x = (int64_t)floor(p.x - reach); at.x <= (int64_t)floor(p.x + reach); at.x++)
        for (at.y = (int64_t)floor(p.y - reach); at.y <= (int64_t)floor(p.y + reach); at.y++)
            for (at.z = (int64_t)floor(p.z - reach); at.z <= (int64_t)floor(p.z + reach); at.z++) {
                const grid_cell *d = grid_cell_at(set, &at);
                if (d) consider_grid_cell(set, list, d);
            }
}

static void link_cluster(const cluster_set *set, cluster *c)
{
    link_list list = {.cluster = c};
    int own = cluster_surfel(set, c, 0)->octave;
    for (int octave = maxi(own - LINKED_OCTAVES, 0); octave <= own + LINKED_OCTAVES; octave++)
        if (set->octaves >> octave & 1) consider_octave(set, &list, octave);

    uint32_t kept = 0;
    for (uint32_t i = 0; i < c->link_count; i++)
        if (surfels_see_each_other(set->surfels, cluster_surfel(set, c, 0),
                                   cluster_surfel(set, &set->clusters.items[c->links[i]], 0)))
            c->links[kept++] = c->links[i];
    c->link_count = kept;
}

void clusters_link(cluster_set *set, size_t cell)
{
    const grid_cell *d = &set->grid_cells.items[cell];
    for (uint32_t i = 0; i < d->cluster_count; i++)
        link_cluster(set, &set->clusters.items[d->first_cluster + i]);
}

void clusters_record_links(cluster_set *set, size_t cell, record *r)
{
    const grid_cell *d = &set->grid_cells.items[cell];
    for (uint32_t i = 0; i < d->cluster_count; i++) {
        cluster *c = &set->clusters.items[d->first_cluster + i];
        record_value(r, c->link_count);
        r->failed |= c->link_count > CLUSTER_LINKS;
        record_bytes(r, c->links, c->link_count * sizeof *c->links);
    }
}
