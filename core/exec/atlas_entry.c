#include "core/exec/atlas_entry.h"

#include "core/atlas/pack.h"
#include "core/atlas/sharing.h"
#include "core/base/record.h"
#include "core/exec/scene_keys.h"
#include "core/scene/material.h"

#include <assert.h>

/* Whoever adds a member to one of these adds it below too, and only then corrects the size here. */
static_assert(sizeof(atlas) == 128 && sizeof(atlas_layout) == 272, "a new member belongs in the entry");
static_assert(sizeof(atlas_options) == 72, "a new member may belong in the key");

static bool find_key(const scene *s, const atlas_options *options, cache_key *key)
{
    *key = key_begin("atlas");
    const double asked[] = {
        options->texel_size,   options->other_area, options->page_size,          options->padding,
        options->max_texels,   options->uv,         options->lights_either_side, options->doublings,
        options->coarsest_mip, options->is_per_node};
    KEY_ADD(key, asked);
    for (const scene_mesh *mesh = s->meshes.items; mesh < s->meshes.items + s->meshes.count; mesh++) {
        KEY_ADD_ITEMS(key, mesh->given_uv, mesh->given_uv ? mesh->vertex_count : 0);
        KEY_ADD(key, mesh->given_uv_is_textured);
        for (uint32_t i = 0; i < mesh->primitive_count; i++)
            KEY_ADD(key, material_of(s, &mesh->primitives[i])->double_sided);
    }
    for (const scene_instance *i = s->instances.items; i < s->instances.items + s->instances.count; i++) {
        const uint32_t facts[] = {i->node, i->copy, instance_may_be_cut(i)};
        KEY_ADD(key, facts);
    }
    return key_add_objects(key, s, false);
}

static void record_layout(record *r, const scene *s, atlas_layout *layout)
{
    record_value(r, layout->mesh);
    r->failed |= layout->mesh >= s->meshes.count;
    if (r->failed) return;
    record_items(r, layout->first_piece, (size_t)s->meshes.items[layout->mesh].triangle_count + 1);
    record_array(r, layout->pieces);
    record_array(r, layout->cuts);
    r->failed = r->failed || (r->reading && !atlas_layout_index(layout));
    record_array(r, layout->blocks);

    record_flag(r, &layout->given.kept);
    record_flag(r, &layout->given.shares_block);
    record_value(r, layout->given.fault);
    record_value(r, layout->given.scale);
    record_value(r, layout->given.offset);
    r->failed |= layout->given.fault > GIVEN_TOO_LARGE || (layout->given.kept && layout->blocks.count != 1);
}

static void record_atlas(record *r, const scene *s, atlas *a)
{
    record_value(r, a->texel_size);
    record_value(r, a->doublings);
    record_value(r, a->coarsest_mip);
    record_flag(r, &a->is_per_node);

    record_array(r, a->pages);
    record_array(r, a->places);
    record_array(r, a->walled);

    record_items(r, a->instances, s->instances.count);
    size_t count = a->layouts.count;
    record_value(r, count);
    for (size_t i = 0; i < count && !r->failed; i++) {
        r->failed = r->reading && !array_push(&a->layouts, (atlas_layout){0});
        if (!r->failed) record_layout(r, s, &a->layouts.items[i]);
    }
}

/* Checking --------------------------------------------------------------------------------------------- */

static bool fits(atlas_place at, atlas_size size, atlas_size within)
{
    return size.width > 0 && size.height > 0 && size.width <= within.width && size.height <= within.height &&
           at.x >= 0 && at.y >= 0 && at.x <= within.width - size.width && at.y <= within.height - size.height;
}

static bool piece_is_sound(const atlas_layout *layout, const chart_triangle *p)
{
    if (p->block >= layout->blocks.count || (p->cut != ATLAS_UNCUT && p->cut >= layout->cuts.count))
        return false;
    atlas_size block = layout->blocks.items[p->block];
    bool sound = true;
    for (const vec2 *uv = p->uv; uv < p->uv + 3; uv++)
        sound &= uv->x > -1 && uv->y > -1 && uv->x < block.width + 1.0 && uv->y < block.height + 1.0;
    return sound;
}

