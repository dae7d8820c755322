/* A baker and a bake under way, as the stages share them. Private to them and to baker.c. */
#pragma once
#include "core/baker.h"
#include "core/base/warnings.h"
#include "core/integrate/direct.h"
#include "core/integrate/indirect/coarse_atlas.h"
#include "core/integrate/indirect/indirect.h"
#include "core/integrate/sides/sides.h"
#include "core/integrate/vertices.h"
#include "core/io/manifest.h"
#include "core/post/polish.h"
#include "core/probes/seeds.h"
#include "core/roles/backs.h"
#include "core/roles/overhangs.h"
#include "core/roles/variants.h"
#include "core/stages/layers.h"
#include "core/stages/report.h"
#include "core/stages/stream.h"

typedef struct {
    json_t *rules; /* the `objects` setting, or NULL */
    gltf *doc;
    scene scene;
    cache_key objects; /* of all in the scene but its lights; unset if the baker keeps nothing */
    gltf_faults unread_images, unread_cookies;
} loaded_scene;

void loaded_scene_free(loaded_scene *l);

/* What direct light needs of one atlas. Zeroed, nothing is built. */
typedef struct {
    scene_patches patches;
    detail_set detail;
    adjacency adjacency; /* not until something needs it */
} lit_atlas;

/* One of roles/variants.h, with all that is built for it. Each part is built when a stage first needs it,
 * and is zeroed until then. */
typedef struct {
    /* These follow from the objects. */
    scene scene; /* what is lit at its vertices receives no light here */
    ray_tree *rays;
    overhang_table overhangs;
    back_set backs;
    bool *is_vertex_lit; /* one for each instance */
    bool heeds_lamps;    /* it has bulbs, or may have backs */
    atlas atlas;

    /* So do the surfaces, unless the brighter sides are chosen or a camera culls them. */
    turned_scene turned;
    beam_scene geometry;
    bool *is_culled; /* one for each instance, or NULL */
    lit_atlas lit;
    polisher polisher;
    coarse_atlas coarse;
    indirect_basis basis;
} variant;

struct baker {
    bake_request request;
    report report;
    loaded_scene loaded;
    sky stated_sky;

    /* These follow from the objects, and from the bulbs and backs that the lamps give them. */
    scene cast;      /* the loaded scene with its backdrops known */
    sky painted_sky; /* the stated one with their light; it has no map if they give none */
    variant_plan plan;
    variant variants[MAX_VARIANTS]; /* as many as the plan uses */
    /* All that the result has: the first variant's instances and pages, then the others', and then the
     * objects that the first lacks. It borrows their meshes and layouts. */
    scene whole;
    atlas whole_atlas;
    stream_base base;
    bool has_baked; /* since those were last dropped, so that no part of them is half built */
};

static inline const sky *baker_sky(const baker *b)
{
    return b->painted_sky.map.texels ? &b->painted_sky : &b->stated_sky;
}

/* Fills in a variant up to its atlas. The first also makes the cast, the sky and the plan. */
status baker_cast_variant(baker *b, int number, error *err);

/* Whether other lamps leave the variants as they are. */
status baker_suits_lamps(const baker *b, const scene *with_lamps, bool *suits, error *err);

status baker_load_sky(baker *b, error *err);

void variant_drop_surfaces(variant *v);
void variant_drop_rays(variant *v); /* and the surfaces */
void variant_free(variant *v);
void baker_drop_objects(baker *b); /* All that follows from them, the surfaces too. */

/* Of one page of the atlas. Those that a bake does not make are empty. */
typedef struct {
    page groups[MAX_LIGHT_GROUPS], group_directions[MAX_LIGHT_GROUPS];
    page direction, ao;
    page shadowmask[2]; /* three channels, and then the fourth */
} layer_pages;

void layer_pages_free(layer_pages *p);

typedef struct {
    baker *baker;
    variant *variant;  /* the one in hand */
    size_t first_page; /* of its pages among all */
    const bake_request *request;
    const bake_sink *sink;
    progress progress;
    warnings warnings;

    light_set lights, shining; /* all, and those that matter */
    layer_plan layers;
    light_passes passes; /* of those that matter */
    lighting lighting;
    film films[MAX_FILMS]; /* as in layers.h */
    vertex_receivers vertices;
    vec3 *vertex_direct, *vertex_indirect; /* for each of those, film after film */

    probe_set probes; /* of the first variant */
    vertex_light vertex_light;
    page *pages; /* of irradiance: one for each of the whole atlas's, as are the next two */
    layer_pages *layer_pages;
    manifest_page *page_files;
    page *direct_pages; /* for the stream, made in the draft; or NULL */
    film draft;
    gltf_surfaces surfaces;
} bake;

/* The stages, in the order that they run. One that the settings do not ask for does nothing. */
status bake_examine_scene(bake *k, error *err); /* the lights, the ray tree, and the early warnings */
status bake_unwrap(bake *k, error *err);
status bake_unwrap_others(bake *k, error *err); /* the other variants */
status bake_choose_sides(bake *k, error *err);
status bake_prepare_lighting(bake *k, error *err);
status bake_draw_direct(bake *k, error *err);
status bake_polish_direct(bake *k, error *err); /* what must come before any light bounces */
status bake_light_vertices(bake *k, error *err);
status bake_place_probes(bake *k, error *err);
status bake_gather(bake *k, error *err);
status bake_polish_all(bake *k, error *err);
status bake_take_pages(bake *k, error *err);
status bake_examine_pages(bake *k, error *err);
status bake_stream_all(bake *k, error *err);
status bake_enlarge_pages(bake *k, error *err); /* to the whole atlas's sizes */
status bake_write_result(bake *k, error *err);  /* every file but the report */
status bake_write_report(bake *k, error *err);  /* which says what the others cost */
status bake_keep_base(bake *k, error *err);     /* for the next bake's stream, now that the result is whole */

/* Once there is an atlas: what baker_inspect gives, and the settings as the manifest states them. */
status bake_describe(bake *k, json_t **out, error *err);
status bake_resolve_settings(const bake *k, settings *out, error *err);

indirect_job bake_indirect_job(bake *k);     /* once the lighting is prepared */
probe_scene bake_probe_scene(const bake *k); /* likewise */

status bake_draft_pass(bake *k, const light_pass *pass, direct_pass *d, error *err); /* once it is drawn */
status bake_stream_direct(bake *k, error *err); /* once all are, even if there are none */

static inline bool bake_streams(const bake *k) { return k->sink->tiles && !k->request->keeps_nothing; }

static inline bool bake_gathers(const bake *k)
{
    return k->layers.has_ao || indirect_is_needed(&k->variant->scene, &k->lights, baker_sky(k->baker),
                                                  k->request->settings.bounces);
}

/* Builds what it lacks of an atlas of the baker's geometry, and gives the lighting for that. */
status bake_light_atlas(bake *k, const atlas *a, lit_atlas *lit, lighting *out, error *err);
void lit_atlas_free(lit_atlas *lit);

lighting lighting_of_pass(lighting all, const light_pass *pass);
