/* A child may go on running while its files are taken, so each is moved out of its reach before it is
 * checked.
 */
#include "server/child/internal.h"

#include "host/disk_cache.h"
#include "host/files.h"
#include "server/child/protocol.h"
#include "server/log.h"
#include "server/tiles.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

static status take(const child *c, const char *name, const char *to, int64_t *size, error *err)
{
    char output[PATH_MAX], from[PATH_MAX];
    TRY(path_join(output, c->folder, CHILD_OUTPUT, err));
    TRY(path_join(from, output, name, err));
    struct stat info;
    if (rename(from, to) != 0 || lstat(to, &info) != 0)
        return FAIL(err, STATUS_INTERNAL, "cannot take the bake's file \"%s\": %s", name, strerror(errno));
    *size = info.st_size;
    if (S_ISREG(info.st_mode)) return STATUS_OK;
    tree_remove(to, err);
    return FAIL(err, STATUS_INTERNAL, "the bake's \"%s\" is no file", name);
}

status outbox_take_file(const child *c, const char *name, int64_t size, error *err)
{
    char path[PATH_MAX];
    int64_t found = -1;
    TRY(path_join(path, c->bake.folder, name, err));
    if (*name && *name != '.' && !strchr(name, '/')) TRY(take(c, name, path, &found, err));
    if (size >= 0 && found == size) return STATUS_OK;
    return FAIL(err, STATUS_INTERNAL, "the bake reported a file \"%s\" that it has not written", name);
}

status outbox_take_tiles(const child *c, const char *light, error *err)
{
    char path[PATH_MAX];
    if (tiles_path(c->tiles, light, path)) return take(c, light, path, &(int64_t){0}, err);
    return FAIL(err, STATUS_INTERNAL, "the bake reported tiles of an unknown light \"%s\"", light);
}

status outbox_keep_result(const child *c, error *err)
{
    const child_rules *rules = &c->pool->rules;
    char above[PATH_MAX], inbox[PATH_MAX];
    TRY(path_join(above, c->bake.folder, "..", err));
    TRY(path_join(inbox, c->folder, CHILD_INBOX, err));
    TRY(folder_sync(c->bake.folder, err));
    TRY(folder_sync(above, err));
    if (disk_cache_adopt(&(disk_cache_place){rules->cache, inbox, rules->cache_bytes}, err) != STATUS_OK)
        log_warning("cache not filled", log_text("error", err->message));
    return STATUS_OK;
}

/* While the child lives its own folder stays, since its sandbox would not know another of the same name. */
void outbox_clear(const child *c, bool is_gone)
{
    char path[PATH_MAX];
    error ignored;
    if (path_join(path, c->folder, CHILD_OUTPUT, &ignored) == STATUS_OK) tree_remove(path, &ignored);
    if (path_join(path, c->folder, CHILD_INBOX, &ignored) == STATUS_OK) tree_remove(path, &ignored);
    if (!is_gone) return;
    tree_remove(c->folder, &ignored);
    tiles_remove(c->tiles);
}
