// Lets glTF Transform read and write lit.glb without losing its light. docs/results.md gives both extensions.
import { Extension, ExtensionProperty, PropertyType, RefList, TextureInfo } from "@gltf-transform/core";
import { LIGHTING, LIGHTMAP } from "../web/lightmaps-result.js";

/**
 * @import { Accessor, IProperty, Material, Node, ReaderContext, Texture, WriterContext } from "@gltf-transform/core"
 * @import { Json } from "../web/lightmaps-glb.js"
 */

const TRANSFORM = "KHR_texture_transform";

/**
 * An object of either extension. What names a texture or an accessor is a reference, which keeps that in the file
 * and follows its number. All else stays as it was read, in `json`.
 * @typedef {IProperty & {json: Json, texture: Texture, textureInfo: TextureInfo, accessor: Accessor,
 *                        parts: RefList<ExtensionProperty>}} Members
 * @extends {ExtensionProperty<Members>}
 */
class Entry extends ExtensionProperty {
    propertyType = "LightmapEntry";
    parentTypes = [PropertyType.ROOT, PropertyType.NODE, PropertyType.MATERIAL];
    extensionName = /** @type {typeof Entry} */ (this.constructor).EXTENSION_NAME;

    init() {}

    getDefaults() {
        const textureInfo = new TextureInfo(this.graph, "textureInfo");
        const parts = /** @type {Members["parts"]} */ (new RefList());
        return { ...super.getDefaults(), json: {}, texture: null, textureInfo, accessor: null, parts };
    }

    /** @param {Json} json @param {{accessor?: Accessor, parts?: Entry[]}} [references] */
    fill(json, { accessor, parts = [] } = {}) {
        for (const part of parts) this.addRef("parts", part);
        return this.set("json", json).setRef("accessor", accessor ?? null);
    }

    /** @param {ReaderContext} context @param {Json} reference Its `index` and `texCoord`. */
    readTexture(context, { index, texCoord }) {
        const source = context.jsonDoc.json.textures?.[index].source ?? -1;
        context.setTextureInfo(/** @type {TextureInfo} */ (this.getRef("textureInfo")), { index, texCoord });
        return this.setRef("texture", context.textures[source], { channels: 0x1111 });
    }

    /** @param {WriterContext} context */
    writeTexture(context) {
        const texture = this.getRef("texture");
        if (!texture) throw new Error(`a texture that ${this.extensionName} needs has been removed`);
        return context.createTextureInfoDef(texture, /** @type {TextureInfo} */ (this.getRef("textureInfo")));
    }

    get json() {
        return this.get("json");
    }

    get accessor() {
        return this.getRef("accessor");
    }

    get parts() {
        return /** @type {Entry[]} */ (this.listRefs("parts"));
    }

    get texCoord() {
        return this.getRef("textureInfo")?.getTexCoord();
    }
}

class LightmapEntry extends Entry {
    static EXTENSION_NAME = LIGHTMAP;
}

class LightingEntry extends Entry {
    static EXTENSION_NAME = LIGHTING;
}

/** @param {{getExtension(name: string): unknown} | null | undefined} holder @param {string} name */
const entryOf = (holder, name) => /** @type {Entry | null | undefined} */ (holder?.getExtension(name));

/** @param {Json} holder @param {string} name @param {Json} value */
const put = (holder, name, value) => ((holder.extensions ??= {})[name] = value);

/**
 * glTF Transform's compression pads each element to four bytes and states no stride, so this makes the bytes of the
 * probes elements of four. It gives how many there were.
 * @param {Accessor} accessor
 */
function widen(accessor) {
    const bytes = accessor.getArray() ?? [];
    const padded = new Uint8Array(4 * Math.ceil(bytes.length / 4));
    padded.set(bytes);
    accessor.setType("VEC4").setArray(padded);
    return bytes.length;
}

export class KHRLightmap extends Extension {
    static EXTENSION_NAME = LIGHTMAP;
    extensionName = LIGHTMAP;

