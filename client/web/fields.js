// The control for each kind of setting.
import { element } from "./dom.js";
import { endsIn, fileInput, findBeside, nameOf, readSource, readText } from "./sources.js";

/**
 * @import { Setting } from "./api.js"
 * @import { Guide } from "./setting-guide.js"
 * @import { Selection, Source } from "./sources.js"
 * @typedef {(source: Source) => Promise<string>} Upload Gives the id.
 * @typedef {{control: HTMLElement, show: (value: unknown, usual: unknown) => void,
 *            take?: (selection: Selection) => Promise<void>}} Field
 *          `show` is given what is chosen, which is undefined if nothing is, and the default.
 * @typedef {{choose: (value: unknown) => void, refuse: (why: string) => void}} Listener
 */

// As core/settings.h asks help to list them.
const ONE_OF = /: ((?:\w+, )*\w+ or \w+) \(default \w+\)$/;
const ANY_OF = /any of ((?:\w+, )*\w+ and \w+), with commas/;

const FILE_KEYS = ["ies", "cookie"]; // of an added light
const UPLOAD_ID = /^[0-9a-f]{64}$/;
const USUAL_FOV = 60;

/** A setting's value while it is still on disk. It is read for each bake. */
export class ChosenFile {
    /** @param {string} path @param {Selection} selection @param {string} setting */
    constructor(path, selection, setting) {
        this.path = path;
        this.selection = selection;
        this.setting = setting;
    }

    /** @param {Upload} upload @returns {Promise<unknown>} */
    async read(upload) {
        const sources = await this.selection();
        const source = sources.find(({ path }) => path === this.path);
        if (!source) throw new Error(`${nameOf(this.path)} is no longer there.`);
        if (!endsIn(this.path, ".json")) return upload(source);

        const text = await readText(await readSource(source));
        let content;
        try {
            content = JSON.parse(text);
        } catch (error) {
            throw new Error(`${nameOf(this.path)} is not valid JSON. ${/** @type {Error} */ (error).message}`);
        }
        const list = content?.[this.setting] ?? content;
        for (const entry of Array.isArray(list) ? list : []) {
            for (const key of FILE_KEYS.filter(
                (key) => typeof entry?.[key] === "string" && !UPLOAD_ID.test(entry[key]),
            )) {
                const named = findBeside(sources, this.path, entry[key]);
                if (!named) throw new Error(`${nameOf(this.path)} needs ${entry[key]}. Choose them together.`);
                entry[key] = await upload(named);
            }
        }
        return list;
    }
}

/** @param {any} value @returns {string} */
export function valueText(value) {
    if (value instanceof ChosenFile) return nameOf(value.path);
    if (typeof value === "boolean") return value ? "on" : "off";
    if (value === null || value === "" || value.length === 0) return "none";
    if (value.eye) return valueText([...value.eye, ...value.target, value.fov]);
    if (!Array.isArray(value)) return UPLOAD_ID.test(value) ? `upload ${value.slice(0, 8)}` : String(value);
    return typeof value[0] === "object" ? `a list of ${value.length}` : value.join(", ");
}

/**
 * In the form that a job gives it back. The server refuses what makes no sense.
 * @param {string} text @param {Setting} setting
 */
function parse(text, { value: kind, default: usual }) {
    if (text === "" || (text === "none" && valueText(usual) === "none")) return undefined;
    if (kind === "NAME") return text;
    const numbers = text
        .replaceAll("−", "-")
        .split(/\s*,\s*|\s+/)
        .map((word) => (word ? Number(word) : NaN));
    if (!numbers.every(isFinite)) return text;
    if (kind !== "CAMERA") return kind?.includes(",") ? numbers : numbers.length === 1 ? numbers[0] : text;
    if (numbers.length !== 6 && numbers.length !== 7) return text;
    return { eye: numbers.slice(0, 3), target: numbers.slice(3, 6), fov: numbers[6] ?? USUAL_FOV };
}

/** @param {Setting} setting @param {Guide} guide @param {Listener} listener @returns {Field} */
function textField(setting, { unit }, { choose }) {
    const input = element("input", { id: `set-${setting.name}`, name: setting.name, spellcheck: false });
    let isTyping = false;
    input.oninput = () => {
        isTyping = true;
        choose(parse(input.value.trim(), setting));
        isTyping = false;
    };
    const isWide = setting.value === "CAMERA" || setting.value?.includes(",");
    const control = element(
        "span",
        { className: isWide ? "entry wide" : "entry" },
        input,
        element("span", {}, unit ?? ""),
    );
    return {
        control,
        show(value, usual) {
            input.placeholder = valueText(usual);
            if (!isTyping) input.value = value === undefined ? "" : valueText(value);
        },
    };
}

/** @param {Setting} setting @param {Listener} listener @returns {Field} */
function switchField({ name }, { choose }) {
    const control = element("input", { id: `set-${name}`, name, type: "checkbox" });
    control.oninput = () => choose(control.checked);
    return { control, show: (value, usual) => (control.checked = Boolean(value ?? usual)) };
}

/** @param {Setting} setting @param {string[]} words @param {Listener} listener @returns {Field} */
function choiceField({ name }, words, { choose }) {
    const control = element("select", { id: `set-${name}`, name }, ...words.map((word) => new Option(word)));
    control.oninput = () => choose(control.value);
    return { control, show: (value, usual) => (control.value = String(value ?? usual)) };
}

/**
 * Those of the default cannot be left out.
 * @param {Setting} setting @param {string[]} words @param {Listener} listener @returns {Field}
 */
function listField({ name, default: always }, words, { choose }) {
    const has = (/** @type {unknown} */ list, /** @type {string} */ word) => Array.isArray(list) && list.includes(word);
    const boxes = words.map((value) =>
        element("input", { type: "checkbox", name, value, disabled: has(always, value) }),
    );
    const labels = boxes.map((box) => element("label", {}, box, box.value));
    const control = element("span", { className: "words wide", role: "group" }, ...labels);
    control.oninput = () => choose(boxes.filter((box) => box.checked).map((box) => box.value));
    return { control, show: (value, usual) => boxes.forEach((box) => (box.checked = has(value ?? usual, box.value))) };
}

/** @param {Setting} setting @param {Guide} guide @param {Listener} listener @returns {Field} */
function fileField({ name, value: kind }, { accept = "" }, { choose, refuse }) {
    const endings = kind === "FILE.json" ? ".json" : accept;
    /** @param {Selection} selection */
    async function take(selection) {
        const source = (await selection()).find(({ path }) => endsIn(path, endings));
        if (source) choose(new ChosenFile(source.path, selection, name));
        else refuse(`This takes a file that ends in ${endings.replace(",", " or ")}.`);
    }
    const text = element("span", {});
    const input = fileInput({ id: `set-${name}`, name, accept, multiple: accept !== endings }, take);
    const control = element("span", { className: "drop wide" }, input, text);
    return { control, take, show: (value) => (text.textContent = value ? valueText(value) : "Drop or choose a file") };
}

/** @param {Setting} setting @param {Guide} guide @param {Listener} listener @returns {Field} */
export function fieldFor(setting, guide, listener) {
    const [oneOf, anyOf] = [ONE_OF, ANY_OF].map((form) => form.exec(setting.help)?.[1].split(/, | or | and /));
    if (setting.value === null) return switchField(setting, listener);
    if (setting.value.startsWith("FILE")) return fileField(setting, guide, listener);
    if (oneOf) return choiceField(setting, oneOf, listener);
    return anyOf ? listField(setting, anyOf, listener) : textField(setting, guide, listener);
}
