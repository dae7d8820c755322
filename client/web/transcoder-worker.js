// Runs the blob that transcoder.js names.
const source = location.hash.slice(1);
if (source.startsWith("blob:")) /** @type {any} */ (self).importScripts(source);
