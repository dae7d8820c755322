// A group of things that the viewer draws over a bake, and frees when it is done with them.
import { DoubleSide, Group, MeshBasicMaterial } from "three";

/** @import { Mesh, Object3D } from "three" */

export const MARK_COLOR = 0xff4fd8; // like no light, and none of the density's colours

export class Sketch extends Group {
    /** @type {{dispose(): void}[]} */
    #owned = [];

    /** A geometry or a material, which `erase` is to free. @template {{dispose(): void}} T @param {T} thing */
    own(thing) {
        this.#owned.push(thing);
        return thing;
    }

    /** @param {number} opacity Of a wash that shows through everything. */
    tint(opacity) {
        const always = { transparent: true, depthTest: false, side: DoubleSide, forceSinglePass: true };
        return this.own(new MeshBasicMaterial({ ...always, color: MARK_COLOR, opacity, toneMapped: false }));
    }

    /** Adds an object that stays wherever a mesh is. @param {Object3D} object @param {Mesh} mesh */
    addOn(object, { matrixWorld }) {
        this.add(Object.assign(object, { matrixWorld, matrixAutoUpdate: false, matrixWorldAutoUpdate: false }));
    }

    erase() {
        for (const thing of this.#owned.splice(0)) thing.dispose();
        this.clear();
    }
}
