/* Rays through the tree, against every triangle tried in turn. */
#include "core/accel/ray_tree.h"
#include "core/atlas/texel.h"
#include "core/io/gltf/gltf.h"
#include "tests/support/model.h"
#include "tests/support/test.h"

static pool one_thread = {.threads = 1};

static scene scene_from(model *m)
{
    bytes glb = model_finish(m);
    gltf *doc;
    scene s = {0};
    error err;
    expect_ok(gltf_parse(&(gltf_source){.file = span_of(&glb)}, &doc, &err), &err);
    expect_ok(gltf_read_scene(doc, &s, &err), &err);
    gltf_free(doc);
    array_free(&glb);
    return s;
}

static ray_tree *tree_within(const scene *s, const char *path, size_t most_copies)
{
    isa_path isa;
    ray_tree *t;
    error err;
    expect_ok(isa_choose(path, &isa, &err), &err);
    expect_ok(ray_tree_build_within(s, most_copies, isa, &one_thread, &t, &err), &err);
    return t;
}

/* Each shared mesh has a level of its own. */
static ray_tree *tree_of(const scene *s, const char *path) { return tree_within(s, path, 0); }

/* A mirrored room of balls that share a mesh: some mirrored, and one squashed flat. */
static scene ball_room(dvec3 at)
{
    model *m = model_new();
    model_place(m, model_mesh(m), (pose){.scale = {-1, 1, 1}});
    model_room(m, XYZ(-4, -4, -4), XYZ(4, 4, 4));
    int ball = model_mesh(m);
    model_sphere(m, XYZ(0.2, 0, 0), 0.7, 8);
    uint64_t seed = 1;
    for (int i = 0; i < 12; i++) {
        pose where = {.at = scale(random_vector(&seed, 1), 2.5),
                      .scale = {i % 2 ? -1 : 1, 1.5, i ? 0.8 : 1e-7}};
        where.turn = random_vector(&seed, 1);
        model_place(m, ball, where);
    }
    model_wrap(m, (pose){.at = at});
    return scene_from(m);
}

static double nearest_of_all(const scene *s, const ray *r)
{
    double nearest = INFINITY;
    for (size_t i = 0; i < s->instances.count; i++) {
        const scene_mesh *mesh = &s->meshes.items[s->instances.items[i].mesh];
        for (uint32_t t = 0; t < mesh->triangle_count; t++) {
            dvec3 c[3];
            for (int k = 0; k < 3; k++) {
                dvec3 corner = widen(mesh->positions[mesh->triangles[t].vertex[k]]);
                c[k] = sub(affine_point(&s->instances.items[i].world, corner), r->origin);
            }
            int sides = 0;
            for (int k = 0; k < 3; k++) sides += dot(cross(c[k], c[(k + 1) % 3]), r->direction) > 0;
            dvec3 normal = area_normal(c[0], c[1], c[2]);
            double distance = dot(normal, c[0]) / dot(normal, r->direction);
            if (sides % 3 == 0 && distance > 0) nearest = mind(nearest, distance);
        }
    }
    return nearest;
}

static void rays_find_the_nearest_triangle_anywhere_on_any_path(void **state)
{
    (void)state;
    for (int far = 0; far < 2; far++) {
        dvec3 centre = {far * 1e5, 0, far * -1e5};
        scene s = ball_room(centre);
        ray_tree *fast = tree_of(&s, NULL), *portable = tree_of(&s, "portable");
        uint64_t seed = 2;
        for (int i = 0; i < 500; i++) {
            ray r = {.origin = add(centre, scale(random_vector(&seed, 1), 3.9)), .far = INFINITY};
            r.direction = i % 10 ? unit(random_vector(&seed, 1)) : XYZ(0, -1, 0);
            ray_hit hit, same;
            assert_true(ray_cast(fast, &r, 0, &hit));
            assert_true(ray_cast(portable, &r, 0, &same));
            assert_true(hit.distance == same.distance && hit.at.x == same.at.x && hit.at.y == same.at.y);
            expect_near(hit.distance, nearest_of_all(&s, &r), SCENE_CONTACT);

            surface_point p = surface_point_at(&s, hit.instance, hit.triangle, hit.at);
            expect_near(length(sub(p.position, add(r.origin, scale(r.direction, hit.distance)))), 0, 1e-4);
            assert_int_equal(hit.front, dot(p.face, r.direction) < 0);
            r.far = hit.distance - 1e-3;
            assert_false(ray_blocked(fast, &r, 0));
            r.far = hit.distance + 1e-3;
            assert_true(ray_blocked(fast, &r, 0));
        }
        ray_tree_free(fast);
        ray_tree_free(portable);
        scene_free(&s);
    }
}

