// All that a result has beyond its irradiance: keeps the parts, and says which of them shade a mesh.
import { Color, Matrix3, Matrix4 } from "three";
import { LightGroup, statedGroup, VertexGroups } from "./lightmaps-groups.js";
import { followEdits, liveLightOf } from "./lightmaps-live.js";
import { Lattice } from "./lightmaps-moving.js";
import { PageLayers } from "./lightmaps-pages.js";
import { Probes } from "./lightmaps-probes.js";
import { MASK_FROM_VERTICES, Shadowmask } from "./lightmaps-shadowmask.js";

/**
 * @import { Light, Mesh, MeshStandardMaterial, Object3D, Vector3 } from "three"
 * @import { ProbeField } from "./lightmaps-moving.js"
 * @import { Manifest, PageImage, Result } from "./lightmaps-result.js"
 * @import { SceneJson, Shading } from "./lightmaps.js"
 */

/** @param {Color} emissive */
const glows = ({ r, g, b }) => r + g + b > 0;

export class Layers {
    #level;
    #nodes;
    #json;
    #tints;
    #pages;
    #shadowmask = new Shadowmask();
    /** What every lit mesh has. @type {Shading[]} */
    #common;
    /** @type {{node: number, light: Light, group?: LightGroup}[]} */
    #live = [];
    /** @type {VertexGroups[]} */
    #vertexGroups = [];
    /** @type {ProbeField & {sha256: string} | undefined} */
    #field;

    /**
     * It holds no light until `fetch` has been applied.
     * @param {Manifest} manifest @param {Object3D} level @param {SceneJson} json
     * @param {Object3D[]} nodes @param {Object3D[][]} parts By node. It gains the lights that are made here.
     */
    static async create(manifest, level, json, nodes, parts) {
        const layers = new Layers(manifest, level, json, nodes);
        for (const { node, group: name } of manifest.live_lights ?? []) {
            const light = await liveLightOf(json, node, parts[node]);
            if (light) layers.#live.push({ node, light, group: layers.groups.get(name) });
        }
        for (const { light, group } of layers.#live) group?.drive(light.color);
        for (const part of manifest.lights.flatMap(({ node }) => parts[node]))
            if ("isLight" in part) layers.groups.get(statedGroup(part))?.drive(/** @type {Light} */ (part).color);
        return layers;
    }

    /** @param {Manifest} manifest @param {Object3D} level @param {SceneJson} json @param {Object3D[]} nodes */
    constructor({ groups: names = [], pages, shadowmask }, level, json, nodes) {
        this.groups = new Map(names.map((name) => [name, new LightGroup()]));
        this.#level = level;
        this.#json = json;
        this.#nodes = nodes;
        this.#tints = names.length ? [...this.groups.values()].map(({ tint }) => tint) : [new Color()];
        this.#pages = pages.map((page) => new PageLayers(page, names, this.#tints));
        this.#common = shadowmask?.length ? [this.#shadowmask.shading] : [];
    }

    /** One for each mixed light that three.js can draw, and so no stand-in beside the light that it stands for. */
    get liveLights() {
        return this.#live.map(({ light }) => light);
    }

    /**
     * Loads what a result has that this lacks, and gives the function that puts it all in place.
     * @param {Result} result @param {SceneJson} json
     * @param {PageImage[]} images The irradiance of each page, as the materials have it.
     */
    async fetch(result, json, images) {
        const { manifest } = result;
        const { file, sha256 = "" } = manifest.probes ?? {};
        const [probes, ...pageSteps] = await Promise.all([
            file && sha256 !== this.#field?.sha256
                ? result.read(file).then((bytes) => Probes.parse(bytes, file))
                : null,
            ...this.#pages.map((page, i) => page.fetch(result, manifest.pages[i], images[i].intensity)),
        ]);
        return () => {
            for (const step of pageSteps) step();
            for (const groups of this.#vertexGroups) groups.readAttributes();
            if (probes) {
                const field = { probes, sha256, tints: this.#tints, level: this.#level };
                this.#field = Object.assign(this.#field ?? field, field); // lattices keep the first object
            }
            const channels = new Map(manifest.shadowmask?.map(({ node, channel }) => [node, channel]));
            this.#shadowmask.channels.clear();
            for (const live of this.#live) {
                followEdits(live, this.#nodes, this.#json, json);
                const channel = channels.get(live.node);
                if (channel !== undefined) this.#shadowmask.channels.set(live.light, channel);
            }
            this.#json = json;
        };
    }

    /** @param {number} page @param {Matrix4} rest The world matrix with which the mesh was baked. */
    shadeFromPage(page, rest) {
        return [this.#pages[page].shading(rest), ...this.#common];
    }

    /**
     * Meshes on one page may share a material if they agree in this.
     * @param {Mesh} mesh @param {number} page @param {Matrix4} rest
     */
    traitsOf(mesh, page, rest) {
        const { normalMap, bumpMap, emissive } = /** @type {MeshStandardMaterial} */ (mesh.material);
        const responds = (normalMap || bumpMap) && this.#pages[page].hasDirection;
        return [responds && new Matrix3().setFromMatrix4(rest).elements, glows(emissive) && statedGroup(mesh)];
    }

    /** @param {Mesh} mesh */
    shadeFromVertices({ geometry }) {
        const shadings = [...this.#common];
        if (geometry.hasAttribute("_shadowmask")) shadings.push(MASK_FROM_VERTICES);
        if (geometry.hasAttribute("_irradiance_0")) {
            const groups = new VertexGroups(geometry, this.#tints);
            this.#vertexGroups.push(groups);
            shadings.push(groups.shading);
        }
        return shadings;
    }

    /** @param {Mesh} mesh */
    shadeFromProbes(mesh) {
        return this.#field ? [new Lattice(mesh, this.#field).shading, ...this.#common] : [];
    }

    /** Makes a mesh glow as brightly as its group shines. @param {Mesh} mesh Its material is a new one. */
    groupGlow(mesh) {
        const { emissive } = /** @type {MeshStandardMaterial} */ (mesh.material);
        if (glows(emissive)) this.groups.get(statedGroup(mesh))?.drive(emissive);
    }

    /** @param {Vector3} position @param {Vector3} normal Both are in the world. */
    sample(position, normal) {
        this.#level.updateWorldMatrix(true, false);
        const toLevel = new Matrix4().copy(this.#level.matrixWorld).invert();
        const turned = normal.clone().applyNormalMatrix(new Matrix3().getNormalMatrix(toLevel));
        const lux = this.#field?.probes.irradiance(position.clone().applyMatrix4(toLevel), turned, this.#tints);
        return new Color().fromArray(lux ?? [0, 0, 0]);
    }

    /** In the level's own space, as the groups shine now. */
    listProbes() {
        const none = { positions: new Float32Array(), harmonics: new Float32Array(), spacing: 0 };
        return this.#field?.probes.list(this.#tints) ?? none;
    }

    /** @param {number} page @param {number} texel @param {number} channel */
    mixedTexel(page, texel, channel) {
        return this.#pages[page].mixedTexel(texel, channel);
    }

    /** @param {number} page @param {string} group */
    groupLayer(page, group) {
        return this.#pages[page].groupLayer(group);
    }

    dispose() {
        for (const { texture } of this.#pages) texture.dispose();
    }
}
