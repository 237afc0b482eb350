// axe-core finds nothing serious on any page, in light or dark.

import assert from "node:assert/strict";
import { test } from "node:test";
import axe from "axe-core";
import { newPage, openPortal, press, sees, signIn, titled, visit } from "./support/browser.js";
import { startGateway } from "./support/gateway.js";
import { brandFlags, startSample } from "./support/sample.js";

/** Colours are measured, so nothing may be halfway through an animation. */
const STILL = { reducedMotion: "reduce" };

/** Returns the serious violations of what is on screen, with all its folds open. */
async function violationsOf(page, name) {
  if (!(await page.evaluate(() => "axe" in window))) await page.evaluate(axe.source);
  await page
    .locator("details:not(.operation)")
    .evaluateAll((all) => all.forEach((fold) => (fold.open = true)));
  const found = [];
  // Only colours differ in the dark.
  for (const [colorScheme, runOnly] of [["light"], ["dark", ["color-contrast", "link-in-text-block"]]]) {
    await page.emulateMedia({ colorScheme });
    const options = { runOnly, preload: false, resultTypes: ["violations"] };
    const violations = await page.evaluate(
      async (options) => (await window.axe.run(options)).violations,
      options,
    );
    for (const { id, impact, nodes } of violations)
      if (["serious", "critical"].includes(impact))
        found.push(`${name}, ${colorScheme}: ${id} at ${nodes[0].target}. ${nodes[0].failureSummary}`);
  }
  return found;
}

async function violationsOfPages(page, routes) {
  const found = [];
  for (const route of routes) {
    await visit(page, route);
    found.push(...(await violationsOf(page, route)));
  }
  return found;
}

test("the console's pages, dialogs and pickers", async (t) => {
  const { gateway, consolePages } = await startSample(t);
  const page = await signIn(t, gateway, gateway.adminKey, STILL);
  const found = await violationsOfPages(page, ["/overview", ...consolePages]);
  await page.getByLabel("Tenant", { exact: true }).click();
  await page.getByRole("option", { name: "acme" }).hover();
  found.push(...(await violationsOf(page, "the switcher")));
  for (const [route, name] of [
    ["/endpoints/crm", "Edit"],
    ["/messages", "Publish a message"],
    ["/sources", "New source"],
    ["/dead-letters", "Delete all"],
  ]) {
    await visit(page, `${route}?tenant=acme`);
    await press(page, name);
    await page.getByRole("dialog").waitFor();
    found.push(...(await violationsOf(page, name)));
  }
  await page.context().clearCookies();
  await page.reload();
  await titled(page, "Sign in");
  assert.deepEqual([...found, ...(await violationsOf(page, "sign-in"))], []);
});

test("the portal's pages on a phone, in a brand's colour that is too pale for text", async (t) => {
  const { gateway, link, portalPages } = await startSample(t, ...(await brandFlags(t, "#ffd400")));
  const page = await openPortal(t, link, { ...STILL, viewport: { width: 320, height: 700 } });
  const found = await violationsOfPages(page, portalPages);
  await page.goto(`${gateway.url}/portal#token=stale`);
  await sees(page, "not valid");
  assert.deepEqual([...found, ...(await violationsOf(page, "a bad link"))], []);
});

test("the portal in a brand's colour that is too dark for a dark page", async (t) => {
  const { link } = await startSample(t, ...(await brandFlags(t, "#000033")));
  assert.deepEqual(await violationsOfPages(await openPortal(t, link, STILL), ["/endpoints/crm"]), []);
});

test("the API reference", async (t) => {
  const gateway = await startGateway(t);
  const page = await newPage(t, STILL);
  await page.goto(`${gateway.url}/docs`);
  await page.locator(".operation", { hasText: "/messages/batch" }).locator("summary").click();
  await sees(page, "Replies");
  assert.deepEqual(await violationsOf(page, "/docs"), []);
});
