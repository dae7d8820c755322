/* Our decoder, against what meshoptimizer's own encoder wrote. tests/fixtures/make has the recipe. */
#include "core/base/vec.h"
#include "core/io/gltf/meshopt_filters.h"
#include "core/io/gltf/meshopt_v1.h"
#include "host/files.h"
#include "tests/support/test.h"

#include <meshoptimizer.h>

enum { COUNT = 300, WORDS = 10 };

static bytes read_stream(void)
{
    bytes stream = {0};
    error err;
    expect_ok(file_read("tests/fixtures/words.meshopt", &stream, &err), &err);
    return stream;
}

static void every_kind_of_row_and_delta_is_decoded(void **state)
{
    (void)state;
    bytes stream = read_stream();
    uint32_t words[COUNT][WORDS];
    assert_int_equal(meshopt_v1_decode(words, COUNT, sizeof *words, stream.items, stream.count), 0);
    for (uint32_t i = 0; i < COUNT; i++) {
        uint32_t noise = i * i * 0x9E3779B1u;
        uint32_t wanted[WORDS] = {7,
                                  i,
                                  300 * i,
                                  noise,
                                  noise >> 24 << 13,
                                  noise >> 31,
                                  noise >> 30,
                                  noise >> 29,
                                  i % 50 ? 0 : noise,
                                  i < 99 ? noise : i};
        assert_memory_equal(words[i], wanted, sizeof wanted);
    }
    array_free(&stream);
}

static void a_stream_of_another_length_is_refused(void **state)
{
    (void)state;
    bytes stream = read_stream();
    uint32_t words[COUNT][WORDS];
    for (size_t size = 0; size < stream.count; size++)
        assert_int_equal(meshopt_v1_decode(words, COUNT, sizeof *words, stream.items, size), -1);
    assert_int_equal(meshopt_v1_decode(words, COUNT / 2, sizeof *words, stream.items, stream.count), -1);
    array_free(&stream);
}

static void colours_become_rgb_of_full_range(void **state)
{
    (void)state;
    uint8_t small[] = {8, 3, (uint8_t)-2, 8 | 5}; /* of 4 bits */
    meshopt_v1_filter_color(small, 1, sizeof small);
    assert_memory_equal(small, ((uint8_t[]){13 * 17, 6 * 17, 7 * 17, 11 * 17}), sizeof small);

    uint16_t large[] = {100, (uint16_t)-50, 20, 255}; /* of 8 */
    meshopt_v1_filter_color(large, 1, sizeof large);
    assert_memory_equal(large, ((uint16_t[]){30 * 257, 120 * 257, 130 * 257, 65535}), sizeof large);
}

static void expect_within_a_step(const int16_t ours[4], const int16_t theirs[4])
{
    for (int k = 0; k < 4; k++) assert_in_range(ours[k] - theirs[k] + 1, 0, 2);
}

static void directions_and_turns_are_within_a_step_of_the_librarys(void **state)
{
    (void)state;
    for (int i = 0; i < COUNT; i++) {
        dvec3 d = unit((dvec3){sin(i), cos(i * 1.7), sin(i * 0.3)}), axis = scale(d, sin(i * 0.1));
        const float direction[] = {(float)d.x, (float)d.y, (float)d.z, i % 2 ? 1 : -1};
        const float turn[] = {(float)axis.x, (float)axis.y, (float)axis.z, (float)cos(i * 0.1)};
        int16_t ours[4], theirs[4];
        meshopt_encodeFilterOct(ours, 1, sizeof ours, 12, direction);
        memcpy(theirs, ours, sizeof ours);
        meshopt_filter_octahedral(ours, 1, sizeof ours), meshopt_decodeFilterOct(theirs, 1, sizeof ours);
        expect_within_a_step(ours, theirs);

        meshopt_encodeFilterQuat(ours, 1, sizeof ours, 12, turn);
        memcpy(theirs, ours, sizeof ours);
        meshopt_filter_quaternion(ours, 1, sizeof ours), meshopt_decodeFilterQuat(theirs, 1, sizeof ours);
        expect_within_a_step(ours, theirs);

        int8_t packed[4], wanted[4];
        meshopt_pack_direction(direction, packed);
        meshopt_encodeFilterOct(wanted, 1, sizeof wanted, 8, direction);
        assert_memory_equal(packed, wanted, sizeof packed);
        meshopt_filter_octahedral(packed, 1, sizeof packed);
        for (int k = 0; k < 4; k++) expect_near(packed[k] / 127.0 + 2, direction[k] + 2, 0.02);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_kind_of_row_and_delta_is_decoded),
        cmocka_unit_test(a_stream_of_another_length_is_refused),
        cmocka_unit_test(colours_become_rgb_of_full_range),
        cmocka_unit_test(directions_and_turns_are_within_a_step_of_the_librarys),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
