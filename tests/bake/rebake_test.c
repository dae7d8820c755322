/* A rebake does only the work that an edit calls for, and gives the bytes of a fresh bake.
 * REBAKE_SEEDS=N runs N sequences of edits at each quality, in place of one. */
#include "tests/support/memory_cache.h"
#include "tests/support/probe.h"
#include "tests/support/process.h"
#include "tests/support/test.h"

/* A level: three rooms in a row along x, each 4 m square. The first two share a door, and the first has no
 * roof. The third is sealed. */

typedef enum { VASE, BALL, CRATE, GLASS, FENCE, PROP_KINDS } prop_kind;

typedef struct {
    prop_kind kind;
    pose pose;
    bool shadowless;
} prop;

typedef struct {
    lamp lamp;
    double size; /* metres, or degrees */
} fixture;

#define MOST 12

typedef struct {
    int prop_count, light_count;
    prop props[MOST];
    fixture lights[MOST];
    double tint; /* the glass's green */
} level;

static void add_walls(model *m)
{
    model_place(m, model_mesh(m), (pose){0});
    model_floor(m, XYZ(4, 0, 2), 8, 4);
    model_box(m, XYZ(0, 0, -0.2), XYZ(8, 3, 0));
    model_box(m, XYZ(3.9, 0, 0), XYZ(4.1, 3, 1.5));
    model_box(m, XYZ(3.9, 0, 2.5), XYZ(4.1, 3, 4));
    model_box(m, XYZ(4, 3, 0), XYZ(8, 3.2, 4));
    model_box(m, XYZ(8, 0, -0.2), XYZ(8.2, 3.2, 4));
    model_place(m, model_mesh(m), (pose){0});
    model_room(m, XYZ(9, 0, 0), XYZ(13, 3, 4));
}

static int add_prop_mesh(model *m, prop_kind kind, double tint)
{
    static const dvec2 vase[] = {{0.05, 0}, {0.2, 0.1}, {0.25, 0.25}, {0.2, 0.4}, {0.08, 0.5}, {0.12, 0.6}};
    int mesh = model_mesh(m);
    if (kind == VASE) model_lathe(m, XYZ(0, 0, 0), COUNT_OF(vase), vase, 12);
    if (kind == BALL) model_sphere(m, XYZ(0, 0.3, 0), 0.3, 12);
    if (kind == CRATE) model_box(m, XYZ(-0.5, 0, -0.5), XYZ(0.5, 1, 0.5));
    if (kind == GLASS)
        model_material(m, format_text("{'pbrMetallicRoughness': {'baseColorFactor': [1, %f, 0.5, 1], "
                                      "'metallicFactor': 0}, 'extensions': "
                                      "{'KHR_materials_transmission': {'transmissionFactor': 0.8}}}",
                                      tint)
                              .text);
    if (kind == FENCE)
        model_material(m,
                       "{'pbrMetallicRoughness': {'baseColorFactor': [1, 1, 1, 0.5]}, 'alphaMode': 'BLEND'}");
    if (kind >= GLASS) model_quad(m, XYZ(-0.6, 0, 0), XYZ(0.6, 0, 0), XYZ(0.6, 1.5, 0), XYZ(-0.6, 1.5, 0));
    return mesh;
}

static model *model_of(const level *l)
{
    model *m = model_new();
    add_walls(m);
    int meshes[PROP_KINDS];
    for (prop_kind kind = 0; kind < PROP_KINDS; kind++) meshes[kind] = add_prop_mesh(m, kind, l->tint);
    for (const prop *p = l->props; p < l->props + l->prop_count; p++) {
        int node = model_place(m, meshes[p->kind], p->pose);
        if (p->shadowless) model_extras(m, node, "{'bake_cast_shadow': false}");
    }
    for (const fixture *f = l->lights; f < l->lights + l->light_count; f++) {
        const char *name = f->lamp.kind == LIGHT_SUN ? "angle" : "radius";
        int node = model_light(m, f->lamp);
        if (f->size > 0) model_extras(m, node, format_text("{'bake_%s': %f}", name, f->size).text);
    }
    return m;
}

enum { SEALED_VASE = 2, SEALED_LAMP = 2 };

