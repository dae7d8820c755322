/* A sun is a bright pixel and whatever near it outshines the ring of sky around, if that is far brighter
 * than the ring and matters to the whole. A large bright cloud or window therefore stays in the map. */
#include "core/lights/sky.h"

#include "core/base/sampling.h"
#include "core/base/trig.h"
#include "core/io/image/panorama.h"

#define WORK_WIDTH 2048 /* pixels: a sixth of a degree each, a third of the real sun's width */
#define MAP_WIDTH 128   /* pixels: about as fine as a cluster's rays can tell */
#define MAX_NITS 1e12   /* far beyond the sun's 1.6e9, and far within a float */

#define MAX_SUNS 24
#define MAX_PEAKS 256             /* that are tried, which bounds the time that a bright window takes */
#define SUN_RADIUS (3 * PI / 180) /* takes in the glare about a photographed sun */
#define SUN_CONTRAST 16
#define SUN_SHARE 0.01 /* of all the image's light */
#define SPECK_CONTRAST 4

/* An image, with the cosine and sine of each column's longitude and each row's latitude. */
typedef struct {
    page image;
    dvec2 *columns, *rows;
} globe;

static vec3 *pixel(const page *p, int x, int y)
{
    return &p->texels[(size_t)y * (size_t)p->width + (size_t)x];
}

static dvec3 globe_direction(const globe *g, int x, int y)
{
    return (dvec3){g->rows[y].x * g->columns[x].x, g->rows[y].y, g->rows[y].x * g->columns[x].y};
}

/* The solid angle of each pixel in a row is this times the cosine of its latitude. */
static double pixel_size(const page *p) { return 2 * PI / p->width * 2 * sine(PI / 2 / p->height); }

static double latitude(int y, int height) { return PI / 2 - PI * (y + 0.5) / height; }

/* Points *row at one of an image's, which lasts until the next call. */
typedef status row_reader(void *image, int y, const vec3 **row, error *err);

static status row_of_file(void *file, int y, const vec3 **row, error *err)
{
    *row = ((panorama *)file)->row;
    return panorama_read(file, y, err);
}

static status row_of_page(void *image, int y, const vec3 **row, error *err)
{
    (void)err;
    *row = pixel(image, 0, y);
    return STATUS_OK;
}

static dvec3 from_page(const page *image, int x, int y) { return widen(*pixel(image, x, y)); }

static void add_shrunk_row(const vec3 *row, int width, double share, page *out, int y)
{
    for (int x = 0; x < out->width; x++) {
        double left = (double)x * width / out->width, right = (x + 1.0) * width / out->width;
        dvec3 sum = from_page(out, x, y);
        for (int u = (int)left; u < right; u++)
            sum =
                add(sum, scale(widen(row[u]), share * (mind(u + 1, right) - maxd(u, left)) / (right - left)));
        *pixel(out, x, y) =
            narrow((dvec3){mind(sum.x, MAX_NITS), mind(sum.y, MAX_NITS), mind(sum.z, MAX_NITS)});
    }
}

/* Fills *out, whose size is set and no larger than the source's, with means by solid angle. */
static status shrink(row_reader *read, void *source, int width, int height, page *out, error *err)
{
    out->texels = allocate(vec3, (size_t)out->width * (size_t)out->height);
    if (!out->texels) return FAIL_MEMORY(err);
    for (int y = 0; y < out->height; y++) {
        double top = (double)y * height / out->height, bottom = (y + 1.0) * height / out->height;
        double band = cosine(PI * top / height) - cosine(PI * bottom / height);
        for (int v = (int)top; v < bottom; v++) {
            double share =
                (cosine(PI * maxd(v, top) / height) - cosine(PI * mind(v + 1, bottom) / height)) / band;
            const vec3 *row;
            TRY(read(source, v, &row, err));
            add_shrunk_row(row, width, share, out, y);
        }
    }
    return STATUS_OK;
}

static status globe_create(panorama *file, globe *g, error *err)
{
    g->image = (page){.width = mini(file->width, WORK_WIDTH), .height = mini(file->height, WORK_WIDTH / 2)};
    g->columns = allocate(dvec2, g->image.width);
    g->rows = allocate(dvec2, g->image.height);
    if (!g->columns || !g->rows) return FAIL_MEMORY(err);
    for (int x = 0; x < g->image.width; x++) {
        double longitude = 2 * PI * (x + 0.5) / g->image.width - PI;
        g->columns[x] = (dvec2){cosine(longitude), sine(longitude)};
    }
    for (int y = 0; y < g->image.height; y++)
        g->rows[y] = (dvec2){cosine(latitude(y, g->image.height)), sine(latitude(y, g->image.height))};
    return shrink(row_of_file, file, file->width, file->height, &g->image, err);
}

