// The fields of the selected lamp. All are always there, so that selecting one does not resize the view.
import { Color } from "three";
import { element } from "./dom.js";
import { isArea, newLamp } from "./lamps.js";

/** @import { Lamp } from "./lamps.js" */

/**
 * @typedef {object} Field
 * @property {string} name
 * @property {Partial<HTMLInputElement>} input
 * @property {(lamp: Lamp, length: string) => string} label With the unit.
 * @property {(lamp: Lamp) => boolean} [suits] If not every lamp has it.
 * @property {(lamp: Lamp) => string | number} value
 * @property {(text: string, lamp: Lamp, metres: number) => Partial<Lamp> | string} read
 *     The change, or what is wrong with the text.
 */

const DEGREES = 180 / Math.PI;
const MOST_INTENSITY = 1e18;
const MOST_GROUP_BYTES = 63;

// As in core/scene/scene_light.h.
const MOST_RADIUS_METRES = 100;
const MOST_SIDE_METRES = 10000;
const MOST_SUN_DEGREES = 90;

const NUMBER = { type: "number", step: "any" };
const STAND_IN = newLamp("", "point", [0, 0, 0], 0, null); // gives the labels while none is selected
const INTENSITY_UNITS = { point: "cd", spot: "cd", directional: "lux", rect: "nits", disk: "nits", ies: "× profile" };

/** @param {number} number */
const tidy = (number) => Number(number.toPrecision(7));

/** Whether the text is a number within the bounds. @param {string} text */
const isWithin = (text, least = -Infinity, most = Infinity) =>
    text !== "" && Number(text) >= least && Number(text) <= most;

/** To four digits. @param {number} limit */
function roundedDown(limit) {
    const step = 10 ** (Math.floor(Math.log10(limit)) - 3);
    return tidy(Math.floor(limit / step) * step);
}

/** @type {Field["read"]} */
function readSize(text, lamp, metres) {
    const size = Number(text);
    if (isArea(lamp)) {
        const most = roundedDown(MOST_SIDE_METRES / metres / lamp.stretch);
        return size > 0 && size <= most ? { size } : `Give more than 0, and at most ${most}.`;
    }
    if (text === "") return { size: null };
    const most = lamp.type === "directional" ? MOST_SUN_DEGREES : roundedDown(MOST_RADIUS_METRES / metres);
    return isWithin(text, 0, most) ? { size } : `Give 0 to ${most}, or nothing for the bake's setting.`;
}

/** @param {string} name @param {number} axis @returns {Field} */
const coordinate = (name, axis) => ({
    name,
    input: NUMBER,
    label: (_, length) => `${name.toUpperCase()}, ${length}`,
    suits: ({ type }) => type !== "directional",
    value: ({ translation }) => tidy(translation[axis]),
    read: (text, { translation }) =>
        isWithin(text)
            ? { translation: translation.map((was, i) => (i === axis ? Number(text) : was)) }
            : "Give a number, such as 1.5.",
});

