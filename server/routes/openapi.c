/* /v1/openapi.json: the file beside this one, with the settings filled in from their table. */
#include "server/routes/call.h"

#include "core/build_id.h"

__asm__(".pushsection .rodata\n"
        "openapi_text: .incbin \"server/routes/openapi.json\"\n"
        ".byte 0\n"
        ".popsection");
extern const char openapi_text[] __attribute__((visibility("hidden")));

/* Each setting is a property of the schema Settings, and a parameter of /v1/bake. */
static bool add_settings(json_t *document)
{
    json_t *properties, *parameters;
    if (json_unpack(document, "{s{s{s{so}}} s{s{s{so}}}}", "components", "schemas", "Settings", "properties",
                    &properties, "paths", "/v1/bake", "post", "parameters", &parameters) != 0)
        return false;
    settings initial = settings_defaults();
    json_t *defaults = settings_to_json(&initial);
    bool whole = defaults;
    const setting_info *info;
    for (size_t i = 0; whole && (info = settings_describe(i)); i++) {
        if (!info->help) continue;
        whole = json_object_set_new(properties, info->name,
                                    json_pack("{ss sO?}", "description", info->help, "default",
                                              json_object_get(defaults, info->name))) == 0 &&
                json_array_append_new(parameters,
                                      json_pack("{ss ss ss s{ss}}", "name", info->name, "in", "query",
                                                "description", info->help, "schema", "type", "string")) == 0;
    }
    json_decref(defaults);
    return whole;
}

void openapi_get(call *c)
{
    error err;
    json_t *document = json_loads(openapi_text, 0, NULL);
    bool whole = add_settings(document) && json_object_set_new(json_object_get(document, "info"), "version",
                                                               json_string(bake_build_id())) == 0;
    if (call_check(c, whole ? STATUS_OK : FAIL_MEMORY(&err), &err))
        http_reply_json(c->http, HTTP_OK, json_incref(document));
    json_decref(document);
}
