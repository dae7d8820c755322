/* Whatever changes the film's texels changes all its channels by the same weights. */
#include "core/film/dilate.h"
#include "host/uv_pool.h"
#include "tests/support/test.h"

enum { SIDE = 9, TEXELS = SIDE * SIDE };
enum { FIRST = CHANNEL_BAKED, SECOND = CHANNEL_LIVE, DIFFERENCE = CHANNEL_DIRECTION };

static vec3 any_light(uint64_t *seed) { return narrow(magnitudes(random_vector(seed, 1))); }

/* The third channel is the first less the second, which any linear change keeps true. */
static film random_film(void)
{
    film f = {0};
    film_page p = {SIDE, SIDE, {allocate(vec3, TEXELS), allocate(vec3, TEXELS), allocate(vec3, TEXELS)}};
    assert_true(p.channels[FIRST] && p.channels[SECOND] && p.channels[DIFFERENCE] && array_push(&f.pages, p));
    uint64_t seed = 1;
    for (int i = 0; i < TEXELS; i++) {
        p.channels[FIRST][i] = any_light(&seed), p.channels[SECOND][i] = any_light(&seed);
        p.channels[DIFFERENCE][i] = narrow(sub(widen(p.channels[FIRST][i]), widen(p.channels[SECOND][i])));
    }
    return f;
}

static void expect_vector(vec3 found, dvec3 wanted)
{
    expect_near(length(sub(widen(found), wanted)), 0, 1e-6);
}

static void expect_linear(const film_page *p)
{
    for (int i = 0; i < TEXELS; i++)
        expect_vector(p->channels[DIFFERENCE][i],
                      sub(widen(p->channels[FIRST][i]), widen(p->channels[SECOND][i])));
}

static void copies_read_every_source_first(void **state)
{
    (void)state;
    film f = random_film();
    const film_page *p = f.pages.items;
    dvec3 first = widen(p->channels[SECOND][0]), second = widen(p->channels[SECOND][1]);
    assert_true(film_copy_texels(&f, (texel_copy[]){{0, 0, 1, 0.5f}, {0, 1, 0, 2}}, 2));
    expect_vector(p->channels[SECOND][0], scale(second, 0.5));
    expect_vector(p->channels[SECOND][1], scale(first, 2));
    expect_linear(p);
    film_free(&f);
}

static void padding_is_filled_in_every_channel(void **state)
{
    (void)state;
    film f = random_film();
    const film_page *p = f.pages.items;
    texel_bits known = texel_bits_for(p), late = texel_bits_for(p);
    assert_true(known.words && late.words);
    *texel_bits_word(&known, 0, 4) = 1 << 3 | 1 << 5;
    dvec3 untouched = widen(p->channels[DIFFERENCE][0]);

    pool *threads;
    error err;
    expect_ok(uv_pool_create(1, &threads, &err), &err);
    expect_ok(film_dilate(p, known, late, false, 2, threads, &err), &err);
    const vec3 *row = &p->channels[DIFFERENCE][(size_t)4 * SIDE];
    expect_vector(row[4], scale(add(widen(row[3]), widen(row[5])), 0.5));
    expect_vector(row[1], widen(row[3]));
    expect_vector(p->channels[DIFFERENCE][0], untouched);
    expect_linear(p);
    uv_pool_free(threads);
    free(known.words);
    free(late.words);
    film_free(&f);
}

static void the_direction_is_no_part_of_the_irradiance(void **state)
{
    (void)state;
    film f = random_film();
    const film_page *p = f.pages.items;
    dvec3 wanted = add(widen(p->channels[FIRST][7]), widen(p->channels[SECOND][7]));
    expect_vector(film_irradiance(p, 7), wanted);
    film_drop_channel(&f, CHANNEL_LIVE);
    expect_vector(film_irradiance(p, 7), widen(p->channels[FIRST][7]));
    film_free(&f);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(copies_read_every_source_first),
        cmocka_unit_test(padding_is_filled_in_every_channel),
        cmocka_unit_test(the_direction_is_no_part_of_the_irradiance),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
