// What the three games share. engines.js bundles each in a project that has the package, and calls its `shoot`.
//
// `shoot` loads `url`: a result, or with `isLive` a plain glTF file with its own lights. It sets `groups`, moves the
// level if `isTurned`, adds the engine's own light from all round if `hasSky`, and puts a ball that the probes light at `ball`. For each of `views` it then gives the nits
// seen from above, with +x to the right and +z in the first row. `white` is more nits than any of them.

export const SIDE = 40;
export const EYE_HEIGHT = 1.4;
export const BALL_RADIUS = 0.04;
export const TURN = { position: [3, -2, 5], rotation: [0.48, 0.6, 0, 0.64] };

export const canvas = Object.assign(document.createElement("canvas"), { width: SIDE, height: SIDE });

export function setGroups(bake, groups = {}) {
    for (const [name, { intensity, color = [1, 1, 1] }] of Object.entries(groups)) {
        const [r, g, b] = color;
        Object.assign(Object.assign(bake.groups.get(name), { intensity }).color, { r, g, b });
    }
}

/** What was just drawn, in sRGB with an exposure of 1 / `white`. */
export function readNits(white) {
    const gl = canvas.getContext("webgl2");
    const rgba = new Uint8Array(4 * SIDE ** 2);
    gl.readPixels(0, 0, SIDE, SIDE, gl.RGBA, gl.UNSIGNED_BYTE, rgba);
    const linear = (value) => (value <= 0.04045 ? value / 12.92 : ((value + 0.055) / 1.055) ** 2.4);
    return [...rgba.filter((_, i) => i % 4 < 3)].map((byte) => white * linear(byte / 255));
}

export const countMaterials = (bake) => new Set([...(bake?.surfaces.keys() ?? [])].map((mesh) => mesh.material)).size;
