import { Dimmers } from "./dimmers.js";
import { element } from "./dom.js";
import { Handles } from "./handles.js";

/** @import { View } from "./viewer.js" */

const movesLights = element("input", { type: "checkbox", name: "handles" });

/** @param {View} view @param {(...move: any[]) => void} moved */
export function addEditor(view, moved) {
    const layer = element("div", { id: "handles" });
    const groups = element("div", { id: "groups" });
    layer.style.height = "100%";
    (movesLights.oninput = () => (layer.hidden = !movesLights.checked))();
    view.overlay.append(layer);
    view.toolbar.append(element("label", {}, movesLights, "Move lights"), groups);
    const dimmers = new Dimmers(groups, view.bake);
    const handles = new Handles(layer, view.bake, view.camera, (...move) => (view.redraw(), moved(...move)));
    groups.oninput = () => (dimmers.apply(view.bake), view.lightChanged());
    view.onFrame(() => handles.follow());
    view.onBake((bake) => (handles.transfer(bake), dimmers.apply(bake)));
}

