/* The stages that lay out an atlas for each variant, join them, and bring their pages to one size. */
#include "core/exec/atlas_entry.h"
#include "core/io/gltf/remarks.h"
#include "core/stages/stages.h"

static status lay_out(const baker *b, variant *v, atlas_options options, error *err)
{
    const bake_request *asked = &b->request;
    options.page_size = asked->settings.page_size, options.padding = asked->settings.padding;
    options.coarsest_mip = asked->settings.mip_levels - 1,
    options.is_per_node = asked->settings.engine_layout;
    options.uv = asked->settings.uv, options.rays = v->rays;
    options.lights_either_side = asked->settings.double_sided == SIDES_BRIGHTER;

    options.max_texels = (double)limit_of(&asked->scene.limits, LIMIT_TEXELS);
    for (const variant *before = b->variants; before < v; before++)
        options.max_texels -= atlas_texels(before->atlas.pages.items, before->atlas.pages.count);
    options.max_texels = maxd(options.max_texels, 1);
    return asked->cache ? atlas_recall(asked->cache, &v->scene, &options, asked->threads, &v->atlas, err)
                        : atlas_build(&v->scene, &options, asked->threads, &v->atlas, err);
}

/* Of what the other variants light. */
static double other_area(const baker *b)
{
    double area = 0;
    for (size_t i = 0; i < b->cast.instances.count; i++)
        if (b->plan.lit_in[i] != b->plan.used[0]) area += scene_instance_area(&b->cast, i);
    return area;
}

static status remark_on_coordinates(bake *k, const variant *v, error *err)
{
    return gltf_remark_on_coordinates(k->baker->loaded.doc, &v->scene, &v->atlas, k->request->settings.uv,
                                      &k->warnings, err);
}

status bake_unwrap(bake *k, error *err)
{
    atlas_options options = {.texel_size = k->request->settings.texel_size,
                             .doublings = k->request->settings.texel_doublings,
                             .progress = &k->progress};
    if (!k->variant->atlas.instances) {
        options.other_area = other_area(k->baker);
        TRY(lay_out(k->baker, k->variant, options, err));
    }
    return remark_on_coordinates(k, k->variant, err);
}

/* Joining ------------------------------------------------------------------------------------------------ */

static bool append_meshes(scene *whole, const scene *s)
{
    for (size_t i = 0; i < s->meshes.count; i++) {
        if (!array_push(&whole->meshes, s->meshes.items[i])) return false;
        whole->meshes.items[whole->meshes.count - 1].is_borrowed = true;
    }
    return true;
}

/* The whole atlas has room for the mapping. */
static bool append_instance(baker *b, scene_instance placed, uint32_t first_mesh, atlas_instance mapped)
{
    placed.mesh += first_mesh;
    b->whole_atlas.instances[b->whole.instances.count] = mapped;
    return array_push(&b->whole.instances, placed);
}

static bool append_variant(baker *b, const variant *v)
{
    atlas *all = &b->whole_atlas;
    const atlas *a = &v->atlas;
    uint32_t first_mesh = (uint32_t)b->whole.meshes.count, first_page = (uint32_t)all->pages.count;
    bool ok = append_meshes(&b->whole, &v->scene);
    for (size_t i = 0; ok && i < v->scene.instances.count; i++) {
        atlas_instance mapped = {a->instances[i].layout + (uint32_t)all->layouts.count,
                                 a->instances[i].first_place + (uint32_t)all->places.count};
        const scene_instance *placed = &v->scene.instances.items[i];
        if (v == b->variants || !placed->receives_no_light)
            ok = append_instance(b, *placed, first_mesh, mapped);
    }
    for (size_t i = 0; ok && i < a->layouts.count; i++)
        if ((ok = array_push(&all->layouts, a->layouts.items[i])))
            all->layouts.items[all->layouts.count - 1].mesh += first_mesh;
    for (size_t i = 0; ok && i < a->places.count; i++)
        if ((ok = array_push(&all->places, a->places.items[i])))
            all->places.items[all->places.count - 1].page += first_page;
    for (size_t i = 0; ok && i < a->pages.count; i++) ok = array_push(&all->pages, a->pages.items[i]);
    return ok;
}

