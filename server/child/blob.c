#include "server/child/blob.h"

#include "core/exec/cache.h"
#include "host/files.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

blob_name blob_name_of(span content)
{
    cache_key hash = key_of(content);
    blob_name name;
    snprintf(name.hex, sizeof name.hex, "%016" PRIx64 "%016" PRIx64, hash.high, hash.low);
    return name;
}

bool blob_name_parse(const char *text, blob_name *out)
{
    size_t size = sizeof out->hex - 1;
    if (!text || strspn(text, "0123456789abcdef") != size || text[size]) return false;
    memcpy(out->hex, text, size + 1);
    return true;
}

static bool write_all(int fd, span content)
{
    ssize_t written = 0;
    for (size_t done = 0; done < content.size; done += (size_t)written)
        if ((written = write(fd, content.data + done, content.size - done)) < 0) return false;
    return true;
}

status blob_write(const char *folder, const blob_name *name, span content, error *err)
{
    char draft[PATH_MAX], whole[PATH_MAX];
    TRY(path_join(draft, folder, "draft-XXXXXX", err));
    TRY(path_join(whole, folder, name->hex, err));
    if (access(whole, F_OK) == 0) return STATUS_OK;
    int fd = mkostemp(draft, O_CLOEXEC);
    bool ok = fd >= 0 && write_all(fd, content) && rename(draft, whole) == 0;
    status st = ok ? STATUS_OK : FAIL(err, STATUS_INTERNAL, "cannot write %s: %s", whole, strerror(errno));
    if (fd >= 0 && !ok) unlink(draft);
    if (fd >= 0) close(fd);
    return st;
}

status blob_read(const char *folder, const blob_name *name, bytes *out, error *err)
{
    char file[PATH_MAX];
    TRY(path_join(file, folder, name->hex, err));
    TRY(file_read(file, out, err));
    if (strcmp(blob_name_of(span_of(out)).hex, name->hex) == 0) return STATUS_OK;
    return FAIL(err, STATUS_INTERNAL, "%s is damaged", file);
}
