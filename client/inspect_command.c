/* inspect: what a bake would do and warn about. */
#include "client/commands.h"

#include "client/display.h"
#include "client/edits_file.h"
#include "client/local_job.h"
#include "core/base/text.h"
#include "core/lights/shadowmask.h"
#include "host/member.h"

#include <stdio.h>

#define MOST_GROUPS 12 /* of roles */
#define MOST_NAMES 3   /* in each */
#define MOST_OBJECTS 5
#define NAME_BYTES 32

static double number(const json_t *inspection, const char *group, const char *key)
{
    return member_number(json_object_get(inspection, group), key, 0);
}

static dvec3 corner(const json_t *inspection, const char *which)
{
    return member_point(json_object_get(inspection, "bounds"), which);
}

static void print_scene(const json_t *it)
{
    dvec3 low = corner(it, "min"), high = corner(it, "max"), size = sub(high, low);
    print_line("objects    %.0f", number(it, "counts", "objects"));
    print_line("meshes     %.0f", number(it, "counts", "meshes"));
    print_line("triangles  %.0f, or %.0f with each mesh counted once", number(it, "counts", "triangles"),
               number(it, "counts", "unique_triangles"));
    print_line("materials  %.0f", number(it, "counts", "materials"));
    print_line("lights     %.0f: %.0f point, %.0f spot, %.0f sun, %.0f rect, %.0f disk",
               number(it, "counts", "lights"), number(it, "lights", "point"), number(it, "lights", "spot"),
               number(it, "lights", "sun"), number(it, "lights", "rect"), number(it, "lights", "disk"));
    print_line("bounds     %.4g x %.4g x %.4g m, from (%g, %g, %g) to (%g, %g, %g)", size.x, size.y, size.z,
               low.x, low.y, low.z, high.x, high.y, high.z);
    print_line("area       %g square metres to light", member_number(it, "area", 0));
}

/* The nodes that have one role for one reason, or one channel. */
typedef struct {
    const json_t *first[MOST_NAMES];
    size_t count;
} node_group;

typedef struct {
    char text[NAME_BYTES + 32];
} node_caption;

static node_caption label_of(const json_t *entry)
{
    const char *name = member_text(entry, "name"),
               *part = json_object_get(entry, "primitives") ? "part of " : "";
    int size = text_cut(name, NAME_BYTES);
    node_caption label;
    if (*name)
        snprintf(label.text, sizeof label.text, "%s\"%.*s%s\"", part, size, name, name[size] ? "..." : "");
    else
        snprintf(label.text, sizeof label.text, "%snode %.0f", part, member_number(entry, "node", 0));
    return label;
}

static void add_to_group(node_group *g, const json_t *entry)
{
    if (g->count++ < MOST_NAMES) g->first[g->count - 1] = entry;
}

typedef struct {
    char text[MOST_NAMES * (sizeof(node_caption) + 2) + 32];
} group_caption;

static group_caption names_in(const node_group *g)
{
    group_caption names = {""};
    size_t used = 0;
    for (size_t i = 0; i < g->count && i < MOST_NAMES; i++)
        used += (size_t)snprintf(names.text + used, sizeof names.text - used, "%s%s", i ? ", " : "",
                                 label_of(g->first[i]).text);
    if (g->count > MOST_NAMES)
        snprintf(names.text + used, sizeof names.text - used, " and %zu more", g->count - MOST_NAMES);
    return names;
}

static void print_role_group(const node_group *g)
{
    print_line("%-10s %s: %s", member_text(g->first[0], "role"), names_in(g).text,
               member_text(g->first[0], "reason"));
}

static bool is_in_group(const node_group *g, const json_t *entry)
{
    return member_is(g->first[0], "role", member_text(entry, "role")) &&
           member_is(g->first[0], "reason", member_text(entry, "reason"));
}

static void print_roles(const json_t *roles)
{
    node_group groups[MOST_GROUPS] = {0}, *end = groups + MOST_GROUPS;
    size_t others = 0;
    for (size_t i = 0; i < json_array_size(roles); i++) {
        const json_t *entry = json_array_get(roles, i);
        node_group *g = groups;
        while (g < end && g->count > 0 && !is_in_group(g, entry)) g++;
        if (g == end)
            others++;
        else
            add_to_group(g, entry);
    }
    for (const node_group *g = groups; g < end && g->count > 0; g++) print_role_group(g);
    if (others > 0) print_line("roles      %zu more, which --json lists", others);
}

