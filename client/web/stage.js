// The viewer's part of the page: its controls, its canvas and what lies over that. They outlast a result, so what
// the user has chosen holds for the next one too.
import { byId, element } from "./dom.js";

/** @typedef {Awaited<ReturnType<typeof buildStage>>} Stage */

/** @param {string} value @param {string} text @param {string} [title] */
function tab(value, text, title = "") {
    const radio = element("input", { type: "radio", name: "look", value, id: `look-${value}` });
    radio.checked = value === "baked";
    return element("label", { title }, radio, text);
}

/** @param {string} name @param {string} text */
const checkbox = (name, text) => element("label", {}, element("input", { type: "checkbox", name, checked: true }), text);

/** Adds it all to the page's #stage. */
export async function buildStage() {
    const sheet = element("link", { rel: "stylesheet", href: new URL("view.css", import.meta.url).href });
    await new Promise((resolve) => document.head.append(Object.assign(sheet, { onload: resolve, onerror: resolve })));

    const tabs = element(
        "div",
        { className: "tabs", role: "radiogroup", ariaLabel: "What to show" },
        tab("baked", "Baked"),
        tab("light", "Light only"),
        tab("live", "Live lights", "three.js's own lights, without shadows or bounce; for up to 24 lights"),
        tab("density", "Texel density"),
        tab("atlas", "Atlas"),
    );
    const exposure = element("input", { type: "range", name: "exposure", min: "-6", max: "6", step: "0.25" });
    exposure.value = "0";
    const playing = Object.assign(checkbox("play", "Play"), { id: "playing" });
    const controls = element(
        "form",
        { id: "controls", autocomplete: "off" },
        tabs,
        element("label", {}, "Exposure", exposure),
        checkbox("soften", "Soften highlights"),
        playing,
    );
    const toolbar = element("div", { id: "editor-toolbar" });
    const canvas = element("canvas", { id: "view", tabIndex: 0, ariaLabel: "The lit scene" });
    const overlay = element("div", { id: "editor-overlay" });
    const panel = element("div", { id: "editor-panel" });
    const atlas = element("div", { id: "atlas" });
    const texel = element("b", { id: "texel" });
    const inside = element("button", { id: "inside", type: "button" }, "Inside");
    const outside = element("button", { id: "outside", type: "button" }, "Outside");
    const footer = element(
        "footer",
        {},
        element("span", {}, "Drag to look · W A S D walk · Q E down, up · Shift run"),
        element("span", { id: "legend" }, "Texels of ", texel, ": finer ", element("i", {}), " coarser"),
        element("span", { className: "viewpoints" }, inside, outside),
    );
    const header = element("header", {}, controls, toolbar);
    const root = element("div", { id: "viewer" }, header, canvas, overlay, atlas, panel, footer);
    const stage = byId("stage", HTMLElement);
    for (const old of stage.querySelectorAll("#controls, #view, #handles, #atlas, :scope > footer")) old.remove();
    stage.prepend(root);
    return { root, controls, playing, toolbar, canvas, overlay, panel, atlas, texel, inside, outside };
}
