/* The beam tracer against brute force, and against itself. */
#include "core/accel/beam.h"
#include "core/io/gltf/gltf.h"
#include "core/lights/light_set.h"
#include "tests/support/model.h"
#include "tests/support/test.h"
#include "tests/support/volumes.h"

typedef struct {
    scene scene;
    beam_scene geometry;
} stage;

static void stage_open(stage *s, model *m)
{
    bytes glb = model_finish(m);
    gltf *doc = NULL;
    error err;
    expect_ok(gltf_parse(&(gltf_source){.file = span_of(&glb)}, &doc, &err), &err);
    expect_ok(gltf_read_scene(doc, &s->scene, &err), &err);
    expect_ok(beam_scene_build(&s->scene, &(pool){.threads = 1}, &s->geometry, &err), &err);
    gltf_free(doc);
    array_free(&glb);
}

static void stage_close(stage *s)
{
    beam_scene_free(&s->geometry);
    scene_free(&s->scene);
}

static isa_path fastest(void)
{
    isa_path isa;
    error err;
    expect_ok(isa_choose(NULL, &isa, &err), &err);
    return isa;
}

/* Hands over each lit face of the scene's first light. */
typedef void visitor(void *context, const stage *s, const lit_set *lit, const lit_face *f);

static void trace_light(const stage *s, isa_path isa, visitor *visit, void *context)
{
    start_beams beams = {0};
    tracer *t = tracer_create(isa);
    light_source light = light_source_from(s->scene.lights.items, (light_sizes){0});
    expect(t && light_start_beams(&light, &s->geometry.top.bounds, &beams), "out of memory");
    for (size_t i = 0; i < beams.count; i++) {
        const lit_set *lit = tracer_trace(t, &s->geometry, &beams.items[i]);
        expect(lit, "out of memory");
        for (size_t f = 0; f < lit->faces.count; f++) visit(context, s, lit, &lit->faces.items[f]);
    }
    array_free(&beams);
    tracer_free(t);
}

/* Against brute force ---------------------------------------------------------------------------------- */

#define MAX_TRIANGLES 1024
#define MAX_INSTANCES 8

typedef struct {
    size_t first[MAX_INSTANCES], count; /* triangles are numbered instance after instance */
    world_triangle triangles[MAX_TRIANGLES];
    double lit_share[MAX_TRIANGLES];
} ledger;

static void list_triangles(const scene *s, ledger *l)
{
    for (size_t i = 0; i < s->instances.count; i++) {
        const scene_instance *placed = &s->instances.items[i];
        const scene_mesh *mesh = &s->meshes.items[placed->mesh];
        expect(i < MAX_INSTANCES && l->count + mesh->triangle_count <= MAX_TRIANGLES,
               "the soup is too large");
        l->first[i] = l->count;
        for (uint32_t t = 0; t < mesh->triangle_count; t++, l->count++)
            for (int k = 0; k < 3; k++)
                l->triangles[l->count].corner[placed->mirrored ? 2 - k : k] =
                    affine_point(&placed->world, widen(mesh->positions[mesh->triangles[t].vertex[k]]));
    }
}

static void add_shares(void *context, const stage *s, const lit_set *lit, const lit_face *f)
{
    ledger *l = context;
    const scene_mesh *mesh = &s->scene.meshes.items[s->scene.instances.items[f->instance].mesh];
    const face_set *set = &beam_mesh_of(&s->geometry, f->instance)->faces;
    const face *whole = &set->faces.items[f->face];
    face_basis basis = face_basis_of(set, whole);
    for (uint32_t i = 0; i < whole->triangle_count; i++) {
        uint32_t t = set->triangles.items[whole->first_triangle + i];
        polygon triangle = {.count = 3}, part;
        dvec2 centroid;
        for (int k = 0; k < 3; k++)
            triangle.corner[k] =
                face_coordinates(&basis, widen(mesh->positions[mesh->triangles[t].vertex[k]]));
        for (uint32_t p = 0; p < f->polygon_count; p++) {
            polygon_list_get(&lit->polygons, f->first_polygon + p, &part);
            polygon_clip_to_triangle(&part, triangle.corner);
            l->lit_share[l->first[f->instance] + t] +=
                polygon_area(&part, &centroid) / polygon_area(&triangle, &centroid);
        }
    }
}

