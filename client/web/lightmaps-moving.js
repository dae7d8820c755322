// Lights a mesh from the probes, wherever it goes.
//
// Its bounds are divided into as many as three cells each way, and the probes are looked up at their centres,
// which stay clear of a wall that the mesh touches. The outer values are extended to the bounds, and the GPU
// interpolates between them. All is done again only when the mesh has moved or the light has changed.
import { Box3, Data3DTexture, DataUtils, HalfFloatType, LinearFilter, Matrix3, Matrix4, Vector3 } from "three";
import { HARMONICS_GLSL } from "./lightmaps-glsl.js";
import { SAMPLE_FLOATS, SAMPLE_MASK_AT } from "./lightmaps-probes.js";

/**
 * @import { Color, InstancedMesh, Mesh, Object3D, SkinnedMesh } from "three"
 * @import { Probes } from "./lightmaps-probes.js"
 * @import { Shading } from "./lightmaps.js"
 * @typedef {{probes: Probes, tints: Color[], level: Object3D}} ProbeField `level` has the probes' space.
 */

const MOST_CELLS = 3;
const CELLS_PER_PROBE = 3; // a mesh that is under a third of the probes' spacing is lit as one point
const SLOTS = SAMPLE_FLOATS / 4;
const LARGEST_HALF = 2 ** 15;

// The texture has a lattice for each of a sample's slots along x, and for each instance along y and z.
const CODE = {
    vertexHead: `
        uniform vec3 latticeLow, latticeSize, latticeCells;
        uniform int latticeRows;
        varying vec3 vLatticePlace;
        flat varying vec3 vLatticeStart;`,
    vertex: `
        vec4 latticePoint = vec4(transformed, 1.0);
        #ifdef USE_BATCHING
            latticePoint = batchingMatrix * latticePoint;
        #endif
        vLatticePlace = (latticePoint.xyz - latticeLow) / max(latticeSize, 1e-20);
        vLatticeStart = vec3(0.5);
        #ifdef USE_INSTANCING
            vLatticeStart += vec3(0, gl_InstanceID % latticeRows, gl_InstanceID / latticeRows) * latticeCells;
        #endif`,
    fragmentHead: `
        uniform highp sampler3D lattice;
        uniform vec3 latticeCells;
        uniform float latticeNits;
        uniform mat3 levelToWorld;
        varying vec3 vLatticePlace;
        flat varying vec3 vLatticeStart;
        vec4 latticeSlot(float slot) {
            vec3 at = vLatticeStart + saturate(vLatticePlace) * (latticeCells - 1.0);
            at.x += slot * latticeCells.x;
            return textureLod(lattice, at / vec3(textureSize(lattice, 0)), 0.0);
        }
        ${HARMONICS_GLSL}
        vec3 latticeLux(vec3 n) {
            vec4 a = latticeSlot(0.0), b = latticeSlot(1.0), c = latticeSlot(2.0), d = latticeSlot(3.0);
            vec4 e = latticeSlot(4.0), f = latticeSlot(5.0), g = latticeSlot(6.0);
            return harmonicsLux(a, b, c, d, e, f, g, n) * latticeNits;
        }`,
    fragment: `
        bakedLux = latticeLux(normalize(normal * mat3(viewMatrix) * levelToWorld));
        bakedMask = latticeSlot(${SAMPLE_MASK_AT / 4}.0);`,
};

export class Lattice {
    #mesh;
    #field;
    #findBounds;
    #bounds = new Box3();
    #toLevel = new Matrix4();
    /** For each instance, for each cell, a sample. */
    #samples = new Float64Array();
    #halves = new Uint16Array();
    /** All that the samples were made from. @type {unknown[]} */
    #inputs = [];

    #uniforms = {
        lattice: { value: new Data3DTexture() },
        latticeLow: { value: this.#bounds.min },
        latticeSize: { value: new Vector3() },
        latticeCells: { value: new Vector3() },
        latticeRows: { value: 0 },
        latticeNits: { value: 1 },
        levelToWorld: { value: new Matrix3() },
    };

