// One headless Chromium for each test file, and a fresh profile for each page.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { after } from "node:test";
import { chromium } from "playwright-core";
import { serveCheckout } from "./checkout.js";
import { PATIENCE_MS } from "./gateway.js";

const executablePath = process.env.PATH.split(delimiter)
  .map((folder) => join(folder, "chromium"))
  .find(existsSync);
assert.ok(executablePath, "these tests need chromium on the PATH");

// The browser resolves no name, so nothing that a test does can leave loopback.
const args = [
  "--disable-gpu",
  "--disable-quic",
  "--no-proxy-server",
  "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
];
const browser = await chromium.launch({ executablePath, args });
after(() => browser.close());

/** A page whose `faults` collects script errors, policy violations and assets or calls that failed. */
export async function newPage(t, options) {
  const profile = await browser.newContext(options);
  t.after(() => profile.close());
  if (process.env.HOOKGATE_UI_FROM_CHECKOUT) await serveCheckout(profile);
  return newTab(profile);
}

/** A page that shares its cookies with the others of that profile. */
export async function newTab(profile) {
  const page = await profile.newPage();
  page.setDefaultTimeout(PATIENCE_MS);
  page.faults = [];
  page.on("pageerror", (error) => page.faults.push(error.stack));
  page.on("console", (message) => {
    const { url } = message.location();
    const signedOut = url.endsWith("/whoami") && message.text().includes("401");
    if (message.type() === "error" && !signedOut) page.faults.push(`${message.text()} (${url})`);
  });
  return page;
}

/** Signs in through the API, which is quicker. The form has its own tests. */
export async function signIn(t, gateway, key = gateway.adminKey, options = {}) {
  const page = await newPage(t, options);
  const headers = { Origin: gateway.url };
  assert.ok((await page.request.post(`${gateway.url}/ui/session`, { headers, data: { key } })).ok());
  await page.goto(gateway.url);
  await titled(page, "Overview");
  return page;
}

export async function openPortal(t, link, options) {
  const page = await newPage(t, options);
  await page.goto(link);
  await titled(page, "Endpoints");
  return page;
}

export const titled = (page, name) => page.getByRole("heading", { level: 1, name, exact: true }).waitFor();
export const press = (scope, name) => scope.getByRole("button", { name, exact: true }).click();
export const follow = (scope, name) => scope.getByRole("link", { name, exact: true }).first().click();
export const sees = (scope, text) => scope.getByText(text).filter({ visible: true }).first().waitFor();
export const hasStatus = (page, status) => page.locator(".title .badge", { hasText: status }).waitFor();

/** Changes the address's fragment, and waits until its page is drawn. */
export async function visit(page, route) {
  await page.evaluate(
    (hash) =>
      new Promise((resolve) => {
        addEventListener("hashchange", () => resolve(), { once: true });
        if (location.hash === `#${hash}`) resolve();
        location.hash = hash;
      }),
    route,
  );
  await page.locator("main:not([aria-busy]) h1").waitFor();
}

/** Collects the page's requests that can change something, as "METHOD /path". */
export function writesOf(page) {
  const writes = [];
  page.on("request", (request) => {
    if (request.method() !== "GET") writes.push(`${request.method()} ${new URL(request.url()).pathname}`);
  });
  return writes;
}

/** Holds back the page's requests to `url` until the function that it returns is called. */
export async function holdRequests(page, url) {
  let release;
  const released = new Promise((resolve) => (release = resolve));
  await page.route(url, (route) => released.then(() => route.continue()));
  return release;
}

/** Fills in the open dialog's fields by their labels, and presses its button. */
export async function submit(page, verb, values = {}) {
  const dialog = page.getByRole("dialog");
  for (const [label, value] of Object.entries(values))
    await dialog.getByLabel(label, { exact: true }).fill(value);
  await press(dialog, verb);
}

/** Reads the secret in the dialog of that name, and closes it. */
export async function takeSecret(page, name) {
  const dialog = page.getByRole("dialog", { name });
  const secret = await dialog.locator("pre").textContent();
  await press(dialog, "Done");
  return secret;
}

/** Waits for two more requests to `url`, so that the page has dealt with the first one's reply. */
export async function polled(page, url) {
  for (let polls = 0; polls < 2; polls++) await page.waitForResponse(url);
}

export const rowsOf = (scope) => scope.locator("tbody tr");
export const region = (scope, name) => scope.getByRole("region", { name, exact: true });

/** Types into a picker, and chooses the suggestion with that text. */
export async function pick(page, label, typed, suggestion = typed) {
  const input = page.getByRole("combobox", { name: label, exact: true });
  await (typed ? input.fill(typed) : input.click());
  await page.getByRole("option", { name: suggestion }).first().click();
}