static const level furnished = {
    7,
    3,
    {{VASE, .pose.at = {1, 0, 1}},
     {VASE, .pose.at = {5, 0, 2}},
     {VASE, .pose.at = {11, 0, 1}},
     {BALL, .pose.at = {3, 0, 2}},
     {CRATE, .pose.at = {6.5, 0, 1}},
     {GLASS, .pose.at = {1.5, 0, 1.6}},
     {FENCE, .pose.at = {6, 0, 2.5}}},
    {{.lamp = {LIGHT_POINT, 40, .at = {2, 2, 3}}},
     {.lamp = {LIGHT_SPOT, 90, .at = {7, 2.5, 3.5}, .direction = {-1, -1, -1}, .inner = 0.5, .outer = 0.9}},
     {.lamp = {LIGHT_POINT, 30, .at = {11.5, 2.5, 3}}}},
    0.7};

static int count_of(const probe *p, const char *what)
{
    return (int)json_integer_value(json_object_get(json_object_get(p->report, "lights"), what));
}

/* Returns how many lights it traced. */
static int rebake(const level *l, probe_options options, memory_cache *c)
{
    probe fresh = probe_bake(model_of(l), options);
    options.cache = &c->cache;
    probe again = probe_bake(model_of(l), options);
    probe_expect_same(&fresh, &again);
    int traced = count_of(&again, "traced");
    assert_int_equal(count_of(&fresh, "reused"), 0);
    assert_int_equal(traced + count_of(&again, "reused"), count_of(&fresh, "traced"));
    assert_int_equal(count_of(&again, "total"), l->light_count);
    probe_free(&fresh);
    probe_free(&again);
    return traced;
}

/* What is traced ----------------------------------------------------------------------------------------- */

static int traced_in(const level *l, probe_options options, memory_cache *c)
{
    options.cache = &c->cache;
    probe p = probe_bake(model_of(l), options);
    int traced = count_of(&p, "traced");
    probe_free(&p);
    return traced;
}

static void expect_least_tracing(probe_options options)
{
    memory_cache *c = memory_cache_new();
    level l = furnished;
    assert_int_equal(traced_in(&l, options, c), 3);
    size_t puts = c->puts;
    assert_int_equal(traced_in(&l, options, c), 0);
    assert_int_equal(c->puts, puts);

    l.lights[0].lamp.color = XYZ(1, 0.5, 0.2), l.lights[1].lamp.intensity = 7;
    assert_int_equal(traced_in(&l, options, c), 0);
    l.lights[1].lamp.at.x -= 0.5;
    assert_int_equal(traced_in(&l, options, c), 1);
    l.props[SEALED_VASE].pose = (pose){.at = {12, 0, 2}, .turn = {0.1, 0.7, 0}};
    assert_int_equal(traced_in(&l, options, c), 1);
    l.lights[l.light_count++] = l.lights[SEALED_LAMP];
    assert_int_equal(traced_in(&l, options, c), 1);
    l.lights[0] = l.lights[--l.light_count];
    assert_int_equal(rebake(&l, options, c), 0);
    memory_cache_free(c);
}

static void only_the_lights_that_an_edit_reaches_are_traced(void **state)
{
    (void)state;
    expect_least_tracing(
        (probe_options){.texel_size = 0.2, .quality = GIVEN(QUALITY_EXACT), .bounces = GIVEN(0)});
    expect_least_tracing(
        (probe_options){.texel_size = 0.2, .quality = GIVEN(QUALITY_PREVIEW), .bounces = GIVEN(0)});
    expect_least_tracing((probe_options){.texel_size = 0.2, .light_radius = 0.1, .indirect_quality = "low"});
}

/* Each changes the atlas, and so where the other rooms' texels are. */
static void a_new_atlas_retraces_only_the_lights_that_see_a_change(void **state)
{
    (void)state;
    memory_cache *c = memory_cache_new();
    probe_options options = {.texel_size = 0.2, .bounces = GIVEN(0)};
    level l = furnished;
    assert_int_equal(traced_in(&l, options, c), 3);

    l.props[l.prop_count++] = (prop){VASE, .pose.at = {10, 0, 2}};
    assert_int_equal(rebake(&l, options, c), 1);

    options.page_size = 100;
    assert_int_equal(rebake(&l, options, c), 0);
    memory_cache_free(c);
}

/* What is put is what was worked out anew. */
static void pages_that_do_not_change_are_neither_shaded_nor_compressed(void **state)
{
    (void)state;
    memory_cache *c = memory_cache_new();
    probe_options options = {
        .texel_size = 0.1, .page_size = 64, .bounces = GIVEN(0), .no_polish = true, .cache = &c->cache};
    level l = furnished;
    probe before = probe_bake(model_of(&l), options);
    size_t puts = c->puts, changed = 0;
    l.lights[SEALED_LAMP].lamp.intensity *= 2;
    probe after = probe_bake(model_of(&l), options);
    for (size_t i = 0; i < after.pages.count; i++)
        changed += !key_equals(key_of(span_of(&before.files.items[i].content)),
                               key_of(span_of(&after.files.items[i].content)));
    expect(changed > 0 && changed < after.pages.count, "%zu pages of %zu changed", changed,
           after.pages.count);
    assert_int_equal(c->puts - puts, 2 * changed + 1); /* a page is one tile and one file; and the marks */
    probe_free(&before);
    probe_free(&after);
    memory_cache_free(c);
}