    /** @type {Shading} */
    shading = {
        ...CODE,
        uniforms: this.#uniforms,
        onBeforeRender: () => this.#update(),
        onDispose: () => this.#uniforms.lattice.value.dispose(),
    };

    /** @param {Mesh} mesh @param {ProbeField} field */
    constructor(mesh, field) {
        this.#mesh = mesh;
        this.#field = field;
        this.#findBounds = "skeleton" in mesh ? skinBounds(/** @type {SkinnedMesh} */ (mesh)) : rigidBounds(mesh);
    }

    #update() {
        const { probes, tints, level } = this.#field;
        const { instanceMatrix, count } = /** @type {Partial<InstancedMesh>} */ (this.#mesh);
        const instances = instanceMatrix ? (count ?? 0) : 1;
        const { min, max } = this.#findBounds(this.#bounds);
        this.#uniforms.levelToWorld.value.setFromMatrix4(level.matrixWorld);
        this.#toLevel.copy(level.matrixWorld).invert().multiply(this.#mesh.matrixWorld);

        const inputs = [probes, instances, instanceMatrix?.version, ...min, ...max, ...this.#toLevel.elements];
        for (const { r, g, b } of tints) inputs.push(r, g, b);
        if (instances === 0 || inputs.every((input, i) => input === this.#inputs[i])) return;
        this.#inputs = inputs;

        const matrix = new Matrix4();
        const placeOf = (/** @type {number} */ i) =>
            instanceMatrix ? matrix.fromArray(instanceMatrix.array, 16 * i).premultiply(this.#toLevel) : this.#toLevel;
        this.#bounds.getSize(this.#uniforms.latticeSize.value);
        if (instances > this.#uniforms.latticeRows.value ** 2) this.#allocate(instances, placeOf(0));
        const each = this.#samples.length / this.#uniforms.latticeRows.value ** 2;
        for (let i = 0; i < instances; i++) this.#lookUp(placeOf(i), this.#samples.subarray(i * each, (i + 1) * each));
        this.#upload(instances);
    }

    /**
     * The cells stay as they are chosen here, so that the light does not jump.
     * @param {number} instances @param {Matrix4} toLevel
     */
    #allocate(instances, toLevel) {
        const { lattice, latticeCells, latticeRows, latticeSize } = this.#uniforms;
        const cells = latticeCells.value.setFromMatrixScale(toLevel).multiply(latticeSize.value);
        cells
            .multiplyScalar(CELLS_PER_PROBE / this.#field.probes.side)
            .ceil()
            .clampScalar(1, MOST_CELLS);
        const rows = (latticeRows.value = Math.ceil(Math.sqrt(instances)));
        this.#samples = new Float64Array(SAMPLE_FLOATS * cells.x * cells.y * cells.z * rows ** 2);
        this.#halves = new Uint16Array(this.#samples.length);
        lattice.value.dispose();
        lattice.value = new Data3DTexture(this.#halves, SLOTS * cells.x, rows * cells.y, rows * cells.z);
        lattice.value.type = HalfFloatType;
        lattice.value.minFilter = lattice.value.magFilter = LinearFilter;
    }

    /** @param {Matrix4} toLevel @param {Float64Array} out One instance's samples, with x running fastest. */
    #lookUp(toLevel, out) {
        const cells = this.#uniforms.latticeCells.value;
        const point = new Vector3();
        for (let i = 0; i < cells.x * cells.y * cells.z; i++) {
            cellAt(i, cells, point).addScalar(0.5).divide(cells).multiply(this.#uniforms.latticeSize.value);
            point.add(this.#bounds.min).applyMatrix4(toLevel);
            this.#field.probes.lookUp(
                point,
                this.#field.tints,
                out.subarray(i * SAMPLE_FLOATS, (i + 1) * SAMPLE_FLOATS),
            );
        }
        let stride = SAMPLE_FLOATS;
        for (const count of cells) {
            if (count > 1) extendEnds(out, stride, count);
            stride *= count;
        }
    }

    /** @param {number} instances */
    #upload(instances) {
        const { lattice, latticeCells, latticeRows, latticeNits } = this.#uniforms;
        const [cells, rows] = [latticeCells.value, latticeRows.value];
        const each = cells.x * cells.y * cells.z;
        const samples = this.#samples.subarray(0, instances * each * SAMPLE_FLOATS);
        let peak = 0;
        for (let i = 0; i < samples.length; i++)
            if (i % SAMPLE_FLOATS < SAMPLE_MASK_AT) peak = Math.max(peak, Math.abs(samples[i]));
        const nits = (latticeNits.value = peak / LARGEST_HALF || 1);

        const cell = new Vector3();
        for (let i = 0; i < instances * each; i++) {
            const instance = Math.floor(i / each);
            cellAt(i % each, cells, cell);
            const y = cell.y + cells.y * (instance % rows);
            const z = cell.z + cells.z * Math.floor(instance / rows);
            const first = cell.x + SLOTS * cells.x * (y + rows * cells.y * z);
            for (let k = 0; k < SAMPLE_FLOATS; k++) {
                const value = samples[i * SAMPLE_FLOATS + k] / (k < SAMPLE_MASK_AT ? nits : 1);
                this.#halves[4 * (first + (k >> 2) * cells.x) + (k & 3)] = DataUtils.toHalfFloat(value);
            }
        }
        lattice.value.needsUpdate = true;
    }
}

/** @param {number} i @param {Vector3} cells @param {Vector3} out */
const cellAt = (i, { x, y }, out) => out.set(i % x, Math.floor(i / x) % y, Math.floor(i / (x * y)));

/**
 * Moves the first and last of each run of `count` values half a step outward, along the line from its neighbour.
 * @param {Float64Array} values @param {number} stride @param {number} count
 */
function extendEnds(values, stride, count) {
    for (let block = 0; block < values.length; block += stride * count) {
        for (let first = block; first < block + stride; first++) {
            const last = first + stride * (count - 1);
            const rise = values[last] - values[last - stride];
            values[first] += (values[first] - values[first + stride]) / 2;
            values[last] += rise / 2;
        }
    }
}

/** Gives a function that finds its bounds in its own space. @param {Mesh} mesh @returns {(out: Box3) => Box3} */
function rigidBounds(mesh) {
    return (out) => {
        const owner =
            "isBatchedMesh" in mesh ? /** @type {InstancedMesh} */ (/** @type {Mesh} */ (mesh)) : mesh.geometry;
        if (!owner.boundingBox) owner.computeBoundingBox();
        return out.copy(owner.boundingBox ?? out);
    };
}

/** The same for a skin, from a box about the vertices that each bone moves most. @param {SkinnedMesh} mesh */
function skinBounds(mesh) {
    const { position, skinIndex, skinWeight } = mesh.geometry.attributes;
    /** @type {Map<number, Box3>} */
    const boxes = new Map();
    const point = new Vector3();
    for (let i = 0; i < position.count; i++) {
        const weights = [0, 1, 2, 3].map((k) => skinWeight.getComponent(i, k));
        const bone = skinIndex.getComponent(i, weights.indexOf(Math.max(...weights)));
        boxes.set(bone, (boxes.get(bone) ?? new Box3()).expandByPoint(point.fromBufferAttribute(position, i)));
    }
    const [matrix, moved] = [new Matrix4(), new Box3()];
    return (/** @type {Box3} */ out) => {
        const { bones, boneInverses } = mesh.skeleton;
        out.makeEmpty();
        for (const [bone, box] of boxes) {
            matrix.multiplyMatrices(mesh.bindMatrixInverse, bones[bone].matrixWorld);
            out.union(moved.copy(box).applyMatrix4(matrix.multiply(boneInverses[bone]).multiply(mesh.bindMatrix)));
        }
        return out;
    };
}