/* Returns how many triangles are partly in shadow. */
static int compare_with_volumes(model *m, int round)
{
    stage s;
    stage_open(&s, m);
    ledger *l = allocate(ledger, 1);
    expect(l, "out of memory");
    list_triangles(&s.scene, l);
    trace_light(&s, fastest(), add_shares, l);

    const scene_light *light = &s.scene.lights.items[0];
    int partly_lit = 0;
    for (size_t t = 0; t < l->count; t++) {
        const dvec3 *c = l->triangles[t].corner;
        dvec3 normal = area_normal(c[0], c[1], c[2]);
        double area = length(normal) / 2, wanted = volumes_lit_area(l->triangles, l->count, t, light);
        /* A shadow's edge may be off by a few millionths of a radian, which grazing light stretches. */
        dvec3 way = light->kind == LIGHT_SUN ? light->direction : scale(sub(c[0], light->position), 0.25);
        double steepness = fabs(dot(unit(normal), way));
        double slack =
            steepness > SCENE_CONTACT / 4 ? 1e-4 / steepness : 1e-9; /* or it is edge on, and dark */
        expect(fabs(l->lit_share[t] * area - wanted) <= slack,
               "round %d, triangle %zu: %.7f m2 lit, not %.7f of %.7f", round, t, l->lit_share[t] * area,
               wanted, area);
        partly_lit += wanted > 0.01 * area && wanted < 0.99 * area;
    }
    free(l);
    stage_close(&s);
    return partly_lit;
}

/* With a `step`, on a grid: then planes, edges and lights coincide all the time. */
static dvec3 random_point(uint64_t *seed, double reach, double step)
{
    double v[3];
    for (int k = 0; k < 3; k++) {
        v[k] = random_between(seed, -reach, reach);
        if (step > 0) v[k] = step * floor(v[k] / step + 0.5);
    }
    return XYZ(v[0], v[1], v[2]);
}

static void add_soup(model *m, uint64_t *seed, int shapes, double step)
{
    for (int i = 0; i < shapes; i++) {
        dvec3 a = random_point(seed, 3, step), u = random_point(seed, 2, step),
              v = random_point(seed, 2, step);
        double kind = step > 0 ? random_between(seed, 0, 1) : 0;
        if (kind < 0.4)
            model_triangle(m, a, add(a, u), add(a, v));
        else if (kind < 0.6)
            model_quad(m, a, add(a, u), add(a, add(u, v)), add(a, v));
        else if (kind < 0.8)
            model_floor(m, a, 2 * fabs(u.x), 2 * fabs(u.z));
        else
            model_box(m, a, add(a, XYZ(fabs(u.x), fabs(u.y), fabs(u.z))));
    }
}

static void add_light(model *m, uint64_t *seed, light_kind kind, double step)
{
    dvec3 at = random_point(seed, 2, step);
    model_light(m, (lamp){kind, .intensity = 1, .at = at, .direction = unit(at)});
}

static void compare_soups(light_kind kind, double step)
{
    int partly_lit = 0;
    for (int round = 0; round < 60; round++) {
        uint64_t seed = 1000 * (uint64_t)round + kind;
        model *m = model_new();
        int mesh = model_mesh(m);
        add_soup(m, &seed, 40, step);
        model_place(m, mesh, (pose){0});
        add_light(m, &seed, kind, step);
        partly_lit += compare_with_volumes(m, round);
    }
    expect(partly_lit > 100, "only %d triangles had a shadow's edge on them", partly_lit);
}

static void lamps_agree_on_arbitrary_soups(void **state) { (void)state, compare_soups(LIGHT_POINT, 0); }
static void lamps_agree_on_grid_soups(void **state) { (void)state, compare_soups(LIGHT_POINT, 1); }
static void suns_agree_on_arbitrary_soups(void **state) { (void)state, compare_soups(LIGHT_SUN, 0); }
static void suns_agree_on_grid_soups(void **state) { (void)state, compare_soups(LIGHT_SUN, 1); }

static void shared_meshes_agree_however_they_are_placed(void **state)
{
    (void)state;
    for (int round = 0; round < 40; round++) {
        uint64_t seed = 77 + (uint64_t)round;
        model *m = model_new();
        int mesh = model_mesh(m);
        add_soup(m, &seed, 10, 0.5);
        model_sphere(m, XYZ(0, 0, 0), 0.7, 6);
        for (int i = 0; i < 4; i++) {
            dvec3 at = random_point(&seed, 2, 0), turn = random_point(&seed, 2, 0);
            model_place(m, mesh, (pose){at, turn, XYZ(i % 2 ? -1 : 1, 0.5 + 0.25 * i, 1)});
        }
        add_light(m, &seed, round % 2 ? LIGHT_SUN : LIGHT_POINT, 0);
        assert_true(compare_with_volumes(m, round) > 0);
    }
}

/* Adds a lit face's area to its instance's. */
static void add_areas(void *context, const stage *s, const lit_set *lit, const lit_face *f)
{
    const face_set *set = &beam_mesh_of(&s->geometry, f->instance)->faces;
    face_basis basis = face_basis_of(set, &set->faces.items[f->face]);
    for (uint32_t p = 0; p < f->polygon_count; p++) {
        polygon part;
        dvec2 centroid;
        polygon_list_get(&lit->polygons, f->first_polygon + p, &part);
        ((double *)context)[f->instance] +=
            polygon_area(&part, &centroid) * length(cross(basis.to_x, basis.to_y));
    }
}

