// Shows a bake's pages flat, side by side, with row 0 at the top. Lengths are in texels, and y runs down.
import {
    Box2,
    BufferGeometry,
    DoubleSide,
    Float32BufferAttribute,
    LineBasicMaterial,
    LineSegments,
    MathUtils,
    Mesh,
    OrthographicCamera,
    PlaneGeometry,
    Scene,
    ShaderMaterial,
    Vector2,
} from "three";
import { forEachInPage, outlineOf, pageCoordinates, turnOf } from "./charts.js";
import { element } from "./dom.js";
import { placeIn } from "./gestures.js";
import { PAINT_GLSL } from "./paint.js";
import { Sketch } from "./sketch.js";

/**
 * @import { Pointer, Steered } from "./gestures.js"
 * @import { Bake } from "./lightmaps.js"
 * @import { Paint } from "./paint.js"
 * @import { Stage } from "./stage.js"
 */

const GAP = 0.12; // between pages, as a share of the largest; their captions go there
const MARGIN_PIXELS = 28;
const MOST_PIXELS_PER_TEXEL = 64;
const FEWEST_TEXELS_SHOWN = 24;
const UNMARKED = 0.45; // how bright the rest is while something is marked
const OUTLINE_COLOR = 0x36c8ff;

const SHADERS = {
    vertexShader: `
        varying vec2 inPage;
        void main() {
            inPage = position.xy + 0.5;
            gl_Position = projectionMatrix * modelViewMatrix * vec4(position, 1.0);
        }`,
    fragmentShader: `${PAINT_GLSL}
        uniform float brightness;
        varying vec2 inPage;
        void main() {
            vec2 size = vec2(textureSize(layerMap, 0));
            gl_FragColor = paint((floor(inPage * size) + 0.5) / size);
            gl_FragColor.rgb *= brightness;
        }`,
};

/** @implements {Steered} */
export class Atlas {
    /** @readonly */
    scene = new Scene();
    /** @readonly */
    camera = new OrthographicCamera(0, 0, 0, 0, -1, 1);
    #sheets = new Sketch();
    #marks = new Sketch();
    #bake;
    #canvas;
    #moved;
    #pages;
    #whole = new Box2();
    #lines;
    #brightness = { value: 1 };
    #centre = new Vector2();
    #pixelsPerTexel = 1;
    /** What is kept in the window, until the user moves. @type {Box2 | undefined} */
    #framed = this.#whole;

