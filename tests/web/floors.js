// Floors under one lamp, for the page's scenarios.
import { PlaneGeometry } from "three";
import { Yard } from "./yard.js";

const flat = (width, depth) => new PlaneGeometry(width, depth).rotateX(-Math.PI / 2);

/** A Yard with one lamp, "Lamp", of so many candela. */
export function litYard(intensity = 100) {
    const yard = new Yard();
    yard.light({ type: "point", intensity }, [0, 2, 0], undefined, { name: "Lamp" });
    return yard;
}

/**
 * A grey floor of 4 by 4 m, under a lamp that is off centre both ways and too bright for a half float. Its four
 * tiles share a mesh of two primitives. One hangs from the lamp's node, and two are GPU instances.
 */
export function tiledFloor() {
    const yard = new Yard();
    for (const side of [-1, 1]) yard.shape(flat(1, 2).translate(0.5 * side, 0, 0));
    const { json } = yard;
    json.meshes = [{ primitives: json.meshes.slice(1).flatMap((half) => half.primitives) }];
    json.nodes = [{ mesh: 0, translation: [-1.9, -2, -0.4] }];
    json.scenes[0].nodes = [];
    yard.light({ type: "point", intensity: 1e6 }, [0.9, 2, -0.6], undefined, { rotation: undefined, children: [0] });
    const attributes = { TRANSLATION: yard.accessor([[1, 0, 1], [-1, 0, -1]]) };
    const extensions = yard.extension("EXT_mesh_gpu_instancing", { attributes });
    yard.place({ mesh: 0, rotation: [0, Math.SQRT1_2, 0, Math.SQRT1_2], extensions });
    yard.place({ mesh: 0, translation: [1, 0, 1], scale: [-1, 1, 1] });
    return yard;
}

/** Seen from straight above, where the plate, which faces down, shows only by its shadow. */
export function plateOverFloor() {
    const yard = new Yard();
    yard.json.nodes[0].scale = [2, 2, 2];
    yard.shape(flat(1, 1).rotateX(Math.PI), { translation: [0, 1.5, 0] });
    for (const { pbrMetallicRoughness } of yard.json.materials) pbrMetallicRoughness.baseColorFactor = [0.1, 0.1, 0.1, 1];
    yard.light({ type: "point", intensity: 100 }, [0, 3, 0]);
    const camera = yard.add("cameras", { type: "perspective", perspective: { yfov: 1, znear: 0.1 } });
    yard.place({ camera, translation: [0, 8, 0], rotation: [-Math.SQRT1_2, 0, 0, Math.SQRT1_2] });
    return yard;
}
