/* Whole bakes with each allocation failing in turn, and with the scene cut short at every length.
 *
 * The Makefile has the linker send our allocations here, and jansson's and C++'s are sent here too. At each
 * one the process forks: the child sees it fail, and the parent goes on. So a bake's work is done once.
 * To be quick, it does so once for each chain of callers, unless $BEAMBAKE_EVERY_ALLOCATION is set. */
#include "host/files.h"
#include "tests/support/model.h"
#include "tests/support/picture.h"
#include "tests/support/test.h"

#include "tests/support/probe.h"

#include <errno.h>
#include <execinfo.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

static struct {
    bool is_on, is_child;
    size_t tried, faults;
    void *live[1 << 14];
    size_t live_count;
    uintptr_t chains[1 << 14]; /* hashes of those that have been tried */
} trial;

static bool is_new_chain(void *const *callers, int count)
{
    uintptr_t hash = 1;
    for (int i = 0; i < count; i++) hash = (hash ^ (uintptr_t)callers[i]) * 0x9E3779B97F4A7C15u;
    size_t i = 0;
    while (i < trial.tried && trial.chains[i] != hash) i++;
    if (i == COUNT_OF(trial.chains)) abort();
    trial.chains[i] = hash;
    return i == trial.tried;
}

static bool fails(void)
{
    if (!trial.is_on || trial.is_child) return false;
    void *callers[12];
    int depth = backtrace(callers, COUNT_OF(callers));
    if (!getenv("BEAMBAKE_EVERY_ALLOCATION") && !is_new_chain(callers, depth)) return false;
    trial.tried++;
    pid_t child = fork();
    if (child == 0) {
        signal(SIGSEGV, SIG_DFL); /* or cmocka would carry on with its tests */
        errno = ENOMEM;
        return trial.is_child = true;
    }
    int verdict = -1;
    waitpid(child, &verdict, 0);
    if (verdict != 0 && trial.faults++ < 8) {
        fprintf(stderr, "allocation %zu ends with status 0x%x:\n", trial.tried, (unsigned)verdict);
        backtrace_symbols_fd(callers, depth, STDERR_FILENO);
    }
    return false;
}

static void *note(void *block)
{
    if (trial.live_count == COUNT_OF(trial.live)) abort();
    if (trial.is_on && block) trial.live[trial.live_count++] = block;
    return block;
}

static void forget(const void *block)
{
    for (size_t i = trial.live_count; block && i-- > 0;) {
        if (trial.live[i] != block) continue;
        trial.live[i] = trial.live[--trial.live_count];
        return;
    }
}

#define WRAP(type, name, ...)                                                                                \
    type real_##name(__VA_ARGS__) __asm__("__real_" #name);                                                  \
    type wrap_##name(__VA_ARGS__) __asm__("__wrap_" #name);                                                  \
    type wrap_##name(__VA_ARGS__)

WRAP(void *, malloc, size_t size) { return fails() ? NULL : note(real_malloc(size)); }
WRAP(void *, calloc, size_t count, size_t size) { return fails() ? NULL : note(real_calloc(count, size)); }
WRAP(void *, aligned_alloc, size_t to, size_t size)
{
    return fails() ? NULL : note(real_aligned_alloc(to, size));
}

WRAP(void, free, void *block)
{
    forget(block);
    real_free(block);
}

WRAP(void *, realloc, void *block, size_t size)
{
    if (fails()) return NULL;
    forget(block);
    return note(real_realloc(block, size));
}

/* C++'s operators new and delete, by their mangled names. */
_Noreturn void throw_bad_alloc(void) __asm__("_ZSt17__throw_bad_allocv");
void *cxx_new(size_t size) __asm__("_Znwm");
void cxx_delete(void *block) __asm__("_ZdlPv");
void cxx_delete_sized(void *block, size_t size) __asm__("_ZdlPvm");

void *cxx_new(size_t size)
{
    void *block = wrap_malloc(size);
    if (!block) throw_bad_alloc();
    return block;
}

void cxx_delete(void *block) { wrap_free(block); }
void cxx_delete_sized(void *block, size_t size) { (void)size, wrap_free(block); }

static status on_file(void *context, const char *name, span content, error *err)
{
    (void)content, (void)err;
    *(bool *)context |= strcmp(name, "report.json") == 0; /* until which no result is published */
    return STATUS_OK;
}

