// The pages are compiled into the binary. Serving their files from the checkout spares a rebuild.

import { readFile } from "node:fs/promises";
import { extname } from "node:path";

const FOLDER = new URL("../../../crates/hookgate/ui/", import.meta.url);
const ASSET = /^(.*\/(?:ui|portal)\/assets\/)([\w/-]+\.(?:js|css|svg))$/;

/** A file of each type that every binary has, whose headers the other files of that type get. */
const SAMPLES = { ".js": "console.js", ".css": "css/all.css", ".svg": "icon.svg" };

/** The three HTML files still come from the server, and with them its Content-Security-Policy. */
export async function serveCheckout(profile) {
  const known = new Map();
  await profile.route(ASSET, async (route) => {
    const [, base, name] = ASSET.exec(route.request().url());
    const sample = base + SAMPLES[extname(name)];
    if (!known.has(sample)) known.set(sample, headersOf(sample));
    const [headers, body] = await Promise.all([known.get(sample), readFile(new URL(name, FOLDER))]);
    await (headers ? route.fulfill({ headers, body }) : route.abort());
  });
}

/** Resolves to null if the server has gone, as at the end of a test. */
const headersOf = (url) =>
  fetch(url, { method: "HEAD" }).then(
    ({ headers }) => Object.fromEntries([...headers].filter(([name]) => name !== "content-length")),
    () => null,
  );