/* With commas between, and each between two marks. */
static void print_names(const char *heading, const json_t *names, const char *mark)
{
    char line[MAX_LIGHT_GROUPS * (GROUP_NAME_SIZE + 4)] = "";
    for (size_t i = 0, used = 0; i < json_array_size(names) && used < sizeof line; i++)
        used += (size_t)snprintf(line + used, sizeof line - used, "%s%s%s%s", i ? ", " : "", mark,
                                 json_string_value(json_array_get(names, i)), mark);
    print_line("%-10s %s", heading, line);
}

static void print_channels(const json_t *masked)
{
    for (int channel = 0; channel < MASK_CHANNELS; channel++) {
        node_group lights = {0};
        for (size_t i = 0; i < json_array_size(masked); i++)
            if (member_number(json_array_get(masked, i), "channel", 0) == channel)
                add_to_group(&lights, json_array_get(masked, i));
        if (lights.count > 0) print_line("shadowmask channel %d: %s", channel, names_in(&lights).text);
    }
}

/* A line that would say what any plain bake has is left out. */
static void print_layers(const json_t *it)
{
    const json_t *groups = json_object_get(it, "groups"), *layers = json_object_get(it, "layers");
    double indirect = number(it, "modes", "indirect"), masked = number(it, "modes", "shadowmask"),
           none = number(it, "modes", "none");
    if (indirect + masked + none > 0)
        print_line("modes      %.0f baked, %.0f indirect, %.0f shadowmask, %.0f none",
                   number(it, "modes", "baked"), indirect, masked, none);
    if (json_array_size(groups) > 0) print_names("groups", groups, "\"");
    print_channels(json_object_get(it, "shadowmask"));
    if (json_array_size(layers) > 1) print_names("layers", layers, "");
    if (member_number(it, "probes", 0) > 0)
        print_line("probes     about %.0f", member_number(it, "probes", 0));
}

static void print_largest(const json_t *objects)
{
    for (size_t i = 0; i < json_array_size(objects) && i < MOST_OBJECTS; i++) {
        const json_t *entry = json_array_get(objects, i);
        print_line("%-10s %s takes %.3g%% of the atlas", i ? "" : "largest", label_of(entry).text,
                   100 * member_number(entry, "share", 0));
    }
}

static double total_seconds(json_t *of_stages)
{
    double sum = 0;
    for (void *at = json_object_iter(of_stages); at; at = json_object_iter_next(of_stages, at))
        sum += json_number_value(json_object_iter_value(at));
    return sum;
}

static void print_plan(const json_t *it)
{
    const json_t *pages = json_object_get(it, "pages"), *first = json_array_get(pages, 0);
    size_t count = json_array_size(pages);
    print_line("texels     %.0f, of %g m", member_number(it, "texels", 0),
               number(it, "settings", "texel_size"));
    print_line("pages      %zu, %sof %.0f x %.0f", count, count > 1 ? "the first " : "",
               member_number(first, "width", 0), member_number(first, "height", 0));
    print_largest(json_object_get(it, "largest_objects"));
    double seconds = total_seconds(json_object_get(it, "cpu_seconds"));
    print_line("time       about %.*f CPU seconds to bake on this machine", seconds < 10, seconds);
    print_line("memory     about %.0f MiB to bake", member_number(it, "memory_bytes", 0) / (1 << 20));
}

static void print_warnings(const json_t *warnings)
{
    if (json_array_size(warnings) == 0) print_line("warnings   none that can be found without baking");
    for (size_t i = 0; i < json_array_size(warnings); i++)
        print_line("warning    %s [%s]", member_text(json_array_get(warnings, i), "message"),
                   member_text(json_array_get(warnings, i), "code"));
}

status command_inspect(const client_options *o, error *err)
{
    json_t *edits, *inspection;
    TRY(edits_file_read(o->edits, &edits, err));
    host_job job = local_job(o, o->operand);
    host_baker *baker;
    status st = host_open(&job, &baker, err);
    if (st == STATUS_OK) st = host_inspect(baker, edits, &inspection, err);
    host_close(baker);
    json_decref(edits);
    TRY(st);

    const json_t *warnings = json_object_get(inspection, "warnings");
    bool refused = o->settings.strict && json_array_size(warnings) > 0;
    if (o->json) {
        TRY(print_json_new(inspection, err));
    } else {
        print_scene(inspection);
        print_roles(json_object_get(inspection, "roles"));
        print_layers(inspection);
        print_plan(inspection);
        print_warnings(warnings);
        json_decref(inspection);
    }
    return refused ? FAIL(err, STATUS_STRICT, "strict is on, and the scene has warnings") : STATUS_OK;
}
