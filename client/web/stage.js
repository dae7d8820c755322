// The viewer's part of the page: its controls, its canvas and what lies over that. They outlast a result, so what
// the user has chosen holds for the next one too.
import { byId, element, tool } from "./dom.js";

/** @typedef {Awaited<ReturnType<typeof buildStage>>} Stage */

const LOOKS = [
    ["baked", "Baked", "The scene's materials in the baked light"],
    ["light", "Light only", "White paint in the baked light, or another layer"],
    ["live", "Live", "three.js's own lights, without shadows or bounce; for up to 24 lights"],
    ["density", "Density", "The size of the texels, and each object's share of them"],
    ["atlas", "Atlas", "The pages, flat"],
];

/** For each way of moving: with a mouse and keys, and with fingers. */
const HINTS = {
    walk: ["Drag to look · W A S D walk · Q E down, up · Double-click to go", "Drag to look · Pinch to walk"],
    orbit: ["Drag to orbit · Scroll to zoom · Right-drag to pan", "Drag to orbit · Pinch to zoom"],
    flat: ["Drag to pan · Scroll to zoom · Click a chart", "Pinch to zoom · Tap a chart"],
};

/** @param {string} name @param {string} text @param {string} title */
function checkbox(name, text, title, checked = true) {
    return element("label", { id: `with-${name}`, title }, element("input", { type: "checkbox", name, checked }), text);
}

function buildControls() {
    const tabs = LOOKS.map(([value, text, title], i) => {
        const radio = element("input", { type: "radio", name: "look", value, id: `look-${value}`, checked: i === 0 });
        return element("label", { title }, radio, text);
    });
    const layers = element("select", { id: "layer", name: "layer", ariaLabel: "Layer" });
    const exposure = element("input", { type: "range", name: "exposure", min: "-6", max: "6", step: "0.25" });
    exposure.value = "0";
    const controls = element(
        "form",
        { id: "controls", autocomplete: "off" },
        element("div", { className: "tabs", role: "radiogroup", ariaLabel: "What to show" }, ...tabs),
        layers,
        element("label", { id: "with-exposure", title: "Stops above or below the meter" }, "Exposure", exposure),
        checkbox("adapt", "Auto", "Follow the light that is in view. Turn it off to compare places"),
        checkbox("soften", "Soften", "Roll highlights off. Without it the picture is linear up to white"),
        checkbox("outlines", "Outlines", "Draw the edges of the charts"),
        checkbox("balls", "Probes", "Draw each light probe as a white ball", false),
        checkbox("play", "Play", "Run the scene's animations"),
    );
    return { controls, layers };
}

function buildFooter() {
    const hints = Object.entries(HINTS).flatMap(([mode, [mouse, touch]]) => [
        element("span", { className: `hint ${mode} mouse` }, mouse),
        element("span", { className: `hint ${mode} touch` }, touch),
    ]);
    const texel = element("b", { id: "texel" });
    const meter = element("span", { id: "meter", title: "The light that the view is exposed for" });
    const buttons = {
        further: Object.assign(tool("further", "−", "Zoom out"), { ariaLabel: "Zoom out" }),
        closer: Object.assign(tool("closer", "+", "Zoom in"), { ariaLabel: "Zoom in" }),
        whole: tool("whole", "Fit", "Show all the pages"),
        inside: tool("inside", "Inside", "Stand in the scene. Press again for another place"),
        outside: tool("outside", "Outside", "Orbit the whole scene"),
    };
    const legend = element("span", { id: "legend" }, "finer", element("i", {}, texel), "coarser");
    const moves = element("span", { className: "moves" }, ...Object.values(buttons));
    return { footer: element("footer", {}, ...hints, legend, meter, moves), texel, meter, ...buttons };
}

function buildNotes() {
    const remarkText = element("span", {});
    const dismiss = Object.assign(tool("unmark", "×", "Remove the mark"), { ariaLabel: "Remove the mark" });
    const parts = {
        captions: element("div", { id: "captions" }),
        pins: element("div", { id: "pins" }),
        tip: element("div", { id: "tip", hidden: true }),
        skyNote: element("p", { id: "sky-note", className: "note", role: "status" }),
        layerNote: element("p", { id: "layer-note", className: "note", role: "status" }),
        remark: element("p", { id: "remark", role: "status", hidden: true }, remarkText, dismiss),
    };
    return { notes: element("div", { id: "notes" }, ...Object.values(parts)), remarkText, dismiss, ...parts };
}

/** Adds it all to the page's #stage. */
export async function buildStage() {
    const sheet = element("link", { rel: "stylesheet", href: new URL("view.css", import.meta.url).href });
    await new Promise((resolve) => document.head.append(Object.assign(sheet, { onload: resolve, onerror: resolve })));

    const stage = {
        ...buildControls(),
        ...buildFooter(),
        ...buildNotes(),
        canvas: element("canvas", { id: "view", tabIndex: 0, ariaLabel: "The lit scene" }),
        toolbar: element("div", { id: "editor-toolbar" }),
        overlay: element("div", { id: "editor-overlay" }),
        panel: element("div", { id: "editor-panel" }),
        search: element("input", { type: "search", ariaLabel: "Find an object" }),
        objects: element("ul", { ariaLabel: "Objects, by their share of the texels" }),
    };
    const { controls, toolbar, canvas, overlay, notes, panel, search, objects, footer } = stage;
    const header = element("header", {}, controls, toolbar);
    const list = element("div", { id: "objects" }, search, objects);
    const root = element("div", { id: "viewer" }, header, canvas, overlay, notes, panel, list, footer);
    byId("stage", HTMLElement).prepend(root);
    return { ...stage, root };
}
