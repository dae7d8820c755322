// Paints the tiles of a rebake that is under way over the pages on show, and takes them off again.
// docs/http-api.md has their form.
import { DataUtils } from "three";
import { groupLayerOf } from "./lightmaps.js";

/**
 * @import { MeshStandardMaterial } from "three"
 * @import { View } from "./viewer.js"
 * @typedef {{page: number, x: number, y: number, width: number, height: number, halves: Uint16Array}} Tile
 * @typedef {{texels: Uint16Array, sha256?: string, scale: number, upload: () => void}} Image RGBA, last row first.
 */

const HEADER_WORDS = 5;
const LARGEST_HALF = 65504;

/** @param {ArrayBuffer} body @param {{width: number, height: number}[]} pages @returns {Tile[]} */
function parse(body, pages) {
    const words = new Uint16Array(body);
    const tiles = [];
    for (let at = 0; at < words.length; ) {
        const [page, x, y, width, height] = words.subarray(at, at + HEADER_WORDS);
        const start = at + HEADER_WORDS;
        at = start + 3 * width * height;
        if (!(at <= words.length && x + width <= pages[page]?.width && y + height <= pages[page].height))
            throw new Error("A tile does not fit its page.");
        tiles.push({ page, x, y, width, height, halves: words.subarray(start, at) });
    }
    return tiles;
}

/**
 * The group's layer gains what the sum has gained.
 * @param {Tile} tile @param {{width: number, height: number}} page @param {Image[]} images @param {Image[]} originals
 */
function paintTile({ x, y, width, height, halves }, page, [sum, layer], [oldSum, oldLayer]) {
    const { fromHalfFloat, toHalfFloat } = DataUtils;
    for (let row = 0, from = 0; row < height; row++) {
        const start = 4 * ((page.height - 1 - y - row) * page.width + x);
        for (let texel = start; texel < start + 4 * width; texel += 4) {
            for (let i = texel; i < texel + 3; i++) {
                sum.texels[i] = halves[from++];
                if (!layer) continue;
                const gained = (fromHalfFloat(sum.texels[i]) - fromHalfFloat(oldSum.texels[i])) / layer.scale;
                const value = fromHalfFloat(oldLayer.texels[i]) + gained;
                layer.texels[i] = toHalfFloat(Math.min(Math.max(value, 0), LARGEST_HALF));
            }
        }
    }
}

export class Tiles {
    #view;
    /** By page, copies of the images that have been painted on. @type {Map<number, Image[]>} */
    #originals = new Map();
    /** @type {string | undefined} */
    #group;

    /** @param {View} view */
    constructor(view) {
        this.#view = view;
        view.onBake(() => this.restore());
    }

    /** Whether tiles with that base are of the result on show. @param {string[]} base */
    suit(base) {
        return String(base) === String(this.#view.bake.manifest.pages.map(({ images }) => images[0].sha256));
    }

    /**
     * A result with groups is drawn from their layers, and a tile has only their sum.
     * @param {ArrayBuffer} body @param {string} group The one whose light has changed.
     */
    paint(body, group) {
        const { pages } = this.#view.bake.manifest;
        const tiles = parse(body, pages);
        if (group !== this.#group) this.restore();
        this.#group = group;
        for (const page of new Set(tiles.map((tile) => tile.page))) {
            const images = this.#imagesOf(page);
            const originals =
                this.#originals.get(page) ?? images.map((image) => ({ ...image, texels: image.texels.slice() }));
            this.#originals.set(page, originals);
            for (const tile of tiles) if (tile.page === page) paintTile(tile, pages[page], images, originals);
            for (const { upload } of images) upload();
        }
        this.#view.lightChanged();
    }

    /** Brings back the result's own texels, in the images that a newer result has not replaced. */
    restore() {
        if (this.#originals.size === 0) return;
        for (const [page, originals] of this.#originals) {
            this.#imagesOf(page).forEach(({ texels, sha256, upload }, i) => {
                if (sha256 !== originals[i]?.sha256) return;
                texels.set(originals[i].texels);
                upload();
            });
        }
        this.#originals.clear();
        this.#view.lightChanged();
    }

    /** The page's irradiance, and then the group's layer if there is one. @param {number} page @returns {Image[]} */
    #imagesOf(page) {
        const { bake } = this.#view;
        if (!bake.pages[page]) return [];
        const { texture, sha256 } = bake.pages[page];
        const upload = () => {
            texture.needsUpdate = true;
            for (const { lightMap } of /** @type {MeshStandardMaterial[]} */ (this.#view.materials()))
                if (lightMap?.source === texture.source) lightMap.needsUpdate = true;
        };
        const sum = { texels: /** @type {{data: Uint16Array}} */ (texture.image).data, sha256, scale: 1, upload };
        const layer = groupLayerOf(bake, page, this.#group ?? "");
        return layer ? [sum, layer] : [sum];
    }
}
