#include "core/base/warnings.h"

#include "core/base/text.h"

#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

/* Scripts match these, so they never change. */
static const char *const codes[WARNING_KINDS] = {
    [WARNING_NO_LIGHTS] = "no_lights",
    [WARNING_LIGHT_INSIDE_SOLID] = "light_inside_solid",
    [WARNING_LIGHT_REACHES_NOTHING] = "light_reaches_nothing",
    [WARNING_LIT_FROM_BEHIND] = "lit_from_behind",
    [WARNING_UNUSABLE_UV] = "unusable_uv",
    [WARNING_SCENE_SCALE] = "scene_scale",
    [WARNING_IGNORED_FEATURE] = "ignored_feature",
    [WARNING_UNREADABLE_IMAGE] = "unreadable_image",
    [WARNING_ALL_BLACK] = "all_black",
    [WARNING_UNMATCHED_RULE] = "unmatched_rule",
    [WARNING_MESH_INSIDE_SOLID] = "mesh_inside_solid",
    [WARNING_SKY_REACHES_NOTHING] = "sky_reaches_nothing",
    [WARNING_SHADOWMASK_FULL] = "shadowmask_full",
    [WARNING_PNG_RANGE] = "png_range",
};

/* Of those that a summary stands for: enough to fix them by script, and few enough for one event. */
#define NODES_LISTED 1000

#define LABEL_NAME_BYTES 64

/* Up to any NUL, which glTF allows but many readers of JSON, ours among them, do not. */
static const char *name_of(const json_t *list, uint32_t number)
{
    const char *name = json_string_value(json_object_get(json_array_get(list, number), "name"));
    return name && *name ? name : NULL;
}

node_label warnings_label_in(const json_t *list, const char *noun, uint32_t number)
{
    node_label label;
    const char *name = name_of(list, number);
    int shown = name ? text_cut(name, LABEL_NAME_BYTES) : 0;
    if (name)
        snprintf(label.text, sizeof label.text, "%s %u \"%.*s%s\"", noun, number, shown, name,
                 name[shown] ? "..." : "");
    else
        snprintf(label.text, sizeof label.text, "%s %u", noun, number);
    return label;
}

node_label warnings_label(const warnings *w, uint32_t node)
{
    return warnings_label_in(w->nodes, "node", node);
}

/* Adding 0 turns -0 into 0. */
static double to_thousandths(double x) { return fabs(x) < 1e12 ? round(x * 1000) / 1000 + 0.0 : x; }

/* Takes over the warning, which may be NULL for want of memory. */
static status tell(warnings *w, json_t *warning, error *err)
{
    if (!w->told) w->told = json_array();
    if (json_array_append_new(w->told, warning) != 0) return FAIL_MEMORY(err);
    if (w->tell) w->tell(w->context, warning);
    return STATUS_OK;
}

static status hold_back(warnings *w, warning_kind kind, uint32_t node, error *err)
{
    json_t **nodes = &w->untold_nodes[kind];
    if (!*nodes && !(*nodes = json_array())) return FAIL_MEMORY(err);
    if (node == WARNING_NO_NODE || json_array_size(*nodes) == NODES_LISTED) return STATUS_OK;
    const json_t *last = json_array_get(*nodes, json_array_size(*nodes) - 1);
    if (last && json_integer_value(last) == node) return STATUS_OK;
    return json_array_append_new(*nodes, json_integer(node)) == 0 ? STATUS_OK : FAIL_MEMORY(err);
}

static json_t *compose(const warnings *w, warning_kind kind, uint32_t node, const dvec3 *at, const char *text)
{
    bool has_node = node != WARNING_NO_NODE;
    json_t *number = has_node ? json_integer(node) : NULL, *position = NULL;
    json_t *name = json_string(name_of(w->nodes, node));
    char place[96] = "";
    if (at && isfinite(at->x + at->y + at->z)) {
        dvec3 p = w->unit > 0 ? scale(*at, 1 / w->unit) : *at;
        p = (dvec3){to_thousandths(p.x), to_thousandths(p.y), to_thousandths(p.z)};
        snprintf(place, sizeof place, "%sat (%.10g, %.10g, %.10g)", has_node ? " " : "", p.x, p.y, p.z);
        position = json_pack("[fff]", p.x, p.y, p.z);
    }
    error line;
    error_format(&line, "%s%s%s%s", has_node ? warnings_label(w, node).text : "", place,
                 has_node || *place ? ": " : "", text);

    json_t *warning = NULL;
    if ((number || !has_node) && (position || !*place) && (name || !name_of(w->nodes, node)))
        warning = json_pack("{ss sO* sO* sO* ss}", "code", codes[kind], "node", number, "name", name,
                            "position", position, "message", line.message);
    json_decref(number);
    json_decref(name);
    json_decref(position);
    return warning;
}

status warnings_raise(warnings *w, warning_kind kind, uint32_t node, const dvec3 *position, error *err,
                      const char *format, ...)
{
    if (++w->raised[kind] > WARNINGS_TOLD) return hold_back(w, kind, node, err);
    error text;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text.message, sizeof text.message, format, arguments);
    va_end(arguments);
    return tell(w, compose(w, kind, node, position, text.message), err);
}

static json_t *summarize(const warnings *w, warning_kind kind)
{
    enum { NODES_NAMED = 3 };
    size_t count = w->raised[kind] - WARNINGS_TOLD;
    json_t *nodes = w->untold_nodes[kind];
    error line;
    error_format(&line, "%zu more of this kind, %zu in all", count, w->raised[kind]);
    for (size_t i = 0; i < NODES_NAMED && i < json_array_size(nodes); i++)
        error_format(&line, "%s%s%s%s", line.message, i ? ", " : ": ",
                     warnings_label(w, (uint32_t)json_integer_value(json_array_get(nodes, i))).text,
                     i + 1 == NODES_NAMED && count > NODES_NAMED ? " and others" : "");
    return json_pack("{ss sI sO ss}", "code", codes[kind], "count", (json_int_t)count, "nodes", nodes,
                     "message", line.message);
}

status warnings_sum_up(warnings *w, error *err)
{
    for (warning_kind kind = 0; kind < WARNING_KINDS; kind++)
        if (w->raised[kind] > WARNINGS_TOLD) TRY(tell(w, summarize(w, kind), err));
    return w->told || (w->told = json_array()) ? STATUS_OK : FAIL_MEMORY(err);
}

status warnings_refuse(const warnings *w, error *err)
{
    size_t count = 0;
    error list = {""};
    for (warning_kind kind = 0; kind < WARNING_KINDS; kind++) {
        if (w->raised[kind] == 0) continue;
        error_format(&list, "%s%s%s", list.message, count ? ", " : "", codes[kind]);
        count += w->raised[kind];
    }
    if (count == 0) return STATUS_OK;
    const char *first = json_string_value(json_object_get(json_array_get(w->told, 0), "message"));
    return FAIL(err, STATUS_STRICT, "strict is on, and the scene has %zu warning%s: %s. The first is: %s",
                count, count == 1 ? "" : "s", list.message, first);
}

void warnings_free(warnings *w)
{
    json_decref(w->told);
    for (warning_kind kind = 0; kind < WARNING_KINDS; kind++) json_decref(w->untold_nodes[kind]);
    *w = (warnings){0};
}
