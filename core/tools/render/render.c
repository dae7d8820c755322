#include "core/tools/render/render.h"

#include "core/io/gltf/added.h"
#include "core/io/gltf/light_images.h"
#include "core/io/gltf/view.h"
#include "core/tools/render/background.h"
#include "core/tools/render/inferred_roles.h"
#include "core/tools/render/listed_roles.h"
#include "core/tools/render/live.h"
#include "core/tools/render/show.h"
#include "core/tools/render/tone_map.h"
#include "core/tools/render/viewpoint.h"

#include <string.h>

static bool shows_sky(const render_request *r)
{
    const char *own =
        json_string_value(json_object_get(json_object_get(r->manifest, "settings"), "sky_group"));
    return !r->group || (own && strcmp(r->group, own) == 0);
}

typedef struct {
    const render_request *request;
    isa_path isa;
    gltf *doc;
    scene scene;
    light_set lights;
    double seconds; /* of animation */
    viewpoint view;
    shown_bake baked;
    live_light *live; /* if there is no bake */
    background sky;
    screen screen;
    page picture;
    double exposure; /* 0 until it is chosen, and then kept, so that an animation does not flicker */
    uint8_t *rgb;
} renderer;

/* The bake has warned of any that cannot be read. */
static status load_images(renderer *s, error *err)
{
    gltf_faults faults = {0};
    status st = gltf_read_images(s->doc, &s->scene, true, s->request->threads, &faults, err);
    if (st == STATUS_OK) st = light_images_read(s->doc, &s->scene, &faults, err);
    array_free(&faults);
    return st;
}

static status read_lights(renderer *s, error *err)
{
    const settings *chosen = &s->request->settings;
    array_free(&s->lights);
    light_sizes sizes = {chosen->light_radius, chosen->sun_angle};
    return light_set_build(&s->scene, &(sky){0}, sizes, &s->lights) ? STATUS_OK : FAIL_MEMORY(err);
}

static status place_mixed(renderer *s, error *err)
{
    const render_request *r = s->request;
    if (!r->manifest || r->layer) return STATUS_OK;
    mixed_free(&s->baked.mixed);
    return mixed_place(&s->scene, r->manifest, r->group, s->isa, r->threads, &s->baked.mixed, err);
}

static status open_baked(renderer *s, error *err)
{
    const render_request *r = s->request;
    TRY(listed_roles_apply(r->manifest, &s->scene, err));
    TRY(show_load(&(baked_source){s->doc, &s->scene, r->manifest, &r->scene}, r->layer, r->group, &s->baked,
                  err));
    return place_mixed(s, err);
}

static status open_live(renderer *s, error *err)
{
    const render_request *r = s->request;
    if (r->layer || r->group)
        return FAIL(err, STATUS_USAGE, "only a result folder has layers and groups to show");
    TRY(inferred_roles_apply(&s->scene, &s->lights, s->isa, r->threads, err));
    s->live = live_create(&s->scene, &s->lights, r->width, r->height, s->isa, r->threads->threads);
    return s->live ? STATUS_OK : FAIL_MEMORY(err);
}

static status set_up(renderer *s, error *err)
{
    const render_request *r = s->request;
    size_t pixels = (size_t)r->width * (size_t)r->height;
    s->picture = (page){r->width, r->height, allocate(vec3, pixels)};
    s->rgb = allocate(uint8_t, 3 * pixels);
    if (!s->picture.texels || !s->rgb) return FAIL_MEMORY(err);

    TRY(isa_choose(r->isa, &s->isa, err));
    if (shows_sky(r))
        TRY(background_load(r->manifest, &r->settings, &r->files, &r->scene.limits, &s->sky, err));
    TRY(gltf_parse(&r->scene, &s->doc, err));
    if (!r->manifest) TRY(gltf_add_lights(s->doc, r->settings.lights, r->settings.sun, &r->files, err));
    TRY(gltf_read_scene(s->doc, &s->scene, err));
    TRY(load_images(s, err));
    TRY(read_lights(s, err));
    if (r->frames > 1) TRY(gltf_animation_seconds(s->doc, &s->seconds, err));
    TRY(r->manifest ? open_baked(s, err) : open_live(s, err));
    if (r->settings.camera.kind != CAMERA_NONE) return STATUS_OK;
    return viewpoint_choose(&s->scene, &s->lights, baked_unit(r->manifest), s->isa, r->threads, &s->view,
                            err);
}

/* `along` runs from 0 to 1 over the frames. */
static status animate(renderer *s, double along, camera *out, error *err)
{
    const render_request *r = s->request;
    if (s->seconds > 0) {
        TRY(gltf_animate(s->doc, along * s->seconds, &s->scene, err));
        TRY(read_lights(s, err));
        TRY(place_mixed(s, err));
    }
    if (r->settings.camera.kind != CAMERA_NONE) {
        TRY(gltf_find_camera(s->doc, &r->settings.camera, &s->view.camera, err));
        s->view.pivot = s->view.camera.eye;
    }
    *out = camera_turned(&s->view.camera, s->view.pivot, 2 * PI * along);
    out->half.x = out->half.y * r->width / r->height;
    return STATUS_OK;
}

static status draw_frame(renderer *s, const camera *c, error *err)
{
    const render_request *r = s->request;
    int samples = s->live ? 1 : SHOW_OVERSAMPLING;
    TRY(screen_draw(&s->screen, &s->scene, c, samples * r->width, samples * r->height, r->threads, err));
    if (s->live) return live_show(s->live, &s->screen, s->seconds > 0, s->request->threads, &s->picture, err);
    return show_draw(&s->baked, &s->screen, r->threads, &s->picture, err);
}

/* The exposure suits the surfaces, whatever sky is behind them, unless none of them is lit. */
static status expose_frame(renderer *s, error *err)
{
    pool *threads = s->request->threads;
    if (!s->live && !show_is_in_nits(&s->baked)) {
        tone_map_plainly(&s->picture, s->rgb);
        s->exposure = 1;
        return STATUS_OK;
    }
    if (s->exposure == 0) s->exposure = tone_map_exposure(&s->picture);
    TRY(background_add(&s->sky, &s->screen, threads, &s->picture, err));
    if (s->exposure == 0) s->exposure = tone_map_exposure(&s->picture);
    if (s->exposure == 0) s->exposure = 1;
    return tone_map_apply(&s->picture, s->exposure, threads, s->rgb, err);
}

static status make_frames(renderer *s, render_sink *sink, void *context, error *err)
{
    TRY(set_up(s, err));
    for (int frame = 0; frame < s->request->frames; frame++) {
        camera c;
        TRY(animate(s, (double)frame / s->request->frames, &c, err));
        TRY(draw_frame(s, &c, err));
        TRY(expose_frame(s, err));
        TRY(sink(context, frame, s->rgb, s->exposure, err));
    }
    return STATUS_OK;
}

status render_run(const render_request *request, render_sink *sink, void *context, error *err)
{
    renderer s = {.request = request,
                  .screen.light_only = request->light_only || request->layer,
                  .exposure = request->exposure};
    status st = make_frames(&s, sink, context, err);
    free(s.rgb);
    page_free(&s.picture);
    screen_free(&s.screen);
    background_free(&s.sky);
    live_free(s.live);
    show_free(&s.baked);
    array_free(&s.lights);
    scene_free(&s.scene);
    gltf_free(s.doc);
    return st;
}
