// Starts $CHROMIUM, or else the headless shell on $PATH. A whole Chromium builds a window for each page, at twice the CPU.
import { Buffer } from "node:buffer";
import { execFileSync } from "node:child_process";
import process from "node:process";
import { chromium } from "playwright-core";

export const PATIENCE_MS = Number(process.env.PATIENCE ?? 60) * 1000;

// SwiftShader stands in for a GPU, and for WebGL alone: it is a costly way to draw the rest of a page.
const WITHOUT_GPU = ["--enable-unsafe-swiftshader", "--use-angle=swiftshader", "--disable-gpu-compositing"];

export function launch() {
    const program = process.env.CHROMIUM || "chromium-headless-shell";
    return chromium.launch({
        executablePath: execFileSync("which", [program], { encoding: "utf8" }).trim(),
        args: [...WITHOUT_GPU, "--disable-quic"],
    });
}

/** A page, and the list to which its exceptions and the engines' complaints are added. */
export async function watchedPage(browser, options) {
    const page = await browser.newPage({ viewport: { width: 800, height: 480 }, ...options });
    const faults = [];
    page.setDefaultTimeout(PATIENCE_MS);
    page.on("pageerror", (error) => faults.push(error.message));
    page.on("console", (message) => {
        if (/THREE\.|BJS.*(Error|Unable)|Failed to (compile|link)|GL_INVALID|Content Security/.test(message.text())) faults.push(message.text());
    });
    return { page, faults };
}

/** From a PNG to RGBA bytes, both in base 64. It runs in the page. */
async function decodePicture(png) {
    const picture = await createImageBitmap(new Blob([Uint8Array.fromBase64(png)]));
    const { width, height } = picture;
    const context = new OffscreenCanvas(width, height).getContext("2d", { willReadFrequently: true });
    context.drawImage(picture, 0, 0);
    return { width, height, bytes: new Uint8Array(context.getImageData(0, 0, width, height).data.buffer).toBase64() };
}

/** An element's `width`, `height` and `rgba` bytes, once it has been drawn. */
export async function screenshotOf(page, selector) {
    const png = await page.locator(selector).screenshot();
    const { width, height, bytes } = await page.evaluate(decodePicture, png.toString("base64"));
    return { width, height, rgba: Buffer.from(bytes, "base64") };
}
