/* What shadow maps, simplified casters and convex outlines each save, beside the two brute-force methods that
 * Bikker's article starts from. A room holds eight lamps and sixteen props, balls or vases. Each method is
 * timed on one thread, from its own preparation to the bins that shading takes. */
#include "core/io/gltf/gltf.h"
#include "core/visibility/bins.h"
#include "core/visibility/maps/find_detail.h"
#include "tests/support/model.h"
#include "tests/support/volumes.h"

#include <stdio.h>
#include <time.h>

#define TEXEL 0.025
#define SIDES 96
#define VOLUME_RECEIVERS 8 /* of the props' triangles: shadow volumes are timed on these, and scaled up */

static error err;

static void must(bool ok)
{
    if (ok) return;
    fprintf(stderr, "savings: %s\n", err.message[0] ? err.message : "out of memory");
    exit(1);
}

static double cpu_seconds(void) { return (double)clock() / CLOCKS_PER_SEC; }

static bytes furnished_room(bool convex)
{
    model *m = model_new();
    int room = model_mesh(m);
    model_room(m, XYZ(-3, 0, -3), XYZ(3, 3, 3));
    model_place(m, room, (pose){0});
    int prop = model_mesh(m);
    dvec2 profile[SIDES / 2];
    for (size_t i = 0; i < COUNT_OF(profile); i++) {
        double up = (double)i / (SIDES / 2.0);
        profile[i] = (dvec2){0.12 + 0.05 * sin(9 * up), 0.5 * up};
    }
    if (convex)
        model_sphere(m, XYZ(0, 0.2, 0), 0.2, SIDES);
    else
        model_lathe(m, XYZ(0, 0, 0), COUNT_OF(profile), profile, SIDES);
    for (int x = 0; x < 4; x++)
        for (int z = 0; z < 4; z++) model_place(m, prop, (pose){.at = {1.2 * x - 1.8, 0, 1.2 * z - 1.8}});
    for (int i = 0; i < 8; i++)
        model_light(m, (lamp){LIGHT_POINT, .intensity = 50,
                              .at = {2.5 * cos(i * PI / 4), 2.2, 2.5 * sin(i * PI / 4)}});
    return model_finish(m);
}

typedef struct {
    const char *name;
    shadow_quality quality;
    detail_options options;
} method;

static double time_method(const method *how, const scene *s, const atlas *a)
{
    double start = cpu_seconds();
    pool one = {.threads = 1};
    isa_path isa;
    beam_scene w;
    scene_patches r;
    detail_set d;
    film_tiles c;
    must(!isa_choose(NULL, &isa, &err));
    must(!(how->quality == QUALITY_EXACT ? beam_scene_build(s, &one, &w, &err)
                                         : beam_scene_build_with_detail(s, TEXEL, &one, &w, &err)));
    must(!scene_patches_build(&w, a, NULL, &one, &r, &err) &&
         !detail_set_build(&r, how->options, &one, &d, &err));
    trace_scratch *t = trace_scratch_create(isa);
    light_set lights;
    must(t && film_tiles_create(a, false, &c) && light_set_build(s, &(sky){0}, (light_sizes){0}, &lights));
    lighting l = {&lights, .quality = how->quality, .isa = isa, .patches = &r, .detail = &d};

    start_beams beams = {0};
    for (uint32_t i = 0; i < lights.count; i++)
        must(light_start_beams(&lights.items[i], &w.top.bounds, &beams));
    for (size_t i = 0; i < beams.count; i++) {
        binned_beam set = {.beam = &beams.items[i]};
        beam_trace trace;
        must(trace_beam(t, &l, set.beam, NULL, &trace) && bins_from_trace(&l, &c, &trace, NULL, &set));
        binned_beam_free(&set);
    }
    array_free(&beams);
    array_free(&lights);
    trace_scratch_free(t);
    film_tiles_free(&c);
    detail_set_free(&d);
    scene_patches_free(&r);
    beam_scene_free(&w);
    return cpu_seconds() - start;
}

/* The walls, which every prop's volumes cut up, are left out: this is less than the whole cost. */
static double time_volumes(const scene *s)
{
    ARRAY(world_triangle) all = {0};
    for (const scene_instance *i = s->instances.items; i < s->instances.items + s->instances.count; i++) {
        const scene_mesh *mesh = &s->meshes.items[i->mesh];
        must(array_reserve(&all, mesh->triangle_count));
        for (uint32_t t = 0; t < mesh->triangle_count; t++, all.count++)
            for (int k = 0; k < 3; k++)
                all.items[all.count].corner[k] =
                    affine_point(&i->world, widen(mesh->positions[mesh->triangles[t].vertex[k]]));
    }
    double start = cpu_seconds();
    for (size_t i = 1; i <= VOLUME_RECEIVERS; i++)
        for (size_t light = 0; light < s->lights.count; light++)
            volumes_lit_area(all.items, all.count, i * all.count / (VOLUME_RECEIVERS + 1),
                             &s->lights.items[light]);
    double seconds = (cpu_seconds() - start) * (double)all.count / VOLUME_RECEIVERS;
    array_free(&all);
    return seconds;
}

int main(void)
{
    static const method methods[] = {
        {"a depth map per light", QUALITY_PREVIEW, {true, true}},
        {"beams alone", QUALITY_EXACT, {true, true}},
        {"shadow maps", QUALITY_STANDARD, {true, true}},
        {"shadow maps, simplified casters", QUALITY_STANDARD, {.no_outlines = true}},
        {"shadow maps, outlines", QUALITY_STANDARD, {.no_levels = true}},
        {"shadow maps, both", QUALITY_STANDARD, {false, false}},
    };
    for (int convex = 0; convex < 2; convex++) {
        bytes glb = furnished_room(convex);
        gltf *doc;
        scene s;
        atlas a;
        atlas_options options = {
            .texel_size = TEXEL, .page_size = 2048, .padding = 2, .max_texels = INFINITY};
        must(!gltf_parse(&(gltf_source){.file = span_of(&glb)}, &doc, &err) &&
             !gltf_read_scene(doc, &s, &err));
        must(!atlas_build(&s, &options, &(pool){.threads = 1}, &a, &err));

        printf("%s of %u triangles, CPU seconds\n", convex ? "Balls" : "Vases",
               s.meshes.items[1].triangle_count);
        printf("  %-28s %9.0f, estimated\n", "shadow volumes", time_volumes(&s));
        for (const method *how = methods; how < methods + COUNT_OF(methods); how++)
            printf("  %-28s %9.3f\n", how->name, time_method(how, &s, &a));
        atlas_free(&a);
        scene_free(&s);
        gltf_free(doc);
        array_free(&glb);
    }
    return 0;
}
