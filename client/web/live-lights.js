// three.js's stand-ins for the lights that were baked. They are made from the scene's JSON, since a rebake may have
// changed, added or removed any of those that were loaded.
import { DirectionalLight, Group, Matrix4, PointLight, SpotLight } from "three";
import { define, definitionOf, matrixOf, PUNCTUAL } from "./lightmaps-live.js";

/** @import { Bake } from "./lightmaps.js" */

// A spot light takes 7 of the 224 uniform vectors that WebGL 2 promises a fragment shader.
const MOST_LIGHTS = 24;

/** @param {Bake} bake */
export const canLightLive = ({ manifest, liveLights }) => manifest.lights.length + liveLights.length <= MOST_LIGHTS;

export class LiveLights extends Group {
    /** As their groups shine now. @param {Bake | undefined} bake With none, there are no lights. */
    update(bake) {
        this.clear();
        if (!bake) return;
        const { json, manifest, groups } = bake;
        const parents = new Map(
            json.nodes.flatMap(({ children = [] }, node) => children.map((child) => [child, node])),
        );
        for (const { node } of manifest.lights) {
            const definition = definitionOf(json, node, PUNCTUAL);
            if (!definition) continue;
            const light = new (
                { spot: SpotLight, directional: DirectionalLight }[definition.type ?? ""] ?? PointLight
            )();
            define(light, definition);
            const place = new Matrix4();
            let group = json.nodes[node].extras?.bake_group ?? definition.extras?.bake_group;
            for (let at = node; at >= 0; at = parents.get(at) ?? -1) {
                place.premultiply(matrixOf(json.nodes[at]));
                group ??= json.nodes[at].extras?.bake_group;
            }
            place.decompose(light.position, light.quaternion, light.scale);
            const tint = groups.get(group ?? "")?.tint;
            if (tint) light.color.multiply(tint);
            if ("target" in light) light.add(light.target.translateZ(-1));
            this.add(light);
        }
    }
}
