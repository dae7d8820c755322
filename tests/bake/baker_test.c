/* A baker that stays open gives the bytes of a new one that has had the same edits, and tells an editor what
 * has changed. BAKER_SEEDS=N tries N runs of edits for each kind of bake, in place of one. */
#include "tests/support/memory_cache.h"
#include "tests/support/probe.h"
#include "tests/support/process.h"
#include "tests/support/test.h"

#include <malloc.h>

enum { FLOOR, SCREEN, BALL, PANE, GLOBE, LAMP, SUN };

/* The screen has two sides, and the globe is a bulb for a lamp that is inside it. */
static model *yard(void)
{
    model *m = model_new();
    model_place(m, model_mesh(m), (pose){0});
    model_floor(m, XYZ(0, 0, 0), 4, 4);
    model_place(m, model_mesh(m), (pose){0});
    model_material(m, "{'doubleSided': true}");
    model_quad(m, XYZ(-1, 0, 0), XYZ(1, 0, 0), XYZ(1, 1, 0), XYZ(-1, 1, 0));
    model_extras(m, model_place(m, model_mesh(m), (pose){.at = {1, 0.3, 1}}), "{'bake_detail': true}");
    model_sphere(m, XYZ(0, 0, 0), 0.3, 12);
    model_place(m, model_mesh(m), (pose){.at = {-1, 0.6, 1}});
    model_material(m,
                   "{'alphaMode': 'BLEND', 'pbrMetallicRoughness': {'baseColorFactor': [1, 0.5, 0.5, 0.4]}}");
    model_floor(m, XYZ(0, 0, 0), 1, 1);
    model_place(m, model_mesh(m), (pose){.at = {1, 1.5, -1}});
    model_box(m, XYZ(-0.1, -0.1, -0.1), XYZ(0.1, 0.1, 0.1));
    model_light(m, (lamp){LIGHT_POINT, .intensity = 50, .at = {0, 1, 1}});
    model_light(m, (lamp){LIGHT_SUN, .intensity = 1, .direction = {1, -2, 0}});
    return m;
}

/* With things that are lit apart from the rest, one that has no texels, and a glow in a group. */
static model *busy_yard(void)
{
    static const char *const extras[] = {"{'bake_role': 'moving'}", "{'bake_role': 'lod'}",
                                         "{'bake_receive_light': false}", "{'bake_group': 'embers'}"};
    model *m = yard();
    for (size_t i = 0; i < COUNT_OF(extras); i++) {
        model_extras(m, model_place(m, model_mesh(m), (pose){.at = {-1.5 + (double)i, 0, -1.5}}), extras[i]);
        if (strstr(extras[i], "embers")) model_material(m, "{'emissiveFactor': [1, 0.5, 0]}");
        model_box(m, XYZ(-0.2, 0, -0.2), XYZ(0.2, 0.4, 0.2));
    }
    return m;
}

/* A preview merges so many lamps. */
static model *festive_yard(void)
{
    model *m = yard();
    for (int row = 0; row < 6; row++)
        for (int i = 0; i < 6; i++)
            model_light(m, (lamp){LIGHT_POINT, .intensity = 30, .at = {0.6 * i - 1.5, 1.9, 0.6 * row - 1.5}});
    return m;
}

static const probe_options rough = {.texel_size = 0.2, .indirect_quality = "low"};

/* Random edits ------------------------------------------------------------------------------------------- */

typedef struct {
    uint64_t seed;
    int lamps[64], lamp_count, node_count;
} editor;

static short_text random_place(editor *e)
{
    dvec3 at = random_vector(&e->seed, 1.8);
    return format_text("[%.2f, %.2f, %.2f]", at.x, 1.2 + at.y / 2, at.z);
}

