#include "core/scene/camera.h"

#include "core/base/json_text.h"
#include "core/base/trig.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistr.h>

#define DEFAULT_FOV 60
#define MAX_DISTANCE 1e9 /* as for a scene */

camera camera_aimed(dvec3 eye, dvec3 forward, dvec3 up, double fov, double aspect)
{
    forward = unit(forward);
    dvec3 right = cross(forward, unit(up));
    right = length(right) > 1e-9 ? unit(right) : perpendicular(forward); /* it looks straight up or down */
    double half = sine(fov / 2) / cosine(fov / 2);
    return (camera){eye, {right, cross(forward, right), forward}, {half * aspect, half}};
}

camera camera_turned(const camera *c, dvec3 pivot, double angle)
{
    if (angle == 0) return *c;
    affine turn = {{cosine(angle), 0, sine(angle)}, {0, 1, 0}, {-sine(angle), 0, cosine(angle)}, pivot};
    camera out = {.eye = affine_point(&turn, sub(c->eye, pivot)), .half = c->half};
    for (int k = 0; k < 3; k++) out.axis[k] = affine_vector(&turn, c->axis[k]);
    return out;
}

/* *out is the list that comma-separated numbers spell, or NULL. False if memory runs out. */
static bool parse_numbers(const char *text, json_t **out)
{
    char list[256];
    size_t size = (size_t)snprintf(list, sizeof list, "[%s]", text);
    *out = NULL;
    return !strchr(text, ',') || size >= sizeof list ||
           json_text_parse((span){(uint8_t *)list, size}, 0, out, NULL);
}

static status read_aim(json_t *value, camera_choice *out, error *err)
{
    *out = (camera_choice){.kind = CAMERA_AIMED, .fov_degrees = DEFAULT_FOV};
    dvec3 *e = &out->eye, *t = &out->target;
    double *fov = &out->fov_degrees;
    errno = 0;
    int failed = json_is_object(value)
                     ? json_unpack(value, "{s[FFF!] s[FFF!] s?F !}", "eye", &e->x, &e->y, &e->z, "target",
                                   &t->x, &t->y, &t->z, "fov", fov)
                     : json_unpack(value, json_array_size(value) == 6 ? "[FFFFFF]" : "[FFFFFFF!]", &e->x,
                                   &e->y, &e->z, &t->x, &t->y, &t->z, fov);
    if (failed && errno == ENOMEM) return FAIL_MEMORY(err);
    if (failed)
        return FAIL(
            err, STATUS_USAGE,
            "camera must be a node's name, or an eye, a target and a field of view: X,Y,Z,X,Y,Z,DEGREES");
    if (!(length(*e) <= MAX_DISTANCE && length(*t) <= MAX_DISTANCE && length(sub(*t, *e)) > 1e-9))
        return FAIL(err, STATUS_USAGE, "camera must have its eye and target apart, and within %g m",
                    MAX_DISTANCE);
    if (*fov < 1 || *fov > 170)
        return FAIL(err, STATUS_USAGE, "camera must have a field of view from 1 to 170 degrees");
    return STATUS_OK;
}

status camera_choice_read(const json_t *value, camera_choice *out, error *err)
{
    *out = (camera_choice){0};
    if (json_is_null(value)) return STATUS_OK;
    const char *text = json_string_value(value);
    if (!text) return read_aim((json_t *)value, out, err);

    json_t *numbers;
    if (!parse_numbers(text, &numbers)) return FAIL_MEMORY(err);
    if (numbers) {
        status st = read_aim(numbers, out, err);
        json_decref(numbers);
        return st;
    }
    if (!*text || strlen(text) >= sizeof out->node || u8_check((const uint8_t *)text, strlen(text)))
        return FAIL(err, STATUS_USAGE, "camera's name must be 1 to %zu bytes of UTF-8", sizeof out->node - 1);
    out->kind = CAMERA_NODE;
    snprintf(out->node, sizeof out->node, "%s", text);
    return STATUS_OK;
}

json_t *camera_choice_to_json(const camera_choice *c)
{
    if (c->kind != CAMERA_AIMED) return c->kind == CAMERA_NODE ? json_string(c->node) : json_null();
    return json_pack("{s[fff] s[fff] sf}", "eye", c->eye.x, c->eye.y, c->eye.z, "target", c->target.x,
                     c->target.y, c->target.z, "fov", c->fov_degrees);
}
