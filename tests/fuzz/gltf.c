/* The glTF reader, up to a scene with its images, and the packer. */
#include "core/io/gltf/gltf.h"
#include "core/io/gltf/light_images.h"
#include "tests/fuzz/fuzz.h"

/* Few mutations of a GLB leave its lengths right. So an input may also be a GLB from its JSON on, and then
 * gets lengths that fit. False for any other input. */
static bool frame(span input, bytes *glb)
{
    enum { WORD = 4, FILE_HEADER = 12, CHUNK_HEADER = 8 };
    const uint8_t *mark = memmem(input.data, input.size, "BIN", WORD);
    if (!mark || input.data[0] != '{' || mark - input.data < WORD) return false;
    uint32_t json_size = (uint32_t)(mark - input.data) - WORD, padding = -json_size % WORD;
    uint32_t buffer_size = (uint32_t)input.size - json_size - CHUNK_HEADER;
    uint32_t sizes[] = {2, FILE_HEADER + CHUNK_HEADER + (uint32_t)input.size + padding, json_size + padding};
    return bytes_append(glb, "glTF", WORD) && bytes_append(glb, sizes, sizeof sizes) &&
           bytes_append(glb, "JSON", WORD) && bytes_append(glb, input.data, json_size) &&
           bytes_append(glb, "   ", padding) && bytes_append(glb, &buffer_size, WORD) &&
           bytes_append(glb, mark, WORD + buffer_size);
}

static status read_beside(void *input, const char *path, bytes *out, error *err)
{
    (void)path;
    const span *content = input;
    return bytes_append(out, content->data, content->size) ? STATUS_OK : FAIL_MEMORY(err);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    span input = {data, size};
    bytes glb = {0}, packed = {0};
    gltf_source source = {frame(input, &glb) ? span_of(&glb) : input, read_beside, &input, fuzz_limits()};
    error err;
    gltf *doc = NULL;
    scene s = {0};
    gltf_faults faults = {0};
    if (gltf_parse(&source, &doc, &err) == STATUS_OK && gltf_read_scene(doc, &s, &err) == STATUS_OK) {
        gltf_read_images(doc, &s, true, &(pool){.threads = 1}, &faults, &err);
        light_images_read(doc, &s, &faults, &err);
        gltf_pack(&source, &packed, &err);
    }
    array_free(&faults);
    scene_free(&s);
    gltf_free(doc);
    array_free(&packed);
    array_free(&glb);
    return 0;
}