static short_text next_edit(editor *e)
{
    static const char *const changes[] = {
        "'color': [1, 0.5, 0.2], 'intensity': 20",
        "'intensity': 0",
        "'translation': [1, 1.5, -1]", /* into the globe */
        "'type': 'spot', 'intensity': 80, 'rotation': [-0.707, 0, 0, 0.707]",
        "'type': 'point', 'intensity': 30, 'extras': {'bake_radius': 0.15}",
        "'type': 'rect', 'intensity': 200, 'size': 0.4, 'rotation': [-0.707, 0, 0, 0.707]",
        "'extras': {'bake_group': 'night'}",
        "'extras': {'bake_mode': 'shadowmask'}",
        "'extras': {'bake_mode': 'indirect'}",
        "'type': 'point', 'intensity': 30, 'extras': {'bake_radius': 0.02}",
    };
    int choice = random_below(&e->seed, 10), *chosen = &e->lamps[random_below(&e->seed, e->lamp_count)];
    if (choice == 0 || e->lamp_count == 0) {
        e->lamps[e->lamp_count++] = e->node_count++;
        return format_text("[{'add': {'type': 'point', 'intensity': 40, 'position': %s}}]",
                           random_place(e).text);
    }
    int node = *chosen;
    if (choice == 1) {
        *chosen = e->lamps[--e->lamp_count];
        return format_text("[{'node': %d, 'remove': true}]", node);
    }
    if (choice < 6)
        return format_text("[{'node': %d, 'translation': %s}]", choice == 2 ? BALL : node,
                           random_place(e).text);
    return format_text("[{'node': %d, %s}]", node, changes[random_below(&e->seed, COUNT_OF(changes))]);
}

typedef struct {
    model *(*scene)(void);
    const char *settings;
} bake_kind;

static void expect_as_fresh(probe_baker *open, model *m, probe_options options)
{
    options.cache = NULL, options.keeps_nothing = true;
    probe_baker fresh = probe_open(m, options);
    error err;
    expect_ok(baker_load(fresh.baker, &fresh.source, open->edits, &err), &err);
    probe again = probe_bake_open(open), wanted = probe_bake_open(&fresh);
    probe_expect_same(&again, &wanted);
    probe_free(&again);
    probe_free(&wanted);
    probe_close(&fresh);
}

static void stop_bake(probe_baker *open, double fraction)
{
    probe unfinished;
    status st = probe_bake_until(open, fraction, &unfinished);
    expect(st == STATUS_STOPPED || st == STATUS_OK, "a stopped bake gave status %d", st);
    probe_free(&unfinished);
}

static void cut_entries_short(memory_cache *c, uint64_t *seed)
{
    for (size_t i = 0; i < c->entries.count; i++)
        if (random_below(seed, 2) == 0) c->entries.items[i].content.count /= 2;
}

static void try_edits(bake_kind kind, int threads, uint64_t seed)
{
    memory_cache *c = memory_cache_new();
    probe_options options = rough;
    options.more = kind.settings, options.cache = &c->cache, options.threads = threads;
    model *m = kind.scene();
    editor e = {seed, {LAMP}, 1, (int)json_array_size(json_object_get(model_json(m), "nodes"))};
    probe_baker open = probe_open(m, options);
    expect_as_fresh(&open, kind.scene(), options);
    for (int i = 0; i < 8; i++) {
        short_text edit = next_edit(&e);
        expect(probe_edit(&open, edit.text) == STATUS_OK, "%s was refused", edit.text);
        if (random_below(&e.seed, 3) == 0) stop_bake(&open, random_between(&e.seed, 0, 1));
        if (random_below(&e.seed, 5) == 0) cut_entries_short(c, &e.seed);
        expect_as_fresh(&open, kind.scene(), options);
    }
    probe_close(&open);
    memory_cache_free(c);
}

