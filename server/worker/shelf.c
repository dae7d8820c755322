#include "server/worker/shelf.h"

#include "host/files.h"
#include "server/farm/protocol.h"
#include "server/log.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum { WORKERS_MAX = 1024 }; /* on one data folder */

static path inside(const shelf *s, const char *folder, const char *name)
{
    path p;
    snprintf(p.text, sizeof p.text, "%s/%s%s%s", s->root, folder, *name ? "/" : "", name);
    return p;
}

static path scenes_folder(const shelf *s) { return inside(s, "scenes", ""); }
path shelf_scene(const shelf *s, const digest *id) { return inside(s, "scenes", id->hex); }
path shelf_cache(const shelf *s) { return inside(s, "cache", ""); }
path shelf_bake(const shelf *s, const job_id *assignment) { return inside(s, "bakes", assignment->hex); }
path shelf_children(const shelf *s) { return inside(s, "children", ""); }
path shelf_tiles(const shelf *s, const job_id *assignment) { return inside(s, "children", assignment->hex); }

static status lock_folder(const char *data, shelf *s, error *err)
{
    for (int i = 1; i <= WORKERS_MAX; i++) {
        if (snprintf(s->root, sizeof s->root, "%s/worker-%d", data, i) >= (int)sizeof s->root)
            return FAIL(err, STATUS_USAGE, "--data is too long");
        int fd = folder_make(s->root) ? open(s->root, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
        if (fd < 0)
            return FAIL(err, error_means_no_room(errno) ? STATUS_INTERNAL : STATUS_USAGE, "cannot use %s: %s",
                        s->root, strerror(errno));
        if (flock(fd, LOCK_EX | LOCK_NB) == 0) return STATUS_OK;
        close(fd);
    }
    return FAIL(err, STATUS_USAGE, "cannot lock a folder in %s", data);
}

status shelf_open(const char *data, int64_t limit_mb, shelf *out, error *err)
{
    out->limit_bytes = limit_mb << 20;
    TRY(lock_folder(data, out, err));
    return tree_remove(inside(out, "bakes", "").text, err);
}

/* Bakes */

status shelf_prepare_bake(const shelf *s, const job_id *assignment, error *err)
{
    const path needed[] = {scenes_folder(s), shelf_cache(s), shelf_bake(s, assignment)};
    for (size_t i = 0; i < COUNT_OF(needed); i++)
        if (!folder_make(needed[i].text))
            return FAIL(err, STATUS_INTERNAL, "cannot make %s: %s", needed[i].text, strerror(errno));
    return STATUS_OK;
}

/* What cannot be removed now is removed by the next worker to have this folder. */
void shelf_remove_bake(const shelf *s, const job_id *assignment)
{
    error ignored;
    tree_remove(shelf_bake(s, assignment).text, &ignored);
}

/* Scenes */

bool shelf_use_scene(const shelf *s, const digest *id)
{
    path file = shelf_scene(s, id);
    bytes content = {0};
    error ignored;
    bool is_sound = utimensat(AT_FDCWD, file.text, NULL, 0) == 0 &&
                    file_read(file.text, &content, &ignored) == STATUS_OK &&
                    strcmp(digest_of(span_of(&content)).hex, id->hex) == 0;
    array_free(&content);
    return is_sound;
}

/* By way of the assignment's own folder, since another may be adding the same scene. */
status shelf_add_scene(const shelf *s, const job_id *assignment, const digest *id, span content, error *err)
{
    TRY(file_publish(shelf_bake(s, assignment).text, "upload", content, err));
    char written[PATH_MAX];
    TRY(path_join(written, shelf_bake(s, assignment).text, "upload", err));
    if (rename(written, shelf_scene(s, id).text) == 0) return STATUS_OK;
    return FAIL(err, STATUS_INTERNAL, "cannot keep the scene: %s", strerror(errno));
}

typedef struct {
    digest id;
    int64_t size;
    struct timespec used;
} kept_scene;

typedef ARRAY(kept_scene) kept_scene_list;

static int latest_first(const void *a, const void *b)
{
    struct timespec x = ((const kept_scene *)a)->used, y = ((const kept_scene *)b)->used;
    return x.tv_sec != y.tv_sec ? (x.tv_sec < y.tv_sec ? 1 : -1) : (int)(y.tv_nsec - x.tv_nsec);
}

static void list_scenes(const shelf *s, kept_scene_list *out)
{
    DIR *names = opendir(scenes_folder(s).text);
    if (!names) return;
    for (const struct dirent *e; (e = readdir(names));) {
        digest id;
        struct stat info;
        if (scene_id_parse(e->d_name, &id) && fstatat(dirfd(names), e->d_name, &info, 0) == 0 &&
            !array_push(out, (kept_scene){id, info.st_size, info.st_mtim}))
            break;
    }
    closedir(names);
    if (out->count > 0) qsort(out->items, out->count, sizeof *out->items, latest_first);
}

json_t *shelf_trim_scenes(const shelf *s, time_t spared_since)
{
    kept_scene_list scenes = {0};
    list_scenes(s, &scenes);
    json_t *latest = json_array();
    int64_t total = 0;
    for (const kept_scene *k = scenes.items; k < scenes.items + scenes.count; k++) {
        total += k->size;
        if (total > s->limit_bytes && k->used.tv_sec < spared_since)
            unlink(shelf_scene(s, &k->id).text);
        else if (json_array_size(latest) < SCENES_REMEMBERED)
            json_array_append_new(latest, json_string(k->id.hex));
    }
    array_free(&scenes);
    return latest;
}