/* Neither changes any light. The PNG of a page is the only thing that is new. */
static void strict_and_formats_gather_no_bounce_again(void **state)
{
    (void)state;
    memory_cache *c = memory_cache_new();
    probe_options options = {.texel_size = 0.25, .cache = &c->cache};
    probe first = probe_bake(model_of(&furnished), options);
    size_t before = c->puts;

    options.more = "{'strict': true}";
    traced_in(&furnished, options, c);
    size_t for_strict = c->puts - before;

    options.more = NULL, options.formats = "exr,png";
    traced_in(&furnished, options, c);
    size_t for_formats = c->puts - before - for_strict;

    expect(for_strict == 0 && for_formats <= first.pages.count,
           "with %zu pages, strict put %zu entries and formats %zu", first.pages.count, for_strict,
           for_formats);

    /* A setting that does change the bounce shows in the same count. */
    before = c->puts;
    options.formats = NULL, options.bounces = GIVEN(1);
    traced_in(&furnished, options, c);
    assert_true(c->puts - before >= 2 * first.pages.count);
    probe_free(&first);
    memory_cache_free(c);
}

/* Any edits ---------------------------------------------------------------------------------------------- */

/* Half the time on a grid, as in a level editor, where ties are the rule. */
static dvec3 anywhere(uint64_t *seed, double low, double high)
{
    dvec3 p = {random_between(seed, 0, 13), random_between(seed, low, high), random_between(seed, 0, 4)};
    return random_below(seed, 2) ? p : XYZ(round(2 * p.x) / 2, round(2 * p.y) / 2, round(2 * p.z) / 2);
}

static fixture any_light(uint64_t *seed, light_kind kind)
{
    lamp l = {kind, random_between(seed, 5, 50), anywhere(seed, 0.3, 2.7), .inner = 0.3};
    l.direction = XYZ(random_between(seed, -1, 1), -0.7, random_between(seed, -1, 1));
    l.outer = random_between(seed, 0.4, 1.5);
    if (kind != LIGHT_SUN && random_below(seed, 3) == 0) l.range = random_between(seed, 2, 6);
    return (fixture){l, random_below(seed, 3) ? 0 : kind == LIGHT_SUN ? 2 : 0.15};
}

static void edit(level *l, uint64_t *seed)
{
    fixture *f = &l->lights[random_below(seed, l->light_count)],
            other = any_light(seed, (light_kind)random_below(seed, 3));
    prop *p = &l->props[random_below(seed, l->prop_count)];
    switch (random_below(seed, 16)) {
    case 0:
        f->lamp.color = XYZ(1, random_between(seed, 0, 1), 0.5),
        f->lamp.intensity = random_below(seed, 4) * 20;
        break;
    case 1:
    case 2: f->lamp.at = other.lamp.at, f->lamp.direction = other.lamp.direction; break;
    case 3: l->lights[l->light_count < MOST ? l->light_count++ : 0] = other; break;
    case 4: *f = l->light_count > 1 ? l->lights[--l->light_count] : other; break;
    case 5: other = *f, *f = l->lights[0], l->lights[0] = other; break;
    case 6: l->tint = random_between(seed, 0, 1); break;
    case 7: p->shadowless = !p->shadowless; break;
    case 8: p->pose.turn = XYZ(0, random_between(seed, 0, 3), random_between(seed, 0, 0.3)); break;
    case 9:
        l->props[l->prop_count < MOST ? l->prop_count++ : 0] = (prop){p->kind, .pose.at = other.lamp.at};
        break;
    case 10: p->pose.at.x += 0.01; break;
    default: p->pose.at = anywhere(seed, 0, 1);
    }
}

static void try_edits(probe_options options, uint64_t seed, int steps)
{
    memory_cache *c = memory_cache_new();
    level l = furnished;
    l.lights[l.light_count++] = any_light(&seed, LIGHT_SUN);
    l.lights[l.light_count++] = (fixture){any_light(&seed, LIGHT_POINT).lamp, 0.1};
    for (int step = 0; step < steps; step++) {
        probe_options now = options;
        now.threads = 2 - step % 2;
        now.no_polish = step % 3 != 0;
        now.bounces = GIVEN(step % 4 == 3);
        rebake(&l, now, c);
        for (int edits = 1 + random_below(&seed, 2); edits > 0; edits--) edit(&l, &seed);
    }
    memory_cache_free(c);
}

