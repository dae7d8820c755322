/* Our decoder, against what meshoptimizer's own encoder wrote. tests/fixtures/make has the recipe. */
#include "core/io/gltf/meshopt_v1.h"
#include "host/files.h"
#include "tests/support/test.h"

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

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_kind_of_row_and_delta_is_decoded),
        cmocka_unit_test(a_stream_of_another_length_is_refused),
        cmocka_unit_test(colours_become_rgb_of_full_range),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
