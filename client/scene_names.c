#include "client/scene_names.h"

#include "client/paths.h"
#include "core/base/array.h"
#include "core/base/text.h"
#include "core/base/vec.h"

#include <stdio.h>
#include <string.h>

enum { PART_MAX = 80, ENDING_MAX = 16 }; /* in bytes, so that a name with a number fits a job's label */

typedef struct {
    char folder[PATH_MAX]; /* resolved, where it can be */
    const char *file;
    int stem_size;
} scene_path;

static void split(const char *path, scene_path *out)
{
    char folder[PATH_MAX];
    path_copy(folder, path);
    path_go_up(folder);
    if (!path_resolve(folder, out->folder)) path_copy(out->folder, folder);
    out->file = basename(path);
    const char *dot = strrchr(out->file, '.');
    out->stem_size = (int)(dot && dot > out->file ? (size_t)(dot - out->file) : strlen(out->file));
}

static bool share_stem(const scene_path *a, const scene_path *b)
{
    return a->stem_size == b->stem_size && strncasecmp(a->file, b->file, (size_t)a->stem_size) == 0;
}

/* The shortest run of names at the end of `folder` that `other` does not end with. */
static const char *telling_end(const char *folder, const char *other)
{
    const char *at = folder + strlen(folder), *other_at = other + strlen(other);
    while (at > folder && other_at > other && at[-1] == other_at[-1]) at--, other_at--;
    if (at > folder) at--;
    while (at > folder && at[-1] != '/') at--;
    return at + (*at == '/');
}

static void describe(const scene_path *it, const scene_path *all, size_t count, scene_name *out)
{
    const char *folders = it->folder + strlen(it->folder), *ending = "";
    for (const scene_path *other = all; other < all + count; other++) {
        if (!share_stem(it, other)) continue;
        if (strcmp(it->folder, other->folder) != 0) {
            const char *end = telling_end(it->folder, other->folder);
            if (end < folders) folders = end;
        } else if (strcmp(it->file, other->file) != 0 && it->file[it->stem_size]) {
            ending = it->file + it->stem_size + 1;
        }
    }
    snprintf(out->text, sizeof out->text, "%.*s%s%.*s%s%.*s", text_cut(folders, PART_MAX), folders,
             *folders ? "-" : "", text_cut(it->file, mini(it->stem_size, PART_MAX)), it->file,
             *ending ? "-" : "", text_cut(ending, ENDING_MAX), ending);
    for (char *c = out->text; (c = strchr(c, '/'));) *c = '-';
    if (!*out->text) strcpy(out->text, "_");
    if (*out->text == '.') *out->text = '_'; /* which would hide the folder, or be ".." */
}

static bool is_taken(const scene_name *names, size_t number)
{
    for (size_t i = 0; i < number; i++)
        if (strcasecmp(names[i].text, names[number].text) == 0) return true;
    return false;
}

static bool was_named_before(const scene_path *all, size_t number)
{
    for (size_t i = 0; i < number; i++)
        if (strcmp(all[i].file, all[number].file) == 0 && strcmp(all[i].folder, all[number].folder) == 0)
            return true;
    return false;
}

bool scene_names_choose(const char *const *paths, size_t count, scene_name *out)
{
    scene_path *all = allocate(scene_path, count);
    if (!all) return false;
    for (size_t i = 0; i < count; i++) split(paths[i], &all[i]);
    for (size_t i = 0; i < count; i++) {
        *out[i].text = '\0';
        if (was_named_before(all, i)) continue;
        describe(&all[i], all, count, &out[i]);
        size_t size = strlen(out[i].text);
        for (size_t n = 2; is_taken(out, i); n++)
            snprintf(out[i].text + size, sizeof out[i].text - size, "-%zu", n);
    }
    free(all);
    return true;
}
