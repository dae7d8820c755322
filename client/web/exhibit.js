// One loaded bake, and all that the viewer makes of it. A rebake with the same atlas keeps it.
import { Group, Mesh, Texture } from "three";
import { loadBake } from "./lightmaps.js";
import { LiveLights } from "./live-lights.js";
import { Looks } from "./looks.js";
import { Paint } from "./paint.js";
import { ProbeBalls } from "./probe-balls.js";
import { Sight } from "./sight.js";

/**
 * @import { Object3D } from "three"
 * @import { GLTFLoader } from "three/addons/loaders/GLTFLoader.js"
 * @import { Inspector } from "./inspector.js"
 * @import { Bake } from "./lightmaps.js"
 */

export class Exhibit extends Group {
    /** It is made when a look first needs it. @type {Inspector | undefined} */
    inspector;
    /** @readonly */
    probeBalls = new ProbeBalls();
    /** @readonly */
    liveLights = new LiveLights();
    /** @type {Sight | undefined} */
    #sight;

    /**
     * As an engine draws it from close by: without hidden meshes or coarser levels.
     * @param {string} folder @param {GLTFLoader} gltfLoader
     */
    static async load(folder, gltfLoader) {
        const bake = await loadBake(folder, { gltfLoader });
        for (const [mesh, role] of bake.roles) if (role === "hidden" || role === "lod") mesh.layers.disableAll();
        return new Exhibit(bake, folder, await bake.gltf.parser.getDependencies("node"));
    }

    /** @param {Bake} bake @param {string} folder @param {Object3D[]} nodes By number. */
    constructor(bake, folder, nodes) {
        super();
        this.bake = bake;
        /** Of the result whose light it has now. */
        this.folder = folder;
        this.nodes = nodes;
        this.paint = new Paint(bake);
        this.looks = new Looks(bake, this.paint);
        this.add(bake.gltf.scene, this.probeBalls, this.liveLights);
    }

    get sight() {
        return (this.#sight ??= new Sight(this.bake));
    }

    /** Call it when meshes have moved. */
    forgetSight() {
        this.#sight = undefined;
    }

    /** Frees what it holds on the GPU. */
    dispose() {
        for (const part of [this.inspector, this.probeBalls, this.paint, this.bake]) part?.dispose();
        this.bake.gltf.scene.traverse((object) => object instanceof Mesh && object.geometry.dispose());
        for (const material of this.looks.materials()) {
            for (const value of Object.values(material)) if (value instanceof Texture) value.dispose();
            material.dispose();
        }
        this.removeFromParent();
    }
}
