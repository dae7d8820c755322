/* Our compressor, judged by zlib's decompressor. */
#include "core/base/scramble.h"
#include "core/io/image/deflate.h"
#include "tests/support/test.h"

#include <zlib.h>

enum { MOST = 200000 };

/* Returns the compressed size. */
static size_t round_trip(const uint8_t *data, size_t size, size_t stride)
{
    bytes packed = {0};
    assert_true(deflate_rows((span){data, size}, (size_t[]){stride, 3 * stride}, &packed));
    uint8_t *unpacked = allocate(uint8_t, size);
    uLongf unpacked_size = size;
    uLong used = packed.count;
    assert_int_equal(uncompress2(unpacked, &unpacked_size, packed.items, &used), Z_OK);
    assert_int_equal(used, packed.count);
    assert_int_equal(unpacked_size, size);
    assert_memory_equal(unpacked, data, size);
    free(unpacked);
    array_free(&packed);
    return used;
}

static void runs_and_like_rows_shrink_and_noise_hardly_grows(void **state)
{
    (void)state;
    uint8_t *data = allocate(uint8_t, MOST);
    assert_in_range(round_trip(data, MOST, 1000), 0, MOST / 100);
    for (size_t i = 0; i < MOST; i++) data[i] = (uint8_t)scramble(i % 3000 + 1);
    assert_in_range(round_trip(data, MOST, 1000), 0, MOST / 25);
    assert_in_range(round_trip(data, MOST, 999), MOST * 0.99, MOST * 1.01);
    free(data);
}

/* Noise, runs and copies in turn, of all lengths, with strides either side of the window's size. */
static void any_mixture_comes_back(void **state)
{
    (void)state;
    static const size_t strides[] = {1, 2, 5, 64, 1000, 10922, 10923, 32768, 32769};
    uint8_t *data = allocate(uint8_t, MOST);
    uint64_t seed = 0;
    for (size_t k = 0; k < COUNT_OF(strides); k++) {
        for (size_t i = 0; i < MOST;) {
            size_t back = (size_t[]){0, 1, strides[k], 3 * strides[k]}[scramble(++seed) % 4];
            for (size_t left = scramble(++seed) % 300; left > 0 && i < MOST; left--, i++)
                data[i] = back && back <= i ? data[i - back] : (uint8_t)scramble(++seed);
        }
        for (size_t size = 1; size < 40; size++) round_trip(data + MOST - size, size, strides[k]);
        for (size_t size = 32767; size <= 32769; size++) round_trip(data + MOST - size, size, strides[k]);
        round_trip(data, MOST, strides[k]);
    }
    free(data);
}

/* Uses that grow as the Fibonacci numbers do would give the rarest byte a word of 20 bits. */
static void rare_bytes_get_words_of_a_legal_length(void **state)
{
    (void)state;
    uint8_t *data = allocate(uint8_t, MOST);
    size_t size = 0;
    for (size_t value = 0, uses = 1, next = 2; value < 20; value++, next += uses, uses = next - uses)
        for (size_t i = 0; i < uses; i++, size++) {
            size_t place = scramble(size) % (size + 1);
            data[size] = data[place], data[place] = (uint8_t)value;
        }
    assert_in_range(round_trip(data, size, 100), 0, size * 0.4);
    free(data);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(runs_and_like_rows_shrink_and_noise_hardly_grows),
        cmocka_unit_test(any_mixture_comes_back),
        cmocka_unit_test(rare_bytes_get_words_of_a_legal_length),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