static void any_run_of_edits_gives_the_bytes_of_a_new_baker(void **state)
{
    (void)state;
    static const bake_kind kinds[] = {
        {yard, "{}"},
        {yard, "{'bounces': 0, 'quality': 'exact', 'page_size': 64}"},
        {yard, "{'sky': [0.2, 0.3, 0.5], 'light_radius': 0.1, 'layers': ['direction', 'ao'], 'probes': 2}"},
        {yard, "{'double_sided': 'brighter'}"},
        {yard, "{'detail_lighting': 'vertex', 'quality': 'preview'}"},
        {yard, "{'camera': [0, 2, 3, 0, 0, 0, 40]}"},
        {busy_yard, "{'engine_layout': true, 'mip_levels': 2, 'formats': ['glb']}"},
        {busy_yard, "{'double_sided': 'brighter', 'bounces': 0, 'polish': false}"},
        {festive_yard, "{'quality': 'preview', 'bounces': 0}"},
    };
    for (long seed = 0; seed < seed_count("BAKER_SEEDS", 1); seed++)
        for (size_t i = 0; i < COUNT_OF(kinds); i++) {
            if (getenv("BAKER_SEEDS")) print_message("seed %ld, %s\n", seed, kinds[i].settings);
            try_edits(kinds[i], 1 + (int)(i % 2), 1000 + (uint64_t)seed * COUNT_OF(kinds) + i);
        }
}

static void all_lights_can_go_and_come_back(void **state)
{
    (void)state;
    static const char *const edits[] = {
        "[{'node': 5, 'remove': true}, {'node': 6, 'remove': true}]",
        "[{'add': {'type': 'point', 'intensity': 9, 'position': [0, 1, 1]}}]"};
    for (size_t first_baked = 0; first_baked < 2; first_baked++) {
        probe_baker b = probe_open(yard(), rough);
        for (size_t i = 0; i < COUNT_OF(edits); i++) {
            if (i >= first_baked) expect_as_fresh(&b, yard(), rough);
            assert_int_equal(probe_edit(&b, edits[i]), STATUS_OK);
        }
        expect_as_fresh(&b, yard(), rough);
        probe_close(&b);
    }
}

static void a_refused_edit_changes_nothing(void **state)
{
    (void)state;
    probe_baker b = probe_open(yard(), rough);
    probe before = probe_bake_open(&b);
    assert_int_equal(probe_edit(&b, "[{'node': 5, 'intensity': 5}, {'node': 99, 'intensity': 5}]"),
                     STATUS_USAGE);
    probe after = probe_bake_open(&b);
    probe_expect_same(&before, &after);
    probe_free(&before);
    probe_free(&after);
    probe_close(&b);
}

/* A file that is saved again ------------------------------------------------------------------------------
 */

static void brighten(model *m) { model_light(m, (lamp){LIGHT_POINT, .intensity = 9, .at = {0, 2, 0}}); }
static void set_moving(model *m) { model_extras(m, PANE, "{'bake_role': 'moving'}"); }
static void rename_floor(model *m) { model_name(m, FLOOR, "Ground"); }
static void repaint(model *m)
{
    json_object_set_new(json_array_get(json_object_get(model_json(m), "materials"), 0), "emissiveFactor",
                        json_pack("[iii]", 1, 0, 0));
}

/* A warning names the image. */
static void rename_unread_image(model *m)
{
    json_object_set_new(json_array_get(json_object_get(model_json(m), "images"), 0), "name",
                        json_string("Oak"));
}

static model *yard_with_unread_image(void)
{
    model *m = yard();
    bytes file = {0};
    assert_true(bytes_append(&file, "no image", 8));
    model_texture(m, file);
    model_place(m, model_mesh(m), (pose){.at = {0, 0.1, -1.5}});
    model_material(m, "{'pbrMetallicRoughness': {'baseColorTexture': {'index': 0}}}");
    model_floor(m, XYZ(0, 0, 0), 0.5, 0.5);
    return m;
}

/* Tiles show that the baker has kept its objects. */
static void a_saved_file_keeps_what_it_has_not_changed(void **state)
{
    (void)state;
    const struct {
        void (*change)(model *m);
        bool keeps;
    } saves[] = {{brighten, true},
                 {rename_floor, true},
                 {set_moving, false},
                 {repaint, false},
                 {rename_unread_image, false}};
    for (size_t i = 0; i < COUNT_OF(saves); i++) {
        probe_baker b = probe_open(yard_with_unread_image(), rough);
        probe first = probe_bake_open(&b), wanted;
        model *m = yard_with_unread_image();
        saves[i].change(m);
        bytes file = model_finish(m);
        error err;
        expect_ok(baker_load(b.baker, &(gltf_source){.file = span_of(&file)}, NULL, &err), &err);
        memset(b.file.items, 0, b.file.count); /* which it no longer borrows */
        probe again = probe_bake_open(&b);
        expect_ok(probe_try_file(span_of(&file), rough, &wanted, &err), &err);
        probe_expect_same(&again, &wanted);
        assert_int_equal(again.tiles.count, saves[i].keeps ? 2 : 0);
        probe_free(&first), probe_free(&again), probe_free(&wanted);
        probe_close(&b);
        array_free(&file);
    }
}

