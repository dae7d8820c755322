/* The web page: its files, and the table of settings that its form is made from. */
#include "server/routes/call.h"

#include "server/routes/media_type.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

/* No part of the name may start with a dot, so it stays inside the folder. */
static bool reply_with_file(call *c, const char *name)
{
    const char *type = media_type_of(name, MEDIA_PAGE);
    if (!type || name[0] == '.' || strstr(name, "/.")) return false;

    char file[PATH_MAX];
    struct stat info;
    if (snprintf(file, sizeof file, "%s/%s", c->service->options->web, name) >= PATH_MAX) return false;
    if (stat(file, &info) != 0 || !S_ISREG(info.st_mode)) return false;
    int fd = open(file, O_RDONLY | O_CLOEXEC);
    if (fd < 0) return false;
    http_reply_file(c->http, fd, type);
    http_add_header(c->http, "X-Frame-Options", "DENY");
    return true;
}

void page_get(call *c)
{
    if (!reply_with_file(c, "index.html"))
        http_refuse(c->http, HTTP_NOT_FOUND, "this server has no web page: --web names its folder");
}

void page_get_file(call *c)
{
    if (!reply_with_file(c, c->file_name))
        http_refuse(c->http, HTTP_NOT_FOUND, "the web page has no file \"%s\"", c->file_name);
}

void page_get_settings(call *c)
{
    settings initial = settings_defaults();
    json_t *defaults = settings_to_json(&initial), *list = json_array();
    bool whole = true;
    const setting_info *info;
    for (size_t i = 0; (info = settings_describe(i)); i++) {
        json_t *row = json_pack("{ss ss? ss sO}", "name", info->name, "value", info->value, "help",
                                info->help, "default", json_object_get(defaults, info->name));
        whole &= json_array_append_new(list, row) == 0;
    }
    error err;
    if (call_check(c, whole ? STATUS_OK : FAIL_MEMORY(&err), &err))
        http_reply_json(c->http, HTTP_OK, json_pack("{sO}", "settings", list));
    json_decref(list);
    json_decref(defaults);
}