static void on_progress(void *context, const char *stage, double fraction)
{
    (void)context, (void)stage, (void)fraction;
}

static named_files files; /* that any test's settings may name */

static void add_file(const char *name, const char *text)
{
    bytes content = {0};
    assert_true(bytes_append_text(&content, text) && named_files_add(&files, name, &content));
}

static int make_files(void **state)
{
    (void)state;
    add_file("sky", "#?RADIANCE\n\n-Y 1 +X 1\n\x80\x80\x80\x82");
    add_file("profile", "TILT=NONE\n1 -1 1 2 1 1 2 0 0 0 1 1 1 0 90 0 100 0");
    bytes cookie = picture_png((bitmap){2, 1, (rgba8[]){RGBA(200, 90, 40, 255), RGBA(0, 0, 0, 0)}});
    return !named_files_add(&files, "cookie", &cookie);
}

static int free_files(void **state)
{
    (void)state;
    named_files_free(&files);
    return 0;
}

static bake_request request_for(span file, const char *const flags[][2], size_t count)
{
    static pool alone = {.threads = 1};
    bake_request request = {.scene.file = file, .settings = settings_defaults(), .threads = &alone};
    request.files = files;
    error err;
    for (size_t i = 0; i < count; i++)
        expect_ok(settings_set_text(&request.settings, flags[i][0], flags[i][1], &err), &err);
    return request;
}

static void fail_each_allocation(const bake_request *request)
{
    bool is_whole = false;
    error err = {""};
    trial.tried = trial.faults = trial.live_count = 0;
    trial.is_on = true;
    status st = bake_once(request, &(bake_sink){&is_whole, on_progress, NULL, on_file, NULL}, &err);
    trial.is_on = false;
    if (trial.is_child) {
        bool is_clean =
            st == STATUS_NO_MEMORY && strstr(err.message, "out of memory") && !is_whole && !trial.live_count;
        if (!is_clean) fprintf(stderr, "status %d, \"%s\", %zu leaks\n", st, err.message, trial.live_count);
        _exit(!is_clean);
    }
    expect_ok(st, &err);
    print_message("%zu allocations\n", trial.tried);
    assert_true(is_whole && trial.tried > 200);
    assert_int_equal(trial.live_count, 0);
    assert_int_equal(trial.faults, 0);
}

/* A little of everything: a cut-out, glow, fine detail, a shared mesh, and lamps with and without a size. */
static bytes busy_scene(void)
{
    model *m = model_floor_and_lamp();
    rgba8 pixels[] = {RGBA(200, 90, 40, 255), RGBA(0, 0, 0, 0)};
    model_texture(m, picture_png((bitmap){2, 1, pixels}));
    int panel = model_mesh(m);
    model_material(m, "{'alphaMode': 'MASK', 'doubleSided': true, 'emissiveFactor': [1, 1, 1],"
                      " 'pbrMetallicRoughness': {'baseColorTexture': {'index': 0}}}");
    model_quad(m, XYZ(0, 0, 0), XYZ(1, 0, 0), XYZ(1, 1, 0), XYZ(0, 1, 0));
    model_place(m, panel, (pose){.at = {0, 0, -1}});
    model_place(m, panel, (pose){.at = {-1, 0, 1}});
    model_extras(m, model_place(m, model_mesh(m), (pose){0}), "{'bake_detail': true}");
    model_sphere(m, XYZ(1, 0.5, 1), 0.1, 12);
    model_extras(m, model_light(m, (lamp){LIGHT_SUN, .intensity = 1}), "{'bake_angle': 5}");
    return model_finish(m);
}

static void a_busy_bake_survives_each_failed_allocation(void **state)
{
    (void)state;
    static const char *const flags[][2] = {
        {"texel_size", "0.5"},        {"bounces", "1"},   {"indirect_quality", "low"}, {"sky_image", "sky"},
        {"double_sided", "brighter"}, {"formats", "png"},
    };
    bytes glb = busy_scene();
    bake_request request = request_for(span_of(&glb), flags, COUNT_OF(flags));
    fail_each_allocation(&request);
    array_free(&glb);
}

