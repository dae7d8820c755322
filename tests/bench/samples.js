// Usage: node tests/bench/samples.js FOLDER...
// Bakes every glTF file under the folders beneath a white sky, and prints what became of each. three.js reads
// both the source and the result, so that no figure rests on our own reader. Exits with 1 if any is wrong.
import { spawnSync } from "node:child_process";
import console from "node:console";
import { mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import process from "node:process";
import validator from "gltf-validator";
import { Matrix4, Texture, Triangle, Vector3 } from "three";
import { MeshoptDecoder } from "three/addons/libs/meshopt_decoder.module.js";
import { GLTFLoader } from "three/addons/loaders/GLTFLoader.js";

const PROGRAM = join(process.env.BEAMBAKE_BUILD ?? "build", "beambake");
const FLAGS = ["--sky=1,1,1", "--bounces=0", "--page-size=128", "--indirect-quality=low", "--server=", "--quiet"];
const SLIVER = 1e-4; // of a texel: a smaller triangle needs no area in the atlas

globalThis.ProgressEvent ??= class {}; // three.js reports on what it fetches

/** With outside buffers as data URIs, and no images. */
function load(path) {
    let content = new Uint8Array(readFileSync(path)).buffer;
    if (/\.gltf$/i.test(path)) {
        const json = JSON.parse(readFileSync(path, "utf8"));
        for (const buffer of json.buffers.filter(({ uri }) => uri && !uri.startsWith("data:"))) {
            const file = readFileSync(join(dirname(path), decodeURIComponent(buffer.uri)));
            buffer.uri = `data:application/octet-stream;base64,${file.toString("base64")}`;
        }
        content = JSON.stringify(json);
    }
    const noImages = () => ({ name: "no images", loadTexture: async () => new Texture() });
    return new GLTFLoader().setMeshoptDecoder(MeshoptDecoder).register(noImages).parseAsync(content, "");
}

/** Calls visit(mesh, its vertices' numbers, its area in the world) for each triangle of each instance. */
function eachTriangle({ scene }, visit) {
    scene.updateMatrixWorld(true);
    scene.traverse((mesh) => {
        if (!mesh.isMesh) return;
        const { index, attributes } = mesh.geometry;
        for (let instance = 0; instance < (mesh.isInstancedMesh ? mesh.count : 1); instance++) {
            const world = new Matrix4();
            if (mesh.isInstancedMesh) mesh.getMatrixAt(instance, world);
            world.premultiply(mesh.matrixWorld);
            for (let i = 0; i < (index ?? attributes.position).count; i += 3) {
                const vertices = [i, i + 1, i + 2].map((k) => index?.getX(k) ?? k);
                const corners = vertices.map((v) => mesh.getVertexPosition(v, new Vector3()).applyMatrix4(world));
                visit(mesh, vertices, new Triangle(...corners).getArea());
            }
        }
    });
}

/** NaN for Draco, whose decoder in three.js needs a browser. */
async function sourceArea(path) {
    if (readFileSync(path).includes("KHR_draco_mesh_compression")) return NaN;
    let sum = 0;
    eachTriangle(await load(path), (_mesh, _vertices, area) => (sum += area));
    return sum;
}

async function measure(folder) {
    const manifest = JSON.parse(readFileSync(join(folder, "manifest.json"), "utf8"));
    const gltf = await load(join(folder, "scene.glb"));
    const { json, associations } = gltf.parser;
    const sets = new Map(manifest.surfaces.map((s) => [`${json.nodes[s.node].mesh} ${s.primitive}`, s.texcoord]));
    const figures = { area: 0, unmapped: 0 };
    eachTriangle(gltf, (mesh, vertices, area) => {
        const { meshes, primitives } = associations.get(mesh) ?? {}; // lost for instances and several scenes
        const set = meshes === undefined ? 1 : sets.get(`${meshes} ${primitives}`);
        const uv = mesh.geometry.attributes[`uv${set}`];
        const spread = uv && new Triangle(...vertices.map((v) => new Vector3(uv.getX(v), uv.getY(v)))).getArea();
        figures.area += area;
        if (!(spread > 0) && area > SLIVER * manifest.settings.texel_size ** 2) figures.unmapped++;
    });
    const { issues } = await validator.validateBytes(new Uint8Array(readFileSync(join(folder, "scene.glb"))));
    return { ...figures, errors: issues.numErrors, warnings: manifest.warnings.map(({ code }) => code) };
}

async function report(path, folder) {
    const bake = spawnSync(PROGRAM, ["bake", path, "-o", folder, ...FLAGS], { encoding: "utf8" });
    if (bake.status !== 0) return console.log(`FAILED ${path}: ${bake.stderr.trim()}`);
    const { area, unmapped, errors, warnings } = await measure(folder);
    const ratio = area / (await sourceArea(path));
    const good = errors === 0 && unmapped === 0 && !(Math.abs(ratio - 1) > 1e-4);
    const columns = [good ? "ok" : "WRONG", errors, area.toPrecision(4), ratio.toFixed(5), unmapped, path];
    console.log([...columns, ...new Set(warnings)].join("\t"));
    return good;
}

const scratch = mkdtempSync(join(tmpdir(), "beambake-samples-"));
console.log("\terrors\tarea\tkept\tunmapped");
for (const folder of process.argv.slice(2))
    for (const name of readdirSync(folder, { recursive: true }).sort())
        if (/\.gl(b|tf)$/i.test(name) && !(await report(join(folder, name), join(scratch, "result"))))
            process.exitCode = 1;
rmSync(scratch, { recursive: true });
