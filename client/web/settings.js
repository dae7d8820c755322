// The settings form. Its fields come from the server's table, and the server checks their values.
import { upload } from "./api.js";
import { element } from "./dom.js";

/** @import { Setting } from "./api.js" */
/** @typedef {{control: HTMLInputElement | HTMLSelectElement, read: () => unknown}} Field */

const CHOICES = /: ((?:\w+, )*\w+ or \w+) \(default \w+\)$/; // as core/settings.h asks help to list them

/**
 * @param {HTMLElement} container @param {Setting[]} settings
 * @returns {() => Promise<object>} reads those that differ from their defaults, uploading any files
 */
export function buildSettings(container, settings) {
    const fields = settings.map((setting) => {
        const { control, read } = fieldFor(setting);
        control.name = setting.name;
        const title = element("span", {}, setting.name.replaceAll("_", " "));
        container.append(
            element("label", { title: setting.help }, title, control, element("small", {}, setting.help)),
        );
        return { setting, read };
    });
    return async () => {
        /** @type {Record<string, unknown>} */
        const changed = {};
        for (const { setting, read } of fields) {
            const value = (await read()) ?? setting.default;
            if (JSON.stringify(value) !== JSON.stringify(setting.default)) changed[setting.name] = value;
        }
        return changed;
    };
}

/** @param {Setting} setting @returns {Field} whose `read` gives null for an empty field */
function fieldFor(setting) {
    if (setting.value === null) {
        const control = element("input", { type: "checkbox", checked: setting.default === true });
        return { control, read: () => control.checked };
    }
    if (setting.value === "FILE") {
        const control = element("input", { type: "file" });
        return { control, read: () => (control.files?.[0] ? upload(control.files[0]) : null) };
    }
    if (setting.value === "FILE.json") {
        const control = element("input", { type: "file", accept: ".json" });
        return { control, read: () => (control.files?.[0] ? readJson(control.files[0], setting.name) : null) };
    }
    const choices = CHOICES.exec(setting.help)?.[1].split(/, | or /);
    if (choices) {
        const options = choices.map((name) => new Option(name, name, false, name === setting.default));
        const control = element("select", {}, ...options);
        return { control, read: () => control.value };
    }
    const control = element("input", { placeholder: String(setting.default ?? "none"), spellcheck: false });
    const isList = Array.isArray(setting.default) || setting.value.includes(",");
    return { control, read: () => parseText(control.value.trim(), isList) };
}

/** A setting's value, alone in a file or under its name. @param {File} file @param {string} name */
async function readJson(file, name) {
    const content = JSON.parse(await file.text());
    return content?.[name] ?? content;
}

/** Reads a value as a flag spells it. @param {string} text @param {boolean} isList */
function parseText(text, isList) {
    if (text === "" || text === "none") return null;
    const parseWord = (/** @type {string} */ word) => (word && isFinite(+word) ? +word : word);
    return isList ? text.split(/\s*,\s*/).map(parseWord) : parseWord(text);
}
