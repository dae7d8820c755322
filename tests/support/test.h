/* cmocka, with what it needs before it, and the checks that every test wants. */
#pragma once
#include "core/base/error.h"
#include "core/base/vec.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

/* Like assert_true, with a message. The abort is never reached: it tells the analyser that the test ends. */
#define expect(condition, ...)                                                                               \
    do {                                                                                                     \
        if (!(condition)) {                                                                                  \
            print_error("ERROR: " __VA_ARGS__);                                                              \
            print_error("\n");                                                                               \
            _fail(__FILE__, __LINE__);                                                                       \
            abort();                                                                                         \
        }                                                                                                    \
    } while (0)

#define expect_ok(call, err) expect((call) == STATUS_OK, "%s", (err)->message)
#define expect_text(text, part) expect(strstr(text, part), "\"%s\" is not in \"%s\"", part, text)

#define expect_near(value, wanted, tolerance)                                                                \
    expect(fabs((double)(value) - (wanted)) <= (tolerance), "%s is %.9g, not %.9g", #value, (double)(value), \
           (double)(wanted))

/* Seeded random numbers: uniform in [low, high). */
static inline double random_between(uint64_t *seed, double low, double high)
{
    *seed = *seed * 6364136223846793005u + 1442695040888963407u;
    return low + (high - low) * (double)(*seed >> 11) * 0x1p-53;
}

static inline int random_below(uint64_t *seed, int count) { return (int)random_between(seed, 0, count); }

/* How many seeds a property test tries: `usual`, unless the environment has a number under `name`. */
static inline long seed_count(const char *name, long usual)
{
    const char *asked = getenv(name);
    return asked ? strtol(asked, NULL, 10) : usual;
}

static inline dvec3 random_vector(uint64_t *seed, double size)
{
    double x = random_between(seed, -size, size), y = random_between(seed, -size, size);
    return (dvec3){x, y, random_between(seed, -size, size)};
}
