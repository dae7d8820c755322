#include "client/inputs.h"

#include "core/io/gltf/glb.h"
#include "host/scene_file.h"

#include <string.h>
#include <sys/stat.h>

/* Most GLBs name none, and this spares parsing them twice. */
static bool may_name_files(span file)
{
    static const char key[] = "\"uri\"";
    span text, chunk;
    error ignored;
    return glb_split(file, &text, &chunk, &ignored) == STATUS_OK && text.size > 0 &&
           memmem(text.data, text.size, key, sizeof key - 1);
}

bool inputs_visit(const client_options *o, const char *scene_path,
                  void (*visit)(void *context, const char *path), void *context)
{
    visit(context, scene_path);
    if (o->edits) visit(context, o->edits);
    json_t *chosen = settings_to_json(&o->settings);
    if (!chosen) return false;
    for (file_mention at = {0}; settings_next_file(chosen, &at);) visit(context, json_string_value(at.name));
    json_decref(chosen);

    struct stat info; /* A pipe can be read only once. */
    if (stat(scene_path, &info) != 0 || !S_ISREG(info.st_mode)) return true;
    scene_file file;
    error ignored;
    scene_limits limits = o->server ? limits_highest() : o->limits;
    status st = scene_file_read(scene_path, &limits, &file, &ignored);
    if (st == STATUS_OK && may_name_files(span_of(&file.content))) {
        file.on_neighbour = visit, file.context = context;
        gltf_source source = scene_file_source(&file, true);
        gltf *doc;
        st = gltf_parse(&source, &doc, &ignored);
        gltf_free(doc);
    }
    scene_file_free(&file);
    return st != STATUS_NO_MEMORY;
}
