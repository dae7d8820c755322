#include "core/diagnose/sheets.h"

#include "core/atlas/weld.h"
#include "core/base/forest.h"

#define SAME_FACE 0.99 /* a cosine: a face that is there twice has its own edges, and is not reversed */

enum { SAMPLE_STRIDE = 7 }; /* prime to SHEET_SAMPLES */

/* Whether another face has the same open edge, running the same way. */
static bool clashes(const welded_mesh *w, const weld_face *f, int edge)
{
    uint32_t from = f->point[edge], to = f->point[next_corner(edge)];
    if (weld_valence(w, from) > WELD_MAX_VALENCE) return false;
    for (uint32_t i = w->first_corner[from]; i < w->first_corner[from + 1]; i++) {
        const weld_face *other = &w->faces[w->corners[i] / 3];
        int k = (int)(w->corners[i] % 3);
        if (other->point[next_corner(k)] == to && dot(f->normal, other->normal) < SAME_FACE) return true;
    }
    return false;
}

/* `areas` is zeroed room for a number for each triangle. */
static bool number_sheets(const welded_mesh *w, double least_area, double *areas, sheet_set *out)
{
    uint32_t *of = out->sheet_of;
    for (uint32_t t = 0; t < w->face_count; t++) of[t] = t;
    for (uint32_t t = 0; t < w->face_count; t++)
        for (int k = 0; k < 3; k++)
            if (w->faces[t].twin[k] != WELD_NONE) forest_join(of, t, w->faces[t].twin[k] / 3);
    for (uint32_t t = 0; t < w->face_count; t++) of[t] = forest_root(of, t), areas[of[t]] += w->faces[t].area;

    if (!array_push(&out->sheets, (mesh_sheet){.is_remainder = true})) return false;
    for (uint32_t t = 0; t < w->face_count; t++) {
        bool is_new = of[t] == t && areas[t] > least_area;
        of[t] = is_new ? (uint32_t)out->sheets.count : of[t] == t ? 0 : of[of[t]];
        if (is_new && !array_push(&out->sheets, (mesh_sheet){0})) return false;
        out->sheets.items[of[t]].area += w->faces[t].area;
    }
    return true;
}

/* `passed` is zeroed room for a number for each sheet. */
static void measure_sheets(const welded_mesh *w, double *passed, sheet_set *out)
{
    for (uint32_t t = 0; t < w->face_count; t++) {
        const weld_face *f = &w->faces[t];
        if (f->area == 0) continue;
        mesh_sheet *sheet = &out->sheets.items[out->sheet_of[t]];
        double *so_far = &passed[out->sheet_of[t]];
        int next = (int)(*so_far / sheet->area * SHEET_SAMPLES + 0.5);
        *so_far += f->area;
        for (int end = mini((int)(*so_far / sheet->area * SHEET_SAMPLES + 0.5), SHEET_SAMPLES); next < end;
             next++)
            sheet->samples[next * SAMPLE_STRIDE % SHEET_SAMPLES] = t;

        for (int k = 0; k < 3; k++) {
            if (f->twin[k] != WELD_NONE) continue;
            double edge = length(sub(w->points[f->point[k]], w->points[f->point[next_corner(k)]]));
            sheet->border += edge, sheet->clash += clashes(w, f, k) ? edge : 0;
        }
    }
}

bool sheet_set_build(const scene_mesh *mesh, double least_area, sheet_set *out)
{
    *out = (sheet_set){.sheet_of = allocate(uint32_t, mesh->triangle_count)};
    welded_mesh w;
    double *areas = allocate(double, mesh->triangle_count), *passed = NULL;
    bool ok = weld_mesh(mesh, &AFFINE_IDENTITY, &w) && areas && out->sheet_of &&
              number_sheets(&w, least_area, areas, out) && (passed = allocate(double, out->sheets.count));
    if (ok) measure_sheets(&w, passed, out);
    free(areas);
    free(passed);
    weld_free(&w);
    return ok;
}

void sheet_set_free(sheet_set *s)
{
    array_free(&s->sheets);
    free(s->sheet_of);
    *s = (sheet_set){0};
}
