#include "server/store/upload.h"

#include "host/files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

enum { BLOCK_BYTES = 64 * 1024, GZIP_ONLY = 16 + MAX_WBITS };

typedef struct {
    int fd; /* -1 until the first write */
    int64_t size;
    path name; /* empty unless it is in the uploads folder */
} temp_file;

struct upload {
    const data_folder *folder;
    upload_limit limit;
    bool gzipped, disk_full;
    temp_file sent, unzipped;
    struct sha256_ctx hash;
    z_stream inflater;
    bool at_member_end; /* gzip allows one member after another */
};

upload *upload_create(const data_folder *folder, bool gzipped, upload_limit limit)
{
    upload *u = allocate(upload, 1);
    if (!u) return NULL;
    *u = (upload){.folder = folder, .limit = limit, .gzipped = gzipped, .sent.fd = -1, .unzipped.fd = -1};
    sha256_init(&u->hash);
    if (!gzipped || inflateInit2(&u->inflater, GZIP_ONLY) == Z_OK) return u;
    free(u);
    return NULL;
}

static void discard(temp_file *f)
{
    if (f->fd >= 0) close(f->fd);
    if (*f->name.text) unlink(f->name.text);
    *f = (temp_file){.fd = -1};
}

void upload_free(upload *u)
{
    if (!u) return;
    discard(&u->sent);
    discard(&u->unzipped);
    if (u->gzipped) inflateEnd(&u->inflater);
    free(u);
}

bool upload_found_disk_full(const upload *u) { return u->disk_full; }

static status fail_on_disk(upload *u, error *err)
{
    u->disk_full = error_means_no_room(errno);
    return FAIL(err, STATUS_INTERNAL, "cannot store the scene: %s", strerror(errno));
}

status upload_expect(const upload *u, int64_t size, error *err)
{
    if (size <= u->limit.bytes) return STATUS_OK;
    return FAIL(err, STATUS_LIMIT, "the scene is larger than this server's limit of %lld MiB (%s)",
                (long long)(u->limit.bytes >> 20), u->limit.flag);
}

static status append(upload *u, temp_file *f, span part, error *err)
{
    TRY(upload_expect(u, f->size + (int64_t)part.size, err));
    if (f->fd < 0) {
        path name = folder_upload_template(u->folder);
        f->fd = mkostemp(name.text, O_CLOEXEC);
        if (f->fd < 0) return fail_on_disk(u, err);
        f->name = name;
    }
    if (!descriptor_write(f->fd, part)) return fail_on_disk(u, err);
    f->size += (int64_t)part.size;
    return STATUS_OK;
}

status upload_write(upload *u, span part, error *err) { return append(u, &u->sent, part, err); }

static status unzip(upload *u, uint8_t *zipped, size_t size, error *err)
{
    z_stream *z = &u->inflater;
    z->next_in = zipped;
    z->avail_in = (uInt)size;
    do {
        uint8_t block[BLOCK_BYTES];
        if (u->at_member_end) inflateReset(z);
        z->next_out = block;
        z->avail_out = sizeof block;
        int code = inflate(z, Z_NO_FLUSH);
        if (code == Z_MEM_ERROR) return FAIL_MEMORY(err);
        if (code != Z_OK && code != Z_STREAM_END && code != Z_BUF_ERROR)
            return FAIL(err, STATUS_USAGE, "the body is not valid gzip: %s", z->msg ? z->msg : zError(code));
        u->at_member_end = code == Z_STREAM_END;

        span part = {block, sizeof block - z->avail_out};
        sha256_update(&u->hash, part.size, part.data);
        TRY(append(u, &u->unzipped, part, err));
    } while (z->avail_in > 0 || (z->avail_out == 0 && !u->at_member_end));
    return STATUS_OK;
}

static status decode_and_hash(upload *u, error *err)
{
    for (int64_t offset = 0; offset < u->sent.size;) {
        uint8_t block[BLOCK_BYTES];
        ssize_t size = pread(u->sent.fd, block, sizeof block, offset);
        if (size <= 0) return fail_on_disk(u, err);
        if (u->gzipped)
            TRY(unzip(u, block, size, err));
        else
            sha256_update(&u->hash, size, block);
        offset += size;
    }
    if (u->gzipped && u->sent.size > 0 && !u->at_member_end)
        return FAIL(err, STATUS_USAGE, "the body is not valid gzip: it ends too soon");
    return STATUS_OK;
}

static status publish(upload *u, temp_file *scene, uploaded *out, error *err)
{
    if (scene->size == 0) return FAIL(err, STATUS_USAGE, "the body is empty: send a GLB or a glTF");
    out->id = digest_finish(&u->hash);
    out->size = scene->size;
    path name = folder_scene(u->folder, &out->id);
    out->is_new = !folder_use_scene(u->folder, &out->id);
    if (out->is_new) {
        if (fsync(scene->fd) != 0 || rename(scene->name.text, name.text) != 0) return fail_on_disk(u, err);
        scene->name.text[0] = '\0';
    }
    /* Even for a known scene: the concurrent upload that stored it may not have got this far. */
    return folder_sync_scenes(u->folder, err);
}

status upload_finish(upload *u, uploaded *out, error *err)
{
    status st = decode_and_hash(u, err);
    if (st == STATUS_OK) st = publish(u, u->gzipped ? &u->unzipped : &u->sent, out, err);
    discard(&u->sent);
    discard(&u->unzipped);
    return st;
}
