// All that the page shows goes in as text nodes, so users' text is never read as markup.

/**
 * @template {Element} T
 * @param {string} id @param {new () => T} type
 * @returns {T}
 */
export function byId(id, type) {
    const found = document.getElementById(id);
    if (found instanceof type) return found;
    throw new Error(`the page has no ${type.name} #${id}`);
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {Partial<HTMLElementTagNameMap[Tag]>} properties @param {(Node | string)[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function element(tag, properties, ...children) {
    const made = document.createElement(tag);
    Object.assign(made, properties);
    made.append(...children);
    return made;
}

/** One that submits no form. @param {string} text @param {() => unknown} onclick @param {string} [className] */
export const button = (text, onclick, className = "") =>
    element("button", { type: "button", onclick, className }, text);

/**
 * A button with a tooltip.
 * @param {string} id @param {string} text @param {string} title @param {() => void} [onclick]
 */
export const tool = (id, text, title, onclick) => element("button", { type: "button", id, title, onclick }, text);

/** Leaves it alone if it has that text, so that a selection lasts. @param {HTMLElement} target @param {string} text */
export function setText(target, text) {
    if (target.textContent !== text) target.textContent = text;
}

/** @type {WeakMap<Element, string>} */
const drawnFrom = new WeakMap();

/**
 * Makes its children anew only if `data` has changed, so that the focus and a click under way outlast an update.
 * @param {Element} target @param {unknown} data @param {() => (Node | string)[]} children
 */
export function redraw(target, data, children) {
    const key = JSON.stringify([data]);
    if (drawnFrom.get(target) !== key) target.replaceChildren(...children());
    drawnFrom.set(target, key);
}

/**
 * Says what is wrong and brings that into view. Without `text`, clears it.
 * @param {HTMLElement} place @param {string} [text] @param {HTMLElement[]} cures
 */
export function showProblem(place, text = "", ...cures) {
    place.replaceChildren(...(text ? [element("span", {}, text), ...cures] : []));
    if (text) place.scrollIntoView({ block: "center" });
}
