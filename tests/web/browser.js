// Starts $CHROMIUM, or else the chromium on $PATH.
import { execFileSync } from "node:child_process";
import process from "node:process";
import { chromium } from "playwright-core";

export const PATIENCE_MS = Number(process.env.PATIENCE ?? 60) * 1000;

export function launch() {
    return chromium.launch({
        executablePath: execFileSync("which", [process.env.CHROMIUM || "chromium"], { encoding: "utf8" }).trim(),
        args: ["--enable-unsafe-swiftshader", "--use-angle=swiftshader", "--disable-quic"], // needs no GPU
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
