// A real beambaked on a free port of the loopback, and its API as a script would use it.
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { renameSync, writeFileSync } from "node:fs";

export class Server {
    url = "http://127.0.0.1:0";
    token;
    #program;
    #folder;
    #flags;
    #process;

    /** `folder` exists, and is its own. With a `token`, it asks for that. */
    constructor(program, folder, { token, flags = [] } = {}) {
        this.#program = program;
        this.#folder = folder;
        this.#flags = flags;
        this.token = token;
    }

    /** After a stop, it comes back at the same address with the same data, and with `token` as that is then. */
    async start() {
        const flags = ["--listen", new URL(this.url).host, "--data", this.data, "--max-bakes", "1", ...this.#flags];
        if (this.token) {
            writeFileSync(`${this.#folder}/tokens`, this.token);
            flags.push("--token-file", `${this.#folder}/tokens`);
        }
        const child = (this.#process = spawn(this.#program, flags, { stdio: ["ignore", "ignore", "pipe"] }));
        this.log = "";
        this.url = await new Promise((resolve, reject) => {
            child.on("error", reject).on("close", () => reject(new Error(`the server ended: ${this.log}`)));
            child.stderr.on("data", (text) => {
                const url = /msg=listening url=(\S+)\s/.exec((this.log += text))?.[1];
                if (url) resolve(url);
            });
        });
        return this;
    }

    get data() {
        return `${this.#folder}/data`;
    }

    /** It must exit cleanly. */
    async stop() {
        const child = this.#process;
        if (!child) return;
        this.#process = undefined;
        if (child.kill()) await once(child, "exit");
        assert.equal(child.exitCode, 0, this.log);
    }

    /** Gives the answer's JSON. A body that is not a Buffer is sent as JSON. */
    async call(path, method = "GET", body = undefined) {
        const response = await fetch(`${this.url}/${path}`, {
            method,
            headers: this.token ? { Authorization: `Bearer ${this.token}` } : {},
            body: body instanceof Uint8Array ? body : JSON.stringify(body),
        });
        const text = await response.text();
        assert.ok(response.ok, `${method} ${path}: ${text}`);
        return text && JSON.parse(text);
    }

    /** Uploads a Document of sheets.js, or a Buffer, and queues a job. Unless `settings` differ, it is a quick one. */
    async submit(scene, { settings, ...order } = {}) {
        const { id } = await this.call("v1/scenes", "POST", scene.json ?? scene);
        settings = { texel_size: 0.2, bounces: 0, ...settings };
        return this.call("v1/jobs", "POST", { scene: id, settings, ...order });
    }

    /**
     * Uploads a scene and puts a pipe in its place, so that a bake of it stays running. Gives its `id`, and
     * `release`, which puts the scene back for later bakes. A new upload of it would replace the pipe.
     */
    async hold(scene) {
        const { id } = await this.call("v1/scenes", "POST", scene.json ?? scene);
        const [stored, aside] = [`${this.data}/scenes/${id}`, `${this.#folder}/${id}`];
        renameSync(stored, aside);
        execFileSync("mkfifo", [stored]);
        return { id, release: () => renameSync(aside, stored) };
    }

    /** Gives the job once it has ended. */
    ended({ id }) {
        return this.call(`v1/jobs/${id}?wait=200`);
    }

    /** All of them, newest first. */
    async jobs() {
        return (await this.call("v1/jobs?limit=1000")).jobs;
    }
}
