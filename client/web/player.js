// Plays a scene's animations, over and over. Of those that move the same thing, it plays the first.
import { AnimationMixer } from "three";

/** @import { Bake } from "./lightmaps.js" */

const LONGEST_STEP_SECONDS = 0.25; // a pause or a hidden tab must not skip ahead

export class Player {
    isPlaying = false;
    #mixer;

    /** @param {Bake} bake */
    constructor(bake) {
        this.#mixer = mixerOf(bake);
    }

    /** Goes on with a rebake, from the same moment. @param {Bake} bake */
    transfer(bake) {
        const time = this.#mixer?.time ?? 0;
        this.#mixer = mixerOf(bake)?.setTime(time);
    }

    /** Returns whether anything moves. @param {number} seconds */
    advance(seconds) {
        return this.isPlaying && Boolean(this.#mixer?.update(Math.min(seconds, LONGEST_STEP_SECONDS)));
    }
}

/** @param {Bake} bake */
function mixerOf({ gltf }) {
    if (gltf.animations.length === 0) return undefined;
    const mixer = new AnimationMixer(gltf.scene);
    const taken = new Set();
    for (const clip of gltf.animations) {
        if (clip.tracks.some(({ name }) => taken.has(name))) continue;
        for (const { name } of clip.tracks) taken.add(name);
        mixer.clipAction(clip).play();
    }
    return mixer;
}