/* Those that have no texels, and so may be in no variant that the whole has taken them from. */
static bool append_unlit(baker *b)
{
    uint32_t first_mesh = (uint32_t)b->whole.meshes.count;
    atlas_instance nowhere = {(uint32_t)b->whole_atlas.layouts.count, 0};
    bool ok = append_meshes(&b->whole, &b->cast) && array_push(&b->whole_atlas.layouts, (atlas_layout){0});
    for (size_t i = 0; ok && i < b->cast.instances.count; i++) {
        const scene_instance *placed = &b->cast.instances.items[i];
        if (placed->receives_no_light && b->plan.lit_in[i] != b->plan.used[0])
            ok = append_instance(b, *placed, first_mesh, nowhere);
    }
    return ok;
}

static bool join_variants(baker *b)
{
    size_t most = b->cast.instances.count;
    for (int i = 0; i < b->plan.count; i++) most += b->variants[i].scene.instances.count;
    const atlas *first = &b->variants[0].atlas;
    b->whole_atlas = (atlas){first->texel_size, first->doublings, first->coarsest_mip, first->is_per_node,
                             .instances = allocate(atlas_instance, most)};
    bool ok = b->whole_atlas.instances != NULL;
    for (int i = 0; ok && i < b->plan.count; i++) ok = append_variant(b, &b->variants[i]);
    return ok && append_unlit(b);
}

/* Only the whole atlas has the larger pages. Light is baked into the variants' own. */
static status give_pages_one_size(baker *b, error *err)
{
    atlas_size *pages = b->whole_atlas.pages.items, size = {0, 0};
    size_t count = b->whole_atlas.pages.count;
    for (size_t i = 0; i < count; i++)
        size = (atlas_size){maxi(size.width, pages[i].width), maxi(size.height, pages[i].height)};
    for (size_t i = 0; i < count; i++) pages[i] = size;

    double limit = (double)limit_of(&b->request.scene.limits, LIMIT_TEXELS);
    if (count == 1 || atlas_texels(pages, count) <= limit) return STATUS_OK;
    return FAIL(err, STATUS_LIMIT,
                "engine_layout gives all %zu pages %d x %d texels, which is more than the limit of %.0f "
                "(--max-texels); use a larger texel_size or a smaller page_size",
                count, size.width, size.height, limit);
}

status bake_unwrap_others(bake *k, error *err)
{
    baker *b = k->baker;
    for (int i = 1; i < b->plan.count; i++) {
        variant *v = &b->variants[i];
        if (!v->rays) TRY(baker_cast_variant(b, i, err));
        if (!v->atlas.instances)
            TRY(lay_out(b, v, (atlas_options){.texel_size = b->variants[0].atlas.texel_size}, err));
        TRY(remark_on_coordinates(k, v, err));
    }
    if (!b->whole_atlas.instances && !join_variants(b)) return FAIL_MEMORY(err);
    return b->whole_atlas.is_per_node ? give_pages_one_size(b, err) : STATUS_OK;
}

/* Enlarging ---------------------------------------------------------------------------------------------- */

/* What it gains is black, but for one more copy of its last row and column, which a renderer may blend. */
static bool enlarge(page *p, atlas_size size)
{
    if (!p->texels || (p->width == size.width && p->height == size.height)) return true;
    vec3 *texels = allocate(vec3, (size_t)size.width * (size_t)size.height);
    if (!texels) return false;
    for (int y = 0; y < mini(p->height + 1, size.height); y++)
        for (int x = 0; x < mini(p->width + 1, size.width); x++)
            texels[(size_t)y * size.width + x] =
                p->texels[(size_t)mini(y, p->height - 1) * p->width + mini(x, p->width - 1)];
    free(p->texels);
    *p = (page){size.width, size.height, texels};
    return true;
}

status bake_enlarge_pages(bake *k, error *err)
{
    const atlas *a = &k->baker->whole_atlas;
    bool ok = true;
    for (size_t i = 0; ok && i < a->pages.count; i++) {
        layer_pages *l = &k->layer_pages[i];
        page *own[] = {&k->pages[i], &l->direction, &l->ao, &l->shadowmask[0], &l->shadowmask[1]};
        for (size_t n = 0; ok && n < COUNT_OF(own); n++) ok = enlarge(own[n], a->pages.items[i]);
        for (int g = 0; ok && g < MAX_LIGHT_GROUPS; g++)
            ok = enlarge(&l->groups[g], a->pages.items[i]) &&
                 enlarge(&l->group_directions[g], a->pages.items[i]);
    }
    return ok ? STATUS_OK : FAIL_MEMORY(err);
}
