// Paints the tiles of a rebake that is under way over the pages on show, and takes them off again.
// docs/http-api.md has their form.
import { DataUtils } from "three";
import { groupLayerOf } from "./lightmaps.js";

/**
 * @import { MeshStandardMaterial } from "three"
 * @import { Bake } from "./lightmaps.js"
 * @import { View } from "./viewer.js"
 * @typedef {{page: number, x: number, y: number, width: number, height: number, halves: Uint16Array}} Tile
 * @typedef {{texels: Uint16Array, sha256?: string, scale: number, upload: () => void}} Image RGBA, last row first.
 * @typedef {{texels: Uint16Array, sha256: string, intensity: number}} Sum A page's irradiance.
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
 * Gives the function that sets one half float of a page. The group's layer gains what the sum has gained.
 * @param {Image[]} images @param {Image[]} originals @returns {(i: number, half: number) => void}
 */
function brushFor([sum, layer], [oldSum, oldLayer]) {
    const { fromHalfFloat, toHalfFloat } = DataUtils;
    return (i, half) => {
        sum.texels[i] = half;
        if (!layer) return;
        const gained = (fromHalfFloat(half) - fromHalfFloat(oldSum.texels[i])) / layer.scale;
        const value = fromHalfFloat(oldLayer.texels[i]) + gained;
        layer.texels[i] = toHalfFloat(Math.min(Math.max(value, 0), LARGEST_HALF));
    };
}

/** @param {Tile} tile @param {{width: number, height: number}} page @param {ReturnType<typeof brushFor>} brush */
function paintTile({ x, y, width, height, halves }, page, brush) {
    for (let row = 0, from = 0; row < height; row++) {
        const start = 4 * ((page.height - 1 - y - row) * page.width + x);
        for (let texel = start; texel < start + 4 * width; texel += 4)
            for (let i = texel; i < texel + 3; i++) brush(i, halves[from++]);
    }
}

/** @param {Bake} bake @returns {Sum[]} */
const sumsOf = ({ pages }) =>
    pages.map(({ texture, sha256, intensity }) => {
        return { texels: /** @type {{data: Uint16Array}} */ (texture.image).data, sha256, intensity };
    });

export class Tiles {
    #view;
    /** By page, copies of the images that have been painted on. @type {Map<number, Image[]>} */
    #originals = new Map();
    /** What they have been painted for. */
    #painted = { base: "", group: "" };
    #shown;
    /**
     * The pages of the last result, if it had the same atlas. After an undo to a result that the server already had,
     * they are still the baker's base.
     * @type {Sum[]}
     */
    #former = [];

    /** @param {View} view */
    constructor(view) {
        this.#view = view;
        this.#shown = { bake: view.bake, sums: sumsOf(view.bake) };
        view.onBake((bake) => {
            const { sums } = this.#shown;
            const unpainted = sums.map((sum, i) => ({ ...sum, texels: (this.#originals.get(i)?.[0] ?? sum).texels }));
            this.#former = bake === this.#shown.bake ? unpainted : [];
            this.#shown = { bake, sums: sumsOf(bake) };
            this.restore();
        });
    }

    /** Whether tiles with that base can be painted on the result on show. @param {string[]} base */
    suit(base) {
        return this.#pagesOf(base) !== undefined;
    }

    /**
     * A result with groups is drawn from their layers, and a tile has only their sum.
     * @param {ArrayBuffer} body @param {string[]} base That suits.
     * @param {string} group The one whose light differs from the result on show.
     */
    paint(body, base, group) {
        const { pages } = this.#view.bake.manifest;
        const tiles = parse(body, pages);
        if (String(base) !== this.#painted.base || group !== this.#painted.group) this.restore();
        this.#painted = { base: String(base), group };
        this.#pagesOf(base)?.forEach(({ texels, sha256 }, page) => {
            const images = this.#imagesOf(page);
            const own = tiles.filter((tile) => tile.page === page);
            const lacksBase = sha256 !== images[0].sha256 && !this.#originals.has(page);
            if (own.length === 0 && !lacksBase) return;
            const originals =
                this.#originals.get(page) ?? images.map((image) => ({ ...image, texels: image.texels.slice() }));
            this.#originals.set(page, originals);
            const brush = brushFor(images, originals);
            const shown = images[0].texels;
            if (lacksBase) for (let i = 0; i < texels.length; i++) if (texels[i] !== shown[i]) brush(i, texels[i]);
            for (const tile of own) paintTile(tile, pages[page], brush);
            for (const { upload } of images) upload();
        });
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

    /** Those of a base, if they are at hand and on the scale of those on show. @param {string[]} base */
    #pagesOf(base) {
        const { sums } = this.#shown;
        /** @param {Sum} sum @param {number} page */
        const suits = ({ sha256, intensity }, page) => sha256 === base[page] && intensity === sums[page].intensity;
        return [sums, this.#former].find((pages) => pages.length === base.length && pages.every(suits));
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
        const layer = groupLayerOf(bake, page, this.#painted.group);
        return layer ? [sum, layer] : [sum];
    }
}
