// The scene of the next bake: files on the user's disk, or else the upload that the job on screen has.
import { button, byId, setText, showProblem } from "./dom.js";
import { pack } from "./pack.js";
import { endsIn, fileInput, joined, nameOf, Stale } from "./sources.js";
import { messageOf, sizeText, titleOf } from "./words.js";

/**
 * @import { Job } from "./api.js"
 * @import { Selection } from "./sources.js"
 * @typedef {{path: string, paths: string[], selection: Selection, size?: number, isBaked?: boolean}} Files
 *          `paths` are the scenes in the selection, and `path` is the one to bake.
 */

export const SCENES = ".glb,.gltf";
const COMPANIONS = ".bin,.png,.jpg,.jpeg,.webp,.ktx2,.avif,.dds,.ies";
const LABEL_CHARACTERS = 50; // of up to four bytes each, and a label may have 200

/** @param {Files} files */
const labelOf = ({ path }) => [...path].slice(-LABEL_CHARACTERS).join("");

/** @param {Files} files */
async function packed({ path, selection }) {
    const sources = await selection();
    const scene = sources.find((source) => source.path === path);
    if (!scene) throw new Stale(path);
    return pack(scene, sources);
}

export class SceneField {
    /** @type {Files | undefined} */
    #files;
    /** @type {Job | undefined} */
    #job;
    /** @type {Map<string, Files>} by the id and the label that they were baked under */
    #origins = new Map();
    #changed;
    #input = fileInput({ id: "scene", multiple: true, accept: `${SCENES},${COMPANIONS}` }, (s) => this.take(s));
    #folderInput = fileInput({ id: "folder", webkitdirectory: true }, (s) => this.take(s));
    #choice = byId("scene-choice", HTMLSelectElement);
    #problem = byId("scene-problem", HTMLElement);

    /** @param {() => void} changed */
    constructor(changed) {
        this.#changed = changed;
        byId("drop", HTMLElement).prepend(this.#input);
        byId("choose-folder", HTMLElement).prepend(this.#folderInput);
        this.#choice.oninput = () => this.#files && this.#choose({ ...this.#files, path: this.#choice.value });
    }

    get isChosen() {
        return Boolean(this.#files ?? this.#job);
    }

    /** Whether it is the job's scene, or a file of the same name: presumably a new export. @param {Job} job */
    isSceneOf({ scene, label }) {
        if (!this.#files) return scene === this.#job?.scene;
        const [own, other] = [`/${labelOf(this.#files)}`, `/${label}`];
        return own.endsWith(other) || other.endsWith(own);
    }

    /** Takes the job's scene, unless a file is waiting to be baked. @param {Job} job @param {boolean} [anyway] */
    follow(job, anyway) {
        if (this.#files && !this.#files.isBaked && !anyway) return;
        this.#job = job;
        this.#files = this.#origins.get(job.scene + job.label);
        this.#show();
    }

    /** A scene, or more files for the present one. @param {Selection} selection */
    async take(selection) {
        const all = (await selection()).map(({ path }) => path);
        const depth = (/** @type {string} */ path) => path.split("/").length;
        const paths = all
            .filter((path) => endsIn(path, SCENES))
            .sort((a, b) => depth(a) - depth(b) || (a < b ? -1 : 1));
        const present = this.#files;
        if (paths.length > 0) {
            const path = paths.find((path) => path === present?.path) ?? paths[0];
            const isSame = path === present?.path;
            await this.#choose({ path, paths, selection: isSame ? joined(present.selection, selection) : selection });
        } else if (present && all.some((path) => endsIn(path, COMPANIONS))) {
            await this.#choose({ ...present, selection: joined(present.selection, selection) });
        } else {
            const what = all.length === 1 ? `${nameOf(all[0])} is not a glTF scene` : "There is no glTF scene in that";
            this.blame(new Error(`${what}. Export one as .glb or .gltf.`));
        }
    }

    /** Tells at once of files that it lacks. @param {Files} files */
    async #choose(files) {
        this.#files = Object.assign(files, { isBaked: false, size: undefined });
        this.#show();
        try {
            files.size = (await packed(files)).size;
            if (this.#files === files) this.#show();
        } catch (error) {
            if (this.#files === files) this.blame(error);
        }
    }

    #show() {
        const files = this.#files;
        const size = files?.size === undefined ? "" : `${sizeText(files.size)} · `;
        setText(byId("scene-name", HTMLElement), files ? nameOf(files.path) : this.#job ? titleOf(this.#job) : "");
        setText(byId("scene-note", HTMLElement), `${files ? size : "On the server · "}drop or choose another`);
        this.#choice.replaceChildren(
            ...(files?.paths ?? []).map((path) => new Option(path, path, false, path === files?.path)),
        );
        this.#choice.hidden = this.#choice.length < 2;
        showProblem(this.#problem);
        this.#changed();
    }

    /** @param {unknown} error @param {HTMLElement | false} [retry] */
    blame(error, retry) {
        const input = this.#files?.path.includes("/") ? this.#folderInput : this.#input;
        const cure = error instanceof Stale ? button("Choose it again", () => input.click()) : retry;
        showProblem(this.#problem, messageOf(error), ...(cure ? [cure] : []));
    }

    /**
     * As it is now. Call `baked` once it has a job.
     * @param {(content: Blob, name: string) => Promise<string>} upload
     * @returns {Promise<{scene: string, label: string, baked: () => void}>}
     */
    async read(upload) {
        showProblem(this.#problem);
        const files = this.#files;
        if (!files) return { scene: this.#job?.scene ?? "", label: this.#job?.label ?? "", baked() {} };
        const content = await packed(files);
        const [scene, label] = [await upload(content, nameOf(files.path)), labelOf(files)];
        const baked = () =>
            this.#origins.set(scene + label, Object.assign(files, { isBaked: true, size: content.size }));
        return { scene, label, baked };
    }
}
