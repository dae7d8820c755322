// The npm package's loader for three.js.
import { importers, loadBake as load } from "../web/lightmaps.js";

export { AtlasChanged, copyLight, relight } from "../web/lightmaps.js";

/**
 * @typedef {import("../web/lightmaps.js").Bake} Bake
 * @typedef {import("../web/lightmaps.js").Options} Options
 */

importers.layers = () => import("../web/lightmaps-layers.js");
importers.formats = () => import("../web/lightmaps-formats.js");

/**
 * @param {string | URL} place A result's folder, or its lit.glb. It may be relative to the document.
 * @param {Options} [options] Materials are shared unless they say otherwise.
 * @returns {Promise<Bake>}
 */
export const loadBake = (place, options) => load(place, { shareMaterials: true, ...options });
