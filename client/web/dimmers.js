// A slider for each light group. They change only the view.
import { element } from "./dom.js";

/** @import { View } from "./viewer.js" */

/** Adds them to the view's toolbar. A group keeps its slider's value through rebakes. @param {View} view */
export function addDimmers(view) {
    const container = element("div", { id: "groups", role: "group", ariaLabel: "Light groups" });
    /** @type {Map<string, HTMLInputElement>} by the group's name */
    const sliders = new Map();
    let listed = "";

    /** @param {string} name */
    function labelled(name) {
        const slider =
            sliders.get(name) ?? element("input", { type: "range", min: "0", max: "2", step: "0.05", value: "1" });
        sliders.set(name, slider);
        const text = name || "No group";
        const title = `${text}: how brightly it shines in the view. The result's files stay as they are`;
        return element("label", { title }, element("span", {}, text), slider);
    }

    function apply() {
        const { groups } = view.bake;
        const names = [...groups.keys()];
        if (JSON.stringify(names) !== listed) container.replaceChildren(...names.map(labelled));
        listed = JSON.stringify(names);
        for (const [name, group] of groups) group.intensity = sliders.get(name)?.valueAsNumber ?? 1;
    }

    container.addEventListener("input", () => {
        apply();
        view.lightChanged();
    });
    view.onBake(apply);
    view.toolbar.append(container);
    apply();
}
