/* What to do with a mesh's own lightmap coordinates: keep them if usable, keep them, or replace them. */
#pragma once

typedef enum { UV_AUTO, UV_KEEP, UV_UNWRAP } uv_mode;
