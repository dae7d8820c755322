// The panel beside a result that is in view.
import assert from "node:assert/strict";
import { litYard } from "../floors.js";
import { assertInView, problems } from "../hands.js";

export async function aWarningLeadsToItsPlaceOnAPhone(visit) {
    const page = await visit.newPage({ viewport: { width: 390, height: 600 } });
    const yard = litYard();
    yard.box([0.8, 0.8, 0.8], [1, 0.4, 1], { name: "Crate" });
    yard.light({ type: "point", intensity: 5 }, [1, 0.4, 1], undefined, { name: "Torch" });
    await visit.show(yard, { label: "yard.glb" });
    const top = async (selector) => (await page.locator(selector).boundingBox()).y;
    assert.ok((await top("#stage")) < (await top("#job")) && (await top("#job")) < (await top("#order")));
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 390);

    await page.click("#warnings button:text-is('Show where')");
    await page.waitForSelector("#remark:has-text('Torch')");
    await assertInView(page, "#remark");
    await visit.shoot("warning");
}

export async function aResultThatFailsToLoadCanBeTriedAgain(visit) {
    const { page, server } = visit;
    const { id } = await server.ended(await server.submit(litYard()));
    await page.route("**/files/manifest.json", (route) => route.abort(), { times: 1 });
    await page.goto(`${server.url}/#${id}`);
    await page.click("#notice button:text-is('Try again')");
    await page.waitForSelector("#stage.ready");
    assert.deepEqual(await problems(page), []);
}