static void streams_agree_with_single_rays(void **state)
{
    (void)state;
    enum { COUNT = 10 * RAY_STREAM + 3 };
    static ray rays[COUNT];
    static ray_hit hits[COUNT];
    static bool found[COUNT], blocked[COUNT];
    scene s = ball_room(XYZ(1e5, 0, 0));
    uint64_t seed = 7;
    for (int i = 0; i < COUNT; i++) {
        dvec3 from = add(XYZ(1e5, 0, 0), scale(random_vector(&seed, 1), i % 7 ? 3 : 9));
        rays[i] = (ray){from, i % 5 ? unit(random_vector(&seed, 1)) : XYZ(0, -1, 0), i % 3 * 0.1,
                        i % 2 ? 1 : INFINITY};
    }
    for (int kind = 0; kind < 4; kind++) {
        ray_tree *t = tree_within(&s, kind % 2 ? "portable" : NULL, kind < 2 ? 0 : SIZE_MAX);
        ray_stream_cast(t, rays, COUNT, 0, hits, found);
        ray_stream_blocked(t, rays, COUNT, 0, blocked);
        int hit_count = 0;
        for (int i = 0; i < COUNT; i++) {
            ray_hit alone;
            assert_int_equal(found[i], ray_cast(t, &rays[i], 0, &alone));
            assert_int_equal(blocked[i], found[i]);
            if (!found[i]) continue;
            hit_count++;
            assert_true(hits[i].instance == alone.instance && hits[i].triangle == alone.triangle);
            assert_true(hits[i].distance == alone.distance && hits[i].at.x == alone.at.x &&
                        hits[i].front == alone.front);
        }
        assert_in_range(hit_count, COUNT / 5, COUNT * 4 / 5);
        ray_tree_free(t);
    }
    scene_free(&s);
}

/* From a place that is a point, small or wide, towards a point or along one direction. */
static void bundles_agree_with_single_rays(void **state)
{
    (void)state;
    scene s = ball_room(XYZ(1e5, 0, 0));
    ray_tree *trees[] = {tree_of(&s, NULL), tree_of(&s, "portable")};
    uint64_t seed = 5;
    int blocked = 0, all = 0;
    for (int i = 0; i < 3000; i++) {
        dvec3 from = add(XYZ(1e5, 0, 0), scale(random_vector(&seed, 1), i % 7 ? 3 : 9)),
              way = i % 5 ? scale(random_vector(&seed, 1), 3) : XYZ(0, -2, 0);
        int count = i % (RAY_BUNDLE + 1);
        ray rays[RAY_BUNDLE];
        uint32_t wanted = 0;
        for (int k = 0; k < count; k++) {
            dvec3 offset = scale(random_vector(&seed, 1), 0.5 * (i % 4)),
                  own = i % 2 ? way : sub(way, offset);
            rays[k] = (ray){add(from, offset), unit(own), i % 3 * 0.1, i % 11 ? length(own) : INFINITY};
            wanted |= (uint32_t)ray_blocked(trees[0], &rays[k], 0) << k;
        }
        for (size_t k = 0; k < COUNT_OF(trees); k++)
            assert_int_equal(ray_bundle_blocked(trees[k], rays, count, 0), wanted);
        blocked += __builtin_popcount(wanted), all += count;
    }
    assert_in_range(blocked, all / 5, all * 4 / 5);
    for (size_t k = 0; k < COUNT_OF(trees); k++) ray_tree_free(trees[k]);
    scene_free(&s);
}

static void no_ray_slips_through_an_edge(void **state)
{
    (void)state;
    model *m = model_new();
    model_place(m, model_mesh(m), (pose){.turn = {0.3, 0.5, 0.7}});
    model_room(m, XYZ(-1, -2, -3), XYZ(3, 2, 1));
    scene s = scene_from(m);
    ray_tree *t = tree_of(&s, NULL);
    uint64_t seed = 3;
    for (uint32_t i = 0; i < 24000; i++) {
        double along = i % 5 ? random_between(&seed, 0, 1) : 0;
        dvec2 on_edge[] = {{along, 0}, {0, along}, {along, 1 - along}};
        ray r = {.origin = scale(random_vector(&seed, 1), 0.5), .far = INFINITY};
        r.direction = unit(sub(surface_point_at(&s, 0, i % 12, on_edge[i / 12 % 3]).position, r.origin));
        assert_true(ray_blocked(t, &r, 0));
    }
    ray_tree_free(t);
    scene_free(&s);
}

