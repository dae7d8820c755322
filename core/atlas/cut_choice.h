/* Chooses the contact lines that are worth a cut. Polish repairs the texels at the others. */
#pragma once
#include "core/atlas/contacts.h"

typedef enum {
    CUT_WHERE_NEEDED, /* between two sides that can both be seen, which no repair can serve */
    CUT_WHERE_CHEAP,  /* and round solids too, if that takes few vertices */
    CUT_EVERYWHERE,
} cut_policy;

/* Appends them in their order. False if memory runs out. */
bool cuts_choose(const placed_chart *c, chart_contacts *found, cut_policy policy, cut_lines *out);
