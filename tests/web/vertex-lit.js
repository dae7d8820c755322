// A result folder with no pages: a matte floor of 4 by 4 m, lit by its vertices.
import { Buffer } from "node:buffer";

export const ALBEDO = 0.5;
export const luxAt = (x) => 30 + 10 * x;

const xs = [-2, -2, 2, -2, 2, 2];
const zs = [-2, 2, 2, -2, 2, -2];
const floats = new Float32Array([
    ...xs.flatMap((x, i) => [x, 0, zs[i]]),
    ...xs.flatMap((x) => [1, luxAt(x), 2]),
]);
const vectors = { bufferView: 0, componentType: 5126, type: "VEC3", count: xs.length };

export const vertexLitFloor = {
    "manifest.json": { format: 1, pages: [], lights: [], surfaces: [] },
    "scene.glb": {
        asset: { version: "2.0" },
        extensionsUsed: ["KHR_materials_specular"],
        scenes: [{ nodes: [0] }],
        nodes: [{ mesh: 0 }],
        meshes: [{ primitives: [{ attributes: { POSITION: 0, _IRRADIANCE: 1 }, material: 0 }] }],
        materials: [
            {
                pbrMetallicRoughness: { baseColorFactor: [ALBEDO, ALBEDO, ALBEDO, 1], metallicFactor: 0 },
                extensions: { KHR_materials_specular: { specularFactor: 0 } },
            },
        ],
        accessors: [
            { ...vectors, min: [-2, 0, -2], max: [2, 0, 2] },
            { ...vectors, byteOffset: floats.byteLength / 2 },
        ],
        bufferViews: [{ buffer: 0, byteLength: floats.byteLength }],
        buffers: [
            {
                byteLength: floats.byteLength,
                uri: `data:application/octet-stream;base64,${Buffer.from(floats.buffer).toString("base64")}`,
            },
        ],
    },
};
