// Servers that go away, change their tokens, and share a host.
import assert from "node:assert/strict";
import { readFileSync, truncateSync } from "node:fs";
import { litYard } from "../floors.js";
import { bake, download, drop, jsonIn, openWithoutWebGl, problems, save, status, type } from "../hands.js";
import { asInManual, plainly, startNginx } from "../nginx.js";
import { until } from "../visit.js";

const TOKENS = ["first-token-0123456789", "c2Vjb25kK3Rva2VuLzAxMjM0NQ=="];

async function enter(page, token) {
    await page.fill("#token", token);
    await page.press("#token", "Enter");
}

async function signIn(page, token) {
    await enter(page, token);
    await page.waitForSelector("#sign-in", { state: "hidden" });
}

/** Gives a server with the first token, whose page is open under a prefix of nginx's. */
async function openBehindNginx(visit, location = asInManual) {
    const server = await visit.startServer({ token: TOKENS[0] });
    await openWithoutWebGl(visit.page, `${await startNginx(visit, location(server))}/bake/`);
    return server;
}

export async function signsInWhileTheServerIsDown(visit) {
    const { page } = visit;
    const server = await openBehindNginx(visit);
    await enter(page, "wrong ✗");
    await page.waitForSelector("#refusal:has-text('does not know that token')");
    await visit.shoot("sign-in");
    await page.keyboard.press("Escape");
    await server.stop();
    await enter(page, ` ${TOKENS[0]} `);
    await page.waitForSelector("#refusal:has-text('does not answer')");
    assert.ok(await page.isVisible("#token"));
    await server.start();
    await page.waitForSelector("#sign-in", { state: "hidden" });
    await page.reload(); // which does not ask again
    await page.waitForSelector("#scene");
    assert.deepEqual(await problems(page), []);
}

export async function followsAJobThroughRestarts(visit) {
    const { page } = visit;
    const server = await openBehindNginx(visit);
    const level = save(`${visit.folder()}/level.gltf`, litYard());
    const { release } = await server.hold(readFileSync(level));
    await signIn(page, TOKENS[0]);
    await drop(page, [level]);
    await type(page, "texel_size", "0.5");
    await bake(visit, { server, text: "(Starting|Reading)" });

    await server.stop();
    await page.waitForSelector("#away");
    await visit.shoot("away");
    await server.start();
    await page.waitForSelector("#away", { state: "hidden" });
    await page.waitForSelector("#job[data-state=running]");

    await server.stop();
    release();
    server.token = TOKENS[1];
    await server.start();
    await page.waitForSelector("#refusal:has-text('no longer takes your token')");
    await signIn(page, TOKENS[1]);
    await status(page, "Done");
    assert.deepEqual(await problems(page), []);
    await download(page);
}

export async function bakesAndDownloadsOnceTheServerIsBack(visit) {
    const { page } = visit;
    const server = await openBehindNginx(visit, plainly);
    const folder = visit.folder();
    await signIn(page, TOKENS[0]);
    await drop(page, [save(`${folder}/level.gltf`, litYard())]);
    await type(page, "texel_size", "0.5");
    await server.stop();
    await page.click("#bake");
    await page.waitForSelector("#upload-status:has-text('Waiting for the server')");
    await server.start();
    await status(page, "Done");
    assert.equal((await server.jobs()).length, 1);

    await server.stop();
    const downloaded = download(page);
    await page.waitForSelector("#away");
    server.token = TOKENS[1];
    await server.start();
    await signIn(page, TOKENS[1]);
    assert.equal(jsonIn(await downloaded, "manifest.json").settings.texel_size, 0.5);

    await server.call(`v1/jobs/${visit.jobId}`, "DELETE");
    await page.click("#download");
    await page.waitForSelector("#job-problem:has-text('no longer has this result')");
    truncateSync(`${folder}/level.gltf`, 2 ** 21);
    await page.click("#bake");
    await page.waitForSelector("#scene-problem:has-text('too large for the proxy')");
    await page.reload();
    await page.waitForSelector("#notice:has-text('no such job')");
}

/** On two ports, which share cookies, and under two prefixes, which share storage too. */
export async function usesTwoServersOnOneHost(visit) {
    const { page } = visit;
    const servers = await Promise.all(TOKENS.map((token) => visit.startServer({ token })));
    const proxy = await startNginx(visit, plainly(servers[0], "/"), plainly(servers[1], "/other/"));
    const jobs = await Promise.all(
        servers.map(async (server, i) =>
            server.ended(await server.submit(litYard(), { settings: { padding: 3 + i } })),
        ),
    );
    for (const urls of [servers.map(({ url }) => url), [proxy, `${proxy}/other`]]) {
        for (const i of [0, 1]) {
            await openWithoutWebGl(page, `${urls[i]}/#${jobs[i].id}`);
            await signIn(page, TOKENS[i]);
        }
        for (const i of [0, 1]) assert.ok((await page.request.get(`${urls[i]}/v1/jobs`)).ok(), "each keeps its cookie");
        for (const i of [0, 1]) {
            await page.goto(`${urls[i]}/#${jobs[i].id}`);
            assert.equal(jsonIn(await download(page), "manifest.json").settings.padding, 3 + i);
        }
    }
}

export async function saysWhatATokenMayNotDo(visit) {
    const { page } = visit;
    const server = await visit.startServer({ token: `${TOKENS[0]} access=read` });
    await openWithoutWebGl(page, server.url);
    await signIn(page, TOKENS[0]);
    await drop(page, [save(`${visit.folder()}/level.gltf`, litYard())]);
    await page.click("#bake");
    assert.match(await until(async () => (await problems(page))[0]), /token.*read/);
}
