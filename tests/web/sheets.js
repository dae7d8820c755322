// Small glTF documents of double-sided sheets, built in code.
import { Buffer } from "node:buffer";

const STRIPS = 12;
const COMPONENT_TYPES = { Float32Array: 5126, Uint16Array: 5123 };

export class Document {
    json = { asset: { version: "2.0" }, scenes: [{ nodes: [] }], extensionsUsed: [] };

    /** Adds to one of the root's lists, and gives the new item's number. */
    add(list, item) {
        return (this.json[list] ??= []).push(item) - 1;
    }

    /** Adds a node to the scene. */
    place(node) {
        const number = this.add("nodes", node);
        this.json.scenes[0].nodes.push(number);
        return number;
    }

    /** Declares the extension, and gives an `extensions` object that has it. */
    extension(name, value) {
        if (!this.json.extensionsUsed.includes(name)) this.json.extensionsUsed.push(name);
        return { [name]: value };
    }

    accessor(rows, Type = Float32Array) {
        const data = Buffer.from(new Type(rows.flat()).buffer);
        const uri = `data:application/octet-stream;base64,${data.toString("base64")}`;
        const buffer = this.add("buffers", { uri, byteLength: data.length });
        const limit = (pick) => rows[0].map((_, k) => Math.fround(pick(...rows.map((row) => row[k]))));
        return this.add("accessors", {
            bufferView: this.add("bufferViews", { buffer, byteLength: data.length }),
            componentType: COMPONENT_TYPES[Type.name],
            type: rows[0].length === 1 ? "SCALAR" : `VEC${rows[0].length}`,
            count: rows.length,
            min: limit(Math.min),
            max: limit(Math.max),
        });
    }

    texture(uri) {
        return { index: this.add("textures", { source: this.add("images", { uri }) }) };
    }

    lamp(translation, color = [1, 1, 1]) {
        this.json.extensions ??= this.extension("KHR_lights_punctual", { lights: [] });
        const light = this.json.extensions.KHR_lights_punctual.lights.push({ type: "point", intensity: 20, color });
        return this.place({ translation, extensions: { KHR_lights_punctual: { light: light - 1 } } });
    }

    /**
     * A primitive 2 m wide and high about the origin, facing +z, and bent round the upright by `bend` radians.
     * `attributes` are those that it has besides positions and texture coordinates.
     */
    sheet({ bend = 1e-3, attributes = ["NORMAL"], material = {}, paint = {} } = {}) {
        const corners = Array.from({ length: 2 * (STRIPS + 1) }, (_, i) => {
            const u = (i >> 1) / STRIPS;
            const angle = (u - 0.5) * bend;
            const [sin, cos] = [Math.sin(angle), Math.cos(angle)];
            return {
                POSITION: [(2 * sin) / bend, i & 1 ? -1 : 1, (2 * (cos - 1)) / bend],
                TEXCOORD_0: [u, i & 1],
                NORMAL: [sin, 0, cos],
                TANGENT: [cos, 0, -sin, 1],
            };
        });
        const indices = Array.from({ length: STRIPS }, (_, i) => [0, 1, 2, 2, 1, 3].map((k) => [2 * i + k]));
        const pbrMetallicRoughness = { metallicFactor: 0, roughnessFactor: 0.6, ...paint };
        const names = ["POSITION", "TEXCOORD_0", ...attributes];
        return {
            attributes: Object.fromEntries(names.map((name) => [name, this.accessor(corners.map((c) => c[name]))])),
            indices: this.accessor(indices.flat(), Uint16Array),
            material: this.add("materials", { doubleSided: true, pbrMetallicRoughness, ...material }),
        };
    }

    mesh(...primitives) {
        return this.add("meshes", { primitives });
    }
}

/** A lightmap holds no highlights. */
export function matte(d) {
    for (const material of d.json.materials)
        material.extensions = d.extension("KHR_materials_specular", { specularFactor: 0 });
    return d;
}

/** One sheet, between a red lamp in front and a blue one behind. `describe` gives its options and its node's. */
export function curtain(describe = () => ({})) {
    const d = new Document();
    const { node, target, ...options } = describe(d);
    const primitive = d.sheet(options);
    if (target) {
        const { count } = d.json.accessors[primitive.attributes.POSITION];
        const deltas = Object.entries(target).map(([name, delta]) => [name, d.accessor(Array(count).fill(delta))]);
        primitive.targets = [Object.fromEntries(deltas)];
    }
    d.place({ mesh: d.mesh(primitive), ...node });
    d.lamp([1, 0.8, 2], [1, 0.3, 0.1]);
    d.lamp([-0.7, -0.9, -2], [0.1, 0.3, 1]);
    return d;
}