    /**
     * @param {Bake} bake @param {Paint} paint @param {number[]} covered The share of each page that triangles cover.
     * @param {Stage} stage @param {() => void} moved
     */
    constructor(bake, paint, covered, { canvas, captions }, moved) {
        this.#bake = bake;
        this.#canvas = canvas;
        this.#moved = moved;
        const { pages } = bake.manifest;
        const cell = new Vector2(Math.max(...pages.map((it) => it.width)), Math.max(...pages.map((it) => it.height)));
        const across = Math.sqrt((pages.length * cell.y * canvas.clientWidth) / (cell.x * canvas.clientHeight));
        const columns = Math.round(across) || 1;
        cell.addScalar(GAP * Math.max(cell.x, cell.y));

        const square = this.#sheets.own(new PlaneGeometry());
        this.#pages = pages.map(({ width, height }, page) => {
            const corner = new Vector2(page % columns, Math.floor(page / columns)).multiply(cell);
            const box = new Box2(corner, new Vector2(width, height).add(corner));
            const uniforms = { ...paint.uniforms[page], brightness: this.#brightness };
            const material = new ShaderMaterial({ ...SHADERS, side: DoubleSide, uniforms });
            const sheet = new Mesh(square, this.#sheets.own(material));
            sheet.position.set(corner.x + width / 2, corner.y + height / 2, -0.5);
            sheet.scale.set(width, height, 1);
            this.#sheets.add(sheet);
            this.#whole.union(box);
            const text = `Page ${page}: ${width} × ${height} texels, ${Math.round(100 * covered[page])}% covered`;
            return { box, caption: element("span", { title: text }, text) };
        });
        captions.replaceChildren(...this.#pages.map(({ caption }) => caption));

        const material = new LineBasicMaterial({ color: OUTLINE_COLOR, transparent: true, toneMapped: false });
        this.#lines = new LineSegments(
            this.#sheets.own(this.#outlines(bake.surfaces.keys())),
            this.#sheets.own(material),
        );
        this.scene.add(this.#sheets.add(this.#lines), this.#marks);
    }

    /** @param {boolean} isShown */
    showOutlines(isShown) {
        this.#lines.visible = isShown;
    }

    /** Tints the charts of some meshes, and gives the box around them. @param {Mesh[]} meshes */
    mark(meshes) {
        /** @type {number[]} */
        const places = [];
        const around = new Box2();
        for (const mesh of meshes) {
            const surface = this.#bake.surfaces.get(mesh);
            if (!surface) continue;
            forEachInPage(mesh, surface, (a, b, c) => {
                for (const corner of [a, b, c]) around.expandByPoint(this.#lay(corner, surface.page, places));
            });
        }
        this.#marks.erase();
        this.#marks.add(new Mesh(this.#marks.own(geometryOf(places)), this.#marks.tint(0.4)));
        const edges = new LineSegments(this.#marks.own(this.#outlines(meshes)), this.#marks.tint(1));
        this.#marks.add(Object.assign(edges, { renderOrder: 1 }));
        this.#brightness.value = meshes.length > 0 ? UNMARKED : 1;
        return around;
    }

    /** @param {Box2} [box] All the pages, unless given. */
    frame(box = this.#whole) {
        this.#framed = box;
        this.#moved();
    }

    /** The mesh whose chart is under a pointer. @param {Pointer} pointer */
    meshAt(pointer) {
        const at = this.#under(pointer);
        const page = this.#pages.findIndex(({ box }) => box.containsPoint(at));
        if (page < 0) return undefined;
        const p = this.#pages[page].box.getParameter(at, new Vector2());
        for (const [mesh, surface] of this.#bake.surfaces) {
            if (surface.page !== page) continue;
            let isHit = false;
            forEachInPage(mesh, surface, (a, b, c) => {
                const turn = turnOf(a, b, p);
                isHit ||= turn * turnOf(b, c, p) > 0 && turn * turnOf(c, a, p) > 0;
            });
            if (isHit) return mesh;
        }
        return undefined;
    }

    /** @param {number} right @param {number} down */
    drag(right, down) {
        this.#centre.addScaledVector(new Vector2(right, down), -1 / this.#pixelsPerTexel);
        this.#centre.clamp(this.#whole.min, this.#whole.max);
        this.#framed = undefined;
        this.#moved();
    }

    slide = this.drag;

    /** What is under the pointer stays there. @param {number} factor @param {Pointer} at */
    zoom(factor, at) {
        const before = this.#under(at);
        const least = this.#fitting(this.#whole);
        const most = Math.max(least, MOST_PIXELS_PER_TEXEL);
        this.#pixelsPerTexel = MathUtils.clamp(this.#pixelsPerTexel * factor, least, most);
        const { x, y } = this.#under(at).sub(before).multiplyScalar(this.#pixelsPerTexel);
        this.drag(x, y);
        if (this.#pixelsPerTexel === least) this.frame();
    }

    /** @param {Pointer} at */
    approach(at) {
        this.zoom(3, at);
    }

    /** @param {{x: number, y: number, z: number}} step As `Keys` gives it. */
    step({ x, z }) {
        this.drag(-x * this.#canvas.clientHeight, -z * this.#canvas.clientHeight);
    }

    /** Call it before each frame. */
    prepare() {
        if (this.#framed) {
            this.#pixelsPerTexel = this.#fitting(this.#framed);
            this.#framed.getCenter(this.#centre);
        }
        const scale = this.#pixelsPerTexel;
        const half = new Vector2(this.#canvas.clientWidth, this.#canvas.clientHeight).divideScalar(2 * scale);
        const { x, y } = this.#centre;
        Object.assign(this.camera, { left: x - half.x, right: x + half.x, top: y - half.y, bottom: y + half.y });
        this.camera.updateProjectionMatrix();
        // From afar the outlines would hide the light.
        this.#lines.material.opacity = this.#brightness.value * MathUtils.clamp(0.4 * scale, 0.15, 0.9);
        for (const { box, caption } of this.#pages) {
            caption.style.left = `${(box.min.x - this.camera.left) * scale}px`;
            caption.style.top = `${(box.min.y - this.camera.top) * scale}px`;
            if (this.#pages.length > 1) caption.style.maxWidth = `${(box.max.x - box.min.x) * scale}px`;
        }
    }

    dispose() {
        this.#sheets.erase();
        this.#marks.erase();
    }

    /** The pixels for each texel at which a box fills the window. @param {Box2} box */
    #fitting(box) {
        const size = box.getSize(new Vector2()).clampScalar(FEWEST_TEXELS_SHOWN, Infinity);
        const room = new Vector2(this.#canvas.clientWidth, this.#canvas.clientHeight).subScalar(2 * MARGIN_PIXELS);
        return Math.max(Math.min(room.x / size.x, room.y / size.y), 1e-6);
    }

    /** @param {Pointer} pointer */
    #under(pointer) {
        const [x, y] = placeIn(pointer, this.#canvas);
        const { clientWidth, clientHeight } = this.#canvas;
        return new Vector2(x * clientWidth, -y * clientHeight).divideScalar(2 * this.#pixelsPerTexel).add(this.#centre);
    }

    /**
     * Moves a point from its page into the view, and lists it.
     * @param {Vector2} point @param {number} page @param {number[]} places
     */
    #lay(point, page, places) {
        const { min, max } = this.#pages[page].box;
        point.set(MathUtils.lerp(min.x, max.x, point.x), MathUtils.lerp(min.y, max.y, point.y));
        places.push(point.x, point.y, 0);
        return point;
    }

    /** @param {Iterable<Mesh>} meshes */
    #outlines(meshes) {
        /** @type {number[]} */
        const places = [];
        const point = new Vector2();
        for (const mesh of meshes) {
            const surface = this.#bake.surfaces.get(mesh);
            if (!surface) continue;
            const coordinates = pageCoordinates(mesh, surface);
            for (const vertex of outlineOf(mesh, surface)) this.#lay(coordinates(vertex, point), surface.page, places);
        }
        return geometryOf(places);
    }
}

/** @param {number[]} places */
const geometryOf = (places) => new BufferGeometry().setAttribute("position", new Float32BufferAttribute(places, 3));
