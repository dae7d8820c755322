/* An entry's file is its content, and then a checksum of that and of its key. So files are written in place,
 * with no lock, rename or sync: one that is torn, by a crash or by two writers, just fails its check.
 *
 * Listing a full folder takes longer than a small rebake, so its size is tallied as it grows: each entry
 * appends a byte for each of its blocks to the file TALLY. That counts a replaced entry twice, and so never
 * too little. Only when the tally passes the limit is the folder listed, trimmed, and the tally set right. */
#include "host/disk_cache.h"

#include "host/files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/uio.h>
#include <unistd.h>

#define TALLY "beambake.tally"
#define USED "used" /* in an inbox: the keys that were found in the folder, which it may not touch */
#define SUFFIX ".beambake"
#define BLOCK_BYTES 4096
#define KEPT_SHARE 0.8 /* of the limit, after a trim: so that the next bake need not trim again */

/* A name might be a link or a pipe, if someone else has been at the folder. */
#define CAREFULLY (O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC)

typedef struct {
    char text[2 * sizeof(cache_key) + sizeof SUFFIX];
} entry_name;

typedef struct {
    cache cache; /* first, so that the two pointers are one */
    const disk_cache_place *place;
    int folder, inbox; /* -1 where there is none, as for the next */
    int tally;         /* or, with an inbox, its USED */
    bool tally_is_new; /* and so says nothing */
    uint64_t limit_blocks;
    atomic_llong room_blocks; /* that this bake may yet write */
} disk_cache;

static entry_name name_of(cache_key key)
{
    entry_name name;
    snprintf(name.text, sizeof name.text, "%016" PRIx64 "%016" PRIx64 SUFFIX, key.high, key.low);
    return name;
}

static uint64_t blocks_of(uint64_t size) { return size / BLOCK_BYTES + 1; }

static cache_key checksum(cache_key key, span content)
{
    key_add(&key, content.data, content.size);
    return key;
}

static bool add_to_tally(const disk_cache *c, uint64_t blocks)
{
    static const char marks[4096];
    for (ssize_t put; blocks > 0; blocks -= (uint64_t)put)
        if ((put = write(c->tally, marks, blocks < sizeof marks ? blocks : sizeof marks)) <= 0) return false;
    return true;
}

/* Entries ---------------------------------------------------------------------------------------------- */

static bool read_entry(int fd, cache_key key, bytes *out)
{
    struct stat info;
    cache_key stated;
    if (fstat(fd, &info) != 0 || info.st_size < (off_t)sizeof stated) return false;
    size_t size = (size_t)info.st_size - sizeof stated;
    if (!array_reserve(out, size + 1) ||
        readv(fd, (struct iovec[]){{out->items, size}, {&stated, sizeof stated}}, 2) != info.st_size)
        return false;
    out->count = size;
    return key_equals(stated, checksum(key, span_of(out)));
}

/* A file's time of modification is its last use. Where this fails, an entry is only evicted sooner. */
static bool note_use(const disk_cache *c, cache_key key, int fd)
{
    return c->inbox < 0 ? futimens(fd, NULL) == 0 : write(c->tally, &key, sizeof key) > 0;
}

static bool get(cache *base, cache_key key, bytes *out)
{
    const disk_cache *c = (disk_cache *)base;
    entry_name name = name_of(key);
    int fd = c->inbox < 0 ? -1 : openat(c->inbox, name.text, O_RDONLY | CAREFULLY);
    if (fd < 0) fd = openat(c->folder, name.text, O_RDONLY | CAREFULLY);
    if (fd < 0) return false;
    bool found = read_entry(fd, key, out);
    if (found) note_use(c, key, fd);
    close(fd);
    return found;
}

static void put(cache *base, cache_key key, span content)
{
    disk_cache *c = (disk_cache *)base;
    cache_key sum = checksum(key, content);
    off_t size = (off_t)(content.size + sizeof sum);
    long long blocks = (long long)blocks_of((uint64_t)size);
    if (atomic_fetch_sub(&c->room_blocks, blocks) < blocks) return;
    if (c->inbox < 0 && !add_to_tally(c, (uint64_t)blocks)) return;

    entry_name name = name_of(key);
    int folder = c->inbox < 0 ? c->folder : c->inbox;
    int fd = openat(folder, name.text, O_WRONLY | O_CREAT | CAREFULLY, 0666);
    if (fd < 0) return;
    const struct iovec parts[] = {{(void *)content.data, content.size}, {&sum, sizeof sum}};
    if (writev(fd, parts, 2) != size || (lseek(fd, 0, SEEK_END) != size && ftruncate(fd, size) != 0))
        unlinkat(folder, name.text, 0);
    close(fd);
}

/* The limit -------------------------------------------------------------------------------------------- */

typedef struct {
    entry_name name;
    uint64_t blocks;
    struct timespec used;
} entry_info;

typedef ARRAY(entry_info) entry_list;

