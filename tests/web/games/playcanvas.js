import { loadBake } from "beambake/playcanvas";
import * as pc from "playcanvas";
import { BALL_RADIUS, canvas, countMaterials, EYE_HEIGHT, readNits, setGroups, TURN } from "./game.js";

const app = new pc.Application(canvas, { graphicsDeviceOptions: { antialias: false } });

/** PlayCanvas's lamps are not physical, so these get glTF's law and units. */
async function loadLive(url) {
    const asset = await new Promise((done) => app.assets.loadFromUrl(url, "container", (_, loaded) => done(loaded)));
    const root = new pc.Entity();
    root.addChild(asset.resource.instantiateRenderEntity());
    for (const light of root.findComponents("light"))
        Object.assign(light, { enabled: true, intensity: light.luminance / (4 * Math.PI) / Math.PI });
    const law = pc.ShaderChunks.get(app.graphicsDevice, "glsl").get("falloffInvSquaredPS");
    for (const { resource: material } of asset.resource.materials) {
        material.getShaderChunks("glsl").set("falloffInvSquaredPS", law.replace("sqrDist + 1.0", "16.0 * sqrDist"));
        material.update();
    }
    return root;
}

export async function shoot({ url, format, isLive, groups, isTurned, hasSky, ball, views, white }) {
    const bake = isLive ? undefined : await loadBake(url, app, { format });
    const root = bake?.root ?? (await loadLive(url));
    app.root.addChild(root);
    setGroups(bake, groups);
    if (isTurned) root.setPositionAndRotation(new pc.Vec3(TURN.position), new pc.Quat(TURN.rotation));
    let lux;
    if (ball) {
        const entity = new pc.Entity();
        root.addChild(entity);
        entity.addComponent("render", { type: "sphere", material: new pc.StandardMaterial() });
        entity.setLocalPosition(...ball);
        entity.setLocalScale(...Array(3).fill(2 * BALL_RADIUS));
        bake.probes.light(entity);
        lux = bake.probes.sample(entity.getPosition(), root.up).toArray([], 0, false);
    }
    const eye = new pc.Entity();
    const lens = { projection: pc.PROJECTION_ORTHOGRAPHIC, nearClip: 0.01, farClip: 10 };
    eye.addComponent("camera", { ...lens, toneMapping: pc.TONEMAP_LINEAR, clearColor: pc.Color.BLACK });
    root.addChild(eye);
    eye.setLocalEulerAngles(-90, 0, 0);
    app.scene.ambientLight = hasSky ? pc.Color.WHITE : pc.Color.BLACK;
    if (hasSky) eye.addComponent("light", { intensity: 1e-3, castShadows: true }); // so that the shadows' shaders are made
    app.scene.exposure = 1 / white;
    const pictures = views.map(({ x, z, half }) => {
        eye.setLocalPosition(x, EYE_HEIGHT, z);
        eye.camera.orthoHeight = half;
        app.update(0);
        app.render();
        return readNits(white);
    });
    const materials = countMaterials(bake);
    if (bake) bake.dispose();
    else root.destroy();
    return { pictures, lux, materials, liveLights: bake?.liveLights.length };
}
