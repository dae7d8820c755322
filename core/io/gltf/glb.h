/* The binary container: a header, a chunk of JSON and a chunk of data. */
#pragma once
#include "core/base/bytes.h"
#include "core/base/error.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "glTF's numbers are read as they lie");

/* A file that is no GLB is all text. The data of *chunk is NULL where there is no binary chunk. */
status glb_split(span file, span *text, span *chunk, error *err);

/* How much text a file has, as far as its start and its size tell. 0 for a GLB whose header is not sound. */
size_t glb_text_size(span start, size_t file_size);

/* Writes the whole container but the binary chunk's content, which is left zeroed at *chunk. */
status glb_join(span text, size_t chunk_size, bytes *glb, uint8_t **chunk, error *err);

status glb_check_size(size_t size, error *err);

static inline size_t glb_align(size_t size) { return (size + 3) / 4 * 4; }