/* Whether any of a row can have at least this cosine with a direction. */
static bool row_is_within(const globe *g, int y, dvec3 direction, double least)
{
    return dot2(g->rows[y], (dvec2){length2((dvec2){direction.x, direction.z}), direction.y}) > least - 1e-9;
}

typedef struct {
    float brightness;
    int x;
} row_peak;

/* Finds peaks from the brightest down, with each outside the discs of those before. */
typedef struct {
    bool *is_tried; /* for each pixel */
    row_peak *rows; /* of the others */
} sun_search;

static void find_row_peak(const globe *g, sun_search *s, int y)
{
    s->rows[y] = (row_peak){0};
    for (int x = 0; x < g->image.width; x++) {
        float value = brightnessf(*pixel(&g->image, x, y));
        if (value > s->rows[y].brightness && !s->is_tried[y * g->image.width + x])
            s->rows[y] = (row_peak){value, x};
    }
}

/* Returns its brightness, which is 0 if there is none left. */
static double take_peak(const globe *g, sun_search *s, double least, dvec3 *direction)
{
    int best = 0;
    for (int y = 1; y < g->image.height; y++)
        if (s->rows[y].brightness > s->rows[best].brightness) best = y;
    row_peak found = s->rows[best];
    *direction = globe_direction(g, found.x, best);
    for (int y = 0; y < g->image.height; y++) {
        if (!row_is_within(g, y, *direction, least)) continue;
        for (int x = 0; x < g->image.width; x++)
            s->is_tried[y * g->image.width + x] |= dot(*direction, globe_direction(g, x, y)) >= least;
        find_row_peak(g, s, y);
    }
    return found.brightness;
}

/* Brightness times solid angle. */
static double total_light(const globe *g)
{
    double total = 0;
    for (int y = 0; y < g->image.height; y++)
        for (int x = 0; x < g->image.width; x++)
            total += brightness(from_page(&g->image, x, y)) * g->rows[y].x;
    return total * pixel_size(&g->image);
}

/* The mean over the pixels whose cosine with a direction is between two bounds, and their solid angle. */
static double mean_about(const globe *g, dvec3 direction, double least, double most, dvec3 *mean)
{
    double area = 0;
    dvec3 sum = {0, 0, 0};
    for (int y = 0; y < g->image.height; y++) {
        if (!row_is_within(g, y, direction, least)) continue;
        for (int x = 0; x < g->image.width; x++) {
            double cos_angle = dot(direction, globe_direction(g, x, y));
            if (cos_angle < least || cos_angle >= most) continue;
            sum = add(sum, scale(from_page(&g->image, x, y), g->rows[y].x));
            area += g->rows[y].x;
        }
    }
    *mean = scale(sum, area > 0 ? 1 / area : 0);
    return area * pixel_size(&g->image);
}

/* Brings the pixels about a peak down to the ring's colour, and makes a light of what it takes. */
static scene_light lift_sun(globe *g, dvec3 direction, double least, dvec3 ring)
{
    scene_light sun = {.node = SCENE_NO_NODE, .kind = LIGHT_SUN, .range = INFINITY};
    for (int y = 0; y < g->image.height; y++) {
        if (!row_is_within(g, y, direction, least)) continue;
        for (int x = 0; x < g->image.width; x++) {
            if (dot(direction, globe_direction(g, x, y)) < least) continue;
            dvec3 was = from_page(&g->image, x, y),
                  left = {mind(was.x, ring.x), mind(was.y, ring.y), mind(was.z, ring.z)};
            dvec3 taken = scale(sub(was, left), g->rows[y].x);
            *pixel(&g->image, x, y) = narrow(left);
            sun.color = add(sun.color, taken);
            sun.direction = sub(sun.direction, scale(globe_direction(g, x, y), brightness(taken)));
        }
    }
    sun.color = scale(sun.color, pixel_size(&g->image));
    sun.direction = unit(sun.direction);
    return sun;
}