static void any_edits_give_the_bytes_of_a_fresh_bake(void **state)
{
    (void)state;
    const char *asked = getenv("REBAKE_SEEDS");
    for (long seed = 1; seed <= (asked ? strtol(asked, NULL, 10) : 1); seed++)
        for (shadow_quality q = QUALITY_EXACT; q <= QUALITY_PREVIEW; q++) {
            if (asked) print_message("seed %ld, quality %d\n", seed, q);
            try_edits(
                (probe_options){
                    .texel_size = 0.2, .page_size = 100, .quality = GIVEN(q), .indirect_quality = "low"},
                (uint64_t)seed * 3 + q, q == QUALITY_PREVIEW && !asked ? 4 : 8);
        }
}

static void other_settings_share_a_cache(void **state)
{
    (void)state;
    const probe_options all[] = {{.camera = "6,2,3,7,0,1,40"},
                                 {.camera = "1,2,3,1,0,1,40"},
                                 {.formats = "exr,png"},
                                 {.detail_lighting = "vertex"},
                                 {.double_sided = "brighter"},
                                 {.sky = 1},
                                 {.sky = 2},
                                 {.sky = 1}};
    memory_cache *c = memory_cache_new();
    size_t puts[COUNT_OF(all)];
    for (size_t i = 0; i < COUNT_OF(all); i++) {
        probe_options options = all[i];
        options.texel_size = 0.25, options.indirect_quality = "low";
        rebake(&furnished, options, c);
        puts[i] = c->puts;
    }
    expect(puts[7] == puts[6] && puts[6] > puts[5], "the first sky's light was gathered twice");
    memory_cache_free(c);
}

/* At `exact` it also rounds the terminators of a light with a size, within the tiles that are cached. */
static void polish_may_be_toggled(void **state)
{
    (void)state;
    memory_cache *c = memory_cache_new();
    probe_options options = {
        .texel_size = 0.03, .quality = GIVEN(QUALITY_EXACT), .bounces = GIVEN(0), .light_radius = 0.5};
    for (int round = 0; round < 2; round++) {
        probe baked[2];
        for (int i = 0; i < 2; i++) {
            model *m = model_new();
            model_place(m, model_mesh(m), (pose){0});
            model_sphere(m, XYZ(0, 0, 0), 0.5, 8);
            model_light(m, (lamp){LIGHT_POINT, 100, .at = {1, 3, 2}});
            options.no_polish = round == 0, options.cache = i ? &c->cache : NULL;
            baked[i] = probe_bake(m, options);
        }
        probe_expect_same(&baked[0], &baked[1]);
        probe_free(&baked[0]);
        probe_free(&baked[1]);
    }
    memory_cache_free(c);
}

static void a_malformed_entry_is_a_miss(void **state)
{
    (void)state;
    probe_options options = {.texel_size = 0.2};
    memory_cache *c = memory_cache_new();
    traced_in(&furnished, options, c);
    uint64_t seed = 7;
    for (int round = 0; round < 4; round++) {
        for (size_t i = 0; i < c->entries.count; i++) {
            bytes *content = &c->entries.items[i].content;
            if (round == 0) content->count = (size_t)random_below(&seed, (int)content->count);
            if (round == 1) assert_true(array_push(content, 0));
            if (round == 2) memset(content->items, 0xFF, content->count);
            for (size_t k = 0; round == 3 && k < content->count; k++)
                content->items[k] = (uint8_t)random_below(&seed, 256);
        }
        assert_int_equal(rebake(&furnished, options, c), furnished.light_count);
    }
    memory_cache_free(c);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_edits_give_the_bytes_of_a_fresh_bake), /* first, for it has the most threads */
        cmocka_unit_test(only_the_lights_that_an_edit_reaches_are_traced),
        cmocka_unit_test(a_new_atlas_retraces_only_the_lights_that_see_a_change),
        cmocka_unit_test(pages_that_do_not_change_are_neither_shaded_nor_compressed),
        cmocka_unit_test(strict_and_formats_gather_no_bounce_again),
        cmocka_unit_test(other_settings_share_a_cache),
        cmocka_unit_test(polish_may_be_toggled),
        cmocka_unit_test(a_malformed_entry_is_a_miss),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
