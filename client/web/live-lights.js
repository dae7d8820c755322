// three.js's stand-ins for the lights that were baked. They are made from the scene's JSON, since a rebake may have
// changed, added or removed any of those that were loaded.
import { DirectionalLight, Group, PointLight, SpotLight } from "three";
import { lampsOf, parentMatrix } from "./lamps.js";
import { define, definitionOf, matrixOf } from "./lightmaps-live.js";
import { PUNCTUAL } from "./lightmaps-result.js";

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
        const lamps = new Map(lampsOf(bake, []).map((lamp) => [lamp.node, lamp]));
        for (const { node } of manifest.lights) {
            const definition = definitionOf(json, node, PUNCTUAL);
            const lamp = lamps.get(node);
            if (!definition || !lamp) continue;
            const light = new (
                { spot: SpotLight, directional: DirectionalLight }[definition.type ?? ""] ?? PointLight
            )();
            define(light, definition);
            const place = parentMatrix(lamp, []).multiply(matrixOf(json.nodes[node]));
            place.decompose(light.position, light.quaternion, light.scale);
            const tint = groups.get(lamp.group)?.tint;
            if (tint) light.color.multiply(tint);
            if ("target" in light) light.add(light.target.translateZ(-1));
            this.add(light);
        }
    }
}