    /** @param {ReaderContext} context */
    read(context) {
        const { materials = [], nodes = [] } = /** @type {Json} */ (context.jsonDoc.json);
        const create = () => new LightmapEntry(this.document.getGraph());
        const binding = (/** @type {Json} */ json) => create().fill(json).readTexture(context, json.lightmapTexture);
        context.materials.forEach((material, i) => {
            const json = materials[i].extensions?.[LIGHTMAP];
            if (json) material.setExtension(LIGHTMAP, binding(json));
        });
        context.nodes.forEach((node, i) => {
            const json = nodes[i].extensions?.[LIGHTMAP];
            if (json) node.setExtension(LIGHTMAP, create().fill(json, { parts: json.lightmaps.map(binding) }));
        });
        return this;
    }

    /** @param {WriterContext} context */
    write(context) {
        const file = /** @type {Json} */ (context.jsonDoc.json);
        /** @param {Entry} entry @param {Material | null | undefined} material */
        const binding = (entry, material) => {
            const { extensions } = entry.json.lightmapTexture;
            if (extensions?.[TRANSFORM] && !file.extensionsUsed.includes(TRANSFORM))
                file.extensionsUsed.push(TRANSFORM);
            // When sets of coordinates are renumbered, only materials are told.
            const { texCoord } = entryOf(material, LIGHTMAP) ?? entry;
            return { ...entry.json, lightmapTexture: { ...entry.writeTexture(context), texCoord, extensions } };
        };
        /** @param {Node} node @param {Entry} part */
        const ofNode = (node, part) =>
            binding(part, node.getMesh()?.listPrimitives()[part.json.primitive]?.getMaterial());

        for (const [material, i] of context.materialIndexMap) {
            const entry = entryOf(material, LIGHTMAP);
            if (entry) put(file.materials[i], LIGHTMAP, binding(entry, material));
        }
        for (const [node, i] of context.nodeIndexMap) {
            const entry = entryOf(node, LIGHTMAP);
            if (entry)
                put(file.nodes[i], LIGHTMAP, {
                    ...entry.json,
                    lightmaps: entry.parts.map((part) => ofNode(node, part)),
                });
        }
        return this;
    }
}

export class BeambakeLighting extends Extension {
    static EXTENSION_NAME = LIGHTING;
    extensionName = LIGHTING;

    /** @param {ReaderContext} context */
    read(context) {
        const { extensions, nodes = [], textures } = /** @type {Json} */ (context.jsonDoc.json);
        const create = () => new LightingEntry(this.document.getGraph());
        const image = (/** @type {Json} */ json) =>
            create()
                .fill({ image: json, ofTexture: textures[json.texture].extensions[LIGHTING] })
                .readTexture(context, { index: json.texture });
        const page = (/** @type {Json} */ json) => create().fill(json, { parts: json.images.map(image) });

        const root = extensions[LIGHTING];
        const accessor = context.accessors[root.probes?.accessor];
        const probes = accessor && { byteLength: widen(accessor), ...root.probes };
        const entry = create().fill({ ...root, probes }, { parts: root.pages.map(page), accessor });
        this.document.getRoot().setExtension(LIGHTING, entry);
        context.nodes.forEach((node, i) => {
            const json = nodes[i].extensions?.[LIGHTING];
            if (json) node.setExtension(LIGHTING, create().fill(json));
        });
        return this;
    }

    /** @param {WriterContext} context */
    write(context) {
        const file = /** @type {Json} */ (context.jsonDoc.json);
        const image = (/** @type {Entry} */ entry) => {
            const { index } = entry.writeTexture(context);
            put(file.textures[index], LIGHTING, entry.json.ofTexture);
            return { ...entry.json.image, texture: index };
        };
        const root = entryOf(this.document.getRoot(), LIGHTING);
        if (root) {
            const pages = root.parts.map(({ json, parts }) => ({ ...json, images: parts.map(image) }));
            const probes = root.accessor
                ? { ...root.json.probes, accessor: context.accessorIndexMap.get(root.accessor) }
                : undefined;
            put(file, LIGHTING, { ...root.json, pages, probes });
        }
        for (const [node, i] of context.nodeIndexMap) {
            const entry = entryOf(node, LIGHTING);
            if (entry) put(file.nodes[i], LIGHTING, entry.json);
        }
        return this;
    }
}

/** Give these to `registerExtensions`, beside glTF Transform's own. */
export const LIGHTMAP_EXTENSIONS = [KHRLightmap, BeambakeLighting];
