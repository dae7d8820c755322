// The editor's controls, but for the handles and the selected lamp's fields. It keeps no state of the editor's.
import { element, setText, tool } from "./dom.js";

/**
 * @import { Lamp, LampType } from "./lamps.js"
 * @import { View } from "./viewer.js"
 */

/**
 * @typedef {object} Actions
 * @property {() => void} toggle
 * @property {(id: Lamp["id"] | undefined) => void} choose
 * @property {(type: LampType) => void} add
 * @property {() => void} remove
 * @property {() => void} undo
 * @property {() => void} redo
 * @property {() => void} save
 * @property {() => void} retry
 */

/**
 * @typedef {{lamps: Lamp[], selected?: Lamp, canUndo: boolean, canRedo: boolean, canSave: boolean,
 *            isBehind: boolean, problem: string, ignored: string[]}} State `ignored` is what a rule sets.
 */

const TYPING = "dialog *, textarea, input:not([type=checkbox], [type=radio], [type=range], [type=color], [type=file])";

/** One for all results, as the viewer's own controls are. */
const editing = element("input", { type: "checkbox", id: "edit-lights" });

/** @param {Node[]} children */
const row = (...children) => element("div", { className: "row" }, ...children);

export class EditorPanel {
    #root;
    #list = element("select", { id: "lamp-list", ariaLabel: "Light" });
    /** @type {Lamp["id"][]} */
    #ids = [];
    #buttons;
    #ignored = element("p", { className: "problem", role: "alert" });
    #notice = element("div", { id: "rebake" });
    #noticeText = element("span", { role: "status" });

    /** @param {View} view @param {HTMLElement} form @param {Actions} actions @param {AbortSignal} left */
    constructor(view, form, actions, left) {
        const buttons = (this.#buttons = {
            remove: tool("remove-lamp", "Delete", "Delete this light (Delete)", actions.remove),
            undo: tool("undo", "Undo", "Ctrl+Z", actions.undo),
            redo: tool("redo", "Redo", "Ctrl+Shift+Z", actions.redo),
            save: tool("save-edits", "Save edits", "As a file for beambake bake --edits", actions.save),
            retry: tool("retry-rebake", "Retry", "", actions.retry),
        });
        /** @param {LampType} type @param {string} name */
        const adder = (type, name) =>
            tool(`add-${type}`, `+ ${name}`, "Add a light in the middle of the view", () => actions.add(type));
        this.#root = element(
            "section",
            { id: "editor", ariaLabel: "Lights" },
            row(this.#list, buttons.remove),
            row(adder("point", "Point"), adder("spot", "Spot"), adder("rect", "Area")),
            row(buttons.undo, buttons.redo, buttons.save),
            form,
            this.#ignored,
            element("p", { className: "advice" }, "Drag a light's dot, or select it and use the arrow keys."),
        );
        this.#notice.append(this.#noticeText, buttons.retry);
        view.panel.append(this.#root);
        view.overlay.append(this.#notice);
        view.toolbar.append(element("label", { className: "switch" }, editing, "Edit lights"));

        this.#list.addEventListener("change", () => actions.choose(this.#ids[this.#list.selectedIndex - 1]));
        editing.addEventListener("change", actions.toggle, { signal: left });
        addEventListener("keydown", (event) => this.#press(event, actions), { signal: left });
    }

    get isOpen() {
        return editing.checked;
    }

    /** @param {State} state */
    show({ lamps, selected, canUndo, canRedo, canSave, isBehind, problem, ignored }) {
        const { remove, undo, redo, save, retry } = this.#buttons;
        const ids = lamps.map(({ id }) => id);
        if (this.#list.length === 0 || ids.length !== this.#ids.length || ids.some((id, i) => id !== this.#ids[i])) {
            const none = element("option", {}, ids.length ? "Choose a light" : "No lights");
            this.#list.replaceChildren(none, ...lamps.map(({ name }) => element("option", {}, name)));
        }
        this.#ids = ids;
        this.#list.selectedIndex = selected ? lamps.indexOf(selected) + 1 : 0;
        this.#root.hidden = !this.isOpen;
        remove.disabled = !selected;
        undo.disabled = !canUndo;
        redo.disabled = !canRedo;
        save.disabled = !canSave;
        const rule = `Object rules in the settings give this light its ${ignored.join(" and ")}, and win over an edit.`;
        setText(this.#ignored, ignored.length > 0 ? rule : "");

        const text = problem || (isBehind ? "Rebaking…" : "");
        setText(this.#noticeText, text);
        this.#notice.hidden = !text;
        this.#notice.classList.toggle("problem", problem !== "");
        retry.hidden = !problem;
    }

    /** @param {KeyboardEvent} event @param {Actions} actions */
    #press(event, actions) {
        const { key, target, shiftKey, ctrlKey, metaKey } = event;
        if (!this.#root.offsetParent || (target instanceof Element && target.matches(TYPING))) return;
        /** @type {Record<string, () => void>} */
        const commands =
            ctrlKey || metaKey
                ? { z: shiftKey ? actions.redo : actions.undo, y: actions.redo }
                : { delete: actions.remove, backspace: actions.remove, escape: () => actions.choose(undefined) };
        const command = commands[key?.toLowerCase()];
        if (!command) return;
        if (key !== "Escape") event.preventDefault();
        command();
    }
}
