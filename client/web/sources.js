// Files that the user drops or chooses. Wherever the browser allows, they are read afresh each time, so a new export
// is seen. A plain file input gives only the file as it was.
import { element } from "./dom.js";

/**
 * @typedef {{path: string, open: () => Promise<File>}} Source `path` starts at what was dropped or chosen.
 * @typedef {() => Promise<Source[]>} Selection Lists its files as they are now.
 */

/** The file has changed or gone, and the browser lets the page read it only if it is chosen again. */
export class Stale extends Error {
    /** @param {string} path */
    constructor(path) {
        super(`${nameOf(path)} has changed or moved since you chose it, so the browser needs you to choose it again.`);
    }
}

/** @param {string} path */
export const nameOf = (path) => path.slice(path.lastIndexOf("/") + 1);

/** @param {string} path @param {string} endings as an input's `accept` lists them */
export const endsIn = (path, endings) => endings.split(",").some((ending) => path.toLowerCase().endsWith(ending));

/** Such as .git, and the "._" twins that macOS leaves on other file systems. @param {string} name */
const isHidden = (name) => name.startsWith(".");

/** @param {Source} source */
export async function readSource({ path, open }) {
    try {
        const file = await open();
        await file.slice(0, 1).arrayBuffer();
        return file;
    } catch {
        throw new Stale(path);
    }
}

/** UTF-8, or UTF-16 with a byte order mark. @param {Blob} blob */
export async function readText(blob) {
    const bytes = new Uint8Array(await blob.arrayBuffer());
    return new TextDecoder({ 0xff: "utf-16le", 0xfe: "utf-16be" }[bytes[0]] ?? "utf-8").decode(bytes);
}

/**
 * The file that the one at `from` names by `relative`. Files that were chosen loose have lost their folders, and
 * Windows ignores case, so one that alone has the name will do.
 * @param {Source[]} sources @param {string} from @param {string} relative
 */
export function findBeside(sources, from, relative) {
    const parts = from.split("/").slice(0, -1);
    for (const part of relative.split(/[/\\]/)) {
        if (part === "..") parts.pop();
        else if (part !== ".") parts.push(part);
    }
    const wanted = parts.join("/");
    const fold = (/** @type {string} */ path) => path.normalize().toLowerCase();
    const namesakes = sources.filter(({ path }) => fold(nameOf(path)) === fold(nameOf(wanted)));
    return (
        namesakes.find(({ path }) => path === wanted) ??
        namesakes.find(({ path }) => fold(path) === fold(wanted)) ??
        (namesakes.length === 1 ? namesakes[0] : undefined)
    );
}

/**
 * Of two files at one path, it has the later's.
 * @param {Selection} earlier @param {Selection} later @returns {Selection}
 */
export function joined(earlier, later) {
    return async () => [...new Map([...(await earlier()), ...(await later())].map((s) => [s.path, s])).values()];
}

/** @param {File} file @returns {Source} */
const fromFile = (file) => ({ path: file.webkitRelativePath || file.name, open: async () => file });

/** @param {FileSystemEntry} entry @returns {Promise<Source[]>} */
async function fromEntry(entry) {
    const file = /** @type {FileSystemFileEntry} */ (entry);
    if (entry.isFile) return [{ path: entry.fullPath.slice(1), open: () => new Promise((...to) => file.file(...to)) }];
    const reader = /** @type {FileSystemDirectoryEntry} */ (entry).createReader();
    const children = [];
    for (let some; (some = await new Promise((resolve) => reader.readEntries(resolve, () => resolve([])))).length;)
        children.push(...some);
    return (await Promise.all(children.filter(({ name }) => !isHidden(name)).map(fromEntry))).flat();
}

/** @param {any} handle a FileSystemHandle @param {string} [folder] @returns {Promise<Source[]>} */
async function fromHandle(handle, folder = "") {
    const path = folder + handle.name;
    if (handle.kind === "file") return [{ path, open: () => handle.getFile() }];
    const found = [];
    for await (const child of handle.values()) if (!isHidden(child.name)) found.push(fromHandle(child, `${path}/`));
    return (await Promise.all(found)).flat();
}

/** Call it during the event, after which the transfer is empty. @param {DataTransfer} transfer @returns {Selection} */
function dropped(transfer) {
    const items = [...transfer.items].filter(({ kind }) => kind === "file");
    const held = items.map((item) => ({ entry: item.webkitGetAsEntry(), file: item.getAsFile() }));
    const list = () => held.map(({ entry, file }) => (entry ? fromEntry(entry) : file ? [fromFile(file)] : []));
    return async () => (await Promise.all(list())).flat();
}

/**
 * A file input, which gives way to the browser's newer dialog where there is one.
 * @param {Partial<HTMLInputElement>} properties @param {(selection: Selection) => unknown} chosen
 */
export function fileInput(properties, chosen) {
    const input = element("input", { type: "file", ...properties });
    input.addEventListener("change", () => {
        const sources = [...(input.files ?? [])].filter(({ name }) => !isHidden(name)).map(fromFile);
        input.value = ""; // or choosing the same file again would be no change
        if (sources.length > 0) chosen(async () => sources);
    });

    let dialog = Reflect.get(window, input.webkitdirectory ? "showDirectoryPicker" : "showOpenFilePicker");
    const types = input.accept ? [{ accept: { "application/octet-stream": input.accept.split(",") } }] : [];
    input.addEventListener("click", async (event) => {
        if (!dialog) return;
        event.preventDefault();
        try {
            const handles = [await dialog({ multiple: input.multiple, types })].flat();
            chosen(async () => (await Promise.all(handles.map((each) => fromHandle(each).catch(() => [])))).flat());
        } catch (error) {
            if (error instanceof DOMException && error.name === "AbortError") return;
            dialog = undefined; // a policy forbids it
            input.click();
        }
    });
    return input;
}

/**
 * Takes the files that are dropped on `target`, which has the class "dropping" while they are over it.
 * @param {HTMLElement} target @param {(selection: Selection) => unknown} taken
 */
export function acceptDrops(target, taken) {
    /** @param {DragEvent} event */
    const follow = (event) => {
        if (!event.dataTransfer?.types.includes("Files")) return;
        event.preventDefault();
        event.stopPropagation();
        target.classList.toggle("dropping", event.type === "dragover");
        if (event.type === "drop") taken(dropped(event.dataTransfer));
    };
    for (const type of /** @type {const} */ (["dragover", "dragleave", "drop"])) target.addEventListener(type, follow);
}