/** By name, sheets that are easy to turn round wrongly. `bumps` and `stripes` are the URIs of images. */
export function awkwardSheets({ bumps, stripes }) {
    const tangents = ["NORMAL", "TANGENT"];
    const bumpy = (d) => ({ bend: 1.5, material: { normalTexture: { ...d.texture(bumps), scale: 0.8 } } });
    const coated = (d) => {
        const coat = { clearcoatFactor: 1, clearcoatRoughnessFactor: 0.4, clearcoatNormalTexture: d.texture(bumps) };
        const material = { extensions: d.extension("KHR_materials_clearcoat", coat) };
        return { bend: 1.5, material, paint: { baseColorFactor: [0.1, 0.1, 0.1, 1] } };
    };
    const striped = (d, alphaMode, bend) => {
        return { bend, material: { alphaMode }, paint: { baseColorTexture: d.texture(stripes) } };
    };
    const mirrored = { scale: [-1, 1, 1] };
    const instances = (d) => {
        const attributes = {
            TRANSLATION: d.accessor([[-0.6, 0, 0], [0.6, 0, 0]]),
            SCALE: d.accessor([[0.5, 1, 1], [0.5, 0.7, 1]]),
            _COLOR_0: d.accessor([[1, 0.5, 0.2], [0.2, 1, 0.5]]),
        };
        return { extensions: d.extension("EXT_mesh_gpu_instancing", { attributes }) };
    };
    const target = { POSITION: [0.2, 0, 0], NORMAL: [0, 0.6, 0], TANGENT: [0, 0.8, 0] };
    return {
        "smooth normals": () => ({ bend: 2 }),
        "a normal map": bumpy,
        "a normal map and tangents": (d) => ({ ...bumpy(d), attributes: tangents }),
        "a normal map and no normals": (d) => ({ ...bumpy(d), attributes: [] }),
        "a mirrored normal map": (d) => ({ ...bumpy(d), node: mirrored }),
        "mirrored tangents": (d) => ({ ...bumpy(d), attributes: tangents, node: mirrored }),
        "a clear coat's normal map": coated,
        "a morph target": (d) => ({ ...bumpy(d), attributes: tangents, target, node: { weights: [0.7] } }),
        "GPU instances": (d) => ({ ...bumpy(d), node: instances(d) }),
        MASK: (d) => striped(d, "MASK", 2),
        BLEND: (d) => striped(d, "BLEND", 2),
        "BLEND, rolled up": (d) => striped(d, "BLEND", 5.5),
    };
}

/** A sheet with two coarser levels by MSFT_lod, a collider, and a node that KHR_node_visibility hides. */
export function levels() {
    const d = curtain();
    const coarser = [1, 2].map((level) => d.add("nodes", { name: `level${level}`, mesh: d.mesh(d.sheet()) }));
    Object.assign(d.json.nodes[0], { name: "level0", extensions: d.extension("MSFT_lod", { ids: coarser }) });
    d.place({ name: "UCX_level0", mesh: 0, translation: [5, 0, 0] });
    d.place({ mesh: 0, translation: [0, 0, 1], extensions: d.extension("KHR_node_visibility", { visible: false }) });
    return d;
}

/** One mesh: a matte wall, and a bulb whose inside has texels while the lamp is in it. */
export function bulbAndWall() {
    const d = new Document();
    const matte = { extensions: d.extension("KHR_materials_specular", { specularFactor: 0 }) };
    const wall = d.sheet({ material: { ...matte, doubleSided: false } });
    const at = [-0.5, 0.2, 0.8];
    const corners = [0, 1, 2].flatMap((axis) => [1, -1].map((way) => at.map((v, k) => v + (k === axis) * way * 0.12)));
    const faces = [0, 2, 4, 2, 1, 4, 1, 3, 4, 3, 0, 4, 2, 0, 5, 1, 2, 5, 3, 1, 5, 0, 3, 5].map((i) => [i]);
    const bulb = { attributes: { POSITION: d.accessor(corners) }, indices: d.accessor(faces, Uint16Array) };
    d.place({ mesh: d.mesh({ ...bulb, material: d.add("materials", { ...matte, doubleSided: true }) }, wall) });
    const camera = d.add("cameras", { type: "perspective", perspective: { yfov: 1, znear: 0.1 } });
    d.place({ camera, translation: [0, 0, 3] });
    d.lamp(at);
    return d;
}

/** With `hasClutter`, a lit sheet has a collider and a coarser level before it, and a black backdrop far off. */
export function clutteredSheet(hasClutter) {
    const d = curtain();
    d.json.nodes[0].name = "Sheet_LOD0";
    if (!hasClutter) return d;
    d.place({ name: "Sheet_LOD1", mesh: 0, translation: [0.5, 0, 0.2] });
    d.place({ name: "UCX_Sheet", mesh: 0, translation: [-0.5, 0, 0.2] });
    const black = d.mesh(d.sheet({ paint: { baseColorFactor: [0, 0, 0, 1] } }));
    d.place({ mesh: black, translation: [0, 0, -100], scale: [50, 50, 50], extras: { bake_role: "backdrop" } });
    return d;
}