static void added_lights_survive_each_failed_allocation(void **state)
{
    (void)state;
    static const char *const flags[][2] = {
        {"texel_size", "1"},
        {"bounces", "0"},
        {"lights", "[{\"ies\": \"profile\", \"position\": [0, 1, 0], \"intensity\": 2},"
                   " {\"type\": \"directional\", \"intensity\": 1, \"cookie\": \"cookie\"},"
                   " {\"type\": \"rect\", \"position\": [1, 1, 0]}]"},
    };
    bytes glb = model_finish(model_floor_and_lamp());
    bake_request request = request_for(span_of(&glb), flags, COUNT_OF(flags));
    fail_each_allocation(&request);
    array_free(&glb);
}

/* One of each role, a bulb, grass, a rule by material and a shadowless lamp. */
static bytes scene_of_roles(void)
{
    model *m = model_floor_and_lamp();
    model_place(m, model_mesh(m), (pose){0});
    model_box(m, XYZ(0, 0.1, 0), XYZ(1, 1, 1));
    model_sphere(m, XYZ(0, 2, 0), 0.05, 4);
    model_floor(m, XYZ(-1, 0.002, 1), 0.5, 0.5);
    model_material(m, "{}");
    model_room(m, XYZ(-0.02, 0.08, -0.02), XYZ(1.02, 1.02, 1.02));
    model_material(m, "{'alphaMode': 'BLEND', 'pbrMetallicRoughness': {'baseColorFactor': [1, 1, 1, 0.5]}}");
    model_floor(m, XYZ(1.9, 0.002, -1), 0.5, 0.5);
    model_material(m, "{'name': 'Grass', 'doubleSided': true}");
    model_polygon(m, 3, (dvec3[]){{-1, 0, 0}, {-1, 1, 0}, {-1, 0, 1}},
                  (dvec3[]){{0, 1, 0}, {0, 1, 0}, {0, 1, 0}});
    model_place(m, model_mesh(m), (pose){0});
    model_material(m, "{'emissiveFactor': [1, 1, 1]}");
    model_room(m, XYZ(-99, -99, -99), XYZ(99, 99, 99));

    int plate = model_mesh(m);
    model_floor(m, XYZ(-1, 1.5, -1), 0.5, 0.5);
    model_name(m, model_place(m, plate, (pose){0}), "Plate_LOD0");
    model_extras(m, model_place(m, plate, (pose){0}), "{'bake_role': 'lod'}");
    model_slide(m, model_place(m, plate, (pose){0}), XYZ(0, 0, 0), XYZ(1, 0, 0));
    model_extras(m, model_light(m, (lamp){LIGHT_POINT, 1, .at = {1, 3, 1}}), "{'bake_cast_shadow': false}");
    return model_finish(m);
}

static void a_bake_of_roles_survives_each_failed_allocation(void **state)
{
    (void)state;
    static const char *const flags[][2] = {
        {"texel_size", "1"},
        {"bounces", "0"},
        {"indirect_quality", "low"},
        {"polish", "false"},
        {"objects", "[{\"material\": \"Grass\", \"bake_texel_scale\": 2}]"}};
    bytes glb = scene_of_roles();
    bake_request request = request_for(span_of(&glb), flags, COUNT_OF(flags));
    fail_each_allocation(&request);
    array_free(&glb);
}

static void a_bake_of_layers_survives_each_failed_allocation(void **state)
{
    (void)state;
    static const char *const flags[][2] = {{"texel_size", "1"},
                                           {"indirect_quality", "low"},
                                           {"layers", "direction,ao"},
                                           {"probes", "3"},
                                           {"detail_lighting", "vertex"}};
    model *m = model_floor_and_lamp();
    model_extras(m, model_place(m, model_mesh(m), (pose){0}), "{'bake_detail': true}");
    model_floor(m, XYZ(1, 0.5, 1), 0.1, 0.1);
    model_extras(m, model_light(m, (lamp){LIGHT_SUN, .intensity = 1}),
                 "{'bake_group': 'day', 'bake_mode': 'shadowmask'}");
    bytes glb = model_finish(m);
    bake_request request = request_for(span_of(&glb), flags, COUNT_OF(flags));
    fail_each_allocation(&request);
    array_free(&glb);
}

