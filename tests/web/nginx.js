// A real nginx in front of a scenario's servers.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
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

/** `servers` are by their prefixes, such as "/" or "/bake/". Gives the proxy's address. It takes bodies of up to 1 MiB. */
export async function startNginx(visit, servers) {
    const folder = visit.folder();
    const address = `127.0.0.1:${await freePort()}`;
    const spools = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map((kind) => `${kind}_temp_path ${folder}/${kind};`);
    const locations = Object.entries(servers).map(([prefix, { url }]) => `location ${prefix} { proxy_pass ${url}/; }`);
    writeFileSync(
        `${folder}/nginx.conf`,
        `daemon off; master_process off; pid ${folder}/pid; events {}
         http { access_log off; ${spools.join(" ")}
                server { listen ${address}; proxy_set_header Host $http_host; ${locations.join(" ")} } }`,
    );
    startProgram(visit, "nginx", "-e", `${folder}/errors`, "-c", `${folder}/nginx.conf`);
    await until(() => fetch(`http://${address}/`).catch(() => false));
    return `http://${address}`;
}
