/* Growable arrays. A zeroed one is empty; what can fail returns false and leaves the array as it was. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdlib.h>

#define ARRAY(type)                                                                                          \
    struct {                                                                                                 \
        type *items; /* NOLINT(bugprone-macro-parentheses) */                                                \
        size_t count, capacity;                                                                              \
    }

#define COUNT_OF(fixed) (sizeof(fixed) / sizeof((fixed)[0]))

/* Makes room for `more` items beyond the count. Pointers into the array may dangle afterwards. */
#define array_reserve(a, more)                                                                               \
    ((a)->capacity - (a)->count >= (size_t)(more) ||                                                         \
     array_grow(&(a)->items, &(a)->capacity, (a)->count, (more), sizeof(__typeof__(*(a)->items))))

#define array_push(a, ...) (array_reserve(a, 1) && ((a)->items[(a)->count++] = (__VA_ARGS__), true))
/* Gives back the room beyond the count. Pointers into the array may dangle afterwards. */
#define array_trim(a) array_shrink(&(a)->items, &(a)->capacity, (a)->count, sizeof *(a)->items)

#define array_free(a) (free((a)->items), (a)->items = NULL, (a)->count = (a)->capacity = 0)

/* Zeroed room for `count` items. NULL means failure, even for a count of 0. */
#define allocate(type, count) ((type *)calloc((size_t)(count) + ((count) == 0), sizeof(type)))

/* Zeroed, and starting on a cache line so that no vector in it straddles two. Release with free. */
void *allocate_aligned(size_t size);

int compare_numbers(const void *left, const void *right); /* each a uint32_t, for qsort and bsearch */

/* For array_reserve: `items` is the address of the array's pointer. */
bool array_grow(void *items, size_t *capacity, size_t count, size_t more, size_t item_size);
bool array_shrink(void *items, size_t *capacity, size_t count, size_t item_size); /* for array_trim */