static void light_passes_see_through_and_shadowless_triangles(void **state)
{
    (void)state;
    model *m = model_new();
    int pane = model_mesh(m);
    model_floor(m, XYZ(0, 0, 0), 2, 2);
    for (int y = 1; y <= 3; y++) model_place(m, pane, (pose){.at = {0, y, 0}});
    for (int y = 4; y <= 5; y++) {
        model_place(m, model_mesh(m), (pose){0});
        model_floor(m, XYZ(0, y, 0), 2, 2);
    }
    scene s = scene_from(m);
    assert_true(
        array_push(&s.materials, (scene_material){.color = {0.5, 1, 0.25}, .alpha = 1, .transmission = 1}));
    s.meshes.items[0].primitives[0].material = (uint32_t)s.materials.count;
    s.meshes.items[0].primitives[0].see_through = true;
    s.instances.items[0].casts_no_shadow = s.instances.items[3].casts_no_shadow = true;
    ray_tree *t = tree_of(&s, NULL);

    ray up = {.direction = {0, 1, 0}, .far = 4.5};
    dvec3 share = ray_transmittance(t, &up);
    assert_true(share.x == 0.25 && share.y == 1 && share.z == 0.0625);
    up.far = INFINITY;
    assert_true(ray_transmittance(t, &up).y == 0);
    static const struct {
        unsigned ignored, instance, kind;
    } stops[] = {{0, 0, RAY_SEE_THROUGH | RAY_SHADOWLESS},
                 {RAY_SHADOWLESS, 1, RAY_SEE_THROUGH},
                 {RAY_SEE_THROUGH, 3, RAY_SHADOWLESS},
                 {RAY_SEE_THROUGH | RAY_SHADOWLESS, 4, 0}};
    for (size_t i = 0; i < COUNT_OF(stops); i++) {
        ray_hit hit;
        assert_true(ray_cast(t, &up, stops[i].ignored, &hit));
        assert_int_equal(hit.instance, stops[i].instance);
        assert_int_equal(hit.kind, stops[i].kind);
    }
    ray_tree_free(t);
    scene_free(&s);
}

/* The pages are small enough for the room's walls to be cut. */
static void a_ray_at_a_texels_point_finds_that_texel(void **state)
{
    (void)state;
    scene s = ball_room(XYZ(0, 0, 0));
    atlas a;
    beam_scene w;
    scene_patches r;
    error err;
    atlas_options options = {.texel_size = 0.2, .page_size = 32, .padding = 2, .max_texels = 1e6};
    expect_ok(atlas_build(&s, &options, &one_thread, &a, &err), &err);
    expect_ok(beam_scene_build(&s, &one_thread, &w, &err), &err);
    expect_ok(scene_patches_build(&w, &a, NULL, &one_thread, &r, &err), &err);
    ray_tree *t = tree_of(&s, NULL);

    double area = 0;
    for (uint32_t i = 0; i < s.instances.count; i++)
        for (size_t k = 0; k < patches_of(&r, i)->patches.count; k++) {
            texel_walk walk = texel_walk_begin(&r, i, &patches_of(&r, i)->patches.items[k]);
            for (texel_part part; texel_walk_next(&walk, &part);) {
                area += part.area * length(cross(walk.surface.position.x, walk.surface.position.y));
                if (part.area < 0.1 || i == 1) continue; /* the flat ball's two sides are one */
                ray down = {add(part.point.position, scale(part.point.face, 1e-5)),
                            scale(part.point.face, -1), 0, 1};
                ray_hit hit;
                texel_address found;
                assert_true(ray_cast(t, &down, 0, &hit));
                assert_true(texel_locate(&a, hit.instance, hit.triangle, hit.at, &found));
                assert_true(found.page == walk.place.page && (int)found.at.x == part.x &&
                            (int)found.at.y == part.y);
            }
        }
    expect_near(area / scene_area(&s), 1, 1e-4);
    ray_tree_free(t);
    scene_patches_free(&r);
    beam_scene_free(&w);
    atlas_free(&a);
    scene_free(&s);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rays_find_the_nearest_triangle_anywhere_on_any_path),
        cmocka_unit_test(streams_agree_with_single_rays),
        cmocka_unit_test(bundles_agree_with_single_rays),
        cmocka_unit_test(no_ray_slips_through_an_edge),
        cmocka_unit_test(light_passes_see_through_and_shadowless_triangles),
        cmocka_unit_test(a_ray_at_a_texels_point_finds_that_texel),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
