// A matte grey floor of 4 by 4 m about the origin, and what tests put on it.
import { Buffer } from "node:buffer";
import { BoxGeometry, PlaneGeometry, SphereGeometry } from "three";
import * as ktx from "three/addons/libs/ktx-parse.module.js";
import { Document } from "./sheets.js";

export const ALBEDO = 0.5;

const DOWN = [-Math.SQRT1_2, 0, 0, Math.SQRT1_2]; // turns -z to -y

const rowsOf = ({ array, itemSize, count }) =>
    Array.from({ length: count }, (_, i) => [...array.subarray(i * itemSize, (i + 1) * itemSize)]);

/** Four by four texels of pure red, as one block of UASTC in its mode for a single colour. */
function redKtx2() {
    const block = Buffer.alloc(16);
    block.writeBigUInt64LE(0x17n | (0xff0000ffn << 5n));
    const file = Object.assign(ktx.createDefaultContainer(), { pixelWidth: 4, pixelHeight: 4, levelCount: 1 });
    file.levels = [{ levelData: block, uncompressedByteLength: block.length }];
    const range = { samplePosition: [0, 0, 0, 0], sampleLower: 0, sampleUpper: 2 ** 32 - 1 };
    Object.assign(file.dataFormatDescriptor[0], {
        colorModel: ktx.KHR_DF_MODEL_UASTC,
        texelBlockDimension: [3, 3, 0, 0],
        bytesPlane: [16, 0, 0, 0, 0, 0, 0, 0],
        samples: [{ bitOffset: 0, bitLength: 127, channelType: 0, ...range }],
    });
    return ktx.write(file);
}

export class Yard extends Document {
    /** `bumps` is the URI of the floor's normal map, and `material` has more of its members. */
    constructor({ bumps, material } = {}) {
        super();
        const normalTexture = bumps && { ...this.texture(bumps), scale: 0.5 };
        this.shape(new PlaneGeometry(4, 4).rotateX(-Math.PI / 2), {}, { normalTexture, ...material });
    }

    /** Places a geometry of three.js, and gives its node. */
    shape({ attributes: { position, normal, uv }, index }, node, more) {
        const material = this.add("materials", {
            pbrMetallicRoughness: { metallicFactor: 0, baseColorFactor: [ALBEDO, ALBEDO, ALBEDO, 1] },
            extensions: this.extension("KHR_materials_specular", { specularFactor: 0 }),
            ...more,
        });
        const [POSITION, NORMAL, TEXCOORD_0] = [position, normal, uv].map((each) => this.accessor(rowsOf(each)));
        const indices = this.accessor(rowsOf(index), Uint16Array);
        const mesh = this.mesh({ attributes: { POSITION, NORMAL, TEXCOORD_0 }, indices, material });
        return this.place({ mesh, ...node });
    }

    /** Gives the floor a texture that has no fallback. */
    paintRedByKtx2(bytes = redKtx2()) {
        const uri = `data:image/ktx2;base64,${Buffer.from(bytes).toString("base64")}`;
        const extensions = this.extension("KHR_texture_basisu", { source: this.add("images", { uri }) });
        this.json.materials[0].pbrMetallicRoughness.baseColorTexture = { index: this.add("textures", { extensions }) };
        this.json.extensionsRequired = ["KHR_texture_basisu"];
        return this;
    }

    box(size, translation, node, material) {
        return this.shape(new BoxGeometry(...size), { translation, ...node }, material);
    }

    ball(radius, translation, node) {
        return this.shape(new SphereGeometry(radius, 32, 16), { translation, ...node });
    }

    /** It has `definition` as glTF does, and faces down unless `node` says otherwise. */
    light(definition, translation, extras, node) {
        const name = definition.size ? "EXT_lights_area" : "KHR_lights_punctual";
        const { lights } = ((this.json.extensions ??= {})[name] ??= { lights: [] });
        const extensions = this.extension(name, { light: lights.push(definition) - 1 });
        return this.place({ translation, rotation: DOWN, extras, extensions, ...node });
    }
}
