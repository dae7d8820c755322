// A slider for each light group.
import { element } from "./dom.js";

/** @import { Bake } from "./lightmaps.js" */

export class Dimmers {
    /** @type {Map<string, HTMLInputElement>} by the group's name */
    #sliders = new Map();

    /** @param {HTMLElement} container @param {Bake} bake */
    constructor(container, { groups }) {
        const labels = [...groups.keys()].map((name) => {
            const slider = element("input", { type: "range", min: "0", max: "2", step: "0.05", value: "1" });
            this.#sliders.set(name, slider);
            return element("label", { title: "How brightly this light group shines" }, name || "No group", slider);
        });
        container.replaceChildren(...labels);
    }

    /** @param {Bake} bake It may be a rebake of the first. */
    apply({ groups }) {
        for (const [name, group] of groups) group.intensity = this.#sliders.get(name)?.valueAsNumber ?? 1;
    }
}
