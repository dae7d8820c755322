// three.js's loader of KTX2 textures, for a page that allows no eval.
//
// The transcoder needs eval, and a worker that is made from a blob is bound by the page's policy. One that is made
// from a file is not, so transcoder-worker.js runs the blob.
import { KTX2Loader } from "three/addons/loaders/KTX2Loader.js";

export class Transcoder extends KTX2Loader {
    /** @type {Promise<void> | undefined} */
    #ready;

    init() {
        return (this.#ready ??= super.init().then(() => {
            this.workerSourceURL = new URL(`transcoder-worker.js#${this.workerSourceURL}`, import.meta.url).href;
        }));
    }
}