/** @type {Field[]} */
const FIELDS = [
    {
        name: "color",
        input: { type: "color", defaultValue: "#ffffff" },
        label: () => "Colour",
        value: ({ color }) => `#${new Color().fromArray(color).getHexString()}`,
        read: (text) => ({ color: new Color(text).toArray().map((part) => Number(part.toFixed(4))) }),
    },
    {
        name: "intensity",
        input: { ...NUMBER, min: "0" },
        label: ({ type }) => `Intensity, ${INTENSITY_UNITS[type]}`,
        value: ({ intensity }) => tidy(intensity),
        read: (text) =>
            isWithin(text, 0, MOST_INTENSITY) ? { intensity: Number(text) } : "Give 0 or more, such as 100.",
    },
    {
        name: "size",
        input: { ...NUMBER, min: "0", placeholder: "default" },
        label: (lamp, length) =>
            lamp.type === "directional" ? "Width, °" : `${isArea(lamp) ? "Size" : "Radius"}, ${length}`,
        value: ({ size }) => (size === null ? "" : tidy(size)),
        read: readSize,
    },
    {
        name: "cone",
        input: { ...NUMBER, min: "0", max: "180" },
        label: () => "Cone, °",
        suits: ({ type }) => type === "spot",
        value: ({ cone }) => Number((2 * cone * DEGREES).toFixed(2)),
        read: (text) =>
            isWithin(text, 0.01, 180) ? { cone: (Number(text) / 360) * Math.PI } : "Give 0.01 to 180, such as 60.",
    },
    {
        name: "group",
        input: { type: "text", placeholder: "none", autocapitalize: "off", spellcheck: false },
        label: () => "Group",
        value: ({ group }) => group,
        read: (text) =>
            new TextEncoder().encode(text).length <= MOST_GROUP_BYTES ? { group: text } : "Give a shorter name.",
    },
    ...["x", "y", "z"].map(coordinate),
];

export class LampForm {
    /** @readonly */
    element = element("form", { id: "lamp", noValidate: true, autocomplete: "off" });
    #groups = element("datalist", { id: "lamp-groups" });
    #rows;
    #metres;
    /** @type {Lamp | undefined} */
    #lamp;

    /**
     * @param {number} metres In one of the scene's units.
     * @param {(change: Partial<Lamp>, isHeld: boolean) => void} changed
     */
    constructor(metres, changed) {
        this.#metres = metres;
        this.#rows = FIELDS.map((field) => this.#buildRow(field, changed));
        this.element.append(...this.#rows.flatMap(({ label, fault }) => [label, fault]), this.#groups);
        this.element.addEventListener("submit", (event) => event.preventDefault());
    }

    /**
     * What is being typed stays, unless its value has changed otherwise.
     * @param {Lamp | undefined} lamp @param {string[]} groups To suggest.
     */
    show(lamp, groups) {
        const before = this.#lamp;
        this.#lamp = lamp;
        if (lamp?.id !== before?.id || lamp?.group !== before?.group)
            this.#groups.replaceChildren(...groups.map((value) => element("option", { value })));
        for (const { field, caption, input, setFault } of this.#rows) {
            const owner = lamp && (field.suits?.(lamp) ?? true) ? lamp : undefined;
            caption.textContent = field.label(lamp ?? STAND_IN, this.#metres === 1 ? "m" : "units");
            input.disabled = !owner;
            if (owner && before?.id === owner.id && field.value(before) === field.value(owner)) continue;
            input.value = owner ? String(field.value(owner)) : input.defaultValue;
            setFault("");
        }
    }

    /** @param {Field} field @param {(change: Partial<Lamp>, isHeld: boolean) => void} changed */
    #buildRow(field, changed) {
        const input = element("input", { ...field.input, id: `lamp-${field.name}` });
        const caption = element("span", {});
        const fault = element("p", { className: "problem", role: "alert", id: `${input.id}-fault` });
        input.setAttribute("aria-describedby", fault.id);
        if (field.name === "group") input.setAttribute("list", this.#groups.id);
        /** @param {string} text */
        const setFault = (text) => {
            fault.textContent = text;
            input.ariaInvalid = String(text !== "");
        };
        /** @param {boolean} isHeld */
        const read = (isHeld) => {
            if (!this.#lamp) return;
            const change = field.read(input.validity.badInput ? "?" : input.value.trim(), this.#lamp, this.#metres);
            setFault(typeof change === "string" ? change : "");
            if (typeof change === "string") fault.scrollIntoView({ block: "nearest" });
            else changed(change, isHeld);
        };
        input.addEventListener("input", () => (input.type === "color" ? read(true) : setFault("")));
        input.addEventListener("change", () => read(false));
        if (input.type === "color") input.addEventListener("blur", () => changed({}, false));
        return { field, label: element("label", {}, caption, input), caption, input, fault, setFault };
    }
}