static void what_casts_no_shadow_still_receives_one(void **state)
{
    (void)state;
    model *m = model_new();
    for (int level = 0; level < 3; level++) {
        int mesh = model_mesh(m);
        model_floor(m, XYZ(0, level, 0), 3 - level, 3 - level);
        model_place(m, mesh, (pose){0});
    }
    model_light(m, (lamp){LIGHT_SUN, .intensity = 1});
    stage s;
    stage_open(&s, m);
    s.scene.instances.items[1].casts_no_shadow = true;
    double areas[3] = {0};
    trace_light(&s, fastest(), add_areas, areas);
    expect_near(areas[0], 9 - 1, 1e-4);
    expect_near(areas[1], 4 - 1, 1e-4);
    expect_near(areas[2], 1, 1e-4);
    stage_close(&s);
}

/* Against itself --------------------------------------------------------------------------------------- */

static void record(void *context, const stage *s, const lit_set *lit, const lit_face *f)
{
    (void)s;
    uint32_t from = polygon_list_start(&lit->polygons, f->first_polygon);
    uint32_t to = polygon_list_start(&lit->polygons, f->first_polygon + f->polygon_count);
    expect(bytes_append(context, f, sizeof *f) &&
               bytes_append(context, lit->polygons.corners.items + from, (to - from) * sizeof(vec2)),
           "out of memory");
}

/* A lit room, and outside it two objects that `elsewhere` places: one with a mesh of its own, and one
 * that shares its mesh with objects in the room. */
static digest polygons_in_room(uint64_t seed, uint64_t elsewhere, isa_path isa)
{
    double step = seed % 2 ? 0.5 : 0;
    model *m = model_new();
    int room = model_mesh(m);
    model_room(m, XYZ(-6, -6, -6), XYZ(6, 6, 6));
    add_soup(m, &seed, 60, step);
    int prop = model_mesh(m);
    model_sphere(m, XYZ(0, 0, 0), 0.5, 8);
    int stranger = model_mesh(m);
    add_soup(m, &seed, 100, step);

    dvec3 away = add(XYZ(40, 0, 0), random_point(&elsewhere, 22, 0));
    model_place(m, stranger, (pose){.at = away, .turn = random_point(&elsewhere, 2, 0)});
    model_place(m, prop, (pose){.at = scale(away, -0.5)});
    model_place(m, room, (pose){0});
    for (int i = 0; i < 4; i++) model_place(m, prop, (pose){.at = random_point(&seed, 4, step)});
    model_light(m,
                (lamp){LIGHT_POINT, .intensity = 1, .at = add(XYZ(0, 5, 0), random_point(&seed, 0.5, step))});

    stage s;
    bytes polygons = {0};
    stage_open(&s, m);
    trace_light(&s, isa, record, &polygons);
    assert_true(polygons.count > 5000);
    digest hash = digest_of(span_of(&polygons));
    array_free(&polygons);
    stage_close(&s);
    return hash;
}

static void moving_what_is_out_of_sight_changes_no_bit(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 30; seed++) {
        digest before = polygons_in_room(seed, 1, fastest()),
               after = polygons_in_room(seed, 2 + seed, fastest());
        assert_string_equal(before.hex, after.hex);
    }
}

static void the_portable_path_gives_the_same_bits(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 6; seed++) {
        digest tuned = polygons_in_room(seed, 1, fastest()),
               portable = polygons_in_room(seed, 1, ISA_PORTABLE);
        assert_string_equal(tuned.hex, portable.hex);
    }
}

/* Faces ------------------------------------------------------------------------------------------------ */

static void flat_neighbours_merge_and_others_do_not(void **state)
{
    (void)state;
    model *m = model_new();
    int mesh = model_mesh(m);
    for (int i = 0; i < 16; i++) model_floor(m, XYZ(i % 4, 0, i >> 2), 1, 1);
    model_box(m, XYZ(10, 0, 0), XYZ(11, 1, 1));
    model_quad(m, XYZ(20, 0, 0), XYZ(20, 0, 1), XYZ(21, 0.001, 1), XYZ(21, 0, 0)); /* creased */
    model_quad(m, XYZ(30, 0, 0), XYZ(30, 0, 3), XYZ(31, 0, 1), XYZ(33, 0, 0));     /* concave */
    model_triangle(m, XYZ(40, 0, 0), XYZ(41, 0, 0), XYZ(42, 0, 0));                /* no area */
    model_place(m, mesh, (pose){0});
    stage s;
    stage_open(&s, m);
    assert_int_equal(s.geometry.meshes[0].faces.faces.count, 1 + 6 + 2 + 2);
    stage_close(&s);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lamps_agree_on_arbitrary_soups),
        cmocka_unit_test(lamps_agree_on_grid_soups),
        cmocka_unit_test(suns_agree_on_arbitrary_soups),
        cmocka_unit_test(suns_agree_on_grid_soups),
        cmocka_unit_test(shared_meshes_agree_however_they_are_placed),
        cmocka_unit_test(what_casts_no_shadow_still_receives_one),
        cmocka_unit_test(moving_what_is_out_of_sight_changes_no_bit),
        cmocka_unit_test(the_portable_path_gives_the_same_bits),
        cmocka_unit_test(flat_neighbours_merge_and_others_do_not),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
