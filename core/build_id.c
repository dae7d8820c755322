#include "core/build_id.h"

#include "core/base/bytes.h"
#include "core/io/gltf/draco_codec.h"

#include <jansson.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include <jpeglib.h> /* which needs stdio.h first */
#include <meshoptimizer.h>
#include <openexr.h>
#include <spng.h>
#include <webp/decode.h>
#include <zlib.h>
#include <zstd.h>

enum { ID_DIGITS = 12 };

/* Written once, before main. */
static build_part parts[16];
static size_t part_count;
static char id[ID_DIGITS + 1];

__attribute__((format(printf, 2, 3))) static void add_part(const char *name, const char *format, ...)
{
    build_part *part = &parts[part_count++];
    part->name = name;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(part->version, sizeof part->version, format, arguments);
    va_end(arguments);
}

/* OpenEXR's decoder of lossy DWA skies has code for each of these, and each rounds in its own way. */
static const char *cpu_kind(void)
{
#if defined(__x86_64__)
    __builtin_cpu_init();
    return __builtin_cpu_supports("avx") ? "x86-64 with AVX" : "x86-64";
#elif defined(__aarch64__)
    return "arm64";
#else
    return "other";
#endif
}

/* libjpeg, Draco and meshoptimizer cannot be asked, so theirs are the versions that were built against. */
static void find_parts(void)
{
    int major, minor, patch;
    exr_get_library_version(&major, &minor, &patch, NULL);
    add_part("sources", "%s", BUILD_ID);
    add_part("compiler", "%s", __VERSION__);
    add_part("cpu", "%s", cpu_kind());
    add_part("draco", "%s", draco_version());
    add_part("jansson", "%s", jansson_version_str());
    add_part("libjpeg-turbo", "%d", LIBJPEG_TURBO_VERSION_NUMBER);
    add_part("libspng", "%s", spng_version_string());
    add_part("libwebp", "%x", (unsigned)WebPGetDecoderVersion());
    add_part("meshoptimizer", "%d", MESHOPTIMIZER_VERSION);
    add_part("openexr", "%d.%d.%d", major, minor, patch);
    add_part("zlib", "%s", zlibVersion());
    add_part("zstd", "%s", ZSTD_versionString());
}

__attribute__((constructor)) static void find_id(void)
{
    find_parts();
    struct sha256_ctx hash;
    sha256_init(&hash);
    for (const build_part *part = parts; part < parts + part_count; part++)
        sha256_update(&hash, sizeof part->version, (const uint8_t *)part->version);
    memcpy(id, digest_finish(&hash).hex, ID_DIGITS);
}

const char *bake_build_id(void) { return id; }

const build_part *bake_build_part(size_t index) { return index < part_count ? &parts[index] : NULL; }