static bool layout_is_sound(const scene *s, const atlas_layout *layout)
{
    uint32_t count = s->meshes.items[layout->mesh].triangle_count;
    bool sound = layout->first_piece[0] == 0 && layout->first_piece[count] == layout->pieces.count;
    for (uint32_t t = 0; t < count; t++) sound &= layout->first_piece[t] <= layout->first_piece[t + 1];
    for (size_t i = 0; i < layout->pieces.count; i++)
        sound &= piece_is_sound(layout, &layout->pieces.items[i]);
    for (uint32_t t = 0; sound && t < count; t++)
        for (uint32_t i = layout->first_piece[t] + 1; i < layout->first_piece[t + 1]; i++)
            sound &= layout->pieces.items[i].cut == layout->pieces.items[i - 1].cut + (size_t)1;

    return sound;
}

static bool instance_is_sound(const scene *s, const atlas *a, size_t instance)
{
    atlas_instance placed = a->instances[instance];
    if (placed.layout >= a->layouts.count) return false;
    const atlas_layout *layout = &a->layouts.items[placed.layout];
    bool sound = layout->mesh == s->instances.items[instance].mesh &&
                 placed.first_place + layout->blocks.count <= a->places.count;
    for (size_t i = 0; sound && i < layout->blocks.count; i++) {
        atlas_place at = a->places.items[placed.first_place + i];
        sound = at.page < a->pages.count && fits(at, layout->blocks.items[i], a->pages.items[at.page]);
    }
    return sound;
}

static bool is_sound(const scene *s, const atlas_options *options, const atlas *a)
{
    atlas_size largest = {options->page_size, options->page_size};
    bool sound = options->texel_size ? a->texel_size == options->texel_size
                                     : a->texel_size > 0 && a->texel_size < INFINITY;
    sound &= a->coarsest_mip == options->coarsest_mip && a->is_per_node == options->is_per_node;
    for (const atlas_size *p = a->pages.items; p < a->pages.items + a->pages.count; p++)
        sound &=
            fits((atlas_place){0}, *p, largest) && (p->width | p->height) % atlas_page_step(options) == 0;
    for (size_t i = 0; sound && i < a->layouts.count; i++) sound = layout_is_sound(s, &a->layouts.items[i]);
    for (size_t i = 0; sound && i < s->instances.count; i++) sound = instance_is_sound(s, a, i);
    return sound;
}

status atlas_recall(cache *c, const scene *s, const atlas_options *options, pool *threads, atlas *out,
                    error *err)
{
    cache_key key;
    *out = (atlas){0};
    if (!find_key(s, options, &key)) return FAIL_MEMORY(err);
    record r = record_get(c, key);
    record_atlas(&r, s, out);
    if (record_end(&r) && is_sound(s, options, out)) return STATUS_OK;

    atlas_free(out);
    TRY(atlas_build(s, options, threads, out, err));
    r = (record){0};
    record_atlas(&r, s, out);
    record_put(&r, c, key);
    return STATUS_OK;
}

bool key_add_atlas(cache_key *key, const scene *s, const atlas *a)
{
    record r = {0};
    atlas borrowed = *a;
    record_atlas(&r, s, &borrowed);
    key_add(key, r.content.items, r.content.count);
    array_free(&r.content);
    return !r.failed;
}

bool key_add_patches(cache_key *key, const scene_patches *r, bool with_looks)
{
    const scene *s = r->geometry->scene;
    KEY_ADD_ITEMS(key, r->is_culled, r->is_culled ? s->instances.count : 0);
    return key_add_objects(key, s, with_looks) && key_add_atlas(key, s, r->atlas);
}
