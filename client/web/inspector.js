// What the density and atlas views add: outlines of charts, and each object's name and share, listed and pointed at.
import { BufferAttribute, BufferGeometry, LineBasicMaterial, LineSegments, Mesh } from "three";
import { Atlas } from "./atlas.js";
import { measureOwners, outlineOf } from "./charts.js";
import { element } from "./dom.js";
import { Sketch } from "./sketch.js";

/**
 * @import { Owner } from "./charts.js"
 * @import { Pointer } from "./gestures.js"
 * @import { Bake } from "./lightmaps.js"
 * @import { Paint } from "./paint.js"
 * @import { Stage } from "./stage.js"
 */

const MOST_ROWS = 300;

/** @param {number} metres */
export function lengthText(metres) {
    const [size, unit] = metres >= 0.9995 ? [metres, "m"] : [100 * metres, "cm"];
    return `${Number(size.toPrecision(3))} ${unit}`;
}

/** @param {Owner} owner */
const shareText = ({ share }) => (share < 0.001 ? "< 0.1%" : `${(100 * share).toFixed(1)}%`);

/** @param {Owner} owner */
const texelsText = ({ texels, texelSize }) =>
    `${Math.round(texels).toLocaleString("en")} texels of ${lengthText(texelSize)}`;

export class Inspector {
    /** To be drawn with the scene. @readonly */
    sketch = new Sketch();
    /** @readonly */
    atlas;
    #outlines = new Sketch();
    #marks = new Sketch();
    #stage;
    #view;
    #owners;
    /** @type {Map<Mesh, Owner>} */
    #ownerOf;
    /** @type {Owner | undefined} */
    #chosen;

    /**
     * @param {Bake} bake @param {Paint} paint @param {Stage} stage
     * @param {{redraw: () => void, frame: (meshes: Mesh[]) => void}} view
     */
    constructor(bake, paint, stage, view) {
        const { owners, covered } = measureOwners(bake);
        this.#stage = stage;
        this.#view = view;
        this.#owners = owners;
        this.#ownerOf = new Map(owners.flatMap((owner) => owner.meshes.map((mesh) => [mesh, owner])));
        this.atlas = new Atlas(bake, paint, covered, stage, view.redraw);
        this.sketch.add(this.#outlines, this.#marks);

        const ink = new LineBasicMaterial({ color: 0, transparent: true, opacity: 0.55, toneMapped: false });
        this.#outlines.own(ink);
        for (const [mesh, surface] of bake.surfaces) {
            if (!mesh.layers.isEnabled(0) || "skeleton" in mesh || mesh.morphTargetInfluences) continue;
            const lines = new BufferGeometry().setAttribute("position", mesh.geometry.attributes.position);
            lines.setIndex(new BufferAttribute(outlineOf(mesh, surface), 1));
            this.#outlines.addOn(new LineSegments(this.#outlines.own(lines), ink), mesh);
        }
        stage.search.oninput = () => this.#list();
        this.#list();
    }

    /** @param {boolean} isShown */
    showOutlines(isShown) {
        this.#outlines.visible = isShown;
        this.atlas.showOutlines(isShown);
    }

    /**
     * Names the object that a mesh is part of, beside the pointer.
     * @param {Mesh | undefined} mesh @param {Pointer} at
     */
    name(mesh, { clientX, clientY }) {
        const { tip, canvas } = this.#stage;
        const owner = mesh && this.#ownerOf.get(mesh);
        tip.hidden = !owner;
        if (!owner) return;
        const details = element("small", {}, `${shareText(owner)} · ${texelsText(owner)}`);
        tip.replaceChildren(element("b", {}, owner.name), details);
        const { left, top, width, height } = canvas.getBoundingClientRect();
        const x = Math.min(clientX - left + 14, width - tip.offsetWidth);
        const y = Math.min(clientY - top + 18, height - tip.offsetHeight);
        tip.style.translate = `${Math.max(x, 0)}px ${y}px`;
    }

    /** Marks that object, in both views and in the list. @param {Mesh | undefined} mesh */
    choose(mesh) {
        this.#chosen = mesh && this.#ownerOf.get(mesh);
        const meshes = this.#chosen?.meshes ?? [];
        this.#marks.erase();
        const tint = Object.assign(this.#marks.tint(0.55), { depthTest: true });
        for (const each of meshes) this.#marks.addOn(new Mesh(each.geometry, tint), each);
        const { objects } = this.#stage;
        const hadFocus = objects.contains(document.activeElement);
        this.#list();
        const row = objects.querySelector("[aria-pressed=true]");
        if (row instanceof HTMLElement && hadFocus) row.focus();
        else if (row instanceof HTMLElement) objects.scrollTop = row.offsetTop - objects.clientHeight / 3;
        this.#view.redraw();
        return this.atlas.mark(meshes);
    }

    dispose() {
        this.atlas.dispose();
        this.#outlines.erase();
        this.#marks.erase();
        this.sketch.removeFromParent();
        this.#stage.tip.hidden = true;
    }

    #list() {
        const { search, objects } = this.#stage;
        const wanted = search.value.trim().toLowerCase();
        const found = this.#owners.filter((it) => it === this.#chosen || it.name.toLowerCase().includes(wanted));
        const rows = found.filter((it, i) => i < MOST_ROWS || it === this.#chosen).map((it) => this.#row(it));
        const rest = found.length === 0 ? "No such object has texels." : `${found.length - rows.length} smaller ones`;
        if (found.length === 0 || found.length > rows.length) rows.push(element("li", { className: "rest" }, rest));
        search.placeholder = `Find among ${this.#owners.length} object${this.#owners.length === 1 ? "" : "s"}`;
        objects.replaceChildren(...rows);
    }

    /** @param {Owner} owner */
    #row(owner) {
        const isChosen = owner === this.#chosen;
        const onclick = () => {
            const charts = this.choose(isChosen ? undefined : owner.meshes[0]);
            if (isChosen) return;
            this.atlas.frame(charts);
            this.#view.frame(owner.meshes);
        };
        const button = element(
            "button",
            { type: "button", title: owner.name, ariaPressed: String(isChosen), onclick },
            element("span", {}, owner.name),
            element("b", {}, shareText(owner)),
            element("small", {}, texelsText(owner)),
        );
        button.style.setProperty("--share", `${(100 * owner.share) / this.#owners[0].share}%`);
        return element("li", {}, button);
    }
}
