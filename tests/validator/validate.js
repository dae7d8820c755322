// Usage: node validate.js FILE.glb
// Prints the errors that Khronos's validator finds, and exits with 1 if there are any.
import { readFile } from "node:fs/promises";
import process from "node:process";
import validator from "gltf-validator";

const ERROR = 0;

const glb = await readFile(process.argv[2]);
const { issues } = await validator.validateBytes(new Uint8Array(glb), { maxIssues: 0 });
for (const { severity, code, pointer = "", message } of issues.messages) {
    if (severity === ERROR) process.stdout.write(`${code} ${pointer}: ${message}\n`);
}
process.exitCode = issues.numErrors > 0 ? 1 : 0;
