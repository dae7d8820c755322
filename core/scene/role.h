/* Roles: how an engine draws an object, which decides whether it is lit and what it blocks. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

typedef enum {
    ROLE_STATIC,
    ROLE_MOVING,
    ROLE_HIDDEN,
    ROLE_BACKDROP,
    ROLE_OUTLINE,
    ROLE_LOD,
    ROLE_COUNT
} role_kind;

extern const char *const role_names[ROLE_COUNT];

/* What the user has said of something that can also be left to the bake. */
typedef enum { CHOICE_AUTO, CHOICE_NO, CHOICE_YES } user_choice;

/* Zeroed, nothing is known. */
typedef struct {
    role_kind kind;
    const char *reason;                       /* for users; NULL while its geometry may yet give it a role */
    user_choice casts_shadow, receives_light; /* these overrule the role */
    uint32_t mover;         /* the same for all the parts of one moving thing; 0 if it stands still */
    uint32_t family;        /* the same for all the levels of detail of one thing; 0 if it has none */
    bool has_level_by_name; /* which its place has yet to confirm */
    uint32_t level;         /* among those, from 0 for the finest */
} object_role;

/* A coarser level would shadow its finest. */
static inline bool role_is_shadowless_level(const object_role *role)
{
    return role->kind == ROLE_LOD && role->casts_shadow != CHOICE_YES;
}

/* From close by. */
static inline bool role_is_drawn(role_kind kind) { return kind != ROLE_HIDDEN && kind != ROLE_LOD; }
