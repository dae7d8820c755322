// The settings of the next bake: those that differ from their defaults, and the form that edits them.
import { Unreachable } from "./connection.js";
import { button, element, showProblem } from "./dom.js";
import { ChosenFile, fieldFor, valueText } from "./fields.js";
import { GUIDES, impliedDefaults, SECTIONS } from "./setting-guide.js";
import { acceptDrops } from "./sources.js";
import { capitalized, messageOf } from "./words.js";

/**
 * @import { Setting } from "./api.js"
 * @import { Field, Upload } from "./fields.js"
 * @typedef {Record<string, unknown>} Values By the setting's name.
 * @typedef {Field & {row: HTMLElement, problem: HTMLElement, causes: string[]}} Row
 */

/** Equal for equal values, whatever the order of their members. @param {unknown} value */
export function keyOf(value) {
    return JSON.stringify(value, (_, part) =>
        part?.constructor === Object
            ? Object.fromEntries(Object.entries(part).sort(([a], [b]) => (a < b ? -1 : 1)))
            : part,
    );
}

/** A fault in a setting's file. */
export class BadSetting extends Error {
    /** @param {string} setting @param {unknown} cause */
    constructor(setting, cause) {
        super(messageOf(cause), { cause });
        this.setting = setting;
    }
}

export class Settings {
    /** Whether the user has changed any since they were last baked or filled in. */
    isTouched = false;
    #table;
    #changed;
    /** @type {Values} */
    #chosen = {};
    /** @type {Map<string, Row>} */
    #rows = new Map();
    /** @type {Map<string, ChosenFile>} by the key of what was read from it */
    #origins = new Map();

    /** @param {HTMLElement} container @param {Setting[]} table @param {() => void} changed */
    constructor(container, table, changed) {
        this.#table = new Map(table.map((setting) => [setting.name, setting]));
        this.#changed = changed;
        const sections = Object.entries(SECTIONS).map(([title, guides]) => ({ title, names: Object.keys(guides) }));
        sections.push({ title: "More", names: [...this.#table.keys()].filter((name) => !GUIDES[name]) });
        for (const { title, names } of sections) {
            const rows = names.flatMap((name) => this.#table.get(name) ?? []).map((setting) => this.#addRow(setting));
            const open = !container.hasChildNodes();
            if (rows.length > 0) container.append(element("details", { open }, element("summary", {}, title), ...rows));
        }
        this.#show([...this.#rows.keys()]);
    }

    /** @param {string} name @returns {import("./setting-guide.js").Guide} */
    #guide(name) {
        return (
            GUIDES[name] ?? { title: capitalized(name.replaceAll("_", " ")), help: this.#table.get(name)?.help ?? "" }
        );
    }

    /** @param {Setting} setting */
    #addRow(setting) {
        const { name } = setting;
        const guide = this.#guide(name);
        const field = fieldFor(setting, guide, {
            choose: (value) => this.choose(name, value),
            refuse: (why) => this.blame([name], why),
        });
        const problem = element("p", { className: "problem", role: "alert" });
        const help = element("small", {}, `${guide.help} `);
        if (guide.example) help.append(element("span", {}, `Example: ${guide.example}`));
        const reset = button("Reset", () => this.choose(name, undefined), "link");
        reset.ariaLabel = `Reset ${guide.title}`;
        const title = element("span", {}, element("label", { htmlFor: `set-${name}` }, guide.title), reset);
        const row = element("div", { className: "field" }, title, field.control, problem, help);
        row.dataset.setting = name;
        if (field.take) acceptDrops(row, field.take);
        this.#rows.set(name, { ...field, row, problem, causes: [] });
        return row;
    }

    /** @param {Values} values @param {string} name @returns {unknown} its default beside those */
    #usual(values, name) {
        return /** @type {Values} */ (impliedDefaults(values))[name] ?? this.#table.get(name)?.default;
    }

    /** Those of `values` that are not their defaults. @param {Values} values @returns {Values} */
    differences(values) {
        const differs = (/** @type {[string, unknown]} */ [name, value]) =>
            value !== undefined && this.#table.has(name) && keyOf(value) !== keyOf(this.#usual(values, name));
        return Object.fromEntries(Object.entries(values).filter(differs));
    }

    /** Those of a job, or else the form's, in words and in the form's order. @param {Values} [values] */
    describe(values) {
        const shown = values ? this.#withOrigins(values) : this.#chosen;
        return [...this.#rows.keys()]
            .filter((name) => name in shown)
            .map((name) => {
                const { title, unit } = this.#guide(name);
                const hasUnit = unit && [shown[name]].flat().every((part) => typeof part === "number");
                const texts = valueText(shown[name]).split(", ");
                const units = hasUnit ? unit.split(", ") : [];
                units.forEach(
                    (each, i) => (texts[texts.length - units.length + i] += /\w/.test(each) ? ` ${each}` : each),
                );
                return { name, title, text: texts.join(", ") };
            });
    }

    /** @param {Values} values */
    #withOrigins(values) {
        const entries = Object.entries(this.differences(values));
        return Object.fromEntries(entries.map((entry) => [entry[0], this.#origins.get(keyOf(entry)) ?? entry[1]]));
    }

    /** With a job's settings, or with none. @param {Values} values */
    fill(values) {
        this.#chosen = this.#withOrigins(values);
        this.isTouched = false;
        this.#show([...this.#rows.keys()]);
        this.#changed();
    }

    /** @param {string} name @param {unknown} value which is undefined for its default */
    choose(name, value) {
        this.#chosen[name] = value;
        if (!(name in this.differences(this.#chosen))) delete this.#chosen[name];
        this.isTouched = true;
        this.#show([name]);
        this.#changed();
    }

    /** @param {string} name @param {import("./sources.js").Selection} selection */
    take(name, selection) {
        return this.#rows.get(name)?.take?.(selection);
    }

    /** @param {string[]} changed */
    #show(changed) {
        for (const [name, row] of this.#rows) {
            row.show(this.#chosen[name], this.#usual(this.#chosen, name));
            row.row.classList.toggle("changed", name in this.#chosen);
            if (row.causes.some((cause) => changed.includes(cause))) this.#clear(row);
        }
    }

    /** @param {Row} row */
    #clear(row) {
        row.causes = [];
        showProblem(row.problem);
    }

    /** Opens the way to a setting's field, and gives it the focus. @param {string} name */
    reveal(name) {
        const row = this.#rows.get(name)?.row;
        for (let at = row?.closest("details"); at; at = at.parentElement?.closest("details")) at.open = true;
        /** @type {HTMLElement | null | undefined} */ (row?.querySelector("input:enabled, select"))?.focus();
        row?.scrollIntoView({ block: "center" });
    }

    /** Says so at the first one's field, until any of them changes. @param {string[]} causes @param {string} text */
    blame(causes, text) {
        const row = this.#rows.get(causes[0]);
        if (!row) return;
        row.causes = causes;
        this.reveal(causes[0]);
        showProblem(row.problem, text);
    }

    /** As a job takes them, with their files as they are now. @param {Upload} upload @returns {Promise<Values>} */
    async read(upload) {
        for (const row of this.#rows.values()) this.#clear(row);
        const values = { ...this.#chosen };
        for (const [name, file] of Object.entries(values)) {
            if (!(file instanceof ChosenFile)) continue;
            values[name] = await file.read(upload).catch((error) => {
                throw error instanceof Unreachable ? error : new BadSetting(name, error);
            });
            this.#origins.set(keyOf([name, values[name]]), file);
        }
        return values;
    }
}
