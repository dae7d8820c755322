// A real nginx in front of a scenario's servers.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import process from "node:process";
import { until } from "./visit.js";

export async function freePort() {
    const listener = createServer().listen(0, "127.0.0.1");
    await once(listener, "listening");
    const { port } = listener.address();
    await once(listener.close(), "close");
    return port;
}

/** Runs a program, which may be in /usr/sbin, until the visit ends. */
export function startProgram(visit, name, ...words) {
    const env = { ...process.env, PATH: `${process.env.PATH}:/usr/sbin` };
    const child = spawn(name, words, { env, stdio: "ignore" });
    visit.atEnd(() => child.kill() && once(child, "exit"));
}

/** With nginx's defaults, which replace Host and take bodies of up to 1 MiB. */
export const plainly = ({ url }, prefix = "/bake/") => `location ${prefix} { proxy_pass ${url}/; }`;

/** Under /bake/. */
export function asInManual({ url }) {
    const manual = readFileSync(new URL("../../docs/operating.md", import.meta.url), "utf8");
    return /```nginx\n(.*?)```/s.exec(manual)[1].replace("http://127.0.0.1:8470", url);
}

/** Gives its address. */
export async function startNginx(visit, ...locations) {
    const folder = visit.folder();
    const address = `127.0.0.1:${await freePort()}`;
    const spools = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map(
        (kind) => `${kind}_temp_path ${folder}/${kind};`,
    );
    writeFileSync(
        `${folder}/nginx.conf`,
        `daemon off; master_process off; pid ${folder}/pid; events {}
         http { access_log off; ${spools.join(" ")}
                server { listen ${address}; ${locations.join(" ")} } }`,
    );
    startProgram(visit, "nginx", "-e", `${folder}/errors`, "-c", `${folder}/nginx.conf`);
    await until(() => fetch(`http://${address}/`).catch(() => false));
    return `http://${address}`;
}