/* Tiles ----------------------------------------------------------------------------------------------------
 */

static unsigned next_16(const uint8_t **at)
{
    *at += 2;
    return (*at)[-2] | (unsigned)(*at)[-1] << 8;
}

static float next_half(const uint8_t **at)
{
    unsigned bits = next_16(at), exponent = bits >> 10;
    return ldexpf((float)((bits & 1023) + (exponent ? 1024 : 0)), (int)(exponent ? exponent : 1) - 25);
}

/* Into the pages of an earlier result, whose intensity is 1. Returns how many there were. */
static int show_tiles(probe *screen, const probe_file *tiles)
{
    int count = 0;
    for (const uint8_t *at = tiles->content.items; at != tiles->content.items + tiles->content.count;
         count++) {
        page *p = &screen->pages.items[next_16(&at)];
        unsigned left = next_16(&at), top = next_16(&at), width = next_16(&at), height = next_16(&at);
        for (unsigned y = top; y < top + height; y++)
            for (vec3 *t = &p->texels[y * p->width + left]; t < &p->texels[y * p->width + left + width]; t++)
                t->x = next_half(&at), t->y = next_half(&at), t->z = next_half(&at);
    }
    return count;
}

static void expect_alike(const probe *screen, const probe *wanted, double tolerance)
{
    for (int i = 0; i < 16; i++) {
        dvec3 at = {-7.5 + i, 0, 0.5};
        expect_near(probe_lux(screen, at), probe_lux(wanted, at), tolerance * probe_lux(wanted, at));
    }
}

/* Two lamps, 16 m apart, each of which lights only its own end. */
static model *corridor(void)
{
    model *m = model_new();
    model_place(m, model_mesh(m), (pose){0});
    model_room(m, XYZ(-10, 0, -1), XYZ(10, 2, 1));
    model_light(m, (lamp){LIGHT_POINT, .intensity = 50, .at = {-8, 1, 0}, .range = 3});
    model_light(m, (lamp){LIGHT_POINT, .intensity = 500, .at = {4, 1.5, 0}});
    return m;
}

static void tiles_bring_direct_light_and_then_all(void **state)
{
    (void)state;
    probe_baker b = probe_open(corridor(), (probe_options){.texel_size = 0.05, .indirect_quality = "low"});
    probe screen = probe_bake_open(&b);
    assert_int_equal(screen.tiles.count, 0);
    double before = probe_lux(&screen, XYZ(-7, 0, 0));

    assert_int_equal(probe_edit(&b, "[{'node': 1, 'translation': [-7, 1, 0]}]"), STATUS_OK);
    probe moved = probe_bake_open(&b);
    assert_int_equal(moved.tiles.count, 2);
    assert_string_equal(moved.tiles.items[0].name, "direct");
    const page *p = screen.pages.items;
    assert_in_range(show_tiles(&screen, &moved.tiles.items[0]), 1, p->width * p->height / (64 * 64) - 1);
    expect_near(probe_lux(&screen, XYZ(-7, 0, 0)) - before, 50 * (1 - 1 / 81.0) - 17.7 * (1 - 4 / 81.0), 1);
    assert_string_equal(moved.tiles.items[1].name, "all");
    show_tiles(&screen, &moved.tiles.items[1]);
    expect_alike(&screen, &moved, 0.021);

    /* The next edit undoes one that was stopped, and so changes nothing but what that one sent. */
    probe stopped;
    assert_int_equal(probe_edit(&b, "[{'node': 1, 'translation': [-3, 1, 0]}]"), STATUS_OK);
    assert_int_equal(probe_bake_until(&b, 0.7, &stopped), STATUS_STOPPED);
    assert_int_equal(stopped.tiles.count, 1);
    show_tiles(&screen, &stopped.tiles.items[0]);
    assert_int_equal(probe_edit(&b, "[{'node': 1, 'translation': [-7, 1, 0]}]"), STATUS_OK);
    probe undone = probe_bake_open(&b);
    show_tiles(&screen, &undone.tiles.items[0]);
    expect_alike(&screen, &moved, 0.021);

    probe_free(&screen), probe_free(&moved), probe_free(&stopped), probe_free(&undone);
    probe_close(&b);
}