/* The tiles take more than one page, and so become nodes. */
static void compact_formats_survive_each_failed_allocation(void **state)
{
    (void)state;
    static const char *const flags[][2] = {{"texel_size", "0.2"}, {"page_size", "16"},
                                           {"bounces", "0"},      {"polish", "false"},
                                           {"mip_levels", "2"},   {"formats", "ktx2,dds,glb"}};
    model *m = model_new();
    int tiles = model_place(m, model_mesh(m), (pose){0});
    model_floor(m, XYZ(0, 0, 0), 1.5, 1.5);
    model_multiply(m, tiles, 2, (vec3[]){{0, 0, 0}, {2, 0, 0}});
    model_light(m, (lamp){LIGHT_SUN, .intensity = 1});
    model_extras(m, model_light(m, (lamp){LIGHT_SUN, .intensity = 1}), "{'bake_mode': 'shadowmask'}");
    bytes glb = model_finish(m);
    bake_request request = request_for(span_of(&glb), flags, COUNT_OF(flags));
    fail_each_allocation(&request);
    array_free(&glb);
}

/* The floor is too large for a page, keeps its coordinates and has a wall. The sheet's set 1 must move. */
static void a_bake_for_engines_survives_each_failed_allocation(void **state)
{
    (void)state;
    static const char *const flags[][2] = {{"texel_size", "0.25"},
                                           {"bounces", "0"},
                                           {"page_size", "16"},
                                           {"mip_levels", "2"},
                                           {"engine_layout", "true"}};
    model *m = model_floor_and_lamp();
    model_lightmap_uvs(m);
    int sheet = model_mesh(m);
    model_material(m, "{'extensions': {'EXT_other': {'otherTexture': {'texCoord': 1}}}}");
    model_quad(m, XYZ(1, 0, -2), XYZ(1, 0, 2), XYZ(1, 3, 2), XYZ(1, 3, -2));
    model_lightmap_uvs(m);
    model_place(m, sheet, (pose){0});
    model_extras(m, model_place(m, sheet, (pose){.at = {9, 0, 0}}), "{'bake_receive_light': false}");
    bytes glb = model_finish(m);
    bake_request request = request_for(span_of(&glb), flags, COUNT_OF(flags));
    fail_each_allocation(&request);
    array_free(&glb);
}

static void a_compressed_preview_survives_each_failed_allocation(void **state)
{
    (void)state;
    static const char *const flags[][2] = {
        {"texel_size", "0.5"},
        {"bounces", "0"},
        {"quality", "preview"},
        {"sun", "0,45,1"},
        {"lights", "[{\"type\": \"spot\", \"intensity\": 1, \"position\": [0, 1, 0]}]"},
        {"detail_lighting", "vertex"}};
    bytes glb = {0};
    error err;
    expect_ok(file_read("tests/fixtures/draco.glb", &glb, &err), &err);
    bake_request request = request_for(span_of(&glb), flags, COUNT_OF(flags));
    fail_each_allocation(&request);
    array_free(&glb);
}

static void a_glb_cut_short_anywhere_is_refused(void **state)
{
    (void)state;
    bytes glb = busy_scene();
    bake_request request = request_for(span_of(&glb), NULL, 0);
    trial.is_on = trial.is_child = true; /* so that blocks are counted, and none fails */
    for (size_t size = 0; size < glb.count; size++) {
        bool is_whole = false;
        error err;
        request.scene.file.size = size;
        assert_int_equal(bake_once(&request, &(bake_sink){&is_whole, on_progress, NULL, on_file, NULL}, &err),
                         STATUS_BAD_SCENE);
        expect_text(err.message, size < 4 ? "not a GLB" : "cut short");
        assert_true(!is_whole && trial.live_count == 0);
    }
    trial.is_on = trial.is_child = false;
    array_free(&glb);
}

int main(void)
{
    json_set_alloc_funcs(wrap_malloc, wrap_free);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(added_lights_survive_each_failed_allocation),
        cmocka_unit_test(a_busy_bake_survives_each_failed_allocation),
        cmocka_unit_test(a_bake_of_roles_survives_each_failed_allocation),
        cmocka_unit_test(a_bake_of_layers_survives_each_failed_allocation),
        cmocka_unit_test(compact_formats_survive_each_failed_allocation),
        cmocka_unit_test(a_bake_for_engines_survives_each_failed_allocation),
        cmocka_unit_test(a_compressed_preview_survives_each_failed_allocation),
        cmocka_unit_test(a_glb_cut_short_anywhere_is_refused),
    };
    return cmocka_run_group_tests(tests, make_files, free_files);
}