static bool lift_suns(globe *g, sky *out)
{
    sun_search s = {allocate(bool, page_texels(&g->image)), allocate(row_peak, g->image.height)};
    bool ok = s.is_tried && s.rows;
    for (int y = 0; ok && y < g->image.height; y++) find_row_peak(g, &s, y);
    double inner = cosine(SUN_RADIUS), outer = cosine(2 * SUN_RADIUS + 2 * PI / g->image.height),
           least_light = SUN_SHARE * total_light(g);
    for (int i = 0; ok && i < MAX_PEAKS && out->suns.count < MAX_SUNS; i++) {
        dvec3 direction, disc, ring;
        double peak = take_peak(g, &s, inner, &direction),
               area = mean_about(g, direction, inner, INFINITY, &disc);
        if (peak * area <= least_light) break;
        if (mean_about(g, direction, outer, inner, &ring) > 0 && peak > SUN_CONTRAST * brightness(ring) &&
            brightness(sub(disc, ring)) * area > least_light)
            ok = array_push(&out->suns, lift_sun(g, direction, inner, ring));
    }
    free(s.is_tried);
    free(s.rows);
    return ok;
}

/* Specks that are too many and too faint to be lights would be noise, so each is spread over the pixels about
 * it. False if memory runs out. */
static bool spread_specks(page *map)
{
    enum { REACH = 2, SIDE = 2 * REACH + 1 };
    page was;
    if (!page_copy(map, &was)) return false;
    for (int y = 0; y < map->height; y++)
        for (int x = 0; x < map->width; x++) {
            int top = maxi(y - REACH, 0), bottom = mini(y + REACH + 1, map->height),
                left = x + map->width - REACH;
            double area = 0, light = 0;
            for (int v = top; v < bottom; v++) {
                double size = cosine(latitude(v, map->height));
                for (int u = left; u < left + SIDE; u++)
                    area += size, light += size * brightness(from_page(&was, u % map->width, v));
            }
            dvec3 own = from_page(&was, x, y);
            if (!(brightness(own) * area > SPECK_CONTRAST * light)) continue;
            dvec3 excess = scale(own, 1 - light / area / brightness(own)),
                  each = scale(excess, cosine(latitude(y, map->height)) / area);
            *pixel(map, x, y) = narrow(mostd(sub(from_page(map, x, y), excess), (dvec3){0, 0, 0}));
            for (int v = top; v < bottom; v++)
                for (int u = left; u < left + SIDE; u++)
                    *pixel(map, u % map->width, v) = narrow(add(from_page(map, u % map->width, v), each));
        }
    page_free(&was);
    return true;
}

status sky_read_image(sky *s, span file, const scene_limits *limits, error *err)
{
    panorama opened;
    globe g = {0};
    status st = panorama_open(file, "sky_image", limits, &opened, err);
    s->map = (page){.width = mini(opened.width, MAP_WIDTH), .height = mini(opened.height, MAP_WIDTH / 2)};
    if (st == STATUS_OK) st = globe_create(&opened, &g, err);
    if (st == STATUS_OK && !lift_suns(&g, s)) st = FAIL_MEMORY(err);
    if (st == STATUS_OK) st = shrink(row_of_page, &g.image, g.image.width, g.image.height, &s->map, err);
    if (st == STATUS_OK && s->map.width == MAP_WIDTH && !spread_specks(&s->map)) st = FAIL_MEMORY(err);
    panorama_close(&opened);
    free(g.columns);
    free(g.rows);
    page_free(&g.image);
    return st;
}

void sky_adjust_image(sky *s, double intensity, double degrees)
{
    if (intensity == 0) {
        sky_free(s);
        return;
    }
    for (int i = 0; i < s->map.width * s->map.height; i++)
        s->map.texels[i] = narrow(scale(widen(s->map.texels[i]), intensity));

    s->turns = degrees / 360 - floor(degrees / 360);
    double along = cosine(2 * PI * s->turns), across = sine(2 * PI * s->turns);
    for (scene_light *sun = s->suns.items; sun < s->suns.items + s->suns.count; sun++) {
        dvec3 d = sun->direction;
        sun->direction = (dvec3){d.x * along + d.z * across, d.y, d.z * along - d.x * across};
        sun->color = scale(sun->color, intensity);
    }
}

void sky_free(sky *s)
{
    page_free(&s->map);
    array_free(&s->suns);
}

dvec3 sky_radiance(const sky *s, dvec3 direction)
{
    if (!s->map.texels) return s->uniform;
    double level = sqrt(direction.x * direction.x + direction.z * direction.z);
    double around = arctangent(direction.z, direction.x) / (2 * PI) + 0.5 + s->turns;
    dvec2 at = {(around > 1 ? around - 1 : around) * s->map.width,
                arctangent(level, direction.y) / PI * s->map.height};
    return add(s->uniform, page_nearest(&s->map, at));
}
