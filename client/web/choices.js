// The viewer's controls: which of them a bake offers, and what the user has chosen.
import { byId, element } from "./dom.js";
import { lengthText } from "./inspector.js";
import { canLightLive } from "./live-lights.js";
import { layerChoices } from "./paint.js";

/**
 * @import { Bake } from "./lightmaps.js"
 * @import { Stage } from "./stage.js"
 */

/** @param {Stage} stage @param {Bake} bake */
export function offerChoices({ layers, texel }, bake) {
    const { manifest, gltf, probes } = bake;
    byId("with-play", HTMLElement).hidden = gltf.animations.length === 0;
    byId("with-balls", HTMLElement).hidden = !probes;
    texel.textContent = lengthText(manifest.settings.texel_size ?? 0);

    const options = layerChoices(manifest).map(({ title }) => {
        return element("option", { value: title, selected: title === layers.value }, title);
    });
    layers.replaceChildren(...options);
    layers.hidden = options.length === 1;

    const live = byId("look-live", HTMLInputElement);
    live.disabled = !canLightLive(bake);
    if (live.disabled && live.checked) chooseLook("baked");
}

/** @param {string} look */
export function chooseLook(look) {
    byId(`look-${look}`, HTMLInputElement).checked = true;
}

/** @param {Stage} stage @param {Bake} bake */
export function readChoices({ controls }, { manifest }) {
    const form = new FormData(controls);
    const look = String(form.get("look"));
    const layers = layerChoices(manifest);
    return {
        look,
        isInColor: look === "baked" || look === "live",
        inspects: look === "density" || look === "atlas",
        layer: layers.find(({ title }) => title === form.get("layer")) ?? layers[0],
        stops: Number(form.get("exposure")),
        has: (/** @type {string} */ checkbox) => form.has(checkbox),
    };
}
