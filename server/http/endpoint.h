/* HOST or HOST:PORT, as in --listen and in a Host header. Nothing here looks a name up. */
#pragma once
#include <stdbool.h>

typedef struct {
    char host[256];   /* without the brackets of an IPv6 address */
    const char *port; /* points into the text; empty if there is none */
} endpoint;

bool endpoint_parse(const char *text, endpoint *out);
bool endpoint_is_address(const endpoint *e);  /* rather than a name */
bool endpoint_is_loopback(const endpoint *e); /* whether it can only mean this machine */