static void direct_tiles_keep_the_sky_as_the_only_lamp_goes_off_and_on(void **state)
{
    (void)state;
    probe_options options = rough;
    options.sky = 10;
    probe_baker b = probe_open(model_floor_and_lamp(), options);
    probe screen = probe_bake_open(&b);
    for (const char *const *edit = ARGS("[{'node': 1, 'intensity': 0}]", "[{'node': 1, 'intensity': 100}]");
         *edit; edit++) {
        assert_int_equal(probe_edit(&b, *edit), STATUS_OK);
        probe next = probe_bake_open(&b);
        show_tiles(&screen, &next.tiles.items[0]);
        expect_near(probe_lux(&screen, XYZ(0, 0, 0)), probe_lux(&next, XYZ(0, 0, 0)), 1);
        assert_string_equal(next.tiles.items[0].name, "direct");
        probe_free(&screen), screen = next;
    }
    probe_free(&screen);
    probe_close(&b);
}

/* Its result is never shown, so it must not become the base of tiles. */
static void a_bake_can_be_stopped_among_its_last_files(void **state)
{
    (void)state;
    probe_baker b = probe_open(corridor(), rough);
    probe screen = probe_bake_open(&b), stopped;
    assert_int_equal(probe_edit(&b, "[{'node': 1, 'intensity': 500}]"), STATUS_OK);
    assert_int_equal(probe_bake_until(&b, 1 - 1e-9, &stopped), STATUS_STOPPED);
    probe again = probe_bake_open(&b);
    show_tiles(&screen, &again.tiles.items[1]);
    expect_alike(&screen, &again, 0.021);
    probe_free(&screen), probe_free(&stopped), probe_free(&again);
    probe_close(&b);
}

/* Memory ---------------------------------------------------------------------------------------------------
 */

static size_t heap_bytes(void)
{
    struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
}

static void a_thousand_edits_leave_memory_flat(void **state)
{
    (void)state;
#ifdef __SANITIZE_ADDRESS__
    skip(); /* which has a heap of its own */
#endif
    probe_baker b = probe_open(corridor(), (probe_options){.texel_size = 1, .indirect_quality = "low"});
    editor e = {.seed = 1};
    size_t settled = 0;
    for (int i = 0; i < 1000; i++) {
        json_array_clear(b.edits);
        short_text edit = format_text("[{'node': 2, 'translation': %s}]", random_place(&e).text);
        assert_int_equal(probe_edit(&b, edit.text), STATUS_OK);
        stop_bake(&b, i % 2 ? 0.7 : 1);
        if (i < 100 && heap_bytes() > settled) settled = heap_bytes();
    }
    assert_in_range(heap_bytes(), 1, settled + settled / 10);
    probe_close(&b);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_run_of_edits_gives_the_bytes_of_a_new_baker),
        cmocka_unit_test(all_lights_can_go_and_come_back),
        cmocka_unit_test(a_refused_edit_changes_nothing),
        cmocka_unit_test(a_saved_file_keeps_what_it_has_not_changed),
        cmocka_unit_test(tiles_bring_direct_light_and_then_all),
        cmocka_unit_test(direct_tiles_keep_the_sky_as_the_only_lamp_goes_off_and_on),
        cmocka_unit_test(a_bake_can_be_stopped_among_its_last_files),
        cmocka_unit_test(a_thousand_edits_leave_memory_flat),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
