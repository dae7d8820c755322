// One person's visit to the server's page: what each scenario in page/ is given.
import assert from "node:assert/strict";
import { mkdirSync, mkdtempSync } from "node:fs";
import process from "node:process";
import { setTimeout as sleep } from "node:timers/promises";
import { PATIENCE_MS, screenshotOf, watchedPage } from "./browser.js";
import { Server } from "./server.js";

export const BLOCK = 4; // pixels across: a mean over these is finer than a screenshot's 8 bits

/** Calls `check` until it gives something true, and gives that. */
export async function until(check, what = String(check)) {
    for (const deadline = Date.now() + PATIENCE_MS; Date.now() < deadline; await sleep(25)) {
        const found = await check();
        if (found) return found;
    }
    assert.fail(`waited in vain for: ${what}`);
}

/** The sum of the differences between two photographs, as a share of the second's brightness. */
export function viewDifference(blocks, wanted) {
    const sum = (of) => wanted.reduce((total, block, i) => total + of(block, i), 0);
    return sum((block, i) => Math.abs(blocks[i].brightness - block.brightness)) / sum((b) => b.brightness);
}

export class Visit {
    /** Playwright's page, blank at first, with cookies and storage of its own. */
    page;
    /** Its exceptions and WebGL's complaints. Any that are left at the end fail the scenario. */
    faults;
    /** A server without tokens, which all scenarios share. */
    server;
    /** The folder of the programs. */
    build;
    #browser;
    #scratch;
    #endings = [];

    constructor({ browser, build, scratch, server }) {
        this.#browser = browser;
        this.#scratch = scratch;
        this.build = build;
        this.server = server;
    }

    /** Replaces the page with a blank one. `options` are those of a Playwright context, such as `hasTouch`. */
    async newPage(options) {
        await this.page?.close();
        ({ page: this.page, faults: this.faults } = await watchedPage(this.#browser, options));
        return this.page;
    }

    /** A new, empty one. */
    folder() {
        return mkdtempSync(`${this.#scratch}/folder-`);
    }

    /** One for this scenario alone. `options` are a Server's. */
    startServer(options) {
        const server = new Server(`${this.build}/beambaked`, this.folder(), options);
        this.atEnd(() => server.stop());
        return server.start();
    }

    atEnd(ending) {
        this.#endings.unshift(ending);
    }

    async end() {
        await this.page.close();
        for (const ending of this.#endings) await ending();
    }

    /** Bakes through the API, as `Server.submit` does, and opens the result on the page. Gives the job. */
    async show(scene, order, server = this.server) {
        const job = await server.ended(await server.submit(scene, order));
        assert.equal(job.state, "done", job.error?.detail);
        await this.page.goto(`${server.url}/#${job.id}`);
        await this.page.waitForSelector(`#stage.ready[data-job="${job.id}"]`);
        return job;
    }

    /** The id of the job that the address names. */
    get jobId() {
        return new URL(this.page.url()).hash.slice(1);
    }

    /** The view in blocks, row by row: each one's linear brightness, and whether all of it is grey. */
    async photograph() {
        const { width, height, rgba } = await screenshotOf(this.page, "#view");
        const blocks = [];
        for (let y = 0; y + BLOCK <= height; y += BLOCK) {
            for (let x = 0; x + BLOCK <= width; x += BLOCK) {
                const block = { brightness: 0, grey: true };
                for (let i = 0; i < BLOCK ** 2; i++) {
                    const at = 4 * ((y + Math.floor(i / BLOCK)) * width + x + (i % BLOCK));
                    block.brightness += ((rgba[at] / 255 + 0.055) / 1.055) ** 2.4 / BLOCK ** 2;
                    block.grey &&= rgba[at] === rgba[at + 2];
                }
                blocks.push(block);
            }
        }
        return blocks;
    }

    /** With $SHOTS naming a folder, saves the page there as NAME-WIDTH.png at three widths. Otherwise does nothing. */
    async shoot(name) {
        const { page } = this;
        const folder = process.env.SHOTS;
        if (!folder) return;
        mkdirSync(folder, { recursive: true });
        const before = page.viewportSize();
        for (const [width, height] of [[390, 844], [960, 640], [1280, 800]]) {
            await page.setViewportSize({ width, height });
            await page.evaluate(() => document.activeElement.scrollIntoView({ block: "nearest" }));
            await page.screenshot({ path: `${folder}/${name}-${width}.png` });
        }
        await page.setViewportSize(before);
    }
}