static bool list_entries(int folder, entry_list *out)
{
    int fd = openat(folder, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *names = fd < 0 ? NULL : fdopendir(fd);
    if (!names) {
        if (fd >= 0) close(fd);
        return false;
    }
    bool ok = true;
    for (const struct dirent *e; ok && (e = readdir(names));) {
        size_t digits = strspn(e->d_name, "0123456789abcdef");
        struct stat info;
        if (digits != 2 * sizeof(cache_key) || strcmp(e->d_name + digits, SUFFIX) != 0 ||
            fstatat(folder, e->d_name, &info, AT_SYMLINK_NOFOLLOW) != 0 || !S_ISREG(info.st_mode))
            continue;
        entry_info entry = {.blocks = blocks_of((uint64_t)info.st_size), .used = info.st_mtim};
        memcpy(entry.name.text, e->d_name, sizeof entry.name.text);
        ok = array_push(out, entry);
    }
    closedir(names);
    return ok;
}

static int newest_first(const void *left, const void *right)
{
    struct timespec a = ((const entry_info *)left)->used, b = ((const entry_info *)right)->used;
    if (a.tv_sec != b.tv_sec) return a.tv_sec > b.tv_sec ? -1 : 1;
    return (a.tv_nsec < b.tv_nsec) - (a.tv_nsec > b.tv_nsec);
}

static bool trim(const disk_cache *c)
{
    if (!c->tally_is_new && (uint64_t)lseek(c->tally, 0, SEEK_END) <= c->limit_blocks) return true;
    entry_list all = {0};
    bool ok = list_entries(c->folder, &all);
    if (all.count) qsort(all.items, all.count, sizeof(entry_info), newest_first);
    uint64_t kept = 0;
    for (size_t i = 0; ok && i < all.count; i++) {
        const entry_info *e = &all.items[i];
        if (kept + e->blocks <= KEPT_SHARE * c->limit_blocks || unlinkat(c->folder, e->name.text, 0) != 0)
            kept += e->blocks;
    }
    array_free(&all);
    return ok && ftruncate(c->tally, (off_t)kept) == 0;
}

/* Opening and closing ---------------------------------------------------------------------------------- */

static int open_folder(const char *path) { return open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC); }

static void release(const disk_cache *c)
{
    const int fds[] = {c->folder, c->inbox, c->tally};
    for (size_t i = 0; i < COUNT_OF(fds); i++)
        if (fds[i] >= 0) close(fds[i]);
}

static disk_cache closed_cache(const disk_cache_place *place)
{
    return (disk_cache){{get, put}, place, -1, -1, -1, .limit_blocks = place->limit_bytes / BLOCK_BYTES};
}

/* A bake gets no more than half of the free disk, so that its result still fits. */
static status attach(const disk_cache_place *place, disk_cache *c, error *err)
{
    *c = closed_cache(place);
    const char *written = place->inbox ? place->inbox : place->folder;
    int *fd = place->inbox ? &c->inbox : &c->folder;
    struct statvfs disk;
    bool ok = folder_make(written) && (*fd = open_folder(written)) >= 0 && fstatvfs(*fd, &disk) == 0;
    if (ok && place->inbox) c->folder = open_folder(place->folder);
    c->tally_is_new = ok && faccessat(*fd, TALLY, F_OK, 0) != 0;
    if (ok)
        c->tally = openat(*fd, place->inbox ? USED : TALLY, O_WRONLY | O_APPEND | O_CREAT | CAREFULLY, 0666);
    if (c->tally < 0)
        return FAIL(err, STATUS_USAGE, "cannot keep a cache in %s: %s", written, strerror(errno));
    uint64_t spare = disk.f_bavail * disk.f_frsize / BLOCK_BYTES / 2;
    atomic_store(&c->room_blocks, (long long)(spare < c->limit_blocks ? spare : c->limit_blocks));
    return STATUS_OK;
}

cache *disk_cache_create(const disk_cache_place *place)
{
    disk_cache *c = allocate(disk_cache, 1);
    if (c) *c = closed_cache(place);
    return (cache *)c;
}

status disk_cache_open(cache *base, error *err)
{
    disk_cache *c = (disk_cache *)base;
    return attach(c->place, c, err);
}

void disk_cache_close(cache *base)
{
    disk_cache *c = (disk_cache *)base;
    if (c->inbox < 0 && c->tally >= 0) trim(c); /* if that fails, the next bake tries again */
    release(c);
    *c = closed_cache(c->place);
}

static void touch_used(const disk_cache *c)
{
    int fd = openat(c->inbox, USED, O_RDONLY | CAREFULLY);
    if (fd < 0) return;
    for (cache_key key; read(fd, &key, sizeof key) == sizeof key;)
        utimensat(c->folder, name_of(key).text, NULL, AT_SYMLINK_NOFOLLOW);
    close(fd);
}

status disk_cache_adopt(const disk_cache_place *place, error *err)
{
    disk_cache c;
    entry_list all = {0};
    const disk_cache_place own = {place->folder, NULL, place->limit_bytes};
    status st = attach(&own, &c, err);
    c.inbox = open(place->inbox, O_RDONLY | O_DIRECTORY | CAREFULLY);
    bool ok = st == STATUS_OK && (c.inbox < 0 || list_entries(c.inbox, &all));
    if (ok) touch_used(&c);
    for (size_t i = 0; ok && i < all.count; i++) {
        const char *name = all.items[i].name.text;
        unlinkat(c.folder, name, 0); /* ext4 would take a rename over a file as a reason to flush */
        ok = add_to_tally(&c, all.items[i].blocks) && renameat(c.inbox, name, c.folder, name) == 0;
    }
    if (st == STATUS_OK && !(trim(&c) && ok))
        st = FAIL(err, STATUS_INTERNAL, "cannot add to the cache in %s: %s", place->folder, strerror(errno));
    array_free(&all);
    release(&c);
    return st;
}
