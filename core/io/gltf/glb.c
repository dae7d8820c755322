#include "core/io/gltf/glb.h"

#include <string.h>

enum { MAGIC = 0x46546C67, CHUNK_JSON = 0x4E4F534A, CHUNK_BIN = 0x004E4942 };
enum { HEADER_SIZE = 12, CHUNK_HEADER_SIZE = 8 };

static uint32_t load_word(const uint8_t *at)
{
    uint32_t word;
    memcpy(&word, at, sizeof word);
    return word;
}

static uint8_t *store_word(uint8_t *at, size_t value)
{
    uint32_t word = (uint32_t)value;
    memcpy(at, &word, sizeof word);
    return at + sizeof word;
}

status glb_split(span file, span *text, span *chunk, error *err)
{
    *text = file;
    *chunk = (span){0};
    if (file.size < 4 || load_word(file.data) != MAGIC) return STATUS_OK;
    if (file.size < HEADER_SIZE) return FAIL(err, STATUS_BAD_SCENE, "the GLB is cut short in its header");

    uint32_t version = load_word(file.data + 4), size = load_word(file.data + 8);
    if (version > UINT8_MAX) /* its zero bytes are gone */
        return FAIL(err, STATUS_BAD_SCENE,
                    "the GLB is damaged, as if copied as text; with curl, send it by --data-binary, not -d");
    if (version != 2)
        return FAIL(err, STATUS_BAD_SCENE, "the GLB is version %u, and only 2 is read", version);
    if (size > file.size)
        return FAIL(err, STATUS_BAD_SCENE, "the GLB is cut short: it has %zu of its %u bytes", file.size,
                    size);

    *text = (span){0};
    for (size_t at = HEADER_SIZE; at + CHUNK_HEADER_SIZE <= size;) {
        span content = {file.data + at + CHUNK_HEADER_SIZE, load_word(file.data + at)};
        uint32_t type = load_word(file.data + at + 4);
        if (content.size > size - at - CHUNK_HEADER_SIZE)
            return FAIL(err, STATUS_BAD_SCENE, "the GLB's chunk at byte %zu runs past its end", at);
        if (type == CHUNK_JSON && at == HEADER_SIZE) *text = content;
        if (type == CHUNK_BIN && !chunk->data) *chunk = content;
        at += CHUNK_HEADER_SIZE + content.size;
    }
    return text->data ? STATUS_OK : FAIL(err, STATUS_BAD_SCENE, "the GLB does not start with a JSON chunk");
}

size_t glb_text_size(span start, size_t file_size)
{
    if (start.size < HEADER_SIZE + CHUNK_HEADER_SIZE) return 0;
    if (load_word(start.data) != MAGIC) return file_size;
    uint32_t size = load_word(start.data + HEADER_SIZE);
    return load_word(start.data + 4) == 2 && size < load_word(start.data + 8) ? size : 0;
}

status glb_check_size(size_t size, error *err)
{
    if (size < UINT32_MAX) return STATUS_OK;
    return FAIL(err, STATUS_LIMIT, "the scene needs more than the 4 GiB that a GLB can hold");
}

status glb_join(span text, size_t chunk_size, bytes *glb, uint8_t **chunk, error *err)
{
    size_t text_room = glb_align(text.size), chunk_room = glb_align(chunk_size);
    size_t size = HEADER_SIZE + CHUNK_HEADER_SIZE + text_room;
    if (chunk_size) size += CHUNK_HEADER_SIZE + chunk_room;
    TRY(glb_check_size(size, err));

    uint8_t *at = allocate(uint8_t, size);
    if (!at) return FAIL_MEMORY(err);
    *glb = (bytes){at, size, size};

    at = store_word(at, MAGIC);
    at = store_word(at, 2);
    at = store_word(at, size);
    at = store_word(at, text_room);
    at = store_word(at, CHUNK_JSON);
    memset(at, ' ', text_room);
    memcpy(at, text.data, text.size);
    at += text_room;
    if (chunk_size) {
        at = store_word(at, chunk_room);
        at = store_word(at, CHUNK_BIN);
    }
    *chunk = at;
    return STATUS_OK;
}
